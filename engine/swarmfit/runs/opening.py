"""Opens what a job left on disk."""

from pathlib import Path

from swarmfit.runs.handle import Run, Stored
from swarmfit.runs.storage import Folder, locked, read_json


def load(folder: Folder) -> Run:
    """Open a run folder. No code in it is ever executed."""
    read_json(Path(folder) / "run.json")
    return Run(Path(folder))


def report(stored: Stored | Folder) -> Path:
    """Draw the HTML report of a run or a comparison, and return its path."""
    from swarmfit.comparison.report import write_comparison_report
    from swarmfit.reports.run_report import write_run_report

    folder = stored.folder if isinstance(stored, Stored) else Path(stored)
    if (folder / "comparison.json").is_file():
        with locked(folder):
            return write_comparison_report(folder)
    run = load(folder)
    with locked(folder):
        return write_run_report(run, run.result)
