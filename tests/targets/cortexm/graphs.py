"""Graphs to deploy, each with a brief made from its own rows."""

from itertools import pairwise

import numpy as np

from swarmfit import Brief, Graph, Problem, Rows, ops


def brief_for(graph, x, error=1e-2, task="regression", **more):
    """`error` is the model's RMSE as a share of its output range."""
    y = graph.predict(x)
    span = np.ones(y.shape[1]) if task == "classification" else np.ptp(y, axis=0)
    names = {
        "name": "demo",
        "inputs": tuple(f"x{i}" for i in range(x.shape[1] if x.ndim == 2 else 1)),
        "outputs": tuple(f"y{i}" for i in range(y.shape[1])),
    }
    return Brief(problem=Problem(task, Rows(x, y)), error=error and error * span, **names | more)


def opening(x):
    """The clamp to the rows' range, and the scale from there to -1..1."""
    others = (0, 2, 3) if x.ndim == 4 else 0
    low, high = (bound(x, others, keepdims=True)[0] for bound in (np.min, np.max))
    return ops.Clamp(low, high), ops.Scale(2 / (high - low), -(high + low) / (high - low))


def dense(random, inputs, outputs, size=1.0):
    return ops.Dense(size * random.normal(size=(outputs, inputs)) / inputs**0.5, size * random.normal(size=outputs) / 2)


def conv(random, channels, filters, side, size=1.0):
    weight = size * random.normal(size=(filters, channels, side, side)) / (side * channels**0.5)
    return ops.Conv2d(weight, size * random.normal(size=filters) / 4)


def mlp(sizes, activation="tanh", seed=0, size=1.0, ending=()):
    random = np.random.default_rng(seed)
    x = np.round(random.normal(size=(60, sizes[0])) * 20 + 50, 2)
    layers = []
    for inputs, outputs in pairwise(sizes):
        layers += [dense(random, inputs, outputs, size), *([ops.Activation(activation)] if activation else [])]
    return Graph((sizes[0],), (*opening(x), *layers[: -1 if activation else None], *ending)), x


def light_sensor(drift=0.0):
    """A 1-8-1 net from a 16-bit code to lux, through the logarithm of its output."""
    lux = np.geomspace(1, 15_000, 200)
    resistance = 4000 * (1 + drift) * (lux / 10) ** -0.42
    x = np.rint(65_536 * resistance / (resistance + 915))[:, None]
    clamp, scale = opening(x)
    hidden = ops.Dense(np.full((8, 1), 3.0), np.linspace(-4, 4, 8)), ops.Activation("sigmoid")
    features = np.c_[Graph((1,), (scale, *hidden)).predict(x), np.ones(len(x))]
    fitted = np.linalg.solve(features.T @ features + 1e-4 * np.eye(9), features.T @ np.log(lux))
    return Graph((1,), (clamp, scale, *hidden, ops.Dense(fitted[None, :8], fitted[8:]), ops.Exp())), x


def cnn(activation="relu", pooling="max", channels=1, seed=0):
    """The published layers."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(20, channels, 20, 20))
    after = ops.Activation(activation), ops.Pool(pooling, 2, 2)
    layers = (
        *(conv(random, channels, 6, 3, 3), *after, conv(random, 6, 16, 2), *after),
        *(dense(random, 256, 30), ops.Activation(activation), dense(random, 30, 1), ops.Activation("sigmoid")),
    )
    return Graph(x.shape[1:], (*opening(x), *layers)), x
