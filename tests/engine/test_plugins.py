import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import swarmfit
from swarmfit import testing
from swarmfit.host.job import Host
from swarmfit.ops import Dense

BUILT_IN = [
    entry.plugin.name for entry in Host.of({}).registry.entries if entry.built_in and entry.kind in testing.SUITES
]
DATA = Host.of({}).registry.scenarios["nba"].parent / "data"
HOOK = "import swarmfit\n@swarmfit.hookimpl\ndef {hook}():\n    return {plugins}\n"


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_keeps_its_contract(name):
    found = testing.outcomes(name, sample=DATA / "playoffs.csv" if name == "table" else None)
    assert found and not {check: why for check, why in found.items() if why}


class Wild(swarmfit.Optimizer):
    def ask(self):
        return self.rng.normal(size=(8, self.search.dimensions))

    def tell(self, points, scores):
        pass


class Unseeded(Wild):
    def ask(self):
        return np.random.default_rng().random((8, self.search.dimensions))


class Flat(Wild):
    def ask(self):
        return self.rng.random(8)


class Brittle(Wild):
    def ask(self):
        return self.rng.random((8, self.search.dimensions))

    def tell(self, points, scores):
        int(scores.costs.mean())


class Counting(swarmfit.Model):
    calls = 0

    def train(self, candidates, fold):
        self.calls = 0
        return super().train(candidates, fold)

    def fit(self, candidate, fold):
        self.calls += 1
        weight = np.zeros((self.problem.outputs, fold.training.x[0].size))
        return swarmfit.Graph(self.problem.input_shape, (Dense(weight, np.full(len(weight), self.calls)),))


class Boastful(swarmfit.Target):
    def deploy(self, graph, brief, folder):
        return swarmfit.Deployment(True, "nothing", 1, 0.0, lambda x: graph.predict(x) + 1)


@pytest.mark.parametrize(
    ("broken", "check", "reason"),
    [
        (Wild, "stays_in_bounds", "within [0, 1]"),
        (Flat, "stays_in_bounds", "shape (8,)"),
        (Unseeded, "repeats_under_a_seed", "self.rng"),
        (Brittle, "survives_failed_candidates", "OverflowError"),
        (Counting, "scores_alike_alone_and_in_a_batch", "place in the batch"),
        (Counting, "gives_probabilities", "no probabilities"),
        (Boastful, "agrees_with_the_graph", "off by"),
    ],
)
def test_a_broken_plugin_fails_with_the_reason(broken, check, reason):
    assert reason in testing.outcomes("broken", plugins=[swarmfit.Plugin("broken", "", broken)])[check]


FAULTS = {
    "raises": ("import no_such_module", "no_such_module"),
    "misspelt": (HOOK.format(hook="swarmfit_optimisers", plugins="[]"), "Did you mean 'swarmfit_optimizers'?"),
    "clashes": (HOOK.format(hook="swarmfit_optimizers", plugins="[swarmfit.Plugin('pso', '', 'a:B')]"), "name already"),
    "future": (HOOK.format(hook="swarmfit_models", plugins="[swarmfit.Plugin('m', '', 'a:B', api=9)]"), "API 9"),
    "shapeless": (HOOK.format(hook="swarmfit_models", plugins="['m']"), "list of swarmfit.Plugin"),
}


def test_broken_installed_plugins_are_named_and_the_rest_keep_working(here):
    for name, (code, _) in FAULTS.items():
        (here / f"{name}.py").write_text(code)
        (info := here / f"{name}-1.2.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[swarmfit]\n{name} = {name}\n")
    command = [sys.executable, "-m", "swarmfit"]
    done = subprocess.run([*command, "run", "curve.toml"], capture_output=True, text=True, check=True)
    for name, (_, reason) in FAULTS.items():
        assert any(name in line and reason in line for line in done.stderr.splitlines())
    assert subprocess.check_output([*command, "plugins"], text=True).count(" 1.2 ") == len(FAULTS)


@pytest.mark.parametrize("name", FAULTS)
def test_a_broken_plugin_file_stops_the_command(cli, here, name):
    (here / "mine.py").write_text(FAULTS[name][0])
    assert FAULTS[name][1] in cli("plugins", "--plugin", "mine.py", code=2).stderr


@pytest.mark.parametrize("kind", ["optimizer", "model", "target", "data"])
def test_a_new_plugin_passes_its_own_test(cli, here, kind):
    cli("new", "plugin", "my-thing", "--kind", kind)
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", sys.executable, "--target", "site"]
    subprocess.run([*install, "./my-thing"], check=True)
    environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
    subprocess.run([sys.executable, "-m", "pytest", "-q", "my-thing/tests"], env=environment, check=True)


def test_options_are_listed_with_their_defaults(cli):
    options = {option["name"]: option for option in cli("plugins", "pso", "--json")["options"]}
    assert options["population"]["default"] == 40 and options["update"]["values"] == "generation, particle"
