import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

from swarmfit import Brief, Coverage, DeployError, Gap, Graph, Problem, Rows, ops
from swarmfit_onnx import lowering
from swarmfit_onnx.target import Onnx

normal = np.random.default_rng(0).standard_normal


def dense(outputs, inputs):
    return ops.Dense(normal((outputs, inputs)) / inputs**0.5, normal(outputs))


def cnn(kind):
    front = ops.Clamp(np.full((2, 1, 1), 0.1), np.full((2, 1, 1), 0.9)), ops.Scale(normal((2, 1, 1)), normal((2, 1, 1)))
    layers = ops.Conv2d(normal((3, 2, 3, 2)), normal(3)), ops.Pool(kind, 2, 3), ops.Activation("sigmoid"), dense(1, 18)
    return Graph((2, 9, 8), front + layers)


def piecewise(segments, degree, outputs):
    knots = np.sort(np.random.default_rng(segments).uniform(0.1, 0.9, segments + 1))
    return Graph((1,), (ops.Piecewise(knots, normal((outputs, segments, degree + 1))),))


def surface(segments, degrees):
    knots = tuple(np.linspace(0.3, 0.9, count + 1) ** 1.5 for count in segments)
    return Graph((len(knots),), (ops.Surface(knots, normal((2, *segments, *np.add(degrees, 1))) / 10),))


CURVE = piecewise(3, 2, 2).ops
TANGENTS = Graph(
    (1,),
    (ops.Clamp(np.array([-0.1]), np.array([1.1])), ops.Tangents(0.2, 0.8, normal((2, 2)), CURVE)),
    Coverage(*np.array([[0.2], [0.8], [0.1], [0.95]]), (Gap(0, 0.3, 0.4), Gap(0, 0.7, 0.700001))),
)
BRANCHES = (
    ops.Sum(((), (ops.Power(-1),), (ops.Log(), ops.Power(3)))),
    ops.Join(((ops.Select((2, 0)),), (ops.Product(((ops.Select((1,)), ops.Exp()), (dense(1, 3),))),))),
)
CLAMP = ops.Clamp(np.full(3, 0.1), np.full(3, 0.9))
GRAPHS = {
    "log": Graph((3,), (CLAMP, ops.Log(), dense(5, 3), ops.Activation("tanh"), dense(2, 5), ops.Exp())),
    "classes": Graph((3,), (CLAMP, dense(5, 3), ops.Activation("relu"), dense(4, 5), ops.Softmax())),
    "branches": Graph((3,), (CLAMP, ops.Power(0.5), *BRANCHES)),
    "tangents": TANGENTS,
    "answers": Graph(
        (3,),
        (CLAMP, ops.Select((0, 1))),
        Coverage(*np.outer([0.2, 0.8, 0.15, 0.85], np.ones(3)), (Gap(2, 0.4, 0.5),), np.array([[0.3, 0], [1, 0.7]])),
    ),
    "patch": surface((1, 1), (3, 2)),
    "grid": surface((3, 2, 5), (1, 0, 1)),
    **{kind: cnn(kind) for kind in ("max", "mean", "stochastic")},
    **{f"pieces{shape}": piecewise(*shape) for shape in ((1, 5, 1), (2, 0, 2), (8, 1, 1), (9, 3, 3))},
}


def deploy(graph, folder, x=None, brief=None, **options):
    x = np.random.default_rng(1).random((50, *graph.input_shape)) if x is None else x
    fields = {"name": "m", "inputs": ("x",), "outputs": ("y",)} | (brief or {})
    problem = Problem("regression", Rows(x, graph.predict(x)))
    return Onnx(Onnx.Options(**options)).deploy(graph, Brief(problem=problem, **fields), folder)


def session(folder):
    import onnxruntime  # only after the target has turned its telemetry off

    return onnxruntime.InferenceSession(folder / "model.onnx")


def test_the_graphs_here_use_every_operator():
    assert {op.name for graph in GRAPHS.values() for op in ops.walk(graph.ops)} == Onnx.operators


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_file_agrees_with_the_graph(name, precision, tmp_path):
    graph = GRAPHS[name]
    result = deploy(graph, tmp_path, precision=precision)
    x = np.random.default_rng(2).uniform(-0.2, 1.2, (200, *graph.input_shape)).astype(precision)
    x[:100] = x[:100].clip(0.21, 0.79)
    output, *flags = session(tmp_path).run(None, {"input": x})
    exact = precision == "float64" and len(graph.input_shape) == 1
    np.testing.assert_allclose(output, graph.predict(x), atol=1e-11 if exact else 2e-4)
    np.testing.assert_array_equal(result.predict(x), output)
    assert result.verified
    assert result.predict(x[:0]).shape == (0, output.shape[1])
    if graph.covered is None:
        assert not flags
    else:
        np.testing.assert_array_equal(flags, list(graph.flags(x).values()))


def test_the_flags_have_the_graph_s_names_and_the_calibrated_range_includes_its_ends(tmp_path):
    deploy(TANGENTS, tmp_path)
    names = ["outside", "below_range", "above_range", "far_out_of_range", "unsupported"]
    x = np.array([[0.2], [0.8], [0.15], [0.9], [0.05], [0.35]], np.float32)
    flagged = [np.flatnonzero(flag).tolist() for flag in session(tmp_path).run(names, {"input": x})]
    assert flagged == [[2, 3, 4], [2, 4], [3], [4], [5]]


def test_a_wrong_flag_fails_verification(tmp_path, monkeypatch):
    wrong, lower = replace(TANGENTS, coverage=replace(TANGENTS.coverage, gaps=(Gap(0, 0.3, 0.401),))), lowering.lower
    monkeypatch.setattr(lowering, "lower", lambda _, precision: lower(wrong, precision))
    result = deploy(TANGENTS, tmp_path)
    assert not result.verified
    assert "unsupported" in result.notes[-1]


def test_an_operator_derived_from_a_built_in_one_is_refused(tmp_path):
    class Decibels(ops.Log):
        name = "decibels"

    graph = Graph((3,), (CLAMP, ops.Sum(((Decibels(),), ()))))
    assert Onnx(Onnx.Options()).lacks(graph) == {"decibels"}
    with pytest.raises(DeployError, match="decibels"):
        deploy(graph, tmp_path)


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e60)])
def test_it_widens_by_itself_and_fails_if_it_may_not(offset, scale, tmp_path):
    graph = Graph((1,), (ops.Scale(np.array([1 / scale]), np.array([-offset])),))
    x = offset + scale * np.linspace(0, 1, 20)[:, None]
    wide, narrow = deploy(graph, tmp_path, x), deploy(graph, tmp_path, x, precision="float32")
    assert (wide.verified, wide.details["precision"]) == (True, "float64")
    assert not narrow.verified
    assert "float64" in narrow.notes[-1]
    assert np.isfinite(narrow.max_deviation)


@pytest.mark.parametrize(
    ("brief", "precision"),
    [({}, "float32"), ({"error": np.full(2, 1e-8)}, "float64"), ({"allowed_deviation": 1e-9}, "float64")],
)
def test_precision_follows_the_accuracy_needed(brief, precision, tmp_path):
    assert deploy(GRAPHS["log"], tmp_path, brief=brief).details["precision"] == precision


def test_a_wrong_weight_fails_verification(tmp_path, monkeypatch):
    graph, lower = GRAPHS["classes"], lowering.lower
    wrong = Graph((3,), (*graph.ops[:3], ops.Dense(graph.ops[3].weight * 1.01, graph.ops[3].bias), ops.Softmax()))
    monkeypatch.setattr(lowering, "lower", lambda _, precision: lower(wrong, precision))
    assert not deploy(graph, tmp_path).verified


def test_names_are_kept_as_text(tmp_path):
    (folder := tmp_path / "光 sensor").mkdir()
    names = ("温度", 'a "b"', "../c")
    deploy(GRAPHS["log"], folder, brief={"name": "../x", "inputs": names, "notice": "Simulated"})
    model = onnx.load(folder / "model.onnx")
    assert json.loads({each.key: each.value for each in model.metadata_props}["inputs"]) == list(names)
    assert model.doc_string == "Simulated"


def test_a_missing_runtime_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(DeployError, match=r"swarmfit\[onnx\]"):
        deploy(GRAPHS["log"], tmp_path)
