"""Predictions of a batch of nets.

Dense nets run in float64, as the graph does, since lm and bayes can leave large weights that cancel. Nets for images
run in the float32 kernels that trained them. Kernels are imported on use, so that listing options loads no numba.
"""

import numpy as np

from swarmfit import Array, thread_map
from swarmfit_nets.stack import Dense, Stack, activation_ops

CHUNK_VALUES = 2**15
"""Keeps a layer's output in the processor's cache."""


def predict(stack: Stack, weights: Array, x: Array, jobs: int = 1) -> Array:
    """Candidates x rows x outputs for scaled rows `x`; NaN where a candidate's weights are NaN.

    `weights` is candidates x weights, or candidates x members x weights for committees as `Stack.merge` joins them.
    """
    nets = weights.reshape(-1, stack.size)
    if all(isinstance(layer, Dense) for layer in stack.layers):
        sums = _dense_sums(stack, nets, x.reshape(len(x), stack.weighted[0][1][1]), jobs)
    else:
        single = np.ascontiguousarray(x, np.float32)
        sums = np.array(thread_map(lambda net: features(stack, net, single), list(nets), jobs), float)
    if len(nets) > len(weights):
        sums = sums.reshape(len(weights), len(nets) // len(weights), len(x), stack.outputs).mean(1)
    y = sums.reshape(-1, stack.outputs)
    for op in activation_ops(stack.weighted[-1][0].activation):
        y = op(y)
    return y.reshape(sums.shape)


def features(stack: Stack, weights: Array, x: Array) -> Array:
    """What one net's layers make of `x`, in float32. A last layer with weights gives its sums, not its activations."""
    from swarmfit_nets.kernels.descent import predict_layers
    from swarmfit_nets.kernels.passes import Data
    from swarmfit_nets.layout import flat_floats, lay_out

    layout, y = lay_out(stack), np.empty((len(x), *stack.shapes[-1]), np.float32)
    data = Data(
        flat_floats(x.reshape(len(x), *stack.input_shape)), y.ravel(), np.arange(len(x), dtype=np.int32), len(x)
    )
    predict_layers(layout.program(), flat_floats(weights), data, layout.chunk, np.zeros(1, np.int64))
    return y


def _dense_sums(stack: Stack, nets: Array, x: Array, jobs: int) -> Array:
    """Rows are cut by the net's shape alone, so that its results do not depend on the batch."""
    from swarmfit_nets.kernels.activations import KINDS, activate_all

    widest = max(layer.units for layer, _ in stack.weighted)
    rows = max(1, min(len(x), max(256, CHUNK_VALUES // widest)))
    group = max(1, CHUNK_VALUES // (widest * rows))
    sums = np.empty((len(nets), len(x), stack.outputs))
    (weight, bias), *later = stack.split(nets)
    first = np.concatenate([weight, bias[..., None]], 2)
    kinds = [KINDS.index(layer.activation) for layer, _ in stack.weighted[:-1]]

    def run(corner: tuple[int, int]) -> None:
        some, part = slice(corner[0], corner[0] + group), slice(corner[1], corner[1] + rows)
        inputs = np.ones((x.shape[1] + 1, len(x[part])))  # the last row carries the first layer's bias
        inputs[:-1] = x[part].T
        with np.errstate(all="ignore"):
            values = first[some] @ inputs
            for kind, (weight, bias) in zip(kinds, later, strict=True):
                activate_all(kind, values.ravel())
                values = weight[some] @ values
                values += bias[some, :, None]
        sums[some, part] = values.transpose(0, 2, 1)

    thread_map(run, [(net, row) for net in range(0, len(nets), group) for row in range(0, len(x), rows)], jobs)
    return sums
