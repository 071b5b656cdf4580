"""A graph as an ONNX model."""

from math import prod

from onnx import ModelProto, TensorProto, checker, helper

from swarmfit import Graph
from swarmfit_onnx.flags import add_flags
from swarmfit_onnx.nodes import Nodes
from swarmfit_onnx.operators import add_chain

OPSET, IR_VERSION = 17, 8  # ONNX 1.12, which runtimes from 2022 on can read


def lower(graph: Graph, precision: str) -> ModelProto:
    """A model from "input" to "output", and to each flag if the graph has a calibrated range."""
    nodes = Nodes(precision)
    nodes.add("Flatten", add_chain(nodes, graph.ops, "input"), name="output")
    outputs = [helper.make_tensor_value_info("output", nodes.element, ["rows", int(prod(graph.shapes[-1]))])]
    if graph.covered is not None:
        flags = add_flags(nodes, graph.covered)
        outputs += [helper.make_tensor_value_info(flag, TensorProto.BOOL, ["rows"]) for flag in flags]
    inputs = [helper.make_tensor_value_info("input", nodes.element, ["rows", *map(int, graph.input_shape)])]
    model = helper.make_model(
        helper.make_graph(nodes.nodes, "model", inputs, outputs, nodes.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="swarmfit",
    )
    checker.check_model(model, full_check=True)
    return model
