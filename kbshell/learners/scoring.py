"""Compares a base's conclusions with the answers that a table holds for them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.dependencies import goals_of
from kbshell.diagnostics import KBError, counted
from kbshell.engine.answers import evaluator_for
from kbshell.engine.columnar import run_table
from kbshell.engine.columnar.outputs import heading_of
from kbshell.learners.cases import all_rules, decided, fired, upstream
from kbshell.learners.chances import chances
from kbshell.learners.columns import cells_in_order
from kbshell.learners.dataset import Floats, Mask
from kbshell.learners.measures import Answers, RuleRecord, Score, measure
from kbshell.learners.notes import Notes, listed
from kbshell.values import BadValue, Fault, cell_text, read_value, read_values
from kbshell.values.names import attribute_matcher

_MOST_PROBLEMS = 10
_MOST_RULES, _MOST_RULES_BY_ROWS = 2000, 200_000_000


def score_table(
    model: m.Model,
    frame: pd.DataFrame,
    notes: Notes,
    costs: Mapping[Any, float],
    weights: Floats | None,
    run_lists: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
) -> list[Score]:
    """A base with lists is run by `run_lists`, and gets neither probabilities nor a record of each rule."""
    headings = _goal_headings(model, frame)
    cases = frame.drop(columns=list(headings.values()))
    if run_lists:
        outcome = run_lists(cases)[[*(heading_of(goal, False) for goal in headings), "problems"]]
    else:
        outcome = run_table(evaluator_for(Plan(replace(model, goals=tuple(headings)))), cases)
    cost_of = _costs_by_goal(costs, [model.attribute[goal] for goal in headings])
    scores = []
    for place, (name, heading) in enumerate(headings.items()):
        goal, verdicts = model.attribute[name], outcome.iloc[:, place]
        places, distinct = cells_in_order(frame[heading])
        answers = Answers.of(goal, places, list(_answers(goal, frame[heading], places, distinct, notes)))
        if unanswered := np.count_nonzero(answers.codes < 0):
            notes.lines.append(f"Left out {counted(int(unanswered), 'row')} with no {name}.")
        if unanswered < len(frame):
            odds = (
                chances(model, cases, name, answers.values, answers.shares)
                if answers.are_classes and not run_lists
                else None
            )
            score = measure(answers, verdicts, odds, cost_of[name], weights)
            rules = () if run_lists else tuple(_records(model, cases, answers, verdicts, notes))
            scores.append(replace(score, rules=rules))
    troubled = outcome["problems"][outcome["problems"] != ""]
    for row, problem in troubled.iloc[:_MOST_PROBLEMS].items():
        notes.problems.append(f"{notes.row(row)}: {problem}")
    if len(troubled) > _MOST_PROBLEMS:
        notes.problems.append(
            f"Problems in {counted(len(troubled) - _MOST_PROBLEMS, 'more row')}; `kbshell run` lists all."
        )
    if not scores:
        raise KBError(f"no row has a value for {listed(headings)}, so there is nothing to score against")
    return scores


def read_costs(costs: Mapping[Any, float], goal: m.Attribute) -> dict[object, float]:
    """By the goal's own values."""
    if not isinstance(costs, Mapping):
        raise KBError('costs go by class, as in {"fraud": 10}')
    for value, cost in costs.items():
        if not isinstance(cost, int | float | np.number) or not 1e-12 < cost < 1e12:
            raise KBError(f"the cost of missing {cell_text(value)} must be a number above 0, and under 10^12")
    return {read_value(goal, value): float(cost) for value, cost in costs.items()}


def _costs_by_goal(costs: Mapping[Any, float], goals: list[m.Attribute]) -> dict[str, dict[object, float]]:
    """A cost goes to each goal that can have its value, and some goal must."""
    found: dict[str, dict[object, float]] = {goal.name: {} for goal in goals}
    for value, cost in costs.items():
        takers = [goal for goal in goals if not isinstance(read_values(goal, [value])[0], BadValue)]
        for goal in takers or goals:
            found[goal.name] |= read_costs({value: cost}, goal)
    return found


def _records(
    model: m.Model, cases: pd.DataFrame, answers: Answers, verdicts: "pd.Series[Any]", notes: Notes
) -> Iterator[RuleRecord]:
    """First the rules that set the goal, and then the others that it rests on."""
    goal = answers.goal.name
    names = upstream(model, goal)
    rules = [rule for rule in all_rules(model) if names.intersection(map(m.target, rule.conclusions))]
    if len(rules) > _MOST_RULES or len(rules) * len(cases) > _MOST_RULES_BY_ROWS:
        limits = f"{_MOST_RULES:,} rules, and {_MOST_RULES_BY_ROWS:,} rules × rows"
        notes.lines.append(f"Kept no record of each rule for {goal}: the limits are {limits}.")
        return
    known, right = answers.codes >= 0, answers.codes_of(verdicts) == answers.codes
    errors = answers.errors(verdicts)

    def record(rule: m.Rule, rows: Mask, decides: bool) -> RuleRecord:
        own = abs(errors[rows & ~np.isnan(errors)])
        fires, hits = (int(np.count_nonzero(rows & known & among)) for among in (True, right))
        return RuleRecord(rule.name, decides, fires, hits, float(own.mean()) if len(own) else None)

    setting = set()
    for rule, rows in decided(model, cases, goal, verdicts):
        setting.add(rule.name)
        yield record(rule, rows, True)
    others = [rule for rule in rules if rule.name not in setting]
    yield from (record(rule, rows, False) for rule, rows in zip(others, fired(model, cases, others), strict=True))


def _goal_headings(model: m.Model, frame: pd.DataFrame) -> dict[str, Hashable]:
    goals = [
        goal
        for goal in goals_of(model)
        if goal in model.attribute and not (model.lists.owner(goal) or goal in model.lists)
    ]
    match = attribute_matcher(model.attributes)
    headings: dict[str, Hashable] = {}
    for heading in frame.columns:
        if (name := match(str(heading))) in goals:
            if name in headings:
                raise KBError(f"two columns stand for {name}; rename or remove one")
            headings[name] = heading
    if not headings:
        wanted = f"; name one {' or '.join(goals)}" if goals else ", which has none"
        raise KBError(f"no column of the table holds the answers to a goal of this base{wanted}")
    return {goal: headings[goal] for goal in goals if goal in headings}


def _answers(
    goal: m.Attribute, cells: "pd.Series[Any]", places: Any, distinct: list[object], notes: Notes
) -> Iterator[object]:
    """A value that the base cannot conclude still counts, against it."""
    reported = 0
    for place, (cell, value) in enumerate(zip(distinct, read_values(goal, distinct), strict=True)):
        if not isinstance(value, BadValue):
            yield value
            continue
        if (reported := reported + 1) <= _MOST_PROBLEMS:
            where = notes.cell(cells.index[int(np.argmax(places == place))], cells.name)
            notes.problems.append(f"{where}: {value.diagnostics[0].message}")
        yield None if isinstance(cell, Fault) else cell_text(cell).strip()
