"""Which of a table's columns are inputs, conclusions and annotations, and whether it shows that it holds rules."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from kbshell.sheets.decision import captions
from kbshell.sheets.decision.captions import Role, all_are, role_of
from kbshell.sheets.decision.entries import CLOCK, is_any, is_otherwise, is_test
from kbshell.sheets.decision.layout import Column, Layout, Sign
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell
from kbshell.values.dates import readings as date_readings
from kbshell.values.names import fold_name

TOTALS = "a line of totals"

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ARROW = re.compile(r"^(?:->|→) ?(?=.)")
_DASHED = re.compile(r"([\d.,]+)[-–]([\d.,]+)")
_LONGEST_WITH_REPEATS = 30


class Marks(NamedTuple):
    """By position: the roles that captions give, the columns that follow a double border, and the labels above."""

    said: dict[int, Role]
    borders: list[int]
    labels: dict[int, Cell]
    is_numbered: bool


def with_columns(layout: Layout, columns: dict[int, Column], marks: Marks, options: Options) -> Layout | None:
    layout, columns = _with_ends_joined(layout, columns, marks)
    arrowed = {at: replace(it, name=name) for at, it in columns.items() if (name := _ARROW.sub("", it.name)) != it.name}
    columns |= arrowed
    roles = _named(columns, options.conclusions or [it.name for it in arrowed.values()]) or _marked(columns, marks)
    if is_guess := not roles:
        columns = {at: column for at, column in columns.items() if any(column.cells) or at < max(columns)}
        roles = _guessed(columns)
    inputs, conclusions, annotations = (
        tuple(column for at, column in columns.items() if roles[at] is role)
        for role in (Role.INPUT, Role.CONCLUSION, Role.ANNOTATION)
    )
    if not conclusions or (is_guess and not inputs):
        return None
    conclusions = tuple(replace(column, ticked=_is_ticked(column)) for column in conclusions)
    layout = replace(layout, inputs=inputs, conclusions=conclusions, annotations=annotations)
    if not marks.is_numbered:
        layout = _without_counter(layout)
    is_captioned = arrowed or Role.INPUT in marks.said.values()
    layout = replace(layout, sign=max(layout.sign, Sign.MARKS if is_captioned else _sign(layout)))
    faults = [*layout.faults, *_unclear_cells(layout)]
    if not is_guess:
        return replace(layout, faults=tuple(faults))
    faults += _unclear_roles(layout, list(columns), marks.is_numbered)
    last = "the last column before the annotations" if annotations else "the last column"
    names = ", ".join(f"'{column.name}'" for column in conclusions)
    which = f"{last}, {names}, is the only one" if len(conclusions) == 1 else f"they are {names}"
    guess = f"no double border marks the conclusions, so {which}. For others, pass --conclusion HEADING for each."
    return replace(layout, assumptions=(*layout.assumptions, guess), faults=tuple(faults))


def _named(columns: dict[int, Column], names: Sequence[str]) -> dict[int, Role]:
    wanted = set(map(fold_name, names))
    picked = [at for at, column in columns.items() if fold_name(column.name) in wanted]
    if not picked:
        return {}
    notes = [at for at in columns if at > picked[-1] and picked[0] > min(columns) and not _has_tests(columns[at])]
    return {
        at: Role.CONCLUSION if at in picked else Role.ANNOTATION if at in notes else _by_heading(columns[at])
        for at in columns
    }


def _by_heading(column: Column) -> Role:
    return Role.ANNOTATION if role_of(column.heading) is Role.ANNOTATION and not _has_tests(column) else Role.INPUT


def _marked(columns: dict[int, Column], marks: Marks) -> dict[int, Role]:
    starts = {at: role for at, role in marks.said.items() if role is not Role.SAME}
    if Role.CONCLUSION not in starts.values():
        borders = list(marks.borders)
        if len(borders) > 1 and borders[0] == min(columns) and len(columns[borders[0]].cells) > 1:
            del borders[0]
        if len(borders) not in (1, 2) or (borders == [min(columns)] and any(map(_has_tests, columns.values()))):
            return {}
        starts = dict(zip(borders, (Role.CONCLUSION, Role.ANNOTATION), strict=False))
    roles: dict[int, Role] = {
        at: starts.get(max((each for each in starts if each <= at), default=-1), Role.INPUT) for at in columns
    }
    last = max(columns)
    if roles.get(last - 1) is Role.CONCLUSION and last not in starts and _by_heading(columns[last]) is Role.ANNOTATION:
        roles[last] = Role.ANNOTATION
    return roles


def _guessed(columns: dict[int, Column]) -> dict[int, Role]:
    """The last column, and those before it that are ticked, headed as conclusions, or full where it is sparse."""
    roles = {at: _by_heading(column) for at, column in columns.items()}
    places = [at for at in columns if roles[at] is Role.INPUT]
    if len(places) < 2 or _has_tests(columns[places[-1]]):
        places += [at for at in columns if at > max(places, default=-1)][:1]
    conclusions = places[-1:]
    for at in reversed(places[1:-1]):
        column, rules = columns[at], zip(*(columns[each].cells for each in conclusions), strict=True)
        count, before = len(column.cells), [columns[each] for each in places if each < at]
        is_sparse = 3 * sum(not any(cells) for cells in rules) >= count and not _is_ticked(columns[places[-1]])
        is_needed = is_sparse and _is_plain(column) and _count_distinct(before) == count
        if not (is_needed or _is_ticked(column) or role_of(column.heading) is Role.CONCLUSION):
            break
        conclusions.append(at)
    return roles | dict.fromkeys(conclusions, Role.CONCLUSION)


def _has_tests(column: Column) -> bool:
    return bool(column.operators) or any(is_test(cell) or is_otherwise(cell) for cell in column.cells if cell)


def _is_plain(column: Column) -> bool:
    return not _has_tests(column) and not any(map(is_any, column.cells))


def _is_ticked(column: Column) -> bool:
    ticks = [cell for cell in column.cells if not is_any(cell)]
    return all_are(captions.TICK, ticks) and len(ticks) < len(column.cells)


def _count_distinct(columns: Sequence[Column]) -> int:
    """How many different rules the columns make."""
    return len(set(zip(*([cell and cell.text for cell in column.cells] for column in columns), strict=True)))


def _sign(layout: Layout) -> Sign:
    """Data may hold a `< 5` or a column of ages too, but little else of the kind, and it has repeats or totals."""
    cells = [cell for column in layout.inputs for cell in column.cells]
    count = len(layout.starts)
    if count > _LONGEST_WITH_REPEATS and _count_distinct(layout.inputs) < 0.95 * count:
        return Sign.NONE
    if any(reason == TOTALS for _, reason in layout.skipped) and len(layout.inputs) < 2:
        return Sign.NONE
    speaks_of_rules = any(re.match(rf"(?:r|{captions.RULE})\W*\d*$", cell.text, re.I) for cell in layout.frame)
    if speaks_of_rules and all_are(captions.YES_OR_NO, (cell for cell in cells if not is_any(cell))):
        return Sign.TESTS
    tested = sum(map(_is_mostly_tests, layout.inputs))
    open_cells = sum(is_any(cell) for column in layout.inputs if not _is_mostly_tests(column) for cell in column.cells)
    says_so = any(is_otherwise(cell) or (cell and is_any(cell) and cell.text.isalpha()) for cell in cells)
    has_fallback = count > 1 and all(is_any(column.cells[-1]) and column.cells[-1] for column in layout.inputs)
    is_ruled = tested and 3 * (tested * count + open_cells) >= len(cells)
    return Sign.TESTS if is_ruled or ((says_so or has_fallback) and count <= _LONGEST_WITH_REPEATS) else Sign.NONE


def _is_mostly_tests(column: Column) -> bool:
    cells = [cell for cell in column.cells if cell and not is_any(cell)]
    tests = [cell for cell in cells if is_test(cell)]
    dashed = [found for cell in tests if (found := _DASHED.fullmatch(cell.text))]
    if dashed and len(dashed) == len(tests):  # Telephone numbers and scores look the same, but do not adjoin.
        starts, ends = ({int(re.sub(r"\D", "", each[side]) or 0) for each in dashed} for side in (1, 2))
        return starts != ends and 2 * sum(end in starts or end + 1 in starts for end in ends) >= len(ends)
    return bool(column.operators) or (bool(tests) and 3 * len(tests) >= len(cells))


def _without_counter(layout: Layout) -> Layout:
    """A first input of 1, 2, 3 or R1, R2, R3 is a numbering, whatever its heading, if it leaves the others no work."""
    if len(layout.inputs) < 2 or len(layout.starts) < 3 or not all_are(captions.RULE_NUMBER, layout.inputs[0].cells):
        return layout
    first, *others = layout.inputs
    cells = [cell for cell in first.cells if cell]
    counts = [int(re.findall(r"\d+", cell.text)[0]) for cell in cells] == list(range(1, len(layout.starts) + 1))
    if not counts or first.operators or (cells[0].number and len(others) < 2) or _count_distinct(others) < len(cells):
        return layout
    return replace(
        layout,
        inputs=tuple(others),
        frame=(*layout.frame, *cells),
        assumptions=(
            *layout.assumptions,
            f"'{first.name}' only numbers the rules. If it is an input, put a column headed # before it.",
        ),
    )


def _unclear_roles(layout: Layout, places: list[int], is_numbered: bool) -> Iterator[tuple[Cell, str]]:
    """A column of plain values that the rules do not need could as well be a conclusion, or name the rules."""
    count, inputs = len(layout.starts), layout.inputs
    if layout.conclusions[-1].ticked:
        return
    for at, start in enumerate(layout.starts):
        if not any(column.cells[at] for column in layout.conclusions):
            yield start, "this rule concludes nothing: write - if it should not, or pass --conclusion HEADING"
    if not layout.sign or len(inputs) < 2 or count < 2:
        return
    has_dashes = _has_dashes(layout)

    def is_input(column: Column) -> bool:
        is_open = any(is_any(cell) and (cell or not has_dashes) for cell in column.cells)
        return is_open or _has_tests(column) or role_of(column.heading) is Role.INPUT

    def is_idle(column: Column, others: Sequence[Column]) -> bool:
        return not is_input(column) and (follows_a_gap or _count_distinct(others) == count)

    first, last, advice = inputs[0], inputs[-1], "pass --conclusion HEADING for each conclusion"
    if_data = "; if the table is data, use kbshell learn" if layout.sign is Sign.TESTS else ""
    follows_a_gap = (
        len(places) > 3 and places[-2] - places[0] > len(places) - 2 and not any(it.operators for it in inputs)
    )
    is_so_headed = role_of(first.heading) is Role.CONCLUSION and is_idle(first, inputs[1:])
    names_each_row = _count_distinct([first]) == count > 2 and not is_input(first)
    if is_idle(last, inputs[:-1]):
        if not is_numbered and all(cell and cell.number is not None for cell in last.cells):
            advice += f", or if this is a crosstab, name both sides in its corner, as in '{first.name} \\ Zone'"
        yield last.heading, f"'{last.name}' could be an input or a conclusion: {advice}{if_data}"
    elif not layout.policy and (names_each_row or is_so_headed):
        parts = "an input, a conclusion or the rules' names"
        yield first.heading, f"'{first.name}' could be {parts}: head it Rule, or {advice}{if_data}"


def _has_dashes(layout: Layout) -> bool:
    return any(cell and is_any(cell) for column in layout.inputs for cell in column.cells)


def _unclear_cells(layout: Layout) -> Iterator[tuple[Cell, str]]:
    for column in layout.inputs:
        if re.fullmatch(r"[A-Z]\w+ called \w+", column.name):
            yield column.heading, "this cDMN column ranges over many things, which a table cannot yet do"
        cells = [cell for cell in column.cells if cell and not is_any(cell)]
        others = [cell for cell in cells if not captions.YES_OR_NO.fullmatch(cell.text)]
        if all_are(captions.TICK, others):
            yield others[0], "a cross among conditions could mean yes or anything: write yes, or -"
        is_limit = any(end.search(_WORD_BREAK.sub(" ", column.name)) for end in captions.LIMITS)
        if is_limit and cells and not column.operators and all(map(_is_end, cells)):
            yield column.heading, f"'{column.name}' looks like a limit: put a sign in its cells, as in >= 18, or = 18"
    for left, right in pairwise(layout.columns):
        for cell in (one for one, other in zip(left.cells, right.cells, strict=True) if one is other):
            if cell and not is_any(cell) and left.name != right.name and not (left.ticked and right.ticked):
                yield cell, f"this cell is merged across '{left.name}' and '{right.name}': give each its own"
    if (at := _ditto(layout)) is not None:
        doubt = f"an empty cell under '{layout.inputs[0].name}' could mean anything or the same as above"
        yield layout.starts[at], f"{doubt}: write - or the value"
    if layout.skipped and 0 < _count_distinct(layout.inputs) < len(layout.starts):
        yield layout.skipped[0][0][0], "rules repeat under lines such as this one: make it an input's value"


def _ditto(layout: Layout) -> int | None:
    """The first rule with an empty first input, if that column names each value once and has gaps between them."""
    if len(layout.inputs) < 2 or layout.dialect != Layout.dialect or layout.inputs[0].operators:
        return None
    first, second, *_ = layout.inputs
    values = {at: cell for at, cell in enumerate(first.cells) if cell and not is_any(cell)}
    is_written_once = 0 in values and len({cell.text for cell in values.values()}) == len(values)
    has_gaps = is_written_once and not all(first.cells[: max(values)])
    return first.cells.index(None) if has_gaps and (all(second.cells) or _has_dashes(layout)) else None


def _with_ends_joined(layout: Layout, columns: dict[int, Column], marks: Marks) -> tuple[Layout, dict[int, Column]]:
    """Makes each pair such as `Age from` and `Age to` two tests of one input."""
    columns = dict(columns)
    for at in list(columns)[:-2]:
        name = _quantity(columns[at], captions.LOWER_END)
        uppers = (each for each in list(columns)[:-1] if name is not None and each != at)
        wanted = {each: (fold_name(name or "?"), "" if each == at + 1 else "?") for each in uppers}
        upper = next(
            (each for each, names in wanted.items() if _folded(_quantity(columns[each], captions.UPPER_END)) in names),
            None,
        )
        if upper is None or not any(map(_is_end, filter(None, (*columns[at].cells, *columns[upper].cells)))):
            continue
        low, high = columns[at], columns[upper]
        over = marks.labels.get(at)
        name = name or (over.text if over and marks.labels.get(upper, over) is over and not role_of(over) else "")
        both, way_out = f"'{low.name}' and '{high.name}'", "If they are separate inputs, reword their headings."
        if not name:
            fault = f"{both} look like the ends of a range: name its quantity, as in 'Age from' and 'Age to'. {way_out}"
            layout = replace(layout, faults=(*layout.faults, (low.heading, fault)))
        for place, column, operator in ((at, low, ">="), (upper, high, "to")):
            operators = tuple("" if cell and cell.text[0] in "<>≤≥" else operator for cell in column.cells)
            cells = (
                replace(it, raw="-", text="-") if it and captions.NO_END.fullmatch(it.text) else it
                for it in column.cells
            )
            columns[place] = replace(column, name=name or low.name, cells=tuple(cells), operators=operators)
        joined = f"{both} are the ends of one range of '{name}', both included. {way_out}"
        layout = replace(layout, assumptions=(*layout.assumptions, joined))
    return layout, columns


def _folded(name: str | None) -> str | None:
    return name and fold_name(name)


def _quantity(column: Column, end: re.Pattern[str]) -> str | None:
    """What the heading says beside its word for this end, if it has one."""
    for text in (column.name, _WORD_BREAK.sub(" ", column.name)):
        if end.search(text) and not column.operators:
            return " ".join(end.sub("", text, count=1).replace("()", "").split()).replace(" ,", ",").strip(" _,:-")
    return None


def _is_end(cell: Cell) -> bool:
    return cell.number is not None or bool(date_readings(cell.text) or re.fullmatch(CLOCK, cell.text, re.I))
