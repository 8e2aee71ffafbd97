"""The ranks of `engine.deciding` as terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby

import z3

from kbshell.authoring.proving.algebra import Terms
from kbshell.authoring.proving.cells import ONE, ZERO, Bounds, Cell, Truth, blank, least_certainty, sure
from kbshell.authoring.proving.conditions import Inexact, Reader
from kbshell.authoring.proving.logic import (
    Term,
    any_of,
    at_least,
    both,
    choose,
    either,
    equal,
    greatest,
    least,
    negated,
    real,
)
from kbshell.authoring.proving.search import possible_values
from kbshell.authoring.proving.space import Space
from kbshell.core.ir import Clause, Decision
from kbshell.core.types import BOOLEAN, NUMBER
from kbshell.engine.reference import bayes
from kbshell.engine.reference.state import FIRING_THRESHOLD, HAIR

_WEIGHT_PLACES = 13
_MOST_GRADES = 64


@dataclass
class _Voice:
    """Where a rank, or one clause, speaks, and what it says. In a `tie` it speaks without giving a value."""

    speaks: Term
    value: Term
    certainty: Term | None = None
    tie: Term = False
    gives: Term = True


@dataclass
class _Trial:
    voice: _Voice
    open: Term
    fault: Term


class Decider:
    """Decides slots from the cells that `reader` sees, which must not change while it is in use."""

    def __init__(self, space: Space, reader: Reader, cyclic: bool) -> None:
        self._space = space
        self._reader = reader
        self._cyclic = cyclic
        self._trials: dict[Clause, _Trial] = {}

    def cell(self, decision: Decision) -> Cell:
        reader, cell = self._reader, Cell(False, blank(decision.type))
        reader.faults = []
        asking = reader.truth(decision.ask_if)
        barred = asking.no
        last_ranks = [self._hypotheses(decision, cell)] if decision.hypotheses else []
        cell.faults[decision.slot.name] = any_of(reader.faults)
        if decision.otherwise is not None:
            is_undetermined = decision.otherwise != decision.default and negated(either(asking.yes, barred))
            last_ranks.append(
                _Voice(either(barred, is_undetermined), self._space.constant(decision.otherwise), gives=barred)
            )
        if decision.default is not None:
            last_ranks.append(_Voice(True, self._space.constant(decision.default)))
        trials = {clause: self._trial(clause) for clause in decision.clauses}
        first = self._given(decision, barred)
        voices, reached, silencers = [first], negated(first.speaks), []
        ranks = [decision.clauses] if decision.is_total else [list(g) for _, g in groupby(trials, lambda c: c.rank)]
        for clauses in ranks:
            fired = {clause: trials[clause].voice for clause in clauses}
            voice = self._total(decision, fired) if decision.is_total else self._strongest(decision, fired)
            hopeless = both(voice.tie, voice.certainty is None or voice.certainty == 1)
            for clause in clauses:
                cell.reached[clause] = reached
                own_rank = decision.is_total or (clause.certainty == 1 and not self._cyclic and negated(hopeless))
                silencers.append((clause, both(trials[clause].open, reached, either(negated(voice.speaks), own_rank))))
            voices.append(voice)
            reached = both(reached, negated(voice.speaks))
        verdict = reduce(_yielding, reversed([*voices, *last_ranks]), _Voice(False, cell.value, gives=False))
        has_value = both(verdict.gives, negated(verdict.tie))
        heard = negated(any_of(both(opened, self._differs(c, verdict, has_value, decision)) for c, opened in silencers))
        cell.known, cell.value, cell.certainty = both(has_value, heard), verdict.value, verdict.certainty
        cell.conflict, lacks = both(verdict.tie, heard), both(negated(verdict.speaks), heard)
        cell.barred = decision.may_be_inapplicable and both(barred, lacks)
        cell.unconcluded = decision.may_be_unconcluded and lacks
        if decision.bounds_are_tested and not self._cyclic and heard is not True:
            cell.bounds = self._bounds(decision, trials, voices[1], negated(heard))
        cell.spoilt_total = decision.is_total and both(negated(has_value), heard)
        nothing_fired = negated(any_of(trial.voice.speaks for trial in trials.values())) if decision.is_total else False
        for clause, trial in trials.items():
            wins = decision.is_total or either(verdict.tie, equal(trial.voice.value, verdict.value))
            cell.fired[clause], cell.given[clause] = trial.voice.speaks, trial.voice.value
            cell.decides[clause] = both(trial.voice.speaks, cell.reached[clause], heard, wins)
            fault = both(trial.fault, not clause.rule.row or cell.reached[clause])
            blamed = both(cell.spoilt_total, either(trial.voice.speaks, nothing_fired))
            cell.faults[clause.rule.name] = either(cell.faults.get(clause.rule.name, False), fault, blamed)
        return cell

    def _given(self, decision: Decision, barred: Term) -> _Voice:
        if decision.fact is not None:
            return _Voice(True, self._space.constant(decision.fact))
        if not decision.is_input:
            return _Voice(False, blank(decision.type))
        # A `many of` in one of two bases under comparison may have values that no shared case can give.
        value = self._space.values.get(decision.slot, False)
        return _Voice(both(self._space.answered[decision.slot.name], negated(barred)), value)

    def _differs(self, clause: Clause, verdict: _Voice, has_value: Term, decision: Decision) -> Term:
        if clause.constant is None or decision.is_total:
            return True
        return negated(both(has_value, equal(self._space.constant(clause.constant), verdict.value)))

    def _trial(self, clause: Clause) -> _Trial:
        if clause not in self._trials:
            reader = self._reader
            reader.faults = []
            truth = reader.truth(clause.condition)
            own, *siblings = map(reader.computed, (*clause.values, *clause.siblings))
            fires = truth.yes if truth.grade is None else truth.grade >= real(FIRING_THRESHOLD)
            fires = both(fires, own.known, *(sibling.known for sibling in siblings))
            certainty = least_certainty([truth.grade, own.certainty])
            if clause.certainty < 1:
                certainty = real(clause.certainty) if certainty is None else real(clause.certainty) * certainty
            standing = negated(truth.no)
            # Knowing at once that a rule is never open saves comparing its value with every other's.
            never_open = truth.never_unknown and fires is truth.yes
            self._trials[clause] = _Trial(
                _Voice(fires, own.value, certainty),
                not never_open and both(standing, negated(fires)),
                both(standing, any_of(reader.faults)),
            )
        return self._trials[clause]

    def _strongest(self, decision: Decision, fired: dict[Clause, _Voice]) -> _Voice:
        camps: dict[object, list[_Voice]] = {}
        for clause, voice in fired.items():
            camps.setdefault(clause if clause.constant is None else clause.constant, []).append(voice)
        leaders = [_Voice(any_of(voice.speaks for voice in camp), camp[0].value) for camp in camps.values()]
        speaks, certainty = any_of(leader.speaks for leader in leaders), None
        if any(voice.certainty is not None for voice in fired.values()):
            formulas = [camp[0] for key, camp in camps.items() if isinstance(key, Clause)]
            strengths = [
                _combined(list(fired.values()) if isinstance(key, Clause) else camp + formulas, camp[0].value)
                for key, camp in camps.items()
            ]
            certainty = reduce(greatest, strengths)
            for leader, strength in zip(leaders, strengths, strict=True):
                leader.speaks = both(leader.speaks, strength >= certainty - real(HAIR))
        value = reduce(
            lambda rest, leader: choose(leader.speaks, leader.value, rest), leaders[-2::-1], leaders[-1].value
        )
        if any(isinstance(key, Clause) for key in camps):
            tie = any_of(both(leader.speaks, negated(equal(leader.value, value))) for leader in leaders[1:])
        else:
            # The constants all differ, and counting spares the solver a long table's arithmetic.
            tie = at_least(2, [leader.speaks for leader in leaders])
        if certainty is not None and decision.type is BOOLEAN and len(leaders) > 1:
            against = _combined(list(fired.values()), negated(value))
            certainty = choose(either(tie, against == 0), certainty, (certainty - against) / (1 - against))
        return _Voice(speaks, value, certainty, tie)

    def _total(self, decision: Decision, fired: dict[Clause, _Voice]) -> _Voice:
        addends = [choose(voice.speaks, voice.value, blank(decision.type)) for voice in fired.values()]
        total = z3.Sum(self._space.constant(decision.default or 0), *addends)
        doubts = [choose(voice.speaks, voice.certainty, ONE) for voice in fired.values() if voice.certainty is not None]
        return _Voice(True, total, least_certainty(doubts), gives=self._fits(decision, total))

    def _fits(self, decision: Decision, total: Term) -> Term:
        assert decision.fit
        terms = Terms(self._space)
        terms.call(decision.fit, decision.type, [total])
        return negated(any_of(terms.faults))

    def _bounds(self, decision: Decision, trials: dict[Clause, _Trial], so_far: _Voice, is_open: Term) -> Bounds:
        """They are left free where a formula is among the open rules."""
        low, high, certainty, is_free = so_far.value, so_far.value, sure(so_far.certainty), False
        for clause, trial in trials.items():
            certainty = choose(trial.open, least(certainty, real(clause.certainty)), certainty)
            if clause.computed or clause.condition.can_fault:
                is_free = either(is_free, trial.open)
            elif clause.constant > 0:
                high += choose(trial.open, trial.voice.value, blank(decision.type))
            else:
                low += choose(trial.open, trial.voice.value, blank(decision.type))
        has = both(self._fits(decision, low), self._fits(decision, high))
        if is_free is not False:
            read = [term for slot in decision.reads for term in self._reader.cells[slot].terms]
            name = ascii((decision.attribute, [clause.rule for clause in trials]))
            has, low, high = (
                choose(is_free, Terms(self._space).unknown(f"{part} of {name}", gives, *read), term)
                for part, gives, term in (("has", BOOLEAN, has), ("low", NUMBER, low), ("high", NUMBER, high))
            )
            self._space.laws.append(low <= high)
        return Bounds(both(is_open, has), low, high, certainty)

    def _hypotheses(self, decision: Decision, cell: Cell) -> _Voice:
        evidence = bayes.Evidence(decision.hypotheses)
        truths = [self._reader.truth(condition) for condition in evidence.conditions]
        effects = [self._effects(truth, partial(evidence.weights, index)) for index, truth in enumerate(truths)]
        limit = real(bayes.INFINITE)
        for position, value in enumerate(evidence.values):
            weights = [
                reduce(lambda rest, effect: choose(effect[0], _weight(effect[1][position]), rest), of_evidence, ZERO)
                for of_evidence in effects
                if any(by_hypothesis[position] for _, by_hypothesis in of_evidence)
            ]
            total = reduce(lambda a, b: a + b, weights, _weight(evidence.priors[position]))
            cell.log_odds[value] = z3.If(total <= -limit, -limit, z3.If(total >= limit, limit, total))
        best = reduce(greatest, cell.log_odds.values())
        leading = {value: odds >= best - real(HAIR) for value, odds in cell.log_odds.items()}
        winner = blank(decision.type)
        for value, leads in leading.items():
            winner = winner if value is None else choose(leads, self._space.constant(value), winner)
        informed = any_of(either(truth.yes, truth.no) for truth in truths)
        tie = both(informed, best > -limit, at_least(2, list(leading.values())))
        return _Voice(
            either(negated(informed), tie, both(best > -limit, negated(leading.get(None, False)))),
            winner,
            None,
            tie,
            informed,
        )

    def _effects(self, truth: Truth, weights: Callable[[float], list[float]]) -> list[tuple[Term, list[float]]]:
        """For each certainty that the evidence can have, where it has it and what it then adds to each hypothesis."""
        if truth.grade is None:
            return [(truth.no, weights(-1)), (truth.yes, weights(1))]
        grades = possible_values(truth.grade, self._space.laws, _MOST_GRADES)
        if grades is None:
            raise Inexact("evidence with very many degrees of certainty")
        return [(truth.grade == grade, weights(float(grade.as_fraction()))) for grade in grades]


def _yielding(lower: _Voice, upper: _Voice) -> _Voice:
    """The upper voice where it speaks, and else the lower."""
    if lower.speaks is False:
        return _Voice(
            upper.speaks, upper.value, upper.certainty, *(both(upper.speaks, t) for t in (upper.tie, upper.gives))
        )
    doubted = upper.certainty is not None or lower.certainty is not None
    return _Voice(
        either(upper.speaks, lower.speaks),
        choose(upper.speaks, upper.value, lower.value),
        choose(upper.speaks, sure(upper.certainty), sure(lower.certainty)) if doubted else None,
        choose(upper.speaks, upper.tie, lower.tie),
        choose(upper.speaks, upper.gives, lower.gives),
    )


def _combined(voices: list[_Voice], value: Term) -> Term:
    """MYCIN's sum of the certainties of those voices that give the value."""
    doubt = ONE
    for voice in voices:
        doubt = choose(both(voice.speaks, equal(voice.value, value)), doubt * (1 - sure(voice.certainty)), doubt)
    return 1 - doubt


def _weight(weight: float) -> Term:
    return real(round(weight, _WEIGHT_PLACES))
