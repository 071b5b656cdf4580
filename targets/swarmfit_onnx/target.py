"""Writes model.onnx, and verifies it by running it in onnxruntime beside the graph."""

import json
import os
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Array, Brief, DeployError, Deployment, Graph, Target
from swarmfit.ops import Clamp

MAX_VECTORS = 8192  # of each kind: rows, and random inputs
BATCH_VALUES = 2**20
ERROR_SHARE = 0.05  # of the model's own error, beyond which float32 would cost accuracy


class OnnxOptions(swarmfit.Options):
    precision: Literal["auto", "float32", "float64"] = "auto"
    """The type of the input, the output and the arithmetic. "auto" is float32 unless that would cost accuracy."""
    tolerance: float = Field(1e-4, gt=0, le=1)
    """How far the output may stray from the graph's, as a share of the output range."""


class Onnx(Target):
    Options = OnnxOptions
    options: OnnxOptions

    def deploy(self, graph: Graph, brief: Brief, folder: Path) -> Deployment:
        vectors = _vectors(graph, brief.problem.rows.x)
        expected = graph.predict(vectors)
        span = np.ptp(brief.problem.rows.y, axis=0)
        span = np.where(span > 0, span, np.maximum(np.abs(expected).max(0), 1))
        allowed = self.options.tolerance * span
        if brief.allowed_deviation is not None:
            allowed = np.minimum(allowed, brief.allowed_deviation)
        wanted = allowed if brief.error is None else np.minimum(allowed, ERROR_SHARE * brief.error)

        automatic = self.options.precision == "auto"
        for precision in ("float32", "float64") if automatic else (self.options.precision,):
            content, predict = _build(graph, brief, precision)
            deviation = np.nan_to_num(np.abs(predict(vectors) - expected).max(0), nan=np.inf, posinf=np.inf)
            if (deviation <= wanted).all():
                break
        (folder / "model.onnx").write_bytes(content)

        verified = bool((deviation <= allowed).all())
        notes = [f'model.onnx takes "input" and gives "output" as {precision}.']
        if automatic and precision == "float64":
            notes.append("float32 would have cost accuracy.")
        if not verified:
            fix = 'Set precision = "float64", or raise' if precision == "float32" else "Raise"
            notes.append(f"Its output strays from the model's by up to {deviation.max():.3g}. {fix} tolerance.")
        return Deployment(
            verified=verified,
            emulator="onnxruntime",
            vectors=len(vectors),
            max_deviation=float(np.minimum(deviation / span, np.finfo(float).max).max()),  # JSON has no infinity
            predict=predict,
            notes=tuple(notes),
            details={"precision": precision, "file_bytes": len(content)},
        )


def _vectors(graph: Graph, rows: Array) -> Array:
    """Rows from all over the data, then random inputs: within its range, and a little beyond if the graph clamps."""
    count = int(np.clip(4 * BATCH_VALUES // prod(graph.input_shape), 16, MAX_VECTORS))
    low, high = rows.min(0), rows.max(0)
    beyond = 0.05 if isinstance(graph.ops[0], Clamp) else 0
    shares = np.random.default_rng(0).uniform(-beyond, 1 + beyond, (count, *rows.shape[1:]))
    return np.concatenate([rows[:: -(-len(rows) // count)], [low, high], low + (high - low) * shares])


def _build(graph: Graph, brief: Brief, precision: str) -> tuple[bytes, Callable[[Array], Array]]:
    """The file's content, and a function that runs that content."""
    # Unless told before it loads, onnxruntime stores a device identifier and reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
        from onnx import helper

        from swarmfit_onnx.lowering import lower
    except ImportError as error:
        raise DeployError(
            f"The onnx target needs onnx and onnxruntime ({error}). Install them with: pip install 'swarmfit[onnx]'"
        ) from error

    model = lower(graph, precision)
    model.doc_string = brief.notice
    names = {"name": brief.name, "inputs": brief.inputs, "outputs": brief.outputs}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    content = model.SerializeToString()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 3  # errors only
    session = onnxruntime.InferenceSession(content, settings, providers=["CPUExecutionProvider"])
    step = max(1, BATCH_VALUES // max(map(prod, graph.shapes)))

    def predict(x: Array) -> Array:
        with np.errstate(over="ignore"):
            x = np.asarray(x).reshape(len(x), *graph.input_shape).astype(precision)
        batches = [session.run(["output"], {"input": x[start : start + step]})[0] for start in range(0, len(x), step)]
        return np.concatenate([np.empty((0, prod(graph.shapes[-1]))), *batches])

    return content, predict
