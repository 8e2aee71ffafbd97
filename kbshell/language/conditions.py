"""Reads conditions and conclusions."""

from dataclasses import replace
from typing import cast

from kbshell import model as m
from kbshell.diagnostics import suggestion
from kbshell.language import tokens as t
from kbshell.language.calls import USAGE, CallReader
from kbshell.language.expressions import A_BOOLEAN, A_NUMBER, A_TEXT
from kbshell.language.notes import cite
from kbshell.language.phrases import write_name
from kbshell.language.reader import Mention, is_literal
from kbshell.language.symbols import Domain, Symbol, Symbols
from kbshell.language.syntax import Node

STATES = ("known", "unknown", "empty")
# These mean the same wherever they are spelt the same, provided that they hold no call and no variable.
_SIMPLE = frozenset((t.WORD, t.BACKTICKED, "compare", "in", "in_range", "has"))


class ConditionReader(CallReader):
    """Large bases repeat their comparisons and conclusions, so each spelling is read once and its object shared."""

    def __init__(self, symbols: Symbols, mentions: list[Mention] | None = None) -> None:
        super().__init__(symbols, mentions)
        self._conditions: dict[tuple[str, ...], m.Condition] = {}
        self._conclusions: dict[tuple[str, ...], m.Conclusion] = {}

    def condition(self, node: Node) -> m.Condition:
        has_context = self.variables or self.entry or self.seconds
        if node.depth or node.type not in _SIMPLE or has_context or self.mentions is not None:
            return self._condition(node.bare())
        spelling = self.words[node.start : node.end]
        known = self._conditions.get(spelling)
        if known is None:
            known = self._conditions[spelling] = self._condition(node)
        return known

    def conclusion(self, node: Node) -> m.Conclusion:
        if node.depth or node.type not in _SIMPLE or self.variables or self.mentions is not None:
            return self._conclusion(node.bare())
        spelling = self.words[node.start : node.end]
        known = self._conclusions.get(spelling)
        if known is None:
            known = self._conclusions[spelling] = self._conclusion(node)
        return known

    def concluded(self, node: Node, domain: Domain) -> m.Expression:
        """What an attribute is given. There, quoted text may hold {name} places."""
        node = node.bare()
        expression: m.Expression
        if domain.kind is m.Kind.TEXT and node.type == t.STRING:
            template = self.template(node)
            has_places = any(isinstance(part, m.Ref) for part in template.parts)
            expression = template if has_places else m.Constant("".join(map(str, template.parts)))
        elif node.type == "call" and self.text(node) == "if" and "if" not in self.symbols.functions:
            condition, *branches = self.parts_of_if(node)
            expression = m.If(
                self.condition(condition), *self.each(lambda each: self.concluded(each, domain), branches)
            )
        else:
            expression = self.storable(node, domain)
        if any(isinstance(part, m.Ref | m.Flag) and part.attribute == domain.name for part in m.walk(expression)):
            advice = f"; to add to a total, write: {write_name(domain.name)} += ..." if domain.kind.numeric else ""
            raise self.mistake(f"{domain.subject} cannot be computed from itself{advice}", node)
        return expression

    def amount(self, node: Node, total: Domain) -> m.Expression:
        """What is added to a total."""
        return self.storable(node, replace(total, low=None, high=None) if total.kind is m.Kind.INTEGER else A_NUMBER)

    def certainty(self, node: Node) -> float:
        number = self.number(node)
        if not 0 < number <= 1:
            raise self.mistake(f"a certainty must be above 0 and at most 1, not {number}", node)
        return float(number)

    def flag(self, node: Node) -> str:
        domain = self.attribute(node)
        if domain.kind is not m.Kind.BOOLEAN:
            sign = "has" if domain.kind is m.Kind.MANY else "="
            example = f"{self.words[node.start]} {sign} {next(iter(domain.values), '...')}"
            raise self.mistake(f"{domain}, not yes or no, so it cannot stand alone; write: {example}", node)
        return domain.name

    def _condition(self, node: Node) -> m.Condition:
        parts = node.children
        match node.type:
            case "and":
                return m.And(self.each(self.condition, parts[::2]))
            case "or":
                return m.Or(self.each(self.condition, parts[::2]))
            case "not":
                return m.Not(self.condition(parts[1]))
            case t.ENTRY if self.entry and not isinstance(self.entry[0], m.Ref):
                return m.as_condition(self.fitting(node, A_BOOLEAN))
            case t.WORD | t.BACKTICKED | t.ENTRY:
                return m.Flag(self.flag(node))
            case "compare":
                return self._compare(*parts)
            case "in":
                return self._membership(parts[0].bare(), parts[2])
            case "in_range":
                subject, domain = self.expression(parts[0])
                self.check_ordered(domain, parts[0])
                low, high = self.each(lambda end: self.fitting(end, domain), parts[2::2])
                if domain:
                    self.check_range(low, high, node)
                return m.InRange(subject, low, high)
            case "has" if parts[2].type == t.VARIABLE:
                self.mention(Symbol("variable", name := self.variable_name(parts[2])), parts[2])
                self.check_fit(parts[2], self.variables.get(name), A_TEXT)
                return m.HasVariable(self._many(parts[0]).name, m.Variable(name))
            case "has":
                return m.Has(*self._has(node))
            case "is":
                return self._state(parts[0].bare(), parts[2])
            case "at_least":
                count, operands = self.whole_number(parts[2], "the count"), parts[4].items()
                if not 1 <= count <= len(operands):
                    raise self.mistake(
                        f"the count must be from 1 to the number of conditions, {len(operands)}", parts[2]
                    )
                return m.AtLeast(count, self.each(self.condition, operands))
            case "call" if self.text(node) in self.symbols.relations or not self._is_function(self.text(node)):
                self.meaning.tests_absence = True
                return m.Pattern(*self._terms(node))
            case "brackets":
                raise self.mistake("one condition is needed here; join several with 'and' or 'or'", node)
        expression, domain = self.expression(node, A_BOOLEAN if self.text(node) == "if" else None)
        if node.type == "call" and domain and domain.kind is m.Kind.BOOLEAN:
            return m.Predicate(expression)
        raise self.mistake("this is a value, but a condition is needed here; compare it with something", node)

    def _is_function(self, name: str) -> bool:
        """Or else is nearly the name of one, and of no relation."""
        functions, suggest = [*USAGE, *self.symbols.functions], self.speller.suggest
        return name in functions or bool(
            suggest(name, "function ", functions) and not suggest(name, "relation ", self.symbols.relations)
        )

    def _compare(self, left: Node, sign: Node, right: Node) -> m.Compare:
        comparator = cast(m.Comparator, self.words[sign.start])
        turned = self._takes_type_from(left.bare(), right.bare())
        first, second = (right, left) if turned else (left, right)
        leading, domain = self.expression(first)
        if comparator not in ("=", "!="):
            self.check_ordered(domain, first)
        following = self.fitting(second, domain)
        return m.Compare(following, comparator, leading) if turned else m.Compare(leading, comparator, following)

    def _takes_type_from(self, left: Node, right: Node) -> bool:
        """Whether the value comes first, as in `red = colour`."""
        if not is_literal(left) or left.type == t.BACKTICKED:
            return False
        other = self.domain_of(self.text(right)) if right.type in t.NAMES else None
        if left.type != t.WORD:
            return other is not None or not is_literal(right)
        word = self.text(left)
        return not self.names_attribute(word) and (
            right.type == t.VARIABLE or (other is not None and word in other.values)
        )

    def check_range(self, low: m.Expression, high: m.Expression, node: Node) -> None:
        ends = [end.value for end in (low, high) if isinstance(end, m.Constant)]
        if len(ends) == 2 and ends != sorted(ends):
            raise self.mistake("this range is empty; write the lower end first", node)

    def _membership(self, subject: Node, among: Node) -> m.Condition:
        if among.type == "brackets":
            expression, domain = self.expression(subject)
            if not among.items():
                raise self.mistake("the list needs at least one value", among)
            if domain is None:
                return m.InValues(expression, ())
            return m.InValues(expression, self.each(lambda item: self.constant(item, domain), among.items()))
        if among.type not in t.NAMES:
            raise self.mistake("after 'in' comes a list (a, b), a range 10..20 or the name of a group", among)
        owner, name = self.attribute(subject), self.text(among)
        groups = self.symbols.groups.get(self.declared(owner.name), {})
        if name not in groups:
            if name in owner.values:
                raise self.mistake(f"{cite(name)} is a value, not a group; write '=' instead of 'in'", among)
            raise self.unknown("group", name, among, groups, owner.name)
        self.mention(Symbol("group", name, self.declared(owner.name)), among)
        return m.InGroup(owner.name, name)

    def _many(self, node: Node) -> Domain:
        return self.attribute(node.bare(), m.Kind.MANY, purpose="but 'has' is for a 'many of'; use '='")

    def _has(self, node: Node) -> tuple[str, str]:
        domain = self._many(node.children[0])
        return domain.name, self.member(node.children[2], domain)

    def _state(self, subject: Node, word: Node) -> m.Condition:
        state = self.text(word)
        if state not in STATES:
            hint = suggestion(state, STATES) or "; to compare with a value, write '='"
            raise self.mistake(f"after 'is' comes 'known', 'unknown' or 'empty'{hint}", word)
        if state == "empty" and (domain := self.attribute(subject)).item:
            return m.Compare(m.Ref(domain.name), "=", m.Constant(0))
        if state == "empty":
            return m.IsEmpty(
                self.attribute(subject, m.Kind.MANY, purpose="but only a list or a 'many of' can be empty").name
            )
        self.meaning.tests_absence = True
        return m.IsKnown(self.attribute(subject).name, state == "known")

    def _terms(self, call: Node) -> tuple[str, tuple[m.Expression | None, ...]]:
        name, columns = self.relation(call)
        column_of = dict(zip(call.items(), columns, strict=True))

        def read(item: Node) -> m.Expression | None:
            return None if self.words[item.start : item.end] == ("_",) else self.term(item, column_of[item])

        return name, self.each(read, call.items())

    def _conclusion(self, node: Node) -> m.Conclusion:
        parts = node.children
        negated = node.type == "not"
        claim = parts[1].bare() if negated else node
        if claim.type in t.NAMES:
            return m.Assign(self.flag(claim), m.Constant(not negated))
        if claim.type == "has":
            return m.Member(*self._has(claim), present=not negated)
        if self.is_equation(node):
            return self._assignment(node)
        if node.type == "add":
            domain = self.attribute(parts[0], m.Kind.NUMBER, m.Kind.INTEGER, purpose="but '+=' adds numbers")
            self.demand("no assignment", domain.name, node)
            return m.Add(domain.name, self.amount(parts[2], domain))
        if node.type == "uncertain":
            conclusion = self.conclusion(parts[0])
            if isinstance(conclusion, m.Derive):
                raise self.mistake("the facts of a relation are certain, so they take no 'certainty'", parts[1])
            return replace(conclusion, certainty=self.certainty(parts[2]))
        if node.type in ("call", "next"):
            return self._derivation(node if node.type == "call" else parts[1], node.type == "next")
        if negated and claim.type == "call":
            raise self.mistake("a fact cannot be denied: whatever no rule derives is false already", node)
        forms = "x = VALUE, x += NUMBER, flag, not flag, x has VALUE or relation(...)"
        raise self.mistake(f"this cannot be concluded; a conclusion is one of: {forms}", node)

    def _derivation(self, call: Node, next_step: bool) -> m.Derive:
        name, terms = self._terms(call)
        if None in terms:
            raise self.mistake("a conclusion needs a value in every column, not '_'", call.items()[terms.index(None)])
        return m.Derive(name, cast(tuple[m.Expression, ...], terms), next_step)

    def _assignment(self, node: Node) -> m.Assign:
        target, _, source = node.children
        domain = self.attribute(target)
        if domain.kind is m.Kind.MANY:
            raise self.mistake(f"{domain}; conclude its values one by one, with 'has'", target)
        self.check_unjoined(source, domain)
        return m.Assign(domain.name, self.concluded(source, domain))
