import socket
import subprocess
import sys

import numpy as np
import pytest

import swarmfit

FLAKY = """
import os
import swarmfit

class Flaky(swarmfit.Optimizer):
    class Options(swarmfit.Options):
        fault: str = ""

    def ask(self):
        if self.options.fault == "exit":
            os._exit(3)
        if self.options.fault:
            raise RuntimeError("out of ideas")
        return self.rng.random((5, self.search.dimensions))

    def tell(self, points, scores):
        pass

@swarmfit.hookimpl
def swarmfit_optimizers():
    return [swarmfit.Plugin("flaky", "", Flaky)]
"""


def scores(comparison):
    return [(entry["name"], entry["objective"], entry["test"]) for entry in comparison.result["optimizers"]]


def test_a_better_optimizer_is_found_and_ranked_first():
    problems = [swarmfit.function(lambda x: x @ x, [(-3, 5)] * 6), {"function": {"use": "pymoo", "problem": "ackley"}}]
    result = swarmfit.compare(problems, ["pso", "pso:seed=1"], evaluations=1500, jobs=1).result
    winners = {(pair["a"], pair["b"]): pair["objective"]["better"] for pair in result["pairs"][:3]}
    assert winners == {("pso", "pso:seed=1"): None, ("pso", "random"): "pso", ("pso:seed=1", "random"): "pso:seed=1"}
    assert result["ranks"]["objective"]["mean_ranks"]["random"] == 3


def test_finished_runs_are_reused_until_the_code_changes(cli, here):
    (here / "flaky.py").write_text(FLAKY)
    command = ["compare", "curve.toml", "--plugin", "flaky.py", "--jobs", 1, "--optimizers"]
    first = cli(*command, "flaky", "--seeds", 2, "--json")
    assert [entry["name"] for entry in first["optimizers"]] == ["flaky", "random", "plain"]
    assert "too few seeds to tell: 3 pairs need at least 7" in first["scenarios"][0]["verdicts"]["test"]
    assert len(set(first["optimizers"][2]["test"])) == 2 and all(0 < pair["p"] <= 1 for pair in first["pairs"])
    assert "Reusing 6 finished runs of 12" in cli(*command, "flaky,ga", "--seeds", 3).stderr
    (here / "flaky.py").write_text(FLAKY.replace("5,", "6,"))
    assert "Reusing 9 finished runs of 12" in cli(*command, "flaky,ga", "--seeds", 3).stderr
    assert (here / "runs/compare-3/report.html").read_text(encoding="utf-8").count("data:image/svg") == 3


def test_a_run_that_fails_or_crashes_loses_no_other(here):
    (here / "flaky.py").write_text(FLAKY)
    rivals = ["flaky", "flaky:fault=raise", "flaky:fault=exit"]
    result = swarmfit.compare("curve.toml", rivals, seeds=2, jobs=2, plugins=["flaky.py"]).result
    assert sorted(failure["optimizer"] for failure in result["failures"]) == sorted(rivals[1:] * 2)
    assert "out of ideas (flaky.py, line 13)" in result["failures"][0]["failure"]
    assert all(None not in entry["test"] for entry in result["optimizers"] if entry["name"] not in rivals[1:])


def test_meeting_no_constraint_is_a_loss_and_no_failure():
    narrow = swarmfit.function(lambda x: x @ x, [(-5, 5)] * 4, constraint=lambda x: np.abs(x - 1) - 0.1)
    result = swarmfit.compare(narrow, ["pso"], seeds=6, jobs=1, evaluations=3000).result
    assert not result["failures"] and all(result["optimizers"][1]["infeasible"])
    assert result["pairs"][0]["objective"]["better"] == "pso"


def test_fronts_that_meet_no_constraint_at_all_are_still_reported(here):
    never = swarmfit.function(lambda x: [x[0], -x[0]], [(0, 1)], objectives=2, constraint=lambda x: 1)
    result = swarmfit.compare(never, ["nsga2"], seeds=2, evaluations=40, jobs=1, out="none").result
    assert all(all(entry["infeasible"]) for entry in result["optimizers"]) and (here / "none/report.html").is_file()


def test_a_folder_takes_only_a_comparison_that_extends_its_own(here):
    for seeds in (1, 2):
        swarmfit.compare("curve.toml", ["pso"], seeds=seeds, jobs=1, out="kept")
    with pytest.raises(swarmfit.InputError, match="holds another comparison"):
        swarmfit.compare("curve.toml", ["ga"], seeds=2, jobs=1, out="kept")
    with pytest.raises(swarmfit.InputError, match="holds another comparison"):
        swarmfit.compare("curve.toml", ["pso"], seeds=2, jobs=1, out="kept", changes={"model.knots": 4})


def test_an_edit_to_a_file_beside_the_plugin_makes_its_runs_stale(here):
    (here / "flaky.py").write_text("import beside\n" + FLAKY)
    command = [sys.executable, "-m", "swarmfit", "compare", "curve.toml", "--plugin=flaky.py", "--optimizers=flaky"]
    for gain in (1, 2):
        (here / "beside.py").write_text(f"GAIN = {gain}")
        done = subprocess.run([*command, "--seeds=1", "--jobs=1"], capture_output=True, text=True, check=True)
    assert "Reusing 2 finished runs of 3" in done.stderr


def test_fronts_are_compared_by_hypervolume():
    zdt1 = {"function": {"use": "pymoo", "problem": "zdt1"}}
    result = swarmfit.compare(zdt1, ["nsga2"], seeds=6, evaluations=800, jobs=1).result
    assert result["scenarios"][0]["verdicts"]["objective"] == "nsga2 covers more of the front than random."
    assert np.min(result["optimizers"][0]["objective"]) > np.max(result["optimizers"][1]["objective"])


@pytest.fixture
def cluster(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local = [*quiet, "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port), *local],
        *[["worker", address, "--nthreads", "1", "--no-nanny", *local]] * 2,
    ]
    processes = [subprocess.Popen([sys.executable, "-m", "dask", *command], cwd=tmp_path) for command in commands]
    try:
        from distributed import Client

        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_serial_parallel_and_dask_agree_though_a_worker_dies(here, cluster):
    address, workers = cluster
    (here / "flaky.py").write_text(FLAKY)
    net = {"model.use": "mlp", "model.epochs": 5, "model.initial_weights": {"low": -1, "high": 1}}
    given = {"plugins": ["flaky.py"], "changes": net}

    def compare(**where):
        return scores(swarmfit.compare("curve.toml", ["pso", "flaky"], seeds=4, **given, **where))

    local, spread = (swarmfit.run("curve.toml", **given, scheduler=at) for at in (None, address))
    assert local.graph.to_dict() == spread.graph.to_dict()
    serial = compare(jobs=1)
    assert compare(jobs=2) == serial
    assert compare(scheduler=address, callback=lambda now: now.done == 4 and workers[0].kill()) == serial
    assert workers[0].poll() is not None
