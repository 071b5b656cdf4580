"""emlearn and plain float C, built and counted as swarmfit's own firmware is."""

from dataclasses import replace
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import emlearn
import emlearn.net
import jinja2
import numpy as np

from swarmfit import ops
from swarmfit_cortexm.building import Build
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.cores import M0
from swarmfit_cortexm.costs import costs
from swarmfit_cortexm.emulators import Qemu
from swarmfit_cortexm.toolchain import Image, Toolchain
from swarmfit_cortexm.verification import execute

FUNCTIONS = {"relu": "larger(x[i], 0)", "tanh": "tanhf(x[i])", "sigmoid": "1 / (1 + expf(-x[i]))", "exp": "expf(x[i])"}
LIBRARIES = ("-lm", "-lc_nano")
VECTORS = 40


class Figures(NamedTuple):
    instructions: int
    flash_bytes: int
    ram_bytes: int


def source(component: Component, with_emlearn: bool) -> str:
    """Neighbouring scalings are merged and the clamp is left out, both of which favour the peer."""
    graph, interface = component.plan.frame.without_tangents().graph, component.plan.interface
    chain = [
        ops.Scale(interface.step, interface.origin),
        *graph.ops[1:],
        ops.Scale(1 / interface.resolution, np.zeros(1)),
    ]
    layers = [place for place, op in enumerate(chain) if isinstance(op, ops.Dense)]
    arrays, statements, net, place = {}, [], "", 0
    while place < len(chain):
        op, shape, reads = chain[place], graph.shapes[min(place, len(graph.ops))], "x" if place else "input"
        size, place = prod(shape), place + 1
        w, b = f"w{place}", f"b{place}"
        if isinstance(op, ops.Scale):
            gain, offset = op.gain.ravel(), op.offset.ravel()
            while place < len(chain) and isinstance(more := chain[place], ops.Scale):
                gain, offset, place = (
                    gain * more.gain.ravel(),
                    offset * more.gain.ravel() + more.offset.ravel(),
                    place + 1,
                )
            arrays[w], arrays[b] = np.broadcast_arrays(gain, offset)
            at = "i" if arrays[w].size > 1 else "0"
            statements.append(f"EACH({size}, {reads}[i] * {w}[{at}] + {b}[{at}])")
        elif isinstance(op, ops.Dense) and with_emlearn:
            kinds = [getattr(chain[layer + 1], "kind", "identity").replace("sigmoid", "logistic") for layer in layers]
            weights, biases = [chain[layer].weight.T for layer in layers], [chain[layer].bias for layer in layers]
            net = emlearn.net.c_generate_net_loadable(kinds, weights, biases, "net")
            statements.append(f"eml_net_regress(&net, x, {size}, y, {len(biases[-1])}); SWAP")
            place = layers[-1] + 1 + (kinds[-1] != "identity")
        elif isinstance(op, ops.Dense | ops.Conv2d):
            arrays[w], arrays[b] = op.weight, op.bias
            sizes = (size, len(op.bias)) if op.name == "dense" else (*shape[:2], len(op.bias), op.weight.shape[2])
            statements.append(f"{op.name}({w}, {b}, x, y, {', '.join(map(str, sizes))}); SWAP")
        elif isinstance(op, ops.Pool):
            statements.append(f"max_pool(x, y, {shape[0]}, {shape[1]}); SWAP")
        else:
            statements.append(f"EACH({size}, {FUNCTIONS[getattr(op, 'kind', op.name)]})")
    largest = prod(graph.input_shape) if with_emlearn else max(map(prod, graph.shapes))
    template = jinja2.Template(Path(__file__).with_suffix(".c.j2").read_text(encoding="utf-8"), trim_blocks=True)
    return template.render(name=component.name, net=net, arrays=arrays, statements=statements, largest=largest)


def count(component: Component, with_emlearn: bool) -> Figures:
    plan = component.plan
    with TemporaryDirectory() as scratch, TemporaryDirectory() as unused:
        toolchain = Toolchain.find("gcc", plan.core, Path(scratch))
        build = Build(component, toolchain, Path(unused))
        build.verification()
        Path(scratch, "peer.c").write_text(source(component, with_emlearn), encoding="utf-8")
        best = (*toolchain.flags, "-std=gnu99", "-fbuiltin", "-fno-math-errno", f"-I{emlearn.includedir}")
        peer = replace(toolchain, flags=best).compile("peer.c")
        running = Image.read(toolchain.link([build.startup, "run-vectors.o", peer], "emulated.ld", *LIBRARIES))
        alone = Image.read(toolchain.link([peer], "emulated.ld", *LIBRARIES, entry=f"{component.name}_predict"))
    x = component.brief.problem.rows.x
    codes = plan.interface.encode(x[:: max(1, len(x) // VECTORS)])
    y = plan.graph.predict(plan.interface.decode(codes))
    guess = 60 * costs(component.program, M0).instructions + 1e5
    typed = codes.astype("<i2" if plan.interface.short else "<i4")
    run = execute(Qemu(plan.core), running.flash, typed, y.shape[1], guess, b"", True)
    assert plan.tolerance.deviation(run.counts, y) < 2e-3, "the peer computes something else"
    return Figures(int(run.instructions.max()), len(alone.flash), alone.static_bytes + run.stack_bytes)
