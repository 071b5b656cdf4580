"""Fits the prices that the firmware targets estimate with: `python -m benchmarks.prices`.

It builds seeded random graphs with arm-none-eabi-gcc, counts their instructions under QEMU, and writes prices.json
in swarmfit_cortexm. Run it after a change to the C. It takes a few minutes.
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from swarmfit import Brief, DeployError, Graph
from swarmfit_cortexm import M0, M4, costs
from swarmfit_cortexm.building import Build
from swarmfit_cortexm.choosing.arithmetic import cheapest
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.cores import Core
from swarmfit_cortexm.emulators import Qemu
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.options import FirmwareOptions
from swarmfit_cortexm.plan import Plan
from swarmfit_cortexm.toolchain import Image, Toolchain
from swarmfit_cortexm.verification import verify
from tests.targets.cortexm.graphs import brief_for, cnn, mlp, polynomial, random_graph, widened

FIRST_SEED = 1000  # the tests check the estimates on lower seeds
MIXED_GRAPHS, NETS, CURVES, SURFACES = 130, 30, 30, 30


class Measured(NamedTuple):
    program: Program
    code_bytes: int
    instructions: int
    stack_bytes: int


def cases() -> Iterator[tuple[Graph, Brief, dict[str, Any]]]:
    """Any mix of operators, and then more of the kinds that searches deliver."""
    random = np.random.default_rng(FIRST_SEED)

    def covered(graph: Graph, x: np.ndarray) -> Graph:
        if "log" in graph.operators or random.random() < 0.3:
            return graph
        if x.ndim > 2:
            return widened(graph, 0, 0)
        edges = np.quantile(x[:, 0], np.linspace(0.1, 0.9, 2 * random.choice([0, 0, 1, 3])))
        answers = np.quantile(graph.predict(x), [0, 1], axis=0) if x.shape[1] > 1 and random.random() < 0.5 else None
        return widened(graph, gaps=[(0, *gap) for gap in edges.reshape(-1, 2)], answers=answers)

    for seed in range(FIRST_SEED, FIRST_SEED + MIXED_GRAPHS):
        graph, brief = random_graph(seed)
        loose = {"arithmetic": "net", "tolerance": float(np.ptp(brief.problem.rows.y) + 1e-9) / 10}
        options = ({}, {"arithmetic": "net"}, {"arithmetic": "int32"}, loose)[seed % 4]
        yield covered(graph, brief.problem.rows.x), brief, options
    for seed in range(FIRST_SEED, FIRST_SEED + NETS):
        sizes = [random.integers(2, 20), *random.integers(4, 40, random.choice([1, 1, 2])), random.choice([1, 1, 3])]
        graph, x = mlp(sizes, random.choice(["tanh", "relu"]), seed)
        yield covered(graph, x), brief_for(graph, x, 0.2), {"arithmetic": "net"}
    for seed in range(FIRST_SEED, FIRST_SEED + CURVES):
        graph, x = mlp([1, 4, random.choice([1, 1, 1, 2])], seed=seed, size=random.choice([0.1, 0.5, 3]))
        options = {"input_resolution": random.choice([1e-2, 1e-4])}
        yield covered(graph, x), brief_for(graph, x, random.choice([1e-2, 1e-4])), options
    for seed in range(FIRST_SEED, FIRST_SEED + SURFACES):
        inputs = random.choice([2, 2, 2, 3, 4])
        if seed % 3:
            graph, x = polynomial(tuple(random.integers(2, 8 - inputs, inputs)), seed)
        else:
            graph, x = mlp([2, 3, random.choice([1, 2])], seed=seed)
        yield covered(graph, x), brief_for(graph, x, 1e-2), {"arithmetic": "surface"}
    for seed, kinds in enumerate([("relu", "max"), ("relu", "max"), ("relu", "mean"), ("sigmoid", "stochastic")]):
        graph, x = cnn(*kinds, seed=FIRST_SEED + seed)
        yield covered(graph, x), brief_for(graph, x, 0.2, "classification"), {}


def built(graph: Graph, brief: Brief, options: dict[str, Any], core: Core) -> Measured:
    """Only what a price needs: on an estimate's few vectors, and without the example."""
    plan, program = cheapest(Plan.of(graph, brief, FirmwareOptions(**options), core, thorough=False))
    with TemporaryDirectory() as scratch, TemporaryDirectory() as unused:
        toolchain = Toolchain.find("gcc", core, Path(scratch))
        build = Build(Component("model", program, plan, brief), toolchain, Path(unused))
        verdict = verify(Qemu(core), Image.read(build.verification()).flash, plan, program)
        image = build.weigh("predict")
    code_bytes = len(image.flash) - costs.table_bytes(program)
    stack_bytes = image.static_bytes + verdict.stack_bytes - program.buffer_bytes
    return Measured(program, code_bytes, int(verdict.instructions.max()), stack_bytes)


def fitted(tallies: list[Counter[str]], measured: list[int], constructs: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The price of each construct, and each graph's relative error, whose squares the prices make least."""
    shares = np.array([[tally[construct] for construct in constructs] for tally in tallies]) / np.c_[measured]
    prices = nnls(shares, np.ones(len(measured)), maxiter=100 * len(constructs))[0]
    return prices, np.abs(shares @ prices - 1)


def fit_core(core: Core) -> tuple[dict[str, list[float]], dict[str, int]]:
    """The bytes and instructions of each construct, and the stack of each kind of program."""
    builds = []
    for graph, brief, options in cases():
        try:
            builds.append(built(graph, brief, options, core))
        except DeployError as reason:
            print(f"Left out a graph: {reason}")
    written, run = map(list, zip(*(costs.tally(build.program) for build in builds), strict=True))
    constructs = sorted(set().union(*written, *run))
    sizes, size_errors = fitted(written, [build.code_bytes for build in builds], constructs)
    times, time_errors = fitted(run, [build.instructions for build in builds], constructs)
    for what, errors in (("code bytes", size_errors), ("instructions", time_errors)):
        print(f"{core.title}, {what}: a median error of {np.median(errors):.0%}, and at most {errors.max():.0%}")
    stacks: dict[str, list[int]] = {}
    for build in builds:
        stacks.setdefault(costs.kind_of(build.program), []).append(build.stack_bytes)
    prices = dict(zip(constructs, np.round(np.c_[sizes, times], 1).tolist(), strict=True))
    return prices, {kind: int(np.median(stacks[kind])) for kind in sorted(stacks)}


def main() -> None:
    found: dict[str, dict[str, Any]] = {"prices": {}, "stacks": {}}
    for core in (M0, M4):
        found["prices"][core.title], found["stacks"][core.title] = fit_core(core)
    Path(costs.__file__).with_name("prices.json").write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
