"""Sizes and number formats of both rules."""

from dataclasses import dataclass

from ..fixed import bits_for

RATE_BITS = 16
"""A line is written if the top 16 bits of its draw are below ``rate`` × its input code."""

ROW_BITS = 24
"""A row is chosen as (the low 24 bits of its draw × the number of candidates) >> 24."""

ROW_ADDRESS = 1 << 16
"""Address of the draw for the row inside the bucket; the next is for the row outside."""

CELL_BITS = 12
"""A drawn line's cell is (the low 12 bits of its draw × the cells of a bucket) >> 12."""

SHARE_BITS = 20
"""A fault strikes if the top 20 bits of its draw are below its share."""

CONTRAST_BITS = 10
"""Fraction bits of the contrast, 1 − G_off / G_on."""

SIGMA_BITS, ROOT_BITS = 16, 4
"""Fraction bits of a cell's σ, and of the square root of a count of cells."""

BELL_BITS = 4
BELL_SIGMA = ((4**BELL_BITS - 1) / 3) ** 0.5
"""Noise is the centred sum of four uniform fields of 4 bits, which has this σ."""

LINE_SHIFT = 15
"""A cell's address, for its faults, is line << 15 | row << 1 | plane."""

PULSE_ADDRESS = 1 << 31
"""Added to a cell's address for the draw that decides whether a write to it fails."""


@dataclass(frozen=True)
class NetworkShape:
    """One G+/G− crossbar: ``labels`` buckets of ``bucket`` rows on ``inputs`` lines."""

    inputs: int
    input_bits: int
    labels: int
    bucket: int
    planes: int

    @property
    def rows(self) -> int:
        return self.labels * self.bucket

    @property
    def sum_bits(self) -> int:
        """Width of the signed row sum z, which therefore never overflows."""
        return bits_for(self.inputs * (2**self.input_bits - 1)) + 1

    @property
    def most_driven(self) -> int:
        """The largest Σ level² over a row's cells."""
        return self.planes * self.inputs * (2**self.input_bits - 1) ** 2


@dataclass(frozen=True)
class PaperShape:
    """A chain of networks. ``planes`` is 2 for G+ and G−, or 1 for G+ alone."""

    inputs: int
    labels: int
    buckets: tuple[int, ...]
    input_bits: int = 1
    hidden_bits: int = 4
    planes: int = 2
    faults: bool = False
    noisy: bool = False
    """Spread and read noise; only together with ``faults``."""

    @property
    def networks(self) -> list[NetworkShape]:
        networks, inputs, bits = [], self.inputs, self.input_bits
        for bucket in self.buckets:
            networks.append(NetworkShape(inputs, bits, self.labels, bucket, self.planes))
            inputs, bits = self.labels * bucket, self.hidden_bits
        return networks

    @property
    def score_bits(self) -> int:
        """Width of a signed class score: a bucket's sum of z − z_c, or of z."""
        last = self.networks[-1]
        return last.sum_bits + 1 + bits_for(last.bucket - 1)


@dataclass(frozen=True)
class WindowedShape:
    """Windows on a grid of input bits, ``rows`` templates for each, and a crossbar of votes.

    The windows cover the ``height`` × ``width`` grid exactly. Each template is a line of the
    vote array, numbered by window, then bank, then slot in the bank.
    """

    height: int
    width: int
    window_height: int
    window_width: int
    step_down: int
    step_across: int
    rows: int
    banks: int
    labels: int
    bucket: int
    faults: bool = False
    noisy: bool = False
    """Spread and read noise; only together with ``faults``."""

    @property
    def padded_width(self) -> int:
        """A row of the grid travels as whole bytes."""
        return -(-self.width // 8) * 8

    @property
    def down(self) -> int:
        return (self.height - self.window_height) // self.step_down + 1

    @property
    def across(self) -> int:
        return (self.width - self.window_width) // self.step_across + 1

    @property
    def windows(self) -> int:
        return self.down * self.across

    @property
    def patch_bits(self) -> int:
        return self.window_height * self.window_width

    @property
    def slots(self) -> int:
        """Templates in a bank."""
        return self.rows // self.banks

    @property
    def slot_bits(self) -> int:
        """A template's noise goes by its bank's number, shifted by this, and its slot."""
        return bits_for(self.slots - 1)

    @property
    def lines(self) -> int:
        return self.windows * self.rows

    @property
    def active(self) -> int:
        """Lines that fire for a sample: one a bank."""
        return self.windows * self.banks

    @property
    def cells(self) -> int:
        return self.lines * (self.patch_bits + 2 * self.labels * self.bucket)

    @property
    def distance_bits(self) -> int:
        """Width of a Hamming distance, with a code to spare above the greatest."""
        return bits_for(self.patch_bits + 1)

    @property
    def score_bits(self) -> int:
        """Width of a signed class score, which therefore never overflows."""
        return bits_for(self.active * self.bucket) + 1
