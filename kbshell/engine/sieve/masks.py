"""The terms that each value of a slot spoils.

A mask has two planes, each as wide as all the stages: terms that are false, and above them terms that are unknown.
One more bit, above both, marks a conflict.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from types import SimpleNamespace
from typing import Any, cast

from kbshell import model as m
from kbshell.engine.conditions import Compiler
from kbshell.engine.sieve.layout import Level
from kbshell.engine.sieve.memo import Memo
from kbshell.engine.state import State

# Far wider than the tolerance of equality: a number further than this from every threshold is like its neighbours.
_NEAR = 1e-9


class SlotMasks:
    """The masks of one slot, with bits counted from `origin`."""

    def __init__(self, slot: int, tests: "_Tests", compiler: Compiler, origin: int, capacity: int) -> None:
        self._slot = slot
        self._tests = list(tests.values())
        self._compiler = compiler
        self._origin = origin
        self._by_value: Memo[tuple[Any, float], int] = Memo(self._work_out, capacity)
        self._between: dict[int, int] = {}
        self._capacity = capacity
        self._thresholds: list[Any] = []
        if compiler.plan.decisions[slot].kind in (m.Kind.NUMBER, m.Kind.INTEGER, m.Kind.DATE):
            self._thresholds = sorted({value for test in self._tests for value in _constants(test.node)})

    def of(self, value: Any, certainty: float) -> int:
        thresholds = self._thresholds
        if value is None or not thresholds:
            return self._by_value[value, certainty]
        gap = bisect_left(thresholds, value)
        for threshold in thresholds[max(gap - 1, 0) : gap + 1]:
            if value == threshold or (not isinstance(value, date) and abs(value - threshold) <= _NEAR * abs(value)):
                return self._by_value[value, certainty]
        mask = self._between.get(gap)
        if mask is None:
            if len(self._between) >= self._capacity:
                self._between.clear()
            mask = self._between[gap] = self._work_out((value, certainty))
        return mask

    def _work_out(self, known: tuple[Any, float]) -> int:
        state = cast(State, SimpleNamespace(values={self._slot: known[0]}, certainties={self._slot: known[1]}))
        spoilt: list[int] = []
        for test in self._tests:
            truth = test.sign * self._compiler.condition(test.node)(state)
            if truth <= 0:
                spoilt += test.when_false if truth < 0 else test.when_unknown
        return mask_of(spoilt, self._origin)


class _Test:
    __slots__ = ("node", "sign", "when_false", "when_unknown")

    def __init__(self, node: m.Condition, sign: int) -> None:
        self.node = node
        self.sign = sign
        self.when_false: list[int] = []
        self.when_unknown: list[int] = []


_Tests = dict[tuple[m.Condition, int], _Test]


def masks_by_slot(levels: list[Level], compiler: Compiler, capacity: int) -> dict[int, SlotMasks]:
    """The masks of every slot that some term tests, each counted from the end of the slot's own level."""
    plan, plane = compiler.plan, levels[-1].first_bit + levels[-1].width
    tests: dict[int, _Tests] = defaultdict(dict)
    by_identity: dict[tuple[int, int], _Test] = {}
    origins: dict[int, int] = {}
    for level in levels:
        end = level.first_bit + level.width
        origins.update((decision.index, end) for step in level.steps for decision in step.decisions)
        for sifted in (sifted for chunk in level.chunks for sifted in chunk):
            origins[sifted.decision.index] = end
            # Where being open is as good as being ruled out, masks keep to the lower plane and stay short.
            unknown_plane = plane if sifted.heeds_open else 0
            for field in sifted.fields:
                for bit, term in enumerate(field.terms, level.first_bit + field.guard - len(field.terms)):
                    for node, sign in term:
                        test = by_identity.get((id(node), sign))
                        if test is None:
                            test = tests[plan.reads(node)[0]].setdefault((node, sign), _Test(node, sign))
                            by_identity[id(node), sign] = test
                        test.when_false.append(bit)
                        test.when_unknown.append(bit + unknown_plane)
    return {slot: SlotMasks(slot, tests[slot], compiler, origins[slot], capacity) for slot in tests}


def mask_of(bits: list[int], origin: int = 0) -> int:
    octets = bytearray(max(bits, default=0) // 8 + 1)
    for bit in bits:
        octets[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(octets, "little") >> origin


def _constants(node: m.Condition) -> Iterable[m.Scalar]:
    for part in m.walk(node):
        if isinstance(part, m.Constant):
            yield part.value
        elif isinstance(part, m.InValues):
            yield from part.values
