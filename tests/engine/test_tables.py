"""Tables mean what their policies say, alone or among other rules."""

import itertools
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell.authoring.proving.verifier import verify
from kbshell.engine import result as routes
from kbshell.engine import row_index
from kbshell.engine.columnar import deciding, lookup

FEES = """
attribute age: integer 0..120
attribute member: boolean
attribute fee: number
table fee first
    | age     | member | -> fee | because                     |
    | < 6     | -      | 0      | "Small children come free." |
    | [6..18) | -      | 5      |                             |
    | -       | yes    | 8      |                             |
    | -       | -      | 12     |                             |
"""
CELLS = {
    "-": range(4), "1": [1], "< 2": [0, 1], "0, 3": [0, 3], "(0..2]": [1, 2], "not(1, > 2)": [0, 2],
    "? * 2 > 3": [2, 3],
}  # fmt: skip
VALUES = {"-": None, "1": lambda x, y: 1, "2": lambda x, y: 2, "x + y": lambda x, y: x + y}


def test_an_earlier_row_must_be_ruled_out_first():
    kb = kbshell.parse(FEES)
    cases = [{"age": 5}, {"age": 6}, {"age": 18}, {"age": 18, "member": True}, {"member": False}]
    assert [kb.run(case)["fee"] for case in cases] == [0, 5, None, 8, None]
    assert kb.run({"age": 18}).missing == ("member",)
    assert "rule fee row 1" in (proof := str(kb.run({"age": 5}).how("fee"))) and "come free" in proof


def test_a_consultation_asks_only_what_the_leading_rows_need():
    consultation = kbshell.parse(FEES).consult()
    assert consultation.next_question().attribute == "age"
    consultation.answer("age", 10)
    assert consultation.next_question() is None


def test_a_row_guards_the_formula_below_it():
    kb = kbshell.parse(FEES.replace("| 12     |", "| 120 / age |"))
    result = kb.run({"age": 0, "member": False})
    assert result["fee"] == 0 and not result.problems and not verify(kb.engine.plan)
    assert not kb.run_table(pd.DataFrame({"age": [0], "member": [False]}))["problems"][0]


def by_the_manual(policy, rows, rival, x, y):
    """The value, or None for a conflict or no value."""
    cells = [VALUES[value] for a, b, value in rows if x in CELLS[a] and y in CELLS[b]]
    values = [cell(x, y) for cell in (cells[:1] if policy == "first" else cells) if cell]
    if policy in ("sum", "count"):
        return sum(values) if policy == "sum" else len(values)
    offers = set(values and [{"min": min, "max": max}[policy](values)] if policy in ("min", "max") else values)
    if rival is not None and x == y:
        offers = {2} if rival > 0 or not offers else offers | {2} if rival == 0 else offers
    return offers.pop() if len(offers) == 1 else None


@settings(max_examples=120)
@given(
    st.sampled_from(["unique", "first", "sum", "count", "min", "max"]),
    st.lists(st.tuples(*[st.sampled_from(list(each)) for each in (CELLS, CELLS, VALUES)]), min_size=1, max_size=5),
    st.sampled_from([None, None, -1, 0, 1]),
)
def test_every_policy_on_every_route(policy, rows, rival):
    rows, rival = [*rows, ("1", "1", "1")], None if policy in ("sum", "count") else rival
    text = "attribute x: integer 0..3\nattribute y: integer 0..3\nattribute z: integer\n"
    text += f"table t {policy}\n | x | y | -> z |\n" + "".join(f" | {' | '.join(row)} |\n" for row in rows)
    kb = kbshell.parse(text + ("" if rival is None else f"rule r if x = y then z = 2 priority {rival}"))
    assert kb.goals == ("z",) and kbshell.parse(kbshell.KnowledgeBase(kb.model).text).model == kb.model
    cases = [{"x": x, "y": y} for x, y in itertools.product([*range(4), None], repeat=2)]
    table = kb.run_table(pd.DataFrame(cases, dtype=object))["z"].astype(object)
    for case, in_table in zip(cases, table.where(table.notna(), None), strict=True):
        with patch.object(routes, "_CASES_BEFORE_COMPILING", 0):
            result = kb.run(case)
        assert result["z"] == kb.engine.run_in_full(result.answers)["z"] == in_table
        completions = itertools.product(*(range(4) if answer is None else [answer] for answer in case.values()))
        if None not in case.values() or result["z"] is not None:
            assert {by_the_manual(policy, rows, rival, *each) for each in completions} == {result["z"]}


def test_collect_fills_a_set_and_a_set_can_head_a_column():
    kb = kbshell.parse("""
attribute signs: many of smoke | leak | noise
attribute litres: number
attribute checks: many of oil | belt
table checks collect
    | signs       | litres < 1 | -> checks |
    | smoke, leak | -          | oil       |
    | -           | yes        | oil       |
    | noise       | no         | belt      |
""")
    assert kb.run({"signs": ["noise", "leak"], "litres": 3})["checks"] == {"oil", "belt"}
    assert kb.run({"signs": ["noise"], "litres": 0})["checks"] == {"oil"}


@pytest.mark.parametrize(
    ("lines", "marked", "message"),
    [
        ("table t frist\n | age | -> fee |\n | 1 | 2 |", "frist", "did you mean 'first'"),
        ("table t\n | age | fee |\n | 1 | 2 |", "| age | fee |", "no column is a conclusion"),
        ("table t\n | age | -> fee |\n | 1 | 2 | 3 |", "| 1 | 2 | 3 |", "has 2 columns, but this row has 3"),
        ("table t\n | age | -> fee |\n | 1 | 2", "| 1 | 2", "a bar at each end"),
        ("table t\n | age | -> fee |\n | [9..3] | 2 |", "[9..3]", "range is empty"),
        ("table t\n | age | -> fee |\n | < | 2 |", "<", "expected a value"),
        ("table t\n | age | -> fee |\n | old | 2 |", "old", "neither a whole number nor an attribute"),
        ("table t\n | age | -> fee |\n | 1 | 2, 3 |", "2, 3", "one value"),
        ("table t\n | age | -> fee |\n | 1 | ? |", "?", "column's value"),
        ("table t\n | member | -> fee |\n | > 1 | 2 |", "> 1", "have an order"),
        ("table t\n | age | -> fee |\n | 1, 5 | 2 |\n | 1,5 | 2 |", "1,5", "one number or two"),
        ("table t\n | age | -> fee |\n |---|:--:|\n | 5-10 | 2 |", "5-10", "a range is written 5..10"),
        ("table t\n | age | -> fee |\n | 1 | if member then 1 |", "if", "if(CONDITION, A, B)"),
        ("table t collect\n | age | -> fee |\n | 1 | 2 |", "fee", "many of"),
        ("table t\n | age | -> fee |", "t", "and then its rows"),
        ("table t\n | fee | -> fee |\n | ? is unknown | 1 |", "fee", "in a cycle"),
    ],
)
def test_a_mistake_in_a_table_is_placed(lines, marked, message):
    with pytest.raises(kbshell.KBError) as raised:
        kbshell.parse(FEES.partition("table")[0] + lines)
    (found,) = raised.value.diagnostics
    assert message in found.message
    assert found.source_line[found.place.column - 1 :][: found.place.length] == marked


def test_fmt_aligns_a_table_and_keeps_its_comments():
    from kbshell.language.formatter import format_text

    messy = "table t  first\n |city|-> fee| # heads\n  # the capital\n |Hà Nội, 北京 |12|\n |-|3|\n"
    tidy = format_text(messy)
    assert tidy == (
        "table t first\n    | city         | -> fee |  # heads\n    # the capital\n"
        "    | Hà Nội, 北京 | 12     |\n    | -            | 3      |\n"
    )
    assert format_text(tidy) == tidy


LONG_CELLS = {
    "n": ["-", "0.1", "1 / 3", "< 2", ">= 1", "[0..2)", "(1..3]", "0, 3", "not(1, > 2)", "!= 2", "1e-30"],
    "n * 2": ["-", "-", "-", "<= 3", "> 0.2"],
    "6 / k": ["-", "-", "-", "> 2"],
    "s": ["-", "a", "b", "a, c", "not(b)", 'starts_with(?, "a")', 'not(starts_with(?, "ab"))'],
    "f": ["-", "yes", "no", "not(yes)"],
    "d": ["-", "< 2020-01-01", "2020-01-01"],
}
LONG_ANSWERS = {
    "n": [0, 0.1, 1 / 3, 1, 1.5, 2, 3, 4], "k": [0, 1, 1, 2, 3, 3], "s": ["a", "ab", "b", "c", "d"], "f": [True, False],
    "d": ["2019-01-01", "2020-01-01", "2021-01-01"],
}  # fmt: skip


@settings(max_examples=60)
@given(st.randoms(use_true_random=True))
def test_the_index_of_a_long_table_agrees_with_the_reference(rng):
    check_index(rng)


def check_index(rng):
    headings, policy = rng.sample(list(LONG_CELLS), rng.randint(1, 4)), rng.choice(["first", "unique", "max"])
    values = ["1", "2", "2", "3", *["n + 1", "n + 0.5", "2 / k", "1 / k"] * (policy != "max" and rng.random() < 0.5)]
    rows = [[*map(rng.choice, map(LONG_CELLS.get, headings)), rng.choice(values)] for _ in range(rng.randint(2, 12))]
    kb = kbshell.parse(
        "attribute n: number\nattribute k: integer\nattribute s: text\nattribute f: boolean\nattribute d: date\n"
        f"attribute z: number{rng.choice(['', ' default 7'])}\nattribute y: boolean default no\ngoal z, y\n"
        f"rule r if z = 2 then y\ntable t {policy}\n"
        + "".join(f" | {' | '.join(row)} |\n" for row in [[*headings, "-> z"], *rows])
    )
    cases = [{name: rng.choice(answers) for name, answers in LONG_ANSWERS.items()} for _ in range(40)]
    for case in cases[:15]:
        case[rng.choice(list(LONG_ANSWERS))] = None
    with patch.object(row_index, "FEWEST_RULES", 0), patch.object(routes, "_CASES_BEFORE_COMPILING", 0):
        with (
            patch.object(lookup, "_MOST_CELLS", rng.choice([0, 1000])),
            patch.object(deciding, "_CLAUSES_FOR_A_CASE", 0),
        ):
            brief = kb.run_table(pd.DataFrame(cases, dtype=object)).astype(object)
            table = kb.run_table(pd.DataFrame(cases, dtype=object), details=True).astype(object)
        assert brief.equals(table[brief.columns])
        for case, row in zip(cases, table.where(table.notna(), None).to_dict("records"), strict=True):
            result = kb.run(case)
            assert result.to_json() == kb.engine.run_in_full(result.answers).to_json()
            assert {goal: row[goal] for goal in kb.goals} == result.goals
            assert row["problems"] == "; ".join(map(str, (*result.conflicts, *result.problems)))
            assert row["missing"] == ", ".join(result.missing)
