"""Which slots are live, in that the answers still to come could change them, and what each of those waits for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.numbers import Fault
from kbshell.engine.questions.outline import Key, Odds, Outline
from kbshell.engine.questions.ranks import Fate, Values, contest
from kbshell.engine.questions.truth_bounds import TruthBounds
from kbshell.engine.reference import bounds
from kbshell.engine.reference.state import FIRING_THRESHOLD, HAIR, Answers, Bounds, Source, State

if TYPE_CHECKING:
    from kbshell.engine.questions.posteriors import Posteriors

_NOTHING: Values = frozenset()
# Among the values that a slot may come to have: none at all, where a test can tell that from being unknown.
_NO_VALUE = object()
# Looking up an enum's member costs as much as judging a clause.
_DEAD, _STUCK, _MAY_FIRE = Fate.DEAD, Fate.STUCK, Fate.MAY_FIRE


class Want(NamedTuple):
    """What a clause, a piece of evidence or the `if` of a question waits for, in written order.

    It `leads` unless another of the slot's wants is to be met first.
    """

    reason: Clause | ir.Condition
    needs: list[Key]
    leads: bool


class Subgoal(NamedTuple):
    """A live slot: whether it may be asked, and the values that it may come to have, if those can be listed."""

    wants: list[Want]
    askable: bool = False
    values: Values | None = None


class Relevance:
    """`asked` are the inputs that will get no further answer, "don't know" being one."""

    def __init__(self, outline: Outline, answers: Answers, asked: Collection[str]) -> None:
        self.outline = outline
        self.state = State(len(outline.plan.decisions), answers)
        self.live: dict[Key, Subgoal] = {}
        self._asked = asked
        self._spans = TruthBounds(self)
        self._seen: set[int] = set()
        self._stirring: set[int] = set()
        self._totals: dict[int, Bounds | None] = {}
        self._posteriors: dict[int, Posteriors] = {}

    def cover(self, slots: Iterable[int]) -> None:
        """Runs and surveys these slots and all that they depend on, which in a large base is a small part of it."""
        plan, seen = self.outline.plan, self._seen
        fresh = [slot for slot in slots if slot not in seen]
        seen.update(fresh)
        for slot in fresh:
            unseen = [read for read in plan.decisions[slot].reads if read not in seen]
            seen.update(unseen)
            fresh += unseen
        for position in sorted({self.outline.step_of[slot] for slot in fresh}):
            step = plan.steps[position]
            self.outline.evaluator.settle(step, self.state)
            if step.cyclic:
                self._survey_cycle(step)
            elif self._may_stir(decision := step.decisions[0]):
                if subgoal := self._subgoal(decision, self._spans, cyclic=False):
                    self.live[decision.index] = subgoal
                if subgoal or decision.hypotheses:
                    self._stirring.add(decision.index)

    def is_live(self, key: Key) -> bool:
        if isinstance(key, Odds) and key not in self.live:
            posteriors = self._weigh(key.slot, self._spans)
            if wants := self._of_evidence(posteriors, posteriors.bearing_on(key.value), self._spans, leads=True):
                self.live[key] = Subgoal(wants)
        return key in self.live

    def values_of(self, slot: int) -> Values | None:
        return self.live[slot].values

    def reach(self, node: ir.Read | ir.Probability, or_declared: bool = False) -> bounds.Interval:
        if isinstance(node, ir.Probability):
            return self._weigh(node.slot, self._spans).extremes(node.value)
        slot, state = node.slot, self.state
        if slot not in self.live and state.values[slot] is not None:
            return state.values[slot], state.values[slot]
        if found := self._totals.get(slot) if slot in self.live else state.bounds.get(slot):
            return found[:2]
        if or_declared:
            return bounds.declared(self.outline.plan.decisions[slot])
        raise Fault

    def _may_stir(self, decision: Decision) -> bool:
        unasked = decision.is_input and decision.slot.name not in self._asked
        return unasked or not self._stirring.isdisjoint(decision.reads)

    def _survey_cycle(self, step: Step) -> None:
        if any(map(self._may_stir, step.decisions)):
            self._stirring.update(decision.index for decision in step.decisions)
            _strike_out(
                step, self.outline.plan.readers, self.live, lambda d: self._subgoal(d, TruthBounds(self), cyclic=True)
            )

    def _subgoal(self, decision: Decision, spans: TruthBounds, cyclic: bool) -> Subgoal | None:
        if not (decision.is_input or decision.hypotheses or decision.fact is not None):
            blank = _NO_VALUE if decision.lack_is_tested else decision.default
            default = _NOTHING if blank is None else frozenset([blank])
            wants, values = self._of_rules(decision, spans, default, False, cyclic)
            listed = None if values is None or None in values else values - {_NO_VALUE}
            return Subgoal(wants, False, listed) if wants else None
        slot, ask_if = decision.index, decision.ask_if
        low, high = spans[ask_if]
        is_answered = slot in self.state.answers and high >= 0
        if decision.fact is not None or (is_answered and low >= 0):
            return None
        unasked = decision.is_input and decision.slot.name not in self._asked and high >= 0
        fallback: set[object] = {hypothesis.value for hypothesis in decision.hypotheses} - {None}
        if decision.default is not None and not unasked:
            fallback.add(decision.default)
        if low < 0 and not unasked and (decision.may_be_inapplicable or decision.otherwise is not None):
            fallback.add(_NO_VALUE if decision.otherwise is None else decision.otherwise)
        wants, values = self._of_rules(decision, spans, frozenset(fallback), low < 0 <= high, cyclic)
        askable = unasked and not self._is_derived(decision)
        has_else = decision.otherwise is not None and values is not None and not values.isdisjoint(fallback)
        if askable or is_answered or has_else or _NO_VALUE in (values or ()):
            needs = spans.needs(ask_if, -HAIR, HAIR if has_else and decision.default is not None else 0.0)
            wants += [Want(ask_if, needs, leads=not wants)] if needs else []
        if unasked or is_answered or values is None or None in values:
            return Subgoal(wants, askable) if wants or askable else None
        return Subgoal(wants, values=values - {_NO_VALUE}) if wants else None

    def _is_derived(self, decision: Decision) -> bool:
        if not (decision.clauses or decision.hypotheses):
            return False
        verdict = self.state.verdicts[decision.index]
        return verdict.source is Source.HYPOTHESES or (verdict.source is Source.RULES and bool(verdict.firings))

    def _of_rules(
        self, decision: Decision, spans: TruthBounds, fallback: Values, may_lapse: bool, cyclic: bool
    ) -> tuple[list[Want], Values | None]:
        """The wants of a slot's clauses and hypotheses, and the values that it may come to have."""
        fates = self._fates(decision, spans)
        if decision.attribute is None or decision.is_total:
            return self._of_all_clauses(decision, fates, spans, cyclic), None
        has_else = decision.otherwise is not None and spans[decision.ask_if][1] >= 0
        is_sure = not (decision.hypotheses or has_else) and (decision.default is not None or not may_lapse)
        claims = self.outline.claims[decision.index]
        mattering, values, falls_through = contest(claims, fates, fallback, is_sure, cyclic, decision.type)
        wants = self._of_clauses(decision.clauses, fates, mattering, spans, by_rank=True)
        if decision.hypotheses and falls_through:
            posteriors = self._weigh(decision.index, spans)
            wants += self._of_evidence(posteriors, posteriors.deciding(), spans, leads=not wants)
        return wants, values

    def _of_all_clauses(
        self, decision: Decision, fates: Sequence[Fate], spans: TruthBounds, cyclic: bool
    ) -> list[Want]:
        """Those of a total or a relation, to which every clause adds."""
        clauses = decision.clauses
        if decision.bounds_are_tested:
            if not (cyclic or decision.is_input):
                pending = [
                    (clause, fate >= Fate.MUST_FIRE) for clause, fate in zip(clauses, fates, strict=True) if fate
                ]
                reach = partial(self.reach, or_declared=True)
                self._totals[decision.index] = bounds.total_bounds(decision, decision.default or 0, pending, reach)
            # Even a rule that can never fire counts towards the bounds, by what is known of its amount.
            fates = [fate and max(fate, _MAY_FIRE) for fate in fates]
        elif decision.is_total and _STUCK in fates:
            return []
        elif not decision.is_total and (_MAY_FIRE in fates or self.state.values[decision.index].listed):
            # A rule that stays open leaves its relation complete if its fact turns out to hold anyway.
            fates = [max(fate, _MAY_FIRE) if fate else fate for fate in fates]
        standing = [(position, True) for position, fate in enumerate(fates) if fate]
        return self._of_clauses(clauses, fates, standing, spans, by_rank=False)

    def _fates(self, decision: Decision, spans: TruthBounds) -> tuple[Fate, ...]:
        fates = []
        for clause in decision.clauses:
            low, high = spans[clause.condition]
            if high < 0:
                fates.append(_DEAD)
                continue
            can_fire, must_fire = high >= FIRING_THRESHOLD, low >= FIRING_THRESHOLD
            if can_fire and (clause.constant is None or clause.siblings) and decision.attribute:
                can_fire, must_fire = self._computes(clause, must_fire, spans)
            if not can_fire:
                fates.append(Fate.MAY_BE_RULED_OUT if low < 0 else _STUCK)
            else:
                fates.append(_MAY_FIRE if not must_fire else Fate.MUST_FIRE_FULLY if low == 1 else Fate.MUST_FIRE)
        return tuple(fates)

    def _computes(self, clause: Clause, holds: bool, spans: TruthBounds) -> tuple[bool, bool]:
        """Whether a clause with computed values can fire, and whether it must. `holds` says that its condition will."""
        operands = (slot for value in clause.computed for slot in value.operands)
        if any(slot not in self.live and self.state.certainties[slot] <= 0 for slot in operands):
            return False, False
        if not holds or self._live_reads(clause, spans):
            return True, False
        # A value that is computed from settled ones may have faulted.
        has_fired = any(f.clause is clause and f.certainty for f in self.state.firings[clause.slot])
        return has_fired, has_fired

    def _live_reads(self, clause: Clause, spans: TruthBounds) -> list[Key]:
        return [key for value in clause.computed for key in spans.live_keys(value)]

    def _of_clauses(
        self,
        clauses: list[Clause],
        fates: Sequence[Fate],
        which: list[tuple[int, bool]],
        spans: TruthBounds,
        by_rank: bool,
    ) -> list[Want]:
        """By rank, only the highest clauses lead: whatever the lower ones say, these will have to be settled."""
        wants: list[Want] = []
        top = None
        for position, silences in which:
            clause = clauses[position]
            can_fire = fates[position] >= _MAY_FIRE
            floor = -HAIR if silences else FIRING_THRESHOLD - HAIR
            needs = spans.needs(clause.condition, floor, 1.0 if can_fire else 0.0)
            if can_fire and (clause.constant is None or clause.siblings):
                needs = [*needs, *self._live_reads(clause, spans)]
            if needs:
                top = top or clause.rank
                wants.append(Want(clause, needs, not by_rank or clause.rank == top))
        return wants

    def _weigh(self, slot: int, spans: TruthBounds) -> Posteriors:
        from kbshell.engine.questions.likelihoods import likelihoods_of
        from kbshell.engine.questions.posteriors import Posteriors

        # Within a cycle the spans are provisional, and so is what is weighed by them.
        if spans is not self._spans or slot not in self._posteriors:
            likelihoods = likelihoods_of(self.outline, slot)
            posteriors = Posteriors(likelihoods, [spans[node] for node in likelihoods.conditions])
            if spans is not self._spans:
                return posteriors
            self._posteriors[slot] = posteriors
        return self._posteriors[slot]

    def _of_evidence(self, posteriors: Posteriors, evidence: list[int], spans: TruthBounds, leads: bool) -> list[Want]:
        """The wants of pieces of evidence, of which the first is the best to ask about."""
        parts = [posteriors.likelihoods.conditions[position] for position in evidence]
        return [Want(part, spans.needs(part, -1.0, 1.0), leads and part is parts[0]) for part in parts]


def _strike_out(
    step: Step, readers_of: list[list[int]], live: dict[Key, Subgoal], subgoal_of: Callable[[Decision], Subgoal | None]
) -> None:
    """Takes all of a cycle's slots to be live, and strikes out those that `subgoal_of` then finds cannot change."""
    members = {decision.index: decision for decision in step.decisions}
    live.update(dict.fromkeys(members, Subgoal([])))
    # Where the round in which a rule fires can matter, a slot that is settled late settles nothing for its readers.
    is_race = not all(map(_is_of_one_mind, step.decisions))
    pending = dict.fromkeys(members)
    while pending:
        subgoals = {slot: subgoal_of(members[slot]) for slot in pending}
        struck = [slot for slot, subgoal in subgoals.items() if subgoal is None]
        live.update({slot: subgoal._replace(values=None) for slot, subgoal in subgoals.items() if subgoal})
        for slot in struck:
            del live[slot]
        readers = (reader for slot in struck for reader in readers_of[slot] if reader in members and reader in live)
        pending = {} if is_race else dict.fromkeys(readers)
    for slot in _waiting_in_vain([slot for slot in members if slot in live], members, live):
        del live[slot]
    for slot in filter(live.__contains__, members):
        wants = (want._replace(needs=[key for key in want.needs if key in live]) for want in live[slot].wants)
        live[slot] = live[slot]._replace(wants=[want for want in wants if want.needs])


def _is_of_one_mind(decision: Decision) -> bool:
    """Whether all that can speak for a slot would say the same, and with full certainty."""
    if decision.attribute is None:
        return True
    sayings = {(clause.constant, clause.certainty, clause.siblings) for clause in decision.clauses}
    alike = all(said[0] is not None and said[1:] == (1, ()) for said in sayings) and len(sayings) == 1
    return alike and not (decision.hypotheses or decision.ask_if is not ir.ALWAYS or decision.is_total)


def _waiting_in_vain(slots: list[int], members: dict[int, Decision], live: dict[Key, Subgoal]) -> set[int]:
    """Those that wait only for others of the cycle, none of which can be asked or waits for anything outside."""
    waiters: dict[Key, list[int]] = {slot: [] for slot in members}
    hopeful = []
    for slot in slots:
        needs = [key for want in live[slot].wants for key in want.needs]
        if live[slot].askable or any(key not in waiters for key in needs):
            hopeful.append(slot)
        else:
            for key in needs:
                waiters[key].append(slot)
    for slot in hopeful:
        hopeful += waiters.pop(slot, ())
    return set(slots).difference(hopeful)
