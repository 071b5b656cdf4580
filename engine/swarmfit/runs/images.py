"""The firmware images of a run that can take new parameters, and the recalibrations that were made for them."""

from pathlib import Path

from swarmfit.contracts.errors import InputError, suggest
from swarmfit.contracts.target import Target
from swarmfit.contracts.validation import validate
from swarmfit.runs.folder import RunFolder
from swarmfit.runs.storage import read_json, write_json
from swarmfit.scenario.schema import Use
from swarmfit.training.result import Build

UPDATES = "updates.json"


def images_of(run: RunFolder) -> list[Build]:
    def updatable(build: Build) -> bool:
        return bool(build.folder) and run.registry.load("target", build.target).recalibrate is not Target.recalibrate

    return [build for build in run.typed_result.deploy if updatable(build)]


def find_image(run: RunFolder, name: str | None) -> Build:
    """By its target or its folder. Without a name, there must be only one."""
    if not (images := images_of(run)):
        why = " ".join(run.typed_result.problems) or "Deploy it."
        raise InputError(f"{run.folder} has no firmware to update. {why}")
    found = [image for image in images if name in (None, image.target)]
    found = found or [image for image in images if Path(flashed(image)).name == Path(str(name)).name]
    if not found:
        raise InputError(f"{run.folder} has no firmware {name!r}. {suggest(str(name), map(flashed, images))}")
    if len(found) > 1:
        raise InputError(f"Say which image the device runs, with --target: {', '.join(map(flashed, found))}.")
    return found[0]


def flashed(image: Build) -> str:
    """The folder of the firmware that the device runs."""
    return str(image.image or image.folder)


def section_of(image: Build) -> Use:
    return validate(Use, {"use": image.target} | image.options)


def recalibrations(run: RunFolder) -> dict[str, list[str]]:
    """For each image's folder, those of its recalibrations, relative to the run."""
    if not (run.folder / UPDATES).is_file():
        return {}
    stored = read_json(run.folder / UPDATES)
    if "made" in stored:
        return stored["made"]
    made = {}
    for image, latest in stored["latest"].items():  # format 1 lists only the latest, and the folders show the rest
        results = sorted(run.folder.glob("recalibrations/*/result.json"))
        own = [path for path in results if any(build["image"] == image for build in read_json(path)["deploy"])]
        made[image] = list(dict.fromkeys([*(path.parent.relative_to(run.folder).as_posix() for path in own), latest]))
    return made


def record_recalibration(run: RunFolder, images: list[Build], where: str) -> None:
    made = recalibrations(run)
    for image in images:
        made[flashed(image)] = list(dict.fromkeys([*made.get(flashed(image), []), where]))
    write_json(run.folder / UPDATES, {"made": made})
