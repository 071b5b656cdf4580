"""The built-in scenario files and their data."""

from pathlib import Path

from swarmfit import Plugin, hookimpl

DEFAULT = "light-sensor"


@hookimpl
def swarmfit_scenarios() -> list[Plugin]:
    files = sorted(Path(__file__).parent.glob("*.toml"), key=lambda file: file.stem)
    return [Plugin(file.stem, "", str(file), roles=("default",) if file.stem == DEFAULT else ()) for file in files]
