"""Ranges that are spelt over two columns, from and to, rewritten as tests that stand in one cell."""

import re
from collections import defaultdict
from dataclasses import replace

from kbshell.sheets.decision.entries import is_any, is_test, tests_in
from kbshell.sheets.decision.table import Column, Table
from kbshell.sheets.importing.view import Cell, View, number_in
from kbshell.values.dates import readings as date_readings
from kbshell.values.names import fold_name

_END = r"(?<![^\W_])(?:{})(?![^\W_])\.?"
_FROM = re.compile(
    _END.format(r"from|min(?:imum)?|lower(?: bound| limit)?|от|мин(?:имум|имальн\w+)?|từ|tối thiểu"), re.I
)
_TO = re.compile(
    _END.format(r"(?:up )?to|max(?:imum)?|upper(?: bound| limit)?|до|макс(?:имум|имальн\w+)?|đến|tối đa"), re.I
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")


def has_bands(view: View) -> bool:
    """Whether from and to head figures that are no probabilities, so that rates beside them are no expert sheet."""
    for (row, column), cell in view.cells.items():
        after = view.cells.get((row, column + 1))
        if after and cell.number is None and heads_lower_ends(cell) and _TO.search(_spaced(after)):
            under = view.cells.get((row + 1, column + 1))
            if under and (under.number or 0) > 1:
                return True
    return False


def heads_lower_ends(cell: Cell) -> bool:
    return _FROM.search(_spaced(cell)) is not None


def _spaced(cell: Cell) -> str:
    return _WORD_BREAK.sub(" ", cell.text)


def join_ends(table: Table) -> None:
    """Puts one input in the place of each pair such as `Age from` and `Age to`."""
    for low in list(table.inputs):
        name = _quantity(low, _FROM)
        if name is None or low not in table.inputs:
            continue
        at = table.inputs.index(low)
        others = table.inputs[at + 1 :] + table.inputs[:at]
        highs = [each for each in others[:1] if _quantity(each, _TO) == ""]
        highs += [each for each in others if name and fold_name(_quantity(each, _TO) or "") == fold_name(name)]
        if highs and any(_is_end(cell) for cell in (*low.cells, *highs[0].cells) if cell):
            _join(table, low, highs[0], name or _heading_over(table, low, highs[0]))


def _quantity(column: Column, end: re.Pattern[str]) -> str | None:
    """What the heading says beside its word for this end, if it has one."""
    for text in (column.heading.text, _spaced(column.heading)):
        if end.search(text):
            rest = end.sub("", text, count=1).replace("()", "")
            return " ".join(rest.split()).replace(" ,", ",").strip(" _,:-")
    return None


def _heading_over(table: Table, low: Column, high: Column) -> str:
    (row, left), (_, right) = table.view.home(low.heading), table.view.home(high.heading)
    over = table.view.cells.get((row - 1, left))
    spanned = [at for at, cell in table.view.rows.get(row - 1, {}).items() if cell is over]
    return over.text if over and spanned == [left, right] else ""


def _is_end(cell: Cell) -> bool:
    return cell.number is not None or bool(date_readings(cell.text))


def _join(table: Table, low: Column, high: Column, name: str) -> None:
    both = f"'{low.heading.text}' and '{high.heading.text}'"
    way_out = "If they are separate inputs, reword their headings."
    if not name:
        message = f"{both} look like the ends of a range: name its quantity, as in 'Age from' and 'Age to'. {way_out}"
        table.faults.append((low.heading, message))
        return
    joined = Column(reworded(low.heading, name), None, [])
    for ends in zip(low.cells, high.cells, strict=True):
        tests = []
        for sign, cell in zip((">=", "<="), ends, strict=True):
            if cell and not is_any(cell) and cell.text.lstrip("+-−") != "∞":
                if _is_end(cell) or (is_test(cell) and cell.text[0] in "<>≤≥"):
                    tests.append((cell, f"{sign} {cell.text}" if _is_end(cell) else cell.text))
                else:
                    message = f"'{cell.text}' is no end of a range: give a number or a date, or nothing for no limit"
                    table.faults.append((cell, cell.fault or message))
        joined.cells.append(reworded(tests[0][0], " and ".join(text for _, text in tests)) if tests else None)
    table.inputs[table.inputs.index(low)] = joined
    table.inputs.remove(high)
    table.remarks.append(f"{both} are the ends of one range of '{name}', both included. {way_out}")
    part_bands(table, joined, set(joined.cells))


def reworded(cell: Cell, text: str) -> Cell:
    return replace(cell, raw=text, text=text)


def part_bands(table: Table, column: Column, loose: set[Cell | None]) -> None:
    """Where one of the `loose` cells ends on the value at which another band starts, it gives that value up."""
    starts: defaultdict[object, list[int]] = defaultdict(list)
    for position, cell in enumerate(column.cells):
        for sign, end in _ends(cell):
            if sign in (">=", "="):
                starts[end].append(position)
    shared = []
    for position, cell in enumerate(column.cells):
        ends = dict(_ends(cell))
        following = starts[ends.get("<=")] if cell in loose and ends.get("<=") != ends.get(">=") else []
        if cell and not all(table.are_apart(position, other) for other in following):
            column.cells[position] = reworded(cell, cell.text.replace("<=", "<"))
            shared.append(cell.text.rpartition("<=")[2].strip())
    if shared:
        table.remarks.append(
            f"where two bands of '{column.heading.text}' share an end, as at {shared[0]}, it is in the higher one. "
            "For the lower, write ranges such as (1..5] in one column."
        )


def _ends(cell: Cell | None) -> list[tuple[str, object]]:
    tests = tests_in(cell)
    return [(sign, term.text if (number := number_in(term.text)) is None else number) for sign, term in tests]
