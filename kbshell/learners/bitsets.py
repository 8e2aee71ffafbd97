"""Sets of small numbers, such as rows, held as the bits of an integer."""

from collections.abc import Iterator

import numpy as np

from kbshell.learners.dataset import Mask


def bits_of(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def mask_of(bits: int, length: int) -> Mask:
    packed = np.frombuffer(bits.to_bytes((length + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").view(np.bool_)


def lowest(bits: int) -> int:
    """The least member, or -1 if there is none."""
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> Iterator[int]:
    """The members, least first."""
    while bits:
        yield lowest(bits)
        bits &= bits - 1
