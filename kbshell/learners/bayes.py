"""Naive Bayes as a prior and triples for each class, with 1 added to every count so that none is 0."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from kbshell.learners.dataset import Dataset, Floats, threshold_between
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.notes import listed, short_chance
from kbshell.learners.rules import AtLeast, Hypothesis, OneOf, RuleList, Test, Threshold, holds
from kbshell.learners.trees.growth import LEAF, Criterion, grow
from kbshell.learners.weights import class_costs
from kbshell.learners.wording import show_tests
from kbshell.values import read_boolean

_HALVINGS = 2
_ROWS_FOR_CAUTION = 20
_MOST_VALUES = 50
_PLACES = 4
# A column is left out if it raises the loss by so many nats, and by this share. It is judged on so many figures.
_LEAST_NATS, _LEAST_SHARE, _MOST_FIGURES = 10, 0.01, 100_000


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    if data.weights is not None:
        data = replace(data, weights=data.weights / min(1, data.weights.mean()))
    sizes, costs = data.class_weights(), class_costs(data, options)
    labels = np.flatnonzero(sizes).tolist()
    priors = _priors(((sizes + 1) * costs)[labels].tolist())
    notes = []
    if options.balance or options.costs:
        notes.append("The costs are in the priors, so the probabilities overstate the costlier classes.")
    elif reporter.tracing:
        lines = zip(labels, priors, strict=True)
        whole = f"({sizes.sum():.10g} + {len(labels)})"
        reporter.step("Priors", *(f"  {data.classes[c]}: ({sizes[c]:.10g} + 1) / {whole} = {p:.3f}" for c, p in lines))
    evidence: dict[int, dict[Test, Floats]] = {}
    for column, feature in enumerate(data.features):
        reporter.progress(column, len(data.features))
        tests = _bands(data, column) if feature.numeric else _values(data, column)
        if len(tests) > _MOST_VALUES:
            notes.append(f"Only the {_MOST_VALUES} commonest values of {feature.name} count as evidence.")
        if tests:
            evidence[column] = {
                test: _chances(test, len(tests), column, data, reporter) for test in tests[:_MOST_VALUES]
            }
    if echoes := _echoes(evidence, data, options.keep):
        names = listed(data.features[column].title for column in echoes)
        notes.append(f"Left out {names}: other columns say the same, and it would count twice; --keep brings one back.")
    # Of two tests the first is enough, since its failing is the other.
    triples = [
        (test, chances.tolist(), len(tests) > 2)
        for column, tests in evidence.items()
        if column not in echoes
        for test, chances in islice(tests.items(), len(tests) if len(tests) > 2 else 1)
    ]
    hypotheses = (
        Hypothesis(label, prior, tuple((test, py[label], pn[label], once) for test, (py, pn), once in triples))
        for label, prior in zip(labels, priors, strict=True)
    )
    return RuleList((), int((sizes * costs).argmax()), tuple(notes), hypotheses=tuple(hypotheses))


def _chances(test: Test, alternatives: int, column: int, data: Dataset, reporter: Reporter) -> Floats:
    """Py and then Pn, for each class."""
    yes, known = (data.class_weights(rows) for rows in (holds(test, data), data.features[column].known))
    yes, known = np.array([yes, yes.sum() - yes]), np.array([known, known.sum() - known])
    chances = np.vectorize(short_chance)((yes + 1) / (known + alternatives), _PLACES)
    if reporter.tracing:
        sums = np.vectorize(f"({{:.10g}} + 1) / ({{:.10g}} + {alternatives}) = {{:.3f}}".format)(yes, known, chances)
        lines = (f"  {data.classes[c]}: Py = {sums[0, c]}, Pn = {sums[1, c]}" for c in np.unique(data.labels))
        reporter.step(f"Evidence {show_tests((test,), data)}", *lines)
    return np.asarray(chances)


def _echoes(evidence: dict[int, dict[Test, Floats]], data: Dataset, keep: frozenset[str]) -> list[int]:
    """The columns that, coming after the stronger ones, make the probabilities clearly less true to the rows."""
    sizes = data.class_weights() + 1
    data = data.subset(np.unique(np.linspace(0, len(data) - 1, _MOST_FIGURES // len(sizes), dtype=np.intp)))
    signs = np.where(data.labels[:, None] == np.arange(len(sizes)), -1, 1)
    weights = {
        column: signs * sum(np.outer(holds(test, data), np.log(py / pn)) for test, (py, pn) in tests.items())
        for column, tests in evidence.items()
    }
    against = signs * np.log(sizes / np.maximum(sizes.sum() - sizes, 1))

    def loss(odds: Floats) -> float:
        return float(data.row_weights @ np.logaddexp(0, odds).sum(axis=1) / data.row_weights.mean() / 2)

    echoes = []
    for column in sorted(weights, key=lambda column: round(loss(against + weights[column]), 6)):
        harm = loss(against + weights[column]) - loss(against)
        if harm > max(_LEAST_NATS, _LEAST_SHARE * loss(against)) and data.features[column].name not in keep:
            echoes.append(column)
        else:
            against = against + weights[column]
    return echoes


def _priors(sizes: list[float]) -> list[float]:
    """Equal priors are set a hair apart, so that a tie goes to the earlier class and is no conflict."""
    priors = []
    for place, size in enumerate(sizes):
        prior = size / sum(sizes)
        digits, exponent = f"{prior:.5e}".split("e")
        priors.append(float(f"{float(digits) - sizes[:place].count(size) * 1e-5:.5f}e{exponent}"))
    return priors


def _values(data: Dataset, column: int) -> list[Test]:
    """One test for each value. Of two, a yes comes first."""
    feature = data.features[column]
    counts = np.bincount(feature.data[feature.known], minlength=len(feature.values))
    codes = np.flatnonzero(counts).tolist()
    if len(codes) < 2:
        return []
    if len(codes) == 2:
        codes.sort(key=lambda code: read_boolean(feature.values[code]) is not True)
    elif len(codes) > _MOST_VALUES:
        codes.sort(key=lambda code: -counts[code])
    return [OneOf(column, (code,)) for code in codes]


def _bands(data: Dataset, column: int) -> list[Test]:
    """One test for each band of numbers, cut where a small tree on this column alone would cut."""
    feature = data.features[column]
    alone = replace(data, features=(feature,)).subset(feature.known)
    if not len(alone):
        return []
    levels = grow(alone, Criterion(unit_vectors=False, cautious=len(alone) >= _ROWS_FOR_CAUTION))
    cuts = sorted(
        threshold_between(level.below[node], level.above[node])
        for level in islice(levels, _HALVINGS)
        for node in np.flatnonzero(level.columns != LEAF)
    )
    if len(cuts) < 2:
        return [Threshold(column, cut, above) for cut in cuts for above in (True, False)]
    between = (
        AtLeast(2, (Threshold(column, low, above=True), Threshold(column, high))) for low, high in pairwise(cuts)
    )
    return [Threshold(column, cuts[0]), *between, Threshold(column, cuts[-1], above=True)]
