"""Answers as they are typed on a command line."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.core.plan import Plan
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.answers import Answer, fact_named
from kbshell.model import Kind, Model, at_path
from kbshell.values import CERTAINTY, match_name, read_value
from kbshell.words import Message

if TYPE_CHECKING:
    from kbshell.api.consultation import Base

_WITH_CERTAINTY = re.compile(r"(.*\S)\s+certainty\s+([-+.,\d]+%?)\s*", re.DOTALL)


def read_settings(model: Model, settings: Iterable[str]) -> dict[str, object]:
    """A case from `NAME=VALUE` pairs."""
    case: dict[str, object] = {}
    for setting in settings:
        name, value = split_setting(setting, model.inputs)
        if value is None:
            raise KBError(f"'{setting}' is not an answer; write NAME=VALUE")
        if name in case:
            raise KBError(f"{name} is given twice")
        case[name] = _as_typed(model, name, with_certainty(value))
    return case


def _as_typed(model: Model, name: str, given: str | Answer) -> object:
    """Only the language that the base declares needs reading here. The engine reads the rest."""
    if not model.language or not (match := match_name(model.lists.declared(name), model.inputs)):
        return given
    answer = given if isinstance(given, Answer) else Answer(given)
    attribute = at_path(model.inputs[match], name) if model.lists.owner(match) else model.inputs[match]
    return replace(answer, value=read_value(attribute, answer.value, model.language))


def split_setting(setting: str, names: Collection[str]) -> tuple[str, str | None]:
    """The two sides of `NAME=VALUE`, where a name may hold an equals sign too. A name alone has no value."""
    signs = [position for position, letter in enumerate(setting) if letter == "="]
    if not signs:
        return setting.strip(), None
    cut = next((sign for sign in signs[1:] if match_name(setting[:sign], names)), signs[0])
    return setting[:cut].strip(), setting[cut + 1 :]


def read_name(model: Model, text: str) -> str:
    """The attribute, relation or path that was typed."""
    names = [*model.attribute, *model.relation]
    steps, declared = model.lists.steps(text.strip())
    if steps and declared in names and all(re.fullmatch(r"[1-9][0-9]{0,9}", position) for _, position in steps):
        return text.strip()
    name = match_name(text, names) or match_name(text.strip().strip("`"), names)
    if name is None:
        raise KBError(
            Message("there is no attribute called '{name}'{hint}", name=text.strip(), hint=suggestion(text, names))
        )
    return name


def with_goals(kb: KnowledgeBase, typed: Collection[str]) -> KnowledgeBase:
    """The base with these goals in the place of its own, if any are named."""
    if not typed:
        return kb
    goals = tuple(dict.fromkeys(kb.model.lists.declared(read_name(kb.model, text)) for text in typed))
    return KnowledgeBase(replace(kb.model, goals=goals), path=kb.path, max_facts=kb.max_facts)


def names_fact(kb: "Base | Plan", text: str) -> bool:
    """Whether the text is one such as `parent(ann, bob)`."""
    return bool(fact_named(kb.model, text))


def read_wish(kb: "Base | Plan", text: str) -> tuple[str, object]:
    """What a why-not asks about: `NAME=VALUE`, the name of a boolean, or a value that only one attribute has."""
    attributes = kb.model.attribute
    if names_fact(kb, text):
        return text, True
    name, value = split_setting(text, attributes)
    if value is not None:
        return read_name(kb.model, name), value
    if match_name(kb.model.lists.declared(name), attributes) is None:
        for names in (kb.goals, attributes):
            owners = [owner for owner in names if owner in attributes and match_name(name, attributes[owner].values)]
            if len(owners) == 1:
                return owners[0], name
    name = read_name(kb.model, name)
    if name in kb.model.relation:
        columns = ", ".join(column.name for column in kb.model.relation[name].columns)
        raise KBError(Message("name a fact: {fact}", fact=f"{name}({columns})"))
    if attributes[name].kind is not Kind.BOOLEAN:
        raise KBError(Message("name a value too: {name}=VALUE", name=name))
    return name, True


def with_certainty(text: str) -> str | Answer:
    """The text, or an answer in doubt if it ends as in `yes certainty 0.8`."""
    found = _WITH_CERTAINTY.fullmatch(text)
    certainty = found and read_value(CERTAINTY, found[2])
    return Answer(found[1], certainty) if found and isinstance(certainty, float) else text


def with_doubts(case: dict[Any, Any]) -> dict[Any, Any]:
    """A case from a file, with an `Answer` for each `NAME (certainty)` and each object of a value and a certainty."""

    def read(value: object, stated: object) -> object:
        if isinstance(value, list):
            value = [with_doubts(it) if isinstance(it, dict) else it for it in value]
        elif isinstance(value, dict):
            if value.keys() == {"value", "certainty"}:
                return read(value["value"], value["certainty"])
            return with_doubts(value)
        certainty = None if stated is None else read_value(CERTAINTY, stated)
        return Answer(value, certainty) if isinstance(certainty, float) else value

    return {name: read(value, case.get(f"{name} (certainty)")) for name, value in case.items()}
