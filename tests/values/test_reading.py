import subprocess
import sys
import unicodedata
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbshell.model import Attribute, Kind, Template
from kbshell.values import (
    BadValue,
    Fault,
    Spelling,
    cell_text,
    read_boolean,
    read_number,
    read_value,
    read_values,
    show_value,
)

NUMBER = Attribute("x", Kind.NUMBER)
VOLTS = Attribute("volts", Kind.NUMBER, low=0, high=16)
INTEGER = Attribute("n", Kind.INTEGER)
FLAG = Attribute("flag", Kind.BOOLEAN)
TEXT = Attribute("note", Kind.TEXT)
DAY = Attribute("day", Kind.DATE)
SIGNS = Attribute("signs", Kind.MANY, ("smoke", "noise", "leak"), labels=(("leak", "A puddle"),))


def choice(*values):
    return Attribute("c", Kind.CHOICE, values)


def outcomes(values):
    return [str(value) if isinstance(value, BadValue) else value for value in values]


@pytest.mark.parametrize(
    ("attribute", "raw", "value"),
    [
        *((NUMBER, raw, 0.6) for raw in ("0.6", "0,6", "60%", "60 %", " .6 ", "6e-1", Decimal("0.6"), np.float32(0.6))),
        *((NUMBER, raw, 1234.5) for raw in ("1,234.5", "1.234,5", "1 234,5", "1\xa0234,5", "1'234.5", "$1,234.50")),
        *((NUMBER, raw, -5.0) for raw in ("-5", "−5", "(5)", "-5 €", -5, np.int8(-5))),
        (NUMBER, "1.234", 1.234),
        (NUMBER, "0,125", 0.125),
        (NUMBER, "1,234,567", 1234567.0),
        (NUMBER, "12,34,567", 1234567.0),
        (VOLTS, 16.000000000000004, 16.000000000000004),
        *((INTEGER, raw, 1234) for raw in ("1234", "1,234", "1234.0", 1234.0, "1 234")),
        (INTEGER, "9007199254740993", 9007199254740993),
        *((FLAG, raw, True) for raw in ("yes", "Y", "TRUE", "1", "Да", "có", "co\u0301", 1, 1.0, np.True_)),
        *((FLAG, raw, False) for raw in (" no", "n", "False", "0", "НЕТ", "Không", 0, False)),
        *((TEXT, raw, raw) for raw in ("None", "NA", "null", "unknown", "007", "-")),
        (TEXT, 3.0, "3"),
        (choice("red", "Red"), "Red", "Red"),
        (choice("red", "green"), " RED ", "red"),
        (choice("đỏ"), unicodedata.normalize("NFD", "ĐỎ"), "đỏ"),
        *((choice("1", "2"), raw, "1") for raw in (1, 1.0, "1.0", np.str_("1"))),
        (choice("007", "008"), 7, "007"),
        (choice("TRUE", "FALSE"), True, "TRUE"),
        (choice("yes", "no", "maybe"), False, "no"),
        (choice("NA", "EU"), "NA", "NA"),
        *(
            (SIGNS, raw, frozenset({"smoke", "leak"}))
            for raw in (
                "smoke, leak",
                "Leak;smoke",
                "(smoke, a puddle)",
                ["smoke", "leak"],
                np.array(["smoke", "leak"]),
            )
        ),
        *((SIGNS, raw, frozenset()) for raw in ("()", "none", [], set())),
        *(
            (DAY, raw, date(2020, 4, 13))
            for raw in (
                *("2020-04-13", "2020/4/13", "2020-04-13T10:00:00Z", "13/04/2020", "4/13/2020 5:00 PM", "13.04.2020"),
                *("13-Apr-2020", "Monday, April 13th, 2020", "13 апреля 2020 г.", "ngày 13 tháng 4 năm 2020"),
                *(datetime(2020, 4, 13, 9), pd.Timestamp("2020-04-13"), np.datetime64("2020-04-13", "ns")),
            )
        ),
        (DAY, "03.04.2020", date(2020, 4, 3)),
    ],
)
def test_spellings(attribute, raw, value):
    read = read_value(attribute, raw)
    assert read == value
    assert type(read) is type(value)


@pytest.mark.parametrize("attribute", [NUMBER, FLAG, TEXT, DAY, SIGNS, choice("a")])
def test_unknown(attribute):
    for raw in (None, "", "  ", "?", float("nan"), np.nan, pd.NA, pd.NaT, np.datetime64("NaT")):
        assert read_value(attribute, raw) is None


@pytest.mark.parametrize(
    ("attribute", "raw", "message"),
    [
        (NUMBER, "1,234", "could be 1.234 or 1234"),
        *((NUMBER, raw, "not a number") for raw in ("inf", "nan", "1_000", "1,2,3", "12 34", "5 kg", True, [1], ".")),
        *((NUMBER, raw, "not a finite number") for raw in (float("inf"), "1e999", 10**400)),
        (NUMBER, Fault("=1-B2"), "=1-B2 has no stored value"),
        (TEXT, Fault("#N/A"), "#N/A"),
        (VOLTS, "17", r"volts: '17' is outside 0\.\.16"),
        (INTEGER, "2.5", "not a whole number"),
        (INTEGER, "1,000", "could be 1 or 1000"),
        (INTEGER, "30.000", "could be 30 or 30000"),
        *((NUMBER, raw, "could be 1.5 or 1500") for raw in ("€ 1.500", "1.500đ", "1.500 руб.", "1.500")),
        (NUMBER, "1.125 €", "could be 1.125 or 1125"),
        *((INTEGER, raw, "lost its last digits") for raw in (4.000123412341235e18, "4.00012E+18", "7,91235E+11")),
        (TEXT, 4.000123412341235e18, "lost its last digits"),
        (FLAG, "maybe", "yes or no"),
        (FLAG, 2, "yes or no"),
        (choice("red", "Red"), "RED", "not one of red, Red"),
        (choice("7"), "007", "not one of"),
        (choice("007"), "7", "not one of"),
        (choice("n", "s", "e", "w"), False, "not one of"),
        (SIGNS, "smoke, fire", "'fire' is not one of smoke, noise, leak"),
        (DAY, "03/04/2020", "could be 2020-04-03 or 2020-03-04"),
        (DAY, "2021-02-29", "not a date"),
        (DAY, "13/04/20", "year in full"),
        (DAY, 2020, "not a date"),
    ],
)
def test_refusals(attribute, raw, message):
    with pytest.raises(BadValue, match=message):
        read_value(attribute, raw)


@pytest.mark.parametrize(
    ("attribute", "column", "table_mark", "first"),
    [
        (NUMBER, "1.125 1.250 2.375", "", 1.125),
        (NUMBER, "1.250 1.500 2.000", "", 1.25),
        (NUMBER, "1.000 2.000", ".", 1),
        (NUMBER, "1.500 0.5", "", 1.5),
        (NUMBER, "1.125 0.5 2.25 1,5", ",", 1.125),
        (NUMBER, "$3.499 $3.50", "", 3.499),
        (NUMBER, "15.000 250.000 1.200.000", "", 15000),
        (NUMBER, "1.200 2.500,75", ",", 1200),
        (NUMBER, "1.234 2.500,75 1.000.000", "", 1234),
        (NUMBER, "1,234 0,5 NA n/a -", "", 1.234),
        (NUMBER, "1,234 0.5 12.25", "", 1234),
        (NUMBER, "1,234 1,000,000", "", 1234),
        (VOLTS, "12.500 1,5", ",", 12.5),
        (INTEGER, "1,000 1,234", "", 1000),
        (INTEGER, "30.000 1.200.000", "", 30000),
        (INTEGER, "30.000 0.000 1234.000", "", 30),
        (DAY, "03/04/2020 13/04/2020", "", date(2020, 4, 3)),
        (DAY, "03/04/2020 04/13/2020", "", date(2020, 3, 4)),
        (DAY, "03.04.2020 04.13.2020 04.14.2020", "", date(2020, 3, 4)),
        (DAY, "03.04.2020 04/13/2020", "", date(2020, 4, 3)),
    ],
)
def test_the_column_settles_a_cell(attribute, column, table_mark, first):
    cells = column.split()
    assert read_values(attribute, cells, Spelling(attribute.kind, cells, table_mark))[0] == first


@pytest.mark.parametrize(
    ("attribute", "column", "table_mark", "message"),
    [
        (NUMBER, "1.125 1.250 2.375 1,5", "", "1.125 or 1125; write 1.1250 or 1125 (its column also holds '1,5')"),
        (NUMBER, "1.125 1,5 2,25 3,75", ",", "1.125 or 1125"),
        (NUMBER, "1.125 1.250 2.375 1.000.000", "", "also holds '1.000.000'"),
        (NUMBER, "1.125 1.250 1.234,5", ",", "also holds '1.234,5'"),
        (NUMBER, "1.125 1.250 2.375", ",", "decimal commas"),
        (NUMBER, "1,125 1,250 2,375 1.5", "", "also holds '1.5'"),
        (NUMBER, "1,200 3,400 12,000 1,5", "", "also holds '1,5'"),
        (NUMBER, "15.000 250.000 30.500", "", "15 or 15000"),
        (NUMBER, "15.000 250.000 30.500 0.5", "", "15 or 15000"),
        (NUMBER, "1,234 7", "", "1.234 or 1234"),
        (NUMBER, "1,234 0,5 0.5", "", "'0,5' and '0.5'"),
        (INTEGER, "30.000 2.5", ".", "30 or 30000"),
        (INTEGER, "2,000 2,500", ",", "2 or 2000"),
        (DAY, "03/04/2020 13/04/2020 04/13/2020", "", "'13/04/2020' and '04/13/2020'"),
        (DAY, "03.04.2020 05.06.2020 04.13.2020", "", "also holds '04.13.2020'"),
        (DAY, "03/04/2020 13.04.2020", "", "2020-04-03 or 2020-03-04"),
        (DAY, " ".join(f"01/0{m}/202{y}" for m in range(2, 9) for y in (0, 1)) + " 01/13/2020", "", "'01/13/2020'"),
    ],
)
def test_the_column_leaves_a_cell_in_doubt(attribute, column, table_mark, message):
    cells = column.split()
    assert message in str(read_values(attribute, cells, Spelling(attribute.kind, cells, table_mark))[0])


spelt_numbers = st.builds(
    str.translate,
    st.sampled_from(["1.125", "2.375", "1.500", "30.000", "€1.250", "0.5", "2.25", "1.000.000", "1.234,5", "7"]),
    st.sampled_from([{}, str.maketrans(".,", ",.")]),
)
spelt_dates = st.sampled_from([f"{a}{mark}{b}{mark}2020" for mark in "./" for a in (3, 13, 14) for b in (4, 15, 16)])


@given(
    st.tuples(st.sampled_from([NUMBER, INTEGER, VOLTS]), st.lists(spelt_numbers, min_size=2, max_size=6))
    | st.tuples(st.just(DAY), st.lists(spelt_dates, min_size=2, max_size=6)),
    st.sampled_from(["", ".", ","]),
)
def test_one_more_cell_never_turns_a_value_into_another(column, table_mark):
    attribute, cells = column
    before = read_values(attribute, cells[:-1], Spelling(attribute.kind, cells[:-1], table_mark))
    whole, in_parts = Spelling(attribute.kind, cells, table_mark), Spelling(attribute.kind, cells[:1], table_mark)
    after = read_values(attribute, cells, whole)
    assert all(old == new or BadValue in (type(old), type(new)) for old, new in zip(before, after, strict=False))
    in_parts.merge(Spelling(attribute.kind, cells[1:], table_mark))
    assert outcomes(read_values(attribute, cells, in_parts)) == outcomes(after)


def test_per_cent_where_the_base_may_want_the_bare_figure():
    asked = Attribute("x", Kind.NUMBER, ask=Template(("Humidity, in per cent?",)))
    for attribute in (Attribute("x", Kind.NUMBER, low=0, high=100), VOLTS, INTEGER, asked):
        with pytest.raises(BadValue, match=r"could be 0\.85 or 85"):
            read_value(attribute, "85%")
        assert read_value(attribute, "0%") == 0
    assert read_value(Attribute("x", Kind.NUMBER, low=0, high=1), "0.5%") == 0.005
    assert read_value(Attribute("x", Kind.NUMBER, low=0, high=2), "150%") == 1.5


@pytest.mark.parametrize("attribute", [INTEGER, NUMBER])
def test_long_whole_numbers_keep_every_digit(attribute):
    for number in (4000123412341234567, -(10**37) - 1, 4000123412341231):
        for raw in (number, str(number), f"{number}.00", f"{number:,}", Decimal(number)):
            for value in (read_value(attribute, raw), read_values(attribute, [raw, raw])[0]):
                assert (value, type(value), cell_text(value)) == (number, int, str(number))
    bounded = Attribute("n", attribute.kind, high=10**18)
    assert "is more than" in str(read_values(bounded, [str(10**18 + 1)])[0])


cells = st.one_of(
    st.sampled_from(["1,234", "1.234", "-1,000", "0,5", "0.5", "12", "1.234,5", "1,234,567", "17.", ""]),
    st.text("0123456789.,- e%", max_size=10),
    st.dates().map(str),
    st.sampled_from([None, True, 3, 2.5, float("nan"), float("inf"), "2020010112", "4000123412341234567", 10**17 + 1]),
)


@given(st.sampled_from([NUMBER, VOLTS, INTEGER, DAY]), st.lists(cells, max_size=8))
def test_bulk_reading_agrees_with_reading_one_by_one(attribute, raws):
    spelling = Spelling(attribute.kind, raws)
    # Beside a cell that is no number, a cell cannot take the quick way.
    singly = [read_values(attribute, [raw, "?"], spelling)[0] for raw in raws]
    assert outcomes(read_values(attribute, raws)) == outcomes(singly)
    assert outcomes(read_values(attribute, [raw], spelling)[0] for raw in raws) == outcomes(singly)


names = st.text('ab, ;|"()?', min_size=1, max_size=4)


@given(st.lists(names, min_size=1, max_size=4, unique=True), st.data())
def test_a_set_reads_back_from_its_cell(values, data):
    members = frozenset(data.draw(st.sets(st.sampled_from(values))))
    text = cell_text(members)
    if text not in values:
        assert read_value(Attribute("s", Kind.MANY, tuple(values)), text) == members


def test_showing():
    shown = [show_value(value) for value in (True, None, 3.0, 700.7 + 100.1, 1e-7, 12345678901.25, date(2020, 1, 2))]
    assert shown == ["yes", "unknown", "3", "800.8", "1e-07", "12345678901.25", "2020-01-02"]
    assert show_value(frozenset({"leak", "smoke"}), SIGNS) == "smoke, A puddle"
    assert show_value(frozenset(), SIGNS) == "none"


def test_cells_without_an_attribute():
    assert [read_number(raw) for raw in ("0,1", "50%", 2)] == [0.1, 0.5, 2.0]
    assert [read_boolean(raw) for raw in ("Да", 0, "red", None)] == [True, False, None, None]
    with pytest.raises(BadValue):
        read_number("")


def test_no_heavy_library_is_loaded():
    code = "import sys, kbshell.values, kbshell.files; assert not {'numpy', 'pandas', 'chardet'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
