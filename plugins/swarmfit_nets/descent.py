"""The trainers `sgd` and `adam`: sorts candidates into teams, and shares those among threads."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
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
from swarmfit_nets.layout import aligned, flat_floats, lay_out
from swarmfit_nets.pretraining import pretrain
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Outcome, Settings, Task

SHALLOW_WORK, SHALLOW_CHUNK = 900, 64
"""The most weights x rows in a step for which nets share vectors. A lone net then wastes the other lanes."""
CALL_WORK = 2**30
"""Multiply-adds of the forward pass between returns to Python: a few tenths of a second."""
ROW_WORK = 32
"""What any row costs beside its multiply-adds."""
SHIFT_WORK = 2**19
"""The least that is worth handing to another thread."""
NO_ROWS = Examples(np.zeros(0), np.zeros(0))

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

    training, validation = _data(task.training, task.stack), _data(task.validation or NO_ROWS, task.stack)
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
        self.layout = None if _is_shallow(stack, batch) else lay_out(stack, settings.flips)
        self.nets = 1 if self.layout else LANES
        chunk = self.layout.chunk if self.layout else SHALLOW_CHUNK
        if batch > chunk:  # even passes, since a short one at the end would cost nearly as much as the others
            chunk = 2 * LANES * ceil(batch / ceil(batch / chunk) / (2 * LANES))
        output = stack.weighted[-1][0].activation
        row_work = self.nets * (stack.multiplies + ROW_WORK)
        self.recipe = kernels.DescentRecipe(
            trainer=kernels.TRAINERS.index(settings.trainer),
            schedule=kernels.SCHEDULES.index(settings.schedule),
            loss=LOSSES.index((output, settings.loss)),
            terms=1 if output == "softmax" else stack.outputs,
            batch=batch,
            chunk=chunk,
            length=(ceil(stack.size * self.nets / LANES) + 1) * LANES,
            recorded=0 if outcome.history is None else outcome.history.shape[1],
            passes=1 + CALL_WORK // (row_work * max(min(chunk, batch), 4 * LANES)),
        )
        self.team_work = row_work * rows * settings.epochs

    def shifts(self, places: list[int], abandoned: Event) -> list[Callable[[], None]]:
        """A shift for each thread if teams are quick, and several if they are slow, since some may stop early."""
        teams, jobs = ceil(len(places) / self.nets), self.task.jobs
        work = teams * self.team_work
        count = min(teams, 1 if jobs == 1 or work < 2 * SHIFT_WORK else jobs * ceil(work / (jobs * 64 * SHIFT_WORK)))
        ends = [teams * shift // count * self.nets for shift in range(count + 1)]
        return [partial(self._train, places[a:b], abandoned) for a, b in pairwise(ends)]

    def _train(self, places: list[int], abandoned: Event) -> None:
        task, recipe, nets, stack = self.task, self.recipe, self.nets, self.task.stack
        count = ceil(len(places) / nets)
        filled = places + places[-1:] * (count * nets - len(places))

        def by_team(values: Array, length: int, lanes: int) -> Array:
            packed = np.zeros((count, length, lanes), np.float32)
            with np.errstate(over="ignore"):  # what float32 cannot hold diverges
                packed[:, : values.shape[1]] = values.reshape(count, nets, -1).transpose(0, 2, 1)
            return packed

        settings = np.array([_own(task.settings[place]) for place in filled], float)
        lanes = by_team(settings, len(kernels.Lanes._fields), LANES)
        named = kernels.Lanes(*lanes.transpose(1, 0, 2))
        validation = self.validation
        if not (validation.rows and named.patience.any()):
            named.patience[:], validation = 0, validation._replace(rows=0)

        weights = by_team(task.weights[filled], recipe.length // nets, nets)
        history = np.zeros((count, recipe.recorded, nets), np.float32)
        # Nets that share vectors share their rows too, so the order of those cannot depend on any one seed.
        random = np.asarray(task.seeds, np.uint64)[places].view(np.int64) if self.layout else np.zeros(count, np.int64)
        teams = kernels.Teams(count, weights, lanes, random, history, np.zeros(3, np.int64), aligned(4 * recipe.length))
        training = self.training._replace(order=self.training.order.copy())

        if self.layout:
            call = partial(kernels.train_layers, self.layout.program())
        else:
            layer, (hidden, inputs) = stack.weighted[0]
            work = aligned(recipe.chunk * ((hidden + 1) * LANES + inputs))
            call = partial(kernels.train_shallow, Shallow(inputs, hidden, KINDS.index(layer.activation), work))
        while teams.progress[0] < count and not abandoned.is_set():
            call(recipe, teams, training, validation)

        def by_net(values: Array) -> Array:
            return values.transpose(0, 2, 1).reshape(count * nets, -1)[: len(places)]

        self.outcome.weights[places] = by_net(weights[:, : stack.size])
        self.outcome.epochs[places] = named.ran[:, :nets].ravel()[: len(places)]
        if self.outcome.history is not None:
            self.outcome.history[places] = by_net(history)


def _is_shallow(stack: Stack, batch: int) -> bool:
    dense = len(stack.layers) == 2 and isinstance(stack.layers[0], Dense) and len(stack.input_shape) == 1
    return dense and stack.outputs == 1 and stack.size * batch <= SHALLOW_WORK


def _data(examples: Examples, stack: Stack) -> Data:
    """The kernels check no bounds, so the shapes are checked here."""
    rows = len(examples.x)
    x, y = examples.x.reshape(rows, *stack.input_shape), examples.y.reshape(rows, stack.outputs)
    return Data(flat_floats(x), flat_floats(y), np.arange(rows, dtype=np.int32), rows)
