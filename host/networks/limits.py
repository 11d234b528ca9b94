"""How large a network may be."""

from collections import Counter

from ...sim_models.errors import SynloomError

MAX_MEGABYTES = 256
LIMITS = {
    "nodes": 10_000,
    "outputs": 1 << 12,
    "weights": 1 << 25,
    "products for a sample": 1 << 33,
    "values in one tensor": 1 << 22,
    "values in one tensor of a batch": 1 << 26,
    "values under one layer's windows": 1 << 26,
    "values in all tensors": 1 << 28,
    "stored constants": 1 << 26,
    "computed constants": 1 << 26,
}


def check_limit(what: str, count: int) -> None:
    if count > LIMITS[what]:
        raise SynloomError(f"over {LIMITS[what]:,} {what} are too many: use a smaller network")


class Budget:
    """Running totals, each held to its limit before the memory is taken."""

    def __init__(self) -> None:
        self.spent: Counter[str] = Counter()

    def spend(self, what: str, count: int) -> None:
        self.spent[what] += count
        check_limit(what, self.spent[what])
