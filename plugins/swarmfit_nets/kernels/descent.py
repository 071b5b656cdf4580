"""The training loop of `sgd` and `adam`, and the kernels that Python calls.

The loop trains teams, one after another. A team is tiny nets with one in each lane, or one net whose settings
fill every lane. Either way its weights are a row of vectors, so stepping and stopping are written once.
"""

from collections.abc import Callable
from math import factorial, inf, nan, pi
from typing import Any, NamedTuple

from swarmfit import kernel
from swarmfit_nets.kernels.layers import layers_pass, predict_rows
from swarmfit_nets.kernels.passes import Data, Pass, draw
from swarmfit_nets.kernels.shallow import Shallow, shallow_pass
from swarmfit_nets.kernels.staging import cases, flushing_denormals, loop, repeat, staged, when
from swarmfit_nets.kernels.steps import Program
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, at_most, integer, splat, sqrt, where

TRAINERS = ("sgd", "adam")
SCHEDULES = ("constant", "linear", "cosine")
SECOND_DECAY, EPSILON = 0.999, 1e-8
"""Adam's usual constants."""


class DescentRecipe(NamedTuple):
    """The integers that all teams of a call share."""

    trainer: Any
    schedule: Any
    loss: Any
    terms: Any
    """What a row's loss is divided by."""
    batch: Any
    chunk: Any
    """The most rows in a pass."""
    length: Any
    """The floats in a team's weights: whole vectors, the last of them spare."""
    recorded: Any
    """The epochs that the history has room for."""
    passes: Any
    """How many to make before returning to Python, which then hears Ctrl-C."""


class Lanes(NamedTuple):
    """A team's settings and state: a vector each."""

    epochs: Any
    goal: Any
    patience: Any
    weight_decay: Any
    learning_rate: Any
    momentum: Any
    ran: Any
    """The epochs run, once the net has stopped, and until then 0."""
    loss: Any
    best: Any
    failures: Any
    first_fill: Any
    """How far Adam's first moment has grown from zero."""
    second_fill: Any


class Teams(NamedTuple):
    count: Any
    weights: Any
    """Teams x length: the start, and then the result."""
    lanes: Any
    """Teams x the fields of `Lanes` x lanes. The state starts at 0."""
    random: Any
    history: Any
    """Teams x recorded x the nets of a team."""
    progress: Any
    """The team, its epoch and its row from which to carry on."""
    work: Any
    """4 x length: the weights, the gradient and two moments."""


class Descent:
    """The staged training of one team."""

    def __init__(self, recipe: DescentRecipe, teams: Teams, team: Value) -> None:
        self.recipe = recipe
        self.result = teams.weights + team * recipe.length
        self.random = teams.random + team
        self.weights, self.gradient, self.first, self.second = (teams.work + k * recipe.length for k in range(4))
        fields = len(Lanes._fields)
        self.lanes = Lanes(*(teams.lanes + (team * fields + field) * LANES for field in range(fields)))

    def running(self) -> Value:
        return self.lanes.ran.vector().equals(0)

    def begin(self, training: Data) -> None:
        for at in loop(self.recipe.length, step=LANES):
            self.weights[at] = self.result.vector(at)
            self.gradient[at] = self.first[at] = self.second[at] = splat(0)
        for row in loop(training.rows):
            training.order[row] = row
        self.lanes.best[0] = splat(inf)

    def shuffle(self, training: Data) -> None:
        for row in loop(training.rows, start=1):
            other = draw(self.random, row + 1)
            training.order[row], training.order[other] = training.order[other], training.order[row]

    def job(self, data: Data, first: Value, end: Value, loss: Memory, learning: int, share: Value) -> Pass:
        rows, kind = at_most(end - first, self.recipe.chunk), self.recipe.loss
        return Pass(self.weights, data, first, rows, loss, kind, integer(learning), share, self.gradient, self.random)

    def step(self, elapsed: Value) -> None:
        """sgd: m = momentum m + g, w -= rate m. adam: w -= rate m / sqrt(v), with running means m of g and v of g^2."""
        lanes = self.lanes
        rate, momentum = Variable(lanes.learning_rate.vector()), lanes.momentum.vector()
        for schedule in cases(self.recipe.schedule, SCHEDULES):
            rate.set(rate * _remaining(schedule, elapsed / lanes.epochs.vector()))
        decay = 2 * lanes.weight_decay.vector()
        for trainer in cases(self.recipe.trainer, TRAINERS):
            if trainer == "adam":
                lanes.first_fill[0] = first_fill = _blend(lanes.first_fill.vector(), splat(1), momentum)
                lanes.second_fill[0] = second_fill = _blend(lanes.second_fill.vector(), splat(1), SECOND_DECAY)
                rate.set(rate * sqrt(second_fill) / first_fill)
                floor = EPSILON * sqrt(second_fill)
            for at in loop(self.recipe.length, step=LANES):
                weight = self.weights.vector(at)
                gradient = self.gradient.vector(at) + decay * weight
                if trainer == "sgd":
                    self.first[at] = move = momentum * self.first.vector(at) + gradient
                else:
                    self.first[at] = first = _blend(self.first.vector(at), gradient, momentum)
                    self.second[at] = second = _blend(self.second.vector(at), gradient * gradient, SECOND_DECAY)
                    move = first / (sqrt(second) + floor)
                self.weights[at] = weight - rate * move
                self.gradient[at] = splat(0)

    def stop(self, stopping: Value, epoch: Value) -> None:
        """With patience, the result already holds the best weights."""
        stopping &= self.running()
        with when(stopping.any()):
            self.keep(stopping & self.lanes.patience.vector().equals(0))
            self.lanes.ran[0] = where(stopping, splat(epoch.real()), self.lanes.ran.vector())

    def keep(self, keeping: Value, spoiled: bool = False) -> None:
        with when(keeping.any()):
            for at in loop(self.recipe.length, step=LANES):
                self.result[at] = where(keeping, nan if spoiled else self.weights.vector(at), self.result.vector(at))

    def judge_training(self, loss: Value, epoch: Value) -> None:
        """This precedes the epoch's last step, so that a full batch stops with the very weights that met the goal."""
        diverged = ~(loss < inf) & self.running()
        self.stop(diverged | (loss <= self.lanes.goal.vector()), epoch)
        self.keep(diverged, spoiled=True)

    def judge_validation(self, loss: Value, epoch: Value) -> None:
        lanes = self.lanes
        patience, better = lanes.patience.vector(), loss < lanes.best.vector()
        self.keep(better & (patience > 0) & self.running())
        lanes.best[0] = where(better, loss, lanes.best.vector())
        lanes.failures[0] = failures = where(better, 0, lanes.failures.vector() + 1)
        self.stop((patience > 0) & (failures >= patience), epoch)


def _trainer(run: Callable[[Any, Pass], None], nets: int) -> Callable[..., None]:
    def train(net: Any, recipe: DescentRecipe, teams: Teams, training: Data, validation: Data) -> None:
        team, epoch, row = progress = [Variable(teams.progress[k]) for k in range(3)]
        passes = Variable(recipe.passes)

        def unfinished() -> Value:
            return (team < teams.count) & (passes > 0)

        with flushing_denormals():
            for _ in repeat(unfinished):
                descent = Descent(recipe, teams, team)
                lanes = descent.lanes
                with when(row.equals(0) & epoch.equals(0)):
                    descent.begin(training)
                with when(row.equals(0) & (recipe.batch < training.rows)):
                    descent.shuffle(training)

                start = row // recipe.batch * recipe.batch
                end = at_most(start + recipe.batch, training.rows)
                job = descent.job(training, row.get(), end, lanes.loss, 1, 1 / ((end - start) * recipe.terms).real())
                run(net, job)
                row += job.rows
                passes += -1

                ended, number = row.equals(training.rows), epoch + 1
                with when(ended):
                    loss = _take(lanes.loss) / (training.rows * recipe.terms).real()
                    with when(epoch < recipe.recorded):
                        teams.history[(team * recipe.recorded + epoch) * nets] = loss if nets > 1 else loss.lane(0)
                    descent.judge_training(loss, number)
                with when(row.equals(end)):
                    descent.step(splat(epoch.real() + start.real() / training.rows.real()))
                with when(ended):
                    with when(validation.rows > 0):
                        for first in loop(validation.rows, step=recipe.chunk):
                            run(net, descent.job(validation, first, validation.rows, lanes.loss, 0, job.share))
                            passes += -1
                        descent.judge_validation(_take(lanes.loss), number)
                    descent.stop(lanes.epochs.vector() <= number.real(), number)
                    row.set(0)
                    epoch.set(number)
                    with when(~descent.running().any()):
                        team += 1
                        epoch.set(0)
        for k, value in enumerate(progress):
            teams.progress[k] = value

    return train


def _take(total: Memory) -> Value:
    value = total.vector()
    total[0] = splat(0)
    return value


def _blend(mean: Value, sample: Value, decay: Value | float) -> Value:
    return mean * decay + (1 - decay) * sample


def _remaining(schedule: str, elapsed: Value) -> Value | float:
    """The share of the learning rate that is left when this share of the training is over."""
    if schedule != "cosine":
        return 1 - elapsed if schedule == "linear" else 1
    square = elapsed * elapsed * -((pi / 2) ** 2)
    cosine = splat(1 / factorial(10))
    for power in (8, 6, 4, 2, 0):
        cosine = cosine * square + 1 / factorial(power)
    return cosine * cosine


_train_shallow = staged(_trainer(shallow_pass, LANES))
_train_layers = staged(_trainer(layers_pass, 1))
_predict = staged(predict_rows)


@kernel(fastmath=False)
def train_shallow(net: Shallow, recipe: DescentRecipe, teams: Teams, training: Data, validation: Data) -> None:
    _train_shallow((net, recipe, teams, training, validation))


@kernel(fastmath=False)
def train_layers(net: Program, recipe: DescentRecipe, teams: Teams, training: Data, validation: Data) -> None:
    _train_layers((net, recipe, teams, training, validation))


@kernel(fastmath=False)
def predict_layers(net: Program, weights: Any, data: Data, chunk: int, random: Any) -> None:
    _predict((net, weights, data, chunk, random))
