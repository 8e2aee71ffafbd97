"""How far the evidence still to come can move an attribute's hypotheses, and which of it to ask about first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kbshell import model as m
from kbshell.engine import bayes
from kbshell.engine.plan import Decision
from kbshell.engine.questions import lookahead

if TYPE_CHECKING:
    from kbshell.engine.questions.outline import Outline, Part
    from kbshell.engine.questions.spans import Span

Floats = NDArray[np.float64]

# Leads and losses that stand for infinite ones, each of which beats the one before: the leader is certain, a rival may
# become certain, the rival is ruled out, the leader may be ruled out.
_LEADER_CERTAIN, _RIVAL_MAY_BE_CERTAIN, _RIVAL_RULED_OUT, _LEADER_MAY_BE_RULED_OUT = 1e20, -1e25, 1e30, -1e35
# Wider than the engine's tie, to allow for sums taken in another order.
_CLEAR_LEAD = 1e-7
_LEAST_CHANCE = 1e-6
_LEADERS_CONSIDERED = 4
_LEADERS_REMEMBERED = 16


class Scales:
    """One attribute's triples as arrays, with a column for each hypothesis.

    A row is one side, yes or no, of a piece of evidence; evidence that a hypothesis names twice has two pairs of rows.
    A probe is the evidence that one answer settles, and an outcome is the rows that one such answer brings in.
    """

    def __init__(self, outline: Outline, decision: Decision) -> None:
        self.evidence = evidence = outline.evaluator.evidence(decision)
        self.parts = [outline.part(condition) for condition in evidence.conditions]
        self.priors = np.array([hypothesis.prior for hypothesis in decision.hypotheses], float)
        layers = [(position, layer) for position, triples in enumerate(evidence.triples) for layer in _layers(triples)]
        self.row_evidence = np.repeat([position for position, _ in layers], 2).astype(int)
        self._tabulate([layer for _, layer in layers])
        rows_of: dict[int, list[int]] = {}
        for pair, (position, _) in enumerate(layers):
            rows_of.setdefault(position, []).append(2 * pair)
        probes = list(_probes(outline, self.parts))
        outcomes = [[r + side for e, side in outcome for r in rows_of[e]] for probe in probes for outcome in probe]
        self.probe_evidence = [sorted({position for outcome in probe for position, _ in outcome}) for probe in probes]
        self.costs = np.array([_cost(outline, self.parts[positions[0]]) for positions in self.probe_evidence])
        self.outcome_counts = np.array([len(probe) for probe in probes], int)
        self.probe_starts = np.array([0, *accumulate(map(len, probes))][:-1], int)
        self._outcome_rows = np.array([row for outcome in outcomes for row in outcome], int)
        self._outcome_starts = np.array([0, *accumulate(map(len, outcomes))][:-1], int)
        self.losses = lru_cache(_LEADERS_REMEMBERED)(self._losses)

    def weigh(self, spans: Sequence[Span]) -> Weighing:
        return Weighing(self, np.array(spans, float).reshape(-1, 2))

    def by_outcome(self, by_row: Floats) -> Floats:
        return np.add.reduceat(by_row[self._outcome_rows], self._outcome_starts)

    def worst(self, by_row: Floats) -> Floats:
        """For each probe, the least that any of its outcomes adds, or nothing if that is less."""
        least: Floats = np.minimum(np.minimum.reduceat(self.by_outcome(by_row), self.probe_starts), 0)
        return least

    @cached_property
    def outcome_chances(self) -> Floats:
        """How likely each outcome of its probe is under each hypothesis."""
        logs = self.by_outcome(self.log_chances)
        chances = np.exp(logs - np.repeat(np.maximum.reduceat(logs, self.probe_starts), self.outcome_counts, axis=0))
        totals = np.add.reduceat(chances, self.probe_starts)
        shares: Floats = chances / np.repeat(totals, self.outcome_counts, axis=0)
        return shares

    def _tabulate(self, layers: list[dict[int, m.Triple]]) -> None:
        if_true, if_false, self.weights = np.zeros((3, 2 * len(layers), len(self.priors)))
        for pair, layer in enumerate(layers):
            # A hypothesis that does not name the evidence is taken to meet it as often as the others' absence does.
            if_true[2 * pair] = if_false[2 * pair] = sum(triple.pn for triple in layer.values()) / len(layer)
            if_true[2 * pair, list(layer)] = [triple.py for triple in layer.values()]
            if_false[2 * pair, list(layer)] = [triple.pn for triple in layer.values()]
            for row, truth in ((2 * pair, 1), (2 * pair + 1, -1)):
                priors = self.evidence.hypotheses
                self.weights[row, list(layer)] = [bayes.weight(priors[h].prior, t, truth) for h, t in layer.items()]
        if_true[1::2], if_false[1::2] = 1 - if_true[::2], 1 - if_false[::2]
        self.log_chances = np.log(np.maximum(if_true, _LEAST_CHANCE))
        expected = if_true * self.priors + if_false * (1 - self.priors)
        self._slopes = [
            np.divide(chance, expected, out=np.ones_like(chance), where=expected > 0) - 1
            for chance in (if_true, if_false)
        ]

    def _losses(self, leader: int) -> Floats:
        """The most that each row can take from the leader's lead over each rival, at any certainty from 0 to 1.

        At certainty c a row weighs log(1 + a c) - log(1 + b c), so the lead turns at the roots of a quadratic.
        """
        a, b = self._slopes
        own_a, own_b, own_weight = a[:, [leader]], b[:, [leader]], self.weights[:, [leader]]
        own, other = own_a - own_b, a - b
        square, linear = own * a * b - other * own_a * own_b, own * (a + b) - other * (own_a + own_b)
        losses = np.minimum(own_weight - self.weights, 0)
        with np.errstate(all="ignore"):
            half = -(linear + np.copysign(np.sqrt(linear**2 - 4 * square * (own - other)), linear)) / 2
            for root in (half / square, (own - other) / half):
                c = np.where((root > 0) & (root < 1), root, 0)
                losses = np.fmin(losses, np.log((1 + own_a * c) * (1 + b * c) / ((1 + own_b * c) * (1 + a * c))))
        losses[self.weights >= bayes.INFINITE] = _RIVAL_MAY_BE_CERTAIN
        losses[:, leader] = 0
        losses[own_weight[:, 0] <= -bayes.INFINITE] = _LEADER_MAY_BE_RULED_OUT
        return np.asarray(losses, float)


class Weighing:
    """The scales under the evidence that is settled. Evidence that may yet change counts as still to come."""

    def __init__(self, scales: Scales, spans: Floats) -> None:
        self.scales = scales
        lows, highs = spans.T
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
        odds = np.clip(self._odds, -_RIVAL_RULED_OUT, _LEADER_CERTAIN)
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


def _layers(triples: list[tuple[int, m.Triple]]) -> list[dict[int, m.Triple]]:
    """One piece of evidence's triples by hypothesis, in as many layers as a hypothesis repeats it."""
    layers: list[dict[int, m.Triple]] = [{}]
    for hypothesis, triple in triples:
        if hypothesis in layers[-1]:
            layers.append({})
        next(layer for layer in layers if hypothesis not in layer)[hypothesis] = triple
    return layers


def _probes(outline: Outline, parts: list[Part]) -> Iterator[Sequence[tuple[tuple[int, int], ...]]]:
    """Each probe's outcomes, as pairs of a piece of evidence and its side: 0 for yes and 1 for no."""
    groups: dict[tuple[int | None, int], list[int]] = {}
    for position, part in enumerate(parts):
        slot = outline.sole_slot(part)
        groups.setdefault((slot, position if slot is None else 0), []).append(position)
    for (slot, _), positions in groups.items():
        values = None
        if slot is not None and len(positions) > 1:
            values = _telling_values(outline.plan.decisions[slot], [parts[position].node for position in positions])
        if slot is None or values is None:
            yield from ([((position, 0),), ((position, 1),)] for position in positions)
            continue
        truths = zip(*(outline.truths_given(parts[position], slot, values) for position in positions), strict=True)
        outcomes = (tuple((p, int(t < 0)) for p, t in zip(positions, each, strict=True) if t) for each in truths)
        if found := [outcome for outcome in dict.fromkeys(outcomes) if outcome]:
            yield found


def _telling_values(decision: Decision, conditions: list[m.Condition]) -> Sequence[Any] | None:
    """Values of a slot that between them show every way in which the conditions can fall, if those can be listed."""
    assert decision.attribute
    if decision.kind in (m.Kind.BOOLEAN, m.Kind.CHOICE):
        return (True, False) if decision.kind is m.Kind.BOOLEAN else decision.attribute.values
    nodes = [node for condition in conditions for node in m.walk(condition)]
    if not decision.attribute.kind.numeric or any(isinstance(n, m.Arithmetic | m.Call | m.Negative) for n in nodes):
        return None
    constants: list[Any] = [node.value for node in nodes if isinstance(node, m.Constant)]
    constants += [value for node in nodes if isinstance(node, m.InValues) for value in node.values]
    cuts = sorted({0.0, *constants})
    return [2 * cuts[0] - 1, *cuts, *((low + high) / 2 for low, high in pairwise(cuts)), 2 * cuts[-1] + 1]


def _cost(outline: Outline, part: Part) -> float:
    attributes = (outline.plan.decisions[slot].attribute for slot in outline.plan.reads(part.node))
    return max(sum({each.name: each.cost for each in attributes if each}.values()), _LEAST_CHANCE)
