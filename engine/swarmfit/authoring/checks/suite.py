"""What every kind of plugin is checked for."""

import io
import logging
import os
import random
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit.contracts.options import Options
from swarmfit.contracts.validation import validate
from swarmfit.host.discovery import Entry
from swarmfit.host.job import Host


def require(condition: object, reason: str) -> None:
    if not condition:
        raise AssertionError(reason)


class Suite:
    def __init__(self, entry: Entry, options: Mapping[str, Any], sample: Path | None, host: Host) -> None:
        self.name, self.kind, self.given, self.sample, self.host = (
            entry.plugin.name,
            entry.load(),
            options,
            sample,
            host,
        )

    @classmethod
    def names(cls) -> list[str]:
        own = [vars(each) for each in reversed(cls.__mro__)]
        return [name.removeprefix("check_") for members in own for name in members if name.startswith("check_")]

    @property
    def options(self) -> Any:
        return validate(self.kind.Options, self.given)

    def exercise(self) -> object:
        """Use the plugin once in the ordinary way."""
        raise NotImplementedError

    def check_declares_typed_options(self) -> None:
        require(issubclass(self.kind.Options, Options), "Options must be a subclass of swarmfit.Options")
        self.kind.Options.model_json_schema()
        stored = self.options.model_dump(mode="json", exclude_unset=True)
        require(validate(self.kind.Options, stored) == self.options, "its options change when saved and read back")

    def check_leaves_the_process_untouched(self) -> None:
        def state() -> dict[str, Any]:
            return {
                "the working directory": (Path.cwd(), sorted(os.listdir())),  # noqa: PTH208
                "logging": (list(logging.root.handlers), logging.root.level),
                "the global random state": (random.getstate(), repr(np.random.get_state(legacy=False))),
            }

        before = state()
        with redirect_stdout(io.StringIO()) as printed:
            self.exercise()
        for what, now in state().items():
            require(now == before[what], f"it changes {what}")
        require(not printed.getvalue(), f"it prints on standard output: {printed.getvalue()[:60]!r}")
