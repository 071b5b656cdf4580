"""lm and bayes beside JAX and torch-levenberg-marquardt, which train in float32 and solve the smaller system.

A step solves for new weights, and takes them if they are better; an epoch ends with a step that is taken. JAX runs a
fixed number of steps, compiled as a whole and mapped over the nets. We then train each net, in float64, for as many
epochs as JAX completed, so both do the same training. JAX is not charged for steps after its last epoch, nor PyTorch
for any step that it would not take. Compiling is not timed.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch_levenberg_marquardt as tlm
from jax.flatten_util import ravel_pytree
from jax.scipy.linalg import cho_factor, cho_solve, solve_triangular

from benchmarks.measuring import Row, cpu_seconds
from swarmfit_nets import lm
from swarmfit_nets.kernels.lm import BAYES_FALL, BAYES_RISE, WARM_UP
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Settings, Task

TORCH = "torch-levenberg-marquardt"

# The CPU clock lags for a thread that is still running, so JAX's own worker would be charged too little.
jax.config.update("jax_cpu_enable_async_dispatch", False)


class Case(NamedTuple):
    trainer: str
    sizes: tuple[int, ...]
    rows: int
    nets: int
    goal: str = "2x"

    def __str__(self) -> str:
        nets = "one net" if self.nets == 1 else f"{self.nets} nets"
        return f"{self.trainer}, {'-'.join(map(str, self.sizes))}, {self.rows:,} rows, {nets}"

    @property
    def stack(self) -> Stack:
        return Stack(self.sizes[:1], (*(Dense(n, "tanh") for n in self.sizes[1:-1]), Dense(self.sizes[-1], "linear")))

    @property
    def steps(self) -> int:
        """bayes gets enough to weigh the evidence in most of them."""
        return 4 * WARM_UP if self.trainer == "bayes" else 10

    @property
    def repeats(self) -> int:
        return int(np.clip(1e6 / (self.rows * self.stack.size), 1, 30))

    def examples(self) -> Examples:
        random = np.random.default_rng(0)
        x = random.uniform(-1, 1, (self.rows, self.sizes[0]))
        waves = np.sin(x @ random.normal(0, 3 / self.sizes[0] ** 0.5, (self.sizes[0], self.sizes[-1])))
        return Examples(x, waves + random.normal(0, 0.1, waves.shape))


CASES = [
    Case("lm", (13, 27, 1), 36, 40, "8x, aiming at 15x"),
    Case("lm", (13, 27, 1), 36, 1),
    Case("lm", (1, 4, 1), 20, 100),
    Case("lm", (1, 4, 1), 20, 1),
    Case("lm", (4, 10, 10, 10, 1), 100, 10),
    Case("lm", (4, 10, 10, 10, 1), 2000, 1),
    Case("lm", (6, 12, 4), 20, 40),
    Case("lm", (6, 12, 4), 1000, 4),
    Case("lm", (8, 16, 1), 1000, 1),
    Case("lm", (8, 16, 1), 1000, 10),
    Case("lm", (8, 16, 1), 100_000, 1),
    Case("lm", (1, 8, 1), 100_000, 1),
    Case("lm", (30, 40, 1), 600, 1),
    Case("lm", (30, 40, 1), 3000, 1),
    Case("bayes", (1, 8, 1), 30, 40),
    Case("bayes", (13, 27, 1), 100, 4),
    Case("bayes", (8, 16, 1), 1000, 1),
]


def ours(case: Case, epochs: Sequence[int], jobs: int = 1, clock: Callable[[], float] = time.process_time) -> float:
    stack, seeds = case.stack, np.arange(case.nets)
    settings = {count: Settings(case.trainer, count) for count in epochs}
    task = Task(stack, stack.start(seeds), [settings[count] for count in epochs], seeds, case.examples(), jobs=jobs)
    ran = lm.train(task).epochs.sum()  # fewer, if a net converges sooner in float64
    return cpu_seconds(lambda: lm.train(task), max(3, case.repeats), clock) * sum(epochs) / ran


def with_jax(case: Case) -> tuple[float, list[int]]:
    """Its seconds, and the epochs that each net completed."""
    stack, bayes = case.stack, case.trainer == "bayes"
    x, y = (jnp.asarray(values, jnp.float32) for values in case.examples())
    starts = jnp.asarray(stack.start(np.arange(case.nets)), jnp.float32)
    unravel = ravel_pytree(stack.split(starts[0]))[1]
    by_rows = y.size < stack.size
    identity = jnp.eye(min(y.size, stack.size))

    def answer(layers, x):
        for weight, bias in layers[:-1]:
            x = jnp.tanh(x @ weight.T + bias)
        return x @ layers[-1][0].T + layers[-1][1]

    def fit(start, x, y):
        def errors(weights):
            return (y - answer(unravel(weights), x)).ravel()

        def linearise(weights, e, decay, step):
            parts = jax.tree.leaves(jax.vmap(jax.jacrev(answer), (None, 0))(unravel(weights), x))
            jacobian = jnp.concatenate([part.reshape(y.size, -1) for part in parts], 1)
            gram = jacobian @ jacobian.T if by_rows else jacobian.T @ jacobian

            def evidence():
                inverse = solve_triangular(jnp.linalg.cholesky(gram + decay * identity), identity, lower=True)
                effective = len(identity) - decay * jnp.square(inverse).sum()
                return e @ e / jnp.maximum(y.size - effective, 1) * effective / (weights @ weights)

            weighed = jax.lax.cond(step >= 1.5 * WARM_UP, evidence, lambda: decay) if bayes else decay
            return gram, jacobian if by_rows else e @ jacobian, weighed

        def step(number, state):
            weights, e, damping, decay, system, epochs, last = state
            if system is None:  # under vmap a condition would run both its branches
                gram, side, decay = linearise(weights, e, decay, number)
            else:
                system = jax.lax.cond(last == number, lambda: linearise(weights, e, decay, number), lambda: system)
                gram, side, decay = system
            factor = cho_factor(gram + (damping + decay) * identity)
            if by_rows:
                shrunk = decay / (damping + decay) * weights
                trial = weights - shrunk + cho_solve(factor, e + side @ shrunk if bayes else e) @ side
            else:
                trial = weights + cho_solve(factor, side - decay * weights)
            left = errors(trial)
            better = left @ left + decay * trial @ trial < e @ e + decay * weights @ weights
            damping *= jnp.where(better, *((BAYES_FALL, BAYES_RISE) if bayes else (0.1, 10)))
            counts = better & (e @ e > 1e-9)  # below that, float32 only stirs its rounding
            taken = jnp.where(better, trial, weights), jnp.where(better, left, e)
            return *taken, damping, decay, system, epochs + counts, jnp.where(counts, number + 1, last)

        e, decay = errors(start), jnp.float32(lm.FIRST_DECAY * case.sizes[0] ** 2 * bayes)
        shapes = jax.eval_shape(linearise, start, e, decay, 0) if case.nets == 1 else None
        first = start, e, jnp.float32(1e-3), decay, jax.tree.map(jnp.zeros_like, shapes), 0, 0
        weights, *_, epochs, last = jax.lax.fori_loop(0, case.steps, step, first)
        return weights, epochs, last

    compiled = jax.jit(jax.vmap(fit, (0, None, None)) if case.nets > 1 else fit)
    starts = starts if case.nets > 1 else starts[0]
    _, epochs, last = compiled(starts, x, y)
    seconds = cpu_seconds(lambda: jax.block_until_ready(compiled(starts, x, y)), case.repeats)
    return seconds * float(last.mean()) / case.steps, np.ravel(epochs).tolist()


def with_torch(case: Case) -> float:
    """The seconds of one step of one net."""
    x, y = (torch.tensor(values, dtype=torch.float32) for values in case.examples())
    torch.manual_seed(0)
    layers = [part for sizes in pairwise(case.sizes) for part in (torch.nn.Linear(*sizes), torch.nn.Tanh())]
    net = torch.nn.Sequential(*layers[:-1])
    module = tlm.training.LevenbergMarquardtModule(net, attempts_per_step=1, solve_method="cholesky")
    return cpu_seconds(lambda: module.training_step(x, y), 1 if case.rows > 2000 else 5)


def measure() -> Iterator[Row]:
    for case in (CASES[0]._replace(nets=400), CASES[9]):
        one, two = (1e3 * ours(case, [5] * case.nets, jobs, time.perf_counter) / case.nets for jobs in (1, 2))
        yield Row(f"Two cores: {case}", "ms a net", two, "swarmfit on one", one, "1.7x")
    for case in CASES:
        (seconds, epochs), scale = with_jax(case), 1e3 / case.nets
        own, peers = scale * ours(case, epochs), {"JAX": scale * seconds}
        if case.trainer == "lm":
            peers[TORCH] = scale * sum(epochs) * with_torch(case)
        fastest = min(peers, key=peers.get)
        yield Row(str(case), "ms a net", own, fastest, peers[fastest], case.goal, f"{np.mean(epochs):.3g} epochs")
        if case is CASES[0]:
            yield Row(str(case), "ms a net", own, TORCH, peers[TORCH], "80x")
