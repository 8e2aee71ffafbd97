"""Tables as grids: in an exported workbook, and in the file that a `table ... from` names."""

from datetime import date, datetime, time

import openpyxl
import pytest

import kbshell
from kbshell.authoring.checking import check
from kbshell.authoring.exporting import export
from kbshell.language.table_writer import write_cells
from tests.sheets.importing.sketches import errors, said
from tests.sheets.workbooks import make_workbook, resave

DECLARED = """
attribute age: integer 0..120
attribute kg: number
    unit "kg"
attribute city: text
attribute tier: gold | "Old friend" | "a, b" | a | b | "=1"
attribute day: date
attribute at: time
attribute member: boolean
attribute fee: number
    places 2
attribute note: text
function less(amount: number, share: number) = amount * (1 - share)
"""
ROWS = """
    | age     | kg    | city               | tier         | day          | at       | member | -> fee        | -> note    | because  |
    | < 6     | 1.125 | "New York"         | "Old friend" | 2027-01-02   | 07:30    | yes    | 0             | "Free, {city}" | "Small." |
    | [6..18) | > 2   | starts_with(?, "E") | a, b        | < 2027-01-02 | >= 22:00 | -      | less(kg, 0.1) | "=1+1"     |          |
    | -       | -     | -                  | -            | -            | -        | -      | 12.5          | "-"        |          |
"""  # noqa: E501
POOL = f"{DECLARED}table fee first{ROWS}"
COLUMNS = dict(zip(["age", "kg", "city", "tier", "day", "at", "member", "fee", "note"], "BCDEFGHIJ", strict=True))


def exported(folder, change=None, text=POOL):
    export(kbshell.parse(text), path := folder / "pool.xlsx")
    if change:
        book = openpyxl.load_workbook(path)
        change(book["Table fee"])
        book.save(path)
    return path


def typed(folder, column, value):
    return exported(folder, lambda sheet: sheet.__setitem__(f"{COLUMNS[column]}6", value))


def test_a_table_is_a_grid_with_its_policy_and_allowed_values(tmp_path):
    sheet = openpyxl.load_workbook(exported(tmp_path))["Table fee"]
    rows = [list(row) for row in sheet.values]
    assert rows[1][:2] == ["Policy", "first"]
    assert rows[4][:3] == ["Allowed", "0..120", "number kg"]
    assert rows[5][1:8] == ["< 6", 1.125, "New York", "Old friend", datetime(2027, 1, 2), time(7, 30), "yes"]
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    lists = {str(rule.sqref)[:2]: rule.formula1 for rule in sheet.data_validations.dataValidation}
    assert (lists["H6"], lists["E6"]) == ('"yes,no,-"', "Choices!$A$1:$A$7")


@pytest.mark.parametrize("suffix", [None, "ods"])
def test_it_comes_back_the_same(tmp_path, suffix):
    kb = kbshell.import_sheet(resave(exported(tmp_path), suffix) if suffix else exported(tmp_path))
    assert (kb.model, len(kb.notes)) == (kbshell.parse(POOL).model, 1)


@pytest.mark.parametrize(
    ("column", "cell", "meaning"),
    [
        ("age", "≥ 18", ">= 18"),
        ("age", "18-25", "[18..25]"),
        ("age", "65+", ">= 65"),
        ("age", "1,5", "1, 5"),
        ("age", None, "-"),
        ("age", "–", "-"),
        ("kg", "<1,5", "< 1.5"),
        ("kg", "]0,5..2,5]", "(0.5..2.5]"),
        ("kg", "> age / 2", "> age / 2"),
        ("city", "St. John's, Gold (VIP)", '"St. John\'s", "Gold (VIP)"'),
        ("city", "“Paris, Texas”", '"Paris, Texas"'),
        ("city", "Flat #2 | rear", '"Flat #2 | rear"'),
        ("city", "New\u00a0York", '"New York"'),
        ("city", "≠ York", '!= "York"'),
        ("city", 10115, '"10115"'),
        ("tier", "not(GOLD; old friend)", 'not(gold, "Old friend")'),
        ("day", date(2028, 2, 29), "2028-02-29"),
        ("day", ">= 31.12.2027", ">= 2027-12-31"),
        ("at", "07:00-23:00", "[07:00..23:00]"),
        ("member", "Да", "yes"),
        ("fee", "1,5", "1.5"),
        ("fee", "kg × 2", "kg * 2"),
        ("note", 'Say "hi" (twice), ok?', r'"Say \"hi\" (twice), ok?"'),
    ],
)
def test_what_an_expert_types(tmp_path, column, cell, meaning):
    model = kbshell.import_sheet(typed(tmp_path, column, cell)).model
    assert write_cells(model.tables[0], model)[1][list(COLUMNS).index(column)] == meaning


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("age", "young", "not a number"),
        ("age", date(2027, 1, 5), "not a number"),
        ("age", "not(not(1))", "denies a denial"),
        ("age", "[9..1]", "range"),
        ("kg", "1,5", "one number or several"),
        ("kg", "> age * 1,5", "one number or two"),
        ("kg", "> age # 2", "stray #"),
        ("city", "not York", "a value or a test"),
        ("tier", "platinum", "not one of"),
        ("day", "03/04/2027", "could be"),
        ("fee", "10-20", "a range"),
        ("fee", "less(1)", "less"),
        ("fee", 1.125, "2 places"),
        ("fee", "=A1", "formula"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, column, cell, cause):
    ((address, message),) = errors(typed(tmp_path, column, cell)).items()
    assert address == f"{COLUMNS[column]}6" and cause in message


def test_rows_are_inserted_deleted_and_merged(tmp_path):
    def change(sheet):
        sheet.delete_rows(7)
        sheet.insert_rows(6, 2)
        sheet["B6"], sheet["H6"], sheet["I6"], sheet["H7"], sheet["I7"], sheet["M7"] = "> 90", "y", 1, "n", 2, "ask Ann"
        sheet.merge_cells("B6:B7")

    kb = kbshell.import_sheet(exported(tmp_path, change))
    assert [kb.run({"age": age, "member": False})["fee"] for age in (91, 10)] == [2, 12.5]
    assert said(kb, "Skipped", "M7")


def test_the_policy_is_changed_and_a_sheet_is_copied(tmp_path):
    def change(sheet):
        copy = sheet.parent.copy_worksheet(sheet)
        copy["B1"], copy["B2"], sheet["B5"] = "other", "Unique", "0..99"

    kb = kbshell.import_sheet(exported(tmp_path, change))
    assert [(table.name, table.policy) for table in kb.model.tables] == [("fee", "first"), ("other", "unique")]
    assert said(kb, "B5", "only a reminder")


def test_per_cent_and_midnight_are_told_by_their_formats(tmp_path):
    def change(sheet):
        sheet["B6"], sheet["C6"] = datetime(2027, 1, 2), 0.1
        sheet["C6"].number_format = "0%"

    text = 'attribute at: datetime\nattribute off: number\n unit "%"\ntable fee\n | at | -> off |\n | - | 5 |'
    assert kbshell.import_sheet(exported(tmp_path, change, text)).run({"at": "2027-01-02 00:00"})["off"] == 10
    assert "0.1 or 10" in errors(exported(tmp_path, change, text.replace('\n unit "%"', " 0..100")))["C6"]


def based_on(folder, name, rest=""):
    (folder / "base.kb").write_text(f'{DECLARED}table fee first from "{name}"\n{rest}')
    return folder / "base.kb"


def test_an_exported_workbook_is_the_table_that_runs(tmp_path):
    exported(tmp_path)
    (table,) = kbshell.load(based_on(tmp_path, "pool.xlsx")).model.tables
    assert (table.source, table.rows) == ("pool.xlsx", kbshell.parse(POOL).model.tables[0].rows)


@pytest.mark.parametrize(
    "text",
    [
        "age,city,-> fee\n< 6,-,0\n-,New York,1.5\n,,9",
        "Fees for 2027\nF;Age;City;Fee;Comment\n1;< 6;;0;Small\n2;;New York;1,5\n3;-;-;9",
        "because,-> fee,city,age\nSmall.,0,,< 6\n,1.5,New York,\n,9,,",
        "age >= 6,lower(city),fee\nno,-,0\nyes,new york,1.5\n-,-,9",
    ],
)
def test_rows_in_a_text_file(tmp_path, text):
    (tmp_path / "fees.csv").write_text(text)
    kb = kbshell.load(based_on(tmp_path, "fees.csv"))
    cases = [(3, "York"), (9, "New York"), (9, "York")]
    assert [kb.run({"age": age, "city": city})["fee"] for age, city in cases] == [0, 1.5, 9]


@pytest.mark.parametrize(
    ("rows", "rest", "where", "cause"),
    [
        ([["age", "fee"], ["< 6", "free"]], "", "Rates, B2", "not a number"),
        ([["agee", "fee"], ["< 6", 1]], "", "Rates, A1", "did you mean 'age'"),
        ([["U", "age", "fee"], [1, "< 6", 1]], "", "Rates, A1", "make them agree"),
        ([["age", "kg", "fee"], ["< 6", 1, 1]], "", "Rates, B1", "tested or concluded"),
        ([["age", "fee"], ["< 6", 1, 2]], "", "Rates, C2", "no heading"),
        ([["age", "fee"], ["< 6"]], "", "Rates, B2", "concludes nothing"),
        ([["age", "fee"]], "", "Rates, A1", "no rows"),
        ([["age", "fee"], ["< 6", 1]], "rule more\n then fee += 1", "base.kb:15", "not both"),
        ([["kg", "fee"], ["? is unknown", 1]], "rule back\n then kg = fee", "Rates, ", "cycle"),
    ],
)
def test_mistakes_in_the_file_are_placed(tmp_path, rows, rest, where, cause):
    make_workbook(tmp_path / "fees.xlsx", Rates=rows)
    (error,) = check(based_on(tmp_path, "fees.xlsx", rest))
    assert where in str(error.place) and cause in error.message


def test_the_sheet_is_found_by_the_name_of_its_table(tmp_path):
    make_workbook(tmp_path / "fees.xlsx", Old=[["age", "fee"], ["-", 1]], Fee=[["age", "fee"], ["-", 2]])
    assert kbshell.load(based_on(tmp_path, "fees.xlsx")).run()["fee"] == 2
    make_workbook(tmp_path / "fees.xlsx", Old=[["age", "fee"], ["-", 1]], New=[["age", "fee"], ["-", 2]])
    with pytest.raises(kbshell.KBError, match="needs one sheet"):
        kbshell.load(tmp_path / "base.kb")
