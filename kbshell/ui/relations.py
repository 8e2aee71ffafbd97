"""Relations at the command line: facts read from tables, and shown as a table, a file or a grid."""

import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from shutil import get_terminal_size
from typing import Any

import click

from kbshell import model as m
from kbshell.api.bundled import locate
from kbshell.api.facts import read_facts, sources_of
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import KBError, display_width, suggestion
from kbshell.engine.answers import after_steps, read_case, relation_named
from kbshell.engine.explain.wording import count_of_facts
from kbshell.engine.result import Result
from kbshell.ui.output import note, say
from kbshell.ui.settings import split_setting
from kbshell.values import show_value

_SECONDS_A_FRAME = 0.08
_LARGEST_SIDE = 1000
_FILLED, _EMPTY = "██", " ·"

Box = tuple[range, range]


def fact_tables(model: m.Model, settings: Iterable[str]) -> list[tuple[m.Relation, Path]]:
    """The relation and the table of each `RELATION=TABLE`."""
    tables = []
    for setting in settings:
        name, table = split_setting(setting, model.relation)
        if not table:
            raise KBError(f"'{setting}' names no table; write --facts RELATION=TABLE")
        tables.append((declared(model, name), locate(table, (".csv", ".xlsx"))))
    return tables


def read_fact_tables(model: m.Model, tables: list[tuple[m.Relation, Path]]) -> dict[str, object]:
    facts: dict[str, Any] = {}
    for relation, path in tables:
        facts.setdefault(relation.name, []).extend(read_facts(path, relation, model))
    return facts


def files_read(kb: KnowledgeBase, tables: list[tuple[m.Relation, Path]]) -> list[str | Path | None]:
    return [kb.path, *sources_of(kb.model), *(path for _, path in tables)]


def declared(model: m.Model, name: str) -> m.Relation:
    if relation := relation_named(model, name):
        return relation
    raise KBError(f"there is no relation called '{name}'{suggestion(name, model.relation)}")


def relation_lines(result: Result, name: str) -> Iterator[str]:
    relation, rows = result.model.relation[name], sorted(result[name])
    yield f"{name}: {count_of_facts(len(rows))}{'' if result.certainty(name) else ' so far (incomplete)'}"
    if not rows:
        return
    columns = []
    for column, cells in zip(relation.columns, zip(*rows, strict=True), strict=True):
        texts = {cell: " ".join(show_value(cell).splitlines()) for cell in set(cells)}
        widths = {text: display_width(text) for text in (column.name, *texts.values())}
        widest = max(widths.values())
        gaps = {text: " " * (widest - width) for text, width in widths.items()}
        padded = {text: gap + text if column.kind.numeric else text + gap for text, gap in gaps.items()}
        columns.append([padded[column.name], "─" * widest, *(padded[texts[cell]] for cell in cells)])
    yield from (f"  {'  '.join(line)}".rstrip() for line in zip(*columns, strict=True))


def relations_to_write(kb: KnowledgeBase, output: Path) -> list[m.Relation]:
    """The goals that are relations. Only a workbook holds several."""
    from kbshell.sheets.writer import check_table_name

    check_table_name(output)
    relations = [kb.model.relation[name] for name in kb.goals if name in kb.model.relation]
    if not relations:
        raise KBError("--output needs a TABLE of cases, or a relation that is a goal or is named with --show")
    if len(relations) > 1 and output.suffix.lower() != ".xlsx":
        listed = ", ".join(relation.name for relation in relations)
        raise KBError(f"{output} can hold one relation; choose among {listed} with --show, or write an .xlsx file")
    return relations


def write_relations(result: Result, relations: list[m.Relation], output: Path) -> None:
    """A file cannot show that facts are lacking, so an incomplete relation is refused."""
    import pandas as pd

    from kbshell.sheets.number_formats import number_formats
    from kbshell.sheets.workbook_writer import Sheet, write_workbook
    from kbshell.sheets.writer import write_table

    tables = []
    for relation in relations:
        if not result.certainty(relation.name):
            reasons = [*map(str, (*result.conflicts, *result.problems)), *(f"{n} is missing" for n in result.missing)]
            raise KBError("; ".join([f"{relation.name} is incomplete, so {output} was not written", *reasons]))
        attributes = {at: m.Attribute(column.name, column.kind) for at, column in enumerate(relation.columns)}
        tables.append((relation.name, [it.name for it in relation.columns], sorted(result[relation.name]), attributes))
    if output.suffix.lower() == ".xlsx":
        write_workbook(
            output, [Sheet(name, [top, *rows], number_formats=number_formats(it)) for name, top, rows, it in tables]
        )
    else:
        ((_, headings, rows, attributes),) = tables
        write_table(output, headings, [pd.DataFrame(rows, columns=headings)], attributes=attributes)
    note(f"Wrote {count_of_facts(sum(len(rows) for _, _, rows, _ in tables))} to {output}.")


def drawable(model: m.Model, name: str) -> m.Relation:
    relation = declared(model, name)
    if [column.kind for column in relation.columns] != [m.Kind.INTEGER] * 2:
        raise KBError(f"a drawing needs a relation of two integers, which {relation.name} is not")
    return relation


def draw(kb: KnowledgeBase, case: dict[str, object], name: str, steps: int, ignore_extra: bool = False) -> Result:
    """Draws the last step. At a terminal the earlier ones pass first, in a frame that only grows."""
    relation, engine = drawable(kb.model, name), kb.engine
    if steps and sys.stdout.isatty() and not kb.model.lists:
        answers, box, height = read_case(engine.evaluator, case, ignore_extra), None, 0
        for step in range(steps + 1):
            due = time.monotonic() + _SECONDS_A_FRAME
            answers = after_steps(engine.evaluator, answers, min(step, 1))
            result = engine.run_answers(answers)
            box = _box(result[relation.name] or (), box)
            columns, lines = get_terminal_size()
            view = box[0][: columns // 2 - 1], box[1][: lines - 2]
            caption = _caption(result, relation, step) + ("" if view == box else ", cut to fit")
            frame = [caption, *_grid(result[relation.name] or (), view)]
            click.echo(f"\x1b[{height}F\x1b[J" if height else "", nl=False)
            say("\n".join(frame))
            height = len(frame)
            time.sleep(max(0.0, due - time.monotonic()))
        return result
    result = kb.run(case, steps, ignore_extra=ignore_extra)
    box = _box(result[relation.name] or (), None)
    if any(side.stop - side.start > _LARGEST_SIDE for side in box):
        raise KBError(f"{relation.name} spans more than {_LARGEST_SIDE:,} cells, the most that --draw shows")
    say("\n".join([_caption(result, relation, steps), *_grid(result[relation.name] or (), box)]))
    return result


def _box(cells: Iterable[tuple[int, int]], earlier: Box | None) -> Box:
    corners = [(earlier[0][end], earlier[1][end]) for end in (0, -1)] if earlier and earlier[0] else []
    sides = [range(min(side), max(side) + 1) for side in zip(*cells, *corners, strict=True)]
    return (sides[0], sides[1]) if sides else (range(0), range(0))


def _caption(result: Result, relation: m.Relation, step: int) -> str:
    cells = result[relation.name] or ()
    caption = f"{relation.name}, step {step}: {count_of_facts(len(cells))}"
    caption += "" if result.certainty(relation.name) else " so far (incomplete)"
    spans = zip(relation.columns, _box(cells, None), strict=True)
    return caption + "".join(f", {column.name} {side[0]}..{side[-1]}" for column, side in spans if side)


def _grid(cells: Iterable[tuple[int, int]], box: Box) -> list[str]:
    filled = set(cells)
    return ["".join(_FILLED if (x, y) in filled else _EMPTY for x in box[0]) for y in box[1]]
