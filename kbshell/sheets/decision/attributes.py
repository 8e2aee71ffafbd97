"""The attribute behind each heading, with its type worked out from every cell that names it."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from kbshell import model as m
from kbshell.sheets.decision.entries import Entry, Term
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue, Spelling, read_boolean, read_number
from kbshell.values.dates import read_date
from kbshell.values.dates import readings as date_readings
from kbshell.values.names import fold
from kbshell.values.numbers import readings as number_readings

_CODE = re.compile(r"0\d+|\(.*")
_ROUND_THOUSANDS = re.compile(r"[.,]000")
_ONE_COMMA = re.compile(r"[1-9]\d*,\d{1,2}")


@dataclass(eq=False)
class Usage:
    """All that the tables say of one attribute. Terms that name another attribute are not among these."""

    heading: Cell
    allowed: list[tuple[Cell, Entry]] = field(default_factory=list)
    tested: list[tuple[Cell, Entry]] = field(default_factory=list)
    concluded: list[tuple[Cell, Term]] = field(default_factory=list)
    is_output: bool = False
    is_computed: bool = False
    is_collected: bool = False
    falls_through: bool = False

    @property
    def terms(self) -> list[Term]:
        entries = (entry for _, entry in (*self.allowed, *self.tested))
        return [term for _, term in self.concluded] + [term for entry in entries for _, term in entry.tests]

    @cached_property
    def spelling(self) -> Spelling:
        # A bare `2,5` may be a list, so it cannot show that the column has decimal commas.
        sure = [term.text for _, term in self.concluded if term.raw is None] + [
            term.text
            for _, entry in (*self.allowed, *self.tested)
            for comparator, term in entry.tests
            if term.raw is None and (comparator != "=" or not _ONE_COMMA.fullmatch(term.text))
        ]
        return Spelling(_kind(self), sure)


class Domain:
    """An attribute, and the way from a term to one of its values."""

    def __init__(self, usage: Usage, marks: set[str], report: Report) -> None:
        """`marks` are the decimal marks that all the tables' columns show."""
        self._usage = usage
        self._report = report
        kind, self._ways = usage.spelling.kind, usage.spelling.ways
        self._spellings: dict[str, str] = {}
        self.attribute = m.Attribute(usage.heading.text, kind)
        if kind is m.Kind.NUMBER:
            self._ways = self._ways or self._likely_marks(marks)
            self._bound()
        elif kind in (m.Kind.CHOICE, m.Kind.MANY):
            self._list_values()

    def value(self, term: Term, alone: bool = False) -> m.Scalar:
        """`alone` says that the term is a value to match, where `2,5` could also be two. Raises `BadValue`."""
        attribute = self.attribute
        if attribute.kind is m.Kind.NUMBER:
            if alone and _ONE_COMMA.fullmatch(term.text) and "," not in self._ways:
                fraction, listed = term.text.replace(",", "."), term.text.replace(",", ", ")
                raise BadValue(f"'{term.text}' could be one number or two: write {fraction}, or {listed}")
            number = read_number(term.value, self._ways)
            return int(number) if number.is_integer() and abs(number) < 1e15 else number
        if attribute.kind is m.Kind.DATE:
            return read_date(term.value, self._ways)
        if attribute.kind is m.Kind.BOOLEAN:
            return bool(read_boolean(term.value))
        if attribute.kind is m.Kind.TEXT:
            return term.text
        if fold(term.text) not in self._spellings:
            raise BadValue(f"'{term.text}' is not among the values allowed: {quoted(attribute.values)}")
        return self._spellings[fold(term.text)]

    def _likely_marks(self, marks: set[str]) -> frozenset[str]:
        """For a column that does not itself show what `30.000` is: the other columns do, or else its zeros."""
        texts = [term.text for term in self._usage.terms if term.raw is None]
        doubtful = [text for text in texts if len(set(number_readings(text).values())) > 1]
        if not doubtful:
            return frozenset()
        shown = next((text for text in doubtful if _ROUND_THOUSANDS.search(text)), doubtful[0])
        if len(marks) != 1:
            thousands = _ROUND_THOUSANDS.search(shown)
            marks = {"." if "," in shown else ","} if thousands else {"."} if "." in shown else set()
        if marks:
            self._report.assumed(
                f"'{shown}' under '{self.attribute.name}' is {read_number(shown, marks):.15g}. "
                "If not, write it without thousands separators or needless zeros."
            )
        return frozenset(marks)

    def _bound(self) -> None:
        """The range of the allowed values. An open end is kept as a closed one, which is all that a range can be."""
        for cell, entry in self._usage.allowed[:1]:
            try:
                ends = [
                    {sign: read_number(term.value, self._ways) for sign, term in each} for each in entry.alternatives
                ]
            except BadValue as error:
                self._report.error(str(error), cell.place)
                return
            low = min(each.get("=", each.get(">=", each.get(">", -math.inf))) for each in ends)
            high = max(each.get("=", each.get("<=", each.get("<", math.inf))) for each in ends)
            if not entry.negated:
                self.attribute = replace(
                    self.attribute, low=low if math.isfinite(low) else None, high=high if math.isfinite(high) else None
                )

    def _list_values(self) -> None:
        usage, name = self._usage, self.attribute.name
        allowed = [term for _, entry in usage.allowed for _, term in entry.tests]
        for term in allowed or usage.terms:
            self._spellings.setdefault(fold(term.text), term.text)
        values = tuple(self._spellings.values())
        self.attribute = replace(self.attribute, values=values)
        if allowed:
            return
        if 2 * sum(map(_is_number, usage.terms)) >= len(usage.terms) > 0 and not usage.is_collected:
            words = quoted(dict.fromkeys(term.text for term in usage.terms if not _is_number(term)))
            self._report.warning(f"'{name}' holds {words} among numbers, so all are read as words", usage.heading.place)
        if usage.is_output:
            self._warn_of_unconcluded()
        elif usage.falls_through or len(values) < 2 or any(entry.excludes for _, entry in usage.tested):
            told = f"The table names {', '.join(values)}; any other answer is allowed too." if values else None
            self.attribute = m.Attribute(name, m.Kind.TEXT, help=told)
            self._report.assumed(
                f"'{name}' may be any text, since the rules provide for values that they do not name. "
                "To catch misspelt answers, put a row of allowed values under the headings."
            )

    def _warn_of_unconcluded(self) -> None:
        concluded = {fold(term.text) for _, term in self._usage.concluded}
        for cell, entry in self._usage.tested:
            for _, term in entry.tests:
                if fold(term.text) not in concluded:
                    self._report.warning(f"no rule concludes '{term.text}' for '{self.attribute.name}'", cell.place)


def _kind(usage: Usage) -> m.Kind:
    terms = usage.terms
    if usage.is_collected:
        return m.Kind.MANY
    if usage.is_computed or any(entry.orders for _, entry in (*usage.allowed, *usage.tested)):
        return m.Kind.DATE if 2 * sum(map(_is_date, terms)) > len(terms) else m.Kind.NUMBER
    for kind, fits in ((m.Kind.NUMBER, _is_number), (m.Kind.BOOLEAN, _is_boolean), (m.Kind.DATE, _is_date)):
        if terms and all(map(fits, terms)):
            return kind
    return m.Kind.CHOICE


def _is_number(term: Term) -> bool:
    if term.raw is not None:
        return isinstance(term.raw, int | float) and not isinstance(term.raw, bool)
    return not term.quoted and not _CODE.fullmatch(term.text) and bool(number_readings(term.text))


def _is_boolean(term: Term) -> bool:
    return not term.quoted and read_boolean(term.value) is not None


def _is_date(term: Term) -> bool:
    return isinstance(term.raw, date) or (not term.quoted and not _is_number(term) and bool(date_readings(term.text)))
