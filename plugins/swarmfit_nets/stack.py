"""The layer stack: a net's shape, the layout of its flat weights, its starting weights and its graph operators.

Flat weights run layer by layer: the weight (outputs x inputs, or filters x channels x height x width), then the bias.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod, sqrt
from typing import Literal, TypeAlias

import numpy as np

from swarmfit import Array, mix, ops

Activation: TypeAlias = Literal["linear", "sigmoid", "tanh", "relu", "softmax"]
Shape: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Dense:
    units: int
    activation: Activation
    """Only the last layer may be "softmax"."""


@dataclass(frozen=True)
class Conv:
    units: int
    """The number of filters."""
    height: int
    width: int
    activation: Activation


@dataclass(frozen=True)
class Pool:
    kind: Literal["max", "mean", "stochastic"]
    height: int
    width: int


Layer: TypeAlias = Dense | Conv | Pool


def output_shape(layer: Layer, shape: Shape) -> Shape:
    """What `layer` makes of one row of `shape`."""
    if isinstance(layer, Dense):
        return (layer.units,)
    channels, height, width = shape
    if isinstance(layer, Conv):
        return (layer.units, height - layer.height + 1, width - layer.width + 1)
    return (channels, height // layer.height, width // layer.width)


@dataclass(frozen=True)
class Stack:
    """A net without its weights. The last layer is dense. Stacks are hashable, so a batch can be grouped by them."""

    input_shape: Shape
    layers: tuple[Layer, ...]

    @cached_property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of one row at the input and after each layer."""
        shapes = [self.input_shape]
        for layer in self.layers:
            shapes.append(output_shape(layer, shapes[-1]))
        return tuple(shapes)

    @cached_property
    def weighted(self) -> tuple[tuple[Dense | Conv, Shape], ...]:
        """Each layer that has weights, with the shape of its weight."""
        return tuple(
            (layer, (layer.units, prod(shape)))
            if isinstance(layer, Dense)
            else (layer, (layer.units, shape[0], layer.height, layer.width))
            for layer, shape in zip(self.layers, self.shapes, strict=False)
            if not isinstance(layer, Pool)
        )

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """The length of each weight and each bias, in the order of the flat weights."""
        return tuple(length for layer, shape in self.weighted for length in (prod(shape), layer.units))

    @cached_property
    def size(self) -> int:
        return sum(self.parts)

    @cached_property
    def used(self) -> tuple[Shape, ...]:
        """`shapes` without the last rows and columns of an image that never reach the output, as pooling drops them."""
        used = [self.shapes[-1]]
        for layer, shape in zip(self.layers[::-1], self.shapes[-2::-1], strict=True):
            if isinstance(layer, Conv):
                shape = (shape[0], used[0][1] + layer.height - 1, used[0][2] + layer.width - 1)
            elif isinstance(layer, Pool):
                shape = (shape[0], used[0][1] * layer.height, used[0][2] * layer.width)
            used.insert(0, shape)
        return tuple(used)

    @cached_property
    def multiplies(self) -> int:
        """The multiply-adds of one row's forward pass."""
        sums = [shape for layer, shape in zip(self.layers, self.used[1:], strict=True) if not isinstance(layer, Pool)]
        return sum(prod(out) * prod(shape[1:]) for out, (_, shape) in zip(sums, self.weighted, strict=True))

    @property
    def outputs(self) -> int:
        return self.shapes[-1][0]

    def split(self, weights: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's weight and bias. Leading axes, such as candidates, are kept."""
        views, start = [], 0
        for layer, shape in self.weighted:
            middle = start + prod(shape)
            weight = weights[..., start:middle].reshape(*weights.shape[:-1], *shape)
            start = middle + layer.units
            views.append((weight, weights[..., middle:start]))
        return views

    def start(self, seeds: Array) -> Array:
        """Seeds x weights, uniform at Glorot's scale (He's before a ReLU). Each row depends on its seed alone."""
        return uniform(seeds, self.size) * self._reach

    @cached_property
    def _reach(self) -> Array:
        reach = []
        for layer, shape in self.weighted:
            fan_in, fan_out = prod(shape[1:]), layer.units * prod(shape[2:])
            if layer.activation == "relu":
                # Max pooling after a convolution makes up for what its ReLU takes away.
                reach += [sqrt((3 if isinstance(layer, Conv) else 6) / fan_in), 0.1 / sqrt(fan_in)]
            else:
                # A hidden sigmoid has a quarter of the slope that Glorot's scale assumes.
                gain = 4 if layer.activation == "sigmoid" and len(reach) < len(self.parts) - 2 else 1
                reach += [gain * sqrt(6 / (fan_in + fan_out))] * 2
        return np.repeat(reach, self.parts)

    def lower(self, weights: Array) -> list[ops.Op]:
        """One net's flat weights as graph operators, without any scaling."""
        views = iter(self.split(np.array(weights, np.float64)))
        chain: list[ops.Op] = []
        for layer in self.layers:
            if isinstance(layer, Pool):
                chain.append(ops.Pool(layer.kind, layer.height, layer.width))
                continue
            chain.append((ops.Dense if isinstance(layer, Dense) else ops.Conv2d)(*next(views)))
            chain += activation_ops(layer.activation)
        return chain

    def merge(self, members: Array) -> tuple["Stack", Array]:
        """A committee (members x weights) as one wider net, which averages them before the output's activation.

        The members share the input and lie block-diagonally from there on.
        """
        count = len(members)
        hidden = [
            layer if isinstance(layer, Pool) else replace(layer, units=layer.units * count)
            for layer in self.layers[:-1]
        ]
        wide = Stack(self.input_shape, (*hidden, self.layers[-1]))
        merged = np.zeros(wide.size)
        for depth, ((weight, bias), (weights, biases)) in enumerate(
            zip(wide.split(merged), self.split(members), strict=True)
        ):
            units, inputs = weights.shape[1:3]
            last = depth == len(self.weighted) - 1
            share = 1 / count if last else 1
            for member in range(count):
                row, column = 0 if last else member * units, member * inputs if depth else 0
                weight[row : row + units, column : column + inputs] += share * weights[member]
                bias[row : row + units] += share * biases[member]
        return wide, merged


def activation_ops(activation: Activation) -> list[ops.Op]:
    if activation == "linear":
        return []
    return [ops.Softmax() if activation == "softmax" else ops.Activation(activation)]


def uniform(seeds: Array, count: int) -> Array:
    """Seeds x count numbers in [-1, 1), by SplitMix64. A NumPy generator for each seed would be too slow."""
    steps = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = mix(mix(np.asarray(seeds, np.uint64))[:, None] + steps)
    return (bits >> np.uint64(11)) * 2.0**-52 - 1
