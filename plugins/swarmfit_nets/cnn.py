"""The model `cnn`: any sequence of convolution, pooling and dense layers, for small images."""

from dataclasses import replace
from itertools import product
from math import ceil, prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from swarmfit import Array, Goal, InputError, Options, Problem, Vector
from swarmfit_nets.net import Net
from swarmfit_nets.options import MAX_EPOCHS, MAX_LAYERS, ActivationName, NetOptions
from swarmfit_nets.stack import Conv, Dense, Layer, Pool, Shape, Stack, output_shape
from swarmfit_nets.suggestions import CNN_STARTER, suggest_cnns
from swarmfit_nets.training import Flip, Settings

MAX_CELLS = 4_000_000
"""The values of all layers for one image. It keeps the kernels' offsets within 32 bits."""
SMALLEST_MAP = 4
"""The side of the last map that the published layers make of the 20 x 20 images they were designed for."""
BATCH = 32
STEPS, FEWEST_EPOCHS, MOST_EPOCHS = 2000, 15, 200
"""By default a net gets about this many steps, so a small set of images is seen more often."""

Positive = Annotated[int, Field(ge=1, le=100_000)]
Window = Positive | tuple[Positive, Positive]
Pooling = Literal["stochastic", "mean", "max"]
Channels = tuple[Annotated[int, Field(ge=0)], ...]


class LayerOptions(Options):
    """One layer: give one of `conv`, `pool` and `dense`."""

    conv: Positive | None = None
    """A convolution with this many filters, at stride 1 and without padding."""
    size: Window | None = None
    """The side of its filters, or [height, width]. By default 3."""
    pool: Window | Literal["global"] | None = None
    """Pooling over windows of this side, or [height, width], or "global" for the whole image."""
    pooling: Pooling | None = None
    """Its kind, where that differs from the model's."""
    dense: Positive | None = None
    """A dense layer with this many units."""
    activation: ActivationName | None = None
    """The activation of a convolution or a dense layer, where that differs from the model's."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = {key for key, value in vars(self).items() if value is not None}
        extras = {"conv": {"size", "activation"}, "pool": {"pooling"}, "dense": {"activation"}}
        kinds = given & extras.keys()
        if len(kinds) != 1:
            raise ValueError("a layer needs exactly one of conv, pool and dense, as in { conv = 6, size = 3 }")
        (kind,) = kinds
        if stray := given - kinds - extras[kind]:
            raise ValueError(f"a {kind} layer takes no {min(stray)}; remove it")
        return self


PUBLISHED: tuple[dict[str, Any], ...] = (
    {"conv": 6, "size": 3},
    {"pool": 2},
    {"conv": 16, "size": 2},
    {"pool": 2},
    {"dense": 30},
)


class SignedChannels(Options):
    """The channels, counted from 0, that change sign when the image is mirrored, as a gradient along that axis does."""

    vertical: Channels = ()
    """Those that the vertical flip negates."""
    horizontal: Channels = ()
    """Those that the horizontal flip negates."""


class CnnOptions(NetOptions):
    layers: Annotated[tuple[LayerOptions, ...], Field(max_length=MAX_LAYERS)] | None = None
    """The layers before the output layer. By default the published ones, less any that would shrink a map below 4 x 4:
    [{ conv = 6, size = 3 }, { pool = 2 }, { conv = 16, size = 2 }, { pool = 2 }, { dense = 30 }]."""
    activation: ActivationName = "relu"
    """The activation of the hidden layers."""
    trainer: Literal["lm", "bayes", "sgd", "adam"] | None = None
    """adam (the default), or sgd: gradient descent with momentum. lm and bayes are for the mlp only."""
    pooling: Pooling = "mean"
    """Stochastic pooling draws a cell in proportion to its activation in training, and predicts with the mean draw."""
    pretrain_epochs: int = Field(0, ge=0, le=MAX_EPOCHS)
    """Before training, each hidden layer in turn learns for this many epochs to reconstruct its own input."""
    flips: tuple[Literal["vertical", "horizontal", "sign"], ...] = ()
    """Changes that leave an image's answer as it is, applied at random in any combination while training: vertical
    swaps top and bottom, horizontal swaps left and right, and sign negates every value."""
    signed_channels: SignedChannels | None = None
    """The channels that a vertical or a horizontal flip negates, as in { vertical = [0], horizontal = [1] }."""


class Cnn(Net):
    Options = CnnOptions

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        if len(problem.input_shape) != 3:
            raise InputError(
                '[model] use = "cnn" needs images, and the inputs are plain columns. Use "mlp", or give one input '
                "array of rows x height x width, or rows x channels x height x width."
            )
        super().__init__(problem, jobs)

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        return suggest_cnns(problem, goal)

    @classmethod
    def starter(cls, problem: Problem) -> str | None:
        return CNN_STARTER if len(problem.input_shape) == 3 else None

    def hidden(self, options: CnnOptions) -> tuple[Layer, ...]:
        given = [LayerOptions(**keys) for keys in PUBLISHED] if options.layers is None else options.layers
        layers, shape = [], self.problem.input_shape
        for number, keys in enumerate(given, 1):
            if len(shape) == 1 and not keys.dense:
                raise InputError(f"[model] layers: layer {number} needs an image, so move it before the dense layers.")
            layer = _layer(keys, options, shape)
            after = output_shape(layer, shape)
            if options.layers is None and min(after[1:], default=SMALLEST_MAP) < SMALLEST_MAP:
                continue
            if not isinstance(layer, Dense) and min(after) < 1:
                raise InputError(
                    f"[model] layers: the {layer.height} x {layer.width} window of layer {number} does not fit the "
                    f"{shape[1]} x {shape[2]} cells that reach it. Use a smaller window, or fewer layers before it."
                )
            layers.append(layer)
            shape = after
        return tuple(layers)

    def defaults(self, options: CnnOptions, stack: Stack) -> dict[str, Any]:
        trainer = options.trainer or "adam"
        epochs = min(max(ceil(STEPS * BATCH / len(self.problem.rows)), FEWEST_EPOCHS), MOST_EPOCHS)
        shared = {"trainer": trainer, "epochs": epochs, "batch_size": BATCH, "scaling": "standard"}
        if trainer == "sgd":
            return shared | {"learning_rate": 0.02}
        return shared | {"learning_rate": 0.01, "schedule": "cosine", "weight_decay": 1e-4}

    def plan(self, options: CnnOptions, final: bool = False) -> tuple[Stack, str, Settings]:
        stack, scaling, settings = super().plan(options, final)
        zero = self._frame(scaling, stack.weighted[-1][0].activation).inward.offset.ravel()
        return stack, scaling, replace(settings, flips=_flips(options, zero))

    def vector(self, options: CnnOptions) -> Vector | None:
        if options.trainer in ("lm", "bayes"):
            raise InputError(f'[model] trainer = "{options.trainer}" cannot train a cnn. Use "adam" or "sgd".')
        if (cells := sum(map(prod, self.stack(options).shapes))) > MAX_CELLS:
            raise InputError(
                f"[model] layers: they would hold {cells:,} values for one image, and the limit is {MAX_CELLS:,}. "
                "Use fewer filters, earlier pooling or smaller images."
            )
        count = self.problem.input_shape[0]
        for axis, channels in options.signed_channels or ():
            if max(channels, default=0) >= count:
                raise InputError(
                    f"[model] signed_channels.{axis} names channel {max(channels)}, and the images have {count}. "
                    "Count the channels from 0."
                )
        return super().vector(options)


def _layer(keys: LayerOptions, options: CnnOptions, shape: Shape) -> Layer:
    activation = keys.activation or options.activation
    if keys.dense:
        return Dense(keys.dense, activation)
    window = shape[1:] if keys.pool == "global" else keys.pool or keys.size or 3
    height, width = (window, window) if isinstance(window, int) else window
    if keys.conv:
        return Conv(keys.conv, height, width, activation)
    return Pool(keys.pooling or options.pooling, height, width)


def _flips(options: CnnOptions, zero: Array) -> tuple[Flip, ...]:
    """Every combination of the flips, for scaled images. A negated channel turns about its scaled `zero`."""
    signed = options.signed_channels or SignedChannels()
    choices = [(False, True) if name in options.flips else (False,) for name in ("vertical", "horizontal", "sign")]
    channels, flips = np.arange(len(zero)), []
    for rows, columns, sign in list(product(*choices))[1:]:
        gain = np.full(len(zero), -1.0 if sign else 1.0)
        if rows:
            gain[np.isin(channels, signed.vertical)] *= -1
        if columns:
            gain[np.isin(channels, signed.horizontal)] *= -1
        flips.append(Flip(rows, columns, tuple(gain), tuple(np.where(gain < 0, 2 * zero, 0))))
    return tuple(flips)
