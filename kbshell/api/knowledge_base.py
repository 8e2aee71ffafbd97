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
    from kbshell.api.consultation import Consultation, Question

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
            consultation = self.consult(engine.run(case or {}, ignore_extra).case)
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
        A Dask frame gives a lazy one.
        """
        from kbshell.api.tables import over_table
        from kbshell.engine.columnar import run_table

        evaluator = self.engine.evaluator
        run = partial(run_table, evaluator, details=details, common=read_case(evaluator, given or {}), steps=steps)
        return cast("Frame", over_table(run, cases, self.model, given or {}))


def load(source: str | Path, *, max_facts: int = MAX_FACTS) -> KnowledgeBase:
    """Loads a `.kb` file, or a bundled base by its name. Raises `KBError` with every mistake."""
    from kbshell.language.loader import load_model

    path = locate(source)
    return KnowledgeBase(with_loaded_facts(load_model(path)), path=path, max_facts=max_facts)


def parse(text: str, *, max_facts: int = MAX_FACTS) -> KnowledgeBase:
    """Loads a base from its text. Raises `KBError` with every mistake."""
    from kbshell.language.loader import parse_model

    return KnowledgeBase(with_loaded_facts(parse_model(text)), text, max_facts=max_facts)


def _phrase(piece: Condition | Conclusion, model: Model) -> str:
    from kbshell.language.writer import write_conclusion, write_condition

    return write_conclusion(piece, model) if isinstance(piece, Conclusion) else write_condition(piece, model)
