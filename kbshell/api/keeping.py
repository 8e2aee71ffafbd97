"""A consultation as a test block, and adding that to the base's file."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import cast

from kbshell import model as m
from kbshell.api.bundled import bundled_files
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.answers import value_and_certainty
from kbshell.engine.result import Result
from kbshell.files import decode, encoded_like, replacing
from kbshell.language.analysis import analyse
from kbshell.language.writer import write_statement
from kbshell.sheets.cells import refusal
from kbshell.values import match_name, read_value
from kbshell.words import Message

_FOR_A_THING = re.compile(r" for (?!.* for ).*\]$")


def test_text(
    base: m.Model, result: Result, answers: Mapping[str, object], name: str | None, corrections: Mapping[str, object]
) -> str:
    return _written(base, result, answers, _free_name(base, name), corrections)


def keep(
    path: Path,
    base: m.Model,
    result: Result,
    answers: Mapping[str, object],
    name: str | None,
    corrections: Mapping[str, object],
) -> str:
    """The file is read afresh, since it may have been edited, and is left alone unless it loads with the test."""
    if any(path.samefile(bundled) for bundled in bundled_files([".kb"])):
        raise refusal(path, Message("this base ships with kbshell; copy it, and keep tests in the copy"))
    old = path.read_bytes()
    old_text = decode(old)
    block = _written(base, result, answers, _free_name(analyse(old_text, str(path)).checked_model(), name), corrections)
    addition = "\n" * (1 if old_text.endswith(("\n", "\r")) else 2) + block + "\n"
    new_text = old_text + (addition.replace("\n", "\r\n") if "\r\n" in old_text else addition)
    if errors := analyse(new_text, str(path)).errors:
        reason = errors[0].message
        raise refusal(
            path, Message("the file has changed, and the test does not fit it ({reason}); reload first", reason=reason)
        )
    new = encoded_like(old, old_text, new_text)
    if new is None:
        raise refusal(path, Message("the test cannot be written in this file's encoding; save the file as UTF-8 first"))
    with replacing(path) as draft:
        draft.write_bytes(new)
    return block


def _written(
    base: m.Model, result: Result, answers: Mapping[str, object], name: str, corrections: Mapping[str, object]
) -> str:
    model, goals, cells = result.engine.plan.model, result.explained(), result.by_path
    right = dict(_corrected(model, typed, raw) for typed, raw in corrections.items())
    wrong = {goal for goal, value in right.items() if value != cells[goal]}
    # What else the base concluded may rest on a wrong value, so beside a correction it is not expected.
    conditions = [
        condition
        for goal in (right if wrong else dict.fromkeys(goals) | right)
        if goal in model.attribute
        for condition in _expected(model.attribute[goal], right[goal] if goal in wrong else cells)
    ]
    if not conditions:
        raise KBError(Message("no goal is an attribute; name what the test should expect"))
    given: list[m.Given] = []
    rows: list[m.RelationFact] = []
    for attribute, answer in answers.items():
        if attribute in model.relation:
            rows += (m.RelationFact(attribute, row) for row in cast("list[m.Row]", answer or ()))
            given += [m.Given(attribute, frozenset())] * (answer == [])
            continue
        raw, certainty = value_and_certainty(answer)
        if (value := read_value(model.attribute[attribute], raw)) is not None:
            given.append(m.Given(attribute, value, certainty))
    # Trouble is part of the record, unless the expert says that the outcome should have been another.
    conflicts = () if wrong else tuple(dict.fromkeys(conflict.attribute for conflict in result.conflicts))
    problems = () if wrong else tuple(dict.fromkeys(_FOR_A_THING.sub("", each.rule) for each in result.problems))
    expectations = tuple(map(m.Expectation, conditions))
    return write_statement(m.TestBlock(name, tuple(given), tuple(rows), 0, expectations, conflicts, problems), base)


def _corrected(model: m.Model, typed: str, raw: object) -> tuple[str, m.Value | None]:
    name = match_name(typed, model.attribute)
    if name is None:
        raise KBError(
            Message("there is no attribute called '{name}'{hint}", name=typed, hint=suggestion(typed, model.attribute))
        )
    return name, read_value(model.attribute[name], raw)


def _expected(attribute: m.Attribute, outcome: Result | m.Value | None) -> Iterator[m.Condition]:
    """The conditions that say an attribute has this value, or the one that it has in this result."""
    name = attribute.name
    value = outcome[name] if isinstance(outcome, Result) else outcome
    if value is None:
        yield m.IsKnown(name, known=False)
    elif isinstance(value, frozenset):
        members = outcome.members(name) if isinstance(outcome, Result) else {v: v in value for v in attribute.values}
        for member, present in members.items():
            if present is not None:
                yield m.Has(name, member) if present else m.Not(m.Has(name, member))
    elif isinstance(value, bool):
        yield m.Flag(name) if value else m.Not(m.Flag(name))
    else:
        yield m.Compare(m.Ref(name), "=", m.Constant(value))


def _free_name(model: m.Model, name: str | None) -> str:
    taken = {test.name for test in model.tests}
    if name in taken:
        raise KBError(Message("there is already a test called '{name}'", name=name or ""))
    return name or next(free for number in count(1) if (free := f"consultation {number}") not in taken)
