"""The base that a DMN model is becoming."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS
from kbshell.core.tables import rules_in
from kbshell.diagnostics import abridged
from kbshell.dmn.document import Document
from kbshell.dmn.items import Item, Items
from kbshell.feel.values import Value
from kbshell.model import Kind
from kbshell.sheets.cells import refusal
from kbshell.sheets.importing.checking import Origins
from kbshell.sheets.importing.names import list_named
from kbshell.values import BadValue, read_value
from kbshell.values.names import fold

MOST_ATTRIBUTES = 50_000
NEEDS_LISTS = "needs lists in a way that import cannot follow"

_SPECIAL_CALLS = ("if", "not", "count", "sum", "mean", "any", "all", "certainty", "probability")


class Draft:
    """`reserved` has the names of the model's inputs and decisions, which nothing else may take.

    `sources` has all that each concluded attribute is computed from, and `gapped` those that may be left with no value.
    """

    def __init__(self, document: Document) -> None:
        self.document, self.items = document, Items(document)
        self.attributes: dict[str, m.Attribute] = {}
        self.functions: dict[str, m.Function] = {}
        self.statements: dict[str, m.Rule | m.Table] = {}
        self.origins: Origins = {}
        self.reserved: set[str] = set()
        self.sources: dict[str, list[m.Node]] = {}
        self.gapped: set[str] = set()
        self.inputs: dict[str, Value] = {}
        self.calls: list[object] = []
        self.structures: set[str] = set()
        self.written_out = count()
        self._narrowed: set[str] = set()
        self._items: set[str | None] = set()
        self._numbers: defaultdict[str, int] = defaultdict(int)

    def fresh(self, name: str) -> str:
        """A name for an attribute that the model does not name itself."""
        while name in self.attributes or name in self.reserved:
            name = self._numbered(name)
        self.reserved.add(name)
        return name

    def _numbered(self, name: str) -> str:
        self._numbers[name] += 1
        return f"{name} {self._numbers[name] + 1}"

    def _declare(self, attribute: m.Attribute, where: str) -> Value:
        if len(self.attributes) == MOST_ATTRIBUTES:
            raise refusal(self.document.path, f"this model needs more than the limit of {MOST_ATTRIBUTES:,} attributes")
        if attribute.name in self.attributes:
            raise BadValue(f"two things are called '{attribute.name}'")
        self.attributes[attribute.name] = attribute
        self.origins["attribute", attribute.name] = lambda *_: self.document.place(where)
        return Value.of(attribute)

    def ask(self, name: str, item: Item, where: str, label: str | None = None, help: str | None = None) -> Value:
        """An input."""
        head, _, local = name.partition(".")
        thing = (" of ", m.Ref(head)) if head in self._items else ()
        words = label or _in_words(local if thing else name)
        is_question = item.kind is Kind.BOOLEAN or words.endswith("?")
        question = f"{words[:1].upper()}{words[1:].removesuffix('?')}?" if is_question else f"What is {words}?"
        self._note_constraint(name, item)
        attribute = replace(
            item.attribute(name),
            ask=m.Template((question[:-1], *thing, "?") if thing else (question,)),
            help=help or None,
        )
        self.inputs[name] = self._declare(attribute, where)
        return self.inputs[name]

    def listing(self, name: str, where: str, is_input: bool = False) -> str:
        """Declares a list, and returns the name of its item."""
        attribute = list_named(name, (*self.attributes, *self.reserved))
        question = m.Template((f"How many {_in_words(name)} are there?",)) if is_input else None
        value = self._declare(replace(attribute, ask=question), where)
        self.inputs |= {name: value} if is_input else {}
        self.reserved.add(str(attribute.item))
        self._items.add(attribute.item)
        return str(attribute.item)

    def narrow(self, name: str, allowed: Item) -> None:
        """The values that a table allows become its input's, if that has none of its own."""
        attribute = self.attributes[name]
        is_free = not attribute.values and (attribute.low, attribute.high) == (None, None)
        # Another decision may well take numbers that this table does not.
        is_sole = allowed.kind is Kind.TEXT or len(self.document.root.findall("decision")) == 1
        if (
            is_free
            and is_sole
            and allowed.like
            and allowed.like.type == Value.of(attribute).type
            and not allowed.beyond
        ):
            narrow = allowed.attribute(name)
            kind = Kind.CHOICE if narrow.values else attribute.kind
            self.attributes[name] = replace(
                attribute, kind=kind, values=narrow.values, low=narrow.low, high=narrow.high
            )
            self._narrowed.add(name)

    def _note_constraint(self, name: str, item: Item) -> None:
        if item.beyond:
            self.document.report.remarks.append(
                f"Differs: DMN allows '{name}' only {item.beyond}, and gives null otherwise. "
                "A base can demand no more than a range of numbers with its ends, or a list of texts."
            )

    def concluded(self, name: str, item: Item, values: Sequence[Value], where: str) -> Value:
        """The attribute that takes these values. Texts that are all written out become its choices."""
        if (item.is_list and not item.listed) or item.parts:
            raise BadValue(f"its type {NEEDS_LISTS}" if item.is_list else "its type has components, but it has none")
        for value in values:
            if item.like and value.type != item.like.type:
                if self.document.heeds_types or value is not values[0]:
                    raise BadValue(f"this gives a {value.type}, where a {item.like.type} is wanted")
                item = Item()
            item = item if item.kind else replace(item, kind=value.kind, unit=value.duration or None)
        if item.kind is Kind.TEXT and not item.listed:
            texts = [self._texts(value.expression) for value in values]
            listed = tuple(dict.fromkeys(text for each in texts for text in each or ()))
            if all(texts) and len({fold(text) for text in listed if text.strip()}) == len(listed) > 1:
                item = replace(item, listed=listed)
        self._note_constraint(name, item)
        self.sources[name] = []
        return self._declare(replace(item, kind=item.kind or Kind.NUMBER).attribute(name), where)

    def _texts(self, expression: m.Expression) -> tuple[str, ...] | None:
        match expression:
            case m.Constant(str(text)):
                return (text,)
            case m.Ref(name):
                return self.attributes[name].values
            case m.If(_, then, otherwise) if (first := self._texts(then)) and (second := self._texts(otherwise)):
                return first + second
        return None

    def check_allowed(self, name: str, value: m.Expression | None) -> None:
        attribute = self.attributes[name]
        if isinstance(value, m.Constant) and attribute.kind.numeric:
            read_value(attribute, value.value)
        elif isinstance(value, m.Constant) and attribute.values and value.value not in attribute.values:
            raise BadValue(f"'{value.value}' is not among the values allowed: {abridged(attribute.values, 6)}")

    def add(self, statement: m.Rule | m.Table, where: str) -> None:
        name = statement.name
        while name in self.statements:
            name = self._numbered(name)
        self.statements[name] = replace(statement, name=name)
        self.origins["rule" if isinstance(statement, m.Rule) else "table", name] = lambda *_: self.document.place(where)
        for rule in rules_in(statement):
            for conclusion in rule.conclusions:
                self.sources[m.target(conclusion)] += filter(None, (rule.condition, *m.computed(conclusion)))
        for row in statement.rows if isinstance(statement, m.Table) else ():
            for name in statement.outputs if None in row.values else ():  # type: ignore[union-attr]
                self.sources[name] += filter(None, row.tests)

    def assign(self, name: str, value: m.Expression, when: m.Condition | None, where: str, priority: int = 0) -> None:
        self.check_allowed(name, value)
        self.add(m.Rule(name, when, (m.Assign(name, value),), priority), where)

    def define(self, function: m.Function, where: str) -> str:
        """Returns its name, which must not hide a built-in function that the translation calls."""
        name = function.name
        while name in self.functions or name in FUNCTIONS or name in _SPECIAL_CALLS:
            name = self._numbered(name)
        self.functions[name] = replace(function, name=name)
        self.origins["function", name] = lambda *_: self.document.place(where)
        return name

    def model(self, title: str | None, goals: Iterable[str]) -> m.Model:
        attributes = dict(self.attributes)
        for name, texts in self._tested_texts().items():
            attribute = attributes[name]
            if attribute.values and (name not in self.inputs or name in self._narrowed):
                attributes[name] = replace(attribute, values=tuple(dict.fromkeys((*attribute.values, *texts))))
            elif name in self.inputs and not (attribute.values or attribute.help):
                told = f"The rules name {abridged(list(texts), 20)}; any other answer is allowed too."
                attributes[name] = replace(attribute, help=told)
        statements = self.statements.values()
        return m.Model(
            title,
            tuple(sorted(attributes.values(), key=lambda each: each.name not in self.inputs)),
            goals=tuple(goals),
            functions=tuple(self.functions.values()),
            rules=tuple(each for each in statements if isinstance(each, m.Rule)),
            tables=tuple(each for each in statements if isinstance(each, m.Table)),
        )

    def _tested_texts(self) -> dict[str, dict[str, None]]:
        texts: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for node in parts_of(source for sources in self.sources.values() for source in sources):
            match node:
                case (
                    m.Compare(m.Ref(name), _, m.Constant(str(text)))
                    | m.Compare(m.Constant(str(text)), _, m.Ref(name))
                    | m.Has(name, text)
                ):
                    texts[name][text] = None
                case m.InValues(m.Ref(name), values):
                    texts[name] |= {each: None for each in values if isinstance(each, str)}
        return {name: each for name, each in texts.items() if each}


def _in_words(name: str) -> str:
    """`Applicant.MonthlyIncome` is the applicant monthly income."""
    words = re.sub(r"[._]|(?<=[a-z])(?=[A-Z])", " ", name).split()
    return " ".join(word.lower() if word[1:].islower() else word for word in words) or name


def parts_of(nodes: Iterable[m.Node]) -> Iterator[m.Node]:
    return (part for node in nodes for part in m.walk(node))
