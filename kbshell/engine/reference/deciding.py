"""How a slot is decided from its fact, answer, rules, hypotheses and default: the first rank that speaks."""

from collections.abc import Sequence
from typing import Any

from kbshell.core.ir import Clause, Decision
from kbshell.core.numbers import Fault, approximate_sum, finite
from kbshell.core.types import APPROXIMATE
from kbshell.engine.reference import bayes
from kbshell.engine.reference.state import HAIR, INAPPLICABLE, UNCONCLUDED, Belief, Firing, Source, Verdict

_UNKNOWN = Verdict(None, 0.0, Source.NOTHING)


def decide(
    decision: Decision,
    firings: Sequence[Firing],
    answer: tuple[Any, float] | None = None,
    belief: Belief | None = None,
    applies: float = 1.0,
    cyclic: bool = False,
) -> Verdict:
    """`firings` are the slot's clauses that are not ruled out, in falling rank. `applies` is its question's truth."""
    if decision.fact is not None:
        return Verdict(decision.fact, 1.0, Source.FACT)
    if answer is not None and applies >= 0:
        return Verdict(*answer, Source.ANSWER)
    if not firings and not decision.is_total:
        return _below_rules(decision, belief, applies)
    fired = [firing for firing in firings if firing.certainty]
    opened = [firing.clause for firing in firings if not firing.certainty]
    if decision.is_total:
        return Verdict(None, 0.0, Source.SILENCED, tuple(fired), tuple(opened)) if opened else _total(decision, fired)
    if fired:
        return _by_rules(decision, fired, opened, cyclic)
    return _unless_silenced(decision, _below_rules(decision, belief, applies), opened)


class Silence:
    """The cases in which open rules hold back each value, as the bits of integers. None is a computed value."""

    def __init__(self) -> None:
        self.some = self._total = 0
        self._spared: dict[Any, int] = {}

    def add(self, constant: Any, opened: int) -> None:
        if opened:
            spared = self._spared.get(constant, 0)
            self._total |= opened if constant is None else opened & (self.some ^ spared)
            self._spared[constant] = spared | opened
            self.some |= opened

    def of(self, constant: Any, surely: bool = False) -> int:
        """A computed value may turn out to be the very constant that is spared, so it is not `surely` held back."""
        if constant is None:
            return self._total if surely else self.some
        return self._total | (self.some ^ self._spared.get(constant, 0))


def combined(certainties: Sequence[float]) -> float:
    """MYCIN's `a + b - ab`, in an order of its own so that the order of the rules cannot move the last digit."""
    total = 0.0
    for certainty in sorted(certainties):
        total = 1.0 if certainty == 1 else total + certainty - total * certainty
    return total


def _by_rules(decision: Decision, fired: list[Firing], opened: list[Clause], cyclic: bool) -> Verdict:
    rank = fired[0].clause.rank
    verdict = _strongest(decision, [firing for firing in fired if firing.clause.rank == rank])
    above = [clause for clause in opened if clause.rank > rank]
    beyond_rescue = verdict.source is Source.CONFLICT and verdict.certainty == 1
    if not (cyclic or beyond_rescue):
        above += [c for c in opened if c.rank == rank and c.certainty == 1 and not _gives(decision, c, verdict)]
    return _unless_silenced(decision, verdict, above)


def _strongest(decision: Decision, fired: list[Firing]) -> Verdict:
    """The value with the greatest combined certainty. A conflict's certainty is that of the values which tie."""
    if len(fired) == 1:
        return Verdict(fired[0].value, fired[0].certainty, Source.RULES, (fired[0],))
    camps: list[list[Firing]] = []
    for firing in sorted(fired, key=lambda firing: firing.value):
        if camps and decision.type.same(camps[-1][0].value, firing.value):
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


def total_of(decision: Decision, amounts: list[Any]) -> Any:
    assert decision.fit
    return decision.fit.scalar(_approximate_total(amounts) if decision.type is APPROXIMATE else sum(amounts))


def _total(decision: Decision, fired: list[Firing]) -> Verdict:
    try:
        value = total_of(decision, [decision.default or 0, *(firing.value for firing in fired)])
    except Fault as fault:
        return Verdict(None, 0.0, Source.FAULT, tuple(fired), fault=fault.args[0])
    return Verdict(value, min((firing.certainty for firing in fired), default=1.0), Source.RULES, tuple(fired))


def _approximate_total(amounts: list[float]) -> float:
    """A sum that is the same in any order."""
    gains, losses = sum(sorted(n for n in amounts if n > 0)), sum(sorted(n for n in amounts if n < 0))
    return finite(approximate_sum(finite(gains), finite(losses)))


def _below_rules(decision: Decision, belief: Belief | None, applies: float) -> Verdict:
    if belief is not None:
        if not belief.informed:
            return _UNKNOWN
        leaders = bayes.leaders(belief)
        if len(leaders) > 1:
            return Verdict(None, 0.0, Source.CONFLICT)
        if leaders and leaders[0] is not None:
            return Verdict(leaders[0], 1.0, Source.HYPOTHESES)
    if decision.otherwise is not None:
        if applies < 0:
            return Verdict(decision.otherwise, 1.0, Source.NOT_APPLICABLE)
        if applies == 0 and decision.otherwise != decision.default:
            return _UNKNOWN
    if decision.default is not None:
        return Verdict(decision.default, 1.0, Source.DEFAULT)
    if applies < 0 and decision.may_be_inapplicable:
        return Verdict(None, INAPPLICABLE, Source.NOT_APPLICABLE)
    return Verdict(None, UNCONCLUDED, Source.NO_VALUE) if decision.may_be_unconcluded else _UNKNOWN


def _unless_silenced(decision: Decision, verdict: Verdict, opened: list[Clause]) -> Verdict:
    if not all(_gives(decision, clause, verdict) for clause in opened):
        return Verdict(None, 0.0, Source.SILENCED, verdict.firings, tuple(opened))
    return verdict._replace(certainty=0.0) if verdict.source is Source.CONFLICT else verdict


def _gives(decision: Decision, clause: Clause, verdict: Verdict) -> bool:
    return None not in (clause.constant, verdict.value) and decision.type.same(clause.constant, verdict.value)
