"""Reads the names and constants of one statement against the declarations, and notes what is wrong."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any, NamedTuple, TypeVar

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.meaning import Demand, Meaning
from kbshell.language.notes import Mistake, Note, Speller, choices, cite
from kbshell.language.source import Statement
from kbshell.language.symbols import Domain, Symbol, Symbols
from kbshell.language.syntax import Node
from kbshell.paths import of_second

T = TypeVar("T")
_SPELT = frozenset((t.WORD, t.BACKTICKED, t.STRING, t.NUMBER, t.DATE))
_EXACT_DIGITS = 300
_MOMENTS: dict[m.Kind, tuple[Any, str, str]] = {
    m.Kind.DATE: (date, "2008-03-01", "date; the order is year-month-day"),
    m.Kind.TIME: (time, "07:30", "time; a day runs from 00:00 to 23:59:59"),
    m.Kind.DATETIME: (datetime, "2008-03-01T07:30", "date or time; the order is year-month-day, and midnight is 00:00"),
}
_LONE_HOUR = re.compile(r"(?<![0-9:])[0-9]:")


class Mention(NamedTuple):
    symbol: Symbol
    token: int


class Reader:
    """If `mentions` is a list, it receives each use of a name: an editor needs them, and loading does not."""

    statement: Statement
    words: tuple[str, ...]
    meaning: Meaning

    def __init__(self, symbols: Symbols, mentions: list[Mention] | None = None) -> None:
        self.symbols = symbols
        self.mentions = mentions
        self.speller = Speller()
        # What `?` stands for, in a cell of a table.
        self.entry: tuple[m.Expression, Domain | None] | None = None
        # The lists of the things that the aggregates being read have named with `for`.
        self.seconds: dict[str, str] = {}
        self._notes: list[Note] = []
        self._demands: list[Demand] = []

    def read(self, statement: Statement, build: Callable[..., None]) -> Meaning:
        """Calls `build` with this reader and the statement's tree, to fill in the meaning."""
        self.statement = statement
        self.words = statement.parsed.words
        meaning = self.meaning = Meaning(self.symbols, statement.line)
        try:
            build(self, statement.parsed.tree)
        except Mistake as mistake:
            self.report(mistake)
        if self._notes or self._demands:
            meaning.notes, meaning.demands = tuple(self._notes), tuple(self._demands)
            self._notes, self._demands = [], []
        if meaning.failed:
            meaning.item = None
        return meaning

    def mistake(self, message: str, node: Node) -> Mistake:
        return Mistake(Note(message, node.start, node.end))

    def report(self, mistake: Mistake) -> None:
        self.meaning.failed = True
        if mistake.note:
            self._notes.append(mistake.note)

    def warn(self, message: str, token: int, code: str) -> None:
        self._notes.append(Note(message, token, token + 1, "warning", code))

    def demand(self, sort: str, key: Hashable, node: Node) -> None:
        self._demands.append(Demand(sort, key, node.start, node.end))

    def mention(self, symbol: Symbol, node: Node) -> None:
        if self.mentions is not None:
            self.mentions.append(Mention(symbol, node.start))

    def each(self, read: Callable[[Node], T], nodes: Sequence[Node]) -> tuple[T, ...]:
        """Reads every node, so that a mistake in one hides none in the others."""
        results = []
        for node in nodes:
            try:
                results.append(read(node))
            except Mistake as mistake:
                self.report(mistake)
        if len(results) < len(nodes):
            raise Mistake
        return tuple(results)

    def text(self, node: Node) -> str:
        return t.text_of(self.words[node.start])

    def attribute(self, node: Node, *kinds: m.Kind, purpose: str = "") -> Domain:
        """The attribute that the node names. If kinds are given, `purpose` says why it must be of one of them."""
        if node.type == t.ENTRY and self.entry and isinstance(self.entry[0], m.Ref):
            domain = self.attribute_named(self.entry[0].attribute, node)
        elif node.type in t.NAMES:
            domain = self.attribute_named(self.text(node), node)
        else:
            raise self.mistake("the name of an attribute is needed here", node)
        if kinds and domain.kind not in kinds:
            raise self.mistake(f"{domain}, {purpose}", node)
        return domain

    def names_cell(self, name: str) -> bool:
        """Whether the name is meant for a thing's attribute, though it may be misspelt."""
        lists, (head, dot, _) = self.symbols.lists, name.partition(".")
        return bool(dot and lists) and (head in self.seconds or bool(lists.owner(lists.declared(name))))

    def names_attribute(self, name: str) -> bool:
        return name in self.symbols.attributes or self.names_cell(name)

    def domain_of(self, name: str) -> Domain | None:
        """Of an attribute, a path, or an attribute of a second thing. It has the name that the model is to hold."""
        attributes, (head, _, local) = self.symbols.attributes, name.partition(".")
        if head in self.seconds:
            name = of_second(self.seconds[head], head, local)
        elif name in attributes:
            return attributes[name]
        domain = attributes.get(self.symbols.lists.declared(name))
        return domain and replace(domain, name=name)

    def declared(self, name: str) -> str:
        return name if name in self.symbols.attributes else self.symbols.lists.declared(name)

    def attribute_named(self, name: str, node: Node) -> Domain:
        domain = self.domain_of(name)
        if domain is None:
            head, _, local = name.partition(".")
            name = self.declared(of_second(self.seconds[head], head, local) if head in self.seconds else name)
            if name in self.symbols.relations:
                raise self.mistake(f"{cite(name)} is a relation, so it needs its columns in brackets", node)
            raise self.unknown("attribute", name, node, self.symbols.attributes)
        if self.mentions is not None:
            self.mention(Symbol("attribute", self.declared(domain.name)), node)
        return domain

    def relation(self, call: Node) -> tuple[str, tuple[Domain, ...]]:
        """The name and columns of the relation that a call names, if it has as many terms."""
        node = call.children[0]
        name = self.text(node)
        columns = self.symbols.relations.get(name)
        if columns is None:
            if name in self.symbols.attributes:
                raise self.mistake(f"{cite(name)} is an attribute, not a relation", node)
            raise self.unknown("relation", name, node, self.symbols.relations)
        self.mention(Symbol("relation", name), node)
        if self.has_where(call):
            raise self.mistake("'where' and 'for' belong in an aggregate, such as sum", call.children[-3])
        if len(call.items()) != len(columns):
            count = f"{len(columns)} column{'s' * (len(columns) != 1)}"
            names = ", ".join(column.name for column in columns)
            raise self.mistake(f"{cite(name)} has {count} ({names}), not {len(call.items())}", call)
        return name, columns

    def has_where(self, call: Node) -> bool:
        """Or a `for`."""
        return self.words[call.children[-3].start] == "where" or call.children[-2].type == "second"

    def unknown(self, sort: str, name: str, node: Node, candidates: Collection[str], owner: str = "") -> Mistake:
        if name in self.symbols.broken:
            return Mistake()
        hint = self.speller.suggest(name, f"{sort} {owner}", candidates)
        if not hint and not self.symbols.complete:
            return Mistake()
        return self.mistake(f"there is no {sort} {cite(name)}{f' of {cite(owner)}' if owner else ''}{hint}", node)

    def number(self, node: Node) -> int | float:
        word = self.words[node.end - 1]
        number = int(word) if word.isdigit() and len(word) < _EXACT_DIGITS else float(word)
        if not math.isfinite(number):
            raise self.mistake("this number is too large", node)
        return -number if node.type == "negative" else number

    def whole_number(self, node: Node, what: str) -> int:
        number = self.number(node)
        if number != int(number):
            raise self.mistake(f"{what} must be a whole number", node)
        return int(number)

    def probability(self, node: Node) -> float:
        number = self.number(node)
        if not 0 <= number <= 1:
            raise self.mistake(f"a probability must be from 0 to 1, not {number}", node)
        return float(number)

    def spelling(self, node: Node) -> str:
        """A value of a list. One that looks like a number or a date is its own spelling."""
        return f"-{self.words[node.end - 1]}" if node.type == "negative" else self.text(node)

    def constant(self, node: Node, domain: Domain) -> m.Scalar:
        """A value of the domain's type, though perhaps outside its range."""
        node = node.bare()
        if not is_literal(node):
            raise self.mistake("only a plain value can stand here", node)
        if domain.values:
            return self.member(node, domain)
        if domain.kind.numeric and is_number(node):
            return self.number(node)
        if node.type == t.DATE and domain.kind is self.kind_of_moment(node):
            held_as, _, doubt = _MOMENTS[domain.kind]
            try:
                moment: m.Scalar = held_as.fromisoformat(_LONE_HOUR.sub(r"0\g<0>", self.text(node)))
                return moment
            except ValueError:
                raise self.mistake(f"there is no such {doubt}", node) from None
        text = self.spelling(node)
        if node.type in (t.WORD, t.STRING):
            if domain.kind is m.Kind.TEXT:
                return text
            if domain.kind is m.Kind.BOOLEAN and text in t.BOOLEANS:
                return t.BOOLEANS[text]
        raise self.mistake(f"{domain}, so it cannot be {cite(text)}{_advice(node, text, domain)}", node)

    def kind_of_moment(self, node: Node) -> m.Kind:
        word = self.words[node.start]
        return m.Kind.DATETIME if "T" in word else m.Kind.TIME if ":" in word else m.Kind.DATE

    def member(self, node: Node, domain: Domain) -> str:
        value = self.spelling(node)
        if value not in domain.values:
            hint = _unknown_advice(value) or self.speller.suggest(value, f"value {domain.name}", domain.values)
            hint = hint or f"; it can be {choices(domain.values)}"
            raise self.mistake(f"{cite(value)} is not a value of {domain.subject}{hint}", node)
        self.mention(Symbol("value", value, self.declared(domain.name)), node)
        return value

    def allowed(self, value: m.Scalar, domain: Domain, node: Node) -> m.Scalar:
        """The constant as the domain stores it, if it can hold it."""
        if not domain.kind.numeric or not isinstance(value, int | float):
            return value
        if domain.kind is m.Kind.INTEGER:
            if value != int(value):
                raise self.mistake(f"{domain}, so it cannot be {value}", node)
            value = int(value)
        if domain.places is not None and round(value, domain.places) != value:
            raise self.mistake(f"{domain.subject} has {domain.places} places, so it cannot be {value}", node)
        if domain.low is not None and value < domain.low:
            raise self.mistake(f"{domain.subject} is at least {domain.low}, so it cannot be {value}", node)
        if domain.high is not None and value > domain.high:
            raise self.mistake(f"{domain.subject} is at most {domain.high}, so it cannot be {value}", node)
        return value

    def scalar(self, node: Node, domain: Domain) -> m.Scalar:
        return self.allowed(self.constant(node, domain), domain, node)

    def check_unjoined(self, node: Node, domain: Domain | None) -> None:
        """After `x =`, an `and` belongs to the value only if that can be a condition."""
        if node.type == "and":
            first, joint = node.children[:2]
            if not domain or domain.kind is not m.Kind.BOOLEAN or self.words[first.start] in t.BOOLEANS:
                raise self.mistake("separate these with a comma, not 'and'", joint)

    def value(self, node: Node, domain: Domain) -> m.Value:
        """What a fact, a default or a test gives to an attribute."""
        self.check_unjoined(node, None)
        if domain.kind is not m.Kind.MANY:
            return self.scalar(node, domain)
        return frozenset(self.each(lambda item: str(self.constant(item, domain)), listed(node)))


def listed(node: Node) -> Sequence[Node]:
    return node.items() if node.type == "brackets" else (node,)


def is_number(node: Node) -> bool:
    return node.type == t.NUMBER or (node.type == "negative" and node.children[1].type == t.NUMBER)


def is_literal(node: Node) -> bool:
    return node.type in _SPELT or is_number(node)


def _advice(node: Node, text: str, domain: Domain) -> str:
    if domain.kind is m.Kind.TEXT:
        return "; put it in double quotes"
    if domain.kind.temporal:
        return f"; {domain.noun} is written like {_MOMENTS[domain.kind][1]}, without quotes"
    if domain.kind.numeric and node.type == t.STRING and text and t.sort_of(text) == t.NUMBER:
        return "; leave out the quotes"
    return _unknown_advice(text)


def _unknown_advice(text: str) -> str:
    return "; to test for no value, write 'is unknown'" if text == "unknown" else ""
