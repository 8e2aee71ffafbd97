import re
import struct
from datetime import date

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Border, Font, NamedStyle, Side

from kbshell.diagnostics import KBError
from kbshell.sheets.grid import Span, read_grids
from kbshell.values import BadValue, Fault, read_number
from tests.sheets.workbooks import SHEET_PART, make_workbook, resave, rewrite_part


@pytest.fixture
def book(tmp_path):
    return tmp_path / "book.xlsx"


def test_a_percentage_and_a_decimal_comma(book):
    make_workbook(book, S=[[0.5, "0,1"]], adjust=lambda sheet: setattr(sheet["A1"], "number_format", "0%"))
    assert [read_number(cell) for cell in read_grids(book)[0].rows[0]] == [0.5, 0.1]


def test_a_wrong_stored_dimension_hides_nothing(book):
    rows = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    rewrite_part(make_workbook(book, S=rows), SHEET_PART, lambda xml: xml.replace(b"A1:C3", b"A1"))
    assert read_grids(book)[0].rows == rows


@pytest.mark.parametrize("stored", [b"<v></v>", b"<v/>", b"", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_not_zero(book, stored):
    make_workbook(book, S=[["", "Py"], ["q", 0.6, "=1-B2"]])
    rewrite_part(book, SHEET_PART, lambda xml: re.sub(rb"<v ?/>|<v></v>", stored, xml))
    (grid,) = read_grids(book)
    assert str(grid.place(1, 2)).endswith("book.xlsx, S, C2")
    with pytest.raises(BadValue, match="=1-B2 has no stored value"):
        read_number(grid.cell(1, 2))


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_every_format_gives_values_errors_merges_and_borders(tmp_path_factory, suffix):
    def adjust(sheet):
        sheet.merge_cells("B4:B5")
        sheet["C2"].border = Border(right=Side("double"))
        sheet["D3"].border = Border(left=Side("double"), top=Side("double"))

    rows = [
        [],
        [None, "007", 3, date(2020, 1, 2)],
        [None, "=1/0", "=C2-3", '=""'],
        [None, "both", 1.5],
        [None, None, 2],
    ]
    book = make_workbook(tmp_path_factory.getbasetemp() / "formats.xlsx", Лист=rows, adjust=adjust)
    (grid,) = read_grids(resave(book, suffix), formatting=True)
    assert grid.sheet == "Лист"
    assert grid.rows[1:3] == [["", "007", 3, date(2020, 1, 2)], ["", Fault("#DIV/0!"), 0, ""]]
    assert grid.merged == [Span(3, 1, 4, 1)]
    assert [row[1] for row in grid.filled()[3:]] == ["both", "both"]
    assert (grid.double_right, grid.double_below) == ({(1, 2), (2, 2)}, {(1, 3)})


@pytest.mark.parametrize("saved_as", [None, "xlsx", "xls", "ods"])
def test_every_format_tells_what_is_struck_out_or_hidden(tmp_path_factory, saved_as):
    def adjust(sheet):
        struck, live = InlineFont(strike=True), InlineFont(strike=False, b=True)
        sheet["A1"] = CellRichText("😀 < ", TextBlock(struck, "16  or 17"), " 18")
        sheet["B1"] = CellRichText(TextBlock(live, "new"), TextBlock(struck, "\nold"))
        sheet["C1"] = CellRichText(TextBlock(live, "bold"), " plain")
        sheet["A2"].style = NamedStyle("Withdrawn", font=Font(strike=True))
        sheet["B1"].font = Font(strike=True, size=9)
        sheet["B2"].font = sheet["D2"].font = Font(strike=True)
        sheet.row_dimensions[3].hidden = True
        sheet.column_dimensions.group("B", "C", hidden=True)

    rows = [[], ["gone", 0.5, "kept"], ["unseen"], [1, 2, 3, 4]]
    book = make_workbook(tmp_path_factory.getbasetemp() / "struck.xlsx", S=rows, adjust=adjust)
    book = resave(book, saved_as) if saved_as else book
    (grid,) = read_grids(book, formatting=True)
    assert grid.rows[:3] == [["😀 <  18", "new", "bold plain", ""], ["", "", "kept", ""], ["unseen", "", "", ""]]
    assert grid.struck == {(0, 0): "16  or 17", (0, 1): "old", (1, 0): "gone", (1, 1): "0.5"}
    assert (grid.hidden_rows, grid.hidden_columns) == ({2}, {1, 2})
    assert read_grids(book)[0].rows[1] == ["gone", 0.5, "kept", ""]


@pytest.mark.parametrize("formatting", [False, True])
def test_a_text_box_is_no_part_of_the_cell_that_it_is_anchored_to(tmp_path_factory, formatting):
    box = b"<draw:frame><draw:text-box><text:p>Ask first</text:p></draw:text-box></draw:frame>"
    note = b"<office:annotation><text:p>Checked</text:p></office:annotation>"
    book = resave(make_workbook(tmp_path_factory.getbasetemp() / "box.xlsx", S=[["a  b\nc", 2, "d"]]), "ods")
    rewrite_part(book, "content.xml", lambda xml: xml.replace(b"</table:table-cell>", box + b"</table:table-cell>"))
    rewrite_part(book, "content.xml", lambda xml: xml.replace(b"<text:p>d", note + b"<text:p>d"))
    assert read_grids(book, formatting=formatting)[0].rows == [["a  b\nc", 2, "d"]]


def test_a_text_file_is_one_grid(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("title\n;a;b\nq;(1,0.6,0.4);(1,0.5,0.5)\n")
    assert read_grids(path)[0].rows == [["title", "", ""], ["", "a", "b"], ["q", "(1,0.6,0.4)", "(1,0.5,0.5)"]]


def claim_size(data, size):
    at = data.rindex(b"PK\1\2") + 24
    return data[:at] + struct.pack("<I", size) + data[at + 4 :]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged or incomplete"),
        (lambda data: data[:200] + bytes(len(data) - 900) + data[-700:], "damaged or incomplete"),
        (lambda data: b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        (lambda data: b"\xd0\xcf\x11\xe0" + bytes(600), "damaged or incomplete"),
        (lambda data: claim_size(data, 3 * 10**9), "the limit is 2 GB"),
        (lambda data: b"", "empty"),
        (lambda data: b"a,b\n", "not a workbook"),
        (lambda data: b"<html><table>", "web page"),
    ],
)
def test_an_unreadable_workbook_gives_one_line(book, damage, message):
    book.write_bytes(damage(make_workbook(book, S=[[1]]).read_bytes()))
    with pytest.raises(KBError, match=rf"^\S*book\.xlsx: .*{message}.*$"):
        read_grids(book)


def test_a_sheet_cut_short(book):
    rewrite_part(make_workbook(book, S=[[1], [2], [3]]), SHEET_PART, lambda xml: xml[: xml.index(b'<row r="3"')])
    with pytest.raises(KBError, match="damaged"):
        read_grids(book)


@pytest.mark.parametrize("stray", ["note", "=1+1"])
@pytest.mark.parametrize("far", ["Z1048576", "XFD1048576", "XFD2"])
def test_a_stray_cell_is_left_out_and_named(book, far, stray):
    make_workbook(book, S=[["a", "b"], [1, 2]], adjust=lambda sheet: setattr(sheet[far], "value", stray))
    (grid,) = read_grids(book, formatting=True)
    assert grid.rows == [["a", "b"], [1, 2]]
    assert grid.notes == [f"Skipped: {far} of sheet 'S', far from all its other cells."]


@pytest.mark.parametrize("height", [3, 4000])
@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_stray_cells_beside_a_short_or_long_table(tmp_path_factory, suffix, height):
    def adjust(sheet):
        sheet["XFD2"] = sheet["Z1048576"] = "x"

    rows = [[number, "same"] for number in range(height)]
    book = make_workbook(tmp_path_factory.getbasetemp() / "far.xlsx", adjust=adjust, **{"A & B": rows, "C": [[1]]})
    first, second = read_grids(resave(book, suffix))
    assert (first.rows, first.strays) == (rows, [(1, 16_383), (1_048_575, 25)])
    assert (second.rows, second.strays) == ([[1]], [])


def test_a_table_far_below_its_title_is_no_stray(book):
    make_workbook(book, S=[["Title"], *[[]] * 2000, ["a", "b"], [1, 2]])
    (grid,) = read_grids(book)
    assert (grid.rows[-1], grid.strays) == ([1, 2], [])


def test_a_vast_and_nearly_empty_sheet(book):
    make_workbook(book, S=[], adjust=lambda sheet: sheet.cell(1_048_576, 26, 1))
    with pytest.raises(KBError, match=r"S, Z1048576: .* 5,000,000 empty cells"):
        read_grids(book)


def test_a_workbook_too_large_to_import(book):
    book.write_bytes(claim_size(make_workbook(book, S=[[1]]).read_bytes(), 3 * 10**8))
    with pytest.raises(KBError, match="up to 200 MB"):
        read_grids(book, formatting=True)


def test_a_missing_sheet(book):
    make_workbook(book, One=[[1]], Two=[])
    assert [grid.rows for grid in read_grids(book, "two")] == [[]]
    with pytest.raises(KBError, match="no sheet 'Three'; the sheets are One, Two"):
        read_grids(book, "Three")
