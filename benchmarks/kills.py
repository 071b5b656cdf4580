"""Kills runs at random moments, resumes them, and counts the results that equal an unbroken run's."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import Row

OPTIMIZERS = ("pso", "hpso", "ga", "de", "cmaes", "nsga2", "sms-emoa", "random")
SWARMFIT = [sys.executable, "-m", "swarmfit"]


def outcome(folder: Path) -> tuple[bytes, object]:
    result = json.loads((folder / "result.json").read_bytes())
    return (folder / "model.json").read_bytes(), [result[key] for key in ("status", "scores", "convergence")]


def start(optimizer: str, folder: Path) -> subprocess.Popen:
    """Returns once the run's folder exists; a kill before that leaves nothing to resume."""
    changes = [f"--set=optimizer.use={optimizer}", "--set=optimizer.evaluations=1500", "--jobs=1"]
    process = subprocess.Popen([*SWARMFIT, "run", "nba", *changes, "--out", folder], stdout=subprocess.DEVNULL)
    while not (folder / "run.json").exists() and process.poll() is None:
        time.sleep(0.002)
    return process


def measure() -> Iterator[Row]:
    rng, same, killed = np.random.default_rng(0), 0, 0
    with tempfile.TemporaryDirectory() as parent:
        lengths = {}
        for optimizer in OPTIMIZERS:
            process, began = start(optimizer, Path(parent, optimizer)), time.perf_counter()
            process.wait()
            lengths[optimizer] = time.perf_counter() - began
        while killed < 50:
            optimizer, folder = OPTIMIZERS[killed % len(OPTIMIZERS)], Path(tempfile.mkdtemp(dir=parent))
            process = start(optimizer, folder)
            time.sleep(rng.uniform(0, lengths[optimizer]))
            process.kill()
            if process.wait():
                killed += 1
                subprocess.run([*SWARMFIT, "resume", folder], stdout=subprocess.DEVNULL, check=True)
                same += outcome(folder) == outcome(Path(parent, optimizer))
    yield Row("identical results after 50 kills, over 8 optimizers", "runs", same, goal="50")
