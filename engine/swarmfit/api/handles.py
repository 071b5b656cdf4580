"""What jobs return, how those show in a terminal or a notebook, and how to open them again."""

from pathlib import Path
from typing import Unpack

from swarmfit.comparison.gathering import ComparisonFolder
from swarmfit.host.job import Host, HostOptions
from swarmfit.reports.comparison_summary import comparison_summary
from swarmfit.reports.run_summary import run_summary
from swarmfit.runs.folder import RunFolder, Stored
from swarmfit.runs.storage import MANIFEST, Folder, locked, read_json
from swarmfit.training.result import Result


class Run(RunFolder):
    """A finished or interrupted run."""

    def __repr__(self) -> str:
        return run_summary(self.typed_result, self.registry).text()

    def _repr_html_(self) -> str:
        return run_summary(self.typed_result, self.registry).html()


class Comparison(ComparisonFolder):
    def __repr__(self) -> str:
        return comparison_summary(self.result).text()

    def _repr_html_(self) -> str:
        return comparison_summary(self.result).html()


def load(folder: Folder, **host_options: Unpack[HostOptions]) -> Run:
    """Open a run folder. No code in it is ever executed, so give `plugins` if its model came from a plugin file."""
    read_json(Path(folder) / MANIFEST)
    return Run(Path(folder), Host.of(host_options).registry)


def as_run(run: Run | Folder) -> Run:
    return run if isinstance(run, Run) else load(run)


def report(stored: Stored | Folder, **host_options: Unpack[HostOptions]) -> Path:
    """Draw the HTML report of a run or a comparison, and return its path."""
    from swarmfit.reports.comparison_report import write_comparison_report

    folder = stored.folder if isinstance(stored, Stored) else Path(stored)
    if (folder / "comparison.json").is_file():
        with locked(folder):
            return write_comparison_report(folder)
    run = stored if isinstance(stored, Run) else load(folder)
    run.host(host_options)
    with locked(folder):
        return draw_report(run, run.typed_result)


def draw_report(run: RunFolder, result: Result) -> Path:
    from swarmfit.reports.run_report import write_run_report  # matplotlib takes a while to load

    return write_run_report(run, result)
