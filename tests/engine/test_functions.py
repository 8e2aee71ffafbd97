"""Built-in functions at their edges, `if`, and a base's own functions."""

from datetime import date, datetime, time

import pandas as pd
import pytest

import kbshell
from kbshell.authoring.proving.verifier import verify
from kbshell.engine import result as routes

KINDS = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "text",
    date: "date",
    time: "time",
    datetime: "datetime",
}
EVE = datetime(2024, 1, 31, 23, 30)


@pytest.fixture(autouse=True)
def compiled_at_once(monkeypatch):
    monkeypatch.setattr(routes, "_CASES_BEFORE_COMPILING", 0)


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("ceil(x * 100)", 1.1, 110), ("ceil(x)", -2.5, -2), ("mod(x, -3)", 7, -2), ("mod(x, 0.1)", 0.3, 0.0),
        ("round_even(x, 2)", 2.675, 2.68), ("round_even(x, 2)", 2.665, 2.66), ("round_even(x)", -2.5, -2),
        ("round_even(x)", 2.51, 3), ("floor(log10(x))", 1000.0, 3), ("round(ln(exp(x)), 9)", 2.0, 2.0),
        ("marginal(x, 100, 0.1, 500, 0.25)", 700.0, 90.0), ("marginal(x, 100, 0.1, 500, 0.25)", 99.0, 0.0),
        ("date(x, 2, 29)", 2024, date(2024, 2, 29)), ("weekday(x)", date(1969, 12, 28), 7),
        ("year(x) * 10000 + month(x) * 100 + day(x)", EVE, 20240131), ("hour(x) * 60 + minute(x)", time(7, 5), 425),
        ("add_months(x, 1)", date(2023, 1, 31), date(2023, 2, 28)),
        ("add_months(x, -11)", EVE, datetime(2023, 2, 28, 23, 30)),
        ("add_years(x, 76)", date(2024, 2, 29), date(2100, 2, 28)),
        ("add_days(x, 30)", date(2023, 12, 15), date(2024, 1, 14)),
        ("months(x, 2024-02-29)", date(2024, 1, 31), 0), ("months(2024-03-01, x)", date(2023, 1, 31), -13),
        ("minutes(x, 2024-02-01T00:00:30)", EVE, 30.5), ("minutes(x, 6:00)", time(7, 30), -90.0),
        ("date(add_minutes(x, 30))", EVE, date(2024, 2, 1)), ("time(x)", EVE, time(23, 30)),
        ("datetime(x, 23:30)", date(2024, 1, 31), EVE), ("max(x, 2020-01-01)", date(2019, 5, 5), date(2020, 1, 1)),
        ('starts_with(upper(x), "EU")', "eu7", True), ('contains(x, "б") and not ends_with(x, "б")', "абв", True),
        ("substring(x, 2, 2)", "Hà Nội", "à "), ("substring(x, -3)", "Hà Nội", "Nội"), ("length(x)", "Nội", 3),
        ('concat(after(x, "-"), "/", before(x, "-"), before(x, "+"))', "a-b-c", "b-c/a"), ("text(x / 4)", 10, "2.5"),
        ("text(x / 1e7)", 10, "0.000001"),
    ],
)  # fmt: skip
def test_a_function_gives_the_same_on_every_route(expression, x, expected):
    kb = kbshell.parse(
        f"attribute x: {KINDS[type(x)]}\nattribute y: {KINDS[type(expected)]}\nrule r then y = {expression}"
    )
    result = kb.run({"x": x})
    assert result["y"] == kb.engine.run_in_full(result.answers)["y"] == expected
    assert kb.run_table(pd.DataFrame({"x": [x, None, x]}, dtype=object))["y"][2] == expected


@pytest.mark.parametrize(
    ("expression", "kind", "message"),
    [
        ("mod(5, x)", "number", "division by zero"), ("ln(x)", "number", "not above 0"),
        ("date(2023, 2, x + 29)", "date", "no day 29 of month 2"), ("add_days(2023-01-01, x + 0.5)", "date", "whole"),
        ("add_years(2023-01-01, x + 1e30)", "date", "outside the years"), ('substring("abc", x)', "text", "number 1"),
        ("marginal(1, 5, 0.1, x, 0.2)", "number", "rising order"),
    ],
)  # fmt: skip
def test_a_function_without_a_value_is_a_problem(expression, kind, message):
    kb = kbshell.parse(f"attribute x: number\nattribute y: {kind}\nrule r then y = {expression}")
    (problem,) = kb.run({"x": 0}).problems
    assert message in problem.message and kb.run_table(pd.DataFrame({"x": [0]}))["problems"][0] == str(problem)


SHARING = """
attribute shared: boolean
attribute bill: number
attribute diners: integer 0..
attribute tip: number
attribute owed: number
    places 2
rule r then owed = if(shared and diners > 0, bill / diners, tip)
"""


def test_the_branch_not_taken_is_neither_needed_nor_able_to_fault():
    kb = kbshell.parse(SHARING)
    result = kb.run({"shared": True, "diners": 0, "bill": 10, "tip": 1.5})
    assert result["owed"] == 1.5 and not result.problems and not verify(kb.engine.plan)
    assert kb.run({"shared": True, "diners": 3, "bill": 10})["owed"] == 3.33
    assert kb.run({"shared": False}).missing == ("tip",)
    assert "bill" not in str(kb.run({"shared": False, "tip": 1, "bill": 5}).how("owed")).partition("\n  ")[2]
    consultation = kb.consult()
    for name, answer in (("shared", False), ("tip", 2)):
        assert consultation.next_question().attribute == name
        consultation.answer(name, answer)
    assert consultation.next_question() is None


def test_branches_that_agree_need_no_condition():
    kb = kbshell.parse(SHARING)
    assert [kb.run({"diners": 2, "bill": 4, "tip": tip})["owed"] for tip in (2, 3)] == [2, None]


def test_a_flag_takes_the_truth_of_a_condition():
    kb = kbshell.parse(
        "attribute a: number\nattribute b: boolean\nattribute c: boolean\nrule r then c = a > 1 and not b"
    )
    assert [kb.run(case)["c"] for case in ({"a": 2, "b": False}, {"a": 0}, {"a": 2})] == [True, False, None]


def test_a_base_s_own_function_comes_before_a_built_in_and_no_attribute_hides_a_call():
    kb = kbshell.parse("""
attribute year: date
attribute y: number
function length(side: number, twice: boolean) = if(twice, double(side), side)
function double(side: number) = side * 2
rule r then y = length(year(year), year > 2000-01-01)
""")
    assert [kb.run({"year": day})["y"] for day in ("1999-01-01", "2001-01-01")] == [1999, 4002]
    assert kbshell.parse(kbshell.KnowledgeBase(kb.model).text).model == kb.model


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("function f(n: number) = n + x", "reads only"),
        ("function f(n: number) = g(n)\nfunction g(n: number) = f(n)", "calls itself"),
        ("function f(n: number) = n\nrule r then y = f(x, 1)", r"takes \(n\)"),
        ("function f(n: text) = n\nrule r then y = f(x)", "text is needed"),
        ("attribute t: datetime\nrule r then y = days(t, t)", r"write date\(...\)"),
        ('attribute t: text\nrule r if startswith(t, "a") then y = 1', "did you mean 'starts_with'"),
        ("attribute t: text\nrule r then y = length(tt)", "no attribute 'tt'"),
        (
            "".join(f"function f{i + 1}(n: number) = f{i}(n) * f{i}(n + 1)\n" for i in range(40))
            + "function f0(n: number) = n\nrule r then y = f40(x)",
            "more than 10,000 parts",
        ),
        (
            "".join(f"function f{i + 1}(n: number) = f{i}(n) + 1\n" for i in range(900))
            + "function f0(n: number) = n\nrule r then y = f900(x)",
            "more than 100 levels",
        ),
    ],
    ids=range(9),
)
def test_mistakes_with_functions(text, message):
    with pytest.raises(kbshell.KBError, match=message):
        kbshell.parse(f"attribute x: number\nattribute y: number\n{text}").run({})


def test_a_set_joins_with_a_relation():
    kb = kbshell.parse("""
attribute meds: many of aspirin | warfarin | statin
relation clash(one, other)
relation warning(one, other)
fact clash(aspirin, warfarin)
fact clash(statin, grapefruit)
rule r if meds has ?a and meds has ?b and clash(?a, ?b) then warning(?a, ?b)
""")
    assert kb.run({"meds": ["aspirin", "warfarin", "statin"]})["warning"] == {("aspirin", "warfarin")}
    assert kb.run({"meds": ["aspirin"]})["warning"] == set() and kb.run({}).missing == ("meds",)


def test_if_takes_variables():
    kb = kbshell.parse("""
relation line(item, price: number)
attribute total: number
rule r then total = sum(if(?price > 10, ?price * 0.9, ?price) where line(_, ?price))
""")
    assert kb.run({"line": [("a", 20), ("b", 5)]})["total"] == 23
