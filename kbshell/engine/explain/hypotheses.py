"""How far each piece of evidence moved a hypothesis."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from kbshell import model as m
from kbshell.core import ir
from kbshell.engine.explain.steps import Draft, Step, Task, note
from kbshell.engine.explain.wording import CaseExplainer, chance, claim, doubt, truth_word
from kbshell.engine.reference import bayes
from kbshell.engine.reference.state import Source


class HypothesisExplainer:
    def __init__(self, explainer: CaseExplainer) -> None:
        self._explainer = explainer
        self._decisions = explainer.plan.decisions
        self._beliefs = explainer.record.beliefs

    def leaders(self, slot: int) -> Iterator[Task]:
        """The most probable hypotheses with their evidence, and the next one's name."""
        odds = self._beliefs[slot].log_odds
        first, *_, last = self._decisions[slot].hypotheses
        if not last.is_written:
            yield self.standing, slot, first.value
            yield note, "a lone hypothesis is concluded above a probability of 0.5, and denied below it"
            return
        leaders = bayes.leaders(self._beliefs[slot])
        yield from ((self.standing, slot, value) for value in leaders)
        if not leaders:
            yield note, "every hypothesis is ruled out"
        elif others := [value for value in odds if value not in leaders]:
            second = max(others, key=odds.__getitem__)
            yield note, f"next is {claim(self._decisions[slot], second)}, at {chance(bayes.probability(odds[second]))}"

    def standing(self, slot: int, value: Any) -> Draft:
        """From the prior to the probability, by way of the known evidence, the weightiest first."""
        decision = self._decisions[slot]
        prior = next(hypothesis.prior for hypothesis in decision.hypotheses if hypothesis.value == value)
        total, supports = bayes.prior_weight(prior), []
        for condition, weight in sorted(self.weights(slot, value).items(), key=lambda pair: -abs(pair[1])):
            supports.append((self.move, condition, total, weight))
            total += weight
        probability = bayes.probability(self._beliefs[slot].log_odds[value])
        text = f"{claim(decision, value)} has probability {chance(probability)}, from a prior of {prior:g}"
        return Step(
            "hypothesis", text, None, decision.slot.name, value, before=prior, probability=probability
        ), supports

    def move(self, condition: ir.Condition, total: float, weight: float) -> Draft:
        before, after = (bayes.probability(bayes.log_odds(odds)) for odds in (total, total + weight))
        return self._evidence(condition, f"{chance(before)} → {chance(after)}, {_effect(weight)}", before, after)

    def defeat(self, slot: int, value: Any) -> Draft:
        """What a hypothesis lost on: the evidence that favours the most probable one over it."""
        step, supports = self.standing(slot, value)
        belief, decision = self._beliefs[slot], self._decisions[slot]
        leaders = bayes.leaders(belief)
        if not belief.informed or not leaders or value in leaders or not decision.hypotheses[-1].is_written:
            return step, supports
        own, others = self.weights(slot, value), self.weights(slot, leaders[0])
        lost = {c: others.get(c, 0.0) - own.get(c, 0.0) for c in others | own}
        ranked = sorted((c for c in lost if lost[c] > 0), key=lambda c: -lost[c])
        rival = claim(decision, leaders[0])
        tasks: list[Task] = [(self.contrast, c, own.get(c, 0.0), others.get(c, 0.0), rival) for c in ranked]
        return step, tasks or [(note, f"no evidence favours {rival}, but its prior is greater")]

    def contrast(self, condition: ir.Condition, own: float, other: float, rival: str) -> Draft:
        return self._evidence(condition, f"{_effect(own)}, but for {rival}, {_effect(other)}")

    def _evidence(
        self, condition: ir.Condition, effect: str, before: float | None = None, after: float | None = None
    ) -> Draft:
        explainer = self._explainer
        truth = explainer.truth(condition)
        grounds = explainer.grounds(condition)
        seen = f"{explainer.words(condition)} is {truth_word(truth)}"
        if isinstance(condition.origin, m.Flag):
            (slot,) = condition.reads
            if explainer.record.verdicts[slot].source is Source.ANSWER:
                seen, grounds = claim(self._decisions[slot], truth > 0), []
        text = f"{seen}{doubt(abs(truth))}: {effect}"
        return Step("evidence", text, truth_word(truth), certainty=truth, before=before, probability=after), grounds

    def ratios(self, decision: ir.Decision, sign: ir.Condition) -> dict[Any, float]:
        """What a piece of evidence would do to the odds of each hypothesis that cites it."""
        cited = ((h.value, triple) for h in decision.hypotheses for node, triple in h.triples if node is sign)
        return {value: (triple.py + 1e-9) / (triple.pn + 1e-9) for value, triple in cited}

    def weights(self, slot: int, value: Any) -> dict[ir.Condition, float]:
        """What each known piece of the hypothesis's evidence adds to its log-odds."""
        hypothesis = next(each for each in self._decisions[slot].hypotheses if each.value == value)
        weights: dict[ir.Condition, float] = {}
        for evidence, triple in hypothesis.triples:
            if truth := self._explainer.truth(evidence):
                weight = bayes.weight(hypothesis.prior, triple, truth)
                weights[evidence] = weights.get(evidence, 0.0) + weight
        return weights


def _effect(weight: float) -> str:
    if abs(weight) >= bayes.INFINITE:
        return "which makes it certain" if weight > 0 else "which rules it out"
    if weight == 0:
        return "odds unchanged"
    return f"odds {'×' if weight > 0 else '÷'} {math.exp(min(abs(weight), 700)):.3g}"
