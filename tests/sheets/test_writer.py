import csv
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kbshell.diagnostics import KBError
from kbshell.sheets.grid import Span, read_grids
from kbshell.sheets.table import read_table
from kbshell.sheets.workbook_writer import Sheet, Validation, write_workbook
from kbshell.sheets.writer import write_table

RISKY = ["=1+1", "@x", "+a", "-2+3", "\t=1", " =1", "\n=1", "'=1", "''@"]
AWKWARD = [*RISKY, "-5", "-", "007", "#N/A", "_x0041_", "a\x01\r\n\uffff", " x ", 'a "b", c;=1', " ", "\n"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@settings(max_examples=15)
@given(st.lists(st.text("=+-@'\" ,;\t\r\n_x1e.é", max_size=5), min_size=1, max_size=30))
@example(AWKWARD)
def test_text_reads_back_unchanged(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"back.{suffix}"
    write_table(path, ["id", "=text"], [pd.DataFrame({"id": "row", "text": texts}, dtype=object)])
    assert read_table(path, expected=["id", "=text"]).frame["=text"].fillna("").tolist() == texts


def test_text_never_becomes_a_formula(tmp_path):
    for text in RISKY:
        write_table(tmp_path / "a.csv", ["a", "b"], [pd.DataFrame({"a": ["1", text], "b": [-5, -1e-7]})])
        with (tmp_path / "a.csv").open(newline="") as file:
            assert list(csv.reader(file))[1:] == [["1", "-5"], [f"'{text}", "-1e-07"]]
    write_table(tmp_path / "a.xlsx", ["a"], [pd.DataFrame({"a": AWKWARD})])
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]} == {"s"}


def test_a_workbook_fit_to_hand_over(tmp_path):
    path = tmp_path / "a.xlsx"
    rows = [["Question", "Py"], ["Do you like to dance at parties?", 0.6], [date(1850, 1, 2), 10**17], [True, None]]
    sheet = Sheet("Py/Pn", rows, frozen_columns=1, validations=[Validation(Span(1, 1, 9, 1))], double_right=[0])
    write_workbook(path, [sheet, Sheet("Notes", [["x"]], hidden=True)])
    page = openpyxl.load_workbook(path)["Py Pn"]
    assert (page.freeze_panes, page["A1"].font.b) == ("B2", True)
    assert page.column_dimensions["A"].width > 32
    assert [(str(rule.sqref), rule.formula2) for rule in page.data_validations.dataValidation] == [("B2:B10", "1")]
    first, second = read_grids(path, formatting=True)
    assert first.rows[2:] == [["1850-01-02", str(10**17)], [True, ""]]
    assert (1, 0) in first.double_right
    assert second.hidden


def test_a_ruled_sheet_with_a_centred_column(tmp_path):
    write_workbook(
        tmp_path / "a.xlsx", [Sheet("S", [["a", "b"], [None, 1]], centred=[1], ruled=True, double_right=[0])]
    )
    empty, figure = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert (empty.border.bottom.style, empty.border.right.style) == ("thin", "double")
    assert (empty.alignment.horizontal, figure.alignment.horizontal) == (None, "center")


def test_text_too_long_for_a_cell_is_refused_not_cut(tmp_path):
    with pytest.raises(KBError, match=r"S, B2: .*32,767"):
        write_workbook(tmp_path / "a.xlsx", [Sheet("S", [["a"], ["b", "x" * 40_000]])])
    assert list(tmp_path.iterdir()) == []
