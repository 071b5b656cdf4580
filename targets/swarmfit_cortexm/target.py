"""The firmware target, and its two forms for a bare core. A chip derives from it too."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import ClassVar

import numpy as np

from swarmfit import Brief, DeployError, Deployment, Estimate, Graph, InputError, Problem, Target
from swarmfit_cortexm import boards, disk, protocol
from swarmfit_cortexm.blob import HEADER_BYTES, Blob
from swarmfit_cortexm.building import Build, TooLarge
from swarmfit_cortexm.choosing.arithmetic import cheapest, refitted
from swarmfit_cortexm.component import Component, c_name, layout_id
from swarmfit_cortexm.costs import costs
from swarmfit_cortexm.emulators import Crashed, Emulator
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.lowering import OPERATORS
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.surface import takes_shape
from swarmfit_cortexm.interface import check_options
from swarmfit_cortexm.manifest import PARAMETERS, Manifest, damaged_verification, read_file
from swarmfit_cortexm.options import FirmwareOptions
from swarmfit_cortexm.plan import Fixed, Plan
from swarmfit_cortexm.tolerance import Tolerance
from swarmfit_cortexm.toolchain import Image, Toolchain
from swarmfit_cortexm.verification import Verdict, verify


class Firmware(Target):
    Options = FirmwareOptions
    options: FirmwareOptions
    operators = OPERATORS
    board: ClassVar[boards.Board]

    def lacks(self, graph: Graph) -> set[str]:
        """A curve or a surface is fitted to what the graph computes, whatever its operators are."""
        few_inputs = prod(graph.input_shape) == 1 or takes_shape(graph.input_shape)
        if few_inputs and self.options.arithmetic in ("auto", "curve", "surface"):
            return set()
        return graph.without_tangents().operators - self.operators

    def check(self, problem: Problem) -> None:
        check_options(self.options, problem)

    def estimate(self, graph: Graph, brief: Brief) -> Estimate:
        plan, program = cheapest(Plan.of(graph, brief, self.options, self.board.core, thorough=False))
        return Estimate(*costs(program, plan.core), partial(plan.predict, program))

    def weigh(self, graph: Graph, brief: Brief, folder: Path) -> int:
        with self._build(graph, brief, folder) as build:
            if build.component.plan.judge(build.component.program).used > 1:
                raise DeployError("No arithmetic keeps the model within its tolerance. Loosen tolerance.")
            return len(build.weigh("predict").flash)

    def deploy(self, graph: Graph, brief: Brief, folder: Path) -> Deployment:
        core = self.board.core
        emulator = Emulator.find(self.options.emulator, core)
        with self._build(graph, brief, folder) as build:
            component, plan, program = build.component, build.component.plan, build.component.program
            verification = Image.read(build.verification()).flash
            verdict = verify(emulator, verification, plan, program)
            predicting, whole = build.weigh("predict"), build.weigh("predict", "init", "update")
            notes = self._example(build, verdict)
        if moved := plan.rounding(brief.problem.rows.x):
            notes.insert(0, f"Apart from that, rounding an input to a whole code moves an output by up to {moved:.3g}.")
        sizes = {
            "flash_bytes": len(predicting.flash),
            "ram_bytes": predicting.static_bytes + verdict.stack_bytes,
            "update_flash_bytes": len(whole.flash) - len(predicting.flash),
        }
        manifest = Manifest(
            name=component.name,
            core=core.title,
            compiler=build.toolchain.name,
            layout=component.blob.layout,
            arithmetic=program.arithmetic,
            interface=plan.interface,
            limit=plan.tolerance.limit,
            updates=self.options.updates,
            sizes=sizes,
            guards=plan.guards,
        )
        manifest.write(folder, component.blob, verification)
        return replace(_deployment(manifest, emulator, plan, program, verdict, notes), input_rounding=moved)

    def recalibrate(self, graph: Graph, brief: Brief, deployed: Path, folder: Path) -> Deployment:
        manifest, core = Manifest.read(deployed), self.board.core
        verification = manifest.read_verification(deployed)
        if manifest.core != core.title:
            raise InputError(f"{deployed} was built for the {manifest.core}. Name the target that built it.")
        if not manifest.updates:
            raise _reflash("the image was built with updates = false")
        interface = manifest.interface
        if (graph.input_shape, graph.shapes[-1]) != (interface.shape, interface.resolution.shape):
            raise _reflash("its inputs or outputs are not the image's")
        tolerance = Tolerance.of(brief, self.options, (interface.baseline, interface.resolution))
        if not tolerance.stated:  # a luckier estimate of the model's error is no reason to reflash
            tolerance = replace(tolerance, limit=np.maximum(tolerance.limit, manifest.limit))
        emulator = Emulator.find(self.options.emulator, core)
        fixed = Fixed(interface, tolerance, manifest.guards, curve=manifest.arithmetic.degree > 0)
        plan = Plan.of(graph, brief, self.options, core, fixed=fixed)
        if plan.saturates(plan.graph.predict(brief.problem.rows.x)):
            raise _reflash("its outputs are so large that the image would saturate")
        try:
            plan, program = refitted(plan, manifest.arithmetic)
        except Unfit as reason:
            raise _reflash(str(reason)) from None
        if layout_id(manifest.name, interface, program) != manifest.layout:
            raise _reflash("its layers are not the image's")
        if plan.judge(program).used > 1:
            raise _reflash(f"{manifest.arithmetic} no longer keep it within its tolerance")
        blob = Blob(manifest.layout, program.parameters)
        try:
            verdict = verify(emulator, verification, plan, program, bytes(blob))
        except Crashed:
            if manifest.checksum is None:  # it ran when it was deployed, and nothing else vouches for its code
                raise damaged_verification(deployed) from None
            raise
        if not verdict.failures:
            manifest.write(folder, blob, verification)
        note = f"The deployed image's own update code installed the blob of {blob.size:,} bytes first."
        return _deployment(manifest, emulator, plan, program, verdict, [note])

    def upload(self, folder: Path, port: str) -> str:
        blob = Blob.parse(read_file(folder / PARAMETERS), str(folder / PARAMETERS))
        protocol.upload(blob, port)
        return f"Sent {blob.size:,} bytes (CRC {blob.header[3]:08X}) to {port} and read them back. They are in use."

    @contextmanager
    def _build(self, graph: Graph, brief: Brief, folder: Path) -> Iterator[Build]:
        self.check(brief.problem)
        with disk.writing(), tempfile.TemporaryDirectory(prefix="swarmfit-") as scratch:
            toolchain = Toolchain.find(self.options.compiler, self.board.core, Path(scratch))
            plan = Plan.of(graph, brief, self.options, self.board.core)
            if plan.interface.single and plan.saturates(plan.probes.y[~plan.probes.outside]):
                raise DeployError(
                    "Within its input range the model's outputs outgrow 32 bits at this resolution. Lower "
                    "model.extrapolate, or set input_range or a coarser output_resolution."
                )
            plan, program = cheapest(plan)
            yield Build(Component(self.options.name or c_name(brief.name), program, plan, brief), toolchain, folder)

    def _example(self, build: Build, verdict: Verdict) -> list[str]:
        """Builds the example firmware, and returns what the user should know of it."""
        try:
            build.example(self.board, verdict.stack_bytes)
        except TooLarge as reason:
            return [f"The example was not linked. {reason}"]
        return []


class CortexM0(Firmware):
    board = boards.MICROBIT


class CortexM4(Firmware):
    board = boards.MPS2


def _reflash(reason: str) -> DeployError:
    return DeployError(f"The recalibrated model needs a reflash: {reason}. Deploy it, and flash the new firmware.")


def _deployment(
    manifest: Manifest, emulator: Emulator, plan: Plan, program: Program, verdict: Verdict, notes: list[str]
) -> Deployment:
    ran = f"{manifest.name}.c ({program.arithmetic}), compiled by {manifest.compiler}, ran on {emulator.name}"
    limit = np.maximum(plan.tolerance.limit, plan.tolerance.rounding)
    passed = (
        "It is bit-identical to the integer reference, has the model's flags, and in the calibrated range strays at "
        f"most {verdict.strayed:.3g} from the float model"
    )
    monotonic = ", and is as monotonic" if plan.probes.direction.any() else ""
    timed = [] if emulator.times_quickly else ["Instructions and stack were measured on a sample of the vectors."]
    return Deployment(
        verified=not verdict.failures,
        emulator=emulator.name,
        vectors=len(plan.probes.codes),
        max_deviation=verdict.deviation,
        predict=partial(plan.predict, program),
        flash_bytes=manifest.sizes["flash_bytes"],
        ram_bytes=manifest.sizes["ram_bytes"],
        instructions_mean=round(float(verdict.instructions.mean()), 1),
        instructions_max=int(verdict.instructions.max()),
        notes=(
            f"{ran}'s {manifest.core} for {plan.probes.summary}.",
            *(verdict.failures or [f"{passed}{monotonic}."]),
            *timed,
            *plan.notes,
            *notes,
        ),
        details={
            "compiler": manifest.compiler,
            "arithmetic": str(program.arithmetic),
            "instructions_in_range": verdict.instructions_in_range,
            "tolerance": limit.tolist(),
            "input_resolution": None if plan.interface.divider else plan.interface.step.tolist(),
            "input_origin": plan.interface.origin.tolist(),
            "output_origin": plan.interface.baseline.tolist(),
            "output_resolution": plan.interface.resolution.tolist(),
            "layout": f"{manifest.layout:08X}",
            "blob_bytes": HEADER_BYTES + len(program.parameters),
            "update_flash_bytes": manifest.sizes["update_flash_bytes"],
        },
    )
