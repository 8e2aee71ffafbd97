"""Validation inside the training rows, between ways of making a list and between prices for a condition."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kbshell.learners.auto.lists import cover, polish
from kbshell.learners.auto.pool import DraftList, Pool
from kbshell.learners.auto.votes import easiest_first, vote_list
from kbshell.learners.dataset import Dataset, Floats, Indices
from kbshell.learners.methods import Reporter
from kbshell.learners.rules import Test
from kbshell.learners.weights import as_evidence, thinned

Fold = tuple[Indices, Indices]

PRICES = (0.4, 0.8, 1.5, 3, 6, 12)
VOTES = "votes"
# A table of so many rows needs only one fold.
PLENTY = 6000
MOST_ROWS = 8000
_FOLDS = 5
_VOTE_PRICES = (0.5, 3)
_TIE_PRICE = 0.1
_STANDARD_ERRORS = 2.5


@dataclass
class Entrant:
    """A way of making a list, with the list that it made in each fold and its record on the held-out rows.

    `given` counts how often it gave each class.
    """

    style: str
    price: float
    given: Floats
    drafts: list[DraftList] = field(default_factory=list)
    errors: float = 0

    @property
    def conditions(self) -> float:
        return sum(draft.conditions for draft in self.drafts) / len(self.drafts)

    def beats_chance(self, class_shares: Floats) -> bool:
        """Whether it is right clearly more often than its verdicts would be if shuffled: the test of Cohen's kappa."""
        rows = self.given.sum()
        both = class_shares * self.given / rows
        chance = both.sum()
        variance = rows * (chance + chance**2 - (both * (class_shares + self.given / rows)).sum())
        return bool(rows - self.errors - rows * chance > _STANDARD_ERRORS * max(variance, 1) ** 0.5)


def score(errors: float, conditions: float) -> float:
    """Lower is better: of two lists that err about as often on held-out rows, the shorter wins."""
    return errors + _TIE_PRICE * conditions


def folds_of(data: Dataset, random: np.random.Generator) -> list[Fold]:
    """Training and held-out rows, with each class spread evenly. The larger the table, the fewer folds."""
    shuffled = random.permutation(len(data))
    rows = shuffled[np.argsort(data.labels[shuffled], kind="stable")]
    fold_of_row, size = np.arange(len(data)) % _FOLDS, data.row_weights.sum()
    return [(rows[fold_of_row != fold], rows[fold_of_row == fold]) for fold in range(_FOLDS) if fold * size < PLENTY]


def sample(data: Dataset) -> Dataset:
    """`MOST_ROWS` at most. With weights, a rare class keeps its rows, and every class its share of the weight."""
    if data.weights is None or len(data) <= MOST_ROWS:
        return data.subset(np.linspace(0, len(data) - 1, min(len(data), MOST_ROWS), dtype=np.intp))
    part = data.subset(thinned(data, MOST_ROWS))
    gains = data.class_weights()[part.labels] / part.class_weights()[part.labels]
    return as_evidence(replace(part, weights=part.row_weights * gains))


def contest(tests: list[Test], data: Dataset, folds: list[Fold], reporter: Reporter) -> list[Entrant]:
    """The entrants, the best first. None learns from more than `MOST_ROWS` rows."""
    entrants: dict[tuple[str, float], Entrant] = {}
    lists_a_fold = 2 * len(PRICES) + len(_VOTE_PRICES)
    for fold, (training, held_out) in enumerate(folds):
        judge = Pool(tests, data.subset(held_out))
        for done, (style, price, draft) in enumerate(_drafts(Pool(tests, sample(data.subset(training)))), 1):
            entrant = entrants.setdefault((style, price), Entrant(style, price, np.zeros(len(data.classes))))
            entrant.drafts.append(draft)
            entrant.errors += judge.errors(draft)
            entrant.given += list(map(judge.weigh, judge.verdicts(draft)))
            reporter.progress(fold + done / lists_a_fold, len(folds) + 1)
    return sorted(entrants.values(), key=lambda entrant: score(entrant.errors, entrant.conditions))


def _drafts(pool: Pool) -> Iterator[tuple[str, float, DraftList]]:
    labels = pool.labels_by_size()
    for style, order in ("rare classes first", labels), ("common classes first", labels[::-1]):
        draft = cover(pool, order)
        for price in PRICES:
            draft = polish(pool, draft, price)
            yield style, price, draft
    order = easiest_first(pool, _VOTE_PRICES[-1])
    for price in _VOTE_PRICES:
        yield VOTES, price, vote_list(pool, order, price)
