"""How well a base's conclusions match the answers in a table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from kbshell.api.examples import Examples, read_examples
from kbshell.api.knowledge_base import KnowledgeBase, load
from kbshell.learners.scoring import Score, score_table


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


def score(kb: KnowledgeBase | str | Path, cases: Examples, *, sheet: str | None = None) -> Scores:
    """Runs every row without its goal columns, and compares the conclusions with them."""
    model = (kb if isinstance(kb, KnowledgeBase) else load(kb)).model
    frame, notes = read_examples(cases, sheet, model)
    scores = score_table(model, frame, notes)
    return Scores({score.goal: score for score in scores}, tuple(notes.lines), tuple(notes.problems))
