"""The way between masks of rows and the same sets as the bits of an integer."""

import numpy as np

from kbshell.learners.dataset import Mask


def bits_of(mask: Mask) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def mask_of(bits: int, length: int) -> Mask:
    packed = np.frombuffer(bits.to_bytes((length + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=length, bitorder="little").view(np.bool_)
