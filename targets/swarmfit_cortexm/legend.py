"""The lines of the header that say what each input and output stands for, and where it can be trusted."""

import json
import re
from collections.abc import Iterator

import numpy as np

from swarmfit import Brief
from swarmfit_cortexm.interface import Interface
from swarmfit_cortexm.plan import Plan
from swarmfit_cortexm.survey import survey


def input_lines(plan: Plan, brief: Brief) -> Iterator[str]:
    frame, interface = plan.frame, plan.interface
    adc = f" of a {plan.options.input_bits}-bit ADC" if plan.options.input_bits else ""
    for index in range(interface.shape[0]):
        place = f"channel {index}" if len(interface.shape) > 1 else f"input[{index}]"
        calibrated, near, clamp = (
            (codes.first[index], codes.last[index]) for codes in (frame.calibrated, frame.near, frame.clamp)
        )
        span = _span(interface, index, *calibrated)
        yield f"{place}: {_name(brief, index)} = {_meaning(interface, index)}, for codes{adc} {span}"
        if plan.guards:
            yield (
                f"    far out of range below code {near[0]} and above {near[1]}; "
                f"it saturates below {clamp[0]} and above {clamp[1]}"
            )


def gap_lines(plan: Plan, brief: Brief) -> Iterator[str]:
    for feature, first, last in plan.frame.gaps:
        yield f"input[{feature}]: {_name(brief, feature)}, codes {_span(plan.interface, feature, first, last)}"


def output_lines(plan: Plan, brief: Brief) -> Iterator[str]:
    interface, outputs, answers = plan.interface, survey(brief.problem)[1], plan.frame.answers
    for index, name in enumerate(brief.outputs):
        baseline = interface.baseline[index]
        meaning = _line(baseline, "count", interface.resolution[index])
        if brief.problem.task == "classification":
            yield f"output[{index}]: the probability of {quoted(name)} = {meaning}"
            continue
        digits = 12 if baseline else 6
        calibrated = f"from {outputs.low[index]:.{digits}g} to {outputs.high[index]:.{digits}g}"
        yield f"output[{index}]: {quoted(name)} = {meaning}, calibrated {calibrated}"
        if answers is not None:
            least, most = answers[:, index] + baseline
            yield f"    unsupported below {least:.{digits}g} and above {most:.{digits}g}"


def quoted(text: str) -> str:
    """The user's text for a C comment, as a JSON string that cannot end it, nest in it, or form a trigraph."""
    escaped = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))
    return re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?", lambda found: f"\\u{ord(found[0]):04x}", escaped)


def _name(brief: Brief, channel: int) -> str:
    """An image has one name for all of its channels."""
    return quoted(brief.inputs[min(channel, len(brief.inputs) - 1)])


def _meaning(interface: Interface, channel: int) -> str:
    if not (divider := interface.divider):
        return _line(interface.origin[channel], "code", interface.step[channel])
    rest = f"({2 ** (interface.adc_bits or 0)} - code)"
    share = f"code / {rest}" if divider.sensor == "low" else f"{rest} / code"
    return f"{divider.resistance:.12g} * {share}"


def _span(interface: Interface, channel: int, first: int, last: int) -> str:
    """Two codes, and what they stand for unless that is themselves."""
    if _meaning(interface, channel) == "code":
        return f"from {first} to {last}"
    start, end = (
        interface.decode(interface.per_channel(np.full(interface.shape[0], code))).ravel()[channel]
        for code in (first, last)
    )
    return f"from {first} to {last} ({start:.12g} to {end:.12g})"


def _line(origin: float, variable: str, step: float) -> str:
    scaled = variable if step == 1 else f"{variable} * {step:.12g}"
    return f"{origin:.15g} + {scaled}" if origin else scaled
