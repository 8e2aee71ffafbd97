"""The questions of a matrix: their numbers, names and wording."""

from collections import Counter

from kbshell.sheets.expert import captions
from kbshell.sheets.expert.blocks import label_shape
from kbshell.sheets.expert.elsewhere import Key, key_of, wording_of
from kbshell.sheets.expert.expertise import Question
from kbshell.sheets.expert.matrix import Axis, Line, Matrix
from kbshell.sheets.importing.report import Report, some
from kbshell.sheets.importing.view import View, range_of


def numbered_lines(matrix: Matrix, axis: Axis, report: Report) -> dict[int, Line | None]:
    """The line that labels each question, in numbered order. With triples, a question may have none."""
    labelled = [line for line in axis.lines if line.label]
    if matrix.has_triples and len(axis.keys) == 1 < len(axis.lines):
        labelled = []  # One heading over all the triples names no question.
    stems = {label_shape(line) for line in labelled}
    own = [_own_number(line) if len(stems) == 1 else None for line in labelled]
    if matrix.has_triples and not labelled:
        return dict.fromkeys(sorted({entry.figures.question for entry in matrix.entries if entry.figures.question}))
    if not matrix.has_triples:
        for line in axis.lines:
            if line.label is None:
                report.error("these figures have no question; name it here", line.place)
    if _one_each(own):
        numbers = own
    elif matrix.has_triples and _one_each(usual := [_usual_number(line) for line in labelled]):
        numbers = usual
    else:
        numbers = list(range(1, len(labelled) + 1))
    lines = {number or 0: line for number, line in zip(numbers, labelled, strict=True)}
    return {number: lines[number] for number in sorted(lines)}


def _one_each(numbers: list[int | None]) -> bool:
    return None not in numbers and len(set(numbers)) == len(numbers)


def _own_number(line: Line) -> int | None:
    for text in line.texts:
        if found := captions.placeholder(text):
            return found[1]
        if worded := captions.numbered(text):
            return worded[0]
    return None


def _usual_number(line: Line) -> int | None:
    """The number that most of the line's triples carry."""
    numbers = Counter(entry.figures.question for entry in line.entries.values() if entry.figures.question)
    return next((number for number, count in numbers.items() if 2 * count > numbers.total()), None)


def questions_of(
    matrix: Matrix, lines: dict[int, Line | None], outcomes: Axis, views: list[View], report: Report
) -> dict[int, Question]:
    keys = {number: _key(number, line) for number, line in lines.items()}
    wording = None
    if not all(line and _is_worded(line) for line in lines.values()):
        wording = wording_of(list(keys.values()), views, set(matrix.cells), outcomes.keys)
    if wording:
        sheet = wording.cells[0].grid.sheet
        report.sheets_read.add(sheet)
        where = range_of(wording.cells) + (f" of sheet '{sheet}'" if sheet else "")
        if wording.by_position:
            report.assumed(f"the texts in {where} are the questions, in order.")
        else:
            report.found(f"The questions' texts are in {where}.")
        if unworded := [str(number) for number, key in keys.items() if key not in wording.texts]:
            report.found(f"That list has no text for question {some(unworded)}.")
    questions = {
        number: _question(number, line, wording.texts.get(keys[number]) if wording else None)
        for number, line in lines.items()
    }
    first_of: dict[str, Line] = {}
    for number, line in lines.items():
        if line and (first := first_of.setdefault(questions[number].name, line)) is not line:
            report.warning(f"this question is also at {first.place.cell}, so it will be asked twice", line.place)
    return questions


def _is_worded(line: Line) -> bool:
    words = [text for text in line.texts if any(map(str.isalpha, text))]
    return len(words) > 1 or any(map(captions.asks, words))


def _key(number: int, line: Line | None) -> Key:
    return key_of(line.label.text) if line and line.label else number


def _question(number: int, line: Line | None, listed: str | None) -> Question:
    """It is named by its first label, so that a log with those headings fits, and asked in its longest words."""
    worded = [cell.text for cell in line.labels if cell and cell.number is None] if line else []
    name = worded[0] if worded and any(map(str.isalpha, worded[0])) else f"q{number}"
    text = listed or max(worded, key=lambda words: (captions.asks(words), len(words)), default=f"Question {number}")
    if (own := captions.numbered(text)) and own[0] == number:
        text = own[1]
    return Question(name, text)
