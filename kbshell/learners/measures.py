"""The figures by which conclusions are judged. Each is what scikit-learn gives under its name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.learners.columns import cells_in_order
from kbshell.learners.dataset import Floats, Indices, Mask
from kbshell.learners.notes import percent
from kbshell.values import show_value

# Numbers of more kinds than this are only amounts.
MOST_NUMERIC_CLASSES = 30
_BINS = 10


class Errors(NamedTuple):
    """Of the amounts that were concluded. `r2` is None if the table's are all the same."""

    mean_absolute: float
    root_mean_square: float
    largest: float
    r2: float | None


class RuleRecord(NamedTuple):
    """A rule that `decides` the goal counts the `rows` that it decided, and any other those on which it fired.

    On so many of them the goal was `right`, or was out by a mean `error`.
    """

    rule: str
    decides: bool
    rows: int
    right: int
    error: float | None


class Bin(NamedTuple):
    """Rows that were given about the same probability of a value, and the share of them that had it."""

    value: str
    predicted: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Score:
    """One goal. `confusion` counts rows by the table's value, then by the conclusion, which is None if undecided.

    `auc`, `log_loss` and `calibration` need a base that gives probabilities or certainties, `cost` needs costs or
    weights, and `errors` a numeric goal.
    """

    goal: str
    confusion: Mapping[str, Mapping[str | None, int]]
    auc: float | None = None
    log_loss: float | None = None
    cost: float | None = None
    errors: Errors | None = None
    calibration: tuple[Bin, ...] = ()
    rules: tuple[RuleRecord, ...] = ()

    @property
    def sizes(self) -> dict[str, int]:
        return {value: sum(verdicts.values()) for value, verdicts in self.confusion.items()}

    @property
    def rows(self) -> int:
        return sum(self.sizes.values())

    @property
    def right(self) -> int:
        return sum(verdicts.get(value, 0) for value, verdicts in self.confusion.items())

    @property
    def undecided(self) -> int:
        return sum(verdicts.get(None, 0) for verdicts in self.confusion.values())

    @property
    def wrong(self) -> int:
        return self.rows - self.right - self.undecided

    @property
    def accuracy(self) -> float:
        """The share of all rows that are right: an undecided row is not."""
        return self.right / self.rows

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the table's commonest value."""
        return max(self.sizes.values()) / self.rows

    @property
    def recall(self) -> dict[str, float]:
        """For each value, the share of its rows that were given it."""
        return {value: self.confusion[value].get(value, 0) / rows for value, rows in self.sizes.items()}

    @property
    def precision(self) -> dict[str, float | None]:
        """For each value, the share of the rows given it that had it; None if it was never given."""
        given = Counter[str | None]()
        for verdicts in self.confusion.values():
            given.update(verdicts)
        return {it: row.get(it, 0) / given[it] if given[it] else None for it, row in self.confusion.items()}

    @property
    def balanced_accuracy(self) -> float:
        return sum(self.recall.values()) / len(self.confusion)

    @property
    def is_amount(self) -> bool:
        """Whether the size of its errors says more than their number."""
        counts = (pair for verdicts in self.confusion.values() for pair in verdicts.items())
        between = (rows for value, rows in counts if value is not None and value not in self.confusion)
        return self.errors is not None and (len(self.confusion) > MOST_NUMERIC_CLASSES or 2 * sum(between) > self.rows)

    def figures(self) -> str:
        """All but the accuracy, as part of a sentence."""
        parts = [] if self.is_amount else [f"balanced accuracy {percent(self.balanced_accuracy)}"]
        parts += (f"{name} {it:.3f}" for name, it in (("AUC", self.auc), ("log loss", self.log_loss)) if it is not None)
        if self.errors:
            names = "mean absolute error", "root mean square error", "largest error"
            parts += (f"{name} {figure(size)}" for name, size in zip(names, self.errors[:3], strict=True))
            parts += [] if self.errors.r2 is None else [f"R² {self.errors.r2:.3f}"]
        return ", ".join(parts if self.cost is None else [*parts, f"cost {figure(self.cost)}"])


def figure(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


@dataclass(frozen=True)
class Answers:
    """Each row's place among the `values`, or -1 if it has no answer. A value that the goal cannot have is text."""

    goal: m.Attribute
    codes: Indices
    values: list[object]

    @classmethod
    def of(cls, goal: m.Attribute, places: Indices, readings: Sequence[object]) -> "Answers":
        declared = (True, False) if goal.kind is m.Kind.BOOLEAN else goal.values * (goal.kind is m.Kind.CHOICE)
        values = [value for value in dict.fromkeys((*declared, *readings)) if value is not None]
        code_of = {value: code for code, value in enumerate(values)}
        return cls(goal, np.array([*(code_of.get(value, -1) for value in readings), -1])[places], values)

    @property
    def are_classes(self) -> bool:
        many = self.goal.kind.ordered and len(self.values) > MOST_NUMERIC_CLASSES
        return self.goal.kind is not m.Kind.MANY and not many

    @property
    def shares(self) -> Floats:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:] / np.count_nonzero(self.codes >= 0)

    def shown(self, value: object) -> str:
        """With its places and unit, but a choice by its name."""
        return value if isinstance(value, str) else show_value(value, self.goal if self.goal.kind.numeric else None)

    def codes_of(self, verdicts: "pd.Series[Any]") -> Indices:
        """-2 for a row that is undecided, or that has none of the values."""
        code_of = {self.shown(value): code for code, value in enumerate(self.values)}
        places, distinct = cells_in_order(verdicts)
        return np.take([*(code_of.get(self.shown(value), -2) for value in distinct), -2], places)

    @property
    def amounts(self) -> Floats:
        numbers = (value if self.goal.kind.numeric and not isinstance(value, str) else None for value in self.values)
        return np.array([*numbers, None], np.float64)[self.codes]

    def errors(self, verdicts: "pd.Series[Any]") -> Floats:
        """NaN for a row where either side is no number."""
        return verdicts.to_numpy(np.float64, na_value=np.nan) - self.amounts if self.goal.kind.numeric else self.amounts


def measure(
    answers: Answers,
    verdicts: "pd.Series[Any]",
    chances: Floats | None = None,
    costs: Mapping[object, float] | None = None,
    weights: Floats | None = None,
) -> Score:
    """Weights bear on the cost and on the errors of amounts. The other figures count rows."""
    known, errors = answers.codes >= 0, answers.errors(verdicts)
    score = Score(answers.goal.name, _confusion(answers, verdicts))
    each = np.ones(len(known)) if weights is None else weights
    if len(rows := np.flatnonzero(~np.isnan(errors) & (each > 0))):
        score = replace(score, errors=_errors(errors[rows], answers.amounts[rows], each[rows]))
    if costs or (weights is not None and not score.is_amount):
        by_class = np.array([*((costs or {}).get(value, 1.0) for value in answers.values), 0])
        score = replace(
            score, cost=float((each * by_class[answers.codes]) @ (answers.codes_of(verdicts) != answers.codes))
        )
    if chances is None:
        return score
    codes, chances, least = answers.codes[known], chances[known], np.finfo(np.float64).eps
    present = sorted(np.unique(codes).tolist(), key=lambda code: answers.shares[code])
    areas = [_auc(codes == code, chances[:, code]) for code in present if len(present) > 1]
    bins = (
        Bin(answers.shown(answers.values[code]), *figures)
        for code in (present[:1] if len(present) == 2 else present)
        for figures in _bins(codes == code, chances[:, code])
    )
    loss = -np.log(chances[np.arange(len(codes)), codes].clip(least, 1 - least)).mean()
    return replace(score, auc=float(np.mean(areas)) if areas else None, log_loss=float(loss), calibration=tuple(bins))


def _confusion(answers: Answers, verdicts: "pd.Series[Any]") -> dict[str, dict[str | None, int]]:
    places, distinct = cells_in_order(verdicts)
    actual, concluded = list(map(answers.shown, answers.values)), [*map(answers.shown, distinct), None]
    keys = (answers.codes * len(concluded) + places % len(concluded))[answers.codes >= 0]
    confusion: dict[str, Counter[str | None]] = defaultdict(Counter)
    for key, rows in zip(*(part.tolist() for part in np.unique(keys, return_counts=True)), strict=True):
        confusion[actual[key // len(concluded)]][concluded[key % len(concluded)]] += rows
    return {value: dict(row) for value, row in confusion.items()}


def _errors(errors: Floats, amounts: Floats, weights: Floats) -> Errors:
    size, square, mean = np.average([abs(errors), errors**2, amounts], axis=1, weights=weights).tolist()
    variance = float(np.average((amounts - mean) ** 2, weights=weights))
    return Errors(
        size, square**0.5, float(abs(errors).max()), 1 - square / variance if variance and np.ptp(amounts) else None
    )


def _auc(truth: Mask, chances: Floats) -> float:
    """The chance that a row with the value outranks one without, by Mann and Whitney's sum of ranks."""
    ranks, count = pd.Series(chances).rank().to_numpy(), int(truth.sum())
    return float((ranks[truth].sum() - count * (count + 1) / 2) / (count * (len(truth) - count)))


def _bins(truth: Mask, chances: Floats) -> Iterator[tuple[float, float, int]]:
    bins = np.searchsorted(np.quantile(chances, np.linspace(0, 1, _BINS + 1)[1:-1]), chances)
    for rows in (bins == each for each in np.unique(bins)):
        yield float(chances[rows].mean()), float(truth[rows].mean()), int(rows.sum())
