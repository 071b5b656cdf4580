"""Where kernels are cached. A file where a folder should be stops a write even by root, which permissions do not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swarmfit_nets

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the cache is found through POSIX's variables")

KERNEL = """
from swarmfit import kernel

@kernel()
def double(x):
    return 2 * x
"""
CALL = "from doubling import double; print(double(21), sum(double.stats.cache_hits.values()))"
TRAIN = """
import swarmfit_nets
from tests.plugins.nets.test_mlp import fit, rmse, table

assert "installation" in swarmfit_nets.__file__
rows = table(inputs=1, noise=0)
print(rmse(fit(rows, hidden=5, trainer="lm"), rows))
"""


@pytest.fixture
def python(tmp_path, pytestconfig):
    """Runs a script where neither the installation nor the home folder can be written to."""
    installation, home, temporary = tmp_path / "installation", tmp_path / "home", tmp_path / "temporary"
    shutil.copytree(
        Path(swarmfit_nets.__file__).parent,
        installation / "swarmfit_nets",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (installation / "doubling.py").write_text(KERNEL)
    for folder in {file.parent for file in installation.rglob("*.py")}:
        (folder / "__pycache__").touch()
    home.touch()
    temporary.mkdir()
    caches = ("SWARMFIT_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in caches}
    environment |= {"HOME": str(home), "TMPDIR": str(temporary)}

    def run(script):
        script = f"import sys; sys.path[:0] = {[str(installation), str(pytestconfig.rootpath)]}\n{script}"
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


def test_a_net_trains_when_the_installation_and_the_home_are_read_only(python):
    assert float(python(TRAIN)) < 0.05


def test_the_temporary_cache_serves_the_next_process(python):
    assert [python(CALL), python(CALL)] == ["42 0", "42 1"]


def test_a_temporary_folder_that_others_can_write_to_is_not_used(python, tmp_path):
    shared = tmp_path / "temporary" / f"swarmfit-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert python(CALL) == "42 0"
    assert list((tmp_path / "temporary").rglob("*")) == [shared]


def test_kernels_run_when_nothing_can_be_written(python, tmp_path):
    assert python(f"import tempfile; tempfile.tempdir = {str(tmp_path / 'home')!r}\n{CALL}") == "42 0"
