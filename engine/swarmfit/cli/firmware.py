"""The commands that build and update firmware."""

import json
from typing import Any

import click

import swarmfit
from swarmfit.cli import flags
from swarmfit.cli.console import conclude, saved_in, show, watched

which = click.option(
    "--target", metavar="TARGET", help="Which image: its target, or its folder such as firmware/TARGET-2."
)


@click.command()
@click.argument("run")
@click.option("--target", required=True, metavar="TARGET", help="What to build for. See `swarmfit plugins`.")
@click.option("--point", type=int, metavar="N", help="Deploy this point of the front.")
@flags.set_values("An option of the target. See `swarmfit plugins TARGET`.")
@flags.jobs
@flags.plugin
@flags.as_json
def deploy(run: str, changes: dict[str, Any], as_json: bool, **given: Any) -> None:
    """Emit, build and verify a run's model for a target."""
    options = {key.removeprefix("deploy."): value for key, value in changes.items()}
    from swarmfit.reports.run_summary import firmware_summary

    def show_builds(values: dict[str, Any]) -> None:
        show(values, lambda: saved_in(run, firmware_summary(swarmfit.Result.model_validate(values))), as_json)

    try:
        with watched() as host:
            built = swarmfit.deploy(run, options=options, **given, **host)
    except swarmfit.UnmetError as error:
        show_builds(error.result)
        raise
    show_builds(built)


@click.command()
@click.argument("run")
@click.argument("data")
@which
@click.option("--narrow", is_flag=True, help="Accept rows that cover much less than the old input range.")
@flags.set_values("Change how DATA is read or split, as data.KEY=VALUE.")
@click.option("--out", metavar="DIR", help="The folder to make. By default, a new one under RUN/recalibrations/.")
@flags.jobs
@flags.plugin
@flags.as_json
def recalibrate(run: str, data: str, as_json: bool, **given: Any) -> None:
    """Train the same layout on new rows, and write a blob for the firmware already flashed."""
    conclude(lambda **host: swarmfit.recalibrate(run, data, **given, **host), as_json)


@click.command()
@click.argument("run")
@click.option("--port", required=True, metavar="URL", help="A serial port or pyserial URL, such as COM3.")
@which
@flags.plugin
@flags.as_json
def upload(run: str, port: str, as_json: bool, **given: Any) -> None:
    """Send the parameters of a run, or of a recalibration, to the example firmware over serial."""
    with watched() as host:
        message = swarmfit.upload(run, port, **given, **host)
    click.echo(json.dumps({"uploaded": True, "message": message}) if as_json else message)


COMMANDS = (deploy, recalibrate, upload)
