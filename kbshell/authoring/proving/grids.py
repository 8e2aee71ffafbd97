"""A slot's rules as boxes over columns, in which overlaps, gaps and covered rows are a matter of geometry.

The columns are taken to be independent, so a region may hold no real case; but each real case lies in some region.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate, islice, pairwise
from operator import xor
from typing import Any, NamedTuple

from kbshell.authoring.proving.columns import Column, Reach, runs, subject_of
from kbshell.bits import lowest, members
from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.plan import Plan

# For each column, a set of its bands. A set of rows is likewise the bits of an integer.
Box = tuple[int, ...]

FEWEST_LONG = 48
_MOST_COLUMNS = 64
_MOST_RUNS = 8
_MOST_SHORT = 3
_YES, _NO = ir.Constant(True), ir.Constant(False)


class Row(NamedTuple):
    """`entry` has the row's condition and rank. It is the `clause`, unless a table first settles its winning row.

    Then the row may have no clause for this slot.
    """

    entry: Clause
    clause: Clause | None
    holds: Box
    stands: Box


class Region(NamedTuple):
    """Throughout the box, these `rows` alone settle the slot, and each one's condition has one truth."""

    box: Box
    rows: int


class Grid:
    """`decisions` are those that settle winning rows, and last the slot's own. `reads` are all else that they read.

    If it `is_outlined`, the solver is not given its rows.
    """

    def __init__(self, plan: Plan, decisions: list[Decision], parts: dict[object, list[ir.Condition]]) -> None:
        self.plan, self.decisions, self.decision = plan, decisions, decisions[-1]
        self.is_long = sum(len(decision.clauses) for decision in decisions) >= FEWEST_LONG
        self.is_outlined = self.is_long and not self.decision.is_total
        self.reads = sorted({slot for d in decisions for slot in d.reads} - {d.index for d in decisions})
        self._parts = parts

    @cached_property
    def columns(self) -> list[Column]:
        return [self._column(subject, parts) for subject, parts in self._parts.items()]

    @cached_property
    def rows(self) -> list[Row]:
        """In falling rank within each decision."""
        reaches: dict[ir.Condition, tuple[int, Reach]] = {}
        for at, (subject, parts) in enumerate(self._parts.items()):
            column = self.columns[at]
            as_such = ir.Test(parts[0].origin, column.subject, False, ir.Lacking()) if type(subject) is tuple else None
            reaches |= {part: (at, column.reach(as_such or part)) for part in parts}
        whole, rows = [column.whole for column in self.columns], []
        for entry, clause in _entries(self.decisions):
            holds, stands = whole[:], whole[:]
            for at, reach in map(reaches.__getitem__, ir.conjuncts(entry.condition)):
                holds[at] &= reach.holds
                stands[at] &= reach.stands
            rows.append(Row(entry, clause, tuple(holds), tuple(stands)))
        return rows

    @property
    def every_row(self) -> int:
        return (1 << len(self.rows)) - 1

    @cached_property
    def named(self) -> dict[str, int]:
        """Each rule's row."""
        return {row.entry.rule.name: number for number, row in enumerate(self.rows)}

    @cached_property
    def doubtful(self) -> Box:
        """The bands of each column in which some row is open."""
        found = [0] * len(self.columns)
        for row in self.rows:
            found = [
                bands | (holds ^ stands) for bands, holds, stands in zip(found, row.holds, row.stands, strict=True)
            ]
        return tuple(found)

    def steps(self, rows: int) -> list[Step]:
        """The decisions with just these rows."""
        kept: dict[int, list[Clause]] = defaultdict(list)
        for row in map(self.rows.__getitem__, members(rows)):
            for clause in {row.entry, row.clause or row.entry}:
                kept[clause.slot].append(clause)
        ranked = (sorted(kept[d.index], key=lambda clause: clause.rank, reverse=True) for d in self.decisions)
        return [Step((replace(d, clauses=clauses),), False) for d, clauses in zip(self.decisions, ranked, strict=True)]

    def meeting(self, box: Box) -> int:
        """The rows that stand somewhere in the box, and perhaps some more."""
        rows = self.every_row
        for index, bands in zip(self._indexes, box, strict=True):
            rows &= index.meeting(bands)
        return rows

    def regions(self, box: Box, spared: int = 0, idle: int = 0) -> Iterator[Region]:
        """The parts of the box, less those in which one of `idle` holds or a row outranks one of `spared`.

        What a spared row outranks is kept, so that a region also shows what would happen without it.
        """
        pending = [(box, self.meeting(box) | spared, 0)] if all(box) else []
        while pending:
            box, rows, met = pending.pop()
            if (number := self._next_row(box, rows, spared)) is None:
                yield Region(box, met)
                continue
            row, bit = self.rows[number], 1 << number
            rows ^= bit
            if not _meet(box, row.stands):
                pending.append((box, rows, met))
                continue
            outside, inside = _parted(box, row.stands)
            opened, held = _parted(inside, row.holds)
            pieces = [(piece, rows, met | bit) for piece in opened]
            below = 0 if bit & spared else self._outranked(number, held)
            if all(held) and not (bit & idle or below & spared):
                pieces.append((held, rows & ~below, met | bit))
            pieces += [(piece, rows, met) for piece in outside]
            pending += [
                (part, left if part is box else left & self.meeting(part), so_far) for part, left, so_far in pieces
            ]

    def region_at(self, point: Box) -> Region:
        """A large one about this single band of each column."""
        box, met, at_point = tuple(column.whole for column in self.columns), 0, self.meeting(point)
        rows = self.meeting(box)
        while rows:
            row = self.rows[number := lowest(rows & at_point or rows)]
            box = _side(box, row.stands, point)
            if at_point >> number & 1:
                box, met = _side(box, row.holds, point), met | 1 << number
                rows &= ~self._outranked(number, box) if _meet(point, row.holds) else rows
            rows &= self.meeting(box) & ~(1 << number)
        return Region(box, met)

    def gaps(self, box: Box) -> Iterator[Box]:
        """Parts of the box outside which some row with a clause holds, and no row without one outranks it."""
        yield from (region.box for region in self.regions(box, idle=-1))
        for number, row in enumerate(self.rows):
            if row.clause is None:
                yield from (region.box for region in self.regions(shared(box, row.holds), 1 << number))

    def overlaps(self, box: Box) -> Iterator[tuple[Box, int]]:
        """Each two rows that could tie, and where in the box both hold."""
        of_rank = _grouped(row.clause and row.clause.rank for row in self.rows)
        for number, row in enumerate(self.rows):
            rivals = of_rank[row.clause.rank] >> number + 1 << number + 1 if row.clause else 0
            rivals &= ~(self.echoes(number) | (0 if row.clause is row.entry else self._of_slot[row.entry.slot]))
            own = shared(box, row.holds)
            for other in members(rivals and rivals & self.meeting(own)):
                if all(common := shared(own, self.rows[other].holds)):
                    yield common, 1 << number | 1 << other

    def echoes(self, number: int) -> int:
        """The other rows of its rank that are sure to give its value wherever they hold."""
        row = self.rows[number]
        return self._by_saying.get(_saying(row), 0) & ~(1 << number)

    def neighbours(self, box: Box, whole: Box) -> list[Row]:
        """The rows that border on the box along one ordered column: that one along which there are fewest."""
        found = []
        for at, column in enumerate(self.columns):
            before, after = (
                whole[at] & (box[at] & -box[at]) - 1,
                whole[at] & column.valued & -(1 << box[at].bit_length()),
            )
            sides = (1 << before.bit_length() >> 1, after & -after) if column.is_ordered else ()
            boxes = [(*box[:at], side, *box[at + 1 :]) for side in sides if side]
            rows = {n: self.rows[n] for b in boxes for n in members(self.meeting(b)) if _meet(b, self.rows[n].holds)}
            found += [[rows[number] for number in sorted(rows)]] if rows else []
        return min(found, key=len, default=[])

    def _next_row(self, box: Box, rows: int, spared: int) -> int | None:
        """One that spans the box in many columns, and so cuts it up little. Rows above the spared one come first.

        Of those it is the nearest, which is the widest if ranges nest.
        """
        if not rows:
            return None
        above = rows & (spared & -spared) - 1
        # The rows that fall short in more than no column, more than one, and so on.
        short = [0] * _MOST_SHORT
        for index, bands in zip(self._indexes, box, strict=True):
            missing = rows & ~index.spanning(bands)
            short = [more | fewer & missing for fewer, more in pairwise([rows, *short])]
        if covering := rows ^ short[0]:
            return lowest(covering & above or covering)
        best = next(filter(None, (above & ~each for each in short)), above)
        return best.bit_length() - 1 if above else lowest(rows)

    def _outranked(self, number: int, box: Box) -> int:
        """The rows that count for nothing where this one holds."""
        entry, clause, _, _ = self.rows[number]
        if entry is not clause:
            # While a row above is open there is no winner, and so each row that stands holds the slot back.
            is_sure = not any(bands & doubtful for bands, doubtful in zip(box, self.doubtful, strict=True))
        else:
            is_sure = entry.constant is None or not entry.siblings
        start = self._rank_ends[entry.slot, entry.rank]
        return self._of_slot[entry.slot] >> start << start if is_sure and not self.decision.is_total else 0

    @cached_property
    def _rank_ends(self) -> dict[object, int]:
        return {(row.entry.slot, row.entry.rank): number for number, row in enumerate(self.rows, 1)}

    @cached_property
    def _of_slot(self) -> dict[int, int]:
        return _grouped(row.entry.slot for row in self.rows)

    @cached_property
    def _by_saying(self) -> dict[object, int]:
        return {saying: rows for saying, rows in _grouped(map(_saying, self.rows)).items() if saying}

    @cached_property
    def _indexes(self) -> list["_Index"]:
        return [_Index([row.stands[at] for row in self.rows], c.whole) for at, c in enumerate(self.columns)]

    def _column(self, subject: Any, parts: list[ir.Condition]) -> Column:
        if type(subject) is tuple:
            return Column(ir.Choice(parts[0], _YES, _NO), (), None, False)
        if not isinstance(subject, int):
            return Column(subject, parts, None, False)
        read = self.plan.decisions[subject]
        is_free = read.is_input and read.ask_if is ir.ALWAYS and read.default is None
        is_free = is_free and not (read.clauses or read.hypotheses)
        return Column(ir.Read(subject, read.type), parts, read.attribute, is_free)


class _Index:
    """Which rows stand in which bands of one column. It is a tree, with a leaf for each band."""

    def __init__(self, rows: list[int], whole: int) -> None:
        self._size = size = whole.bit_length()
        changes = [0] * (size + 1)
        for bands, numbers in _grouped(rows).items():
            for edge in members(bands ^ bands << 1):
                changes[edge] ^= numbers
        self._tree = tree = [0] * size + list(accumulate(changes[:size], xor))
        for node in reversed(range(1, size)):
            tree[node] = tree[2 * node] | tree[2 * node + 1]
        self.meeting = cache(self._meeting)

    def spanning(self, bands: int) -> int:
        """The rows that stand in the first of them and in the last."""
        return self._tree[self._size + lowest(bands)] & self._tree[self._size + bands.bit_length() - 1]

    def _meeting(self, bands: int) -> int:
        stretches, rows = list(islice(runs(bands), _MOST_RUNS)), 0
        for start, stop in [*stretches[:-1], (stretches[-1][0], bands.bit_length())] if bands else ():
            start, stop = start + self._size, stop + self._size
            while start < stop:
                rows |= (start % 2 and self._tree[start]) | (stop % 2 and self._tree[stop - 1])
                start, stop = (start + 1) // 2, stop // 2
        return rows


def grid_of(plan: Plan, decision: Decision) -> Grid | None:
    """For a slot that a table or many rules, all certain, and else its default decide."""
    decisions = [*winners_read_by(plan, decision), decision]
    clauses = [clause for each in decisions for clause in each.clauses]
    if len(clauses) < FEWEST_LONG and not any(clause.rule.row for clause in clauses):
        return None
    if decision.is_input or decision.hypotheses or decision.fact is not None or decision.ask_if is not ir.ALWAYS:
        return None
    if not all(c.certainty == 1 and all(node.is_plain for node in c.nodes) for c in clauses):
        return None
    entries = [entry for entry, _ in _entries(decisions)]
    parts: dict[object, list[ir.Condition]] = defaultdict(list)
    for part in dict.fromkeys(part for entry in entries for part in ir.conjuncts(entry.condition)):
        subject = subject_of(part)
        if isinstance(subject, int) and plan.decisions[subject].type.column == "floats":
            subject = None
        # Any other condition is a column of yes and no.
        parts[(part.origin, type(part)) if subject is None else subject].append(part)
    is_regular = len({entry.rule.name for entry in entries}) == len(entries)
    return Grid(plan, decisions, parts) if is_regular and len(parts) <= _MOST_COLUMNS else None


def winners_read_by(plan: Plan, decision: Decision) -> list[Decision]:
    """Those that settle the winning row of a table which concludes this slot."""
    if decision.attribute is None or decision.step_of:
        return []
    tables = {clause.rule.row.table for clause in decision.clauses if clause.rule.row}
    reads = (plan.decisions[slot] for slot in decision.reads)
    return [read for read in reads if read.step_of in tables]


def shared(a: Box, b: Box) -> Box:
    return tuple(map(int.__and__, a, b))


def _entries(decisions: list[Decision]) -> list[tuple[Clause, Clause | None]]:
    *winners, own = decisions
    rest = {clause.rule.name: clause for clause in own.clauses}
    entries = [(entry, rest.pop(entry.rule.name, None)) for winner in winners for entry in winner.clauses]
    return [*entries, *((clause, clause) for clause in own.clauses if clause.rule.name in rest)]


def _saying(row: Row) -> object:
    return (row.entry.rank, row.entry.constant) if row.entry is row.clause and not row.entry.computed else None


def _grouped(keys: Iterable[Any]) -> dict[Any, int]:
    """The places at which each key stands."""
    places: dict[Any, int] = defaultdict(int)
    for place, key in enumerate(keys):
        places[key] |= 1 << place
    return places


def _meet(a: Box, b: Box) -> bool:
    return all(map(int.__and__, a, b))


def _parted(box: Box, other: Box) -> tuple[list[Box], Box]:
    """What lies outside the other box, in pieces, and what lies inside it."""
    pieces = []
    for at, bands in enumerate(other):
        if outside := box[at] & ~bands:
            pieces.append((*box[:at], outside, *box[at + 1 :]))
            box = (*box[:at], box[at] ^ outside, *box[at + 1 :])
            if not box[at]:
                break
    return pieces, box


def _side(box: Box, other: Box, point: Box) -> Box:
    """A part of the box that has the point, and lies wholly inside the other box or wholly outside."""
    at = next((at for at, bands in enumerate(other) if not bands & point[at]), None)
    if at is None or not _meet(box, other):
        return shared(box, other) if at is None else box
    return (*box[:at], box[at] & ~other[at], *box[at + 1 :])
