"""The errors that users see. Each message says what is wrong, where, and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class SwarmfitError(Exception):
    """Anything that stops a job. The CLI prints the message and exits 1."""


class InputError(SwarmfitError, ValueError):
    """A scenario, data file or argument is at fault. The CLI exits 2."""


class DeployError(SwarmfitError):
    """A target could not build or run its output. The trained model is kept."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The likely fix for a name that is not among `known`."""
    names = list(known)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean {close[0]!r}?"
    more = ", ..." if len(names) > 30 else ""
    return f"Choose from: {', '.join(names[:30])}{more}."
