"""Sums: whole points for a few conditions with a probability for each total, or the parts of an amount."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import chain
from math import floor, log, log10, sqrt

import numpy as np

from kbshell.diagnostics import KBError, counted
from kbshell.learners.auto.contest import folds_of
from kbshell.learners.auto.pool import candidate_tests
from kbshell.learners.dataset import Dataset, Floats, roundest
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.notes import percent, short_chance
from kbshell.learners.rules import AtLeast, Card, Item, OneOf, RuleList, Test, Threshold, Unknown, units
from kbshell.learners.scorecard.regression import Fit, Regression, logistic
from kbshell.learners.scorecard.selection import Selection
from kbshell.learners.weights import as_evidence, beats_majority, class_costs, thinned, without_copies
from kbshell.learners.wording import show_tests
from kbshell.values import read_boolean

_CONDITIONS_FOR_A_CLASS, _CONDITIONS_FOR_AN_AMOUNT = 10, 15
_MOST_CONDITIONS = 100
_MOST_ROWS = 40_000
_MOST_POINTS = 9
# In nats: what a weak sign must earn, what weak signs may lose in all, and what one more point for an item must earn.
_LOW_PRICE, _CLEAR_HARM, _PRICE_OF_A_POINT = 1.3, 3, 0.2
_RIDGE, _RIDGE_FOR_AN_AMOUNT = 3.0, 0.1
# On fewer rows it would drown out even a perfect sign.
_ROWS_FOR_FULL_RIDGE = 100
# With fewer rows none can be held out.
_FEWEST_ROWS = 20
_LEAST_CHANCE = 1e-4


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    if (options.max_conditions or 0) > _MOST_CONDITIONS:
        raise KBError(f"a sum may have {_MOST_CONDITIONS} conditions at most")
    return (_amount if data.target.numeric else _scorecard)(as_evidence(without_copies(data)), options, reporter)


def _scorecard(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    sizes, costs = data.class_weights(), class_costs(data, options)
    present = np.flatnonzero(sizes).tolist()
    if len(present) > 2:
        raise KBError(
            f"a scorecard tells two classes apart, and {data.target.name} has {len(present):,}; "
            "use the method bayes or auto, or for an amount, --number"
        )
    nothing = RuleList((), int((sizes * costs).argmax()), ("No condition tells the classes apart beyond chance.",))
    if len(present) < 2:
        return nothing
    names = data.classes
    other, label = sorted(
        present, key=lambda c: (names[c] == options.positive, read_boolean(names[c]) is True, -sizes[c])
    )
    # To thin out one class moves only the intercept, which is fitted afresh on all the rows.
    sample = data.subset(thinned(data, _MOST_ROWS))
    ridge = _RIDGE * min(1, len(data) / _ROWS_FOR_FULL_RIDGE)
    regression = Regression((sample.labels == label) * 1.0, sample.row_weights, True, ridge)
    found = _selected(sample, regression, options.max_conditions or _CONDITIONS_FOR_A_CLASS, [], options.seed, reporter)
    if not found:
        return nothing
    pairs = _in_order(zip(found.items, _whole_points(found.fit).tolist(), strict=True))
    items = tuple(_counting_up(item, points, data) for item, points in pairs)
    totals = np.sum([points * units(item, data) for item, points in items], axis=0)

    usual = sqrt(np.mean([points**2 for _, points in items]))
    calibration = Regression((data.labels == label) * 1.0, data.row_weights, True, ridge * len(items))
    intercept, slope = calibration.fit(np.array([np.ones(len(data)), totals / usual])).coefficients
    seen = _possible_totals(items, data)
    seen = seen[(totals.min() <= seen) & (seen <= totals.max())]
    chances = logistic(intercept + slope * seen / usual)

    def cut_for(costs: Floats) -> int:
        return int(seen[chances * costs[label] > (1 - chances) * costs[other]].min(initial=seen[-1] + 1))

    cut, notes = cut_for(costs), []
    changed = (totals >= cut) == (sizes[label] < sizes[other])
    saved = data.row_weights[changed] @ np.where(data.labels[changed] == sizes.argmax(), -1, 1)
    if not (options.balance or options.costs or beats_majority(saved, data.row_weights[changed].sum())):
        cut = cut_for(class_costs(data, replace(options, balance=True)))
        notes.append(
            f"No cut beats always giving {names[sizes.argmax()]} by accuracy, so the classes were balanced: "
            f"{names[label]} is concluded above its usual {percent(sizes[label] / sizes.sum())}. "
            "--costs sets another trade."
        )
    table = tuple(zip(map(int, seen), map(short_chance, chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)), strict=True))
    return RuleList((), other, tuple(notes), card=Card(items, label=label, chances=table, cut=cut))


def _amount(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    if abs(data.target.data).max() > 1e100:
        raise KBError(f"{data.target.name} goes beyond 10^100, which is too large to learn")
    sample = data.subset(thinned(data.classless(), _MOST_ROWS))
    amounts, weights = sample.target.data, sample.row_weights
    mean, spread = np.average(amounts, weights=weights), amounts.std()
    found = None
    if spread:
        regression = Regression((amounts - mean) / spread, weights, False, _RIDGE_FOR_AN_AMOUNT)
        columns = (column for column, feature in enumerate(sample.features) if feature.kind.numeric)
        per_unit = [item for column in columns if (item := _by_the_unit(column, sample))]
        budget = options.max_conditions or _CONDITIONS_FOR_AN_AMOUNT
        found = _selected(sample.classless(), regression, budget, per_unit, options.seed, reporter)
    if not found:
        note = f"No condition bears on {data.target.name} beyond chance, so the rules give its mean."
        return RuleList((), None, (note,), card=Card((), _short(mean, spread or abs(mean) * 1e-12 or 1)))
    # Each figure keeps the digits that matter beside the errors that are left.
    error = max(spread * (regression.truth - found.fit.scores).std(), spread * 1e-4)
    pairs = zip(found.items, found.fit.coefficients[1:] * spread, strict=True)
    parts = _in_order((it, _short(figure / found.scale(it), error / found.scale(it))) for it, figure in pairs)
    items = tuple(_counting_up(*part, data) if part[0].size == len(part[0].tests) == 1 else part for part in parts)
    rest = data.target.data - np.sum([points * units(item, data) for item, points in items], axis=0)
    return RuleList((), None, card=Card(items, _short(np.average(rest, weights=data.row_weights), error)))


def _selected(
    data: Dataset, regression: Regression, budget: int, per_unit: list[Item], seed: int, reporter: Reporter
) -> Selection | None:
    """None unless the items, at some size, earn more than the best of so many tests would by chance."""
    if not (tests := candidate_tests(data)):
        return None
    plain, by_chance, is_real = data.classless(), log(len(tests)) + 1, len(data) < _FEWEST_ROWS
    price = _LOW_PRICE if regression.logistic else by_chance
    if price < by_chance and not is_real:
        # Weak signs mostly help, but not where the columns that they come from are noise. Held-out rows can tell.
        harm, folds = 0.0, folds_of(data, np.random.default_rng(seed))
        for done, (training, held_out) in enumerate(folds):
            reporter.progress(done, len(folds) + 1)
            trial = Selection(tests, plain.subset(training), regression.subset(training), budget, per_unit)
            for sign, each in ((-1, by_chance), (1, price)):
                deque(trial.steps(each))
                harm += sign * regression.subset(held_out).deviance(trial.scores(plain.subset(held_out)))
        price = by_chance if harm > _CLEAR_HARM else price
    reporter.step(f"A condition must save {price:.1f} nats.")
    selection = Selection(tests, plain, regression, budget, per_unit)
    before = regression.deviance(selection.fit.scores)
    for _ in chain(selection.steps(price), selection.steps(price)):
        size, saved = sum(item.size for item in selection.items), before - regression.deviance(selection.fit.scores)
        is_real = is_real or saved > by_chance * size
        if reporter.tracing:
            names = ("" if it.per is None else f", by {data.features[it.per].name}" for it in selection.items)
            lines = (f"  {show_tests(it.tests, data)}{by}" for it, by in zip(selection.items, names, strict=True))
            reporter.step(f"{saved:,.1f} nats saved with {counted(size, 'condition')}:", *lines)
    return selection if is_real and selection.items else None


def _whole_points(fit: Fit) -> Floats:
    """The small whole numbers that, times some factor, lose least against the coefficients."""
    wanted, full = fit.coefficients[1:], fit.curvature
    curvature = full[1:, 1:] - np.outer(full[0, 1:], full[0, 1:]) / full[0, 0]
    steps = np.vstack((np.zeros(len(wanted)), np.eye(len(wanted)), -np.eye(len(wanted))))

    def costs(options: Floats) -> Floats:
        kept = (options @ curvature @ wanted).clip(0) ** 2 / (((options @ curvature) * options).sum(axis=1) + 1e-12) / 2
        top = abs(options).max(axis=1)
        return np.where((top > 0) & (top <= _MOST_POINTS), _PRICE_OF_A_POINT * top - kept, np.inf).round(6)

    ends = []
    for top in np.arange(1, _MOST_POINTS + 3, 0.25):
        points = np.round(wanted * top / abs(wanted).max()).clip(-_MOST_POINTS, _MOST_POINTS)
        while step := int(costs(points + steps).argmin()):
            points = points + steps[step]
        ends.append(points)
    return np.asarray(ends[int(costs(np.array(ends)).argmin())])


def _counting_up(item: Item, points: float, data: Dataset) -> tuple[Item, float]:
    """Points off for an item become points for its opposite, where every row passes one of the two."""
    opposites = tuple(filter(None, (_opposite(test, data) for test in item.tests)))
    if points > 0 or len(opposites) < len(item.tests):
        return item, points
    return Item((AtLeast(1, opposites),) if opposites[1:] else opposites), -points


def _opposite(test: Test, data: Dataset) -> Test | None:
    if isinstance(test, Unknown):
        return replace(test, negated=not test.negated)
    if not (isinstance(test, Threshold | OneOf) and data.features[test.column].known.all()):
        return None
    if isinstance(test, Threshold):
        return replace(test, above=not test.above)
    is_pair = len(data.features[test.column].values) == 2
    return OneOf(test.column, (1 - test.codes[0],)) if is_pair else replace(test, negated=not test.negated)


def _possible_totals(pairs: Iterable[tuple[Item, float]], data: Dataset) -> Floats:
    """Items that share a column give together only what they gave in some row. The others combine freely."""
    groups: list[tuple[set[int], Floats]] = []
    for item, points in pairs:
        columns = {getattr(part, "column", 0) for test in item.tests for part in getattr(test, "tests", [test])}
        linked = [group for group in groups if group[0] & columns]
        groups = [group for group in groups if not group[0] & columns]
        groups.append(
            (columns.union(*(it for it, _ in linked)), sum((it for _, it in linked), points * units(item, data)))
        )
    return reduce(lambda totals, group: np.unique(np.add.outer(totals, np.unique(group[1]))), groups, np.zeros(1))


def _in_order(items: Iterable[tuple[Item, float]]) -> tuple[tuple[Item, float], ...]:
    """As the table's columns stand, and a column's thresholds from the lowest."""

    def place(item: Item) -> list[tuple[float, ...]]:
        tests = [(getattr(test, "column", 0), getattr(test, "value", 0)) for test in item.tests]
        return [*([] if item.per is None else [(item.per,)]), *tests]

    return tuple(sorted((pair for pair in items if pair[1]), key=lambda pair: place(pair[0])))


def _by_the_unit(column: int, data: Dataset) -> Item | None:
    """It counts from a round number near the column's middle, which is what a gap is then taken for."""
    feature = data.features[column]
    numbers = feature.data[feature.known]
    if len(np.unique(numbers)) < 3 or not 1e-100 < np.ptp(numbers) < 1e100:
        return None
    low, high = np.quantile(numbers, (0.35, 0.65))
    return Item((), column, roundest(low, high) if low < high else float(low))


def _short(number: float, error: float) -> float:
    return round(float(number), 2 - floor(log10(error))) + 0.0
