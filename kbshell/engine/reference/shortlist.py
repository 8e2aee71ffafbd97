"""Which of a slot's many rules a case leaves standing, found without trying each.

Rules that begin with the same tests share them, as the rows of a decision table and the leaves of a tree do.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from kbshell.core import ir
from kbshell.engine.reference.conditions import Compiler, Truth
from kbshell.engine.reference.state import State

_FEW = 16
_DEEPEST = 12


class Shortlist:
    """Each entry is a rule's position, and the tests that it still has to pass."""

    def __init__(self, entries: list[tuple[int, list[ir.Test]]], compiler: Compiler, depth: int = 0) -> None:
        self._here: list[int] = []
        self._branches: list[tuple[Truth, Shortlist]] = []
        self._by_value: dict[int, dict[object, list[Shortlist]]] = defaultdict(lambda: defaultdict(list))
        groups: dict[ir.Test, list[tuple[int, list[ir.Test]]]] = defaultdict(list)
        for position, tests in entries:
            if len(entries) > _FEW and depth < min(len(tests), _DEEPEST):
                groups[tests[depth]].append((position, tests))
            else:
                self._here.append(position)
        for test, group in groups.items():
            below = Shortlist(group, compiler, depth + 1)
            if test.slot is not None and test.wanted is not None and len(test.wanted) == 1 and not test.reads_total:
                self._by_value[test.slot][min(test.wanted)].append(below)
            else:
                self._branches.append((compiler.condition(test), below))

    def positions(self, state: State) -> list[int]:
        """In no order. Every rule that is left out is ruled out."""
        found = self._here[:]
        for truth, below in self._branches:
            if truth(state) >= 0:
                found += below.positions(state)
        for slot, branches in self._by_value.items():
            value = state.values[slot]
            for below in chain.from_iterable(branches.values()) if value is None else branches.get(value, ()):
                found += below.positions(state)
        return found


def shortlist_of(conditions: Sequence[ir.Condition], compiler: Compiler) -> Shortlist | None:
    """None if the rules are too few to repay it."""
    if len(conditions) <= _FEW:
        return None
    tests = (
        [part for part in ir.conjuncts(node) if isinstance(part, ir.Test) and part.slot is not None]
        for node in conditions
    )
    return Shortlist(list(enumerate(tests)), compiler)
