"""Progress and messages on standard error, results on standard output."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from swarmfit.api.handles import Run
    from swarmfit.host.job import Progress
    from swarmfit.reports.page import Page

LINE_SECONDS = 5


def say(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def watched() -> Iterator[Any]:
    """The keywords that make a job show its progress. Whatever a library prints meanwhile goes to standard error."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn
    from rich.progress import Progress as Bar

    from swarmfit.machine import compiling

    console = Console(stderr=True)
    bar = Bar(BarColumn(24), TextColumn("{task.description}"), console=console, transient=True, auto_refresh=False)
    task, shown_at = bar.add_task("", visible=False), 0.0
    said: set[str] = set()

    def tell(message: str) -> None:
        if message not in said:
            said.add(message)
            console.print(message, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def update(progress: "Progress") -> None:
        nonlocal shown_at
        ended = progress.done == progress.total
        shown_at = min(shown_at, progress.seconds)  # each stage of a job has a clock of its own
        if console.is_terminal and (ended or progress.seconds - shown_at > 0.1):
            shown_at = progress.seconds
            line = _line(progress)
            bar.update(task, completed=progress.done, total=progress.total, description=line, visible=not ended)
            bar.refresh()
        elif progress.seconds - shown_at > LINE_SECONDS:
            shown_at = progress.seconds
            say(_line(progress))

    compiling.watchers.append(lambda: tell("Compiling kernels for this machine. This happens once."))
    try:
        with redirect_stdout(sys.stderr), bar if console.is_terminal else nullcontext():
            yield {"say": tell, "callback": update}
    finally:
        compiling.watchers.pop()


def _line(progress: "Progress") -> str:
    total = f" of {progress.total:,}" if progress.total else ""
    best = "" if progress.best is None else f", best {progress.best:.4g}"
    left = "" if progress.seconds_left is None else f", {progress.seconds_left:,.0f} s left"
    return f"{progress.done:,}{total} {progress.unit}{best}{left}"


def show(values: dict[str, Any], page: Callable[[], "Page"], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(values))
        return
    text = page().text(max(shutil.get_terminal_size((120, 24)).columns, 100))
    click.echo(text.encode(encoding := sys.stdout.encoding or "utf-8", "replace").decode(encoding))


def conclude(job: Callable[..., "Run"], as_json: bool) -> None:
    """Do a job that gives a run, and print its result even if a limit was not met."""
    from swarmfit.reports.run_summary import run_summary
    from swarmfit.runs.folder import UnmetError

    def show_run(run: "Run") -> None:
        show(run.result, lambda: saved_in(run.folder, run_summary(run.typed_result, run.registry)), as_json)

    try:
        with watched() as host:
            run = job(**host)
    except UnmetError as error:
        show_run(error.run)
        raise
    show_run(run)


def saved_in(folder: object, page: "Page") -> "Page":
    page.parts.append(f"Saved in {folder}")
    return page
