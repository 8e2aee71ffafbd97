"""Numbers compute as on paper, and a function is right on every route."""

import io
import operator
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell.authoring.proving.verifier import verify
from kbshell.core.functions import FUNCTIONS
from kbshell.engine import result as routes
from kbshell.values import show_value

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
figures = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places), st.integers(-(10**7), 10**7).filter(bool), st.integers(0, 6)
)


@pytest.fixture(autouse=True)
def compiled_at_once(monkeypatch):
    monkeypatch.setattr(routes, "_CASES_BEFORE_COMPILING", 0)


def on_every_route(kb, case):
    result, row = kb.run(case), kb.run_table(pd.DataFrame([case])).iloc[0]
    assert result.goals == kb.engine.run_in_full(result.answers).goals == {goal: row[goal] for goal in kb.goals}
    return result.goals


@settings(max_examples=60)
@given(figures, figures, figures, st.sampled_from(list(SIGNS)), st.sampled_from(list(SIGNS)))
def test_arithmetic_agrees_with_fractions(a, b, c, first, second):
    exact = SIGNS[second](SIGNS[first](Fraction(a), Fraction(b)), Fraction(c))
    formula, tie = f"((a {first} b) {second} c)", f"{exact.numerator} / {exact.denominator}"
    kb = kbshell.parse(
        "".join(f"attribute {name}: number\n" for name in ("a", "b", "c", "value", "cents"))
        + "attribute side: below | level | above\n"
        + f"rule computes then value = {formula}, cents = round({formula}, 2)\n"
        + "".join(
            f"rule {side} if {formula} {sign} {tie} then side = {side}\n"
            for side, sign in (("below", "<"), ("level", "="), ("above", ">"))
        )
    )
    cents = Fraction(int(abs(exact) * 100 + Fraction(1, 2)), 100) * (1 if exact > 0 else -1)
    case = {"a": float(a), "b": float(b), "c": float(c)}
    assert on_every_route(kb, case) == {"value": float(exact), "cents": float(cents), "side": "level"}


def test_one_cent_over_is_found_at_every_price():
    kb = kbshell.parse(
        "attribute paid: number\nattribute price: number\nattribute over: boolean\n default no\n"
        "rule r if paid - price >= 0.01 then over"
    )
    cents = range(1, 10**9, 999_331)
    cases = pd.DataFrame({"paid": [(each + 1) / 100 for each in cents], "price": [each / 100 for each in cents]})
    assert kb.run_table(cases)["over"].all()
    assert all(kb.run(case)["over"] for case in cases.to_dict("records"))


def test_verify_finds_the_one_point_that_the_engine_leaves_out():
    kb = kbshell.parse(
        "attribute x: number\nattribute side: low | high\n"
        "rule low if x * 3 < 3.3 then side = low\nrule high if x + 0.2 > 1.3 then side = high"
    )
    (gap,) = verify(kb.engine.plan, False)
    assert gap.case == {"x": 1.1} and kb.run(gap.case)["side"] is None


@pytest.mark.parametrize("kind", ["integer", "number"])
def test_long_integers_in_a_csv_file_keep_every_digit(kbshell_cli, kind):
    declared = f"attribute a: {kind}\nattribute b: {kind}\nattribute gap: integer\nattribute same: boolean\n default no"
    Path("ids.kb").write_text(f"{declared}\nrule r if a = b then same\nrule s then gap = b - a\n")
    Path("ids.csv").write_text("a,b\n4000123412341234567,4000123412341239999\n4000123412341234567,4000123412341234567")
    table = pd.read_csv(io.StringIO(kbshell_cli("run", "ids.kb", "ids.csv").stdout))
    assert table["same"].tolist() == [False, True] and table["gap"].tolist() == [5432, 0]


@pytest.mark.parametrize(
    ("number", "shown"), [(1.10 * 3, "3.3"), (1234567.89012345, "1234567.89012345"), (1 / 3, "0.333333333333")]
)
def test_a_figure_of_up_to_15_digits_is_shown_whole(number, shown):
    assert show_value(number) == shown


def test_a_function_with_only_a_scalar_form_is_right_everywhere():
    (form,) = FUNCTIONS["lower"].forms
    assert form.vector is form.solver is form.formula is None
    kb = kbshell.parse(
        'attribute town: text\nattribute fee: number\nrule here if lower(town) = "huế" then fee = 1\n'
        'rule there if town = "HUẾ" then fee = 2'
    )
    assert on_every_route(kb, {"town": "Huế"}) == {"fee": 1}
    assert kb.consult().next_question().attribute == "town"
    findings = verify(kb.engine.plan, False)
    assert findings and all(f.kind == "undecided" or kb.run(f.case)["fee"] is None for f in findings)
    assert {"undecided", "conflict"} & {finding.kind for finding in findings}


def test_the_manual_lists_each_function_as_its_entry_does():
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    for function in FUNCTIONS.values():
        usage = ", ".join(f"`{form}`" for form in function.usage.split(" or "))
        assert f"| {usage} | {function.meaning} |" in manual


def test_a_text_that_keeps_doubling_is_refused():
    text = "".join(f'attribute t{i + 1}: text\nrule r{i} then t{i + 1} = "{{t{i}}}{{t{i}}}"\n' for i in range(40))
    kb = kbshell.parse(f"attribute t0: text\n{text}")
    for run in (lambda: kb.run({"t0": "ab"}), lambda: kb.run_table(pd.DataFrame({"t0": ["ab"]}))):
        with pytest.raises(kbshell.KBError, match="limit of 1,000,000 characters"):
            run()
