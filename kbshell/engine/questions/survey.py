"""Which slots are live, in that the answers still to come could change them, and what each of those waits for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from kbshell.engine.plan import Decision, Step
from kbshell.engine.questions.cycles import survey_cycle
from kbshell.engine.questions.outline import Key, Odds, Outline, Sketch
from kbshell.engine.questions.prospects import Prospect, Want
from kbshell.engine.questions.ranks import Fate, Values, contest
from kbshell.engine.questions.spans import Spans
from kbshell.engine.state import FIRING_THRESHOLD, HAIR, Source

if TYPE_CHECKING:
    from kbshell.engine.questions.weighing import Weighing
    from kbshell.engine.result import Result

_NOTHING: Values = frozenset()
_NOT_APPLICABLE = object()
# Looking up an enum's member costs as much as judging a clause.
_DEAD, _STUCK, _MAY_FIRE = Fate.DEAD, Fate.STUCK, Fate.MAY_FIRE


class Survey:
    """`asked` are the inputs that will get no further answer, "don't know" being one."""

    def __init__(self, outline: Outline, result: Result, asked: Collection[str]) -> None:
        self.outline = outline
        self.state = result.state
        self.live: dict[Key, Prospect] = {}
        self._result = result
        self._asked = asked
        self._spans = Spans(self)
        self._seen: set[int] = set()
        self._stirring: set[int] = set()
        self._weighings: dict[int, Weighing] = {}

    def cover(self, slots: Iterable[int]) -> None:
        """Surveys these slots and all that they depend on."""
        plan, seen = self.outline.plan, self._seen
        fresh = [slot for slot in slots if slot not in seen]
        seen.update(fresh)
        for slot in fresh:
            unseen = [read for read in plan.decisions[slot].reads if read not in seen]
            seen.update(unseen)
            fresh += unseen
        for position in sorted({self.outline.step_of[slot] for slot in fresh}):
            step = plan.steps[position]
            if step.cyclic:
                self._survey_cycle(step)
            elif self._may_stir(decision := step.decisions[0]):
                if prospect := self._prospect(decision, self._spans, cyclic=False):
                    self.live[decision.index] = prospect
                if prospect or decision.hypotheses:
                    self._stirring.add(decision.index)

    def is_live(self, key: Key) -> bool:
        if isinstance(key, Odds) and key not in self.live:
            weighing = self._weighing(key.slot, self._spans)
            if wants := self._of_evidence(weighing, weighing.bearing_on(key.value), self._spans, leads=True):
                self.live[key] = Prospect(wants)
        return key in self.live

    def extremes(self, odds: Odds) -> tuple[float, float]:
        return self._weighing(odds.slot, self._spans).extremes(odds.value)

    def _may_stir(self, decision: Decision) -> bool:
        unasked = decision.is_input and decision.slot.name not in self._asked
        return unasked or not self._stirring.isdisjoint(decision.reads)

    def _survey_cycle(self, step: Step) -> None:
        if any(map(self._may_stir, step.decisions)):
            self._stirring.update(decision.index for decision in step.decisions)
            survey_cycle(step, self.outline.plan, self.live, lambda d: self._prospect(d, Spans(self), cyclic=True))

    def _prospect(self, decision: Decision, spans: Spans, cyclic: bool) -> Prospect | None:
        if not (decision.is_input or decision.hypotheses or decision.fact is not None):
            default = _NOTHING if decision.default is None else frozenset([decision.default])
            wants, values = self._of_rules(decision, spans, default, False, cyclic)
            return Prospect(wants, False, None if values is None or None in values else values) if wants else None
        slot, ask_if = decision.index, decision.ask_if
        low, high = (1.0, 1.0) if ask_if is None else spans[self.outline.part(ask_if)]
        is_answered = slot in self.state.answers and high >= 0
        if decision.fact is not None or (is_answered and low >= 0):
            return None
        unasked = decision.is_input and decision.slot.name not in self._asked and high >= 0
        fallback: set[object] = {hypothesis.value for hypothesis in decision.hypotheses}
        if decision.default is not None and not unasked:
            fallback.add(decision.default)
        elif low < 0 and not unasked:
            fallback.add(_NOT_APPLICABLE)
        wants, values = self._of_rules(decision, spans, frozenset(fallback), low < 0 <= high, cyclic)
        askable = unasked and not self._is_derived(decision)
        if ask_if is not None and (askable or is_answered or _NOT_APPLICABLE in (values or ())):
            needs = spans.needs(self.outline.part(ask_if), -HAIR, 0.0)
            wants += [Want(ask_if, needs, leads=not wants)] if needs else []
        if unasked or is_answered or values is None or None in values:
            return Prospect(wants, askable) if wants or askable else None
        return Prospect(wants, values=values - {_NOT_APPLICABLE}) if wants else None

    def _is_derived(self, decision: Decision) -> bool:
        if not (decision.clauses or decision.hypotheses):
            return False
        verdict = self._result.record.verdicts[decision.index]
        return verdict.source is Source.HYPOTHESES or (verdict.source is Source.RULES and bool(verdict.firings))

    def _of_rules(
        self, decision: Decision, spans: Spans, fallback: Values, may_lapse: bool, cyclic: bool
    ) -> tuple[list[Want], Values | None]:
        """The wants of a slot's clauses and hypotheses, and the values that it may come to have."""
        sketches, claims = self.outline.sketches(decision)
        fates = self._fates(decision, sketches, spans)
        if decision.attribute is None or decision.is_total:
            holding = [decision.attribute is None or sketch.clause.written for sketch in sketches]
            if decision.attribute and any(h and fate is _STUCK for h, fate in zip(holding, fates, strict=True)):
                return [], None
            if decision.attribute is None and (_MAY_FIRE in fates or self.state.values[decision.index].listed):
                # A rule that stays open leaves its relation complete if its fact turns out to hold anyway.
                fates = tuple(max(f, _MAY_FIRE) if f and s.reads else f for s, f in zip(sketches, fates, strict=True))
            every = [(position, holding[position]) for position, fate in enumerate(fates) if fate]
            return self._of_clauses(sketches, fates, every, spans, by_rank=False), None
        is_sure = not decision.hypotheses and (decision.default is not None or not may_lapse)
        mattering, values, falls_through = contest(claims, fates, fallback, is_sure, cyclic, decision.kind)
        wants = self._of_clauses(sketches, fates, mattering, spans, by_rank=True)
        if decision.hypotheses and falls_through:
            weighing = self._weighing(decision.index, spans)
            wants += self._of_evidence(weighing, weighing.deciding(), spans, leads=not wants)
        return wants, values

    def _fates(self, decision: Decision, sketches: list[Sketch], spans: Spans) -> tuple[Fate, ...]:
        fates = []
        for sketch in sketches:
            clause, condition, _, _ = sketch
            low, high = (1.0, 1.0) if condition is None else spans[condition]
            if high < 0:
                fates.append(_DEAD)
                continue
            can_fire, must_fire = high >= FIRING_THRESHOLD, low >= FIRING_THRESHOLD
            if can_fire and (clause.constant is None or clause.siblings) and decision.attribute:
                can_fire, must_fire = self._computes(decision, sketch, must_fire)
            if not can_fire:
                fates.append(Fate.MAY_BE_RULED_OUT if low < 0 else _STUCK)
            else:
                fates.append(_MAY_FIRE if not must_fire else Fate.MUST_FIRE_FULLY if low == 1 else Fate.MUST_FIRE)
        return tuple(fates)

    def _computes(self, decision: Decision, sketch: Sketch, holds: bool) -> tuple[bool, bool]:
        """Whether a clause with computed values can fire, and whether it must. `holds` says that its condition will."""
        if any(slot not in self.live and self.state.certainties[slot] <= 0 for slot in sketch.operands):
            return False, False
        if not holds or any(map(self.is_live, sketch.reads)):
            return True, False
        # A value that is computed from settled ones may have faulted.
        has_fired = any(f.clause is sketch.clause and f.certainty for f in self._result.record.firings[decision.index])
        return has_fired, has_fired

    def _of_clauses(
        self, sketches: list[Sketch], fates: Sequence[Fate], which: list[tuple[int, bool]], spans: Spans, by_rank: bool
    ) -> list[Want]:
        """By rank, only the highest clauses lead: whatever the lower ones say, these will have to be settled."""
        wants: list[Want] = []
        top = None
        for position, silences in which:
            clause, condition, reads, _ = sketches[position]
            can_fire = fates[position] >= _MAY_FIRE
            floor = -HAIR if silences else FIRING_THRESHOLD - HAIR
            needs = [] if condition is None else spans.needs(condition, floor, 1.0 if can_fire else 0.0)
            if reads and can_fire:
                needs = [*needs, *filter(self.is_live, reads)]
            if needs:
                top = top or clause.rank
                wants.append(Want(clause, needs, not by_rank or clause.rank == top))
        return wants

    def _weighing(self, slot: int, spans: Spans) -> Weighing:
        from kbshell.engine.questions.weighing import Weighing

        # Within a cycle the spans are provisional, and so is what is weighed by them.
        if spans is not self._spans or slot not in self._weighings:
            scales = self.outline.scales(self.outline.plan.decisions[slot])
            weighing = Weighing(scales, [spans[part] for part in scales.parts])
            if spans is not self._spans:
                return weighing
            self._weighings[slot] = weighing
        return self._weighings[slot]

    def _of_evidence(self, weighing: Weighing, evidence: list[int], spans: Spans, leads: bool) -> list[Want]:
        """The wants of pieces of evidence, of which the first is the best to ask about."""
        parts = [weighing.scales.parts[position] for position in evidence]
        return [Want(part.node, spans.needs(part, -1.0, 1.0), leads and part is parts[0]) for part in parts]
