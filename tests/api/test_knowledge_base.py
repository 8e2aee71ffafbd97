import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import pytest

import kbshell
from kbshell import Answer, KBError

SMALL = kbshell.parse("attribute n: integer 0..9\nattribute small: boolean\nrule r\n if n < 2\n then small")


def test_values_may_be_typed_text_or_objects():
    kb = kbshell.load("car")
    typed = kb.run({"Engine": " SILENT ", "volts": "10,5", "signs": "smoke, leak"})
    native = kb.run({"engine": "silent", "volts": np.float64(10.5), "signs": ["smoke", "leak"]})
    assert typed.goals == native.goals == {"fault": "fire_risk", "call": "the fire service"}


def test_a_doubt_travels_to_the_conclusion():
    result = kbshell.load("car").run({"engine": "silent", "volts": Answer(10, certainty=0.8), "signs": ()})
    assert result["fault"] == "battery" and result.certainty("fault") == 0.8


def test_every_wrong_answer_is_reported_at_once():
    with pytest.raises(KBError) as caught:
        kbshell.load("car").run({"engin": "silent", "volts": 99, "fault": "fuel", "signs": "smok"})
    name, number, concluded, member = map(str, caught.value.diagnostics)
    assert "did you mean 'engine'" in name and "0..16" in number and "concludes" in concluded and "smoke" in member


def test_a_remembered_answer_does_not_let_a_wrong_one_through():
    assert SMALL.run({"n": 1})["small"] is True
    for wrong in (True, 1.5, 10, [1]):
        with pytest.raises(KBError):
            SMALL.run({"n": wrong})


def test_a_case_may_repeat_a_fact_but_not_change_it():
    kb = kbshell.load("loan")
    assert kb.run({"least_income": "800,80"})["least_income"] == 800.8
    with pytest.raises(KBError, match="a fact fixes it"):
        kb.run({"least_income": 1})


def test_a_case_is_a_mapping():
    with pytest.raises(TypeError, match="not list"):
        SMALL.run([1])


def test_a_certainty_is_from_0_to_1():
    with pytest.raises(KBError, match="from 0 to 1"):
        Answer(1, certainty=1.5)
    assert SMALL.run({"n": Answer(1, certainty=0)}).missing == ("n",)


def test_a_result_does_not_follow_later_changes_to_its_case():
    case = {"n": 1}
    result = SMALL.run(case)
    case["n"] = 5
    assert result["n"] == 1


def test_an_unknown_name_in_a_result_suggests_one():
    with pytest.raises(KeyError, match="did you mean 'small'"):
        SMALL.run({})["smal"]


def test_a_base_is_immutable_and_picklable_after_use():
    kb = kbshell.load("music")
    result = kb.run({"dances": True})
    with pytest.raises(AttributeError):
        kb.model = None
    assert pickle.loads(pickle.dumps(kb)).run({"dances": True})["genre"] == "pop"
    assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()


def test_threads_share_a_base():
    cases = [
        {"engine": "silent", "volts": volts / 10, "lights_dim": False, "signs": "clicking"} for volts in range(160)
    ]
    kb = kbshell.load("car")
    with ThreadPoolExecutor(8) as pool:
        faults = list(pool.map(lambda case: kb.run(case)["fault"], cases))
    assert faults == ["battery"] * 118 + ["starter"] * 42


def test_a_missing_base_suggests_a_bundled_one():
    with pytest.raises(KBError, match="did you mean 'music'"):
        kbshell.load("musik")


def test_a_table_keeps_its_index_and_names_its_bad_cells():
    cases = pd.DataFrame({"N": [1, 5, None, 12], "small": [False] * 4}, index=list("aabc"))
    table = SMALL.run_table(cases, details=True)
    assert list(table.index) == list("aabc")
    assert table["small"].tolist() == [True, pd.NA, pd.NA, pd.NA]
    assert table["missing"].tolist() == ["", "", "n", "n"]
    assert table["problems"].tolist()[:3] == [""] * 3 and "outside 0..9" in table["problems"].iloc[3]


@pytest.mark.parametrize("dtype", [object, "category", "string", "Int64", "float32", "uint8"])
def test_a_column_may_have_any_type(dtype):
    assert SMALL.run_table(pd.DataFrame({"n": [1, 2]}).astype(dtype))["small"].tolist() == [True, pd.NA]


def test_given_answers_hold_for_every_row():
    cases = pd.DataFrame(
        {"born": pd.to_datetime(["2020-01-01", "1990-01-01"]), "guaranteed": True, "has_partner": "no"}
    )
    table = kbshell.load("loan").run_table(cases, given={"today": date(2026, 1, 1)})
    assert table["decision"].tolist() == ["refuse", "approve"]
    assert table["reasons"].tolist() == [{"under_age"}, set()]
    assert table["advice"][1] == "Approved with 1 points."


def test_an_empty_table_has_the_same_columns():
    assert list(SMALL.run_table(pd.DataFrame({"n": []})).columns) == ["small", "problems"]


def test_a_table_that_matches_no_input_is_an_error():
    with pytest.raises(KBError, match="its inputs are n"):
        SMALL.run_table(pd.DataFrame({"m": [1]}))


def test_json_gives_each_value_of_a_many_of_its_certainty_surest_first():
    kb = kbshell.parse(
        "attribute a: boolean\nattribute ill: many of cold | flu | mumps\n"
        "rule r if a then ill has cold certainty 0.4, ill has flu certainty 0.88"
    )
    assert list(kb.run({"a": True}).to_json()["members"]["ill"].items()) == [("flu", 0.88), ("cold", 0.4)]
