"""Sends parameters to firmware in the field."""

from swarmfit.contracts.errors import InputError, SwarmfitError
from swarmfit.contracts.validation import validate
from swarmfit.host.blame import blame
from swarmfit.host.job import Host
from swarmfit.runs.folder import RunFolder
from swarmfit.runs.images import find_image, flashed, recalibrations, section_of
from swarmfit.training.result import Build


def upload(run: RunFolder, port: str, target: str | None, host: Host) -> str:
    """A run's own parameters, or those of its one recalibration. Several may be for different units, so it asks."""
    image: Build | None = find_image(run, target)
    assert image
    folder = flashed(image)
    made = [run.folder / each for each in recalibrations(run).get(folder, [])]
    if len(made) > 1:
        raise InputError(
            f"{run.folder} has {len(made)} recalibrations, and each may be another unit's. Upload the one that you "
            f"mean, by its folder: {', '.join(map(str, made))}."
        )
    if made:
        run = RunFolder(made[0], run.registry)
        if not run.folder.is_dir():
            raise InputError(f"The recalibration {run.folder} has moved. Upload from its new folder.")
        image = next((build for build in run.typed_result.deploy if build.image == folder), None)
    result = run.typed_result
    problems = result.problems if result.recalibrated or not image else image.problems
    if problems or not (image and image.folder):
        raise SwarmfitError(f"Nothing was sent, since {run.folder} has problems. {' '.join(problems)}")
    section = section_of(image)
    kind = host.registry.load("target", section.use)
    host.say(f"Sending the parameters in {run.folder / image.folder}.")
    with blame("target", section.use):
        return kind(validate(kind.Options, section.options, "deploy")).upload(run.folder / image.folder, port)
