"""Conditions as Python source, over a local variable for each slot's value and, where it is needed, its certainty."""

from collections import Counter
from typing import Any, NamedTuple

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.plan import Plan
from kbshell.core.types import BOOLEAN
from kbshell.engine.compiled.source import Source, tuple_of
from kbshell.engine.reference.state import truth_if_absent

_CHANCE_OF_A_CONCLUSION = 0.1


class Local(NamedTuple):
    """What is known of a slot before any case is run.

    `absences` are what may stand for its certainty when it has no value. It `has_certainty` in a variable of its own.
    """

    absences: frozenset[float] = frozenset()
    doubted: bool = False
    has_certainty: bool = False


def _give_up() -> None:
    """For a choice that has no value, which is rare enough in a whole case to be left to the reference."""
    raise Fault


def _needs(node: ir.Condition) -> tuple[int, ...]:
    """A test does without what stands in a branch that is not taken."""
    return node.predicate.operands if isinstance(node, ir.Test) else node.reads


class CaseSource(Source):
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.locals: dict[int, Local] = {}
        self.namespace: dict[str, Any] = {}
        self._names: dict[object, str] = {}
        self._standing: dict[ir.Condition, str] = {}
        self._holding: dict[ir.Condition, str] = {}
        self._may_be_open: dict[ir.Condition, bool] = {}
        self._uses = Counter(part for d in plan.decisions for c in d.clauses for part in ir.conjuncts(c.condition))

    def passed_in(self, value: Any) -> str:
        name = self._names.setdefault(value if isinstance(value, str) else id(value), f"k{len(self._names)}")
        self.namespace.setdefault(name, value)
        return name

    def leaf(self, node: ir.Expression) -> str | None:
        if not isinstance(node, ir.Choice):
            return f"v{node.slot}" if isinstance(node, ir.Read) else None
        giving_up = f"{self.passed_in(_give_up)}()"

        def branch(value: ir.Expression) -> str:
            known = " and ".join(self.known(value.operands))
            return f"({self.expression(value)} if {known} else {giving_up})" if known else self.expression(value)

        if_open = f"{giving_up} if {self.stands(node.condition)} else " if self.may_be_open(node.condition) else ""
        return f"({branch(node.then)} if {self.holds(node.condition)} else {if_open}{branch(node.otherwise)})"

    def certainty(self, slot: int) -> str:
        absences, _, has_certainty = self.locals[slot]
        return f"c{slot}" if has_certainty else f"({max(absences)} if v{slot} is None else 1.0)" if absences else "1.0"

    def known(self, slots: tuple[int, ...]) -> list[str]:
        return [f"v{slot} is not None" for slot in slots if self.locals[slot].absences]

    def is_doubted(self, node: ir.Node) -> bool:
        return any(self.locals[slot].doubted for slot in node.reads)

    def may_be_open(self, node: ir.Condition) -> bool:
        """Whether it can be neither false nor certainly true."""
        if node not in self._may_be_open:
            if isinstance(node, ir.Junction):
                self._may_be_open[node] = any(map(self.may_be_open, node.operands))
            else:
                is_test = isinstance(node, ir.Test)
                self._may_be_open[node] = is_test and (self.is_doubted(node) or 0 in self._if_absent(node).values())
        return self._may_be_open[node]

    def holds(self, node: ir.Condition) -> str:
        """Source that is true when the condition's certainty is above 0."""
        if node not in self._holding:
            self._holding[node] = self._reaches(node, 1)
        return self._holding[node]

    def stands(self, node: ir.Condition) -> str:
        """Source that is true when the condition is not false."""
        if node not in self._standing:
            self._standing[node] = self._reaches(node, 0) if self.may_be_open(node) else self.holds(node)
        return self._standing[node]

    def holds_if_it_stands(self, node: ir.Condition) -> list[str]:
        if not self.may_be_open(node):
            return []
        is_simple = isinstance(node, ir.Test) and node.lacking.inapplicable < 1
        return self.known(_needs(node)) if is_simple else [self.holds(node)]

    def degrees_if_it_stands(self, node: ir.Condition) -> list[str]:
        """The least of these is the condition's certainty, or if that is 0, no more than 0."""
        if not self.may_be_open(node):
            return []
        if isinstance(node, ir.Test) and node.lacking.inapplicable < 1:
            return [certainty for certainty in map(self.certainty, _needs(node)) if certainty != "1.0"]
        return [self._degree(node)]

    def expense(self, node: ir.Condition) -> float:
        """A guess at what testing this first leaves to do. A test is worth most if it fails often and is shared."""
        if not isinstance(node, ir.Test) or node.slot is None:
            return 3 + node.depth
        decision, chance = self.plan.decisions[node.slot], 0.5
        attribute, (low, high) = decision.attribute, node.limits
        assert attribute
        if decision.clauses and not decision.is_input and (decision.type is BOOLEAN or decision.is_total):
            chance = 1 - _CHANCE_OF_A_CONCLUSION if node.holds_of(decision.default or 0) else _CHANCE_OF_A_CONCLUSION
        elif decision.type is not BOOLEAN and node.wanted is not None:
            chance = len(node.wanted) / (len(attribute.values) or 100)
        elif low is high is None and decision.type is not BOOLEAN:
            chance = 0.8
        elif attribute.low is not None and attribute.high is not None and attribute.low < attribute.high:
            span = (attribute.high if high is None else high) - (attribute.low if low is None else low)
            chance = float(min(max(span / (attribute.high - attribute.low), 0), 1))
        return chance + 1 / self._uses[node]

    def _reaches(self, node: ir.Condition, least: int) -> str:
        if isinstance(node, ir.Junction):
            parts = list(map(self.holds if least else self.stands, node.operands))
            # Where one can fault, every part is tried, so that the fault is met whichever comes first.
            if node.can_fault or 1 < node.count < len(parts):
                return f"(sum(map(bool, {tuple_of(parts)})) >= {node.count})"
            return f"({(' and ' if node.count == len(parts) else ' or ').join(parts)})"
        assert isinstance(node, ir.Test | ir.Status)
        if_absent = self._if_absent(node)
        passing = tuple(absence for absence, truth in if_absent.items() if truth >= least)
        is_flag = isinstance(node, ir.Test) and isinstance(node.predicate, ir.Read)
        if isinstance(node, ir.Status):
            when_known = repr(node.known > 0)
        else:
            when_known = f"({'not ' * node.negated}{self.expression(node.predicate)})"
        if passing and len(passing) == len(if_absent):
            if is_flag:
                return f"(v{node.reads[0]} is not {node.negated})"  # type: ignore[union-attr]
            return f"({' or '.join([*(known.replace(' not', '') for known in self.known(_needs(node))), when_known])})"
        fails_on_none = isinstance(node, ir.Test) and node.wanted is not None and not node.negated
        holds = when_known if fails_on_none else f"({' and '.join([*self.known(_needs(node)), when_known])})"
        return f"({holds} or {self._least(_needs(node))} in {passing})" if passing else holds

    def _if_absent(self, node: ir.Condition) -> dict[float, float]:
        """The node's truth for each way in which what it reads may lack a value."""
        assert isinstance(node, ir.Test | ir.Status)
        unknown = node.unknown if isinstance(node, ir.Status) else 0.0
        absences = sorted({absence for slot in _needs(node) for absence in self.locals[slot].absences})
        return {absence: truth_if_absent(node.lacking, absence) if absence else unknown for absence in absences}

    def _degree(self, node: ir.Condition) -> str:
        """The condition's certainty, or 0 if that is less."""
        if isinstance(node, ir.Junction):
            parts = tuple_of(list(map(self._degree, node.operands)))
            return f"max({parts})" if node.count == 1 else f"sorted({parts})[-{node.count}]"
        sure = f"min(abs({self._least(_needs(node))}), 1.0)" if isinstance(node, ir.Test) and _needs(node) else "1.0"
        return f"({sure} if {self.holds(node)} else 0.0)"

    def _least(self, slots: tuple[int, ...]) -> str:
        return self.certainty(slots[0]) if len(slots) == 1 else f"min({', '.join(map(self.certainty, slots))})"
