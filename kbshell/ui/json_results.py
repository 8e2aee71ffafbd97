"""A table's results as JSON: a record for each case, with the case as it was given and its goals."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from kbshell.api.list_tables import plain_cells
from kbshell.engine.columnar.outputs import heading_of
from kbshell.sheets.json_file import Shape
from kbshell.values.json_text import encode


def result_records(
    cases: list[dict[Any, Any]], results: pd.DataFrame, goals: Sequence[str], details: bool
) -> Iterator[dict[str, Any]]:
    columns = {str(heading): plain_cells(column) for heading, column in results.items()}
    values = {goal: columns.pop(heading_of(goal, details)) for goal in goals}
    certainties = {goal: columns.pop(heading) for goal in goals if (heading := f"{goal} (certainty)") in columns}
    chances: dict[str, dict[str, list[Any]]] = {}
    for goal in goals:
        for heading in [each for each in columns if each.startswith(f"probability({goal} = ")]:
            chances.setdefault(goal, {})[heading[len(f"probability({goal} = ") : -1]] = columns.pop(heading)
    if details:
        columns["missing"] = [text.split(", ") if text else [] for text in columns["missing"]]
    for row, case in enumerate(cases):
        record = {"case": case, "goals": {goal: cells[row] for goal, cells in values.items()}}
        if details:
            record["certainties"] = {goal: cells[row] for goal, cells in certainties.items()}
            record["probabilities"] = {goal: {v: it[row] for v, it in of.items()} for goal, of in chances.items()}
        yield record | {heading: cells[row] for heading, cells in columns.items()}


def json_blocks(batches: Iterable[Iterable[dict[str, Any]]], shape: Shape) -> Iterator[str]:
    """A block of text for each batch. Nothing comes until the first batch has."""
    before = "["
    for batch in batches:
        texts = [encode(record, 2 if shape == "object" else None) for record in batch]
        if shape != "array":
            yield "".join(f"{text}\n" for text in texts)
        elif texts:
            yield f"{before}\n" + ",\n".join(texts)
            before = ","
    if shape == "array":
        yield "[]\n" if before == "[" else "\n]\n"
