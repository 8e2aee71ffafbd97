"""Telling one table's parts apart: title, policy, captions, headings, types, rule numbers, rules and notes."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from kbshell.sheets.decision import captions, roles
from kbshell.sheets.decision.captions import Role, all_are, policy_in, role_of
from kbshell.sheets.decision.entries import is_any, is_test
from kbshell.sheets.decision.layout import Column, Layout, Sign
from kbshell.sheets.expert.captions import names_total
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell, View
from kbshell.values.numbers import UNIT

SAMPLED = 6
_MOST_ABOVE = 40
_MOST_TURNED = 300
_NOTHING_KNOWN = Layout(sign=Sign.NONE)
_QUOTED_OR_BOOLEAN = re.compile(rf'".*"|{captions.YES_OR_NO.pattern}', re.IGNORECASE)


def layout_of(view: View, options: Options, known: Layout = _NOTHING_KNOWN) -> Layout | None:
    """The table in this part of a sheet, whichever way round it shows more marks. `known` is what its dialect says."""
    rows = list(view.rows)
    wide = [row for row in rows if len(view.line(row)) > 1 and captions.stated_policy(view.line(row)) is None]
    if not wide:
        return None
    views = [view] if options.rules_in != "columns" else []
    if options.rules_in != "rows" and len(wide) < _MOST_TURNED:
        views.append(view.only(lambda row, _: wide[0] <= row <= wide[-1]).transposed)
    found = [layout for each in views if (layout := _Parts(each, options, known).layout())]
    layout = max(found, key=_likelihood, default=None)
    return layout and _with_preamble(layout, view)


def _likelihood(layout: Layout) -> tuple[int, int]:
    tests = sum(is_test(cell) for column in layout.conclusions for cell in column.cells if cell)
    repeats = len(layout.columns) - len({column.name for column in layout.columns}) if not layout.sign else 0
    return layout.sign, -tests - repeats - bool(layout.faults)


def _with_preamble(layout: Layout, view: View) -> Layout:
    """Adds the title and the hit policy from the lines around the table."""
    taken = {*layout.frame, *layout.preamble, *layout.cells}
    top = min(cell.row for cell in layout.frame)
    for row in view.rows:
        line = view.line(row)
        if len(line) > 3 or not taken.isdisjoint(line):
            continue
        stated = captions.stated_policy(line)
        policy = policy_in(stated or line[-1].text) if stated is not None or (row < top and len(line) < 3) else None
        if stated is not None and (policy is None or layout.policy not in (None, policy)):
            reason = f"the table's own hit policy is {layout.policy}" if policy else f"'{stated}' is no hit policy"
            layout = replace(layout, faults=(*layout.faults, (line[-1], reason)))
        elif policy and layout.policy in (None, policy):
            layout = replace(layout, policy=policy, sign=Sign.MARKS, preamble=(*layout.preamble, *line))
        elif row < top and len(line) == 1 and not layout.title and _is_word(line[0]):
            layout = replace(layout, title=line[0].text, preamble=(*layout.preamble, *line))
    return layout


def _is_word(cell: Cell) -> bool:
    return isinstance(cell.raw, str) and any(map(str.isalpha, cell.text)) and not (is_test(cell) or is_any(cell))


def is_headings(view: View, row: int) -> bool:
    first, *rest = view.line(row)
    if not rest or captions.RULE_NUMBER.fullmatch(first.text) or all_are(captions.RULE_NUMBER, rest):
        return False
    if all(captions.type_name(cell) in captions.TYPES for cell in rest) and (len(rest) > 1 or rest[0].text.islower()):
        return False
    if any(map(is_any, rest)) or all(
        captions.YES_OR_NO.fullmatch(it.text) or captions.TICK.fullmatch(it.text) for it in rest
    ):
        return False
    named = (isinstance(cell.raw, str) and (cell.text[0].isalpha() or _is_word(cell)) for cell in (first, *rest))
    return (next(named) or first.text[0] in "#№") and all(named)


def contrasts(view: View, row: int, others: list[int]) -> bool:
    """Whether the row has a plain word in a column where the other rows have none."""

    def is_plain(cell: Cell) -> bool:
        return _is_word(cell) and not _QUOTED_OR_BOOLEAN.fullmatch(cell.text)

    columns = (view.under(column, others) for column, cell in view.rows[row].items() if is_plain(cell))
    return any(not all(map(is_any, cells)) and not any(map(is_plain, cells)) for cells in columns)


def has_corner(view: View, row: int, below: list[int]) -> bool:
    """Whether the row starts with a hit policy. `A` or `Priority` may also head an input."""
    (column, corner), *rest = view.rows[row].items()
    letters = {ord(cell.text) for cell in view.line(row)[:2] if len(cell.text) == 1}
    if not rest or not policy_in(corner.text) or corner.text == "Priority" or min(letters, default=0) + 1 in letters:
        return False
    labels = [
        cell for cell in view.under(column, below) if cell is not corner and len(view.line(view.home(cell)[0])) > 1
    ]
    numbers = [cell for cell in labels if captions.RULE_NUMBER.fullmatch(cell.text)]
    if numbers[:1] == labels[:1] or 2 * len(numbers) > len(labels):
        return True
    others = [cell for each in below for cell in view.line(each)[1:]]
    is_ruled = any(is_test(cell) or is_any(cell) for cell in others) or all(cell.text[-1].isdigit() for cell in labels)
    return len(corner.text) < 3 and is_ruled and len({cell.text for cell in labels if _is_word(cell)}) == len(labels)


def is_captions(view: View, row: int, below: list[int]) -> bool:
    """Whether a row such as `When, And, Then` stands over the headings. `If` and `Then` may also be the headings."""
    first, *rest = line = view.line(row)
    leads = first.text == "RuleTable" or captions.NUMBERING.fullmatch(first.text) or policy_in(first.text)
    if not below or not rest or not all(map(role_of, rest)) or not (leads or role_of(first)):
        return False
    repeats = len({cell.text for cell in line}) < len(view.rows[row])
    unnumbered = min(view.rows[below[0]]) > min(view.rows[below[-1]]) or has_corner(view, below[0], below[1:])
    numbered = len(line) < len(view.rows[below[0]])
    return is_headings(view, below[0]) and (repeats or unnumbered or numbered or contrasts(view, below[0], below[1:]))


class _Parts:
    """One table with a rule in each row of the view."""

    def __init__(self, view: View, options: Options, known: Layout) -> None:
        self._view, self._options = view, options
        self._known = known
        self._policy = self._known.policy
        self._frame: list[Cell] = []
        self._skipped: list[tuple[tuple[Cell, ...], str]] = []
        self._faults: list[tuple[Cell, str]] = []
        self._band: dict[int, Cell] = {}
        self._headings: dict[int, Cell] = {}
        self._numbering: list[int] = []
        self._row = 0
        self._body: list[int] = []

    def layout(self) -> Layout | None:
        view = self._view
        if not self._find_headings():
            return None
        self._find_unheaded_conclusion()
        self._find_numbering()
        stubs = self._stubs()
        headed = {at: cell for at, cell in self._headings.items() if at not in {*self._numbering, *stubs}}
        columns = {at: Column(self._name(at), cell, ()) for at, cell in headed.items()}
        while columns and len(self._body) > 1 and self._describes(self._body[0], columns):
            self._frame += view.line(self._body.pop(0))
        rows = self._rule_rows(list(columns)) if columns else []
        if not rows:
            return None
        is_settled = self._numbering or self._options.conclusions
        if all(map(role_of, headed.values())) and is_headings(view, rows[0]) and not is_settled:
            advice = "delete the line above if so, and otherwise pass --conclusion HEADING"
            self._faults.append((view.line(rows[0])[0], f"this line could be the headings: {advice}"))
        columns = self._filled(columns, rows)
        gaps = [at for at in columns if at > min(columns) and at - 1 not in view.transposed.rows]
        if gaps and view.is_transposed and not (self._numbering or stubs):
            message = "the empty row above could part two tables: delete it, or pass --cells"
            self._faults.append((columns[gaps[0]].heading, message))
        self._frame += (cell for at in self._numbering for cell in view.under(at, rows))
        layout = replace(
            self._known,
            sign=Sign.MARKS if self._policy else self._known.sign,
            rules_in="columns" if view.is_transposed else "rows",
            policy=self._policy,
            starts=tuple(min(view.line(row), key=lambda cell: view.home(cell)[0] != row) for row in rows),
            frame=(*self._frame, *self._headings.values()),
            preamble=(*self._known.preamble, *self._band.values()),
            skipped=tuple(self._skipped),
            faults=tuple(self._faults),
        )
        said = stubs or {at: role for at, cell in self._band.items() if (role := role_of(cell))}
        marks = roles.Marks(said, self._borders(list(columns), rows[0]), self._band, bool(self._numbering))
        return roles.with_columns(layout, columns, marks, self._options)

    def _find_unheaded_conclusion(self) -> None:
        """DMN lets a table's only conclusion go by the table's name."""
        view, last = self._view, max(self._headings)
        title, is_filled = view.title_above(self._row), all((row, last + 1) in view.cells for row in self._body)
        if title and is_filled and view.double_after(self._body[0], last):
            self._headings[last + 1] = title

    def _stubs(self) -> dict[int, Role]:
        """Where the rules are columns, captions such as `Actions` may stand among the headings, with no cells."""
        return {
            at: role
            for at, cell in self._headings.items()
            if self._view.is_transposed and (role := role_of(cell)) in (Role.INPUT, Role.CONCLUSION)
            if at in self._numbering or all(each is cell for each in self._view.under(at, self._body))
        }

    def _name(self, column: int) -> str:
        """A heading that repeats takes the label above it, as `Age` does under `Driver` and `Car`."""
        text = self._headings[column].text
        label = self._band.get(max((at for at in self._band if at <= column), default=-1))
        repeats = sum(cell.text == text for cell in self._headings.values()) > 1
        return f"{label.text} {text}" if label and repeats and not role_of(label) and label.text != text else text

    def _borders(self, columns: list[int], first_rule: int) -> list[int]:
        return [
            after
            for before, after in pairwise([*self._numbering[:1], *columns])
            if any(self._view.double_after(row, at) for row in (self._row, first_rule) for at in range(before, after))
        ]

    def _find_headings(self) -> bool:
        view = self._view
        rows = [row for row in view.rows if len(view.line(row)) > 1]
        for at, row in enumerate(rows[:_MOST_ABOVE]):
            line, below = view.line(row), rows[at + 1 : at + 1 + SAMPLED]
            counts = Counter(column for each in below for column in view.rows[each])
            used = {column for column, count in counts.items() if 2 * count >= len(below)}
            if captions.stated_policy(line) is not None:
                continue
            if not (self._band or self._known.has_captions or is_headings(view, row)):
                if len(line) >= len(used) and not any(map(captions.stated_policy, map(view.line, below))):
                    break
            elif not self._band and (
                self._known.has_captions or is_captions(view, row, below) or self._is_upper_row(row, below)
            ):
                self._band = view.rows[row]
            elif self._band or has_corner(view, row, below) or self._heads(row, below, used):
                upper = {at: cell for at, cell in self._band.items() if cell.text != "RuleTable" and not role_of(cell)}
                headings = dict(sorted((upper | view.rows[row]).items()))
                self._headings = {at: cell for at, cell in headings.items() if headings.get(at - 1) is not cell}
                self._row, self._body = row, [each for each in view.rows if each > row]
                return bool(self._body)
        return False

    def _is_upper_row(self, row: int, below: list[int]) -> bool:
        """Whether the row groups the headings under it, as one wide label does the names of several conclusions."""
        view = self._view
        if below[:1] != [row + 1] or not is_headings(view, row + 1):
            return False
        lower = view.rows[row + 1]
        for (left, cell), (right, same) in pairwise(view.rows[row].items()):
            if cell is same and left in lower and lower.get(right, lower[left]) is not lower[left]:
                return lower[left].text.casefold() not in captions.OPERATORS
        is_wider = not lower.keys() <= view.rows[row].keys() and contrasts(view, row + 1, below[1:])
        return is_wider and len(view.rows[row]) > 2 and not has_corner(view, row, below)

    def _heads(self, row: int, below: list[int], used: set[int]) -> bool:
        """Whether these words are headings, and not something said of the table, such as its name and author."""
        view, own = self._view, self._view.rows[row].keys()
        if below and is_headings(view, below[0]):
            if has_corner(view, below[0], below[1:]) or is_captions(view, below[0], below[1:]):
                return False
            if len(own) == 2 and (policy_in(view.line(row)[1].text) or captions.stated_policy(view.line(below[0]))):
                return False
            if len(view.rows[below[0]]) > len(own) and contrasts(view, below[0], below[1:]):
                return False
        return 2 * len(used & own) >= len(used) and 3 * len(own) >= len(used)

    def _find_numbering(self) -> None:
        view, body = self._view, [row for row in self._body if len(self._view.line(row)) > 1]
        (first, corner), last = next(iter(self._headings.items())), max(self._headings)

        def numbers_rules(column: int) -> bool:
            cells = [cell for cell in view.under(column, body) if cell is not corner and not policy_in(cell.text)]
            texts = [cell.text for cell in cells if not captions.NUMBERING.fullmatch(cell.text)]
            numbers = set(filter(captions.RULE_NUMBER.fullmatch, texts))
            return bool(cells) and 4 * len(numbers) >= 3 * len(texts) and "0" not in numbers

        self._numbering = [column for column in (first - 2, first - 1) if numbers_rules(column)]
        if view.is_transposed and policy_in(self._headings[last].text) and numbers_rules(last):
            self._policy = policy_in(self._headings[last].text)  # DMN puts it there, beside the rules' numbers.
            self._numbering.append(last)
        elif has_corner(view, next(row for row in view.rows if corner in view.line(row)), body[:SAMPLED]):
            self._policy = policy_in(corner.text)
            self._numbering.append(first)
        elif captions.NUMBERING.fullmatch(corner.text) and (len(self._headings) > 2 or numbers_rules(first)):
            self._numbering.append(first)
        elif view.is_transposed and numbers_rules(first) and (role_of(corner) or not view.under(first, body)[0].number):
            self._numbering.append(first)
            if first + 1 not in self._headings and numbers_rules(first + 1):
                self._numbering.append(first + 1)

    def _describes(self, row: int, columns: dict[int, Column]) -> bool:
        """Whether the row gives the columns' types, units, expressions or allowed values, which `columns` then have."""
        view, later = self._view, self._body[1 : 1 + SAMPLED]
        own = {at: cell for at in columns if (cell := view.cells.get((row, at))) and view.home(cell)[0] == row}
        number = [cell for at in self._numbering for cell in view.under(at, [row]) if view.home(cell)[0] == row]
        given = {at: cell for at, cell in own.items() if not is_any(cell)}
        below = (cell for at in given for cell in view.under(at, later))
        is_unnumbered = not number and any(view.under(at, later[:1]) for at in self._numbering)
        if all_are(captions.RULE_NUMBER, number) or not own:
            return False
        if given and all(captions.type_name(cell) in captions.TYPES for cell in own.values()):
            self._policy = (number and policy_in(number[0].text)) or self._policy
            columns |= {at: replace(columns[at], kind=captions.TYPES[captions.type_name(own[at])]) for at in own}
        elif all_are(captions.LANGUAGE, own.values()):
            scripts = (cell for cell in own.values() if cell.text.lower() not in ("expression", "feel", "juel"))
            self._faults += [(cell, f"this column is computed by a script, in {cell.text}") for cell in scripts]
            expressions = view.rows[self._body[1]]
            self._frame += view.line(self._body.pop(1))
            columns |= {at: replace(columns[at], alias=expressions[at].text) for at in own if at in expressions}
        elif all_are(UNIT, given.values()) and (is_unnumbered or not any(map(_is_word, below))):
            columns |= {at: replace(columns[at], unit=cell.text.strip("()[]")) for at, cell in given.items()}
        elif not number and self._lists_allowed(row, given, later):
            columns |= {at: replace(columns[at], allowed=cell) for at, cell in given.items()}
        else:
            return False
        return True

    def _lists_allowed(self, row: int, given: dict[int, Cell], later: list[int]) -> bool:
        view = self._view
        several = {at: cell for at, cell in given.items() if is_test(cell) or "," in cell.text}
        if self._numbering and view.under(self._numbering[-1], later[:1]):
            return max(given, default=None) in several
        if not given or len(several) < len(given):
            return False
        last = max(self._headings)
        values = {text.strip(' "').casefold() for text in given.get(last, given[max(given)]).text.split(",")}
        below = [cell.text.strip('"').casefold() in values for cell in view.under(last, later)]
        is_ruled_off = all(view.transposed.double_after(at, row) for at in given)
        return is_ruled_off or last not in given or is_test(given[last]) or 2 * sum(below) > len(below)

    def _rule_rows(self, columns: list[int]) -> list[int]:
        view, rules = self._view, list[int]()
        headings = [self._headings[at].text for at in columns]
        last_rule = max((row for row in self._body if len(view.line(row)) > 1), default=0)
        has_dashes = any(is_any(cell) for at in columns for cell in view.under(at, self._body))
        labels = {row: cell for row in self._body for at in self._numbering if (cell := view.cells.get((row, at)))}
        counted = {row for row, cell in labels.items() if captions.RULE_NUMBER.fullmatch(cell.text)}
        numbered = counted if min(labels, default=None) in counted else set(labels)
        for row in self._body:
            line = view.line(row)
            inside = [cell for at in range(columns[0], columns[-1] + 1) for cell in view.under(at, [row])]
            concludes = bool(inside) and view.home(inside[-1])[1] == columns[-1]
            parted = bool(rules) and row > rules[-1] + 1
            is_loose = row not in numbered and not any(map(is_test, inside))
            is_short = len(line) == 1 or (is_loose and parted and len(line) == 2)
            if [cell.text for cell in line if cell in inside] == headings:
                self._frame += line
            elif not inside or (is_short and not concludes and not is_test(line[0])):
                if all_are(captions.RULE_NUMBER, line):
                    self._frame += line
                elif len(line) == 1 and row < last_rule:
                    self._skipped.append((tuple(line), "a note among the rules"))
            elif names_total(line[0].text) and row == self._body[-1]:
                self._skipped.append((tuple(line), roles.TOTALS))
            else:
                rules.append(row)
                # Only a last rule, in a table that leaves its cells empty for anything, is surely a fallback.
                is_lone = len(inside) == 1 < len(columns) and (parted or has_dashes or row < last_rule)
                lacks_number = bool(numbered) and (len(inside) == 1 or parted)
                if is_loose and (is_lone or lacks_number) and self._known is _NOTHING_KNOWN:
                    message = "this line could be a rule or a note: fill in its other cells, or move it"
                    self._faults.append((line[0], message))
        return rules

    def _filled(self, columns: dict[int, Column], rows: list[int]) -> dict[int, Column]:
        """The columns with their cells. An operator may stand left of its value, under the same heading."""
        view, filled = self._view, dict[int, Column]()
        is_merged_on = view.cells.get((self._row, max(columns) + 1)) is columns[max(columns)].heading
        for at in range(min(columns), max(columns) + 2):
            cells = tuple(view.cells.get((row, at)) for row in rows)
            column, left = columns.get(at), filled.get(at - 1)
            if column:
                filled[at] = replace(column, cells=cells)
            elif left and any(cell.text.casefold() in captions.OPERATORS for cell in left.cells if cell):
                filled[at - 1] = self._with_operators(left, cells)
            elif at not in self._numbering and (at <= max(columns) or is_merged_on):
                stray = (cell for cell in cells if cell and view.home(cell)[1] == at)
                self._faults += [(cell, "this cell's column has no heading of its own") for cell in stray]
        return filled

    def _with_operators(self, column: Column, values: tuple[Cell | None, ...]) -> Column:
        self._frame += filter(None, column.cells)
        operators = []
        for cell, value in zip(column.cells, values, strict=True):
            text = "" if cell is None or cell is value or is_any(cell) else cell.text
            operators.append(captions.OPERATORS.get(text.casefold(), text))
            if cell and text and not value and text.casefold() not in captions.OPERATORS:
                self._faults.append((cell, "this cell should be an operator, with its value beside it"))
        return replace(column, cells=values, operators=tuple(operators))
