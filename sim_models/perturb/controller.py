"""Golden model of the controller: the paper's rule and the adaptive one."""

from typing import NamedTuple

from ..fixed import Array
from .array import (
    DRAWN,
    MEASURED,
    DeviceArray,
    apply,
    clip,
    kernel,
    next_draw,
    note,
    pulse,
    read_level,
    record,
)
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
)

RESET, PROBE = Pulse.RESET.value, Pulse.PROBE.value


class Rule(NamedTuple):
    """The controller's settings; the last four belong to one rule or the other."""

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


class Controller(NamedTuple):
    """Patterns, and a row of ``controls`` for each device, as in ``shape.control_widths``."""

    rule: Rule
    inputs: Array
    targets: Array
    controls: Array


@kernel
def measure(controller: Controller, array: DeviceArray, first: int, last: int) -> int:
    """Σ (target − output)² over the patterns ``first`` to ``last``."""
    note(array, MEASURED, 0, first, last)
    error = 0
    for row in range(first, last + 1):
        apply(array, controller.inputs[row])
        for output in range(len(array.outputs)):
            target = controller.targets[row, output] * (1 << (FRACTION - INPUT_FRACTION))
            miss = target - array.outputs[output]
            error += (miss * miss) >> (2 * FRACTION - ERROR_FRACTION)
    return error


@kernel
def write_and_read(
    controller: Controller, array: DeviceArray, device: int, position: int, flags: int
) -> None:
    """Pulse, then take the level from the conductance, so that noise accumulates."""
    rule, control, falling = controller.rule, controller.controls[device], flags & 1
    control[2] = pulse(array, device, position >> FINE_BITS, flags)
    level = clip(read_level(array, device, falling), rule.low, rule.high)
    control[0], control[1] = level << FINE_BITS | position & (1 << FINE_BITS) - 1, falling


@kernel
def scatter(controller: Controller, array: DeviceArray) -> None:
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


@kernel
def adaptive_loop(controller: Controller, array: DeviceArray, error: int) -> int:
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


@kernel
def paper_loop(controller: Controller, array: DeviceArray) -> int:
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
    return measure(controller, array, 0, rule.last_row)


@kernel
def train(controller: Controller, array: DeviceArray, resume: int, log_loops: int) -> None:
    """One trial, which ends with a report of the error as measured afresh."""
    rule, loops = controller.rule, 0
    if not resume:
        scatter(controller, array)
    error = measure(controller, array, 0, rule.last_row)
    while error > rule.goal and loops < rule.loops:
        if rule.restart and loops and loops % rule.restart == 0:
            scatter(controller, array)
            error = measure(controller, array, 0, rule.last_row)
            if error <= rule.goal:
                break
        if rule.paper:
            error = paper_loop(controller, array)
        else:
            error = adaptive_loop(controller, array, error)
        loops += 1
        if log_loops:
            record(array, Kind.REPORT.value, Status.RUNNING.value, loops, error)
    error = measure(controller, array, 0, rule.last_row)
    status = Status.CONVERGED.value if error <= rule.goal else Status.EXHAUSTED.value
    record(array, Kind.REPORT.value, status, loops, error)
