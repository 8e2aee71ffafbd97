"""Cross-validation inside the training rows, between ways of making a list and prices for a condition."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kbshell.learners.auto.lists import cover, polish
from kbshell.learners.auto.pool import DraftList, Pool
from kbshell.learners.auto.votes import easiest_first, vote_list
from kbshell.learners.dataset import Dataset, Indices
from kbshell.learners.methods import Reporter
from kbshell.learners.rules import Test

FOLDS = 5
PRICES = (0.4, 0.8, 1.5, 3, 6, 12)
_VOTE_PRICES = (0.5, 3)
# No further fold is run once so many rows have been held out, and no fold learns from more than so many.
_ENOUGH_HELD_OUT = 1500
_MOST_ROWS = 12_000
_TIE_PRICE = 0.1


@dataclass
class Entrant:
    """A way of making a list, with the list that it made in each fold and its record on the held-out rows."""

    style: str
    price: float
    drafts: list[DraftList] = field(default_factory=list)
    errors: int = 0
    rows: int = 0

    @property
    def conditions(self) -> float:
        return sum(draft.conditions for draft in self.drafts) / len(self.drafts)


def contest(tests: list[Test], data: Dataset, random: np.random.Generator, reporter: Reporter) -> list[Entrant]:
    """The entrants, the best first."""
    entrants: dict[tuple[str, float], Entrant] = {}
    folds = list(_folds(data, random))
    for done, (training, held_out) in enumerate(folds):
        reporter.progress(done, len(folds) + 1)
        judge = Pool(tests, data.subset(held_out))
        for style, price, draft in _drafts(Pool(tests, data.subset(training))):
            entrant = entrants.setdefault((style, price), Entrant(style, price))
            entrant.drafts.append(draft)
            entrant.errors += judge.errors(draft)
            entrant.rows += len(held_out)
    reporter.progress(len(folds), len(folds) + 1)
    return sorted(entrants.values(), key=lambda entrant: entrant.errors + _TIE_PRICE * entrant.conditions)


def _folds(data: Dataset, random: np.random.Generator) -> Iterator[tuple[Indices, Indices]]:
    """Training and held-out rows, with each class spread evenly."""
    shuffled = random.permutation(len(data))
    rows = shuffled[np.argsort(data.labels[shuffled], kind="stable")]
    for fold in range(min(FOLDS, len(data))):
        if fold * len(data) < FOLDS * _ENOUGH_HELD_OUT:
            held_out = np.arange(len(data)) % FOLDS == fold
            training = rows[~held_out]
            yield training[:: -(-len(training) // _MOST_ROWS)], rows[held_out]


def _drafts(pool: Pool) -> Iterator[tuple[str, float, DraftList]]:
    labels = pool.labels_by_size()
    for style, order in ("rare classes first", labels), ("common classes first", labels[::-1]):
        draft = cover(pool, order)
        for price in PRICES:
            draft = polish(pool, draft, price)
            yield style, price, draft
    order = easiest_first(pool, _VOTE_PRICES[-1])
    for price in _VOTE_PRICES:
        yield "votes", price, vote_list(pool, order, price)
