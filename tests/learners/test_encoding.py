from datetime import date

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell import KBError
from kbshell.learners.encoding import encode
from kbshell.model import Kind
from tests.learners.tables import rules_of, table

CLASSES = list("AABBAABBAB")


def learn(frame, **options):
    return kbshell.learn(frame, "y", "id3", **options)


def beside_a_colour(name, cells):
    return pd.DataFrame({name: cells, "colour": ["red", "blue"] * 5, "y": CLASSES})


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", range(1, 11)),
        ("n", [3, 0, 9, 4, 1, 8, 2, 7, 5, 6]),
        ("ticket", range(5001, 5011)),
        ("patient_id", [17, 4, 903, 55, 21, 8, 70, 612, 33, 2]),
        ("fruit", list("abcdefghij")),
        ("code", [f"00{n}" for n in range(10)]),
    ],
)
def test_a_column_that_only_names_or_counts_the_rows_is_left_out(name, cells):
    kb = learn(beside_a_colour(name, cells))
    assert kb.inputs == ("colour",)
    assert f"Left out {name}" in kb.notes[0]
    assert learn(beside_a_colour(name, cells), keep=name).inputs == (name, "colour")


@pytest.mark.parametrize("cells", [range(18, 28), np.linspace(0, 1, 10), [5, 9, 14, 20, 27, 35, 44, 54, 65, 77]])
def test_a_quantity_stays_though_no_two_rows_share_it(cells):
    assert "age" in learn(beside_a_colour("age", cells)).inputs


@pytest.mark.parametrize(("name", "first"), [("x", 0), ("Hours studied", 1), ("year", 2001), ("Стаж, лет", 1)])
def test_a_quantity_stays_though_it_runs_like_a_counter(name, first):
    assert name in learn(beside_a_colour(name, range(first, first + 10))).inputs
    assert learn(beside_a_colour(f"{name} id", range(first, first + 10))).inputs == ("colour",)


@pytest.mark.parametrize("heading", [("size", "mean"), 2.0, 7, None, pd.Timestamp("2020-01-01"), " two\nlines "])
def test_the_engine_finds_a_column_under_any_heading_that_was_learned_from(heading):
    frame = pd.DataFrame([["p", "A"], ["q", "B"]], columns=pd.Index([heading, "y"], dtype=object))
    assert learn(frame).run_table(frame)["y"].tolist() == ["A", "B"]


def test_a_column_that_no_case_could_name_is_left_out():
    kb = learn(pd.DataFrame([["p", "p", "p", "A"], ["q", "q", "q", "B"]], columns=["", "a", " ", "y"]))
    assert kb.inputs == ("a",)
    assert kb.notes[1] == "Left out column 3, which has no heading."


def test_spellings_merge_into_the_commonest():
    kb = learn(pd.DataFrame({"c": ["dark  red", "Dark red", "Dark red ", "Dark red", "blue"], "y": list("AAAAB")}))
    assert kb.model.attribute["c"].values == ("Dark red", "blue")
    assert "'dark  red' as 'Dark red'" in kb.notes[0]


def test_short_codes_that_differ_in_case_need_a_decision():
    frame = table("gene,y Aa,A aa,B AA,A aa,B")
    with pytest.raises(KBError, match="--case merge or --case keep"):
        learn(frame)
    assert learn(frame, case="keep").run({"gene": "aa"})["y"] == "B"
    assert learn(frame, case="merge").model.attribute["gene"].values == ("aa",)


def test_no_is_a_word_and_not_a_code():
    assert learn(table("a,y yes,A No,B no,B no,B")).model.attribute["a"].values == ("yes", "no")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1,5", "2", "NA", "60%"], Kind.NUMBER),
        (["2", "4", "more", "2"], Kind.CHOICE),
        (["007", "7", "7", "12"], Kind.CHOICE),
        (pd.Categorical([1, 2, 3, 1]), Kind.CHOICE),
        (["TRUE", "FALSE", "TRUE", "TRUE"], Kind.CHOICE),
        ([True, False, None, True], Kind.BOOLEAN),
        (["01/02/2020", "25/02/2020", "", "03/04/2021"], Kind.DATE),
        (pd.to_datetime(["2020-01-02 10:30", "2020-03-04 00:00", None, "2021-01-01 00:00"]), Kind.DATETIME),
        (pd.array([1, 2, None, 1], dtype="Int64"), Kind.NUMBER),
    ],
)
def test_a_column_is_read_as_it_looks(cells, kind):
    frame = pd.DataFrame({"x": cells, "y": list("ABCA")})
    kb = kbshell.parse(learn(frame).text)
    assert kb.model.attribute["x"].kind is kind
    assert not any(kb.run_table(frame)["problems"])


def test_a_category_column_gives_the_values_that_rows_have_in_their_order():
    cells = pd.Categorical(["q", None, "p"], categories=["unused", "p", "q"])
    assert learn(pd.DataFrame({"x": cells, "y": list("ABC")})).model.attribute["x"].values == ("q", "p")


def test_none_and_na_are_values_and_a_question_mark_is_not():
    assert learn(table("x,y None,A NA,B ?,C None,A")).model.attribute["x"].values == ("None", "NA")


def test_dates_are_cut_between_days():
    kb = learn(table("day,y 2020-01-01,A 2020-01-02,B"))
    assert [kb.run({"day": date(2020, 1, day)})["y"] for day in (1, 2)] == ["A", "B"]


def test_a_slip_among_numbers_is_unknown_and_named():
    kb = learn(beside_a_colour("x", ["1", "2", "30", "40", "3", "4", "50", "6O", "5", "70"]))
    assert kb.model.attribute["x"].kind is Kind.NUMBER
    assert kb.problems == ("row 7: x: '6O' is not a number; taken as unknown",)


def test_one_word_for_a_gap_may_fill_many_cells_among_numbers():
    kb = learn(pd.DataFrame({"x": [*map(str, range(0, 60, 3)), *["null"] * 20], "y": CLASSES * 4}))
    assert kb.model.attribute["x"].kind is Kind.NUMBER
    assert kb.problems[-1] == "x: 15 more cells like these"


def test_numbers_that_are_taken_for_symbols_are_pointed_out():
    kb = learn(table("doors,y 2,A 4,B 5more,B 2,A"))
    assert kb.notes == ("Read doors as symbols, since it holds '5more'; --number overrules that.",)


@pytest.mark.parametrize("cells", [["1,234", "2,345"], ["03/04/2020", "05/06/2020"]])
def test_a_column_with_two_readings_is_refused(cells):
    with pytest.raises(KBError, match="could be"):
        learn(pd.DataFrame({"x": cells, "y": ["A", "B"]}))


def test_options_pick_drop_and_retype_columns():
    frame = table("zip,Has_pet,size,y 10,y,1,A 20,no,2,B 10,Yes,3,A")
    kb = learn(frame, symbols="zip", booleans=["has pet"], drop="size")
    assert [attribute.kind for attribute in kb.model.attributes] == [Kind.CHOICE, Kind.BOOLEAN, Kind.CHOICE]
    assert list(rules_of(kb)) == ['zip = "10"', 'zip = "20"']
    assert learn(frame, columns=["size"]).inputs == ("size",)


def test_empty_columns_and_rows_without_a_class_are_left_out():
    kb = learn(table("a,b,y p,,A q,,B q,,"))
    assert kb.notes == ("Left out b: no row has a value.", "Left out 1 row with no y.")
    assert kb.rows == 2


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table("a,Y1 p,A"), {}, "there is no column 'y'"),
        (table("colour,y p,A"), {"drop": "color"}, "did you mean 'colour'"),
        (table("a,y p,"), {}, "no row has a value for y"),
        (table("a,y"), {}, "no rows"),
        (table("y A B"), {}, "no column to learn y from"),
        (table("a,y p,A"), {"symbols": "a", "numbers": "a"}, "cannot hold both"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), {}, "two columns stand for a"),
        (pd.DataFrame({"a": 1, "y": np.arange(1001) / 7}), {}, "y is an amount"),
        (pd.DataFrame({"a": 1, "y": np.arange(1001) / 7}), {"symbols": "y"}, "a target may have 1,000"),
    ],
)
def test_a_table_that_cannot_be_learned_from_is_refused(frame, options, message):
    with pytest.raises(KBError, match=message):
        learn(frame, **options)


@pytest.mark.parametrize(("rows", "shuffled"), [(40, False), (400, False), (400, True)])
def test_a_serial_number_is_left_out_though_rows_were_dropped(rows, shuffled):
    frame = pd.DataFrame({"ref": np.arange(rows) + 17, "a": ["p", "q"] * (rows // 2)})
    frame["y"] = np.where(frame["ref"] < rows / 2, "A", "B")
    frame = frame.sample(frac=0.7, random_state=0)
    assert [it.name for it in encode(frame if shuffled else frame.sort_index(), "y").features] == ["a"]


def test_sorted_measurements_are_no_serial_number():
    grams = np.unique(np.random.default_rng(0).normal(3000, 500, 60).round())
    assert len(encode(pd.DataFrame({"g": grams, "a": "p", "y": grams > 3000}), "y").features) == 2


def test_tickets_that_nearly_all_differ_are_left_out():
    tickets = [f"T{number}" for number in (*range(60), *range(60, 80), *range(60, 80))]
    frame = pd.DataFrame({"ticket": tickets, "a": ["p", "q"] * 50, "y": ["A", "B"] * 50})
    assert [it.name for it in encode(frame, "y").features] == ["a"]
