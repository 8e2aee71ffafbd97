import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell import Answer, KBError, KnowledgeBase
from tests.random_bases import random_case, random_model, values_of

FLAT = {"engine": "silent", "lights_dim": "yes", "signs": "clicking"}


def test_a_proof_holds_only_what_fired_and_the_branch_that_made_it_fire():
    proof = kbshell.load("car").run(FLAT | {"volts": 12.5}).how("fault")
    assert proof.rules == ("flat_battery", "weak")
    assert "because: The starter needs about twelve volts." in str(proof)
    assert [step.attribute for step in proof.steps if step.status == "answer"] == ["engine", "lights_dim"]


def test_an_unknown_goal_shows_the_open_rule_that_silences_it():
    proof = kbshell.load("car").run({"engine": "silent", "lights_dim": "yes"}).how("fault")
    assert {step.rule: step.status for step in proof.steps if step.rule}["danger"] == "open"
    assert "signs has smoke is unknown: no answer" in str(proof)


def test_why_not_names_exactly_the_parts_that_block():
    steps = kbshell.load("car").run(FLAT).why_not("fault", "Starter").steps
    assert [step.text for step in steps if step.kind == "condition"] == [
        "not weak_supply is false",
        "not lights_dim is false",
    ]


def test_why_not_shows_the_nearest_of_many_rules():
    rules = "".join(f"rule far{n}\n if n = {n} and a\n then x\n" for n in range(1, 9))
    kb = kbshell.parse(f"attribute n: integer\nattribute a: boolean\nattribute x: boolean\n{rules}")
    explanation = kb.run({"n": 7, "a": False}).why_not("x")
    assert explanation.rules == ("far7", "far1", "far2")
    assert "and 5 more rules" in str(explanation)


def test_why_not_shows_a_rule_that_was_overruled_and_what_overruled_it():
    explanation = kbshell.load("car").run(FLAT | {"signs": "smoke, leak"}).why_not("fault", "battery")
    statuses = {step.rule: step.status for step in explanation.steps if step.rule}
    assert (statuses["flat_battery"], statuses["danger"]) == ("overruled", "fired")


def test_evidence_leads_from_the_prior_to_the_probability():
    result = kbshell.load("music").run({"dances": "yes", "loud": "no", "lyrics": Answer("yes", 0.6)})
    moves = [step for step in result.how("genre").steps if step.kind == "evidence"]
    assert [move.before for move in moves] == pytest.approx([0.2, *(move.probability for move in moves[:-1])])
    assert (len(moves), moves[-1].probability) == (3, pytest.approx(result.probabilities("genre")["rap"]))
    assert "dances = yes: odds ÷ 1.5, but for genre = rap, odds × 4" in str(result.why_not("genre", "jazz"))


def test_a_proof_with_shared_parts_stays_linear():
    names = "".join(f"attribute a{n}: boolean\nattribute b{n}: boolean\n" for n in range(61))
    rules = "".join(f"rule r{n}\n if a{n} and b{n}\n then a{n + 1}, b{n + 1}\n" for n in range(60))
    proof = kbshell.parse(names + rules).run({"a0": True, "b0": True}).how("a60")
    assert len(proof.steps) < 250
    assert len(str(proof).splitlines()) < 500


def test_a_proof_in_a_cycle_rests_on_what_came_first():
    kb = kbshell.parse(
        "attribute a: boolean\nattribute b: boolean\nattribute seed: boolean\n"
        "rule r\n if b or seed\n then a\nrule s\n if a\n then b\n"
    )
    assert kb.run({"seed": True}).how("a").rules == ("r",)


def test_wrong_names_and_values_are_refused():
    result = kbshell.load("car").run(FLAT)
    with pytest.raises(KeyError, match="did you mean 'fault'"):
        result.how("falt")
    with pytest.raises(KBError, match="not one of"):
        result.why_not("fault", "gremlins")


@given(st.randoms(use_true_random=True))
def test_anything_can_be_explained_and_cited_rules_are_as_the_record_has_them(rng):
    model = random_model(rng)
    case = {name: Answer(*answer) for name, answer in random_case(model, rng, doubted=0.3).items()}
    result = KnowledgeBase(model).run(case)
    fired = {f.clause.rule.name for firings in result.record.firings.values() for f in firings if f.certainty}
    fired |= {f.clause.rule.name for verdict in result.record.verdicts.values() for f in verdict.firings}
    for attribute in model.attributes:
        proof = result.how(attribute.name)
        assert proof.steps[0].value == result[attribute.name]
        for explanation in (proof, result.why_not(attribute.name, rng.choice(values_of(attribute)))):
            assert {step.rule for step in explanation.steps if step.status == "fired"} <= fired
            text = str(explanation)
            assert all(step["text"] in text for step in json.loads(json.dumps(explanation.to_json()))["steps"])
    assert pickle.loads(pickle.dumps(proof)) == proof


def test_the_command_gives_the_same_as_text_and_as_json(kbshell_cli):
    result = kbshell.load("car").run(FLAT)
    arguments = ["run", "car", "--set", *(f"{k}={v}" for k, v in FLAT.items()), "--explain", "--why-not", "starter"]
    text, data = kbshell_cli(*arguments).stdout, json.loads(kbshell_cli(*arguments, "--json").stdout)
    assert str(result.how()) in text and str(result.why_not("fault", "starter")) in text
    assert data["how"] == result.how().to_json()
    assert data["why_not"]["starter"] == result.why_not("fault", "starter").to_json()
