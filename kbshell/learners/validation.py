"""Cross-validation: how the written rules fare, in the engine, on rows that they were not learned from."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kbshell.diagnostics import counted
from kbshell.learners.cases import class_values, conclusions, frame_of
from kbshell.learners.chances import chances
from kbshell.learners.clashes import originals
from kbshell.learners.dataset import Dataset, Mask
from kbshell.learners.measures import Answers, Score, measure
from kbshell.learners.methods import Reporter
from kbshell.learners.notes import percent
from kbshell.model import Attribute, Model

USUAL_FOLDS = 10


@dataclass(frozen=True)
class Validation(Score):
    """The score on the held-out rows of the folds that were `run`. So many rows of the table are `copies`."""

    folds: int = 0
    run: int = 0
    copies: int = 0

    @property
    def commonest(self) -> str:
        return max(self.sizes, key=self.sizes.__getitem__)

    def __str__(self) -> str:
        undecided = f", {self.undecided:,} undecided" if self.undecided else ""
        rows = f"{counted(self.rows, 'row')}{undecided}; {folds_run(self.run, self.folds)}"
        lines = [f"Cross-validated {self.figures()} ({rows})."]
        if not self.is_amount:
            lines = [
                f"Cross-validated accuracy: {percent(self.accuracy)} ({self.right:,} of {rows}). "
                f"Majority baseline: {percent(self.baseline)} (always {self.commonest}).",
                f"Cross-validated {self.figures()}.",
            ]
        if len(self.sizes) == 2 and not self.is_amount and self.baseline > 2 / 3:
            rare = min(self.sizes, key=self.sizes.__getitem__)
            precision = "" if (share := self.precision[rare]) is None else f", precision {percent(share)}"
            lines[1] += f" For {rare}: recall {percent(self.recall[rare])}{precision}."
        if self.copies:
            lines.append(f"Kept {counted(self.copies, 'copied row')} in the same folds as their originals.")
        return "\n".join(lines)


def folds_run(run: int, folds: int) -> str:
    return f"{folds} folds" if run == folds else f"{run} of {folds} folds, to save time"


class Folds:
    """Gives each fold's held-out rows. After the first, none is begun that would take the work past `seconds`."""

    def __init__(self, data: Dataset, count: int, seconds: float, reporter: Reporter) -> None:
        groups = originals(data)
        distinct = int(groups.max()) + 1
        self.count, self.run, self.copies = min(count, distinct), 0, len(data) - distinct
        self._fold_of_row = np.random.default_rng(0).permutation(distinct)[groups] % self.count
        self._seconds, self._reporter = seconds, reporter

    def __iter__(self) -> Iterator[Mask]:
        start = time.process_time()
        while self.run < self.count:
            if self.run and (time.process_time() - start) * (self.run + 1) / self.run > self._seconds:
                return
            self._reporter.progress(self.run, self.count)
            yield self._fold_of_row == self.run
            self.run += 1


def answers_of(data: Dataset, goal: Attribute) -> Answers:
    if not data.target.numeric:
        return Answers(goal, data.labels.astype(np.intp), list(class_values(data, goal)))
    codes, amounts = pd.factorize(data.target.data)
    return Answers(goal, codes, amounts.tolist())


def cross_validate(
    data: Dataset, goal: Attribute, fit: Callable[[Dataset], Model], folds: Folds, costs: Mapping[object, float]
) -> Validation:
    rows, verdicts, odds = [], [], []
    for held_out in folds:
        training = data.subset(~held_out)
        model, cases, taught = fit(training), frame_of(data.subset(held_out)), answers_of(training, goal)
        rows.append(np.flatnonzero(held_out))
        verdicts.append(conclusions(model, cases, [goal.name])[goal.name])
        odds.append(None if data.target.numeric else chances(model, cases, goal.name, taught.values, taught.shares))
    seen, given = data.subset(np.concatenate(rows)), [each for each in odds if each is not None]
    score = measure(
        answers_of(seen, goal), pd.concat(verdicts), np.vstack(given) if len(given) == len(odds) else None, costs,
        seen.weights,
    )  # fmt: skip
    return Validation(**vars(score), folds=folds.count, run=folds.run, copies=folds.copies)
