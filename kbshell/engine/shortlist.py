"""Which of a slot's many rules a case leaves standing, found without trying each.

Rules that begin with the same tests share them, as the rows of a decision table and the leaves of a tree do.
"""

from collections import defaultdict
from collections.abc import Sequence

from kbshell import model as m
from kbshell.engine.conditions import Compiler, Truth, is_test
from kbshell.engine.state import State

_FEW = 16
_DEEPEST = 12


class Shortlist:
    """Each entry is a rule's position, and the tests that it still has to pass."""

    def __init__(self, entries: list[tuple[int, list[m.Condition]]], compiler: Compiler, depth: int = 0) -> None:
        self._here: list[int] = []
        self._branches: list[tuple[Truth, Shortlist]] = []
        self._by_symbol: dict[int, dict[str, Shortlist]] = defaultdict(dict)
        groups: dict[m.Condition, list[tuple[int, list[m.Condition]]]] = defaultdict(list)
        for position, tests in entries:
            if len(entries) > _FEW and depth < min(len(tests), _DEEPEST):
                groups[tests[depth]].append((position, tests))
            else:
                self._here.append(position)
        for test, group in groups.items():
            below = Shortlist(group, compiler, depth + 1)
            match test:
                case m.Compare(m.Ref(name), "=", m.Constant(str(symbol))):
                    self._by_symbol[compiler.plan.slot(name)][symbol] = below
                case _:
                    self._branches.append((compiler.condition(test), below))

    def positions(self, state: State) -> list[int]:
        """In no order. Every rule that is left out is ruled out."""
        found = self._here[:]
        for truth, below in self._branches:
            if truth(state) >= 0:
                found += below.positions(state)
        for slot, branches in self._by_symbol.items():
            if state.certainties[slot] == 0:
                for below in branches.values():
                    found += below.positions(state)
            elif chosen := branches.get(state.values[slot]):
                found += chosen.positions(state)
        return found


def shortlist_of(conditions: Sequence[m.Condition | None], compiler: Compiler) -> Shortlist | None:
    """None if the rules are too few to repay it."""
    if len(conditions) <= _FEW:
        return None
    conjuncts = (node.operands if isinstance(node, m.And) else (node,) if node else () for node in conditions)
    return Shortlist([(position, list(filter(is_test, parts))) for position, parts in enumerate(conjuncts)], compiler)
