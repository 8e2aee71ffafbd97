"""A grid joined to the engine and the solver: real cases for its regions, and what the solver is told of its slot.

The solver is not given the rows of a long grid. It gets a free cell and the few laws that the geometry proves. Where a
solution then differs from the engine, it is told the rows about that case.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from time import monotonic
from typing import Any

import z3

from kbshell.authoring.proving.cells import Cell
from kbshell.authoring.proving.encoding import Encoding, same_cell
from kbshell.authoring.proving.grids import Box, Grid, Region, Row, shared
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, either, equal, negated
from kbshell.authoring.proving.search import Search, Undecided
from kbshell.authoring.proving.space import Case
from kbshell.bits import lowest, members
from kbshell.core import ir
from kbshell.core.ir import Step
from kbshell.core.types import BOOLEAN, plain
from kbshell.diagnostics import KBError
from kbshell.engine.answers import read_case
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import State

MOST_GAPS = 100
_FEW = 48
_CASES_A_ROW = 3
_MOST_LESSONS = 40

# Columns, each with a set of its bands.
_Wanted = tuple[tuple[int, int], ...]


class Lookup:
    """`others` are the base's lookups by slot. Those that this one reads are among them already."""

    def __init__(
        self, grid: Grid, encoding: Encoding, evaluator: Evaluator, search: Search, others: dict[int, "Lookup"]
    ) -> None:
        self.grid, self._others = grid, others
        self._encoding, self._evaluator, self._search = encoding, evaluator, search
        self._plan, self._reader, self._space = encoding.plan, encoding.reader, search.space
        self._cell = encoding.cells[grid.decision.index]
        behind = self._plan.ancestry(grid.reads)
        self._steps_before = [step for step in self._plan.steps if step.decisions[0].index in behind]
        self._parts: dict[tuple[_Wanted, bool], Case | None] = {}
        self._has_formulas = any(clause.computed for clause in grid.decision.clauses)
        if grid.is_outlined:
            self._uncovered = self.gaps if grid.decision.default is None else []
            self._space.laws += self._laws()
            search.teachers.append(self._lessons)

    @cached_property
    def whole(self) -> Box:
        """The bands that each column can be in. Of very many, the solver is asked only about the outermost."""
        found = []
        for at, column in enumerate(self.grid.columns):
            bands = column.inhabited | column.whole ^ column.valued
            doubted = list(members(column.inhabited)) if not column.is_free else []
            doubted[2:-2] = doubted[2:-2] if len(doubted) <= _FEW else []
            for band in (*doubted, *members(column.whole ^ column.valued)):
                with suppress(Undecided):
                    bands ^= (self._part(((at, 1 << band),)) is None) << band
            found.append(bands)
        return tuple(found)

    @cached_property
    def gaps(self) -> list[Box]:
        """All that may hold a real case, unless there are `MOST_GAPS`."""
        return list(islice(filter(self._may_happen, self._stretches(self.grid.gaps(self.whole))), MOST_GAPS))

    def case_in(self, box: Box, readable: bool = False) -> Case | None:
        """None if it is proved that there is none."""
        case = dict(self._search.samples.cases[0])
        for group in self._groups:
            if wanted := tuple((at, box[at]) for at in group if box[at] != self.whole[at]):
                if (part := self._part(wanted, readable)) is None:
                    return None
                names = self._behind(wanted)
                case = {name: value for name, value in case.items() if name not in names} | part
        return case

    def cases(
        self,
        regions: Iterable[Region],
        formula: Callable[[list[Step]], Term],
        shows: Callable[[int, Case], bool],
        readable: bool = False,
    ) -> Iterator[Case]:
        """For each region that has one, a case that `shows` something, given first the region's rows.

        Where the rows all have constants, one case speaks for the region. Else the solver is given the `formula`.
        """
        deadline = monotonic() + self._search.seconds
        for box, rows in regions:
            case = self.case_in(box, readable)
            if case is not None and not shows(rows, case):
                is_even = not any(c.computed for n in members(rows) if (c := self.grid.rows[n].clause))
                demand = not is_even and both(self.term(box), formula(self.grid.steps(rows)))
                case = self._search.case(demand, partial(shows, rows), readable)
            if case is not None:
                yield case
                deadline = monotonic() + self._search.seconds
            elif monotonic() > deadline:
                raise Undecided(f"the rows about it were not all tried in {self._search.seconds:g} seconds")

    def conflicts(self, confirms: Callable[[Case], bool]) -> Iterator[Case]:
        """A case for each two rows that can tie."""

        def formula(steps: list[Step]) -> Term:
            return self._encoding.after(steps)[self.grid.decision.index].conflict

        for box, pair in self.grid.overlaps(self.whole):
            yield from islice(
                self.cases(self.grid.regions(box, pair), formula, lambda _, case: confirms(case), True), 1
            )

    def state_before(self, case: Case) -> State:
        """With all settled that the grid reads."""
        answers = {name: value for name, value in case.items() if name in self._plan.model.inputs}
        state = State(len(self._plan.decisions), read_case(self._evaluator, answers))
        for step in self._steps_before:
            other = self._others.get(step.decisions[0].index)
            if other and other.grid.is_outlined:
                # The engine would try every row of a column of ranges.
                standing = other.grid.steps(other.grid.meeting(other._point(state)))[-1]
                Evaluator(self._plan, self._evaluator.compiler).settle(standing, state)
            else:
                self._evaluator.settle(step, state)
        return state

    def cases_of(self, row: Row) -> Iterator[Case]:
        """A few in which the row holds, and none outranks it."""
        regions = self.grid.regions(shared(row.holds, self.whole), 1 << self.grid.named[row.entry.rule.name])
        with suppress(Undecided):
            yield from islice(self.cases(regions, lambda _: False, lambda *_: True, readable=True), _CASES_A_ROW)

    def term(self, box: Box) -> Term:
        return all_of(self._term(at, bands) for at, bands in enumerate(box))

    def _law_at(self, region: Region) -> Term:
        there = self._encoding.exactly(self.grid, region.rows)
        return either(negated(self.term(region.box)), same_cell(self._cell, there))

    def _term(self, at: int, bands: int) -> Term:
        column = self.grid.columns[at]
        operands = [self._encoding.cells[slot] for slot in column.subject.operands]
        return bands == column.whole or column.term(bands, self._outcomes[at], operands, self._space)

    @cached_property
    def _outcomes(self) -> list[Cell]:
        return [self._reader.computed(column.subject) for column in self.grid.columns]

    @cached_property
    def _inputs(self) -> list[set[str]]:
        """Those behind each column."""
        behind = (
            map(self._plan.decisions.__getitem__, self._plan.ancestry(c.subject.reads)) for c in self.grid.columns
        )
        return [{decision.slot.name for decision in decisions if decision.is_input} for decisions in behind]

    @cached_property
    def _groups(self) -> list[list[int]]:
        """Columns that rest on the same inputs. No group bears on another."""
        groups: list[tuple[list[int], set[str]]] = []
        for at, names in enumerate(self._inputs):
            kin = [group for group in groups if not names.isdisjoint(group[1])]
            joined = [*(other for group, _ in kin for other in group), at], names.union(*(each for _, each in kin))
            groups = [*(group for group in groups if group not in kin), joined]
        return [group for group, _ in groups]

    def _behind(self, wanted: _Wanted) -> set[str]:
        return set[str]().union(*(self._inputs[at] for at, _ in wanted))

    def _part(self, wanted: _Wanted, readable: bool = False) -> Case | None:
        """Answers that put these columns in these bands."""
        if (wanted, readable) not in self._parts:
            names = self._behind(wanted)

            def fits(case: Case) -> bool:
                state = self.state_before(case)
                return all(bands >> self._band(at, state) & 1 for at, bands in wanted)

            case = self._guess(wanted)
            try:
                is_right = case is not None and case.keys() == names and fits(case)
            except KBError:
                is_right = False
            if not is_right:
                case = self._search.case(all_of(self._term(*each) for each in wanted), fits, readable)
            self._parts[wanted, readable] = case and {name: value for name, value in case.items() if name in names}
        return self._parts[wanted, readable]

    def _guess(self, wanted: _Wanted) -> Case | None:
        """Each column's own value as the answer behind it, which is right for an input, and for `lower` of one."""
        case: Case = {}
        for at, bands in wanted:
            if not (valued := bands & self.grid.columns[at].inhabited):
                return None
            case |= dict.fromkeys(self._inputs[at], plain(self.grid.columns[at].example(lowest(valued))))
        return case

    def _point(self, state: State) -> Box:
        return tuple(1 << self._band(at, state) for at in range(len(self.grid.columns)))

    def _band(self, at: int, state: State) -> int:
        column = self.grid.columns[at]
        return column.band_of(*self._evaluator.compiler.valuation(column.subject)(state))

    def _stretches(self, boxes: Iterable[Box]) -> Iterator[Box]:
        """Each box cut apart, where it skips along a column."""
        for box in boxes:
            pieces = [box]
            for at, column in enumerate(self.grid.columns):
                if column.is_ordered and box[at] != self.whole[at] and len(pieces) == 1:
                    sets = [box[at] & (1 << stop) - (1 << start) for start, stop in column.stretches(box[at])]
                    pieces = [
                        (*box[:at], bands, *box[at + 1 :]) for bands in (*sets, box[at] & ~column.valued) if bands
                    ]
            yield from pieces

    def _may_happen(self, box: Box) -> bool:
        try:
            return self.case_in(box) is not None
        except Undecided:
            return True

    def _laws(self) -> Iterator[Term]:
        grid, cell, decision = self.grid, self._cell, self.grid.decision
        yield negated(both(cell.known, cell.conflict))
        yield either(negated(cell.unconcluded), negated(either(cell.known, cell.conflict)))
        if next(grid.overlaps(self.whole), None) is None:
            yield negated(cell.conflict)
        if not self._has_formulas:
            yield self._coverage
        if 0 < len(self._constants) <= _FEW:
            yield any_of(equal(cell.value, self._space.constant(value)) for value in self._constants)
        elif self._constants and decision.type.is_numeric:
            low, high = (self._space.constant(self._constants[end]) for end in (0, -1))
            yield both(cell.value >= low, cell.value <= high)

    @cached_property
    def _coverage(self) -> Term:
        """That the slot has a value, but for the causes that the geometry leaves. With formulas it is a large law."""
        grid, cell = self.grid, self._cell
        if len(self._uncovered) == MOST_GAPS:
            return True
        in_gap = any_of(map(self.term, self._uncovered))
        doubts = [self._term(at, bands) for at, bands in enumerate(shared(grid.doubtful, self.whole)) if bands]
        lacks = ((value, outcome, fault) for value, (outcome, fault) in self._formulas.items())
        doubts += [both(negated(outcome.known), negated(fault)) for value, outcome, fault in lacks if value.has_choice]
        operands = {slot for value in self._formulas for slot in value.operands}
        doubts += [negated(self._encoding.cells[slot].known) for slot in sorted(operands)]
        faults = self.faults.values() if self._formulas else ()
        return both(
            either(cell.known, cell.conflict, in_gap, *doubts, *faults), either(negated(cell.unconcluded), in_gap)
        )

    @cached_property
    def faults(self) -> dict[str, Term]:
        """A row has no fault where it is outranked, so each is judged among the rows that it meets."""
        grid, faults = self.grid, {}
        in_columns = any_of(self._reader.apart(self._reader.computed, c.subject)[1] for c in grid.columns)
        for number, row in enumerate(grid.rows):
            if row.clause is None:
                continue
            name, own = row.clause.rule.name, (self._formulas[value][1] for value in row.clause.computed)
            fault = either(row.entry.condition.can_fault and in_columns, *own)
            with suppress(Undecided):
                if fault is False or self._search.case(both(fault, self.term(row.stands)), lambda _: True) is None:
                    continue
            above = (1 << number) - 1 if len(grid.decisions) == 1 else -1
            rows = 1 << number | (grid.meeting(row.stands) & above if row.clause.rule.row else 0)
            faults[name] = self._encoding.exactly(grid, rows).faults.get(name, False)
        return faults

    @cached_property
    def _formulas(self) -> dict[ir.Expression, tuple[Cell, Term]]:
        """What each comes to, and where it has a fault."""
        formulas = dict.fromkeys(value for clause in self.grid.decision.clauses for value in clause.computed)
        return {value: self._reader.apart(self._reader.computed, value) for value in formulas}

    @cached_property
    def _constants(self) -> list[Any]:
        """All the values that the slot can have, in order; or none, if a row has a formula."""
        decision = self.grid.decision
        values = {clause.constant for clause in decision.clauses}
        return [] if None in values else sorted((values | {decision.default}) - {None})

    @cached_property
    def _giving(self) -> dict[str, list[ir.Clause]]:
        """The clauses that give each constant, by the way that the solver writes it."""
        giving: dict[Any, list[ir.Clause]] = {value: [] for value in self._constants}
        for row in self.grid.rows:
            giving[row.clause.constant if row.clause else self._constants[0]] += [row.entry] if row.clause else []
        return {self._space.constant(value).as_string(): clauses for value, clauses in giving.items()}

    def _lessons(self, solution: Term, case: Case, turn: int) -> list[Term]:
        """Laws that a solution breaks, whose case this is. If it takes too many turns, the whole truth."""
        grid, cell = self.grid, self._cell
        if turn == _MOST_LESSONS:
            return [self._definition]
        law = self._law_at(grid.region_at(self._point(self.state_before(case))))
        if law is True or (law is not False and z3.is_true(solution.eval(law, model_completion=True))):
            return []
        if self._has_formulas and z3.is_false(solution.eval(cell.known, model_completion=True)) and turn > 2:
            return [law, self._coverage]
        if not self._constants or grid.decision.type is BOOLEAN:
            return [law]
        return [law, self._law_of_value(solution.eval(cell.value, model_completion=True))]

    def _law_of_value(self, value: Term) -> Term:
        """Which rows can give it, or that none gives anything near it."""
        cell, constant, default = self._cell, self._space.constant, self.grid.decision.default
        if z3.is_algebraic_value(value):
            return True
        clauses = self._giving.get(value.as_string())
        if clauses is None and self.grid.decision.type.is_numeric:
            at = bisect_left(self._constants, value.as_long() if value.is_int() else value.as_fraction())
            return either(cell.value <= constant(self._constants[at - 1]), cell.value >= constant(self._constants[at]))
        if clauses is None:
            return any_of(cell.value == constant(each) for each in self._constants)
        if default is not None and constant(default).as_string() == value.as_string():
            return True
        holds = (self._reader.truth(clause.condition).yes for clause in clauses)
        return either(negated(cell.known), cell.value != value, *holds)

    @cached_property
    def _definition(self) -> Term:
        return self._law_at(Region(tuple(column.whole for column in self.grid.columns), self.grid.every_row))


def lookups_of(encoding: Encoding, evaluator: Evaluator, search: Search) -> dict[int, Lookup]:
    lookups: dict[int, Lookup] = {}
    for slot, grid in encoding.grids.items():
        lookups[slot] = Lookup(grid, encoding, evaluator, search, lookups)
    return lookups
