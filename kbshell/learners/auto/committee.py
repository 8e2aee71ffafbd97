"""The contest's lists as one classifier, which is right more often than any of them alone."""

from dataclasses import replace
from math import exp, sqrt

import numpy as np

from kbshell.learners.auto.contest import Entrant
from kbshell.learners.auto.pool import Pool
from kbshell.learners.bitsets import mask_of
from kbshell.learners.dataset import Dataset, Indices
from kbshell.learners.rules import Test

_WINNERS_SAY = 20


def verdicts(entrants: list[Entrant], tests: list[Test], cases: Dataset) -> Indices:
    """A list's say falls with each standard error by which it trails the winner."""
    # With a single class, the pool keeps the rows in their order.
    pool = Pool(tests, replace(cases.classless(), target=replace(cases.target, data=np.zeros_like(cases.labels))))
    fewest = min(entrant.errors for entrant in entrants)
    votes = np.zeros((len(cases.classes), len(cases)), np.int32)
    for entrant in entrants:
        say = np.int32(_WINNERS_SAY * exp((fewest - entrant.errors) / sqrt(fewest + 1)))
        for draft in entrant.drafts if say else ():
            for tally, rows in zip(votes, pool.verdicts(draft), strict=True):
                tally += say * mask_of(rows, len(cases))
    return np.asarray(votes.argmax(axis=0))
