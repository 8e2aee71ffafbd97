"""Telling a table's parts apart: policy, numbers, inputs, conclusions, annotations, allowed values and notes."""

import re

from kbshell.sheets.decision import table as marks
from kbshell.sheets.decision.bands import heads_lower_ends
from kbshell.sheets.decision.entries import entry_in, is_any, is_nothing, is_test
from kbshell.sheets.decision.table import Column, Table
from kbshell.sheets.expert.captions import names_total
from kbshell.sheets.importing.view import Cell, View
from kbshell.values import BadValue
from kbshell.values.names import fold, fold_name

_TYPE = re.compile(r"\(?(?:string|text|number|integer|long|double|boolean|date)\)?", re.IGNORECASE)


def table_at(view: View, above: list[int], heading: int, body: list[int], conclusions: tuple[str, ...]) -> Table | None:
    headings = {column: cell for column, cell in view.rows[heading].items() if view.home(cell)[1] == column}
    body = [row for row in body if [cell.text for cell in view.rows[row].values()] != _texts(view, heading)]
    policy, numbering = _policy_and_numbering(view, headings, body)
    headings.pop(-1 if numbering is None else numbering, None)
    if not headings or not body:
        return None
    captions = [list(dict.fromkeys(view.rows[row].values())) for row in above]
    policy = policy or next(filter(None, map(marks.stated_policy, captions)), None)
    lone = [cells[0] for cells in captions if len(cells) == 1 and not marks.stated_policy(cells)]
    beside_title = (cell for cells in captions[-1:] if len(cells) < 3 for cell in cells)
    policy = policy or next(filter(None, (marks.policy_in(cell.text) for cell in beside_title)), None)
    title = next((cell for cell in lone if isinstance(cell.raw, str) and not marks.policy_in(cell.text)), None)
    last = max(headings)
    if title and view.double_after(body[-1], last) and all((row, last + 1) in view.cells for row in body):
        headings[last + 1] = title  # DMN lets a table's only conclusion go by the table's name.
    if len(headings) < 2:
        return None
    table = Table(view, title, policy)
    first, end = _conclusion_span(view, heading, headings, body[0], conclusions, table.remarks)
    columns = list(headings)
    if numbering is None and not heads_lower_ends(headings[columns[0]]) and _only_counts(view, body, columns[:first]):
        numbering, first, end = columns.pop(0), first - 1, end - 1
        table.remarks.append(
            f"'{headings[numbering].text}' only numbers the rules. If it is an input, put a column headed # before it."
        )
    allowed = body.pop(0) if _lists_allowed(view, body, columns[:end], columns[first:end], numbering) else None
    rows = _rule_rows(table, heading, body, columns, columns[first:end], numbering)
    if not rows:
        return None
    for position, column in enumerate(columns):
        part = table.inputs if position < first else table.outputs if position < end else table.annotations
        limits = None if allowed is None else view.cells.get((allowed, column))
        if limits is headings[column] or is_any(limits) or (limits and _TYPE.fullmatch(limits.text)):
            limits = None
        part.append(Column(headings[column], limits, [view.cells.get((row, column)) for row in rows]))
    for position, row in enumerate(rows, 1):
        number = None if numbering is None else view.cells.get((row, numbering))
        table.numbers.append(number.text.rstrip(".") if number else str(position))
        own = (cell for cell in view.rows[row].values() if view.home(cell)[0] == row)
        table.firsts.append(next(own, next(iter(view.rows[row].values()))))
    return table


def _texts(view: View, row: int) -> list[str]:
    return [cell.text for cell in view.rows[row].values()]


def _policy_and_numbering(view: View, headings: dict[int, Cell], body: list[int]) -> tuple[str | None, int | None]:
    column, corner = next(iter(headings.items()))

    def numbers_rules(at: int, may_be_empty: bool) -> bool:
        cells = [cell for row in body if len(set(view.rows[row].values())) > 1 and (cell := view.cells.get((row, at)))]
        cells = [cell for cell in dict.fromkeys(cells) if cell is not corner]
        numbers = [cell.text for cell in cells if marks.is_rule_number(cell)]
        counts = 2 * len(numbers) > len(cells) and len(set(numbers)) >= 0.8 * len(numbers) and "0" not in numbers
        return counts or (may_be_empty and not cells)

    # DMN puts the policy of a table with a rule in each column last, beside the rules' numbers.
    last = max(headings)
    if view.is_transposed and (policy := marks.policy_in(headings[last].text)) and _counts(view, body, last):
        return policy, last
    labels = [cell.text for row in body if (cell := view.cells.get((row, column)))]
    lettered = any(len(cell.text) == 1 for cell in headings.values() if cell is not corner)
    names_rules = not lettered and len(set(labels)) == len(labels) and all(text[0].isalpha() for text in labels)
    if (policy := marks.policy_in(corner.text)) and (names_rules or numbers_rules(column, may_be_empty=True)):
        return policy, column
    if marks.heads_numbering(corner) and (len(headings) > 2 or numbers_rules(column, may_be_empty=False)):
        return None, column
    return None, column - 1 if numbers_rules(column - 1, may_be_empty=False) else None


def _counts(view: View, body: list[int], column: int) -> list[Cell]:
    """The column's rule numbers, if it has nothing but 1, 2, 3 or R1, R2, R3 in order."""
    cells = [cell for row in body if (cell := view.cells.get((row, column))) and view.home(cell) == (row, column)]
    numbers = [re.sub(r"\D", "", cell.text).lstrip("0") for cell in cells if marks.is_rule_number(cell)]
    return cells if numbers == [str(count) for count in range(1, len(cells) + 1)] else []


def _only_counts(view: View, body: list[int], inputs: list[int]) -> bool:
    """Whether the first input is a numbering under a heading in any language: it would leave the others no work."""
    cells = _counts(view, body, inputs[0]) if inputs else []
    return len(cells) == len(body) > 2 and len(inputs) > (1 if cells[0].number is None else 2)


def _conclusion_span(
    view: View, heading: int, headings: dict[int, Cell], first_rule: int, named: tuple[str, ...], remarks: list[str]
) -> tuple[int, int]:
    """The positions of the first conclusion and of the first annotation among the headings."""
    columns, cells = list(headings), list(headings.values())
    wanted = set(map(fold_name, named))
    if picked := [at for at, cell in enumerate(cells) if fold_name(cell.text) in wanted]:
        return picked[0], picked[-1] + 1
    borders = [
        at + 1
        for at in range(len(columns) - 1)
        if any(view.double_after(row, c) for row in (heading, first_rule) for c in range(columns[at], columns[at + 1]))
    ]
    if len(borders) in (1, 2):
        return borders[0], borders[1] if len(borders) == 2 else len(cells)
    end = len(cells)
    bands = [view.cells.get((heading - 1, column), cell) for column, cell in headings.items()]
    while end > 2 and (marks.heads_annotations(cells[end - 1]) or marks.heads_annotations(bands[end - 1])):
        end -= 1
    for at in range(1, end):
        if bands[at] is not cells[at] and marks.heads_conclusions(bands[at]):
            return at, end
    last = "the last column" if end == len(cells) else "the last column before the annotations"
    remarks.append(
        f"no double border marks the conclusions, so {last}, '{cells[end - 1].text}', is the only one. "
        "For others, pass --conclusion HEADING for each."
    )
    return end - 1, end


def _lists_allowed(view: View, body: list[int], columns: list[int], outputs: list[int], numbering: int | None) -> bool:
    """Whether the first row under the headings says what each column allows."""
    if len(body) < 2:
        return False
    row, following = body[:2]
    own = {at: cell for at in columns if (cell := view.cells.get((row, at))) and view.home(cell)[0] == row}
    if all(_TYPE.fullmatch(cell.text) for cell in own.values()):
        return True
    if numbering is not None and (after := view.cells.get((following, numbering))) and marks.is_rule_number(after):
        number = view.cells.get((row, numbering))
        if number and marks.is_rule_number(number):
            return False
        if number is None or view.home(number)[0] < row:
            given = [at for at, cell in own.items() if not is_any(cell)]
            return bool(given) and all(_is_several(own[at]) for at in given if at in outputs)
    if not all(is_any(cell) or _is_several(cell) for cell in own.values()):
        return False
    if all(view.transposed.double_after(at, row) for at in columns):
        return True
    listed = [(at, own[at]) for at in outputs if at in own and not is_any(own[at])]
    return all(is_test(cell) or _covers(view, cell, at, body[1:]) for at, cell in listed)


def _is_several(cell: Cell) -> bool:
    try:
        entry = entry_in(cell)
    except BadValue:
        return False
    return entry.orders or len(entry.alternatives) > 1 or "," in cell.text


def _covers(view: View, cell: Cell, column: int, rows: list[int]) -> bool:
    values = {fold(term.text) for _, term in entry_in(cell).tests}
    below = [fold(found.text.strip('"')) for row in rows if (found := view.cells.get((row, column)))]
    return len(values) > 1 and 2 * sum(text in values for text in below) >= len(below)


def _rule_rows(
    table: Table, heading: int, body: list[int], columns: list[int], outputs: list[int], numbering: int | None
) -> list[int]:
    view = table.view
    rules: list[int] = []
    headed = {*columns, numbering}
    spaced = ended = False
    for previous, row in zip([heading, *body], body, strict=False):
        cells = view.rows[row]
        inside = list(dict.fromkeys(cells[column] for column in columns if column in cells))
        number = cells.get(-1 if numbering is None else numbering)
        numbered = number is not None and (marks.is_rule_number(number) or (number not in inside and len(inside) > 1))
        concludes = not all(is_nothing(cells.get(column)) for column in outputs)
        parted = row > previous + 1 and bool(rules)
        ended |= parted
        banner = len(inside) == 1 and len(cells) > 1 and not numbered and view.home(inside[0])[1] < outputs[0]
        total = any(names_total(cell.text) for cell in list(cells.values())[:1]) and row == body[-1] and not numbered
        stray = parted and not spaced and not numbered and len(inside) == 1 and not is_any(inside[0])
        units = numbering is not None and not (rules or numbered) and all(is_any(cells.get(at)) for at in columns[:-1])
        if concludes and not (banner or total or stray or units):
            spaced, ended = spaced or parted, False
            rules.append(row)
            for column, cell in cells.items():
                if column not in headed and view.home(cell)[1] == column:
                    if columns[0] < column < columns[-1]:
                        table.faults.append((cell, "this cell's column has no heading"))
                    else:
                        table.notes.append(cell)
        elif inside and not (concludes or ended) and (numbered or len(inside) > 1 or is_test(inside[0])):
            table.faults.append((inside[-1], "this rule concludes nothing"))
        else:
            table.notes += [cell for cell in dict.fromkeys(cells.values()) if inside or not numbered]
    return rules
