import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import permutations

import pandas as pd
import pytest

import kbshell
from kbshell import Answer, KBError
from kbshell.authoring.testing import run_tests

NUMBERS = """
relation p(x: number)
relation q(x: number)
relation r(x: number)
attribute a: number
attribute b: number
attribute flag: boolean
"""
CLOSURE = """
relation edge(a: integer, b: integer)
relation path(a: integer, b: integer)
rule base if edge(?a, ?b) then path(?a, ?b)
"""


def run(rules, **case):
    return kbshell.parse(NUMBERS + rules).run(case)


def ones(*values):
    return {(value,) for value in values}


@pytest.mark.parametrize(
    "body", ["path(?a, ?b) and edge(?b, ?c)", "edge(?a, ?b) and path(?b, ?c)", "path(?a, ?b) and path(?b, ?c)"]
)
def test_every_form_of_closure(body):
    kb = kbshell.parse(f"{CLOSURE}rule step if {body} then path(?a, ?c)")
    assert kb.run({"edge": [(i, i + 1) for i in range(70)]})["path"] == {(a, b) for b in range(71) for a in range(b)}


def test_a_key_that_was_unique_in_one_case_may_repeat_in_the_next():
    kb = kbshell.parse(f"{CLOSURE}rule step if path(?a, ?b) and edge(?b, ?c) then path(?a, ?c)")
    assert len(kb.run({"edge": [(1, 2), (2, 3), (3, 4)]})["path"]) == 6
    assert kb.run({"edge": [(1, 2), (2, 3), (2, 4)]})["path"] == {(1, 2), (2, 3), (2, 4), (1, 3), (1, 4)}


@pytest.mark.parametrize("parts", list(permutations(["p(?x)", "?y = ?x + 0.2", "q(?y)"])))
def test_numbers_join_as_on_paper(parts):
    result = run(f"rule j if {' and '.join(parts)} then r(?x)", p=[0.1, 1 / 3, 5], q=[0.1 + 0.2, 5.2000000000001])
    assert result["r"] == ones(0.1)


def test_a_computed_number_is_stored_without_its_noise():
    assert run("rule j if p(?x) then q(?x + 0.2)", p=[0.1])["q"] == ones(0.3)


@pytest.mark.parametrize("parts", list(permutations(["p(?x)", "?y = 1 / ?x", "q(?x)"])))
def test_a_fault_counts_only_in_a_match_that_is_not_ruled_out(parts):
    rule = f"rule inverse if {' and '.join(parts)} then r(?y)"
    guarded, faulty = run(rule, p=[0, 2], q=[2]), run(rule, p=[0, 2], q=[0, 2])
    assert (guarded["r"], guarded.problems, guarded.certainty("r")) == (ones(0.5), (), 1)
    assert (faulty["r"], faulty.certainty("r")) == (ones(0.5), 0)
    assert list(map(str, faulty.problems)) == ["problem in inverse: division by zero"]


def test_an_integer_column_refuses_a_fraction():
    result = run("relation half(x: integer)\nrule halve if p(?x) then half(?x / 2)", p=[3, 4])
    assert result["half"] == ones(2)
    assert "x in half is an integer" in result.problems[0].message


def test_squaring_ends_in_a_fault_rather_than_a_huge_integer():
    result = kbshell.parse("relation n(x: integer)\nfact n(2)\nrule square if n(?x) then n(?x * ?x)").run()
    assert len(result["n"]) == 10
    assert list(map(str, result.problems)) == ["problem in square: the result is too large"]


def test_an_incomplete_relation_keeps_its_facts_and_denies_nothing():
    rules = """
attribute has_one: boolean
attribute lacks_two: boolean
attribute size: integer
rule maybe if flag and p(?x) then q(?x)
rule one if q(1) then has_one
rule two if not q(2) then lacks_two
rule tally then size = count(q(_))
"""
    result = run(rules, p=[2], q=[1])
    assert result.goals == {"has_one": True, "lacks_two": None, "size": None}
    assert (result["q"], result.missing) == (ones(1), ("flag",))
    assert run(rules, p=[2], q=[1], flag=False).goals == {"has_one": True, "lacks_two": True, "size": 1}
    assert run(rules, p=[], q=[1])["size"] == 1


def test_a_relation_that_nothing_fills_is_unknown_until_it_is_given():
    rules = 'goal a\nrule tally then a = count(p(_))\ntest "none"\n given p = ()\n expect a = 0'
    assert (run(rules)["a"], run(rules).missing, run(rules, p=[])["a"]) == (None, ("p",), 0)
    assert not any(outcome.failures for outcome in run_tests(kbshell.parse(NUMBERS + rules)))


def test_an_unknown_key_leaves_its_rule_open_without_trying_every_fact():
    kb = kbshell.parse(NUMBERS + "goal b\nrule look if ?x = a and p(?x) and q(?y) then b = ?y", max_facts=1)
    result = kb.run({"p": range(50), "q": range(50)})
    assert len(result.record.firings[kb.engine.plan.slot("b")]) == 1 and result.missing == ("a",)


def test_an_attribute_takes_the_certainty_of_its_best_match():
    result = run("rule over if p(?x) and ?x > a then flag certainty 0.5", p=[1, 9], a=Answer(3, 0.8))
    assert result.certainty("flag") == pytest.approx(0.4)


@pytest.mark.parametrize(("certainty", "facts"), [(0.2, ones(1)), (0.1, None)])
def test_a_fact_is_certain_once_its_rule_fires(certainty, facts):
    assert run("rule copy if flag and p(?x) then q(?x)", p=[1], flag=Answer(True, certainty))["q"] == facts


def test_matches_with_different_values_conflict():
    assert run("rule pick if p(?x) then a = abs(?x)", p=[-2, 2])["a"] == 2
    assert str(run("rule pick if p(?x) then a = ?x", p=[1, 2]).conflicts[0]) == "conflict on a: rule pick gives 1 and 2"


def test_a_total_gains_from_each_match():
    result = run("rule each if p(?x) then a += 5, b += ?x", p=[1, 2, 3])
    assert (result["a"], result["b"]) == (15, 6)
    assert run("rule each if p(?x) then a += abs(?x)", p=[15.5, -15.5])["a"] == 31
    assert run("rule each if p(_) then a += 2", p=[1, 2, 3])["a"] == 6


def test_the_least_of_nothing_gives_no_fact_and_no_value():
    result = run(
        "rule low if p(?x) then r(min(?y where q(?y) and ?y > ?x))\nrule top then a = mean(?y where r(?y) and ?y > 9)",
        p=[1, 7],
        q=[3, 5],
    )
    assert (result["r"], result.certainty("r"), result["a"], result.problems) == (ones(3), 1, None, ())


def test_aggregates_nest_and_count_the_facts_of_every_branch():
    rules = "rule n then a = count(p(?x) or q(?x)), b = max(count(q(?y) and ?y < ?x) where p(?x))"
    result = run(rules, p=[2, 9], q=[1, 2, 3])
    assert (result["a"], result["b"]) == (5, 3)


@pytest.mark.parametrize("certainty", [1, 0.5])
@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [
        ("sum(?w where paid(ann, bob, ?w) or paid(bob, cy, ?w))", 10),
        ("sum(?w where paid(ann, _, ?w) or paid(_, ann, ?w))", 12),
        ("sum(?w where paid(ann, _, ?w) or paid(ann, ann, ?w))", 12),
        ("sum(?w where paid(?x, _, ?w) and (paid(?x, ann, 7) or paid(?x, bob, 5)))", 12),
        ("count(paid(ann, bob, 5) or paid(bob, cy, 5) or paid(cy, cy, 5))", 2),
        ("count(paid(ann, _, _) or paid(_, _, 5))", 3),
        ("count((paid(ann, _, _) or paid(bob, _, _)) and (paid(_, cy, _) or paid(_, bob, _)))", 6),
        ("count(paid(ann, _, 2 + 3) or (paid(_, bob, _) and not paid(cy, _, _)))", 1),
    ],
)
def test_a_fact_counts_once_however_many_branches_find_it(aggregate, expected, certainty):
    gated = aggregate.replace("where ", "where flag and (").replace("count(", "count(flag and (") + ")"
    rules = f"relation paid(payer, payee, amount: number)\nrule n then a = {gated}"
    paid = [("ann", "bob", 5), ("bob", "cy", 5), ("ann", "ann", 7)]
    assert run(rules, paid=paid, flag=Answer(True, certainty))["a"] == expected


@pytest.mark.parametrize("certainty", [1, 0.5])
@pytest.mark.parametrize(
    "rule",
    [
        "then a = count(flag and p(?x) and p(?y) and p(?z))",
        "if flag and p(?x) and p(?y) and p(?z) then a = ?x + ?y * ?z",
    ],
)
def test_a_cross_product_that_derives_no_facts_meets_the_limit_too(rule, certainty):
    kb = kbshell.parse(f"{NUMBERS}rule crossed {rule}", max_facts=100)
    with pytest.raises(KBError, match="rule crossed has more matches than the limit of 100"):
        kb.run({"p": range(3000), "flag": Answer(True, certainty)})


def test_an_aggregate_may_go_over_more_given_facts_than_the_limit():
    assert kbshell.parse(f"{NUMBERS}rule n then a = count(p(_))", max_facts=10).run({"p": range(50)})["a"] == 50


def test_a_cycle_may_mix_attributes_and_relations():
    rules = """
rule one if p(3) then flag
rule two if p(?x) and ?x < 3 then p(?x + 1)
rule three if flag then p(10)
rule four if p(10) then a = 1
rule five if ?x = a then p(?x + 20)
"""
    result = run(rules, p=[1])
    assert (result["p"], result.certainty("p"), result["a"]) == (ones(1, 2, 3, 10, 21), 1, 1)


def test_patterns_serve_as_evidence_and_as_a_question_s_condition():
    rules = """
attribute c: number ask "c?" if p(?x) and ?x > 5
hypothesis flag prior 0.5 (p(?x) and q(?x), 0.9, 0.1)
"""
    assert run(rules, p=[1], q=[1], c=4)["c"] is None
    assert run(rules, p=[6], c=4)["c"] == 4
    assert run(rules, p=[1], q=[1]).probabilities("flag")[True] == pytest.approx(0.9)


def test_variables_need_no_relation():
    assert (
        kbshell.parse("attribute a: number\nattribute b: number\nrule r if ?x = a * 2 and ?x > 3 then b = ?x").run(
            {"a": 2}
        )["b"]
        == 4
    )


def test_conditions_too_large_for_loops_are_matched_all_the_same():
    long = " and ".join(f"edge(?v{i}, ?v{i + 1})" for i in range(25))
    edges = [(i, i + 1) for i in range(26)] + [(0, 99), (5, 99)]
    found = kbshell.parse(f"{CLOSURE}rule far if {long} then path(?v0, ?v25)").run({"edge": edges})["path"]
    assert found - set(edges) == {(0, 25), (1, 26)}
    wide = " or ".join(f"?x = {i}" for i in range(2000))
    assert run(f"rule any if p(?x) and ({wide}) then q(?x)", p=[5, 2500])["q"] == ones(5)


def test_text_in_rules_is_never_code():
    evil = "'); raise SystemExit #"
    kb = kbshell.parse(
        "relation `a b`(`1`)\nrelation out(x, y)\n"
        f'rule r if `a b`(?import) and ?import != "{evil}" then out(?import, "{evil}")'
    )
    assert kb.run({"a b": ["x", evil]})["out"] == {("x", evil)}


@pytest.mark.parametrize(
    "rules", ["rule up if p(?x) then p(?x + 1)", "rule up if p(?x) then q(?x + 1)\nrule up2 if q(?x) then p(?x)"]
)
def test_endless_recursion_meets_the_limit_and_names_its_rule(rules):
    with pytest.raises(
        KBError, match=r"<text>:\d+:6: rule up2? was still adding to [pq] at the limit of 1,000 derived"
    ):
        kbshell.parse(NUMBERS + rules, max_facts=1000).run({"p": [0]})


def test_the_limit_covers_all_relations_and_is_exact():
    text = NUMBERS + "rule one if p(?x) then q(?x)\nrule two if q(?x) then r(?x)"
    assert len(kbshell.parse(text, max_facts=20).run({"p": range(10)})["r"]) == 10
    with pytest.raises(KBError, match="rule two"):
        kbshell.parse(text, max_facts=19).run({"p": range(10)})


def test_what_no_answer_bears_on_is_derived_once():
    kb = kbshell.load("parts")
    first = kb.run({"product": "wheel"})["within"]
    assert ("bicycle", "spoke") in kb.run({"contains": [("wheel", "spoke")]})["within"]
    assert kb.run({"product": "frame"})["within"] is first


def test_a_base_may_be_pickled_and_shared_between_threads():
    kb = pickle.loads(pickle.dumps(kbshell.load("parts")))
    with ThreadPoolExecutor(4) as pool:
        kilos = list(pool.map(lambda product: kb.run({"product": product})["kilos"], ["wheel", "bicycle"] * 50))
    assert kilos == [1, 3] * 50


class TestGivenFacts:
    kb = kbshell.parse("relation sale(item, count: integer, day: date)")
    expected = frozenset({("é", 2, date(2020, 1, 31))})

    @pytest.mark.parametrize(
        "rows",
        [
            [("é", 2, date(2020, 1, 31))] * 2,
            [[" e\u0301 ", "2", "2020-01-31"]],
            [{"Day": "2020-01-31", "item": "é", "count": 2.0}],
            pd.DataFrame({"day": pd.to_datetime(["2020-01-31"]), "item": ["é"], "count": [2], "note": [""]}),
        ],
    )
    def test_any_usual_form_is_read(self, rows):
        assert self.kb.run({"sale": rows})["sale"] == self.expected

    @pytest.mark.parametrize(
        ("rows", "message"),
        [
            ([("a", 1)], "fact 1: .* too few values"),
            ([("a", 1.5, "2020-01-31")], "sale, fact 1: count: .* not a whole number"),
            ([("a", True, "2020-01-31")], "sale, fact 1: count"),
            ([("a", 10**400, "2020-01-31")], "sale, fact 1: count"),
            ([("", 1, "2020-01-31")], "unknown cell"),
            ([{"item": "a"}], "needs a column 'count'"),
            ("a", "takes a list of rows"),
        ],
    )
    def test_a_wrong_fact_is_named(self, rows, message):
        with pytest.raises(KBError, match=message):
            self.kb.run({"sale": rows})


class TestSteps:
    kb = kbshell.parse(NUMBERS + "fact p(0)\nrule move if p(?x) and q(?d) then next p(?x + ?d * a)\ngoal p")

    def test_a_step_replaces_what_is_concluded_and_keeps_the_rest(self):
        assert [self.kb.run({"q": [2], "a": 1}, steps=n)["p"] for n in range(3)] == [ones(0), ones(2), ones(4)]

    def test_an_open_rule_leaves_later_steps_incomplete(self):
        result = self.kb.run({"q": [2]}, steps=3)
        assert (result["p"], result.missing) == (None, ("a",))

    def test_a_fault_in_an_early_step_is_still_reported(self):
        assert self.kb.run({"q": [1e300], "a": 1e299}, steps=3).problems[0].rule == "move"

    def test_each_row_of_a_table_takes_its_own_course(self):
        table = self.kb.run_table(pd.DataFrame({"a": [1, None, 3, 1]}), details=True, given={"q": [2]}, steps=2)
        assert table["p"].tolist() == [ones(4), None, ones(12), ones(4)]
        assert table["missing"].tolist() == ["", "a", "", ""]

    def test_steps_cannot_be_negative(self):
        with pytest.raises(KBError, match="whole number"):
            self.kb.run(steps=-1)
