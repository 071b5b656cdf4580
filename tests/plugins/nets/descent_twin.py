"""Gradient descent in plain NumPy: the graph's operators forward, and textbook back-propagation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from swarmfit import Graph, ops


def loss(stack, weights, x, y, kind):
    p = Graph(stack.input_shape, tuple(stack.lower(weights))).predict(x)
    softmax = stack.layers[-1].activation == "softmax"
    if kind == "squared":
        terms = (p - y) ** 2
    else:
        terms = -y * np.log(p) if softmax else -y * np.log(p) - (1 - y) * np.log(1 - p)
    return terms.sum(1).mean() if softmax else terms.mean()


def finite_differences(stack, weights, x, y, kind, step=1e-6):
    moves = np.eye(len(weights)) * step
    rises = [loss(stack, weights + move, x, y, kind) - loss(stack, weights - move, x, y, kind) for move in moves]
    return np.array(rises) / (2 * step)


def gradient(stack, weights, x, y, kind):
    """For every layer but stochastic pooling, which draws at random."""
    chain, values = stack.lower(weights), [x]
    for op in chain:
        values.append(op(values[-1]))
    p = values[-1]
    softmax = isinstance(chain[-1], ops.Softmax)
    delta = 2 * (p - y) if kind == "squared" else -y / p if softmax else (p - y) / (p * (1 - p))
    delta = delta / (len(y) if softmax else y.size)
    parts = []
    for op, before, after in reversed(list(zip(chain, values, values[1:], strict=False))):
        if isinstance(op, ops.Dense):
            parts += [delta.sum(0), delta.T @ before.reshape(len(x), -1)]
            delta = (delta @ op.weight).reshape(before.shape)
        elif isinstance(op, ops.Conv2d):
            height, width = op.weight.shape[2:]
            windows = sliding_window_view(before, (height, width), axis=(2, 3))
            parts += [delta.sum((0, 2, 3)), np.einsum("nfyx,ncyxij->fcij", delta, windows)]
            padded = np.pad(delta, ((0, 0), (0, 0), (height - 1,) * 2, (width - 1,) * 2))
            delta = ops.Conv2d(op.weight[:, :, ::-1, ::-1].transpose(1, 0, 2, 3), 0)(padded)
        elif isinstance(op, ops.Pool):
            delta = _unpool(op, before, after, delta)
        elif isinstance(op, ops.Softmax):
            delta = after * (delta - (delta * after).sum(1, keepdims=True))
        else:
            delta = delta * {"sigmoid": after * (1 - after), "tanh": 1 - after**2, "relu": after > 0}[op.kind]
    return np.concatenate([part.ravel() for part in reversed(parts)])


def _unpool(op, before, after, delta):
    def spread(values):
        wide = values.repeat(op.height, 2).repeat(op.width, 3)
        return np.pad(wide, [(0, whole - part) for whole, part in zip(before.shape, wide.shape, strict=True)])

    return spread(delta) * (before == spread(after) if op.kind == "max" else 1 / (op.height * op.width))


def descend(stack, weights, x, y, settings):
    """Full-batch training: the weights, and the loss before each step."""
    first, second, history = 0, 0, []
    for epoch in range(settings.epochs):
        history.append(loss(stack, weights, x, y, settings.loss))
        g = gradient(stack, weights, x, y, settings.loss) + 2 * settings.weight_decay * weights
        elapsed, momentum = epoch / settings.epochs, settings.momentum
        share = {"constant": 1, "linear": 1 - elapsed, "cosine": (1 + np.cos(np.pi * elapsed)) / 2}[settings.schedule]
        if settings.trainer == "sgd":
            move = first = momentum * first + g
        else:
            first, second = momentum * first + (1 - momentum) * g, 0.999 * second + 0.001 * g**2
            move = first / (1 - momentum ** (epoch + 1)) / (np.sqrt(second / (1 - 0.999 ** (epoch + 1))) + 1e-8)
        weights = weights - settings.learning_rate * share * move
    return weights, np.array(history)
