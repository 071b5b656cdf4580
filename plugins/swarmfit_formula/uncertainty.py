"""Standard errors of a formula's constants, and the band around it, from its linearisation at the fit."""

import numpy as np
from scipy.special import stdtrit

from swarmfit import Array
from swarmfit_formula.expression import Node, evaluate

STEP = 1e-20
UNDETERMINED = 1e-12
"""A mix of constants is undetermined if it moves the fit by less than this share of what they do one by one."""


class Uncertainty:
    def __init__(
        self, node: Node, constants: dict[str, float], x: Array, y: Array, weights: Array, least_noise: float = 0
    ) -> None:
        self.node, self.constants = node, constants
        slopes = self._slopes(x) * weights[:, None]
        sizes = np.linalg.norm(slopes, axis=0) + 1e-300
        _, strengths, mixes = np.linalg.svd(slopes / sizes, full_matrices=False)
        known = strengths > UNDETERMINED
        self.spare = len(y) - int(known.sum())
        self.determined = np.abs(mixes[~known]).max(0, initial=0) < 1e-6
        noise = np.linalg.norm(weights * (evaluate(node, x, constants) - y)) / np.sqrt(max(self.spare, 1))
        self.root = max(float(noise), least_noise) * mixes[known].T / strengths[known] / sizes[:, None]
        """Times its own transpose, the covariance of the constants."""

    def errors(self) -> list[float | None]:
        """None for a constant that the rows cannot tell from the others, and for all if no row is spare."""
        errors = zip(np.linalg.norm(self.root, axis=1).tolist(), self.determined, strict=True)
        return [error if determined and self.spare else None for error, determined in errors]

    def band(self, x: Array) -> Array:
        """Rows x 1: the half width of the 95% confidence band."""
        return stdtrit(self.spare, 0.975) * np.linalg.norm(self._slopes(x) @ self.root, axis=1, keepdims=True)

    def _slopes(self, x: Array) -> Array:
        """Rows x constants. An imaginary step gives each exactly, with no difference of near numbers."""
        columns = []
        for name, value in self.constants.items():
            step = STEP * (abs(value) or 1)
            columns.append(evaluate(self.node, x, self.constants | {name: complex(value, step)}).imag / step)
        return np.nan_to_num(np.column_stack(columns), posinf=0, neginf=0)
