"""A knowledge base as frozen data: what the parser, the importers and the learners make, and all else reads.

Names and values are NFC text. Places take no part in equality, so a model equals the model of its own text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime, time
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from kbshell.diagnostics import Place
from kbshell.paths import Lists

Scalar = str | bool | int | float | date | time | datetime
Value = Scalar | frozenset[str]
Row = tuple[Scalar, ...]
Comparator = Literal["=", "!=", "<", "<=", ">", ">="]
Operator = Literal["+", "-", "*", "/", "^"]
Aggregator = Literal["count", "sum", "min", "max", "mean", "any", "all"]
Policy = Literal["unique", "first", "sum", "count", "min", "max", "collect"]

_PLACE = re.compile(r"(\{[^{}]*\})")


class Kind(Enum):
    BOOLEAN = "boolean"
    NUMBER = "number"
    INTEGER = "integer"
    TEXT = "text"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"
    CHOICE = "one of"
    MANY = "many of"

    @property
    def numeric(self) -> bool:
        return self is Kind.NUMBER or self is Kind.INTEGER

    @property
    def ordered(self) -> bool:
        return self.numeric or self.temporal

    @property
    def temporal(self) -> bool:
        return self is Kind.DATE or self is Kind.TIME or self is Kind.DATETIME


# Expressions


@dataclass(frozen=True, slots=True)
class Constant:
    value: Scalar


@dataclass(frozen=True, slots=True)
class Ref:
    attribute: str


@dataclass(frozen=True, slots=True)
class Variable:
    """`?name`, held without its question mark."""

    name: str


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Operands joined from left to right by operators of one precedence, so that a long sum is flat.

    A power has exactly two operands.
    """

    operands: tuple[Expression, ...]
    operators: tuple[Operator, ...]


@dataclass(frozen=True, slots=True)
class Negative:
    """A minus sign before anything but a number, which is a negative `Constant`."""

    operand: Expression


@dataclass(frozen=True, slots=True)
class Call:
    """Of the base's own function, or else of a built-in one."""

    function: str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class If:
    condition: Condition
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, slots=True)
class Holds:
    """Yes or no, as a condition holds or fails. Make one with `as_value`."""

    condition: Condition


@dataclass(frozen=True, slots=True)
class Probability:
    attribute: str
    value: Scalar


@dataclass(frozen=True, slots=True)
class Certainty:
    condition: Condition


@dataclass(frozen=True, slots=True)
class Aggregate:
    """`count(condition)`, which has no operand, or `sum(operand where condition)` and its like.

    Over a list, the condition may be `EVERY`, and `count(list)` has the list for its operand. `second` holds the name
    and the list after `for`. `kind` is that of its value. The list that it goes `over` is known once it is hoisted.
    """

    function: Aggregator
    operand: Expression | None
    condition: Condition
    second: tuple[str, str] | None = None
    kind: Kind = field(default=Kind.NUMBER, compare=False, repr=False)
    over: str | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Tally(Ref):
    """An aggregate over a list, once an attribute has been made to hold it."""

    written: Aggregate


@dataclass(frozen=True, slots=True)
class Template:
    """Text with `{name}` places. Its strings are literal: their braces are not doubled.

    A concluded text without places is a `Constant`; a question is always a `Template`.
    """

    parts: tuple[str | Ref, ...]


Expression = (
    Constant | Ref | Variable | Arithmetic | Negative | Call | If | Holds | Probability | Certainty | Aggregate
    | Template
)  # fmt: skip


# Conditions


@dataclass(frozen=True, slots=True)
class Flag:
    attribute: str


@dataclass(frozen=True, slots=True)
class Predicate:
    """A call or an `if` that gives yes or no, standing alone. Make one with `as_condition`."""

    expression: Expression


@dataclass(frozen=True, slots=True)
class Compare:
    """A comparison of scalars. With `=` and an unbound variable on one side, it binds the variable."""

    left: Expression
    comparator: Comparator
    right: Expression


@dataclass(frozen=True, slots=True)
class InValues:
    subject: Expression
    values: tuple[Scalar, ...]


@dataclass(frozen=True, slots=True)
class InRange:
    subject: Expression
    low: Expression
    high: Expression


@dataclass(frozen=True, slots=True)
class InGroup:
    attribute: str
    group: str


@dataclass(frozen=True, slots=True)
class Has:
    attribute: str
    value: str


@dataclass(frozen=True, slots=True)
class HasVariable:
    """`meds has ?drug`, which gives the variable each value that is present."""

    attribute: str
    variable: Variable


@dataclass(frozen=True, slots=True)
class IsEmpty:
    attribute: str


@dataclass(frozen=True, slots=True)
class IsKnown:
    """`x is known`, or with `known` false, `x is unknown`."""

    attribute: str
    known: bool = True


@dataclass(frozen=True, slots=True)
class Pattern:
    """`relation(a, ?x, _)`; the wildcard is None."""

    relation: str
    terms: tuple[Expression | None, ...]


@dataclass(frozen=True, slots=True)
class Not:
    operand: Condition


@dataclass(frozen=True, slots=True)
class And:
    """Two or more operands."""

    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class Or:
    """Two or more operands."""

    operands: tuple[Condition, ...]


@dataclass(frozen=True, slots=True)
class AtLeast:
    count: int
    operands: tuple[Condition, ...]


Condition = (
    Flag | Predicate | Compare | InValues | InRange | InGroup | Has | HasVariable | IsEmpty | IsKnown | Pattern | Not
    | And | Or | AtLeast
)  # fmt: skip
EVERY = And(())
# What an attribute `stands_for` if it is only a part of the workings of a list, which explanations look through.
PART = Aggregate("count", None, EVERY)


# Conclusions


@dataclass(frozen=True, slots=True)
class Assign:
    """`x = expression`. `flag` and `not flag` assign the constants True and False."""

    attribute: str
    expression: Expression
    certainty: float = 1.0


@dataclass(frozen=True, slots=True)
class Add:
    """`x += expression`."""

    attribute: str
    expression: Expression
    certainty: float = 1.0


@dataclass(frozen=True, slots=True)
class Member:
    """`x has value`, or with `present` false, `not x has value`."""

    attribute: str
    value: str
    present: bool = True
    certainty: float = 1.0


@dataclass(frozen=True, slots=True)
class Derive:
    """`relation(terms)`, or with `next_step`, `next relation(terms)`."""

    relation: str
    terms: tuple[Expression, ...]
    next_step: bool = False


Conclusion = Assign | Add | Member | Derive


# Statements


@dataclass(frozen=True, slots=True)
class Attribute:
    """`otherwise` is the value after `else`, for where the question does not apply.

    A list is the attribute that holds its length, and has the name of its `item`.

    One that is a `step_of` a table or a rule was not written by the author. It may hold the aggregate that it
    `stands_for`, or be the `copy_of` an attribute that a pair takes from its second thing. Where lists
    are unrolled, each attribute is named by its path and is a `cell_of` a declared one.
    """

    name: str
    kind: Kind
    values: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    ask: Template | None = None
    ask_if: Condition | None = None
    help: str | None = None
    cost: float = 1
    default: Value | None = None
    labels: tuple[tuple[str, str], ...] = ()
    otherwise: Value | None = None
    places: int | None = None
    unit: str | None = None
    called: str | None = None
    item: str | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    step_of: str | None = field(default=None, repr=False)
    stands_for: Aggregate | None = field(default=None, repr=False)
    copy_of: str | None = field(default=None, repr=False)
    cell_of: Attribute | None = field(default=None, compare=False, repr=False)

    @property
    def declared(self) -> Attribute:
        return self.cell_of or self


@dataclass(frozen=True, slots=True)
class Group:
    """A named set of an attribute's values. A group written with other groups holds their values."""

    name: str
    attribute: str
    values: tuple[str, ...]
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Fact:
    attribute: str
    value: Value
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind = Kind.TEXT


@dataclass(frozen=True, slots=True)
class Relation:
    """`source` is the path after `from`, as written; `loaded` holds that table's rows once they are read."""

    name: str
    columns: tuple[Column, ...]
    source: str | None = None
    loaded: tuple[Row, ...] = field(default=(), compare=False, repr=False)
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class RelationFact:
    relation: str
    row: Row
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Learned:
    """`learned METHOD covers RIGHT of DECIDED`. The rule `skips` a missing answer to these attributes."""

    method: str
    right: int
    decided: int
    skips: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Function:
    """In its `body` the parameters stand as attributes do elsewhere."""

    name: str
    parameters: tuple[Column, ...]
    body: Expression
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class TableRow:
    """A test is a whole condition, with its column's heading in it. None stands for a cell that holds `-`."""

    tests: tuple[Condition | None, ...]
    values: tuple[Expression | None, ...]
    because: str | None = None
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Table:
    """`source` is the path after `from`, as written. Such a table has no columns or rows until that file is read.

    A `collect` table `fills` the list that its conclusions belong to, unless they are `many of` attributes.
    """

    name: str
    policy: Policy = "unique"
    inputs: tuple[Expression, ...] = ()
    outputs: tuple[str, ...] = ()
    rows: tuple[TableRow, ...] = ()
    priority: int = 0
    source: str | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    fills: str | None = None


class RowOf(NamedTuple):
    """Where a rule stands in a table, counting from 1. Within its priority, the greater `precedence` decides first."""

    table: str
    number: int
    precedence: int


@dataclass(frozen=True, slots=True)
class Rule:
    """One that `passes_over` serves an aggregate: a test of a question that does not apply fails even under `not`."""

    name: str
    condition: Condition | None
    conclusions: tuple[Conclusion, ...]
    priority: int = 0
    because: str | None = None
    learned: Learned | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    row: RowOf | None = field(default=None, repr=False)
    passes_over: bool = field(default=False, repr=False)

    @property
    def precedence(self) -> int:
        return self.row.precedence if self.row else 0

    @property
    def rank(self) -> tuple[bool, int, int]:
        """The greater decides first."""
        return self.learned is None, self.priority, self.precedence


@dataclass(frozen=True, slots=True)
class Triple:
    """Evidence, with its probability when the hypothesis holds and when it does not.

    Evidence that counts only `when_true` is one of several alternatives, so its failing says nothing more.
    """

    evidence: Condition
    py: float
    pn: float
    when_true: bool = False

    @property
    def if_false(self) -> tuple[float, float]:
        """What stands for Py and Pn when the evidence is false."""
        return (1.0, 1.0) if self.when_true else (1 - self.py, 1 - self.pn)


@dataclass(frozen=True, slots=True)
class Hypothesis:
    attribute: str
    value: Scalar
    prior: float
    triples: tuple[Triple, ...] = ()
    learned: Learned | None = None
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Given:
    """An empty set may also be given to a relation."""

    attribute: str
    value: Value
    certainty: float = 1.0


@dataclass(frozen=True, slots=True)
class Expectation:
    condition: Condition
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class TestBlock:
    """`conflicts` names the attributes, and `problems` the rules, where trouble is expected."""

    __test__ = False

    name: str
    given: tuple[Given, ...] = ()
    rows: tuple[RelationFact, ...] = ()
    steps: int = 0
    expectations: tuple[Expectation, ...] = ()
    conflicts: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    place: Place | None = field(default=None, compare=False, repr=False)


Statement = Attribute | Group | Relation | Function | Fact | RelationFact | Rule | Table | Hypothesis | TestBlock


class _ByPath(dict[str, Attribute]):
    lists: Lists

    def __missing__(self, path: str) -> Attribute:
        if path in self.lists.of_item:
            return Attribute(path, Kind.TEXT)
        if (name := self.lists.declared(path)) not in self:
            raise KeyError(path)
        return self[name]


@dataclass(frozen=True)
class Model:
    """A base with its includes folded in, each kind of statement in written order. `goals` are the declared ones."""

    title: str | None = None
    attributes: tuple[Attribute, ...] = ()
    groups: tuple[Group, ...] = ()
    relations: tuple[Relation, ...] = ()
    goals: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    rows: tuple[RelationFact, ...] = ()
    rules: tuple[Rule, ...] = ()
    hypotheses: tuple[Hypothesis, ...] = ()
    tests: tuple[TestBlock, ...] = ()
    functions: tuple[Function, ...] = ()
    tables: tuple[Table, ...] = ()
    language: str | None = None

    @cached_property
    def attribute(self) -> dict[str, Attribute]:
        """Square brackets also take a path, and the name of an item as it stands in a text."""
        by_name = {attribute.name: attribute for attribute in self.attributes}
        if self.lists:
            by_name = _ByPath(by_name)
            by_name.lists = self.lists
        return by_name

    @cached_property
    def lists(self) -> Lists:
        return Lists({attribute.name: attribute.item for attribute in self.attributes if attribute.item})

    @cached_property
    def group(self) -> dict[tuple[str, str], Group]:
        """Groups by attribute and name."""
        return {(group.attribute, group.name): group for group in self.groups}

    @cached_property
    def fact(self) -> dict[str, Value]:
        """The fixed values, by attribute."""
        return {fact.attribute: fact.value for fact in self.facts}

    @cached_property
    def relation(self) -> dict[str, Relation]:
        return {relation.name: relation for relation in self.relations}

    @cached_property
    def function(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}

    @cached_property
    def rule(self) -> dict[str, Rule]:
        return {rule.name: rule for rule in self.rules}

    @cached_property
    def concluded(self) -> frozenset[str]:
        """The attributes and relations that some rule, table or hypothesis concludes."""
        by_rules = (target(conclusion) for rule in self.rules for conclusion in rule.conclusions)
        by_tables = (output for table in self.tables for output in (*table.outputs, table.fills) if output)
        return frozenset((*by_rules, *by_tables, *(hypothesis.attribute for hypothesis in self.hypotheses)))

    @cached_property
    def inputs(self) -> dict[str, Attribute]:
        """The attributes that a case may give, in written order."""
        # Where lists are unrolled, a table's row may leave out a cell that its other rows conclude.
        concluded = {each.declared.name for each in self.attributes if each.name in self.concluded}
        return {
            attribute.name: attribute
            for attribute in self.attributes
            if attribute.name not in self.fact
            if attribute.ask is not None or attribute.declared.name not in concluded
            if not (attribute.step_of or (self.lists and self.lists.owner(attribute.name) in self.concluded))
        }


Node = Condition | Expression
N = TypeVar("N", bound=Node)
Renamed = TypeVar("Renamed", bound=Node | Conclusion)


def worded(because: str, names: Container[str]) -> Template:
    """A reason, with a place for each of the names that stands in braces. Other braces stay as they are."""
    pieces = _PLACE.split(because)
    parts = (
        Ref(name) if at % 2 and (name := piece[1:-1].strip().strip("`")) in names else piece
        for at, piece in enumerate(pieces)
    )
    return Template(tuple(part for part in parts if part))


def reworded(because: str, names: Container[str], rename: Callable[[str], str]) -> str:
    parts = worded(because, names).parts
    return "".join(part if isinstance(part, str) else f"{{{rename(part.attribute)}}}" for part in parts)


def at_path(attribute: Attribute, path: str) -> Attribute:
    """One thing's cell, as an attribute of a flat base."""
    return replace(attribute, name=path, item=None, cell_of=attribute)


def target(conclusion: Conclusion) -> str:
    return conclusion.relation if isinstance(conclusion, Derive) else conclusion.attribute


def is_for_next_step(conclusion: Conclusion) -> bool:
    return isinstance(conclusion, Derive) and conclusion.next_step


def computed(conclusion: Conclusion) -> tuple[Expression, ...]:
    """The expressions whose values a conclusion needs."""
    if isinstance(conclusion, Derive):
        return conclusion.terms
    return () if isinstance(conclusion, Member) else (conclusion.expression,)


def all_of(conditions: list[Condition] | tuple[Condition, ...]) -> Condition | None:
    """The conjunction of any number of conditions; None, which always holds, for no condition."""
    return And(tuple(conditions)) if len(conditions) > 1 else conditions[0] if conditions else None


def conjuncts(condition: Condition | None) -> tuple[Condition, ...]:
    """The conditions that `all_of` would join into this one."""
    return () if condition is None else condition.operands if isinstance(condition, And) else (condition,)


def as_value(condition: Condition) -> Expression:
    """Yes or no, as the condition holds or fails."""
    if isinstance(condition, Flag):
        return Ref(condition.attribute)
    return condition.expression if isinstance(condition, Predicate) else Holds(condition)


def as_condition(expression: Expression) -> Condition:
    """That a yes-or-no expression is yes."""
    match expression:
        case Ref(name):
            return Flag(name)
        case Holds(condition):
            return condition
        case Call() | If() | Aggregate():
            return Predicate(expression)
    return Compare(expression, "=", Constant(True))


def rewritten(node: N, substitute: Callable[[Node], Node | None]) -> N:
    """The node with each outermost part for which there is a substitute replaced by it."""

    def visit(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(visit, part))
        if not isinstance(part, Node):
            return part
        return substitute(part) or replace(part, **{f.name: visit(getattr(part, f.name)) for f in fields(part)})

    result: N = visit(node)
    return result


def renamed(node: Renamed, rename: Callable[[str], str]) -> Renamed:
    """The node with other names for its attributes, relations and lists."""

    def visit(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(visit, part))
        if isinstance(part, Tally):
            return Tally(rename(part.attribute), part.written)
        if not isinstance(part, Node | Conclusion):
            return part
        if isinstance(part, Aggregate) and part.second:
            part = replace(part, second=(part.second[0], rename(part.second[1])))
        values = ((name, getattr(part, name)) for name in part.__match_args__)
        return type(part)(*[rename(it) if name in ("attribute", "relation") else visit(it) for name, it in values])

    result: Renamed = visit(node)
    return result


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Compare():
            return node.left, node.right
        case And() | Or() | AtLeast() | Arithmetic():
            return node.operands
        case Not() | Negative():
            return (node.operand,)
        case InValues():
            return (node.subject,)
        case InRange():
            return node.subject, node.low, node.high
        case Call():
            return node.arguments
        case If():
            return node.condition, node.then, node.otherwise
        case Certainty() | Holds():
            return (node.condition,)
        case Predicate():
            return (node.expression,)
        case HasVariable():
            return (node.variable,)
        case Aggregate():
            return (node.condition,) if node.operand is None else (node.operand, node.condition)
        case Pattern():
            return tuple(term for term in node.terms if term is not None)
        case Template():
            return tuple(part for part in node.parts if isinstance(part, Ref))
    return ()


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in written order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def contains(node: Node, kind: type[Node]) -> bool:
    return any(isinstance(part, kind) for part in walk(node))


def outside_aggregates(node: Node) -> Iterator[Node]:
    """As `walk`, but not into an aggregate, whose variables are its own."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Aggregate):
            pending.extend(reversed(children(node)))
