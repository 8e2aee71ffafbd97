"""Reads calls: of built-in functions, of the base's own, and the forms that only look like calls."""

from abc import ABC
from collections.abc import Sequence
from typing import cast, get_args

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS, Form
from kbshell.core.types import TYPE_OF, Type
from kbshell.language import tokens as t
from kbshell.language.expressions import A_NUMBER, ExpressionReader, Typed
from kbshell.language.notes import cite, listing
from kbshell.language.symbols import Domain, Symbol
from kbshell.language.syntax import Node

AGGREGATES = get_args(m.Aggregator)
_SPECIAL_FORMS = {
    "if": "if(CONDITION, A, B)",
    "probability": "probability(attribute = value)",
    "certainty": "certainty(CONDITION)",
    "count": "count(CONDITION)",
    **{name: f"{name}(?v where CONDITION)" for name in AGGREGATES if name != "count"},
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
        if self.has_where(node):
            if name in AGGREGATES and name != "count" and len(arguments) == 2:
                return self._aggregate(name, arguments[0], arguments[1]), A_NUMBER
        elif name == "if":
            return self._if(node, other)
        elif name in FUNCTIONS and (forms := FUNCTIONS[name].forms_taking(len(arguments))):
            return self._built_in_call(name, forms, arguments)
        elif len(arguments) == 1 and name in ("count", "certainty", "probability"):
            self.meaning.tests_absence = True
            if name == "count":
                return self._aggregate(name, None, arguments[0]), A_NUMBER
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

    def _aggregate(self, name: str, operand: Node | None, condition: Node) -> m.Aggregate:
        self.meaning.tests_absence = True
        with self.scope(condition):
            matches = self.condition(condition)
            if not any(isinstance(part, m.Pattern) for part in m.walk(matches)):
                raise self.mistake(f"'{name}' goes over the facts of a relation, so it needs a pattern", condition)
            return m.Aggregate(cast(m.Aggregator, name), self.numeric(operand) if operand else None, matches)

    def _probability(self, node: Node) -> m.Probability:
        if self.is_equation(node):
            attribute, value = self.hypothesis(node.children[0], node.children[2])
        elif node.type in t.NAMES:
            attribute, value = self.hypothesis(node, None)
        else:
            raise self.mistake(f"'probability' is written {USAGE['probability']}", node)
        self.demand("hypothesis", (attribute, value), node)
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
        results = {_domain_of(form.gives).kind for form in FUNCTIONS[name].forms} if name in FUNCTIONS else set()
        if len(results) == 1:
            return Domain(results.pop())
        decisive = items[-1] if name == "if" else items[0] if results else None
        return (decisive and self.evident_domain(decisive.bare(), True)) or A_NUMBER


def _domain_of(held_as: Type | None) -> Domain:
    return _DOMAINS.get(held_as, A_NUMBER) if held_as else A_NUMBER
