"""The attribute behind each heading, with its type worked out from every cell that names it."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property

from kbshell import model as m
from kbshell.feel.literals import Duration
from kbshell.feel.trees import COMPARATORS, Node, Operation, Term, walk
from kbshell.sheets.decision.entries import CLOCK, is_padded, operations
from kbshell.sheets.importing.report import Report, quoted
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue, Spelling, read_boolean, read_number
from kbshell.values.cells import quoted as cited
from kbshell.values.dates import read_date, read_datetime
from kbshell.values.dates import readings as date_readings
from kbshell.values.names import fold
from kbshell.values.numbers import readings as number_readings
from kbshell.values.times import day_and_clock, read_time

_ROUND_THOUSANDS = re.compile(r"[.,]\d00")
_TWO_NUMBERS = re.compile(r"[1-9]\d*,(?:\d{1,2}|[1-9]\d\d)")
_WITH_UNIT = re.compile(r"(.*?\d) ?([^\W\d][\w/]*\.?|°\w?)")
_MULTIPLIER = re.compile(r"k|mn?|mln|bn?|thousand|[mb]illion|lakh|crore|к|тыс\w*|мл(?:н|рд)|nghìn|ngàn|tr(?:iệu)?|tỷ")
_NEVER_PLAIN = re.compile(
    r"all(?: others?(?: .+)?)?|either|any .+|n/a|and|все(?: остальн.+| проч.+)?|люб(?:ой|ая|ое|ые) .+"
    r"|tất cả|.+ bất k[ỳì]"
    r"|ditto|(?:same )?as above|same|то же|như trên|-nt-|[-–— ]*(?:〃|//|\\\\|[″„»])[-–— ]*|([a-z]+)\d+ ?[-–] ?\1\d+",
    re.I,
)
_ALL_OF = re.compile(r"(?:all|every|все|mọi|tất cả(?: các)?) (\w{3})", re.I)
_DAY_OR_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)\w*"
_MAYBE_A_TEST = re.compile(
    r"(?:not|except|other than|all but|(?:starts?|begins?|ends?) with|contains|(?-i:in)|one of|не|кроме|không|trừ) (.+)"
    rf"|(.+?)(?:/| or | than | to | through | до | đến ).+|.+ in|{_DAY_OR_MONTH} ?[-–] ?{_DAY_OR_MONTH}"
    r"|(?:any )?others?|default|blank|empty|другие|прочие|остальные|пусто|khác|(?:über|unter|bis|ab|\w+ de) \d.*",
    re.I,
)


@dataclass(eq=False)
class Usage:
    """All that the tables say of one attribute. `times` counts the cells with each term, and formulas make `wanted`.

    `members` are what the workbook's tests put in a list.
    """

    name: str
    heading: Cell
    declared: m.Kind | None = None
    unit: str = ""
    allowed: list[tuple[Cell, Node]] = field(default_factory=list)
    tested: list[tuple[Cell, Term]] = field(default_factory=list)
    concluded: list[tuple[Cell, Term]] = field(default_factory=list)
    equals: set["Usage"] = field(default_factory=set)
    times: Counter[Term] = field(default_factory=Counter)
    members: list[Term] = field(default_factory=list)
    wanted: m.Kind | None = None
    is_output: bool = False
    is_ordered: bool = False
    is_collected: bool = False
    is_ticked: bool = False
    is_open: bool = False
    is_computed_text: bool = False

    def want(self, kind: m.Kind) -> None:
        self.is_ordered |= kind.ordered
        self.is_open |= kind is m.Kind.TEXT
        self.wanted = self.wanted or (None if kind.numeric else m.Kind.CHOICE if kind is m.Kind.TEXT else kind)

    @cached_property
    def listed(self) -> list[Term]:
        return [each for _, node in self.allowed for each in walk(node) if isinstance(each, Term)]

    @property
    def terms(self) -> list[Term]:
        return [term for _, term in self.concluded] + self.listed + [term for _, term in self.tested]

    @cached_property
    def kind(self) -> m.Kind:
        """Attributes that are compared with each other, or given each other's value, are of one kind."""
        group = [self]
        for usage in group:
            group += usage.equals.difference(group)
        terms = sum((usage.times + Counter(usage.listed) for usage in group), Counter[Term]())

        def count(fits: Callable[[Term], bool]) -> int:
            return sum(times for term, times in terms.items() if fits(term))

        if self.is_collected or self.is_ticked:
            return m.Kind.MANY if self.is_collected else m.Kind.BOOLEAN
        declared = next((usage.declared for usage in group if usage.declared), None)
        wanted = next((usage.wanted for usage in group if usage.wanted), None)
        total, numbers, dates, clocks = terms.total(), count(_is_number), count(_is_date), count(_is_time)
        moment = m.Kind.TIME if clocks > dates else m.Kind.DATETIME if dates and count(_has_clock) else m.Kind.DATE
        if kind := declared or wanted:
            is_settled = not kind.temporal or not dates + clocks or (declared and moment is not m.Kind.DATETIME)
            return kind if is_settled else moment
        if any(usage.is_ordered for usage in group):
            return moment if dates + clocks > numbers else m.Kind.NUMBER
        if not terms or any(
            term.quoted or is_padded(term.text) for term in terms if not (_is_date(term) or _is_time(term))
        ):
            return m.Kind.CHOICE
        if numbers < total and all(read_boolean(term.value) is not None for term in terms):
            return m.Kind.BOOLEAN
        if 2 * (dates + clocks) > total:
            return moment
        amounts = count(lambda term: " " in term.text and _is_number(Term(_amount(term)[0])))
        # A few words among numbers are errors, where reading them all as words would hide a slip.
        is_numeric = 2 * numbers >= total or (amounts + numbers >= total and (numbers or self.is_open))
        return m.Kind.NUMBER if is_numeric else m.Kind.CHOICE

    @cached_property
    def ways(self) -> frozenset[str]:
        # A bare `2,5` may be a list, so it cannot show that the column has decimal commas.
        sure = [term for _, term in self.concluded] + [
            term for cell, term in self.tested if cell.text != term.text or not _TWO_NUMBERS.fullmatch(term.text)
        ]
        texts = [
            _amount(term)[0] if self.kind.numeric else term.text for term in sure + self.listed if term.raw is None
        ]
        return Spelling(self.kind, texts).ways


class Domain:
    """An attribute, and the way from a term to one of its values."""

    def __init__(self, usage: Usage, marks: set[str], report: Report) -> None:
        """`marks` are the decimal marks that all the tables' columns show."""
        self._usage, self._report, self._ways = usage, report, usage.ways
        self._spellings: dict[str, str] = {}
        self._unit = usage.unit
        self.attribute = m.Attribute(usage.name, usage.kind, default=False if usage.is_ticked else None)
        if usage.kind is m.Kind.NUMBER:
            self._settle_marks(marks)
            self._settle_unit()
            self._bound()
        elif usage.kind in (m.Kind.CHOICE, m.Kind.MANY):
            self._list_values()
            self._refuse_unclear_words()

    def value(self, term: Term, comparator: str = "") -> m.Scalar:
        """Raises `BadValue`. As a value to match, `2,5` could also be two."""
        kind = self.attribute.kind
        if isinstance(term.raw, Duration):
            raise BadValue("a base holds no durations: write a number, and its unit under the heading")
        if kind is m.Kind.NUMBER:
            return self._number(term, comparator == "=")
        if kind is m.Kind.DATE:
            return read_date(term.value, self._ways)
        if kind is m.Kind.TIME:
            return read_time(term.value)
        if kind is m.Kind.DATETIME:
            # A day starts at midnight, but whether it also ends there is in doubt.
            is_start = comparator in ("", ">=", "<") and _is_date(term) and not _has_clock(term)
            day = read_date(term.value, self._ways) if is_start else None
            return datetime.combine(day, time.min) if day else read_datetime(term.value, self._ways)
        if kind is m.Kind.BOOLEAN:
            if (truth := read_boolean(term.value)) is None:
                raise BadValue(f"{cited(term.text)} is not yes or no")
            return truth
        if term.text in self._spellings and term.quoted:
            return self._spellings[term.text]
        if kind is m.Kind.TEXT:
            return term.text
        if (value := self._spellings.get(term.text) or self._spellings.get(fold(term.text))) is None:
            raise BadValue(f"{cited(term.text)} is not among the values allowed: {quoted(self.attribute.values)}")
        return value

    def _number(self, term: Term, alone: bool) -> float:
        text, unit = _amount(term)
        if alone and _TWO_NUMBERS.fullmatch(text) and (self._ways != {","} or len(text.partition(",")[2]) == 3):
            one = text.replace(",", "." if len(text.partition(",")[2]) < 3 else "")
            raise BadValue(f"'{text}' could be one number or two: write {one}, or {text.replace(',', ', ')}")
        if isinstance(term.raw, date):
            raise BadValue("a date among numbers: a spreadsheet makes one of a range such as 1-5, so write 1..5")
        if not _is_number(term._replace(text=text, quoted=False)) and not is_padded(text):
            way_out = "names no column" if self._usage.is_ordered else "stands among numbers: quote it if it is a value"
            raise BadValue(f"{cited(term.text)} is not a number, and {way_out}")
        if unit and _stem(unit) != _stem(self._unit):
            raise BadValue(
                f"{cited(term.text)} has a unit or a multiplier that is not its column's: write plain numbers"
            )
        number = read_number(text if unit else term.value, self._ways)
        return int(number) if number.is_integer() and abs(number) < 1e15 else number

    def _settle_unit(self) -> None:
        """One unit may stand in the cells, if it is the heading's or every cell with a figure other than 0 has it."""
        usage = self._usage
        units = {cell: unit for cell, term in (*usage.tested, *usage.concluded) if (unit := _amount(term)[1])}
        bare = (term for cell, term in (*usage.tested, *usage.concluded) if cell not in units and term.text != "0")
        unit = next(iter(units.values()), "")
        in_heading = _stem(unit) in map(_stem, re.findall(r"\w+", usage.name))
        is_metres = unit in ("m", "м") and not re.search(r"[$¢£¥₠-⃀]", "".join(cell.text for cell in units))
        if (
            not self._unit
            and unit
            and (in_heading or (not any(bare) and (is_metres or not _MULTIPLIER.fullmatch(_stem(unit)))))
        ):
            self._unit = unit
        # A cell that shows 5% holds 0.05, which is no longer in per cent.
        shares = ("%" in it.text or (isinstance(it.raw, float) and 0 < abs(it.raw) < 1) for it in usage.terms)
        if self._unit == "%" and any(shares):
            self._report.assumed(f"'{usage.name}' has its cells' own values, so that a cell that shows 5% is 0.05.")
        elif self._unit:
            self.attribute = replace(self.attribute, unit=self._unit)

    def _settle_marks(self, marks: set[str]) -> None:
        """What `30.000` is: as its column or the others show, or else by its zeros."""
        texts = (_amount(term)[0] for term in self._usage.terms if term.raw is None)
        doubtful = [text for text in texts if len(set(number_readings(text).values())) > 1]
        if not doubtful:
            return
        shown = next((text for text in doubtful if _ROUND_THOUSANDS.search(text)), doubtful[0])
        own, other = (",", ".") if "," in shown else (".", ",")
        ways = set(self._ways or marks)
        if len(ways) != 1 and not self._ways:
            ways = (
                {other}
                if f"{own}000" in shown
                else {own}
                if own == "." and not _ROUND_THOUSANDS.search(shown)
                else set()
            )
        elif ways == {other} and not _ROUND_THOUSANDS.search(shown) and own == ".":
            ways = set()  # One slip such as 1,5 must not make thousands of 1.125.
        self._ways = frozenset(ways or ".,")
        if len(ways) == 1:
            self._report.assumed(
                f"'{shown}' under '{self.attribute.name}' is {read_number(shown, ways):.15g}. "
                "If not, write it without thousands separators or needless zeros."
            )

    def _bound(self) -> None:
        """The range of the allowed values. An open end is kept as a closed one, which is all that a range can be."""
        for cell, node in self._usage.allowed[:1]:
            choices = node.operands if isinstance(node, Operation) and node.name == "or" else (node,)
            with self._report.reading(cell):
                ends = [self._ends(choice) for choice in choices]
                low = min(each.get("=", each.get(">", -math.inf)) for each in ends)
                high = max(each.get("=", each.get("<", math.inf)) for each in ends)
                if not operations(node, "not", "!="):
                    limits = (end if math.isfinite(end) else None for end in (low, high))
                    self.attribute = replace(self.attribute, low=next(limits), high=next(limits))

    def _ends(self, node: Node) -> dict[str, float]:
        tests = operations(node, *COMPARATORS)
        return {
            name[0].replace("t", "<"): self._number(term, False) for name, (_, term) in tests if isinstance(term, Term)
        }

    def _list_values(self) -> None:
        """Quoted text is exact. Other text takes the first spelling of it, whatever its case."""
        usage, name = self._usage, self.attribute.name
        terms = usage.listed or [*usage.terms, *usage.members]
        self._spellings = {term.text: term.text for term in terms if term.quoted}
        for term in sorted(terms, key=lambda term: not term.quoted):
            self._spellings.setdefault(fold(term.text), term.text)
        values = tuple(
            dict.fromkeys(self._spellings.get(term.text) or self._spellings[fold(term.text)] for term in terms)
        )
        self.attribute = replace(self.attribute, values=values)
        if usage.listed or usage.is_collected:
            return
        if usage.is_output and values and not (usage.equals or usage.is_computed_text):
            concluded = {fold(term.text) for _, term in usage.concluded}
            for cell, term in usage.tested:
                if fold(term.text) not in concluded:
                    self._report.warning(f"no rule concludes {cited(term.text)} for '{name}'", cell.place)
        elif usage.is_output:
            self.attribute = m.Attribute(name, m.Kind.TEXT)
        elif usage.is_open or usage.equals or len(values) < 2:
            told = f"The table names {', '.join(values)}; any other answer is allowed too." if values else None
            self.attribute = m.Attribute(name, m.Kind.TEXT, help=told)
            self._report.assumed(
                f"'{name}' may be any text, since the rules provide for values that they do not name. "
                "To catch misspelt answers, put a row of allowed values under the headings."
            )

    def _refuse_unclear_words(self) -> None:
        """Among fixed choices `not started` is one of them. In free text, or beside `started` and others, who knows?"""
        usage, values = self._usage, {fold(each) for each in self.attribute.values}
        vouched = {fold(term.text) for term in (*usage.listed, *(term for _, term in usage.concluded))}
        for cell, term in usage.tested:
            if term.quoted or fold(term.text) in vouched:
                continue
            found = _MAYBE_A_TEST.fullmatch(term.text)
            is_beside = found and fold(found[1] or found[2] or "") in values and len(values) > 2
            # `All zones` under Zone, but not `All inclusive` under Board.
            is_all = (every := _ALL_OF.match(term.text)) and f" {fold(every[1])}" in f" {fold(usage.name)}"
            is_free = found and self.attribute.kind is m.Kind.TEXT
            if _NEVER_PLAIN.fullmatch(term.text) or is_beside or is_all or is_free:
                ways = (
                    'if the input is a list, write list contains(?, "a")'
                    if term.text.endswith(" in")
                    else "or write a test such as -, null, not(a) or a, b"
                )
                self._report.error(
                    f"{cited(term.text)} could be a value or a test: quote it if it is a value; {ways}", cell.place
                )


def _amount(term: Term) -> tuple[str, str]:
    """The figure, and any unit after it."""
    found = None if term.raw is not None or number_readings(term.text) else _WITH_UNIT.fullmatch(term.text)
    return (found[1], found[2]) if found else (term.text, "")


def _stem(unit: str) -> str:
    return re.sub(r"(?<=\w\w)s$", "", re.sub(r"^(?:года?|лет)$", "лет", unit.casefold().rstrip(".")))


def _is_number(term: Term) -> bool:
    if term.raw is not None:
        return isinstance(term.raw, int | float) and not isinstance(term.raw, bool)
    return not (term.quoted or is_padded(term.text) or term.text.startswith("(")) and bool(number_readings(term.text))


def _is_date(term: Term) -> bool:
    if term.raw is not None:
        return isinstance(term.raw, date)
    return not term.quoted and not _is_number(term) and bool(date_readings(term.text))


def _is_time(term: Term) -> bool:
    if term.raw is not None:
        return isinstance(term.raw, time | timedelta)
    return not term.quoted and re.fullmatch(CLOCK, term.text, re.I) is not None


def _has_clock(term: Term) -> bool:
    return isinstance(term.raw, datetime) or (term.raw is None and _is_date(term) and bool(day_and_clock(term.text)[1]))
