"""Reads a case, nested or by paths, into a tree of things."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core.lists.plan import ListPlan
from kbshell.diagnostics import Diagnostic, KBError, suggestion
from kbshell.engine.answers import Answer, NoSuchInput, answers_to, entries, input_named, relation_named, relational
from kbshell.engine.case_reader import reading_lines
from kbshell.engine.compiled.conditions import CaseSource
from kbshell.engine.compiled.source import tuple_of
from kbshell.engine.lists.things import DOUBTS, GIVEN, Thing, given_key
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.paths import CASE, MOST_THINGS
from kbshell.values import read_value
from kbshell.values.names import name_matcher
from kbshell.words import Joined, Message

_STEP = re.compile(r"(.+?)\s*\[\s*(-?\d{1,18})\s*\](?:\.(.+))?", re.DOTALL)
_MOST_MISTAKES = 50
_NO_FACTS: Answers = {}


class Case(NamedTuple):
    """`size` counts its things. It has `gaps` if an answer is left out, and `doubts` if one is uncertain."""

    root: Thing
    facts: Answers
    size: int
    gaps: bool
    doubts: bool


class CaseReader:
    def __init__(self, plan: ListPlan, evaluator: Evaluator) -> None:
        self.plan, self.evaluator = plan, evaluator
        lists, names = plan.lists, list(plan.written.attribute)
        self.locals = {o: {lists.local(n): n for n in names if lists.owner(n) == o} for o in plan.within}
        self._matchers = {owner: name_matcher(names) for owner, names in self.locals.items()}

    def read(self, case: Mapping[str, object], ignore_extra: bool = False) -> Case:
        """Raises one error with the wrong names and cells, each by its path."""
        notes = [0, False, False]
        try:
            root = self._read_quickly(case, notes)
        except (AttributeError, KeyError, TypeError, ValueError):
            # Reading the case in full takes other spellings, and reports every mistake.
            return _Reading(self, ignore_extra).whole(case)
        return Case(root, _NO_FACTS, *notes)  # type: ignore[arg-type]

    def named(self, owner: str, key: str) -> str | None:
        """The declared attribute of the owner's things that a key means. It may begin with the item's name."""
        local = self.locals[owner]
        if key not in local and owner and self.plan.lists.owner(key) == owner:
            key = self.plan.lists.local(key)
        return local.get(key) or local.get(self._matchers[owner](key) or "")

    def located(self, path: str) -> tuple[list[tuple[str, int]], str] | None:
        """The lists and positions on a path, however it is spelt, and the attribute or item at its end."""
        steps, owner = list[tuple[str, int]](), CASE
        while not (name := self.named(owner, path)):
            if not (step := _STEP.fullmatch(path)) or (listed := self.named(owner, step[1])) not in self.plan.lists:
                return None
            steps.append((owner := listed, int(step[2])))
            if not (path := step[3]):
                return steps, self.plan.lists[owner]
        return steps, name

    @cached_property
    def _read_quickly(self) -> Callable[[Mapping[str, object], list[Any]], Thing]:
        plan, source = self.plan, CaseSource(self.plan)
        numbers = {owner: number for number, owner in enumerate(plan.within)}
        for owner, inputs in plan.inputs.items():
            lengths = {plan.slot(each.name): numbers[each.name] for each in inputs.values() if each.item}
            values = tuple_of([f"v{slot}" for slot in plan.given_slots[owner]])
            lines = [f"def read{numbers[owner]}(case, notes):", *reading_lines(inputs, source)]
            lines.append("if doubts: notes[1] |= 0.0 in doubts.values(); notes[2] |= any(doubts.values())")
            for slot, number in lengths.items():
                lines += [f"if g{slot}:", f" notes[0] += v{slot}", f" if notes[0] > {MOST_THINGS}: raise ValueError"]
                lines.append(f" g{slot} = [read{number}(each, notes) for each in g{slot}]")
            things = "".join(f", {given_key(slot)!r}: g{slot}" for slot in lengths)
            lines.append(f"return {{{GIVEN!r}: {values}, {DOUBTS!r}: doubts{things}}}")
            exec("\n ".join(lines), source.namespace)
        return source.namespace["read0"]  # type: ignore[no-any-return]


@dataclass(slots=True)
class _Draft:
    """A thing as far as it is read. `named` says how each attribute was spelt."""

    owner: str
    path: str
    answers: Answers = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    things: dict[str, dict[int, "_Draft"]] = field(default_factory=dict)


class _Reading:
    def __init__(self, reader: CaseReader, ignore_extra: bool) -> None:
        self._reader, self._plan, self._ignore_extra = reader, reader.plan, ignore_extra
        self._mistakes: list[Diagnostic] = []
        self._facts: Answers = {}
        self._size, self._gaps, self._doubts = 0, False, False

    def whole(self, case: Mapping[str, object]) -> Case:
        self._take(draft := _Draft(CASE, ""), case)
        root = self._finished(draft)
        if self._mistakes:
            raise KBError(self._mistakes[:_MOST_MISTAKES])
        return Case(root, self._facts, self._size, self._gaps, self._doubts)

    def _take(self, draft: _Draft, cells: Mapping[str, object]) -> None:
        for key, raw in entries(cells, self._plan.written):
            try:
                self._take_entry(draft, str(key), raw)
            except KBError as error:
                self._mistakes += () if self._ignore_extra and isinstance(error, NoSuchInput) else error.diagnostics

    def _take_entry(self, draft: _Draft, key: str, raw: object) -> None:
        plan, lists, model = self._plan, self._plan.lists, self._plan.written
        if not draft.owner and (relation := relation_named(model, key)):
            self._facts |= {} if raw is None else relational(self._reader.evaluator).given.read(relation, raw)
        elif name := self._reader.named(draft.owner, key):
            self._take_cell(draft, model.attribute[name], key, raw)
        elif (step := _STEP.fullmatch(key)) and (listed := self._reader.named(draft.owner, step[1])) in lists:
            self._given(draft, model.attribute[listed])
            thing = self._thing(draft, listed, int(step[2]))
            self._take(thing, {step[3]: raw} if step[3] else self._cells(thing, raw))
        elif key in model.inputs and lists.owner(key):
            words = Message("say whose {name} this is, with a path such as {path}", name=key, path=lists.example(key))
            raise KBError(words)
        else:
            hint = suggestion(key, [*plan.inputs[draft.owner], *([] if draft.owner else model.relation)])
            raise NoSuchInput(Message("there is no input called '{name}'{hint}", name=draft.path + key, hint=hint))

    def _take_cell(self, draft: _Draft, attribute: m.Attribute, key: str, raw: object) -> None:
        name, model = attribute.name, self._plan.written
        if name in model.fact and read_value(attribute, raw) in (None, model.fact[name]):
            return
        path = self._given(draft, attribute)
        if name in draft.named:
            raise KBError(f"{path} is given twice, as '{draft.named[name]}' and as '{key}'")
        draft.named[name] = key
        raw, certainty = (raw.value, float(raw.certainty)) if isinstance(raw, Answer) else (raw, 1.0)
        if attribute.item and 0 < certainty < 1:
            raise KBError(Message("{name}: the length of a list takes no certainty", name=path))
        if attribute.item and (things := _listed(raw)) is not None:
            raw = self._counted(len(things), path)
            for position, cells in enumerate(things, 1):
                self._take_thing(self._thing(draft, name, position), cells)
        try:
            value = read_value(attribute, raw)
        except KBError:
            value = read_value(m.at_path(attribute, path), raw)
        draft.answers |= answers_to(self._plan, name, value, certainty)

    def _take_thing(self, thing: _Draft, raw: object) -> None:
        try:
            self._take(thing, self._cells(thing, raw))
        except KBError as error:
            self._mistakes += error.diagnostics

    def _given(self, draft: _Draft, attribute: m.Attribute) -> str:
        """The path of an attribute that a case may give."""
        if attribute.name not in self._plan.written.inputs:
            try:
                input_named(self._plan.written, attribute.name)
            except NoSuchInput as error:
                raise NoSuchInput(Joined(": ", filter(None, (draft.path[:-1], error.diagnostics[0].message)))) from None
        return draft.path + self._plan.lists.local(attribute.name)

    def _cells(self, thing: _Draft, raw: object) -> Mapping[str, object]:
        if not isinstance(raw, Mapping):
            names = ", ".join(self._plan.inputs[thing.owner])
            raise KBError(Message("{name} needs values by name: {names}", name=thing.path[:-1], names=names))
        return raw

    def _thing(self, draft: _Draft, listed: str, position: int) -> _Draft:
        things = draft.things.setdefault(listed, {})
        if position not in things:
            path = f"{draft.path}{self._plan.lists.local(listed)}[{position}]"
            if position < 1:
                raise KBError(Message("{name}: the first thing of a list is number 1", name=path))
            things[self._counted(position, path)] = _Draft(listed, f"{path}.")
        return things[position]

    def _counted(self, count: int, path: str) -> int:
        if count > MOST_THINGS:
            raise KBError(Message("{name}: a case may hold at most {most} things", name=path, most=MOST_THINGS))
        return count

    def _finished(self, draft: _Draft) -> Thing:
        plan, thing = self._plan, Thing()
        for listed in (each for each in plan.within[draft.owner] if not plan.is_filled(each)):
            slot, drafts = plan.slot(listed), draft.things.get(listed, {})
            if drafts and draft.answers.setdefault(slot, (max(drafts), 1.0))[0] < max(drafts):
                words = Message("there is no {name}: the list has {count}", name=drafts[max(drafts)].path[:-1], count=draft.answers[slot][0])
                self._mistakes.append(Diagnostic(words))
            length = draft.answers.get(slot, (0,))[0]
            self._size = self._counted(self._size + length, draft.path + plan.lists.local(listed))
            positions = range(1, length + 1)
            thing[given_key(slot)] = [self._finished(drafts.get(at) or self._thing(draft, listed, at)) for at in positions]
        pairs = {slot: draft.answers.get(slot, (None, 0.0)) for slot in plan.given_slots[draft.owner]}
        doubts = {slot: certainty for slot, (_, certainty) in pairs.items() if certainty < 1}
        self._gaps, self._doubts = self._gaps or 0.0 in doubts.values(), self._doubts or any(doubts.values())
        return thing | {GIVEN: tuple(value for value, _ in pairs.values()), DOUBTS: doubts}


def _listed(raw: Any) -> list[Any] | None:
    """The things, unless the answer is only how many there are."""
    if hasattr(raw, "itertuples"):
        return list(raw.to_dict("records"))
    return list(raw) if isinstance(raw, Iterable) and not isinstance(raw, str | bytes | Mapping) else None
