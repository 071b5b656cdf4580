"""The operators that nets are made of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from swarmfit.graph.operator import Op, Unfitted, require_kind
from swarmfit.machine.arrays import Array


@dataclass(frozen=True, eq=False)
class Clamp(Unfitted):
    """min(max(x, low), high). The bounds broadcast over a row: one per feature, or C x 1 x 1 for images."""

    name = "clamp"
    low: Array
    high: Array

    def __call__(self, x: Array) -> Array:
        return np.clip(x, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Scale(Unfitted):
    """x * gain + offset, broadcast like `Clamp`."""

    name = "scale"
    gain: Array
    offset: Array

    def __call__(self, x: Array) -> Array:
        return x * self.gain + self.offset


@dataclass(frozen=True, eq=False)
class Log(Op):
    """The natural logarithm of every feature."""

    name = "log"

    def __call__(self, x: Array) -> Array:
        return np.log(x)


@dataclass(frozen=True, eq=False)
class Exp(Op):
    """e to the power of every feature."""

    name = "exp"

    def __call__(self, x: Array) -> Array:
        return np.exp(x)


@dataclass(frozen=True, eq=False)
class Power(Op):
    """Every feature to one power. -1 is the reciprocal and 0.5 the square root."""

    name = "power"
    exponent: float

    def __call__(self, x: Array) -> Array:
        return x**self.exponent


@dataclass(frozen=True, eq=False)
class Dense(Op):
    """weight @ x + bias, with weight as outputs x inputs. An image is flattened in C, H, W order."""

    name = "dense"
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), self.weight.shape[1]) @ self.weight.T + self.bias

    @property
    def parameters(self) -> int:
        return int(np.count_nonzero(self.weight)) + self.bias.size


@dataclass(frozen=True, eq=False)
class Conv2d(Op):
    """Cross-correlation at stride 1 without padding, with weight as filters x channels x height x width."""

    name = "conv2d"
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        windows = sliding_window_view(x, self.weight.shape[2:], axis=(2, 3))
        return (np.tensordot(windows, self.weight, ((1, 4, 5), (1, 2, 3))) + self.bias).transpose(0, 3, 1, 2)

    @property
    def parameters(self) -> int:
        return int(np.count_nonzero(self.weight)) + self.bias.size


@dataclass(frozen=True, eq=False)
class Pool(Op):
    """Pooling over windows that do not overlap; rows and columns left over are dropped.

    Global pooling is a window the size of the image. "stochastic" is the probability-weighted mean
    sum(a^2) / sum(a) of a = max(x, 0), and 0 where that sum is 0.
    """

    name = "pool"
    kind: Literal["max", "mean", "stochastic"]
    height: int
    width: int

    def __post_init__(self) -> None:
        require_kind(self, self.kind, ("max", "mean", "stochastic"))

    def __call__(self, x: Array) -> Array:
        windows = sliding_window_view(x, (self.height, self.width), axis=(2, 3))[:, :, :: self.height, :: self.width]
        if self.kind == "max":
            return windows.max((4, 5))
        if self.kind == "mean":
            return windows.mean((4, 5))
        active = np.maximum(windows, 0)
        total = active.sum((4, 5))
        return np.square(active).sum((4, 5)) / np.where(total == 0, 1, total)


@dataclass(frozen=True, eq=False)
class Activation(Op):
    """A function of each feature. A linear layer has no activation operator."""

    name = "activation"
    kind: Literal["sigmoid", "tanh", "relu"]

    def __post_init__(self) -> None:
        require_kind(self, self.kind, ("sigmoid", "tanh", "relu"))

    def __call__(self, x: Array) -> Array:
        if self.kind == "relu":
            return np.maximum(x, 0)
        return np.tanh(x) if self.kind == "tanh" else 1 / (1 + np.exp(-x))


@dataclass(frozen=True, eq=False)
class Softmax(Op):
    """Probabilities that sum to 1 over the features."""

    name = "softmax"

    def __call__(self, x: Array) -> Array:
        weights = np.exp(x - x.max(1, keepdims=True))
        return weights / weights.sum(1, keepdims=True)
