"""Bayesian updating in log-odds, where evidence adds up in any order."""

import math
from collections.abc import Sequence
from typing import Any

from kbshell import model as m
from kbshell.core import ir
from kbshell.engine.reference.state import HAIR, Belief

# Finite stand-ins for infinite weights, sized so that in any sum "ruled out" beats "certain", which beats all else.
RULED_OUT = -1e40
CERTAIN = 1e20
INFINITE = 1e15


def likelihoods(prior: Any, if_true: Any, if_false: Any, certainty: Any) -> tuple[Any, Any]:
    """The two sides of the likelihood ratio that moves the prior `certainty` of the way to its posterior.

    `if_true` and `if_false` are the chances of what was seen. Works on numbers and on arrays.
    """
    unmoved = (1 - certainty) * (if_true * prior + if_false * (1 - prior))
    return unmoved + certainty * if_true, unmoved + certainty * if_false


def weight(prior: float, triple: m.Triple, truth: float) -> float:
    """What evidence of this truth adds to a hypothesis's log-odds."""
    if truth == 0:
        return 0.0
    chances = (triple.py, triple.pn) if truth > 0 else triple.if_false
    return _log_ratio(*likelihoods(prior, *chances, abs(truth)))


def prior_weight(prior: float) -> float:
    return _log_ratio(prior, 1 - prior)


def log_odds(total: float) -> float:
    """A sum of weights, with the stand-ins turned back into infinities."""
    return total if abs(total) < INFINITE else math.copysign(math.inf, total)


def probability(log_odds: float) -> float:
    odds = math.exp(-abs(log_odds))
    return 1 / (1 + odds) if log_odds > 0 else odds / (1 + odds)


def leaders(belief: Belief) -> list[Any]:
    """The most probable values above 0: more than one in a tie."""
    best = max(belief.log_odds.values())
    return [value for value, odds in belief.log_odds.items() if odds >= best - HAIR and odds > -math.inf]


class Evidence:
    """One attribute's hypotheses by piece of evidence, so that a condition which many share is weighed once.

    `triples[e]` pairs a hypothesis's position with its triple; `yes[e][h]` and `no[e][h]` are the certain weights.
    """

    def __init__(self, hypotheses: Sequence[ir.Hypothesis]) -> None:
        self.hypotheses = hypotheses
        by_condition: dict[ir.Condition, list[tuple[int, m.Triple]]] = {}
        for position, hypothesis in enumerate(hypotheses):
            for condition, triple in hypothesis.triples:
                by_condition.setdefault(condition, []).append((position, triple))
        self.conditions = list(by_condition)
        self.triples = list(by_condition.values())
        self.values = [hypothesis.value for hypothesis in hypotheses]
        self.priors = [prior_weight(hypothesis.prior) for hypothesis in hypotheses]
        self.yes = [self._weigh(triples, 1) for triples in self.triples]
        self.no = [self._weigh(triples, -1) for triples in self.triples]

    def weights(self, evidence: int, truth: float) -> list[float]:
        """What one piece of evidence adds to each hypothesis."""
        if abs(truth) == 1:
            return self.yes[evidence] if truth > 0 else self.no[evidence]
        return self._weigh(self.triples[evidence], truth)

    def belief(self, truths: Sequence[float]) -> Belief:
        known = [self.weights(evidence, truth) for evidence, truth in enumerate(truths) if truth]
        totals = map(math.fsum, zip(self.priors, *known, strict=True))
        return Belief(dict(zip(self.values, map(log_odds, totals), strict=True)), bool(known))

    def _weigh(self, triples: list[tuple[int, m.Triple]], truth: float) -> list[float]:
        weights = [0.0] * len(self.hypotheses)
        for position, triple in triples:
            weights[position] += weight(self.hypotheses[position].prior, triple, truth)
        return weights


def _log_ratio(above: float, below: float) -> float:
    if above == below:
        return 0.0
    if above == 0:
        return RULED_OUT
    return CERTAIN if below == 0 else math.log(above) - math.log(below)
