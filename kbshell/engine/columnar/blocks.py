"""Runs a block of cases through the plan: by columns where it can, and else each distinct case on the reference."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np

from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.engine.columnar.columns import (
    EVERY_ROW,
    Array,
    At,
    Bounded,
    Codec,
    Rows,
    SlotColumn,
    distinct_rows,
    placed,
)
from kbshell.engine.columnar.conditions import Block
from kbshell.engine.columnar.deciding import Decider
from kbshell.engine.columnar.expressions import NotVectorised
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers, Bounds, Conflict, Problem, Source, State


class BlockRun:
    """`troubles` holds the conflicts and problems, by the case's place in the block.

    If it `keeps_record`, it serves as the `Cases` from which missing answers are worked out.
    """

    def __init__(
        self, evaluator: Evaluator, codec: Codec, rows: Rows, answers: dict[int, SlotColumn], keeps_record: bool = False
    ) -> None:
        self._evaluator = evaluator
        self._answers = answers
        self._rows = rows
        self._keeps_record = keeps_record
        self._fates: dict[int, list[tuple[Clause, int, int]]] = defaultdict(list)
        self._informed: dict[int, int] = defaultdict(int)
        self.block = Block(evaluator, codec, rows)
        self.troubles: dict[int, list[Conflict | Problem]] = defaultdict(list)

    def finished(self) -> Self:
        plan = self._evaluator.plan
        unread, goals = list(map(len, plan.readers)), set(plan.goal_slots)
        with np.errstate(all="ignore"):
            for step in chain.from_iterable(plan.levels):
                self.settle(step)
                # Memory that is used again is much quicker than new memory.
                for read in () if self._keeps_record else (read for d in step.decisions for read in d.reads):
                    unread[read] -= 1
                    if not unread[read] and read not in goals:
                        del self.block.columns[read]
        return self

    def known(self, slot: int) -> int:
        return self.block.columns[slot].known

    def undecided(self, slot: int) -> int:
        column = self.block.columns[slot]
        return self._rows.all ^ (column.known | column.inapplicable | column.unconcluded | column.troubled)

    def uninformed(self, slot: int) -> int:
        return self._rows.all ^ self._informed[slot]

    def bands(self, node: ir.Condition) -> tuple[int, int]:
        with np.errstate(all="ignore"):
            truth = self.block.truth(node)
        return truth.firm, truth.no

    def fates(self, decision: Decision) -> list[tuple[Clause, int, int]]:
        return self._fates[decision.index]

    def distinct_answers(self, slots: Iterable[int]) -> tuple[list[Answers], Array]:
        """The different sets of answers to these slots that the cases hold, and which one each has."""
        samples, kinds = distinct_rows(self._traits(slots), self._rows.count)
        return self._answers_at(samples, slots), kinds

    def _traits(self, slots: Iterable[int]) -> list[Any]:
        answers = [self._answers[slot] for slot in slots if slot in self._answers]
        return [part for column in answers for part in (column.encoded(self._rows), column.certainties(self._rows))]

    def _answers_at(self, samples: Array, slots: Iterable[int]) -> list[Answers]:
        found: list[Answers] = [{} for _ in samples]
        for slot in filter(self._answers.__contains__, slots):
            encoded, certainties = (trait[samples] for trait in self._traits([slot]))
            values = self.block.codec.decode_all(encoded, self.block.plan.decisions[slot].type)
            for answers, value, certainty in zip(found, values, certainties.tolist(), strict=True):
                answers.update({slot: (value, certainty)} if certainty > 0 else {})
        return found

    def settle(self, step: Step) -> None:
        try:
            hard = self._settle_cycle(step) if step.cyclic else self._settle_one(step.decisions[0])
        except NotVectorised:
            self._blank(step)
            hard = self._rows.all
        if hard or not self._rows.count:
            self._settle_by_reference(step, hard)

    def _settle_one(self, decision: Decision) -> int:
        grades = self._keeps_record or bool(self.block.plan.readers[decision.index])
        decider = Decider(decision, self.block, grades=grades, keeps_fates=self._keeps_record)
        self.block.columns[decision.index] = decider.column(self._answers.get(decision.index))
        self._note(decision, decider)
        return decider.hard

    def _settle_cycle(self, step: Step) -> int:
        """Each round uses only what earlier ones found, and a case keeps the first value that it gets."""
        columns, rows, own = self.block.columns, self._rows, {decision.index for decision in step.decisions}
        self._blank(step)
        hard, has_news = 0, True
        while has_news:
            deciders = {decision: Decider(decision, self.block, cyclic=True) for decision in step.decisions}
            fresh = {d: decider.column(self._answers.get(d.index)) for d, decider in deciders.items()}
            has_news = False
            for decision, new in fresh.items():
                old, hard = columns[decision.index], hard | deciders[decision].hard
                if news := new.known & ~(old.known | hard):
                    at, has_news = rows.at(news), True
                    columns[decision.index] = self._patched(
                        decision, at, new.encoded(rows)[at], new.certainties(rows)[at]
                    )
            self.block.forget(own)
        for decision, decider in deciders.items():
            column, last, answer = columns[decision.index], fresh[decision], self._answers.get(decision.index)
            column.inapplicable, column.unconcluded = (
                last.inapplicable & ~column.known,
                last.unconcluded & ~column.known,
            )
            is_given = answer.known if answer and decision.ask_if is ir.ALWAYS else 0
            hard |= decider.dissent(column, column.known & ~is_given)
            self._note(decision, decider)
        return hard

    def _note(self, decision: Decision, decider: Decider) -> None:
        if self._keeps_record:
            self._fates[decision.index], self._informed[decision.index] = decider.fates, decider.informed

    def _blank(self, step: Step) -> None:
        for decision in step.decisions:
            blank = placed(decision.type, self._rows.count, [])
            self.block.columns[decision.index] = SlotColumn.of(
                decision.type, blank, np.zeros(self._rows.count, bool), self._rows
            )
            if decision.hypotheses:
                self.block.log_odds[decision.index] = {h.value: np.zeros(self._rows.count) for h in decision.hypotheses}
        self.block.forget({decision.index for decision in step.decisions} if step.cyclic else set())

    def _settle_by_reference(self, step: Step, cases: int) -> None:
        at, own = self._rows.at(cases), [decision.index for decision in step.decisions]
        reads = sorted({read for decision in step.decisions for read in decision.reads}.difference(own))
        states, samples, kinds = self.block.readings(reads, at, *self._traits(own))
        records = []
        for state, answers in zip(states, self._answers_at(samples, own), strict=True):
            state.answers = answers
            for slot in own:
                state.values[slot], state.certainties[slot] = None, 0.0
            self._evaluator.settle(step, state)
            records.append(_part_of(state, own))
        for decision in step.decisions:
            self._take_over(decision, records, cases, kinds)
        troubles = [[*record.conflicts, *record.problems] for record in records]
        troubled = np.array(list(map(bool, troubles)), bool)[kinds]
        for case, kind in zip(
            np.arange(self._rows.count)[at][troubled].tolist(), kinds[troubled].tolist(), strict=True
        ):
            self.troubles[case] += troubles[kind]
        self.block.forget(set(own) if step.cyclic else set())

    def _take_over(self, decision: Decision, records: list[State], cases: int, kinds: Array) -> None:
        """Puts what the reference found for each kind of case in the place of what the columns gave."""
        block, rows, slot, at = self.block, self._rows, decision.index, self._rows.at(cases)

        def where(flags: Iterable[bool]) -> int:
            return rows.pack(np.fromiter(flags, bool)[kinds], at)

        verdicts, bounded = [record.verdicts[slot] for record in records], block.columns[slot].bounded
        certainties = np.array([verdict.certainty for verdict in verdicts], float)[kinds]
        values = block.codec.encode_all([verdict.value for verdict in verdicts], decision.type)[kinds]
        column = block.columns[slot] = self._patched(decision, at, values, certainties)
        column.troubled = where(verdict.source in (Source.CONFLICT, Source.FAULT) for verdict in verdicts)
        if decision.bounds_are_tested:
            column.bounded = self._rebounded(
                decision, bounded, [record.bounds.get(slot) for record in records], cases, kinds
            )
        for value, odds in block.log_odds.get(slot, {}).items():
            odds[at] = np.array([record.beliefs[slot].log_odds[value] for record in records], float)[kinds]
        if not self._keeps_record:
            return
        if decision.hypotheses:
            self._informed[slot] = self._informed[slot] & ~cases | where(r.beliefs[slot].informed for r in records)
        fates = {clause: (fired & ~cases, opened & ~cases) for clause, fired, opened in self._fates[slot]}
        standing = [{(firing.clause, firing.certainty > 0) for firing in record.firings[slot]} for record in records]
        for clause, fires in set().union(*standing):
            (fired, opened), found = fates.get(clause, (0, 0)), where((clause, fires) in each for each in standing)
            fates[clause] = (fired | found, opened) if fires else (fired, opened | found)
        self._fates[slot] = [(c, *fates[c]) for c in sorted(fates, key=lambda clause: clause.rank, reverse=True)]

    def _rebounded(
        self, decision: Decision, old: Bounded | None, found: list[Bounds | None], cases: int, kinds: Array
    ) -> Bounded:
        rows, at, held_as = self._rows, self._rows.at(cases), decision.type
        old = old or Bounded(0, placed(held_as, rows.count, []), placed(held_as, rows.count, []), np.ones(rows.count))
        new = [bounds or Bounds(0, 0) for bounds in found]
        low, high = (
            placed(held_as, rows.count, [(EVERY_ROW, was), (at, self.block.codec.encode_all(now, held_as)[kinds])])
            for was, now in ((old.low, [each.low for each in new]), (old.high, [each.high for each in new]))
        )
        old.certainty[at] = np.array([each.certainty for each in new])[kinds]
        has_bounds = rows.pack(np.array([bounds is not None for bounds in found], bool)[kinds], at)
        return Bounded(old.cases & ~cases | has_bounds, low, high, old.certainty)

    def _patched(self, decision: Decision, at: At, values: Any, certainties: Array) -> SlotColumn:
        old, rows = self.block.columns[decision.index], self._rows
        merged = old.certainties(rows)
        merged[at] = certainties
        values = placed(decision.type, rows.count, [(EVERY_ROW, old.encoded(rows)), (at, values)])
        return SlotColumn.of(decision.type, values, merged, rows)


def _part_of(state: State, slots: list[int]) -> State:
    """What a state, which is about to be used again, has on record for these slots."""
    part = State(0, {})
    part.conflicts, part.problems, part.bounds = state.conflicts, state.problems, state.bounds
    for slot in slots:
        part.verdicts[slot], part.firings[slot] = state.verdicts[slot], state.firings[slot]
        part.beliefs.update({slot: state.beliefs[slot]} if slot in state.beliefs else {})
    return part
