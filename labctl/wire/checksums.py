"""The checksums that a profile can name."""

from collections.abc import Callable
from functools import reduce
from operator import xor
from typing import Literal, NamedTuple

from crccheck.crc import ALLCRCCLASSES

ByteOrder = Literal["big", "little"]


class Checksum(NamedTuple):
    """A checksum's size in bytes, and how it is computed before it is cut to that size."""

    size: int
    compute: Callable[[bytes], int]

    def to_bytes(self, covered: bytes, byte_order: ByteOrder) -> bytes:
        return int(self.compute(covered) % 256**self.size).to_bytes(self.size, byte_order)


CHECKSUMS = {
    "sum8": Checksum(1, sum),
    "negated-sum8": Checksum(1, lambda covered: -sum(covered)),
    "inverted-sum8": Checksum(1, lambda covered: ~sum(covered)),
    "xor8": Checksum(1, lambda covered: reduce(xor, covered, 0)),
    "sum16": Checksum(2, sum),
    "negated-sum16": Checksum(2, lambda covered: -sum(covered)),
    "inverted-sum16": Checksum(2, lambda covered: ~sum(covered)),
    # By their names in the CRC catalogue, like crc-16/modbus.
    **{crc._names[0].lower(): Checksum(crc.width() // 8, crc.calc) for crc in ALLCRCCLASSES if crc.width() in (8, 16)},
}
