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

from kbshell.model import Attribute, Kind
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


def test_the_column_settles_numbers():
    assert read_values(NUMBER, ["1,234", "0,5", "NA", "n/a", "-"]) == [1.234, 0.5, None, None, None]
    assert read_values(NUMBER, ["1,234", "0.5"]) == [1234, 0.5]
    assert read_values(NUMBER, ["1,234", "1,000,000"]) == [1234, 1e6]
    assert read_values(NUMBER, ["1.234", "2.500,75"]) == [1234, 2500.75]
    assert read_values(INTEGER, ["1,000", "1,234"]) == [1000, 1234]
    for others in (["7"], ["0,5", "0.5"]):
        assert "could be" in str(read_values(NUMBER, ["1,234", *others])[0])


def test_the_column_settles_dates():
    assert read_values(DAY, ["03/04/2020", "13/04/2020"])[0] == date(2020, 4, 3)
    assert read_values(DAY, ["03/04/2020", "04/13/2020"])[0] == date(2020, 3, 4)
    assert isinstance(read_values(DAY, ["03/04/2020", "13/04/2020", "04/13/2020"])[0], BadValue)


cells = st.one_of(
    st.sampled_from(["1,234", "1.234", "-1,000", "0,5", "0.5", "12", "1.234,5", "1,234,567", "17.", ""]),
    st.text("0123456789.,- e%", max_size=10),
    st.dates().map(str),
    st.sampled_from([None, True, 3, 2.5, float("nan"), float("inf"), "2020010112"]),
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
