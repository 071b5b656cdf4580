"""Graphs of 2 to 4 inputs as polynomial patches."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from swarmfit import DeployError, Graph, ops
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, grid, mlp, opening, polynomial, widened
from tests.targets.cortexm.tools import deploy, need, on_host, planned, recalibrate

FLOW = grid(np.linspace(1.2, 3.0, 7), np.linspace(270, 330, 4))


@dataclass(frozen=True, eq=False)
class KingsLaw(ops.Op):
    """A plugin's operator: the flow past a hot wire, from its volts and the air's kelvins."""

    name = "kings_law"
    wire: float = 500

    def __call__(self, x):
        return ((300 * x[:, :1] ** 2 / (self.wire - x[:, 1:]) + 1) / 4) ** (1 / 0.45)


@dataclass(frozen=True, eq=False)
class Doubled(ops.Op):
    name = "doubled"

    def __call__(self, x):
        return 2 * x

    def expanded(self):
        return (ops.Scale(np.full(1, 2.0), np.zeros(1)),)


def kings_law(wire=500):
    return widened(Graph((2,), (opening(FLOW)[0], KingsLaw(wire))))


def within_the_clamp(graph, count=3000):
    clamp = graph.ops[0]
    return np.random.default_rng(1).uniform(clamp.low, clamp.high, (count, len(clamp.low)))


def assert_follows(predict, graph, error):
    """Within 5% of the model's error in the calibrated range, and within that error out to the clamp."""
    x = within_the_clamp(graph)
    strayed, outside = np.abs(predict(x) - graph.predict(x)), graph.outside(x)
    assert (strayed[~outside] <= 0.05 * error).all() and (strayed[outside] <= error).all()


@pytest.mark.parametrize("powers", [(4, 5), (5, 4)])
def test_a_polynomial_of_4_by_5_terms_takes_at_most_800_instructions_with_every_flag(powers, tmp_path):
    need("qemu-system-arm")
    graph, x = polynomial(powers)
    gaps = [(0, start, start + 100) for start in range(500, 3700, 400)]
    graph = widened(graph, gaps=gaps, answers=np.array([[-100.0], [100]]))
    brief = brief_for(graph, x, 1e-4)
    built = deploy(graph, brief, tmp_path, input_resolution=1e-4)
    assert built.verified and built.instructions_max <= 800
    assert built.details["arithmetic"] == f"1 x 1 polynomial patches of degree {powers[0] - 1} x {powers[1] - 1}"
    assert_follows(built.predict, graph, brief.error)


@pytest.mark.parametrize(
    ("powers", "kind", "compiler"), [((4, 3, 2), CortexM0, "zig"), ((3, 2, 2, 3), CortexM4, "auto")]
)
def test_three_and_four_inputs_give_the_graphs_values_in_c(powers, kind, compiler, tmp_path):
    graph, x = polynomial(powers)
    graph = widened(graph)
    brief = brief_for(graph, x, 1e-3)
    options = {"input_resolution": 2e-5, "output_resolution": 1e-3, "compiler": compiler}
    assert deploy(graph, brief, tmp_path, kind, **options).verified
    assert_follows(lambda x: on_host(tmp_path, np.rint(x / 2e-5))[:1].T / 1000, graph, brief.error)


def test_a_table_keeps_its_own_grid_at_four_bytes_a_point(tmp_path):
    knots = (np.array([100, 350.5, 900, 2000, 4000]), np.array([-20.0, 25, 85]))
    table = np.random.default_rng(0).normal(size=(5, 3, 2)) * 100
    corners = np.lib.stride_tricks.sliding_window_view(table, (2, 2), axis=(0, 1))
    to_powers = np.array([[0.5, 0.5], [-0.5, 0.5]])
    surface = ops.Surface(knots, np.einsum("ijoab,pa,qb->oijpq", corners, to_powers, to_powers))
    x = np.rint(grid(*knots))
    graph = widened(Graph((2,), (opening(x)[0], surface)))
    brief = brief_for(graph, x, 1e-4)
    program = planned(graph, brief)[1]
    assert (program.arithmetic.degrees, program.arithmetic.segments) == ((1, 1), (4, 2))
    assert program.stages[-1].tables["node"].nbytes == 4 * table.size
    built = deploy(graph, brief, tmp_path, input_resolution=0.01)
    rows = np.round(within_the_clamp(graph), 2)
    right = RegularGridInterpolator(knots, table, bounds_error=False, fill_value=None)(rows)
    assert built.verified and np.abs(built.predict(rows) - right).max() < 0.005


def test_a_plugins_operator_deploys_and_takes_a_recalibration(tmp_path):
    graph = kings_law()
    brief = brief_for(graph, FLOW, 1e-3)
    built = deploy(graph, brief, tmp_path / "old")
    assert built.verified and built.flash_bytes < 1024
    assert_follows(built.predict, graph, brief.error)
    guess = CortexM0(CortexM0.Options()).estimate(graph, brief)
    np.testing.assert_array_equal(guess.predict(FLOW), built.predict(FLOW))

    drifted = kings_law(wire=490)
    brief = brief_for(drifted, FLOW, 1e-3)
    updated = recalibrate(drifted, brief, tmp_path / "old", tmp_path / "new")
    assert updated.verified and updated.details["layout"] == built.details["layout"]
    assert_follows(updated.predict, drifted, brief.error)
    rippled = Graph((2,), (*graph.ops, ops.Scale(np.full(1, 9.0), np.full(1, -60.0)), ops.Activation("tanh")))
    with pytest.raises(DeployError, match=r"needs a reflash.*patches"):
        recalibrate(rippled, brief, tmp_path / "old", tmp_path / "other")


@pytest.mark.parametrize("function", [ops.Log(), ops.Power(-1), ops.Power(0.5)])
@pytest.mark.parametrize("closest", [0.5, 1e-6])
def test_a_formula_deploys_however_close_its_clamp_comes_to_a_pole(function, closest):
    x = grid(np.linspace(1, 5, 6), np.linspace(1, 2, 3))
    branches = (ops.Select((0,)), function), (ops.Select((1,)), ops.Power(1.5))
    chain = opening(x)[0], ops.Product(branches)
    graph = widened(Graph((2,), chain), margin=0.25 * (1 - closest))
    brief = brief_for(graph, x, 1e-3)
    plan, program = planned(graph, brief)
    assert plan.judge(program).used <= 1
    if closest == 0.5:
        assert not plan.notes
        assert_follows(lambda rows: plan.predict(program, rows), graph, brief.error)
    else:
        assert_follows(lambda rows: plan.predict(program, rows), Graph((2,), chain), brief.error)
        assert plan.frame.clamp.first[0] * plan.interface.step[0] < 0.3


def test_auto_takes_a_surface_only_where_it_is_clearly_cheaper():
    def arithmetic(sizes, size):
        graph, x = mlp(sizes, size=size)
        return planned(widened(graph), brief_for(graph, x, 0.02))[1].arithmetic

    assert arithmetic([2, 30, 30, 1], 0.6).degrees
    assert not arithmetic([2, 1], 1).degrees and not arithmetic([4, 6, 1], 2).degrees


def test_an_input_that_is_constant_or_has_two_codes_is_no_trouble():
    x = grid([7], [0, 1], np.arange(300))
    chain = ops.Clamp(x.min(0), x.max(0)), ops.Power(2), ops.Dense(np.array([[1, 5000, 0.1]]), np.zeros(1))
    graph = widened(Graph((3,), chain))
    plan, program = planned(graph, brief_for(graph, x, 1e-4))
    np.testing.assert_allclose(plan.predict(program, x), graph.predict(x), atol=5e-6 * np.ptp(graph.predict(x)))


@pytest.mark.parametrize("inputs", [1, 2, 4, 5])
def test_up_to_four_inputs_it_lacks_no_operator(inputs):
    graph = Graph((inputs,), (ops.Power(2), Doubled()))
    assert CortexM0(CortexM0.Options()).lacks(graph) == (set() if inputs <= 4 else {"power", "doubled"})
    assert CortexM0(CortexM0.Options(arithmetic="int16")).lacks(graph) == {"power", "doubled"}


def test_an_operator_that_expands_into_layers_may_run_as_them():
    graph, x = mlp([3, 6, 1], "relu", ending=[Doubled()])
    assert not planned(graph, brief_for(graph, x))[1].arithmetic.degrees


def test_layers_name_an_operator_that_they_lack():
    graph, x = mlp([5, 1], ending=[ops.Power(2)])
    with pytest.raises(DeployError, match="no operator power"):
        planned(graph, brief_for(graph, x))
