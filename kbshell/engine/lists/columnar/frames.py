"""From tables of cases and things to tables of conclusions, a block of cases at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kbshell.core.lists.plan import ListPlan
from kbshell.engine.columnar.columns import Array, Codec
from kbshell.engine.columnar.inputs import Given
from kbshell.engine.columnar.outputs import detail_columns, goal_column, heading_of, joined, remarks
from kbshell.engine.lists.columnar.blocks import ListRun, Sheet
from kbshell.engine.lists.columnar.missing import missing_paths
from kbshell.engine.lists.columnar.pairs import spans_of
from kbshell.engine.lists.columnar.sources import Joined, Sources
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers
from kbshell.paths import CASE

_THINGS_A_BLOCK = 1 << 17


@dataclass
class _Output:
    """One owner's part of each block. `origins` are rows of its sheet, and `parents` rows of the output above."""

    columns: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    origins: list[Array] = field(default_factory=list)
    parents: list[Array] = field(default_factory=list)
    problems: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    count: int = 0


class Conclusions:
    """`frames` has a row for each case or thing, and a column for each goal and each list's length, by local name.

    `parents` are rows of the frame above, and `rows` those of the owner's own table, if it has one.
    """

    def __init__(
        self,
        plan: ListPlan,
        evaluator: Evaluator,
        cases: pd.DataFrame,
        tables: Mapping[str, Joined],
        common: Answers,
        details: bool,
    ) -> None:
        self.plan, self._details, codec = plan, details, Codec()
        self._sources = sources = Sources(plan, evaluator, cases, tables, common, codec)
        self._outputs = {owner: _Output() for owner in plan.outside_in}
        self._missing: dict[int, list[str]] = {}
        self.goals = {o: [goal for goal in plan.goals if plan.lists.owner(goal) == o] for o in plan.outside_in}
        for starts, sheets in _blocks(plan, sources.sheets):
            self._add(ListRun(plan, evaluator, codec, sheets, details), starts)
        self.frames, self.parents, self.rows = dict[str, pd.DataFrame](), dict[str, Array](), dict[str, Array]()
        for owner, output in self._outputs.items():
            columns = {heading: joined(parts) for heading, parts in output.columns.items()}
            columns |= {"missing": remarks(self._missing, output.count, ", ")} if details and not owner else {}
            columns["problems"] = remarks(output.problems, output.count, "; ")
            self.frames[owner], self.parents[owner] = pd.DataFrame(columns, copy=False), np.concatenate(output.parents)
            if owner in tables:
                self.rows[owner] = np.arange(len(tables[owner].frame))[sources.order[owner]][
                    np.concatenate(output.origins)
                ]

    def gathered(self, owner: str, cells: list[Any]) -> list[Any]:
        """For each thing above, a list of these cells of its own things; None where the length is unknown."""
        above = self.frames[self.plan.lists.owner(owner)]
        ends = np.cumsum(np.bincount(self.parents[owner], minlength=len(above))).tolist()
        is_known = above[heading_of(self.plan.lists.local(owner), self._details)].notna().tolist()
        return [
            cells[start:end] if known else None for start, end, known in zip([0, *ends], ends, is_known, strict=False)
        ]

    def _add(self, run: ListRun, starts: dict[str, int]) -> None:
        plan, outputs = self.plan, self._outputs
        if self._details:
            self._missing |= {outputs[CASE].count + case: paths for case, paths in missing_paths(run).items()}
        for owner, output in outputs.items():
            block, above = run.runs[owner].block, plan.lists.owner(owner)
            for goal in self.goals[owner]:
                output.columns[heading_of(plan.lists.local(goal), self._details)].append(goal_column(block, goal))
            for goal in (each for each in self.goals[owner] if self._details and each not in plan.lists):
                for heading, column in detail_columns(block, goal, plan.lists.local(goal)):
                    output.columns[heading].append(column)
            output.parents.append(run.groups(owner, above).parents + outputs[above].count)
            origins = run.origins[owner]
            output.origins.append(
                (np.arange(block.rows.count) if isinstance(origins, slice) else origins) + starts.get(owner, 0)
            )
        troubles = sorted({(str(trouble), owner, row) for owner, row, trouble in run.troubles()})
        for text, owner, row in (*self._mistakes(run), *troubles):
            outputs[CASE].problems[outputs[CASE].count + int(run.groups(owner, CASE).parents[row])].append(text)
            if owner:
                outputs[owner].problems[outputs[owner].count + row].append(text)
        for owner, output in outputs.items():
            output.count += run.runs[owner].block.rows.count

    def _mistakes(self, run: ListRun) -> Iterator[tuple[str, str, int]]:
        for owner, mistakes in self._sources.mistakes.items():
            origins, prefix = self._outputs[owner].origins[-1], self.plan.lists.prefix(owner)
            for row in np.flatnonzero(np.isin(origins, list(mistakes))).tolist() if mistakes else ():
                for text in mistakes[origins[row]]:
                    yield f"{run.path(owner, row)}.{text.removeprefix(prefix)}" if owner else text, owner, row


def _blocks(plan: ListPlan, sheets: dict[str, Sheet]) -> Iterator[tuple[dict[str, int], dict[str, Sheet]]]:
    """Whole cases with so many things in all, and the row at which each sheet's part starts."""
    sizes = {owner: np.ones(len(sheet.parents)) for owner, sheet in sheets.items()}
    for owner in (each for each in reversed(plan.outside_in) if each and each in sheets):
        outer = sizes[plan.lists.owner(owner)]
        outer += np.bincount(sheets[owner].parents, sizes[owner], len(outer))
    for cases in spans_of(sizes[CASE].astype(np.int64), _THINGS_A_BLOCK):
        spans, parts = {CASE: cases}, {}
        for owner in (each for each in plan.outside_in if each in sheets):
            sheet, above = sheets[owner], spans[plan.lists.owner(owner)]
            span = spans[owner] = slice(*np.searchsorted(sheet.parents, (above.start, above.stop)).tolist())
            answers = {
                slot: Given(given.values[span], given.certainties[span]) for slot, given in sheet.answers.items()
            }
            parts[owner] = Sheet(answers, sheet.parents[span] - above.start)
        yield {owner: span.start for owner, span in spans.items()}, parts
