"""The cases that a new base changes, for a review: in words, as JSON and as a table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import fsum
from pathlib import Path
from typing import Any

import pandas as pd

from kbshell.api.case_file import CaseFile
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.api.list_files import stray_lines
from kbshell.authoring.changed_rows import are_numbers, changed_rows
from kbshell.engine.json_form import json_value
from kbshell.model import Model
from kbshell.sheets.writer import write_table
from kbshell.values import show_value

_MOST_CHANGES_SHOWN = 50
_MOST_KINDS_SHOWN = 10


class Review:
    def __init__(
        self, old: KnowledgeBase, new: KnowledgeBase, cases: CaseFile, facts: Sequence[Mapping[str, object]]
    ) -> None:
        self._found = found = changed_rows(old, new, cases, facts)
        self._old, self._new, self._table = old.model, new.model, cases.table
        self.has_findings = bool(found.changes)
        self.notes = [f"{cases.table.file}: {text}" for text in found.notes]
        self.notes += [*cases.lists.notes(), *stray_lines(cases.strays)]

    def lines(self) -> Iterator[str]:
        found, table, old, new = self._found, self._table, self._old, self._new
        changes, unit = found.changes, "rows" if table.records is None else "cases"
        yield f"{table.file}: {len({change.row for change in changes}):,} of {found.row_count:,} {unit} change"
        for change in changes[:_MOST_CHANGES_SHOWN]:
            was, now = _shown(change.old, change.goal, old), _shown(change.new, change.goal, new)
            key = "".join(f", {name} {value}" for name, value in change.key.items())
            yield f"    {table.unit} {change.row}{key}: {change.goal} was {was} and is now {now}"
        if len(changes) > _MOST_CHANGES_SHOWN:
            yield f"    and {len(changes) - _MOST_CHANGES_SHOWN:,} more, which -o or --json lists"
        for goal, counts in found.counts(new.lists).items() if changes[1:] else ():
            yield f"Changes of {goal}:"
            yield from (f"{count:>9,}  {text}" for count, text in _kinds(goal, counts, old, new))

    def to_json(self) -> dict[str, object]:
        rows = [{name: part for name, part in change._asdict().items() if part != {}} for change in self._found.changes]
        counts = [
            {"goal": goal, "old": was, "new": now, "count": count}
            for goal, pairs in self._found.counts(self._new.lists).items()
            for (was, now), count in pairs.most_common()
        ]
        return {"rows": json_value(rows), "counts": json_value(counts)}

    def write(self, output: Path) -> None:
        rows = [(it.row, *it.key.values(), it.goal, it.old, it.new) for it in self._found.changes]
        own = [self._table.unit, "goal", "old", "new"]
        headings = [own[0], *(f"{key} (key)" if key in own else key for key in self._found.keys), *own[1:]]
        write_table(output, headings, [pd.DataFrame(rows, columns=headings, dtype=object)], sheet="Changes")


def _kinds(goal: str, counts: Counter[tuple[Any, Any]], old: Model, new: Model) -> Iterator[tuple[int, str]]:
    """Amounts that change in many ways are summed up as rises and falls."""
    if len(counts) > _MOST_KINDS_SHOWN:
        amounts = Counter({pair: count for pair, count in counts.items() if are_numbers(*pair)})
        for word, sign in (("up", 1), ("down", -1)):
            if moves := [(by, count) for (was, now), count in amounts.items() if (by := sign * (now - was)) > 0]:
                total, most = (
                    _shown(round(it, 9), goal, new) for it in (fsum(by * n for by, n in moves), max(moves)[0])
                )
                yield sum(count for _, count in moves), f"{word} by {total} in all, and by at most {most}"
        counts -= amounts
    commonest = counts.most_common(_MOST_KINDS_SHOWN)
    yield from ((count, f"{_shown(was, goal, old)} -> {_shown(now, goal, new)}") for (was, now), count in commonest)
    if rest := counts.total() - sum(count for _, count in commonest):
        yield rest, "other changes"


def _shown(value: object, goal: str, model: Model) -> str:
    attribute = model.attribute.get(model.lists.declared(goal))
    figure = round(value, attribute.places) if attribute and attribute.places and isinstance(value, float) else value
    return show_value(figure, None if isinstance(value, str) and attribute and not attribute.values else attribute)
