"""`/api/run`: a whole case in and its result out, described in the base's own inputs and goals."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

from kbshell import model as m
from kbshell.api.knowledge_base import KnowledgeBase, needed_facts
from kbshell.diagnostics import KBError, printable
from kbshell.engine.answers import Answer
from kbshell.engine.conclusions import nested
from kbshell.engine.result import Engine
from kbshell.paths import CASE
from kbshell.ui.settings import with_doubts
from kbshell.ui.web import messages
from kbshell.ui.web.refusals import MOST_MISTAKES, BadAnswers
from kbshell.values import read_value
from kbshell.values.json_text import decode
from kbshell.words import Joined, Message

_MOST_THINGS, MOST_THINGS_EXPLAINED = 10_000, 100
_SCHEMAS: dict[m.Kind, dict[str, str]] = {
    m.Kind.BOOLEAN: {"type": "boolean"},
    m.Kind.NUMBER: {"type": "number"},
    m.Kind.INTEGER: {"type": "integer"},
    m.Kind.DATE: {"type": "string", "format": "date"},
    # JSON Schema's own formats for these demand a zone.
    m.Kind.TIME: {"type": "string", "format": "time-local"},
    m.Kind.DATETIME: {"type": "string", "format": "date-time-local"},
}

Schema = dict[str, Any]


def outcome_of(kb: KnowledgeBase, body: bytes, reasons: bool, language: str | None) -> dict[str, Any]:
    try:
        case = _case_in(body)
        check_size(kb.engine, case, MOST_THINGS_EXPLAINED if reasons else _MOST_THINGS)
        result = kb.run(case)
    except KBError as error:
        found = (each.message for each in error.diagnostics[:MOST_MISTAKES])
        raise BadAnswers(
            [messages.Mistake(message=printable(words), attribute=_culprit(words)) for words in found]
        ) from None
    return result.to_json() | ({"reasons": result.reasons(language=language).sentences} if reasons else {})


def check_size(engine: Engine, case: Mapping[str, object], most: int) -> None:
    """A few bytes can name a million things, so they are counted before any is made."""
    size, lengths = engine.nested_size(case), dict[str, Any]()
    # A case with a mistake is refused by the engine, which then makes no things either.
    with suppress(KBError):
        for cell, raw in engine.cells(case, False) if engine.plan.model.lists and size is None else ():
            for step in re.finditer(r"\[(\d+)\]", cell.name):
                listed = cell.name[: step.start()]
                lengths[listed] = max(lengths.get(listed, 0), int(step[1]))
            if isinstance(cell, m.Attribute) and cell.declared.item:
                length = read_value(cell, raw.value if isinstance(raw, Answer) else raw)
                lengths[cell.name] = max(lengths.get(cell.name, 0), length or 0)
    if (size or sum(lengths.values())) > most:
        raise KBError(Message("there may be at most {most} things in all the lists together", most=most))


def _case_in(body: bytes) -> dict[str, object]:
    """As `kbshell run` reads one from a file."""
    try:
        case, end = decode(text := body.decode("utf-8-sig").strip())
    except ValueError as error:
        raise KBError(f"the body is not JSON: {error}") from None
    if not isinstance(case, dict) or end < len(text):
        raise KBError("the body must be one JSON object, with a value for each input")
    return with_doubts(case)


def _culprit(words: str) -> str | None:
    """The name or path that a message is about."""
    if isinstance(words, Message):
        return words.parts[1].get("name") and str(words.parts[1]["name"])
    return str(words.parts[1][0]) if isinstance(words, Joined) else None


def described_with(kb: KnowledgeBase, routes: Schema) -> Schema:
    """The API's description, with this base's case and goals."""
    description, model = deepcopy(routes), kb.model
    schemas = description["components"]["schemas"]
    schemas["Case"] = _thing(model, CASE, [*model.inputs, *needed_facts(kb)], is_given=True)
    goals = {goal: _goal(model, goal) for goal in kb.goals}
    schemas["Outcome"]["properties"]["goals"] = {"type": "object", "properties": goals, "required": list(goals)}
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Case"}}}
    description["paths"]["/api/run"]["post"]["requestBody"] = {"required": True, "content": content}
    description["info"]["title"] = model.title or description["info"]["title"]
    return description


def _goal(model: m.Model, name: str) -> Schema:
    schema = _value(model, name, list(model.attribute), is_given=False)
    return {"type": ["array", "null"], "items": schema} if model.lists.owner(name) else schema


def _thing(model: m.Model, owner: str, names: list[str], is_given: bool) -> Schema:
    def group(entries: dict[str, Any]) -> Schema:
        properties = {
            key: group(each) if isinstance(each, dict) else _value(model, each, names, is_given)
            for key, each in entries.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": False}

    return group(nested({model.lists.local(name): name for name in names if model.lists.owner(name) == owner}))


def _value(model: m.Model, name: str, names: list[str], is_given: bool) -> Schema:
    """null is unknown."""
    schema: Schema
    if relation := model.relation.get(name):
        cells = {column.name: _scalar(column.kind) for column in relation.columns}
        row = {"type": "object", "properties": cells, "required": list(cells)}
        schema = {"type": "array", "items": row if is_given else {"type": "array", "prefixItems": [*cells.values()]}}
    elif (attribute := model.attribute[name]).item:
        schema = {"type": "array", "items": _thing(model, name, names, is_given)}
    elif attribute.kind is m.Kind.MANY:
        schema = {"type": "array", "items": _scalar(attribute.kind, attribute.values)}
    else:
        ends = {"minimum": attribute.low, "maximum": attribute.high}
        schema = _scalar(attribute.kind, [*attribute.values, None] if attribute.values else ())
        schema |= {key: end for key, end in ends.items() if end is not None and math.isfinite(end)}
    if not relation and is_given and attribute.ask:
        parts = (part if isinstance(part, str) else f"{{{part.attribute}}}" for part in attribute.ask.parts)
        schema["description"] = "".join(parts) + (f" ({attribute.unit})" if attribute.unit else "")
    return schema | {"type": [schema["type"], "null"]}


def _scalar(kind: m.Kind, values: Iterable[str | None] = ()) -> Schema:
    return {**_SCHEMAS.get(kind, {"type": "string"}), **({"enum": list(values)} if values else {})}
