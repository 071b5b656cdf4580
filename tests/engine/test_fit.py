from pathlib import Path

import numpy as np
import pytest

import swarmfit
from swarmfit.training.suggestions import looks_monotonic


@pytest.fixture
def thermistor(here):
    """A simulated NTC on a 12-bit ADC, every two degrees."""
    celsius = np.arange(-20, 101, 2.0)
    ohms = 1e4 * np.exp(3950 * (1 / (celsius + 273.15) - 1 / 298.15))
    np.savetxt("ntc.csv", np.c_[4095 * ohms / (ohms + 1e4), celsius], "%.2f", ",", header="adc,celsius", comments="")
    return ["fit", "ntc.csv", "--predict", "celsius", "--json"]


def test_fit_refits_on_all_rows_and_its_scenario_runs_again(cli, thermistor):
    result = cli(*thermistor, "--test", 0.2)
    run = swarmfit.load(result["run"])
    assert result["scores"]["test"]["max_error"] < 0.02 and result["refit"] == "done"
    assert "scores are from before that refit" in repr(run)
    assert (np.diff(run.predict(np.arange(4096))) <= 0).all()
    assert swarmfit.run(run.folder / "scenario.toml").graph.to_dict() == run.graph.to_dict()


def test_an_error_limit_gives_the_smallest_firmware_that_meets_it(cli, thermistor):
    result = cli(*thermistor, "--max-error", 0.5, "--test", 0.2, "--deploy", "cortex-m0")
    (built,), front = result["deploy"], result["front"]
    chosen = next(point for point in front if point["chosen"])
    assert built["verified"] and result["scores"]["test"]["max_error"] <= 0.5
    assert all(point["error"] > 0.4 for point in front if point["size"] < chosen["size"])
    (other,) = cli("deploy", result["run"], "--target", "cortex-m0", "--point", len(front), "--json")["deploy"]
    assert other["verified"] and other["flash_bytes"] == front[-1]["size"]


@pytest.mark.parametrize("limit", [("--max-error", 1e-7), ("--max-flash", 10)])
def test_a_limit_out_of_reach_exits_1_with_the_nearest_figure(cli, thermistor, limit):
    result = cli(*thermistor, *limit, "--test", 0, code=1)
    assert result["problems"][0].startswith("No model") and (Path(result["run"]) / "model.json").is_file()


def test_test_rows_that_break_the_limit_are_reported(cli, here, thermistor):
    (here / "test.csv").write_text("adc,celsius\n2047.5,27\n")
    assert "test rows break" in cli(*thermistor, "--max-error", 0.5, "--test", "test.csv", code=1)["problems"][0]


def test_firmware_needs_the_inputs_named():
    data = dict(zip("aby", np.random.default_rng(0).normal(size=(3, 40)), strict=True))
    with pytest.raises(swarmfit.InputError, match="--inputs"):
        swarmfit.fit(data, "y", deploy="cortex-m0")


def test_a_table_gets_a_net_only_where_it_needs_one():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1, 1, (200, 3)), rng.normal(0, 0.05, 200)
    x = np.c_[x, rng.uniform(-1, 1, (200, 2))]
    bent = swarmfit.fit((x, x[:, 0] * x[:, 1] + noise))
    assert bent.result["model"]["use"] == "mlp" and bent.scores["test"]["rmse"] < 0.08
    assert swarmfit.fit((x, x[:, 0] - x[:, 1] + noise)).scores["test"]["rmse"] < 0.07


def test_noise_is_told_from_a_turning_point():
    x, noise = np.linspace(0, 1, 100), np.random.default_rng(0).normal(0, 0.02, 100)
    assert looks_monotonic(x, np.exp(-5 * x) + noise)
    assert not looks_monotonic(x, (x - 0.3) ** 2 * 3 + noise)


def test_an_error_limit_holds_at_the_ends_which_are_never_held_out():
    x = np.arange(40.0)
    y = np.append(x[:-1], 45)
    run = swarmfit.fit({"x": x * 1.5, "y": y}, "y", max_error=4, test=0, changes={"data.outliers": "keep"})
    assert np.abs(run.predict(x * 1.5) - y).max() <= 4


def test_an_adc_too_coarse_for_the_limit_fails_it(cli, thermistor):
    coarse = ["--set", "deploy.0.input_resolution=16", "--deploy", "cortex-m0"]
    result = cli("fit", "ntc.csv", "--predict", "celsius", "--max-error", 0.3, *coarse, "--test", 0, "--json", code=1)
    assert any("rounding on cortex-m0" in problem for problem in result["problems"])


def test_round_set_points_are_still_read_between(here):
    adc, celsius = (each.ravel() for each in np.meshgrid(np.arange(400.0, 3600, 300), [-20, 0, 25, 50, 85]))
    data = {"adc": adc, "celsius": celsius, "kpa": adc / 10 + celsius}
    run = swarmfit.fit(data, "kpa", inputs=["adc", "celsius"], deploy="cortex-m0", max_error=0.1, test=0)
    codes, degrees = run.result["deploy"][0]["input_resolution"]
    assert codes == 1 and degrees <= 0.01


def test_two_points_make_a_line():
    run = swarmfit.fit({"adc": [100, 900], "kg": [0, 4]}, "kg", test=0)
    assert run.predict([300]) == pytest.approx([1])


def test_a_forecast_follows_its_trend_unless_told_not_to():
    t = np.arange(100.0)
    scenario = {"split": {"time": "t"}, "model": {"use": "polynomial", "degree": 1, "log_inputs": True}}
    data = {"t": t, "x": t + 1.5, "y": np.log(t + 1.5)}
    changes = {"data.predict": "y", "data.inputs": ["x"]}
    assert swarmfit.run(scenario, data=data, changes=changes).scores["test"]["rmse"] < 0.02
    assert swarmfit.run(scenario, data=data, changes=changes | {"model.extrapolate": 0}).scores["test"]["rmse"] > 0.1
    assert swarmfit.run(scenario, data=data, changes=changes | {"model.extrapolate": 1}).scores["test"]["rmse"] < 1e-9
    straight = swarmfit.run(scenario, data=data | {"y": t}, changes=changes)
    assert straight.result["baselines"][1]["scores"]["test"]["rmse"] < 1e-3


def test_each_output_is_scored_and_the_test_rows_are_listed(here):
    x = np.linspace(1, 9, 40)
    run = swarmfit.fit({"x": x, "a": x**2, "b": np.sin(x)}, ["a", "b"], test=0.2)
    row, a, _, predicted_a, _ = np.loadtxt(run.folder / "test.csv", delimiter=",", skiprows=1).T
    assert a == pytest.approx(x[row.astype(int) - 1] ** 2)
    assert run.scores["test"]["outputs"][0]["max_error"] == pytest.approx(np.abs(predicted_a - a).max())


def test_firmware_that_would_saturate_unflagged_is_refused():
    x = np.linspace(0, 2, 30)
    scenario = {"model": {"use": "polynomial", "degree": 2, "extrapolate": 50}, "deploy": [{"use": "cortex-m0"}]}
    with pytest.raises(swarmfit.UnmetError, match=r"model\.extrapolate"):
        swarmfit.run(scenario, data=(x, x**2 + np.sin(9 * x) / 1e5))
