"""The operators of a graph, and `Op`, from which a plugin derives its own."""

from swarmfit.graph.branches import Join, Product, Select, Sum, Tangents
from swarmfit.graph.chain import OPERATORS
from swarmfit.graph.layers import Activation, Clamp, Conv2d, Dense, Exp, Log, Pool, Power, Scale, Softmax
from swarmfit.graph.operator import Chain, Op, walk
from swarmfit.graph.pieces import Piecewise, Surface
from swarmfit.machine.arrays import Array

__all__ = [
    "OPERATORS",
    "Activation",
    "Array",
    "Chain",
    "Clamp",
    "Conv2d",
    "Dense",
    "Exp",
    "Join",
    "Log",
    "Op",
    "Piecewise",
    "Pool",
    "Power",
    "Product",
    "Scale",
    "Select",
    "Softmax",
    "Sum",
    "Surface",
    "Tangents",
    "walk",
]
