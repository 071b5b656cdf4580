"""Prints each benchmark as a Markdown table, measured in a process of its own. --avx2 keeps all from AVX-512."""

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
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "XLA_FLAGS": ONE_THREAD["XLA_FLAGS"].replace(" ", " --xla_cpu_max_isa=AVX2 "),
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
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


def launch(name: str, avx2: bool) -> int:
    """Thread counts are read when a library loads, so they are set for a new process."""
    alone = "\nTHREADS = 2" not in SOURCES[name]
    command = [sys.executable, "-m", "benchmarks", "--here", name]
    return subprocess.call(command, env=os.environ | (ONE_THREAD if alone else {}) | (AVX2_ONLY if avx2 else {}))


SOURCES = {
    file.stem: text
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if "\ndef measure(" in (text := file.read_text(encoding="utf-8"))
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        show(sys.argv[2])
    else:
        names = [name for name in sys.argv[1:] if name != "--avx2"]
        sys.exit(max(launch(name, "--avx2" in sys.argv) for name in names or SOURCES))
