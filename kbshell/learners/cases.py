"""Runs the engine on examples, since only its verdicts count as accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.core.tables import rules_in
from kbshell.engine.answers import evaluator_for
from kbshell.engine.columnar import run_table
from kbshell.learners.dataset import Dataset, Feature, Indices, Mask
from kbshell.learners.rules import UNDECIDED
from kbshell.values import match_headings, read_value


def outcomes(model: m.Model, frame: pd.DataFrame, names: Sequence[str], details: bool = False) -> pd.DataFrame:
    """A column for each name and then the engine's own, even if the table has none of the base's inputs."""
    if model.inputs and not match_headings(model, frame.columns):
        frame = pd.DataFrame({next(iter(model.inputs)): None}, index=frame.index)
    return run_table(evaluator_for(Plan(replace(model, goals=tuple(names)))), frame, details)


def conclusions(model: m.Model, frame: pd.DataFrame, names: Sequence[str]) -> "dict[str, pd.Series[Any]]":
    """What the base makes of some attributes in each row."""
    outcome = outcomes(model, frame, names)
    return {name: outcome.iloc[:, place] for place, name in enumerate(names)}


def probed(model: m.Model, frame: pd.DataFrame, rules: Sequence[m.Rule], kind: m.Kind) -> "list[pd.Series[Any]]":
    """What each of some further rules would give in each row, if it had an attribute of this kind to itself."""
    # No attribute of a file can have these names.
    names = [f"\n{place}" for place in range(len(rules))]
    probes = (
        m.Rule(name, rule.condition, (m.Assign(name, m.computed(rule.conclusions[0])[0]),), learned=rule.learned)
        for name, rule in zip(names, rules, strict=True)
    )
    attributes = (*model.attributes, *(m.Attribute(name, kind) for name in names))
    model = replace(model, attributes=attributes, rules=(*model.rules, *probes))
    return list(conclusions(model, frame, names).values()) if rules else []


def fired(model: m.Model, frame: pd.DataFrame, rules: Sequence[m.Rule]) -> list[Mask]:
    flags = [replace(rule, conclusions=(m.Assign("", m.Constant(True)),)) for rule in rules]
    return [flag.to_numpy(np.bool_, na_value=False) for flag in probed(model, frame, flags, m.Kind.BOOLEAN)]


def all_rules(model: m.Model) -> list[m.Rule]:
    """With one for each row of a table."""
    return [*model.rules, *(rule for table in model.tables for rule in rules_in(table))]


def upstream(model: m.Model, name: str) -> set[str]:
    """The attribute, and those that it rests on."""
    plan = Plan(replace(model, goals=(name,)))
    return {plan.decisions[slot].slot.name for slot in plan.needed} & model.attribute.keys()


def decided(
    model: m.Model, frame: pd.DataFrame, name: str, verdicts: "pd.Series[Any]"
) -> Iterator[tuple[m.Rule, Mask]]:
    """Each rule that sets the attribute, the highest first, with the rows that owe their verdict to it."""
    setting = [
        (rule, conclusion.expression)
        for rule in sorted(all_rules(model), key=lambda rule: rule.rank, reverse=True)
        for conclusion in rule.conclusions
        if isinstance(conclusion, m.Assign) and conclusion.attribute == name
    ]
    left, (places, values) = verdicts.notna().to_numpy(), pd.factorize(verdicts)
    place_of = {value: place for place, value in enumerate(values.tolist())}
    for (rule, value), rows in zip(setting, fired(model, frame, [rule for rule, _ in setting]), strict=True):
        rows = rows & left & (not isinstance(value, m.Constant) or places == place_of.get(value.value))
        left = left & ~rows
        yield rule, rows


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
