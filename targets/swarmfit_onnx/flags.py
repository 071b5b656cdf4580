"""The flags of a graph's coverage, as boolean outputs."""

from onnx import TensorProto

from swarmfit import Array, Coverage
from swarmfit_onnx.nodes import Nodes


def add_flags(nodes: Nodes, coverage: Coverage) -> list[str]:
    """Adds a tensor for each flag of "input" and "output", and returns their names."""
    below = _any(nodes, nodes.add("Less", "input", coverage.low))
    above = _any(nodes, nodes.add("Greater", "input", coverage.high))
    flags = {
        "outside": nodes.add("Or", below, above),
        "below_range": below,
        "above_range": above,
        "far_out_of_range": _beyond(nodes, "input", coverage.near_low, coverage.near_high),
        "unsupported": _unsupported(nodes, coverage),
    }
    return [nodes.add("Identity", tensor, name=name) for name, tensor in flags.items()]


def _unsupported(nodes: Nodes, coverage: Coverage) -> str:
    rows = nodes.add("Shape", "input", end=1)
    found = nodes.add("Expand", nodes.constant(False, bool), rows)
    for feature, low, high in coverage.gaps:
        column = nodes.take("input", feature, axis=1)
        within = nodes.add("And", nodes.add("Greater", column, low), nodes.add("Less", column, high))
        found = nodes.add("Or", found, within)
    if coverage.answers is not None:
        found = nodes.add("Or", found, _beyond(nodes, "output", coverage.answers[0], coverage.answers[1]))
    return found


def _beyond(nodes: Nodes, x: str, low: Array, high: Array) -> str:
    return _any(nodes, nodes.add("Or", nodes.add("Less", x, low), nodes.add("Greater", x, high)))


def _any(nodes: Nodes, marks: str) -> str:
    """For each row, whether any of its marks is set. ONNX reduces only numbers."""
    numbers = nodes.add("Flatten", nodes.add("Cast", marks, to=TensorProto.FLOAT))
    return nodes.add("Cast", nodes.add("ReduceMax", numbers, axes=[1], keepdims=0), to=TensorProto.BOOL)
