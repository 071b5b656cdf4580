"""The trainers `lm` and `bayes`: Levenberg-Marquardt on a stack of dense layers."""

from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import lru_cache
from itertools import combinations, pairwise
from math import inf, prod, sqrt
from typing import NamedTuple

import numpy as np

from swarmfit import Array, require_memory, thread_map
from swarmfit_nets.kernels import lm as kernels
from swarmfit_nets.kernels.lm_algebra import QUAD
from swarmfit_nets.kernels.lm_curvature import DELTA_PAIRS, SIGNAL_PAIRS
from swarmfit_nets.kernels.lm_passes import ACTIVATIONS, Layer
from swarmfit_nets.kernels.lm_system import Sizes, Space
from swarmfit_nets.kernels.values import LANES
from swarmfit_nets.layout import aligned
from swarmfit_nets.stack import Stack
from swarmfit_nets.training import Examples, Outcome, Settings, Task

BLOCK_ROWS = 256 - LANES
"""Short of a power of two, whose rows would compete for the same cache lines."""
SINGLE_FROM_ROWS, SINGLE_NOISE = 64, 1e-7
"""From this many rows, J^T J is summed in float32 in any epoch whose damping drowns that rounding."""
LONG_WORK = 5e9
"""Multiply-adds: at most about half a second's worth."""
EARLY_SHARE = 0.05
"""Of its epochs, about what a net runs before it is stopped early."""
KEPT_FLOATS = 2**24
FIRST_DECAY = 1e-3
"""Where bayes starts, times the inputs squared: a curve needs freedom to find its bends, and a wide table restraint."""


class Layout(NamedTuple):
    """How the kernel holds nets of one shape on rows of one count."""

    shape: tuple[Array, Array, Array]
    offsets: Array
    """Where each part of the `Space` starts, in float64 places, and then the float32 part."""
    floats: int
    """The size of a thread's workspace, in float32 places."""
    sizes: Sizes
    width: int


def train(task: Task) -> Outcome:
    stack, count, rows = task.stack, len(task.weights), len(task.training.x)
    layout = _layout(stack, rows)
    distinct = {id(settings): settings for settings in task.settings}
    threads, longest = min(task.jobs, count), max(settings.epochs for settings in distinct.values())
    require_memory(
        4 * threads * layout.floats + 16 * task.training.x.size + 8 * count * longest * task.history,
        f"Levenberg-Marquardt with {layout.sizes.equations:,} equations",
        'Use trainer = "adam", or fewer hidden units, epochs or jobs.',
    )
    training = _blocks(task.training, layout.width)
    validation = training[:0]
    if task.validation is not None:
        validation = _blocks(task.validation, min(layout.width, _width(len(task.validation.x), QUAD)))
    sets = training, validation, (*training.shape[::2], *validation.shape[::2])
    known = {key: _recipe(settings, stack, rows, len(training)) for key, settings in distinct.items()}
    recipes = np.frombuffer(b"".join([known[id(settings)] for settings in task.settings]))
    weights, epochs = np.array(task.weights, float, order="C"), np.zeros(count, np.int64)
    history = np.empty((count, longest if task.history else 0))
    batch = recipes, weights, epochs, history, history.shape[1]
    stop, spare = np.zeros(1, np.int64), _workspaces(stack, rows) if layout.floats < KEPT_FLOATS else []

    def run(span: tuple[int, int]) -> None:
        try:
            floats = spare.pop()
        except IndexError:
            floats = aligned(layout.floats)
        workspace = floats.view(float), layout.offsets, floats
        kernels.train(layout.shape, sets, workspace, batch, *span, stop)
        spare.append(floats)

    spans = list(pairwise(_cuts(count, threads)))
    epoch_work = (layout.sizes.equations * stack.size + 500) * (rows + layout.sizes.equations)
    watched = len(validation) and all(settings.patience for settings in distinct.values())
    if count * longest * epoch_work * (EARLY_SHARE if watched else 1) < LONG_WORK:
        thread_map(run, spans, task.jobs)
    else:
        if not kernels.train.signatures:  # type: ignore[attr-defined]
            run((0, 0))  # compile on this thread, where Ctrl-C reaches it
        _interruptibly(lambda: thread_map(run, spans, task.jobs), stop)
    if not task.history:
        return Outcome(weights, epochs, None)
    for losses, ran, settings in zip(history, epochs, task.settings, strict=True):
        losses[:ran] /= _summed(settings, stack, rows)
    return Outcome(weights, epochs, history)


@lru_cache(1)
def _workspaces(stack: Stack, rows: int) -> list[Array]:
    """Those that the last call left. Touching fresh pages can cost more than training in them."""
    return []


def _cuts(count: int, threads: int) -> list[int]:
    """Shares that shrink, so that threads finish together although nets take different numbers of epochs."""
    cuts = [0]
    while cuts[-1] < count:
        cuts.append(count if threads == 1 else cuts[-1] + max(1, (count - cuts[-1]) // (threads + 1)))
    return cuts


def _interruptibly(work: Callable[[], object], stop: Array) -> None:
    """Python sees Ctrl-C only between calls. So this thread waits, and on an interruption tells the kernels to stop."""
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(work)
            while not wait([future], 0.1).done:
                pass
            future.result()
        finally:
            stop[0] = 1


def _summed(settings: Settings, stack: Stack, rows: int) -> int:
    """The kernel's loss over the mean loss."""
    return 2 * rows if settings.loss == "cross_entropy" else rows * stack.outputs


def _recipe(settings: Settings, stack: Stack, rows: int, blocks: int) -> bytes:
    summed = _summed(settings, stack, rows)
    bayes, decay = settings.trainer == "bayes", settings.weight_decay * summed
    recipe = kernels.LmRecipe(
        bayes,
        settings.loss == "cross_entropy",
        settings.epochs,
        settings.goal * summed,
        settings.patience,
        decay,
        max(decay, FIRST_DECAY * prod(stack.input_shape) ** 2) if bayes else decay,
        rows * stack.outputs,
        SINGLE_NOISE * sqrt(stack.size / blocks) if rows >= SINGLE_FROM_ROWS else inf,
    )
    return array("d", recipe).tobytes()  # joining these is much quicker than making an array of tuples


@lru_cache(256)
def _layout(stack: Stack, rows: int) -> Layout:
    layers, order = [], []
    weight = signal = delta = 0
    for (layer, (units, inputs)), (own, bias) in zip(stack.weighted, stack.split(np.arange(stack.size)), strict=True):
        layers.append(Layer(inputs + 1, units, ACTIVATIONS.index(layer.activation), weight, signal, delta))
        order.append(np.column_stack([own, bias]).ravel())
        weight, signal, delta = weight + units * (inputs + 1), signal + inputs + 1, delta + units
    signal += stack.outputs + 1
    padded, outputs = _round_up(stack.size, QUAD), stack.outputs
    by_rows = _round_up(rows, QUAD) * outputs < stack.size
    width = _round_up(rows, QUAD) if by_rows else _width(rows, LANES if rows >= SINGLE_FROM_ROWS else QUAD)
    equations = width * outputs if by_rows else padded
    moments = sum(a.units * b.units * a.fan * b.fan for a, b in combinations(layers, 2))
    moments += sum(a.units * (a.units + 1) * a.fan * (a.fan + 1) // 4 for a in layers)
    moments = 0 if by_rows else _round_up(moments, QUAD)
    stride = _round_up(2 * equations + QUAD, 8) | 8  # an odd number of cache lines
    sizes = Sizes(stack.size, padded, by_rows, equations, stride, moments, signal, delta)
    pairs = 0 if by_rows else DELTA_PAIRS + SIGNAL_PAIRS
    lengths = Space(
        weights=padded,
        trial=padded,
        best=padded,
        gradient=padded,
        residuals=width * outputs,
        solution=equations,
        scales=equations,
        loss=1,
        signals=(signal + QUAD) * width,
        other_signals=(signal + QUAD) * width,
        deltas=delta * outputs * width,
        scratch=max(pairs, delta) * width,
        input_gram=width * width * by_rows,
        moments=moments,
        gram=equations * equations,
        factor=equations * stride,
    )
    offsets = np.cumsum([0, *(_round_up(length + QUAD, 8) for length in lengths)])
    shape = np.array(layers), np.array([len(layers), outputs, *sizes]), np.concatenate(order)
    singles = (signal + delta * outputs + pairs) * width if rows >= SINGLE_FROM_ROWS and not by_rows else 0
    return Layout(shape, offsets, 2 * int(offsets[-1]) + _round_up(singles, LANES), sizes, width)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _width(rows: int, multiple: int) -> int:
    """The width of the fewest equal blocks that hold the rows."""
    return _round_up(-(-rows // -(-rows // BLOCK_ROWS)), multiple)


def _blocks(examples: Examples, width: int) -> Array:
    """The data of `Blocks`."""
    x, y = examples.x.reshape(len(examples.x), -1), examples.y
    rows, inputs = x.shape
    table = np.zeros((inputs + 1 + y.shape[1], _round_up(rows, width)))
    table[:inputs, :rows], table[inputs, :rows], table[inputs + 1 :, :rows] = x.T, 1, y.T
    return np.ascontiguousarray(table.reshape(len(table), -1, width).transpose(1, 0, 2))
