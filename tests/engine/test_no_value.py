"""Attributes that have no value, totals that decide early, and what is then named as missing."""

import pandas as pd
import pytest

import kbshell
from kbshell.authoring.proving.verifier import verify

TRIP = """
attribute abroad: boolean
attribute visa: boolean
    ask "Do you hold a visa?" if abroad{clause}
attribute advice: apply | travel
    default travel
rule lacks_visa
    if {condition}
    then advice = apply
"""


def goals(text, **case):
    """The goals, on which one case and a table must agree."""
    kb = kbshell.parse(text)
    row = kb.run_table(pd.DataFrame([dict.fromkeys(kb.inputs) | case])).iloc[0]
    assert {goal: None if pd.isna(row[goal]) else row[goal] for goal in kb.goals} == kb.run(case).goals
    return list(kb.run(case).goals.values())


@pytest.mark.parametrize(
    ("clause", "condition", "at_home", "unsure"),
    [
        ("", "visa = no", "travel", None),
        ("", "not visa", None, None),
        ("", "abroad and not visa", "travel", None),
        ("", "not (visa or not abroad)", "travel", None),
        (" else yes", "not visa", "travel", None),
        ("\n    default yes", "not visa", "travel", "travel"),
    ],
)
def test_a_question_that_was_not_asked(clause, condition, at_home, unsure):
    text = TRIP.format(clause=clause, condition=condition)
    assert goals(text, abroad=False) == [at_home]
    assert goals(text, abroad=True) == [unsure]


def test_a_denial_of_an_unasked_question_is_named_afterwards_and_beforehand():
    kb = kbshell.parse(TRIP.format(clause="", condition="not visa"))
    result = kb.run({"abroad": False})
    assert not result.missing
    assert all(word in str(result.impasses[0]) for word in ("lacks_visa", "visa = no", "else", "default"))
    (gap,) = verify(kb.engine.plan, False)
    assert gap.kind == "gap" and gap.case["abroad"] is False and "lacks_visa" in gap.message


PARCEL = """
attribute kilos: number 0..
attribute size: small | large
attribute price: number
    default 0
rule light if kilos < 2 then size = small
rule heavy if kilos > 2 then size = large
rule cheap if size = small then price = 3
rule dear if size = large then price = 8
"""


def test_verify_names_a_gap_that_a_default_would_hide():
    assert goals(PARCEL, kilos=2) == [0]
    (gap,) = verify(kbshell.parse(PARCEL).engine.plan, False)
    assert (gap.kind, gap.attribute, gap.case) == ("gap", "size", {"kilos": 2})
    assert "price" in gap.message


def test_a_value_that_no_rule_gives_is_a_forgotten_default():
    text = "attribute paid: boolean\nattribute settled: boolean\nattribute letter: boolean\n default no\n"
    text += "rule settles if paid then settled\nrule reminds if settled = no then letter"
    assert goals(text, paid=False) == [None]


def tree(depth, step_first):
    """Each node asks its own question, and its two children are values of an attribute that only it concludes."""
    lines, leaves = [], [f"n{leaf}" for leaf in range(2**depth, 2 ** (depth + 1))]
    for node in range(1, 2**depth):
        is_last = 2 * node >= 2**depth
        lines.append(f'attribute q{node}: boolean\n ask "Question {node}?"')
        lines += [] if is_last else [f"attribute at{node}: n{2 * node} | n{2 * node + 1}"]
        for child, test in ((2 * node, f"q{node}"), (2 * node + 1, f"not q{node}")):
            tests = [f"at{node // 2} = n{node}", test][:: 1 if step_first else -1] if node > 1 else [test]
            lines.append(f"rule r{child} if {' and '.join(tests)} then {'leaf' if is_last else f'at{node}'} = n{child}")
    return kbshell.parse("\n".join([f"attribute leaf: {' | '.join(leaves)}", *lines]))


@pytest.mark.parametrize("step_first", [True, False])
def test_a_tree_without_defaults_reaches_each_leaf_by_its_own_path(step_first):
    kb = tree(5, step_first)
    for leaf in range(32, 64):
        path = {f"q{leaf >> up}": (leaf >> (up - 1)) % 2 == 0 for up in range(5, 0, -1)}
        consultation, asked = kb.consult(), []
        while question := consultation.next_question():
            asked.append(question.attribute)
            consultation.answer(question.attribute, path[question.attribute])
        assert asked == list(path) and consultation.result["leaf"] == f"n{leaf}"
    assert not verify(kb.engine.plan, False)


SCORE = """
attribute smoker: boolean
attribute relatives: integer 0..3
attribute packs: integer {packs}
attribute points: integer
attribute screen: boolean
    default no
goal screen
rule smokes if smoker then points += 5
rule family then points += relatives
rule habit if smoker then points += packs
rule enough if points >= 5 then screen
"""


@pytest.mark.parametrize(
    ("packs", "case", "screen", "bounds"),
    [
        ("0..2", {"smoker": True}, True, (5, 10)),
        ("0..2", {"smoker": False}, False, (0, 3)),
        ("0..2", {"relatives": 3}, None, (3, 10)),
        ("0..", {"smoker": True}, True, (5, None)),
        ("", {"smoker": True}, None, (None, None)),
    ],
)
def test_a_total_decides_as_soon_as_its_bounds_do(packs, case, screen, bounds):
    text = SCORE.format(packs=packs)
    result = kbshell.parse(text).run(case)
    assert goals(text, **case) == [screen]
    assert result["points"] is None and result.bounds("points") == bounds


def test_a_total_that_might_fault_decides_nothing_early():
    text = SCORE.format(packs="0..2").replace("points: integer", "points: integer 0..9")
    assert goals(text, smoker=True) == [None]


def test_a_total_takes_no_else():
    text = SCORE.format(packs="").replace("points: integer", 'points: integer\n ask "Points?" if smoker else 0')
    with pytest.raises(kbshell.KBError, match="else"):
        kbshell.parse(text)


@pytest.mark.parametrize(
    ("declared", "hypothesis", "expected"),
    [("boolean", "h", [True, False]), ("gold | dross\n default dross", "h = gold", ["gold", "dross"])],
)
def test_a_lone_hypothesis_competes_with_its_denial(declared, hypothesis, expected):
    text = f"attribute e: boolean\nattribute h: {declared}\nhypothesis {hypothesis} prior 0.3 (e, 0.8, 0.1)"
    assert goals(text, e=True) + goals(text, e=False) == expected


def test_even_odds_are_a_tie():
    kb = kbshell.parse("attribute e: boolean\nattribute h: boolean\nhypothesis h prior 0.2 (e, 0.8, 0.2)")
    result = kb.run({"e": True})
    assert result["h"] is None and result.conflicts


def test_nothing_is_missing_when_no_answer_could_help():
    text = "".join(f"attribute {name}: boolean\n" for name in ["a", "b", "c", "step", "goal_"])
    text += "rule one if a and b then step\nrule two if step and c then goal_"
    assert kbshell.parse(text).run({"a": False}).missing == ()
    assert kbshell.parse(text).run({"a": True}).missing == ("b", "c")


def test_nothing_is_missing_behind_a_step_that_can_never_hold():
    names = [f"q{number}" for number in range(22)]
    text = "".join(f"attribute {name}: boolean\n" for name in ["gate", "step", "out", *names])
    text += "rule opens if gate then step\n" + "".join(f"rule by_{q} if step and {q} then out\n" for q in names)
    assert kbshell.parse(text).run({"gate": False}).missing == ()
