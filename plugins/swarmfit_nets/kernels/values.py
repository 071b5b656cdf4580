"""The numbers, vectors and memory of staged code (see staging.py). A scalar that meets a vector fills every lane."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

from llvmlite import ir
from numba.core import cgutils, codegen, config

_ASKED = vars(config)["CPU_FEATURES"]
WIDE = "+avx512f" in (codegen.get_host_cpu_features() if _ASKED is None else _ASKED)
"""AVX-512 has twice the lanes and twice the registers. numba keeps a cache for each kind of processor."""
LANES = 16 if WIDE else 8
INDEX, WORD, SINGLE, DOUBLE = ir.IntType(64), ir.IntType(32), ir.FloatType(), ir.DoubleType()

Number: TypeAlias = "Value | float"

builders: list[Any] = []
"""The last one takes the instructions. numba compiles under a global lock, so threads never share it."""


def builder() -> Any:
    return builders[-1]


def _arithmetic(real: str, whole: str, swap: bool = False) -> Callable[["Value", Number], "Value"]:
    def operate(self: "Value", other: Number) -> "Value":
        a, b = _alike(other, self) if swap else _alike(self, other)
        if isinstance(_element(a.type), ir.IntType):
            return Value(getattr(builder(), whole)(a, b))
        # With a flag of its own, an instruction escapes numba's fast math, which would reorder it.
        return Value(getattr(builder(), real)(a, b, flags=("contract",)))

    return operate


def _comparison(sign: str) -> Callable[["Value", Number], "Value"]:
    def compare(self: "Value", other: Number) -> "Value":
        a, b = _alike(self, other)
        whole = isinstance(_element(a.type), ir.IntType)
        return Value((builder().icmp_signed if whole else builder().fcmp_ordered)(sign, a, b))

    return compare


class Value:
    """A scalar or a vector, of integers, reals or truths. Comparisons with NaN are false; `>>` shifts zeros in."""

    def __init__(self, value: Any) -> None:
        self._raw = value

    @property
    def raw(self) -> Any:
        return self._raw

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swap=True)
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __floordiv__, __lshift__, __rshift__ = _arithmetic("", "sdiv"), _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__, equals = (_comparison(sign) for sign in ("<", "<=", ">", ">=", "=="))

    def __neg__(self) -> "Value":
        return Value(builder().fneg(self.raw))

    def __invert__(self) -> "Value":
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a staged value is not known until run time; use `when` or `where`")

    @property
    def element(self) -> Any:
        return _element(self.raw.type)

    def real(self) -> "Value":
        """An integer as float32."""
        return Value(builder().sitofp(self.raw, self._shaped(SINGLE)))

    def bits(self, element: Any) -> "Value":
        """The same bits, read as another type."""
        return Value(builder().bitcast(self.raw, self._shaped(element)))

    def word(self) -> "Value":
        """An integer's low 32 bits."""
        return Value(builder().trunc(self.raw, WORD))

    def lane(self, index: int) -> "Value":
        return Value(builder().extract_element(self.raw, WORD(index)))

    def any(self) -> "Value":
        """Whether any lane is true."""
        return ~Value(builder().bitcast(self.raw, ir.IntType(LANES))).equals(0)

    def _shaped(self, element: Any) -> Any:
        return ir.VectorType(element, self.raw.type.count) if isinstance(self.raw.type, ir.VectorType) else element


class Variable(Value):
    """A value that run-time loops and branches may change, by `set` or `+=`."""

    def __init__(self, first: Number) -> None:
        value = raw(first, INDEX)
        self.kind = value.type
        with builder().goto_entry_block():
            builder().position_at_start(builder().block)
            self.slot = builder().alloca(self.kind)
        builder().store(value, self.slot)

    @property
    def raw(self) -> Any:
        return builder().load(self.slot)

    def get(self) -> Value:
        """What it holds now."""
        return Value(self.raw)

    def set(self, value: Number) -> None:
        builder().store(raw(value, self.kind), self.slot)

    def __iadd__(self, other: Number) -> Self:
        self.set(self + other)
        return self


class Memory:
    """A flat array without bounds. Indexes count elements, also for vectors; `+` moves its start."""

    def __init__(self, pointer: Any, element: Any) -> None:
        self.raw = pointer
        self.element = element

    def __add__(self, index: Value | int) -> "Memory":
        return Memory(builder().gep(self.raw, [raw(index, INDEX)], inbounds=True), self.element)

    def __getitem__(self, index: Value | int) -> Value:
        value = builder().load((self + index).raw)
        return Value(builder().sext(value, INDEX) if self.element == WORD else value)

    def vector(self, index: Value | int = 0, lanes: int = LANES) -> Value:
        return Value(builder().load(self._pointer(index, ir.VectorType(self.element, lanes)), align=4))

    def __setitem__(self, index: Value | int, item: Number) -> None:
        value = raw(item, self.element)
        if self.element == WORD and value.type == INDEX:
            value = builder().trunc(value, WORD)
        builder().store(value, self._pointer(index, value.type), align=4)

    def _pointer(self, index: Value | int, kind: Any) -> Any:
        return builder().bitcast((self + index).raw, kind.as_pointer())


def raw(item: "Number | Memory", kind: Any) -> Any:
    """The LLVM value of `item`: a Python number takes the type `kind`, and a scalar fills a vector of that type."""
    vector = isinstance(kind, ir.VectorType)
    if not isinstance(item, Value | Memory):
        return kind([item] * kind.count) if vector else kind(item)
    value = item.raw
    if not vector or isinstance(value.type, ir.VectorType):
        return value
    first = builder().insert_element(ir.VectorType(value.type, kind.count)(ir.Undefined), value, WORD(0))
    return builder().shuffle_vector(first, first, ir.VectorType(WORD, kind.count)(None))


def integer(number: int) -> Value:
    return Value(INDEX(number))


def splat(item: Number) -> Value:
    """`item` in every lane, as float32 if it is a Python number."""
    return Value(raw(item, ir.VectorType(SINGLE, LANES)))


def pack(items: Sequence[Value]) -> Value:
    """A vector of these scalars."""
    vector = ir.VectorType(items[0].element, len(items))(ir.Undefined)
    for lane, item in enumerate(items):
        vector = builder().insert_element(vector, item.raw, WORD(lane))
    return Value(vector)


def shuffle(a: Value, b: Value, lanes: Sequence[int]) -> Value:
    """The chosen lanes of `a` followed by `b`."""
    return Value(builder().shuffle_vector(a.raw, b.raw, ir.VectorType(WORD, len(lanes))(list(lanes))))


def eight_lanes(vector: Value) -> Value:
    """A vector of float32 with the same sum over its lanes."""
    return shuffle(vector, vector, range(8)) + shuffle(vector, vector, range(8, 16)) if WIDE else vector


def where(condition: Value, a: Number, b: Number) -> Value:
    return Value(builder().select(condition.raw, *_alike(a, b)))


def at_least(x: Value, low: Number) -> Value:
    """max(x, low). A NaN in `x` stays."""
    return where(x < low, low, x)


def at_most(x: Value, high: Number) -> Value:
    """min(x, high). A NaN in `x` stays."""
    return where(x > high, high, x)


def fma(a: Number, b: Number, c: Number) -> Value:
    """a * b + c. Plain arithmetic fuses too, unless the product is used twice."""
    return _call("fmuladd", *_alike(a, b, c))


def sqrt(x: Value) -> Value:
    return _call("sqrt", x.raw)


def _call(name: str, *values: Any) -> Value:
    kind = values[0].type
    suffix = (f"v{kind.count}" if isinstance(kind, ir.VectorType) else "") + _element(kind).intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder().module, signature, f"llvm.{name}.{suffix}")
    return Value(builder().call(function, values, fastmath=("contract",)))


def _element(kind: Any) -> Any:
    return kind.element if isinstance(kind, ir.VectorType) else kind


def _alike(*items: Number) -> list[Any]:
    kinds = [item.raw.type for item in items if isinstance(item, Value)] or [INDEX]
    widest = max(kinds, key=lambda kind: isinstance(kind, ir.VectorType))
    return [raw(item, widest) for item in items]
