import numpy as np
import pandas as pd
import pytest

import swarmfit
from swarmfit.runs.saved import read_rows

LINEAR = {"data": {"predict": "y"}, "split": {"test": 0.2}, "model": {"use": "linear", "ridge": 0}}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=80), "B ": rng.normal(size=80), "kind": rng.choice(["p", "q"], 80)})
    return frame.assign(y=2 * frame.a - frame["B "] + (frame.kind == "q"))


def linear(data, **changes):
    return swarmfit.run(LINEAR, data=data, changes={key.replace("_", "."): value for key, value in changes.items()})


def test_useless_columns_are_left_out_and_named(frame):
    run = linear(frame.assign(id=np.arange(80) * 3, same=7, name=[f"n{row}" for row in range(80)], blank=np.nan))
    assert run.result["data"]["inputs"] == ["a", "B ", "kind"]
    assert all(f"'{name}'" in repr(run) for name in ("id", "same", "name", "blank"))
    assert run.scores["validation"]["rmse"] < 1e-6
    assert "test rows lie outside the range" in repr(run)


def test_prediction_matches_columns_by_name_and_flags_odd_rows(frame):
    new = pd.DataFrame({"KIND": ["q", "p", "new", "p"], "b": [0, 0, 0, np.nan], " A": [0.5, 99, 0, 0]})
    run = linear(frame)
    columns = run.predictions(new).columns()
    a = read_rows(run.folder)[0].x[:, 0]
    assert columns["predicted_y"][:2] == pytest.approx([2, 2 * (a.max() + np.ptp(a) / 4)])
    assert np.isnan(columns["predicted_y"][3])
    assert list(columns["flag"]) == [
        "",
        "out_of_range above_range far_out_of_range",
        "unknown_category",
        "missing_input",
    ]


def test_a_missing_input_drops_its_row_or_takes_the_non_test_median(frame):
    frame.loc[:9, "a"] = np.nan
    assert sum(linear(frame).result["data"]["rows"].values()) == 70
    filled = linear(frame.assign(t=range(80)), data_fill="median", split_time="t")
    assert filled.model.encoding.inputs[0].fill == pytest.approx(frame.a[:64].median())


def test_a_column_that_gives_the_answer_away_stops_the_run(frame):
    with pytest.raises(swarmfit.InputError, match="'inches' gives 'y' away"):
        linear(frame.assign(inches=(frame.y / 2.54).round(2)))


@pytest.mark.parametrize("scale", [1e-14, 1e14])
def test_huge_and_tiny_scales(frame, scale):
    assert linear(frame.assign(a=frame.a * scale, y=frame.y / scale)).scores["validation"]["r2"] > 0.999999


def test_text_labels_come_back_with_probabilities(frame):
    labels = np.array(["低", "mid", "=high"])[np.digitize(frame.y, [-1, 1])]
    run = linear(frame.assign(y=labels), model_ridge=0.01)
    assert (run.predict(frame) == labels).mean() > 0.9
    chances = [values for name, values in run.predictions(frame).predicted.items() if name.startswith("probability")]
    np.testing.assert_allclose(np.sum(chances, 0), 1)


def test_copies_and_repeated_readings_never_straddle(frame):
    seen, test = read_rows((run := linear(pd.concat([frame] * 3))).folder)
    assert not set(seen.x[:, 0]) & set(test.x[:, 0])
    level = np.repeat(np.arange(1, 13) * 10.0, 20)
    run = linear({"adc": level + np.random.default_rng(0).normal(size=240), "y": level})
    seen, test = read_rows(run.folder)
    assert not set(seen.y[:, 0]) & set(test.y[:, 0])


def test_whole_numbers_that_could_be_classes_or_amounts_need_a_task():
    with pytest.raises(swarmfit.InputError, match="classes or amounts"):
        linear({"adc": np.arange(60.0), "y": np.arange(60) // 10})


@pytest.mark.parametrize(("levels", "new"), [(["01", "02", "A1", "B2", "C3"], "01"), ([True, False], "TRUE")])
def test_categories_mean_the_same_in_files_and_frames(here, levels, new):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=90), "kind": rng.choice(levels, 90)})
    frame.assign(y=frame.a + 10 * (frame.kind == levels[0])).to_csv("all.csv", index=False)
    (here / "new.csv").write_text(f"a,kind\n0,{new}\n")
    run = linear("all.csv")
    for given in ("new.csv", pd.DataFrame({"a": [0], "kind": levels[:1]}), {"a": 0, "kind": levels[0]}, [[0, new]]):
        assert run.predict(given) == pytest.approx([10], abs=1e-4)


def test_a_frames_types_are_kept(frame):
    typed = frame.assign(
        a=frame.a.astype(str),
        kind=pd.Categorical((frame.kind == "q") * 7),
        when=pd.date_range("2024-01-01", periods=80, tz="Asia/Shanghai"),
        count=pd.array([None, *np.arange(79) % 4], dtype="Int64"),
    )
    run = linear(typed, split_time="when")
    assert run.model.encoding.input_names == ("a", "B ", "kind=0", "kind=7", "count")
    assert run.scores["validation"]["rmse"] < 1e-6
    assert linear(frame.assign(y=frame.y > 0), model_ridge=1).predict(frame[:3]).dtype == bool
    with pytest.raises(swarmfit.InputError, match="'oops' among numbers, in row 2"):
        linear(frame.assign(a=[1, "oops", *frame.a[2:]]))


def test_a_marker_is_missing_in_a_frame_too(frame):
    frame.loc[:4, "a"] = -200
    assert linear(frame, data_missing=-200).scores["validation"]["rmse"] < 1e-6


def test_an_array_may_keep_a_column_that_was_left_out(frame):
    x = np.c_[frame.a, np.ones(80), frame["B "]]
    run = linear((x, x[:, 0] - x[:, 2]), split_test=0, model_ridge=np.int64(0))
    np.testing.assert_allclose(run.predict(x), x[:, 0] - x[:, 2], atol=1e-6)
    with pytest.warns(UserWarning, match="outside the calibrated range"):
        run.predict(x * 9)


def test_a_counting_column_is_not_guessed_at(frame):
    with pytest.raises(swarmfit.InputError, match="'adc' counts up"):
        linear(frame.assign(adc=range(80)))


def test_sweeps_with_a_second_input_and_replicates_stay_together():
    rng, level = np.random.default_rng(0), np.tile(np.arange(12) * 10.0 + 5, 6)
    run = linear({"adc": level**2 + rng.normal(size=72), "t": rng.random(72), "y": level})
    seen, test = read_rows(run.folder)
    assert not set(seen.y[:, 0]) & set(test.y[:, 0])
    a, b = np.repeat(np.mgrid[:4, :4].reshape(2, -1), 5, axis=1)
    run = linear({"a": a, "b": b, "y": a + b + rng.normal(size=80)})
    seen, test = read_rows(run.folder)
    assert not set(map(tuple, seen.x)) & set(map(tuple, test.x))


def test_what_the_training_file_settles_holds_for_later_files(here):
    rows = [f"{n} mV,{n % 7 + n / 9:.2f},{n % 5 + n / 8:.2f},{2 * n + n % 5}" for n in range(40)]
    (here / "log.csv").write_text("\n".join(["a,b,c,y", *rows, *["1 mV,-200,-200,-200"] * 2]))
    run = swarmfit.fit("log.csv", "y", inputs=["a", "b", "c"], changes={"model": {"use": "linear"}})
    (here / "new.csv").write_text("a,b,c\n3 mV,1,-200\n4 mV,2,3")
    assert run.predictions("new.csv").flags["missing_input"].tolist() == [True, False]
    (here / "new.csv").write_text("a,b,c\n0.003 V,1,2\n0.004 V,2,3")
    with pytest.raises(swarmfit.InputError, match="is in V, and the model's in mV"):
        run.predict("new.csv")
