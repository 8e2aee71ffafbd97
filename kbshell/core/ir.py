"""The intermediate form. Nodes are typed and equal only to themselves, and the lowering makes each test once.

No condition is under a `not`: negation stands on the single tests, each of which says what it comes to when an
attribute has no value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core.functions import Form
from kbshell.core.types import ANY, APPROXIMATE, INTEGER, NUMBER, Type, type_of_value
from kbshell.dependencies import Slot

_NO_VARIABLES: frozenset[str] = frozenset()
# Whether a rule was written by hand, its priority, and its precedence in a table.
Rank = tuple[bool, int, int]


class Node:
    """`reads` are the slots that it depends on, in written order. `variables` include those within aggregates.

    A node that `is_plain` needs nothing but the values and certainties of attributes. One that `has_choice` may
    not need all that it reads.
    """

    __slots__ = ("_reads", "can_fault", "children", "depth", "has_choice", "is_plain", "variables")
    variables: frozenset[str]

    def __init__(self, children: tuple[Node, ...] = (), slot: int | None = None, is_plain: bool = True) -> None:
        variables, can_fault, has_choice, depth = _NO_VARIABLES, False, False, 0
        for child in children:
            if child.can_fault:
                can_fault, has_choice = True, has_choice or child.has_choice
            if child.depth > depth:
                depth = child.depth
            if not child.is_plain:
                is_plain, variables = False, variables | child.variables
        self.children, self.variables = children, variables
        self.can_fault: bool = can_fault
        self.has_choice: bool = has_choice
        self.is_plain: bool = is_plain
        self.depth: int = depth + 1
        self._reads = None if slot is None else _each_once((slot,), *(child.reads for child in children))

    @property
    def reads(self) -> tuple[int, ...]:
        if self._reads is None:
            self._reads = _each_once(*[child.reads for child in self.children])
        return self._reads


class Expression(Node):
    """It has a value only when its `operands` have, and then its `choices`. It is as certain as the least of them."""

    __slots__ = ("operands", "type")
    operands: tuple[int, ...]
    type: Type

    @property
    def choices(self) -> tuple[Choice, ...]:
        return ()


class Constant(Expression):
    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.value, self.type, self.operands = value, type_of_value(value), ()


class Read(Expression):
    __slots__ = ("slot",)

    def __init__(self, slot: int, of_type: Type) -> None:
        super().__init__((), slot)
        self.slot, self.type, self.operands = slot, of_type, (slot,)


class Variable(Expression):
    __slots__ = ("name",)

    def __init__(self, name: str, of_type: Type) -> None:
        super().__init__(is_plain=False)
        self.name, self.type, self.operands, self.variables = name, of_type, (), frozenset((name,))


class Call(Expression):
    __slots__ = ("arguments", "form")

    def __init__(self, form: Form, *arguments: Expression) -> None:
        super().__init__(arguments)
        self.form, self.arguments = form, arguments
        self.can_fault |= form.can_fault
        self.operands = _each_once(*[argument.operands for argument in arguments])
        is_whole = all(argument.type.serves_as(INTEGER) for argument in arguments)
        self.type = form.gives or (INTEGER if is_whole else APPROXIMATE if APPROXIMATE in form.takes else NUMBER)

    @property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(choice for argument in self.arguments if argument.has_choice for choice in argument.choices)


class Choice(Expression):
    """One of two values, as a condition holds or fails. While it does neither, the value on which they agree."""

    __slots__ = ("condition", "otherwise", "then")

    def __init__(self, condition: Condition, then: Expression, otherwise: Expression) -> None:
        super().__init__((condition, then, otherwise))
        self.condition, self.then, self.otherwise, self.operands = condition, then, otherwise, ()
        types = (then.type, otherwise.type)
        self.type = next((each for each in (INTEGER, NUMBER) if all(t.serves_as(each) for t in types)), None) or (
            then.type if then.type is otherwise.type else ANY
        )
        # Like one that can fault, it may lack a value though its operands have theirs.
        self.can_fault = self.has_choice = True

    @property
    def choices(self) -> tuple[Choice, ...]:
        return (self,)


class Probability(Expression):
    __slots__ = ("origin", "slot", "value")

    def __init__(self, origin: m.Probability, slot: int, value: Any) -> None:
        super().__init__((), slot, is_plain=False)
        self.origin, self.slot, self.value, self.type, self.operands = origin, slot, value, APPROXIMATE, ()


class Certainty(Expression):
    __slots__ = ("condition", "origin")

    def __init__(self, origin: m.Certainty, condition: Condition) -> None:
        super().__init__((condition,), is_plain=False)
        self.origin, self.condition, self.type, self.operands = origin, condition, APPROXIMATE, ()


class Aggregate(Expression):
    """A count has no operand."""

    __slots__ = ("condition", "operand", "origin")

    def __init__(self, origin: m.Aggregate, operand: Expression | None, condition: Condition) -> None:
        super().__init__((condition,) if operand is None else (operand, condition), is_plain=False)
        self.origin, self.operand, self.condition, self.operands = origin, operand, condition, ()
        is_whole = operand is None or (operand.type.serves_as(INTEGER) and origin.function != "mean")
        self.type, self.can_fault = INTEGER if is_whole else NUMBER, True


class Condition(Node):
    """`origin` says the same in the language, for explanations."""

    __slots__ = ("origin",)
    origin: m.Condition


class Lacking(NamedTuple):
    """What a test comes to when it reads a question that does not apply, or an attribute that no rule concludes."""

    inapplicable: float = 0.0
    unconcluded: float = 0.0


class Test(Condition):
    """A boolean expression, as certain as its operands. If it `reads_total`, a total's bounds may decide it early.

    One that holds a single `slot` against constants is true only from one of its `limits` to the other, either of which
    may be None, and only for the `wanted` values if those can be listed.
    """

    __slots__ = ("_compare", "_constants", "lacking", "limits", "negated", "predicate", "reads_total", "slot", "wanted")
    __test__ = False

    def __init__(
        self, origin: m.Condition, predicate: Expression, negated: bool, lacking: Lacking, reads_total: bool = False
    ) -> None:
        super().__init__((predicate,))
        self.origin, self.predicate, self.negated = origin, predicate, negated
        self.lacking, self.reads_total = lacking, reads_total
        self.slot: int | None = None
        self.wanted: frozenset[Any] | None = None
        self.limits: tuple[Any, Any] = None, None
        self._compare: Callable[..., Any] = bool
        self._constants: tuple[Any, ...] = ()
        if isinstance(predicate, Read):
            self.slot, self.wanted = predicate.slot, frozenset((not negated,))
        elif isinstance(predicate, Call) and isinstance(subject := predicate.arguments[0], Read):
            constants = tuple(argument.value for argument in predicate.arguments if isinstance(argument, Constant))
            if len(constants) == len(predicate.arguments) - 1 > 0:
                self.slot, self._compare, self._constants = subject.slot, predicate.form.scalar, constants
                if not negated and subject.type is not APPROXIMATE:
                    self._narrow(predicate.form.name, constants[0], constants[-1])

    def holds_of(self, value: Any) -> bool:
        """For a test of one slot."""
        return bool(self._compare(value, *self._constants)) != self.negated

    def _narrow(self, comparison: str, first: Any, last: Any) -> None:
        if comparison in ("=", "among"):
            self.wanted = first if comparison == "among" else frozenset((first,))
            self.limits = min(self.wanted, default=None), max(self.wanted, default=None)
        else:
            has_low, has_high = comparison in (">", ">=", "between"), comparison in ("<", "<=", "between")
            self.limits = first if has_low else None, last if has_high else None


class Status(Condition):
    """Holds or fails, for certain, by whether a slot has a value: its truth in each of the four states."""

    __slots__ = ("known", "lacking", "slot", "unknown")

    def __init__(self, origin: m.Condition, slot: int, known: float, unknown: float, lacking: Lacking) -> None:
        super().__init__((), slot)
        self.origin, self.slot, self.known, self.unknown, self.lacking = origin, slot, known, unknown, lacking


class Pattern(Condition):
    """The wildcard is None."""

    __slots__ = ("lacking", "negated", "slot", "terms")

    def __init__(
        self, origin: m.Condition, slot: int, terms: tuple[Expression | None, ...], negated: bool, lacking: Lacking
    ) -> None:
        super().__init__(tuple(term for term in terms if term is not None), slot, is_plain=False)
        self.origin, self.slot, self.terms, self.negated, self.lacking = origin, slot, terms, negated, lacking

    @property
    def written(self) -> m.Pattern:
        """Without its `not`."""
        written = self.origin.operand if isinstance(self.origin, m.Not) else self.origin
        assert isinstance(written, m.Pattern)
        return written


class Junction(Condition):
    """As true as the `count`-th truest of its operands: all of them for `and`, and one for `or`."""

    __slots__ = ("count", "operands")

    def __init__(self, origin: m.Condition, count: int, operands: tuple[Condition, ...]) -> None:
        super().__init__(operands)
        self.origin, self.count, self.operands = origin, count, operands


class Match(Condition):
    """A whole condition with variables, which is as true as their best values make it."""

    __slots__ = ("operand",)

    def __init__(self, operand: Condition) -> None:
        super().__init__((operand,))
        self.origin, self.operand = operand.origin, operand


ALWAYS = Junction(m.And(()), 0, ())
NEVER = Junction(m.Or(()), 1, ())


@dataclass(eq=False, slots=True)
class Clause:
    """One conclusion of one rule, for one slot. The greater `rank` decides first.

    `values` are a relation's terms, or else the one value, which is also the `constant` if it is one. `siblings` are
    the values of the rule's other conclusions that must be known first. A clause `by_match` fires for each match.
    """

    rule: m.Rule
    conclusion: m.Conclusion
    slot: int
    rank: Rank
    certainty: float
    condition: Condition
    values: tuple[Expression, ...]
    constant: Any = None
    siblings: tuple[Expression, ...] = ()
    by_match: bool = False

    @property
    def computed(self) -> tuple[Expression, ...]:
        return self.values + self.siblings if self.constant is None else self.siblings

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.condition, *self.computed


class Hypothesis(NamedTuple):
    """A value of None is the denial of a lone hypothesis."""

    value: Any
    prior: float
    triples: tuple[tuple[Condition, m.Triple], ...] = ()
    is_written: bool = True


@dataclass(eq=False, slots=True, weakref_slot=True)
class Decision:
    """All that can decide one slot. A relation's has no attribute. Clauses are in falling rank, then as written.

    `otherwise` is the value where the question does not apply. A total's sum goes through `fit`. A relation that
    `needs_rows` has none but those that a case gives. The last two say whether any test can tell that no rule
    concludes the slot, or can use its bounds.
    """

    index: int
    slot: Slot
    attribute: m.Attribute | None
    type: Type
    is_input: bool = False
    needs_rows: bool = False
    fact: Any = None
    default: Any = None
    otherwise: Any = None
    ask_if: Condition = ALWAYS
    clauses: list[Clause] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    fit: Form | None = None
    reads: tuple[int, ...] = ()
    lack_is_tested: bool = False
    bounds_are_tested: bool = False

    @property
    def step_of(self) -> str | None:
        """The table or the rule that needs this slot, if the author did not write it."""
        return self.attribute.step_of if self.attribute else None

    @property
    def stands_for(self) -> m.Aggregate | None:
        """The aggregate over a list that it holds, or `m.PART` if it is a part of a list's workings."""
        return self.attribute.stands_for if self.attribute else None

    @property
    def is_total(self) -> bool:
        return self.fit is not None

    @property
    def may_be_inapplicable(self) -> bool:
        return self.ask_if is not ALWAYS and self.otherwise is None and self._has_no_fallback

    @property
    def may_be_unconcluded(self) -> bool:
        return self.attribute is not None and not self.is_input and self.ask_if is ALWAYS and self._has_no_fallback

    @property
    def nodes(self) -> list[Node]:
        evidence = (condition for hypothesis in self.hypotheses for condition, _ in hypothesis.triples)
        return [*(node for clause in self.clauses for node in clause.nodes), *evidence, self.ask_if]

    @property
    def _has_no_fallback(self) -> bool:
        return self.fact is None and self.default is None and not self.hypotheses and not self.is_total


class Step(NamedTuple):
    """One decision, or the decisions of a cycle."""

    decisions: tuple[Decision, ...]
    cyclic: bool


def _each_once(*lists: tuple[int, ...]) -> tuple[int, ...]:
    return lists[0] if len(lists) == 1 else tuple(dict.fromkeys(chain.from_iterable(lists)))


def conjuncts(node: Condition) -> tuple[Condition, ...]:
    """The parts that must all hold."""
    if isinstance(node, Junction) and node.count == len(node.operands):
        return tuple(part for operand in node.operands for part in conjuncts(operand))
    return (node,)


def tests_in(node: Condition) -> Iterator[Test]:
    """Those that it joins, without any that stand within an expression."""
    if isinstance(node, Junction | Match):
        yield from (test for child in node.children if isinstance(child, Condition) for test in tests_in(child))
    elif isinstance(node, Test):
        yield node


def walk(*nodes: Node, into_aggregates: bool = True) -> Iterator[Node]:
    """The nodes and all below them, in written order."""
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        yield node
        if into_aggregates or not isinstance(node, Aggregate):
            pending += reversed(node.children)


def scope_of(nodes: Iterable[Node]) -> frozenset[str]:
    """The variables that stand outside all aggregates."""
    parts = walk(*(node for node in nodes if node.variables), into_aggregates=False)
    return frozenset(part.name for part in parts if isinstance(part, Variable))
