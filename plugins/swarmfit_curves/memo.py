"""Work on a fold's rows that is done once, since a search comes back to the same sizes again and again."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Result = TypeVar("Result")
REMEMBERED = 256


class Memo:
    def __init__(self) -> None:
        self._results: OrderedDict[Hashable, Any] = OrderedDict()

    def once(self, work: Callable[..., Result], *arguments: Hashable) -> Result:
        """`work(self, *arguments)`. The results that were used last are remembered."""
        key = (work, arguments)
        if key in self._results:
            self._results.move_to_end(key)
        else:
            self._results[key] = work(self, *arguments)
        if len(self._results) > REMEMBERED:
            self._results.popitem(last=False)
        result: Result = self._results[key]
        return result
