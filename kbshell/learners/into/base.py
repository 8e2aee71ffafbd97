"""What a base means for the learner: the values that its engine would see, and where it contradicts the rows."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.dependencies import goals_of
from kbshell.diagnostics import KBError, counted
from kbshell.engine.reference.state import FIRING_THRESHOLD
from kbshell.learners.cases import all_rules, as_labels, conclusions, decided
from kbshell.learners.chances import CardNames
from kbshell.learners.columns import cells_in_order
from kbshell.learners.dataset import Dataset
from kbshell.learners.notes import Notes, listed
from kbshell.learners.rules import UNDECIDED
from kbshell.values import BadValue, read_values, show_value
from kbshell.values.cells import quoted

_MOST_ROWS_LISTED = 8

Statement = m.Attribute | m.Rule | m.Table | m.Hypothesis


def learned_for(base: m.Model, target: str) -> list[Statement]:
    """The statements that an earlier run learned for the target, with the attributes and the table of a sum."""
    _, total, probability = CardNames.of(target)
    has_sum = any(rule.learned and m.target(rule.conclusions[0]) == total for rule in base.rules)
    own = (total, probability) if has_sum else ()
    return [
        *(attribute for attribute in base.attributes if attribute.name in own),
        *(rule for rule in base.rules if rule.learned and {*map(m.target, rule.conclusions)} <= {target, *own}),
        *(table for table in base.tables if table.name in own),
        *(hypothesis for hypothesis in base.hypotheses if hypothesis.learned and hypothesis.attribute == target),
    ]


def without_learned(base: m.Model, target: str) -> m.Model:
    if any(fact.attribute == target for fact in base.facts):
        raise KBError(f"the base fixes {target} with a `fact`, so no learned rule could ever decide it")
    if any(isinstance(it, m.Add) and it.attribute == target for rule in all_rules(base) for it in rule.conclusions):
        raise KBError(f"the base adds up {target} with `+=` or in a table, so learned rules cannot set it")
    learned = learned_for(base, target)
    gone = {statement.name for statement in learned if isinstance(statement, m.Attribute)}
    ids = set(map(id, learned))
    kinds = ("attributes", "rules", "tables", "hypotheses")
    kept: dict[str, Any] = {kind: tuple(it for it in getattr(base, kind) if id(it) not in ids) for kind in kinds}
    rest = replace(base, **kept)
    nodes = (part for rule in all_rules(rest) for part in (rule.condition, *chain(*map(m.computed, rule.conclusions))))
    used = {getattr(node, "attribute", None) for part in nodes if part for node in m.walk(part)} | rest.concluded
    if needed := gone & used:
        raise KBError(f"written rules use {min(needed)}, which learning would replace; learn into a new file with -o")
    return rest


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
    plan = Plan(replace(base, goals=()))
    return {plan.decisions[slot].slot.name for slot in plan.descendants(plan.slots.get(target, ()))} - {target}


def disagreements(merged: m.Model, cases: pd.DataFrame, data: Dataset) -> Iterator[str]:
    """Where the written rules, which outrank the learned ones, give a row another class than the table does.

    `cases` are the table's rows in `data`, without their classes.
    """
    target = merged.attribute[data.target.name]
    written = (it for rule in all_rules(merged) if not rule.learned for it in rule.conclusions)
    if data.target.numeric or target.name not in map(m.target, written):
        return
    concluded = conclusions(merged, cases, [target.name])[target.name]
    verdicts = as_labels(concluded, data, target)
    for rule, own in decided(merged, cases, target.name, concluded):
        rows = np.flatnonzero(own & (verdicts != data.labels) & (not rule.learned))
        if len(rows):
            names = listed(cases.index[rows[:_MOST_ROWS_LISTED]], len(rows), _MOST_ROWS_LISTED)
            share = f"{len(rows):,} of the {own.sum():,} rows" if own.sum() > 1 else "the one row"
            where = f"row{'s' * (len(rows) > 1)} {names}"
            yield f"The written rule {rule.name} disagrees with {share} that it decides: {where}."
    right, undecided = np.count_nonzero(verdicts == data.labels), np.count_nonzero(verdicts == UNDECIDED)
    silenced = f", and leaves {undecided:,} undecided" if undecided else ""
    yield f"With its written rules first, the base gets {right:,} of {counted(len(data), 'row')} right{silenced}."


def strangers(data: Dataset, base: m.Model) -> Iterator[str]:
    """The table's values that the base cannot take."""
    for feature in (*data.features, data.target):
        known = base.attribute[feature.name].values if feature.name in base.attribute and not feature.member else ()
        if known and (values := [value for value in feature.values if value not in known]):
            yield f"{feature.name}: the base has no value {listed(map(quoted, values))}"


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
    attributes += tuple(it for it in learned_for(learned, target) if isinstance(it, m.Attribute))
    merged = replace(
        base,
        attributes=tuple((base.attribute | {attribute.name: attribute for attribute in attributes}).values()),
        tables=(*base.tables, *learned.tables),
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
    learned = learned_for(merged, target)
    if new := [attribute.name for attribute in merged.attributes[len(base.attributes) :] if attribute not in learned]:
        yield f"Declared {listed(new)}, which the base lacked."
    for attribute in base.attributes:
        if values := merged.attribute[attribute.name].values[len(attribute.values) :]:
            yield f"Added {listed(map(quoted, values))} to the values of {attribute.name}."
    written = [it.value for it in base.hypotheses if it.attribute == target]
    rules = [rule for rule in learned if isinstance(rule, m.Rule) and isinstance(rule.conclusions[0], m.Assign)]
    always_fires = any(rule.condition is None for rule in rules)
    if min(
        (getattr(rule.conclusions[0], "certainty", 1) for rule in rules), default=1
    ) < FIRING_THRESHOLD and following(merged, target):
        yield (
            f"A learned rule's certainty is under {FIRING_THRESHOLD}, too low to fire the rules that read {target}. "
            "Delete that `certainty` if they should act on it."
        )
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
