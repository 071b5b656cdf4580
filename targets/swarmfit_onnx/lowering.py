"""A graph as ONNX nodes. Tensors are named by strings, and an array given in place of a name becomes a constant."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, checker, helper, numpy_helper

from swarmfit import Array, Graph
from swarmfit.ops import Activation, Clamp, Conv2d, Dense, Exp, Log, Op, Piecewise, Pool, Scale, Softmax

OPSET, IR_VERSION = 17, 8  # ONNX 1.12, which runtimes from 2022 on can read


def lower(graph: Graph, precision: str) -> ModelProto:
    """A model from "input" to "output", and to the flag "outside" if the graph has a calibrated range."""
    nodes = Nodes(precision)
    x = "input"
    for op in graph.ops:
        x = nodes.operator(op, x)
    nodes.add("Flatten", x, name="output")
    outputs = [helper.make_tensor_value_info("output", nodes.element, ["rows", int(np.prod(graph.shapes[-1]))])]
    if isinstance(first := graph.ops[0], Clamp):
        beyond = nodes.add("Or", nodes.add("Less", "input", first.low), nodes.add("Greater", "input", first.high))
        marks = nodes.add("Flatten", nodes.add("Cast", beyond, to=TensorProto.FLOAT))
        nodes.add("Cast", nodes.add("ReduceMax", marks, axes=[1], keepdims=0), to=TensorProto.BOOL, name="outside")
        outputs.append(helper.make_tensor_value_info("outside", TensorProto.BOOL, ["rows"]))
    inputs = [helper.make_tensor_value_info("input", nodes.element, ["rows", *map(int, graph.input_shape)])]
    model = helper.make_model(
        helper.make_graph(nodes.nodes, "model", inputs, outputs, nodes.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="swarmfit",
    )
    checker.check_model(model, full_check=True)
    return model


class Nodes:
    def __init__(self, precision: str) -> None:
        self.dtype = np.dtype(precision)
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | Array | float, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each, self.dtype) for each in inputs]
        name = name or f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def constant(self, value: Array | float, dtype: Any) -> str:
        name = f"constant_{len(self.constants)}"
        with np.errstate(over="ignore"):  # a number too large for float32 shows up in verification
            self.constants.append(numpy_helper.from_array(np.asarray(value).astype(dtype), name))
        return name

    def operator(self, op: Op, x: str) -> str:
        match op:
            case Clamp():
                return self.add("Min", self.add("Max", x, op.low), op.high)
            case Scale():
                return self.add("Add", self.add("Mul", x, op.gain), op.offset)
            case Log() | Exp() | Softmax():
                return self.add(op.name.title(), x)
            case Activation():
                return self.add(op.kind.title(), x)
            case Dense():
                return self.add("Gemm", self.add("Flatten", x), op.weight, op.bias, transB=1)
            case Conv2d():
                return self._on_image("Conv", x, op.weight, op.bias)
            case Pool():
                return self._pool(op, x)
            case Piecewise():
                return self._piecewise(op, x)
        raise NotImplementedError(op.name)

    def _on_image(self, kind: str, x: str, *parameters: Array, **attributes: Any) -> str:
        """onnxruntime convolves and pools in float32 only."""
        constants = [self.constant(each, np.float32) for each in parameters]
        if self.element == TensorProto.FLOAT:
            return self.add(kind, x, *constants, **attributes)
        narrow = self.add("Cast", x, to=TensorProto.FLOAT)
        return self.add("Cast", self.add(kind, narrow, *constants, **attributes), to=self.element)

    def _pool(self, op: Pool, x: str) -> str:
        window = dict.fromkeys(("kernel_shape", "strides"), (int(op.height), int(op.width)))
        if op.kind != "stochastic":
            return self._on_image("MaxPool" if op.kind == "max" else "AveragePool", x, **window)
        active = self.add("Relu", x)
        squares = self._on_image("AveragePool", self.add("Mul", active, active), **window)
        mean = self._on_image("AveragePool", active, **window)
        return self.add("Div", squares, self.add("Max", mean, float(np.finfo(np.float32).tiny)))

    def _piecewise(self, op: Piecewise, x: str) -> str:
        at = self.add("Min", self.add("Max", self.add("Flatten", x), op.knots[0]), op.knots[-1])
        # ONNX has no sorted search. A binary one, unrolled, needs no rows x knots comparison.
        starts, radius = op.knots[:-1], np.diff(op.knots) / 2
        steps = (len(starts) - 1).bit_length()
        bounds = self.constant(np.pad(starts, (0, 2**steps - len(starts)), constant_values=np.inf), self.dtype)
        segment = self.add("Expand", self.constant(0, np.int64), self.add("Shape", at))
        for step in reversed(range(steps)):
            further = self.add("Add", segment, self.constant(2**step, np.int64))
            reached = self.add("GreaterOrEqual", at, self.add("Gather", bounds, further))
            segment = self.add("Where", reached, further, segment)
        offset = self.add("Sub", at, self.add("Gather", starts + radius, segment))
        u = self.add("Div", offset, self.add("Gather", radius, segment))
        *lower_powers, y = (self.add("Flatten", self.add("Gather", power, segment)) for power in op.coefficients.T)
        for term in reversed(lower_powers):
            y = self.add("Add", self.add("Mul", y, u), term)
        return y
