"""Functions that have no formula, which are mostly those of text. To the solver a text is only a number.

It starts out knowing nothing of them. Whatever a solution gets wrong becomes a law, which is true of all texts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, all_of, both, either, equal, negated, unknown_function
from kbshell.core.functions import FUNCTIONS, Form
from kbshell.core.numbers import Fault, divide
from kbshell.core.types import APPROXIMATE, BOOLEAN, TEXT, Type

_SEARCHES = ("starts_with", "ends_with", "contains")
_CASES: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper}
_LONGEST_EXAMPLE = 10_000
_FILLERS = "x7Q"
_MOST_TRIED_AT_ONCE = 40


class _Call(NamedTuple):
    form: Form
    arguments: tuple[Term, ...]
    gives: Type
    result: Term
    fault: Term


class _Sign(NamedTuple):
    """Wherever the `condition` holds, a text passes this search for the `part`, once it is put in that `case`."""

    condition: Term
    search: str
    part: str
    case: str | None = None


class Texts:
    """`constant` is the term of a value of any type."""

    def __init__(self, constant: Callable[[Any], Term]) -> None:
        self._constant = constant
        self._codes: dict[str, int] = {}
        self._texts: list[str] = []
        self._calls: dict[int, _Call] = {}
        self._of_subject: dict[int, list[_Call]] = defaultdict(list)
        self._mistakes: dict[int, int] = defaultdict(int)
        self._stock: list[str] | None = None
        self.choices: dict[int, tuple[str, ...]] = {}

    def code(self, text: str) -> int:
        if text not in self._codes:
            self._codes[text] = len(self._texts)
            self._texts.append(text)
        return self._codes[text]

    def call(self, form: Form, gives: Type, arguments: list[Term]) -> tuple[Term, Term]:
        """The result, and where there is a fault. All that can go wrong in `concat` is overflow."""
        result = unknown_function(f"{form.name} of {form.takes}", sort_of(gives), *arguments)
        if result.get_id() not in self._calls:
            can_fault = form.can_fault and form.name != "concat"
            fault = can_fault and unknown_function(f"fault in {form.name}", z3.BoolSort(), *arguments)
            if form.name == "substring":
                fault = either(arguments[1] == 0, *(length < 0 for length in arguments[2:]))
            call = self._calls[result.get_id()] = _Call(form, tuple(arguments), gives, result, fault)
            if form.takes[0] is TEXT:
                self._of_subject[arguments[0].get_id()].append(call)
        return result, self._calls[result.get_id()].fault

    def starts_with(self, text: Term, prefix: str) -> Term:
        return self.call(FUNCTIONS["starts_with"].forms[0], BOOLEAN, [text, self._constant(prefix)])[0]

    def text_in(self, solution: Term, term: Term, taken: dict[int, str]) -> str:
        """The text itself, or the likeliest one to behave as in the solution. `taken` has those made up so far."""
        code: int = _found(solution, term).as_long()
        if 0 <= code < len(self._texts):
            return self._texts[code]
        if code not in taken:
            fresh = [text for text in self._examples(solution, term) if text and text not in taken.values()]
            fits = (text for text in dict.fromkeys(fresh) if text == text.strip())
            taken[code] = min(fits, key=lambda text: self._misfits(solution, term, text), default=f"other text {code}")
        return taken[code]

    def stock(self) -> list[str]:
        """A few texts that are alike in various ways, for where texts are held against each other."""
        if self._stock is None:
            named = [text for text in self._texts[:_MOST_TRIED_AT_ONCE] if len(text) < _MOST_TRIED_AT_ONCE]
            pieces = (piece for text in named for cut in range(len(text)) for piece in (text[cut:], text[:cut]))
            is_joined = any(call.form.name == "concat" for call in self._calls.values())
            self._stock = list(dict.fromkeys(("ab", "AB", "abc", *(pieces if is_joined else named))))
        return self._stock[:_MOST_TRIED_AT_ONCE] if self._calls else []

    def corrections(self, solution: Term) -> list[Term]:
        """Laws that the solution breaks."""
        laws = [law for call in list(self._calls.values()) for law in self._by_calculation(solution, call)]
        for calls in list(self._of_subject.values()):
            laws += [law for law in self._by_reasoning(solution, calls) if z3.is_false(_found(solution, law))]
        return laws

    def _value(self, solution: Term, term: Term, held_as: Type) -> Any:
        """None for a text that nothing has named, and for what cannot be told exactly."""
        found = _found(solution, term)
        if held_as is BOOLEAN:
            return z3.is_true(found)
        if held_as is TEXT:
            return self._texts[code] if 0 <= (code := found.as_long()) < len(self._texts) else None
        if not held_as.is_numeric or held_as is APPROXIMATE or z3.is_algebraic_value(found):
            return None
        return found.as_long() if found.is_int() else divide(found.numerator_as_long(), found.denominator_as_long())

    def _values(self, solution: Term, call: _Call) -> list[Any]:
        return [self._value(solution, *pair) for pair in zip(call.arguments, call.form.takes, strict=True)]

    def _by_calculation(self, solution: Term, call: _Call) -> Iterator[Term]:
        """What the call gives for these very arguments, and for the other texts that its first may be."""
        values = self._values(solution, call)
        if None in values or call.gives is APPROXIMATE or z3.is_true(_found(solution, law := self._law(call, values))):
            return
        yield law
        self._mistakes[call.result.get_id()] += 1
        if call.form.takes[0] is TEXT and all(map(z3.is_int_value, call.arguments[1:])):
            # One text at a time suits a long list of them, unless the solver keeps coming back.
            is_time = self._mistakes[call.result.get_id()] == (1 if len(self._texts) <= _MOST_TRIED_AT_ONCE else 4)
            others = self.choices.get(call.arguments[0].get_id()) or self._texts[:]
            yield from (self._law(call, [text, *values[1:]]) for text in others if is_time)

    def _law(self, call: _Call, values: list[Any]) -> Term:
        given = all_of(equal(term, self._constant(value)) for term, value in zip(call.arguments, values, strict=True))
        try:
            outcome = both(negated(call.fault), equal(call.result, self._constant(call.form.scalar(*values))))
        except Fault:
            outcome = call.fault is False or call.fault
        return either(negated(given), outcome)

    def _by_reasoning(self, solution: Term, calls: list[_Call]) -> Iterator[Term]:
        """What the things said of one text mean for each other."""
        subject = calls[0].arguments[0]
        for call in calls:
            result = self._value(solution, call.result, call.gives)
            if call.form.name == "length":
                yield both(call.result >= 0, (call.result == 0) == (subject == self._constant("")))
            elif (change := _CASES.get(call.form.name)) and result is not None and change(result) != result:
                yield call.result != self._constant(result)
            elif call.form.name == "substring" and result is not None and call.arguments[2:]:
                yield either(call.result != self._constant(result), call.fault, call.arguments[2] >= len(result))
            elif call.form.name in _SEARCHES:
                yield either(call.arguments[1] != self._constant(""), call.result)
        signs = list(self._signs(solution, subject))
        for sign in signs:
            if sign.case and _CASES[sign.case](sign.part) != sign.part:
                yield negated(sign.condition)
            for other in signs:
                if sign.case == other.case:
                    parts = sign.part, other.part
                elif other.case is None and (sign.part + other.part).isascii():
                    parts = sign.part.lower(), other.part.lower()
                else:
                    continue
                if _exclude(sign.search, other.search, *parts):
                    yield negated(both(sign.condition, other.condition))
            yield from (either(negated(sign.condition), law) for law in self._implied(sign, subject, sign.case))

    def _implied(self, sign: _Sign, subject: Term, case: str | None) -> Iterator[Term]:
        """Of the calls on a subject that is still to be put in this case, to be the text that the sign speaks of."""
        for call in self._of_subject.get(subject.get_id(), ()):
            name, rest = call.form.name, self._constants(call)
            if name in _CASES and (case == name or (sign.case is None and sign.part.isascii())):
                changed = sign._replace(part=_CASES[name](sign.part) if case is None else sign.part, case=name)
                yield from self._implied(changed, call.result, None)
            elif case or rest is None:
                continue
            elif name == "length":
                yield call.result >= len(sign.part)
            elif name in _SEARCHES and call.form.scalar(sign.part, *rest):
                yield (sign.search not in (name, "=") and name != "contains") or call.result
            elif name == "substring" and sign.search == _side(rest) and len(sign.part) >= _width(rest):
                yield call.result == self._constant(call.form.scalar(sign.part, *rest))

    def _constants(self, call: _Call) -> list[Any] | None:
        """The arguments after the first, if they are all written out."""
        rest = list(zip(call.arguments[1:], call.form.takes[1:], strict=True))
        if not all(not isinstance(term, bool) and z3.is_int_value(term) for term, _ in rest):
            return None
        return [self._texts[term.as_long()] if taken is TEXT else term.as_long() for term, taken in rest]

    def _signs(self, solution: Term, subject: Term) -> Iterator[_Sign]:
        """What the solution says that the text is made of."""
        for call in self._of_subject.get(subject.get_id(), ()):
            name, result = call.form.name, self._value(solution, call.result, call.gives)
            if name in _CASES:
                if result is not None:
                    yield _Sign(call.result == self._constant(result), "=", result, name)
                yield from (s._replace(case=name) for s in self._signs(solution, call.result) if s.case is None)
            if not result or (rest := self._constants(call)) is None:
                continue
            holds = equal(call.result, self._constant(result))
            if name in _SEARCHES:
                yield _Sign(holds, name, rest[0])
            elif name == "substring":
                yield _Sign(both(holds, negated(call.fault)), _side(rest), result)
            elif name in ("before", "after"):
                is_before = name == "before"
                yield _Sign(holds, _SEARCHES[not is_before], result + rest[0] if is_before else rest[0] + result)

    def _examples(self, solution: Term, term: Term) -> Iterator[str]:
        signs, calls = list(self._signs(solution, term)), self._of_subject.get(term.get_id(), [])
        lengths = [_found(solution, call.result).as_long() for call in calls if call.form.name == "length"]
        if not signs and not lengths:
            yield from ("other text", "another text", "Q7", "a third text")
        longest = sorted(signs, key=lambda sign: (-len(sign.part), sign.case is not None))
        head, tail = (next((s.part for s in longest if s.search == search), "") for search in _SEARCHES[:2])
        inner = "".join(dict.fromkeys(sign.part for sign in longest if sign.search == "contains"))
        for call in (call for call in calls if call.form.name == "substring"):
            start, part = (self._constants(call) or [0])[0], self._value(solution, call.result, TEXT)
            head = head.ljust(start - 1, "x") + part if part and len(head) < start < _LONGEST_EXAMPLE else head
        texts = [sign.part for sign in signs if sign.search == "="]
        texts += [head + tail[size:] for size in range(1, len(tail) + 1) if head.endswith(tail[:size])]
        for filler, middle in product(_FILLERS, ("", inner)):
            room = min(max(lengths, default=0), _LONGEST_EXAMPLE) - len(head + middle + tail)
            texts += [head + filler * room + middle + tail, head + filler + middle + filler + tail]
            texts += [head + middle + filler + tail]
        for text in texts:
            yield from (text, text.title(), text.upper(), text.lower(), text.capitalize(), text.title().swapcase())
            yield from (head + text[len(head) : len(text) - len(tail)].swapcase() + tail, *_recased(text, signs))

    def _misfits(self, solution: Term, term: Term, text: str) -> int:
        """In how many ways the text behaves otherwise than the term does in the solution."""
        own = self._value(solution, term, TEXT)
        count = int(text in self._codes if own is None else text != own)
        for call in self._of_subject.get(term.get_id(), ()):
            if None not in (rest := self._values(solution, call)[1:]):
                try:
                    result = call.form.scalar(text, *rest)
                except Fault:
                    continue
                if call.gives is TEXT:
                    count += self._misfits(solution, call.result, result)
                else:
                    count += 2 * (result != self._value(solution, call.result, call.gives))
        return count


def sort_of(held_as: Type) -> Term:
    return getattr(z3, f"{held_as.sort}Sort")()


def _found(solution: Term, term: Term) -> Term:
    return z3.BoolVal(term) if isinstance(term, bool) else solution.eval(term, model_completion=True)


def _exclude(search: str, other_search: str, part: str, other_part: str) -> bool:
    """Whether no text passes both."""
    if search == "=":
        return part != other_part if other_search == "=" else not _passes(other_search, part, other_part)
    is_nested = _passes(search, part, other_part) or _passes(search, other_part, part)
    return search == other_search != "contains" and not is_nested


def _passes(search: str, text: str, part: str) -> bool:
    return bool(FUNCTIONS[search].forms[0].scalar(text, part))


def _side(place: list[int]) -> str:
    """The search that finds a substring with this start and length."""
    return "starts_with" if place[0] == 1 else "ends_with" if place[0] < 0 and not place[1:] else "contains"


def _width(place: list[int]) -> float:
    """How long a head or a tail must be, to settle such a substring."""
    if _side(place) == "ends_with":
        return -place[0]
    return place[1] if place[0] == 1 and place[1:] and place[1] >= 0 else float("inf")


def _recased(text: str, signs: list[_Sign]) -> Iterator[str]:
    """With the parts whose case matters spelt as they must be."""
    for part in (sign.part for sign in signs if sign.case is None):
        if (at := text.lower().find(part.lower())) >= 0:
            yield (text := text[:at] + part + text[at + len(part) :])
