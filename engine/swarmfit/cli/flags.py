"""The flags that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _pairs(_context: click.Context, _flag: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    if not pairs:
        return {}
    from swarmfit.scenario.files import parse_value

    if bad := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{bad[0]!r} is not KEY=VALUE, such as optimizer.evaluations=100.")
    return {key.strip(): parse_value(value) for key, _, value in (pair.partition("=") for pair in pairs)}


def commas(_context: click.Context, _flag: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [part.strip() for part in ",".join(texts).split(",") if part.strip()]


def set_values(
    meaning: str = "Change a key of the scenario, such as optimizer.evaluations=100.",
) -> Callable[[Command], Command]:
    return click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", callback=_pairs, help=meaning)


out = click.option("--out", metavar="DIR", help="The folder to make. By default, a new one under runs/.")
seed = click.option("--seed", type=click.IntRange(0), metavar="N", help="Seeds the split, the search and the training.")
jobs = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Cores to use. By default, all.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
plugin = click.option("--plugin", "plugins", multiple=True, metavar="FILE.py", help="Load a one-file plugin.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
