"""One level's sifted slots, decided together."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from struct import Struct
from typing import Any

from kbshell.engine.deciding import decide
from kbshell.engine.sieve.layout import Level, Sifted
from kbshell.engine.sieve.masks import SlotMasks, mask_of
from kbshell.engine.sieve.memo import Memo
from kbshell.engine.state import Firing, Source

_SMALL_MEMO = 4096

# A slot's value, its certainty, and its mask.
_Outcome = tuple[Any, float, int]


class Stage:
    """`keys` boils the spoilt terms down to two bits a field, fired and open, and cuts them into chunks.

    For each chunk, `masks`, `values` and `certainties` hold a memo from its key. `masks` is empty if no later stage
    would learn anything from it.
    """

    def __init__(self, level: Level, masks: dict[int, SlotMasks], plane: int, capacity: int) -> None:
        members = [sifted for chunk in level.chunks for sifted in chunk]
        fields = [field for sifted in members for field in sifted.fields]
        self.slots = [sifted.decision.index for sifted in members]
        self.width = level.width
        self._plane = plane
        self._terms = mask_of([field.guard - 1 - term for field in fields for term in range(len(field.terms))])
        self._guards = mask_of([field.guard for field in fields])
        self._cut = Struct("".join(f"{size}s" for size in level.chunk_bytes)).unpack
        conflict_bit = 2 * plane - level.first_bit - level.width
        chunks = [_chunk(chunk, masks, conflict_bit) for chunk in level.chunks]
        passes_on = any(sifted.decision.index in masks or sifted.can_conflict for sifted in members)
        self.masks = [Memo(partial(_joint_mask, chunk), capacity) for chunk in chunks if passes_on]
        self.values = [Memo(partial(_column, chunk, 0), _SMALL_MEMO) for chunk in chunks]
        self.certainties = [Memo(partial(_column, chunk, 1), _SMALL_MEMO) for chunk in chunks]

    def keys(self, spoilt: int) -> tuple[bytes, ...]:
        terms = self._terms
        fired = spoilt & terms ^ terms
        if spoilt.bit_length() > self._plane:
            opened = spoilt >> self._plane & fired
            flags = ((fired ^ opened) + terms & self._guards) | (opened + terms & self._guards) >> 1
        else:
            flags = fired + terms & self._guards
        return self._cut(flags.to_bytes(self.width >> 3, "little"))


_Chunk = Callable[[bytes], list[_Outcome]]


def _chunk(members: list[Sifted], masks: dict[int, SlotMasks], conflict_bit: int) -> _Chunk:
    lookups = [
        (
            sifted.first_bit - members[0].first_bit,
            (1 << sifted.width) - 1,
            Memo(partial(_outcome, sifted, masks.get(sifted.decision.index), conflict_bit), _SMALL_MEMO),
        )
        for sifted in members
    ]

    def outcomes(key: bytes) -> list[_Outcome]:
        flags = int.from_bytes(key, "little")
        return [memo[flags >> shift & own] for shift, own, memo in lookups]

    return outcomes


def _outcome(sifted: Sifted, masks: SlotMasks | None, conflict_bit: int, flags: int) -> _Outcome:
    firings = []
    digits = f"{flags:b}"[::-1]
    position = digits.find("1")
    while position >= 0:
        bit = sifted.first_bit + position
        field = sifted.fields[bisect_left(sifted.fields, bit, key=attrgetter("guard"))]
        clause, fired = field.clause, bit == field.guard
        firings.append(Firing(clause, clause.constant, clause.certainty) if fired else Firing(clause, None, 0.0))
        position = digits.find("1", position + 1)
    verdict = decide(sifted.decision, firings)
    mask = masks.of(verdict.value, verdict.certainty) if masks else 0
    return verdict.value, verdict.certainty, mask | 1 << conflict_bit if verdict.source is Source.CONFLICT else mask


def _joint_mask(chunk: _Chunk, key: bytes) -> int:
    joint = 0
    for _, _, mask in chunk(key):
        joint |= mask
    return joint


def _column(chunk: _Chunk, column: int, key: bytes) -> tuple[Any, ...]:
    return tuple([outcome[column] for outcome in chunk(key)])
