"""A log in a workbook that people have made their own."""

import re
import tracemalloc
from datetime import date, datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table, TableFormula

import kbshell
from kbshell.sheets.answer_log import append_to_log, package
from kbshell.sheets.answer_log.references import Insertion
from kbshell.sheets.grid import read_grids
from tests.sheets.workbooks import SHEET_PART, make_workbook, resave, rewrite_part

TEXT = "attribute size: number\nattribute big: boolean\nrule r\n    if size > 5\n    then big\n"
KB, WIDER = kbshell.parse(TEXT), kbshell.parse(TEXT + "attribute due: date\n")
WHEN = datetime(2024, 5, 6, 7, 8, 9)
HEADINGS = ["who", "size", "date", "big"]
OLD = [HEADINGS, ["A", 1, WHEN, "no"], ["B", 2, WHEN, "no"]]
NEW = ["C", 7, WHEN, "yes"]
LOG = Path("log.xlsx")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(path=LOG, who="C", kb=KB, **more):
    answers = {"size": 7, **more}
    assert append_to_log(path, kb.run(answers), answers, who, WHEN) == []


def parts(path=LOG):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def sheet(path=LOG, place=0, **options):
    return openpyxl.load_workbook(path, **options).worksheets[place]


def rows(path=LOG, place=0, **options):
    return [list(row) for row in sheet(path, place, **options).values]


def add_table(page, ref, totals=False):
    table = Table(displayName="Answers", ref=ref, totalsRowCount=1 if totals else None)
    table._initialise_columns()
    for column, cell in zip(table.tableColumns, page[ref][0], strict=True):
        column.name = cell.value
    if totals:
        table.autoFilter.ref = ref[:-1] + str(int(ref[-1]) - 1)
    page.add_table(table)
    return table


@pytest.mark.filterwarnings("ignore:Cell A2 is marked as a date")
def test_every_other_part_stays_byte_for_byte():
    def adjust(page):
        other = page.parent["Notes"]
        other["A1"] = CellRichText(TextBlock(InlineFont(b=True), "Do"), " ", TextBlock(InlineFont(i=True), "not"))
        other["A2"].value, other["A2"].number_format = 20200413, "dd.mm.yyyy"
        page["A2"].comment = Comment("Ask again", "")
        page.add_chart(BarChart())

    path = make_workbook(Path("log.xlsm"), Log=OLD, Notes=[], adjust=adjust)
    rewrite_part(path, "xl/vbaProject.bin", lambda _: bytes(range(256)))
    before = parts(path)
    log(path)
    after = parts(path)
    assert rows(path) == [*OLD, NEW]
    assert list(after) == list(before)
    assert [name for name in before if after[name] != before[name]] == [SHEET_PART]


def test_the_rest_of_the_logs_own_sheet_stays():
    unused = b' xmlns:mc="urn:mc" xmlns:x14ac="urn:x14ac" mc:Ignorable="x14ac">'
    more = b'<ignoredErrors><ignoredError sqref="A1" /></ignoredErrors><extLst><ext uri="a&#10;b">c&#13;</ext></extLst>'
    make_workbook(LOG, Log=OLD)
    rewrite_part(
        LOG, SHEET_PART, lambda xml: xml.replace(b'main">', b'main"' + unused).replace(b"</work", more + b"</work")
    )
    log()
    assert unused in parts()[SHEET_PART] and more in parts()[SHEET_PART]


def with_totals():
    def adjust(page):
        add_table(page, "A1:D4", totals=True).tableColumns[1].totalsRowFunction = "sum"
        page["A4"].font = Font(bold=True)
        page.merge_cells("A6:C6")
        page.add_data_validation(DataValidation("decimal", formula1="0", formula2="$B$4", sqref="B2:B3"))
        page.parent.defined_names["total"] = DefinedName("total", attr_text="'My log'!$B$4")
        page.add_chart(chart := BarChart(), "H1")
        chart.add_data(Reference(page, range_string="'My log'!B4:B4"))

    totals = ["Total", "=SUBTOTAL(109,Answers[size])", "=B4/COUNT(B2:B3)"]
    summary = [["='My log'!B4", "=total", "=B4", "=COUNT('My log'!C:C)"]]
    make_workbook(LOG, adjust=adjust, **{"My log": [*OLD, totals, [], ["Keep this note"]], "Summary": summary})


def test_rows_go_above_the_totals_and_a_new_column_joins_the_table():
    with_totals()
    log()
    log(kb=WIDER, due=date(2020, 4, 13))
    assert rows()[3:] == [
        [*NEW, None],
        [*NEW, datetime(2020, 4, 13)],
        ["Total", "=SUBTOTAL(109,Answers[size])", "=B6/COUNT(B2:B5)", None, None],
        [None] * 5,
        ["Keep this note", *[None] * 4],
    ]
    page = sheet()
    table, (validation,) = page.tables["Answers"], page.data_validations.dataValidation
    assert (table.ref, table.autoFilter.ref, table.column_names) == ("A1:E6", "A1:E5", [*HEADINGS, "due"])
    assert [page[cell].font.b for cell in ("A4", "A5", "A6")] == [False, False, True]
    assert (str(page.merged_cells), str(validation.sqref), validation.formula2) == ("A8:C8", "B2:B5", "$B$6")
    assert rows(place=1) == [["='My log'!B6", "=total", "=B4", "=COUNT('My log'!C:C)"]]
    assert page.parent.defined_names["total"].attr_text == "'My log'!$B$6"
    assert b"'My log'!$B$6" in parts()["xl/charts/chart1.xml"]


def test_libreoffice_counts_the_new_rows_in_a_log_that_it_saved():
    with_totals()
    path = resave(LOG.absolute(), "xlsx")
    log(path)
    log(path, kb=WIDER)
    ledger, _ = read_grids(resave(path, "ods"))
    assert [row[:2] for row in ledger.rows[3:6]] == [["C", 7], ["C", 7], ["Total", 17]]
    assert ledger.rows[5][2] == 4.25


def test_excels_list_of_formulas_goes_when_they_move():
    with_totals()
    kind = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships/calcChain"
    for part, end, entry in [
        ("xl/_rels/workbook.xml.rels", b"</Rel", b'<Relationship Id="c" Type="%s" Target="calcChain.xml"/>' % kind),
        ("[Content_Types].xml", b"</Types", b'<Override PartName="/xl/calcChain.xml" ContentType="calcChain"/>'),
        ("xl/calcChain.xml", b"", b'<calcChain><c r="B4" i="1"/></calcChain>'),
    ]:
        rewrite_part(LOG, part, lambda xml, end=end, entry=entry: xml.replace(end, entry + end))
    rewrite_part(LOG, "xl/workbook.xml", lambda xml: re.sub(b"<calcPr[^>]*>", b"", xml))
    log()
    assert not any(b"calcChain" in name.encode() + content for name, content in parts().items())
    assert b'</definedNames><calcPr fullCalcOnLoad="1"' in parts()["xl/workbook.xml"]


@pytest.mark.parametrize(
    ("under", "table", "expected", "grown"),
    [
        ([["Total", "=SUM(B2:B3)"]], None, [NEW, ["Total", "=SUM(B2:B4)"]], None),
        ([[], [None, "=SUM(B$2:B$4)"]], None, [NEW, [], [None, "=SUM(B$2:B$4)"]], None),
        ([[], [], [], ["Total", "=SUM(B2:B3)"]], None, [NEW, [], [], ["Total", "=SUM(B2:B4)"]], None),
        ([[], ["Ask before editing"]], None, [NEW, [], ["Ask before editing"]], None),
        ([[], ["Signed", "today"]], "A1:D3", [NEW, [], ["Signed", "today"]], "A1:D4"),
        ([[], [], ["Total"]], "A1:D6 totals", [NEW, [], ["Total"]], "A1:D6"),
        ([[]], "A1:D4 totals", [NEW], "A1:D5"),
        ([[], []], "A1:D5", [NEW], "A1:D5"),
        ([[None, None, WHEN]], None, [[None, None, WHEN], NEW], None),
        ([["typed", 3]], "A1:D3", [["typed", 3], NEW], "A1:D5"),
        ([[None] * 5 + ["aside", 1]], None, [[*NEW, None, "aside", 1]], None),
    ],
)
def test_a_row_follows_the_last_record_and_what_is_under_it_moves_down(under, table, expected, grown):
    make_workbook(LOG, Log=OLD + under, adjust=table and (lambda page: add_table(page, table[:5], "totals" in table)))
    log()
    found = rows()[3:]
    assert found == [row + [None] * (len(found[0]) - len(row)) for row in expected]
    assert [table.ref for table in sheet().tables.values()] == ([grown] if table else [])


def test_the_users_own_formulas_reach_the_new_row():
    def adjust(page):
        add_table(page, "A1:E2").tableColumns[4].calculatedColumnFormula = TableFormula(attr_text="B2*$B$2")

    top = [[*HEADINGS, "own"], [*OLD[1], "=B2*$B$2"]]
    for path, rest, change in [("table.xlsx", [], adjust), ("filled.xlsx", [[None] * 4 + ["=B3*$B$2"]], None)]:
        log(make_workbook(path, Log=top + rest, adjust=change))
        assert rows(path) == [*top, [*NEW, "=B3*$B$2"]]


def test_a_new_column_keeps_clear_of_a_note_far_from_the_headings_and_the_end():
    body = [OLD[1]] * 600
    make_workbook(LOG, Log=[HEADINGS, *body, [*OLD[1], "odd one"], *body])
    log(kb=WIDER)
    assert rows()[0] == [*HEADINGS, None, "due"]


def test_headings_in_two_rows_and_a_stray_cell_in_the_last_row():
    def adjust(page):
        for cells in ("A1:A2", "C1:C2", "D1:D2"):
            page.merge_cells(cells)
        page["A1048576"] = "stray"

    log(make_workbook(LOG, Log=[["who", "Answers", "date", "big"], [None, "size"]], adjust=adjust))
    assert [cell.value for cell in sheet()[3]] == NEW


def test_a_full_sheet_takes_no_more():
    def adjust(page):
        page["A1048576"], page["B1048576"] = "last", 1

    before = parts(make_workbook(LOG, Log=OLD, adjust=adjust))
    (note,) = append_to_log(LOG, KB.run({}), {})
    assert "outgrown" in note and parts() == before


def test_a_new_row_is_neither_struck_out_nor_shown_as_the_wrong_kind():
    def adjust(page):
        page.parent.epoch = CALENDAR_MAC_1904
        page["A3"].font = Font(strike=True, italic=True)
        page["B3"].number_format, page["C3"].number_format = "dd.mm.yyyy", '0 "days"'

    log(make_workbook(LOG, Log=OLD, adjust=adjust), "=C")
    styles = parts()["xl/styles.xml"]
    log(who="=C")
    assert rows()[3:] == [["=C", *NEW[1:]]] * 2
    name = sheet()["A5"]
    assert (name.data_type, name.quotePrefix, name.font.i, bool(name.font.strike)) == ("s", True, True, False)
    assert parts()["xl/styles.xml"] == styles


def test_a_workbook_without_a_log_gains_a_sheet_unless_it_is_blank():
    log(make_workbook("blank.xlsx", Лист1=[]))
    log(make_workbook("book.xlsx", LOG=[["Trees felled"]]))
    assert rows("blank.xlsx") == rows("book.xlsx", 1) == [HEADINGS, NEW]
    assert openpyxl.load_workbook("blank.xlsx").sheetnames == ["Лист1"]
    assert [grid.sheet for grid in read_grids(resave(Path("book.xlsx").absolute(), "ods"))] == ["LOG", "Log1"]


def prefixed(xml):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b'xmlns="', b'xmlns:x="')


@pytest.mark.parametrize(
    "respell",
    [
        prefixed,
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: re.sub(rb"(</?(row|c)\b)", rb"\r\n  \1", xml),
        lambda xml: b"\xef\xbb\xbf<?xml version='1.0' encoding='UTF-8'?>" + xml.replace(b'"', b"'"),
        lambda xml: xml.replace(b"</sheetData>", b'<row r="43"/><row r="50" ht="9"></row></sheetData>'),
    ],
)
@pytest.mark.parametrize("piece", [100, 1 << 16])
def test_xml_as_other_programs_spell_it(monkeypatch, respell, piece):
    monkeypatch.setattr(package, "_PIECE", piece)
    old = [HEADINGS, *[OLD[1]] * 40]
    make_workbook(LOG, Log=[*old, ["Total", "=SUM(B2:B41)"]])
    rewrite_part(LOG, SHEET_PART, respell)
    for part in ("xl/workbook.xml", "xl/styles.xml"):
        rewrite_part(LOG, part, prefixed)
    log()
    log(kb=WIDER)
    assert [row[:4] for row in rows()[:44]] == [*old, NEW, NEW, ["Total", "=SUM(B2:B43)", None, None]]
    assert rows()[0][4] == "due"


@settings(max_examples=25)
@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('<&"\r\n\t=_'), min_size=1, max_size=12))
def test_any_name_reads_back_as_typed(name):
    log(make_workbook(LOG, Log=OLD), f"a{name}_x0041_ z")
    assert read_grids(LOG)[0].rows[-1][0] == f"a{name}_x0041_ z"


def test_a_long_log_is_never_held_whole():
    make_workbook(LOG, Log=OLD)
    row = re.sub(rb' r="\w+"', b"", re.search(rb'<row r="2".*?</row>', parts()[SHEET_PART])[0])
    rewrite_part(LOG, SHEET_PART, lambda xml: xml.replace(b"</sheetData>", row * 100_000 + b"</sheetData>"))
    tracemalloc.start()
    log()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert b'<c t="inlineStr" s="0" r="A100004">' in parts()[SHEET_PART]
    assert peak < len(row) * 100_000 / 3


@pytest.mark.parametrize(
    ("formula", "moved"),
    [
        ("A4+$B$5+SUM(C2:C5,4:5,E:E)+A1048576", "A4+$B$7+SUM(C2:C7,4:7,E:E)+A1048576"),
        (
            "log!A5+'Log'!A5:B6+Other!A5:A6+'A5 ''x'''!A5+[1]Log!A5",
            "log!A7+'Log'!A7:B8+Other!A5:A6+'A5 ''x'''!A5+[1]Log!A5",
        ),
        ('LOG10(5)&"A5"&T[[#Totals],[Q10]]&T10[Q10]&rate_A5&1E10', None),
    ],
)
def test_only_references_to_the_rows_that_move_are_changed(formula, moved):
    assert Insertion("Log", 4, 2).in_formula(formula) == (moved or formula)
