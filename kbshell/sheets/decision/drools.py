"""Drools' spreadsheets. Under `RuleTable` come each column's kind, pattern, code and label, and then the rules."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile

from kbshell.sheets.decision.captions import OPERATORS
from kbshell.sheets.decision.layout import Aside, Column, Layout, refused
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell, View
from kbshell.values.names import fold_name

_MARK = re.compile(r"RuleTable\b ?(.*)", re.IGNORECASE)
_BINDING = r"(?:\$?\w+ ?: ?)?"
_PATTERN = re.compile(rf"{_BINDING}(?:[\w.]*\.|/)?(\w+)(?: ?\((.*)\))?")
_ARGUMENT = r'"?(?:[A-Z][\w.]*\.)?\$(?:param|\d)"?'
_CONSTRAINT = re.compile(
    rf"{_BINDING}(?:\$\w+\.|this\.)?(?P<field>[a-zA-Z_][\w.]*?)(?:\(\))? ?"
    rf"(?:(?P<operator>[<>]=?|[=!]=|\.equals|(?<= )(?:not )?in\b) ?"
    rf'\(?(?P<value>{_ARGUMENT}|"[^"$]*"|-?[\d.]+|true|false|null)?\)?)?'
)
_BETWEEN_CONSTRAINTS = re.compile(r' ?(?:,|&&)(?=(?:[^"]*"[^"]*")*[^"]*$) ?')
_SETTER = re.compile(rf"(?:\$?\w+\.)?(?:set|apply)(\w+) ?\( ?({_ARGUMENT}) ?\)")
_BOOKKEEPING = re.compile(r"update ?\( ?\$?\w+ ?\)|modify ?\( ?\$?\w+ ?\) ?\{|\}")
_NAMES = ("NAME", "DESCRIPTION", "METADATA", "NO-LOOP", "LOCK-ON-ACTIVE")
_GROUPS = ("AGENDA-GROUP", "RULEFLOW-GROUP", "PRIORITY")


def tables_in(view: View, _: Options) -> Iterator[tuple[View, Layout | Aside]]:
    marks = [
        cell
        for cell in dict.fromkeys(view.cells.values())
        if _MARK.fullmatch(cell.text) and (cell.row + 1, cell.column) in view.cells
        if len(view.line(cell.row)) == 1 or cell.text != "RuleTable"  # js-feel has its captions beside the word.
    ]
    tables = [_Table(view, mark, {each.row for each in marks}) for mark in marks]
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for table in tables:
        for owner, column in (*table.inputs, *table.conclusions):
            owners[fold_name(column.name)] |= {owner} - {""}
    for table in tables:
        yield table.part, table.layout({name for name, each in owners.items() if len(each) > 1})
    if marks and (settings := view.only(lambda row, _: row < marks[0].row)).cells:
        yield settings, Aside(tuple(settings.filled), "the settings of a Drools RuleSet")


class _Table:
    """`inputs` and `conclusions` have each column with the class that owns its field."""

    def __init__(self, view: View, mark: Cell, mark_rows: set[int]) -> None:
        self._mark, top = mark, mark.row
        self._rows = list(takewhile(lambda row: row in view.rows and row not in mark_rows, count(top + 5)))
        self.part = view.only(lambda row, _: top <= row < top + 5 + len(self._rows))
        kinds = {at: cell for at, cell in view.rows[top + 1].items() if at >= mark.column}
        self._rows = [row for row in self._rows if any((row, at) in view.cells for at in kinds)]
        self.inputs: list[tuple[str, Column]] = []
        self.conclusions: list[tuple[str, Column]] = []
        self._header = [cell for cell in self.part.filled if cell.row < top + 5]
        self._names: list[Cell] = []
        self._annotations: list[Column] = []
        self._faults: list[tuple[Cell, str]] = []
        self._classes = {
            name: owner
            for row in (top + 2, top + 3)
            for cell in view.line(row)
            for name, owner in re.findall(r"(\$?\w+) ?: ?([A-Z]\w*)", cell.text)
        }
        for at, kind in kinds.items():
            pattern, code, label = (view.cells.get((top + down, at)) for down in (2, 3, 4))
            column = Column((label or kind).text, label or kind, tuple(view.cells.get((row, at)) for row in self._rows))
            word = kind.text.upper()
            if not any(column.cells):
                continue
            if word.startswith("COND") and code:
                self._add_condition(pattern, code, column)
            elif word.startswith("ACTION") and code:
                self._add_action(pattern, code, column)
            elif word == "DESCRIPTION":
                self._annotations.append(column)
            elif word not in _NAMES and (word not in _GROUPS or len({cell and cell.text for cell in column.cells}) > 1):
                self._faults.append((kind, f"a Drools column of the kind {kind.text} cannot be read"))
            else:
                self._names += filter(None, column.cells)

    def layout(self, shared: set[str]) -> Layout:
        """`shared` are the fields of more than one class, which need their class in their names."""

        def named(columns: list[tuple[str, Column]]) -> tuple[Column, ...]:
            return tuple(
                replace(each, name=f"{owner}.{each.name}") if fold_name(each.name) in shared else each
                for owner, each in columns
            )

        if not self._faults and not self.conclusions:
            return refused(self.part.filled, "this Drools table has no ACTION that sets a field")
        return Layout(
            dialect="A Drools",
            title=_MARK.sub(r"\1", self._mark.text) or None,
            policy="A",
            inputs=named(self.inputs),
            conclusions=named(self.conclusions),
            annotations=tuple(self._annotations),
            numbers=tuple(str(row + 1) for row in self._rows),
            starts=tuple(next(cell for cell in self.part.line(row)[::-1] if cell) for row in self._rows),
            frame=(*self._header, *self._names),
            faults=tuple(self._faults),
        )

    def _add_condition(self, pattern: Cell | None, code: Cell, column: Column) -> None:
        found = _PATTERN.fullmatch((pattern or code).text)
        if found is None or found[1] in ("eval", "not", "exists") or not (pattern or found[2]):
            self._faults.append((pattern or code, f"the Drools pattern '{(pattern or code).text}' cannot be read"))
            return
        constraints = ", ".join(filter(None, (found[2], code.text if pattern else None)))
        for text in _BETWEEN_CONSTRAINTS.split(constraints):
            constraint = _CONSTRAINT.fullmatch(text)
            if (
                constraint is None
                or (text == found[2] and pattern and not constraint["value"])
                or constraint["field"] == "this"
            ):
                self._faults.append((code, f"the Drools condition '{text}' is more than a test of one field"))
                return
            field = (
                re.sub(r"\b(?:get|is)([A-Z])", lambda getter: getter[1].lower(), constraint["field"])
                if "()" in text
                else constraint["field"]
            )
            written = constraint["operator"] or "=="
            operator = {".equals": "=", "in": "in", "not in": "not in"}.get(written) or OPERATORS[written]
            filled = _filled(column, field, constraint["value"] or ("$param" if constraint["operator"] else ""))
            self.inputs.append((found[1], replace(filled, operators=(operator,) * len(column.cells))))

    def _add_action(self, pattern: Cell | None, code: Cell, column: Column) -> None:
        for text in filter(None, map(str.strip, re.split(r";|(?<=\)) ?,", _BOOKKEEPING.sub("", code.text)))):
            if setter := _SETTER.fullmatch(text):
                target = re.search(
                    r"(\$?\w+)(?:\.| ?\) ?\{|$)", f"{code.text if '.' in text or '{' in code.text else ''}"
                ) or re.search(r"(\$?\w+)", pattern.text if pattern else "")
                field = setter[1][0].lower() + setter[1][1:]
                self.conclusions.append(
                    (self._classes.get(target[1] if target else "", ""), _filled(column, field, setter[2]))
                )
            elif text.startswith("System.out.print"):
                self._annotations.append(column)
            else:
                self._faults.append(
                    (code, f"the Drools action '{text}' is Java code; only setters such as setFee($param) can be read")
                )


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
            text = re.sub(r'(?<=\d),(?=\d)(?=(?:[^"]*"[^"]*")*[^"]*$)', ", ", text)
        return replace(cell, raw=float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text, text=text)

    name = column.name if fold_name(column.name) == fold_name(field) else field
    return replace(column, name=name, cells=tuple(map(filled, column.cells)))
