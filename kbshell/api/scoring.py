"""How well a base's conclusions match the answers in a table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbshell.api.examples import Examples, read_cases
from kbshell.api.knowledge_base import KnowledgeBase, load
from kbshell.learners.encoding import Headings, read_weights
from kbshell.learners.measures import Score
from kbshell.learners.notes import listed
from kbshell.learners.scoring import score_table
from kbshell.values import match_headings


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
) -> Scores:
    """Runs every row without its goal columns, and compares the conclusions with them.

    `costs` say what it costs to miss a row of a class, and the column `weight` how much each row counts.
    """
    model = (kb if isinstance(kb, KnowledgeBase) else load(kb)).model
    frame, notes = read_cases(cases, sheet, model)
    present = set(match_headings(model, frame.columns).values())
    if absent := [name for name in model.inputs if name not in present and name not in model.concluded]:
        notes.lines.append(f"No column for {listed(absent)}; taken as unknown.")
    weights = None
    if weight is not None:
        headings = Headings(frame, model)
        weights = read_weights(weight, frame[headings.heading[headings.find(weight)]], notes)
    scores = score_table(model, frame, notes, costs or {}, weights)
    return Scores({score.goal: score for score in scores}, tuple(notes.lines), tuple(notes.problems))
