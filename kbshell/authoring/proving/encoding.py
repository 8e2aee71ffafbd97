"""A whole plan as terms: a cell for each slot."""

from collections import ChainMap
from copy import copy
from dataclasses import replace
from hashlib import sha256

import z3

from kbshell.authoring.proving.cells import Bounds, Cell, blank, sure
from kbshell.authoring.proving.conditions import Inexact, Reader
from kbshell.authoring.proving.deciding import Decider
from kbshell.authoring.proving.edits import edited_rows
from kbshell.authoring.proving.grids import Grid, Row, grid_of
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, choose, either, equal, negated, unknown_function
from kbshell.authoring.proving.space import Space
from kbshell.authoring.proving.texts import sort_of
from kbshell.core.ir import Decision, Step
from kbshell.core.plan import Plan

_MOST_UNROLLED_CLAUSES = 5000


class Encoding:
    """`inexact` gives, for each slot that had to be left free, what could not be encoded.

    The cell of a slot with a long grid is free too, but for what its `Lookup` says of it, and for being like that of
    the `earlier` base where no edited row stands. `edits` are those rows, of that base and of this.
    """

    def __init__(self, plan: Plan, space: Space, earlier: "Encoding | None" = None) -> None:
        self.plan = plan
        self._space = space
        self.cells: dict[int, Cell] = {}
        self.inexact: dict[int, str] = {}
        self.grids: dict[int, Grid] = {}
        self.edits: list[tuple[list[Row], list[Row]]] = []
        self.reader = Reader(space, self.cells)
        self._decider = Decider(space, self.reader, cyclic=False)
        for step in plan.steps:
            if grid := self._grid(step):
                self.grids[grid.decision.index] = grid
            if grid and grid.is_outlined:
                self.cells[grid.decision.index] = self._outlined(grid, earlier)
            else:
                self.cells |= self.settled(step)
        for name, answered in space.answered.items():
            if answered is not True and not space.partial and name in plan.model.inputs:
                # As in a consultation, a question may go unasked only where its own rules have settled it.
                space.laws += [
                    either(answered, _is_settled(self.cells[slot]), self.cells[slot].barred)
                    for slot in plan.slots[name]
                ]

    def settled(self, step: Step) -> dict[int, Cell]:
        """The cells of a step of the plan, or of a variant of one."""
        try:
            if any(self.plan.decisions[slot].attribute is None for slot in (*_reads(step), step.decisions[0].index)):
                raise Inexact("relations")
            return self._unrolled(step) if step.cyclic else {d.index: self._decider.cell(d) for d in step.decisions}
        except Inexact as inexact:
            self.inexact |= {decision.index: str(inexact) for decision in step.decisions}
            return self._left_free(step)

    def after(self, steps: list[Step]) -> dict[int, Cell]:
        """The cells of the last of these variants of steps, each of which reads those before it."""
        other = self
        for step in steps[:-1]:
            other = other._with(other.settled(step))
        return other.settled(steps[-1])

    def exactly(self, grid: Grid, rows: int) -> Cell:
        """The slot's cell wherever only these rows count."""
        return self.after(grid.steps(rows))[grid.decision.index]

    def if_unknown(self, slot: int) -> dict[int, Cell]:
        """The cells as they would be if this slot were merely unknown where no rule concludes it."""
        other = self._with({slot: replace(self.cells[slot], unconcluded=False)})
        downstream = self.plan.descendants(self.plan.readers[slot]) - {slot}
        for step in (step for step in self.plan.steps if all(d.index in downstream for d in step.decisions)):
            other.cells |= other.settled(step)
        return other.cells

    def _with(self, cells: dict[int, Cell]) -> "Encoding":
        other = copy(self)
        other.cells = self.cells | cells
        other._decider = Decider(self._space, Reader(self._space, other.cells), cyclic=False)
        return other

    def _grid(self, step: Step) -> Grid | None:
        """A grid knows of no degrees of certainty, and of no bounds."""
        decision = step.decisions[0]
        grid = None if step.cyclic or decision.attribute is None else grid_of(self.plan, decision)
        if grid is None or any(winner.index not in self.grids for winner in grid.decisions[:-1]):
            return None
        cells = [self.cells[slot] for slot in grid.reads]
        return grid if all(cell.certainty is None and cell.bounds is None for cell in cells) else None

    def _outlined(self, grid: Grid, earlier: "Encoding | None") -> Cell:
        decision = grid.decision
        is_whole = all(type(value) is int for value in (decision.default or 0, *(c.constant for c in decision.clauses)))
        value = z3.FreshInt() if is_whole and decision.type.is_numeric else z3.FreshConst(sort_of(decision.type))
        unconcluded = decision.may_be_unconcluded and z3.FreshBool()
        cell = Cell(z3.FreshBool(), value, unconcluded=unconcluded, conflict=z3.FreshBool())
        twin = earlier and earlier.grids.get(earlier.plan.index.get(decision.slot, -1))
        if not (earlier and twin and twin.is_outlined and (edits := edited_rows(twin, grid))):
            return cell
        self.edits.append(edits)
        theirs, ours = earlier._read_by(twin), self._read_by(grid)
        sides = zip((earlier, self), edits, strict=True)
        untouched = both(
            all_of(same_cell(theirs[key], ours[key]) for key in ours if key in theirs),
            all_of(side.reader.truth(row.entry.condition).no for side, rows in sides for row in rows),
        )
        before = earlier.cells[twin.decision.index]
        if untouched is True:
            return before
        self._space.laws.append(either(negated(untouched), same_cell(before, cell)))
        return cell

    def _read_by(self, grid: Grid) -> dict[object, Cell]:
        decisions = (self.plan.decisions[slot] for slot in grid.reads)
        return {(decision.slot, decision.type.sort == "Bool"): self.cells[decision.index] for decision in decisions}

    def _unrolled(self, step: Step) -> dict[int, Cell]:
        """Each round settles a slot or is the last, so there are at most as many rounds as slots."""
        if len(step.decisions) * sum(len(decision.clauses) for decision in step.decisions) > _MOST_UNROLLED_CLAUSES:
            raise Inexact("a long cycle")
        cells = {decision.index: Cell(False, blank(decision.type)) for decision in step.decisions}
        for _ in step.decisions:
            cells = {slot: _kept_if_settled(cells[slot], fresh) for slot, fresh in self._round(step, cells).items()}
        final = self._round(step, cells)
        return {d.index: _with_late_dissent(d, cells[d.index], final[d.index]) for d in step.decisions}

    def _round(self, step: Step, earlier: dict[int, Cell]) -> dict[int, Cell]:
        reader = Reader(self._space, ChainMap(earlier, self.cells))
        decider = Decider(self._space, reader, cyclic=True)
        return {decision.index: decider.cell(decision) for decision in step.decisions}

    def _left_free(self, step: Step) -> dict[int, Cell]:
        """Cells that are only known to follow from the step's text and what it reads, so that two alike still agree."""
        model, space = self.plan.model, self._space
        own = {decision.index: decision for decision in step.decisions}
        names = {decision.slot.name for decision in step.decisions}
        text: list[object] = [model.groups, [row for row in model.rows if row.relation in names]]
        text += [(relation, relation.loaded) for relation in model.relations if relation.name in names]
        text += [(d.slot, d.attribute, d.fact, [c.rule for c in d.clauses]) for d in own.values()]
        text += [hypothesis for hypothesis in model.hypotheses if hypothesis.attribute in names]
        digest = sha256(ascii(text).encode()).hexdigest()
        arguments = [term for slot in _reads(step) if slot not in own for term in self.cells[slot].terms]
        for decision in (decision for decision in own.values() if decision.is_input):
            arguments += [space.answered[decision.slot.name], space.values.get(decision.slot, False)]

        def free_cell(decision: Decision) -> Cell:
            def free(part: object, sort: Term = z3.BoolSort()) -> Term:  # noqa: B008
                return unknown_function(ascii((digest, decision.slot, part)), sort, *arguments)

            known, ends = free("known"), (free(end, z3.RealSort()) for end in ("low", "high", "sure"))
            return Cell(
                known,
                free("value", sort_of(decision.type)),
                free("certainty", z3.RealSort()),
                decision.may_be_inapplicable and both(negated(known), free("barred")),
                decision.may_be_unconcluded and both(negated(known), free("unconcluded")),
                Bounds(both(negated(known), free("bounded")), *ends) if decision.bounds_are_tested else None,
                log_odds={h.value: free(("odds", h.value), z3.RealSort()) for h in decision.hypotheses},
            )

        return {slot: free_cell(decision) for slot, decision in own.items()}


def differ(a: Cell, b: Cell) -> Term:
    """Where two cells differ in having a value, in the value, or in its certainty."""
    same = both(equal(a.value, b.value), equal(sure(a.certainty), sure(b.certainty)))
    return either(negated(equal(a.known, b.known)), both(a.known, negated(same)))


def same_cell(a: Cell, b: Cell) -> Term:
    """Where no reader could tell them apart."""
    lacks = (equal(getattr(a, name), getattr(b, name)) for name in ("conflict", "barred", "unconcluded"))
    return both(negated(differ(a, b)), *lacks)


def _reads(step: Step) -> list[int]:
    return list(dict.fromkeys(slot for decision in step.decisions for slot in decision.reads))


def _is_settled(cell: Cell) -> Term:
    return either(cell.known, cell.conflict, cell.spoilt_total)


def _kept_if_settled(old: Cell, new: Cell) -> Cell:
    settled = _is_settled(old)
    if settled is False:
        return new
    doubted = old.certainty is not None or new.certainty is not None
    kept = replace(new, certainty=choose(settled, sure(old.certainty), sure(new.certainty)) if doubted else None)
    for name in ("known", "value", "conflict", "spoilt_total"):
        setattr(kept, name, choose(settled, getattr(old, name), getattr(new, name)))
    for name in ("fired", "reached", "decides"):
        setattr(
            kept,
            name,
            {key: choose(settled, term, getattr(new, name)[key]) for key, term in getattr(old, name).items()},
        )
    return kept


def _with_late_dissent(decision: Decision, cell: Cell, final: Cell) -> Cell:
    dissent = not decision.is_total and any_of(
        both(fires, negated(cell.fired[clause]), cell.reached[clause], negated(equal(final.given[clause], cell.value)))
        for clause, fires in final.fired.items()
    )
    conflict = either(cell.conflict, both(cell.known, dissent))
    barred, unconcluded = (both(negated(_is_settled(cell)), lack) for lack in (final.barred, final.unconcluded))
    cell = replace(cell, barred=barred, unconcluded=unconcluded)
    return replace(cell, conflict=conflict, fired=final.fired, faults=final.faults, log_odds=final.log_odds)
