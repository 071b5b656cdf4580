"""Names the plugin whose code failed."""

from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb

from swarmfit.contracts.errors import SwarmfitError


@dataclass(slots=True)
class blame:
    """A context that names the plugin when its code raises something that was not meant for users."""

    kind: str
    name: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if error and isinstance(error, Exception) and not isinstance(error, SwarmfitError | OSError | MemoryError):
            what = f"{type(error).__name__}: {str(error).rstrip('.')}"
            raise SwarmfitError(f"The {self.kind} {self.name!r} failed: {what}{_place(error)}.") from error


def _place(error: Exception) -> str:
    """The last line that ran in the first file outside the engine."""
    engine = Path(__file__).parents[1]
    frames = [frame for frame in extract_tb(error.__traceback__) if engine not in Path(frame.filename).parents]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
