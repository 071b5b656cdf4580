"""One epoch of a CNN beside PyTorch, both in float32 and both shuffling.

PyTorch gets a fused optimizer and the faster of its two memory formats. It has no stochastic pooling, so that case is
set beside its cheaper max pooling. Compiling is not timed.
"""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from benchmarks.arithmetic import share_of_peak
from benchmarks.measuring import Row, cpu_seconds
from swarmfit_nets import descent
from swarmfit_nets.stack import Conv, Dense, Pool, Stack
from swarmfit_nets.training import Examples, Settings, Task

RATE, MOMENTUM = 0.003, 0.9
EPOCHS = 3


class Case(NamedTuple):
    name: str
    stack: Stack
    rows: int
    batch: int
    trainer: str
    goal: str = "2x, or 70% of peak"


def published(activation: str, pooling: str, shape: tuple[int, ...] = (1, 20, 20), outputs: int = 1) -> Stack:
    pool, output = Pool(pooling, 2, 2), Dense(outputs, "sigmoid" if outputs == 1 else "softmax")
    return Stack(
        shape, (Conv(6, 3, 3, activation), pool, Conv(16, 2, 2, activation), pool, Dense(30, activation), output)
    )


HALVE, TEN = Pool("max", 2, 2), Dense(10, "softmax")
DIGITS = Stack((1, 28, 28), (Conv(16, 3, 3, "relu"), HALVE, Conv(32, 3, 3, "relu"), HALVE, Dense(64, "relu"), TEN))
COLOUR = Stack(
    (3, 32, 32),
    (Conv(6, 5, 5, "tanh"), HALVE, Conv(16, 5, 5, "tanh"), HALVE, Dense(120, "tanh"), Dense(84, "tanh"), TEN),
)
GLOBAL = Stack(
    (2, 20, 20),
    (
        *(Conv(8, 3, 3, "relu"), HALVE, Conv(16, 3, 3, "relu"), Conv(16, 1, 1, "relu")),
        *(Pool("mean", 7, 7), Dense(16, "relu"), Dense(1, "sigmoid")),
    ),
)
HEADLINE = "8x, aiming at 15x"
CASES = [
    Case("Published layers, sigmoid, mean pooling", published("sigmoid", "mean"), 800, 50, "sgd", HEADLINE),
    Case("Published layers, sigmoid, stochastic pooling", published("sigmoid", "stochastic"), 800, 50, "sgd", HEADLINE),
    Case("Published layers, ReLU, max pooling", published("relu", "max"), 800, 32, "adam", HEADLINE),
    Case("Published layers on 8x8", published("relu", "max", (1, 8, 8), 10), 1600, 32, "adam"),
    Case("2x20x20, three convolutions, global pooling", GLOBAL, 800, 32, "adam"),
    Case("28x28, 16 and 32 filters", DIGITS, 640, 64, "adam", "3x"),
    Case("3x32x32, 5x5 filters, tanh", COLOUR, 512, 128, "sgd"),
]


def examples(case: Case) -> Examples:
    random, outputs = np.random.default_rng(0), case.stack.outputs
    classes = random.integers(max(2, outputs), size=case.rows)
    y = classes[:, None] if outputs == 1 else np.eye(outputs)[classes]
    return Examples(random.normal(size=(case.rows, *case.stack.input_shape)).astype(np.float32), y.astype(np.float32))


def ours(case: Case, data: Examples) -> float:
    settings = Settings(case.trainer, EPOCHS, "cross_entropy", learning_rate=RATE, batch_size=case.batch)
    task = Task(case.stack, case.stack.start(np.arange(1)), [settings], np.arange(1), data)
    assert descent.train(task).epochs[0] == EPOCHS
    return cpu_seconds(lambda: descent.train(task)) / EPOCHS


def torch_net(stack: Stack) -> nn.Module:
    activations = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": lambda: nn.ReLU(inplace=True)}
    modules = []
    for layer, shape in zip(stack.layers[:-1], stack.shapes, strict=False):
        if isinstance(layer, Pool):
            modules.append((nn.AvgPool2d if layer.kind == "mean" else nn.MaxPool2d)((layer.height, layer.width)))
        elif isinstance(layer, Conv):
            modules += [nn.Conv2d(shape[0], layer.units, (layer.height, layer.width)), activations[layer.activation]()]
        else:
            modules += [nn.Flatten(), nn.Linear(prod(shape), layer.units), activations[layer.activation]()]
    return nn.Sequential(*modules, nn.Linear(stack.shapes[-2][0], stack.outputs))


def with_torch(case: Case, data: Examples, memory_format: torch.memory_format) -> float:
    net = torch_net(case.stack).to(memory_format=memory_format)
    x, y = torch.from_numpy(data.x).contiguous(memory_format=memory_format), torch.from_numpy(data.y)
    loss = nn.BCEWithLogitsLoss() if case.stack.outputs == 1 else nn.CrossEntropyLoss()
    if case.trainer == "sgd":
        optimizer = torch.optim.SGD(net.parameters(), RATE, MOMENTUM, fused=True)
    else:
        optimizer = torch.optim.Adam(net.parameters(), RATE, fused=True)

    def epoch():
        for rows in torch.randperm(case.rows).split(case.batch):
            optimizer.zero_grad()
            loss(net(x[rows]), y[rows]).backward()
            optimizer.step()

    return cpu_seconds(epoch)


def measure() -> Iterator[Row]:
    for case in CASES:
        data = examples(case)
        seconds = ours(case, data)
        theirs = min(with_torch(case, data, layout) for layout in (torch.contiguous_format, torch.channels_last))
        name = f"{case.name}; {case.trainer}, {case.rows:,} images, batch {case.batch}"
        note = share_of_peak(case.stack, case.rows, seconds)
        yield Row(name, "ms an epoch", 1e3 * seconds, "PyTorch", 1e3 * theirs, case.goal, note)
