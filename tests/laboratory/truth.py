"""Devices whose truth is known, and the tolerances of docs/measured/tools.md."""

from dataclasses import dataclass

import numpy as np

from synloom.sim_models.pulse.device import emulate, progress


@dataclass(frozen=True)
class Pulsed:
    """Noise is a share of the range. ``down`` is 0 for no depression, and 1 for a reset."""

    low: float
    high: float
    up: int
    down: int
    nu_up: float
    nu_down: float
    read: float
    write: float
    stepped: bool = False
    exponent: float | None = None
    relaxation: float | None = None

    @classmethod
    def drawn(cls, random):
        high, up = (
            10 ** random.uniform(-7.5, -3),
            int(random.choice([16, 20, 32, 50, 64, 100, 200])),
        )
        down = up if random.random() < 0.7 else int(up * random.uniform(0.6, 1.5))
        noisy = random.random() < 0.3  # steps that grow would magnify a write error without bound
        return cls(
            high / 10 ** random.uniform(0.2, 1.7),
            high,
            up,
            down,
            *random.uniform(0.5 if noisy else -2, 5, 2),
            read=10 ** random.uniform(-3, -1.8),
            write=random.uniform(0.05, 0.3) / up * noisy,
        )

    def signs(self, cycles=1, falls_first=False):
        order = [1] * self.up + [-1] * self.down
        return np.tile(order[::-1] if falls_first else order, cycles)

    def states(self, random, signs):
        """Shares of the range: the first state, and then one after each pulse."""
        states = [float(signs[0] < 0)]
        for sign in signs:
            count, nu = (self.up, self.nu_up) if sign > 0 else (self.down, self.nu_down)
            done = states[-1] if sign > 0 else 1 - states[-1]
            step = np.expm1(-nu / count) * (1 / np.expm1(-nu) + done)
            states.append(min(max(states[-1] + sign * step + self.write * random.normal(), 0), 1))
        return np.array(states)

    def reads(self, random, states):
        noisy = states + self.read * random.normal(size=np.shape(states))
        return np.maximum(self.low + (self.high - self.low) * noisy, self.low / 4)

    def faults(self, device, siemens):
        """The figures of ``device`` that are out of tolerance."""
        if device.kind != "pulse" or bool(device.pulses_down) != bool(self.down):
            return ["kind"]
        span, wander = self.high - self.low, 3 * self.write * np.sqrt(max(self.up, self.down))
        room = 0.02 + 2 * self.read + wander
        right = {
            "scheme": device.stepped_pulses == self.stepped,
            "reset": device.one_pulse_reset == (self.down == 1),
            "siemens": (device.g_max is not None) == siemens,
            "read noise": abs(device.read_noise - self.read) < 0.6 * self.read + self.write + 0.002,
            "write noise": device.write_noise < 2 * self.write + 1.5 * self.read,
            "drift": _near(device.drift_exponent, self.exponent, 0.25)
            and _near(device.relaxation_seconds, self.relaxation, 0.25),
        }
        if siemens and device.g_max:
            ends = np.subtract((device.g_min, device.g_max), (self.low, self.high))
            right["ends"] = np.abs(ends).max() < room * span
        else:
            floor = 1 / (device.on_off or np.inf)
            right["on/off"] = abs(floor - self.low / self.high) < room
        for side, sign, count, nu in (
            ("up", 1, self.up, self.nu_up),
            ("down", -1, self.down, self.nu_down),
        ):
            if count > 1:
                found = device.figures[f"pulses_{side}"]
                slack = (
                    1 + (0.03 + 4 * self.read + wander) * count if device.pulses_estimated else 0
                )
                right[f"pulses {side}"] = abs(found - count) <= max(
                    slack, abs(self.up - self.down) == 1
                )
                missed = abs(device.figures[f"nonlinearity_{side}"] - nu)
                right[f"ν {side}"] = missed < (0.15 + 15 * self.read + 8 * wander) * (
                    1 + abs(nu) / 2
                )
                path = emulate(device.model, [sign] * found, float(sign < 0), devices=32).mean(0)
                wanted = progress(np.linspace(0, 1, found + 1), nu)
                error = np.abs((path if sign > 0 else 1 - path) - wanted).max()
                right[f"curve {side}"] = error < room + np.diff(wanted).max() * (
                    0.5 + abs(found - count)
                )
        return [name for name, good in right.items() if not good]


@dataclass(frozen=True)
class TwoStates:
    """``failed`` is the share of the writes that did fail."""

    low: float
    high: float
    spread: float
    failed: float

    def faults(self, device, siemens):
        if device.kind != "two-state":
            return ["kind"]
        right = {
            "siemens": (device.g_max is not None) == siemens,
            "on state": not siemens or _near(device.g_max, self.high, self.spread),
            "on/off": _near(device.on_off, self.high / self.low, 1.5 * self.spread),
            "failed writes": abs(device.failed_writes - self.failed) < 0.02,
            "spread": _near(device.model.on_spread_share, self.spread, 0.6),
        }
        return [name for name, good in right.items() if not good]


@dataclass(frozen=True)
class Hysteresis:
    """The voltages at which the loop is half-way, and the step between those applied."""

    rising: float
    falling: float
    step: float

    def faults(self, device, siemens):
        if device.kind != "loop":
            return ["kind"]
        found = device.threshold_rising, device.threshold_falling
        missed = np.abs(np.subtract(found, (self.rising, self.falling))).max()
        return [] if missed < self.step else ["thresholds"]


def _near(found, true, share):
    return found is true if None in (found, true) else abs(found / true - 1) < share
