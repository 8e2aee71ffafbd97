import json
from pathlib import Path

import pandas as pd
import pytest

import kbshell

BASE = """\
attribute x: number
attribute size: small | large
    ask "Which size?"
rule is_small
    if x < 10
    then size = small
rule is_large
    if x > 20
    then size = large
"""


@pytest.fixture
def score(kbshell_cli):
    def run(rows, *extra, base=BASE):
        Path("base.kb").write_text(base)
        Path("cases.csv").write_text("\n".join(rows.split()))
        return kbshell_cli("score", "base.kb", "cases.csv", *extra)

    return run


def test_the_goals_column_never_answers_for_itself(score):
    outcome = score("x,Size 1,small 2,Small 3,large 15,large 30,large 4,")
    assert outcome.stdout.splitlines() == [
        "size: accuracy 60.0% (3 of 5 right, 1 wrong, 1 undecided). Majority baseline: 60.0%.",
        "Balanced accuracy 66.7%.",
        "",
        "actual \\ concluded  small  large  (undecided)",
        "small                   2      0            0",
        "large                   1      1            1",
        "",
        "class  rows  recall  precision",
        "small     2  100.0%      66.7%",
        "large     3   33.3%     100.0%",
        "",
        "rule      decided  goal right",
        "is_small        3       66.7%",
        "is_large        1      100.0%",
    ]
    assert (outcome.exit_code, outcome.stderr) == (0, "Left out 1 row with no size.\n")


def test_bad_cells_count_against_the_base_and_are_named(score):
    outcome = score("x,size 1,tiny many,small 2,small", "--json")
    (figures,) = json.loads(outcome.stdout)["scores"]
    assert [figures[name] for name in ("rows", "right", "wrong", "undecided")] == [3, 1, 1, 1]
    assert "cases.csv, B2: size: 'tiny'" in outcome.stderr
    assert "cases.csv, row 3: x: 'many'" in outcome.stderr
    assert outcome.exit_code == 1


def test_a_table_without_the_answers_is_refused(score):
    outcome = score("x,label 1,small")
    assert (outcome.exit_code, "name one size" in outcome.stderr) == (2, True)


def test_many_values_give_the_commonest_mistakes(score):
    base = "attribute x: number\nattribute y: number\nrule r\n    then y = x + 0.2"
    outcome = score("x,y 0.1,0.3 1,9 1,9 " + " ".join(f"{n},{n}.2" for n in range(40)), base=base)
    assert "largest error 7.8, R² 0.979 (41 of 43 exact" in outcome.stdout
    assert "9 -> 1.2 2" in " ".join(outcome.stdout.split())


def test_booleans_and_sets_are_compared_as_values():
    kb = kbshell.parse(
        "attribute x: number\nattribute big: boolean\n    default no\nattribute tags: many of a | b\n"
        "rule r\n    if x > 1\n    then big, tags has a, tags has b"
    )
    scores = kbshell.score(kb, pd.DataFrame({"x": [5, 0], "big": ["да", "1"], "tags": ["b, a", "()"]}))
    assert (scores["big"].right, scores["tags"].right) == (1, 2)


def test_the_table_is_read_as_run_reads_it(score):
    outcome = score("x;size 1.125;small 30;large 2;small Итого;", base=BASE + "attribute y: number\n")
    assert "totals under the table, in row 5" in outcome.stderr
    assert "'1.125' could be 1.125 or 1125" in outcome.stderr
    assert "No column for y; taken as unknown." in outcome.stderr


def test_costs_and_weights_price_the_wrong_and_the_undecided_rows(score):
    outcome = score("x,size,n 1,small,1 3,large,2 15,large,3 30,small,4", "--costs", "large=10", "--weight", "n")
    assert "cost 54." in outcome.stdout
    assert "not one of small, large" in score("x,size 1,small", "--costs", "huge=2").stderr


def test_calibration_is_drawn_only_for_a_base_that_doubts(score):
    pytest.importorskip("matplotlib")
    rows = "x,size 1,small 3,large 30,large"
    assert "no probabilities" in score(rows, "--calibration", "a.svg").stderr
    doubting = BASE.replace("= small", "= small certainty 0.6").replace("size", "`$^$`")
    assert score(rows.replace("size", "$^$"), "--calibration", "a.svg", base=doubting).exit_code == 0
    assert "$^$ = small" in Path("a.svg").read_text()
