"""Conditions, formulas and conclusions in plain words, with no operator and no name from the program's side."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal, NamedTuple

from kbshell import model as m
from kbshell.engine.explain.function_words import FUNCTION_WORDS
from kbshell.paths import CASE, second_in
from kbshell.values.spoken import Percent, Shown, called, spaced, thing_at
from kbshell.words import Joined, Listing, Message, Plural

MOST_LISTED = 8

_HAS_ARTICLE = re.compile(r"(?:the|an?|this|your|my|our|his|her|its|their|how|what|who|when|where|whether)\b", re.I)
# English alone needs to know a name's number, which is that of the last word before any preposition.
_PREPOSITION = re.compile(r" (?:of|in|at|for|per|to|on|since) ")
_PLURAL = re.compile(r"(?:[^sui\W]s|\bpeople|\bchildren)$")
_DENIED: dict[str, m.Comparator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_TURNED = str.maketrans("<>", "><")
_SIGNS = {
    "+": Message("plus"), "-": Message("minus"), "*": Message("times"), "/": Message("divided by"),
    "^": Message("to the power of"),
}  # fmt: skip


class Subject(NamedTuple):
    words: str
    is_plural: bool = False

    def being(self, complement: str) -> str:
        if self.is_plural:
            return Message("{subject} are {value}", subject=self.words, value=complement)
        return Message("{subject} is {value}", subject=self.words, value=complement)

    def including(self, member: str, holds: bool) -> str:
        parts = {"subject": self.words, "value": member}
        if self.is_plural:
            if holds:
                return Message("{subject} include {value}", **parts)
            return Message("{subject} do not include {value}", **parts)
        if holds:
            return Message("{subject} includes {value}", **parts)
        return Message("{subject} does not include {value}", **parts)


class Phrasing:
    """Speaks of any case. A subclass that knows one case adds its values, through `amount` and `place`."""

    def __init__(self, model: m.Model, written: m.Model | None = None) -> None:
        """A model whose lists are unrolled comes with the one that was `written`, in whose terms its aggregates are."""
        self.model = model
        self._written = Phrasing(written) if written else self

    @cached_property
    def _names(self) -> set[str]:
        return {*self.model.attribute, *self.model.lists.of_item}

    def called(self, name: str) -> str:
        return called(self.model.attribute[name], self.whose(name))

    def whose(self, name: str) -> str | None:
        """The thing that an attribute or a path belongs to."""
        lists = self._written.model.lists
        if not (owner := lists.owner(lists.declared(name))) or lists.declared(name) in lists.of_item:
            return None
        item = spaced(lists[owner])
        if second_in(name):
            return Message("the other {item}", item=item)
        return thing_at(name, item) or Message("that {item}", item=item)

    def name(self, name: str, is_own: bool = False) -> str:
        """A cell that `is_own` belongs to the thing that the sentence is about already."""
        attribute, thing = self.model.attribute[name], self.whose(name)
        if whole := attribute.stands_for:
            words = self._written.aggregate(whole)
            thing = None if is_own else thing
            if thing and whole.condition != m.EVERY:
                return Message("{words} (for {thing})", words=words, thing=thing)
            return for_thing(words, thing)
        if attribute.kind is m.Kind.BOOLEAN:
            return for_thing(in_quotes(called(attribute, thing and "")), None if is_own else thing)
        return _definite(called(attribute, "" if thing and is_own else thing))

    def relation(self, name: str) -> str:
        return in_quotes(spaced(name))

    def question(self, name: str) -> str | None:
        attribute = self.model.attribute[name]
        return in_quotes(self.filled(attribute.ask)) if attribute.ask and name in self.model.inputs else None

    def goes_by_question(self, name: str) -> bool:
        """A program's name for an answer is seldom a noun, but its question is always good language."""
        attribute = self.model.attribute[name]
        is_named = (attribute.called or self.model.lists.owner(name)) and attribute.kind is not m.Kind.BOOLEAN
        return bool(attribute.ask) and not is_named and name in self.model.inputs and name not in self.model.concluded

    def amount(self, name: str, noun: str) -> str:
        """An attribute within a formula or a comparison."""
        return noun

    def place(self, name: str) -> str:
        """An attribute within a text."""
        return Joined("", ("[", called(self.model.attribute[name]), "]"))

    def filled(self, template: m.Template) -> str:
        return Joined("", (part if isinstance(part, str) else self.place(part.attribute) for part in template.parts))

    def because(self, text: str) -> str:
        return self.filled(m.worded(text, self._names))

    def value(self, value: object, name: str | None = None) -> str:
        attribute = self.model.attribute[name] if name else None
        if (
            attribute
            and (whole := attribute.stands_for)
            and whole.function != "count"
            and isinstance(whole.operand, m.Ref)
        ):
            attribute = self._written.model.attribute[whole.operand.attribute]
        if isinstance(value, frozenset) and value and attribute:
            return listed([self.value(member, name) for member in attribute.values if member in value])
        return in_quotes(Shown(value, attribute)) if isinstance(value, str) else Shown(value, attribute)

    def claim(self, name: str, value: object, member: str | None = None) -> str:
        """That an attribute has a value, or that a `many of` has or lacks a member."""
        if (whole := self.model.attribute[name].stands_for) and isinstance(value, bool):
            words, thing = self._written.quantified(whole, value), self.whose(name)
            return Message("in {thing}, {words}", thing=thing, words=words) if thing else words
        subject = self._subject(name)
        if member is not None:
            return subject.including(self.value(member, name), bool(value))
        if isinstance(value, bool) and not self.goes_by_question(name):
            return (
                Message("{name} is true", name=subject.words)
                if value
                else Message("{name} is false", name=subject.words)
            )
        return subject.being(self.value(value, name))

    def stating(self, name: str, complement: str) -> str:
        return self._subject(name).being(complement)

    def condition(self, node: m.Condition, negated: bool = False, is_part: bool = False) -> str:
        words: str
        match node:
            case m.Not(operand):
                return self.condition(operand, not negated, is_part)
            case m.And(operands) | m.Or(operands):
                parts = [self.condition(operand, negated, is_part=True) for operand in operands]
                words = Listing(parts, "standard" if isinstance(node, m.And) != negated else "or")
                return Joined("", ("(", words, ")")) if is_part else words
            case m.AtLeast(count, operands):
                tests = Joined("; ", (self.condition(operand, negated, is_part=True) for operand in operands))
                count = len(operands) - count + 1 if negated else count
                return Message("at least {count} of these hold ({tests})", count=count, tests=tests)
            case m.Flag(name):
                return self.claim(name, not negated)
            case m.Compare(m.Ref(name), "=" | "!=" as sign, m.Constant(bool(value))):
                return self.claim(name, (value == (sign == "=")) != negated)
            case m.Has(name, member):
                return self.claim(name, not negated, member)
            case m.HasVariable(name, variable):
                return self._subject(name).including(self.expression(variable), not negated)
            case m.IsEmpty(name):
                return self.stating(name, Message("not empty") if negated else Message("empty"))
            case m.IsKnown(name, known):
                return self.stating(name, Message("known") if known != negated else Message("not known"))
            case m.Pattern(relation, terms):
                return self.fact(relation, terms, not negated)
            case m.Predicate(m.Ref(name)):
                return self.claim(name, not negated)
            case m.Predicate(m.Aggregate() as whole):
                return self.quantified(whole, not negated)
            case m.Predicate(expression):
                words = self.expression(expression)
                return Message("it is not so that {statement}", statement=words) if negated else words
        subject, complement = self.comparison(node, negated)
        return self.compared(subject).being(complement)

    def compared(self, node: m.Expression) -> Subject:
        if not isinstance(node, m.Ref):
            return Subject(self.expression(node))
        subject = self._subject(node.attribute)
        return subject._replace(words=self.amount(node.attribute, subject.words))

    def comparison(self, node: m.Condition, negated: bool = False) -> tuple[m.Expression, str]:
        """What is compared, and what is said of it, such as "at least 18"."""
        words: str
        match node:
            case m.Not(operand):
                return self.comparison(operand, not negated)
            case m.Compare(m.Constant() as left, sign, right) if not isinstance(right, m.Constant):
                return self.comparison(m.Compare(right, sign.translate(_TURNED), left), negated)  # type: ignore[arg-type]
            case m.Compare(left, sign, right):
                is_time = self._is_temporal(left) or self._is_temporal(right)
                return left, _compared(_DENIED[sign] if negated else sign, self.beside(right, left), is_time)
            case m.InRange(subject, low, high):
                ends = {"low": self.beside(low, subject), "high": self.beside(high, subject)}
                words = Message("from {low} to {high}", **ends)
            case m.InGroup(name, group):
                return self.comparison(m.InValues(m.Ref(name), self.model.group[name, group].values), negated)
            case m.InValues(subject, values):
                words = self.alternatives([self.beside(m.Constant(value), subject) for value in values])
                if negated and values[1:]:
                    return subject, Message("not one of {values}", values=words)
            case _:
                raise TypeError(node)
        return subject, Message("other than {value}", value=words) if negated else words

    def alternatives(self, values: list[str]) -> str:
        return Listing(values, "or")

    def beside(self, node: m.Expression, other: m.Expression) -> str:
        """A constant takes the labels and the unit of the attribute that it is compared with or given to."""
        if isinstance(node, m.Constant) and isinstance(other, m.Ref):
            return self.value(node.value, other.attribute)
        if isinstance(node, m.If):
            sides = {"then": self.beside(node.then, other), "otherwise": self.beside(node.otherwise, other)}
            return Message("{then} if {test}, and otherwise {otherwise}", test=self.condition(node.condition), **sides)
        return self.expression(node)

    def expression(self, node: m.Expression) -> str:
        match node:
            case m.Constant(value):
                return self.value(value)
            case m.Ref(name):
                return self.amount(name, self.name(name))
            case m.Variable(name):
                return f"[{spaced(name)}]"
            case m.Template():
                return in_quotes(self.filled(node))
            case m.Negative(operand):
                return Joined(" ", (_SIGNS["-"], self._operand(operand)))
            case m.Arithmetic(operands, operators):
                signed = zip(map(_SIGNS.__getitem__, operators), map(self._operand, operands[1:]), strict=True)
                return Joined(" ", (self._operand(operands[0]), *(words for pair in signed for words in pair)))
            case m.Call(function, arguments):
                parts = list(map(self._operand, arguments))
                if function not in self.model.function and function.rstrip() in FUNCTION_WORDS:
                    return FUNCTION_WORDS[function.rstrip()](*parts)
                return Message("{function} of {values}", function=in_quotes(spaced(function)), values=Listing(parts))
            case m.If():
                return self.beside(node, node)
            case m.Holds(condition):
                return Message("whether {test}", test=self.condition(condition))
            case m.Probability(name, value):
                return Message("the probability that {claim}", claim=self.claim(name, value))
            case m.Certainty(condition):
                return Message("the certainty that {claim}", claim=self.condition(condition))
        return self.aggregate(node)

    def aggregate(self, node: m.Aggregate) -> str:
        operand, listed = node.operand, self._list_of(node)
        if node.function in ("any", "all"):
            return Message("whether {test}", test=self.quantified(node, True))
        if isinstance(operand, m.Ref) and node.function == "count":
            return self.name(operand.attribute)
        if operand is None:
            things = self.model.attribute[listed].called or spaced(self.model.lists.local(listed)) if listed else None
            amount: str = Message("the number of {things}", things=things or Message("cases"))
        elif not listed:
            amount = AGGREGATES[node.function](self._operand(operand))
        else:
            each = Message("each {item}", item=spaced(self.model.lists[listed]))
            if isinstance(operand, m.Ref) and self.model.lists.owner(operand.attribute) == listed:
                amount = AGGREGATES[node.function](_definite(called(self.model.attribute[operand.attribute], each)))
            else:
                amount = for_thing(AGGREGATES[node.function](self._operand(operand)), each)
        if node.condition == m.EVERY:
            return amount
        return Message("{amount} where {test}", amount=amount, test=self.condition(node.condition, is_part=True))

    def quantified(self, node: m.Aggregate, holds: bool) -> str:
        """That `any` or `all` holds, or that it fails."""
        is_any, item = node.function == "any", spaced(self.model.lists[self._list_of(node)])
        test = self.condition(node.condition, negated=not (holds or is_any), is_part=True)
        if is_any == holds:
            return Message("for at least one {item} {test}", item=item, test=test)
        if is_any:
            return Message("there is no {item} such that {test}", item=item, test=test)
        return Message("for every {item} {test}", item=item, test=test)

    def _list_of(self, node: m.Aggregate) -> str:
        """The deepest list that it mentions. One with a pattern goes over facts, unless it says otherwise."""
        if node.over:
            return node.over
        lists, parts = self.model.lists, [part for child in m.children(node) for part in m.walk(child)]
        if node.second or (node.function not in ("any", "all") and any(isinstance(p, m.Pattern) for p in parts)):
            return node.second[1] if node.second else CASE
        own = [part for child in m.children(node) for part in m.outside_aggregates(child)]
        for some in (own, parts):
            if owners := {lists.owner(lists.declared(p.attribute)) for p in some if hasattr(p, "attribute")} - {CASE}:
                return (max if some is own else min)(sorted(owners), key=lambda owner: len(lists.chain(owner)))
        return CASE

    def fact(self, relation: str, terms: Iterable[m.Expression | None], holds: bool = True) -> str:
        """A cell that is not a name is told by its column."""
        cells = []
        for term, column in zip(terms, self.model.relation[relation].columns, strict=True):
            words = Message("anything") if term is None else self._operand(term)
            is_bare = column.kind is m.Kind.TEXT or isinstance(term, m.Variable | None)
            cells.append(words if is_bare else Joined(" ", (spaced(column.name), words)))
        name = self.relation(relation)
        if len(cells) != 2:
            return Subject(name).including(Joined(", ", cells), holds)
        one, other = cells
        if holds:
            return Message("{name} links {one} to {other}", name=name, one=one, other=other)
        return Message("{name} does not link {one} to {other}", name=name, one=one, other=other)

    def conclusion(self, node: m.Conclusion) -> str:
        match node:
            case m.Derive(relation, terms, next_step):
                words = self.fact(relation, terms)
                return Message("in the next step {statement}", statement=words) if next_step else words
            case m.Member(name, member, present):
                words = self.claim(name, present, member)
            case m.Add(name, amount):
                words = Message(
                    "{amount} is added to {name}", amount=self.beside(amount, m.Ref(name)), name=self.name(name)
                )
            case m.Assign(name, m.Constant(value)):
                words = self.claim(name, value)
            case m.Assign(name, m.Holds(test)):
                words = Message("{claim} exactly when {test}", claim=self.claim(name, True), test=self.condition(test))
            case m.Assign(name, expression):
                words = self.stating(name, self.beside(expression, m.Ref(name)))
        return doubted(words, node.certainty)

    def _subject(self, name: str) -> Subject:
        if self.goes_by_question(name) and (question := self.question(name)):
            return Subject(Message("the answer to {question}", question=question))
        attribute = self.model.attribute[name]
        is_noun = attribute.kind is not m.Kind.BOOLEAN and not attribute.stands_for
        is_plural = is_noun and _PLURAL.search(_PREPOSITION.split(self.called(name))[0])
        return Subject(self.name(name), bool(is_plural))

    def _operand(self, node: m.Expression) -> str:
        words = self.expression(node)
        return words if is_atom(node) else Joined("", ("(", words, ")"))

    def _is_temporal(self, node: m.Expression) -> bool:
        if isinstance(node, m.Ref):
            return self.model.attribute[node.attribute].kind.temporal
        return isinstance(node, m.Constant) and hasattr(node.value, "isoformat")


AGGREGATES: dict[str, Callable[[str], str]] = {
    "count": lambda a: Message("the number of {a}", a=a),
    "sum": lambda a: Message("the sum of {a}", a=a),
    "min": lambda a: Message("the least of {a}", a=a),
    "max": lambda a: Message("the greatest of {a}", a=a),
    "mean": lambda a: Message("the mean of {a}", a=a),
}


def _definite(words: str) -> str:
    return words if _HAS_ARTICLE.match(words) else Message("the {name}", name=words)


def is_atom(node: m.Node) -> bool:
    return isinstance(node, m.Constant | m.Ref | m.Variable | m.Template)


def for_thing(words: str, thing: str | None) -> str:
    return Message("{words} for {thing}", words=words, thing=thing) if thing else words


def in_quotes(text: str) -> str:
    return Message("“{text}”", text=text)


def listed(items: list[str], most: int = MOST_LISTED, style: Literal["standard", "or"] = "standard") -> str:
    """The first few, and how many more there are."""
    more = len(items) - most
    return Listing(items if more <= 1 else [*items[:most], Plural("{count} other", "{count} others", more)], style)


def doubted(words: str, certainty: float) -> str:
    return words if certainty >= 1 else Message("{words} ({share} sure)", words=words, share=Percent(certainty))


def _compared(sign: str, value: str, is_time: bool) -> str:
    match sign:
        case "!=":
            return Message("other than {value}", value=value)
        case "<":
            return Message("before {value}", value=value) if is_time else Message("less than {value}", value=value)
        case "<=":
            return Message("no later than {value}", value=value) if is_time else Message("at most {value}", value=value)
        case ">":
            return Message("after {value}", value=value) if is_time else Message("more than {value}", value=value)
        case ">=":
            return Message("{value} or later", value=value) if is_time else Message("at least {value}", value=value)
    return value
