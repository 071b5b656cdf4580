"""The command line. Each command parses, calls one public function and prints; none imports more before it runs."""

import os
import sys
from typing import Any

import click

from swarmfit.cli import discovery, firmware, training
from swarmfit.contracts.errors import InputError, SwarmfitError


class Commands(click.Group):
    """Turns the errors meant for users into one message and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SwarmfitError, OSError, MemoryError) as error:
            if os.environ.get("SWARMFIT_TRACEBACK"):
                raise
            click.echo(f"Error: {_explained(error)}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)


def _explained(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows, a smaller model or a smaller population."
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        return (
            f"{error.strerror or error}{where}. Once that is put right, `swarmfit resume` continues a run that began."
        )
    return str(error)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="swarmfit")
def main() -> None:
    """From a data file to a small tuned model and verified Cortex-M firmware."""
    from swarmfit.machine.compiling import cache_folder

    # Set before these libraries load: swarmfit runs its own threads, and keeps all that it caches in one place.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MPLCONFIGDIR", str(cache_folder() / "matplotlib"))


for module in (training, firmware, discovery):
    for command in module.COMMANDS:
        main.add_command(command)
