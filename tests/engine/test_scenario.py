import json
import tomllib
from pathlib import Path

import jsonschema
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import swarmfit
from swarmfit.authoring.schema import scenario_schema
from swarmfit.host.job import Host
from swarmfit.scenario.files import load_scenario, parse_scenario
from swarmfit.training.planning import plan


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("modle.use=mlp", "modle: unknown key. Did you mean 'model'?"),
        ("model.knot=3", "model.knot: unknown key. Did you mean 'knots'?"),
        ("optimizer.evaluation=3", "Did you mean 'evaluations'?"),
        ("optimizer.use=psso", "no optimizer called 'psso'. Did you mean 'pso'?"),
        ("data.predict=yy", "data.predict: there is no column 'yy'. Did you mean 'y'?"),
        ("data.path=nope.csv", "nope.csv does not exist"),
        ("model.knots={low=9,high=3}", "model.knots: low (9) must be below high (3); swap them"),
        ("model.knots=many", "model.knots: 'many' is not valid"),
        ("split.test=1.5", "split.test: 1.5 is not valid"),
        ("split.test=curve.csv", "the training file itself"),
        ("data.where.x={high=1.3}", "Too few rows"),
        ("objective.metric=log_loss", "does not apply to regression"),
        ("objective.size=parameters", "minimises one objective"),
        ("deploy=[{use='cortex-m9'}]", "no target called 'cortex-m9'"),
        ("optimizer.population=10000000000", "optimizer.population"),
        ("format=2", "Upgrade swarmfit"),
        ("model.knots=" + "[" * 20 + "]" * 20, "nested"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(cli, here, change, message):
    done = cli("run", "curve.toml", "--set", change, code=2)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert not (here / "runs").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_scenario_saved_on_windows_is_the_same(here, encoding):
    registry, file = Host.of({}).registry, here / "curve.toml"
    clean = load_scenario(file, {}, registry)
    file.write_bytes(f"# 温度\n{file.read_text()}".replace("\n", "\r\n").encode(encoding))
    assert load_scenario(file, {}, registry) == clean


values = st.recursive(
    st.one_of(st.integers(-3, 70), st.floats(), st.booleans(), st.sampled_from(["x", "y", "", "mlp", "linear"])),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["low", "high", "choice", "log", "use", "x"]), inner, max_size=3)
    ),
    max_leaves=5,
)
KEYS = """seed data data.inputs data.where data.use split.test split.folds split.group split.time split.sample model
model.use model.choice model.hidden model.initial_weights model.log_output objective.penalty objective.limit
optimizer.use optimizer.population deploy baseline chances.within forecast.where function.use"""


@pytest.mark.parametrize("key", KEYS.split())
@given(value=values)
def test_any_value_is_accepted_and_survives_saving_or_is_refused_clearly(key, value):
    host = Host.of({})
    try:
        scenario = load_scenario({"data": {"predict": "y"}}, {key: value}, host.registry)
        data = {"x": range(30), "y": [0.1 * x * x for x in range(30)]}
        plan(scenario, host, data)
    except swarmfit.InputError as error:
        assert "\n" not in str(error)
    else:
        assert parse_scenario(tomllib.loads(tomli_w.dumps(scenario.to_dict()))) == scenario


def test_the_published_schema_is_current_and_tells_good_from_bad():
    schema = scenario_schema()
    published = json.loads((Path(__file__).parents[2] / "docs/scenario.schema.json").read_text(encoding="utf-8"))
    assert published["$defs"].keys() == schema["$defs"].keys(), "run make schema"
    for name, definition in schema["$defs"].items():
        assert published["$defs"][name].get("properties", {}).keys() == definition.get("properties", {}).keys()
    for path in Host.of({}).registry.scenarios.values():
        jsonschema.validate(tomllib.loads(path.read_text(encoding="utf-8")), published)
    for bad in ({"modle": {}}, {"optimizer": {"use": "ga", "selection": "lottery"}}, {"model": {"trainer": "magic"}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(bad, published)


@pytest.mark.parametrize("source", ["curve.csv", "nba"])
def test_a_new_scenario_runs_as_written(cli, source):
    cli("new", "scenario", source, "--out", "sub/mine.toml")
    assert cli("run", "sub/mine.toml", "--set", "optimizer.evaluations=4", "--json")["evaluations"] == 4
    assert "exists already" in cli("new", "scenario", source, "--out", "sub/mine.toml", code=2).stderr
