"""Resistive wires. With linear devices an array's currents are its inputs times one matrix.

Conductances are in units of one wire segment's, by row and column. A row is driven through one
segment before its first device, and a column ends in a virtual ground one segment below its last.
"""

import numpy as np

from ..compiling import compiled
from ..fixed import Array


def effective(g: Array) -> Array:
    """That matrix, exactly: the current from each column for a unit voltage on each row.

    Going down, all the rows so far are one Norton source at the columns: an admittance, and a
    current for each row's input, of which only a part passes the next segments.
    """
    from scipy.linalg.lapack import dposv

    identity = np.eye(g.shape[1])
    admittance, passed, sources = np.zeros_like(identity), [], np.empty_like(g)
    for row, source in zip(g, sources, strict=True):
        _add_row(row, admittance, source)
        passed.append(np.ascontiguousarray(dposv(identity + admittance, identity)[1]))
        admittance = identity - passed[-1]
    below = identity
    for row in reversed(range(len(g))):
        below = below @ passed.pop()
        sources[row] = below @ sources[row]
    return sources


@compiled()
def _add_row(g: Array, admittance: Array, source: Array) -> None:
    """Add what the columns see of one row: diag(g) − diag(g) T diag(g), where T is the inverse of
    the row's ladder. ``source`` becomes the currents that a unit input sends into them."""
    count = len(g)
    onward = _onward(g.copy().reshape(count, 1))[:, 0]
    behind, voltage = 1.0, 1.0
    for j in range(count):
        voltage *= onward[j]
        source[j] = g[j] * voltage
        ahead = 1 - onward[j + 1] if j + 1 < count else 0.0
        inverse = 1 / (behind + g[j] + ahead)
        admittance[j, j] += g[j] - g[j] * g[j] * inverse
        for k in range(j + 1, count):
            inverse *= onward[k]
            admittance[j, k] -= g[j] * inverse * g[k]
            admittance[k, j] -= g[j] * inverse * g[k]
        behind = (behind + g[j]) / (1 + behind + g[j])


@compiled()
def _onward(g: Array) -> Array:
    """Along ladders that run down the first axis: each node's voltage over the one before it."""
    shares, load = np.empty(g.shape), np.zeros(g.shape[1])
    for node in range(len(g) - 1, -1, -1):
        for ladder in range(len(load)):
            shares[node, ladder] = 1 / (1 + load[ladder] + g[node, ladder])
            load[ladder] = 1 - shares[node, ladder]
    return shares


def reaching(g: Array) -> Array:
    """The share of each device's current that arrives, to first order and at little cost: its
    row and its column are each taken as a ladder of their own."""
    along = np.cumprod(_onward(np.ascontiguousarray(g.T)), axis=0).T
    return np.asarray(along * np.cumprod(_onward(np.ascontiguousarray(g[::-1])), axis=0)[::-1])
