"""Cross-validation: how the written rules fare, in the engine, on rows that they were not learned from."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kbshell.diagnostics import counted
from kbshell.learners.cases import engine_labels
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Reporter
from kbshell.learners.notes import percent
from kbshell.learners.rules import UNDECIDED
from kbshell.model import Model

USUAL_FOLDS = 10


@dataclass(frozen=True, slots=True)
class Validation:
    """Counts over the held-out rows of the folds that were `run`. `commonest` is the table's commonest class."""

    folds: int
    run: int
    rows: int
    right: int
    undecided: int
    commonest: str
    commonest_rows: int

    @property
    def accuracy(self) -> float:
        return self.right / self.rows

    @property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest class."""
        return self.commonest_rows / self.rows

    def __str__(self) -> str:
        folds = f"{self.folds} folds" if self.run == self.folds else f"{self.run} of {self.folds} folds, to save time"
        undecided = f", {self.undecided:,} undecided" if self.undecided else ""
        rows = f"{self.right:,} of {counted(self.rows, 'row')}{undecided}"
        return (
            f"Cross-validated accuracy: {percent(self.accuracy)} ({rows}; {folds}). "
            f"Majority baseline: {percent(self.baseline)} (always {self.commonest})."
        )


def cross_validate(
    data: Dataset, fit: Callable[[Dataset], Model], folds: int, seconds: float, reporter: Reporter
) -> Validation:
    """After the first fold, no other is begun that would take the work past `seconds` of processor time."""
    folds = min(folds, len(data))
    fold_of_row = np.random.default_rng(0).permutation(len(data)) % folds
    commonest, start = data.majority(), time.process_time()
    totals = np.zeros(4, np.intp)
    run = 0
    while run < folds and (not run or (time.process_time() - start) * (run + 1) / run <= seconds):
        reporter.progress(run, folds)
        held_out = data.subset(np.flatnonzero(fold_of_row == run))
        verdicts = engine_labels(fit(data.subset(np.flatnonzero(fold_of_row != run))), held_out)
        tallied = (verdicts == held_out.labels, verdicts == UNDECIDED, held_out.labels == commonest)
        totals += [len(held_out), *(int(mask.sum()) for mask in tallied)]
        run += 1
    rows, right, undecided, commonest_rows = totals.tolist()
    return Validation(folds, run, rows, right, undecided, data.classes[commonest], commonest_rows)
