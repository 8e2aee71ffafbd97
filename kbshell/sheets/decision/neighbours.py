"""Where the meaning of a test depends on the cells around it. Each function rewrites the trees in place."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise, product

from kbshell.feel.trees import Name, Node, Operation, Term, rewritten
from kbshell.sheets.decision.attributes import Usage
from kbshell.sheets.decision.entries import CLOCK, is_test, operations
from kbshell.sheets.decision.layout import Column, Layout
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import number_in
from kbshell.values import read_boolean
from kbshell.values.names import fold
from kbshell.values.numbers import UNIT, readings
from kbshell.values.times import since_midnight

Trees = dict[Column, list[Node | None]]
"""A tree for each rule, or None where its cell says nothing or is bad."""


def take_as_words(usage: Usage, columns: list[Column], trees: Trees, report: Report) -> None:
    """A cell that another table concludes is that value. So are ranges in words, if nothing speaks of numbers."""
    values = {fold(term.text) for _, term in usage.concluded if term.raw is None and number_in(term.text) is None}
    cells = [(each, at, cell) for each in columns for at, cell in enumerate(each.cells) if cell and trees[each][at]]
    distinct = {id(trees[column][at]): (cell, trees[column][at]) for column, at, cell in cells}.values()
    phrases = {cell: found[0] for cell, tree in distinct if (found := operations(tree, "phrase"))}
    has_figures = any(cell not in phrases and (cell.number is not None or is_test(cell)) for cell, _ in distinct)
    is_numeric = has_figures or usage.is_output or usage.is_open or usage.declared or usage.unit or usage.allowed
    if phrases and not (is_numeric or _has_unit(usage.name) or _overlap(phrases.values())):
        values |= {fold(cell.text) for cell in phrases}
        report.assumed(
            f"'{usage.name}' is answered in words, such as '{next(iter(phrases)).text}'. "
            "To answer with a number, write one of its cells with a sign, as in > 10."
        )
    for column, at, cell in cells if values else ():
        if fold(cell.text) in values and not column.operators:
            trees[column][at] = Operation("=", (Name(usage.name), Term(cell.text)))


def _has_unit(heading: str) -> bool:
    return any(map(UNIT.fullmatch, re.split(r", | ?[()]", heading)[1:]))


def _overlap(phrases: Iterable[Operation]) -> bool:
    """`up to 10` and `up to 50` are no choices, since one answer would be both."""

    def end(phrase: Operation, *comparators: str) -> float | None:
        terms = (it.operands[1] for it in operations(phrase, *comparators))
        texts = (re.sub(r" ?[^\W\d].*", "", it.text) for it in terms if isinstance(it, Term))
        return max((number for text in texts for number in readings(text).values()), default=None)

    bands = sorted({(end(it, ">", ">=") or 0, end(it, "<", "<=", "to") or math.inf) for it in phrases})
    return any(low < high for (_, high), (low, _) in pairwise(bands))


def keep_case(table: Layout, trees: Trees) -> None:
    """Where case alone tells two rules apart, as with MB and Mb, it counts as it does in quotes."""
    spellings = ({cell.text for cell in column.cells if cell} for column in table.inputs)
    if all(len(set(map(fold, texts))) == len(texts) for texts in spellings):
        return
    alike = defaultdict(list)
    for at, cells in enumerate(zip(*(column.cells for column in table.inputs), strict=True)):
        alike[tuple(cell and fold(cell.text) for cell in cells)].append(at)
    for column, rules in product(table.inputs, alike.values()):
        words = {at: cell.text for at in rules if (cell := column.cells[at]) and cell.text.isalnum()}
        if len(set(words.values())) > 1 and read_boolean(words[rules[0]]) is None:
            for at, word in words.items():
                trees[column][at] = Operation("=", (Name(column.name), Term(word, quoted=True)))


def part_bands(table: Layout, trees: Trees, report: Report) -> None:
    """A band that runs `to` a value gives it up, if another starts there whose other tests are the same or none."""
    distinct = ((each.name, {id(tree): tree for tree in trees[each]}.values()) for each in table.inputs)
    banded = dict.fromkeys(name for name, column in distinct if any(operations(tree, "to") for tree in column))
    others = [trees[column] for column in table.inputs if column.name not in banded]
    groups = [tuple(column[at] for column in others) for at in range(len(table.starts))]
    for name in banded:
        columns = [trees[column] for column in table.inputs if column.name == name]
        bands = [_ends(Operation("and", tuple(filter(None, tests)))) for tests in zip(*columns, strict=True)]
        starts = defaultdict(set)
        for group, band in zip(groups, bands, strict=True):
            starts[band.get(">=", band.get("="))].add(group)
        ending = (at for at, band in enumerate(bands) if "to" in band and band["to"] != band.get(">="))
        shared = [at for at in ending if _meets_any(groups[at], starts[bands[at]["to"]])]
        for at, column in product(shared, columns):
            column[at] = (tree := column[at]) and rewritten(tree, _without_its_end)
        if shared:
            report.assumed(
                f"where two bands of '{name}' share an end, as at {bands[shared[0]]['to']}, it is in the higher one. "
                "For the lower, write ranges such as (1..5] in one column."
            )


def _meets_any(group: tuple[Node | None, ...], others: set[tuple[Node | None, ...]]) -> bool:
    pairs = (zip(group, other, strict=True) for other in others)
    return group in others or any(all(a == b or not (a and b) for a, b in each) for each in pairs)


def _without_its_end(node: Node) -> Node:
    return node._replace(name="<") if isinstance(node, Operation) and node.name == "to" else node


def _ends(tests: Node) -> dict[str, str]:
    """Each end by its comparator, spelt so that equal ones are equal before their column's type is known."""
    ends = {}
    for name, (_, end) in operations(tests, ">=", "=", "to"):
        if isinstance(end, Term):
            figure = number_in(end.text.partition(" ")[0] if end.text[-1].isalpha() else end.text)
            clock = since_midnight(end.value) if figure is None and re.fullmatch(CLOCK, end.text, re.I) else None
            ends[name] = f"{figure:.15g}" if figure is not None else end.text if clock is None else str(clock)
    return ends
