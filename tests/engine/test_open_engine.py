"""What plugins can bring, and what every search gives back."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special

import swarmfit
from swarmfit import Graph, ops

PERIODIC = Path(__file__).parents[2] / "examples/periodic/periodic.py"
EXTRAS = """
import numpy as np
import swarmfit

class Median(swarmfit.Metric):
    def __call__(self, predicted, y):
        return np.median(np.abs(predicted - y), axis=(1, 2))

class Count(swarmfit.Section):
    def result(self, scored):
        return {"tested": len(scored.test_answers)}

    @classmethod
    def describe(cls, result):
        return [f"Counted {result['tested']} rows."]

@swarmfit.hookimpl
def swarmfit_metrics():
    return [swarmfit.Plugin("median_error", "", Median)]

@swarmfit.hookimpl
def swarmfit_sections():
    return [swarmfit.Plugin("count", "", Count)]

@swarmfit.hookimpl
def swarmfit_scenarios():
    return [swarmfit.Plugin("mine", "", __file__.replace("extras.py", "curve.toml"))]
"""


@pytest.fixture
def encoder(here):
    angle = np.linspace(0, 360, 110)
    error = 2 * np.sin(angle / 7) + np.cos(2 * angle / 7) + np.random.default_rng(0).normal(0, 0.01, len(angle))
    np.savetxt("encoder.csv", np.c_[angle, angle / 10 + error], "%.4f", ",", header="angle,true", comments="")
    return ["fit", "encoder.csv", "--predict", "true", "--plugin", PERIODIC, "--out", "run", "--json"]


def test_a_plugins_model_and_operator_are_picked_saved_opened_and_deployed(cli, encoder):
    result = cli(*encoder, "--deploy", "cortex-m0")
    assert result["model"]["use"] == "periodic" and result["deploy"][0]["verified"]
    angle = np.array([10.0, 200.5])
    truth = angle / 10 + 2 * np.sin(angle / 7) + np.cos(2 * angle / 7)
    assert swarmfit.load("run", plugins=[PERIODIC]).predict(angle) == pytest.approx(truth, abs=0.02)
    assert cli("deploy", "run", "--target", "cortex-m4", "--plugin", PERIODIC, "--json")["deploy"][0]["verified"]
    assert "operator 'harmonics' of the plugin periodic.py" in cli("predict", "run", "encoder.csv", code=2).stderr


def test_a_run_does_not_go_on_with_an_operator_that_has_changed(cli, here):
    def interrupt(progress):
        raise KeyboardInterrupt

    (here / "edited").mkdir()
    (here / "edited/renamed.py").write_text(PERIODIC.read_text().replace("np.cos(angles)", "np.cos(2 * angles)"))
    model = {"use": "periodic", "harmonics": {"low": 1, "high": 9}}
    changes = {"model": model, "optimizer": {"use": "random", "population": 2, "evaluations": 4}}
    swarmfit.run("curve.toml", changes=changes, plugins=[PERIODIC], out="whole")
    with pytest.raises(KeyboardInterrupt):
        swarmfit.run("curve.toml", changes=changes, plugins=[PERIODIC], out="cut", callback=interrupt)
    edited = ["--plugin", "edited/renamed.py"]
    assert "no longer compute" in cli("predict", "whole", "curve.csv", *edited, code=2).stderr
    assert "periodic.py has changed" in cli("resume", "cut", *edited, code=2).stderr


def test_a_target_refuses_an_operator_before_the_search_and_fit_does_without_it(cli, here, encoder):
    scenario = {"model": {"use": "periodic"}, "deploy": [{"use": "onnx"}], "data": {"predict": "true"}}
    with pytest.raises(swarmfit.InputError, match="'onnx' lacks the operator 'harmonics'"):
        swarmfit.run(scenario, data="encoder.csv", plugins=[PERIODIC], out="never")
    assert not (here / "never").exists()
    assert cli(*encoder, "--deploy", "onnx")["model"]["use"] != "periodic"


@pytest.mark.parametrize("disabled", ["swarmfit_nets", "swarmfit_curves", "swarmfit_curves,swarmfit_formula"])
def test_fit_does_with_the_models_that_are_installed(here, disabled):
    script = """if True:
        import numpy as np, swarmfit
        x = np.random.default_rng(0).uniform(1, 2, (120, 5))
        for inputs in (x[:, :1], x):
            assert swarmfit.fit((inputs, inputs.sum(1) ** 2)).scores["test"]["r2"] > 0.98
    """
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"SWARMFIT_DISABLE": disabled}, check=True)


def test_metrics_sections_and_scenarios_come_from_plugins(here):
    (here / "extras.py").write_text(EXTRAS)
    run = swarmfit.run("mine", changes={"objective.metric": "median_error", "count": {}}, plugins=["extras.py"])
    _, true, predicted = np.loadtxt(run.folder / "test.csv", delimiter=",", skiprows=1).T
    assert run.scores["test"]["median_error"] == pytest.approx(np.median(np.abs(predicted - true)))
    assert run.result["best"] == pytest.approx(run.scores["validation"]["median_error"])
    assert run.result["count"] == {"tested": 12} and "Counted 12 rows." in repr(run)


@dataclass(frozen=True, eq=False)
class Swish(ops.Op):
    name = "swish"

    def __call__(self, x):
        return x * special.expit(x)

    def expanded(self):
        return (ops.Product(((), (ops.Activation("sigmoid"),))),)


def test_branches_are_summed_and_joined_and_an_operator_expands():
    weight, x = np.array([[1.0, -2], [0.5, 3]]), np.random.default_rng(0).normal(size=(300, 2))
    residual = ops.Sum(((), (ops.Dense(weight, np.zeros(2)), Swish())))
    graph = Graph((2,), (ops.Join(((residual,), (ops.Select((1,)), ops.Power(2)))),))
    inner = x @ weight.T
    expected = np.c_[x + inner * special.expit(inner), x[:, 1] ** 2]
    plain = graph.expanded(ops.OPERATORS)
    assert graph.shapes[-1] == (3,) and graph.parameters == 6 and "swish" not in plain.operators
    for each in (graph, Graph.from_dict(json.loads(json.dumps(plain.to_dict())))):
        np.testing.assert_allclose(each.predict(x), expected)


def test_trials_list_every_evaluation_for_pandas_and_polars(here):
    models = [{"use": "polynomial", "degree": {"low": 1, "high": 4}}, {"use": "mlp", "hidden": {"choice": [2, [2, 2]]}}]
    run = swarmfit.run("curve.toml", changes={"model": {"choice": models}, "optimizer": {"use": "grid"}})
    frame = pd.DataFrame(run.trials())
    assert frame.evaluation.tolist() == [1, 2, 3, 4, 5, 6] and frame.degree[:4].tolist() == [1, 2, 3, 4]
    assert frame.objective.min() == run.typed_result.best == pl.DataFrame(run.trials())["objective"].min()

    found = swarmfit.minimize(lambda x: x @ x, [(-1, 2)] * 2, evaluations=90)
    frame = pd.DataFrame(found.trials())
    assert len(frame) == 90 and frame.objective.to_numpy() == pytest.approx(frame.x1**2 + frame.x2**2)

    frame = pl.DataFrame(swarmfit.compare("curve.toml", ["ga"], seeds=2, evaluations=12, jobs=1).trials())
    assert frame.group_by("optimizer", "seed").len()["len"].to_list() == [12] * 4


@pytest.mark.parametrize(("race", "optimizer"), [("folds", "pso"), ("rows", "ga"), ("epochs", "nsga2")])
def test_a_race_saves_work_and_resumes_exactly(here, race, optimizer):
    def interrupt(progress):
        if progress.done > 20:
            raise KeyboardInterrupt

    model = {"use": "mlp", "trainer": "sgd", "epochs": 90, "learning_rate": {"low": 1e-4, "high": 0.3, "log": True}}
    changes = {"model": model, "split.folds": 9, "optimizer": {"use": optimizer, "population": 18, "evaluations": 54}}
    full = swarmfit.run("curve.toml", changes=changes).typed_result
    changes["optimizer.race"] = race
    raced = swarmfit.run("curve.toml", changes=changes)
    trials = pd.DataFrame(raced.trials())
    assert trials.dropped.mean() > 0.6 and raced.typed_result.best == trials.objective[~trials.dropped].min()
    assert raced.typed_result.best < 2 * full.best
    assert race == "rows" or raced.typed_result.work < 0.5 * full.work
    with pytest.raises(KeyboardInterrupt):
        swarmfit.run("curve.toml", changes=changes, out="cut", callback=interrupt)
    assert swarmfit.resume("cut").graph.to_dict() == raced.graph.to_dict()


def test_resume_refuses_scores_from_other_code(cli, here):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        swarmfit.run("curve.toml", out="cut", callback=interrupt)
    manifest = json.loads((file := here / "cut/run.json").read_text())
    assert {"pyswarms", "swarmfit"} <= manifest["versions"].keys()
    for key, name in (("code", "swarmfit_curves"), ("versions", "pyswarms")):
        file.write_text(json.dumps(manifest | {key: manifest[key] | {name: "0"}}))
        assert name in cli("resume", "cut", code=2).stderr


def test_a_notice_goes_with_the_scenarios_own_file_only(here):
    (here / "curve.toml").write_text((here / "curve.toml").read_text().replace("[data]", '[data]\nnotice = "Ours"'))
    (here / "other.csv").write_text((here / "curve.csv").read_text())
    assert swarmfit.run("curve.toml").result["data"]["notice"] == "Ours"
    assert swarmfit.run("curve.toml", changes={"data.path": "other.csv"}).result["data"]["notice"] == ""
