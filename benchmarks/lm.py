"""lm and bayes beside JAX and torch-levenberg-marquardt, in the time of ten epochs of one net.

The peers train in float32 and solve the smaller system by Cholesky. JAX compiles the whole training and maps it over
the nets. An epoch of either is one trial step, taken or not, while ours retries until it takes one, so the work favours
them. Ours is in float64, and is scaled up where a net converges in under ten epochs. Compiling is not timed.
"""

import time
from collections.abc import Callable, Iterator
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
from swarmfit_nets.kernels.lm import WARM_UP
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Settings, Task

EPOCHS = 10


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
    def epochs(self) -> int:
        """Enough for bayes to weigh the evidence in most of them, and for a call to outlast its overhead."""
        return 4 * WARM_UP if self.trainer == "bayes" else 3 if self.rows * self.stack.size > 1e7 else EPOCHS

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


def ours(case: Case, jobs: int = 1, clock: Callable[[], float] = time.process_time) -> float:
    stack, seeds = case.stack, np.arange(case.nets)
    settings = [Settings(case.trainer, case.epochs, goal=1e-14)] * case.nets
    task = Task(stack, stack.start(seeds), settings, seeds, case.examples(), jobs=jobs)
    repeats = 3 if case.rows * stack.size > 1e5 else 30
    return cpu_seconds(lambda: lm.train(task), repeats, clock) / lm.train(task).epochs.sum()


def with_jax(case: Case) -> float:
    stack = case.stack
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

        def step(epoch, state):
            weights, e, damping, decay = state
            parts = jax.tree.leaves(jax.vmap(jax.jacrev(answer), (None, 0))(unravel(weights), x))
            jacobian = jnp.concatenate([part.reshape(y.size, -1) for part in parts], 1)
            gram = jacobian @ jacobian.T if by_rows else jacobian.T @ jacobian

            def evidence():
                inverse = solve_triangular(jnp.linalg.cholesky(gram + decay * identity), identity, lower=True)
                effective = len(identity) - decay * jnp.square(inverse).sum()
                return e @ e / jnp.maximum(y.size - effective, 1) * effective / (weights @ weights)

            bayes = case.trainer == "bayes"
            decay = jax.lax.cond(epoch >= WARM_UP, evidence, lambda: decay) if bayes else decay
            factor = cho_factor(gram + (damping + decay) * identity)
            if by_rows:
                shrunk = decay / (damping + decay) * weights
                trial = weights - shrunk + cho_solve(factor, e + jacobian @ shrunk if bayes else e) @ jacobian
            else:
                trial = weights + cho_solve(factor, e @ jacobian - decay * weights)
            left = errors(trial)
            better = left @ left + decay * trial @ trial < e @ e + decay * weights @ weights
            taken = jnp.where(better, trial, weights), jnp.where(better, left, e)
            return *taken, damping * jnp.where(better, 0.1, 10), decay

        first = start, errors(start), jnp.float32(1e-3), jnp.float32(0.1 * (case.trainer == "bayes"))
        return jax.lax.fori_loop(0, case.epochs, step, first)[0]

    compiled = jax.jit(jax.vmap(fit, (0, None, None)) if case.nets > 1 else fit)
    starts = starts if case.nets > 1 else starts[0]
    repeats = 1 if case.rows * stack.size > 1e6 else 3 if case.rows * stack.size > 1e5 else 20
    return cpu_seconds(lambda: compiled(starts, x, y).block_until_ready(), repeats) / (case.nets * case.epochs)


def with_torch(case: Case) -> float:
    x, y = (torch.tensor(values, dtype=torch.float32) for values in case.examples())
    torch.manual_seed(0)
    layers = [part for sizes in pairwise(case.sizes) for part in (torch.nn.Linear(*sizes), torch.nn.Tanh())]
    net = torch.nn.Sequential(*layers[:-1])
    module = tlm.training.LevenbergMarquardtModule(net, attempts_per_step=1, solve_method="cholesky")
    return cpu_seconds(lambda: module.training_step(x, y), 1 if case.rows > 2000 else 5)


def measure() -> Iterator[Row]:
    unit, scale = f"ms a net and {EPOCHS} epochs", 1e3 * EPOCHS
    for case in (CASES[0]._replace(nets=400), CASES[9]):
        one, two = (scale * ours(case, jobs, time.perf_counter) for jobs in (1, 2))
        yield Row(f"Two cores: {case}", unit, two, "swarmfit on one", one, "1.7x")
    torch_name = "torch-levenberg-marquardt"
    yield Row(str(CASES[0]), unit, scale * ours(CASES[0]), torch_name, scale * with_torch(CASES[0]), "80x")
    for case in CASES:
        peers = {"JAX": with_jax} | ({torch_name: with_torch} if case.trainer == "lm" else {})
        (fastest, name), *others = sorted((scale * peer(case), name) for name, peer in peers.items())
        note = "; ".join(f"{other} {theirs:,.1f} ms" for theirs, other in others)
        yield Row(str(case), unit, scale * ours(case), name, fastest, case.goal, note)
