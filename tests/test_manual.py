"""Runs the manual's `sh` and `python` blocks, and the example plugins, from a wheel installed outside the checkout."""

import os
import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import swarmfit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALKED = ("research", "calibration", "plugin-tutorial", "python")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.M | re.S)


def shell(script, folder, environment):
    path = f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A new environment with the built wheel. It borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("installed") / "new env"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    uv = [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-deps", "--python", folder / "bin/python"]
    subprocess.run([*uv, "--no-cache", ROOT], check=True)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder


@pytest.mark.parametrize("page", WALKED)
def test_the_commands_work_as_typed(page, environment, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")))
    assert shell("\n".join([*blocks(page, "sh"), "python page.py"]), tmp_path, environment)


def test_the_main_job_leaves_only_its_run(environment, tmp_path):
    def installed():
        return {file for file in environment.rglob("*") if file.suffix != ".pyc" and file.is_file()}

    before = installed()
    output = shell(
        "swarmfit run light-sensor; python -c 'import swarmfit; print(swarmfit.__file__)'", tmp_path, environment
    )
    assert "Simulated" in output and output.count("yes, ") == 4 and str(environment) in output
    assert [each.name for each in tmp_path.iterdir()] == ["runs"] and installed() == before
    scores = swarmfit.load(tmp_path / "runs/light-sensor").scores["test"]
    assert scores["r2"] >= 0.999 and scores["median_relative_error"] <= 0.02


def test_the_examples_keep_their_contracts_and_work_together(environment, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = f"""
        "{sys.executable}" -m uv pip install -q --no-deps --python "$(command -v python)" ./examples/*/
        for name in gwo tpe sklearn-mlp micropython; do swarmfit check-plugin $name; done
        swarmfit run light-sensor --out run --set optimizer.use=gwo --set optimizer.evaluations=8 --set baseline=[] \
            --set model.use=sklearn-mlp --set model.activation=tanh --set 'deploy=[{{use="cortex-m0"}}]'
        swarmfit deploy run --target micropython
    """
    shell(script, tmp_path, environment)
    assert [each["verified"] for each in swarmfit.load(tmp_path / "run").result["deploy"]] == [True, True]


def test_the_matlab_scenario(tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (100, 3))
    rows = np.c_[x, x.sum(1)]
    savemat(tmp_path / "data.mat", {"trains": rows[:80], "tests": rows[80:95], "pred": x[95:]})
    (tmp_path / "net.toml").write_text(blocks("matlab", "toml")[0])
    run = swarmfit.run(tmp_path / "net.toml", changes={"optimizer.evaluations": 40})
    np.testing.assert_allclose(run.predict(tmp_path / "data.mat#pred"), rows[95:, -1], atol=0.3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
