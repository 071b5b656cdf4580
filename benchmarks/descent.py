"""sgd and adam on dense nets, beside the fastest of JAX, PyTorch and scikit-learn. All train in float32.

Every peer shuffles its rows in each epoch, as we do. JAX compiles the whole training and maps it over the nets. PyTorch
trains the nets as one batched product with a fused optimizer, and scikit-learn trains one net for all. Those two are
slow on small steps, so they are timed on fewer epochs and scaled up. Compiling is not timed.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.arithmetic import peak, share_of_peak
from benchmarks.measuring import Row, cpu_seconds
from swarmfit_nets import descent
from swarmfit_nets.kernels.values import LANES
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Settings, Task

RATE, MOMENTUM = 0.003, 0.9
SLOW_STEPS = 300

jax.config.update("jax_cpu_enable_async_dispatch", False)  # see lm.py


class Case(NamedTuple):
    sizes: tuple[int, ...]
    hidden: str
    output: str
    rows: int
    batch: int
    trainer: str
    nets: int
    epochs: int
    goal: str = "2x, or 70% of peak"

    def __str__(self) -> str:
        batch = "full batch" if self.batch == self.rows else f"batch {self.batch}"
        shape = "-".join(map(str, self.sizes))
        return f"{self.trainer}, {shape}, {self.rows:,} rows, {batch}, nets x epochs {self.nets} x {self.epochs}"

    @property
    def stack(self) -> Stack:
        hidden = (Dense(units, self.hidden) for units in self.sizes[1:-1])
        return Stack(self.sizes[:1], (*hidden, Dense(self.sizes[-1], self.output)))

    @property
    def slow_epochs(self) -> int:
        return max(1, min(self.epochs, SLOW_STEPS * self.batch // self.rows))


CASES = [
    Case((1, 8, 1), "sigmoid", "sigmoid", 18, 18, "sgd", 100, 1000, "4x, aiming at 8x"),
    Case((1, 4, 1), "tanh", "linear", 20, 20, "sgd", 1, 10_000),
    Case((2, 9, 1), "tanh", "linear", 64, 64, "adam", 1, 5000),
    Case((1, 4, 1), "tanh", "linear", 100_000, 100_000, "sgd", 1, 20),
    Case((1, 4, 1), "tanh", "linear", 100_000, 200, "adam", 1, 5),
    Case((3, 6, 2), "sigmoid", "linear", 20, 20, "sgd", 100, 200),
    Case((13, 27, 1), "tanh", "linear", 58, 58, "adam", 40, 100),
    Case((8, 32, 32, 1), "relu", "linear", 1024, 32, "adam", 20, 5),
    Case((20, 64, 64, 64, 64, 5), "tanh", "linear", 10_240, 128, "adam", 1, 2),
    Case((1, 4, 1), "tanh", "linear", 1000, 1, "sgd", 64, 5),
    Case((64, 32, 10), "relu", "softmax", 1800, 10, "sgd", 1, 10),
    Case((100, 256, 256, 10), "relu", "softmax", 5000, 5000, "sgd", 1, 2),
    Case((784, 128, 10), "relu", "softmax", 300, 1, "sgd", 1, 1),
    Case((784, 128, 10), "relu", "softmax", 10_240, 32, "adam", 1, 1),
    Case((784, 128, 10), "relu", "softmax", 10_240, 256, "sgd", 1, 1),
]


def examples(case: Case) -> Examples:
    random, outputs = np.random.default_rng(0), case.sizes[-1]
    x = random.uniform(-1, 1, (case.rows, case.sizes[0]))
    classes = case.output == "softmax"
    y = np.eye(outputs)[random.integers(outputs, size=case.rows)] if classes else random.random((case.rows, outputs))
    return Examples(x.astype(np.float32), y.astype(np.float32))


def starts(case: Case) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each layer's weight as nets x inputs x outputs, and its bias as nets x 1 x outputs."""
    layers = case.stack.split(case.stack.start(np.arange(case.nets)).astype(np.float32))
    return [(weight.transpose(0, 2, 1).copy(), bias[:, None].copy()) for weight, bias in layers]


def ours(case: Case, data: Examples, jobs: int = 1, clock: Callable[[], float] = time.process_time) -> float:
    stack, seeds = case.stack, np.arange(case.nets)
    loss = "cross_entropy" if case.output == "softmax" else "squared"
    settings = Settings(case.trainer, case.epochs, loss, learning_rate=RATE, momentum=MOMENTUM, batch_size=case.batch)
    task = Task(stack, stack.start(seeds), [settings] * case.nets, seeds, data, jobs=jobs)
    assert (descent.train(task).epochs == case.epochs).all()
    return cpu_seconds(lambda: descent.train(task), clock=clock)


def with_jax(case: Case, data: Examples) -> float:
    functions = {"sigmoid": jax.nn.sigmoid, "tanh": jnp.tanh, "relu": jax.nn.relu, "linear": lambda z: z}

    def loss(layers, x, y):
        for weight, bias in layers[:-1]:
            x = functions[case.hidden](x @ weight + bias)
        z = x @ layers[-1][0] + layers[-1][1]
        if case.output == "softmax":
            return -(y * jax.nn.log_softmax(z)).sum(1).mean()
        return jnp.square(functions[case.output](z) - y).mean()

    def step(state, x, y):
        layers, first, second, count = state
        gradient, count = jax.grad(loss)(layers, x, y), count + 1
        if case.trainer == "sgd":
            first = jax.tree.map(lambda m, g: MOMENTUM * m + g, first, gradient)
            return jax.tree.map(lambda w, m: w - RATE * m, layers, first), first, second, count
        first = jax.tree.map(lambda m, g: MOMENTUM * m + (1 - MOMENTUM) * g, first, gradient)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, gradient)
        rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - MOMENTUM**count)
        layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, first, second)
        return layers, first, second, count

    def fit(layers, orders, x, y):
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = layers, zeros, zeros, 0.0
        if case.batch == case.rows:
            return jax.lax.fori_loop(0, case.epochs, lambda _, state: step(state, x, y), state)[0]
        return jax.lax.scan(lambda state, rows: (step(state, x[rows], y[rows]), None), state, orders)[0][0]

    layers, (x, y) = jax.tree.map(jnp.asarray, starts(case)), map(jnp.asarray, data)
    layers = layers if case.nets > 1 else jax.tree.map(lambda values: values[0], layers)
    compiled = jax.jit(jax.vmap(fit, (0, None, None, None)) if case.nets > 1 else fit)

    def run():
        # NumPy shuffles much faster than jax.random does, and the nets share one order.
        random = np.random.default_rng(0)
        orders = [random.permutation(case.rows) for _ in range(case.epochs if case.batch < case.rows else 1)]
        jax.block_until_ready(compiled(layers, np.reshape(orders, (-1, case.batch)), x, y))

    return cpu_seconds(run, 3)


def with_torch(case: Case, data: Examples) -> float:
    functions = {"sigmoid": torch.sigmoid, "tanh": torch.tanh, "relu": torch.relu, "linear": lambda z: z}
    x, y = map(torch.from_numpy, data)
    layers = [[torch.from_numpy(values).squeeze(0).requires_grad_() for values in layer] for layer in starts(case)]
    parameters = [values for layer in layers for values in layer]
    if case.trainer == "sgd":
        optimizer = torch.optim.SGD(parameters, RATE, MOMENTUM, fused=True)
    else:
        optimizer = torch.optim.Adam(parameters, RATE, fused=True)

    def run():
        for _ in range(case.slow_epochs):
            for rows in torch.randperm(case.rows).split(case.batch) if case.batch < case.rows else [slice(None)]:
                z, answers = x[rows], y[rows]
                for depth, (weight, bias) in enumerate(layers):
                    z = functions[case.hidden](z) if depth else z
                    z = torch.addmm(bias, z, weight) if case.nets == 1 else z @ weight + bias
                if case.output == "softmax":
                    loss = -(answers * z.log_softmax(-1)).sum(-1).mean()
                else:
                    loss = torch.nn.functional.mse_loss(functions[case.output](z), answers.expand_as(z))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()

    return cpu_seconds(run, 2) * case.epochs / case.slow_epochs


def with_sklearn(case: Case, data: Examples) -> float:
    classes = case.output == "softmax"
    net = (MLPClassifier if classes else MLPRegressor)(
        hidden_layer_sizes=case.sizes[1:-1],
        activation=case.hidden.replace("sigmoid", "logistic"),
        solver=case.trainer,
        batch_size=case.batch,
        learning_rate_init=RATE,
        max_iter=case.slow_epochs,
        shuffle=case.batch < case.rows,
        nesterovs_momentum=False,
        n_iter_no_change=case.epochs,
        random_state=0,
    )
    y = data.y.argmax(1) if classes else data.y.squeeze()
    with warnings.catch_warnings(action="ignore"):
        return cpu_seconds(lambda: net.fit(data.x, y), 2) * case.nets * case.epochs / case.slow_epochs


def measure() -> Iterator[Row]:
    yield Row(f"Arithmetic peak, float32 vectors of {LANES}", "ps a multiply-add", 1e12 / peak())
    for case in (CASES[0], CASES[0]._replace(epochs=10_000), CASES[7]._replace(epochs=50)):
        one, two = (1e3 * ours(case, examples(case), jobs, time.perf_counter) for jobs in (1, 2))
        yield Row(f"Two cores: {case}", "ms", two, "swarmfit on one", one, "1.7x")
    for case in CASES:
        data = examples(case)
        seconds = ours(case, data)
        peers = {"JAX": with_jax, "PyTorch": with_torch, "scikit-learn": with_sklearn}
        (fastest, name), *others = sorted((peer(case, data), name) for name, peer in peers.items())
        note = [share_of_peak(case.stack, case.rows * case.nets * case.epochs, seconds)]
        note += [f"{other} {1e3 * theirs:,.0f} ms" for theirs, other in others]
        yield Row(str(case), "ms", 1e3 * seconds, name, 1e3 * fastest, case.goal, "; ".join(note))
