"""Proofs about bases with lists, held to running every case up to a length."""

import itertools
import json
import random
import re
from dataclasses import replace

import pytest

import kbshell
from kbshell import KnowledgeBase
from kbshell import model as m
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify
from tests.authoring.test_proving import DOMAINS, each_ruled_out, with_a_row_edited
from tests.random_lists import LIST_FEATURES, random_model_with_lists

MOST_CASES = 120
VALUES = DOMAINS | {m.Kind.INTEGER: [0, 1], m.Kind.NUMBER: [0, 1]}


def narrowed(attribute):
    places = 0 if attribute.kind is m.Kind.NUMBER else None
    return replace(attribute, low=0, high=1, places=places, default=None, otherwise=None)


def every_case(model, length, unknowns, owner=""):
    """Or more than `MOST_CASES` of them."""
    choices = {}
    for name, attribute in model.inputs.items():
        if model.lists.owner(name) == owner:
            things = every_case(model, length, unknowns, name) if attribute.item else ()
            lists = (list(each) for count in range(length + 1) for each in itertools.product(things, repeat=count))
            values = itertools.islice(lists, MOST_CASES + 1) if things else VALUES[attribute.kind]
            choices[model.lists.local(name)] = [*values, *[None] * unknowns]
    rows = itertools.islice(itertools.product(*choices.values()), MOST_CASES + 1)
    return [dict(zip(choices, row, strict=True)) for row in rows]


def finite_model(rng):
    """With the length to try, whether answers may be missing, and every such case."""
    length, unknowns = rng.choice([(2, False), (2, False), (1, False), (1, True), (2, True)])
    while True:
        model = random_model_with_lists(rng, LIST_FEATURES - {"asked_conclusions", "long_numbers"})
        if len(model.attributes) < 9 and all(attribute.kind in VALUES for attribute in model.inputs.values()):
            is_narrowed = {name for name, each in model.inputs.items() if each.kind.numeric and not each.item}
            model = replace(
                model, attributes=tuple(narrowed(a) if a.name in is_narrowed else a for a in model.attributes)
            )
            if len(cases := every_case(model, length, unknowns)) <= MOST_CASES:
                return model, length, unknowns, cases


def written(model, name):
    """The rule or attribute that a result names along with a thing."""
    return model.lists.declared(re.sub(r" for \w+\[.*", "", name))


def rounded(value):
    if isinstance(value, list):
        return list(map(rounded, value))
    return round(value, 9) if isinstance(value, float) else value


def cells(result, model, name):
    """Each value with its certainty, by position."""
    paths = [""]
    for listed in model.lists.chain(model.lists.owner(name)):
        stems = [path + model.lists.local(listed) for path in paths]
        paths = [f"{stem}[{at + 1}]." for stem in stems for at in range(len(result[stem] or ()))]
    found = {}
    for path in (path + model.lists.local(name) for path in paths):
        value = result[path] if result[path] is None or name not in model.lists else len(result[path])
        is_many = model.attribute[name].kind is m.Kind.MANY
        members = model.attribute[name].values if is_many else [None]
        found[path] = rounded([value, [result.certainty(path, member) for member in members]])
    return found


def everything(model, results):
    return [
        ([cells(result, model, name) for name in model.attribute], {each.attribute for each in result.conflicts})
        for result in results
    ]


def check_verify(rng):
    model, length, unknowns, cases = finite_model(rng)
    kb = KnowledgeBase(model)
    findings, results = verify(kb.engine.plan, unknowns, 2, length=length), list(map(kb.run, cases))
    for finding in (finding for finding in findings if finding.case is not None):
        result = kb.run(finding.case)
        if finding.kind == "gap":
            assert 0 in cells(result, model, finding.attribute)[finding.path or finding.attribute][1]
        elif finding.kind == "conflict":
            assert finding.attribute in {written(model, each.attribute) for each in result.conflicts}
        else:
            assert set(finding.rules or [finding.attribute]) <= {written(model, each.rule) for each in result.problems}
    if any(finding.kind == "undecided" and not finding.rules for finding in findings):
        return False

    def named(*kinds):
        return {name for f in findings if f.kind in kinds for name in f.rules or [f.attribute]}

    conflicts, gaps = ({f.attribute for f in findings if f.kind == kind} for kind in ("conflict", "gap"))
    assert conflicts == {written(model, each.attribute) for result in results for each in result.conflicts}
    assert named("fault") == {written(model, each.rule) for result in results for each in result.problems}
    for goal in set(model.goals) - gaps:
        for result in (result for result in results if not (result.conflicts or result.problems)):
            if model.attribute[goal].kind is not m.Kind.MANY:
                assert not any(path in result.missing for path in cells(result, model, goal))
                assert all(
                    value is not None or result.record.certainties[result.engine.plan.slot(path)] < -1
                    for path, (value, _) in cells(result, model, goal).items()
                )
    usual, idle = everything(model, results), named("dead", "redundant", "undecided")
    fired = {
        written(model, firing.clause.rule.name)
        for result in results
        for slot, firings in result.record.firings.items()
        for firing in firings
        if firing.certainty and not result.engine.plan.decisions[slot].attribute.stands_for
    }
    for name, without in each_ruled_out(model):
        after = map(KnowledgeBase(without).run, cases)
        is_idle = name not in fired or all(
            everything(model, [now]) == [was] for was, now in zip(usual, after, strict=True)
        )
        # A rule may also be kept for the bounds of a total, or for making unknown what would have no value.
        assert (name in idle) == is_idle or (is_idle and name in fired and (unknowns or gaps or conflicts)), name
    return True


def check_compare(rng):
    model, length, unknowns, cases = finite_model(rng)
    others = [other for _, other in each_ruled_out(model)] or [model]
    other = with_a_row_edited(model, rng) if model.tables and rng.random() < 0.7 else rng.choice(others)
    old, new = KnowledgeBase(model), KnowledgeBase(other)
    findings = compare(old.engine.plan, new.engine.plan, unknowns, 2, length=length)

    def changed(case, goal):
        before, after = (cells(kb.run(case), model, goal) for kb in (old, new))
        return {path for path in before.keys() & after.keys() if before[path] != after[path]}

    for goal in set(old.engine.plan.goals) - {f.attribute for f in findings if f.kind == "undecided"}:
        shown = [finding for finding in findings if finding.attribute == goal]
        assert bool(shown) == any(changed(case, goal) for case in cases), goal
        assert all((finding.path or goal) in changed(finding.case, goal) for finding in shown)
    return not any(finding.kind == "undecided" for finding in findings)


@pytest.mark.parametrize("check", [check_verify, check_compare])
def test_proofs_agree_with_trying_every_case(check):
    assert sum(check(random.Random(seed)) for seed in range(21, 28)) > 4


FARES = """
list people of person
attribute person.age: integer 0..120
attribute person.fare: half | full
attribute share: number
attribute is_party: boolean
    default no
goal person.fare, share, is_party

rule child
    if person.age <= 16
    then person.fare = half
rule adult
    if person.age in 16..99
    then person.fare = full
rule ghost
    if person.age > 200
    then person.fare = full
rule shares
    then share = sum(100 / person.age)
rule party
    if count(people) > 4
    then is_party
"""


def test_each_finding_is_said_once_with_the_shortest_list():
    findings = verify(kbshell.parse(FARES).engine.plan)
    assert [(f.kind, f.attribute, f.rules) for f in findings] == [
        ("conflict", "person.fare", ("adult", "child")),
        ("gap", "person.fare", ()),
        ("fault", "share", ("shares",)),
        ("dead", "person.fare", ("ghost",)),
        ("undecided", "is_party", ("party",)),
    ]
    assert (findings[0].path, findings[0].case) == ("people[1].fare", {"people": 1, "people[1].age": 16})


def test_a_longer_list_shows_that_a_rule_is_needed(kbshell_cli, tmp_path):
    (tmp_path / "fares.kb").write_text(FARES)
    assert "party never fires, with lists of up to 3;" in kbshell_cli("verify", "fares.kb").stdout
    found = json.loads(kbshell_cli("verify", "fares.kb", "--length", 5, "--json").stdout)
    assert found["length"] == 5 and not any("party" in finding["rules"] for finding in found["findings"])


def test_the_printed_tests_load_and_fail(kbshell_cli, tmp_path):
    (tmp_path / "fares.kb").write_text(FARES)
    (tmp_path / "fares.kb").write_text(FARES + kbshell_cli("verify", "fares.kb", "--as-tests").stdout)
    assert "0 passed, 3 failed" in kbshell_cli("test", "fares.kb").stdout


def test_nesting_shortens_the_length_and_too_long_is_refused(kbshell_cli, tmp_path):
    lists = "".join(f"list {f't{depth - 1}.' * bool(depth)}things of t{depth}\n" for depth in range(5))
    (tmp_path / "deep.kb").write_text(
        lists + "attribute t4.x: boolean\nattribute n: integer\nrule r then n = count(t4.x)"
    )
    assert "lists have at most 2 things," in kbshell_cli("verify", "deep.kb").stdout
    refused = kbshell_cli("verify", "deep.kb", "--length", 10**9)
    assert refused.exit_code == 2 and "the most for this base is 3" in refused.stderr


def test_an_aggregate_over_relations_is_not_passed_as_proved():
    kb = kbshell.parse(
        "relation banned(name)\nfact banned(x)\nlist pets of pet\nattribute pet.kind: text\nattribute n: integer\n"
        "attribute m: integer\ngoal m\nrule one then m = 1\nrule r if any(banned(pet.kind)) then n = 1"
    )
    assert [(f.kind, f.attribute) for f in verify(kb.engine.plan)] == [("undecided", "n")]


def test_a_cell_that_its_row_leaves_out_is_no_input():
    kb = kbshell.parse(
        "attribute x: integer\nlist notes of note\nattribute note.a: integer\nattribute note.b: integer\ngoal notes\n"
        "table due collect\n | x | -> note.a | -> note.b |\n | < 0 | 1 | 2 |\n | > 0 | 3 | - |"
    )
    (gap,) = verify(kb.engine.plan)
    assert (gap.kind, gap.attribute, gap.path) == ("gap", "note.b", "notes[1].b")
    assert kb.run(gap.case)[gap.path] is None and kb.run(gap.case).missing == ()


def test_a_filled_list_is_compared_by_position():
    def base(*rows):
        head = "attribute x: integer\nlist notes of note\nattribute note.n: integer\ngoal notes\n"
        return kbshell.parse(head + "table due collect\n | x | -> note.n |\n" + "".join(f" | {r} |\n" for r in rows))

    old = base("< 0 | 1", "> 5 | 2", "> 9 | 3").engine.plan
    assert not compare(old, base("> 5 | 2", "> 9 | 3", "-1 | 1", "< -1 | 1").engine.plan)
    (moved,) = compare(old, base("< 0 | 1", "> 9 | 3", "> 5 | 2").engine.plan)
    assert moved.message.startswith("notes[1].n was 2 and is now 3") and moved.case["x"] > 9
