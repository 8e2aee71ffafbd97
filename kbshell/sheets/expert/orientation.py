"""Which axis holds the outcomes."""

import re
from statistics import fmean

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.sheets.expert import captions
from kbshell.sheets.expert.blocks import label_shape
from kbshell.sheets.expert.matrix import Axis, Line, Matrix
from kbshell.sheets.expert.priors import Priors
from kbshell.sheets.importing.report import Report
from kbshell.sheets.importing.view import read_range
from kbshell.values.names import fold_name

_DECISIVE = 100
_BEYOND_DOUBT = 6
_TWO_HEADINGS = re.compile(r"(.+?) ?[\\/|] ?(.+)")


def outcome_axis(
    matrix: Matrix, priors: list[Priors], hints: dict[Axis, int], pick: str | None, report: Report
) -> Axis:
    """`hints` are signs found on other sheets; `pick` is the name or the address of any one outcome."""
    if pick is not None:
        return _picked(matrix, pick)
    scores = {axis: _signs(matrix, axis, priors) + hints.get(axis, 0) for axis in matrix.axes}
    best, other = sorted(matrix.axes, key=lambda axis: -scores[axis])
    if scores[best] == scores[other]:
        message = f"nothing shows which are the outcomes: pass {_option(best)}, or {_option(other)}"
        message += "" if matrix.has_triples else ", or --layout decision if it is a decision table"
        raise KBError(Diagnostic(message, matrix.rows.lines[0].place))
    if scores[best] - scores[other] < _BEYOND_DOUBT:
        report.assumed(f"the sheet has its outcomes {best.direction}. For the other reading, pass {_option(other)}.")
    return best


def _option(axis: Axis) -> str:
    label = next((line.label for line in axis.lines[len(axis.lines) // 2 :] if line.label), None)
    if label is None:
        return f"--outcome {axis.lines[0].place.cell} for outcomes {axis.direction}"
    return f"--outcome {label.address} if '{label.text}' is an outcome"


def _picked(matrix: Matrix, pick: str) -> Axis:
    for axis in matrix.axes:
        if any(fold_name(pick) == fold_name(text) for line in axis.lines for text in line.texts):
            return axis
    if re.fullmatch(r"[A-Za-z]{1,3}[1-9]\d*", pick):
        _, span = read_range(pick, "--outcome")
        for axis in matrix.axes:
            labels = (cell for line in axis.lines for cell in line.labels if cell)
            if any((cell.row, cell.column) == (span.top, span.left) for cell in labels):
                return axis
    raise KBError(f"--outcome takes the name of any one outcome, or its cell; '{pick}' heads no row or column")


def _signs(matrix: Matrix, axis: Axis, priors: list[Priors]) -> int:
    """How strongly the sheet says that this axis holds the outcomes and the other one the questions."""
    other = matrix.other(axis)
    score = max((each.weight for each in priors if each.outcomes is axis), default=0)
    if matrix.has_triples and _repeats(axis) < _repeats(other):
        score += _DECISIVE
    if not axis.keys:
        score -= _DECISIVE
    score += 6 * other.asks + _heading(matrix, axis)
    score += 3 * _mostly_outcomes(axis.lines)
    score += 2 * sum(map(_is_labelled_as_question, other.lines)) > len(other.lines)
    score += _length(other) >= max(3.0, 2 * _length(axis))
    return score


def _is_labelled_as_question(line: Line) -> bool:
    """A serial number beside a name is no sign: outcomes are counted off as often as questions are."""
    worded = [cell for cell in line.labels if cell and cell.number is None]
    return label_shape(Line(line.place, [*worded]) if worded else line) is not None


def _repeats(axis: Axis) -> int:
    """An outcome seldom names a question twice, while a question's triples share its number."""
    numbers = [[e.figures.question for e in line.entries.values() if e.figures.question] for line in axis.lines]
    return sum(len(each) - len(set(each)) for each in numbers)


def _heading(matrix: Matrix, axis: Axis) -> int:
    own, opposite = (each.heading.text if each.heading else "" for each in (axis, matrix.other(axis)))
    if not matrix.is_list and (both := _TWO_HEADINGS.fullmatch(own or opposite)):
        own, opposite = both.groups() if axis is matrix.rows else both.groups()[::-1]
    return 3 * (captions.names_outcomes(own) or captions.names_questions(opposite))


def _mostly_outcomes(lines: list[Line]) -> bool:
    return 2 * sum(any(map(captions.names_outcomes, line.texts)) for line in lines) > len(lines)


def _length(axis: Axis) -> float:
    return fmean([max((len(text.split()) for text in line.texts), default=0) for line in axis.lines])
