"""Ridge regression in the basis where it is diagonal. The linear model and the smoothing spline both reduce to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmfit import Array

STEPS_PER_DECADE = 4
OVERRULING_RATIO = 10
MIN_FREEDOM = 5  # with fewer degrees of freedom left, an error can be that much lower by chance


def eigen(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues of a Gram matrix that stand clear of rounding error, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(gram)
    kept = values > values[-1] * 1e-14
    return values[kept], vectors[:, kept]


@dataclass(frozen=True)
class Ridge:
    """Minimises |y - U S w|^2 + penalty |w|^2, where U has orthonormal columns and S is diagonal."""

    singular: Array
    """The diagonal of S."""
    projected: Array
    """U^T y, as directions x outputs."""
    total: Array
    """|y|^2 for each output."""
    rows: int
    """The degrees of freedom of y: its rows, less any unpenalised terms that were already taken out."""

    def weights(self, penalty: float | None) -> Array:
        """Directions x outputs. None estimates a penalty for each output."""
        singular = self.singular[:, None]
        return self.projected * singular / (singular**2 + (self._best_penalties if penalty is None else penalty))

    @cached_property
    def _best_penalties(self) -> Array:
        """Each makes y likeliest if w and the noise are Gaussian: restricted maximum likelihood (REML).

        On small tables that is steadier than generalised cross-validation (GCV), which often chases the noise. But it
        mistakes signal for noise where w is far from Gaussian, so GCV overrules it when it finds a far lower error.
        """
        if not len(self.singular):
            return np.zeros(len(self.total))
        power, energy = self.singular**2, self.projected**2
        penalties = 10 ** np.arange(np.log10(power.min()) - 10, np.log10(power.max()) + 4, 1 / STEPS_PER_DECADE)
        lost = penalties[:, None] / (power + penalties[:, None])
        spare = max(self.rows - len(power), 0)
        unreachable = np.maximum(self.total - energy.sum(0), 0) if spare else 0
        deviance = np.log(unreachable + lost @ energy + 1e-300) - np.log(lost).sum(1, keepdims=True) / self.rows
        # Where the rows cannot tell, as with a line through two points, the least penalty wins.
        likeliest = (deviance <= deviance.min(0) + 1e-9).argmax(0)
        freedom = spare + lost.sum(1)
        errors = (unreachable + lost**2 @ energy) / freedom[:, None] ** 2
        least = errors[freedom >= MIN_FREEDOM].min(0, initial=np.inf)
        overruled = OVERRULING_RATIO * least < errors[likeliest, np.arange(len(likeliest))]
        return penalties[np.where(overruled, errors.argmin(0), likeliest)]
