"""A growing list of ONNX nodes. Tensors are named by strings, and an array in place of a name becomes a constant."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from swarmfit import Array


class Nodes:
    def __init__(self, precision: str) -> None:
        self.dtype = np.dtype(precision)
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | Array | float, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each, self.dtype) for each in inputs]
        name = name or f"{kind.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name=name, **attributes))
        return name

    def constant(self, value: Array | float, dtype: Any) -> str:
        name = f"constant_{len(self.constants)}"
        with np.errstate(over="ignore"):  # a number too large for float32 shows up in verification
            self.constants.append(numpy_helper.from_array(np.asarray(value).astype(dtype), name))
        return name

    def clip(self, x: str, low: Array | float, high: Array | float) -> str:
        """ONNX's own Clip takes no arrays as bounds."""
        return self.add("Min", self.add("Max", x, low), high)

    def take(self, x: str | Array, index: int | list[int], axis: int) -> str:
        return self.add("Gather", x, self.constant(np.array(index), np.int64), axis=axis)
