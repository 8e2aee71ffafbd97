"""The knowledge base that users hold: a model, its text and its engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

from kbshell.api.bundled import locate
from kbshell.api.facts import with_loaded_facts
from kbshell.core.plan import MAX_FACTS, Plan
from kbshell.dependencies import goals_of
from kbshell.diagnostics import KBError
from kbshell.engine.answers import after_steps, read_case
from kbshell.engine.result import Engine, Result
from kbshell.model import Conclusion, Condition, Model

if TYPE_CHECKING:
    from pandas import DataFrame

    from kbshell.api.consultation import Consultation, Question
    from kbshell.api.list_tables import Key
    from kbshell.engine.lists.engine import ListEngine
    from kbshell.engine.reference.state import Answers

Frame = TypeVar("Frame")


class KnowledgeBase:
    """Immutable, safe to share between threads, and picklable.

    `path` is the file that it was loaded from, and `notes` are what an importer or a learner had to say in making it.
    `max_facts` is the most facts that its rules may derive in one run.
    """

    model: Model
    path: Path | None
    notes: tuple[str, ...]
    max_facts: int

    def __init__(
        self,
        model: Model,
        text: str | None = None,
        *,
        path: Path | None = None,
        notes: tuple[str, ...] = (),
        max_facts: int = MAX_FACTS,
    ) -> None:
        vars(self).update(model=model, path=path, notes=notes, max_facts=max_facts)
        if text is not None:
            vars(self)["text"] = text

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a knowledge base cannot be changed")

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "engine"}

    def __repr__(self) -> str:
        model = self.model
        counts = f"{len(model.attributes)} attributes, {len(model.rules)} rules, {len(model.hypotheses)} hypotheses"
        return f"<KnowledgeBase {model.title!r}: {counts}>" if model.title else f"<KnowledgeBase: {counts}>"

    @cached_property
    def engine(self) -> Engine:
        if not self.model.lists:
            return Engine(Plan(self.model, self.max_facts), _phrase)
        from kbshell.core.lists.plan import ListPlan
        from kbshell.engine.lists.engine import ListEngine

        return ListEngine(ListPlan(self.model, _phrase, self.max_facts), _phrase)

    @cached_property
    def text(self) -> str:
        """The base in the language. A base that was loaded from a file is written afresh, with its includes."""
        from kbshell.language.writer import write_model

        return write_model(self.model)

    @property
    def goals(self) -> tuple[str, ...]:
        return goals_of(self.model) if self.model.lists else self.engine.plan.goals

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.model.inputs)

    def reloaded(self) -> KnowledgeBase:
        """The base as its file now stands."""
        if self.path is None:
            raise KBError("this base was not loaded from a file")
        return load(self.path, max_facts=self.max_facts)

    def run(
        self,
        case: Mapping[str, object] | None = None,
        steps: int = 0,
        *,
        ask: Callable[[Question], object] | None = None,
        ignore_extra: bool = False,
    ) -> Result:
        """Runs one case: values by input, as typed or as Python objects, and `Answer` for one in doubt.

        A list takes a mapping for each thing, and a relation its rows. With `steps`, the result is that of so many
        steps later. `ask` is called once for each input that is needed and absent, as a consultation would ask it.
        """
        engine = self.engine
        if ask is not None:
            from kbshell.api.consultation import Consultation

            consultation = Consultation(self, case, ignore_extra=ignore_extra)
            while question := consultation.next_question():
                consultation.answer(question.attribute, ask(question))
            case = consultation.answers
        if steps and not self.model.lists:
            answers = read_case(engine.evaluator, case or {}, ignore_extra)
            return engine.run_answers(after_steps(engine.evaluator, answers, steps))
        return engine.run({} if case is None else case, ignore_extra)

    def consult(self, answers: Mapping[str, object] | None = None, ask_all: bool = False) -> Consultation:
        """Starts a consultation, or takes one up from its answers. `ask_all` asks every input in written order."""
        from kbshell.api.consultation import Consultation

        return Consultation(self, answers, ask_all)

    def run_table(
        self, cases: Frame, details: bool = False, given: Mapping[str, object] | None = None, steps: int = 0
    ) -> Frame:
        """Runs every row, giving a column for each goal and `problems`, on the same index.

        `details` adds certainties, probabilities and `missing`. What is `given` holds for every row.
        A Dask frame gives a lazy one. A list's column holds a list of mappings in each cell.
        """
        from kbshell.api.tables import over_table
        from kbshell.engine.columnar import run_table

        common = self.common_answers(given)
        run = partial(run_table, self.engine.evaluator, details=details, common=common, steps=steps)
        if self.model.lists:
            from kbshell.api.list_tables import run_nested

            run = partial(run_nested, cast("ListEngine", self.engine), details=details, common=common)
        return cast("Frame", over_table(run, cases, self.model, given or {}))

    def run_tables(
        self,
        tables: Mapping[str, DataFrame],
        key: Key,
        details: bool = False,
        given: Mapping[str, object] | None = None,
    ) -> dict[str, DataFrame]:
        """Runs the table called `cases`, with a table for each list whose rows have the `key` of their case.

        Gives a table for each, with the goals and `problems` on the same index, and one for any other list with goals.
        """
        from kbshell.api.list_tables import run_joined

        if not self.model.lists:
            raise KBError("this base has no lists, so its cases are one table; use run_table")
        return run_joined(cast("ListEngine", self.engine), tables, key, details, self.common_answers(given))

    def common_answers(self, given: Mapping[str, object] | None) -> Answers:
        """The answers that hold for every row of a table."""
        lists = self.model.lists
        for cell, _ in self.engine.cells(given or {}, False) if lists else ():
            if lists.steps(cell.name)[0] or cell.name in lists:
                raise KBError(f"{cell.name} cannot be given for every row: each case has its own things")
        return read_case(self.engine.evaluator, given or {})


def load(source: str | Path, *, max_facts: int = MAX_FACTS) -> KnowledgeBase:
    """Loads a `.kb` file, or a bundled base by its name. Raises `KBError` with every mistake."""
    from kbshell.language.loader import load_model

    path = locate(source)
    return KnowledgeBase(with_loaded_facts(load_model(path)), path=path, max_facts=max_facts)


def parse(text: str, *, max_facts: int = MAX_FACTS) -> KnowledgeBase:
    """Loads a base from its text. Raises `KBError` with every mistake."""
    from kbshell.language.loader import parse_model

    return KnowledgeBase(with_loaded_facts(parse_model(text)), text, max_facts=max_facts)


def needed_facts(kb: KnowledgeBase) -> list[str]:
    """The relations that are inputs."""
    decisions = kb.engine.plan.decisions if kb.model.relations else ()
    return [decision.slot.name for decision in decisions if decision.needs_rows]


def _phrase(piece: Condition | Conclusion, model: Model) -> str:
    from kbshell.language.writer import write_conclusion, write_condition

    return write_conclusion(piece, model) if isinstance(piece, Conclusion) else write_condition(piece, model)
