"""Golden model of the controller: the paper's rule and the adaptive one."""

from typing import Any, NamedTuple

from ..fixed import Array
from .array import DRAWN, MEASURED, clip, portable
from .port import apply, next_draw, note, pulse, read, record
from .shape import (
    DROP_BITS,
    DROP_FRACTION,
    ERROR_FRACTION,
    FINE_BITS,
    FRACTION,
    INPUT_FRACTION,
    STEP_SHIFT,
    Kind,
    Pulse,
    Status,
    Tested,
)

RESET, PROBE = Pulse.RESET.value, Pulse.PROBE.value


class Rule(NamedTuple):
    """The controller's settings; the last five belong to one rule or the other."""

    paper: int
    last_row: int
    goal: int
    loops: int
    restart: int
    low: int
    high: int
    start_low: int
    start_span: int
    largest_step: int = 0
    smallest_step: int = 0
    probe: int = 0
    rate: int = 0
    tested: int = 0


class Controller(NamedTuple):
    """Patterns, and a row of ``controls`` for each device, as in ``shape.control_widths``."""

    rule: Rule
    inputs: Array
    targets: Array
    controls: Array


@portable
def measure(controller: Controller, array: Any, first: int, last: int) -> int:
    """Σ (target − output)² over the patterns ``first`` to ``last``."""
    note(array, MEASURED, 0, first, last)
    error = 0
    for row in range(first, last + 1):
        apply(array, controller.inputs[row])
        for output in range(len(array.outputs)):
            target = int(controller.targets[row, output]) * (1 << (FRACTION - INPUT_FRACTION))
            miss = target - array.outputs[output]
            error += (miss * miss) >> (2 * FRACTION - ERROR_FRACTION)
    return error


@portable
def write_and_read(
    controller: Controller, array: Any, device: int, position: int, flags: int
) -> None:
    """Pulse, then take the level from the conductance, so that noise accumulates."""
    rule, control, falling = controller.rule, controller.controls[device], flags & 1
    pulse(array, device, position >> FINE_BITS, flags)
    level, control[2] = read(array, device, falling)
    level = clip(level, rule.low, rule.high)
    control[0], control[1] = level << FINE_BITS | position & (1 << FINE_BITS) - 1, falling


@portable
def scatter(controller: Controller, array: Any) -> None:
    """Put every device at a random level of the rising branch, drawn by rejection."""
    rule, mask = controller.rule, 0
    while mask < rule.start_span:
        mask = 2 * mask + 1
    for device in range(len(controller.controls)):
        above = rule.start_span + 1
        while above > rule.start_span:
            note(array, DRAWN, 0, device, 0)
            above = next_draw(array) & mask
        level, control = rule.start_low + above, controller.controls[device]
        if rule.paper:
            write_and_read(controller, array, device, (2 * level + 1) << (FINE_BITS - 1), RESET)
        else:
            pulse(array, device, level, RESET)
            control[0], control[1], control[2] = level, 0, rule.largest_step


@portable
def adaptive_loop(controller: Controller, array: Any, error: int) -> int:
    """Step each device on; keep what lowers the error, and turn back from what does not."""
    rule = controller.rule
    for device in range(len(controller.controls)):
        control = controller.controls[device]
        level, falling, step = control[0], control[1], control[2]
        tried = clip(level - step if falling else level + step, rule.low, rule.high)
        pulse(array, device, tried, falling)
        after = measure(controller, array, 0, rule.last_row)
        if after < error:
            control[0], control[2] = tried, min(2 * step, rule.largest_step)
            error = after
        else:
            pulse(array, device, level, RESET | 1 - falling)
            control[1], control[2] = 1 - falling, max(step >> 1, rule.smallest_step)
            error = measure(controller, array, 0, rule.last_row)
        if error <= rule.goal:
            break
    return error


@portable
def paper_loop(controller: Controller, array: Any) -> int:
    """For each pattern and device: probe, then step by η (E1 − E2) / ΔV or change branch."""
    rule = controller.rule
    lowest, highest = rule.low << FINE_BITS, ((rule.high + 1) << FINE_BITS) - 1
    for row in range(rule.last_row + 1):
        for device in range(len(controller.controls)):
            control = controller.controls[device]
            position, falling, direction = control[0], control[1], 1 - 2 * control[1]
            before = measure(controller, array, row, row)
            tried = clip((position >> FINE_BITS) + direction * rule.probe, rule.low, rule.high)
            moved = pulse(array, device, tried, PROBE | falling) != control[2]
            after = measure(controller, array, row, row)
            if moved and after <= before:
                drop = min(
                    (before - after) >> (ERROR_FRACTION - DROP_FRACTION), (1 << DROP_BITS) - 1
                )
                position += direction * ((drop * rule.rate) >> STEP_SHIFT)
                position, flags = clip(position, lowest, highest), falling
            else:
                flags = RESET | 1 - falling
            write_and_read(controller, array, device, position, flags)
            last = device == len(controller.controls) - 1
            if rule.tested >= (Tested.PATTERN.value if last else Tested.DEVICE.value):
                error: int = measure(controller, array, 0, rule.last_row)
                if error <= rule.goal:
                    return error
    return measure(controller, array, 0, rule.last_row)


@portable
def train(controller: Controller, array: Any, resume: int, log_loops: int) -> None:
    """One trial. It ends only on a second, fresh measurement, which it reports."""
    rule, loops, age, confirmed = controller.rule, 0, 0, False
    if not resume:
        scatter(controller, array)
    error = measure(controller, array, 0, rule.last_row)
    while True:
        finished = error <= rule.goal or loops == rule.loops
        if finished and confirmed:
            break
        confirmed = finished
        if finished or 0 < rule.restart == age:
            if not finished:
                scatter(controller, array)
                age = 0
            error = measure(controller, array, 0, rule.last_row)
            continue
        if rule.paper:
            error = paper_loop(controller, array)
        else:
            error = adaptive_loop(controller, array, error)
        loops, age = loops + 1, age + 1
        if log_loops:
            record(array, Kind.REPORT.value, Status.RUNNING.value, loops, error)
    status = Status.CONVERGED.value if error <= rule.goal else Status.EXHAUSTED.value
    record(array, Kind.REPORT.value, status, loops, error)
