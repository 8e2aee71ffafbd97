"""Which slots are live, in that the answers still to come could change them, and what each of those waits for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from kbshell import model as m
from kbshell.engine.plan import Clause, Decision, Step
from kbshell.engine.questions.outline import Key, Odds, Outline, Sketch
from kbshell.engine.questions.ranks import Standing, Values, contest
from kbshell.engine.questions.spans import Spans
from kbshell.engine.state import FIRING_THRESHOLD, HAIR, Source

if TYPE_CHECKING:
    from kbshell.engine.questions.scales import Weighing
    from kbshell.engine.result import Result

_NOT_APPLICABLE = object()


class Want(NamedTuple):
    """What a clause, a piece of evidence or the `if` of a question waits for, in written order.

    It `leads` unless another of the slot's wants is to be met first.
    """

    reason: Clause | m.Condition
    needs: list[Key]
    leads: bool


class Prospect(NamedTuple):
    """Of a live slot: whether it may be asked, and the values that it may come to have, if those can be listed."""

    wants: list[Want]
    askable: bool = False
    values: Values | None = None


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
        """Takes every slot for live, and then strikes out those that are settled even so, or that wait in vain."""
        if not any(map(self._may_stir, step.decisions)):
            return
        members = {decision.index: decision for decision in step.decisions}
        self._stirring.update(members)
        self.live.update(dict.fromkeys(members, Prospect([])))
        pending = dict.fromkeys(members)
        while pending:
            while pending:
                slot, _ = pending.popitem()
                if prospect := self._prospect(members[slot], Spans(self), cyclic=True):
                    self.live[slot] = prospect
                else:
                    pending.update(self._strike(slot, members))
            idle = self._waiting_in_vain([slot for slot in members if slot in self.live])
            stirred = [reader for slot in idle for reader in self._strike(slot, members)]
            pending = dict.fromkeys(slot for slot in stirred if slot in self.live)

    def _strike(self, slot: int, members: Collection[int]) -> dict[int, None]:
        """Marks a slot of a cycle as settled, and gives its live readers there."""
        del self.live[slot]
        return dict.fromkeys(r for r in self.outline.plan.readers[slot] if r in members and r in self.live)

    def _waiting_in_vain(self, slots: list[int]) -> set[int]:
        """Those of a cycle's live slots that wait only for one another."""
        waiters: dict[Key, list[int]] = {slot: [] for slot in slots}
        hopeful = []
        for slot in slots:
            needs = [key for want in self.live[slot].wants for key in want.needs]
            if self.live[slot].askable or any(key not in waiters for key in needs):
                hopeful.append(slot)
            else:
                for key in needs:
                    waiters[key].append(slot)
        for slot in hopeful:
            hopeful += waiters.pop(slot, ())
        return set(slots).difference(hopeful)

    def _prospect(self, decision: Decision, spans: Spans, cyclic: bool) -> Prospect | None:
        slot, ask_if = decision.index, decision.ask_if
        low, high = (1.0, 1.0) if ask_if is None else spans[self.outline.part(ask_if)]
        is_answered = slot in self.state.answers and high >= 0
        if decision.fact is not None or (is_answered and low >= 0):
            return None
        unasked = decision.is_input and decision.slot.name not in self._asked and high >= 0
        fallback: Values = {hypothesis.value for hypothesis in decision.hypotheses}
        if decision.default is not None and not unasked:
            fallback.add(decision.default)
        elif low < 0 and not unasked:
            fallback.add(_NOT_APPLICABLE)
        wants, values = self._of_rules(decision, spans, fallback, low < 0 <= high, cyclic)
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
        standings = list(self._standings(decision, spans))
        if decision.is_total or decision.attribute is None:
            written = [s for s in standings if s.sketch.clause.written or not decision.attribute]
            if decision.attribute and any(s.low >= 0 and not s.can_fire for s in written):
                return [], None
            mattering = [(s, s.sketch.clause.written or not decision.attribute) for s in standings if not s.is_settled]
            return [want for s, silences in mattering if (want := self._want(s, silences, spans))], None
        is_sure = not decision.hypotheses and (decision.default is not None or not may_lapse)
        mattering, values, falls_through = contest(standings, fallback, is_sure, cyclic)
        wants = [want for standing, silences in mattering if (want := self._want(standing, silences, spans))]
        ranks = [want.reason.rank for want in wants if isinstance(want.reason, Clause)]
        if ranks and ranks[0] != ranks[-1]:
            wants = [want._replace(leads=rank == ranks[0]) for want, rank in zip(wants, ranks, strict=True)]
        if decision.hypotheses and falls_through:
            weighing = self._weighing(decision.index, spans)
            wants += self._of_evidence(weighing, weighing.deciding(), spans, leads=not wants)
        return wants, values

    def _standings(self, decision: Decision, spans: Spans) -> Iterator[Standing]:
        for sketch in self.outline.sketches(decision):
            low, high = (1.0, 1.0) if sketch.condition is None else spans[sketch.condition]
            if high < 0:
                continue
            can_fire, must_fire, is_settled = high >= FIRING_THRESHOLD, low >= FIRING_THRESHOLD, low == high
            if decision.attribute and (sketch.clause.constant is None or sketch.clause.siblings):
                if any(slot not in self.live and self.state.certainties[slot] <= 0 for slot in sketch.operands):
                    can_fire = must_fire = False
                elif any(map(self.is_live, sketch.reads)):
                    must_fire = is_settled = False
                elif must_fire:
                    can_fire = must_fire = self._has_fired(decision, sketch)
            elif sketch.reads:
                is_settled = is_settled and not any(map(self.is_live, sketch.reads))
            yield Standing(sketch, low, can_fire, must_fire, is_settled)

    def _has_fired(self, decision: Decision, sketch: Sketch) -> bool:
        """A computed value may have faulted."""
        return any(f.clause is sketch.clause and f.certainty for f in self._result.record.firings[decision.index])

    def _want(self, standing: Standing, silences: bool, spans: Spans) -> Want | None:
        sketch = standing.sketch
        floor, ceiling = -HAIR if silences else FIRING_THRESHOLD - HAIR, 1.0 if standing.can_fire else 0.0
        needs = [] if sketch.condition is None else spans.needs(sketch.condition, floor, ceiling)
        if sketch.reads and standing.can_fire:
            needs = [*needs, *filter(self.is_live, sketch.reads)]
        return Want(sketch.clause, needs, True) if needs else None

    def _weighing(self, slot: int, spans: Spans) -> Weighing:
        # Within a cycle the spans are provisional, and so is what is weighed by them.
        if spans is not self._spans or slot not in self._weighings:
            scales = self.outline.scales(self.outline.plan.decisions[slot])
            weighing = scales.weigh([spans[part] for part in scales.parts])
            if spans is not self._spans:
                return weighing
            self._weighings[slot] = weighing
        return self._weighings[slot]

    def _of_evidence(self, weighing: Weighing, evidence: list[int], spans: Spans, leads: bool) -> list[Want]:
        """The wants of pieces of evidence, of which the first is the best to ask about."""
        parts = [weighing.scales.parts[position] for position in evidence]
        return [Want(part.node, spans.needs(part, -1.0, 1.0), leads and part is parts[0]) for part in parts]
