"""Vector code written in Python. A staged function runs once, when numba compiles, and emits LLVM instructions.

Arithmetic on a `Value` emits an instruction, and `loop`, `when` and `cases` emit control flow. Python's own `for` and
`if` act while compiling, so they unroll and specialise. That keeps a tile of sums in registers, which numba's
auto-vectoriser does not, and skips type inference, which is most of numba's compile time. The vectors are LLVM's
generic ones, so the same code serves x86 and ARM.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from swarmfit_nets.kernels.values import INDEX, Memory, Value, Variable, builder, builders, raw

Option = TypeVar("Option")
Staged = TypeVar("Staged", bound=Callable[..., None])
Count: TypeAlias = Value | int


def loop(stop: Count, start: Count = 0, step: Count = 1) -> Iterator[Any]:
    """`range` at run time, unrolled if its bounds are known now. The body must not `break` or `continue`."""
    if isinstance(stop, int) and isinstance(start, int) and isinstance(step, int):
        yield from range(start, stop, step)
        return
    index = Variable(start)
    for _ in repeat(lambda: index < stop):
        yield index.get()
        index.set(index + step)


def repeat(condition: Callable[[], Value]) -> Iterator[None]:
    """`while` at run time."""
    code = builder()
    head, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(head)
    code.position_at_end(head)
    code.cbranch(condition().raw, body, after)
    code.position_at_end(body)
    yield
    # These loops are short or unrolled by hand. LLVM's own unrolling would only add set-up and compile time.
    hints = [code.module.add_metadata([hint]) for hint in ("llvm.loop.unroll.disable", "llvm.loop.disable_nonforced")]
    node = ir.MDValue(code.module, [], name=str(len(code.module.metadata)))
    node.operands = (node, *hints)
    code.branch(head).set_metadata("llvm.loop", node)
    code.position_at_end(after)


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """`if` at run time."""
    with builder().if_then(condition.raw):
        yield


def cases(index: Value, options: Sequence[Option]) -> Iterator[Option]:
    """Compile the body for each option, and run it for `options[index]`."""
    code = builder()
    blocks = [code.append_basic_block() for _ in options]
    after = code.append_basic_block()
    switch = code.switch(index.raw, blocks[-1])
    for number, (block, option) in enumerate(zip(blocks, options, strict=True)):
        switch.add_case(number, block)
        code.position_at_end(block)
        yield option
        code.branch(after)
    code.position_at_end(after)


def likely(count: Value, usual: int) -> Iterator[Count]:
    """Compile the body for any count, and once more for the usual one, for which its loops unroll."""
    options: tuple[Count, Count] = (count, usual)
    return cases(count.equals(usual), options)


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Fading momentum ends in denormal numbers, which x86 processors handle up to a hundred times slower."""
    code = builder()
    if not code.module.triple.startswith("x86_64"):
        yield
        return

    def control(action: str, word: Variable) -> None:
        signature = ir.FunctionType(ir.VoidType(), [word.slot.type])
        code.call(cgutils.get_or_insert_function(code.module, signature, f"llvm.x86.sse.{action}mxcsr"), [word.slot])

    saved = Variable(Value(ir.IntType(32)(0)))
    control("st", saved)
    control("ld", Variable(saved | 0x8040))  # flush to zero, and read denormals as zero
    yield
    control("ld", saved)


def routine(function: Staged) -> Staged:
    """Emit `function` once and call it, instead of repeating its code at each use. It returns nothing.

    Its arguments are values, memory, integers, or named tuples of those.
    """

    @wraps(function)
    def call(*arguments: Any) -> None:
        passed: list[Any] = []
        _rebuild(arguments, lambda leaf: passed.append(raw(leaf, INDEX)))
        module = builder().module
        name = f"{function.__module__}.{function.__name__}"
        if name not in module.globals:
            callee = ir.Function(module, ir.FunctionType(ir.VoidType(), [value.type for value in passed]), name)
            callee.linkage = "internal"
            callee.attributes.add("noinline")
            received = iter(callee.args)
            with _emitting(ir.IRBuilder(callee.append_basic_block())):
                function(*_rebuild(arguments, lambda leaf: _like(leaf, next(received))))
                builder().ret_void()
        builder().call(module.globals[name], passed)

    return cast("Staged", call)


def staged(function: Callable[..., None]) -> Any:
    """`function` for numba code to call, with its arguments in one tuple. Contiguous arrays arrive as `Memory`."""

    def typer(_: Any, arguments: Any) -> Any:
        def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
            def receive(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    assert kind.is_c_contig
                    return Memory(
                        context.make_array(kind)(context, code, value).data, context.get_data_type(kind.dtype)
                    )
                if not hasattr(kind, "types"):
                    return Value(value)
                items = [receive(item, code.extract_value(value, place)) for place, item in enumerate(kind.types)]
                return kind.instance_class(*items) if hasattr(kind, "instance_class") else items

            with _emitting(code):
                function(*receive(signature.args[0], values[0]))
            return context.get_dummy_value()

        return types.none(arguments), emit

    return intrinsic(typer)


@contextmanager
def _emitting(code: Any) -> Iterator[None]:
    builders.append(code)
    try:
        yield
    finally:
        builders.pop()


def _rebuild(item: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(item, tuple):
        return change(item)
    parts = [_rebuild(part, change) for part in item]
    return type(item)(*parts) if hasattr(item, "_fields") else parts


def _like(leaf: Memory | Value | int, value: Any) -> Memory | Value:
    return Memory(value, leaf.element) if isinstance(leaf, Memory) else Value(value)
