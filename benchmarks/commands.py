"""Whole commands on two cores, as users type them: wall time and peak memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from shlex import split

import numpy as np

from benchmarks.measuring import Row

THREADS = 2
HOOK = """
import swarmfit

@swarmfit.hookimpl
def swarmfit_optimizers():
    return [swarmfit.Plugin(__name__, "", "x:X")]
"""
# A child's peak memory starts from its parent's, so the parent must be small.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
WARM = {
    "--help": "0.2",
    "plugins": "",
    "run nba --out nba": "10",
    "run nba --set optimizer.update=particle": "20",
    "run light-sensor --out light": "10",
    "run light-sensor-classic": "",
    "run thermocouple": "",
    "fit ntc.csv --predict celsius": "10",
    "fit ntc.csv --predict celsius --max-error 0.1 --deploy kl36z64": "10",
    "deploy nba --target cortex-m4": "",
    "report light": "",
    "predict light million.csv": "",
}


def command(line: str, folder: str, **environment: str) -> tuple[float, float]:
    """Seconds and megabytes."""
    arguments = [sys.executable, "-S", "-c", LAUNCHER, Path(sys.executable).with_name("swarmfit"), *split(line)]
    seconds, kilobytes = subprocess.check_output(arguments, cwd=folder, env=os.environ | environment).split()
    return float(seconds), int(kilobytes) / 1024


def write_inputs(folder: Path) -> None:
    celsius = np.arange(-20, 101.0)
    ohms = 1e4 * np.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))
    table = np.c_[np.round(65535 * ohms / (ohms + 1e4)), celsius]
    np.savetxt(folder / "ntc.csv", table, "%g", ",", header="adc,celsius", comments="")
    codes = np.random.default_rng(0).integers(12_000, 60_000, 10**6)
    (folder / "million.csv").write_text("\n".join(["adc", *map(str, codes)]))
    for number in range(50):
        (info := folder / "site" / f"extra{number}-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: extra{number}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[swarmfit]\nextra{number} = extra{number}\n")
        (info.parent / f"extra{number}.py").write_text(HOOK)


def finding_plugins(site: str) -> float:
    """Milliseconds to find and register every plugin, which is all that installed ones add to a run's start."""
    code = "import time, swarmfit.host.registry as r; t = time.time(); r.Registry(); print(time.time() - t)"
    environment = os.environ | {"PYTHONPATH": site}
    return 1000 * min(float(subprocess.check_output([sys.executable, "-c", code], env=environment)) for _ in range(7))


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for name in ("nba", "light-sensor"):
            seconds, memory = command(f"run {name} --out cold-{name}", folder, SWARMFIT_CACHE=f"{folder}/cache-{name}")
            yield Row(f"`run {name}`, first time", "s", seconds, goal="45", note=f"{memory:.0f} MB")
        for line, goal in WARM.items():
            command(line.partition(" --out")[0], folder)
            seconds, memory = command(line, folder)
            yield Row(f"`{line.partition(' --out')[0]}`", "s", seconds, goal=goal, note=f"{memory:.0f} MB")
        yield Row(
            "start-up added by 50 plugins", "ms", finding_plugins(f"{folder}/site") - finding_plugins(""), goal="50"
        )
        line = "compare nba --optimizers pso,ga,de,cmaes --seeds 10 --evaluations 2000"
        two, one = (command(f"{line} --jobs {jobs} --out compare-{jobs}", folder)[0] for jobs in (2, 1))
        yield Row(f"`{line}`", "s", two, "--jobs 1", one, "60 s, 1.7x")
