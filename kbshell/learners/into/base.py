"""What a base means for the learner: the values that its engine would see, and where it contradicts the rows."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.core.tables import rules_in
from kbshell.dependencies import goals_of
from kbshell.diagnostics import KBError, counted
from kbshell.learners.cases import as_labels, conclusions
from kbshell.learners.columns import cells_in_order
from kbshell.learners.dataset import Dataset
from kbshell.learners.notes import Notes, listed
from kbshell.learners.rules import UNDECIDED
from kbshell.values import BadValue, read_values, show_value
from kbshell.values.cells import quoted

_MOST_ROWS_LISTED = 8


def learned_for(base: m.Model, target: str) -> list[m.Rule | m.Hypothesis]:
    """The statements that an earlier run learned for the target."""
    rules = (rule for rule in base.rules if all(m.target(conclusion) == target for conclusion in rule.conclusions))
    hypotheses = (hypothesis for hypothesis in base.hypotheses if hypothesis.attribute == target)
    statements: list[m.Rule | m.Hypothesis] = [*rules, *hypotheses]
    return [statement for statement in statements if statement.learned]


def without_learned(base: m.Model, target: str) -> m.Model:
    if any(fact.attribute == target for fact in base.facts):
        raise KBError(f"the base fixes {target} with a `fact`, so no learned rule could ever decide it")
    if any(isinstance(it, m.Add) and it.attribute == target for rule in _rules(base) for it in rule.conclusions):
        raise KBError(f"the base adds up {target} with `+=` or in a table, so learned rules cannot set it")
    learned = set(map(id, learned_for(base, target)))
    return replace(
        base,
        rules=tuple(rule for rule in base.rules if id(rule) not in learned),
        hypotheses=tuple(hypothesis for hypothesis in base.hypotheses if id(hypothesis) not in learned),
    )


def _rules(base: m.Model) -> list[m.Rule]:
    """With one for each row of a table."""
    return [*base.rules, *(rule for table in base.tables for rule in rules_in(table))]


def as_base_sees(
    frame: pd.DataFrame, headings: dict[str, Hashable], base: m.Model, target: str, notes: Notes
) -> pd.DataFrame:
    """The table as learned rules will read it: with the base's defaults and conclusions in place."""
    declared = (base.attribute[name] for name in headings if name in base.attribute and name != target)
    worked_out = [attribute.name for attribute in declared if _is_worked_out(attribute, base)]
    if not worked_out:
        return frame
    frame = frame.copy(deep=False)
    for name, seen in conclusions(base, frame, worked_out).items():
        if name in base.inputs:
            seen = _keeping_bad_cells(seen, frame[headings[name]], base.attribute[name])
        else:
            notes.lines.append(f"Took {name} from the base, which decides it, and not from the table.")
        frame[headings[name]] = seen.to_numpy(object)
    return frame


def _is_worked_out(attribute: m.Attribute, base: m.Model) -> bool:
    plain = attribute.default is None and attribute.ask_if is None and attribute.name not in base.concluded
    return not plain or attribute.name not in base.inputs


def _keeping_bad_cells(seen: "pd.Series[Any]", cells: "pd.Series[Any]", attribute: m.Attribute) -> "pd.Series[Any]":
    """A cell that the base refuses is either a new value or a slip to report, so it must reach the encoder."""
    places, distinct = cells_in_order(cells)
    bad = np.array([*(isinstance(value, BadValue) for value in read_values(attribute, distinct)), False])
    return pd.Series(np.where(bad[places], cells.to_numpy(object), seen.to_numpy(object)))


def following(base: m.Model, target: str) -> set[str]:
    """The attributes that depend on the target."""
    plan = Plan(base)
    pending, reached = list(plan.slots.get(target, ())), set[int]()
    while pending:
        fresh = set(plan.readers[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    return {plan.decisions[slot].slot.name for slot in reached} - {target}


def disagreements(merged: m.Model, cases: pd.DataFrame, data: Dataset) -> Iterator[str]:
    """Where the written rules, which outrank the learned ones, give a row another class than the table does.

    `cases` are the table's rows in `data`, without their classes.
    """
    target = merged.attribute[data.target.name]
    written = [
        (rule, conclusion)
        for rule in sorted(_rules(merged), key=lambda rule: (-rule.priority, -rule.precedence))
        for conclusion in rule.conclusions
        if not rule.learned and isinstance(conclusion, m.Assign) and conclusion.attribute == target.name
    ]
    if not written:
        return
    # A flag for each rule shows where it fires. No attribute of a file can have these names.
    flags = [f"\n{place}" for place in range(len(written))]
    probes = (
        m.Rule(flag, rule.condition, (m.Assign(flag, m.Constant(True)),))
        for flag, (rule, _) in zip(flags, written, strict=True)
    )
    attributes = (*merged.attributes, *(m.Attribute(flag, m.Kind.BOOLEAN) for flag in flags))
    probed = replace(merged, attributes=attributes, rules=(*merged.rules, *probes))
    outcome = conclusions(probed, cases, [target.name, *flags])
    verdicts = as_labels(outcome[target.name], data, target)
    unexplained = (verdicts != data.labels) & (verdicts != UNDECIDED)
    for flag, (rule, conclusion) in zip(flags, written, strict=True):
        decided = outcome[flag].to_numpy(np.bool_, na_value=False)
        if isinstance(conclusion.expression, m.Constant):
            decided = decided & outcome[target.name].isin([conclusion.expression.value]).to_numpy(np.bool_)
        rows = np.flatnonzero(decided & unexplained)
        unexplained[rows] = False
        if len(rows):
            names = listed(cases.index[rows[:_MOST_ROWS_LISTED]], len(rows), _MOST_ROWS_LISTED)
            share = f"{len(rows):,} of the {decided.sum():,} rows" if decided.sum() > 1 else "the one row"
            where = f"row{'s' * (len(rows) > 1)} {names}"
            yield f"The written rule {rule.name} disagrees with {share} that it decides: {where}."
    right, undecided = np.count_nonzero(verdicts == data.labels), np.count_nonzero(verdicts == UNDECIDED)
    silenced = f", and leaves {undecided:,} undecided" if undecided else ""
    yield f"With its written rules first, the base gets {right:,} of {counted(len(data), 'row')} right{silenced}."


def fitted(learned: m.Model, base: m.Model, target: str) -> m.Model:
    """The learned statements that can stand beside the written ones: a value has one hypothesis at most."""
    written = {hypothesis.value for hypothesis in base.hypotheses if hypothesis.attribute == target}
    if not (written and learned.hypotheses):
        return learned
    hypotheses = tuple(hypothesis for hypothesis in learned.hypotheses if hypothesis.value not in written)
    if not hypotheses:
        raise KBError(
            f"the base has a written hypothesis for every {target}, and written knowledge is never replaced; "
            "learn into a new file with -o, and compare the two"
        )
    return replace(learned, hypotheses=hypotheses, rules=())


def merge(base: m.Model, attributes: tuple[m.Attribute, ...], learned: m.Model, target: str) -> m.Model:
    """`base` holds nothing learned for the target. `attributes` are the table's, as the result must declare them."""
    merged = replace(
        base,
        attributes=tuple((base.attribute | {attribute.name: attribute for attribute in attributes}).values()),
        rules=(*base.rules, *learned.rules),
        hypotheses=(*base.hypotheses, *learned.hypotheses),
    )
    is_result = target in goals_of(replace(merged, goals=()))
    return (
        replace(merged, goals=(*base.goals, target))
        if base.goals and is_result and target not in base.goals
        else merged
    )


def change_notes(base: m.Model, merged: m.Model, target: str) -> Iterator[str]:
    if new := [attribute.name for attribute in merged.attributes[len(base.attributes) :]]:
        yield f"Declared {listed(new)}, which the base lacked."
    for attribute in base.attributes:
        if values := merged.attribute[attribute.name].values[len(attribute.values) :]:
            yield f"Added {listed(map(quoted, values))} to the values of {attribute.name}."
    learned = learned_for(merged, target)
    written = [it.value for it in base.hypotheses if it.attribute == target]
    always_fires = any(isinstance(statement, m.Rule) and statement.condition is None for statement in learned)
    if written and any(isinstance(statement, m.Hypothesis) for statement in learned):
        yield f"Kept the written hypotheses for {listed(map(show_value, written))}."
    elif written and always_fires:
        yield (
            f"Learned rules outrank hypotheses and the fallback always fires, so the base's hypotheses for {target} "
            "will never decide. Delete the fallback rule to leave them the other cases, or learn with --method bayes."
        )
    elif written:
        yield f"Learned rules outrank hypotheses, so the base's hypotheses for {target} decide only where none fires."
    if always_fires and merged.attribute[target].default is not None:
        yield f"The learned fallback rule outranks the default of {target}."
