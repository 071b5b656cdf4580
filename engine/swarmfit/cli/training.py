"""The commands that train models and use them."""

import io
import json
import sys
from pathlib import Path
from typing import Any

import click

import swarmfit
from swarmfit.cli import flags
from swarmfit.cli.console import conclude, say, show, watched

RUNS = "runs"
POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("scenario")
@flags.set_values()
@flags.out
@flags.seed
@flags.jobs
@flags.scheduler
@flags.plugin
@flags.as_json
def run(scenario: str, as_json: bool, **given: Any) -> None:
    """Run a scenario file, or a built-in scenario by name."""
    conclude(lambda **host: swarmfit.run(scenario, under=RUNS, **given, **host), as_json)


@click.command()
@click.argument("data")
@click.option("--predict", metavar="COL", multiple=True, help="The column to predict. Repeat it for several.")
@click.option("--inputs", metavar="A,B", multiple=True, callback=flags.commas, help="By default, all other columns.")
@click.option("--task", type=click.Choice(["regression", "classification"]), help="Inferred when plain.")
@click.option(
    "--test",
    metavar="SHARE_OR_FILE",
    help="The test rows: a share, a file, or 0. By default 0.2, or nested cross-validation.",
)
@click.option("--deploy", metavar="TARGET", multiple=True, help="Build and verify firmware for this target.")
@click.option("--max-error", type=POSITIVE, metavar="E", help="Return the smallest model whose errors stay within E.")
@click.option(
    "--max-flash", type=click.IntRange(1), metavar="N", help="Return the most accurate model within N bytes of flash."
)
@click.option("--formula", metavar="LAW", help='Fit this law\'s constants, as in "a + b*log(adc)".')
@click.option("--seconds", type=POSITIVE, metavar="S", help="Search for this long.")
@flags.set_values("Change a key of the scenario that fit writes, such as split.group=COL.")
@flags.out
@flags.seed
@flags.jobs
@flags.scheduler
@flags.plugin
@flags.as_json
def fit(data: str, as_json: bool, **given: Any) -> None:
    """Choose and tune a model for a data file, with no scenario."""
    conclude(lambda **host: swarmfit.fit(data, under=RUNS, **given, **host), as_json)


@click.command()
@click.argument("run")
@flags.jobs
@flags.scheduler
@flags.plugin
@flags.as_json
def resume(run: str, as_json: bool, **given: Any) -> None:
    """Continue a run that was interrupted or killed."""
    conclude(lambda **host: swarmfit.resume(run, **given, **host), as_json)


@click.command()
@click.argument("run")
@click.argument("data")
@click.option(
    "--picture",
    metavar="FILE.png",
    help="Where the data source draws its picture, if it has one. By default, in the run's folder.",
)
@click.option("--point", type=int, metavar="N", help="Use this point of the front.")
@flags.set_values("An option of the data source for this file, as data.KEY=VALUE.")
@flags.jobs
@flags.plugin
@flags.as_json
def predict(run: str, data: str, picture: str | None, as_json: bool, **given: Any) -> None:
    """Print DATA's columns and the run's predictions as CSV."""
    from swarmfit.runs.storage import new_folder

    with watched() as host:
        found = swarmfit.load(run).predictions(data, **given, **host)
        for warning in [*found.table.notes, *found.warnings]:
            say(warning)
        if picture or found.drawable:
            path = Path(picture or new_folder(Path(run) / "predictions", Path(data).stem) / "picture.png")
            found.draw(path)
            say(f"Drew {path}")
    if as_json:
        columns = {name: values.tolist() for name, values in found.columns().items()}
        cells = {name: [cell if cell == cell else None for cell in cells] for name, cells in columns.items()}
        click.echo(json.dumps(cells, default=str))
    else:
        found.write_csv(text := io.BytesIO())  # polars would hide a closed pipe from click
        sys.stdout.buffer.write(text.getbuffer())


@click.command()
@click.argument("scenarios", nargs=-1, required=True)
@click.option(
    "--optimizers",
    required=True,
    metavar="A,B",
    multiple=True,
    callback=flags.commas,
    help="The rivals. Options follow colons: A,A:population=20.",
)
@click.option("--seeds", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Runs of each.")
@click.option("--evaluations", type=click.IntRange(1), metavar="N", help="The budget. By default, the scenario's.")
@click.option("--seconds", type=float, metavar="S", help="Give each run this time instead.")
@flags.set_values("Change a key of every scenario.")
@click.option("--out", metavar="DIR", help="The folder, whose finished runs are reused. By default, one under runs/.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The first seed.")
@flags.jobs
@flags.scheduler
@flags.plugin
@flags.as_json
def compare(scenarios: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Compare optimizers head to head, at equal budgets and over many seeds."""
    from swarmfit.reports.comparison_summary import comparison_summary

    with watched() as host:
        result = swarmfit.compare(scenarios, under=RUNS, **given, **host).result
    show(result, lambda: comparison_summary(result), as_json)
    say(f"Report: {Path(result['comparison']) / 'report.html'}")
    if result["failures"]:
        raise swarmfit.SwarmfitError(f"{len(result['failures'])} runs failed. Repeat the command to try them again.")


@click.command()
@click.argument("run")
@flags.plugin
@flags.as_json
def report(run: str, as_json: bool, **given: Any) -> None:
    """Redraw the HTML report of a run or a comparison."""
    path = str(swarmfit.report(run, **given))
    click.echo(json.dumps({"report": path}) if as_json else path)


COMMANDS = (run, fit, resume, predict, compare, report)
