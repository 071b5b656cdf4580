"""The checks of the target contract. Each runs on every sample graph whose operators the target supports."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from swarmfit import ops
from swarmfit.authoring.checks.problems import problems
from swarmfit.authoring.checks.suite import Suite, require
from swarmfit.contracts.model import Problem, Rows
from swarmfit.contracts.target import Brief, Deployment, Target
from swarmfit.graph.chain import Graph

INPUT_ROUNDING = 1e-4  # a target measures its deviation at inputs that it can represent


class Built(NamedTuple):
    what: str
    graph: Graph
    brief: Brief
    deployment: Deployment
    files: dict[str, bytes]
    folder: str


def samples() -> Iterator[tuple[str, Graph, Brief]]:
    rng = np.random.default_rng(0)

    def dense(outputs: int, inputs: int) -> ops.Dense:
        return ops.Dense(rng.normal(0, inputs**-0.5, (outputs, inputs)), rng.normal(0, 0.3, outputs))

    convolution = ops.Conv2d(rng.normal(0, 0.3, (2, 1, 3, 3)), np.array([0.1, -0.1]))
    middles: dict[str, list[ops.Op]] = {
        "a curve": [ops.Piecewise(np.array([-1, 0.2, 1]), np.array([[[1, 2, 0.5], [4, 0.5, 0]]]))],
        "two outputs": [dense(4, 3), ops.Activation("tanh"), dense(2, 4)],
        "three classes": [dense(4, 3), ops.Activation("relu"), dense(3, 4), ops.Softmax()],
        "images": [convolution, ops.Activation("relu"), ops.Pool("max", 6, 6), dense(1, 18), ops.Activation("sigmoid")],
    }
    for what, middle in middles.items():
        problem = problems()[what]
        x = problem.rows.x
        low, high = (x.min(0), x.max(0)) if x.ndim == 2 else (np.full((1, 1, 1), end) for end in (x.min(), x.max()))
        graph = Graph(
            problem.input_shape,
            (ops.Clamp(low, high), ops.Scale(2 / (high - low), (low + high) / (low - high)), *middle),
        )
        y = graph.predict(x)
        inputs = tuple(f"x{index}" for index in range(x.shape[1]))
        outputs = tuple(f"y{index}" for index in range(y.shape[1]))
        yield what, graph, Brief("sample", inputs, outputs, Problem(problem.task, Rows(x, y)))


class TargetSuite(Suite):
    def _built(self, name: str = "", only: int | None = None) -> Iterator[Built]:
        usable = [each for each in samples() if {op.name for op in each[1].ops} <= self.kind.operators]
        require(
            usable, "it supports too few operators for any sample graph: a net needs clamp, scale, dense, activation"
        )
        for what, graph, brief in usable[:only]:
            if name:
                brief = replace(brief, name=name, inputs=tuple(name + each for each in brief.inputs), notice=name)
            target = self.kind(self.options)
            target.check(brief.problem)
            with TemporaryDirectory(prefix="swarmfit ") as parent:
                (folder := Path(parent, "out")).mkdir()
                deployment = target.deploy(graph, brief, folder)
                require(list(Path(parent).iterdir()) == [folder], "it writes outside its folder")
                files = {
                    str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()
                }
            require(isinstance(deployment, Deployment), "deploy() must return a swarmfit.Deployment")
            yield Built(what, graph, brief, deployment, files, Path(parent).name)

    def exercise(self) -> object:
        return list(self._built(only=1))

    def check_names_known_operators(self) -> None:
        unknown = set(self.kind.operators) - {*ops.OPERATORS, *self.host.registry.names("operator")}
        require(not unknown, f"there are no operators {unknown}")

    def check_emits_and_verifies(self) -> None:
        for built in self._built():
            found = built.deployment
            require(built.files, f"for {built.what}, it writes no file")
            require(found.verified and found.vectors, f"for {built.what}, nothing is verified: {' '.join(found.notes)}")

    def check_agrees_with_the_graph(self) -> None:
        for built in self._built():
            rows = built.brief.problem.rows
            found = built.deployment.predict(rows.x)
            require(found.shape == rows.y.shape, f"for {built.what}, predict gives the shape {found.shape}")
            gap, claimed = np.abs(found - rows.y).max() / max(np.ptp(rows.y), 1), built.deployment.max_deviation
            require(gap <= 0.02, f"for {built.what}, it is off by {gap:.2g} of the range")
            require(
                gap <= 2 * claimed + INPUT_ROUNDING,
                f"for {built.what}, it reports a deviation of {claimed:.2g}, not {gap:.2g}",
            )

    def check_saturates_outside_the_range(self) -> None:
        for built in self._built(only=2):
            rows = built.brief.problem.rows
            far = rows.x + 3 * np.ptp(rows.x, 0)
            gap = np.abs(built.deployment.predict(far) - built.graph.predict(far)).max() / np.ptp(rows.y)
            require(gap <= 0.02, f"for {built.what}, input beyond the calibrated range is not clamped")

    def check_repeats_in_any_folder(self) -> None:
        (first,), (second,) = self._built(only=1), self._built(only=1)
        for name, content in first.files.items():
            require(first.folder.encode() not in content, f"{name} holds the folder's path, and a run can be moved")
            require(second.files.get(name) == content, f"{name} differs between two builds of one graph")

    def check_keeps_names_as_text(self) -> None:
        for built in self._built("../*/ \"'\\ <b>温度\n=", only=1):
            require(built.deployment.verified, "names with quotes, slashes and a line break spoil its output")

    def check_estimates_near_what_it_builds(self) -> None:
        for built in self._built() if self.kind.estimate is not Target.estimate else ():
            guess, flash = self.kind(self.options).estimate(built.graph, built.brief), built.deployment.flash_bytes
            near = not flash or 0.5 <= guess.flash_bytes / flash <= 2
            require(near, f"for {built.what}, it estimates {guess.flash_bytes} bytes of flash and builds {flash}")
