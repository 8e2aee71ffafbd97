"""What a cell's tree shows of the attributes in it, and then its meaning in the language."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

from kbshell import model as m
from kbshell.feel import builtins
from kbshell.feel.conditions import negation
from kbshell.feel.literals import Duration
from kbshell.feel.translation import Translation
from kbshell.feel.trees import COMPARATORS, Name, Node, Operation, Term, tested
from kbshell.feel.values import Value
from kbshell.model import Kind
from kbshell.sheets.decision.attributes import Domain, Usage
from kbshell.sheets.decision.entries import columns_in
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue, read_value

_JOINING = ("and", "or", "not", "not()", "phrase")
_TESTING = (*_JOINING, "in", "known", *COMPARATORS)


class Survey:
    """Adds to the usages what one tree shows, which stands in so many `times` in its column."""

    def __init__(self, usages: Mapping[str, Usage], cell: Cell, times: int) -> None:
        self._usages, self._cell, self._times = usages, cell, times

    def condition(self, node: Node) -> None:
        if isinstance(node, Operation) and node.name in ("not", "not()", "!="):
            for name in columns_in(node):
                self._usages[name].is_open = True
        match node:
            case Operation(name, operands) if name in _JOINING:
                for operand in operands:
                    self.condition(operand)
            case Operation("in", (subject, choices)):
                self.condition(tested(choices, subject))
            case Operation(name, (left, right)) if name in COMPARATORS:
                for one, other in product(self._leaves(left), list(self._leaves(right))):
                    self._relate(one, other, is_ordered=name not in ("=", "!="))
                    self._relate(other, one, is_ordered=name not in ("=", "!="))
            case Operation("known"):
                pass
            case _:
                self._want(node, Kind.BOOLEAN)

    def conclusion(self, name: str, node: Node) -> None:
        for leaf in self._leaves(node):
            self._relate(Name(name), leaf, concludes=True)
            if isinstance(leaf, Name):
                self._relate(leaf, Name(name))

    def _relate(self, one: Node, other: Node, *, is_ordered: bool = False, concludes: bool = False) -> None:
        if isinstance(one, Operation):
            self._kind(one)
        elif isinstance(one, Name):
            usage = self._usages[one.column]
            usage.is_ordered |= is_ordered
            if isinstance(other, Term):
                (usage.concluded if concludes else usage.tested).append((self._cell, other))
                usage.times[other] += self._times
            elif isinstance(other, Name):
                usage.equals |= {self._usages[other.column]} - {usage}
            else:
                self._want(one, kind := self._kind(other))
                usage.is_computed_text |= concludes and kind is Kind.TEXT

    def _leaves(self, node: Node) -> Iterator[Node]:
        """The parts that are of the node's own type."""
        match node:
            case Operation("if", (test, *branches)):
                self.condition(test)
                yield from (leaf for branch in branches for leaf in self._leaves(branch))
            case Operation("min()" | "max()" | "[]", operands):
                for leaf in (leaf for operand in operands for leaf in self._leaves(operand)):
                    self._want(leaf, Kind.NUMBER)
                    yield leaf
            case Operation("+" | "-", (moment, Term(raw=Duration()))):
                self._want(moment, Kind.DATE)
                yield from self._leaves(moment)
            case _:
                yield node

    def _want(self, node: Node, kind: Kind | None) -> None:
        for leaf in self._leaves(node):
            if isinstance(leaf, Name) and kind:
                self._usages[leaf.column].want(kind)
            elif isinstance(leaf, Operation) and leaf.name == "-" and kind is Kind.DATE:
                for operand in leaf.operands:  # As in (End - Start).days
                    self._want(operand, kind)
            elif isinstance(leaf, Operation):
                self._kind(leaf)

    def _kind(self, formula: Operation) -> Kind | None:
        """What it gives. Its operands learn what it takes."""
        name, operands = formula
        if name in _TESTING:
            self.condition(formula)
            return Kind.BOOLEAN
        if name == ".":
            self._want(operands[0], Kind.TIME if operands[1][0] in ("hour", "minute") else Kind.DATE)
        elif name in ("+", "-", "*", "/", "^", "negative"):
            leaves = [leaf for operand in operands for leaf in self._leaves(operand)]
            kinds = [self._kind(it) if isinstance(it, Operation) else _kind_of(it) for it in leaves]
            kind = next((it for it in kinds if it and it.temporal), Kind.NUMBER)
            kind = Kind.TEXT if name == "+" and Kind.TEXT in kinds else kind
            for leaf in (leaf for leaf in leaves if isinstance(leaf, Name)):
                self._want(leaf, kind)
            return Kind.NUMBER if kind.temporal else kind
        elif name.endswith("()") and (function := name[:-2].lower()) in builtins.NAMES:
            wanted = [builtins.wanted(function, len(operands), at) for at in range(len(operands))]
            for operand, value in zip(operands, wanted, strict=True):
                self._want(operand, Kind.NUMBER if function == "string" else value.kind if value else None)
            try:
                return builtins.called(function, list(filter(None, wanted))).kind
            except BadValue:
                return None
        return Kind.NUMBER if name == "." else None


def _kind_of(node: Term | Name) -> Kind | None:
    if isinstance(node, Name) or (node.raw is None and not node.quoted):
        return None
    return Value.constant(node.value).kind  # type: ignore[arg-type]


class Meaning(Translation):
    """A value is read in the spelling of the column that it stands beside. Each method raises `BadValue`."""

    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self._domains = domains

    def named(self, name: str, like: Value | None) -> Value:
        """A column in months or seconds is a plain number, whatever FEEL would make of it."""
        return replace(Value.of(self._domains[name].attribute), duration="")

    def literal(self, term: Term, like: Value | None) -> Value:
        if not like or isinstance(term.raw, Duration) or (term.quoted and like.kind is Kind.TEXT):
            return super().literal(term, like)
        if isinstance(like.expression, m.Ref):
            return Value.constant(self._domains[like.expression.attribute].value(term))
        if like.kind.temporal and (moment := read_value(m.Attribute(like.type, like.kind), term.value)):
            return Value.constant(moment)  # type: ignore[arg-type]
        return super().literal(term, like)

    def comparison(self, left: Node, comparator: m.Comparator, right: Node) -> m.Condition:
        if not (columns_in(left) or columns_in(right)):
            raise BadValue(f"'{left[0]}' names no column")
        if isinstance(left, Term) and isinstance(right, Name) and comparator in ("=", "!="):
            left, right = right, left
        if not (isinstance(left, Name) and isinstance(right, Term)):
            return super().comparison(left, comparator, right)
        domain, subject = self._domains[left.column], m.Ref(left.column)
        kind, value = domain.attribute.kind, domain.value(right, comparator)
        holds: m.Condition
        if kind is Kind.TEXT and not right.quoted:
            # An answer of `Penicillin` must not slip past a rule for `penicillin`.
            holds = m.Compare(m.Call("lower", (subject,)), "=", m.Constant(str(value).lower()))
        elif kind is Kind.MANY:
            holds = m.Has(left.column, str(value))
        elif kind is Kind.BOOLEAN:
            holds = m.Flag(left.column) if value else m.Compare(subject, "=", m.Constant(False))
        else:
            return m.Compare(subject, comparator, m.Constant(value))
        if comparator not in ("=", "!="):
            raise BadValue(f"'{left.column}' is no number or date, so it cannot be compared with {comparator}")
        return holds if comparator == "=" else negation(holds)

    def expression(self, node: Node, owner: str) -> m.Expression:
        """What `owner` is given."""
        if isinstance(node, Term):
            return m.Constant(self._domains[owner].value(node))
        if (value := self.value(node, self.named(owner, None))).duration:
            raise BadValue("a base holds no durations: count one, as in (End - Start).days")
        return value.expression
