import numpy as np
import pytest

import swarmfit

X = np.linspace(1, 9, 40)


class Radio(swarmfit.Target):
    """Its upload says which folder it was given."""

    def deploy(self, graph, brief, folder):
        (folder / "blob").write_text(f"{graph.predict(np.array([[4.0]])).item():.1f}")
        return swarmfit.Deployment(True, "python", 1, 0.0, graph.predict)

    def recalibrate(self, graph, brief, deployed, folder):
        if graph.predict(np.array([[4.0]])) > 100:
            raise swarmfit.DeployError("A reflash is needed.")
        return self.deploy(graph, brief, folder)

    def upload(self, folder, port):
        return (folder / "blob").read_text()


HOST = {"plugins": [swarmfit.Plugin("radio", "", Radio)]}


@pytest.fixture
def run(here):
    changes = {"deploy": [{"use": "radio"}, {"use": "onnx"}], "data.where.x": {"low": 0}}
    return swarmfit.run("curve.toml", changes=changes, out="run", **HOST)


def update(run, gain, x=X, **keywords):
    return swarmfit.recalibrate(run, {"x": x, "y": gain * np.sqrt(x)}, **keywords, **HOST)


def test_upload_sends_the_only_recalibration_and_asks_among_several(run, here):
    assert swarmfit.upload(run, "", **HOST) == "2.0"
    update(run, 3, out="elsewhere")
    assert swarmfit.upload(run, "", **HOST) == "6.0"
    (here / "elsewhere").rename(here / "moved")
    with pytest.raises(swarmfit.InputError, match="has moved"):
        swarmfit.upload(run, "", **HOST)
    assert swarmfit.upload("moved", "", **HOST) == "6.0"
    second = update(run, 2)
    with pytest.raises(swarmfit.InputError, match=r"2 recalibrations.*elsewhere.*recalibrations.update"):
        swarmfit.upload(run, "", **HOST)
    assert swarmfit.upload(second, "", **HOST) == "4.0"


def test_a_recalibration_that_failed_is_never_sent(run):
    with pytest.raises(swarmfit.UnmetError):
        update(run, 1000)
    with pytest.raises(swarmfit.SwarmfitError, match=r"Nothing was sent.*reflash"):
        swarmfit.upload(run, "", **HOST)


@pytest.mark.parametrize("count", [3, 4, 5])
def test_rows_that_cannot_determine_the_model_are_refused(here, count):
    x = np.linspace(0, 6, 80)
    scenario = {"model": {"hidden": 3}, "split": {"test": 0}}
    run = swarmfit.run(scenario, data={"x": x, "y": x + np.sin(x)}, changes={"data.predict": "y"})
    few = np.linspace(0, 6, count)
    with pytest.raises(swarmfit.InputError, match="cannot determine this model's 10 parameters"):
        swarmfit.recalibrate(run, {"x": few, "y": 1.01 * (few + np.sin(few))})


def test_a_line_is_recalibrated_from_two_points_and_claims_no_validation():
    scenario = {"model": {"use": "polynomial", "degree": 1}}
    run = swarmfit.run(scenario, data={"x": X, "y": 2 * X}, changes={"data.predict": "y"})
    new = swarmfit.recalibrate(run, {"x": [1, 9], "y": [3, 27]})
    assert new.predict([5]) == pytest.approx([15]) and new.scores["validation"] == {}


def test_noisy_rows_do_not_replace_a_good_calibration(run):
    noisy = np.sqrt(X[::3]) + np.random.default_rng(0).normal(0, 0.05, len(X[::3]))
    with pytest.raises(swarmfit.UnmetError, match="would make this unit worse") as refusal:
        swarmfit.recalibrate(run, {"x": X[::3], "y": noisy}, **HOST)
    assert not (refusal.value.run.folder / "firmware").exists()


def test_two_images_of_one_target_are_told_apart(run):
    swarmfit.deploy(run, "radio", **HOST)
    with pytest.raises(swarmfit.InputError, match="firmware/radio, firmware/radio-2"):
        update(run, 2, target="radio")
    update(run, 2, target="firmware/radio")
    assert [swarmfit.upload(run, "", target=name, **HOST) for name in ("firmware/radio", "radio-2")] == ["4.0", "2.0"]


def test_a_narrower_range_needs_consent(run):
    with pytest.raises(swarmfit.InputError, match="--narrow"):
        update(run, 1, X[10:20])
    assert "not calibrated beyond the new range" in repr(update(run, 1, X[10:20], narrow=True))


def test_coverage_counts_levels_and_not_ohms(here):
    ohms = np.geomspace(300, 400_000, 30)
    run = swarmfit.fit({"x": ohms, "y": np.log(ohms)}, "y")
    with pytest.raises(swarmfit.InputError, match="--narrow"):
        swarmfit.recalibrate(run, {"x": ohms[15:], "y": np.log(ohms[15:])})


def test_firmware_of_an_interrupted_model_is_not_passed_off_as_the_final_ones(here):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        swarmfit.run("curve.toml", out="run", callback=interrupt)
    swarmfit.deploy("run", "radio", **HOST)
    assert swarmfit.resume("run").result["deploy"] == [] and (here / "run/firmware/radio/blob").exists()
