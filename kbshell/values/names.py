"""Matching a typed name, or a table's headings, to what a base declares."""

import re
import unicodedata
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, count, takewhile
from typing import TypeVar

from kbshell.diagnostics import KBError
from kbshell.model import Attribute, Kind, Model
from kbshell.values.numbers import UNIT
from kbshell.values.units import is_unit
from kbshell.words import Message, languages, say

H = TypeVar("H", bound=Hashable)

CERTAINTY = Attribute("certainty", Kind.NUMBER, low=0, high=1)
"""What a cell of a `NAME (certainty)` column may hold."""

_CERTAINTY_HEADING = re.compile(r"(.*)\(certainty\)\s*", re.IGNORECASE | re.DOTALL)
_QUESTION = r"(?:q|question|вопрос|câu|câu hỏi)"
_NUMBERED = re.compile(rf"{_QUESTION} ?[№#]? ?0*(\d+)|0*(\d+)(?:-?й|\.)? ?{_QUESTION}")
_LEADING_NUMBER = re.compile(r"0*(\d+)[.)] ")
TAGS = Message("certainty"), Message("probability"), Message("concluded"), Message("logged")
_TAG = re.compile(r"\(([^()]{5,40})\)")
_ABOUT = re.compile(r"\((?:certainty|probability|concluded)[ \d]*\)\s*$", re.IGNORECASE)
_UNIT = re.compile(r"[(\[,].*", re.DOTALL)
_BEFORE_A_UNIT = re.compile(r"(?:\s*(?P<bracket>[(\[])|,\s*|[\s_]+)(?:(?:in|в)[ _])?")
_MOST_WORDS_OF_A_UNIT, _LONGEST_HEADING = 4, 400
_SHORTEST_MISSPELT, _LONGEST_SHORT_WORD = 3, 4
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")


def tidy(text: str) -> str:
    """The text on one line, with single spaces."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(text: str) -> str:
    """The text without what people do not mean: case, and stray spaces."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).casefold().split()))


@lru_cache(maxsize=4096)
def fold_name(text: str) -> str:
    return fold(text.replace("_", " "))


def match_name(text: str, names: Iterable[str]) -> str | None:
    """The name spelt exactly so, or else the only one that differs in case, spaces or underscores."""
    return name_matcher(names)(text)


def name_matcher(names: Iterable[str]) -> Callable[[str], str | None]:
    """`match_name` for many texts."""
    exact = set(names)
    loose = unique((fold_name(name), name) for name in exact)

    def match(text: str) -> str | None:
        text = unicodedata.normalize("NFC", text)
        return text if text in exact else text.strip() if text.strip() in exact else loose.get(fold_name(text))

    return match


def attribute_matcher(attributes: Iterable[Attribute]) -> Callable[[str], str | None]:
    """As `name_matcher`, but a name may be followed by its attribute's unit: `weight (kg)`, `Weight, kg`."""
    units = {attribute.name: attribute.unit for attribute in attributes}
    return _or_with_unit(name_matcher(units), units)


def _or_with_unit(match: Callable[[str], str | None], units: dict[str, str | None]) -> Callable[[str], str | None]:
    def with_unit(text: str) -> str | None:
        for stem, unit in _stems_and_units(text):
            if (name := match(stem)) and is_unit(unit, units[name] or ""):
                return name
        return None

    return (lambda text: match(text) or with_unit(text)) if any(units.values()) else match


def _stems_and_units(heading: str) -> Iterator[tuple[str, str]]:
    text = unicodedata.normalize("NFC", heading).strip() if len(heading) <= _LONGEST_HEADING else ""
    for gap in reversed(list(_BEFORE_A_UNIT.finditer(text))[-_MOST_WORDS_OF_A_UNIT:]):
        unit = text[gap.end() :]
        if unit := unit[:-1] if gap["bracket"] else unit:
            yield text[: gap.start()], unit


def unique(pairs: Iterable[tuple[H, str]]) -> dict[H, str]:
    """The keys that stand for one name only."""
    names: dict[H, set[str]] = {}
    for key, name in pairs:
        names.setdefault(key, set()).add(name)
    return {key: found.pop() for key, found in names.items() if len(found) == 1}


def heading_matcher(model: Model) -> Callable[[str], str | None]:
    """A function from a heading to the input that it stands for: by name, by question, or by question number."""
    by_name = attribute_matcher(model.attributes)
    questions = {name: _question(attribute) for name, attribute in model.inputs.items() if attribute.ask}
    by_question = unique((_bare(question), name) for name, question in questions.items())
    asked = _or_with_unit(
        lambda text: by_question.get(_bare(text) or "?"), {n: model.inputs[n].unit for n in questions}
    )
    by_number = unique(
        (number, name)
        for name in model.inputs
        for text in (name, questions.get(name, ""))
        if (number := _question_number(text) or _leading_number(text))
    )

    def match(heading: str) -> str | None:
        name = by_name(heading)
        if name is not None:
            return name if name in model.inputs else None
        return asked(heading) or by_number.get(_question_number(heading))

    return match


def match_headings(model: Model, headings: Iterable[H]) -> dict[H, str]:
    """The input that each heading stands for. Of several for one input the closest counts; a tie is an error."""
    match = heading_matcher(model)
    claims: dict[str, list[H]] = {}
    for heading in headings:
        if (name := match(str(heading))) is not None:
            claims.setdefault(name, []).append(heading)
    return {_closest(name, rivals): name for name, rivals in claims.items()}


def with_english_tags(heading: str) -> str:
    """A log in another language has its own words for `(certainty)` and the like."""

    def english(found: re.Match[str]) -> str:
        word = fold(found[1])
        spellings = ((tag, say(tag, language)) for language in languages() for tag in TAGS)
        return next((f"({tag})" for tag, spelling in spellings if fold(spelling) == word), found[0])

    return _TAG.sub(english, heading)


def match_certainties(model: Model, headings: Iterable[H]) -> dict[H, str]:
    """The input whose certainty each `NAME (certainty)` heading gives."""
    stems = {
        heading: found[1]
        for heading in headings
        if (found := _CERTAINTY_HEADING.fullmatch(with_english_tags(str(heading))))
    }
    if not stems:
        return {}
    match = heading_matcher(model)
    return {heading: name for heading, stem in stems.items() if not match(str(heading)) and (name := match(stem))}


def check_spelling(model: Model, headings: Iterable[Hashable], given: Collection[str] = ()) -> None:
    """Refuses a column that nearly names an input which has none, since the input would pass for unknown."""
    for _, _, reason in slips(model, headings, given):
        raise KBError(reason)


def slips(model: Model, headings: Iterable[Hashable], given: Collection[str] = ()) -> Iterator[tuple[str, str, str]]:
    """Each such heading, with the input and what is wrong."""
    match, declared = heading_matcher(model), name_matcher([*model.attribute, *model.relation])
    names = {str(heading): match(str(heading)) for heading in headings}
    answered = {*names.values(), *map(declared, given)}
    spare = [
        text
        for text, name in names.items()
        if not name and not declared(text) and not _ABOUT.search(with_english_tags(text))
    ]
    absent = {name: _letters(name) for name in model.inputs if spare and name not in answered}
    for heading in spare if absent else ():
        for stem, unit in _stems_and_units(heading):
            if (name := match(stem)) in absent and (own := model.inputs[name].unit) and UNIT.fullmatch(unit):
                yield (
                    heading,
                    name,
                    f"the column '{heading.strip()}' is not in {own}, as {name} must be; convert it first",
                )
        spellings = {_letters(heading), _letters(_UNIT.sub("", heading))}
        for name, letters in absent.items():
            if any(_is_slip_for(spelling, letters) for spelling in spellings):
                reason = f"no column is headed {name}, but one is headed '{heading.strip()}'; "
                yield heading, name, f"{reason}rename it, or if it is something else, add an empty column for {name}"


def concluded_headings(names: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Headings for conclusions beside a table's own columns: `NAME`, or where that is taken, `NAME (concluded)`."""
    used = set(map(fold_name, taken))
    headings = []
    for name in names:
        choices = chain((name, f"{name} (concluded)"), (f"{name} (concluded {number})" for number in count(2)))
        headings.append(next(heading for heading in choices if fold_name(heading) not in used))
    return headings


def _letters(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFD", fold(text).replace("đ", "d"))))


def _is_slip_for(typed: str, name: str) -> bool:
    """One letter added, dropped, changed or swapped; but `x1` is not `x2`, nor `height` `weight`, nor `data` `date`."""
    if typed == name or abs(len(typed) - len(name)) > 1 or min(len(typed), len(name)) < _SHORTEST_MISSPELT:
        return typed == name != ""
    start = _shared_start(typed, name)
    end = _shared_start(typed[start:][::-1], name[start:][::-1])
    wrong, right = typed[start : len(typed) - end], name[start : len(name) - end]
    if any(map(str.isdigit, wrong + right)) or (
        not end and len(wrong) == len(right) == 1
    ):  # As in `score_a`, `score_b`.
        return False
    if max(len(wrong), len(right)) > 1:
        return len(wrong) == 2 and wrong == right[::-1]
    is_lookalike = bool(wrong and right) and wrong.isascii() != right.isascii()
    return is_lookalike or (start > 0 and (len(name) > _LONGEST_SHORT_WORD or (not end and wrong + right == "s")))


def _shared_start(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other)))


def _closest(name: str, rivals: list[H]) -> H:
    exact = [heading for heading in rivals if str(heading) == name]
    best = exact or [heading for heading in rivals if fold_name(str(heading)) == fold_name(name)] or rivals
    if len(best) > 1:
        raise KBError(f"the columns '{best[0]}' and '{best[1]}' both stand for {name}; rename or remove one")
    return best[0]


def _question(attribute: Attribute) -> str:
    parts = attribute.ask.parts if attribute.ask else ()
    return "".join(part if isinstance(part, str) else f"{{{part.attribute}}}" for part in parts)


def _bare(question: str) -> str:
    text = fold_name(question)
    numbered = _LEADING_NUMBER.match(text)
    return text[numbered.end() if numbered else 0 :].rstrip("?:. ")


def _question_number(text: str) -> str:
    found = _NUMBERED.fullmatch(fold_name(text).rstrip("?:. "))
    return found[1] or found[2] if found else ""


def _leading_number(text: str) -> str:
    found = _LEADING_NUMBER.match(text)
    return found[1] if found else ""
