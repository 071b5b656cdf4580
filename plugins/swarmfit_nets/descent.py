"""The trainers `sgd` and `adam`: sorts candidates into teams, and shares those among threads."""

from collections.abc import Callable
from functools import partial
from math import ceil
from operator import attrgetter
from threading import Event

import numpy as np

from swarmfit import Array, require_memory, thread_map
from swarmfit_nets.kernels import descent as kernels
from swarmfit_nets.kernels.activations import KINDS
from swarmfit_nets.kernels.losses import LOSSES
from swarmfit_nets.kernels.passes import Data
from swarmfit_nets.kernels.shallow import Shallow
from swarmfit_nets.kernels.values import LANES
from swarmfit_nets.layout import aligned, lay_out
from swarmfit_nets.pretraining import pretrain
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Outcome, Settings, Task

SHALLOW_WORK = 2500
"""The most weights x rows for which nets share vectors. A lone net then wastes seven lanes, but only on tiny work."""
CALL_WORK = 2**30
"""Multiply-adds of the forward pass between returns to Python: a few tenths of a second."""
SHIFT_WORK = 2**19
"""The least that is worth handing to another thread."""

_shared = attrgetter("trainer", "loss", "batch_size", "schedule", "flips")
_own = attrgetter(*kernels.Lanes._fields[: kernels.Lanes._fields.index("ran")])


def train(task: Task) -> Outcome:
    distinct = {id(each): each for each in task.settings}
    if any(each.pretrain_epochs for each in distinct.values()):
        task = task._replace(weights=pretrain(task, train))
    count, longest = len(task.weights), max(each.epochs for each in distinct.values())
    require_memory(12.0 * count * longest * task.history, "The loss of every epoch", "Use fewer epochs.")
    outcome = Outcome(task.weights.copy(), np.zeros(count, int), np.zeros((count, longest)) if task.history else None)

    groups: dict[object, list[int]] = {}
    homes = {key: groups.setdefault(_shared(each) if each.epochs else None, []) for key, each in distinct.items()}
    for place, each in enumerate(task.settings):
        homes[id(each)].append(place)
    groups.pop(None, None)

    training, validation = _data(task.training), _data(task.validation or Examples(np.zeros(0), np.zeros(0)))
    abandoned = Event()
    shifts = [
        shift
        for places in groups.values()
        for shift in _Group(task, task.settings[places[0]], training, validation, outcome).shifts(places, abandoned)
    ]
    try:
        thread_map(lambda shift: shift(), shifts, task.jobs)
    finally:
        abandoned.set()  # after Ctrl-C, the other threads must not finish their nets
    outcome.weights[~np.isfinite(outcome.weights).all(1)] = np.nan
    return outcome


class _Group:
    """Candidates that one kernel call can train. Which kernel never depends on their number, nor do the results."""

    def __init__(self, task: Task, settings: Settings, training: Data, validation: Data, outcome: Outcome) -> None:
        self.task, self.training, self.validation, self.outcome = task, training, validation, outcome
        stack, rows = task.stack, training.rows
        batch = min(settings.batch_size or rows, rows)
        self.layout = None if batch == rows and _is_shallow(stack, rows) else lay_out(stack, settings.flips)
        self.nets = 1 if self.layout else LANES
        chunk = self.layout.chunk if self.layout else rows
        output = stack.weighted[-1][0].activation
        self.recipe = kernels.Recipe(
            trainer=kernels.TRAINERS.index(settings.trainer),
            schedule=kernels.SCHEDULES.index(settings.schedule),
            loss=LOSSES.index((output, settings.loss)),
            terms=1 if output == "softmax" else stack.outputs,
            batch=batch,
            chunk=chunk,
            length=(ceil(stack.size * self.nets / LANES) + 1) * LANES,
            recorded=0 if outcome.history is None else outcome.history.shape[1],
            passes=1 + CALL_WORK // (self.nets * (stack.multiplies + 32) * max(min(chunk, batch), 4 * LANES)),
        )
        self.team_work = self.nets * (stack.multiplies + 32) * rows * settings.epochs

    def shifts(self, places: list[int], abandoned: Event) -> list[Callable[[], None]]:
        """A shift for each thread if teams are quick, and several if they are slow, since some may stop early."""
        teams, jobs = ceil(len(places) / self.nets), self.task.jobs
        work = teams * self.team_work
        count = min(teams, 1 if jobs == 1 or work < 2 * SHIFT_WORK else jobs * ceil(work / (jobs * 64 * SHIFT_WORK)))
        ends = [teams * shift // count * self.nets for shift in range(count + 1)]
        return [partial(self._train, places[a:b], abandoned) for a, b in zip(ends, ends[1:], strict=False)]

    def _train(self, places: list[int], abandoned: Event) -> None:
        task, recipe, nets, stack = self.task, self.recipe, self.nets, self.task.stack
        count = ceil(len(places) / nets)
        filled = places + places[-1:] * (count * nets - len(places))

        settings = np.array([_own(task.settings[place]) for place in filled], np.float32).reshape(count, nets, -1)
        lanes = np.zeros((count, len(kernels.Lanes._fields), LANES), np.float32)
        lanes[:, : settings.shape[2]] = settings.transpose(0, 2, 1)
        named = kernels.Lanes(*lanes.transpose(1, 0, 2))
        validation = self.validation
        if not (validation.rows and named.patience.any()):
            named.patience[:], validation = 0, validation._replace(rows=0)

        weights = np.zeros((count, recipe.length // nets, nets), np.float32)
        with np.errstate(over="ignore"):
            weights[:, : stack.size] = task.weights[filled].reshape(count, nets, -1).transpose(0, 2, 1)
        history = np.zeros((count, recipe.recorded, nets), np.float32)
        random = np.asarray(task.seeds, np.uint64)[filled[::nets]].view(np.int64)
        teams = kernels.Teams(count, weights, lanes, random, history, np.zeros(3, np.int64), aligned(4 * recipe.length))
        training = self.training._replace(order=self.training.order.copy())

        if self.layout:
            call = partial(kernels.train_layers, self.layout.program())
        else:
            layer, (hidden, inputs) = stack.weighted[0]
            work = aligned(recipe.chunk * (hidden + 1) * LANES)
            call = partial(kernels.train_shallow, Shallow(inputs, hidden, KINDS.index(layer.activation), work))
        while teams.progress[0] < count and not abandoned.is_set():
            call(recipe, teams, training, validation)

        def by_net(values: Array) -> Array:
            return values.transpose(0, 2, 1).reshape(count * nets, -1)[: len(places)]

        self.outcome.weights[places] = by_net(weights[:, : stack.size])
        self.outcome.epochs[places] = named.ran[:, :nets].ravel()[: len(places)]
        if self.outcome.history is not None:
            self.outcome.history[places] = by_net(history)


def _is_shallow(stack: Stack, rows: int) -> bool:
    dense = len(stack.layers) == 2 and isinstance(stack.layers[0], Dense) and len(stack.input_shape) == 1
    return dense and stack.outputs == 1 and stack.size * rows <= SHALLOW_WORK


def _data(examples: Examples) -> Data:
    x, y = (np.require(values, np.float32, "CW").reshape(-1) for values in examples)
    return Data(x, y, np.arange(len(examples.x), dtype=np.int32), len(examples.x))
