"""The integer reference against the float graph, and the choice between arithmetics."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from swarmfit import Graph, ops
from swarmfit_cortexm.integer.layer import Layer
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, committee, dense, light_sensor, mlp, opening, random_graph
from tests.targets.cortexm.tools import deploy, planned


def spline(x, y):
    """The cubic spline through these points, as a graph."""
    fitted = CubicSpline(x, y)
    u = np.linspace(-1, 1, 4)
    values = fitted(x[:-1, None] + np.diff(x)[:, None] * (u + 1) / 2)
    coefficients = np.linalg.solve(np.vander(u, increasing=True), values.T).T
    return Graph((1,), (ops.Clamp(x[:1], x[-1:]), ops.Piecewise(x, coefficients[None])))


@pytest.mark.parametrize("seed", range(100, 160))
def test_random_graphs_stay_within_5_percent_of_their_error(seed):
    graph, brief = random_graph(seed, sizes=(0.5, 1, 2))
    plan, program = planned(graph, brief, (CortexM0, CortexM4)[seed % 2])
    x = plan.interface.decode(plan.interface.encode(brief.problem.rows.x))
    x = x[~graph.outside(x)]
    allowed = np.maximum(0.05 * brief.error, plan.tolerance.limit)
    assert (np.abs(plan.predict(program, x) - graph.predict(x)) <= allowed).all()


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
def test_no_input_can_overflow_a_sum(size):
    """Each unit's own worst input, summed in Python's unbounded integers."""
    graph, x = mlp([200, 40, 2], "relu", size=size)
    load, layer = planned(graph, brief_for(graph, x), CortexM4, arithmetic="int16")[1].stages[:2]
    tops = load(np.full((1, 200), 2**31 - 1), np.zeros(1, int))[0].tolist()
    for unit in layer.tables["unit"]:
        products = [int(weight) * top for weight, top in zip(unit["weight"], tops, strict=True)]
        least, most = (int(unit["bias"]) + sum(bound(p, 0) for p in products) for bound in (min, max))
        assert least >= -(2**31) and most < 2**31
        assert max(-least, most) > 2**29  # and the bound wastes few bits


def test_large_cancelling_weights_go_wider_by_themselves():
    x = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    twins = ops.Dense(np.array([[1, 0.5], [1.001, 0.5]]), np.zeros(2))
    graph = Graph((2,), (*opening(x), twins, ops.Activation("tanh"), ops.Dense(np.array([[1e3, -1e3]]), np.zeros(1))))
    plan, program = planned(graph, brief_for(graph, x))
    assert program.arithmetic.weight_bits == 32
    assert np.abs(plan.predict(program, x) - graph.predict(x)).max() < 5e-4 * np.ptp(graph.predict(x))


def test_an_exponential_far_from_zero_is_not_cut_off_at_its_baseline():
    graph, x = mlp([5, 1], ending=[ops.Scale(np.full(1, 1e-6), np.zeros(1)), ops.Exp()])
    plan, program = planned(graph, brief_for(graph, x), tolerance=3e-7)
    assert plan.interface.baseline.any()
    np.testing.assert_allclose(plan.predict(program, x), graph.predict(x), atol=3e-7)


def test_a_looser_tolerance_buys_smaller_parameters():
    graph, x = mlp([30, 20, 1], "relu")
    span = float(np.ptp(graph.predict(x)))
    programs = [planned(graph, brief_for(graph, x), tolerance=share * span)[1] for share in (1e-6, 2e-3, 0.1)]
    assert [program.arithmetic.weight_bits for program in programs] == [32, 16, 8]
    assert len(programs[0].parameters) > len(programs[1].parameters) > len(programs[2].parameters)


def test_a_committee_stores_no_zeros():
    random, (graph, x) = np.random.default_rng(0), mlp([4, 40], None)
    blocks = committee([dense(random, 8, 8) for _ in range(5)])
    graph = Graph((4,), (*graph.ops, ops.Activation("tanh"), blocks, ops.Activation("tanh"), dense(random, 40, 1)))
    layers = [stage for stage in planned(graph, brief_for(graph, x))[1].stages if isinstance(stage, Layer)]
    assert layers[1].tables["unit"]["weight"].shape == (40, 8)


def test_an_output_that_spans_decades_is_accurate_at_its_low_end():
    graph, x = light_sensor()
    plan, program = planned(graph, brief_for(graph, x))
    codes = np.arange(x.min(), x.max() + 1)[:, None]
    assert np.abs(plan.predict(program, codes) / graph.predict(codes) - 1).max() < 1e-3


@pytest.mark.parametrize("resolution", [None, 1e-6, 0.01])
@pytest.mark.parametrize("seed", range(6))
def test_a_monotonic_graph_stays_so_over_every_code(seed, resolution):
    """Steps with long flat stretches between them, where rounding could wobble."""
    random, x = np.random.default_rng(seed), np.array([[0.0], [65_535]])
    steps = ops.Dense(random.uniform(5, 60, (4, 1)), random.uniform(-20, 20, 4))
    total = ops.Dense((-1) ** seed * random.uniform(0.1, 2, (1, 4)), np.zeros(1))
    graph = Graph((1,), (*opening(x), steps, ops.Activation(("sigmoid", "relu")[seed // 5]), total))
    brief = brief_for(graph, x, 1e-3)
    program = planned(graph, brief, output_resolution=resolution and resolution * np.ptp(brief.problem.rows.y))[1]
    assert ((-1) ** seed * np.diff(program.run(np.arange(-5, 65_540))[0][:, 0]) >= 0).all()


def test_verification_fails_a_net_that_wobbles(tmp_path):
    x = np.array([[0.0], [4095]])
    pair = ops.Dense(np.array([[1.0], [0.98]]), np.zeros(2)), ops.Activation("tanh")
    graph = Graph(
        (1,),
        (
            *opening(x / 1),
            ops.Scale(np.full(1, 0.5), np.zeros(1)),
            *pair,
            ops.Dense(np.array([[1, -0.99]]), np.zeros(1)),
        ),
    )
    options = {"arithmetic": "int16", "tolerance": 1e-3, "output_resolution": 1e-6}
    built = deploy(graph, brief_for(graph, x), tmp_path / "kept", **options)
    assert not built.verified and "steps backwards" in built.notes[1]
    assert deploy(graph, brief_for(graph, x), tmp_path / "waived", **options, monotonic=False).verified


def test_a_table_keeps_its_own_knots():
    knots = np.array([100, 350.5, 900, 2000, 4000])
    ends = np.array([0, 40, 45, 90, 300.0])
    lines = np.stack([(ends[1:] + ends[:-1]) / 2, np.diff(ends) / 2], axis=1)
    graph = Graph((1,), (ops.Clamp(knots[:1], knots[-1:]), ops.Piecewise(knots, lines[None])))
    program = planned(graph, brief_for(graph, np.rint(knots)[:, None]))[1]
    assert program.arithmetic.degree == 1
    assert program.stages[0].tables["start"][:4].tolist() == [100, 351, 900, 2000]


def test_type_k_is_within_a_tenth_of_a_degree_in_1_kb_and_150_instructions(tmp_path):
    from thermocouple_its90 import TypeK

    celsius = np.arange(0, 1301.0)
    millivolts = np.array([TypeK.emf(degrees) for degrees in celsius])
    graph = spline(millivolts[::25], celsius[::25])
    brief = replace(brief_for(graph, millivolts[:, None], None), allowed_deviation=0.05)
    built = deploy(graph, brief, tmp_path)
    assert built.verified and built.flash_bytes <= 1024 and built.instructions_max <= 150
    assert np.abs(built.predict(millivolts[:, None])[:, 0] - celsius).max() <= 0.1


def test_input_outside_the_range_saturates_and_is_flagged():
    for graph, x in (light_sensor(), mlp([3, 4, 1])):
        plan, program = planned(graph, brief_for(graph, x))
        rows = np.stack([x.min(0), x.max(0), x.min(0) - 50, x.max(0) + 50])
        counts, status = program.run(plan.interface.encode(rows))
        assert status.tolist() == [0, 0, 1, 1] == graph.outside(rows).tolist()
        np.testing.assert_array_equal(counts[:2], counts[2:])
