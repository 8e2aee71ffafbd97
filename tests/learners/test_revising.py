"""Faults are planted in a base that made its own examples, with 5% noise, and must come back alone."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kbshell

EXCEPTION = """\
rule old_renters
    if age > 70 and not owner
    then decision = refer
    priority 1

"""
LOANS = f"""\
attribute age: integer 18..90
attribute income: number 0..
attribute debt: number 0..
attribute job: clerk | student | retired
attribute owner: boolean
attribute strained: boolean
    default no
attribute decision: approve | refer | decline
    default refer

rule strain
    if debt/income > 0.50   # The bank's own line.
    then strained

rule too_strained
    if strained
    then decision = decline
    priority 5

{EXCEPTION}# The usual case.
rule good_income
    if income >= 40000
    then decision = approve

rule students
    if job = student and age < 40
    then decision = decline
    priority 2

test "a student"
    given job = student, age = 35, income = 90000, debt = 0, owner = yes
    expect decision = decline
"""
FEES = """\
attribute age: integer 0..120
attribute joined: date
attribute fee: number
table fee
    | age      | joined        | -> fee |
    | < 18     | -             | 5      |
    | [18..65) | < 2020-06-01  | 10     |
    | [18..65) | >= 2020-06-01 | 12     |
    | >= 65    | -             | 7      |
"""
POINTS = """\
attribute age: integer
attribute owner: boolean
attribute job: clerk | student | retired
attribute points: integer
attribute decision: approve | decline
    default decline
rule a
    if age > 40
    then points += 20
rule b
    if owner
    then points += 30
rule c
    if job = clerk
    then points += 20
rule enough
    if points >= 40
    then decision = approve
"""
PUMP = """\
attribute hot: boolean
attribute noisy: boolean
attribute wet: boolean
attribute cause: bearing | seal
hypothesis cause = bearing
    prior 0.30  # From the manual.
    (hot, 0.80, 0.2)
    (noisy, 0.7, 0.3)
    (wet, 0.1, 0.6)
hypothesis cause = seal
    prior 0.7
    (hot, 0.2, 0.8) (noisy, 0.3, 0.7) (wet, 0.6, 0.1)
"""


def with_noise(column, random):
    values = column.dropna().unique()
    return [random.choice(values[values != value]) if random.random() < 0.05 else value for value in column]


def examples(text, rows=1500, seed=0):
    random, kb = np.random.default_rng(seed), kbshell.parse(text)
    frame = pd.DataFrame(
        {"age": random.integers(18 * (text is not FEES), 91, rows), "owner": random.random(rows) < 0.5}
    )
    frame["income"], frame["debt"] = random.integers(10, 100, rows) * 1000, random.integers(0, 400, rows) * 100
    frame["job"] = random.choice(["clerk", "student", "retired"], rows)
    frame["joined"] = [date(2020, 5, 1) + timedelta(int(days)) for days in random.integers(0, 60, rows)]
    (goal,) = kb.goals
    return frame.assign(**{goal: with_noise(kb.run_table(frame)[goal].astype(object), random)})


def planted(text, *faults):
    for right, wrong in faults:
        assert right in text
        text = text.replace(right, wrong)
    return text


def revised(text, frame, **options):
    return kbshell.learn(frame, frame.columns[-1], into=kbshell.parse(text), revise=True, **options)


@pytest.mark.parametrize("text", [LOANS, FEES, POINTS])
def test_noise_alone_changes_nothing(text):
    kb = revised(text, examples(text))
    assert (kb.revisions, kb.text, kb.diff) == ((), text, "")


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        (LOANS, [(">= 40000", ">= 55000"), ("age < 40", "age < 55"), ("if strained", "if strained and owner")]),
        (
            LOANS,
            [("job = student and age < 40", "job = student"), ("then decision = refer", "then decision = approve")],
        ),
        (LOANS, [("test ", "rule odd\n    if job = retired\n    then decision = decline\n    priority 3\n\ntest ")]),
        (FEES, [("65", "50"), ("06-01", "06-15"), ("| 5 ", "| 6 ")]),
    ],
)
def test_planted_faults_come_back_and_no_others(text, faults):
    kb = revised(planted(text, *faults), examples(text))
    assert len(kb.revisions) == len(faults)
    assert kb.text.replace("age <= 40", "age < 40") == text


def test_a_lost_exception_is_written_again_and_a_comment_stays_with_its_rule():
    kb = revised(planted(LOANS, (EXCEPTION, ""), ("0.50", "0.8")), examples(LOANS), folds=3)
    assert len(kb.revisions) == 2
    assert "if debt/income > 0.5   # The bank's own line." in kb.text
    assert "if age > 70 and not owner\n    then decision = refer\n    priority 1\n" in kb.text
    assert "# The usual case.\nrule good_income" in kb.text
    assert kb.before.accuracy < 0.85 < 0.93 < kb.validation.accuracy


def test_wrong_points_are_mended():
    kb = revised(planted(POINTS, ("+= 30", "+= -30")), examples(POINTS))
    assert [it.summary.split(" from ")[0] for it in kb.revisions] == ["Change the conclusion of b"]


def test_a_column_that_the_base_lacks_is_declared_for_its_exception():
    lacking = planted(LOANS, (EXCEPTION, ""), ("attribute owner: boolean\n", ""), (", owner = yes", ""))
    kb = revised(lacking.replace("\n", "\r\n"), examples(LOANS))
    assert (len(kb.revisions), set(kb.inputs)) == (1, {"age", "income", "debt", "job", "owner"})
    assert "\n" not in kb.text.replace("\r\n", "")


def test_rows_that_lack_an_answer_contradict_nothing():
    frame = examples(LOANS).astype({"job": object})
    frame.loc[::3, "job"] = None
    kb = revised(LOANS, frame)
    assert (kb.revisions, "that the base needs more answers for" in kb.notes[-1]) == ((), True)


def test_only_the_contradicted_figures_are_drawn_toward_the_counts():
    random = np.random.default_rng(0)
    is_bearing = random.random(2000) < 0.3
    chances = {"hot": (0.8, 0.2), "noisy": (0.7, 0.3), "wet": (0.1, 0.6)}
    log = pd.DataFrame({name: random.random(2000) < np.where(is_bearing, *pair) for name, pair in chances.items()})
    log["cause"] = with_noise(pd.Series(np.where(is_bearing, "bearing", "seal"), dtype=object), random)
    assert revised(PUMP, log).revisions == ()
    kb = revised(planted(PUMP, ("0.30", "0.02"), ("(noisy, 0.7", "(noisy, 0.1")), log, folds=2)
    bearing, seal = kb.model.hypotheses
    assert (len(kb.revisions), seal) == (2, kbshell.parse(PUMP).model.hypotheses[1])
    assert (bearing.prior, bearing.triples[1].py) == pytest.approx((0.3, 0.7), abs=0.1)
    assert "  # From the manual.\n    (hot, 0.80, 0.2)\n" in kb.text
    assert kb.validation.log_loss < kb.before.log_loss


def test_a_log_of_the_bases_own_verdicts_does_not_sharpen_its_figures():
    random = np.random.default_rng(0)
    log = pd.DataFrame({name: random.random(2000) < 0.5 for name in ("hot", "noisy", "wet")})
    log["cause"] = with_noise(kbshell.parse(PUMP).run_table(log)["cause"].astype(object), random)
    assert revised(PUMP, log).revisions == ()


def test_the_command_shows_a_diff_and_the_tests_at_stake_and_writes_only_with_consent(kbshell_cli):
    Path("loans.kb").write_text(LOANS)
    examples(planted(LOANS, ("age < 40", "age < 30"))).to_csv("log.csv", index=False)
    command = "learn", "log.csv", "-t", "decision", "--into", "loans.kb", "--revise", "--folds", "2"
    outcome = kbshell_cli(*command)
    assert "-    if job = student and age < 40\n+    if job = student and age < 30\n" in outcome.stdout
    assert 'The test "a student" would fail' in outcome.stderr
    assert "Cross-validated, the whole base goes from" in outcome.stderr
    assert (outcome.exit_code, Path("loans.kb").read_text()) == (1, LOANS)
    kbshell_cli(*command, "--yes")
    assert ("age < 30" in Path("loans.kb").read_text(), Path("loans.kb.bak").read_text()) == (True, LOANS)
    assert kbshell_cli(*command).exit_code == 0
