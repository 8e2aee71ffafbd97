"""Reads calls: of built-in functions, of the base's own, and the forms that only look like calls."""

from abc import ABC
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast, get_args

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS, Form
from kbshell.core.types import TYPE_OF, Type
from kbshell.language import tokens as t
from kbshell.language.expressions import A_BOOLEAN, A_NUMBER, ExpressionReader, Typed
from kbshell.language.notes import cite, listing
from kbshell.language.symbols import Domain, Symbol
from kbshell.language.syntax import Node

AGGREGATES = get_args(m.Aggregator)
_OF_CONDITIONS = ("count", "any", "all")
_SPECIAL_FORMS = {
    "if": "if(CONDITION, A, B)",
    "probability": "probability(attribute = value)",
    "certainty": "certainty(CONDITION)",
    **{name: f"{name}(VALUE where CONDITION)" for name in AGGREGATES},
    **{name: f"{name}(CONDITION)" for name in _OF_CONDITIONS},
}
USAGE = _SPECIAL_FORMS | {
    name: " or ".join(filter(None, (function.usage, _SPECIAL_FORMS.get(name)))) for name, function in FUNCTIONS.items()
}
_DOMAINS = {TYPE_OF[kind]: Domain(kind) for kind in m.Kind if kind.temporal or kind in (m.Kind.TEXT, m.Kind.BOOLEAN)}


class CallReader(ExpressionReader, ABC):
    def call(self, node: Node, other: Domain | None) -> Typed:
        name, arguments = self.text(node), node.items()
        if name in self.symbols.functions:
            return self._own_call(name, node)
        if name not in USAGE or name in self.symbols.recursive:
            if name in self.symbols.relations:
                raise self.mistake("this is a pattern, but a value is needed here", node)
            raise self.unknown("function", name, node.children[0], [*USAGE, *self.symbols.functions])
        has_condition = any(self.words[joint.start] == "where" for joint in node.children[3:-2:2])
        if name in AGGREGATES and len(arguments) == 1 + (has_condition and name not in _OF_CONDITIONS):
            return self._aggregate(name, node)
        if self.has_where(node):
            pass
        elif name == "if":
            return self._if(node, other)
        elif name in FUNCTIONS and (forms := FUNCTIONS[name].forms_taking(len(arguments))):
            return self._built_in_call(name, forms, arguments)
        elif len(arguments) == 1 and name in ("certainty", "probability"):
            self.meaning.tests_absence = True
            if name == "certainty":
                return m.Certainty(self.condition(arguments[0])), A_NUMBER
            return self._probability(arguments[0].bare()), A_NUMBER
        raise self.mistake(f"'{name}' is written {USAGE[name]}", node)

    def _own_call(self, name: str, node: Node) -> Typed:
        *parameters, result = self.symbols.functions[name]
        self.mention(Symbol("function", name), node.children[0])
        if len(node.items()) != len(parameters) or self.has_where(node):
            raise self.mistake(f"{cite(name)} takes ({', '.join(each.name for each in parameters)})", node)
        wanted = dict(zip(node.items(), parameters, strict=True))
        return m.Call(name, self.each(lambda item: self._argument(item, [wanted[item]])[0], node.items())), result

    def _built_in_call(self, name: str, forms: list[Form], arguments: Sequence[Node]) -> Typed:
        """Each argument leaves the forms that take it."""

        def read(item: Node) -> m.Expression:
            nonlocal forms
            at = positions[item]
            expression, found = self._argument(item, [_domain_of(form.takes[at]) for form in forms])
            forms = [form for form in forms if not found or _domain_of(form.takes[at]).kind is found.family]
            return expression

        positions = {item: at for at, item in enumerate(arguments)}
        return m.Call(name, self.each(read, arguments)), _domain_of(forms[0].gives)

    def _argument(self, node: Node, wanted: list[Domain]) -> Typed:
        """Here a bare word is never text, so that a misspelt name is not taken for some."""
        if all(each.family is m.Kind.NUMBER for each in wanted):
            return self.numeric(node), A_NUMBER
        expression, found = self.value_or_truth(node)
        if found and all(each.family is not found.family for each in wanted):
            needs = listing(list(dict.fromkeys(each.noun for each in wanted)))
            hint = "; for its day, write date(...)" if found.kind is m.Kind.DATETIME and "a date" in needs else ""
            raise self.mistake(f"{found}, but {needs} is needed here{hint}", node)
        return expression, found

    def parts_of_if(self, node: Node) -> Sequence[Node]:
        if len(node.items()) != 3 or self.has_where(node):
            raise self.mistake(f"'if' is written {USAGE['if']}", node)
        return node.items()

    def _if(self, node: Node, other: Domain | None) -> Typed:
        condition, then, otherwise = self.parts_of_if(node)
        test = self.condition(condition)
        first, found = self.value_or_truth(then, other)
        like = other or (found and Domain(found.family))
        self.check_fit(then, found, like)
        return m.If(test, first, self.fitting(otherwise, like)), like

    def _aggregate(self, name: str, node: Node) -> Typed:
        """Which list it goes over, if not a relation, is settled once the whole base is read."""
        self.meaning.tests_absence = True
        first, *where = node.items()
        is_listed = first.type in t.NAMES and (named := self.domain_of(self.text(first))) and named.item
        operand = None if name in _OF_CONDITIONS and not (is_listed and name == "count") else first
        condition = first if operand is None else where[0] if where else None
        with self._pairing(node.children[-2]) as second, self.scope(condition):
            matches = m.EVERY if condition is None else self.condition(condition)
            has_pattern = m.contains(matches, m.Pattern)
            if not (self.symbols.lists or (has_pattern and name not in ("any", "all"))):
                needs = (
                    "or the facts of a relation, so it needs a pattern"
                    if name not in ("any", "all")
                    else "and there is none"
                )
                raise self.mistake(f"'{name}' goes over the things of a list, {needs}", condition or node)
            value, found = None, A_BOOLEAN if name in ("any", "all") else A_NUMBER
            if operand and name in ("min", "max") and not has_pattern:
                value, domain = self.expression(operand)
                self.check_ordered(domain, operand)
                found = Domain(domain.family) if domain else found
            elif operand:
                value = self.numeric(operand)
            return m.Aggregate(cast(m.Aggregator, name), value, matches, second, found.kind), found

    @contextmanager
    def _pairing(self, node: Node) -> Iterator[tuple[str, str] | None]:
        if node.type != "second":
            yield None
            return
        name, listed = self.text(node.children[1]), self.attribute(node.children[3])
        if not listed.item:
            raise self.mistake(f"{listed}, but a list is needed here", node.children[3])
        if (
            name in self.seconds
            or not name.isidentifier()
            or self.symbols.lists.of_item.get(name, listed.name) != listed.name
        ):
            raise self.mistake("the thing needs a plain name that nothing else has, such as 'other'", node.children[1])
        if name == listed.item:
            self.mention(Symbol("item", name), node.children[1])
        outer = self.seconds
        self.seconds = outer | {name: listed.name}
        try:
            yield name, listed.name
        finally:
            self.seconds = outer

    def _probability(self, node: Node) -> m.Probability:
        if self.is_equation(node):
            attribute, value = self.hypothesis(node.children[0], node.children[2])
        elif node.type in t.NAMES:
            attribute, value = self.hypothesis(node, None)
        else:
            raise self.mistake(f"'probability' is written {USAGE['probability']}", node)
        self.demand("hypothesis", (self.declared(attribute), value), node)
        return m.Probability(attribute, value)

    def hypothesis(self, name: Node, value: Node | None) -> tuple[str, m.Scalar]:
        if value is None:
            return self.attribute(name, m.Kind.BOOLEAN, purpose="so say which value: NAME = VALUE").name, True
        domain = self.attribute(name)
        if domain.kind is m.Kind.MANY:
            raise self.mistake(f"{domain}, which cannot have hypotheses", name)
        return domain.name, self.scalar(value, domain)

    def result_of(self, call: Node) -> Domain:
        """As far as it can be told without reading the call."""
        name, items = self.text(call), call.items()
        if name in self.symbols.functions:
            return self.symbols.functions[name][-1]
        if name in ("any", "all"):
            return A_BOOLEAN
        results = {_domain_of(form.gives).kind for form in FUNCTIONS[name].forms} if name in FUNCTIONS else set()
        if len(results) == 1:
            return Domain(results.pop())
        decisive = items[-1] if name == "if" else items[0] if results and items else None
        return (decisive and self.evident_domain(decisive.bare(), True)) or A_NUMBER


def _domain_of(held_as: Type | None) -> Domain:
    return _DOMAINS.get(held_as, A_NUMBER) if held_as else A_NUMBER
