import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell.authoring.lint import Possibilities, lint
from kbshell.model import PART
from tests.random_bases import random_case, random_model
from tests.random_lists import random_model_with_lists

CLEAN = "attribute a: boolean\nattribute b: boolean\nattribute c: boolean\ngoal c\nrule ab\n if a\n then b\n"
B_TO_C = "rule bc\n if b\n then c\n"
ASKED = B_TO_C + 'attribute gas: boolean\n ask "Gas?" if a\n'


def codes(text):
    return [found.code for found in lint(kbshell.parse(text).engine.plan)]


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (B_TO_C, []),
        (B_TO_C + "attribute spare: number", ["unused"]),
        (B_TO_C + " learned id3 covers 1 of 1\nattribute spare: number", []),
        (B_TO_C + 'attribute spare: number\n ask "Spare?"', ["unneeded-question"]),
        (B_TO_C + "attribute x: p | q\ngoal x\nrule r\n if a\n then x = p", ["never-concluded"]),
        (B_TO_C + "attribute x: many of p | q\ngoal x\nrule r\n if a\n then x has p", ["never-concluded"]),
        ("rule bc\n if not b\n then c", ["never-false"]),
        ("rule bc\n if b = no\n then c", ["never-false"]),
        ("rule bc\n if not b\n then c\nrule nab\n if not a\n then not b", []),
        (B_TO_C + "attribute x: number\n default 1\ngoal x\nrule r\n then x = 2", ["idle-default"]),
        (B_TO_C + "attribute x: number\n default 1\ngoal x\nrule r\n if b\n then x = 2", []),
        (B_TO_C + "attribute x: number\n default 1\ngoal x\nrule r\n if b != yes\n then x = 2", ["never-false"]),
        (ASKED + "rule r\n if not gas\n then c", ["unasked-denial"]),
        (ASKED + "rule r\n if b and not gas\n then c", []),
        (ASKED + "rule r\n if gas = no\n then c", []),
        (ASKED.replace("if a", "if a else no") + "rule r\n if not gas\n then c", []),
        (B_TO_C + "attribute x: number\n default 1\ngoal x\nrule r\n if b and a\n then x = 2", []),
        ("hypothesis c\n prior 0.5\n (b, 0.3, 0.3)", ["idle-triple"]),
        ("hypothesis c\n prior 0.5\n (b, 0.3, 0.4)\nhypothesis c = no\n prior 0.1\n (b, 0.3, 0.4)", ["twin-outcomes"]),
    ],
)
def test_each_code(more, expected):
    assert codes(CLEAN + more) == expected


@given(st.randoms(use_true_random=True))
def test_what_is_called_impossible_never_happens(rng):
    model = random_model(rng)
    kb = kbshell.KnowledgeBase(model)
    possible = Possibilities(kb.engine.plan).values
    for _ in range(10):
        values = kb.run({name: value for name, (value, _) in random_case(model, rng).items()}).record.values
        assert all(values[slot] is None or values[slot] in possible[slot] for slot in possible)


def test_a_clean_base_prints_nothing(kbshell_cli):
    outcome = kbshell_cli("check", "car")
    assert (outcome.exit_code, outcome.output) == (0, "")


def test_warnings_are_findings_with_a_place_and_a_json_form(kbshell_cli):
    Path("t.kb").write_text(CLEAN + "rule bc\n if not b\n then c")
    outcome = kbshell_cli("check", "t.kb")
    assert outcome.exit_code == 1 and outcome.stdout.startswith("t.kb:8:6: warning: 'not b' is never true")
    (found,) = json.loads(kbshell_cli("check", "t.kb", "--json").stdout)["findings"]
    assert (found["code"], found["file"], found["line"]) == ("never-false", "t.kb", 8)
    assert kbshell_cli("check", "t.kb", "--ignore", "never-false").exit_code == 0


def test_errors_in_every_file_are_reported(kbshell_cli):
    Path("t.kb").write_text("attribute age: number\nattribute old: boolean\nrule r\n if agee > 180\n then old")
    outcome = kbshell_cli("check", "nowhere.kb", "t.kb")
    assert outcome.exit_code == 2 and "nowhere.kb" in outcome.stderr
    assert "t.kb:4:5" in outcome.stderr and "'age'" in outcome.stderr


@pytest.mark.parametrize(
    ("statements", "codes"),
    [
        ("rule r\n if a\n then y = p\nrule s\n if not a\n then y = q", ["idle-default"]),
        ("rule r\n if a\n then y = p\nrule s\n if not a\n then y = z\nrule t\n if a\n then y = q", []),
        ("hypothesis y = p\n prior 0.1\n (a, 0.9, 0.1)\nhypothesis y = q\n prior 0.1\n (a, 1, 0.1)", ["idle-default"]),
        ("hypothesis y = p\n prior 0.1\n (a, 1, 0.2)\nhypothesis y = q\n prior 0.1\n (a, 1, 0.1)", []),
        (
            "attribute b: boolean\nrule r\n if a\n then b, y = q\nhypothesis y = p\n prior 0.1\n (not b, 1, 0.2)",
            ["never-false"],
        ),
    ],
)
def test_opposite_rules_and_hypotheses(statements, codes):
    kb = kbshell.parse(f"attribute a: boolean\nattribute y: p | q | z\n default z\n{statements}")
    assert [warning.code for warning in lint(kb.engine.plan)] == codes


def warnings_of(text):
    return [(found.code, found.place.line, found.message) for found in lint(kbshell.parse(text).engine.plan)]


def test_a_function_that_only_an_unused_one_calls_is_unused():
    text = "function a(x: number) = x\nfunction b(x: number) = a(x)\nfunction c(x: number) = x\n"
    assert warnings_of(text + "attribute n: number\nattribute y: number\nrule r then y = c(n)") == [
        ("unused", 1, "nothing calls the function a"),
        ("unused", 2, "nothing calls the function b"),
    ]


FLAG = "attribute n: integer\nattribute big: boolean\nattribute y: integer\nrule r if n > 5 then big\n"


def test_a_condition_within_an_if_is_seen():
    assert [found[:2] for found in warnings_of(FLAG + "rule s then y = 1 + if(not big, 1, 2)")] == [("never-false", 5)]


def test_one_row_speaks_for_the_others():
    rows = "".join(f"    | no | {n} | {n} |\n" for n in range(30))
    ((code, line, message),) = warnings_of(f"{FLAG}table t\n    | big | n | -> y |\n{rows}")
    assert (code, line) == ("never-false", 7) and message.endswith("(and the like in 29 more rows)")


THINGS = """
list pets of pet
attribute pet.age: number
attribute pet.is_old: boolean
list notes of note
attribute note.text: text
    default plain
attribute note.desk: text
    default front
goal notes
rule old if pet.age > 9 then pet.is_old
table due collect
    | count(pet.is_old) | -> note.text |
    | > 0               | "vet"        |
    | > 5               | -            |
"""


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("", []),
        ('attribute pet.kilos: number\n ask "Kilos of {pet}?"', ["unneeded-question"]),
        ("attribute x: boolean\ngoal x\nrule r then x = any(not pet.is_old)", ["never-false"]),
        ("attribute x: boolean\ngoal x\nrule r if not max(pet.age) > 9 then x", ["unasked-denial"]),
        ('function f(n: number) = n\ntest "t"\n given pets[1].age = 1\n expect f(pets[1].age) = 1', []),
    ],
)
def test_lint_of_lists(more, expected):
    assert codes(THINGS + more) == expected


@pytest.mark.parametrize("seed", range(40))
def test_lint_names_nothing_that_lists_add(seed):
    kb = kbshell.KnowledgeBase(random_model_with_lists(random.Random(seed)))
    hidden = [each.name for each in kb.engine.plan.model.attributes if each.step_of and each.stands_for in (None, PART)]
    assert not [found for found in lint(kb.engine.plan) for name in hidden if f"`{name}`" in found.message]
