"""An attribute's triples as arrays, and the most that each can take from one hypothesis's lead over another."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Decision
from kbshell.core.numbers import divide
from kbshell.core.types import BOOLEAN
from kbshell.engine.questions.lookahead import Floats
from kbshell.engine.questions.outline import LEAST_COST, Outline
from kbshell.engine.reference import bayes

# Leads and losses that stand for infinite ones, each of which beats the one before: the leader is certain, a rival may
# become certain, the rival is ruled out, the leader may be ruled out.
LEADER_CERTAIN, _RIVAL_MAY_BE_CERTAIN, RIVAL_RULED_OUT, _LEADER_MAY_BE_RULED_OUT = 1e20, -1e25, 1e30, -1e35
_LEAST_CHANCE = 1e-6
_LEADERS_REMEMBERED = 16


class Likelihoods:
    """There is a column for each hypothesis.

    A row is one side, yes or no, of a piece of evidence; evidence that a hypothesis names twice has two pairs of rows.
    A probe is the evidence that one answer settles, and an outcome is the rows that one such answer brings in.
    """

    def __init__(self, outline: Outline, decision: Decision) -> None:
        self.evidence = evidence = outline.evaluator.evidence(decision)
        self.conditions = evidence.conditions
        self.priors = np.array([hypothesis.prior for hypothesis in decision.hypotheses], float)
        layers = [(position, layer) for position, triples in enumerate(evidence.triples) for layer in _layers(triples)]
        self.row_evidence = np.repeat([position for position, _ in layers], 2).astype(int)
        self._tabulate([layer for _, layer in layers])
        rows_of: dict[int, list[int]] = {}
        for pair, (position, _) in enumerate(layers):
            rows_of.setdefault(position, []).append(2 * pair)
        probes = list(_probes_of(outline, self.conditions))
        outcomes = [[r + side for e, side in outcome for r in rows_of[e]] for probe in probes for outcome in probe]
        self.probe_evidence = [sorted({position for outcome in probe for position, _ in outcome}) for probe in probes]
        self.costs = np.array([_cost_of(outline, self.conditions[positions[0]]) for positions in self.probe_evidence])
        self.outcome_counts = np.array([len(probe) for probe in probes], int)
        self.probe_starts = np.array([0, *accumulate(map(len, probes))][:-1], int)
        self._outcome_rows = np.array([row for outcome in outcomes for row in outcome], int)
        self._outcome_starts = np.array([0, *accumulate(map(len, outcomes))][:-1], int)
        self.losses = lru_cache(_LEADERS_REMEMBERED)(self._losses)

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
            for row, truth in ((2 * pair, 1), (2 * pair + 1, -1)):
                pys, pns = zip(*((t.py, t.pn) if truth > 0 else t.if_false for t in layer.values()), strict=True)
                # A hypothesis that does not name the evidence is not moved by it; its chance is guessed as the mean Pn.
                if_true[row] = if_false[row] = sum(pns) / len(layer)
                if_true[row, list(layer)], if_false[row, list(layer)] = pys, pns
                self.weights[row, list(layer)] = [
                    bayes.weight(float(self.priors[h]), t, truth) for h, t in layer.items()
                ]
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


def likelihoods_of(outline: Outline, slot: int) -> Likelihoods:
    made: Likelihoods = outline.likelihoods.get(slot) or Likelihoods(outline, outline.plan.decisions[slot])
    outline.likelihoods[slot] = made
    return made


def _layers(triples: list[tuple[int, m.Triple]]) -> list[dict[int, m.Triple]]:
    """One piece of evidence's triples by hypothesis, in as many layers as a hypothesis repeats it."""
    layers: list[dict[int, m.Triple]] = [{}]
    for hypothesis, triple in triples:
        if hypothesis in layers[-1]:
            layers.append({})
        next(layer for layer in layers if hypothesis not in layer)[hypothesis] = triple
    return layers


def _probes_of(outline: Outline, parts: list[ir.Condition]) -> Iterator[Sequence[tuple[tuple[int, int], ...]]]:
    """Evidence grouped by the answer that settles it, since `colour = red` and `colour = blue` cannot both hold.

    Each probe is its outcomes, as pairs of a piece of evidence and its side: 0 for yes and 1 for no.
    """
    groups: dict[tuple[int | None, int], list[int]] = {}
    for position, part in enumerate(parts):
        slot = part.reads[0] if part.is_plain and len(part.reads) == 1 else None
        groups.setdefault((slot, position if slot is None else 0), []).append(position)
    for (slot, _), positions in groups.items():
        values = None
        if slot is not None and len(positions) > 1:
            values = _telling_values(outline.plan.decisions[slot], [parts[position] for position in positions])
        if slot is None or values is None:
            yield from ([((position, 0),), ((position, 1),)] for position in positions)
            continue
        truths = zip(*(outline.truths_given(parts[position], values) for position in positions), strict=True)
        outcomes = (tuple((p, int(t < 0)) for p, t in zip(positions, each, strict=True) if t) for each in truths)
        if found := [outcome for outcome in dict.fromkeys(outcomes) if outcome]:
            yield found


def _telling_values(decision: Decision, conditions: list[ir.Condition]) -> Sequence[Any] | None:
    """Values of a slot that between them show every way in which the conditions can fall, if those can be listed."""
    assert decision.attribute
    if decision.type is BOOLEAN or decision.attribute.values:
        return (True, False) if decision.type is BOOLEAN else decision.attribute.values
    nodes = list(ir.walk(*conditions))
    if decision.type.column != "ratios" or any(isinstance(node, ir.Test) and node.slot is None for node in nodes):
        return None
    constants = [node.value for node in nodes if isinstance(node, ir.Constant)]
    cuts = sorted({0}.union(*(value if isinstance(value, frozenset) else [value] for value in constants)))
    return [cuts[0] - 1, *cuts, *(divide(low + high, 2) for low, high in pairwise(cuts)), cuts[-1] + 1]


def _cost_of(outline: Outline, node: ir.Condition) -> float:
    attributes = (outline.plan.decisions[slot].attribute for slot in node.reads)
    return max(sum({each.name: each.cost for each in attributes if each}.values()), LEAST_COST)
