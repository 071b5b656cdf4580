"""The Levenberg-Marquardt loop, with and without Bayesian regularisation."""

from typing import Any, NamedTuple

from swarmfit import kernel
from swarmfit_nets.kernels.lm_algebra import ONE, copy, fill, real
from swarmfit_nets.kernels.lm_passes import Blocks, Net, measure
from swarmfit_nets.kernels.lm_system import Sizes, Space, System
from swarmfit_nets.kernels.staging import flushing_denormals, loop, repeat, staged, when
from swarmfit_nets.kernels.values import Memory, Value, Variable, at_least, at_most, where

# The defaults of MATLAB's trainlm.
FIRST_DAMPING, DAMPING_FALL, DAMPING_RISE, MOST_DAMPING, LEAST_GRADIENT = 1e-3, 0.1, 10, 1e10, 1e-7
LEAST_DAMPING = 1e-20
DOUBLE_NOISE = 1e-14
"""A decay below this share of the largest curvature would be lost in rounding."""


class Recipe(NamedTuple):
    """One net's settings, as float64. Losses and decays are on the scale of the summed loss."""

    bayes: Any
    entropy: Any
    epochs: Any
    goal: Any
    patience: Any
    decay: Any
    answers: Any
    """How many independent numbers the training rows give."""
    single_noise: Any
    """The share of the largest curvature that summing it in float32 may get wrong."""
    t0: Any
    t1: Any
    t2: Any
    t3: Any
    t4: Any
    t5: Any
    t6: Any
    t7: Any


def _train(
    shape: list[Any], sets: list[Any], workspace: list[Any], batch: list[Any], first: Value, last: Value, stop: Memory
) -> None:
    table, numbers, order, groups = shape
    training_data, validation_data, extents = sets
    doubles, offsets, singles = workspace
    recipes, weights, epochs, history, history_stride = batch
    net, sizes = Net(table, numbers[0], numbers[1]), Sizes(*(numbers[2 + i] for i in range(len(Sizes._fields))))
    training, validation = (
        Blocks(training_data, extents[0], extents[1]),
        Blocks(validation_data, extents[2], extents[3]),
    )
    space = Space(*(doubles + offsets[i] for i in range(len(Space._fields))))
    with flushing_denormals():
        system = System(net, training, sizes, space, singles, stop)
        for index in loop(last, first):
            own = weights + index * sizes.weights
            fill(space.trial, sizes.padded, 0)
            for i in loop(sizes.weights):
                space.trial[i] = own[order[i]]
            recipe = Recipe(*(recipes[index * len(Recipe._fields) + i] for i in range(len(Recipe._fields))))
            epochs[index], loss = _descend(system, recipe, validation, groups, history, index, history_stride)
            for i in loop(sizes.weights):
                own[order[i]] = where(loss < float("inf"), space.best[i], float("nan"))


def _descend(
    system: System, recipe: Recipe, validation: Blocks, groups: Memory, history: Memory, index: Value, stride: Value
) -> tuple[Value, Value]:
    """Train from `trial` into `best`. Gives the epochs that were run, and the last loss."""
    space, sizes = system.space, system.sizes
    bayes, entropy = recipe.bayes > 0, where(recipe.entropy > 0, ONE, 0)
    watching = (recipe.patience > 0) & (validation.blocks > 0)

    def loss_of(weights: Memory, rows: Blocks) -> Value:
        measure(system.net, entropy, weights, rows, system.spare, space.loss)
        return space.loss[0]

    def watch() -> None:
        with when(watching):
            score = loss_of(space.weights, validation)
            failures.set(where(score < record, 0, where(score > record, failures + 1, failures)))
            with when(score < record):
                record.set(score)
                copy(space.best, space.weights, sizes.padded)

    fill(space.decays, sizes.padded, where(bayes, at_least(recipe.decay, recipe.t0), recipe.decay))
    loss = Variable(loss_of(space.trial, system.rows))
    system.accept()
    copy(space.best, space.weights, sizes.padded)
    record, failures, damping = Variable(real(float("inf"))), Variable(real(0)), Variable(real(FIRST_DAMPING))
    epoch, count, steepest, calm = Variable(0), Variable(real(0)), Variable(recipe.answers), Variable(0)
    going = Variable(loss < float("inf"))
    watch()
    for _ in repeat(lambda: going & (count < recipe.epochs) & (loss > recipe.goal) & system.stop[0].equals(0)):
        cushion = space.decays[0] + where(bayes, 0, damping)
        system.linearise(entropy, space.decays[0] > 0, cushion > recipe.single_noise * steepest)
        steepest.set(system.steepest())
        with when(bayes & (count >= recipe.t1)):
            _weigh_evidence(system, recipe, groups, loss.get(), at_least(recipe.decay, DOUBLE_NOISE * steepest))
        before = loss + system.penalty(space.weights)
        searching = Variable(~(4 * system.squared_slope() < where(bayes, real(0), LEAST_GRADIENT**2)))
        going.set(False)
        for _ in repeat(lambda: searching & (damping <= MOST_DAMPING)):  # noqa: B023
            system.propose(damping.get())
            tried = loss_of(space.trial, system.rows)
            after = tried + system.penalty(space.trial)
            searching.set(~(after < before))
            fall, rise = where(bayes, recipe.t5, DAMPING_FALL), where(bayes, recipe.t6, DAMPING_RISE)
            damping.set(at_least(damping * where(searching, rise, fall), LEAST_DAMPING))
            with when(~searching):
                system.accept()
                loss.set(tried)
                with when(stride > 0):
                    history[index * stride + epoch] = tried
                epoch += 1
                count += 1
                watch()
                calm.set(where(bayes & (before - after < recipe.t7 * before / recipe.answers), calm + 1, 0))
                going.set(~(watching & (failures >= recipe.patience)) & (calm < 3))
    with when(~watching):
        copy(space.best, space.weights, sizes.padded)
    return epoch.get(), loss.get()


def _weigh_evidence(system: System, recipe: Recipe, groups: Memory, loss: Value, floor: Value) -> None:
    space, sizes = system.space, system.sizes
    determined = system.determined()
    counts, squares = space.evidence, space.evidence + sizes.groups
    count, square = Variable(real(0)), Variable(real(0))
    fill(counts, 2 * sizes.groups, 0)
    for i in loop(sizes.equations):
        counts[groups[i]] = counts[groups[i]] + determined[i]
        count += determined[i]
    for i in loop(sizes.weights):
        own = space.weights[i] * space.weights[i]
        squares[groups[i]] = squares[groups[i]] + own
        square += own
    noise = where(recipe.entropy > 0, 1, loss / at_least(recipe.answers - count, 1))
    for i in loop(sizes.padded):
        share = at_least(counts[groups[i]], 0) + recipe.t2
        wanted = noise * share / (squares[groups[i]] + recipe.t2 * square / count)
        old = space.decays[i]
        bounded = at_least(at_most(wanted, old * recipe.t3), old * recipe.t4)
        space.decays[i] = at_least(where(wanted > 0, bounded, old), floor)


_staged_train = staged(_train)


@kernel()
def train(shape: Any, sets: Any, workspace: Any, batch: Any, first: int, last: int, stop: Any) -> None:
    """Train nets `first` to `last` of the batch in place, unless `stop[0]` is raised."""
    _staged_train((shape, sets, workspace, batch, first, last, stop))
