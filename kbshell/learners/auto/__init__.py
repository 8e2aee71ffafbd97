"""The default method: a short, accurate list of rules.

Ways of making a list compete on held-out rows. The best are then polished on more rows than they have seen: the rest of
a large table, or made-up cases that the contest's lists classify together.
"""

from math import sqrt
from operator import attrgetter

import numpy as np

from kbshell.learners.auto.committee import with_made_up_cases
from kbshell.learners.auto.contest import MOST_ROWS, PLENTY, PRICES, VOTES, Fold, contest, folds_of, sample, score
from kbshell.learners.auto.finishing import finish
from kbshell.learners.auto.lists import cover, polish
from kbshell.learners.auto.pool import DraftList, Pool, candidate_tests
from kbshell.learners.auto.thresholds import exact, moved
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.notes import counted
from kbshell.learners.rules import RuleList, Test, Threshold
from kbshell.learners.wording import show_rule

# With fewer rows than this, in all or for each class, held-out rows can tell nothing.
_FEWEST_ROWS = 20
_FEWEST_FOR_A_CLASS = 3
_NEGLIGIBLE = 0.001
# In imitating the committee, a condition must put right this share of the cases, and those made from this part of a row.
_LEAST_SHARE = 1 / 1500
_LEAST_ROWS = 0.15
_K = 0
_TRIAL_PRICE = 3


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    tests = candidate_tests(data)
    classes = np.count_nonzero(data.class_counts())
    if not tests or classes < 2:
        return RuleList((), data.majority())
    reporter.progress(0, None)
    reporter.step(f"Rules may use {counted(len(tests), 'test')} on {counted(len(data.features), 'column')}.")
    if len(data) < max(_FEWEST_ROWS, _FEWEST_FOR_A_CLASS * classes):
        draft = _exact(Pool(tests, data))
        notes = ["With too few rows to tell noise from knowledge, the rules follow the table as closely as they can."]
    else:
        tests = _with_exact_cuts(tests, data)
        draft = _validated(tests, data, np.random.default_rng(options.seed), reporter)
        notes = [] if draft.rules else ["No rule held up on held-out rows; the method id3 fits every row regardless."]
    rules = finish(tests, draft, data)
    if reporter.tracing:
        lines = (*(show_rule(rule, data) for rule in rules), f"otherwise {data.classes[draft.fallback]}")
        reporter.step("The list, in which the first rule that fires decides:", *(f"  {line}" for line in lines))
    return RuleList(rules, draft.fallback, tuple(notes))


def _exact(pool: Pool) -> DraftList:
    labels = pool.labels_by_size()
    return _best_polished(pool, [cover(pool, order, _NEGLIGIBLE) for order in (labels, labels[::-1])], _NEGLIGIBLE)


def _with_exact_cuts(tests: list[Test], data: Dataset) -> list[Test]:
    """Adds the cuts that a trial list's thresholds move to, or else rules would be spent on getting near them."""
    if not any(isinstance(test, Threshold) for test in tests):
        return tests
    pool = Pool(tests, data.subset(sample(np.arange(len(data)))))
    trial = polish(pool, cover(pool, pool.labels_by_size()), _TRIAL_PRICE)
    used = (test for condition, _ in moved(tests, trial, data, exact, exact) for test in condition.tests)
    return sorted(dict.fromkeys((*tests, *used)), key=attrgetter("column"))


def _validated(tests: list[Test], data: Dataset, random: np.random.Generator, reporter: Reporter) -> DraftList:
    folds = folds_of(data, random)
    entrants = contest(tests, data, folds, reporter)
    reporter.step(
        f"Lists tried on {sum(len(held_out) for _, held_out in folds):,} held-out rows, the best first. "
        "The higher the price, the more a condition must earn.",
        f"  {'list':<20}  price  conditions    wrong",
        *(f"  {it.style:<20} {it.price:>6} {it.conditions:>11.1f} {it.errors:>8,}" for it in entrants),
    )
    if not any(entrant.beats_chance(data.class_counts() / len(data)) for entrant in entrants):
        return DraftList((), data.majority())
    if len(folds) == 1:
        return _extended(tests, data, entrants[0].drafts[0], folds[0], reporter)
    reporter.step(f"Together they classify {PLENTY:,} made-up cases. The best lists are revised on these and the rows.")
    cases = with_made_up_cases(tests, data, entrants, PLENTY, random)
    pool, growth = Pool(tests, cases), len(cases) / len(data)
    validated_price = next(entrant.price for entrant in entrants if entrant.style != VOTES)
    price = min(max(_LEAST_SHARE * len(cases), _LEAST_ROWS * growth, _K * validated_price), validated_price * growth)
    leaders = {entrant.style: entrant for entrant in reversed(entrants)}.values()
    starts = [min(leader.drafts, key=lambda draft: pool.cost(draft, price)) for leader in leaders]
    return _best_polished(pool, starts, price)


def _extended(tests: list[Test], data: Dataset, draft: DraftList, fold: Fold, reporter: Reporter) -> DraftList:
    """Revises a sample's list on all training rows, at falling prices, until the held-out rows stop gaining."""
    pool, judge = (Pool(tests, data.subset(rows)) for rows in fold)
    # What a rule can gain by chance grows with the square root of the rows.
    prices = [price * sqrt(max(1, len(fold[0]) / MOST_ROWS)) for price in reversed(PRICES)]
    best_price = prices[0]
    for price in prices:
        revised = polish(pool, draft, price)
        reporter.step(
            f"At price {price:.3g}: {counted(revised.conditions, 'condition')}, {judge.errors(revised):,} wrong."
        )
        if score(judge.errors(revised), revised.conditions) <= score(judge.errors(draft), draft.conditions):
            draft, best_price = revised, price
        elif revised.conditions > draft.conditions:
            break
    return polish(Pool(tests, data), draft, best_price)


def _best_polished(pool: Pool, drafts: list[DraftList], price: float) -> DraftList:
    return min((polish(pool, draft, price) for draft in drafts), key=lambda draft: pool.cost(draft, price))
