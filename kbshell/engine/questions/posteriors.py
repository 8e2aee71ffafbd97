"""Whether the winner among hypotheses is sure yet, and if not, which evidence to ask about first."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kbshell import model as m
from kbshell.engine.questions import lookahead
from kbshell.engine.questions.likelihoods import LEADER_CERTAIN, RIVAL_RULED_OUT, Likelihoods
from kbshell.engine.questions.lookahead import Floats
from kbshell.engine.reference import bayes

# Wider than the engine's tie, to allow for sums taken in another order.
_CLEAR_LEAD = 1e-7
_LEADERS_CONSIDERED = 4


class Posteriors:
    """The hypotheses under the evidence that is settled. Evidence that may yet change counts as still to come."""

    def __init__(self, table: Likelihoods, spans: Sequence[tuple[float, float]]) -> None:
        self.likelihoods = table
        lows, highs = np.array(spans, float).reshape(-1, 2).T
        self._unsettled = lows < highs
        self._informed = bool(((lows > 0) | (highs < 0)).any())
        sides = np.stack([highs, -lows], axis=1)[table.row_evidence, np.arange(len(table.row_evidence)) % 2]
        coming = self._unsettled[table.row_evidence]
        self._coming = (coming & (sides > 0))[:, None]
        seen = np.where(coming, 0, np.maximum(sides, 0))
        totals = np.array(table.evidence.priors) + table.weights[seen == 1].sum(axis=0)
        for position in np.flatnonzero(~self._unsettled & (abs(lows) % 1 > 0)):
            totals += table.evidence.weights(int(position), lows[position])
        self._odds = np.where(abs(totals) < bayes.INFINITE, totals, np.copysign(np.inf, totals))
        fit = np.log(np.maximum(table.priors, 1e-300)) + seen @ table.log_chances
        # The hypotheses as rival accounts of the answers, which is only a guess at what the next answer will be.
        self._accounts = np.exp(fit - fit.max())

    def extremes(self, value: m.Scalar) -> tuple[float, float]:
        """The least and the greatest probability that a hypothesis can come to have."""
        table, column = self.likelihoods, self.likelihoods.evidence.values.index(value)
        weights = table.weights[:, [column]] * self._coming
        # With evidence that pulls both ways, some of it at a time could go further than all of it together.
        fall, rise = (table.worst(np.minimum(sign * weights, 0)).sum() if weights.size else 0.0 for sign in (1, -1))
        odds = min(max(self._odds[column], bayes.RULED_OUT), bayes.CERTAIN)
        slack = _CLEAR_LEAD if fall or rise else 0.0
        return bayes.probability(bayes.log_odds(odds + fall - slack)), bayes.probability(
            bayes.log_odds(odds - rise + slack)
        )

    def bearing_on(self, value: m.Scalar) -> list[int]:
        """The evidence still to come that can move one hypothesis, the weightiest for its cost first."""
        if not self._coming.any():
            return []
        pull = (
            np.minimum(abs(self.likelihoods.weights[:, [self.likelihoods.evidence.values.index(value)]]), 50)
            * self._coming
        )
        return self._ranked(-self.likelihoods.worst(-pull)[:, 0] / self.likelihoods.costs)

    def deciding(self) -> list[int]:
        """The evidence that can still change the winner, the best to ask about first. None once the winner is sure."""
        table = self.likelihoods
        if not self._coming.any():
            return []
        leader = int(self._odds.argmax())
        rivals = np.flatnonzero((self._margins(leader) <= _CLEAR_LEAD) & (self._odds[leader] > -np.inf))
        if self._informed and not len(rivals):
            return []
        contenders = np.union1d(rivals, [leader]).astype(int)
        telling = (table.weights[:, contenders] != 0).any(axis=1, keepdims=True) | (not self._informed)
        probes = np.flatnonzero(table.worst(-1.0 * (telling & self._coming)))
        worth = np.zeros(len(table.costs))
        if lookahead.is_feasible(table.outcome_counts[probes], len(contenders)) and len(probes) > 1 and len(rivals):
            worth[probes] = 1 / self._expected_costs(probes, contenders)
        else:
            worth[probes] = (self._progress(contenders)[probes] + _CLEAR_LEAD) / table.costs[probes]
        return self._ranked(worth)

    def _ranked(self, worth: Floats) -> list[int]:
        # Rounded, so that of two probes which are as good the one written first is asked on every machine.
        order = np.argsort(-np.round(worth / (worth.max() or 1), 5), kind="stable")
        probes = (self.likelihoods.probe_evidence[probe] for probe in order if worth[probe] > 0)
        return [position for positions in probes for position in positions if self._unsettled[position]]

    def _leads(self, leader: int) -> Floats:
        odds = np.clip(self._odds, -RIVAL_RULED_OUT, LEADER_CERTAIN)
        leads: Floats = odds[leader] - odds
        leads[leader] = 1
        return leads

    def _margins(self, leader: int) -> Floats:
        """The least lead over each rival that any answers can leave. Over itself, whether it can be ruled out."""
        margins: Floats = self._leads(leader) + self.likelihoods.worst(
            self.likelihoods.losses(leader) * self._coming
        ).sum(axis=0)
        return margins

    def _progress(self, contenders: NDArray[np.int_]) -> Floats:
        """How much each probe can be expected to help the likeliest winners get clear of their nearest rivals."""
        table = self.likelihoods
        weights = lookahead.tame(table.by_outcome(table.weights * self._coming))
        progress = np.zeros(len(table.costs))
        likeliest = contenders[np.argsort(-self._odds[contenders], kind="stable")[:_LEADERS_CONSIDERED]]
        odds = lookahead.tame(self._odds)
        for leader in likeliest:
            losses = lookahead.tame(table.worst(table.losses(int(leader)) * self._coming))
            shortfalls = np.maximum(_CLEAR_LEAD - lookahead.tame(self._leads(leader)) - losses.sum(axis=0), 0)
            gains = weights[:, [leader]] - weights - np.repeat(losses, table.outcome_counts, axis=0)
            gains = np.clip(gains, 0, shortfalls) * table.outcome_chances[:, [leader]]
            urgency = (shortfalls / (shortfalls.max() or 1)) ** 4
            share = np.exp(odds[leader] - odds.max()) / (urgency.sum() or 1)
            progress += share * np.add.reduceat(gains @ urgency, table.probe_starts)
        return progress

    def _expected_costs(self, probes: NDArray[np.int_], contenders: NDArray[np.int_]) -> Floats:
        table = self.likelihoods
        weights = table.by_outcome(table.weights * self._coming)[:, contenders]
        losses = np.stack([table.worst(table.losses(int(h)) * self._coming)[:, contenders] for h in contenders], 1)
        accounts = np.argsort(-self._accounts, kind="stable")[: lookahead.MOST_ACCOUNTS]
        planned = []
        for probe in probes:
            outcomes = slice(start := table.probe_starts[probe], start + table.outcome_counts[probe])
            chances = table.outcome_chances[outcomes][:, accounts]
            planned.append(lookahead.Probe(table.costs[probe], weights[outcomes], losses[probe], chances))
        leads = np.stack([self._leads(h)[contenders] for h in contenders])
        return lookahead.expected_costs(leads, self._accounts[accounts], planned)
