import json

import numpy as np
import pytest
from click.testing import CliRunner

from swarmfit.cli import main

SCENARIO = """
[data]
path = "curve.csv"
predict = "y"

[split]
test = 0.2

[model]
use = "table"
knots = 6

[optimizer]
use = "pso"
population = 6
evaluations = 30
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working directory with a noisy curve and a scenario for it."""
    folder = tmp_path / "my 数据"
    folder.mkdir()
    monkeypatch.chdir(folder)
    x = np.linspace(1, 9, 60)
    y = np.sqrt(x) + np.random.default_rng(0).normal(0, 0.005, len(x))
    np.savetxt("curve.csv", np.c_[x, y], delimiter=",", header="x,y", comments="")
    (folder / "curve.toml").write_text(SCENARIO)
    return folder


@pytest.fixture
def cli(here):
    def invoke(*arguments, code=0):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return json.loads(done.stdout) if "--json" in arguments and done.stdout else done

    return invoke
