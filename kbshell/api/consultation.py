"""A consultation: a base, the answers so far, and all that can be done with them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Protocol

from kbshell import model as m
from kbshell.api import keeping, saving
from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer, input_named, read_case, value_and_certainty
from kbshell.engine.conclusions import fill, value_of
from kbshell.engine.explain.purpose import purpose
from kbshell.engine.explain.reasons import Reasons
from kbshell.engine.explain.steps import Explanation, Step
from kbshell.engine.questions.choice import Choice, choose, choose_in_order
from kbshell.engine.reference.state import Source
from kbshell.engine.result import Engine, Result
from kbshell.values import read_value
from kbshell.values.languages import checked_language
from kbshell.values.spoken import Shown, called, capitalised, spaced
from kbshell.words import Message, say

_MOST_DOUBTS_TRIED = 10
_STEP = re.compile(r"\[(\d+)\]\.")

# An input by its name or path, and its answer.
Cell = tuple[str, object]


class Base(Protocol):
    """What a consultation needs of a `KnowledgeBase`."""

    model: m.Model
    path: Path | None

    @property
    def engine(self) -> Engine: ...
    @property
    def goals(self) -> tuple[str, ...]: ...
    @property
    def inputs(self) -> tuple[str, ...]: ...
    def reloaded(self) -> Base: ...


class Thing(NamedTuple):
    """One of a list's things, such as `people[2]`, which is "Person 2", or "Person 2 (Ann)" once it has a name."""

    path: str
    title: str


@dataclass(frozen=True)
class Question:
    """`attribute` is the name to answer by, and `definition` holds its kind, range, default and help.

    It is `about` the things on its path, the outermost first.
    """

    attribute: str
    text: str
    definition: m.Attribute
    language: str = "en"
    about: tuple[Thing, ...] = ()

    @property
    def name(self) -> str:
        """The attribute as it is declared, without any path."""
        return self.definition.declared.name

    @property
    def positions(self) -> tuple[int, ...]:
        """Of each thing on its path, counting from 1."""
        return tuple(map(int, _STEP.findall(self.attribute))) if self.definition.cell_of else ()

    @property
    def item(self) -> str | None:
        """If it asks for the length of a list, what the list's things are called."""
        item = self.definition.declared.item
        return item and spaced(item)

    @property
    def choices(self) -> dict[str, str]:
        """The values on offer, each with its label."""
        return {value: say(Shown(value, self.definition), self.language) for value in self.definition.values}

    def __str__(self) -> str:
        """The text, after its things unless it names them all itself."""
        quoted = {part.attribute for part in m.walk(self.definition.ask or m.Template(())) if isinstance(part, m.Ref)}
        is_clear = all(not quoted.isdisjoint((path, f"{path}.position")) for path, _ in self.about)
        return self.text if is_clear else f"{' · '.join(thing.title for thing in self.about)}: {self.text}"


@dataclass(frozen=True)
class Gap:
    """A question whose answer would help to decide a goal.

    `certainty` is None if it was not asked, 0 for "don't know", and otherwise that of an answer too unsure to serve.
    """

    question: Question
    certainty: float | None


class Consultation:
    """What is asked next depends only on the base and the answers, so `kb.consult(answers)` rebuilds one at once."""

    def __init__(
        self,
        kb: Base,
        answers: Mapping[str, object] | None = None,
        ask_all: bool = False,
        language: str | None = None,
        ignore_extra: bool = False,
    ) -> None:
        self.kb = kb
        self.ask_all = ask_all
        self._language = language and checked_language(language)
        self._start([[cell] for cell in self.read(answers or {}, ignore_extra)])

    @property
    def language(self) -> str:
        """That of kbshell's own words: the base's, unless another was chosen."""
        return self._language or self.kb.engine.language

    @property
    def answers(self) -> dict[str, object]:
        """The case so far, in the order of asking: a value, an `Answer` for one in doubt, or None for "don't know".

        An answer is left out while its question does not apply.
        """
        return {name: given for name, given in self._case.items() if self._applies(name)}

    @cached_property
    def result(self) -> Result:
        return self.kb.engine.run_for_record(self._case)

    @property
    def model(self) -> m.Model:
        """The base's model, in which each cell of this case's things is an attribute that is named by its path."""
        return self._engine.plan.model

    @property
    def unasked(self) -> tuple[str, ...]:
        answers = {*self.answers, *self._implied}
        return tuple(name for name in self.model.inputs if name not in answers)

    @property
    def is_settled(self) -> bool:
        """Whether nothing is left worth asking."""
        return self._choice is None

    def next_question(self) -> Question | None:
        """The same question until it is answered. None when the goals are settled, or after `finish`."""
        if self._is_finished or self._choice is None:
            return None
        return self.question(self._engine.plan.decisions[self._choice.slot].slot.name)

    def question(self, name: str) -> Question:
        """The question for any input. One without `ask` goes by its name."""
        plan = self._engine.plan
        attribute = input_named(plan.model, name)
        steps = _STEP.finditer(attribute.name) if attribute.cell_of else ()
        about = tuple(self._thing(attribute.name[: step.end() - 1]) for step in steps)
        ask = attribute.ask or m.Template((called(attribute, "" if about else None), "?"))
        text = fill(ask, plan.model, lambda name: value_of(name, plan, self.result.record))
        return Question(attribute.name, say(text, self.language), attribute, self.language, about)

    def things(self, name: str) -> list[Thing]:
        """Those of a list that is asked for, such as `people` or `people[2].jobs`."""
        question = self.question(name)
        if not question.item:
            raise KBError(Message("{name} is not a list", name=question.attribute))
        length = self.result.by_path[question.attribute] or 0
        return [self._thing(f"{question.attribute}[{position}]") for position in range(1, length + 1)]

    def answer(self, name: str, value: object) -> None:
        """Answers any input, or changes its answer. None is "don't know". A wrong value raises and changes nothing.

        A list takes its length, or its things. A relation takes its rows.
        """
        if cells := self.read({name: value}):
            self._start([*self._history, cells], self._case_after([cells], self._case))

    def read(self, answers: Mapping[str, object], ignore_extra: bool = False) -> list[Cell]:
        """Each cell that these answers give, with its value. Raises `KBError` for a wrong one, and changes nothing."""
        cells: list[Cell] = []
        for target, given in self.kb.engine.cells(answers, ignore_extra):
            if isinstance(target, m.Relation):
                from kbshell.engine.relations.given import read_rows

                cells.append((target.name, None if given is None else read_rows(target, given, self.kb.model)))
                continue
            raw, certainty = value_and_certainty(given)
            value = read_value(target, raw, self.kb.model.language)
            is_unknown = value is None or certainty == 0
            cells.append((target.name, None if is_unknown else value if certainty == 1 else Answer(value, certainty)))
        return cells

    def add(self, name: str) -> Thing:
        """Adds a thing to the end of a list. What matters about it is then asked."""
        self.answer(name, len(self.things(name)) + 1)
        return self.things(name)[-1]

    def remove(self, path: str) -> Thing:
        """Removes a thing with its answers. Those after it move up."""
        found = re.fullmatch(r"(.*)\[\s*(\d{1,9})\s*\]", path.strip())
        if not found:
            raise KBError(Message("name a thing by its list and its number, as in people[2]"))
        name, gone = self.question(found[1]).attribute, int(found[2])
        things = self.things(name)
        if not 0 < gone <= len(things):
            raise KBError(Message("there is no {name}: the list has {count}", name=path, count=len(things)))
        # A list that is emptied forgets its things, and those that stay are then given again.
        cells: list[Cell] = [(name, len(things)), (name, 0), (name, len(things) - 1)]
        for cell, given in self._case.items():
            if cell.startswith(f"{name}[") and (step := _STEP.match(cell, len(name))) and int(step[1]) != gone:
                cells.append((f"{name}[{int(step[1]) - (int(step[1]) > gone)}].{cell[step.end() :]}", given))
        self._start([*self._history, cells])
        return things[gone - 1]

    def undo(self) -> str | None:
        """Takes back the last answer or change, and gives the name of its input; None if there was none."""
        undone = self._history[-1][0][0] if self._history else None
        self._start(self._history[:-1])
        return undone

    def finish(self) -> None:
        """Asks no more, until an answer is given or taken back."""
        self._is_finished = True

    def restart(self) -> None:
        self._start([])

    def what_if(self, changes: Mapping[str, object]) -> Result:
        """The result with some answers changed or added. The consultation stays as it is."""
        return self.kb.engine.run(self._case_after([self.read(changes)], self._case))

    def reasons(self) -> Reasons:
        """The result and why, in plain sentences."""
        passed = [name for name, given in self.answers.items() if given is None and self.is_settled]
        return self.result.reasoner(self.language, passed).result(self.result.explained())

    def gaps(self) -> list[Gap]:
        """What the person could do for an undecided goal: first the answers that fell short, then those not given."""
        answers, missing, unasked = self.answers, self.result.missing, set(self.unasked)
        unknown = {name: 0.0 for name, given in answers.items() if given is None and name in missing}
        # Once the consultation is settled, the other questions help only after these, and are then asked.
        others = dict.fromkeys(name for name in missing if name in unasked and not self.is_settled)
        found = {**unknown, **self._too_unsure(), **others}
        return [Gap(self.question(name), certainty) for name, certainty in found.items() if name in self.model.inputs]

    def beliefs(self, about: Iterable[Thing] | None = None) -> list[str]:
        """The attributes that have hypotheses, goals first. With `about`, no other thing's are among them."""
        goals, paths = set(self._engine.plan.goals), None if about is None else {"]", *(thing.path for thing in about)}
        names = dict.fromkeys(each.attribute for each in self.model.hypotheses)
        if self.kb.model.lists:
            names = {
                it: None for it in names if "[row " not in it and (not paths or it.rpartition("].")[0] + "]" in paths)
            }
        return sorted(names, key=lambda name: name not in goals)

    def reopened(self, name: str) -> Consultation | None:
        """A consultation whose next question is this answered one, so that it can say why; None if none comes to it."""
        answers = self.answers
        known = {each: given for each, given in answers.items() if given is not None and each != name}
        for case in (known, dict(takewhile(lambda pair: pair[0] != name, answers.items()))):
            other = Consultation(self.kb, case, language=self._language)
            if (question := other.next_question()) and question.attribute == name:
                return other
        return None

    def why(self) -> Explanation:
        """The chain from the next question to a goal."""
        return purpose(self._explained_choice(), self.result.explainer)

    def reasons_for_asking(self, language: str | None = None) -> Reasons:
        """What the next question helps to decide, in plain sentences."""
        return self.result.reasoner(language or self.language).question(self._explained_choice())

    def facts(self) -> tuple[Step, ...]:
        """All that is known so far, and where each came from: the answers in their order, then the rest."""
        return self.result.explainer.inventory(name for name in self.answers if name not in self.kb.model.relation)

    def save(self, path: str | Path) -> None:
        """Writes the answers. The only file that it replaces is an earlier saved consultation."""
        saving.save(Path(path), self.answers)

    def resume(self, path: str | Path) -> tuple[str, ...]:
        """Takes saved answers in place of the present ones, and gives a note on each that the base does not allow."""
        saved = saving.restore(Path(path))
        fitting, notes = self._sift([cell] for cell in saved)
        if saved and not fitting:
            raise KBError(Message("{file}: none of its answers fits this base", file=str(path)))
        self._start(fitting)
        return notes

    def reload(self) -> tuple[str, ...]:
        """Reads the base's file again, and gives a note on each answer that it no longer allows.

        If the file has mistakes, this raises and the consultation goes on as it was.
        """
        self.kb = self.kb.reloaded()
        fitting, notes = self._sift(self._history)
        self._start(fitting)
        return notes

    def as_test(self, name: str | None = None, corrections: Mapping[str, object] | None = None) -> str:
        """This consultation as a `test` block. It expects what was concluded, or the `corrections` if they differ."""
        return keeping.test_text(self.kb.model, self.result, self.answers, name, corrections or {})

    def keep(self, name: str | None = None, corrections: Mapping[str, object] | None = None) -> str:
        """Adds `as_test` to the end of the base's file, and gives the text that was added."""
        if self.kb.path is None:
            raise KBError(Message("this base was not loaded from a file"))
        return keeping.keep(self.kb.path, self.kb.model, self.result, self.answers, name, corrections or {})

    @cached_property
    def _choice(self) -> Choice | None:
        engine, asked = self._engine, {*self._case, *self._implied}
        if self.ask_all:
            return choose_in_order(engine.outline, self.result.record, asked)
        answers = self.result.answers if self.kb.model.lists else read_case(engine.evaluator, self._case)
        return choose(engine.outline, answers, asked)

    @property
    def _engine(self) -> Engine:
        """With lists, that of this case's own things, whose attributes are named by their paths."""
        return self.result.engine if self.kb.model.lists else self.kb.engine

    @property
    def _implied(self) -> set[str]:
        """The lists whose things have been spoken of."""
        return {path[: step.start()] for path in self._case if self.kb.model.lists for step in re.finditer(r"\[", path)}

    def _thing(self, path: str) -> Thing:
        listed, _, position = path[:-1].rpartition("[")
        title = f"{spaced(self.kb.model.attribute[listed].item or '')} {position}"
        name = self.result.by_path[f"{path}.name"] if f"{path}.name" in self.model.attribute else None
        own = "" if name is None else f" ({say(Shown(name, self.model.attribute[f'{path}.name']), self.language)})"
        return Thing(path, capitalised(title) + own)

    def _applies(self, name: str) -> bool:
        engine = self._engine
        if name not in engine.plan.model.attribute or engine.plan.model.attribute[name].ask_if is None:
            return name in engine.plan.slots
        slots, record = engine.plan.slots[name], self.result.record
        # In a cycle, an answer may have been taken before its question was found not to apply.
        was_taken = any(record.verdicts[slot].source is Source.ANSWER for slot in slots)
        return was_taken or engine.evaluator.compiler.truth(engine.plan.decisions[slots[0]].ask_if, record) >= 0

    def _too_unsure(self) -> dict[str, float]:
        """The answers in doubt that, were they sure, would decide a goal or bring in another question."""
        undecided = [goal for goal in self.result.explained() if self.result.by_path[goal] is None]
        doubted = {name: given for name, given in self.answers.items() if isinstance(given, Answer) and undecided}

        def would_help(names: list[str]) -> bool:
            surer = self.what_if({name: doubted[name].value for name in names})
            return any(surer[goal] is not None for goal in undecided) or not {*surer.missing} <= {*self.result.missing}

        least_sure = sorted(doubted, key=lambda name: doubted[name].certainty)[:_MOST_DOUBTS_TRIED]
        found = [name for name in least_sure if would_help([name])]
        found = found or (least_sure if least_sure and would_help(least_sure) else [])
        return {name: doubted[name].certainty for name in found}

    def _explained_choice(self) -> Choice:
        if self._is_finished or self._choice is None:
            raise KBError(Message("there is no question to explain"))
        return self._choice

    def _start(self, history: list[list[Cell]], case: dict[str, object] | None = None) -> None:
        """A case with lists is run at once, since only that shows whether its paths fit together."""
        case = self._case_after(history, {}) if case is None else case
        result = self.kb.engine.run_for_record(case) if self.kb.model.lists else None
        self._history, self._case = history, case
        self._is_finished = False
        for name in ("result", "_choice"):
            vars(self).pop(name, None)
        if result:
            self.result = result

    def _case_after(self, history: list[list[Cell]], earlier: dict[str, object]) -> dict[str, object]:
        """A list that is made shorter loses its last things, and one that is given whole loses all that it had."""
        lists, case = self.kb.model.lists, dict(earlier)
        for cells in history:
            for name, given in cells:
                if lists and lists.declared(name) in lists and name in case:
                    kept = given if isinstance(given, int) and len(cells) == 1 else 0
                    beyond = re.compile(rf"{re.escape(name)}\[(\d+)\]")
                    case = {
                        path: it for path, it in case.items() if not (at := beyond.match(path)) or int(at[1]) <= kept
                    }
                case[name] = given
        return case

    def _sift(self, history: Iterable[list[Cell]]) -> tuple[list[list[Cell]], tuple[str, ...]]:
        fitting: list[list[Cell]] = []
        notes: dict[str, str] = {}
        for cells in history:
            fitting.append([])
            for name, given in cells:
                try:
                    fitting[-1] += self.read({name: given})
                    notes.pop(name, None)
                except KBError as error:
                    reason = error.diagnostics[0].message
                    notes[name] = Message("The answer to {name} is dropped: {reason}", name=name, reason=reason)
        kept = ([cell for cell in cells if cell[0] not in notes] for cells in fitting)
        return list(filter(None, kept)), tuple(notes.values())
