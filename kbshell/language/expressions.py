"""Reads expressions, and works out the type of each."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.notes import Mistake, cite
from kbshell.language.reader import Mention, Reader, is_literal, is_number
from kbshell.language.symbols import Domain, Symbol, Symbols
from kbshell.language.syntax import Node

A_NUMBER = Domain(m.Kind.NUMBER)
A_TEXT = Domain(m.Kind.TEXT)
A_BOOLEAN = Domain(m.Kind.BOOLEAN)
TEMPLATE_PART = re.compile(r"\{\{|\}\}|\{(`(?:[^`\\]|\\.)*`|[^{}]*)\}|\{")
_CONDITIONS = frozenset(("or", "and", "not", "compare", "in", "in_range", "has", "is", "at_least"))
_ARITHMETIC = ("sum", "product", "power")

# The domain is None for a variable that nothing binds, which is reported later and once.
Typed = tuple[m.Expression, Domain | None]


class ExpressionReader(Reader, ABC):
    def __init__(self, symbols: Symbols, mentions: list[Mention] | None = None) -> None:
        super().__init__(symbols, mentions)
        self.variables: dict[str, Domain] = {}

    @abstractmethod
    def condition(self, node: Node) -> m.Condition: ...

    @abstractmethod
    def call(self, node: Node, other: Domain | None) -> Typed: ...

    @abstractmethod
    def result_of(self, call: Node) -> Domain: ...

    def expression(self, node: Node, other: Domain | None = None) -> Typed:
        """`other` is what the expression is compared with or given to: it decides what a bare word means."""
        node = node.bare()
        if node.type == t.WORD:
            return self._word(node, other)
        if node.type == t.BACKTICKED:
            return self._reference(node)
        if is_literal(node):
            domain = other or self._literal_domain(node)
            return m.Constant(self.constant(node, domain)), domain
        if node.type == t.ENTRY:
            if self.entry is None:
                raise self.mistake("'?' stands for a column's value, so it belongs only in that column's tests", node)
            return self._reference(node) if isinstance(self.entry[0], m.Ref) else self.entry
        if node.type == t.VARIABLE:
            name = self.variable_name(node)
            self.mention(Symbol("variable", name), node)
            return m.Variable(name), self.variables.get(name)
        if node.type in _ARITHMETIC:
            operators = tuple(cast(m.Operator, self.words[sign.start]) for sign in node.children[1::2])
            return m.Arithmetic(self.each(self.numeric, node.children[::2]), operators), A_NUMBER
        if node.type == "negative":
            operand = self.numeric(node.children[1])
            folded = isinstance(operand, m.Constant) and isinstance(operand.value, int | float)
            return m.Constant(-cast(float, cast(m.Constant, operand).value)) if folded else m.Negative(
                operand
            ), A_NUMBER
        if node.type == "call":
            return self.call(node, other)
        if node.type == "brackets":
            raise self.mistake("one value is needed here; to test for any of several, write: x in (a, b)", node)
        raise self.mistake("this is a condition, but a value is needed here", node)

    def fitting(self, node: Node, wanted: Domain | None) -> m.Expression:
        """An expression that can be compared with, or given to, `wanted`."""
        is_truth = wanted is not None and wanted.kind is m.Kind.BOOLEAN
        expression, found = self.value_or_truth(node, wanted) if is_truth else self.expression(node, wanted)
        self.check_fit(node, found, wanted)
        return expression

    def value_or_truth(self, node: Node, other: Domain | None = None) -> Typed:
        """Where a condition may stand for yes or no."""
        if not self.is_condition(node):
            return self.expression(node, other)
        return m.as_value(self.condition(node)), A_BOOLEAN

    def is_condition(self, node: Node) -> bool:
        node = node.bare()
        if node.type != "call" or (name := self.text(node)) == "if":
            return node.type in _CONDITIONS
        return name in self.symbols.relations or self.result_of(node).kind is m.Kind.BOOLEAN

    def check_fit(self, node: Node, found: Domain | None, wanted: Domain | None) -> None:
        if found and wanted and found.family is not wanted.family:
            need = f"{wanted.noun} is needed here" if wanted.subject == "this" else str(wanted)
            hint = "; for the word itself, use double quotes" if wanted.family is m.Kind.TEXT else ""
            raise self.mistake(f"{found}, but {need}{hint if node.type == t.WORD else ''}", node)

    def check_ordered(self, domain: Domain | None, node: Node) -> None:
        if domain and not domain.kind.ordered:
            raise self.mistake(f"{domain}, but only numbers, dates and times have an order", node)

    def numeric(self, node: Node) -> m.Expression:
        expression, found = self.expression(node)
        if found and found.kind.temporal:
            ways = (
                "days(from, to) or add_days(date, n)"
                if found.kind is m.Kind.DATE
                else "minutes(from, to) or hour(time)"
            )
            raise self.mistake(f"{found}; to count with it, use a function such as {ways}", node)
        if found and found.kind is m.Kind.TEXT and "+" in self.words[node.start - 1 : node.end + 1]:
            raise self.mistake(f"{found}, but a number is needed here; to join texts, use concat(a, b)", node)
        self.check_fit(node, found, A_NUMBER)
        return expression

    def term(self, node: Node, column: Domain) -> m.Expression:
        """What stands for one column of a relation. There, a bare word is a value wherever it can be one."""
        plain = node.type == t.WORD and not self.names_cell(self.text(node))
        plain = plain and (column.kind is m.Kind.TEXT or self.text(node) not in self.symbols.attributes)
        if plain and (word := self.text(node)) in self.symbols.attributes:
            message = f'here {word} is the text "{word}"; write `{word}` for the attribute, or quote the text'
            self.warn(message, node.start, "bare-attribute")
        if plain or (node.type == t.WORD and column.kind is m.Kind.BOOLEAN and self.text(node) in t.BOOLEANS):
            return m.Constant(self.scalar(node, column))
        return self.storable(node, column)

    def storable(self, node: Node, domain: Domain) -> m.Expression:
        expression = self.fitting(node, domain)
        if isinstance(expression, m.Constant):
            return m.Constant(self.allowed(expression.value, domain, node))
        return expression

    def template(self, node: Node) -> m.Template:
        text = self.text(node)
        parts: list[str | m.Ref] = []
        literal, position = "", 0
        for match in TEMPLATE_PART.finditer(text):
            literal += text[position : match.start()]
            position = match.end()
            if match[0] in ("{{", "}}"):
                literal += match[0][0]
            elif not match[1]:
                raise self.mistake("in this text a brace starts a {name}; for the brace itself, write {{", node)
            else:
                name = template_name(match[1])
                if name in self.symbols.lists.of_item:
                    self.mention(Symbol("item", name), node)
                else:
                    name = self.attribute_named(name, node).name
                parts += literal, m.Ref(name)
                literal = ""
        return m.Template(tuple(part for part in (*parts, literal + text[position:]) if part))

    def reason(self, node: Node) -> str:
        text, items = self.text(node), self.symbols.lists.of_item
        for part in (
            m.worded(text, {*self.symbols.attributes, *items}).parts
            if "{" in text and self.mentions is not None
            else ()
        ):
            if isinstance(part, m.Ref):
                self.mention(Symbol("item" if part.attribute in items else "attribute", part.attribute), node)
        return text

    def variable_name(self, node: Node) -> str:
        return t.text_of(self.words[node.start][1:])

    @contextmanager
    def scope(self, condition: Node | None) -> Iterator[None]:
        """Gives each variable of the condition the type of its first column, or else of what it is equated with."""
        outer = self.variables
        self.variables = dict(outer)
        nodes = list(self._outside_aggregates(condition)) if condition else []
        for node in nodes:
            if node.type == "has":
                self._give_type(node.children[2], A_TEXT)
            elif node.type == "call":
                columns = self.symbols.relations.get(self.text(node.children[0]), ())
                for item, column in zip(node.items(), columns, strict=False):
                    self._give_type(item, column)
        equations = [node.children[::2] for node in nodes if self.is_equation(node)]
        for bare_words_are_text in (False, True):
            while self._type_equations(equations, bare_words_are_text):
                pass
        try:
            yield
        finally:
            self.variables = outer

    def is_equation(self, node: Node) -> bool:
        return node.type == "compare" and self.words[node.children[1].start] == "="

    def _outside_aggregates(self, condition: Node) -> Iterator[Node]:
        pending = [condition]
        while pending:
            node = pending.pop()
            yield node
            if node.type in ("or", "and", "not", "brackets", "at_least"):
                pending.extend(reversed(node.children))

    def _type_equations(self, equations: list[Sequence[Node]], literals: bool) -> bool:
        """Literals come last, since `yes` may be text or a boolean and another equation may settle which."""
        before = len(self.variables)
        for sides in equations:
            for variable, value in (sides, sides[::-1]):
                if domain := self.evident_domain(value.bare(), literals):
                    self._give_type(variable, domain)
        return len(self.variables) > before

    def evident_domain(self, node: Node, literals: bool) -> Domain | None:
        if node.type == t.VARIABLE:
            return self.variables.get(self.variable_name(node))
        if node.type in t.NAMES and self.names_attribute(self.text(node)):
            return self.domain_of(self.text(node))
        if node.type in (*t.NAMES, t.STRING):
            if not literals or self.text(node) in self.symbols.broken:
                return None
            return A_BOOLEAN if self.words[node.start] in t.BOOLEANS else A_TEXT
        if node.type == "call":
            return self.result_of(node)
        return (
            self._literal_domain(node) if node.type == t.DATE else A_BOOLEAN if node.type in _CONDITIONS else A_NUMBER
        )

    def _literal_domain(self, node: Node) -> Domain:
        return Domain(self.kind_of_moment(node)) if node.type == t.DATE else A_NUMBER if is_number(node) else A_TEXT

    def _give_type(self, node: Node, domain: Domain) -> None:
        node = node.bare()
        if node.type == t.VARIABLE and domain.kind is not m.Kind.MANY:
            self.variables.setdefault(self.variable_name(node), Domain(domain.family, self.words[node.start]))

    def _word(self, node: Node, other: Domain | None) -> Typed:
        word = self.text(node)
        is_value = word in (t.BOOLEANS if other is None or other.kind is m.Kind.BOOLEAN else other.values)
        if word in self.symbols.attributes or (self.names_cell(word) and not is_value):
            if is_value and other:
                ways = f'write "{word}" for the value, or `{word}` for the attribute'
                raise self.mistake(f"{cite(word)} is both a value of {other.subject} and an attribute; {ways}", node)
            return self._reference(node)
        if word in self.symbols.broken and not is_value:
            raise Mistake
        if is_value or (other and (other.family in (m.Kind.TEXT, m.Kind.BOOLEAN) or word == "unknown")):
            return m.Constant(self.constant(node, other or A_BOOLEAN)), other or A_BOOLEAN
        is_misspelt = self.speller.suggest(word, "attribute ", self.symbols.attributes)
        if other and other.name and self.symbols.complete and not is_misspelt:
            raise self.mistake(f"{other}, and {cite(word)} is neither {other.noun} nor an attribute", node)
        return self._reference(node)

    def _reference(self, node: Node) -> Typed:
        domain = self.attribute(node)
        if domain.kind is m.Kind.MANY:
            raise self.mistake(f"{domain}; test it with 'has VALUE' or 'is empty'", node)
        return m.Ref(domain.name), domain


def template_name(inside: str) -> str:
    """The attribute that the text between two braces names."""
    return t.text_of(inside) if t.sort_of(inside) == t.BACKTICKED else inside.strip()
