"""Running the compiled component, and holding it to the integer reference and the float graph."""

import struct
from math import prod
from typing import NamedTuple

import numpy as np

from swarmfit import Array, DeployError
from swarmfit_cortexm.costs import costs
from swarmfit_cortexm.emulators import JOB, JOB_BYTES, Crashed, Emulator
from swarmfit_cortexm.flags import SATURATED, UNSUPPORTED, as_names
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.plan import Plan

JOB_HEADER = struct.Struct("<10I")  # `struct job` in templates/verification.c.j2
FINISHED = 1
CALL_INSTRUCTIONS = 2  # the call and the return, which the timing of an idle function includes
SAMPLE_INSTRUCTIONS = 3e5  # what to time where timing is slow
PATIENCE = 20  # seconds, on top of a second for each few million instructions
SLOWEST = 5e6


class Execution(NamedTuple):
    counts: Array
    status: Array
    instructions: Array
    stack_bytes: int


class Verdict(NamedTuple):
    failures: list[str]
    deviation: float
    strayed: float
    """The largest distance from the float model, in output units, within the calibrated range."""
    instructions: Array
    instructions_in_range: int
    """The most of any vector within the calibrated range."""
    stack_bytes: int


def verify(emulator: Emulator, flash: bytes, plan: Plan, program: Program, update: bytes = b"") -> Verdict:
    """`flash` is the verification image. With an `update`, it first installs that blob."""
    probes, tolerance = plan.probes, plan.tolerance
    codes = probes.codes.astype("<i2" if plan.interface.short else "<i4")
    guess = costs(program, plan.core).instructions + 100
    run = timing = execute(emulator, flash, codes, probes.y.shape[1], guess, update, emulator.times_quickly)
    timed = np.arange(len(codes))
    if not emulator.times_quickly:
        sample = timed[:: max(1, len(codes) // max(2, int(SAMPLE_INSTRUCTIONS / guess)))]
        timed = np.union1d(sample, [probes.outside.argmin()])
        timing = execute(emulator, flash, codes[timed], probes.y.shape[1], guess, update, True)

    failures = []
    counts, status = program.run(probes.codes)
    if (wrong := np.flatnonzero((run.counts != counts).any(1) | (run.status != status))).size:
        failures.append(
            f"The firmware differs from the integer reference on {wrong.size:,} of {len(codes):,} vectors: for the "
            f"first it gives {run.counts[wrong[0]].tolist()}, and the reference {counts[wrong[0]].tolist()}."
        )
    strayed = np.abs(run.counts * tolerance.resolution - probes.y)
    allowed = tolerance.at(probes.y, probes.outside)
    if tolerance.used(run.counts, probes.y, probes.outside) > 1:
        worst = np.unravel_index(np.argmax(strayed / allowed), strayed.shape)
        failures.append(
            f"With {program.arithmetic}, an output strays {strayed[worst]:.3g} from the float model's "
            f"{probes.y[worst]:.6g}, where {allowed[worst]:.3g} is allowed. Loosen tolerance, or widen arithmetic."
        )
    elif tolerance.stated and (tolerance.limit < tolerance.rounding).any():
        failures.append(
            f"Counts of {tolerance.resolution.max():g} cannot keep within {tolerance.limit.min():g} of the float "
            "model. Set a finer output_resolution or a looser limit."
        )
    if reversals := probes.reversals(run.counts):
        failures.append(
            f"The model is monotonic, but the firmware steps backwards at {reversals:,} codes. "
            'Use arithmetic = "curve", or allow it with monotonic = false.'
        )
    if failure := _wrong_flags(plan, run.status, allowed):
        failures.append(failure)
    inside = ~probes.outside
    return Verdict(
        failures=failures,
        deviation=tolerance.deviation(run.counts[inside], probes.y[inside]),
        strayed=strayed[inside].max(),
        instructions=timing.instructions,
        instructions_in_range=int(timing.instructions[inside[timed]].max()),
        stack_bytes=timing.stack_bytes,
    )


def _wrong_flags(plan: Plan, status: Array, allowed: Array) -> str | None:
    probes, answers = plan.probes, plan.frame.answers
    expected = plan.flags(probes.codes, probes.y)
    differences = (status ^ expected) & ~SATURATED
    if answers is not None:  # an output may stray across a bound that it lies this close to
        on_a_bound = (np.abs(probes.y - answers[:, None]) <= allowed + plan.interface.resolution).any((0, 2))
        differences[on_a_bound] &= ~UNSUPPORTED
    if not (wrong := np.flatnonzero(differences)).size:
        return None
    return (
        f"The firmware's flags differ from the model's on {wrong.size:,} of {len(status):,} vectors: for the first it "
        f"gives {as_names(status[wrong[0]])}, and the model {as_names(expected[wrong[0]])}."
    )


def execute(
    emulator: Emulator, flash: bytes, codes: Array, outputs: int, guess: float, update: bytes, timed: bool
) -> Execution:
    """Predicts each row of `codes`, which have the inputs' C type. Each takes about `guess` instructions."""
    result_bytes = 4 * (outputs + 2)
    inputs_at = JOB_HEADER.size + len(update) + -len(update) % 4
    batch = (JOB_BYTES - inputs_at - 4) // (prod(codes.shape[1:]) * codes.itemsize + result_bytes)
    parts, stack_bytes = [], 0
    for start in range(0, len(codes), batch):
        rows = codes[start : start + batch]
        results_at = inputs_at + rows.nbytes + -rows.nbytes % 4
        places = (JOB + JOB_HEADER.size, JOB + inputs_at, JOB + results_at)
        job = (JOB_HEADER.pack(0, 0, 0, 0, len(rows), timed, len(update), *places) + update).ljust(inputs_at, b"\0")
        seconds = PATIENCE + len(rows) * guess / SLOWEST
        size = results_at + len(rows) * result_bytes
        memory, ticks_each = emulator.run(flash, job + rows.tobytes(), size, 4 * guess if timed else 0, seconds)
        state, refusal, idle_ticks, stack = JOB_HEADER.unpack_from(memory)[:4]
        if state != FINISHED:
            raise Crashed(f"The firmware faulted under {emulator.name}. Try another compiler.")
        if refusal:
            raise DeployError(f"The image refused the new parameters with error {refusal}. Deploy again and reflash.")
        results = np.frombuffer(memory, "<i4", offset=results_at).reshape(len(rows), -1).astype(np.int64)
        results[:, -1] = np.rint((results[:, -1] - idle_ticks) / ticks_each) + CALL_INSTRUCTIONS
        parts.append(results)
        stack_bytes = max(stack_bytes, stack)
    results = np.concatenate(parts)
    return Execution(results[:, :-2], results[:, -2], results[:, -1], stack_bytes)
