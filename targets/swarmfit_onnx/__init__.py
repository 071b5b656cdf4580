"""ONNX export."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_targets() -> list[Plugin]:
    return [Plugin("onnx", "An ONNX file, checked with onnxruntime", "swarmfit_onnx.target:Onnx")]
