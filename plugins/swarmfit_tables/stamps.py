"""What a serial monitor or a logger puts before every line, as in `10:15:01.120 -> 8000,0` or `[INFO] 8000,0`."""

import re
from collections.abc import Sequence

_TIME = r"(?:[\d/.-]{8,10}[ T])?\d\d?:\d\d:\d\d(?:[.,:]\d+){0,2}"
_CLOCK = rf"(?:{_TIME} *-?>|\[{_TIME}\]:?)[ \t]?"
_LEVEL = r"(?:[\[<] ?(?i:trace|debug|dbg|info?|notice|warn(?:ing)?|wrn|err(?:or)?) ?[\]>]:?|[EWIDV] \(\d+\) )[ \t]?"
# A spreadsheet may have put the stamp inside the first cell's quotes.
_STAMP = re.compile(rf"(\"?)(?:{_CLOCK}(?:{_LEVEL})?|{_LEVEL})")
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d)(?:[.,:](\d+))?")
_UPTIME = re.compile(r"\((\d+)\)")


def is_stamped(top: Sequence[str]) -> bool:
    lines = [line for line in top if line.strip()]
    return 2 * sum(_STAMP.match(line) is not None for line in lines) > len(lines)


def without_stamps(data: bytes) -> bytes:
    return re.sub(f"(?m)^{_STAMP.pattern}".encode(), rb"\1", data)


def times(data: bytes) -> list[float | None]:
    """The time in each line's stamp, in seconds."""
    return [_seconds(stamp[0]) if (stamp := _STAMP.match(line)) else None for line in data.decode().split("\n")]


def _seconds(stamp: str) -> float | None:
    if uptime := _UPTIME.search(stamp):
        return int(uptime[1]) / 1000
    if clock := _TIME_OF_DAY.search(stamp):
        hours, minutes, seconds, fraction = clock.groups("0")
        return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
    return None
