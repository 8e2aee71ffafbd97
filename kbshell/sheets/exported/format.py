"""The format of an exported workbook: its sheets, their headings, and how text is kept exact in a cell.

Workbooks outlive releases. Whatever changes here must leave every earlier VERSION readable.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import zip_longest
from typing import NamedTuple

from kbshell import model as m
from kbshell.language.tokens import STRING, quote, sort_of, text_of

MARK = "kbshell workbook format"
VERSION = 3


class Form(NamedTuple):
    name: str
    headings: tuple[str, ...]
    purpose: str


FIRST_QUESTIONS = ("Name", "Question", "Type", "Values", "Lowest", "Highest", "Default", "Ask only if", "Help", "Cost")
"""The headings of that sheet in format 1."""

ABOUT = Form("About", ("Item", "Value", "Notes"), "")
QUESTIONS = Form(
    "Questions",
    (*FIRST_QUESTIONS, "Places", "Unit", "Called"),
    "Everything that is asked or concluded. Put | between values. For a list, Values names one of its things.",
)
EARLIER_QUESTIONS = {"1": FIRST_QUESTIONS, "2": (*FIRST_QUESTIONS, "Places", "Unit")}
RULES = Form(
    "Rules",
    ("Rule", "If", "Then", "Priority", "Because", "Learned"),
    "A rule a row, in any order. The higher priority wins; an empty one is 0.",
)
FUNCTIONS = Form("Functions", ("Function", "Parameters", "Gives"), "Formulas that rules and tables call by name.")
FACTS = Form("Facts", ("Name", "Value"), "Values that are the same in every case.")
GROUPS = Form("Groups", ("Group", "Of", "Values"), "Named sets of values, for rules to test with 'in'.")
LABELS = Form("Labels", ("Name", "Value", "Shown as"), "How a value is shown to people.")
RELATIONS = Form("Relations", ("Relation", "Columns", "Sheet"), "Each relation, and the sheet that holds its rows.")
TESTS = Form(
    "Tests", ("Test", "Given", "After steps", "Expect"), "Cases and their right results, one expectation a line."
)
EXPERT = Form(
    "Expert sheet",
    ("Evidence", "Question", "Question as exported"),
    "Py is the chance of a yes when the outcome is true, and Pn when it is not. Leave both empty where a question "
    "says nothing of an outcome. Add a row for a new question, or two columns for a new outcome.",
)
LOG = "Answers"
CHOICES = "Choices"
TABLE_PURPOSE = (
    "A rule a row, counted from the top. A test is - for anything, a value, a list such as a, b, a comparison such as "
    ">= 18, a range such as [6..18), or not(a, b). To allow a new value, add it on the Questions sheet."
)

TITLE, LANGUAGE, GOALS, SHEET = "Title", "Language", "Goals", "Sheet"
TABLE, POLICY, PRIORITY, NUMBER, ALLOWED, BECAUSE = "Table", "Policy", "Priority", "#", "Allowed", "because"
HINT = "Cells such as:  -  (anything)    a, b    not(a, b)    >= 18    [6..18)"
ARROWS = ("→", "->")
OUTCOMES_OF, PRIOR, LEARNED = "Outcomes of", "Prior", "Learned"
TYPE_NAMES = {kind: "yes or no" if kind is m.Kind.BOOLEAN else kind.value for kind in m.Kind}
LIST = "list of"
"""The type of a list, which has the name of its item in the place of values."""

GOES_ON, WENT_ON = "…↓", "↓…"
_PIECE = 16_000
_ITEM = re.compile(r'\s*("(?:[^"\\]|\\.)*"(?=\s*(?:\||$))|[^|\n]+)')


def exact(text: str) -> str:
    """The text itself, or in quotes with escapes where a cell would not give it back whole."""
    is_plain = text and text == text.strip() and text.replace("\n", "").isprintable() and text[0] not in '"↓'
    return text if is_plain else quote(text)


def survives(value: m.Scalar) -> bool:
    """As a cell of its own type. A spreadsheet keeps 15 digits and whole seconds, and midnight comes back a date."""
    if isinstance(value, float):
        return float(f"{value:.15g}") == value
    if isinstance(value, datetime | time):
        return not value.microsecond and not (isinstance(value, datetime) and value.time() == time.min)
    return not isinstance(value, str | bool)


def text_in(cell: str) -> str:
    return text_of(cell) if cell.startswith('"') and sort_of(cell) == STRING else cell


def listed(texts: Iterable[str]) -> str:
    return " | ".join(quote(text) if "|" in text or "\n" in text else exact(text) for text in texts)


def texts_in(cell: str) -> list[str]:
    return [text_in(item.strip()) for item in _ITEM.findall(cell) if item.strip()]


def fitted(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
    """The rows, with a text that is too long for one cell going on in the cells below."""
    for row in rows:
        if any(isinstance(cell, str) and len(cell) > _PIECE for cell in row):
            yield from zip_longest(*map(_pieces, row))
        else:
            yield row


def _pieces(cell: object) -> list[object]:
    if not isinstance(cell, str) or len(cell) <= _PIECE:
        return [cell]
    return [
        WENT_ON * (start > 0) + cell[start : start + _PIECE] + GOES_ON * (start + _PIECE < len(cell))
        for start in range(0, len(cell), _PIECE)
    ]
