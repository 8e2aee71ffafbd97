from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell.model import Attribute, Kind, Model
from kbshell.values import BadValue, cell_text, match_headings, read_value, read_values, show_value
from kbshell.values.names import check_spelling


def number(unit=None, places=None, **fields):
    return Attribute("weight", Kind.NUMBER, unit=unit, places=places, **fields)


@pytest.mark.parametrize(
    ("attribute", "value", "raws"),
    [
        (number("kg"), 12.5, ["12.5 kg", "12,5kg", "12.5 KG", "12,5 кг", "12.5", 12.5]),
        (number("€"), -5, ["-€5", "€ -5", "-5 €", "(€5)", "EUR -5", "-5 euros"]),
        (number("%", high=100), 85, ["85%", "85 %", "85"]),
        (number("€/h"), 5, ["5 €/h", "€5"]),
        (number("% per year"), 5, ["5%"]),
        (number("CAD"), 5, ["$5", "5 CAD"]),
        (number("m2"), 1200.5, ["1 200,5 m2", "1200.5m²"]),
        (number("boxes per 100 km"), 3, ["3 boxes per 100 km"]),
        (number("hours"), 1.5, ["PT1H30M", "1:30", "1.5 h", time(1, 30), np.timedelta64(90, "m")]),
        (number("minutes"), 2880, ["P2D", timedelta(2), pd.Timedelta(days=2), "2 days 00:00:00"]),
        (number("months"), -14, ["-P1Y2M"]),
        (number("years"), 1.5, ["P18M"]),
        (number(places=2), 0.3, [0.1 + 0.2, "0.30000000000000004", "0.300", "0,30", np.float32(0.3)]),
        (number(places=2), 0.01, [2054.41 - 2054.40]),
    ],
)
def test_reading(attribute, value, raws):
    for raw in raws:
        assert {read_value(attribute, raw), *read_values(attribute, [raw] * 9)} == {value}


@pytest.mark.parametrize(
    ("attribute", "cause", "raws"),
    [
        (number("g"), "no other unit", ["12 kg", "12 mg", "$12", "12%", "1 g 5 mg"]),
        (number("€"), "no other unit", ["$5", "5 USD", "5k €", "€5 €"]),
        (number("€/h"), "no other unit", ["5 €/day", "$5"]),
        (number("CAD"), "no other unit", ["5 USD"]),
        (number("mW"), "no other unit", ["5 MW"]),
        (number("minutes"), "no other unit", ["2 h", "1:30"]),
        (number("days"), "months differ", ["P1M"]),
        (number("years"), "months differ", ["P400D", timedelta(400)]),
        (number("€"), "could be", ["1.125 EUR"]),
        (number(places=2), "more than 2", [1.005, "1.125", "0.001", 1234567.891]),
        (number(places=2, high=100), "more than 2", ["1.500"]),
        (number(places=0), "more than 0", [2.5]),
    ],
)
def test_refusals(attribute, cause, raws):
    for raw in raws:
        with pytest.raises(BadValue, match=cause):
            read_value(attribute, raw)
        assert all(cause in str(value) for value in read_values(attribute, [raw] * 9))


def test_a_column_settles_its_marks_whatever_the_unit():
    assert read_values(number("kg"), ["1,250 kg", "0,5 kg", "2,75 kg"]) == [1.25, 0.5, 2.75]
    assert read_values(number(places=2), ["1.500", "1.234,50", "2.000.000"])[0] == 1500
    assert isinstance(read_values(number(places=2), ["1.500", "0.25", "2.75"])[0], BadValue)


def test_showing():
    assert show_value(3.7, number("€", 2)) == "3.70 €"
    assert cell_text(3.7, number("€", 2)) == "3.70"
    assert [show_value(1, number("days")), show_value(85.0, number("%"))] == ["1 day", "85%"]
    assert show_value(1e-7, number(places=8)) == "0.00000010"


def test_headings():
    model = Model(attributes=(number("kg"),))
    for heading in ("weight (kg)", "Weight, кг", "weight [KG]", "weight_kg", "weight in kg"):
        assert match_headings(model, [heading]) == {heading: "weight"}
    for heading in ("weight (lb)", "weight_g"):
        with pytest.raises(kbshell.KBError, match="is not in kg"):
            check_spelling(model, [heading])


def test_fast_paths_read_and_refuse_alike():
    kb = kbshell.parse("attribute x: number\n    places 2\ngoal x")
    for _ in range(50):
        assert kb.run({"x": 0.1 + 0.2})["x"] == 0.3
    with pytest.raises(kbshell.KBError, match="more than 2"):
        kb.run({"x": 1.005})
    assert kb.run_table(pd.DataFrame({"x": [0, 0.1 + 0.2, 9]}))["x"].tolist() == [0, 0.3, 9]
    assert kb.run_table(pd.DataFrame({"x": [0, 1.005, 9]}))["x"].isna().tolist() == [False, True, False]
