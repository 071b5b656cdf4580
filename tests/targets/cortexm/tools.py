"""Deploying, and building for the host. Where CI is set, a missing tool fails a test instead of skipping it."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from swarmfit_cortexm.choosing.arithmetic import cheapest
from swarmfit_cortexm.plan import Plan
from swarmfit_cortexm.target import CortexM0

HERE = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Wpedantic", "-Werror")
SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def deploy(graph, brief, folder, kind=CortexM0, **options):
    folder.mkdir(parents=True, exist_ok=True)
    return kind(kind.Options(**options)).deploy(graph, brief, folder)


def recalibrate(graph, brief, deployed, folder, kind=CortexM0, **options):
    folder.mkdir(parents=True, exist_ok=True)
    return kind(kind.Options(**options)).recalibrate(graph, brief, deployed, folder)


def planned(graph, brief, kind=CortexM0, **options):
    """The plan and the integer program, without building anything."""
    return cheapest(Plan.of(graph, brief, kind.Options(**options), kind.board.core))


def command(*arguments, feed=b"", cwd=None):
    """Its standard output. It must succeed and have nothing to warn of."""
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # the leak check needs ptrace
    done = subprocess.run(
        list(map(str, arguments)), input=feed, cwd=cwd, env=environment, capture_output=True, timeout=120
    )
    assert done.returncode == 0 and not done.stderr, done.stderr.decode()[-3000:]
    return done.stdout


def host_program(folder, *sources):
    """The component `demo` in `folder` with these sources, under the address and undefined-behaviour sanitizers."""
    need("gcc")
    includes = (f"-I{folder}", f"-I{folder / 'example'}")
    command("gcc", "-std=c99", *STRICT, *SANITIZED, *includes, folder / "demo.c", *sources, "-o", folder / "host")
    return folder / "host"


def on_host(folder, codes, outputs=1):
    """What the C gives for these rows of codes: the counts of each output, and then the flags."""
    answers = command(host_program(folder, HERE / "predict_on_host.c"), feed=np.asarray(codes, "i4").tobytes())
    return np.frombuffer(answers, "i4").reshape(-1, outputs + 1).T
