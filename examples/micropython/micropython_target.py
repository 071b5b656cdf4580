"""A target that writes a net as one file of plain Python, with no import but `math`, as MicroPython boards need."""

import runpy
from pathlib import Path

import numpy as np

import swarmfit
from swarmfit import ops

ACTIVATIONS = {"relu": "max(v, 0.0)", "tanh": "math.tanh(v)", "sigmoid": "0.5 + 0.5 * math.tanh(v / 2)"}


def expression(op: ops.Op, size: int) -> str:
    """The operator applied to the list x."""

    def each(values: swarmfit.Array) -> list[float]:
        return np.broadcast_to(values, size).tolist()

    match op:
        case ops.Clamp(low, high):
            return f"[min(max(v, a), b) for v, a, b in zip(x, {each(low)}, {each(high)})]"
        case ops.Scale(gain, offset):
            return f"[v * a + b for v, a, b in zip(x, {each(gain)}, {each(offset)})]"
        case ops.Dense(weight, bias):
            return f"[sum(v * w for v, w in zip(x, row)) + b for row, b in zip({weight.tolist()}, {bias.tolist()})]"
        case ops.Activation(kind):
            return f"[{ACTIVATIONS[kind]} for v in x]"
    return f"[math.{op.name}(v) for v in x]"


class MicroPython(swarmfit.Target):
    operators = frozenset({"clamp", "scale", "dense", "activation", "log", "exp"})

    def deploy(self, graph: swarmfit.Graph, brief: swarmfit.Brief, folder: Path) -> swarmfit.Deployment:
        steps = [f"    x = {expression(op, shape[0])}" for op, shape in zip(graph.ops, graph.shapes, strict=False)]
        lines = ["import math", f"INPUTS = {brief.inputs!r}", "def predict(x):", *steps, "    return x", ""]
        (file := folder / "model.py").write_text("\n".join(lines), encoding="utf-8")
        emitted = runpy.run_path(str(file))["predict"]

        def predict(x: swarmfit.Array) -> swarmfit.Array:
            return np.array([emitted(row) for row in x.tolist()])

        rows = brief.problem.rows
        deviation = float(np.abs(predict(rows.x) - graph.predict(rows.x)).max() / np.ptp(rows.y))
        return swarmfit.Deployment(deviation < 1e-9, "cpython", len(rows), deviation, predict)


@swarmfit.hookimpl
def swarmfit_targets() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("micropython", "One file of plain Python", MicroPython)]
