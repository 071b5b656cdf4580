"""The commands that list, start and check things."""

import json
from typing import Any

import click

import swarmfit
from swarmfit.cli import flags
from swarmfit.cli.console import show, watched


@click.command()
@click.argument("name", required=False)
@flags.plugin
@flags.as_json
def plugins(name: str | None, as_json: bool, **given: Any) -> None:
    """List the plugins, or one plugin's options and defaults."""
    from swarmfit.authoring import catalogue

    found = catalogue.plugins(name, **given)
    show(found, lambda: catalogue.plugins_page(found), as_json)


@click.command()
@flags.plugin
@flags.as_json
def scenarios(as_json: bool, **given: Any) -> None:
    """List the built-in scenarios."""
    from swarmfit.authoring import catalogue

    found = catalogue.scenarios(**given)
    show(found, lambda: catalogue.scenarios_page(found), as_json)


@click.command()
@flags.plugin
def schema(**given: Any) -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from swarmfit.authoring.schema import scenario_schema

    click.echo(json.dumps(scenario_schema(**given), indent=1))


@click.command("check-plugin")
@click.argument("name")
@flags.set_values("An option to check it with, such as population=8.")
@click.option("--sample", metavar="FILE", help="For a data source: a file for it to read.")
@flags.plugin
@flags.as_json
def check_plugin(name: str, changes: dict[str, Any], as_json: bool, **given: Any) -> None:
    """Check a plugin against its contract."""
    from swarmfit import testing

    with watched():
        found = testing.outcomes(name, options=changes, **given)
    if as_json:
        click.echo(json.dumps({"plugin": name, "checks": found}))
    else:
        by_reason: dict[str, list[str]] = {}
        for check, failure in found.items():
            by_reason.setdefault(failure, []).append(check)
        for failure, checks in sorted(by_reason.items(), key=lambda item: bool(item[0])):
            click.echo("\n".join(f"{'FAILED' if failure else 'ok    '} {check}" for check in checks))
            if failure:
                click.echo(f"       {failure}")
    if failed := sum(map(bool, found.values())):
        raise swarmfit.SwarmfitError(f"{name} failed {failed} of {len(found)} checks.")


@click.group()
def new() -> None:
    """Start a scenario or a plugin."""


@new.command("scenario")
@click.argument("source", default="")
@click.option("--predict", metavar="COL", help="For a data file: the column to predict. By default, its last.")
@click.option("--out", metavar="FILE", help="The file to write. By default, SOURCE's name with .toml.")
@flags.plugin
def new_scenario(source: str, **given: Any) -> None:
    """Write a commented scenario for SOURCE: a data file, or a built-in scenario to copy."""
    from swarmfit.authoring.scaffold import new_scenario

    path = new_scenario(source, **given)
    click.echo(f"Wrote {path}. Edit it, then: swarmfit run {path}")


@new.command("plugin")
@click.argument("name")
@click.option("--kind", type=click.Choice(["optimizer", "model", "target", "data"]), default="optimizer")
def new_plugin(name: str, kind: str) -> None:
    """Write a folder NAME with an installable, working plugin called NAME, and its test."""
    from swarmfit.authoring.scaffold import new_plugin

    folder = new_plugin(name, kind)
    click.echo(f"Wrote {folder}/. Install it with: pip install -e ./{folder}\nThen: swarmfit check-plugin {name}")


COMMANDS = (plugins, scenarios, schema, check_plugin, new)
