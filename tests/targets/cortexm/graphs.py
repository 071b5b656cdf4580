"""Graphs to deploy, each with a brief made from its own rows."""

from itertools import pairwise

import numpy as np

from swarmfit import Brief, Coverage, Gap, Graph, Problem, Rows, ops


def brief_for(graph, x, error=1e-2, task="regression", **more):
    """`error` is the model's RMSE as a share of its output range."""
    y = graph.predict(x)
    span = np.ones(y.shape[1]) if task == "classification" else np.ptp(y, axis=0)
    names = {
        "name": "demo",
        "inputs": tuple(f"x{i}" for i in range(x.shape[1] if x.ndim == 2 else 1)),
        "outputs": tuple(f"y{i}" for i in range(y.shape[1])),
    }
    return Brief(problem=Problem(task, Rows(x, y)), error=error and error * span, **names | more)


def opening(x):
    """The clamp to the rows' range, and the scale from there to -1..1."""
    others = (0, 2, 3) if x.ndim == 4 else 0
    low, high = (bound(x, others, keepdims=True)[0] for bound in (np.min, np.max))
    return ops.Clamp(low, high), ops.Scale(2 / (high - low), -(high + low) / (high - low))


def dense(random, inputs, outputs, size=1.0):
    return ops.Dense(size * random.normal(size=(outputs, inputs)) / inputs**0.5, size * random.normal(size=outputs) / 2)


def conv(random, channels, filters, side, size=1.0):
    weight = size * random.normal(size=(filters, channels, side, side)) / (side * channels**0.5)
    return ops.Conv2d(weight, size * random.normal(size=filters) / 4)


def mlp(sizes, activation="tanh", seed=0, size=1.0, ending=()):
    random = np.random.default_rng(seed)
    x = np.round(random.normal(size=(60, sizes[0])) * 20 + 50, 2)
    layers = []
    for inputs, outputs in pairwise(sizes):
        layers += [dense(random, inputs, outputs, size), *([ops.Activation(activation)] if activation else [])]
    return Graph((sizes[0],), (*opening(x), *layers[: -1 if activation else None], *ending)), x


def light_sensor(drift=0.0):
    """A 1-8-1 net from a 16-bit code to lux, through the logarithm of its output."""
    lux = np.geomspace(1, 15_000, 200)
    resistance = 4000 * (1 + drift) * (lux / 10) ** -0.42
    x = np.rint(65_536 * resistance / (resistance + 915))[:, None]
    clamp, scale = opening(x)
    hidden = ops.Dense(np.full((8, 1), 3.0), np.linspace(-4, 4, 8)), ops.Activation("sigmoid")
    features = np.c_[Graph((1,), (scale, *hidden)).predict(x), np.ones(len(x))]
    fitted = np.linalg.solve(features.T @ features + 1e-4 * np.eye(9), features.T @ np.log(lux))
    return Graph((1,), (clamp, scale, *hidden, ops.Dense(fitted[None, :8], fitted[8:]), ops.Exp())), x


def cnn(activation="relu", pooling="max", channels=1, seed=0):
    """The published layers."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(20, channels, 20, 20))
    after = ops.Activation(activation), ops.Pool(pooling, 2, 2)
    layers = (
        *(conv(random, channels, 6, 3, 3), *after, conv(random, 6, 16, 2), *after),
        *(dense(random, 256, 30), ops.Activation(activation), dense(random, 30, 1), ops.Activation("sigmoid")),
    )
    return Graph(x.shape[1:], (*opening(x), *layers)), x


def piecewise(random, low, high, outputs):
    """Continuous pieces of one random degree."""
    knots = np.concatenate([[low], np.sort(random.uniform(low, high, random.integers(0, 6))), [high]])
    coefficients = random.normal(size=(outputs, len(knots) - 1, random.integers(2, 7)))
    for piece in range(1, len(knots) - 1):
        start = coefficients[:, piece] @ (-1.0) ** np.arange(coefficients.shape[2])
        coefficients[:, piece, 0] += coefficients[:, piece - 1].sum(1) - start
    return ops.Piecewise(knots, coefficients)


def committee(layers):
    """Dense or convolutional layers side by side, each reading only its own channels."""
    outputs, inputs, *kernel = layers[0].weight.shape
    weight = np.zeros((len(layers) * outputs, len(layers) * inputs, *kernel))
    for index, layer in enumerate(layers):
        weight[index * outputs : (index + 1) * outputs, index * inputs : (index + 1) * inputs] = layer.weight
    return type(layers[0])(weight, np.concatenate([layer.bias for layer in layers]))


def random_graph(seed, sizes=(1e-4, 0.3, 1, 1, 3, 30)):
    """Any mix of the operators, with weights from tiny to large, and the brief for it."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def activation():
        return pick([], *([ops.Activation(kind)] for kind in ("relu", "tanh", "sigmoid")))

    def layer(make, inputs, outputs, *kernel):
        size = pick(*sizes)
        if inputs % 2 == outputs % 2 == 0 and pick(True, False):
            return committee([make(random, inputs // 2, outputs // 2, *kernel, size) for _ in range(2)])
        return make(random, inputs, outputs, *kernel, size)

    shape = pick((1,), (2,), (7,), (20,), (70,), (1, 9, 8), (2, 7, 10))
    x = random.uniform(1, 2, (30, *shape)) ** pick(1, 8) * pick(1e-6, 1, 300, 1e9)
    x = np.rint(x) if 300 <= x.min() < 1e6 else x
    clamp, scale = opening(x)
    chain = [
        clamp,
        *pick(
            [scale], [scale], [ops.Scale(1 / clamp.low, 0 * clamp.low), ops.Log(), opening(np.log(x / clamp.low))[1]]
        ),
    ]

    def now():
        return Graph(shape, tuple(chain)).shapes[-1]

    for _ in range(pick(1, 2) if len(shape) > 1 else 0):
        channels, height, width = now()
        chain += pick([layer(conv, channels, pick(2, 3, 4), min(pick(1, 2, 3), height, width))], [])
        kind, (_, height, width) = pick("max", "mean", "stochastic"), now()
        pool = pick([], [ops.Pool(kind, min(2, height), min(2, width))], [ops.Pool(kind, height, width)])
        chain += pick(activation() + pool, activation() + pool, pool + activation())
    for _ in range(pick(0, 1, 1, 2)):
        chain += [layer(dense, int(np.prod(now())), pick(1, 4, 9, 18)), *activation()]
    outputs, ending = pick(1, 1, 3), pick("linear", "linear", "exp", "chance", "pieces", "clamp")
    chain.append(layer(dense, int(np.prod(now())), 1 if ending == "pieces" else outputs))
    y = Graph(shape, tuple(chain)).predict(x)
    if (np.ptp(y, axis=0) <= 0.01 * np.abs(y).max()).any():
        # Its units are saturated or dead. Magnifying what little they move would ask for more than 32 bits hold.
        return random_graph(seed + 10_000, sizes)
    if ending == "chance":
        chain.append(ops.Softmax() if outputs > 1 else ops.Activation("sigmoid"))
    else:
        chain.append(ops.Scale(1 / np.ptp(y, axis=0), np.zeros(y.shape[1])))
        chain.append(ops.Scale(np.ones(1), -Graph(shape, tuple(chain)).predict(x).mean(0)))
        extra = {
            "exp": [ops.Exp()],
            "pieces": [piecewise(random, -0.5, 0.5, outputs)],
            "clamp": [ops.Clamp(np.full(outputs, -0.2), np.full(outputs, 0.3))],
        }
        chain += [*extra.get(ending, []), ops.Scale(np.full(outputs, pick(1e-5, -1, 4e3)), np.zeros(outputs))]
    graph = Graph(shape, tuple(chain))
    return graph, brief_for(graph, x, pick(0.3, 0.02, 1e-3), "classification" if ending == "chance" else "regression")


def widened(graph, margin=0.25, near=0.1, gaps=(), answers=None):
    """As the host delivers it: the clamp moves out, and a curve goes on along its tangents."""
    clamp, *rest = graph.ops
    low, high, span = clamp.low, clamp.high, clamp.high - clamp.low
    if graph.input_shape == (1,):
        step = 1e-6 * span
        y = graph.predict(np.stack([low, low + step, high - step, high]))
        rest = [ops.Tangents(low[0], high[0], (y[1::2] - y[::2]) / step, tuple(rest))]
    coverage = Coverage(low, high, low - near * span, high + near * span, tuple(Gap(*gap) for gap in gaps), answers)
    return Graph(graph.input_shape, (ops.Clamp(low - margin * span, high + margin * span), *rest), coverage)


def grid(*axes):
    """Every combination of these values, as rows."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes)).astype(float)


def polynomial(powers, seed=0):
    """A bridge's reading, a temperature and more to a pressure, with so many powers of each."""
    random, inputs = np.random.default_rng(seed), len(powers)
    axes = [np.linspace(300, 3900, 7), np.linspace(-20, 85, 5), np.linspace(2.7, 3.6, 3), np.linspace(10, 90, 3)]
    x = grid(*axes[:inputs])
    coefficients = 200 * random.normal(size=powers) * 0.4 ** np.indices(powers).sum(0)
    knots = tuple(axis[[0, -1]] for axis in axes[:inputs])
    return Graph((inputs,), (opening(x)[0], ops.Surface(knots, coefficients.reshape(1, *[1] * inputs, *powers)))), x
