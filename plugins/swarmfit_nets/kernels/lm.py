"""The Levenberg-Marquardt loop, with and without Bayesian regularisation."""

from math import inf, nan
from typing import Any, NamedTuple

from swarmfit import kernel
from swarmfit_nets.kernels.lm_algebra import ONE, copy, either, fill, read, real
from swarmfit_nets.kernels.lm_passes import Blocks, Net, measure
from swarmfit_nets.kernels.lm_system import Sizes, Space, System
from swarmfit_nets.kernels.staging import flushing_denormals, loop, repeat, staged, when
from swarmfit_nets.kernels.values import DOUBLE, Memory, Value, Variable, at_least, at_most, builder, where

# The defaults of MATLAB's trainlm.
FIRST_DAMPING, DAMPING_FALL, DAMPING_RISE, MOST_DAMPING, LEAST_GRADIENT = 1e-3, 0.1, 10, 1e10, 1e-7
LEAST_DAMPING = 1e-20

BAYES_FALL, BAYES_RISE = 0.5, 3
"""Gentler than trainlm's, which wastes every other trial."""
WARM_UP = 10
"""Epochs before the evidence sets the decay. An untrained net takes the signal for noise, and decays to nothing."""
DECAY_FALL, DECAY_RISE = 0.1, 3
"""The furthest that the decay moves in an epoch."""
LEAST_DECAY, MOST_DECAY = 1e-14, 1e3
"""As shares of the largest curvature. Less is lost in rounding, and more changes nothing."""
CALM_GAIN, CALM_DRIFT, CALM_EPOCHS = 0.01, 0.05, 3
"""bayes ends when epochs in a row gain this share of one answer's loss, and the decay drifts by this share."""
ROUNDING = 1e-12


class LmRecipe(NamedTuple):
    """One net's settings, as float64. Losses and decays are on the scale of the summed loss."""

    bayes: Any
    entropy: Any
    epochs: Any
    goal: Any
    patience: Any
    least_decay: Any
    first_decay: Any
    answers: Any
    """Rows x outputs."""
    single_noise: Any
    """The share of the largest curvature that summing it in float32 may get wrong."""


def _train(
    shape: list[Any], sets: list[Any], workspace: list[Any], batch: list[Any], first: Value, last: Value, stop: Memory
) -> None:
    table, numbers, order = shape
    training, validation, extents = sets
    doubles, offsets, singles = workspace
    recipes, weights, epochs, history, recorded = batch
    net, sizes = Net(table, numbers[0], numbers[1]), read(Sizes, numbers + 2)
    space = Space(*(doubles + offset for offset in read(Space, offsets)))
    singles += 2 * offsets[len(Space._fields)]
    with flushing_denormals():
        system = System(net, Blocks(training, extents[0], extents[1]), sizes, space, singles, stop)
        for index in loop(last, first):
            own = weights + index * sizes.weights
            fill(space.trial, sizes.padded, 0)
            for i in loop(sizes.weights):
                space.trial[i] = own[order[i]]
            run = _Training(system, read(LmRecipe, recipes, index), Blocks(validation, extents[2], extents[3]))
            for _ in repeat(run.goes_on):
                run.step()
                with when((recorded > 0) & (run.epochs > 0)):
                    history[index * recorded + run.epochs - 1] = run.loss
            epochs[index], found = run.epochs, either(run.watching, space.best, space.weights)
            for i in loop(sizes.weights):
                own[order[i]] = where(run.loss < inf, found[i], nan)


class _Training:
    """Emits the training of one net, which starts from the trial weights."""

    def __init__(self, system: System, recipe: LmRecipe, validation: Blocks) -> None:
        self.system, self.space, self.recipe, self.validation = system, system.space, recipe, validation
        self.bayes, self.entropy = recipe.bayes > 0, where(recipe.entropy > 0, ONE, 0)
        self.watching = (recipe.patience > 0) & (validation.blocks > 0)
        self.damping, self.decay = Variable(real(FIRST_DAMPING)), Variable(recipe.first_decay)
        self.epochs, self.failures, self.calm, self.warm_up = Variable(0), Variable(0), Variable(0), Variable(WARM_UP)
        self.record, self.steepest = Variable(real(inf)), Variable(recipe.answers)
        self.loss = Variable(self._measure(self.space.trial, system.rows, real(inf)))
        self.moving = Variable(self.loss < inf)
        system.accept()
        copy(self.space.best, self.space.weights, system.sizes.padded)

    def goes_on(self) -> Value:
        recipe = self.recipe
        patient = ~self.watching | (_as_real(self.failures) < recipe.patience)
        unfinished = (_as_real(self.epochs) < recipe.epochs) & (self.loss > recipe.goal) & (self.calm < CALM_EPOCHS)
        return self.moving & patient & unfinished & self.system.wanted()

    def step(self) -> None:
        """One epoch: raise the damping until a step lowers the objective, and take it."""
        system, bayes, earlier_decay = self.system, self.bayes, self.decay.get()
        cushion = self.decay + where(bayes, 0, self.damping)
        system.linearise(self.entropy, self.decay > 0, cushion > self.recipe.single_noise * self.steepest)
        self.steepest.set(system.steepest())
        weighing = bayes & (self.epochs >= self.warm_up)
        with when(weighing):
            self._weigh_evidence()

        before = self._objective(self.loss, self.space.weights)
        # bayes also takes a step that changes nothing, as its decay may still be on the move.
        enough = before * where(bayes, real(1 + ROUNDING), 1)
        searching = Variable(bayes | (4 * system.squared_slope(self.decay.get()) >= LEAST_GRADIENT**2))
        self.moving.set(False)
        for _ in repeat(lambda: searching & (self.damping <= MOST_DAMPING) & system.wanted()):
            system.propose(self.decay.get(), self.damping.get())
            loss = self._measure(self.space.trial, system.rows, enough)
            after = self._objective(loss, self.space.trial)
            searching.set(~(after < enough))
            fall, rise = where(bayes, real(BAYES_FALL), DAMPING_FALL), where(bayes, real(BAYES_RISE), DAMPING_RISE)
            self.damping.set(at_least(self.damping * where(searching, rise, fall), LEAST_DAMPING))
            with when(~searching):
                system.accept()
                self.loss.set(loss)
                self.moving.set(True)
                self.epochs += 1
                self._watch()
                idle, drift = before - after < CALM_GAIN * before / self.recipe.answers, self.decay / earlier_decay - 1
                self.warm_up.set(where(idle, 0, self.warm_up))
                self.calm.set(where(weighing & idle & (drift * drift < CALM_DRIFT**2), self.calm + 1, 0))

    def _weigh_evidence(self) -> None:
        """MacKay's update: decay = noise x effective weights / |w|^2.

        The noise is loss / (answers - effective weights). Cross-entropy has none to estimate.
        """
        recipe, decay = self.recipe, self.decay.get()
        effective = self.system.effective_weights(decay)
        noise = where(self.entropy > 0, 1, self.loss / at_least(recipe.answers - effective, 1))
        wanted = noise * effective / self.system.squares(self.space.weights)
        bounded = where(wanted > 0, at_least(at_most(wanted, decay * DECAY_RISE), decay * DECAY_FALL), decay)
        least = at_least(recipe.least_decay, LEAST_DECAY * self.steepest)
        self.decay.set(at_least(at_most(bounded, MOST_DECAY * self.steepest), least))

    def _watch(self) -> None:
        """The starting weights never count as the best, or a search could fit them to the validation rows directly."""
        with when(self.watching):
            score = self._measure(self.space.weights, self.validation, self.record.get())
            self.failures.set(where(score < self.record, 0, self.failures + 1))
            with when(score < self.record):
                self.record.set(score)
                copy(self.space.best, self.space.weights, self.system.sizes.padded)

    def _measure(self, weights: Memory, rows: Blocks, limit: Value) -> Value:
        measure(self.system.net, self.entropy, weights, rows, self.system.spare, limit, self.space.loss)
        return self.space.loss[0]

    def _objective(self, loss: Value, weights: Memory) -> Value:
        return loss + self.decay * self.system.squares(weights)


def _as_real(count: Value) -> Value:
    return Value(builder().sitofp(count.raw, DOUBLE))


_staged_train = staged(_train)


@kernel()
def train(shape: Any, sets: Any, workspace: Any, batch: Any, first: int, last: int, stop: Any) -> None:
    """Train nets `first` to `last` of the batch in place, unless `stop[0]` is raised."""
    _staged_train((shape, sets, workspace, batch, first, last, stop))
