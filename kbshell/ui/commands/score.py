from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from kbshell.learners.notes import percent
from kbshell.ui.output import FINDINGS, note, say, say_json

if TYPE_CHECKING:
    from kbshell.learners.scoring import Score

_WIDEST_MATRIX = 110
_MOST_VALUES_IN_MATRIX = 30
_MOST_MISTAKES = 15
_UNDECIDED = "(undecided)"


@click.command("score", short_help="Compare a base's conclusions with a table's answers.")
@click.argument("source", metavar="KB")
@click.argument("table")
@click.option("--sheet", help="The sheet of TABLE to read.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def command(source: str, table: str, sheet: str | None, as_json: bool) -> None:
    """Give the accuracy, the undecided rows and a confusion matrix for each goal that TABLE has a column for."""
    from kbshell.api.scoring import score

    scores = score(source, table, sheet=sheet)
    if as_json:
        say_json({"scores": list(map(_as_json, scores.values())), "problems": scores.problems})
    else:
        say("\n\n".join("\n".join(_report(one)) for one in scores.values()))
    for line in (*scores.notes, *scores.problems):
        note(line)
    if scores.problems:
        raise SystemExit(FINDINGS)


def _as_json(score: "Score") -> dict[str, object]:
    figures = ("goal", "rows", "right", "wrong", "undecided", "accuracy", "baseline")
    confusion = [
        {"actual": actual, "concluded": concluded, "rows": rows}
        for actual, verdicts in score.confusion.items()
        for concluded, rows in verdicts.items()
    ]
    return {name: getattr(score, name) for name in figures} | {"confusion": confusion}


def _report(score: "Score") -> Iterator[str]:
    yield (
        f"{score.goal}: accuracy {percent(score.accuracy)} ({score.right:,} of {score.rows:,} right, "
        f"{score.wrong:,} wrong, {score.undecided:,} undecided). Majority baseline: {percent(score.baseline)}."
    )
    concluded = [value for verdicts in score.confusion.values() for value in verdicts if value is not None]
    values = list(dict.fromkeys((*score.confusion, *concluded)))
    if len(values) <= _MOST_VALUES_IN_MATRIX:
        yield ""
        yield from _matrix(score, values)
    elif score.right < score.rows:
        yield ""
        yield from _commonest_mistakes(score)


def _matrix(score: "Score", values: list[str]) -> list[str]:
    """When the values are too long to head the columns, they are numbered."""
    columns = [*values, None] if score.undecided else [*values]

    def drawn(headings: list[str], stubs: list[str]) -> list[str]:
        counts = ([f"{verdicts.get(value, 0):,}" for value in columns] for verdicts in score.confusion.values())
        top = ["actual \\ concluded", *headings, _UNDECIDED][: len(columns) + 1]
        return _aligned([top, *([stub, *row] for stub, row in zip(stubs, counts, strict=False))])

    lines = drawn(values, values)
    if len(lines[0]) <= _WIDEST_MATRIX:
        return lines
    numbers = [f"#{number}" for number in range(1, len(values) + 1)]
    stubs = [f"{number} {value}" for number, value in zip(numbers, values, strict=True)]
    return [*drawn(numbers, stubs), *stubs[len(score.confusion) :]]


def _commonest_mistakes(score: "Score") -> list[str]:
    mistakes = [
        (rows, f"{actual} -> {_UNDECIDED if concluded is None else concluded}")
        for actual, verdicts in score.confusion.items()
        for concluded, rows in verdicts.items()
        if concluded != actual
    ]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = ([text, f"{count:,}"] for count, text in mistakes[:_MOST_MISTAKES])
    return _aligned([["commonest mistakes (actual -> concluded)", "rows"], *rows])


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    from rich.cells import cell_len

    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for stub, *cells in rows:
        padded = (" " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths[1:], strict=True))
        lines.append("  ".join((stub + " " * (widths[0] - cell_len(stub)), *padded)))
    return lines
