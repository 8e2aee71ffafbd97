import csv
import io
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl.styles import Font

import kbshell
from kbshell.diagnostics import KBError
from kbshell.model import Column, Kind, Model, Relation
from kbshell.sheets import table as table_module
from kbshell.sheets.columns import read_relation
from kbshell.sheets.table import open_table, read_table
from tests.sheets.workbooks import make_workbook, resave

CLEAN = [["outlook", "code", "play"], ["None", "007", "NA"], ["null", "", "нет"]]


def cells_of(table):
    return [list(table.frame.columns), *table.frame.to_numpy().tolist()]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "t.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize("expected", [(), ["play"]])
@pytest.mark.parametrize(
    "text",
    [
        "outlook,code,play\nNone,007,NA\nnull,,нет",
        "outlook;code;play\r\nNone;007;NA\r\nnull;;нет\r\n",
        "outlook\tcode\tplay\rNone\t007\tNA\rnull\t\tнет\r",
        "\ufeffsep=|\noutlook|code|play\nNone|007|NA\nnull||нет\n",
        "outlook,code,play,\nNone,007,NA,\nnull,,нет,\n",
        "outlook,code,play\nNone,007,NA,,\nnull,,нет,\n",
        "Play\n\noutlook,code,play\n\nNone,007,NA\n , ,\nnull,,нет\n,,\n\n",
        "Weather, week 3\nExported:;2020-01-02\noutlook;code;play\nNone;007;NA\nnull;;нет\n",
        ",,,,\n,outlook,,code,play\n,None,,007,NA\n,null,,,нет\n",
        '"outlook", "code", "play"\n"None", "007", "NA"\n"null", "", "нет"\n',
    ],
)
def test_a_file_as_people_save_it(saved, text, expected):
    assert cells_of(read_table(saved(text), expected=expected)) == CLEAN


def test_a_code_page_that_little_vouches_for_is_named(saved):
    (note,) = read_table(saved("name,age\nMüller,3\n", "cp1252")).notes
    assert re.match(r"Took the code page for .*, which gives 'Müller'", note)
    assert read_table(saved("größe,age\nMüller,3\n", "cp1252"), expected=["größe"]).notes == []


def test_one_column(saved):
    assert cells_of(read_table(saved("outlook\nsunny\n"))) == [["outlook"], ["sunny"]]
    assert cells_of(read_table(saved("volts\n1,5\n2,5\n"), expected=["volts"])) == [["volts"], ["1,5"], ["2,5"]]


def test_headings_alone(saved):
    assert cells_of(read_table(saved("a,b\n"))) == [["a", "b"]]


def test_addresses_count_rows_as_a_spreadsheet_does(saved):
    table = read_table(saved('sep=;\nTitle\n\n;a;b\n;"two\nlines";x\n\n;1;y\n'))
    assert [table.place(row, "b").cell for row in table.frame.index] == ["C4", "C6"]


def test_unnamed_and_repeated_headings(saved):
    table = read_table(saved(",a,a, b \n0,x,y,z\n"))
    assert list(table.frame.columns) == ["column A", "a", "a (C)", "b"]
    assert [column.heading for column in table.columns] == ["", "a", "a", " b "]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,b\n1,"open\n2,x\n3,y\n', r"t\.csv:2:1: a quote"),
        ('a,b\n1,"open\n2,"x"\n3,y\n', r"t\.csv:2:1: a quote"),
        ("a,b\n1,x\n2,x\n1,5,y\n", r"row 4: more cells than headings \('y' left over\)"),
        ("\n \n", "empty"),
        ("\0\1\2\0\0\0\0\7" * 9, "not a table"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(saved, text, message):
    with pytest.raises(KBError, match=message):
        read_table(saved(text))


@given(
    st.lists(st.lists(st.text('a1 ,;"\n\r\\#é\ufeff', max_size=3), max_size=3), max_size=8),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(",;\t"),
)
@example([[","]], csv.QUOTE_MINIMAL, ",")
def test_chunks_hold_what_was_written(tmp_path_factory, rows, quoting, separator):
    text = io.StringIO()
    csv.writer(text, quoting=quoting, delimiter=separator).writerows([["x", "y", "z"], *rows])
    path = tmp_path_factory.getbasetemp() / "chunks.csv"
    path.write_bytes(text.getvalue().encode())
    wanted = {number: (*row, "", "", "")[:3] for number, row in enumerate(rows, 2) if "".join(row).strip()}
    with pytest.MonkeyPatch.context() as patch, open_table(path, expected="xyz") as reader:
        patch.setattr(table_module, "_CHUNK_CELLS", 0)
        patch.setattr(table_module, "_FEWEST_CHUNK_ROWS", 2)
        assert {row[0]: row[1:] for chunk in reader.chunks() for row in chunk.frame.itertuples(name=None)} == wanted


def test_merged_cells_in_a_workbook(tmp_path):
    def merge(sheet):
        for span in ("A1:D1", "B3:C3", "B4:C4", "B5:C5", "A4:A5"):
            sheet.merge_cells(span)

    rows = [["Title"], [], ["zone", "weight", None, "price"], ["home", 2, None, 4], [None, 10, None, 7.5]]
    table = read_table(make_workbook(tmp_path / "m.xlsx", S=rows, adjust=merge))
    assert cells_of(table) == [["zone", "weight", "price"], ["home", 2, 4], ["home", 10, 7.5]]


def test_the_sheet_with_the_expected_headings_is_read(tmp_path):
    path = make_workbook(tmp_path / "s.xlsx", Cover=[["Hello"]], Other=[["p", "q"], [1, 2]], Cases=CLEAN, More=CLEAN)
    assert read_table(path).sheet == "Other"
    assert read_table(path, "more").notes == []
    table = read_table(path, expected=["Play"])
    assert (table.sheet, table.notes) == ("Cases", ["Read the sheet 'Cases'. --sheet picks another: More."])


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    def hide(sheet):
        sheet.sheet_state = "hidden"

    path = make_workbook(tmp_path / "s.xlsx", Old=CLEAN, New=[["play"], ["yes"]], adjust=hide)
    table = read_table(path, expected=["play", "code"])
    assert (table.sheet, table.notes) == ("New", ["Read the sheet 'New'. --sheet picks another: Old (hidden)."])
    with pytest.raises(KBError, match="Old: the table is on a hidden sheet"):
        read_table(path, expected=["code"])
    assert cells_of(read_table(path, "old")) == CLEAN


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls"])
def test_hidden_rows_are_cases_and_struck_out_rows_are_not(tmp_path, suffix):
    def mark(sheet):
        sheet.row_dimensions[2].hidden = True
        sheet["A3"].font = sheet["B3"].font = Font(strike=True)

    path = make_workbook(tmp_path / "s.xlsx", S=[["a", "b"], ["p", 1], ["q", 2], ["r", 3]], adjust=mark)
    table = read_table(path if suffix == "xlsx" else resave(path, suffix))
    assert cells_of(table)[1:] == [["p", 1], ["r", 3]]
    assert table.notes == [
        "Left out what is struck out in sheet 'S': A3, B3.",
        "Sheet 'S' has hidden or filtered rows, which are read like the others.",
    ]


def test_what_a_workbook_did_to_a_number_is_queried(tmp_path):
    def as_per_cent(sheet):
        sheet["A2"].number_format = sheet["B2"].number_format = "0%"

    rows = [["wet", "share", "dose", "card"], [0.85, 0.85, 0.85, 4000123412341230]]
    kb = kbshell.parse(
        "attribute wet: number 0..100\nattribute share: number 0..1\nattribute dose: number 0..100\n"
        "attribute card: integer\nattribute ok: boolean\nrule r if wet + share + dose + card > 0 then ok\n"
    )
    table = read_table(make_workbook(tmp_path / "s.xlsx", S=rows, adjust=as_per_cent), expected=kb.model)
    assert re.fullmatch(
        r"wet: '85%' could be 0.85 or 85;[^:]*card: '4000123412341230.0' may have lost[^:]*",
        kb.run_table(table.frame)["problems"].item(),
    )


SALES = "shop;town;sold;price\nAsda;York;12;1,5\nLidl;Hull;30;2,25\nSpar;Bath;8;4\n"


@pytest.mark.parametrize(
    "foot",
    [
        "Total;;50;7,75",
        "\nTOTAL;;50;",
        "Total sales;;50;2,58",
        "Total;;;2,58",
        ";Sum;50;7,75",
        "Итого:;х;49;х",
        "ИТОГО по району;;1;",
        "Tổng cộng;;50;",
        "Всего;3 города;50 шт.;",
        "Subtotal;;50;",
        ";;50;7,75",
        ";;50;",
    ],
)
def test_a_row_of_totals_is_left_out(saved, foot):
    table = read_table(saved(f"{SALES}{foot}\n"))
    assert table.frame["shop"].tolist() == ["Asda", "Lidl", "Spar"]
    assert table.notes == [f"Left out the totals under the table, in row {5 + foot.count(chr(10))}."]


@pytest.mark.parametrize(
    "text",
    [
        f"{SALES}Total;Leeds;50;7,75",
        f"{SALES}Total;;7;3",
        f"{SALES}Total Energies;;;3",
        f"{SALES}Aldi;;50;7,75",
        f"{SALES};;51;9",
        "n\n1\n2\n3\n6",
        "a,b\n1,10\n2,20\n3,30\n6,60",
        "loss,paid\ntotal,5\npartial,5\ntotal,10",
        "resection,age\npartial,61\nsubtotal,54",
        "grade,mark\ngood,8\npoor,2\naverage,5",
        "id,firm,staff\n1,Shell,90\n2,BP,70\n3,Total,100",
    ],
)
def test_an_ordinary_last_row_stays(saved, text):
    table = read_table(saved(text))
    assert (len(table.frame), table.notes) == (text.count("\n"), [])


@pytest.mark.parametrize("chunk", [2, 100])
@pytest.mark.parametrize(
    "subtotal", ["Subtotal;;{sum}", "{area} Total;;{sum}", "{area};Total;{sum}", "Итого по {area};;1", ";Cộng;{sum}"]
)
def test_subtotals_are_left_out_wherever_they_stand(saved, monkeypatch, subtotal, chunk):
    monkeypatch.setattr(table_module, "_CHUNK_CELLS", 0)
    monkeypatch.setattr(table_module, "_FEWEST_CHUNK_ROWS", chunk)
    groups = (
        f"{area};a;{sold}\n{area};b;7\n{subtotal.format(area=area, sum=sold + 7)}\n"
        for area, sold in (("North", 1), ("East", 20), ("West", 300))
    )
    table = read_table(saved(f"area;shop;sold\n{''.join(groups)}Total;;342\n"))
    assert table.frame["shop"].tolist() == ["a", "b"] * 3
    assert table.notes == ["Left out the totals within the table, in rows 4, 7, 10, 11."]


def test_rows_with_one_label_are_judged_together(saved):
    assert read_table(saved("loss,paid\npart,5\ntotal,5\npart,3\ntotal,70\ntotal,90")).totals == []
    assert read_table(saved("shop,sold\na,5\nSum,5\nb,3\nSum,3\nc,4\nSum,9")).totals == [3, 5, 7]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("```csv\nsex,kg\nf,50\nm,70\n```\n", "The table ends at the fence in row 5."),
        ("Here:\n```\nsex,kg\nf,50\nm,70\n```\nWell, now, anything else?", "The table ends at the fence in row 6."),
        ("sex,kg\nf,50\nsex,kg\nm,70\n", "Left out the rows that repeat the headings."),
        ("|sex|kg|\n|---|--:|\n|f|50|\n|m|70|\n", ""),
        ("sex,kg\n,kg\nf,50\nm,70\n", "Left out the units under the headings, in row 2."),
        ("sex;kg\n\nм/ж;(кг)\nf;50\nm;70\n", "Left out the units under the headings, in row 3."),
    ],
)
def test_what_only_frames_a_table_is_no_case(saved, text, note):
    table = read_table(saved(text), expected=["sex", "kg"])
    assert (cells_of(table), "".join(table.notes)) == ([["sex", "kg"], ["f", "50"], ["m", "70"]], note)


@pytest.mark.parametrize("first", ["m,", "f,kg", ",(5)", ",heavy"])
def test_an_odd_first_case_is_no_row_of_units(saved, first):
    assert len(read_table(saved(f"sex,kg\n{first}\nf,50\nm,70\n")).frame) == 3


def test_a_value_of_the_base_is_no_label_of_totals(saved):
    model = kbshell.parse("attribute loss: total | partial\nattribute paid: number\n").model
    assert len(read_table(saved("loss,paid\npartial,5\npartial,5\ntotal,10"), expected=model).frame) == 3


def test_totals_in_a_workbook_that_was_never_calculated(tmp_path):
    path = make_workbook(tmp_path / "s.xlsx", S=[["shop", "sold"], ["a", 1], ["b", 2], [None, "=SUM(B2:B3)"]])
    assert len(read_table(path).frame) == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x" * 5_000_000, r"t\.csv:3:1: this row is longer than the limit of 4 MB"),
        ('"' + "long line\n" * 1_500_000 + '"', r"t\.csv:3:1: this row is longer than the limit of 4 MB"),
        ("1," * 200_000, r"t\.csv:3:1: this row has more than 100,000 cells"),
    ],
    ids=["line", "cell", "cells"],
)
def test_an_oversized_row_is_refused(saved, row, message):
    with pytest.raises(KBError, match=message):
        read_table(saved(f"a,b\n1,2\n{row}\n3,4\n"))


def test_the_rows_of_a_relation(saved):
    part = Relation("part", (Column("id"), Column("weight", Kind.NUMBER)))
    assert read_relation(saved("Weight;note;ID\n1,5;x;007\n2;;b\n"), part, Model()) == (("007", 1.5), ("b", 2.0))
    with pytest.raises(KBError, match=r"(?s)A3: id: .*unknown.*B2: weight: 'x' is not a number"):
        read_relation(saved("id,weight\na,x\n,2\n"), part, Model())
    with pytest.raises(KBError, match="row 4: this row holds totals"):
        read_relation(saved("id,weight\na,1\nb,2\nTotal,3\n"), part, Model())
    with pytest.raises(KBError, match=r"no column is headed 'weight'.*did you mean 'wieght'"):
        read_relation(saved("id,wieght\na,1\n"), part, Model())
