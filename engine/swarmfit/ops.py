"""The operators of a graph. Calling one runs it in float64 NumPy on a batch: rows x features, or rows x C x H x W."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Op:
    name: ClassVar[str]

    def __call__(self, x: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Clamp(Op):
    """min(max(x, low), high). The bounds broadcast over a row: one per feature, or C x 1 x 1 for images."""

    name = "clamp"
    low: Array
    high: Array

    def __call__(self, x: Array) -> Array:
        return np.clip(x, self.low, self.high)


@dataclass(frozen=True, eq=False)
class Scale(Op):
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
class Dense(Op):
    """weight @ x + bias, with weight as outputs x inputs. An image is flattened in C, H, W order."""

    name = "dense"
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        return x.reshape(len(x), self.weight.shape[1]) @ self.weight.T + self.bias


@dataclass(frozen=True, eq=False)
class Conv2d(Op):
    """Cross-correlation at stride 1 without padding, with weight as filters x channels x height x width."""

    name = "conv2d"
    weight: Array
    bias: Array

    def __call__(self, x: Array) -> Array:
        windows = sliding_window_view(x, self.weight.shape[2:], axis=(2, 3))
        return (np.tensordot(windows, self.weight, ((1, 4, 5), (1, 2, 3))) + self.bias).transpose(0, 3, 1, 2)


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


@dataclass(frozen=True, eq=False)
class Piecewise(Op):
    """Polynomials of one feature between rising knots, constant beyond the first and the last.

    `coefficients` is outputs x segments x (degree + 1), in rising powers of u, which runs from -1 to 1 over a segment.
    """

    name = "piecewise"
    knots: Array
    coefficients: Array

    def __call__(self, x: Array) -> Array:
        at = np.clip(x.reshape(len(x)), self.knots[0], self.knots[-1])
        segment = np.searchsorted(self.knots[1:-1], at, side="right")
        u = 2 * (at - self.knots[segment]) / np.diff(self.knots)[segment] - 1
        y = np.zeros((len(self.coefficients), len(at)))
        for power in reversed(range(self.coefficients.shape[2])):
            y = y * u + self.coefficients[:, segment, power]
        return y.T


OPERATORS: dict[str, type[Op]] = {
    op.name: op for op in (Clamp, Scale, Log, Exp, Dense, Conv2d, Pool, Activation, Softmax, Piecewise)
}
