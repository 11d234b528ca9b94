"""What a column's heading says: its quantity, its unit and its direction."""

import re
from dataclasses import dataclass

import numpy as np

from ....sim_models.errors import SynloomError
from ....sim_models.fixed import Array
from ...data.cells import tidy

ELECTRICAL = ("conductance", "resistance", "current")
"""What a read may be given as, the most direct first."""

BASES = {
    "conductance": "s|siemens|mhos?",
    "resistance": "ω|ohms?",
    "current": "a|amps?|amperes?",
    "voltage": "v|volts?",
}
PREFIXES = {"": 1, "f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "m": 1e-3, "k": 1e3}
PREFIXES |= {"pico": 1e-12, "nano": 1e-9, "micro": 1e-6, "milli": 1e-3, "kilo": 1e3, "g": 1e9}
PREFIXES |= {"mega": 1e6, "meg": 1e6}
SI = {"conductance": "S", "resistance": "ohm", "current": "A", "voltage": "V", "time": "s"}
QUANTUM = 7.748091729e-5
"""G₀, in siemens."""
SECONDS = {"ns": 1e-9, "us|μs": 1e-6, "ms|msec": 1e-3, "s|secs?|seconds?": 1, "min(ute)?s?": 60}
SECONDS |= {"h|hrs?|hours?": 3600, "d|days?": 86400}
WORDS = {
    "width": r"width|pw|tp|tpulse",
    "time": r"time\w*|t|date|delay|interval|period|elapsed|sec(ond)?s?|minutes|hours|days|zeit"
    r"|temps|tiempo|tempo|时间|wait|age|duration",
    "conductance": r"(mem|photo)?(con)?ductan\w+|conds?|g(ds?|p|up|down|on|off|read)?|leitwert"
    r"|电导|conductivity",
    "resistance": r"r[eé]s(ist[ae]n\w+)?|memristances?|r(on|off|ds|read)?|widerstand|电阻"
    r"|resistivity",
    "current": r"(photo)?curr(ent)?s?|i(ds?|sd|ph|read|gs?|on|off)?|[ei]?psc|strom|courant|电流",
    "voltage": r"volt(age)?s?|v(gs?|ds?|sd|p|read|pulse|write|gate|prog)?|amplitude|bias|spannung",
    "light": r"light|illumination|laser|led|uv|irradiance|intensity|shutter|flash",
    "direction": r"direction|polarity|mode|phase|operation|branch|type|state",
    "group": r"cycles?|scans?|ramps?|sweeps?|runs?|loops?|device|cell|level",
    "count": r"(im)?pulses?|puls|n|no|number|num|index|idx|steps?|count|points?|samples?|#|脉冲数?",
    "other": r"temp(erature)?|humidity|pressure|std|stdev|sd|sigma|err(or)?|status",
}
UP = r"up|ltp|pot(ent\w*)?|set|incr\w*|ris(e|ing)|gp|gup"
DOWN = r"down|ltd|dep(r\w*)?|reset|decr\w*|fall(ing)?|gdown"
ON, OFF = "lrs|[gri]?on", "hrs|[gri]?off"
LOGARITHM = re.compile(r"(?<![^\W_])(log ?_?10|lg|ln|log)(?=[\W_]|[gri](?![a-z])|$)", re.IGNORECASE)
RESCALED = re.compile(r"\bdB|(?:[x×*/] ?)(?:10\^|10-|1e)[-+(]?\d[^(\[]*[(\[]", re.IGNORECASE)
"""Decibels, or a factor before the unit, which may have multiplied the reads or be meant to."""
CONDITION = re.compile(r"(?:@|\bat\b)[^(\[)\]]*", re.IGNORECASE)
INVERSES = {"conductance": "resistance", "resistance": "conductance"}
CHANGE = re.compile(r"[Δ∆]|\b(delta|change)", re.IGNORECASE)
MOST_SIEMENS = 0.5
"""No synapse conducts more, so the unit or the decimal mark is not what it seems."""


@dataclass(frozen=True)
class Unit:
    """``scale`` takes a value to the SI unit; it is None where only the quantity is known."""

    quantity: str | None = None
    scale: float | None = None
    text: str = ""


def parse_unit(text: str) -> Unit | None:
    """Case is ignored: nobody measures megasiemens, or a synapse in milliohms."""
    text = tidy(text)
    if text.casefold() in ("g0", "g_0", "2e2/h", "2e^2/h"):
        return Unit("conductance", QUANTUM, text)
    power = r"(?:[x×*]? ?(?:10\^?|1e)\(?([-+]?\d\d?)\)? ?)?"
    for quantity, base in BASES.items():
        found = re.fullmatch(rf"{power}({'|'.join(PREFIXES)}) ?(?:{base})", text.casefold())
        if found:
            mega = quantity == "resistance" and found[2] == "m"
            scale = (1e6 if mega else PREFIXES[found[2]]) * 10.0 ** int(found[1] or 0)
            return Unit(quantity, scale, text)
    return None


def seconds_in(text: str) -> float | None:
    found = (size for unit, size in SECONDS.items() if re.fullmatch(unit, tidy(text).casefold()))
    return next(found, None)


def words(name: str) -> list[str]:
    """A name's words in lower case, without digits and without what is in brackets."""
    name = re.sub(r"[(\[].*?[)\]]|[Δ∆]", " ", name)
    name = re.sub(
        r"(?i)(?<![a-z])([iv])[ _-](sd|ds?|gs?)(?![a-z])", r"\1\2", name
    )  # a transistor's
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())


def mentions(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


def heading(name: str) -> Unit:
    """The quantity, or the role in ``WORDS``, that a column's name gives it."""
    if found := LOGARITHM.search(name):
        name = re.sub(r"^\s*[(\[](.*?)[)\]](?![)\]])", r"\1", name[found.end() :]) or name
    name = CONDITION.sub("", name)
    named = next((role for role, pattern in WORDS.items() if mentions(name, pattern)), None)
    if mentions(name, WORDS["other"]):
        return Unit("other")
    if mentions(name, "duration") and mentions(name, "pulses?|write|light"):
        named = "width"
    if re.match(r"\s*1 ?/", name):
        named = INVERSES.get(named or "", named)
    bracketed = re.findall(r"[(\[](.*?)[)\]]", name)
    last = re.split(r"[ _/,:-]+", name)[-1]
    if named in ("time", "width"):
        return Unit(named, next(filter(None, map(seconds_in, [*bracketed, last])), None))
    for inside in bracketed:
        if unit := parse_unit(re.split(r"[,;@]", inside)[0]):
            return unit
    unit = None if re.search("/ ?g_?0$", name.lower()) else parse_unit(last)  # or over the first
    # A bare letter is a unit only after its quantity's name: "Device A" is not in amperes.
    meant = "conductance" if mentions(name, "weights?") else named
    if unit and (unit.quantity == meant or unit.scale != 1 or len(last) > 2) and last != name:
        return unit
    return Unit(named)


def stated_volts(name: str) -> float | None:
    """The read voltage in a heading such as "Current at 0.1 V (A)"."""
    found = re.search(r"(?i)(?:@|\bat\b|v_?(?:read|ds?) ?=) ?-?(\d*\.?\d+) ?(m?)V\b", name)
    return (float(found[1]) / (1000 if found[2] else 1) or None) if found else None


def direction(name: str) -> int:
    """+1 for a name that means potentiation, −1 for depression, and 0 for neither or both."""
    name = re.sub(r"[()\[\]]", " ", name)
    return int(mentions(name, UP)) - int(mentions(name, DOWN))


def state(name: str) -> int:
    """+1 for a name that means the on state, −1 for the off state, and 0 for neither or both."""
    name = re.sub(r"[()\[\]]", " ", name)
    return int(mentions(name, ON)) - int(mentions(name, OFF))


def log_base(name: str, option: str | None, place: str) -> float | None:
    """The base, if the reads are logarithms."""
    found = LOGARITHM.search(name)
    if option is None and found and found[1].lower() == "log":
        raise SynloomError(f"{place} holds logarithms: give their base, as --log 10 or --log e")
    base = option or (found and ("e" if found[1].lower() == "ln" else "10"))
    return {"10": 10.0, "e": float(np.e)}.get(base or "")


@dataclass(frozen=True)
class Conversion:
    """How reads become conductances, which are ``siemens`` or only proportional to them."""

    unit: Unit
    read_voltage: float | None = None
    change: bool = False
    """The reads are differences from some level that the file does not give."""

    @property
    def siemens(self) -> bool:
        voltage_known = self.unit.quantity != "current" or self.read_voltage is not None
        return self.unit.scale is not None and voltage_known and not self.change

    def __call__(self, values: Array) -> Array:
        quantity, scale = self.unit.quantity, self.unit.scale or 1.0
        if np.median(values) < 0 and values.max() < -0.1 * values.min() and not self.change:
            values = -values  # read at a negative voltage
        if quantity == "resistance":
            # One of 0 or less is a failed read, as a conductance of 0 is.
            return np.asarray(1 / np.where(values > 0, values * scale, np.inf))
        return values * scale / abs(self.read_voltage or 1.0)

    def __str__(self) -> str:
        unit = self.unit
        if self.change:
            return "a change, so the conductance itself is not known (--g-min, --g-max)"
        if unit.scale is None:
            said = f"{unit.quantity} with no unit" if unit.quantity else "no unit stated"
            return f"{said}, so siemens and energy are not known (--unit, --read-voltage)"
        if unit.quantity != "current":
            return f"{unit.quantity} in {unit.text}"
        if self.read_voltage is None:
            return f"current in {unit.text}; siemens are not known without --read-voltage"
        return f"current in {unit.text} at {abs(self.read_voltage):g} V"


def conversion(stated: Unit, option: str | None, volts: float | None, place: str) -> Conversion:
    """``--unit`` overrides the file. ``--read-voltage`` alone says that the values are amperes."""
    if option is not None:
        given = Unit() if option.lower() == "none" else parse_unit(option)
        if given is None or given.quantity == "voltage":
            raise SynloomError(f"unknown --unit {option}: use one like S, uS, nA, kohm, or none")
        stated = given
    elif volts is not None and stated.scale is None and stated.quantity in (None, "current"):
        stated = Unit("current", 1.0, "A")
    if volts is not None and stated.quantity != "current":
        raise SynloomError(f"{place} does not hold currents: leave --read-voltage out")
    return Conversion(stated, volts)
