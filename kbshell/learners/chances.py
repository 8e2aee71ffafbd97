"""The probability that a base gives to each value of a goal: by a scorecard, its hypotheses or its certainty."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.learners.cases import all_rules, outcomes
from kbshell.learners.dataset import Floats
from kbshell.values import show_value


class CardNames(NamedTuple):
    """What a learner calls its rules for a target, and the two attributes of a scorecard."""

    stem: str
    points: str
    probability: str

    @classmethod
    def of(cls, target: str) -> "CardNames":
        stem = re.sub(r"[\s\x00-/:-@\[-`{-\x7f]+", "_", target).strip("_") or "rule"
        return cls(stem, f"{stem}_points", f"{stem}_probability")


def chances(model: m.Model, frame: pd.DataFrame, goal: str, values: Sequence[object], shares: Floats) -> Floats | None:
    """A row for each case and a column for each value, or None if the base is always sure.

    Values that get no figure share what is left equally. A case that gets none at all has the given `shares`.
    """
    names = CardNames.of(goal)
    rules = [(rule, it) for rule in all_rules(model) for it in rule.conclusions if m.target(it) == goal]
    scored = [
        conclusion.expression.value
        for rule, conclusion in rules
        if names.probability in model.concluded and rule.condition and m.Ref(names.points) in m.walk(rule.condition)
        if isinstance(conclusion, m.Assign) and isinstance(conclusion.expression, m.Constant)
    ]
    hypotheses = [hypothesis.value for hypothesis in model.hypotheses if hypothesis.attribute == goal]
    if not (scored or hypotheses or any(getattr(conclusion, "certainty", 1) < 1 for _, conclusion in rules)):
        return None
    place_of = {value: place for place, value in enumerate(values)}
    # One more column takes whatever is not among the values.
    given = np.full((len(frame), len(values) + 1), np.nan)
    if scored:
        column = outcomes(model, frame, [names.probability]).iloc[:, 0]
        given[:, place_of.get(scored[0], -1)] = column.to_numpy(float, na_value=np.nan).clip(0, 1)
    else:
        outcome = outcomes(model, frame, [goal], details=True)
        for value in hypotheses:
            given[:, place_of.get(value, -1)] = outcome[f"probability({goal} = {show_value(value)})"]
        codes, verdicts = pd.factorize(outcome.iloc[:, 0])
        places = np.array([*(place_of.get(verdict, -1) for verdict in verdicts.tolist()), -1])[codes]
        overruled = _filled(given[:, :-1]).argmax(axis=1) != places
        rows = np.flatnonzero((codes >= 0) & (overruled & bool(rules) if hypotheses else True))
        given[rows] = np.nan
        given[rows, places[rows]] = outcome[f"{goal} (certainty)"].to_numpy()[rows]
    given = given[:, :-1]
    return np.where(np.isnan(given).all(axis=1, keepdims=True), shares, _filled(given))


def _filled(given: Floats) -> Floats:
    gaps = np.isnan(given)
    rest = (1 - np.nansum(given, axis=1, keepdims=True)).clip(0) / gaps.sum(axis=1, keepdims=True).clip(1)
    filled = np.where(gaps, rest, given) + 1e-300
    return np.asarray(filled / filled.sum(axis=1, keepdims=True))
