"""Tries versions of a base on the examples. Every verdict is the engine's."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.learners.auto.pool import Pool, candidate_tests
from kbshell.learners.cases import all_rules, conclusions, upstream
from kbshell.learners.chances import chances
from kbshell.learners.dataset import Dataset, Floats, Mask
from kbshell.learners.measures import Answers
from kbshell.learners.rules import OneOf
from kbshell.learners.validation import answers_of

T = TypeVar("T")

_NOISE = np.array([0.001, 0.02, 0.05, 0.1, 0.2, 0.4])
_NEARLY_ALWAYS = 0.85
_BYTES_KEPT = 1 << 28


class Proposal(NamedTuple):
    """A base with one change, the rows that it is expected to get right, and the nats that it takes to state.

    A change of figures is judged by its probabilities alone, and expects nothing of the rows. One that `invents`
    brings in conditions that the expert never wrote.
    """

    model: m.Model
    summary: str
    price: float
    right: Mask | None
    invents: bool = False


class Trial:
    """`cases` are the rows of `data` as the table has them. Only what stands in the `file` may be changed."""

    def __init__(self, base: m.Model, file: str, cases: pd.DataFrame, data: Dataset) -> None:
        self.base, self.cases, self.data, self._file = base, cases, data, file
        self.target = data.target.name
        self.answers: Answers = answers_of(data, base.attribute[self.target])
        self.names = upstream(base, self.target)
        self.is_bayesian = any(hypothesis.attribute == self.target for hypothesis in base.hypotheses)
        self._kept: dict[object, Any] = {}

    def may_change(self, statement: m.Rule | m.Hypothesis) -> bool:
        if isinstance(statement, m.Rule) and statement.row:
            table = next(table for table in self.base.tables if table.name == statement.row.table)
            return table.source is None and table.place is not None and table.place.file == self._file
        return not statement.learned and (statement.place is None or statement.place.file == self._file)

    def rules(self, model: m.Model) -> list[m.Rule]:
        """The written rules and rows of tables that bear on the target."""
        written = (rule for rule in all_rules(model) if not rule.learned)
        return [rule for rule in written if self.names.intersection(map(m.target, rule.conclusions))]

    def verdicts(self, model: m.Model) -> "pd.Series[Any]":
        return conclusions(model, self.cases, [self.target])[self.target]

    def chances(self, model: m.Model) -> Floats | None:
        return chances(model, self.cases, self.target, self.answers.values, self.answers.shares)

    def right(self, model: m.Model) -> Mask:
        answers = self.answers
        return self._once("right", model, lambda: np.asarray(answers.codes_of(self.verdicts(model)) == answers.codes))

    def likelihood(self, model: m.Model, rows: Mask) -> float:
        """Of the rows' answers, in nats, granting that some share of them is noise."""
        every = np.arange(len(rows)), self.answers.codes
        given = self._once("chances", model, lambda: np.asarray(self.chances(model))[every])[rows]
        return float(np.log(np.outer(1 - _NOISE, given) + _NOISE[:, None] / len(self.answers.values)).sum(axis=1).max())

    def only_echoes(self, model: m.Model, rows: Mask) -> bool:
        """Whether the answers look like the base's own verdicts, as a log's are, which say nothing of its figures.

        Each verdict is then nearly always right, and far more often than its own probability has it.
        """
        right, sureness = self.right(model)[rows], np.asarray(self.chances(model))[rows].max(axis=1)
        shares = pd.Series(right).groupby(self.answers.codes_of(self.verdicts(model))[rows]).mean()
        excess, variance = right.sum() - sureness.sum(), sureness @ (1 - sureness)
        return bool(len(shares) > 1 and shares.min() > _NEARLY_ALWAYS and excess > 3 * variance**0.5)

    @cached_property
    def pool(self) -> Pool | None:
        """The tests that a new condition may use, over the rows in their order."""
        data, declared = self.data.classless(), self.base.attribute

        def is_declared(test: OneOf) -> bool:
            feature = data.features[test.column]
            values = declared[feature.name].values if declared[feature.name].kind is m.Kind.CHOICE else feature.values
            return feature.values[test.codes[0]] in values

        tests = [test for test in candidate_tests(data) if not isinstance(test, OneOf) or is_declared(test)]
        return Pool(tests, data) if tests else None

    @cached_property
    def price(self) -> float:
        """Of saying where a change goes, with a margin against chance."""
        figures = sum(1 + 2 * len(hypothesis.triples) for hypothesis in self.base.hypotheses)
        return log(len(self.rules(self.base)) + figures + 1) + 3

    def _once(self, kind: str, model: m.Model, work: Callable[[], T]) -> T:
        """The folds mostly try the same changes."""
        key = kind, model.rules, model.tables, model.hypotheses
        if (found := self._kept.get(key)) is None:
            if len(self._kept) * len(self.cases) > _BYTES_KEPT:
                self._kept.clear()
            found = self._kept[key] = work()
        return found


def swapped(model: m.Model, old: m.Rule | m.Hypothesis, *new: m.Rule | m.Hypothesis) -> m.Model:
    kind = "rules" if isinstance(old, m.Rule) else "hypotheses"
    changed: dict[str, Any] = {kind: tuple(it for own in getattr(model, kind) for it in (new if own is old else [own]))}
    return replace(model, **changed)


def with_row(model: m.Model, at: m.RowOf, change: Callable[[m.Table, m.TableRow], m.TableRow]) -> m.Model:
    def changed(table: m.Table) -> m.Table:
        row = change(table, table.rows[at.number - 1])
        return replace(table, rows=(*table.rows[: at.number - 1], row, *table.rows[at.number :]))

    return replace(model, tables=tuple(changed(it) if it.name == at.table else it for it in model.tables))
