"""Chooses the items of a sum from the tests of `auto`'s pool, by adding, swapping and dropping one at a time.

What the search lowers is the regression's loss, plus a price for each condition. Every move is first judged by the
loss's quadratic at the present fit, which lets all the other coefficients adjust. Only the best few are fitted in full.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import log

import numpy as np

from kbshell.learners.auto.pool import Pool
from kbshell.learners.dataset import Dataset, Floats, plateau, roundest
from kbshell.learners.rules import Item, Test, Threshold, units
from kbshell.learners.scorecard.regression import LEAST_VARIANCE, Regression

_SHORTLIST = 12
_FITTED_IN_FULL = 3
_LARGEST_ITEM = 3
# Gains below this many nats are not worth a step, and a round threshold may cost so many.
_LEAST_GAIN = 0.05
_FOR_A_ROUND_NUMBER = 1.0


class Selection:
    """`items` are the chosen ones, and `fit` their regression, in which an item's units are divided by its `scale`.

    The `data` has one class and no weights, so that the pool keeps its rows in the regression's order.
    """

    def __init__(
        self, tests: list[Test], data: Dataset, regression: Regression, budget: int, per_unit: list[Item]
    ) -> None:
        self._pool, self._budget, self._per_unit = Pool(tests, data), budget, per_unit
        self._plain = self.regression = regression
        self._scales = {item.per: float(units(item, data).std()) or 1.0 for item in per_unit}
        self.items: list[Item] = []
        self._columns = np.ones((1, len(data)))
        self.fit = regression.fit(self._columns)

    def scale(self, item: Item) -> float:
        return self._scales.get(item.per, 1.0)

    def scores(self, data: Dataset) -> Floats:
        columns = [np.ones(len(data)), *(units(item, data) / self.scale(item) for item in self.items)]
        return np.asarray(self.fit.coefficients @ np.array(columns))

    def steps(self, price: float) -> Iterator[None]:
        """Improves the items for as long as it can, pausing after each change, and then settles their thresholds."""
        self._price, before = price, self.items.copy()
        for _ in range(5 * self._budget):
            if not self._step():
                break
            yield
        for place in range(len(self.items)) if self.items != before else ():
            self._move_cuts(place)

    def _column(self, item: Item) -> Floats:
        return units(item, self._pool.data) / self.scale(item)

    def _step(self) -> bool:
        if not self.regression.logistic:
            weights = self._plain.weights
            variance = 2 * self._plain.losses(self.fit.scores).sum() / max(weights.sum() - len(self.items), 1)
            self.regression = replace(self._plain, weights=weights / max(variance, LEAST_VARIANCE))
            self.fit = self.regression.fit(self._columns, self.fit.coefficients)
        pulls, curves = self.regression.derivatives(self.fit.scores)
        offers = [item for item in dict.fromkeys(self._offers(pulls, curves)) if item not in self.items]
        # The last offer is no item at all, so that a swap for it is a drop.
        fresh = np.array([*map(self._column, offers), np.zeros(len(pulls))])
        sizes = np.array([*(item.size for item in offers), 0])
        gains = self._gains(fresh @ pulls, fresh**2 @ curves, (fresh * curves) @ self._columns.T, sizes)
        best, most = None, _LEAST_GAIN
        for move in np.argsort(-gains, axis=None, kind="stable")[:_FITTED_IN_FULL].tolist():
            new, old = divmod(move, gains.shape[1])
            if gains[new, old] < -self._price:
                break
            kept = [place for place in range(len(self._columns)) if not place or place != old]
            items = [self.items[place - 1] for place in kept[1:]] + offers[new : new + 1]
            columns = np.vstack((self._columns[kept], fresh[new : min(new + 1, len(offers))]))
            start = np.append(self.fit.coefficients[kept], 0)[: len(columns)]
            fit = self.regression.fit(columns, start)
            # An amount's variance falls with its errors, so each further part of them that is mended counts for more.
            ratio = self.fit.loss / max(fit.loss, 1e-9)
            saved = self.fit.loss - fit.loss if self.regression.logistic else self.fit.loss * log(max(ratio, 1e-9))
            gain = saved - self._prices(_sizes(items)).sum() + self._prices(_sizes(self.items)).sum()
            if gain > most:
                best, most = (items, columns, fit), gain
        if best:
            self.items, self._columns, self.fit = best
        return bool(best)

    def _offers(self, pulls: Floats, curves: Floats) -> Iterator[Item]:
        """The most promising single tests, each column by the unit, and each item with the best further test."""
        tests, parents = self._pool.tests, self._columns[1:]
        squares = [parent**2 * curves for parent, item in zip(parents, self.items, strict=True) if item.per is not None]
        figures = np.vstack((self._columns * curves, self._columns * pulls, *squares))
        cross, pull, of_squares = np.split(
            self._pool.tally.sums(figures.T), [len(parents) + 1, 2 * len(parents) + 2], 1
        )
        gains = self._gains(pull[:, 0], cross[:, 0], cross, np.ones(len(tests))).max(axis=1)
        yield from (Item((tests[place],)) for place in np.argsort(-gains.round(6), kind="stable")[:_SHORTLIST])
        yield from self._per_unit
        further = iter(of_squares.T)
        for place, item in enumerate(self.items, 1):
            inside, whole = cross[:, place] if item.per is None else next(further), self.fit.curvature[place, place]
            promise = pull[:, place] ** 2 / (inside * (1 - inside / whole) + self.regression.ridge)
            if item.size < _LARGEST_ITEM:
                best = np.argsort(-promise.round(6), kind="stable")[:2]
                yield from (item._replace(tests=(*item.tests, tests[test])) for test in best)

    def _gains(self, pull: Floats, curve: Floats, cross: Floats, sizes: Floats) -> Floats:
        """For each offer, the gain from adding it, and then from putting it in the place of each item."""
        inverse = np.linalg.inv(self.fit.curvature)
        shifts = cross @ inverse
        own = np.maximum(curve - (shifts * cross).sum(axis=1), 0)[:, None] + self.regression.ridge
        coefficient = pull[:, None] / own
        given_up = (self.fit.coefficients - shifts * coefficient) ** 2 / (inverse.diagonal() + shifts**2 / own) / 2
        given_up[:, 0] = 0
        sizes, old = sizes[:, None], np.append(0, _sizes(self.items))
        gains = pull[:, None] * coefficient / 2 - given_up - self._prices(sizes) + self._prices(old)
        return np.where(old.sum() + sizes - old > self._budget, -np.inf, gains)

    def _prices(self, sizes: Floats) -> Floats:
        """A further test in an item was picked from many more, and is harder to read."""
        return self._price * sizes + min(log(len(self._pool.tests)), 3 * self._price) * np.maximum(sizes - 1, 0)

    def _move_cuts(self, place: int) -> None:
        """Takes each of an item's thresholds to the roundest number that does about as well as any."""
        for at, test in enumerate(self.items[place].tests):
            if not isinstance(test, Threshold):
                continue
            item, coefficient = self.items[place], self.fit.coefficients[place + 1]
            before, after = item.tests[:at], item.tests[at + 1 :]
            without = self.fit.scores - coefficient * self._columns[place + 1]
            within = without + coefficient * self._column(item._replace(tests=before + after))
            feature = self._pool.data.features[test.column]
            numbers, ranks = np.unique(feature.data[feature.known], return_inverse=True)
            if len(numbers) < 2:
                continue
            saved = (self.regression.losses(without) - self.regression.losses(within))[feature.known]
            gains = np.cumsum(np.bincount(ranks, -saved if test.above else saved))[:-1]
            low, high = plateau(gains, _FOR_A_ROUND_NUMBER)
            moved = replace(test, value=roundest(numbers[low], numbers[high]))
            if (item := item._replace(tests=(*before, moved, *after))) in self.items:
                continue
            self.items[place] = item
            self._columns[place + 1] = self._column(self.items[place])
            self.fit = self.regression.fit(self._columns, self.fit.coefficients)


def _sizes(items: list[Item]) -> Floats:
    return np.array([item.size for item in items], np.float64)
