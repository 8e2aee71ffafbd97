"""Runs a block of cases with lists. Each list's things are a block of their own, made once its length is decided."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kbshell.core.ir import Decision
from kbshell.core.lists.aggregates import Fold
from kbshell.core.lists.plan import ListPlan
from kbshell.engine.columnar.blocks import BlockRun
from kbshell.engine.columnar.columns import EVERY_ROW, Array, At, Codec, Rows, SlotColumn, placed
from kbshell.engine.columnar.conditions import Block
from kbshell.engine.columnar.inputs import Given, columns_of
from kbshell.engine.columnar.ratios import Ratios
from kbshell.engine.lists.columnar.folds import Folded, Groups, folded
from kbshell.engine.lists.columnar.pairs import Pairing, Side
from kbshell.engine.lists.unrolling import named_for
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Conflict, Problem
from kbshell.paths import CASE


class Sheet(NamedTuple):
    """What is given of one owner's things. `parents` are rows of the sheet above, and never fall."""

    answers: dict[int, Given]
    parents: Array


class ListRun:
    """`runs` has the rows of each owner. `origins` are those rows in its sheet, or in the table that fills it."""

    def __init__(
        self, plan: ListPlan, evaluator: Evaluator, codec: Codec, sheets: dict[str, Sheet], keeps_record: bool
    ) -> None:
        self.plan, self._evaluator, self._codec = plan, evaluator, codec
        self._sheets, self._keeps_record = sheets, keeps_record
        self.runs: dict[str, BlockRun] = {}
        self.origins: dict[str, At] = {}
        self._groups: dict[tuple[str, str], Groups] = {}
        self._start(CASE, EVERY_ROW, len(sheets[CASE].parents))
        with np.errstate(all="ignore"):
            for owner, step in plan.schedule:
                run = self.runs[owner]
                self._take(run.block, owner, (read for d in step.decisions for read in plan.outer_reads(d)))
                if fold := plan.folds.get((first := step.decisions[0]).index):
                    run.block.columns[first.index] = self._fold(first, fold, owner).column(first, run.block)
                else:
                    run.settle(step)
                for decision in (each for each in step.decisions if each.slot.name in plan.written.lists):
                    self._open(decision, owner)

    def groups(self, inner: str, outer: str) -> Groups:
        """The things of a list, by the things of one that contains it or is it."""
        if (inner, outer) not in self._groups:
            above, count = self.plan.lists.owner(inner), self.runs[outer].block.rows.count
            parents = (
                np.arange(count)
                if inner == outer
                else self.groups(above, outer).parents[self._groups[inner, above].parents]
            )
            self._groups[inner, outer] = Groups(parents, count)
        return self._groups[inner, outer]

    def troubles(self) -> Iterator[tuple[str, int, Conflict | Problem]]:
        """Each with its owner and its row, and with paths in the place of names."""
        lists, attributes = self.plan.lists, self.plan.written.attribute
        for owner, run in self.runs.items():
            for row, troubles in run.troubles.items():
                path = self.path(owner, row)
                for each in troubles:
                    if isinstance(each, Conflict):
                        rules = tuple(named_for(rule, path) for rule in each.rules)
                        yield owner, row, replace(each, attribute=self.cell(each.attribute, row), rules=rules)
                    else:
                        is_of_cell = (
                            each.rule in attributes
                            and each.rule not in self.plan.model.rule
                            and lists.owner(each.rule) == owner
                        )
                        yield (
                            owner,
                            row,
                            replace(each, rule=self.cell(each.rule, row) if is_of_cell else named_for(each.rule, path)),
                        )

    def cell(self, name: str, row: int) -> str:
        """The path to an attribute of the thing in this row."""
        owner = self.plan.lists.owner(name)
        return f"{self.path(owner, row)}.{self.plan.lists.local(name)}" if owner else name

    def path(self, owner: str, row: int) -> str:
        if not owner:
            return ""
        groups = self._groups[owner, self.plan.lists.owner(owner)]
        start = int(groups.starts[parent := int(groups.parents[row])])
        label: object = row - start + 1
        if (flag := self.plan.layout.flags.get(owner)) and not self._present(flag)[start : row + 1].all():
            label = f"row {np.asarray(self.origins[owner])[row]}"
        return f"{self.cell(owner, parent)}[{label}]"

    def _present(self, name: str) -> Array:
        block = self.runs[self.plan.lists.owner(name)].block
        return block.rows.unpack(block.columns[self.plan.slot(name)].values)

    def _start(self, owner: str, origins: At, count: int) -> None:
        rows, self.origins[owner] = Rows(count), origins
        answers = columns_of(self._sheets[owner].answers, origins, self.plan, rows) if owner in self._sheets else {}
        self.runs[owner] = BlockRun(self._evaluator, self._codec, rows, answers, self._keeps_record)

    def _open(self, length: Decision, owner: str) -> None:
        plan, listed, block = self.plan, length.slot.name, self.runs[owner].block
        rows = block.rows
        origins: At = EVERY_ROW
        if plan.is_filled(listed):
            standing = [rows.unpack(rows.all ^ block.truth(clause.condition).no) for clause in length.clauses]
            parents, at = np.nonzero(np.array(standing, bool).reshape(len(standing), rows.count).T)
            origins = np.array([clause.rule.row.number for clause in length.clauses if clause.rule.row], np.int64)[at]
        else:
            parents, column = self._sheets[listed].parents, block.columns[length.index]
            if length.otherwise is not None or column.known != rows.all or self.origins[owner] is not EVERY_ROW:
                places = np.full(len(self._sheets[owner].parents), -1)
                places[self.origins[owner]] = np.where(
                    rows.unpack(column.known) & (column.values > 0), np.arange(rows.count), -1
                )
                origins = np.flatnonzero(places[parents] >= 0)
                parents = places[parents[origins]]
        groups = self._groups[listed, owner] = Groups(parents, rows.count)
        self._start(listed, origins, len(parents))
        if (position := plan.slot(plan.layout.positions[listed])) in plan.used:
            numbers = origins if plan.is_filled(listed) else np.arange(len(parents)) - groups.starts[parents] + 1
            inner = self.runs[listed].block
            inner.columns[position] = SlotColumn(Ratios.of_integers(numbers), inner.rows.all)

    def _take(self, block: Block, owner: str, slots: Iterable[int]) -> None:
        """Gives each thing what it reads of those around it."""
        for slot in slots:
            if (holder := self.plan.owners[slot]) != owner and slot not in block.columns:
                _copy(self.runs[holder].block, slot, self.groups(owner, holder).parents, block, slot)

    def _fold(self, decision: Decision, fold: Fold, owner: str) -> Folded:
        plan, members = self.plan, fold.lists[-1]
        container = plan.lists.owner(fold.lists[0])
        is_whole = np.ones(self.runs[container].block.rows.count, bool)
        for listed in (each for each in fold.lists if not plan.is_filled(each)):
            block = self.runs[above := plan.lists.owner(listed)].block
            if unknown := block.rows.all ^ block.columns[plan.slot(listed)].known:
                is_whole &= ~self.groups(above, container).any(block.rows.unpack(unknown))
        if owner == container:
            return folded(decision, fold, self.runs[members].block, self.groups(members, owner), is_whole, None)
        return self._fold_pairs(decision, fold, owner, is_whole)

    def _fold_pairs(self, decision: Decision, fold: Fold, owner: str, is_whole: Array) -> Folded:
        plan, members, container = self.plan, fold.lists[-1], self.plan.lists.owner(fold.lists[0])
        copies, step = plan.pair_steps(fold)
        assert step
        first = Side(self.runs[owner].block, plan.outer_reads(decision), self.groups(owner, container).parents)
        seconds = Block(self._evaluator, self._codec, self.runs[members].block.rows)
        for copy in copies:
            holder = plan.owners[source := copy.reads[0]]
            _copy(self.runs[holder].block, source, self.groups(members, holder).parents, seconds, copy.index)
        second = Side(seconds, [copy.index for copy in copies], self.groups(members, container).parents)
        pairing = Pairing(step.decisions[0], first, second)
        is_whole, pieces = is_whole[first.containers[pairing.samples]], []
        troubles: dict[int, list[Conflict | Problem]] = defaultdict(list)
        for batch in pairing.batches():
            run = BlockRun(self._evaluator, self._codec, Rows(len(batch.groups)), {})
            for side, at in ((first, batch.firsts), (second, batch.seconds)):
                for slot in side.slots:
                    _copy(side.block, slot, at, run.block, slot)
            run.settle(step)
            groups = Groups(batch.groups, len(is_whole[batch.span]))
            pieces.append((batch.span, folded(decision, fold, run.block, groups, is_whole[batch.span], batch.weights)))
            for pair, found in run.troubles.items():
                troubles[batch.span.start + int(batch.groups[pair])] += found
        for row in np.flatnonzero(np.isin(pairing.kinds, list(troubles))).tolist():
            self.runs[owner].troubles[row] += set(troubles[pairing.kinds[row]])
        return _gathered(decision, pieces, len(is_whole), pairing.kinds)


def _copy(source: Block, slot: int, at: Array, block: Block, into: int) -> None:
    block.columns[into] = source.columns[slot].taken(at, source.rows, block.rows)
    if slot in source.log_odds:
        block.log_odds[into] = {value: odds[at] for value, odds in source.log_odds[slot].items()}


def _gathered(decision: Decision, pieces: list[tuple[slice, Folded]], count: int, kinds: Array) -> Folded:
    """From the folds of each span of kinds, that of each thing."""

    def encoded(parts: Iterable[tuple[At, Any]]) -> Any:
        return placed(decision.type, count, list(parts))[kinds]

    values = encoded((span, piece.values) for span, piece in pieces)
    certainties = np.concatenate([piece.certainties for _, piece in pieces])[kinds]
    if not (bounded := [(span, piece.bounds) for span, piece in pieces if piece.bounds]):
        return Folded(values, certainties)
    sureness = np.ones(count)
    for span, bounds in bounded:
        sureness[span] = bounds[2]
    low, high = (encoded((span, bounds[end]) for span, bounds in bounded) for end in (0, 1))
    return Folded(values, certainties, (low, high, sureness[kinds]))
