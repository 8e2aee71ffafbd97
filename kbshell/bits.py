"""Sets of small numbers, such as rows or cases, held as the bits of an integer."""

from collections.abc import Iterable, Iterator, Sequence


def lowest(bits: int) -> int:
    """The least member, or -1 if there is none."""
    return (bits & -bits).bit_length() - 1


def members(bits: int) -> Iterator[int]:
    """The members, least first."""
    while bits:
        yield lowest(bits)
        bits &= bits - 1


def union(sets: Iterable[int]) -> int:
    found = 0
    for each in sets:
        found |= each
    return found


def at_least(count: int, sets: Sequence[int]) -> int:
    """What is in so many of the sets."""
    if count == 1:
        return union(sets)
    if 2 * count > len(sets) + 1:
        return ~at_least(len(sets) - count + 1, [~each for each in sets])
    reaching = [-1, *[0] * count]
    for each in sets:
        for number in range(count, 0, -1):
            reaching[number] |= reaching[number - 1] & each
    return reaching[count]
