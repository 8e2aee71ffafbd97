"""Drools' spreadsheets. Under `RuleTable` come each column's kind, pattern, code and label, and then the rules."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from kbshell.sheets.decision.captions import OPERATORS
from kbshell.sheets.decision.layout import Aside, Column, Layout, refused
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell, View
from kbshell.values.names import fold_name

_MARK = re.compile(r"RuleTable\b ?(.*)", re.IGNORECASE)
_BINDING = r"(?:\$?\w+ ?: ?)?"
_PATTERN = re.compile(rf"{_BINDING}(?:[\w.]*\.|/)?(?!eval|not|exists)(\w+)(?: ?\((.*)\))?(?:\.\.\.)?")
_ARGUMENT = r'"?(?:[A-Z][\w.]*\.)?\$(?:param|\d)"?|"[^"$]*"|-?[\d.]+|true|false|null'
_CONSTRAINT = re.compile(
    rf"{_BINDING}(?:\$\w+\.|this\.)?(?!this\b)(?P<field>[a-zA-Z_][\w.]*?)(?P<getter>\(\))? ?"
    rf"(?:(?P<operator>[<>]=?|[=!]=|\.equals|(?<= )(?:not )?in\b) ?\(?(?P<value>{_ARGUMENT})?\)?)?"
)
_OUTSIDE_QUOTES = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_SETTER = re.compile(rf"(?:(\$?\w+)\.)?(?:set|apply)(\w+) ?\( ?({_ARGUMENT}) ?\)")
_BOOKKEEPING = re.compile(r"update ?\( ?\$?\w+ ?\)|modify ?\( ?(\$?\w+) ?\) ?\{|\}")
_HARMLESS = ("NAME", "METADATA", "NO-LOOP", "LOCK-ON-ACTIVE")
_HARMLESS_IF_ALIKE = ("AGENDA-GROUP", "RULEFLOW-GROUP", "PRIORITY")
_HEADER_ROWS = 5

_Field = tuple[str, str]
"""With the class that owns it."""


def tables_in(view: View, _: Options) -> Iterator[tuple[View, Layout | Aside]]:
    cells = dict.fromkeys(view.cells.values())
    # js-feel has the bare word too, but no RuleSet.
    has_set = any(cell.text.lower() == "ruleset" for cell in cells)
    marks = [cell for cell in cells if (found := _MARK.fullmatch(cell.text)) and (found[1] or has_set)]
    tables = [_Table(view, mark, [each.row for each in marks]) for mark in marks]
    # An action may not say whose field it sets, while a condition on that field does.
    owners = {name: owner for table in tables for (owner, name), _ in (*table.conclusions, *table.inputs) if owner}
    for table in tables:
        table.conclusions = [((owner or owners.get(name, ""), name), it) for (owner, name), it in table.conclusions]
    names = _names(tables)
    for table in tables:
        yield table.part, table.layout(names)
    if marks and (settings := view.only(lambda row, _: row < marks[0].row)).cells:
        yield settings, Aside(tuple(settings.filled), "the settings of a Drools RuleSet")


def _names(tables: list["_Table"]) -> dict[_Field, str]:
    """A field takes its label, unless it shares that, or has several in one table, as `Min age` and `Max age`."""
    labels: dict[_Field, str] = {}
    for table in tables:
        columns = (*table.inputs, *table.conclusions)
        for field, _ in columns:
            own = {column.name for other, column in columns if other == field} - {""}
            labels[field] = labels.get(field) or (own.pop() if len(own) == 1 else "")
    names = {field: label or field[1] for field, label in labels.items()}
    for plainer in (lambda field: field[1], ".".join):
        counts = Counter(map(fold_name, names.values()))
        names = {field: plainer(field) if counts[fold_name(name)] > 1 else name for field, name in names.items()}
    return names


class _Table:
    """`inputs` and `conclusions` have each column with its field. Its name is its label, if that names the field."""

    def __init__(self, view: View, mark: Cell, mark_rows: list[int]) -> None:
        self._mark, top = mark, mark.row
        kinds = {at: cell for at, cell in view.rows.get(top + 1, {}).items() if at >= mark.column}
        end = min((row for row in mark_rows if row > top), default=view.grid.height)
        body = [row for row in range(top + _HEADER_ROWS, end) if any((row, at) in view.cells for at in kinds)]
        self._rows = list(takewhile(lambda row: row - 1 in view.rows, body))
        self.part = view.only(lambda row, _: top <= row <= max(self._rows, default=top + _HEADER_ROWS - 1))
        self.inputs: list[tuple[_Field, Column]] = []
        self.conclusions: list[tuple[_Field, Column]] = []
        self._annotations: list[Column] = []
        self._frame = [cell for cell in self.part.filled if cell.row < top + _HEADER_ROWS]
        cut_off = (view.line(row)[0] for row in body[len(self._rows) :] if len(view.rows[row].keys() & kinds) > 1)
        self._faults = [
            (cell, "an empty row cuts this rule off from its Drools table: delete one or the other") for cell in cut_off
        ]
        bindings = (
            re.findall(r"(\$?\w+) ?: ?([A-Z]\w*)", cell.text) for row in (top + 2, top + 3) for cell in view.line(row)
        )
        self._classes = {name: owner for each in bindings for name, owner in each}
        if len(set(self._classes.values())) < len(self._classes):
            self._faults.append((mark, "this Drools table matches two facts of one class, but a case has one"))
        pattern = None
        for at, kind in kinds.items():
            own, code, label = (view.cells.get((top + down, at)) for down in (2, 3, 4))
            column = Column(
                label.text if label else "", label or kind, tuple(view.cells.get((row, at)) for row in self._rows)
            )
            word = kind.text.upper()
            pattern = own or (None if code and re.match(rf"{_BINDING}[A-Z]\w* ?\(", code.text) else pattern)
            if not any(column.cells):
                continue
            if word.startswith("COND") and code:
                self._add_condition(pattern, code, column)
            elif word.startswith("ACTION") and code:
                self._add_action(own, code, column)
            elif word == "DESCRIPTION":
                self._annotations.append(replace(column, name=column.heading.text))
            elif word in _HARMLESS or (
                word in _HARMLESS_IF_ALIKE and len({it and it.text for it in column.cells}) == 1
            ):
                self._frame += filter(None, column.cells)
            else:
                self._faults.append((kind, f"a Drools column of the kind {kind.text} cannot be read"))

    def layout(self, names: dict[_Field, str]) -> Layout:
        if not self._faults and not self.conclusions:
            return refused(self.part.filled, "this Drools table has no ACTION that sets a field")
        return Layout(
            dialect="A Drools",
            title=_MARK.sub(r"\1", self._mark.text) or None,
            policy="A",
            inputs=tuple(replace(column, name=names[field]) for field, column in self.inputs),
            conclusions=tuple(replace(column, name=names[field]) for field, column in self.conclusions),
            annotations=tuple(self._annotations),
            starts=tuple(self.part.line(row)[-1] for row in self._rows),
            frame=tuple(self.part.filled if self._faults else self._frame),
            faults=tuple(self._faults),
        )

    def _add_condition(self, pattern: Cell | None, code: Cell, column: Column) -> None:
        """Without a pattern above it, the code is a whole pattern."""
        found = _PATTERN.fullmatch((pattern or code).text)
        if found is None or not (pattern or found[2]):
            self._faults.append((pattern or code, f"the Drools pattern '{(pattern or code).text}' cannot be read"))
            return
        constraints = ", ".join(filter(None, (found[2], code.text if pattern else None)))
        for text in re.split(rf" ?(?:,|&&){_OUTSIDE_QUOTES} ?", constraints):
            test = _CONSTRAINT.fullmatch(text)
            if test is None or not (test["value"] or (pattern and text == code.text)):
                self._faults.append((code, f"the Drools condition '{text}' is more than a test of one field"))
                continue
            field = (
                re.sub(r"\b(?:get|is)([A-Z])", lambda it: it[1].lower(), test["field"])
                if test["getter"]
                else test["field"]
            )
            written = (test["operator"] or "==").replace(".equals", "==")
            filled = _filled(column, field, test["value"] or ("$param" if test["operator"] else ""))
            operators = (OPERATORS.get(written, written),) * len(self._rows)
            self.inputs.append(((found[1], field), replace(filled, operators=operators)))

    def _add_action(self, target: Cell | None, code: Cell, column: Column) -> None:
        modified = next(filter(None, _BOOKKEEPING.findall(code.text)), target.text if target else "")
        for text in filter(None, map(str.strip, re.split(r";|(?<=\)) ?,", _BOOKKEEPING.sub("", code.text)))):
            if setter := _SETTER.fullmatch(text):
                field = setter[2][0].lower() + setter[2][1:]
                owner = self._classes.get(setter[1] or modified, "")
                self.conclusions.append(((owner, field), _filled(column, field, setter[3])))
            elif text.startswith("System.out.print"):
                self._annotations.append(column)
            else:
                reason = f"the Drools action '{text}' is Java code; only setters such as setFee($param) can be read"
                self._faults.append((code, reason))


def _filled(column: Column, field: str, argument: str) -> Column:
    """The column of one field, with each cell as the code would have it. Without an argument, a cell is one value."""

    def filled(cell: Cell | None) -> Cell | None:
        if (
            cell is None
            or cell.fault
            or (not isinstance(cell.raw, str) and argument in ("", "$param", '"$param"', "$1"))
        ):
            return cell
        text, parts = cell.text, cell.text.split(",")
        if numbered := re.search(r"\$(\d)", argument):
            text = "".join(parts[int(numbered[1]) - 1 :][:1]).strip() or "$" + numbered[0]
        elif argument and "$" not in argument:
            text = argument
        is_word = not re.fullmatch(r'-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false|null|".*"', text, re.IGNORECASE)
        if is_word and (not argument or argument.startswith('"')):
            text = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
        elif is_word:  # An enum's constant is a value, and a number's suffix says nothing.
            text = re.sub(r"\b(?:\w+\.)*[A-Z]\w*\.([A-Z][A-Z_\d]*)\b", r'"\1"', re.sub(r"(?<=\d)[LlDdFfB]$", "", text))
            text = re.sub(rf"(?<=\d),(?=\d){_OUTSIDE_QUOTES}", ", ", text)
        return replace(cell, raw=float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text, text=text)

    # Over `zone == "far"`, a label names the test and not the field.
    is_own = argument in ("", "true") or "$" in argument or fold_name(column.name) == fold_name(field)
    return replace(column, name=column.name * is_own, cells=tuple(map(filled, column.cells)))
