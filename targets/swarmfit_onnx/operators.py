"""Each built-in operator as ONNX nodes. A function takes the name of its input and returns that of its output."""

from typing import Any

import numpy as np
from onnx import TensorProto

from swarmfit import Array, DeployError, ops
from swarmfit_onnx.nodes import Nodes

ACTIVATIONS = {"sigmoid": "Sigmoid", "tanh": "Tanh", "relu": "Relu"}


def add_chain(nodes: Nodes, chain: ops.Chain, x: str) -> str:
    for op in chain:
        x = _operator(nodes, op, x)
    return x


def _operator(nodes: Nodes, op: ops.Op, x: str) -> str:
    if type(op) not in ops.OPERATORS.values():  # a subclass would match below, but may compute something else
        raise _unknown(op.name)
    match op:
        case ops.Clamp():
            return nodes.clip(x, op.low, op.high)
        case ops.Scale():
            return nodes.add("Add", nodes.add("Mul", x, op.gain), op.offset)
        case ops.Log():
            return nodes.add("Log", x)
        case ops.Exp():
            return nodes.add("Exp", x)
        case ops.Power():
            return nodes.add("Pow", x, op.exponent)
        case ops.Softmax():
            return nodes.add("Softmax", x, axis=1)
        case ops.Activation() if op.kind in ACTIVATIONS:
            return nodes.add(ACTIVATIONS[op.kind], x)
        case ops.Dense():
            return nodes.add("Gemm", nodes.add("Flatten", x), op.weight, op.bias, transB=1)
        case ops.Conv2d():
            return _on_image(nodes, "Conv", x, op.weight, op.bias)
        case ops.Pool():
            return _pool(nodes, op, x)
        case ops.Piecewise():
            inside = nodes.clip(nodes.add("Flatten", x), op.knots[0], op.knots[-1])
            return _surface(nodes, (op.knots,), op.coefficients, inside)
        case ops.Surface():
            return _surface(nodes, op.knots, op.coefficients, x)
        case ops.Select():
            return nodes.take(x, list(op.features), axis=1)
        case ops.Sum():
            return _combined(nodes, "Add", op.branches, x)
        case ops.Product():
            return _combined(nodes, "Mul", op.branches, x)
        case ops.Join():
            return nodes.add("Concat", *(add_chain(nodes, branch, x) for branch in op.branches), axis=1)
        case ops.Tangents():
            return _tangents(nodes, op, x)
    raise _unknown(op.name)


def _unknown(name: str) -> DeployError:
    return DeployError(f"The onnx target cannot export the operator {name!r}. Use another model or target.")


def _on_image(nodes: Nodes, kind: str, x: str, *parameters: Array, **attributes: Any) -> str:
    """onnxruntime convolves and pools in float32 only."""
    constants = [nodes.constant(each, np.float32) for each in parameters]
    if nodes.element == TensorProto.FLOAT:
        return nodes.add(kind, x, *constants, **attributes)
    narrow = nodes.add("Cast", x, to=TensorProto.FLOAT)
    return nodes.add("Cast", nodes.add(kind, narrow, *constants, **attributes), to=nodes.element)


def _pool(nodes: Nodes, op: ops.Pool, x: str) -> str:
    size = (int(op.height), int(op.width))
    window: dict[str, Any] = {"kernel_shape": size, "strides": size}
    match op.kind:
        case "max":
            return _on_image(nodes, "MaxPool", x, **window)
        case "mean":
            return _on_image(nodes, "AveragePool", x, **window)
        case "stochastic":
            active = nodes.add("Relu", x)
            squares = _on_image(nodes, "AveragePool", nodes.add("Mul", active, active), **window)
            mean = _on_image(nodes, "AveragePool", active, **window)
            return nodes.add("Div", squares, nodes.add("Max", mean, float(np.finfo(np.float32).tiny)))
    raise _unknown(f"{op.kind} pool")


def _combined(nodes: Nodes, kind: str, branches: tuple[ops.Chain, ...], x: str) -> str:
    y = add_chain(nodes, branches[0], x)
    for branch in branches[1:]:
        y = nodes.add(kind, y, add_chain(nodes, branch, x))
    return y


def _tangents(nodes: Nodes, op: ops.Tangents, x: str) -> str:
    inside = nodes.clip(x, op.low, op.high)
    beyond = nodes.add("Sub", x, inside)
    below = nodes.add("Mul", nodes.add("Min", beyond, 0.0), op.slopes[0])
    above = nodes.add("Mul", nodes.add("Max", beyond, 0.0), op.slopes[1])
    return nodes.add("Add", add_chain(nodes, op.curve, inside), nodes.add("Add", below, above))


def _surface(nodes: Nodes, knots: tuple[Array, ...], coefficients: Array, x: str) -> str:
    """Looks up each row's patch, then applies Horner's rule along one feature after another."""
    powers = coefficients.shape[1 + len(knots) :]
    patch, places = nodes.constant(0, np.int64), []
    for feature, edges in enumerate(knots):
        segment, place = _locate(nodes, edges, nodes.take(x, feature, axis=1))
        patch = nodes.add("Add", nodes.add("Mul", patch, nodes.constant(len(edges) - 1, np.int64)), segment)
        places.append(nodes.add("Flatten", place))
    by_patch = np.moveaxis(coefficients.reshape(len(coefficients), -1, *powers), (0, 1), (-1, -2))
    terms = nodes.add("Gather", by_patch, patch, axis=len(knots))  # the powers of each feature x rows x outputs
    for place, count in zip(places, powers, strict=True):
        total = nodes.take(terms, count - 1, axis=0)
        for power in reversed(range(count - 1)):
            total = nodes.add("Add", nodes.add("Mul", total, place), nodes.take(terms, power, axis=0))
        terms = total
    return terms


def _locate(nodes: Nodes, knots: Array, column: str) -> tuple[str, str]:
    """Each value's segment, and its place there, which runs from -1 to 1."""
    # ONNX has no sorted search. A binary one, unrolled, needs no rows x knots comparison.
    starts, radius = knots[:-1], np.diff(knots) / 2
    steps = (len(starts) - 1).bit_length()
    segment = nodes.add("Expand", nodes.constant(0, np.int64), nodes.add("Shape", column))
    # Nothing reaches a NaN, not even infinity, so the search stays within the segments.
    bounds = nodes.constant(np.pad(starts, (0, 2**steps - len(starts)), constant_values=np.nan), nodes.dtype)
    for step in reversed(range(steps)):
        further = nodes.add("Add", segment, nodes.constant(2**step, np.int64))
        reached = nodes.add("GreaterOrEqual", column, nodes.add("Gather", bounds, further))
        segment = nodes.add("Where", reached, further, segment)
    offset = nodes.add("Sub", column, nodes.add("Gather", starts + radius, segment))
    return segment, nodes.add("Div", offset, nodes.add("Gather", radius, segment))
