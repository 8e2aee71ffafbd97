"""Tables that are easy to misread. Each is read rightly, or refused for its true cause."""

from datetime import date, datetime, time

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from kbshell import KBError, import_sheet
from tests.sheets.importing.sketches import errors, said, sketch
from tests.sheets.workbooks import make_workbook


def csv(folder, text):
    """Semicolons part cells, and a slash between spaces parts rows."""
    path = folder / "table.csv"
    path.write_text(text.replace(" // ", "\n\n").replace(" / ", "\n").replace("÷", "/"), encoding="utf-8")
    return path


def outcome(kb, *answers):
    return kb.run(dict(zip(kb.inputs, answers, strict=True)))[kb.goals[0]]


def depots(cell):
    return f"F;Depot;Route / 1;{cell};north / 2;-;south"


RIGHT = [
    ("F;Score;Old;New / 1;>= 90;-;gold / 2;< 90;gold, silver;Old", {(50, "silver"): "silver", (95, "tin"): "gold"}),
    ("F;Billing;Shipping;Check / 1;Shipping;-;pass / 2;-;-;review", {("FR", "FR"): "pass", ("FR", "DE"): "review"}),
    ("F;Bid;Ask;Deal / 1;Ask;> 0;yes / 2;-;-;no", {(5, 5.0): True, (4, 5): False}),
    ("F;Kg;Fee / 1;Kg > 5;9 / 2;-;4", {(6,): 9, (5,): 4}),
    (depots("list contains([11, 14], ?)"), {(14,): "north", (12,): "south"}),
    (depots('["a","b"]'), {("b",): "north", ("c",): "south"}),
    (depots("? > 1 and ? < 5"), {(4,): "north", (5,): "south"}),
    (depots('not "red"'), {("blue",): "north", ("red",): "south"}),
    (depots('starts with(?, "EU")'), {("EU-7",): "north", ("US",): "south"}),
    (depots("red or blue"), {("blue",): "north", ("green",): "south"}),
    (depots("in [15..60]"), {(60,): "north", (61,): "south"}),
    (depots("not in (1, 2)"), {(3,): "north", (2,): "south"}),
    (depots("[22-24]"), {(23,): "north", (-2,): "south"}),
    (depots("101,102,103"), {(102,): "north", (104,): "south"}),
    (depots("not(null)"), {("a",): "north", (None,): "south"}),
    (depots("New York"), {("NEW YORK",): "north", ("new york",): "north", ("York",): "south"}),
    (depots('starts with(?, "EU")'), {("EU7",): "north", ("US7",): "south"}),
    (depots('not(ends with(?, "7"))'), {("EU8",): "north", ("US7",): "south"}),
    (depots("string length(?) > 3"), {("EU88",): "north", ("US7",): "south"}),
    (depots('list contains(?, "dock")'), {("dock",): "north", ("none",): "south"}),
    (depots("07:00-23:00"), {("08:30",): "north", ("23:30",): "south"}),
    (depots("from 10 pm to 6 am"), {("23:00",): "north", ("05:00",): "north", ("12:00",): "south"}),
    (depots("before 9:00"), {("08:59",): "north", ("09:00",): "south"}),
    (depots("if ? > 5 then true else ? = 1"), {(6,): "north", (1,): "north", (2,): "south"}),
    ("U;Time from;Time to;Fee / 1;07:00;12:00;1 / 2;12:00;18:00;2", {("12:00",): 2}),
    (depots("18:00-24:00"), {("23:59",): "north", ("00:00",): "south"}),
    (depots('[time("07:00:00")..time("09:00:00"))'), {("07:00",): "north", ("09:00",): "south"}),
    (depots("< 2020-01-01 10:00"), {("2020-01-01 09:59",): "north", ("2020-01-01 10:00",): "south"}),
    (depots("?.year = 2020"), {("2020-05-01",): "north", ("2021-05-01",): "south"}),
    ("U;At;Tariff / 1;7:00-23:00;day / 2;23:00-07:00;night", {("23:00",): "night", ("07:00",): "day"}),
    ("U;At;Fee / 1;< 2020-01-01;1 / 2;>= 2020-01-02 10:00;2", {("2019-12-31 23:00",): 1}),
    ("U;Kg;Fee / 1;> 0;if Kg > 1 then 2 else Kg * 3", {(2,): 2, (1,): 3}),
    ('U;Kg;Size / 1;> 0;if Kg > 1 then "big" else "small"', {(2,): "big", (1,): "small"}),
    ("F;Kg;Rush;Fee / 1;> 0;-;if Rush then max(Kg, 5) else 1", {(2, "yes"): 5, (2, "no"): 1}),
    ("U;Kg;Heavy / 1;> 0;Kg > 5", {(6,): True, (5,): False}),
    ('U;Kg;Name;Label / 1;> 0;-;"""For "" + upper case(Name)"', {(1, "Ann"): "For ANN"}),
    ('U;Kg;Sent;Due / 1;> 0;-;Sent + duration("P30D")', {(1, "2020-01-01"): date(2020, 1, 31)}),
    ("U;Kg;Start;End;Nights / 1;> 0;-;-;(End - Start).days", {(1, "2020-01-01", "2020-01-04"): 3}),
    ("C>;Kg;Fee / 1;> 0;Kg * 2 / 2;-;5", {(1,): 5, (4,): 8}),
    ("U;Term;Fee / ;months;€ / 1;> 0;Term * 1.5", {(3,): 4.5}),
    ("Age;-> Fee;-> Days / 1;5;1 / 2;7;2", {(2,): 7}),
    (depots("2-5 kg"), {(5,): "north", (6,): "south"}),
    ("F;Coupon;Offer / 1;null;none / 2;SPRING;ten / 3;-;null", {(None,): "none", ("SPRING",): "ten", ("null",): None}),
    ('F;Code;R / 1;"MB";mega / 2;"Mb";bit', {("Mb",): "bit", ("MB",): "mega"}),
    ('F;Code;R / 1;"""MB""";mega / 2;-;other', {("Mb",): "other"}),
    ("U;Tier;Kg;Fee / 1;Gold;< 2;4 / 2;gold;>= 2;7", {("Gold", 3): 7}),
    ("U;Weight;Boxes / 1;> 0;round(Weight÷5,1)", {(12,): 2.4}),
    ("U;Weight;Boxes / 1;> 0;floor(Weight ÷ 5)", {(12,): 2}),
    ("F;City;Fee / 1;New York;7 / 2;-;9", {("new York",): 7, ("NEW YORK",): 7, ("York",): 9}),
    (depots("not(Hà Nội, Тверь)"), {("hà NỘI",): "south", ("тВЕРЬ",): "south", ("Huế",): "north"}),
    (depots('lower case(?) = "york"'), {("YoRK",): "north", ("Hull",): "south"}),
    ("F;Kg;City;Tag / 1;> 5;-;heavy / 2;-;-;lower case(City)", {(1, "York"): "york", (6, "York"): "heavy"}),
    ('RuleTable;Condition;Action / U;Colour;Meaning / 1;"red";"stop"', {("red",): "stop"}),
    (
        "Conditions;Rules;;; / Has ticket;Y;Y;N;N / Has passport;Y;N;Y;N / Board;Y;N;N;N",
        {("yes", "yes"): True, ("yes", "no"): False},
    ),
    (
        "Conditions;R1;R2;R3 / Age > 18;Y;Y;N / Member;Y;N;- // Actions / Admit;X;X; / Charge;;X;",
        {("yes", "no"): True, ("no", "no"): False},
    ),
    (";Rule 1;Rule 2;Rule 3 / Wet;Y;Y;N / Cold;Y;N;- / Coat;X;; / Hat;;X;X", {("y", "y"): True, ("n", "y"): False}),
    (
        ";Input;Input;Output / ;Town;Street;Depot / FIRST;string;string;string / 1;York;High;north",
        {("York", "High"): "north"},
    ),
    (
        "Условия;1;2;3 / Билет;Да;Да;Нет / Паспорт;Да;Нет;- / Действия / Пустить;Х;; / Отказать;;Х;Х",
        {("да", "да"): True},
    ),
    (
        "Conditions;1;2;3 / Wet;Y;Y;N / Cold;Y;N;- // Actions / Wear;coat;cape;hat / Take;bus;cab;bike",
        {("y", "n"): "cape"},
    ),
    ("C1;Wet;Y;Y;N / C2;Cold;Y;N;- / A1;Coat;X;; / A2;Hat;;X;X", {("y", "y"): True}),
    ("Age;Card;Fee / < 6;Không quan trọng;0 / >= 6;Có;5 / >= 6;Không;9", {(3, "có"): 0}),
    ("Age;Debts;Fee / < 6;не имеет значения;0 / >= 6;да;5 / >= 6;нет;9", {(3, "нет"): 0}),
    ("U;Board;Fee / 1;All inclusive;9 / 2;Half;5", {("All inclusive",): 9}),
    ("U;Who;Sum;Off / 1;a;up to 10;0 / 2;a;over 10;1 / 3;b;up to 50;2 / 4;b;over 50;3", {("b", 7): 2}),
    ("Khối lượng (kg);Phí / Dưới 2;15 / Từ 2 trở lên;25", {(2,): 25}),
    ("``` / |Age|Fee| / |---|---| / |< 6|0| / |>= 6|5| / ```", {(7,): 5}),
    ("U;Code;Fee / ;string;number / 1;10;1 / 2;A1;2", {("A1",): 2}),
    ("P;Age;Fee / ;;9, 5, 7 / 1;-;7 / 2;> 9;5 / 3;> 60;9", {(5,): 7, (10,): 5, (61,): 9}),
    ("P;Age;Admit / ;;false, true / 1;-;true / 2;< 9;false", {(5,): False, (10,): True}),
    ("F;Kg from;Kg to;Zone;Fee / 1;0;5;a;1 / 2;5;9;-;2", {(5, "a"): 2, (4, "a"): 1}),
    ("Weight;Fee / <= 2;4 / ;7", {(3,): 7, (1,): 4}),
    ("Weight;Fee / kg;€ / <= 2;4 / > 2;7", {(3,): 7}),
    ("Weight;Fee / <= 2 kg;4 / > 2 kg;7", {(3,): 7}),
    ("Weight;Fee;Gift / <= 2;4; / > 2;7;pen", {(1,): 4, (3,): 7}),
    ("Fee / Kg \\ Zone;Home;Far / <= 2;4;9 / > 2;7;12", {(3, "Home"): 7, (1, "Far"): 9}),
    ("U;Age;Fee / 1;< 6;0 / 1;[6..18);5 / 2;>= 18;9", {(7,): 5}),
    ("Age;Member;;Fee / < 6;-;;0 / >= 6;yes;;5 / >= 6;no;;9", {(7, "no"): 9}),
    ("Prices // Age;Fee // < 6;0 // >= 6;5 // Valid until May", {(7,): 5}),
]


@pytest.mark.parametrize(("table", "cases"), RIGHT, ids=range(len(RIGHT)))
def test_read_rightly(tmp_path, table, cases):
    kb = import_sheet(csv(tmp_path, table))
    assert {answers: outcome(kb, *answers) for answers in cases} == cases


REFUSED = [
    (depots('time("07:00:00Z")'), "B2", "time zone"),
    (depots('> duration("P1D")'), "B2", "no durations"),
    ("U;At;Fee / 1;<= 2020-01-01;1 / 2;> 2020-01-02 10:00;2", "B2", "no time of day"),
    (depots("some x in ? satisfies x > 1"), "B2", "loop"),
    (depots("Applicant.Age"), "B2", "path"),
    (depots("> Limit"), "B2", "names no column"),
    (depots("Age > 18"), "B2", "names no column"),
    (depots("[1, 5]"), "B2", "a range or a list"),
    (depots("1,250,500"), "B2", "one number or several"),
    (depots("101,102"), "B2", "one number or two"),
    (depots("not red"), "B2", "a value or a test"),
    (depots("Mon-Fri"), "B2", "a value or a test"),
    (depots("Z100-Z105"), "B2", "a value or a test"),
    (depots("?"), "B2", "anything or unknown"),
    ("Condition;Action / Sex;Title / male;Mr / -;Dear", "A2", "could be the headings"),
    (depots("!= 1, 2"), "B2", "its first value or all"),
    (depots("in a, b"), "B2", "a value or a test"),
    (depots("All"), "B2", "a value or a test"),
    *(
        (f"U;Zone;Kg;Fee / 1;Home;< 2;4 / 2;{word};>= 2;7", "B3", "a value or a test")
        for word in ("〃", "-÷÷-", "-nt-", "Any zone", "All zones", "Either", "все остальные", "любая зона")
    ),
    ("Toy;Age;Price / Rattle;0-2;5 / Blocks;3-5;12 / Puzzle;6-8;9 / Kite;6-8;7", "A1", "kbshell learn"),
    (depots("EU*"), "B2", "looks like an expression"),
    (depots("< 5 &&"), "B2", "looks like an expression"),
    (depots("< 50k"), "B2", "multiplier"),
    (depots("route"), "B2", "a word or the column"),
    ("U;Kg;Fee / 1;> 0;cbrt(Kg)", "C2", "cbrt()"),
    ("U;Kg;Fee / 1;> 0;Kg * Rate", "C2", "names no column"),
    ('U;Kg;Fee / 1;> 0;["a", "b"]', "C2", "a list"),
    ("U;Kg;Fee / 1;< 1;4 / 2;[1..2];5 / 3;> 2;ask us", "C4", "among numbers"),
    ("U;Kg;Price;Days / 1;<= 2;4;1 / 2;> 2;7;3", "C1", "an input or a conclusion"),
    ("Tier;Spend;Rate / Tin;< 5;1 / Silver;[5..9];2 / Gold;> 9;3", "A1", "rules' names"),
    ("Zone;Kg;Fee / Home;<= 2;4 / ;> 2;7 / Far;<= 2;9 / ;> 2;12", "B3", "same as above"),
    ("U;Zone;Kg;Fast;Fee / 1;Home;< 2;-;4 / 2;;> 2;no;7 / 3;;;yes;9 / 4;Far;-;-;12", "A3", "same as above"),
    ("Age;Member;;Fee;Days / < 6;-;;0;1 / > 6;-;;5;1 / > 6;-;;5;1", "D1", "an input or a conclusion"),
    ("F;Min age;Zone;Fee / 1;18;a;5 / 2;0;-;1", "B1", "looks like a limit"),
    ("Result;Kg;Zone / go;< 2;a / go;> 2;a / stop;-;b", "A1", "a conclusion"),
    ("U;Age;Band / 1;< 9;a // Zone;-;far / Fast;-;yes / Fee;1;2", "A4", "a rule or a note"),
    ("F;Kg;Fee / Summer / 1;< 2;4 / Winter / 2;< 2;5", "A2", "rules repeat"),
    (";Home;Far / <= 2;4;9 / > 2;7;12", "B1", "crosstab"),
    ("F;Wet;Cold;Coat / 1;X;;yes / 2;;X;no", "B2", "a cross among conditions"),
    ("F;Stage;Paid;Stage / 1;new;-;sent", "D1", "both tests and changes"),
    ("F;Kg;Fee / 1;< 2;4 // F;Age;Fee / 1;< 6;0", "C4", "which table wins"),
    ("Hit policy: best / Kg;Fee / < 2;4", "A1", "no hit policy"),
    ("U;Kg;Fee / 1;< 2;4 // ;;;;< 5;1 / ;;;;>= 5;2", "E4", "looks like rules"),
]


@pytest.mark.parametrize(("table", "address", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_refused_for_its_true_cause(tmp_path, table, address, cause):
    assert cause in errors(csv(tmp_path, table))[address]


@pytest.mark.parametrize("moment", [time(7), datetime(2020, 1, 1, 7)])
def test_a_time_in_a_cell_of_its_own_type(tmp_path, moment):
    path = make_workbook(tmp_path / "t.xlsx", S=[["F", "When", "Tariff"], [1, moment, "day"], [2, "-", "night"]])
    assert [outcome(import_sheet(path), each) for each in (moment, moment.replace(minute=1))] == ["day", "night"]


def test_a_unit_is_kept_and_allowed_in_answers(tmp_path):
    kb = import_sheet(csv(tmp_path, "Weight;Off / kg;% / <= 2;4 / > 2;7"))
    assert ([each.unit for each in kb.model.attributes], outcome(kb, "3 kg")) == (["kg", "%"], 7)


def test_a_range_that_a_spreadsheet_made_a_date_is_refused(tmp_path):
    path = make_workbook(
        tmp_path / "t.xlsx", S=[["Count", "Price"], [datetime(2020, 1, 5), 9], ["6-50", 8], ["> 50", 7]]
    )
    assert "write 1..5" in errors(path)["A2"]


def test_a_guess_at_the_code_page_is_named(tmp_path):
    (tmp_path / "t.csv").write_bytes("U;Größe;Fee\n1;< 2;4".encode("cp1252"))
    assert said(import_sheet(tmp_path / "t.csv"), "code page", "Größe")


def test_a_value_merged_across_columns_is_refused(tmp_path):
    path = sketch(
        tmp_path, "F|Tier|Zone|Fee\n1|gold||0\n2|-||5", lambda s: (s.merge_cells("B2:C2"), s.merge_cells("B3:C3"))
    )
    assert list(errors(path)) == ["B2"]


def test_equal_headings_under_different_labels_are_different_inputs(tmp_path):
    text = "Driver||Car||Fee\nAge|Points|Age|Seats\n< 25|-|> 9|-|9\n>= 25|> 3|-|> 5|7"
    kb = import_sheet(sketch(tmp_path, text, lambda sheet: (sheet.merge_cells("A1:B1"), sheet.merge_cells("C1:D1"))))
    assert kb.inputs == ("Driver Age", "Points", "Car Age", "Seats")


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("York", "not(york)", False),
        ("York, Hull", "not(Hull, Bath)", True),
        ('"""YORK"""', "not(York)", False),
        ("York", 'not("york")', True),
    ],
)
def test_overlaps_of_free_text_follow_its_case(tmp_path, first, second, overlap):
    kb = import_sheet(csv(tmp_path, f"U;City;Fee / 1;{first};4 / 2;{second};5"))
    assert bool(said(kb, "overlap")) is overlap


def test_rows_that_break_the_unique_policy_are_named(tmp_path):
    kb = import_sheet(csv(tmp_path, "U;Kg;Zone;Fee / 1;<= 2;-;4 / 2;> 2;a;5 / 3;>= 2;b;7"))
    assert said(kb, "A2", "A4", "overlap", "--hit-policy F")
    assert not said(import_sheet(csv(tmp_path, "U;Kg;Zone;Fee / 1;< 2;-;4 / 2;>= 2;a;5 / 3;>= 2;b;7")), "overlap")


@pytest.mark.parametrize(
    "text",
    [
        "Name;Desk;Phone / Ann;12;5501 / Bob;14;5502",
        "Name;Phone;Room / Ann;555-1234;4 / Bob;555-7788;-",
        "First;Last;Town / Ann;Lee;York / Bob;Ray;Hull",
        "Priority;Task;Owner / 1;Paint;Ann / 2;Sweep;Bob",
        "Age;Smokes;Ill / " + " / ".join(["10-19;no;no", "20-29;yes;yes", "30-39;no;yes"] * 20),
        '{ / "name": "Ann", "desk": 12, / "phone": 5501, "room": 4 / }',
        "Data Customer customers / name;age / Name;Age / Ann;31",
        "Test greetingRule greetingTest / hour;_res_ / Hour;Result / 7;Good morning",
    ],
)
def test_no_base_is_invented(tmp_path, text):
    with pytest.raises(KBError, match="kbshell learn") as caught:
        import_sheet(csv(tmp_path, text))
    assert len(caught.value.diagnostics) == 1


def test_a_plain_table_is_read_on_request_either_way_round(tmp_path):
    assert outcome(import_sheet(csv(tmp_path, "Day;Dish / Mon;soup / Tue;pie"), layout="decision"), "Tue") == "pie"
    assert outcome(import_sheet(csv(tmp_path, "Day;Mon;Tue / Dish;soup;pie"), rules_in="columns"), "Tue") == "pie"


def test_a_conclusion_may_stand_on_the_left(tmp_path):
    assert outcome(import_sheet(csv(tmp_path, "Grade;Score / A;>= 90 / B;< 90"), conclusions="Grade"), 50) == "B"


def test_every_other_cell_is_named(tmp_path):
    kb = import_sheet(csv(tmp_path, "U;Kg;Fee;;;draft / 1;< 2;4 / 2;>= 2;7;dear // Who;Phone / Ann;5501"))
    assert said(kb, "Skipped", "F1", "D3")
    assert said(kb, "Skipped", "A5:B6", "no sign of being rules")


def test_many_errors_fit_on_a_screen(tmp_path):
    rows = " / ".join(f"{at};> x{at};cost({at})" for at in range(1, 501))
    with pytest.raises(KBError) as caught:
        import_sheet(csv(tmp_path, f"U;Kg;Fee / {rows}"))
    assert len(caught.value.diagnostics) == 8
    assert str(caught.value).count("496 more of this kind") == 2


AGES = "F|Age|Member|Fee\n1|< 6|-|0\n2|< 16|no|5\n3|-|-|9"


def strike(*addresses):
    def adjust(sheet):
        for address in addresses:
            sheet[address].font = Font(strike=True)

    return adjust


def test_struck_out_text_is_not_read(tmp_path):
    def adjust(sheet):
        sheet["B3"] = CellRichText("< ", TextBlock(InlineFont(strike=True), "16"), "18")

    kb = import_sheet(sketch(tmp_path, AGES, adjust))
    assert (outcome(kb, 17, "no"), outcome(kb, 18, "no")) == (5, 9)
    assert said(kb, "struck-out", "B3")


@pytest.mark.parametrize("number", [(), ("A2",)])
def test_a_struck_out_row_is_left_out(tmp_path, number):
    kb = import_sheet(sketch(tmp_path, AGES, strike(*number, "B2", "C2", "D2")))
    assert outcome(kb, 3, "no") == 5
    assert said(kb, "struck-out", "B2")


@pytest.mark.parametrize("address", ["A3", "B3", "C3"])
def test_a_struck_out_cell_does_not_become_anything(tmp_path, address):
    assert "struck out" in errors(sketch(tmp_path, AGES, strike(address)))[address]


@pytest.mark.parametrize("table", [AGES, "Q|Flu|Cold\nPrior|0.1|0.3\nFever?|0.9|0.2\nCough?|0.5|0.6"])
def test_hidden_rows_and_columns_are_refused(tmp_path, table):
    def hide_row(sheet):
        sheet.row_dimensions[3].hidden = True

    def hide_column(sheet):
        sheet.column_dimensions["C"].hidden = True

    assert "row is hidden" in errors(sketch(tmp_path, table, hide_row))["B3"]
    assert "column is hidden" in errors(sketch(tmp_path, table, hide_column))["C2"]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    def hide(sheet):
        sheet.sheet_state = "hidden"
        sheet.parent.active = 1

    path = sketch(tmp_path, f"U|Age|Fee\n1|> 0|99\n====\n{AGES}", hide)
    assert outcome(import_sheet(path), 3, "no") == 0
    assert said(import_sheet(path), "'S1'", "hidden")
    assert outcome(import_sheet(path, sheet="S1"), 3) == 99
