"""Beyond the calibrated range: the values that the C goes on to give, and the flags of each row."""

import re

import numpy as np
import pytest

from swarmfit import DeployError, Graph, ops
from swarmfit_cortexm.integer.guarding import Gaps
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, cnn, grid, light_sensor, mlp, opening, polynomial, widened
from tests.targets.cortexm.tools import HERE, deploy, need, on_host, planned, recalibrate

OUT, SATURATED, BELOW, ABOVE, FAR, UNSUPPORTED = 1, 2, 4, 8, 16, 32

CODES = np.arange(1000.0, 3001, 100)[:, None]
PARABOLA = Graph((1,), (*opening(CODES), ops.Piecewise(np.array([-1.0, 1]), np.array([[[200.0, 250, 50]]]))))
"""From 0 at code 1000 to 500 at code 3000, with slopes of 0.15 and 0.35 there."""


def flags_of(graph, x):
    flags = graph.flags(x)
    names = ("out_of_range", "below_range", "above_range", "far_out_of_range", "unsupported")
    return np.column_stack([flags[name] for name in names]) @ [OUT, BELOW, ABOVE, FAR, UNSUPPORTED]


def test_a_curve_goes_on_along_its_tangents_then_saturates_and_tells_each_stretch(tmp_path):
    graph = widened(PARABOLA, gaps=[(0, 1500, 1800)])
    built = deploy(graph, brief_for(graph, CODES, 1e-3), tmp_path, output_resolution=0.001)
    right = {
        -(2**31): (-75, OUT | BELOW | FAR),
        499: (-75, OUT | BELOW | FAR),
        799: (-30.15, OUT | BELOW | FAR),
        800: (-30, OUT | BELOW),
        999: (-0.15, OUT | BELOW),
        1000: (0, 0),
        1500: (87.5, 0),
        1501: (87.7, UNSUPPORTED),
        1799: (151.77, UNSUPPORTED),
        1800: (152, 0),
        3000: (500, 0),
        3001: (500.35, OUT | ABOVE),
        3200: (570, OUT | ABOVE),
        3201: (570.35, OUT | ABOVE | FAR),
        3500: (675, OUT | ABOVE | FAR),
        2**31 - 1: (675, OUT | ABOVE | FAR),
    }
    counts, status = on_host(tmp_path, list(right))
    assert built.verified and status.tolist() == [flags for _, flags in right.values()]
    np.testing.assert_allclose(counts / 1000, [value for value, _ in right.values()], atol=0.005)

    header = (tmp_path / "demo.h").read_text()
    assert "calibrated from 0 to 500\n" in header and "for codes from 1000 to 3000" in header
    assert '"x0", codes from 1501 to 1799' in header
    defined = dict(re.findall(r"#define DEMO_(\w+) (\d+)u /", header))
    assert defined == {
        "OUT_OF_RANGE": "1",
        "SATURATED": "2",
        "BELOW_RANGE": "4",
        "ABOVE_RANGE": "8",
        "FAR_OUT_OF_RANGE": "16",
        "UNSUPPORTED": "32",
    }


@pytest.mark.parametrize(("sensor", "low_rail", "high_rail"), [("low", BELOW, ABOVE), ("high", ABOVE, BELOW)])
def test_an_open_or_shorted_sensor_is_far_even_where_the_range_nears_the_rails(sensor, low_rail, high_rail):
    ohms = np.geomspace(500, 200_000, 30)[:, None]
    graph = widened(Graph((1,), (opening(ohms)[0], ops.Log())))  # near reaches below 0 ohms
    options = {"input_bits": 12, "divider": {"resistance": 10_000, "sensor": sensor}}
    status = planned(graph, brief_for(graph, ohms), **options)[1].run(np.array([0, 1, 2048, 4094, 4095]))[1]
    assert status.tolist() == [OUT | FAR | low_rail] * 2 + [0] + [OUT | FAR | high_rail] * 2


@pytest.mark.parametrize("inputs", [1, 2, 5])
def test_rails_are_far_only_where_an_adc_is_stated_and_they_are_not_calibrated(inputs):
    x = np.repeat([[30.0], [4095]], inputs, axis=1)
    graph = widened(Graph((inputs,), (*opening(x), ops.Dense(np.ones((1, inputs)), np.zeros(1)))))
    codes = np.repeat([[0], [1], [2], [4095]], inputs, axis=1)
    for options, rail in (({"input_bits": 12}, FAR), ({}, 0)):
        status = planned(graph, brief_for(graph, x), **options)[1].run(codes)[1]
        assert status.tolist() == [OUT | BELOW | rail, OUT | BELOW | rail, OUT | BELOW, 0]


@pytest.mark.parametrize(
    ("sizes", "kind", "options"),
    [
        ([1, 4, 2], CortexM4, {}),
        ([3, 5, 2], CortexM0, {"arithmetic": "net"}),
        ([2, 3, 2], CortexM4, {"arithmetic": "surface"}),
    ],
)
def test_the_c_has_every_flag_of_a_row_as_the_graph_has(sizes, kind, options, tmp_path):
    graph, x = mlp(sizes)
    answers = np.quantile(graph.predict(x), [0.1, 0.9], axis=0)
    graph = widened(graph, 1, 0.3, gaps=[(0, 40.005, 45.005), (sizes[0] - 1, 60.005, 70.005)], answers=answers)
    brief = brief_for(graph, x)
    assert deploy(graph, brief, tmp_path, kind, input_resolution=0.01, **options).verified
    codes = np.random.default_rng(0).integers(-12_000, 22_000, (4000, sizes[0]))
    plan = planned(graph, brief, kind, input_resolution=0.01, **options)[0]
    *counts, status = on_host(tmp_path, codes, sizes[-1])
    y = graph.predict(codes / 100)
    assert (np.abs(np.transpose(counts) * plan.interface.resolution - y) <= brief.error).all()
    clear = (np.abs(y - answers[:, None]) > brief.error).all((0, 2))
    np.testing.assert_array_equal(status[clear], flags_of(graph, codes / 100)[clear])
    assert np.bitwise_or.reduce(status[clear]) == OUT | BELOW | ABOVE | FAR | UNSUPPORTED


def test_an_image_tells_below_from_above():
    graph, x = cnn(channels=2)
    graph = widened(graph, 0, 0)
    plan, program = planned(graph, brief_for(graph, x, 0.2))
    rows = np.zeros((3, *x.shape[1:]))
    rows[1, 0, 3, 4] = rows[2, 0, 3, 4] = -5
    rows[2, 1, 0, 0] = 5
    assert program.run(plan.interface.encode(rows))[1].tolist() == [0, OUT | BELOW | FAR, OUT | BELOW | ABOVE | FAR]


def test_verification_fails_flags_that_are_not_the_graphs(monkeypatch, tmp_path):
    gaps = Gaps.of
    monkeypatch.setattr(Gaps, "of", lambda _, capacity: gaps([], capacity))
    graph, x = mlp([3, 4, 1])
    built = deploy(widened(graph, gaps=[(1, 40, 50)]), brief_for(graph, x), tmp_path)
    assert not built.verified and "gives no flag, and the model UNSUPPORTED" in built.notes[1]


def test_an_input_range_moves_the_flags_and_the_clamp():
    graph = widened(PARABOLA)
    plan, program = planned(graph, brief_for(graph, CODES, 1e-3), input_range={"low": 1500, "high": 3100})
    counts, status = program.run(np.array([1499, 1500, 3100, 3101]))
    assert status.tolist() == [OUT | BELOW | FAR, 0, OUT | ABOVE, OUT | ABOVE | FAR]
    np.testing.assert_allclose(counts[:, 0] * plan.interface.resolution, [87.5, 87.5, 535, 535], atol=0.03)


def test_a_tangent_that_outgrows_the_counts_saturates_and_says_so():
    x = np.array([[0.0], [1000]])
    graph = widened(Graph((1,), (*opening(x), ops.Scale(np.full(1, 8.0), np.zeros(1)), ops.Exp())), margin=1)
    plan, program = planned(graph, brief_for(graph, x), output_resolution=2e-5, tolerance=0.1)
    counts, status = program.run(np.array([1700, 1800]))
    assert counts[0, 0] * 2e-5 == pytest.approx(np.exp(8) * (1 + 0.016 * 700), rel=1e-4)
    assert counts[1, 0] == 2e9 and (status & SATURATED).tolist() == [0, SATURATED]
    assert plan.judge(program).used <= 1


def test_layers_of_a_curve_saturate_at_its_calibrated_range_and_say_so(tmp_path):
    graph, x = mlp([1, 4, 1])
    options = {"arithmetic": "int16", "monotonic": False, "input_resolution": 0.01}
    wide = widened(graph)
    assert not CortexM0(CortexM0.Options(**options)).lacks(wide)
    built = deploy(wide, brief_for(graph, x, 0.05), tmp_path, **options)
    assert built.verified and any("tangents" in note for note in built.notes)
    beyond = x.max() + np.array([[1], [100]])
    np.testing.assert_allclose(built.predict(beyond), graph.predict(beyond), atol=1e-3)
    assert on_host(tmp_path, np.rint(beyond * 100))[1].tolist() == [OUT | ABOVE, OUT | ABOVE | FAR]


@pytest.mark.parametrize(
    ("made", "arithmetic", "most"),
    [(light_sensor, "cubic", (87, 65)), (lambda: mlp([13, 27, 1]), "16-bit", (2768, 1272))],
)
def test_flags_and_margins_cost_a_row_in_range_no_more_than_the_published_instructions(
    made, arithmetic, most, tmp_path
):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    graph, x = made()
    for kind, instructions in zip((CortexM0, CortexM4), most, strict=True):
        built = deploy(widened(graph), brief_for(graph, x, 0.2), tmp_path / kind.__name__, kind)
        assert built.verified and arithmetic in built.details["arithmetic"]
        assert built.details["instructions_in_range"] <= instructions


def test_the_margins_of_a_forecast_need_no_wider_arithmetic():
    graph, x = mlp([13, 27, 1])
    assert planned(widened(graph, margin=1), brief_for(graph, x, 0.03))[1].arithmetic.weight_bits == 16


@pytest.mark.parametrize("made", [lambda: (PARABOLA, CODES), lambda: mlp([5, 4, 1]), lambda: polynomial((3, 2))])
def test_a_blob_moves_the_ranges_and_adds_a_gap_but_more_need_a_reflash(made, tmp_path):
    graph, x = made()
    brief, options = brief_for(graph, x, 0.05), {"input_resolution": 0.1}
    assert deploy(widened(graph), brief, tmp_path / "old", **options).verified
    edges = np.linspace(x[:, 0].min(), x[:, 0].max(), 9)
    gaps = [(0, low, high) for low, high in zip(edges[1::2], edges[2::2], strict=True)]
    answers = np.quantile(graph.predict(x), [0, 1], axis=0) if x.shape[1] == 2 else None
    moved = widened(graph, 0.2, 0.05, gaps[:1], answers)
    assert recalibrate(moved, brief, tmp_path / "old", tmp_path / "new", **options).verified
    with pytest.raises(DeployError, match=r"needs a reflash.*(pieces|4 gaps)"):
        recalibrate(widened(graph, gaps=gaps), brief, tmp_path / "old", tmp_path / "more", **options)


@pytest.mark.parametrize(
    ("stored", "made"), [("format-1", lambda: light_sensor(0.03)), ("format-1-net", lambda: mlp([3, 5, 1], seed=1))]
)
def test_an_image_of_format_1_takes_a_widened_graph_and_saturates_as_it_did(stored, made, tmp_path):
    graph, x = made()
    built = recalibrate(widened(graph), brief_for(graph, x, 0.05), HERE / stored, tmp_path)
    assert built.verified and "saturates at the ends of the calibrated range" in " ".join(built.notes)
    beyond = np.stack([x.min(0) - 0.2 * np.ptp(x, axis=0), x.max(0) + 0.2 * np.ptp(x, axis=0)])
    np.testing.assert_allclose(built.predict(beyond), graph.predict(beyond), rtol=1e-3, atol=1e-3)


def test_a_graph_without_coverage_has_the_one_flag_in_a_surface_too():
    graph, x = polynomial((3, 2))
    plan, program = planned(graph, brief_for(graph, x))
    assert program.run(plan.interface.encode(grid([0, 2000, 5000], [25])))[1].tolist() == [OUT, 0, OUT]
