"""How well a base's conclusions match the answers in a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from kbshell.api.case_file import CaseFile
from kbshell.api.examples import Examples, locate_table, read_examples
from kbshell.api.knowledge_base import KnowledgeBase, load
from kbshell.api.list_files import stray_lines
from kbshell.diagnostics import KBError
from kbshell.engine.columnar.records import local_model, unanswered
from kbshell.learners.encoding import Headings, read_weights
from kbshell.learners.measures import Score
from kbshell.learners.notes import Notes, listed
from kbshell.learners.scoring import score_table
from kbshell.paths import CASE
from kbshell.values.names import check_spelling


@dataclass(frozen=True)
class Scores(Mapping[str, Score]):
    """A score for each goal that the table has a column for. `problems` names bad cells, conflicts and faults."""

    by_goal: dict[str, Score]
    notes: tuple[str, ...]
    problems: tuple[str, ...]

    def __getitem__(self, goal: str) -> Score:
        return self.by_goal[goal]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_goal)

    def __len__(self) -> int:
        return len(self.by_goal)


def score(
    kb: KnowledgeBase | str | Path,
    cases: Examples,
    *,
    sheet: str | None = None,
    costs: Mapping[Any, float] | None = None,
    weight: str | None = None,
    lists: Mapping[str, str | Path] | None = None,
    key: str | Sequence[str] = (),
) -> Scores:
    """Runs every row without its goal columns, and compares the conclusions with them.

    `costs` say what it costs to miss a row of a class, and the column `weight` how much each row counts.
    `lists` are the files of a base's lists, joined by the `key`.
    """
    kb = kb if isinstance(kb, KnowledgeBase) else load(kb)
    model, run, file = kb.model, kb.run_table, None
    if isinstance(cases, str | PathLike):
        file = CaseFile(model, locate_table(cases), sheet, lists or {}, [key] if isinstance(key, str) else key)
        frame, run = file.frame(model), partial(file.run, kb)  # type: ignore[assignment]
        notes = Notes(file.place, file.table.place, [*file.table.notes, *file.lists.notes()], unit=file.table.unit)
    elif lists:
        raise KBError("lists in files go with cases in a file; give a DataFrame its lists in a column")
    else:
        frame, notes = read_examples(cases, sheet, model)
        check_spelling(local_model(model, CASE), frame.columns, model.lists)
    absent = file.absent(kb) if file else unanswered(local_model(model, CASE), frame.columns, ())
    if absent := [name for name in absent if name not in model.concluded]:
        notes.lines.append(f"No column for {listed(absent)}; taken as unknown.")
    weights = None
    if weight is not None:
        headings = Headings(frame, model)
        weights = read_weights(weight, frame[headings.heading[headings.find(weight)]], notes)
    scores = score_table(model, frame, notes, costs or {}, weights, run if model.lists else None)
    notes.problems += stray_lines(file.strays) if file else []
    return Scores({score.goal: score for score in scores}, tuple(notes.lines), tuple(notes.problems))
