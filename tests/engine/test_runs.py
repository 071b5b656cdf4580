import csv
import errno
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import swarmfit
from swarmfit.runs import storage

NET = {
    "model.use": "mlp",
    "model.hidden": {"low": 2, "high": 4},
    "model.initial_weights": {"low": -1, "high": 1},
    "model.trainer": "lm",
    "model.epochs": 5,
}
STORED = Path(__file__).parent / "stored"


def model_of(folder):
    return (Path(folder) / "model.json").read_bytes()


def test_run_then_predict_through_the_cli(cli):
    result = cli("run", "curve.toml", "--json")
    assert result["run"] == str(Path("runs/curve")) and result["evaluations"] == 30
    assert result["scores"]["test"]["r2"] > 0.999
    rows = list(csv.DictReader(io.StringIO(cli("predict", result["run"], "curve.csv").stdout)))
    assert list(rows[0]) == ["x", "y", "predicted_y"]
    assert max(abs(float(row["predicted_y"]) - float(row["x"]) ** 0.5) for row in rows) < 0.03
    assert cli("run", "curve.toml", "--json")["run"] == str(Path("runs/curve-2"))
    assert "never overwritten" in cli("run", "curve.toml", "--out", "runs/curve", code=2).stderr


def test_the_test_rows_change_nothing_but_the_test_score(here):
    changes = NET | {"split.test": "test.csv", "deploy": [{"use": "cortex-m0"}]}
    runs = []
    for rows in ("2,1.41\n3,1.73\n", "-50,7\n3000,-1e6\n4,2\n"):
        (here / "test.csv").write_text(f"x,y\n{rows}")
        runs.append(swarmfit.run("curve.toml", changes=changes))
    first, second = runs
    assert model_of(first.folder) == model_of(second.folder)
    assert first.scores["validation"] == second.scores["validation"] and first.scores["test"] != second.scores["test"]
    sources = [[file.read_bytes() for file in sorted(run.folder.glob("firmware/*/*.[ch]"))] for run in runs]
    assert sources[0] and sources[0] == sources[1]


@pytest.mark.parametrize("trainer", ["lm", "bayes", "sgd", "adam"])
def test_jobs_do_not_change_the_model(here, trainer):
    changes = NET | {"model.trainer": trainer, "optimizer.population": 40, "optimizer.evaluations": 80}
    one, two = (swarmfit.run("curve.toml", changes=changes, jobs=jobs) for jobs in (1, 2))
    assert model_of(one.folder) == model_of(two.folder)


@pytest.mark.parametrize("optimizer", ["pso", "hpso", "ga", "de", "cmaes", "nsga2", "sms-emoa", "random"])
def test_an_interrupted_run_keeps_its_best_and_resumes_to_the_same_end(here, optimizer):
    def interrupt(progress):
        if progress.done > 10:
            raise KeyboardInterrupt

    changes, said = {"optimizer.use": optimizer}, []
    whole = swarmfit.run("curve.toml", changes=changes)
    with pytest.raises(KeyboardInterrupt):
        swarmfit.run("curve.toml", changes=changes, out="cut", callback=interrupt, say=said.append)
    assert said[-1].endswith("swarmfit resume cut")
    assert swarmfit.load("cut").predict([4.0]) == pytest.approx(2, abs=0.05)
    with (here / "cut/journal.jsonl").open("ab") as journal:
        journal.write(b'{"points": 6, "ha')
    resumed = swarmfit.resume("cut")
    assert model_of("cut") == model_of(whole.folder) and resumed.result["convergence"] == whole.result["convergence"]


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_real_signal_and_a_second_process(cli, here, blow):
    arguments = ["run", "curve.toml", "--set", "optimizer.evaluations=900"]
    process = subprocess.Popen(
        [sys.executable, "-m", "swarmfit", *arguments, "--out", "hit"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    journal = here / "hit/journal.jsonl"
    while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") > 2):
        time.sleep(0.005)
    process.send_signal(signal.SIGSTOP)
    assert "Another swarmfit" in cli("resume", "hit", code=2).stderr
    process.send_signal(blow)
    process.send_signal(signal.SIGCONT)
    assert ("swarmfit resume hit" in process.communicate()[1]) == (blow == signal.SIGINT)
    cli("resume", "hit")
    cli(*arguments, "--out", "whole")
    assert model_of("hit") == model_of("whole")


def test_a_full_disk_and_changed_data(cli, here, monkeypatch):
    def full(descriptor, sync=os.fsync):
        if (here / "out/journal.jsonl").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(storage.os, "fsync", full)
        assert "No space left" in cli("run", "curve.toml", "--out", "out", code=1).stderr
    assert "swarmfit resume" in cli("predict", "out", "curve.csv", code=2).stderr
    original = (here / "curve.csv").read_text()
    (here / "curve.csv").write_text(original + "5.55,2.356\n")
    assert "data has changed" in cli("resume", "out", code=2).stderr
    (here / "curve.csv").write_text(original)
    assert cli("resume", "out", "--json")["status"] == "finished"


def test_a_moved_run_predicts_deploys_and_recalibrates(cli, here):
    cli("run", "curve.toml", "--out", "first")
    (here / "first").rename(here / "moved run")
    rows = np.loadtxt("curve.csv", delimiter=",", skiprows=1)
    (here / "curve.csv").unlink()
    np.savetxt("drifted.csv", rows * [1, 1.02], delimiter=",", header="x,y", comments="")
    for folder in ("firmware/cortex-m0", "firmware/cortex-m0-2"):
        (built,) = cli("deploy", "moved run", "--target", "cortex-m0", "--json")["deploy"]
        assert built["verified"] and built["folder"] == folder and built["test"]["r2"] > 0.999
    update = cli("recalibrate", "moved run", "drifted.csv", "--json")
    assert update["deploy"][0]["verified"]
    before, after = (swarmfit.load(run).predict([4.0]) for run in ("moved run", update["run"]))
    assert after / before == pytest.approx(1.02, abs=0.004)


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_a_stored_run_of_each_format_opens_whole_and_a_newer_one_is_refused(cli, here, name):
    shutil.copytree(STORED, "stored")
    run = swarmfit.load(f"stored/{name}")
    expected = np.loadtxt(f"stored/{name}.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(run.predict(f"stored/{name}.csv"), expected[:, -1], rtol=1e-9)
    assert "Scores" in swarmfit.report(run).read_text(encoding="utf-8")
    assert swarmfit.deploy(run, "cortex-m4")["deploy"][0]["verified"]
    assert swarmfit.recalibrate(run, "stored/rows.csv").result["deploy"][0]["verified"]
    assert swarmfit.run("stored/scenario-1.toml").scores["test"]["r2"] > 0.99
    file = here / f"stored/{name}/model.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format": 99}))
    assert "Upgrade swarmfit" in cli("predict", run.folder, "curve.csv", code=2).stderr


def test_names_stay_text_everywhere(cli, here):
    x, y = "=1+1 */ <script>温度", "../$a_b$ & 'y' 100%"
    lines = (here / "curve.csv").read_text().splitlines()
    (here / "curve.csv").write_text("\n".join([f"{x},{y}", *lines[1:]]), encoding="utf-8")
    changes = {"data.predict": y, "name": "../../<b>x", "baseline": [{"use": "linear", "name": "=cmd|\\input{x}"}]}
    run = swarmfit.run("curve.toml", changes=changes | {"deploy": [{"use": "cortex-m0"}]}, under="runs")
    assert run.folder.parent == Path("runs") and run.result["deploy"][0]["verified"]
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;温度" in page
    assert "curve.csv" in page and here.parent.name not in page
    assert "\n'=cmd" in (run.folder / "tables/scores.csv").read_text(encoding="utf-8")
    assert "\\input" not in (run.folder / "tables/scores.tex").read_text(encoding="utf-8")
    assert next(csv.reader(io.StringIO(cli("predict", run.folder, "curve.csv").stdout))) == [
        f"'{x}",
        y,
        f"predicted_{y}",
    ]


def test_a_winning_baseline_is_named(here):
    run = swarmfit.run("curve.toml", changes={"model.knots": 2, "baseline": [{"use": "spline"}]})
    assert "The baseline 'spline' wins on the test rows" in repr(run)


def test_help_loads_no_numerical_library():
    code = "import sys, swarmfit.cli; print({'numpy', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
