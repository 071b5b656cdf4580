"""Levenberg-Marquardt in plain NumPy, on the graph's operators, with its Jacobian by finite differences."""

import numpy as np

from swarmfit import Graph, ops


def outputs(stack, weights, x, logits=False):
    chain = stack.lower(weights)
    if logits:
        assert isinstance(chain.pop(), ops.Activation | ops.Softmax)
    return Graph(stack.input_shape, tuple(chain)).predict(x)


def summed_loss(stack, weights, x, y, entropy):
    p = outputs(stack, weights, x)
    if not entropy:
        return np.sum((y - p) ** 2)
    if stack.outputs == 1:
        p, y = np.c_[1 - p, p], np.c_[1 - y, y]
    return -2 * np.sum(y * np.log(p))


def normal_equations(stack, weights, x, y, entropy):
    """The Gauss-Newton curvature, and the descent direction, of half the summed loss."""
    nudges = 1e-5 * np.eye(stack.size)
    slopes = [outputs(stack, weights + d, x, entropy) - outputs(stack, weights - d, x, entropy) for d in nudges]
    jacobian = np.stack(slopes, axis=2) / 2e-5
    p = outputs(stack, weights, x)
    weighted = jacobian
    if entropy:
        weighted = (p[:, :, None] * np.eye(stack.outputs) - p[:, :, None] * p[:, None, :]) @ jacobian
    flat = jacobian.reshape(-1, stack.size)
    return flat.T @ weighted.reshape(flat.shape), flat.T @ (y - p).ravel()


def train(stack, weights, x, y, epochs, entropy=False, decay=0.0):
    """The weights after each epoch, the start included, with trainlm's damping."""
    damping, path = 1e-3, [weights]

    def objective(w):
        return summed_loss(stack, w, x, y, entropy) + decay * w @ w

    for _ in range(epochs):
        curvature, descent = normal_equations(stack, weights, x, y, entropy)
        while True:
            damped = curvature + (decay + damping) * np.eye(stack.size)
            trial = weights + np.linalg.solve(damped, descent - decay * weights)
            with np.errstate(all="ignore"):
                if objective(trial) < objective(weights):
                    break
            damping *= 10
        weights, damping = trial, damping / 10
        path.append(weights)
    return path
