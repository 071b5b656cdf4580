"""Small problems of each kind, for the checks of models and targets."""

import numpy as np

from swarmfit.contracts.model import Problem, Rows


def problems() -> dict[str, Problem]:
    rng = np.random.default_rng(0)
    x, curve = rng.uniform(-1, 1, (90, 3)), np.linspace(0, 4000, 60)[:, None]
    images = rng.normal(0, 0.3, (90, 1, 20, 20))
    images[::2, :, 5:15, 5:15] += 1
    return {
        "a curve": Problem("regression", Rows(curve, 20 + np.sqrt(curve + 500))),
        "two outputs": Problem("regression", Rows(x * [1, 50, 0.1], np.c_[x[:, 0] + x[:, 1], x[:, 2] - x[:, 0] ** 2])),
        "two classes": Problem("classification", Rows(x, (x[:, :1] > x[:, 1:2]).astype(float))),
        "three classes": Problem("classification", Rows(x, np.eye(3)[x.argmax(1)])),
        "images": Problem("classification", Rows(images, 1.0 - np.arange(90)[:, None] % 2)),
    }
