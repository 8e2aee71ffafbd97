import json
import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from tests.engine.relations.programs import FLAGS, Program
from tests.wording import PROGRAMMERS_MARKS

CLOSURE = """
relation edge(a: integer, b: integer)
relation path(a: integer, b: integer)
rule step if path(?a, ?b) and {second}(?b, ?c) then path(?a, ?c)
rule base if edge(?a, ?b) then path(?a, ?b)
"""


def texts(explanation):
    return [step.text for step in explanation.steps]


def distances(edges, start):
    found, frontier, length = {}, {start}, 0
    while frontier:
        length += 1
        frontier = {b for a, b in edges if a in frontier} - found.keys()
        found |= dict.fromkeys(frontier, length)
    return found


@pytest.mark.parametrize("second", ["edge", "path"])
@pytest.mark.parametrize("seed", range(4))
def test_a_proof_follows_a_shortest_path(second, seed):
    rng = random.Random(seed)
    edges = {(0, 1), *((rng.randrange(12), rng.randrange(12)) for _ in range(20))}
    result = kbshell.parse(CLOSURE.format(second=second)).run({"edge": edges})
    for end, length in distances(edges, 0).items():
        assert sum(step.attribute == "edge" for step in result.how("path", (0, end)).steps) == length


def test_a_deep_proof_needs_no_recursion():
    kb = kbshell.parse("relation n(x: integer)\nfact n(0)\nrule up if n(?x) and ?x < 1500 then n(?x + 1)")
    proof = kb.run().how("n(1500)")
    assert sum(step.kind == "fact" for step in proof.steps) == 1501
    assert "n(0), a fact" in str(proof)


def test_why_not_names_the_pattern_that_failed():
    result = kbshell.load("parts").run({"product": "bicycle"})
    assert "not stocked(frame) is false" in texts(result.why_not("order", "frame"))
    assert "no fact matches within(bicycle, bell)" in texts(result.why_not("order(bell)"))
    assert "it is not given, and no rule concludes it" in texts(result.why_not("stocked(bell)"))
    assert texts(result.why_not("order(rim)"))[0] == "It is so: order(rim)"


def test_an_attribute_is_explained_down_to_facts_and_answers():
    said = texts(kbshell.load("parts").run({"product": "wheel", "weighs": [("rim", 2)]}).how("kilos"))
    assert {"product = wheel, answered", "weighs(rim, 2), given", "contains(wheel, rim), a fact"} <= set(said)


def test_an_incomplete_relation_is_traced_to_its_missing_answer():
    assert "product is unknown: no answer" in texts(kbshell.load("parts").run().how("can_build"))


def test_a_fact_from_the_step_before_is_explained_there():
    result = kbshell.load("life").run({"alive": [(0, 1), (1, 1), (2, 1)]}, steps=1)
    proof = result.how("alive(1, 0)")
    assert proof.rules == ("three_neighbours", "neighbours")
    assert {"alive(1, 0), concluded in step 0", "alive(0, 1), given"} <= set(texts(proof))
    assert "count(touched(0, 1, _, _)) = 2 is false" in str(result.why_not("alive(0, 1)"))


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.tuples(*[st.sampled_from([None, False, True])] * len(FLAGS)))
def test_every_row_of_a_random_program_can_be_explained(seed, answers):
    program = Program(seed, flags=True)
    result = kbshell.parse(program.text()).run(program.facts | dict(zip(FLAGS, answers, strict=True)))
    json.dumps(result.how().to_json())
    for name, width in program.widths.items():
        for row in product(range(2), repeat=width):
            assert (result.how(name, row).steps[0].kind == "fact") == (row in (result[name] or ()))
            assert not PROGRAMMERS_MARKS.search(str(result.reasons_against(name, row)))
        assert not PROGRAMMERS_MARKS.search(str(result.reasons(name)))


def test_a_blank_in_a_named_fact_stands_for_anything():
    kb = kbshell.parse(
        "relation link(a, n: integer)\nrelation far(a, n: integer)\nfact link(x, 1)\nfact link(y, 9)\n"
        "rule high if link(?a, ?n) and ?n > 5 then far(?a, ?n + 1)"
    )
    result = kb.run()
    assert str(result.how("far(y, _)")).startswith("far(y, 10)\n")
    assert str(result.why_not("far(_, 10)")).startswith("It is so: far(y, 10)")
    refusal = str(result.why_not("far(x, _)"))
    assert refusal.startswith("Why not far(x, _)\n")
    assert "1 > 5 is false, with link(x, 1)" in refusal
