"""How a slot is decided from its fact, answer, rules, hypotheses and default: the first rank that speaks."""

import math
from collections.abc import Sequence

from kbshell import model as m
from kbshell.engine import arithmetic, bayes
from kbshell.engine.plan import Clause, Decision
from kbshell.engine.state import HAIR, INAPPLICABLE, Belief, Firing, Source, Verdict


def decide(
    decision: Decision,
    firings: Sequence[Firing],
    answer: tuple[m.Scalar, float] | None = None,
    belief: Belief | None = None,
    applies: bool = True,
    cyclic: bool = False,
) -> Verdict:
    """`firings` are the slot's clauses that are not ruled out, in falling rank."""
    if decision.fact is not None:
        return Verdict(decision.fact, 1.0, Source.FACT)
    if answer is not None and applies:
        return Verdict(*answer, Source.ANSWER)
    fired = [firing for firing in firings if firing.certainty]
    opened = [firing.clause for firing in firings if not firing.certainty]
    if decision.is_total:
        return _unless_silenced(_total(decision, fired), opened, spares_own_value=False)
    if fired:
        return _by_rules(fired, opened, cyclic)
    return _unless_silenced(_below_rules(decision, belief, applies), opened)


def combined(certainties: Sequence[float]) -> float:
    """MYCIN's `a + b - ab`, in an order of its own so that the order of the rules cannot move the last digit."""
    total = 0.0
    for certainty in sorted(certainties):
        total = 1.0 if certainty == 1 else total + certainty - total * certainty
    return total


def _by_rules(fired: list[Firing], opened: list[Clause], cyclic: bool) -> Verdict:
    rank = fired[0].clause.rank
    verdict = _strongest([firing for firing in fired if firing.clause.rank == rank])
    above = [clause for clause in opened if clause.rank > rank]
    beyond_rescue = verdict.source is Source.CONFLICT and verdict.certainty == 1
    if not (cyclic or beyond_rescue):
        above += [
            clause
            for clause in opened
            if clause.rank == rank and clause.written and clause.certainty == 1 and not _gives(clause, verdict)
        ]
    return _unless_silenced(verdict, above)


def _strongest(fired: list[Firing]) -> Verdict:
    """The value with the greatest combined certainty. A conflict's certainty is that of the values which tie."""
    if len(fired) == 1:
        return Verdict(fired[0].value, fired[0].certainty, Source.RULES, (fired[0],))
    camps: list[list[Firing]] = []
    for firing in sorted(fired, key=lambda firing: firing.value):
        if camps and arithmetic.same_value(camps[-1][0].value, firing.value):
            camps[-1].append(firing)
        else:
            camps.append([firing])
    strengths = [combined([firing.certainty for firing in camp]) for camp in camps]
    best = max(strengths)
    leading = [camp for camp, strength in zip(camps, strengths, strict=True) if strength >= best - HAIR]
    if len(leading) > 1:
        return Verdict(None, best, Source.CONFLICT, tuple(firing for camp in leading for firing in camp))
    value = leading[0][0].value
    if isinstance(value, bool) and len(camps) > 1:
        against = min(strengths)
        best = (best - against) / (1 - against)
    return Verdict(value, best, Source.RULES, tuple(leading[0]))


def _total(decision: Decision, fired: list[Firing]) -> Verdict:
    assert decision.attribute
    try:
        value = arithmetic.total([decision.default or 0, *(firing.value for firing in fired)])
        value = arithmetic.fit(decision.attribute, value)
    except arithmetic.Fault as fault:
        return Verdict(None, 0.0, Source.FAULT, tuple(fired), fault=str(fault))
    return Verdict(value, min((firing.certainty for firing in fired), default=1.0), Source.RULES, tuple(fired))


def _below_rules(decision: Decision, belief: Belief | None, applies: bool) -> Verdict:
    if belief is not None:
        if not belief.informed:
            return Verdict(None, 0.0, Source.NOTHING)
        if max(belief.log_odds.values()) > -math.inf:
            first, *tied = bayes.leaders(belief)
            return Verdict(None, 0.0, Source.CONFLICT) if tied else Verdict(first, 1.0, Source.HYPOTHESES)
    if decision.default is not None:
        return Verdict(decision.default, 1.0, Source.DEFAULT)
    return Verdict(None, 0.0, Source.NOTHING) if applies else Verdict(None, INAPPLICABLE, Source.NOT_APPLICABLE)


def _unless_silenced(verdict: Verdict, opened: list[Clause], spares_own_value: bool = True) -> Verdict:
    if verdict.source is Source.CONFLICT:
        verdict = verdict._replace(certainty=0.0)
    if not opened:
        return verdict
    if any(clause.written and not (spares_own_value and _gives(clause, verdict)) for clause in opened):
        return Verdict(None, 0.0, Source.SILENCED, verdict.firings, tuple(opened))
    return verdict._replace(waiting=tuple(clause for clause in opened if not clause.written))


def _gives(clause: Clause, verdict: Verdict) -> bool:
    if clause.constant is None or verdict.value is None:
        return False
    return arithmetic.same_value(clause.constant, verdict.value)
