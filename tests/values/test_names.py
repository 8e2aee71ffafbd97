import pytest

import kbshell
from kbshell.values import match_certainties, match_headings, match_name
from kbshell.values.names import check_spelling, concluded_headings

MODEL = kbshell.parse("""
attribute fuel_litres: number
attribute q2: boolean
    ask "Is it loud?"
attribute risk: boolean
attribute Risk: boolean
rule r
    if risk
    then Risk
""").model


def test_names():
    assert match_name(" Fuel Litres", ["fuel_litres"]) == "fuel_litres"
    assert match_name("a", ["a", "A"]) == "a"
    assert match_name("aB", ["ab", "AB"]) is None
    assert match_name("Ma\u0300u", ["màu"]) == "màu"


@pytest.mark.parametrize("heading", ["Q2", "is it loud", "2. Is it loud?", "2 вопрос", "Question 2", "Câu 2"])
def test_a_question_is_known_by_its_text_or_number(heading):
    assert match_headings(MODEL, ["Address 2", 2, heading]) == {heading: "q2"}


def test_a_concluded_attribute_claims_its_own_heading():
    assert match_headings(MODEL, ["Risk"]) == {}


def test_rival_headings():
    assert match_headings(MODEL, ["Q2", "q2", "Is it loud?"]) == {"q2": "q2"}
    with pytest.raises(kbshell.KBError, match="both stand for q2"):
        match_headings(MODEL, ["q2", "q2"])


def test_certainty_columns():
    assert match_certainties(MODEL, ["q2", "2 вопрос (Certainty)", "Risk (certainty)"]) == {
        "2 вопрос (Certainty)": "q2"
    }


def test_conclusions_keep_clear_of_own_columns():
    assert concluded_headings(["a", "b", "c"], ["A", "b", "b (concluded)"]) == ["a (concluded)", "b (concluded 2)", "c"]


def base_with(name):
    return kbshell.parse(f"attribute {name}: number\nattribute b: boolean\nrule r if {name} > 1 then b\n").model


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        *(("weight", heading) for heading in ("wieght", "weigt", "Weights", "waight", "Weight (kg)", "weight, kg")),
        *(("fuel_litres", heading) for heading in ("FuelLitres", "fuel-litres", "fuel liters")),
        ("cost", "\N{CYRILLIC SMALL LETTER ES}ost"),
        ("cân_nặng", "Can nang"),
        ("age", "ages"),
    ],
)
def test_a_heading_that_nearly_names_an_absent_input(name, heading):
    with pytest.raises(kbshell.KBError, match=f"no column is headed {name}"):
        check_spelling(base_with(name), [heading])
    check_spelling(base_with(name), [heading, name])
    check_spelling(base_with(name), [heading], given=[name])


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        *(("weight", heading) for heading in ("height", "weight2", "weight_class", "weight (certainty)")),
        ("score_a", "score_b"),
        ("item10", "item11"),
        ("date", "data"),
        ("age", "wage"),
        ("rate", "race"),
    ],
)
def test_a_heading_that_names_something_else(name, heading):
    check_spelling(base_with(name), [heading])
