"""Unsupervised pre-training: each hidden layer in turn learns to reconstruct its own input.

A dense layer is trained as the first half of an autoencoder with a linear decoder, which is then thrown away. A filter
sees only its window, so a convolution is the same autoencoder on windows cut from its input.
"""

from dataclasses import replace
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from swarmfit import Array, thread_map
from swarmfit_nets.predicting import features
from swarmfit_nets.stack import Conv, Dense, Pool, Stack, activation_ops
from swarmfit_nets.training import Examples, Settings, Task, Trainer

WINDOWS_PER_IMAGE = 16
MOST_VALUES = 2**23
"""Pre-training draws as many rows as keep the input of every layer below this size."""
SETTINGS = Settings("adam", epochs=0, learning_rate=0.01, batch_size=64)
"""A candidate's own rate is chosen for its output's loss, and could make a linear decoder diverge."""


def pretrain(task: Task, train: Trainer) -> Array:
    """Candidates x weights. The output layer keeps its starting weights."""

    def one(place: int) -> Array:
        weights = task.weights[place].copy()
        if epochs := task.settings[place].pretrain_epochs:
            _pretrain(task.stack, weights, task.training.x, epochs, int(task.seeds[place]), train)
        return weights

    return np.array(thread_map(one, range(len(task.weights)), task.jobs))


def _pretrain(stack: Stack, weights: Array, x: Array, epochs: int, seed: int, train: Trainer) -> None:
    random = np.random.default_rng(seed)
    widest = max(*map(prod, stack.shapes), *(WINDOWS_PER_IMAGE * prod(shape[1:]) for _, shape in stack.weighted))
    if len(x) > (most := max(1, MOST_VALUES // widest)):
        x = x[random.choice(len(x), most, replace=False)]
    for depth, layer in enumerate(stack.layers[:-1]):
        if isinstance(layer, Pool):
            continue
        below = Stack(stack.input_shape, stack.layers[:depth])
        inputs = features(below, weights[: below.size], x) if depth else x
        if depth and not isinstance(last := below.layers[-1], Pool):
            for op in activation_ops(last.activation):
                inputs = op(inputs)
        inputs = _windows(inputs, layer, random) if isinstance(layer, Conv) else inputs.reshape(len(x), -1)
        size = inputs.shape[1]
        autoencoder = Stack((size,), (Dense(layer.units, layer.activation), Dense(size, "linear")))
        seeds = random.integers(2**63, size=1)
        start, own = autoencoder.start(seeds), weights[below.size :][: layer.units * (size + 1)]
        start[0, : len(own)] = own
        task = Task(autoencoder, start, [replace(SETTINGS, epochs=epochs)], seeds, Examples(inputs, inputs))
        own[:] = train(task).weights[0, : len(own)]


def _windows(images: Array, layer: Conv, random: np.random.Generator) -> Array:
    windows = sliding_window_view(images, (layer.height, layer.width), axis=(2, 3))
    rows = np.arange(len(images)).repeat(min(WINDOWS_PER_IMAGE, prod(windows.shape[2:4])))
    down, across = (random.integers(size, size=len(rows)) for size in windows.shape[2:4])
    return windows[rows, :, down, across].reshape(len(rows), -1)
