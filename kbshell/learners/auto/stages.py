"""The stages between the candidate tests and the final list, for tables of each size."""

from math import sqrt

import numpy as np

from kbshell.diagnostics import counted
from kbshell.learners.auto.committee import verdicts
from kbshell.learners.auto.contest import MOST_ROWS, PLENTY, PRICES, VOTES, Entrant, Fold, sample, score
from kbshell.learners.auto.lists import cover, polish, shortened
from kbshell.learners.auto.pool import DraftList, Pool
from kbshell.learners.auto.thresholds import exact, moved
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Reporter
from kbshell.learners.nearby import with_nearby_cases
from kbshell.learners.rules import AtLeast, Not, OneOf, Test, Threshold

_NEGLIGIBLE = 0.001
_TRIAL_PRICE = 3
# In imitating the committee, a condition must put right this share of the cases, and this part of one row's copies.
_LEAST_SHARE = 1 / 1500
_LEAST_ROWS = 0.15
# On a large table, a further condition must mend this share of the errors.
_LEAST_MENDED = 0.001


def follow_closely(pool: Pool, budget: int) -> DraftList:
    """A short list that gets as many rows right as it can."""
    labels = pool.labels_by_size()
    drafts = [cover(pool, order, _NEGLIGIBLE) for order in (labels, labels[::-1])]
    return _best_polished(pool, drafts, _NEGLIGIBLE, budget)


def with_exact_cuts(tests: list[Test], data: Dataset) -> list[Test]:
    """Adds the cuts that a trial list's thresholds move to, or else rules would be spent on getting near them."""
    if not any(isinstance(test, Threshold) for test in tests):
        return tests
    pool = Pool(tests, sample(data))
    trial = polish(pool, cover(pool, pool.labels_by_size()), _TRIAL_PRICE)
    used = (test for condition, _ in moved(tests, trial, data, exact, exact) for test in condition.tests)
    return sorted(dict.fromkeys((*tests, *used)), key=_reading_order)


def _reading_order(test: Test) -> tuple[float, ...]:
    assert not isinstance(test, AtLeast | Not)
    return (test.column, not test.above, test.value) if isinstance(test, Threshold) else (test.column,)


def imitate(
    entrants: list[Entrant], tests: list[Test], data: Dataset, random: np.random.Generator, budget: int
) -> DraftList:
    """Revises the best list of each style on the rows, and on made-up cases that the entrants classify together."""
    cases = with_nearby_cases(data, PLENTY, random)
    cases.labels[len(data) :] = verdicts(entrants, tests, cases)[len(data) :]
    pool, copies = Pool(tests, cases), 1 + PLENTY / data.row_weights.sum()
    validated_price = next(entrant.price for entrant in entrants if entrant.style != VOTES)
    price = min(max(_LEAST_SHARE * pool.weigh(pool.everything), _LEAST_ROWS * copies), validated_price * copies)
    leaders = {entrant.style: entrant for entrant in reversed(entrants)}.values()
    starts = [min(leader.drafts, key=lambda draft: pool.cost(draft, price)) for leader in leaders]
    return _best_polished(pool, starts, price, budget)


def extend(
    draft: DraftList, tests: list[Test], data: Dataset, fold: Fold, reporter: Reporter, budget: int
) -> DraftList:
    """Revises a sample's list on all training rows, at falling prices, until the held-out rows stop gaining."""
    pool, judge = (Pool(tests, data.subset(rows)) for rows in fold)
    # What a rule can gain by chance grows with the square root of the rows.
    prices = [price * sqrt(max(1, pool.weigh(pool.everything) / MOST_ROWS)) for price in reversed(PRICES)]
    best_price = prices[0]
    for done, price in enumerate(prices):
        reporter.progress(1 + done / len(prices), 2)
        revised = polish(pool, draft, price)
        errors = judge.errors(revised)
        size = counted(revised.conditions, "condition")
        reporter.step(f"On all training rows at price {price:.3g}: {size}, {errors:,.0f} wrong.")
        errors *= 1 + _LEAST_MENDED * (revised.conditions - draft.conditions)
        if score(errors, revised.conditions) <= score(judge.errors(draft), draft.conditions):
            draft, best_price = revised, price
        elif revised.conditions > draft.conditions:
            break
    # Weights make a sample's list a poorer guide, so it must then beat one that is grown afresh.
    starts = [draft] if data.weights is None else [draft, DraftList((), draft.fallback)]
    return _best_polished(Pool(tests, data), starts, best_price, budget)


def _best_polished(pool: Pool, drafts: list[DraftList], price: float, budget: int) -> DraftList:
    def negations(draft: DraftList) -> int:
        used = (pool.tests[place] for rule in draft.rules for place in rule.tests)
        return sum(isinstance(test, OneOf) and test.negated for test in used)

    polished = (shortened(pool, polish(pool, draft, price), price, budget) for draft in drafts)
    return min(polished, key=lambda draft: (pool.cost(draft, price), negations(draft)))
