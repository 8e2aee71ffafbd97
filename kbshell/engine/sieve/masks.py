"""The terms that each value of a slot spoils.

A mask has two planes, each as wide as all the stages: terms that are false, and above them terms that are unknown.
One more bit, above both, marks a conflict.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from math import isqrt
from types import SimpleNamespace
from typing import Any, cast

from kbshell import model as m
from kbshell.engine.conditions import Compiler, is_test
from kbshell.engine.sieve.layout import Level
from kbshell.engine.sieve.memo import Memo
from kbshell.engine.state import State

# Far wider than the tolerance of equality: a number further than this from every threshold is like its neighbours.
_NEAR = 1e-9


class _Test:
    """A condition on one slot, the bits that it sets when it fails, and the values at which it can change."""

    __slots__ = ("node", "origin", "sign", "thresholds", "when_false", "when_unknown")

    def __init__(self, node: m.Condition, sign: int, origin: int) -> None:
        self.node = node
        self.sign = sign
        self.origin = origin
        self.when_false: list[int] = []
        self.when_unknown: list[int] = []
        self.thresholds: list[float] = []


class SlotMasks:
    """The masks of one slot."""

    def __init__(self, slot: int, tests: list[_Test], compiler: Compiler, capacity: int) -> None:
        self._slot = slot
        self._tests = tests
        self._compiler = compiler
        self._by_value: Memo[tuple[Any, float], int] = Memo(self._work_out, capacity)

    def of(self, value: Any, certainty: float) -> int:
        return self._by_value[value, certainty]

    def bits(self, value: Any, certainty: float, tests: list[_Test] | None = None) -> list[int]:
        """The bits that a value sets, through all the slot's tests or only the given ones."""
        state = cast(State, SimpleNamespace(values={self._slot: value}, certainties={self._slot: certainty}))
        spoilt: list[int] = []
        for test in self._tests if tests is None else tests:
            truth = test.sign * self._compiler.condition(test.node)(state)
            if truth <= 0:
                spoilt += test.when_false if truth < 0 else test.when_unknown
        return spoilt

    def _work_out(self, known: tuple[Any, float]) -> int:
        return mask_of(self.bits(*known))


class _OrderedMasks(SlotMasks):
    """All values in the gap between two thresholds share a mask.

    A stretch of neighbouring gaps shares the part of it that comes from tests whose thresholds lie elsewhere, so a
    new gap costs only the few tests nearby. Symbols are taken in the order of their first mention.
    """

    def __init__(self, slot: int, tests: list[_Test], compiler: Compiler, capacity: int) -> None:
        super().__init__(slot, tests, compiler, capacity)
        self._places: dict[str, int] = {}
        for test in tests:
            constants = list(_constants(test.node, compiler.plan.model))
            for symbol in (constant for constant in constants if isinstance(constant, str)):
                self._places.setdefault(symbol, len(self._places))
            test.thresholds = list(map(self._number, constants))
        # The outermost edges make sure that every number has one on each side.
        self._edges = [-float("inf"), *sorted({edge for test in tests for edge in test.thresholds}), float("inf")]
        self._gaps_in_a_stretch = isqrt(len(self._edges))
        self._stretches: dict[int, tuple[int, list[_Test]]] = {}
        self._gaps: dict[int, int] = {}
        self._capacity = capacity

    def of(self, value: Any, certainty: float) -> int:
        if value is not None:
            number, edges = self._number(value), self._edges
            gap, near = bisect_left(edges, number), _NEAR * abs(number)
            if edges[gap - 1] + near < number < edges[gap] - near:
                mask = self._gaps.get(gap)
                if mask is None:
                    if len(self._gaps) >= self._capacity:
                        self._gaps.clear()
                    mask = self._gaps[gap] = self._work_out((value, certainty))
                return mask
        return self._by_value[value, certainty]

    def _work_out(self, known: tuple[Any, float]) -> int:
        if known[0] is None:
            return super()._work_out(known)
        size = self._gaps_in_a_stretch
        stretch = (bisect_left(self._edges, self._number(known[0])) - 1) // size
        if stretch not in self._stretches:
            low, high = self._edges[stretch * size], self._edges[min((stretch + 1) * size, len(self._edges) - 1)]
            low, high = low - _NEAR * abs(low), high + _NEAR * abs(high)
            nearby: list[_Test] = []
            elsewhere: list[_Test] = []
            for test in self._tests:
                (nearby if any(low <= edge <= high for edge in test.thresholds) else elsewhere).append(test)
            self._stretches[stretch] = mask_of(self.bits(*known, elsewhere)), nearby
        shared, nearby = self._stretches[stretch]
        return shared | mask_of(self.bits(*known, nearby))

    def _number(self, value: Any) -> float:
        if isinstance(value, str):
            return self._places.get(value, -1)
        return value.toordinal() if isinstance(value, date) else value


def masks_by_slot(levels: list[Level], compiler: Compiler, capacity: int) -> dict[int, SlotMasks]:
    """The masks of every slot that some term tests, each counted from the end of the slot's own level."""
    plan, plane = compiler.plan, sum(level.width for level in levels)
    tests: dict[int, dict[tuple[m.Condition, int], _Test]] = defaultdict(dict)
    by_identity: dict[tuple[int, int], _Test] = {}
    origins: dict[int, int] = {}
    for level in levels:
        end = level.first_bit + level.width
        origins.update((decision.index, end) for step in level.steps for decision in step.decisions)
        for sifted in level.sifted:
            origins[sifted.decision.index] = end
            # Where being open is as good as being ruled out, masks keep to the lower plane and stay short.
            unknown_plane = plane if sifted.heeds_open else 0
            for bit, term in sifted.terms(level.first_bit):
                for node, sign in term:
                    test = by_identity.get((id(node), sign))
                    if test is None:
                        if not is_test(node):
                            continue
                        slot = plan.reads(node)[0]
                        test = tests[slot].setdefault((node, sign), _Test(node, sign, origins[slot]))
                        by_identity[id(node), sign] = test
                    test.when_false.append(bit - test.origin)
                    test.when_unknown.append(bit - test.origin + unknown_plane)
    return {
        slot: (SlotMasks if plan.decisions[slot].kind is m.Kind.BOOLEAN else _OrderedMasks)(
            slot, list(tests[slot].values()), compiler, capacity
        )
        for slot in tests
    }


def mask_of(bits: list[int]) -> int:
    octets = bytearray(max(bits, default=0) // 8 + 1)
    for bit in bits:
        octets[bit >> 3] |= 1 << (bit & 7)
    return int.from_bytes(octets, "little")


def bits_of(mask: int) -> Iterator[int]:
    """The places of the bits that are set, lowest first."""
    digits = f"{mask:b}"[::-1]
    place = digits.find("1")
    while place >= 0:
        yield place
        place = digits.find("1", place + 1)


def _constants(node: m.Condition, model: m.Model) -> Iterator[m.Scalar]:
    for part in m.walk(node):
        if isinstance(part, m.Constant):
            yield part.value
        elif isinstance(part, m.InValues):
            yield from part.values
        elif isinstance(part, m.InGroup):
            yield from model.group[part.attribute, part.group].values
