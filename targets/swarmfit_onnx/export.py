"""A graph exported at one precision, and loaded into onnxruntime."""

import json
import os
from dataclasses import replace
from math import prod

import numpy as np

from swarmfit import Array, Brief, Coverage, DeployError, Gap, Graph

BATCH_VALUES, BATCH_ROWS = 2**20, 8192


class Export:
    def __init__(self, graph: Graph, brief: Brief, precision: str) -> None:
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

        self.graph, self.precision = graph, precision
        model = lower(graph, precision)
        model.doc_string = brief.notice
        names = {"name": brief.name, "inputs": brief.inputs, "outputs": brief.outputs}
        helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
        self.content: bytes = model.SerializeToString()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(self.content, settings, providers=["CPUExecutionProvider"])

    def predict(self, x: Array) -> Array:
        if not len(x):
            return np.empty((0, prod(self.graph.shapes[-1])))
        return self._run(["output"], x)[0].astype(float)

    def wrong_flags(self, coverage: Coverage, x: Array) -> list[str]:
        """The flags that differ from the graph's, once the inputs and the bounds are rounded as the file has them."""
        rounded = replace(self.graph, coverage=self._rounded_coverage(coverage))
        expected = rounded.flags(self._rounded(x), self.predict(x))
        expected["outside"] = expected.pop("out_of_range")
        found = dict(zip(expected, self._run(list(expected), x), strict=True))
        return [name for name in expected if not np.array_equal(found[name], expected[name])]

    def _run(self, names: list[str], x: Array) -> list[Array]:
        x = self._rounded(x).reshape(len(x), *self.graph.input_shape)
        step = int(np.clip(BATCH_VALUES // max(map(prod, self.graph.shapes)), 1, BATCH_ROWS))
        batches = [self._session.run(names, {"input": x[start : start + step]}) for start in range(0, len(x), step)]
        return [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def _rounded(self, values: Array | tuple[float, ...]) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(values).astype(self.precision)

    def _rounded_coverage(self, coverage: Coverage) -> Coverage:
        return Coverage(
            self._rounded(coverage.low),
            self._rounded(coverage.high),
            self._rounded(coverage.near_low),
            self._rounded(coverage.near_high),
            tuple(Gap(feature, *self._rounded((low, high))) for feature, low, high in coverage.gaps),
            None if coverage.answers is None else self._rounded(coverage.answers),
        )
