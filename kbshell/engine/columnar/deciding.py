"""The ranks of the reference's `deciding` over a block of cases.

Only the plain outcomes are worked out here. Cases with a tie or a fault are left to the reference.
"""

from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from kbshell.core import ir
from kbshell.core.ir import Clause, Decision
from kbshell.core.types import APPROXIMATE, BOOLEAN
from kbshell.engine.columnar.columns import EVERY_ROW, Array, At, Bounded, SlotColumn, placed, spread
from kbshell.engine.columnar.conditions import Block, Truth
from kbshell.engine.columnar.expressions import NotVectorised
from kbshell.engine.columnar.lookup import arrays_of
from kbshell.engine.reference import bayes
from kbshell.engine.reference.deciding import Silence
from kbshell.engine.reference.state import HAIR

# Keeps the matrix of answers small however many questions there are.
_EVIDENCE_AT_ONCE = 64
# Trying so many clauses on a block takes about as long as the reference takes for one case of a long table.
_CLAUSES_FOR_A_CASE = 20


@dataclass(slots=True)
class _Voice:
    """Cases in which something gives a value: a constant, or else the `values` that were worked out `at` some rows.

    `doubts` are its clauses with the cases where each is less than certain. In the `sure` cases one is certain.
    """

    cases: int
    constant: Any = None
    values: Any = None
    at: At = field(default_factory=lambda: EVERY_ROW)
    sure: int = 0
    doubts: list[tuple[Clause, int]] = field(default_factory=list)


class Decider:
    """Decides one slot. Afterwards `hard` holds the cases for which its column is not to be trusted.

    `fates` say where each clause fires and where it is open, and `informed` where some evidence is known. Unless it
    `grades` the slot, certainties are worked out only to settle a contest.
    """

    def __init__(
        self, decision: Decision, block: Block, cyclic: bool = False, grades: bool = True, keeps_fates: bool = True
    ) -> None:
        self._keeps_fates = keeps_fates
        self._grades = grades
        self._decision = decision
        self._block = block
        self._rows = block.rows
        self._cyclic = cyclic
        self._pending = block.rows.all
        self._silence = Silence()
        self._spoken: list[_Voice] = []
        self._heard: list[tuple[int, _Voice]] = []
        self._rivalled = self._doubted = 0
        self._certainty: Array | None = None
        self._bounded: Bounded | None = None
        self.hard = self.informed = 0
        self.fates: list[tuple[Clause, int, int]] = []

    def column(self, answer: SlotColumn | None) -> SlotColumn:
        decision, rows = self._decision, self._rows
        if decision.attribute is None:
            raise NotVectorised
        asking = self._block.truth(decision.ask_if)
        self.hard = asking.faults
        if decision.fact is not None:
            self._hear(_Voice(rows.all, decision.fact))
        elif answer:
            answered = answer.known & ~asking.no
            self._hear(_Voice(answered, None, answer.values))
            if answer.certainty is not None:
                self._certainty = np.where(rows.unpack(answered), answer.certainty, 1.0)
                self._doubted = answer.doubted & answered
        if decision.is_total:
            self._add_up()
        elif not self._look_up():
            for _, clauses in groupby(decision.clauses, key=lambda clause: clause.rank):
                self._hear_rank(list(clauses))
        if decision.hypotheses:
            self._hear_hypotheses()
        if decision.otherwise is not None:
            self._hear(_Voice(asking.no, decision.otherwise))
            self._pending &= rows.all if decision.otherwise == decision.default else asking.yes
        if decision.default is not None:
            self._hear(_Voice(rows.all, decision.default))
        column, lacking = self._assembled(), self._pending & ~self._silence.some
        column.inapplicable = lacking & asking.no if decision.may_be_inapplicable else 0
        column.unconcluded = lacking if decision.may_be_unconcluded else 0
        self.hard |= self.dissent(column, self._rivalled, self._heard)
        return column

    def dissent(self, column: SlotColumn, cases: int, voices: list[tuple[int, _Voice]] | None = None) -> int:
        """Those of the cases in which a rule fires for another value than the column holds."""
        found = 0
        for spoken, voice in (voices or [(voice.cases, voice) for voice in self._spoken]) if cases else ():
            if spoken & cases and self._decision.type is BOOLEAN:
                found |= spoken & (column.values ^ self._true_in(voice))
            elif spoken & cases:
                at, values = self._piece(spoken & cases, voice)
                is_same = self._decision.type.same(column.values[at], values)
                found |= self._rows.pack(~is_same, at)
        return found & cases

    def _hear(self, voice: _Voice, pending: int | None = None) -> None:
        speaks = voice.cases & (self._pending if pending is None else pending)
        self._pending ^= self._pending & speaks
        if silenced := speaks & self._silence.of(voice.constant) if self._silence.some else 0:
            if voice.constant is None:
                self.hard |= self._could_be_spared(voice, silenced & ~self._silence.of(None, surely=True))
            self.hard |= silenced & self._rivalled
        if heard := speaks ^ silenced:
            self._heard.append((heard, voice))

    def _could_be_spared(self, voice: _Voice, cases: int) -> int:
        """A computed value may be the very constant that the open rule would give."""
        if not cases or self._decision.type in (BOOLEAN, APPROXIMATE):
            return cases
        at, values = self._piece(cases, voice)
        constants = frozenset(clause.constant for clause in self._decision.clauses) - {None}
        return self._rows.pack(self._block.among(values, constants), at)

    def _look_up(self) -> bool:
        """Hears the clause that a long table's index finds for each case, if that serves enough of them."""
        decision, block, rows = self._decision, self._block, self._rows
        try:
            if self._cyclic or not (index := arrays_of(decision)):
                return False
            positions, unknown, unserved = index.winners(block, may_guess=not self._keeps_fates)
        except OverflowError:
            return False
        if (unserved.bit_count() - 1) * _CLAUSES_FOR_A_CASE > len(decision.clauses):
            return False
        self.hard |= unserved
        self._silence.add(None, unknown)
        numbers, members = index.formula_of[positions], index.member_of[positions]
        for number in np.flatnonzero(np.bincount(numbers + 1)[1:]).tolist():
            formula, wins = index.formulas[number], rows.pack(is_winner := numbers == number) & ~unknown
            block.bindings = formula.bindings(members * is_winner, block.codec)
            voice, opened = self._fire(formula.clause, Truth(wins, rows.all ^ wins, wins))
            self.hard |= opened | voice.cases ^ voice.sure
            self._hear(voice)
        return True

    def _hear_rank(self, clauses: list[Clause]) -> None:
        camps: dict[object, _Voice] = {}
        below = []
        for clause in clauses:
            voice, opened = self._fire(clause)
            key = clause if clause.constant is None else clause.constant
            if voice.cases and (camp := camps.setdefault(key, voice)) is not voice:
                camp.cases, camp.sure = camp.cases | voice.cases, camp.sure | voice.sure
                camp.doubts += voice.doubts
            if clause.certainty == 1 and not self._cyclic:
                self._silence.add(clause.constant, opened)
            else:
                below.append((clause.constant, opened))
        voices, pending = list(camps.values()), self._pending
        self._spoken += [_Voice(v.cases, v.constant, v.values, v.at) for v in voices] if self._cyclic else []
        self._contest(voices)
        for voice in voices:
            self._hear(voice, pending)
        for constant, opened in below:
            self._silence.add(constant, opened)

    def _fire(self, clause: Clause, truth: Truth | None = None) -> tuple[_Voice, int]:
        """Where the clause fires and with what, and where it is open."""
        block, rows = self._block, self._rows
        try:
            truth = truth or self._truth(clause)
            voice, standing = _Voice(truth.firm, clause.constant), rows.all ^ truth.no
            self.hard |= truth.faults & standing
            doubted = truth.doubted
            for position, node in enumerate(clause.computed):
                ready, in_choices = block.ready(node)
                values, faults = block.computed(node, at := rows.at(cases := standing & ready))
                self.hard |= faults | in_choices & standing
                voice.cases &= cases
                if position == 0 and clause.constant is None:
                    voice.values, voice.at = spread(values, rows.length(at)), at
                    doubted = reduce(int.__or__, (block.columns[slot].doubted for slot in node.operands), doubted)
        finally:
            block.bindings, block.chosen = {}, {}
        doubted = voice.cases if clause.certainty < 1 else doubted & voice.cases
        voice.sure = voice.cases ^ doubted if doubted else voice.cases
        voice.doubts += [(clause, doubted)] if doubted else []
        self.fates.append((clause, voice.cases, opened := standing ^ voice.cases))
        return voice, opened

    def _truth(self, clause: Clause) -> Truth:
        if not isinstance(clause.condition, ir.Match):
            return self._block.truth(clause.condition)
        if clause.by_match and self._decision.is_total:
            raise NotVectorised
        used = frozenset[str]().union(*(node.variables for node in clause.computed))
        truth, unserved = self._block.match(clause.condition, used)
        self.hard |= unserved
        return truth

    def _strength(self, clause: Clause, at: At) -> Any:
        block = self._block
        parts = [] if isinstance(clause.condition, ir.Match) else block.strengths(clause.condition, at)
        parts += block.sureness(clause.values[0].operands, at)
        return clause.certainty * reduce(np.minimum, parts) if parts else clause.certainty

    def _doubtful(self) -> Array:
        self._certainty = np.ones(self._rows.count) if self._certainty is None else self._certainty
        return self._certainty

    def _contest(self, voices: list[_Voice]) -> None:
        """Works out how certain each voice is, and leaves each case to the strongest that speaks in it."""
        rows = self._rows
        spoken = contested = unsure = 0
        for voice in voices:
            contested, spoken = contested | spoken & voice.cases, spoken | voice.cases
            unsure |= voice.cases ^ voice.sure if voice.doubts else 0
        contested, unsure = contested & self._pending, unsure & self._pending
        self._doubted |= unsure
        if any(voice.constant is None for voice in voices):
            # Formulas that meet usually agree, which is checked once the column is whole.
            self._rivalled |= contested & ~unsure
            self.hard |= contested & unsure
        else:
            self.hard |= contested & ~unsure
        if not unsure or not (self._grades or contested):
            return
        certainty, at, strengths = self._doubtful(), np.flatnonzero(rows.unpack(contested & unsure)), []
        for voice in voices:
            parts = [(clause, rows.at(cases & self._pending & ~voice.sure)) for clause, cases in voice.doubts]
            for _, part in parts[1:]:
                certainty[part] = 0.0
            for position, (clause, part) in enumerate(parts):
                strength = self._strength(clause, part)
                certainty[part] = 1 - (1 - certainty[part]) * (1 - strength) if position else strength
            if len(at):
                strengths.append(certainty[at] * rows.unpack(voice.cases)[at])
                certainty[at] = 1.0
        if len(at):
            *_, second, best = np.sort(strengths, axis=0)
            self.hard |= rows.pack(second >= best - HAIR, at)
            certainty[at] = (best - second) / np.maximum(1 - second, HAIR) if self._decision.type is BOOLEAN else best
            for voice, strength in zip(voices, strengths, strict=True):
                voice.cases &= ~rows.pack(strength < best, at)

    def _add_up(self) -> None:
        decision, rows, block = self._decision, self._rows, self._block
        pieces: list[tuple[At, Any]] = [(EVERY_ROW, block.codec.encode(decision.default or 0, decision.type))]
        for clause in decision.clauses:
            voice, opened = self._fire(clause)
            pieces += [self._piece(voice.cases, voice)] if voice.cases else []
            self._silence.add(None, opened)
            if self._grades and (doubted := (voice.cases ^ voice.sure) & self._pending):
                certainty, at = self._doubtful(), rows.at(doubted)
                certainty[at] = np.minimum(certainty[at], self._strength(clause, at))
                self._doubted |= doubted
        total = placed(decision.type, rows.count, pieces, add=True)
        if decision.type is APPROXIMATE:
            # Gains and losses that cancel leave noise, which the reference knows for 0.
            self.hard |= rows.pack((abs(total) < HAIR * max(np.abs(piece).max() for _, piece in pieces)) & (total != 0))
        values, faults = self._fitted(total)
        self.hard |= faults & self._pending & ~self._silence.some
        if decision.bounds_are_tested and not self._cyclic and (opened := self._silence.some & self._pending):
            self._bound(total, opened)
        self._hear(_Voice(rows.all, None, values))

    def _bound(self, total: Any, cases: int) -> None:
        decision, rows = self._decision, self._rows
        ends: list[list[tuple[At, Any]]] = [[(EVERY_ROW, total)], [(EVERY_ROW, total)]]
        certainty = np.ones(rows.count) if self._certainty is None else self._certainty.copy()
        for clause, _, opened in self.fates:
            if clause.computed or clause.condition.can_fault or decision.type is APPROXIMATE:
                self.hard |= opened
            elif opened:
                at = rows.at(opened)
                ends[clause.constant > 0].append((at, self._block.codec.encode(clause.constant, decision.type)))
                certainty[at] = np.minimum(certainty[at], clause.certainty)
        (low, below), (high, above) = (self._fitted(placed(decision.type, rows.count, end, add=True)) for end in ends)
        self._bounded = Bounded(cases & ~(below | above), low, high, certainty)

    def _fitted(self, total: Any) -> tuple[Any, int]:
        assert self._decision.fit
        self._block.bindings = {"": total}
        fitted = self._block.computed(ir.Call(self._decision.fit, ir.Variable("", self._decision.type)), EVERY_ROW)
        self._block.bindings = {}
        return fitted

    def _hear_hypotheses(self) -> None:
        evidence = self._block.evaluator.evidence(self._decision)
        log_odds = self._log_odds(evidence)
        self._block.log_odds[self._decision.index] = dict(zip(evidence.values, log_odds, strict=True))
        self._pending &= self.informed
        best = log_odds.max(axis=0)
        leading = (log_odds >= best - HAIR) & (best > -np.inf)
        self.hard |= self._pending & self._rows.pack(leading.sum(axis=0) > 1)
        for value, cases in zip(evidence.values, leading, strict=True):
            if value is not None:
                self._hear(_Voice(self._rows.pack(cases), value))

    def _log_odds(self, evidence: bayes.Evidence) -> Array:
        """A row for each hypothesis."""
        rows = self._rows
        totals = np.repeat(np.array(evidence.priors)[:, None], rows.count, axis=1)
        certain: list[tuple[list[float], int]] = []
        for position, condition in enumerate(evidence.conditions):
            truth = self._block.truth(condition)
            self.informed, self.hard = self.informed | truth.yes | truth.no, self.hard | truth.faults
            certain += [(evidence.yes[position], truth.yes & ~truth.doubted)]
            certain += [(evidence.no[position], truth.no & ~truth.doubted)]
            if not truth.doubted:
                continue
            grades = self._block.grade(condition, at := rows.at(truth.doubted))
            for hypothesis, triple in evidence.triples[position]:
                if_true, if_false = np.where(grades[:, None] > 0, (triple.py, triple.pn), triple.if_false).T
                above, below = bayes.likelihoods(evidence.hypotheses[hypothesis].prior, if_true, if_false, abs(grades))
                weights = np.log(above) - np.log(below)
                totals[hypothesis, at] += np.nan_to_num(weights, nan=0.0, posinf=bayes.CERTAIN, neginf=bayes.RULED_OUT)
        for start in range(0, len(certain), _EVIDENCE_AT_ONCE):
            weights, cases = zip(*certain[start : start + _EVIDENCE_AT_ONCE], strict=True)
            totals += np.array(weights).T @ np.array(list(map(rows.unpack, cases)), float)
        totals[totals <= -bayes.INFINITE] = -np.inf
        totals[totals >= bayes.INFINITE] = np.inf
        return totals

    def _piece(self, cases: int, voice: _Voice) -> tuple[At, Any]:
        """Some of the rows in which a voice speaks, and its encoded values there."""
        rows = self._rows
        if voice.constant is not None:
            return rows.at(cases), self._block.codec.encode(voice.constant, self._decision.type)
        if cases.bit_count() == rows.length(voice.at):
            return voice.at, voice.values
        return rows.at(cases), voice.values[rows.unpack(cases)[voice.at]]

    def _true_in(self, voice: _Voice) -> int:
        if voice.constant is not None:
            return self._rows.all if voice.constant else 0
        return voice.values if isinstance(voice.values, int) else self._rows.pack(voice.values, voice.at)

    def _assembled(self) -> SlotColumn:
        held_as, heard = self._decision.type, self._heard
        values: Any = 0
        known = 0
        for cases, voice in heard:
            known |= cases
            values |= cases & self._true_in(voice) if held_as is BOOLEAN else 0
        if held_as is not BOOLEAN:
            if len(heard) == 1 and heard[0][1].constant is None and heard[0][1].at is EVERY_ROW:
                values = heard[0][1].values
            else:
                values = placed(held_as, self._rows.count, [self._piece(cases, voice) for cases, voice in heard])
        column = SlotColumn(values, known, bounded=self._bounded)
        if self._certainty is not None:
            column.doubt(self._certainty, self._doubted, self._rows)
        return column
