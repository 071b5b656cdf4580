"""The output's activation and the loss, with the loss's derivative by the output layer's sums."""

from swarmfit_nets.kernels.activations import KINDS, activate, exp_ratio, logarithm, slope
from swarmfit_nets.kernels.staging import loop
from swarmfit_nets.kernels.values import LANES, Memory, Value, Variable, at_least, splat

SEPARATE = (*((kind, "squared") for kind in KINDS), ("sigmoid", "cross_entropy"))
"""The losses that are a sum over the outputs."""
LOSSES = (*SEPARATE, ("softmax", "squared"), ("softmax", "cross_entropy"))


def output_loss(kind: str, loss: str, z: Value, y: Value) -> tuple[Value, Value]:
    """The loss of one output whose sum is `z` and whose answer is `y`, and its derivative by `z`."""
    p = activate(kind, z)
    error = p - y
    if loss == "squared":
        return error * error, slope(kind, p, error + error)
    # The likelier class has a probability of at least a half, so its logarithm keeps its precision.
    return at_least(z, 0) - z * y - logarithm(at_least(p, 1 - p)), error


def row_loss(kind: str, loss: str, z: Memory, y: Memory, outputs: Value, share: Value) -> Value:
    """The loss of a vector of rows. `share` times its derivative takes the place of `z`."""
    total, end = Variable(splat(0)), outputs * LANES
    if kind != "softmax":
        for at in loop(end, step=LANES):
            cost, derivative = output_loss(kind, loss, z.vector(at), y.vector(at))
            total += cost
            z[at] = derivative * share
        return total.get()

    highest, norm, coupling = Variable(z.vector()), Variable(splat(0)), Variable(splat(0))
    for at in loop(end, step=LANES):
        highest.set(at_least(highest, z.vector(at)))
    for at in loop(end, step=LANES):
        below = z.vector(at) - highest
        top, bottom = exp_ratio(below)
        z[at] = weight = top / bottom
        norm += weight
        if loss == "cross_entropy":
            total += -below * y.vector(at)
    inverse = 1 / norm
    if loss == "cross_entropy":
        total += logarithm(norm)
    else:
        for at in loop(end, step=LANES):
            p = z.vector(at) * inverse
            error = p - y.vector(at)
            total += error * error
            coupling += error * p
    for at in loop(end, step=LANES):
        p = z.vector(at) * inverse
        error = p - y.vector(at)
        z[at] = share * (error if loss == "cross_entropy" else 2 * p * (error - coupling))
    return total.get()
