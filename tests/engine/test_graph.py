import json

import numpy as np
import pytest
from scipy import interpolate, signal, special

from swarmfit import Graph, ops

RNG = np.random.default_rng(0)


def test_convolution_matches_scipy():
    x, weight, bias = RNG.normal(size=(2, 3, 7, 6)), RNG.normal(size=(4, 3, 3, 2)), RNG.normal(size=4)
    expected = [[signal.correlate(row, w, "valid")[0] + b for w, b in zip(weight, bias, strict=True)] for row in x]
    np.testing.assert_allclose(ops.Conv2d(weight, bias)(x), expected, atol=1e-12)


@pytest.mark.parametrize(("kind", "expected"), [("max", 3), ("mean", 0.5), ("stochastic", 10 / 4)])
def test_pooling_drops_what_is_left_over(kind, expected):
    x = np.array([[[[1, 3, 9], [-2, 0, 9], [9, 9, 9]]]], float)
    assert ops.Pool(kind, 2, 2)(x).tolist() == [[[[expected]]]]


def test_piecewise_matches_scipy_and_is_flat_outside():
    knots, coefficients = np.array([0, 1, 4.0]), RNG.normal(size=(1, 2, 3))
    x = np.array([-1, 0, 0.3, 1, 2.5, 4, 7])
    at = np.clip(x, 0, 4)
    u = interpolate.PPoly(np.array([[2, 2 / 3], [-1, -1]]), knots)(at)
    expected = [np.polynomial.Polynomial(coefficients[0, int(a >= 1)])(v) for a, v in zip(at, u, strict=True)]
    np.testing.assert_allclose(ops.Piecewise(knots, coefficients)(x[:, None])[:, 0], expected)


def test_a_graph_saturates_flags_and_survives_json():
    dense = ops.Dense(RNG.normal(size=(3, 2)), RNG.normal(size=3))
    graph = Graph((2,), (ops.Clamp(np.zeros(2), np.ones(2)), dense, ops.Activation("sigmoid"), ops.Softmax()))
    x = RNG.uniform(-0.2, 1.2, (70_000, 2))
    expected = special.softmax(special.expit(x.clip(0, 1) @ dense.weight.T + dense.bias), axis=1)
    np.testing.assert_allclose(graph.predict(x, jobs=2), expected)
    assert (graph.outside(x) == ((x < 0) | (x > 1)).any(1)).all()
    assert (Graph.from_dict(json.loads(json.dumps(graph.to_dict()))).predict(x) == graph.predict(x)).all()
    assert graph.parameters == 9
