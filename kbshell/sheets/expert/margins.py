"""Rows and columns at the edge of a table that are no part of it: totals, averages, working and stray figures."""

import math
from collections.abc import Callable

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.blocks import label_shape
from kbshell.sheets.expert.matrix import Axis, Line, Matrix, reads_as_question
from kbshell.sheets.importing.report import Report

_ROUNDING = 0.0051


def trim(matrix: Matrix, report: Report) -> None:
    for axis in matrix.axes:
        for line in [line for line in axis.lines if _is_total(line, axis)]:
            report.skipped(f"{line.shown}, a total.")
            axis.remove(line)
    if matrix.is_list:
        return
    for axis in (*matrix.axes, *matrix.axes):
        close = [line for line in axis.lines if not line.apart or any(map(captions.names_average, line.texts))]
        for lines in (axis.lines, close):
            if len(lines) > 2 and (kind := _summary(lines)):
                report.skipped(f"{lines[-1].shown}, which holds the {kind} of the other figures.")
                axis.remove(lines[-1])
                break


def _is_total(line: Line, axis: Axis) -> bool:
    """`Total` may also be an outcome, so the caption counts only over sums, or over what cannot be probabilities."""
    if not any(map(captions.names_total, line.texts)):
        return False
    if not all(entry.figures.values and max(entry.figures.values) <= 1 for entry in line.entries.values()):
        return True
    others = [each for each in axis.lines if each is not line]
    return any(_agrees(line, lines, averaged=False) for lines in (others, others[1:], others[:-1]))


def _drop_captioned(axis: Axis, names: Callable[[str], bool], what: str, report: Report) -> None:
    for line in [line for line in axis.lines if any(map(names, line.texts))]:
        report.skipped(f"{line.shown}, {what}.")
        axis.remove(line)


def drop_strays(matrix: Matrix, outcomes: Axis, report: Report) -> None:
    """A consultation that the sheet works out, or a figure or two in a note. Priors have been taken out by now."""
    _drop_captioned(matrix.other(outcomes), captions.names_total, "a total", report)
    _drop_captioned(outcomes, captions.names_answers, "the answers of a consultation", report)
    _drop_captioned(matrix.other(outcomes), captions.is_posterior, "the results of a consultation", report)
    for axis in matrix.axes:
        crossing = len(matrix.other(axis).lines)
        for line in [line for line in axis.lines if line.entries and not reads_as_question(line)]:
            few = len(line.entries) <= 2 and 2 * len(line.entries) < crossing
            loose = line.apart or line.label is None
            if (few and loose and line.is_single) or (line.is_single and loose and matrix.has_pn):
                report.warning(f"{line.shown} does not look like a part of the table, and was left out", line.place)
                axis.remove(line)


def _summary(table: list[Line]) -> str | None:
    """Whether the last line sums or averages the others, which may or may not include a first or last one of priors."""
    *others, last = table
    if len(last.entries) < 2 or reads_as_question(last) or label_shape(last):
        return None
    if all(entry.cell.text.upper().startswith(("=SUM(", "=AVERAGE(")) for entry in last.entries.values()):
        return "totals"
    for lines in (others, others[1:], others[:-1]):
        for kind in ("totals", "averages"):
            if len(lines) > 1 and _agrees(last, lines, kind == "averages"):
                return kind
    return None


def _agrees(last: Line, lines: list[Line], averaged: bool) -> bool:
    telling = 0
    for crossing, entry in last.entries.items():
        figures = [each.number for line in lines if (each := line.entries.get(crossing)) and each.number is not None]
        if entry.number is None or not figures:
            return False
        expected = sum(figures) / (len(figures) if averaged else 1)
        if not math.isclose(entry.number, expected, abs_tol=_ROUNDING):
            return False
        # Small tables of round figures agree by chance now and then.
        telling += 3 if entry.number > 1 or not math.isclose(expected, round(expected, 1)) else 1
    # `Average` may also be an outcome, so that caption counts only with figures that bear it out.
    return telling >= 5 or any(captions.names_average(text) or captions.names_total(text) for text in last.texts)
