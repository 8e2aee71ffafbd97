"""Moves a threshold: in one place, in all the rules for one attribute, or wherever the base draws the same line."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time
from math import log
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.language.writer import write_expression, write_name, write_value
from kbshell.learners.cases import probed
from kbshell.learners.dataset import Feature, Mask, encoded, plateau, roundest
from kbshell.learners.notes import listed
from kbshell.learners.revising.trial import Proposal, Trial, swapped, with_row

_ROWS_FOR_A_ROUND_NUMBER = 1
_KIND_OF = {int: m.Kind.NUMBER, float: m.Kind.NUMBER, date: m.Kind.DATE, time: m.Kind.TIME, datetime: m.Kind.DATETIME}


class _Edge(NamedTuple):
    """A constant in the `field` of a test. With `is_last`, the constant itself lies below the line."""

    owner: m.Rule | m.Hypothesis
    test: m.Compare | m.InRange
    field: str
    subject: m.Expression
    is_last: bool

    @property
    def value(self) -> m.Scalar:
        constant: m.Constant = getattr(self.test, self.field)
        return constant.value

    @property
    def number(self) -> float:
        return float(encoded(self.value))  # type: ignore[arg-type]


def moved_thresholds(trial: Trial, model: m.Model, rows: Mask) -> Iterator[Proposal]:
    hypotheses = (hypothesis for hypothesis in model.hypotheses if hypothesis.attribute in trial.names)
    owners: list[m.Rule | m.Hypothesis] = [*trial.rules(model), *hypotheses]
    by_subject: dict[tuple[m.Expression, m.Kind], list[_Edge]] = {}
    for edge in (edge for owner in filter(trial.may_change, owners) for edge in _edges(owner)):
        by_subject.setdefault((edge.subject, _KIND_OF[type(edge.value)]), []).append(edge)
    for (subject, kind), edges in by_subject.items():
        (cells,) = probed(model, trial.cases, [m.Rule("", None, (m.Assign("", subject),))], kind)
        codes, distinct = pd.factorize(cells)
        feature = Feature("", kind, np.array([*map(encoded, distinct.tolist()), None], np.float64)[codes])
        numbers = np.unique(feature.data[feature.known])
        groups: dict[object, list[_Edge]] = {}
        for edge in edges if len(np.unique(feature.data[feature.known & rows])) > 1 else ():
            line, owner = np.searchsorted(numbers, edge.number, "right" if edge.is_last else "left"), edge.owner
            concluded = owner.attribute if isinstance(owner, m.Hypothesis) else m.target(owner.conclusions[0])
            for scope in (None, concluded, id(owner)):
                groups.setdefault((line, scope), []).append(edge)
        for group in {tuple(map(id, group)): group for group in groups.values()}.values():
            yield _best_move(trial, model, rows, group, feature)


def _edges(owner: m.Rule | m.Hypothesis) -> Iterator[_Edge]:
    wholes = [owner.condition] if isinstance(owner, m.Rule) else [triple.evidence for triple in owner.triples]
    for test in dict.fromkeys(node for whole in wholes if whole for node in m.outside_aggregates(whole)):
        if isinstance(test, m.InRange):
            sides = [("low", test.subject, False), ("high", test.subject, True)]
        elif isinstance(test, m.Compare) and test.comparator not in ("=", "!="):
            is_last = test.comparator in ("<=", ">")
            sides = [("right", test.left, is_last), ("left", test.right, not is_last)]
        else:
            continue
        for field, subject, is_last in sides:
            constant, has_variables = getattr(test, field), m.contains(subject, m.Variable)
            if isinstance(constant, m.Constant) and type(constant.value) in _KIND_OF and not has_variables:
                yield _Edge(owner, test, field, subject, is_last)


def _best_move(trial: Trial, model: m.Model, rows: Mask, edges: list[_Edge], feature: Feature) -> Proposal:
    """A row's fate rests only on its side of the line, so two runs with all on one side tell of every place for it."""
    first, known, rows = edges[0], feature.data[feature.known], rows & feature.known
    # The ends of a day must not wrap around.
    margin = 0 if feature.kind is m.Kind.TIME else 2
    above, below = (
        trial.right(_moved(model, edges, feature, end)) for end in (known.min() - margin, known.max() + margin)
    )
    numbers, ranks = np.unique(feature.data[rows], return_inverse=True)
    gains = np.cumsum(np.bincount(ranks, below[rows] * 1.0 - above[rows]))[:-1]
    low, high = numbers[list(plateau(gains, _ROWS_FOR_A_ROUND_NUMBER * feature.kind.numeric))].tolist()
    number = roundest(low, high) if first.is_last else -roundest(-high, -low) + 0.0
    right = np.where(feature.data <= number if first.is_last else feature.data < number, below, above)
    owners = listed(dict.fromkeys(_title(edge.owner) for edge in edges))
    was, now = write_value(first.value), write_value(feature.scalar(number))
    return Proposal(
        _moved(model, edges, feature, number),
        f"Move the threshold on {write_expression(first.subject)} from {was} to {now}, in {owners}",
        trial.price + log(min(len(numbers), 30)),
        np.where(feature.known, right, trial.right(model)),
    )


def _title(owner: m.Rule | m.Hypothesis) -> str:
    if isinstance(owner, m.Rule):
        return owner.name
    return f"the hypothesis {write_name(owner.attribute)} = {write_value(owner.value)}"


def _moved(model: m.Model, edges: list[_Edge], feature: Feature, number: float) -> m.Model:
    """The first edge goes to the number, and the others keep their distance from it."""
    for owner in {id(edge.owner): edge.owner for edge in edges}.values():
        tests: dict[m.Node, m.Node] = {}
        for edge in (edge for edge in edges if edge.owner is owner):
            value = m.Constant(feature.scalar(float(f"{number + (edge.number - edges[0].number):.15g}")))
            tests[edge.test] = replace(tests.get(edge.test, edge.test), **{edge.field: value})  # type: ignore[arg-type]
        model = _rewritten(model, owner, tests)
    return model


def _rewritten(model: m.Model, owner: m.Rule | m.Hypothesis, tests: dict[m.Node, m.Node]) -> m.Model:
    def new(condition: m.Condition) -> m.Condition:
        return m.rewritten(condition, tests.get)

    if isinstance(owner, m.Hypothesis):
        triples = tuple(replace(triple, evidence=new(triple.evidence)) for triple in owner.triples)
        return swapped(model, owner, replace(owner, triples=triples))
    if owner.row:
        return with_row(model, owner.row, lambda _, row: replace(row, tests=tuple(it and new(it) for it in row.tests)))
    return swapped(model, owner, replace(owner, condition=owner.condition and new(owner.condition)))
