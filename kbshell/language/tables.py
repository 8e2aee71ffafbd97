"""Reads a `table` statement: its headings, and each cell as a whole condition or a value."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any, cast, get_args

from kbshell import model as m
from kbshell.diagnostics import Place, suggestion
from kbshell.language import tokens as t
from kbshell.language.clauses import checked_clauses
from kbshell.language.conditions import ConditionReader
from kbshell.language.expressions import A_NUMBER, Typed
from kbshell.language.grid import BAR, Line, cells_of, lines_of
from kbshell.language.notes import Mistake, Note, choices, cite
from kbshell.language.reader import listed
from kbshell.language.symbols import Domain, Symbol
from kbshell.language.syntax import Node, Refusal, Shape, parse
from kbshell.language.syntax_errors import explain
from kbshell.paths import CASE

POLICIES = get_args(m.Policy)
_ONLY_IN_CELLS = {"?": t.ENTRY, "[": "OPENING", "]": "CLOSING"}
_ANYTHING = ((), ("-",))
_MOST_MISTAKES = 50
# Markdown's line under the headings.
_RULER = re.compile(r"\s*(?:\|\s*:?--+:?\s*)+\|\s*")
_SPELT_AS_IN_A_SHEET: dict[Shape, str] = {
    (t.NUMBER, ",", t.NUMBER): "this could be one number or two; write 1.5 or 1500 for one, and 1, 5 for two",
    (t.NUMBER, "-", t.NUMBER): "this would be a subtraction; a range is written 5..10",
    (t.DATE, "-", t.DATE): "a range is written with two dots, as in 07:00..23:00",
}

# Takes the places where a cell's tokens start and end.
_CellReader = Callable[[int, int], Any]


def read_table(reader: ConditionReader, node: Node) -> None:
    name = reader.text(node.children[1])
    reader.meaning.defines = "rule", name
    reader.mention(Symbol("table", name), node.children[1])
    table = m.Table(name, place=reader.statement.name_place())
    for clause in checked_clauses(reader, node.children[2:]):
        if clause.type == "priority":
            table = replace(table, priority=reader.whole_number(clause.children[1], "a priority"))
        elif clause.type == "from":
            table = replace(table, source=reader.text(clause.children[1]))
        elif (policy := reader.text(clause)) in POLICIES:
            table = replace(table, policy=cast(m.Policy, policy))
        else:
            hint = suggestion(policy, POLICIES) or f"; it can be {choices(POLICIES)}"
            raise reader.mistake(f"{cite(policy)} is not a policy{hint}", clause)
    lines = list(lines_of(reader.statement.parsed.text, reader.words))
    if table.source is not None and lines:
        raise Mistake(
            Note("a table takes its rows from a file or has them here, not both", lines[0].start, lines[0].end)
        )
    if table.source is None and len(lines) < 2:
        raise Mistake(
            Note("a table needs a line of headings and then its rows, each between bars: | age | -> fee |", 1, 2)
        )
    reader.meaning.item = _Grid(reader, table, lines[0]).table(lines[1:]) if lines else table


class _Grid:
    def __init__(self, reader: ConditionReader, table: m.Table, headings: Line) -> None:
        self._reader = reader
        self._table = table
        self._inputs: dict[int, m.Expression] = {}
        self._outputs: dict[int, str] = {}
        self._because: int | None = None
        self._columns: list[_CellReader] = []
        for start, end in self._cells(headings):
            try:
                self._columns.append(self._column(len(self._columns), start, end))
            except Mistake as mistake:
                reader.report(mistake)
                self._columns.append(lambda start, end: None)
        if not (self._outputs or reader.meaning.failed):
            raise Mistake(Note("no column is a conclusion; head one with '-> NAME'", headings.start, headings.end))

    def table(self, lines: list[Line]) -> m.Table:
        reader, rows, mistakes = self._reader, [], 0
        words, statement = reader.words, reader.statement
        texts = statement.parsed.text.split("\n")
        # A long table spells the same cells again and again.
        known: list[dict[tuple[str, ...], Any]] = [{} for _ in self._columns]
        for line in lines:
            if _RULER.fullmatch(texts[line.number]):
                continue
            cells = []
            try:
                for read, seen, (start, end) in zip(self._columns, known, self._cells(line), strict=True):
                    spelling = words[start:end]
                    if len(spelling) > 2 and spelling[-2] in ",-":
                        self._check_spelling(texts[line.number], start, end)
                    if spelling not in seen or reader.mentions is not None:
                        seen[spelling] = None if spelling in _ANYTHING else read(start, end)
                    cells.append(seen[spelling])
            except Mistake as mistake:
                reader.report(mistake)
                if (mistakes := mistakes + 1) == _MOST_MISTAKES:
                    break
                continue
            text = texts[line.number]
            place = Place(statement.file, statement.line + line.number, text.index(BAR) + 1, len(text.strip()))
            tests, values = (tuple([cells[at] for at in columns]) for columns in (self._inputs, self._outputs))
            rows.append(m.TableRow(tests, values, None if self._because is None else cells[self._because], place))
        inputs, outputs = tuple(self._inputs.values()), tuple(self._outputs.values())
        return replace(self._table, inputs=inputs, outputs=outputs, rows=tuple(rows))

    def _cells(self, line: Line) -> list[tuple[int, int]]:
        words = self._reader.words
        cells = cells_of(line, words)
        if words[line.start] != BAR or words[line.end - 1] != BAR or not cells:
            raise Mistake(Note("a row of a table is one line, with a bar at each end", line.start, line.end))
        if self._columns and len(cells) != len(self._columns):
            hint = "; an empty cell needs a space between its bars" if "||" in words[line.start : line.end] else ""
            message = f"the table has {len(self._columns)} columns, but this row has {len(cells)}{hint}"
            raise Mistake(Note(message, line.start, line.end))
        return cells

    def _check_spelling(self, line: str, start: int, end: int) -> None:
        """As people write in a spreadsheet, 1,5 and 5-10 mean something else than they would here."""
        words, shape = self._reader.words[start:end], self._reader.statement.parsed.shape[start:end]
        is_bound = shape[0] in ("<", "=")
        if (doubt := _SPELT_AS_IN_A_SHEET.get(shape[is_bound:])) and (words[-2] == "-" or "".join(words[-3:]) in line):
            raise Mistake(Note(doubt, start, end))

    def _column(self, position: int, start: int, end: int) -> _CellReader:
        reader, words = self._reader, self._reader.words[start:end]
        if words == ("because",) and self._because is None:
            self._because = position
            return self._reason
        if words[:1] == ("=>",):
            raise Mistake(Note("a conclusion is headed '-> NAME'", start, start + 1))
        if words[:1] == ("->",):
            target = self._single(start + 1, end)
            domain = reader.attribute(target)
            self._check_output(domain, target)
            self._outputs[position] = domain.name
            return lambda start, end: self._value(domain, self._single(start, end))
        heading = self._single(start, end).bare()
        if heading.type in t.NAMES:
            domain = reader.attribute(heading)
            entry: Typed = m.Ref(domain.name), domain
        else:
            entry = reader.value_or_truth(heading)
        self._inputs[position] = entry[0]
        return lambda start, end: self._test(entry, start, end)

    def _check_output(self, domain: Domain, node: Node) -> None:
        reader, policy = self._reader, self._table.policy
        if domain.name in self._outputs.values():
            raise reader.mistake(f"{domain.subject} already has a column", node)
        if policy in ("min", "max") and self._outputs:
            raise reader.mistake(f"a '{policy}' table has one conclusion", node)
        if policy in ("sum", "count"):
            reader.attribute(node, m.Kind.NUMBER, m.Kind.INTEGER, purpose=f"but a '{policy}' table gives a number")
            reader.demand("no assignment", domain.name, node)
        elif policy in ("min", "max"):
            reader.check_ordered(domain, node)
        elif policy == "collect":
            fills = None if domain.kind is m.Kind.MANY else reader.symbols.lists.owner(domain.name)
            if fills == CASE:
                raise reader.mistake(f"{domain}, but a 'collect' table fills a 'many of' or a list", node)
            if self._outputs and fills != self._table.fills:
                raise reader.mistake("a 'collect' table fills one list, or else 'many of' attributes", node)
            self._table = replace(self._table, fills=fills)
        elif domain.kind is m.Kind.MANY:
            raise reader.mistake(f"{domain}, so its table needs the policy 'collect'", node)

    def _reason(self, start: int, end: int) -> str:
        if (node := self._single(start, end)).type != t.STRING:
            raise self._reader.mistake("a reason is text in double quotes", node)
        return self._reader.reason(node)

    def _value(self, domain: Domain, node: Node) -> m.Expression:
        if self._table.policy == "collect" and not self._table.fills:
            return m.Constant(self._reader.constant(node, domain))
        if self._table.policy in ("sum", "count"):
            return self._reader.amount(node, domain if self._table.policy == "sum" else A_NUMBER)
        return self._reader.concluded(node, domain)

    def _test(self, entry: Typed, start: int, end: int) -> m.Condition:
        reader = self._reader
        if _is_denial(reader.words[start:end]):
            return m.Not(self._test(entry, start + 2, end - 1))
        nodes = [item for node in self._entries(start, end) for item in listed(node) or (node,)]
        reader.entry = entry
        try:
            tests = reader.each(lambda node: self._entry(entry, node), nodes)
        finally:
            reader.entry = None
        values = [test.right for test in tests if isinstance(test, m.Compare) and test == _equal(entry[0], test.right)]
        constants = tuple(value.value for value in values if isinstance(value, m.Constant))
        return (
            tests[0]
            if len(tests) == 1
            else m.InValues(entry[0], constants)
            if len(constants) == len(tests)
            else m.Or(tests)
        )

    def _entry(self, entry: Typed, node: Node) -> m.Condition:
        reader, (subject, domain), parts = self._reader, entry, node.children
        assert domain
        if node.type in ("bound", "interval", "span"):
            if node.type != "bound" or reader.words[node.start] not in ("=", "!="):
                reader.check_ordered(domain, node)
            if node.type == "bound":
                return m.Compare(
                    subject, cast(m.Comparator, reader.words[node.start]), reader.fitting(parts[1], domain)
                )
            is_span = node.type == "span"
            low, high = reader.each(lambda end: reader.fitting(end, domain), parts[::2] if is_span else parts[1:4:2])
            reader.check_range(low, high, node)
            has_low, has_high = is_span or reader.words[node.start] == "[", is_span or reader.words[node.end - 1] == "]"
            if has_low and has_high:
                return m.InRange(subject, low, high)
            return m.And(
                (m.Compare(subject, ">=" if has_low else ">", low), m.Compare(subject, "<=" if has_high else "<", high))
            )
        if reader.is_condition(node) or node.type == t.ENTRY:
            return reader.condition(node)
        if domain.kind is m.Kind.MANY:
            return m.Has(domain.name, str(reader.constant(node, domain)))
        group = reader.text(node) if node.type == t.WORD else ""
        if group in reader.symbols.groups.get(domain.name, ()) and group not in domain.values:
            reader.mention(Symbol("group", group, domain.name), node)
            return m.InGroup(domain.name, group)
        value = reader.fitting(node, domain)
        if isinstance(value, m.Constant) and value.value is True:
            return m.as_condition(subject)
        is_denial = isinstance(value, m.Constant) and value.value is False and not isinstance(subject, m.Ref)
        return m.Not(m.as_condition(subject)) if is_denial else _equal(subject, value)

    def _single(self, start: int, end: int) -> Node:
        node, *others = self._entries(start, end)
        if others or node.type in ("bound", "interval", "span"):
            raise Mistake(Note("one value is needed in this cell", start, end))
        return node

    def _entries(self, start: int, end: int) -> list[Node]:
        """What stands between a cell's commas."""
        words, parsed = self._reader.words[start - 1 : end], self._reader.statement.parsed
        if start == end:
            raise Mistake(Note("something is missing here", start - 1, end + 1))
        sorts = zip(words[1:], parsed.shape[start:end], strict=True)
        shape = ("CELL", *(_ONLY_IN_CELLS.get(word, sort) for word, sort in sorts))
        if t.VARIABLE in shape:
            at = start + shape.index(t.VARIABLE) - 1
            raise Mistake(Note("a table has no variables; '?' alone stands for the column's value", at, at + 1))
        if isinstance(tree := _parsed(shape), Refusal):
            note = explain(tree, words, shape, " ".join(words))
            raise Mistake(Note(note.message, note.start + start - 1, note.end + start - 1))
        return [_moved(node, start - 1) for node in tree.children[1::2]]


@lru_cache(1024)
def _parsed(shape: Shape) -> Node | Refusal:
    return parse(shape)


def _moved(node: Node, by: int) -> Node:
    return Node(node.type, [_moved(child, by) for child in node.children], node.start + by, node.end + by, node.depth)


def _equal(subject: m.Expression, value: m.Expression) -> m.Compare:
    return m.Compare(subject, "=", value)


def _is_denial(words: tuple[str, ...]) -> bool:
    """Whether `not(` and `)` enclose the whole cell. The round ends of a range need not pair up."""
    if words[:2] != ("not", "(") or words[-1] != ")":
        return False
    depth = 0
    for word, following in pairwise(words[1:]):
        depth += (word == "(") - (word == ")")
        if not depth and word == ")" and following in ("and", "or"):
            return False
    return True
