"""The ranks of `engine.deciding` over a block of cases.

Only the plain outcomes are worked out here. Cases with a tie, a fault or rival formulas are left to be run alone.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from kbshell import model as m
from kbshell.engine.bayes import Evidence
from kbshell.engine.plan import Clause, Decision
from kbshell.engine.state import FIRING_THRESHOLD, HAIR
from kbshell.engine.table import arithmetic
from kbshell.engine.table.bayes import log_odds_in
from kbshell.engine.table.columns import Bits, Column, Crisp, Floats, Rows, dtype_of
from kbshell.engine.table.conditions import Block, NotVectorised


@dataclass(slots=True)
class _Voice:
    """Cases in which something gives a value: a constant, or else `values`. `certainty` is None for 1."""

    cases: Bits
    constant: m.Scalar | None = None
    values: Any = None
    certainty: Any = None


class _Silence:
    """The cases in which open rules silence each value."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.some = self._total = rows.none
        self._spared: dict[m.Scalar | None, Bits] = {}

    def add(self, constant: m.Scalar | None, opened: Bits) -> None:
        rows = self._rows
        if opened is rows.none:
            return
        spared = self._spared.get(constant, rows.none)
        rivalled = opened if constant is None else rows.both(opened, rows.without(self.some, spared))
        self._total = rows.either(self._total, rivalled)
        self._spared[constant] = rows.either(spared, opened)
        self.some = rows.either(self.some, opened)

    def of(self, constant: m.Scalar | None) -> Bits:
        if constant is None or constant not in self._spared:
            return self.some
        return self._rows.either(self._total, self._rows.without(self.some, self._spared[constant]))


class Decider:
    """Decides one slot. Afterwards `hard` holds the cases for which its column is not to be trusted."""

    def __init__(self, decision: Decision, block: Block) -> None:
        self._decision = decision
        self._block = block
        self._rows = rows = block.rows
        self._pending = rows.all
        self._silence = _Silence(rows)
        self._heard: list[_Voice] = []
        self.hard = rows.none

    def column(self, answer: Column | None, evidence: Evidence | None) -> Column:
        decision, block, rows = self._decision, self._block, self._rows
        if decision.attribute is None:
            raise NotVectorised
        block.faults = rows.none
        barred = rows.none if decision.ask_if is None else self._bands(block.truth(decision.ask_if))[1]
        informed = rows.none
        if evidence:
            log_odds, informed = log_odds_in(block, evidence)
            block.log_odds[decision.index] = dict(zip(evidence.values, log_odds, strict=True))
        self.hard = block.faults
        if decision.fact is not None:
            self._hear(_Voice(rows.all, decision.fact))
        elif answer:
            self._hear(_Voice(rows.without(answer.known, barred), None, answer.values, answer.certainty))
        if decision.is_total:
            self._add_up()
        else:
            for _, clauses in groupby(decision.clauses, key=lambda clause: clause.rank):
                self._hear_rank(list(clauses))
        if evidence:
            self._pending = rows.both(self._pending, informed)
            self._hear_hypotheses(evidence, log_odds)
        if decision.default is not None:
            self._hear(_Voice(rows.all, decision.default))
        return self._assemble(rows.without(rows.both(barred, self._pending), self._silence.some))

    def _hear(self, voice: _Voice) -> None:
        rows = self._rows
        speaks = rows.both(voice.cases, self._pending)
        self._pending = rows.none if speaks is self._pending else self._pending ^ speaks
        silenced = self._silence.of(voice.constant)
        if voice.constant is None and silenced is not rows.none:
            # A computed value may be the very constant that the open rule would give.
            self.hard = rows.either(self.hard, self._could_be_spared(voice, speaks & silenced))
        voice.cases = rows.without(speaks, silenced)
        self._heard.append(voice)

    def _could_be_spared(self, voice: _Voice, silenced: Bits) -> Bits:
        constants = {clause.constant for clause in self._decision.clauses} - {None}
        if not constants or self._decision.is_total:
            return self._rows.none
        if self._decision.kind is m.Kind.BOOLEAN:
            return silenced
        matches = [arithmetic.compare("=", voice.values, self._block.codec.encode(value)) for value in constants]
        return silenced & self._block.pack(reduce(np.logical_or, matches))

    def _hear_rank(self, clauses: list[Clause]) -> None:
        rows = self._rows
        camps: dict[object, _Voice] = {}
        doubtful: list[tuple[m.Scalar | None, Bits]] = []
        silencing: dict[m.Scalar | None, Bits] = {}
        for clause in clauses:
            voice, opened = self._fire(clause)
            key = clause if clause.constant is None else clause.constant
            camps[key] = self._joined(camps[key], voice) if key in camps else voice
            if clause.written and clause.certainty == 1:
                silencing[clause.constant] = rows.either(silencing.get(clause.constant, rows.none), opened)
            elif clause.written:
                doubtful.append((clause.constant, opened))
        for constant, opened in silencing.items():
            self._silence.add(constant, rows.tidied(opened))
        voices = list(camps.values())
        if len(voices) > 1:
            self._contest(voices)
        for voice in voices:
            self._hear(voice)
        for constant, opened in doubtful:
            self._silence.add(constant, opened)

    def _fire(self, clause: Clause) -> tuple[_Voice, Bits]:
        """Where the clause fires and with what, and where it is open."""
        block, rows = self._block, self._rows
        block.faults = rows.none
        truth = Crisp(rows.all, rows.none) if clause.rule.condition is None else block.truth(clause.rule.condition)
        fires, ruled_out = self._bands(truth)
        voice = _Voice(fires, clause.constant, None, None if isinstance(truth, Crisp) else truth)
        if clause.constant is None:
            voice.values, known, certainty = self._compute(clause.conclusion)
            voice.cases = rows.both(voice.cases, known)
            voice.certainty = _least(voice.certainty, certainty)
        for sibling in clause.siblings:
            voice.cases = rows.both(voice.cases, self._compute(sibling)[1])
        if clause.certainty < 1:
            voice.certainty = clause.certainty * (1.0 if voice.certainty is None else voice.certainty)
        self.hard = rows.either(self.hard, rows.without(block.faults, ruled_out))
        return voice, (voice.cases | ruled_out) ^ rows.all

    def _compute(self, conclusion: m.Conclusion) -> tuple[Any, Bits, Floats | None]:
        assert isinstance(conclusion, m.Assign | m.Add)
        block = self._block
        attribute = block.plan.model.attribute[conclusion.attribute]
        values = np.broadcast_to(block.numbers(conclusion.expression), self._rows.count)
        if attribute.kind is m.Kind.CHOICE:
            values = np.where(np.isin(values, list(map(block.codec.encode, attribute.values))), values, np.nan)
        elif attribute.kind.numeric and isinstance(conclusion, m.Assign):
            values = arithmetic.fit(attribute, values)
        known, _, certainty = block.sureness([conclusion.expression])
        known = block.less_faults(known, values)
        return self._rows.pack(values == 1) if attribute.kind is m.Kind.BOOLEAN else values, known, certainty

    def _bands(self, truth: Crisp | Floats) -> tuple[Bits, Bits]:
        """Where a rule with this condition fires, and where it is ruled out."""
        if isinstance(truth, Crisp):
            return truth
        return self._rows.pack(truth >= FIRING_THRESHOLD), self._rows.pack(truth < 0)

    def _encoded(self, voice: _Voice) -> Any:
        return voice.values if voice.constant is None else self._block.codec.encode(voice.constant)

    def _strength(self, voice: _Voice) -> Floats:
        return self._rows.unpack(voice.cases) * (1.0 if voice.certainty is None else voice.certainty)

    def _joined(self, a: _Voice, b: _Voice) -> _Voice:
        certainty = None
        if a.certainty is not None or b.certainty is not None:
            first, second = self._strength(a), self._strength(b)
            certainty = np.maximum(first + second - first * second, np.maximum(first, second))
        return _Voice(a.cases | b.cases, a.constant, None, certainty)

    def _contest(self, voices: list[_Voice]) -> None:
        """Leaves each case to the strongest of the voices that speak in it."""
        rows = self._rows
        spoken = contested = rows.none
        for voice in voices:
            contested = rows.either(contested, rows.both(spoken, voice.cases))
            spoken = rows.either(spoken, voice.cases)
        contested = rows.tidied(rows.both(contested, self._pending))
        if contested is rows.none:
            return
        if all(voice.certainty is None for voice in voices) or any(voice.constant is None for voice in voices):
            self.hard = rows.either(self.hard, contested)
            return
        best = second = np.zeros(rows.count)
        for voice in voices:
            strength = self._strength(voice)
            best, second = np.maximum(best, strength), np.maximum(second, np.minimum(best, strength))
        self.hard = rows.either(self.hard, contested & rows.pack(second >= best - HAIR))
        certainty = (best - second) / (1 - second) if self._decision.kind is m.Kind.BOOLEAN else best
        for voice in voices:
            voice.cases, voice.certainty = voice.cases & rows.pack(self._strength(voice) == best), certainty

    def _add_up(self) -> None:
        decision, rows = self._decision, self._rows
        assert decision.attribute
        start: Any = decision.default or 0
        gains, losses, certainty = (
            np.full(rows.count, max(start, 0.0), float),
            np.full(rows.count, min(start, 0.0), float),
            None,
        )
        for clause in decision.clauses:
            voice, opened = self._fire(clause)
            fired = rows.unpack(voice.cases)
            addend = np.where(fired, self._encoded(voice), 0.0)
            gains, losses = gains + np.maximum(addend, 0), losses + np.minimum(addend, 0)
            if voice.certainty is not None:
                certainty = _least(certainty, np.where(fired, voice.certainty, 1.0))
            if clause.written:
                self._silence.add(None, opened)
        total = arithmetic.fit(decision.attribute, arithmetic.OPERATIONS["+"](gains, losses))
        self.hard = rows.either(self.hard, rows.pack(np.isnan(total)))
        self._hear(_Voice(rows.all, None, total, certainty))

    def _hear_hypotheses(self, evidence: Evidence, log_odds: Floats) -> None:
        best = log_odds.max(axis=0)
        leading = (log_odds >= best - HAIR) & (best > -np.inf)
        self.hard = self._rows.either(self.hard, self._pending & self._rows.pack(leading.sum(axis=0) > 1))
        for value, cases in zip(evidence.values, leading, strict=True):
            self._hear(_Voice(self._rows.pack(cases), value))

    def _assemble(self, inapplicable: Bits) -> Column:
        rows, kind = self._rows, self._decision.kind
        heard = [voice for voice in self._heard if voice.cases is not rows.none]
        known = reduce(rows.either, [voice.cases for voice in heard], rows.none)
        values: Any
        if kind is m.Kind.BOOLEAN:
            true = [v.cases if v.constant else v.cases & v.values for v in heard if v.constant is not False]
            values = reduce(rows.either, true, rows.none)
        elif len(heard) == 1 and heard[0].constant is None and heard[0].values.dtype.kind != "f":
            values = heard[0].values
        else:
            values = np.zeros(rows.count, dtype_of(kind))
            for voice in heard:
                np.copyto(values, self._encoded(voice), where=rows.unpack(voice.cases), casting="unsafe")
        certainty = None
        if any(voice.certainty is not None for voice in heard):
            certainty = np.zeros(rows.count)
            for voice in heard:
                np.copyto(
                    certainty, 1.0 if voice.certainty is None else voice.certainty, where=rows.unpack(voice.cases)
                )
        return Column(values, known, inapplicable, certainty)


def _least(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else np.minimum(a, b)
