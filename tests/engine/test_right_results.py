"""Small tables that could be answered wrongly with a good score, and the right answer to each. All are made up."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import swarmfit
from benchmarks import limits

FAULTS = Path(__file__).parent / "faults"
LINEAR = {"model": {"use": "linear"}}


def columns(name):
    return np.loadtxt(FAULTS / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2).T


def fit(name, predict, **keywords):
    """Most of these ask nothing of the test score, and so skip the outer folds."""
    return swarmfit.fit(FAULTS / f"{name}.csv", predict, **{"test": 0} | keywords)


def thermistor(adc):
    return 1 / (np.log(adc / (4095 - adc)) / 3950 + 1 / 298.15) - 273.15


def notes(run):
    return " ".join(run.result["data"]["notes"])


@pytest.mark.parametrize(("name", "flagged"), [("two_lin", True), ("three_lin", False)])
def test_a_few_temperatures_give_no_more_than_they_can_show(name, flagged):
    raw, temp, kpa = columns("lin_all")
    found = fit(name, "kpa", max_error=0.5).predictions(np.c_[raw, temp])
    assert np.abs(found.outputs[:, 0] - kpa).max() <= 0.5
    assert (found.flags["unsupported"] == (flagged & (temp > -20) & (temp < 70))).all()


def test_a_net_that_bends_between_two_temperatures_does_not_meet_a_limit():
    with pytest.raises(swarmfit.UnmetError, match="No model meets"):
        fit("two_lin", "kpa", max_error=0.5, changes={"model": {"use": "mlp", "hidden": 8, "trainer": "lm"}})


def test_a_curved_temperature_effect_asks_for_more_temperatures():
    raw, temp, kpa = columns("three_lin")
    with pytest.raises(swarmfit.UnmetError, match="more levels of 'temp'"):
        swarmfit.fit({"raw": raw, "temp": temp, "kpa": kpa + 1e-3 * temp**2}, "kpa", max_error=0.5, test=0)


def test_a_jittering_reference_makes_no_staircase():
    run = fit("jitter_levels", "ref_kpa", max_error=0.05, deploy="cortex-m0")
    (volts,) = columns("jitter_probe")
    assert run.predict(volts) == pytest.approx(25 * volts - 12.5, abs=0.05)


def test_readings_that_differ_for_a_hidden_reason_do_not_meet_a_limit():
    with pytest.raises(swarmfit.UnmetError, match="scatter"):
        fit("two_lin", "kpa", inputs="raw", max_error=0.5)


@pytest.mark.parametrize(("name", "stretch"), [("farend", (160, 1081)), ("gap", (350, 2371))])
def test_a_stretch_without_rows_is_named_and_flagged(name, stretch):
    run = fit(name, "celsius", max_error=0.2)
    adc = np.arange(160, columns(name)[0].max() + 1)
    found = run.predictions(adc)
    assert (found.flags["unsupported"] == ((adc > stretch[0]) & (adc < stretch[1]))).all()
    assert np.abs(found.outputs[:, 0] - thermistor(adc))[~found.flags["unsupported"]].max() <= 0.2
    assert "cannot vouch for adc between {} and {}".format(*stretch) in repr(run)


def test_three_points_show_no_limit_and_leave_no_firmware():
    with pytest.raises(swarmfit.UnmetError, match=r"3 points cannot show.*Measure at adc") as refusal:
        fit("three", "celsius", max_error=0.1, deploy="cortex-m0")
    run = refusal.value.run
    assert run.scores["validation"] == {} and run.result["objective"]["on"] == "training"
    with pytest.raises(swarmfit.SwarmfitError, match="Nothing was built"):
        swarmfit.deploy(run, "cortex-m0")
    assert not (run.folder / "firmware").exists()
    built = swarmfit.deploy(run, "cortex-m0", point=1)["deploy"][0]
    assert "CAUTION" in (run.folder / built["folder"] / "three.h").read_text()


def test_test_rows_just_beyond_the_others_do_not_fail_a_good_model():
    raw, temp, kpa = columns("two_in")
    for test in (None, 0.2):
        assert fit("two_in", "kpa", max_error=0.5, test=test).predict(np.c_[raw, temp]) == pytest.approx(kpa, abs=0.03)


def test_a_small_grid_uses_all_its_rows_and_is_tested_on_whole_levels():
    run = fit("press", "kpa", test=None)
    raw, tadc, kpa = columns("press")
    assert run.result["data"]["rows"]["training"] == 25 and run.scores["test"]["rows"] == 21
    assert run.scores["test"]["rmse"] < 0.15 and run.predict(np.c_[raw, tadc]) == pytest.approx(kpa, abs=0.08)
    assert run.predictions([[raw.max(), tadc.max()]]).flags["unsupported"].all()


def test_the_nested_score_of_noise_is_no_better_than_chance():
    rng = np.random.default_rng(0)
    model = {"use": "polynomial", "degree": {"low": 1, "high": 6}, "log_inputs": {"choice": [False, True]}}
    ratios = []
    for _ in range(12):
        data = np.arange(12) + 1.5, rng.normal(size=12)
        scores = swarmfit.run({"model": model, "optimizer": {"use": "grid"}}, data=data).scores
        ratios.append(scores["test"]["rmse"] / scores["validation"]["rmse"])
    assert np.median(ratios) > 1.05


@pytest.mark.parametrize(("name", "line"), [("typo10", 16), ("typo", 16), ("endtypo5", 2)])
def test_a_mistyped_row_is_named_and_does_not_shape_the_curve(name, line):
    run = fit(name, "celsius", max_error=0.5)
    adc = np.arange(160, 3901)
    assert f"Left out line {line} " in notes(run) and notes(run).count("Left out") == 1
    assert np.abs(run.predict(adc) - thermistor(adc))[adc <= 3830].max() <= 0.5


def test_a_mistyped_input_and_a_contradicting_row_are_named():
    assert "Left out line 9 " in notes(fit("typo_row", "celsius", max_error=0.1))
    run = fit("one_bad_row", "celsius")
    assert "line 23 " in notes(run) and "line 2." in notes(run)
    assert run.predict([50]) == pytest.approx([98.5], abs=0.01)


def test_a_recalibration_names_its_mistyped_row():
    run = swarmfit.recalibrate(fit("dense", "celsius"), FAULTS / "typo10.csv")
    assert "Left out line 16 " in notes(run) and run.predict([1419]) == pytest.approx([40], abs=0.1)


@pytest.mark.parametrize("count", [6, 7, 8, 12])
@pytest.mark.parametrize("mistake", [1, 3])
def test_one_mistake_among_few_points_is_found(count, mistake):
    x = np.arange(count) * 1.5
    y = 2 * x + 0.03 * x**2 + np.random.default_rng(0).normal(0, 0.01, count)
    y[-2] += mistake
    assert f"Left out row {count - 1} " in notes(swarmfit.run(LINEAR, data=(x, y)))


def test_two_rows_that_could_each_be_the_wrong_one_stop_the_run():
    x = np.array([*range(10), 11, 11.0])
    y = 2 * x + 0.05 * x**2 + np.append(np.random.default_rng(0).normal(0, 0.01, 10), [0.2, -0.2])
    with pytest.raises(swarmfit.InputError, match=r"Either row (11|12) .* or row (11|12) "):
        swarmfit.run(LINEAR, data=(x, y))


@pytest.mark.parametrize("inputs", [1, 2, 3])
def test_heavy_tails_of_an_ordinary_table_stay(inputs):
    rng = np.random.default_rng(inputs)
    x = rng.normal(size=(400, inputs))
    run = swarmfit.run(LINEAR, data=(x, 3 * x.sum(1) + rng.standard_t(2, 400)))
    assert sum(run.result["data"]["rows"].values()) == 400


@pytest.mark.parametrize("name", ["m999", "m9999"])
def test_a_marker_is_not_trained_on(name):
    assert fit(name, "y", test=None, changes=LINEAR).scores["test"]["rmse"] < 0.15


@pytest.mark.parametrize("name", ["serial", "sampleid", "grouped", "grouped_num"])
def test_an_id_is_no_input_and_keeps_its_rows_together(name):
    run = fit(name, "y", test=None, changes={"model": {"use": "mlp", "hidden": 8}})
    assert set(run.result["data"]["inputs"]) <= set("abcd") and run.scores["test"]["error_rate"] > 0.25


@pytest.mark.parametrize("name", ["index", "NO", "Id", "time", "refractive index", "cycles"])
def test_a_real_input_is_kept_whatever_its_name(name):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=120), rng.integers(10, 900, 120) / (10 if name == "Id" else 1)
    run = swarmfit.run(LINEAR, data={name: b, "a": a, "y": a + b / 100}, changes={"data.predict": "y"})
    assert run.result["data"]["inputs"] == [name, "a"]


def test_a_headerless_first_column_is_an_input():
    assert fit("first_column_dropped", "column_3").predict([[2000, 20]]) == pytest.approx([108], abs=0.01)


def test_a_log_is_split_by_time_and_a_sweep_is_not():
    run = fit("walk", "y", test=None, changes=LINEAR)
    assert np.loadtxt(run.folder / "test.csv", delimiter=",", skiprows=1)[:, 0].tolist() == list(range(241, 301))
    adc, celsius = columns("dense")
    sweep = {"when": np.datetime64("2024-01-01") + np.arange(len(adc)), "adc": adc, "celsius": celsius}
    assert "calibration sweep" in notes(swarmfit.fit(sweep, "celsius", changes=LINEAR))
    assert "date" not in fit("date-serial", "celsius", changes=LINEAR).result["data"]["inputs"]


def test_a_monotonic_function_of_the_answer_stops_the_run():
    with pytest.raises(swarmfit.InputError, match="'log_y' gives 'y' away"):
        fit("copylog", "y")


def test_a_weak_second_input_does_not_make_the_first_a_leak():
    rng = np.random.default_rng(0)
    raw, temp = rng.uniform(200, 4000, 150), rng.uniform(-20, 70, 150)
    run = swarmfit.fit({"raw": raw, "temp": temp, "kpa": raw * (0.05 + 2e-6 * temp)}, "kpa", changes=LINEAR)
    assert run.result["data"]["inputs"] == ["raw", "temp"]


@pytest.mark.parametrize(("name", "classes"), [("case", ["brass", "glass", "steel"]), ("nalabel", ["bad", "ok"])])
def test_labels_as_people_type_them(name, classes):
    assert fit(name, "y", changes=LINEAR).result["data"]["classes"] == classes


def test_a_no_break_space_makes_no_new_category():
    assert len(fit("nbsp", "celsius", changes=LINEAR).model.encoding.inputs[0].categories) == 3


@pytest.mark.parametrize("name", ["codes", "codes7"])
def test_codes_that_could_be_classes_get_a_question(name):
    with pytest.raises(swarmfit.InputError, match="classes or amounts"):
        fit(name, "fault")


def test_every_flag_of_a_row_is_reported():
    flags = fit("cat", "y", changes=LINEAR).predictions(FAULTS / "catq.csv").columns()["flag"]
    assert [set(each.split()) for each in flags[[0, 1, 2, 6]]] == [
        set(),
        set(),
        {"unknown_category"},
        {"out_of_range", "above_range", "far_out_of_range"},
    ]
    assert {"unknown_category", "below_range"} <= set(flags[5].split())


def test_a_curve_continues_along_its_end_slope_and_then_saturates():
    run = fit("dense", "celsius")
    found = run.predictions([0, 140, 160, 3900, 3920, 4095, 9000, 10**6])
    y, slope = found.outputs[:, 0], (thermistor(160.5) - thermistor(159.5))
    assert y[1] == pytest.approx(y[2] - 20 * slope, abs=0.3) and y[4] < y[3] - 1 and y[6] == y[7]
    assert found.flags["below_range"].tolist() == [True, True, *[False] * 6]
    assert found.flags["above_range"].tolist() == [*[False] * 4, *[True] * 4]
    assert found.flags["far_out_of_range"].tolist() == [True, *[False] * 4, True, True, True]


@pytest.mark.parametrize(("op", "kind"), [(swarmfit.ops.Activation, ("gelu",)), (swarmfit.ops.Pool, ("avg", 2, 2))])
def test_an_unknown_kind_of_operator_is_refused(op, kind):
    with pytest.raises(ValueError, match=kind[0]):
        op(*kind)


def test_a_lost_model_is_made_again_and_a_file_is_no_run(cli, here):
    shutil.copy(FAULTS / "ntc5.csv", here)
    cli("fit", "ntc5.csv", "--predict", "celsius", "--out", "run")
    before = (model := here / "run/model.json").read_bytes()
    model.unlink()
    assert "swarmfit resume" in cli("predict", "run", "ntc5.csv", code=2).stderr
    assert "Made model.json again" in cli("resume", "run").stderr and model.read_bytes() == before
    (here / "model.pkl").write_bytes(b"\x80\x04")
    assert "model.pkl is a file" in cli("deploy", "model.pkl", "--target", "cortex-m0", code=2).stderr


@pytest.mark.parametrize("seed", limits.SEEDS[:12])
def test_a_slice_of_the_study_of_limits(seed):
    found = limits.outcome(seed)
    assert found.error <= 1 if found.accepted else not found.good, found


def test_a_good_row_at_a_flat_end_is_kept():
    x = np.linspace(0, 90, 9)
    y = [2.9971252, 2.9663706, 2.8483677, 2.6577428, 2.4139625, 2.1076508, 1.763479, 1.3887166, 0.99786006]
    assert "Left out" not in notes(swarmfit.run(LINEAR, data=(x, y)))


def test_the_copy_of_the_answer_is_named_and_not_the_sensor():
    adc = np.linspace(300, 3700, 40)
    with pytest.raises(swarmfit.InputError, match="'fahrenheit' gives"):
        swarmfit.fit({"adc": adc, "fahrenheit": 1.8 * thermistor(adc) + 32, "y": thermistor(adc)}, "y")


def test_a_recalibration_with_no_point_to_spare_checks_each_against_the_old_curve():
    adc = np.linspace(300, 3700, 12)
    model = {"use": "polynomial", "degree": 2}
    run = swarmfit.run({"model": model, "data": {"predict": "y"}}, data={"adc": adc, "y": adc / 40 + adc**2 / 1e6})
    adc = np.array([300, 2000, 3700.0])
    drifted = 1.02 * run.predict(adc) + 1
    assert swarmfit.recalibrate(run, {"adc": adc, "y": drifted}).predict(adc) == pytest.approx(drifted)
    with pytest.raises(swarmfit.InputError, match="The point at adc = 2000 gives"):
        swarmfit.recalibrate(run, {"adc": adc, "y": drifted + np.array([0, 9, 0])})
