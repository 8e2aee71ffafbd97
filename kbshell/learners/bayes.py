"""Estimates a prior and triples for each class, with Laplace's smoothing so that no answer rules a class out."""

from dataclasses import replace
from itertools import islice, pairwise
from math import floor, log10

import numpy as np

from kbshell.learners.dataset import Dataset, threshold_between
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import AtLeast, Hypothesis, OneOf, RuleList, Test, Threshold, holds
from kbshell.learners.trees.growth import LEAF, Criterion, grow
from kbshell.learners.wording import show_tests
from kbshell.values import read_boolean

_HALVINGS = 2
_ROWS_FOR_CAUTION = 20
_MOST_VALUES = 50
_PLACES = 4


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    sizes = data.class_counts()
    labels = np.flatnonzero(sizes).tolist()
    priors = _priors(sizes[labels].tolist())
    if reporter.tracing:
        lines = zip(labels, priors, strict=True)
        reporter.step(
            "Priors",
            *(f"  {data.classes[c]}: ({sizes[c]} + 1) / ({len(data)} + {len(labels)}) = {p:.3f}" for c, p in lines),
        )
    triples: dict[int, list[tuple[Test, float, float]]] = {label: [] for label in labels}
    notes = []
    for column, feature in enumerate(data.features):
        reporter.progress(column, len(data.features))
        tests = _bands(data, column) if feature.numeric else _values(data, column)
        if len(tests) > _MOST_VALUES:
            notes.append(f"Only the {_MOST_VALUES} commonest values of {feature.name} count as evidence.")
        known = data.class_counts(feature.known)
        for test in tests[:_MOST_VALUES]:
            yes = data.class_counts(holds(test, data))
            working = []
            for label in labels:
                inside, outside = (yes[label], known[label]), (yes.sum() - yes[label], known.sum() - known[label])
                py, pn = _chance(*inside), _chance(*outside)
                triples[label].append((test, py, pn))
                working.append((data.classes[label], *inside, py, *outside, pn))
            if reporter.tracing:
                line = "  {}: Py = ({} + 1) / ({} + 2) = {:.3f}, Pn = ({} + 1) / ({} + 2) = {:.3f}"
                reporter.step(f"Evidence {show_tests((test,), data)}", *(line.format(*row) for row in working))
    hypotheses = (Hypothesis(label, prior, tuple(triples[label])) for label, prior in zip(labels, priors, strict=True))
    return RuleList((), data.majority(), tuple(notes), hypotheses=tuple(hypotheses))


def _priors(sizes: list[int]) -> list[float]:
    """Equal priors are set a hair apart, so that a tie goes to the earlier class and is no conflict."""
    priors = []
    for place, size in enumerate(sizes):
        prior = (size + 1) / (sum(sizes) + len(sizes))
        digits, exponent = f"{prior:.5e}".split("e")
        priors.append(float(f"{float(digits) - sizes[:place].count(size) * 1e-5:.5f}e{exponent}"))
    return priors


def _chance(yes: int, known: int) -> float:
    """Rounded to as many places as keep it clear of 0 and 1."""
    chance = float((yes + 1) / (known + 2))
    return round(chance, max(_PLACES, 1 - floor(log10(min(chance, 1 - chance)))))


def _values(data: Dataset, column: int) -> list[Test]:
    """One test for each value. Of two values one is enough, since a no is evidence as well."""
    feature = data.features[column]
    counts = np.bincount(feature.data[feature.known], minlength=len(feature.values))
    codes = np.flatnonzero(counts).tolist()
    if len(codes) < 2:
        return []
    if len(codes) == 2:
        codes = [max(codes, key=lambda code: read_boolean(feature.values[code]) is True)]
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
        return [Threshold(column, cut, above=True) for cut in cuts]
    between = (
        AtLeast(2, (Threshold(column, low, above=True), Threshold(column, high))) for low, high in pairwise(cuts)
    )
    return [Threshold(column, cuts[0]), *between, Threshold(column, cuts[-1], above=True)]
