"""Reads a case, nested or by paths, into a tree of things."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

from kbshell import model as m
from kbshell.core.lists.plan import ListPlan
from kbshell.diagnostics import Diagnostic, KBError, suggestion
from kbshell.engine.answers import (
    NoSuchInput,
    answers_to,
    entries,
    not_an_input,
    relation_named,
    relational,
    value_and_certainty,
)
from kbshell.engine.case_reader import reading_lines
from kbshell.engine.compiled.conditions import CaseSource
from kbshell.engine.compiled.source import tuple_of
from kbshell.engine.lists.things import DOUBTS, GIVEN, Thing, given_key
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.paths import CASE, MOST_THINGS
from kbshell.values import read_value
from kbshell.values.names import name_matcher
from kbshell.words import Message

_STEP = re.compile(r"(.+?)\s*\[\s*(-?\d{1,18})\s*\](?:\.(.+))?", re.DOTALL)
_MOST_MISTAKES, _MOST_PATHS_KEPT = 50, 4096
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
        self.located, self.named = lru_cache(_MOST_PATHS_KEPT)(self._located), lru_cache(_MOST_PATHS_KEPT)(self._named)

    def read(self, case: Mapping[str, object], ignore_extra: bool = False) -> Case:
        """Raises one error with the wrong names and cells, each by its path."""
        # Reading the case in full takes paths and facts, and reports every mistake.
        return self.nested(case, ignore_extra) or _Reading(self).whole(case, ignore_extra)

    def nested(self, case: Mapping[str, object], ignore_extra: bool) -> Case | None:
        """None unless the case has no mistake, and spells out each thing within its list."""
        for is_respelt in (False, True):
            notes: list[Any] = [0, False, False]
            try:
                root = self._read_quickly(self._respelt(CASE, case, ignore_extra) if is_respelt else case, notes)
            except (AttributeError, KeyError, TypeError, ValueError):
                continue
            return Case(root, _NO_FACTS, *notes)
        return None

    def shaped(self, lengths: Mapping[str, object], paths: Iterable[str]) -> Case:
        """A case with lists of these lengths, and with the things that these paths lead to, but no other answer."""
        return _Reading(self).whole(lengths, False, paths)

    def _named(self, owner: str, key: str) -> str | None:
        """The declared attribute of the owner's things that a key means. It may begin with the item's name."""
        local = self.locals[owner]
        if key not in local and owner and self.plan.lists.owner(key) == owner:
            key = self.plan.lists.local(key)
        return local.get(key) or local.get(self._matchers[owner](key) or "")

    def _respelt(self, owner: str, cells: Mapping[str, Any], ignore_extra: bool) -> dict[str, object]:
        """With each key as it is declared, and perhaps without those that can mean nothing."""
        found, lists = dict[str, object](), self.plan.lists
        for key, raw in cells.items():
            if name := self.named(owner, key):
                key = lists.local(name)
                if name in lists and type(raw) is list:
                    raw = [self._respelt(name, each, ignore_extra) for each in raw]
            elif ignore_extra and self._is_extra(key) and not isinstance(raw, Mapping):
                continue
            if key in found:
                raise KeyError(key)
            found[key] = raw
        return found

    def _is_extra(self, key: str) -> bool:
        return "." not in key and "[" not in key and not relation_named(self.plan.written, key)

    def _located(self, path: str) -> tuple[list[tuple[str, int]], str] | None:
        """The lists and positions on a path, however it is spelt, and the attribute or item at its end."""
        steps, owner = list[tuple[str, int]](), CASE
        while not (name := self.named(owner, path)):
            if (
                not (step := _STEP.fullmatch(path))
                or (listed := self.named(owner, step[1]) or "") not in self.plan.lists
            ):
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


def cells_of(
    reader: CaseReader, case: Mapping[str, object], ignore_extra: bool, mistakes: list[Diagnostic] | None = None
) -> Iterator[tuple[m.Attribute | m.Relation, object]]:
    """Each input that a case gives, named by its path, with its answer as yet unread. A list's answer is its length.

    A wrong name raises, unless there is a list for the `mistakes`.
    """
    plan, lists, model = reader.plan, reader.plan.lists, reader.plan.written

    def of_thing(owner: str, path: str, cells: object) -> Iterator[tuple[m.Attribute | m.Relation, object]]:
        if owner and not isinstance(cells, Mapping):
            names = ", ".join(plan.inputs[owner])
            raise KBError(Message("{name} needs values by name: {names}", name=path[:-1], names=names))
        for key, raw in entries(cast("Mapping[str, object]", cells), model):
            try:
                yield from of_entry(owner, path, str(key), raw)
            except KBError as error:
                if not (ignore_extra and isinstance(error, NoSuchInput)):
                    if mistakes is None:
                        raise
                    mistakes.extend(error.diagnostics)

    def of_entry(owner: str, path: str, key: str, raw: object) -> Iterator[tuple[m.Attribute | m.Relation, object]]:
        if not owner and (relation := relation_named(model, key)):
            yield relation, raw
        elif name := reader.named(owner, key):
            if name in model.fact and read_value(model.attribute[name], raw) in (None, model.fact[name]):
                return
            cell = given(name, path)
            things = _listed(raw) if name in lists else None
            yield cell, raw if things is None else len(things)
            for position, each in enumerate(things or (), 1):
                yield from of_thing(name, f"{cell.name}[{position}].", each)
        elif (step := _STEP.fullmatch(key)) and (listed := reader.named(owner, step[1]) or "") in lists:
            path = f"{given(listed, path).name}[{int(step[2])}]"
            if int(step[2]) < 1:
                raise KBError(Message("{name}: the first thing of a list is number 1", name=path))
            yield from of_thing(listed, f"{path}.", {step[3]: raw} if step[3] else raw)
        elif key in model.inputs and lists.owner(key):
            words = Message("say whose {name} this is, with a path such as {path}", name=key, path=lists.example(key))
            raise KBError(words)
        else:
            hint = suggestion(key, [*plan.inputs[owner], *([] if owner else model.relation)])
            raise NoSuchInput(Message("there is no input called '{name}'{hint}", name=path + key, hint=hint))

    def given(name: str, path: str) -> m.Attribute:
        cell = m.at_path(model.attribute[name], path + lists.local(name))
        if name not in model.inputs:
            raise not_an_input(cell.name, is_fixed=name in model.fact)
        return cell

    return of_thing(CASE, "", case)


@dataclass(slots=True)
class _Draft:
    """A thing as far as it is read."""

    answers: Answers = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    things: dict[str, dict[int, "_Draft"]] = field(default_factory=dict)


class _Reading:
    def __init__(self, reader: CaseReader) -> None:
        self._reader, self._plan = reader, reader.plan
        self._mistakes: list[Diagnostic] = []
        self._facts: Answers = {}
        self._size, self._gaps, self._doubts = 0, False, False

    def whole(self, case: Mapping[str, object], ignore_extra: bool, paths: Iterable[str] = ()) -> Case:
        draft = _Draft()
        for path in paths:
            self._reach(draft, path)
        for target, raw in cells_of(self._reader, case, ignore_extra, self._mistakes):
            try:
                if isinstance(target, m.Attribute):
                    self._take(draft, target, raw)
                elif raw is not None:
                    self._facts |= relational(self._reader.evaluator).given.read(target, raw)
            except KBError as error:
                self._mistakes += error.diagnostics

        self._measure(draft, CASE, "")
        if self._mistakes:
            raise KBError(self._mistakes[:_MOST_MISTAKES])
        root = self._finished(draft, CASE)
        return Case(root, self._facts, self._size, self._gaps, self._doubts)

    def _reach(self, draft: _Draft, path: str) -> tuple[_Draft, str]:
        steps, name = self._plan.lists.steps(path)
        for listed, position in steps:
            things = draft.things.setdefault(listed, {})
            draft = things.get(int(position)) or things.setdefault(int(position), _Draft())
        return draft, name

    def _take(self, draft: _Draft, cell: m.Attribute, raw: object) -> None:
        draft, name = self._reach(draft, cell.name)
        if name in draft.named:
            raise KBError(Message("{name} is given twice", name=cell.name))
        draft.named.add(name)
        raw, certainty = value_and_certainty(raw)
        if name in self._plan.lists and 0 < certainty < 1:
            raise KBError(Message("{name}: the length of a list takes no certainty", name=cell.name))
        draft.answers |= answers_to(self._plan, name, read_value(cell, raw), certainty)

    def _measure(self, draft: _Draft, owner: str, path: str) -> None:
        """Settles each length before any thing is made for it."""
        plan = self._plan
        for listed in plan.within[owner]:
            slot, drafts, stem = plan.slot(listed), draft.things.get(listed, {}), path + plan.lists.local(listed)
            last = max(drafts, default=0)
            length, _ = draft.answers.setdefault(slot, (last, 1.0)) if last else draft.answers.get(slot, (0, 0.0))
            if length < last:
                words = Message("there is no {name}: the list has {count}", name=f"{stem}[{last}]", count=length)
                self._mistakes.append(Diagnostic(words))
            self._size += length
            if self._size > MOST_THINGS:
                raise KBError(Message("{name}: a case may hold at most {most} things", name=stem, most=MOST_THINGS))
            for position, thing in drafts.items():
                self._measure(thing, listed, f"{stem}[{position}].")

    def _finished(self, draft: _Draft, owner: str) -> Thing:
        plan, thing = self._plan, Thing()
        for listed in (each for each in plan.within[owner] if not plan.is_filled(each)):
            slot, drafts = plan.slot(listed), draft.things.get(listed, {})
            positions = range(1, draft.answers.get(slot, (0,))[0] + 1)
            thing[given_key(slot)] = [self._finished(drafts.get(at) or _Draft(), listed) for at in positions]
        pairs = {slot: draft.answers.get(slot, (None, 0.0)) for slot in plan.given_slots[owner]}
        doubts = {slot: certainty for slot, (_, certainty) in pairs.items() if certainty < 1}
        self._gaps, self._doubts = self._gaps or 0.0 in doubts.values(), self._doubts or any(doubts.values())
        return thing | {GIVEN: tuple(value for value, _ in pairs.values()), DOUBTS: doubts}


def _listed(raw: Any) -> list[Any] | None:
    """The things, unless the answer is only how many there are."""
    if hasattr(raw, "itertuples"):
        return list(raw.to_dict("records"))
    return list(raw) if isinstance(raw, Iterable) and not isinstance(raw, str | bytes | Mapping) else None
