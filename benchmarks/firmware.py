"""The most instructions of a prediction in range under QEMU, and its flash and RAM, for models of the scenarios."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import swarmfit
from benchmarks.measuring import Row, cpu_seconds
from benchmarks.peers.firmware import count
from swarmfit import Brief, Deployment, Graph, Problem, Rows, ops
from swarmfit_cortexm.choosing.arithmetic import cheapest
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.plan import Plan
from swarmfit_cortexm.target import CortexM0, CortexM4, Firmware
from tests.targets.cortexm.graphs import brief_for, polynomial, widened

DEVIATION = 5e-4  # of the output range
AS_LAYERS: dict[str, Any] = {"input_bits": 16, "monotonic": False}
PUBLISHED_CNN = {
    "model.activation": "relu",
    "model.pooling": "max",
    "model.trainer": "adam",
    "model.loss": "cross_entropy",
    "model.learning_rate": {"low": 0.002, "high": 0.005},
    "model.momentum": 0.9,
    "model.pretrain_epochs": 0,
    "model.epochs": 10,
    "optimizer.population": 4,
    "optimizer.evaluations": 4,
}


def trained(scenario: str, changes: dict[str, Any]) -> tuple[Graph, Brief]:
    """The graph and the brief that a run hands to its targets."""
    handed = []

    class Keeper(CortexM0):
        def deploy(self, graph: Graph, brief: Brief, folder: Path) -> Deployment:
            handed.append((graph, replace(brief, name="model")))
            return Deployment(True, "nothing", 0, 0, graph.predict)

    keeper = swarmfit.Plugin("keeper", "Keeps what it is handed", Keeper)
    swarmfit.run(scenario, changes={"deploy": [{"use": "keeper"}], "baseline": []} | changes, jobs=1, plugins=[keeper])
    return handed[0]


def without_log(graph: Graph, brief: Brief) -> tuple[Graph, Brief]:
    """The net alone, which answers with the logarithm."""
    graph = graph.without_tangents()
    graph = replace(graph, ops=graph.ops[: [type(op) for op in graph.ops].index(ops.Exp)])
    rows = brief.problem.rows
    y = np.log(rows.y)
    error = np.sqrt(np.square(graph.predict(rows.x) - y).mean(0))
    return graph, replace(brief, problem=Problem("regression", Rows(rows.x, y)), error=error)


def compensated_bridge() -> tuple[Graph, Brief]:
    """A polynomial of 4 x 5 terms, from a reading and a temperature to a pressure."""
    graph, x = polynomial((4, 5))
    answers = np.quantile(graph.predict(x), [0, 1], axis=0)
    return widened(graph, answers=answers), brief_for(graph, x, 1e-4)


def deployed(target: Firmware, graph: Graph, brief: Brief) -> Deployment:
    with TemporaryDirectory() as folder:
        return target.deploy(graph, brief, Path(folder))


def described(built: Deployment) -> str:
    verdict = "" if built.verified else "; not within the tolerance"
    worst = f"{built.instructions_max:,} at most out of range"
    return f"{built.details['arithmetic']}; {worst}; deviation {built.max_deviation:.1e}{verdict}"


def in_range(built: Deployment) -> int:
    return built.details["instructions_in_range"]


def against_peers(
    case: str, graph: Graph, brief: Brief, goals: tuple[int, int], flash: int, ram: str = "", **options: Any
) -> Iterator[Row]:
    for kind, goal in zip((CortexM0, CortexM4), goals, strict=True):
        target = kind(kind.Options(compiler="gcc", emulator="qemu", **options))
        built, where = deployed(target, graph, brief), f"{case}, {kind.board.core.title}"
        plan, program = cheapest(Plan.of(graph, brief, target.options, kind.board.core, thorough=False))
        component = Component("model", program, plan, brief)
        # emlearn has no convolutions.
        peers = {"emlearn": count(component, True)} if len(graph.input_shape) == 1 else {}
        peers["plain float C"] = count(component, False)
        for name, peer in peers.items():
            yield Row(where, "instructions", in_range(built), name, peer.instructions, f"{goal:,}", described(built))
        if kind is CortexM0:
            name, peer = min(peers.items(), key=lambda entry: entry[1].flash_bytes)
            update = f"the update code adds {built.details['update_flash_bytes']:,}"
            yield Row(where, "flash bytes", built.flash_bytes, name, peer.flash_bytes, f"{flash:,}", update)
            yield Row(where, "RAM bytes", built.ram_bytes, name, peer.ram_bytes, ram)


def alone(case: str, graph: Graph, brief: Brief, goals: tuple[str, str], **options: Any) -> Iterator[Row]:
    for kind, goal in zip((CortexM0, CortexM4), goals, strict=True):
        built = deployed(kind(kind.Options(**{"compiler": "gcc", "emulator": "qemu"} | options)), graph, brief)
        note = f"{built.flash_bytes:,} bytes; {described(built)}"
        yield Row(f"{case}, {kind.board.core.title}", "instructions", in_range(built), goal=goal, note=note)


def in_16_bits(case: str, graph: Graph, brief: Brief) -> Iterator[Row]:
    """A net of one input as layers, which is not the default, held to the goal's deviation."""
    tolerance = DEVIATION * float(np.ptp(brief.problem.rows.y))
    yield from alone(case, graph, brief, ("400", "250"), arithmetic="int16", tolerance=tolerance, **AS_LAYERS)


def measure() -> Iterator[Row]:
    light = trained("light-sensor", {"model.hidden": 8, "optimizer.evaluations": 400})
    classic = trained("light-sensor-classic", {"optimizer.evaluations": 500, "model.final_epochs": 50_000})
    nba = trained("nba", {"optimizer.evaluations": 1000})
    cnn = trained("geomagnetic-classic", PUBLISHED_CNN)

    yield from against_peers("1-8-1 light sensor", *light, (400, 250), 1024, input_bits=16)
    yield from in_16_bits("The same in 16-bit layers, log apart", *without_log(*light))
    yield from alone("The same as layers, log included", *light, ("", ""), arithmetic="net", **AS_LAYERS)
    yield from alone("Published 1-8-1", *classic, ("400", "250"), input_bits=16)
    yield from in_16_bits("Published 1-8-1 in 16-bit layers", *classic)
    yield from against_peers("13-27-1 NBA", *nba, (2800, 1300), 2048)
    yield from alone("13-27-1 NBA built by zig", *nba, ("2,800", "1,300"), compiler="zig")
    yield from against_peers("Published CNN", *cnn, (400_000, 100_000), 20 * 1024, "2,048")
    yield from alone("Published CNN built by zig", *cnn, ("400,000", "100,000"), compiler="zig")
    yield from alone("Type K thermocouple", *trained("thermocouple", {"objective.target": "cortex-m0"}), ("150", ""))
    bridge = compensated_bridge()
    yield from alone("A polynomial of 4 x 5 terms", *bridge, ("800", ""))

    target = CortexM0(CortexM0.Options())
    for case, (graph, brief) in {"1-8-1": light, "13-27-1": nba, "the CNN": cnn, "4 x 5 terms": bridge}.items():
        seconds = cpu_seconds(lambda graph=graph, brief=brief: target.estimate(graph, brief))
        yield Row(f"Estimating the cost of {case}", "ms", 1000 * seconds)
