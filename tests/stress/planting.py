"""Faults planted in the source of the gateware."""

import inspect
import sys


def planted(thing, old, new):
    """``thing`` from a copy of its module in which ``old`` is replaced."""
    module = sys.modules[thing.__module__]
    source = inspect.getsource(module)
    assert source.count(old) == 1
    scope = {"__name__": module.__name__, "__package__": module.__package__}
    exec(source.replace(old, new), scope)
    return scope[thing.__name__]
