"""The default method: a short, accurate list of rules."""

from math import sqrt

import numpy as np

from kbshell.learners.auto.committee import with_made_up_cases
from kbshell.learners.auto.contest import contest
from kbshell.learners.auto.finishing import finish
from kbshell.learners.auto.lists import cover, polish
from kbshell.learners.auto.pool import Pool, candidate_tests
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import RuleList

_CASES = 6000
_PRICE = 4


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    tests = candidate_tests(data)
    if not tests or np.count_nonzero(data.class_counts()) < 2:
        return RuleList((), data.majority())
    random = np.random.default_rng(options.seed)
    entrants = contest(tests, data, random, reporter)
    pool = Pool(tests, data)
    price = entrants[0].price * sqrt(max(1, len(data) / 12000))
    if len(data) < _CASES:
        pool = Pool(tests, with_made_up_cases(tests, data, entrants, _CASES - len(data), random))
        price = min(max(_PRICE, 0.15 * _CASES / len(data)), price * _CASES / len(data))
    starts = {}
    for entrant in entrants:
        starts.setdefault(entrant.style, min(entrant.drafts, key=lambda draft: pool.cost(draft, price)))
    draft = min((polish(pool, draft, price) for draft in starts.values()), key=lambda it: pool.cost(it, price))
    return finish(pool, draft, data)
