import numpy as np
import pytest
from scipy.special import expit

from swarmfit_nets.kernels.activations import KINDS, activate_all

EXACT = {"linear": lambda x: x, "sigmoid": expit, "tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_activations_are_accurate_and_keep_nan(kind, precision, tolerance):
    x = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, *np.linspace(-50, 50, 20_001), np.nan], precision)
    y, alone = x.copy(), x[::97].copy()
    activate_all(KINDS.index(kind), y)
    np.testing.assert_allclose(y, EXACT[kind](x.astype(float)), rtol=0, atol=tolerance)
    for value in alone[:, None]:
        activate_all(KINDS.index(kind), value)
    np.testing.assert_array_equal(alone, y[::97])
