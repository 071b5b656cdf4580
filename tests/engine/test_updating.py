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


def test_upload_sends_the_latest_wherever_it_is_and_never_an_older_one(run, here):
    assert swarmfit.upload(run, "", **HOST) == "2.0"
    update(run, 2)
    update(run, 3, out="elsewhere")
    assert swarmfit.upload(run, "", **HOST) == "6.0"
    (here / "elsewhere").rename(here / "moved")
    with pytest.raises(swarmfit.InputError, match="has moved"):
        swarmfit.upload(run, "", **HOST)
    assert swarmfit.upload("moved", "", **HOST) == "6.0"
    with pytest.raises(swarmfit.UnmetError):
        update(run, 1000)
    with pytest.raises(swarmfit.SwarmfitError, match=r"Nothing was sent.*reflash"):
        swarmfit.upload(run, "", **HOST)


def test_two_images_of_one_target_are_told_apart(run):
    swarmfit.deploy(run, "radio", **HOST)
    with pytest.raises(swarmfit.InputError, match="firmware/radio, firmware/radio-2"):
        update(run, 2, target="radio")
    update(run, 2, target="firmware/radio")
    assert [swarmfit.upload(run, "", target=name, **HOST) for name in ("firmware/radio", "radio-2")] == ["4.0", "2.0"]


def test_a_narrower_range_needs_consent(run):
    with pytest.raises(swarmfit.InputError, match="--narrow"):
        update(run, 1, X[10:20])
    assert "saturates beyond the new range" in repr(update(run, 1, X[10:20], narrow=True))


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
