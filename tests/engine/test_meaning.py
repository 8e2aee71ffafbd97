"""Single points of the language's meaning, and faults that users of other engines report."""

import os
import subprocess
import sys
from datetime import date

import pandas as pd
import pytest

import kbshell
from kbshell import Answer


def base(text, flags=""):
    return kbshell.parse("".join(f"attribute {name}: boolean\n" for name in flags.split()) + text)


def value(expression, kind="number", **numbers):
    """The expression's value, which one case and a table must agree on, and its problems."""
    declared = "".join(
        f"attribute {name}: {'date' if isinstance(n, date) else 'number'}\n" for name, n in numbers.items()
    )
    kb = base(f"{declared}attribute y: {kind}\nrule r\n    then y = {expression}")
    result, row = kb.run(numbers), kb.run_table(pd.DataFrame([numbers])).iloc[0]
    assert (None if pd.isna(row["y"]) else row["y"]) == result["y"]
    assert row["problems"] == "; ".join(map(str, result.problems))
    return result["y"] if not result.problems else result.problems[0].message


def test_negations_give_the_same_output_under_any_hash_seed(tmp_path):
    rules = "".join(f"rule r{i}\n    if not a and not b\n    then x = v{i}\n" for i in range(6))
    path = tmp_path / "negations.kb"
    path.write_text(f"attribute a: boolean\nattribute b: boolean\nattribute x: v0 | v1 | v2 | v3 | v4 | v5\n{rules}")
    command = [sys.executable, "-m", "kbshell", "run", path, "--set", "a=no", "b=no", "--json"]
    outputs = {
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, text=True).stdout
        for seed in "123"
    }
    assert len(outputs) == 1 and '"r5"' in outputs.pop()


def test_two_rules_with_one_condition_both_fire():
    kb = base("rule one\n if a\n then b\nrule two\n if a\n then c", "a b c")
    assert kb.run({"a": True}).goals == {"b": True, "c": True}


def test_a_cycle_of_flags_ends():
    kb = base('attribute a: boolean\n ask "A?"\nrule one\n if a\n then b\nrule two\n if b\n then a', "b")
    assert kb.run({"a": True}).goals == {"a": True, "b": True}
    assert kb.run({}).goals == {"a": None, "b": None}


def test_a_fault_does_not_outlive_its_case():
    kb = base("attribute x: number\nrule ratio\n if 10 / x > 1\n then big", "big")
    assert [(p.rule, p.message) for p in kb.run({"x": 0}).problems] == [("ratio", "division by zero")]
    result = kb.run({"x": 5})
    assert result["big"] is True and not result.problems


def test_a_fault_in_a_rule_that_is_ruled_out_is_no_problem():
    kb = base("attribute x: number\nrule ratio\n if 10 / x > 1 and x != 0\n then big", "big")
    assert not kb.run({"x": 0}).problems


def test_a_rule_fires_once_however_many_branches_hold():
    kb = base("rule r\n if a or b\n then c certainty 0.5", "a b c")
    assert kb.run({"a": True, "b": True}).certainty("c") == 0.5


def test_certainties_combine_as_in_mycin():
    kb = base("rule one\n then c certainty 0.25\nrule two\n then c certainty 0.25", "c")
    assert kb.run().certainty("c") == 0.4375


def test_the_two_sides_of_a_boolean_are_netted():
    result = base("rule pro\n then c certainty 0.5\nrule con\n then not c certainty 0.8", "c").run()
    assert result["c"] is False and result.certainty("c") == pytest.approx(0.6)


def test_weak_evidence_leaves_a_rule_open():
    kb = base("attribute c: boolean\n default no\nrule r\n if a\n then c", "a")
    assert [kb.run({"a": Answer(True, certainty)})["c"] for certainty in (0.1, 0.2)] == [None, True]


def test_an_unanswered_allergy_prescribes_nothing():
    kb = base(
        "attribute drug: penicillin | other\n"
        "rule allergic\n if infection and allergy\n then drug = other\n priority 1\n"
        "rule usual\n if infection\n then drug = penicillin",
        "infection allergy",
    )
    result = kb.run({"infection": True})
    assert result["drug"] is None and result.missing == ("allergy",)


@pytest.mark.parametrize(("skips", "c", "missing"), [("", None, ("a",)), (" skips a", False, ())])
def test_an_open_learned_rule_holds_back_unless_it_skips_the_answer(skips, c, missing):
    learned = "\n learned id3 covers 1 of 1"
    result = base(f"rule one\n if a\n then c\n priority 1{learned}{skips}\nrule two\n then not c{learned}", "a c").run()
    assert (result["c"], result.missing) == (c, missing)


def test_a_rule_is_open_while_any_of_its_values_is_unknown():
    kb = base("attribute x: number\nattribute y: number\nrule r\n then done, y = x + 1", "done")
    assert kb.run({})["done"] is None and kb.run({}).missing == ("x",)
    assert kb.run({"x": 1}).goals == {"done": True, "y": 2}


def test_a_rule_may_compute_from_its_own_earlier_conclusion():
    assert base("attribute x: number\nattribute y: number\nrule r\n then x = 1, y = x + 1").run()["y"] == 2


def test_formulas_that_disagree_in_a_cycle_conflict():
    kb = kbshell.load("deciding")
    assert [c.attribute for c in kb.run({"fahrenheit": 50, "kelvin": 0}).conflicts] == ["celsius"]
    assert not kb.run({"kelvin": 273.151}).conflicts


def test_a_wide_conflict_is_told_briefly():
    (conflict,) = (
        base("attribute x: integer\n" + "".join(f"rule r{i}\n then x = {i}\n" for i in range(500))).run().conflicts
    )
    assert len(conflict.rules) == 500 and str(conflict).endswith("and 488 more") and len(str(conflict)) < 300


def test_a_partly_decided_set_holds_what_is_known_present():
    kb = kbshell.load("loan")
    result = kb.run({"born": "2020-01-01", "today": "2026-01-01"})
    assert result["reasons"] == {"under_age"}
    assert result.members("reasons") == {"under_age": True, "low_income": None, "arrears": None}
    assert kb.run({"born": "1990-01-01", "today": "2026-01-01"})["reasons"] is None


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("round(x)", 2.5, 3), ("round(x)", -2.5, -3), ("round(x, 2)", 2.675, 2.68), ("round(x, -2)", 1250, 1300),
        ("x + 0.2 - 0.3", 0.1, 0), ("-x ^ 2", 3, -9), ("1 / x", 0, "division by zero"),
        ("sqrt(x)", -1, "the square root of a negative number"), ("x ^ x ^ x", 9, "the result is too large"),
        ("x ^ 0.5", -4, "a fractional power of a negative number"),
        ("round(1, x)", 0.5, "round needs a whole number of places"),
        ("floor(x)", -2.5, -3), ("floor(x * 100)", 4.35, 435), ("floor(sqrt(x) ^ 2)", 3, 3),
    ],
)  # fmt: skip
def test_arithmetic(expression, x, expected):
    assert value(expression, x=x) == expected


def test_a_computed_value_must_suit_its_attribute():
    assert value("x * 3 * 10", "integer", x=0.1) == 3
    assert value("x / 2", "integer", x=3) == "y is an integer, but the result is 1.5"
    assert value("x", "number 0..10", x=11) == "the result 11 is above 10, the most that y may be"


def test_a_leap_day_birthday_falls_on_the_first_of_march():
    born = date(2008, 2, 29)
    assert [value("years(a, b)", a=born, b=day) for day in (date(2026, 2, 28), date(2026, 3, 1))] == [17, 18]
    assert value("years(b, a)", a=born, b=date(2026, 2, 28)) == -17


def test_long_whole_numbers_are_compared_exactly():
    kb = base("attribute id: integer\nrule r\n if id = 1234567890123\n then found", "found")
    ids = [1234567890123, 1234567890124]
    assert [kb.run({"id": id})["found"] for id in ids] == [True, None]
    assert kb.run_table(pd.DataFrame({"id": ids}))["found"].tolist() == [True, pd.NA]


def test_a_long_chain_and_a_wide_or_are_ordinary():
    size = 3000
    flags = " ".join(f"f{i}" for i in range(size + 1))
    chain = base("".join(f"rule r{i}\n if f{i}\n then f{i + 1}\n" for i in range(size)), flags)
    assert chain.run({"f0": True})[f"f{size}"] is True and chain.run({}).missing == ("f0",)
    wide = base(f"attribute n: integer\nrule r\n if {' or '.join(f'n = {i}' for i in range(size))}\n then hit", "hit")
    assert [wide.run({"n": n})["hit"] for n in (size - 1, size)] == [True, None]


def hypotheses(*statements, questions=1):
    flags = " ".join(f"q{i}" for i in range(questions))
    lines = [f"hypothesis h = {'ab'[i]}\n prior {text}\n" for i, text in enumerate(statements)]
    return base(f"attribute h: a | b\n{''.join(lines)}", flags)


def test_no_uses_the_complements_of_the_triple():
    result = hypotheses("0.2\n (q0, 0.9, 0.2)").run({"q0": False})
    assert result.probabilities("h")["a"] == pytest.approx(0.030303, abs=1e-6)


def test_priors_and_extreme_triples_are_used_as_written():
    kb = hypotheses("0.000001\n (q0, 1, 0.001)", "0.95\n (q0, 0, 0.5)")
    assert kb.run().probabilities("h") == {"b": pytest.approx(0.95), "a": pytest.approx(0.000001)}
    assert kb.run({"q0": True}).probabilities("h") == {"a": pytest.approx(0.000999, rel=1e-3), "b": 0}
    assert kb.run({"q0": False}).probabilities("h")["a"] == 0


def test_priors_need_not_sum_to_one():
    values = "abcd"
    text = "".join(f"hypothesis h = {value}\n prior 0.95\n (q, 0.5, 0.5)\n" for value in values)
    result = base(f"attribute h: {' | '.join(values)}\n{text}", "q").run({"q": True})
    assert sum(result.probabilities("h").values()) == pytest.approx(3.8)
    assert result["h"] is None and result.conflicts[0].values == tuple(values)


def test_500_agreeing_answers_neither_overflow_nor_stick():
    triples = ("".join(f"\n (q{i}, {py}, 0.01)" for i in range(500)) for py in (0.98, 0.99))
    kb = hypotheses(*(f"0.5{text}" for text in triples), questions=500)
    case = dict.fromkeys(kb.inputs, True)
    assert kb.run(case)["h"] == kb.run_table(pd.DataFrame([case]))["h"][0] == "b"


def test_impossible_evidence_beats_conclusive_evidence():
    kb = hypotheses("0.5\n (q0, 0.5, 0) (q1, 0, 0.5) (q2, 0, 0)", questions=3)
    assert kb.run({"q0": True, "q2": True}).probabilities("h") == {"a": 1}
    assert kb.run({"q0": True, "q1": True}).probabilities("h") == {"a": 0}
