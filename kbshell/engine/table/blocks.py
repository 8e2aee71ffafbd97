"""Runs a block of cases through the plan: by columns where it can, and else each distinct case alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from kbshell import model as m
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.plan import Decision, Step
from kbshell.engine.state import Answers, Belief, State
from kbshell.engine.table.columns import Array, Codec, Column, Rows, column_of, distinct_rows, dtype_of
from kbshell.engine.table.conditions import Block, NotVectorised
from kbshell.engine.table.deciding import Decider


class BlockRun:
    """`troubles` holds the conflicts and problems in words, by the case's place in the block."""

    def __init__(self, evaluator: Evaluator, codec: Codec, rows: Rows, answers: dict[int, Column]) -> None:
        self._evaluator = evaluator
        self._answers = answers
        self.block = Block(evaluator.plan, codec, rows)
        self.troubles: dict[int, list[str]] = defaultdict(list)
        self._scratch = State(len(evaluator.plan.decisions), {})
        with np.errstate(all="ignore"):
            for step in evaluator.plan.steps:
                self._settle(step)

    def distinct_answers(self, cases: Array, slots: Iterable[int] | None = None) -> tuple[list[Answers], Array]:
        """The different sets of answers that these cases hold, to all slots or to these, and which one each has."""
        slots = list(self._answers if slots is None else slots)
        samples, kinds = self._distinct(cases, [], slots, [])
        return self._answers_of(samples, slots), kinds

    def _answers_of(self, cases: Array, slots: Iterable[int]) -> list[Answers]:
        given = {slot: self._listed(slot, self._answers[slot], cases) for slot in slots if slot in self._answers}
        return [{slot: pairs[i] for slot, pairs in given.items() if pairs[i][1] > 0} for i in range(len(cases))]

    def _settle(self, step: Step) -> None:
        block, rows = self.block, self.block.rows
        if not step.cyclic:
            decision = step.decisions[0]
            evidence = self._evaluator.evidence(decision) if decision.hypotheses else None
            decider = Decider(decision, block)
            try:
                block.columns[decision.index] = decider.column(self._answers.get(decision.index), evidence)
            except NotVectorised:
                pass
            else:
                if rows.tidied(decider.hard) is not rows.none:
                    self._settle_alone(step, np.flatnonzero(rows.unpack(decider.hard)))
                return
        for decision in step.decisions:
            blank = rows.none if decision.kind is m.Kind.BOOLEAN else np.zeros(rows.count, dtype_of(decision.kind))
            block.columns[decision.index] = Column(blank, rows.none, rows.none)
        self._settle_alone(step, np.arange(rows.count))

    def _settle_alone(self, step: Step, cases: Array) -> None:
        block, state = self.block, self._scratch
        own = [decision.index for decision in step.decisions]
        reads = sorted({read for decision in step.decisions for read in decision.reads}.difference(own))
        believed = [slot for slot in reads if slot in block.log_odds]
        samples, kinds = self._distinct(cases, reads, own, believed)
        known = {slot: self._listed(slot, block.columns[slot], samples) for slot in reads}
        outcomes, beliefs, troubles = [], [], []
        for position, (case, answers) in enumerate(zip(samples, self._answers_of(samples, own), strict=True)):
            state.answers, state.conflicts, state.problems, state.derived = answers, [], [], {}
            for slot in own:
                state.values[slot], state.certainties[slot] = None, 0.0
            for slot, pairs in known.items():
                state.values[slot], state.certainties[slot] = pairs[position]
            for slot in believed:
                log_odds = {value: float(column[case]) for value, column in block.log_odds[slot].items()}
                state.beliefs[slot] = Belief(log_odds, True)
            self._evaluator.settle(step, state)
            outcomes.append([(state.values[slot], state.certainties[slot]) for slot in own])
            beliefs.append([state.beliefs.get(slot) for slot in own])
            troubles.append([str(trouble) for trouble in (*state.conflicts, *state.problems)])
        for position, decision in enumerate(step.decisions):
            self._patch(decision, cases, kinds, [outcome[position] for outcome in outcomes])
            if decision.hypotheses and decision.index not in block.log_odds:
                block.log_odds[decision.index] = _stacked([belief[position] for belief in beliefs], kinds)
        troubled = np.array(list(map(bool, troubles)))[kinds]
        for case, kind in zip(cases[troubled].tolist(), kinds[troubled].tolist(), strict=True):
            self.troubles[case] += troubles[kind]

    def _distinct(self, cases: Array, reads: list[int], own: list[int], believed: list[int]) -> tuple[Array, Array]:
        """One of each kind of case that a step can tell apart, and the kind of every case."""
        block, rows = self.block, self.block.rows
        columns = [(slot, block.columns[slot]) for slot in reads]
        columns += [(slot, self._answers[slot]) for slot in own if slot in self._answers]
        parts = [part for slot, column in columns for part in (self._unpacked(slot, column), column.certainties(rows))]
        parts += [log_odds for slot in believed for log_odds in block.log_odds[slot].values()]
        traits = np.zeros((len(cases), len(parts) + 1))
        for position, part in enumerate(parts):
            traits[:, position] = part[cases]
        samples, kinds = distinct_rows(traits)
        return cases[samples], kinds

    def _unpacked(self, slot: int, column: Column) -> Array:
        is_boolean = self.block.plan.decisions[slot].kind is m.Kind.BOOLEAN
        return self.block.rows.unpack(column.values) if is_boolean else column.values

    def _listed(self, slot: int, column: Column, cases: Array) -> list[tuple[Any, float]]:
        """The value and certainty of each case, as the evaluator holds them."""
        block, kind = self.block, self.block.plan.decisions[slot].kind
        certainties = column.certainties(block.rows)[cases]
        known = np.ones(len(cases), bool) if kind is None else certainties > 0
        values = block.codec.decode_all(kind, self._unpacked(slot, column)[cases], known)
        return list(zip(values, certainties.tolist(), strict=True))

    def _patch(self, decision: Decision, cases: Array, kinds: Array, outcomes: list[tuple[Any, float]]) -> None:
        block, rows = self.block, self.block.rows
        column = block.columns[decision.index]
        values = self._unpacked(decision.index, column).astype(dtype_of(decision.kind))
        certainties = column.certainties(rows).copy()
        values[cases] = block.codec.encode_all(decision.kind, [value for value, _ in outcomes])[kinds]
        certainties[cases] = np.array([certainty for _, certainty in outcomes])[kinds]
        block.columns[decision.index] = column_of(decision.kind, values, certainties, rows)


def _stacked(beliefs: list[Any], kinds: Array) -> dict[m.Scalar, Array]:
    return {value: np.array([belief.log_odds[value] for belief in beliefs])[kinds] for value in beliefs[0].log_odds}
