"""Writes model.onnx, and verifies it by running it in onnxruntime beside the graph."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Brief, Deployment, Graph, Target
from swarmfit.ops import OPERATORS
from swarmfit_onnx.export import Export
from swarmfit_onnx.vectors import edge_vectors, output_vectors


class OnnxOptions(swarmfit.Options):
    precision: Literal["auto", "float32", "float64"] = "auto"
    """The type of the input, the output and the arithmetic. "auto" is float32 unless that would cost accuracy."""
    tolerance: float = Field(1e-4, gt=0, le=1)
    """How far the output may stray from the graph's, as a share of the output range."""


class Onnx(Target):
    Options = OnnxOptions
    operators = frozenset(OPERATORS)
    options: OnnxOptions

    def deploy(self, graph: Graph, brief: Brief, folder: Path) -> Deployment:
        vectors = output_vectors(graph, brief.problem.rows.x)
        expected = graph.predict(vectors)
        span = np.ptp(brief.problem.rows.y, axis=0)
        span = np.where(span > 0, span, np.maximum(np.abs(expected).max(0), 1))
        allowed = self.options.tolerance * span
        if brief.allowed_deviation is not None:
            allowed = np.minimum(allowed, brief.allowed_deviation)
        wanted = allowed if brief.harmless_deviation is None else np.minimum(allowed, brief.harmless_deviation)

        automatic = self.options.precision == "auto"
        for precision in ("float32", "float64") if automatic else (self.options.precision,):
            export = Export(graph, brief, precision)
            deviation = np.nan_to_num(np.abs(export.predict(vectors) - expected).max(0), nan=np.inf, posinf=np.inf)
            if (deviation <= wanted).all():
                break
        (folder / "model.onnx").write_bytes(export.content)

        close = bool((deviation <= allowed).all())
        wrong_flags = []
        if graph.covered is not None:
            edges = edge_vectors(graph.covered, brief.problem.rows.x)
            wrong_flags = export.wrong_flags(graph.covered, np.concatenate([vectors, edges]))
        notes = [f'model.onnx takes "input" and gives "output" as {precision}.']
        if automatic and precision == "float64":
            notes.append("float32 would have cost accuracy.")
        if not close:
            fix = 'Set precision = "float64", or raise' if precision == "float32" else "Raise"
            notes.append(f"Its output strays from the model's by up to {deviation.max():.3g}. {fix} tolerance.")
        if wrong_flags:
            notes.append(f"These flags differ from the model's: {', '.join(wrong_flags)}. Please report this as a bug.")
        return Deployment(
            verified=close and not wrong_flags,
            emulator="onnxruntime",
            vectors=len(vectors),
            max_deviation=float(np.minimum(deviation / span, np.finfo(float).max).max()),  # JSON has no infinity
            predict=export.predict,
            notes=tuple(notes),
            details={"precision": precision, "file_bytes": len(export.content)},
        )
