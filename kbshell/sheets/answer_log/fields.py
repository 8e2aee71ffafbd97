"""What a log's columns mean, whatever their headings call them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from kbshell.engine.answers import Answer, input_named
from kbshell.engine.conclusions import value_of
from kbshell.engine.result import Result
from kbshell.model import Attribute, Kind, Model
from kbshell.values import CERTAINTY, BadValue, match_certainties, match_headings, read_value
from kbshell.values.languages import base_language
from kbshell.values.names import TAGS, attribute_matcher, fold_name, with_english_tags
from kbshell.words import Message, say


class Role(Enum):
    WHO = auto()
    SURNAME = auto()
    ANSWER = auto()
    CERTAINTY = auto()
    DATE = auto()
    REPLACES = auto()
    RESULT = auto()
    PROBABILITY = auto()
    RESULT_CERTAINTY = auto()
    OTHER = auto()


class Field(NamedTuple):
    """`name` is that of the input or the goal; for any other column, its heading."""

    role: Role
    name: str = ""


Record = dict[Field, object]
"""A consultation's cells in the order of a new log. None is an empty cell."""

DONT_KNOW = "?"

_USUAL_HEADINGS = {
    Role.WHO: "who, name, full name, first name, user, respondent, имя, фио, ф.и.о., кто, tên, họ tên, họ và tên",
    Role.SURNAME: "surname, last name, family name, фамилия",
    Role.DATE: "date, date and time, timestamp, when, time, дата, дата и время, время, ngày, ngày giờ, thời gian",
    Role.REPLACES: "replaces, заменяет, thay cho",
    Role.RESULT: "result, outcome, conclusion, результат, исход, вывод, kết quả, kết luận",
    Role.PROBABILITY: "probability, вероятность, xác suất",
}
_NEW_HEADINGS = {
    Role.WHO: Message("who"), Role.SURNAME: Message("surname"), Role.DATE: Message("date"),
    Role.REPLACES: Message("replaces"),
}  # fmt: skip
_ROLES_OF_A_GOAL = {"": Role.RESULT, "probability": Role.PROBABILITY, "certainty": Role.RESULT_CERTAINTY}
_ABOUT_GOAL = re.compile(r"(.*?)(?: \(concluded\))?(?: \((probability|certainty)\))?", re.IGNORECASE | re.DOTALL)


def record_of(
    result: Result, answers: Mapping[str, object], who: str, when: datetime, replaces: datetime | None = None
) -> Record:
    model = result.engine.plan.model
    given = {input_named(model, name).name: it for name, it in answers.items() if name not in model.relation}
    record: Record = {Field(Role.WHO): who.strip() or None}
    for name, attribute in model.inputs.items():
        answer = given.get(name)
        raw, certainty = (answer.value, answer.certainty) if isinstance(answer, Answer) else (answer, 1)
        value = read_value(attribute, raw) if certainty else None
        passed = value is None and name in given and DONT_KNOW not in attribute.values
        record[Field(Role.ANSWER, name)] = DONT_KNOW if passed else value
        if value is not None and certainty < 1:
            record[Field(Role.CERTAINTY, name)] = certainty
    record[Field(Role.DATE)] = when.replace(microsecond=0, tzinfo=None)
    guessed = {hypothesis.attribute for hypothesis in model.hypotheses}
    lengths = {name for name, it in model.inputs.items() if it.cell_of and it.cell_of.item}
    for goal in (name for name in result.explained() if name not in lengths):
        value = value_of(goal, result.engine.plan, result.state)
        record[Field(Role.RESULT, goal)] = value
        if goal in guessed:
            record[Field(Role.PROBABILITY, goal)] = result.probabilities(goal).get(value)
        if goal in model.attribute and 0 < (certainty := result.certainty(goal)) < 1:
            record[Field(Role.RESULT_CERTAINTY, goal)] = certainty
    if replaces:
        record[Field(Role.REPLACES)] = replaces.replace(microsecond=0, tzinfo=None)
    return record


def fields_of(model: Model, goals: Sequence[str], headings: Sequence[str]) -> dict[Field, int]:
    """The column of each field. The base's own names come first; the usual words get the columns that are left."""
    known = {heading: Field(Role.ANSWER, name) for heading, name in match_headings(model, headings).items()}
    known |= {heading: Field(Role.CERTAINTY, name) for heading, name in match_certainties(model, headings).items()}
    goal_named = attribute_matcher(model.attribute.get(goal) or Attribute(goal, Kind.TEXT) for goal in goals)
    free = {column: heading for column, heading in enumerate(headings) if heading.strip()}
    columns: dict[Field, int] = {}
    # From the right, so that `NAME (concluded)` wins over a column `NAME` that people fill in.
    for column, heading in reversed(list(free.items())):
        field = known.get(heading) or (_field_at_path(model, heading) if model.lists else None)
        if field is None and (parts := _ABOUT_GOAL.fullmatch(with_english_tags(heading.strip()))):
            goal, detail = goal_named(heading), ""
            if goal is None:
                goal, detail = goal_named(parts[1]), (parts[2] or "").lower()
            field = Field(_ROLES_OF_A_GOAL[detail], goal) if goal else None
        if field is not None and field not in columns:
            columns[field] = column
            del free[column]
    usual = {
        fold_name(with_english_tags(heading)).removesuffix(" (logged)").rstrip(":"): column
        for column, heading in free.items()
    }
    language = base_language(model)
    for role, words in _USUAL_HEADINGS.items():
        about_goal = role in (Role.RESULT, Role.PROBABILITY)
        field = Field(role, goals[0] if about_goal and goals else "")
        own = [fold_name(say(_NEW_HEADINGS[role], language))] if role in _NEW_HEADINGS else []
        found = next((usual[word] for word in (*words.split(", "), *own) if word in usual), None)
        if found is not None and field not in columns and (len(goals) == 1 or not about_goal):
            columns[field] = found
            del free[found]
    return columns | {Field(Role.OTHER, heading): column for column, heading in free.items()}


def _field_at_path(model: Model, heading: str) -> Field | None:
    """That of a heading such as `people[2].age (certainty)`, or of the length of a list that a table fills."""
    parts = _ABOUT_GOAL.fullmatch(heading := with_english_tags(heading.strip()))
    assert parts
    name, detail = model.lists.declared(parts[1]), (parts[2] or "").lower()
    if name not in model.attribute or (name == parts[1] and (name not in model.lists or name in model.inputs)):
        return None
    if name in model.inputs and "(concluded)" not in heading:
        return Field(Role.CERTAINTY if detail else Role.ANSWER, parts[1])
    return Field(_ROLES_OF_A_GOAL[detail], parts[1])


def heading_for(field: Field, model: Model, language: str) -> str:
    """The heading of a new column, which `fields_of` knows again and `kbshell run` takes for no input but its own."""
    role, name = field
    certainty, probability, concluded, logged = (f" ({say(tag, language)})" for tag in TAGS)
    if role in _NEW_HEADINGS:
        word = say(_NEW_HEADINGS[role], language)
        return word + logged if word in map(fold_name, (*model.attribute, *model.relation)) else word
    if role in (Role.RESULT, Role.PROBABILITY, Role.RESULT_CERTAINTY) and model.lists.declared(name) in model.inputs:
        name += concluded
    if role in (Role.CERTAINTY, Role.RESULT_CERTAINTY):
        return name + certainty
    return name + probability if role is Role.PROBABILITY else name


def typed(field: Field, model: Model, text: str) -> object:
    """A cell of a text file as the value that was logged. What the base no longer allows stays as it was written."""
    with suppress(BadValue, ValueError):
        if field.role in (Role.DATE, Role.REPLACES):
            return datetime.fromisoformat(text)
        attribute = attribute_of(field, model)
        if attribute is not None and (value := read_value(attribute, text)) is not None:
            return value
    return text or None


def attribute_of(field: Field, model: Model) -> Attribute | None:
    if field.role in (Role.CERTAINTY, Role.RESULT_CERTAINTY, Role.PROBABILITY):
        return CERTAINTY
    attribute = (
        model.attribute.get(model.lists.declared(field.name)) if field.role in (Role.ANSWER, Role.RESULT) else None
    )
    if attribute is None or attribute.kind in (Kind.TEXT, Kind.CHOICE, Kind.MANY):
        return None
    return replace(attribute, low=None, high=None)
