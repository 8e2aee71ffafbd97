"""Runs the engine on examples, since only its verdicts count as accuracy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.engine.answers import evaluator_for
from kbshell.engine.columnar import run_table
from kbshell.learners.dataset import Dataset, Feature, Indices
from kbshell.learners.rules import UNDECIDED
from kbshell.values import match_headings, read_value


def conclusions(model: m.Model, frame: pd.DataFrame, names: Sequence[str]) -> "dict[str, pd.Series[Any]]":
    """What the base makes of some attributes in each row, even if the table has none of its inputs."""
    if model.inputs and not match_headings(model, frame.columns):
        frame = pd.DataFrame({next(iter(model.inputs)): None}, index=frame.index)
    outcome = run_table(evaluator_for(Plan(replace(model, goals=tuple(names)))), frame)
    return {name: outcome.iloc[:, place] for place, name in enumerate(names)}


def class_values(data: Dataset, target: m.Attribute) -> list[m.Scalar]:
    """Each class as a value of the target, which the base may have declared a number or a date."""
    if target.kind in (m.Kind.CHOICE, m.Kind.TEXT):
        return list(data.classes)
    values = [read_value(target, spelling) for spelling in data.classes]
    return [value for value in values if isinstance(value, m.Scalar)]


def as_labels(verdicts: "pd.Series[Any]", data: Dataset, target: m.Attribute) -> Indices:
    """Conclusions as class codes: UNDECIDED for none, and one past the last class for a value that no row has."""
    code_of = {value: code for code, value in enumerate(class_values(data, target))}
    places, distinct = pd.factorize(verdicts)
    return np.array([*(code_of.get(value, len(code_of)) for value in distinct.tolist()), UNDECIDED])[places]


def engine_labels(model: m.Model, data: Dataset) -> Indices:
    name = data.target.name
    return as_labels(conclusions(model, frame_of(data), [name])[name], data, model.attribute[name])


def frame_of(data: Dataset) -> pd.DataFrame:
    """The rows as a table of cases, without their classes."""
    columns: dict[str, Any] = {}
    for feature in data.features:
        if feature.member is None:
            columns[feature.name] = _cells(feature)
            continue
        if feature.name not in columns:
            columns[feature.name] = np.array([frozenset() if known else None for known in feature.known], object)
        columns[feature.name][feature.data == feature.values.index("yes")] |= frozenset([feature.member])
    return pd.DataFrame(columns, index=range(len(data)), copy=False)


def _cells(feature: Feature) -> Any:
    if feature.kind.temporal:
        return [feature.scalar(code) if code == code else None for code in feature.data.tolist()]
    return feature.data if feature.numeric else pd.Categorical.from_codes(feature.data, pd.Index(feature.values))
