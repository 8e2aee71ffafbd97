"""What lies at the edge of the encoding: probabilities, powers, overflow and long cycles."""

import pytest

import kbshell
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify

FLU = """
attribute cough: boolean
attribute degrees: number
attribute limit: number
fact limit = {limit}
attribute warm: boolean
    default no
attribute illness: flu | cold
attribute doctor: boolean
    default no
rule fever
    if degrees > 38
    then warm certainty 0.5
hypothesis illness = flu
    prior 0.1
    (cough, 0.9, 0.2) (warm, 0.8, 0.1)
rule visit
    if {test}
    then doctor
"""
ANNUITY = """
attribute debt: number 1000..100000
attribute rate: number {lowest}..0.2
attribute months: integer 1..360
attribute income: number 0..100000
attribute affordable: boolean
    default no
rule afford
    if debt * rate / (1 - (1 + rate) ^ -months) < income * {share}
    then affordable
"""


def plan(text):
    return kbshell.parse(text).engine.plan


def found(text):
    return [(finding.kind, *(finding.rules or [finding.attribute])) for finding in verify(plan(text))]


@pytest.mark.parametrize(
    "test",
    [
        "probability(illness = flu) > limit",
        "limit < probability(illness = flu)",
        "100 - 100 * probability(illness = flu) < 100 * (1 - limit)",
    ],
)
def test_a_probability_on_uncertain_evidence_is_followed_exactly(test):
    highest = kbshell.parse(FLU.format(limit=0, test=test)).run({"cough": True, "degrees": 39}).probabilities("illness")
    assert found(FLU.format(limit=round(highest["flu"] - 1e-6, 8), test=test)) == []
    assert found(FLU.format(limit=round(highest["flu"] + 1e-6, 8), test=test)) == [("dead", "visit")]


def test_an_annuity_divides_by_zero_only_without_interest():
    assert found(ANNUITY.format(lowest=0, share=0.3)) == [("fault", "afford")]
    assert found(ANNUITY.format(lowest=0.01, share=0.3)) == []


def test_a_difference_behind_a_free_power_is_found():
    old, new = (kbshell.parse(ANNUITY.format(lowest=0.01, share=share)) for share in (0.3, 0.35))
    (finding,) = compare(old.engine.plan, new.engine.plan)
    assert (old.run(finding.case)["affordable"], new.run(finding.case)["affordable"]) == (False, True)


def test_few_cases_are_all_tried_where_the_solver_cannot_tell():
    text = "attribute x: integer 0..10\nattribute y: number 0..{}\nrule r\n then y = 2 ^ x"
    assert found(text.format(1024)) == [] and found(text.format(1023)) == [("fault", "r")]


def test_overflow_is_not_proved_away():
    assert found("attribute x: integer 0..1000\nattribute y: number\nrule r\n then y = 10 ^ x") == [("fault", "r")]


def test_a_total_out_of_range_is_one_fault():
    text = "attribute a: boolean\nattribute total: integer 0..5\nrule r\n if a\n then total += 4\n"
    assert found(text + "rule s\n then total += 2") == [("fault", "r", "s")]


def test_a_long_cycle_is_named_once_and_its_conflict_still_shown():
    text = "attribute x: boolean\ngoal x\nrule seed\n if x\n then a0\nrule rival\n if x\n then not a0\n"
    text += "".join(f"attribute a{i}: boolean\nrule r{i}\n if a{(i - 1) % 80}\n then a{i}\n" for i in range(80))
    assert found(text) == [("conflict", "rival", "seed"), ("undecided", "a0")]


def test_a_rule_that_only_moves_the_bounds_of_an_open_total_is_needed():
    text = (
        "attribute a: boolean\nattribute b: boolean\nattribute total: integer\nattribute high: boolean\n default no\n"
    )
    text += "rule r if a then total += 1\nrule s if a is unknown then total += 5\nrule t if total > 3 or b then high"
    assert {finding.kind for finding in verify(plan(text), unknowns=True)} == {"gap"}
