"""Made-up cases near the rows, on which rules can learn to imitate a stronger classifier."""

import numpy as np

from kbshell.learners.dataset import Dataset

_FROM_CLASSMATE = 0.4
_FROM_ANY_ROW = 0.1


def with_nearby_cases(data: Dataset, count: int, random: np.random.Generator) -> Dataset:
    """The rows, followed by `count` copies of rows, whose classes are left for the caller to judge.

    In a copy, some cells come from one other row of the same class, and a few from any row. A row that
    weighs more has more copies, each of weight 1.
    """
    parents = np.arange(count) % len(data)
    if data.weights is not None:
        parents = np.searchsorted(data.weights.cumsum(), (np.arange(count) + 0.5) / count * data.weights.sum())
    cases = data.subset(np.concatenate((np.arange(len(data)), parents)))
    if cases.weights is not None:
        cases.weights[len(data) :] = 1
    sizes, labels = data.class_counts(), data.labels[parents]
    by_class = np.argsort(data.labels, kind="stable")
    classmates = by_class[(sizes.cumsum() - sizes)[labels] + random.integers(sizes[labels])]
    for feature in cases.features:
        luck = random.random(count)
        donors = np.where(luck < _FROM_CLASSMATE, classmates, parents)
        donors = np.where(luck > 1 - _FROM_ANY_ROW, random.integers(len(data), size=count), donors)
        feature.data[len(data) :] = feature.data[donors]
    return cases
