"""One cell of a decision table: `a, b`, `not(a)`, `> 10`, `[1..5)`, or a dash for any."""

import re
from datetime import date
from typing import NamedTuple

from kbshell import model as m
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue

_ANY = frozenset({"-", "--", "–", "—", "−", "*", "any", "любой", "любая", "любое", "bất kỳ", "bất kì"})
_OTHERWISE = re.compile(r"(?:otherwise|else|иначе|в (?:остальных|других|прочих) случаях|còn lại|ngược lại)[.:]?", re.I)
_COMPARATORS: dict[str, m.Comparator] = {
    "<=": "<=", "=<": "<=", "≤": "<=", ">=": ">=", "=>": ">=", "≥": ">=",
    "!=": "!=", "<>": "!=", "≠": "!=", "==": "=", "<": "<", ">": ">", "=": "=",
}  # fmt: skip
_SIGN = "|".join(_COMPARATORS)
_QUOTED = r'"(?:[^"\\]|\\.)*"|“[^”]*”|«[^»]*»'
_NUMBER = r"[-−]?\d+(?:[.,]\d+)*%?"
_END = r'date\("[^"]*"\)|[^][();]+?'
_INTERVAL = re.compile(rf"([][(]) ?({_END}) ?(?:\.\.\.?|…|;|, ) ?({_END}) ?([][)])|([\[(])(\d+),(\d+)([])])")
_BARE_INTERVAL = re.compile(rf"({_NUMBER}|[\d-]{{10}}) ?(?:\.\.\.?|…) ?({_NUMBER}|[\d-]{{10}})")
_DASHED_INTERVAL = re.compile(r"((?:0|[1-9]\d*)(?:[.,]\d+)*%?) ?[-–—] ?((?:0|[1-9]\d*)(?:[.,]\d+)*%?)")
_AND_UP = re.compile(rf"({_NUMBER}) ?\+")
_BOUND = re.compile(rf"({_SIGN}) ?(.*)")
_BOTH = re.compile(rf" (?:and|и|và|&&?) (?={_SIGN})", re.IGNORECASE)
_OF_UNKNOWN = re.compile(rf"(?:({_NUMBER}) ?(<=?|≤) ?)?[x?] ?((?:{_SIGN}) ?{_NUMBER})")
_NEGATED = re.compile(r"(?:not|не|không) ?\((.*)\)", re.IGNORECASE)
_PIECE = re.compile(
    rf" ?((?:{_INTERVAL.pattern}) ?(?=[,;]|$)|(?:{_QUOTED}|\([^()]*\)|(?<=\d),(?=\d)|[^,;])*)(?:[,;]|$)"
)
_TIGHT_LIST = re.compile(r"\d+(?:,\d+){2,}")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+")
_DATE_CALL = re.compile(r'date\("([^"]*)"\)')


class Term(NamedTuple):
    """A value as written. `raw` is the cell's own value, when the term is a whole cell that is not text."""

    text: str
    quoted: bool = False
    raw: object = None

    @property
    def value(self) -> object:
        return self.text if self.raw is None else self.raw


Test = tuple[m.Comparator, Term]


class Entry(NamedTuple):
    """It holds when all the tests of any one alternative do, or when negated, of none."""

    alternatives: tuple[tuple[Test, ...], ...]
    negated: bool = False

    @property
    def tests(self) -> list[Test]:
        return [test for alternative in self.alternatives for test in alternative]

    @property
    def orders(self) -> bool:
        return any(comparator not in ("=", "!=") for comparator, _ in self.tests)

    @property
    def excludes(self) -> bool:
        return self.negated or any(comparator == "!=" for comparator, _ in self.tests)


def is_any(cell: Cell | None) -> bool:
    """Whether the cell has no test of its own."""
    return cell is None or cell.text.casefold() in _ANY or is_otherwise(cell)


def is_otherwise(cell: Cell | None) -> bool:
    return cell is not None and _OTHERWISE.fullmatch(cell.text) is not None


def is_nothing(cell: Cell | None) -> bool:
    """Whether a conclusion's cell concludes nothing."""
    return cell is None or (is_any(cell) and not cell.text[0].isalpha())


def term_in(cell: Cell) -> Term:
    """The whole cell as one value, as a conclusion is."""
    if cell.fault:
        raise BadValue(cell.fault)
    return Term(cell.text, raw=cell.raw) if isinstance(cell.raw, int | float | date) else _term(cell.text)


def entry_in(cell: Cell) -> Entry:
    """Raises `BadValue`."""
    if not isinstance(cell.raw, str):
        return Entry(((("=", term_in(cell)),),))
    negated = _NEGATED.fullmatch(cell.text)
    text = negated[1].strip() if negated else cell.text
    if _TIGHT_LIST.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        text = text.replace(",", ", ")
    pieces = [piece for match in _PIECE.finditer(text) if (piece := match[1].strip())]
    if not pieces:
        raise BadValue(f"'{cell.text}' names no value")
    return Entry(tuple(map(_alternative, pieces)), negated is not None)


def tests_in(cell: Cell | None) -> list[Test]:
    """Empty for a bad cell, which is reported when its rule is read."""
    try:
        return entry_in(cell).tests if cell else []
    except BadValue:
        return []


def is_test(cell: Cell) -> bool:
    """Whether the cell could only come from a decision table: a comparison with a number, a range, or `not(...)`."""
    if not isinstance(cell.raw, str) or cell.text[0].isdigit():
        return False
    interval = _INTERVAL.fullmatch(cell.text)
    bound = _BOUND.fullmatch(cell.text)
    if interval and ("[" in cell.text or "]" in cell.text or ".." in cell.text):
        return ".." in cell.text or cell.text[0] + cell.text[-1] != "[]"
    return bool(_NEGATED.fullmatch(cell.text) or (bound and re.fullmatch(_NUMBER, bound[2])))


def _alternative(text: str) -> tuple[Test, ...]:
    if match := _INTERVAL.fullmatch(text):
        opening, low, high, closing = match.groups()[:4] if match[1] else match.groups()[4:]
        above: m.Comparator = ">=" if opening == "[" else ">"
        below: m.Comparator = "<=" if closing == "]" else "<"
        ends = ((above, _term(low)), (below, _term(high)))
        return tuple(end for end in ends if end[1].text.lstrip("+-−").casefold() not in ("∞", "inf"))
    if match := _BARE_INTERVAL.fullmatch(text) or _DASHED_INTERVAL.fullmatch(text):
        return (">=", _term(match[1])), ("<=", _term(match[2]))
    if match := _OF_UNKNOWN.fullmatch(text):
        lower: tuple[Test, ...] = ((">" if match[2] == "<" else ">=", _term(match[1])),) if match[1] else ()
        return lower + _alternative(match[3])
    if match := _AND_UP.fullmatch(text):
        return ((">=", _term(match[1])),)
    if _BOUND.fullmatch(text):
        bounds = filter(None, map(_BOUND.fullmatch, _BOTH.split(text)))
        return tuple((_COMPARATORS[bound[1]], _term(bound[2])) for bound in bounds)
    if ".." in text and text[0] in "[](":
        raise BadValue(f"'{text}' is not a range such as [1..5)")
    if _NEGATED.match(text) or re.match(r"not ?\(", text):
        raise BadValue(f"'{text}' is not of the form not(a, b), which must be all that its cell says")
    return (("=", _term(text)),)


def _term(text: str) -> Term:
    text = text.strip()
    if not text:
        raise BadValue("a comparison lacks its value")
    if match := _DATE_CALL.fullmatch(text):
        return Term(match[1])
    if re.fullmatch(_QUOTED, text):
        return Term(re.sub(r'\\(["\\])', r"\1", text[1:-1]), quoted=True)
    return Term(text)
