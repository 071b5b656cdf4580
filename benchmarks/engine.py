"""The engine's own costs: per evaluation, per row, in memory, and in prediction."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

import swarmfit
from benchmarks.measuring import Row, cpu_seconds

SCALING = """
import resource, sys, numpy as np, swarmfit
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
rows, evaluations = map(int, sys.argv[1:])
x = np.random.default_rng(0).normal(size=(rows, 6))
model = {"hidden": 4, "trainer": "lm", "epochs": 3, "patience": 0, "initial_weights": {"low": -1, "high": 1}}
scenario = {"data": {}, "split": {"validation": 0.2}, "model": model, "optimizer": {"evaluations": evaluations}}
swarmfit.run(scenario, data=(x[:99], x[:99, 0]), jobs=1, changes={"optimizer.evaluations": 1, "data.inputs": ["x2"]})
run = swarmfit.run(scenario, data=(x, np.sin(x).sum(1)), jobs=1)
journal = (run.folder / "journal.jsonl").stat().st_size
peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(run.result["seconds"] / evaluations, peak / 1024, journal / 2**20)
"""


class Idle(swarmfit.Optimizer):
    """Proposes batches that it drew beforehand."""

    def __init__(self, search, options):
        super().__init__(search, options)
        self.batches = iter(self.rng.random((search.evaluations // 100, 100, search.dimensions)))

    def ask(self):
        return next(self.batches)

    def tell(self, points, scores):
        pass


class Noise(swarmfit.Model, swarmfit.Trained):
    """Trains nothing."""

    class Options(swarmfit.Options):
        weights: int = 0
        units: int = 1
        rate: float = 1

    def vector(self, options):
        return swarmfit.Vector(-1, 1, (options.weights,)) if options.weights else None

    def train(self, candidates, fold):
        self.count = len(candidates)
        return self

    def predict(self, x):
        return np.broadcast_to(np.random.random((self.count, 1, 1)), (self.count, len(x), 1))

    def graph(self, index):
        return swarmfit.Graph((1,), ())


def overhead() -> Iterator[Row]:
    plugins = [swarmfit.Plugin("idle", "", Idle), swarmfit.Plugin("noise", "", Noise)]
    cases = {
        "25 weights": {"weights": 25},
        "406 weights": {"weights": 406},
        "25 weights and a whole number": {"weights": 25, "units": {"low": 3, "high": 11}},
        "a real-valued option": {"rate": {"low": 0.1, "high": 3}},
    }
    for name, model in cases.items():
        scenario = {"data": {}, "split": {"validation": 0.3}, "model": {"use": "noise"} | model}
        scenario["optimizer"] = {"use": "idle", "evaluations": 30_000}
        data = np.arange(60.0), np.arange(60.0) ** 2
        seconds = min(swarmfit.run(scenario, data=data, plugins=plugins).result["seconds"] for _ in range(3))
        yield Row(f"engine and journal at population 100, {name}", "us an evaluation", seconds / 0.03, goal="10")


def scaling() -> Iterator[Row]:
    def run(rows, evaluations):
        return [
            float(word)
            for word in subprocess.check_output([sys.executable, "-c", SCALING, str(rows), str(evaluations)]).split()
        ]

    before = None
    for rows in (10**4, 10**5, 10**6):
        seconds, memory, _ = run(rows, 80)
        growth = f"{seconds / before:.1f}x the row above; " if before else ""
        yield Row(
            f"{rows:,} rows under a 4 GB cap", "ms an evaluation", 1000 * seconds, note=f"{growth}{memory:.0f} MB"
        )
        before = seconds
    (_, few, _), (_, many, journal) = run(100, 20_000), run(100, 200_000)
    yield Row("memory added by 200,000 evaluations over 20,000", "MB", many - few, goal=f"its journal, {journal:.1f}")


def prediction() -> Iterator[Row]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    rng = np.random.default_rng(0)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    for inputs, hidden in ((1, 8), (13, 27)):
        x = rng.normal(size=(10**6, inputs))
        scenario = {"data": {}, "model": {"hidden": hidden, "epochs": 5}, "deploy": [{"use": "onnx"}]}
        run = swarmfit.run(scenario, data=(x[:500], np.sin(x[:500]).sum(1)))
        session = onnxruntime.InferenceSession(next(run.folder.glob("firmware/onnx/*.onnx")), settings)
        feed = {
            session.get_inputs()[0].name: x.astype(np.float32 if "float" in session.get_inputs()[0].type else float)
        }
        ours, theirs = cpu_seconds(partial(run.graph.predict, x), 3), cpu_seconds(partial(session.run, None, feed), 3)
        case = f"predict a million rows, {inputs}-{hidden}-1"
        yield Row(case, "ms", 1000 * ours, "onnxruntime", 1000 * theirs, note="float64 against float32")


def measure() -> Iterator[Row]:
    yield from overhead()
    yield from prediction()
    yield from scaling()
