"""Workbooks from short sketches, and what a base says in a form that is easy to compare."""

from contextlib import suppress
from pathlib import Path

import pytest

import kbshell
from tests.sheets.workbooks import make_workbook

SAMPLES = Path(__file__).parents[1] / "samples"


def sketch(folder, text, adjust=None):
    """Bars part cells, and a line of equals signs parts the sheets S1, S2 and so on."""
    parts = "\n".join(line.strip() for line in text.strip("\n").split("\n")).split("\n====\n")
    sheets = {
        f"S{number}": [[_cell(cell) for cell in line.split("|")] for line in part.split("\n")]
        for number, part in enumerate(parts, 1)
    }
    return make_workbook(folder / "book.xlsx", adjust=adjust, **sheets)


def _cell(text):
    with suppress(ValueError):
        return text if text.startswith("00") else float(text)
    return text or None


def errors(path, **options):
    """Each message of a failed import, by its cell."""
    with pytest.raises(kbshell.KBError) as caught:
        kbshell.import_sheet(path, **options)
    return {getattr(each.place, "cell", None): each.message for each in caught.value.diagnostics}


def said(kb, *parts):
    return any(all(part in note for part in parts) for note in kb.notes)


def knowledge(kb):
    """For each outcome, its prior and its Py and Pn by the words of each question."""
    words = {name: attribute.ask.parts[0] for name, attribute in kb.model.inputs.items()}
    return {
        each.value: (round(each.prior, 12), {words[t.evidence.attribute]: (t.py, t.pn) for t in each.triples})
        for each in kb.model.hypotheses
    }
