"""One level's sifted slots, decided together."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import partial, reduce
from operator import attrgetter, or_
from struct import Struct
from typing import Any, NamedTuple

from kbshell.engine.conditions import Compiler, is_test
from kbshell.engine.deciding import decide
from kbshell.engine.sieve.layout import Level, Sifted
from kbshell.engine.sieve.masks import SlotMasks, bits_of, mask_of
from kbshell.engine.sieve.memo import Memo
from kbshell.engine.state import Firing, Source, State

_SMALL_MEMO = 4096
# Past this width nearly all of a chunk's mask is zeros, and its cost would grow with the square of the base.
_WIDEST_PLAIN_MASK = 40_000


class _Form(NamedTuple):
    """How a chunk's mask is held: made from its bits, joined with others, and turned into an integer."""

    of_bits: Callable[[list[int]], Any]
    joined: Callable[[Iterable[Any]], Any]
    merged: Callable[[Iterable[Any]], int]


def _scattered(lists: Iterable[bytes]) -> int:
    import numpy as np

    places = np.frombuffer(b"".join(lists), np.int64)
    flags = np.zeros(places.max(initial=0) + 1, bool)
    flags[places] = True
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


_AS_INTEGER = _Form(mask_of, partial(reduce, or_), partial(reduce, or_))
_AS_LIST = _Form(lambda bits: array("q", bits).tobytes(), b"".join, _scattered)


class Stage:
    """`keys` boils the spoilt terms down to two bits a field, fired and open, and cuts them into chunks.

    For each chunk, `masks`, `values` and `certainties` hold a memo from its key; `merged` makes one integer of the
    masks. There are none if no later stage would learn anything from them.
    """

    def __init__(
        self, level: Level, masks: dict[int, SlotMasks], compiler: Compiler, plane: int, capacity: int
    ) -> None:
        members = level.sifted
        self.slots = [sifted.decision.index for sifted in members]
        self.width = level.width
        self._plane = plane
        self._terms = mask_of([bit for sifted in members for bit, _ in sifted.terms()])
        self._guards = mask_of([field.guard for sifted in members for field in sifted.fields])
        self.probes = {
            bit: probes
            for sifted in members
            if sifted.probes
            for bit, term in sifted.terms()
            if (probes := [compiler.condition(node) for node, _ in term if not is_test(node)])
        }
        self._probed = mask_of(list(self.probes))
        self._cut = Struct("".join(f"{size}s" for size in level.chunk_bytes)).unpack
        form = _AS_INTEGER if plane <= _WIDEST_PLAIN_MASK or len(level.chunks) == 1 else _AS_LIST
        conflict_bit = 2 * plane - level.first_bit - level.width
        chunks = [_Chunk(slots, masks, form, conflict_bit) for slots in level.chunks]
        passes_on = any(sifted.decision.index in masks or sifted.can_conflict for sifted in members)
        self.merged = form.merged
        self.masks = [
            # A chunk of one slot shares that slot's few masks, however many keys it has.
            Memo(chunk.mask, capacity if form is _AS_INTEGER and len(chunk.members) > 1 else _SMALL_MEMO)
            for chunk in chunks
            if passes_on
        ]
        self.values = [Memo(chunk.values, _SMALL_MEMO) for chunk in chunks]
        self.certainties = [Memo(chunk.certainties, _SMALL_MEMO) for chunk in chunks]

    def probe(self, spoilt: int, state: State) -> int:
        """The spoilt terms, with those that their probes spoil. Faults are left in the state."""
        failed = []
        for bit in bits_of(spoilt & self._probed ^ self._probed):
            truth = min([probe(state) for probe in self.probes[bit]])
            if truth <= 0:
                failed.append(bit if truth else bit + self._plane)
        return spoilt | mask_of(failed)

    def keys(self, spoilt: int) -> tuple[bytes, ...]:
        terms = self._terms
        fired = spoilt & terms ^ terms
        if spoilt.bit_length() > self._plane:
            opened = spoilt >> self._plane & fired
            flags = ((fired ^ opened) + terms & self._guards) | (opened + terms & self._guards) >> 1
        else:
            flags = fired + terms & self._guards
        return self._cut(flags.to_bytes(self.width >> 3, "little"))


class _Outcome(NamedTuple):
    value: Any
    certainty: float
    mask: Any


class _Chunk:
    """Works out what a key means, one slot at a time."""

    def __init__(self, members: list[Sifted], masks: dict[int, SlotMasks], form: _Form, conflict_bit: int) -> None:
        self.members = members
        self._masks = masks
        self._form = form
        self._conflict_bit = conflict_bit
        self._by_verdict: dict[tuple[int, Any, bool], Any] = {}
        self._lookups = [
            (s.first_bit - members[0].first_bit, (1 << s.width) - 1, Memo(partial(self._outcome, s), _SMALL_MEMO))
            for s in members
        ]

    def mask(self, key: bytes) -> Any:
        return self._form.joined([outcome.mask for outcome in self._outcomes(key)])

    def values(self, key: bytes) -> list[Any]:
        return [outcome.value for outcome in self._outcomes(key)]

    def certainties(self, key: bytes) -> list[float]:
        return [outcome.certainty for outcome in self._outcomes(key)]

    def _outcomes(self, key: bytes) -> list[_Outcome]:
        flags = int.from_bytes(key, "little")
        return [memo[flags >> shift & own] for shift, own, memo in self._lookups]

    def _outcome(self, sifted: Sifted, flags: int) -> _Outcome:
        firings = []
        for position in bits_of(flags):
            bit = sifted.first_bit + position
            field = sifted.fields[bisect_left(sifted.fields, bit, key=attrgetter("guard"))]
            clause, fired = field.clause, bit == field.guard
            firings.append(Firing(clause, clause.constant, clause.certainty) if fired else Firing(clause, None, 0.0))
        verdict = decide(sifted.decision, firings)
        slot, _, in_conflict = key = sifted.decision.index, verdict.value, verdict.source is Source.CONFLICT
        if key not in self._by_verdict:
            bits = self._masks[slot].bits(verdict.value, verdict.certainty) if slot in self._masks else []
            self._by_verdict[key] = self._form.of_bits(bits + [self._conflict_bit] * in_conflict)
        return _Outcome(verdict.value, verdict.certainty, self._by_verdict[key])
