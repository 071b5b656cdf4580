"""Prints each benchmark as a Markdown table, measured in a process of its own."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


def show(name: str) -> None:
    print(f"\n### {name}\n\n| Case | Unit | swarmfit | Peer | Its figure | Ratio | Goal | Note |\n{'|---' * 8}|")
    for row in import_module(f"benchmarks.{name}").measure():
        ratio = f"{figure(row.theirs / row.ours)}x" if row.theirs is not None and row.ours else ""
        cells = (row.case, row.unit, figure(row.ours), row.peer, figure(row.theirs), ratio, row.goal, row.note)
        print(f"| {' | '.join(cells)} |", flush=True)


def launch(name: str) -> int:
    """Thread counts are read when a library loads, so they are set for a new process."""
    alone = "\nTHREADS = 2" not in SOURCES[name]
    command = [sys.executable, "-m", "benchmarks", "--here", name]
    return subprocess.call(command, env=os.environ | (ONE_THREAD if alone else {}))


SOURCES = {
    file.stem: text
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef measure(" in (text := file.read_text(encoding="utf-8"))
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        show(sys.argv[2])
    else:
        sys.exit(max(launch(name) for name in sys.argv[1:] or SOURCES))
