"""Conditions as people write them who have never heard of DMN."""

import pytest

from kbshell import import_sheet
from tests.sheets.importing.sketches import errors, said, sketch


def fees(kb, name, values, **others):
    return [kb.run({name: value, **others})["Fee"] for value in values]


@pytest.mark.parametrize(
    ("headings", "name"),
    [
        ("Age from|Age to", "Age"),
        ("min_age|max_age", "age"),
        ("MinAge|MaxAge", "Age"),
        ("Age (min)|Age (max)", "Age"),
        ("Вес от, кг|Вес до, кг", "Вес, кг"),
        ("Tuổi từ|đến", "Tuổi"),
    ],
)
def test_from_and_to_are_one_range(tmp_path, headings, name):
    kb = import_sheet(sketch(tmp_path, f"{headings}|Fee\n0|6|0.1\n6|18|0.5\n18|and over|0.9"))
    assert kb.inputs == (name,)
    assert fees(kb, name, [0, 5.9, 6, 18, 99]) == [0.1, 0.1, 0.5, 0.9, 0.9]
    assert said(kb, "share an end", "at 6")


def test_a_band_keeps_an_end_that_only_another_group_starts_at(tmp_path):
    text = "Zone|Kg from|Kg to|Fee\nnear|0|5|1\nnear|5|10|2\nfar|0|10|3\nfar|10|20|4"
    kb = import_sheet(sketch(tmp_path, text))
    assert fees(kb, "Kg", [5, 10], Zone="near") + fees(kb, "Kg", [10, 20], Zone="far") == [2, 2, 4, 4]


def test_a_merged_heading_names_the_quantity(tmp_path):
    path = sketch(tmp_path, "Age||Fee\nfrom|to\n0|17|1\n18|65|2", lambda sheet: sheet.merge_cells("A1:B1"))
    assert fees(import_sheet(path), "Age", [17, 18]) == [1, 2]


def test_bands_of_dates(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Day from|Day to|Fee\n2020-01-01|2020-06-01|1\n2020-06-01|2020-12-31|2"))
    assert fees(kb, "Day", ["2020-05-31", "2020-06-01"]) == [1, 2]


def test_ends_that_cannot_be_read_are_refused(tmp_path):
    assert "name its quantity" in errors(sketch(tmp_path, "From|To|Fee\n0|6|1\n6|18|2"))["A1"]
    assert "not a number" in errors(sketch(tmp_path, "Age from|Age to|Fee\n0|6|1\n6|older|2"))["B3"]


def test_from_and_to_may_be_places(tmp_path):
    assert import_sheet(sketch(tmp_path, "From|To|Fee\nHue|Vinh|1\nVinh|Hue|2"), layout="decision").inputs == (
        "From",
        "To",
    )


@pytest.mark.parametrize(
    "cells",
    [
        ("under 3", "[3..10]", "Over 10"),
        ("up to 3", "3-10", "more than 10"),
        ("до 3", "от 3 до 10", "> 10"),
        ("< 3", "between 3 and 10", "свыше 10"),
        ("Dưới 3", "3..10", "Trên 10"),
    ],
)
def test_phrases_among_numeric_tests_are_ranges(tmp_path, cells):
    kb = import_sheet(sketch(tmp_path, "Kg|Fee\n{}|5\n{}|7\n{}|9".format(*cells)))
    assert fees(kb, "Kg", [2.9, 3, 10, 10.1]) == [5, 7, 7, 9]


def test_phrases_over_a_fallback_are_ranges(tmp_path):
    assert fees(import_sheet(sketch(tmp_path, "Kg|Fee\nup to 3|5\n-|9")), "Kg", [3, 4]) == [5, 9]


def test_phrases_alone_are_the_answers(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Доход|Fee\nОт 0 до 15|5\nОт 15 до 35|7\nСвыше 35|9"))
    assert fees(kb, "Доход", ["Свыше 35"]) == [9]
    assert said(kb, "'Доход' is answered in words")


def test_a_unit_in_a_phrase_is_not_dropped(tmp_path):
    assert "has a unit" in errors(sketch(tmp_path, "Pay|Fee\n< 5000|5\nover 5 thousand|9"))["A3"]


@pytest.mark.parametrize("policy", ["#", "U", "F", "C+"])
def test_otherwise_takes_what_no_other_row_does(tmp_path, policy):
    rules = "1|near|иначе|2\n2|near|< 5|1\n3|Otherwise|-|9\n4|far|< 3|3"
    kb = import_sheet(sketch(tmp_path, f"{policy}|Zone|Kg|Fee\n{rules}"))
    assert fees(kb, "Kg", [4, 5], Zone="near") == [1, 2]
    assert fees(kb, "Kg", [2, 4], Zone="far") == [3, 9]
    assert fees(kb, "Kg", [2], Zone="moon") == [9]
    assert fees(kb, "Kg", [None], Zone="near") == [None]


def test_else_under_plain_numbers(tmp_path):
    assert fees(import_sheet(sketch(tmp_path, "Seats|Fee\n2|5\n4|7\nelse|9")), "Seats", [2, 3]) == [5, 9]


def test_lower_ends_are_not_rule_numbers(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Qty from|Qty to|Kind|Fee\n1|1|a|5\n2|2|b|4\n3|9|c|3"), conclusions="Fee")
    assert fees(kb, "Qty", [5], Kind="c") == [3]


def test_rates_by_ranges_in_words_are_not_taken_for_probabilities(tmp_path):
    path = sketch(tmp_path, "Kg|Tax|Fee\nup to 3|0.1|0.2\n3-10|0.2|0.4\nover 10|0.3|0.5")
    assert "an input or a conclusion" in errors(path)["B1"]
    assert fees(import_sheet(path, layout="decision", conclusions=["Tax", "Fee"]), "Kg", [11]) == [0.5]


def test_prices_are_not_taken_for_percentages(tmp_path):
    assert (
        import_sheet(sketch(tmp_path, "Plan|Feature limit|Feature fee\nbasic|10|20\npro|50|40"), layout="decision")
        .model.tables[0]
        .rows
    )
