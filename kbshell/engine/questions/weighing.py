"""Whether the winner among hypotheses is sure yet, and if not, which evidence to ask about first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kbshell import model as m
from kbshell.engine import bayes
from kbshell.engine.questions import lookahead
from kbshell.engine.questions.lookahead import Floats
from kbshell.engine.questions.scales import LEADER_CERTAIN, RIVAL_RULED_OUT, Scales

# Wider than the engine's tie, to allow for sums taken in another order.
_CLEAR_LEAD = 1e-7
_LEADERS_CONSIDERED = 4


class Weighing:
    """The scales under the evidence that is settled. Evidence that may yet change counts as still to come."""

    def __init__(self, scales: Scales, spans: Sequence[tuple[float, float]]) -> None:
        self.scales = scales
        lows, highs = np.array(spans, float).reshape(-1, 2).T
        self._unsettled = lows < highs
        self._informed = bool(((lows > 0) | (highs < 0)).any())
        sides = np.stack([highs, -lows], axis=1)[scales.row_evidence, np.arange(len(scales.row_evidence)) % 2]
        coming = self._unsettled[scales.row_evidence]
        self._coming = (coming & (sides > 0))[:, None]
        seen = np.where(coming, 0, np.maximum(sides, 0))
        totals = np.array(scales.evidence.priors) + scales.weights[seen == 1].sum(axis=0)
        for position in np.flatnonzero(~self._unsettled & (abs(lows) % 1 > 0)):
            totals += scales.evidence.weights(int(position), lows[position])
        self._odds = np.where(abs(totals) < bayes.INFINITE, totals, np.copysign(np.inf, totals))
        fit = np.log(np.maximum(scales.priors, 1e-300)) + seen @ scales.log_chances
        # The hypotheses as rival accounts of the answers, which is only a guess at what the next answer will be.
        self._likelihoods = np.exp(fit - fit.max())

    def extremes(self, value: m.Scalar) -> tuple[float, float]:
        """The least and the greatest probability that a hypothesis can come to have."""
        scales, column = self.scales, self.scales.evidence.values.index(value)
        weights = scales.weights[:, [column]] * self._coming
        # With evidence that pulls both ways, some of it at a time could go further than all of it together.
        fall, rise = (scales.worst(np.minimum(sign * weights, 0)).sum() if weights.size else 0.0 for sign in (1, -1))
        odds = min(max(self._odds[column], bayes.RULED_OUT), bayes.CERTAIN)
        slack = _CLEAR_LEAD if fall or rise else 0.0
        return bayes.probability(bayes.log_odds(odds + fall - slack)), bayes.probability(
            bayes.log_odds(odds - rise + slack)
        )

    def bearing_on(self, value: m.Scalar) -> list[int]:
        """The evidence still to come that can move one hypothesis, the weightiest for its cost first."""
        if not self._coming.any():
            return []
        pull = np.minimum(abs(self.scales.weights[:, [self.scales.evidence.values.index(value)]]), 50) * self._coming
        return self._ranked(-self.scales.worst(-pull)[:, 0] / self.scales.costs)

    def deciding(self) -> list[int]:
        """The evidence that can still change the winner, the best to ask about first. None once the winner is sure."""
        scales = self.scales
        if not self._coming.any():
            return []
        leader = int(self._odds.argmax())
        rivals = np.flatnonzero((self._margins(leader) <= _CLEAR_LEAD) & (self._odds[leader] > -np.inf))
        if self._informed and not len(rivals):
            return []
        contenders = np.union1d(rivals, [leader]).astype(int)
        telling = (scales.weights[:, contenders] != 0).any(axis=1, keepdims=True) | (not self._informed)
        probes = np.flatnonzero(scales.worst(-1.0 * (telling & self._coming)))
        worth = np.zeros(len(scales.costs))
        if lookahead.is_feasible(scales.outcome_counts[probes], len(contenders)) and len(probes) > 1 and len(rivals):
            worth[probes] = 1 / self._expected_costs(probes, contenders)
        else:
            worth[probes] = (self._progress(contenders)[probes] + _CLEAR_LEAD) / scales.costs[probes]
        return self._ranked(worth)

    def _ranked(self, worth: Floats) -> list[int]:
        # Rounded, so that of two probes which are as good the one written first is asked on every machine.
        order = np.argsort(-np.round(worth / (worth.max() or 1), 5), kind="stable")
        probes = (self.scales.probe_evidence[probe] for probe in order if worth[probe] > 0)
        return [position for positions in probes for position in positions if self._unsettled[position]]

    def _leads(self, leader: int) -> Floats:
        odds = np.clip(self._odds, -RIVAL_RULED_OUT, LEADER_CERTAIN)
        leads: Floats = odds[leader] - odds
        leads[leader] = 1
        return leads

    def _margins(self, leader: int) -> Floats:
        """The least lead over each rival that any answers can leave. Over itself, whether it can be ruled out."""
        margins: Floats = self._leads(leader) + self.scales.worst(self.scales.losses(leader) * self._coming).sum(axis=0)
        return margins

    def _progress(self, contenders: NDArray[np.int_]) -> Floats:
        """How much each probe can be expected to help the likeliest winners get clear of their nearest rivals."""
        scales = self.scales
        weights = lookahead.tame(scales.by_outcome(scales.weights * self._coming))
        progress = np.zeros(len(scales.costs))
        likeliest = contenders[np.argsort(-self._odds[contenders], kind="stable")[:_LEADERS_CONSIDERED]]
        odds = lookahead.tame(self._odds)
        for leader in likeliest:
            losses = lookahead.tame(scales.worst(scales.losses(int(leader)) * self._coming))
            shortfalls = np.maximum(_CLEAR_LEAD - lookahead.tame(self._leads(leader)) - losses.sum(axis=0), 0)
            gains = weights[:, [leader]] - weights - np.repeat(losses, scales.outcome_counts, axis=0)
            gains = np.clip(gains, 0, shortfalls) * scales.outcome_chances[:, [leader]]
            urgency = (shortfalls / (shortfalls.max() or 1)) ** 4
            share = np.exp(odds[leader] - odds.max()) / (urgency.sum() or 1)
            progress += share * np.add.reduceat(gains @ urgency, scales.probe_starts)
        return progress

    def _expected_costs(self, probes: NDArray[np.int_], contenders: NDArray[np.int_]) -> Floats:
        scales = self.scales
        weights = scales.by_outcome(scales.weights * self._coming)[:, contenders]
        losses = np.stack([scales.worst(scales.losses(int(h)) * self._coming)[:, contenders] for h in contenders], 1)
        accounts = np.argsort(-self._likelihoods, kind="stable")[: lookahead.MOST_ACCOUNTS]
        planned = []
        for probe in probes:
            outcomes = slice(start := scales.probe_starts[probe], start + scales.outcome_counts[probe])
            chances = scales.outcome_chances[outcomes][:, accounts]
            planned.append(lookahead.Probe(scales.costs[probe], weights[outcomes], losses[probe], chances))
        leads = np.stack([self._leads(h)[contenders] for h in contenders])
        return lookahead.expected_costs(leads, self._likelihoods[accounts], planned)
