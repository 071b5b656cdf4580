"""Formulas from `fit` to firmware, on simulated sensors."""

import numpy as np
import pytest

import swarmfit
from swarmfit.testing import checks

FIVE_POINTS = {"adc": np.array([3711, 2725, 1424, 611, 260]), "celsius": np.array([-20.0, 10, 40, 70, 100])}


def celsius(adc, beta=2.569850e-4):
    """The thermistor behind the five points, whose readings were rounded to whole counts."""
    return 1 / np.polyval([6.383091e-8, 2.620131e-6, beta, 3.354016e-3], np.log(adc / (4095 - adc))) - 273.15


@pytest.fixture(scope="module")
def run():
    return swarmfit.fit(FIVE_POINTS, "celsius", task="regression", test=0)


def test_five_points_of_a_thermistor_give_steinhart_hart(run):
    adc = np.linspace(260, 3711, 500)
    assert np.sqrt(np.mean((run.graph.predict(adc)[:, 0] - celsius(adc)) ** 2)) < 0.04
    assert run.result["model"]["formula"]["text"].endswith("- 273.15, where L = log(adc / (4095 - adc))")


@pytest.mark.parametrize("spare", [0, 1])
def test_it_recalibrates_from_as_few_points_as_it_has_constants(run, spare):
    adc = np.linspace(250, 3730, run.graph.parameters + spare).round()
    new = swarmfit.recalibrate(run, {"adc": adc, "celsius": celsius(adc, 2.6e-4)})
    between = np.linspace(260, 3711, 50)
    assert new.graph.predict(between)[:, 0] == pytest.approx(celsius(between, 2.6e-4), abs=0.01)


def test_the_users_law_is_fitted_and_exported():
    pytest.importorskip("onnxruntime")
    law = "1 / (1/t0 + log(adc / (4095 - adc)) / beta) - 273.15"
    result = swarmfit.fit(FIVE_POINTS, "celsius", formula=law, deploy="onnx", test=0).result
    constants = {each["name"]: each["value"] for each in result["model"]["formula"]["constants"]}
    assert constants == pytest.approx({"t0": 298.15, "beta": 3950}, rel=0.02)
    assert result["deploy"][0]["verified"]


def test_a_law_with_no_point_to_spare_is_refused():
    with pytest.raises(swarmfit.InputError, match="takes 6 different points"):
        swarmfit.fit(FIVE_POINTS, "celsius", formula="a + b*x + c*x^2 + d*x^3 + e*x^4")


def test_a_spline_wins_on_a_curve_that_follows_no_law():
    x = np.linspace(0, 10, 30)
    y = np.exp(x / 8) + 0.03 * np.exp(-((x - 3) ** 2)) - 0.02 * np.exp(-((x - 7) ** 2))
    assert swarmfit.fit((x, y), task="regression", test=0).result["model"]["use"] == "spline"


@pytest.mark.parametrize("check", checks("formula"))
def test_contract(check):
    check()


@pytest.mark.parametrize("frequency", [1.3, 1.9, 2.6])
def test_a_wave_is_not_taken_for_its_alias(frequency):
    x, between = np.linspace(0, 10, 15), np.linspace(0, 10, 200)
    y = 2 + 5 * np.sin(frequency * x + 0.4) + np.random.default_rng(0).normal(0, 0.02, 15)
    run = swarmfit.fit({"x": x, "y": y}, "y", formula="a + b*sin(w*x + p)", test=0)
    assert run.predict(between) == pytest.approx(2 + 5 * np.sin(frequency * between + 0.4), abs=0.06)


def test_a_power_of_e_is_an_exponential():
    x = np.linspace(1, 20, 8)
    run = swarmfit.fit({"x": x, "y": 3 + 40 * np.exp(-x / 6)}, "y", formula="a + b*e^(-x/c)", test=0)
    assert [each["value"] for each in run.result["model"]["formula"]["constants"]] == pytest.approx([3, 40, 6])
