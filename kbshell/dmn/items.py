"""Item definitions and FEEL's own types, as the attributes that hold them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

from kbshell import model as m
from kbshell.dmn.document import DEEPEST, Document, text_of, wording_of
from kbshell.feel.conditions import with_ranges
from kbshell.feel.literals import Duration
from kbshell.feel.trees import NULL, Name, Node, Operation, Term
from kbshell.feel.values import Value
from kbshell.model import Kind
from kbshell.values import BadValue
from kbshell.values.names import tidy


@dataclass(frozen=True)
class Item:
    """A type. It has a `kind`, or `parts`, or neither if it may be anything.

    `listed` has the allowed values in their order. `beyond` has a constraint that says more than those and the range.
    `wording` has the label and the description of each part.
    """

    kind: Kind | None = None
    unit: str | None = None
    listed: tuple[m.Scalar, ...] = ()
    low: float | None = None
    high: float | None = None
    beyond: str = ""
    parts: Mapping[str, Item] = field(default_factory=dict)
    is_list: bool = False
    wording: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(value: Value) -> Item:
        return Item(value.kind, value.duration or None)

    @property
    def like(self) -> Value | None:
        return Value.of(m.Attribute("", self.kind, unit=self.unit)) if self.kind else None

    @property
    def is_constrained(self) -> bool:
        return bool(self.listed or self.beyond) or (self.low, self.high) != (None, None)

    def attribute(self, name: str) -> m.Attribute:
        assert self.kind
        if self.kind is Kind.TEXT and self.listed:
            return m.Attribute(name, Kind.MANY if self.is_list else Kind.CHOICE, tuple(map(str, self.listed)))
        return m.Attribute(name, self.kind, low=self.low, high=self.high, unit=self.unit)

    def test(self, value: m.Expression) -> m.Condition | None:
        """That the value is among the listed texts, or in the range."""
        if self.kind is Kind.TEXT and self.listed:
            return m.InValues(value, self.listed)
        ends: dict[m.Comparator, float | None] = {">=": self.low, "<=": self.high}
        tests = (m.Compare(value, sign, m.Constant(end)) for sign, end in ends.items() if end is not None)
        return m.all_of(with_ranges(list(tests)))

    def admits(self, attribute: m.Attribute) -> bool:
        """Whether every value of the attribute is allowed."""
        if self.beyond or self.kind is Kind.TEXT:
            is_among = bool(attribute.values) and set(attribute.values) <= set(self.listed)
            return is_among or not self.is_constrained
        is_above = self.low is None or (attribute.low is not None and attribute.low >= self.low)
        return is_above and (self.high is None or (attribute.high is not None and attribute.high <= self.high))


ANY = Item()
_BUILT_IN = {
    name.replace(" ", ""): item
    for names, item in {
        "any,undefined,<undefined>,context": ANY,
        "list": Item(is_list=True),
        "string": Item(Kind.TEXT),
        "boolean": Item(Kind.BOOLEAN),
        "number,double,decimal,float": Item(Kind.NUMBER),
        "integer,long,int": Item(Kind.INTEGER),
        "date": Item(Kind.DATE),
        "time": Item(Kind.TIME),
        "date and time,datetime": Item(Kind.DATETIME),
        "days and time duration,daytimeduration": Item(Kind.NUMBER, "seconds"),
        "years and months duration,yearmonthduration": Item(Kind.INTEGER, "months"),
    }.items()
    for name in names.split(",")
}


class Items:
    """Each method raises `BadValue`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._definitions = {tidy(each.get("name", "")): each for each in document.root.findall("itemDefinition")}
        self._items: dict[str, Item] = {}
        self._open: list[str] = []

    def named(self, reference: str | None) -> Item:
        name = tidy(reference or "any")
        if name not in self._definitions:
            name = name.rpartition(":")[2].rpartition("}")[2]
        if name not in self._definitions or self._open[-1:] == [name]:
            if item := _BUILT_IN.get(name.lower().replace(" ", "").removeprefix("feel.")):
                return item
            if name not in self._definitions:
                raise BadValue(f"the type '{name}' is not defined, or is none that a base can hold")
        if name in self._open or len(self._open) > DEEPEST:
            raise BadValue(f"the type '{name}' contains itself, or lies over {DEEPEST} types deep")
        if name not in self._items:
            self._open.append(name)
            try:
                self._items[name] = self._defined(self._definitions[name])
            finally:
                self._open.pop()
        return self._items[name]

    def _defined(self, element: Element) -> Item:
        parts = {tidy(each.get("name", "")): self._defined(each) for each in element.findall("itemComponent")}
        wording = dict(zip(parts, map(wording_of, element.findall("itemComponent")), strict=False))
        base = element.findtext("typeRef") or element.get("typeRef")
        item = Item(parts=parts, wording=wording) if parts else self.named(base)
        for tag in ("allowedValues", "typeConstraint"):
            item = self.constrained(item, element.find(tag))
        if element.get("isCollection") in ("true", "1"):
            return Item(is_list=True) if item.is_list else replace(item, is_list=True)
        return item

    def constrained(self, item: Item, allowed: Element | None) -> Item:
        """Narrowed to the values that pass these unary tests."""
        tree = None if allowed is None else self._document.tree(allowed, "tests")
        if not isinstance(tree, Operation):
            return item
        tests = [each for test in tree.operands for each in _choices(test) if each != NULL]
        values = tuple(dict.fromkeys(value for each in tests if (value := _constant(each)) is not None))
        is_listed = bool(tests) and all(_constant(each) is not None for each in tests)
        if is_listed and all(isinstance(each, str) for each in values) and item.kind in (None, Kind.TEXT):
            kept = tuple(each for each in values if not item.listed or each in item.listed)
            return replace(item, kind=Kind.TEXT, listed=kept or values)
        if is_listed and all(isinstance(each, bool) for each in values):
            return replace(item, listed=values, beyond="" if values[1:] else text_of(allowed))
        spans = [_span(each) for each in tests]
        if not spans or None in spans or not (item.kind is None or item.kind.numeric):
            return replace(item, listed=values if is_listed else (), beyond=text_of(allowed))
        lows, highs, closed = zip(*filter(None, spans), strict=True)
        low = max(min(lows), -math.inf if item.low is None else item.low)
        high = min(max(highs), math.inf if item.high is None else item.high)
        return replace(
            item,
            kind=item.kind or Kind.NUMBER,
            listed=values if is_listed else (),
            low=low if math.isfinite(low) else None,
            high=high if math.isfinite(high) else None,
            beyond=item.beyond if closed == (True,) else text_of(allowed),
        )


def _choices(test: Node) -> tuple[Node, ...]:
    return test.operands if isinstance(test, Operation) and test.name == "[]" else (test,)


def _constant(node: Node) -> m.Scalar | None:
    if not isinstance(node, Term):
        return None
    if isinstance(node.raw, Duration):
        return node.raw.amount
    if node.quoted or node.raw is not None:
        return node.value  # type: ignore[return-value]
    try:
        return node.text == "true" if node.text in ("true", "false") else float(node.text)
    except ValueError:
        return None


def _span(test: Node) -> tuple[float, float, bool] | None:
    """The least and the greatest number that pass, and whether they do so themselves."""
    match test:
        case Term() if type(number := _constant(test)) in (int, float):
            return float(number), float(number), True  # type: ignore[arg-type]
        case Operation(">" | ">=" | "<" | "<=" as sign, (Name("?"), Term() as end)) if span := _span(end):
            return (span[0], math.inf, "=" in sign) if ">" in sign else (-math.inf, span[1], "=" in sign)
        case Operation("and", (first, second)) if (one := _span(first)) and (other := _span(second)):
            return max(one[0], other[0]), min(one[1], other[1]), one[2] and other[2]
    return None
