"""What an operator is: its evaluation, its shape rule and its saved form."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, TypeAlias, get_args, get_origin, get_type_hints

import numpy as np

from swarmfit.machine.arrays import Array

Shape: TypeAlias = tuple[int, ...]
Reader: TypeAlias = Callable[[dict[str, Any]], "Op"]
"""Turns the saved form of any operator back into it."""


@dataclass(frozen=True, eq=False)
class Op:
    """Subclass it as a frozen dataclass, set `name` and implement `__call__`. The other methods have defaults.

    Fields may be arrays (read back as floats), numbers, text, operators, and tuples of any of those.
    """

    name: ClassVar[str]
    """What the saved form calls it, and what a plugin registers it as."""

    def __call__(self, x: Array) -> Array:
        """Run a batch in float64: rows x features, or rows x channels x height x width."""
        raise NotImplementedError

    def output_shape(self, shape: Shape) -> Shape:
        """The shape of one row of output, for one row of input of this shape."""
        with np.errstate(all="ignore"):
            return self(np.ones((1, *shape))).shape[1:]

    @property
    def parameters(self) -> int:
        """How many fitted numbers it holds. By default, all that are in its own arrays."""
        return sum(value.size for value in vars(self).values() if isinstance(value, np.ndarray))

    @property
    def chains(self) -> "tuple[Chain, ...]":
        """The chains that it holds, if it has branches."""
        return ()

    def with_chains(self, chains: "tuple[Chain, ...]") -> Self:
        """The same operator around other chains."""
        return self

    def expanded(self) -> "Chain | None":
        """The same function in built-in operators, if there is a way. A target that lacks this one gets those."""
        return None

    def to_dict(self) -> dict[str, Any]:
        """Plain lists, numbers and text, which JSON keeps exactly."""
        return {"op": self.name} | {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], read: Reader) -> Self:
        types = get_type_hints(cls)
        return cls(**{key: _restored(value, types[key], read) for key, value in stored.items() if key != "op"})


Chain: TypeAlias = tuple[Op, ...]
"""Operators that run one after another."""


@dataclass(frozen=True, eq=False)
class Unfitted(Op):
    """An operator whose numbers, if it has any, are not counted as parameters."""

    @property
    def parameters(self) -> int:
        return 0


def run_chain(chain: Chain, x: Array) -> Array:
    for op in chain:
        x = op(x)
    return x


def walk(chain: Chain) -> Iterator[Op]:
    """Every operator, those inside branches included."""
    for op in chain:
        yield op
        for branch in op.chains:
            yield from walk(branch)


def require_kind(op: Op, kind: str, known: tuple[str, ...]) -> None:
    if kind not in known:
        raise ValueError(f"{type(op).__name__} has no kind {kind!r}. Choose from: {', '.join(known)}")


def _plain(value: Any) -> Any:
    if isinstance(value, Op):
        return value.to_dict()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _restored(value: Any, annotation: Any, read: Reader) -> Any:
    kind = get_origin(annotation) or annotation
    if annotation is Array or kind is np.ndarray:
        return np.array(value, float)
    if kind is tuple:
        item_type = next(iter(get_args(annotation)), Any)
        return tuple(_restored(item, item_type, read) for item in value)
    return read(value) if isinstance(kind, type) and issubclass(kind, Op) else value
