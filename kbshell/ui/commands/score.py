from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.learners.notes import percent
from kbshell.ui.case_options import list_options
from kbshell.ui.output import FINDINGS, note, say, say_json
from kbshell.ui.stakes import stakes

if TYPE_CHECKING:
    from kbshell.learners.measures import Score

_WIDEST_MATRIX = 110
_MOST_VALUES_IN_MATRIX = 30
_MOST_MISTAKES = 15
_MOST_RULES = 30
_UNDECIDED = "(undecided)"


@click.command("score", short_help="Compare a base's conclusions with a table's answers.")
@click.argument("source", metavar="KB")
@click.argument("table")
@click.option("--sheet", help="The sheet of TABLE to read.")
@list_options
@stakes
@click.option("--rules", "all_rules", is_flag=True, help="Give every rule's record, however many there are.")
@click.option("--calibration", type=click.Path(path_type=Path), help="Draw the probabilities against the rows' shares.")
@click.option("--force", is_flag=True, help="Replace an existing picture.")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def command(
    source: str, table: str, all_rules: bool, calibration: Path | None, force: bool, as_json: bool, **options: Any
) -> None:
    """Give the accuracy, the errors and each rule's record for each goal that TABLE has a column for."""
    from kbshell.api.scoring import score

    if calibration:
        from kbshell.ui.calibration import check_picture, draw_calibration

        check_picture(calibration, [source, table], force)
    scores = score(source, table, **options)
    if calibration:
        draw_calibration(list(scores.values()), calibration)
    if as_json:
        say_json({"scores": list(map(_as_json, scores.values())), "problems": scores.problems})
    else:
        say("\n\n".join("\n".join(_report(one, all_rules)) for one in scores.values()))
    for line in (*scores.notes, *scores.problems):
        note(line)
    if scores.problems:
        raise SystemExit(FINDINGS)


def _as_json(score: "Score") -> dict[str, object]:
    figures: tuple[str, ...] = ("goal", "rows", "right", "wrong", "undecided", "accuracy", "baseline")
    figures += ("balanced_accuracy", "recall", "precision", "auc", "log_loss", "cost")
    confusion = [
        {"actual": actual, "concluded": concluded, "rows": rows}
        for actual, verdicts in score.confusion.items()
        for concluded, rows in verdicts.items()
    ]
    return {name: getattr(score, name) for name in figures} | {
        "errors": score.errors and score.errors._asdict(),
        "confusion": confusion,
        "calibration": [part._asdict() for part in score.calibration],
        "rules": [record._asdict() for record in score.rules],
    }


def _report(score: "Score", all_rules: bool) -> Iterator[str]:
    if score.is_amount:
        counts = f"{score.right:,} of {score.rows:,} exact, {score.undecided:,} undecided"
        yield f"{score.goal}: {score.figures()} ({counts})."
    else:
        yield (
            f"{score.goal}: accuracy {percent(score.accuracy)} ({score.right:,} of {score.rows:,} right, "
            f"{score.wrong:,} wrong, {score.undecided:,} undecided). Majority baseline: {percent(score.baseline)}."
        )
        yield f"B{score.figures()[1:]}."
    concluded = [value for verdicts in score.confusion.values() for value in verdicts if value is not None]
    values = list(dict.fromkeys((*score.confusion, *concluded)))
    tables = []
    if len(values) <= _MOST_VALUES_IN_MATRIX and not score.is_amount:
        tables.append(_matrix(score, values))
    elif score.right < score.rows and (not score.is_amount or 2 * score.right > score.rows):
        tables.append(_commonest_mistakes(score))
    if len(score.confusion) <= _MOST_VALUES_IN_MATRIX and not score.is_amount:
        shares = zip(score.sizes.items(), score.recall.values(), score.precision.values(), strict=True)
        rows = ([value, f"{size:,}", _share(recall), _share(precision)] for (value, size), recall, precision in shares)
        tables.append(_aligned([["class", "rows", "recall", "precision"], *rows]))
    if score.rules:
        tables.append(_records(score, all_rules))
    for table in tables:
        yield from ("", *table)


def _share(share: float | None) -> str:
    return "-" if share is None else percent(share)


def _records(score: "Score", all_rules: bool) -> list[str]:
    """Of many rules, those with the most wrong rows."""
    from kbshell.learners.measures import figure

    records, rest = list(score.rules), 0 if all_rules else len(score.rules[_MOST_RULES:])
    if rest:
        records = sorted(records, key=lambda it: it.right - it.rows)[:_MOST_RULES]
    rows = [["rule", "decided", "fired", "mean error" if score.is_amount else "goal right"]]
    for it in records:
        size = "-" if it.error is None else figure(it.error)
        judged = size if score.is_amount else _share(it.right / it.rows if it.rows else None)
        rows.append([it.rule, f"{it.rows:,}" * it.decides, f"{it.rows:,}" * (not it.decides), judged])
    if all(it.decides for it in records):
        rows = [[name, decided, judged] for name, decided, _, judged in rows]
    return _aligned(rows) + [f"... and {rest:,} with fewer wrong rows; --rules gives all."] * bool(rest)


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
