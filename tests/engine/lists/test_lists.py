"""What lists mean, how cases are given, and what is refused."""

import pickle
from datetime import date

import pandas as pd
import pytest

import kbshell
from kbshell import Answer, KBError
from kbshell.authoring.testing import run_tests
from tests.engine.lists.test_properties import by_columns

HOME = """
attribute rent: number
list people of person
attribute person.name: text
attribute person.age: integer 0..120
attribute person.born: date
attribute person.licensed: boolean
    ask "May {person} drive?" if person.age >= 18
list person.jobs of job
attribute job.pay: number 0..
list pets of pet
attribute pet.age: integer
attribute x: number
attribute flag: boolean
attribute person.x: number
attribute pet.x: number
"""
ANN = {"name": "Ann", "age": 40, "licensed": True, "jobs": [{"pay": 10}, {"pay": 10}]}
BOB = {"name": "Bob", "age": 9, "jobs": []}
ORDER = kbshell.load("order")


def everywhere(text, case, name):
    """The value, which each route must agree on."""
    kb = kbshell.parse(text)
    looped, unrolled, columns = kb.run(case), kb.engine.run_for_record(case), by_columns(kb, case)[0]
    assert looped[name] == unrolled[name] == columns[name]
    assert looped.problems == unrolled.problems == columns.problems
    return looped[name]


def mistake(text):
    with pytest.raises(KBError) as caught:
        kbshell.parse(text)
    return str(caught.value)


@pytest.mark.parametrize(
    ("conclusion", "expected"),
    [
        ("x = count(people)", 2),
        ("x = count(person.jobs)", 2),
        ("x = sum(job.pay)", 20),
        ("person.x = sum(job.pay)", [20, 0]),
        ("x = mean(person.age where sum(job.pay) > 0)", 40),
        ("x = count(sum(job.pay) > 15)", 1),
        ("x = max(count(person.jobs))", 2),
        ("x = sum(j.pay for j in person.jobs)", 20),
        ("x = count(count(j.pay > 5 for j in p.jobs) = 2 for p in people)", 1),
        ("person.x = person.age - min(person.age)", [31, 0]),
        ("person.x = count(other.age > person.age for other in people)", [0, 1]),
        ("person.x = sum(count(other.jobs) where other.age >= person.age for other in people)", [2, 2]),
        ("pet.x = count(person.age > pet.age)", [1]),
        ("pet.x = sum(job.pay where person.age > pet.age)", [20]),
        ("flag = any(any(a.age > b.age + 30 for b in people) for a in people)", True),
        ("flag = all(person.licensed)", True),
        ("x = count(not person.licensed)", 0),
        ("flag = (people is empty)", False),
    ],
)
def test_an_aggregate_goes_over_the_list_that_it_mentions(conclusion, expected):
    case = {"people": [ANN, BOB], "pets": [{"age": 10}]}
    assert everywhere(f"{HOME}rule r\n    then {conclusion}", case, conclusion.split()[0]) == expected


@pytest.mark.parametrize(
    ("test", "of_none", "of_unknown"),
    [
        ("any(person.age > 1)", False, None),
        ("all(person.age > 1)", True, None),
        ("sum(person.age) = 0", True, None),
        ("sum(person.age) >= 0", True, True),
        ("max(person.age) > 1", False, None),
        ("min(person.born) < 2000-01-01", False, None),
    ],
)
def test_an_empty_list_is_not_one_that_is_left_out(test, of_none, of_unknown):
    text = f"{HOME}rule r\n    then flag = ({test})"
    assert (everywhere(text, {"people": []}, "flag"), everywhere(text, {}, "flag")) == (of_none, of_unknown)


def test_a_sum_is_compared_early_though_one_persons_jobs_are_unknown():
    text = f"{HOME}rule r\n    then flag = sum(job.pay) > 15"
    assert everywhere(text, {"people": [ANN, {}]}, "flag") is True
    assert everywhere(text.replace("15", "25"), {"people": [ANN, {}]}, "flag") is None


def test_a_maximum_is_unknown_while_one_persons_jobs_are():
    assert everywhere(f"{HOME}rule r\n    then x = max(job.pay)", {"people": [ANN, {}]}, "x") is None


def test_a_list_whose_question_does_not_apply_is_empty():
    text = (
        'attribute any_kids: boolean\nlist kids of kid\n    ask "How many?" if any_kids\nattribute kid.age: integer\n'
    )
    text += "attribute x: number\nrule r\n    then x = sum(kid.age)"
    assert everywhere(text, {"any_kids": False, "kids": [{"age": 3}, {}]}, "x") == 0


def test_a_text_names_a_thing_or_its_position():
    text = f'{HOME}attribute person.hello: text\nrule r\n    then person.hello = "Hello, {{person}}"'
    assert everywhere(text, {"people": [ANN, {}]}, "person.hello") == ["Hello, Ann", "Hello, person 2"]


def test_each_thing_has_its_own_hypotheses_and_doubts():
    text = (
        f"{HOME}attribute person.ill: boolean\nhypothesis person.ill\n    prior 0.5\n    (person.age > 30, 0.9, 0.1)\n"
    )
    kb = kbshell.parse(f"{text}rule r\n    then flag = any(person.ill and person.licensed)")
    result = kb.run({"people": [ANN | {"licensed": Answer(True, 0.6)}, BOB]})
    assert result.probabilities("person.ill") == [{True: pytest.approx(0.9)}, {True: pytest.approx(0.1)}]
    assert result.certainty("flag") == 0.6


def test_a_fault_is_named_by_its_thing_and_loses_no_other():
    kb = kbshell.parse(f"{HOME}rule share\n    then person.x = 90 / count(person.jobs)")
    result = kb.run({"people": [ANN, BOB]})
    assert result["person.x"] == [45, None]
    assert [str(problem) for problem in result.problems] == ["problem in share for people[2]: division by zero"]


def test_positions_after_an_open_row_are_unknown():
    text = """
attribute a: boolean
attribute b: boolean
list notes of note
attribute note.code: text
attribute stop: boolean
table t collect
    | a   | b   | -> note.code |
    | -   | -   | "always"     |
    | yes | -   | "a"          |
    | -   | yes | "b"          |
rule r
    then stop = any(note.code = "b")
"""
    found = [everywhere(text, {"b": True}, name) for name in ("notes[1].code", "notes[2].code", "note.code", "stop")]
    assert found == ["always", None, None, True]
    assert everywhere(text, {"a": False, "b": True}, "notes") == [{"code": "always"}, {"code": "b"}]


DRUGS = """
relation clash(one, another, severity: integer)
relation class_of(drug, class)
relation in_use(class)
fact clash(a, b, 2)
fact clash(a, c, 2)
fact class_of(a, thinner)
list drugs of drug
attribute drug.name: text
attribute drug.x: number
attribute x: number
"""


@pytest.mark.parametrize(
    ("conclusion", "expected"),
    [
        ("drug.x = count(clash(drug.name, _, _))", [2, 0]),
        ("drug.x = sum(?s where clash(drug.name, other.name, ?s) for other in drugs)", [2, 0]),
        ("drug.x = if(any(clash(other.name, drug.name, ?s) and ?s > 1 for other in drugs), 1, 0)", [0, 1]),
        ("x = sum(?s where clash(drug.name, _, ?s))", 4),
        ("x = max(?s where clash(drug.name, _, ?s))", 2),
        ("x = mean(?s where clash(drug.name, _, ?s))", 2),
    ],
)
def test_patterns_read_a_lists_things(conclusion, expected):
    case = {"drugs": [{"name": "a"}, {"name": "b"}]}
    assert everywhere(f"{DRUGS}rule r\n    then {conclusion}", case, conclusion.split()[0]) == expected


def test_things_derive_facts():
    text = f"{DRUGS}rule r\n    if class_of(drug.name, ?c)\n    then in_use(?c)\nrule s\n    then x = count(in_use(_))"
    assert everywhere(text, {"drugs": [{"name": "a"}, {"name": "a"}, {"name": "b"}]}, "in_use") == {("thinner",)}
    cases = {"drugs": [{"name": "a"}]}, {"drugs": []}, {"drugs": [{"name": "a"}, {}]}, {}
    assert [everywhere(text, case, "x") for case in cases] == [1, 0, None, None]
    kb = kbshell.parse(text)
    assert kb.run(cases[2]).missing == by_columns(kb, cases[2])[3] == ("drugs[2].name",)


def test_a_case_gives_facts_beside_its_lists_also_in_a_consultation():
    kb = kbshell.parse(f"{DRUGS}rule r\n    then x = count(in_use(drug.name))")
    case = {"drugs": [{"name": "a"}, {"name": "b"}], "in_use": ["b"]}
    assert kb.run(case)["x"] == kb.consult(case).result["x"] == by_columns(kb, case)[0]["x"] == 1


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("rule r\n    then x = person.age", "r is not about one person, so it cannot read person.age; go over"),
        ("rule r\n    then x = 1, person.x = 1", "belong to different things"),
        ("rule r\n    then x = people[1].age", "can stand only in a test"),
        ("rule r\n    then people = 2", "people is a list"),
        ("rule r\n    then x = sum(rent)", "must mention an attribute of a list's things"),
        ("rule r\n    then x = count(person.age > pet.age)", "mentions both"),
        ("rule r\n    then person.x = sum(other.agee for other in people)", "did you mean 'person.age'"),
        ("rule r\n    if person.name = person.nmae\n    then person.x = 1", "did you mean 'person.name'"),
        ("rule r\n    then person.x = sum(o.age for o in rent)", "a list is needed here"),
        ("rule r\n    then person.x = sum(pet.age for pet in people)", "a plain name that nothing else has"),
        ("rule r\n    then person.x = x\nrule s\n    then x = sum(person.x)", "in a cycle"),
        ("rule r\n    then person.x = count(any(job.pay > o.age + person.age) for o in people)", "more than a pair"),
        ("list others of person", "already stands for one of people"),
        ("attribute pet: text", "already stands for one of pets"),
        ("list a.items of a", "lies within itself"),
        ("list bags of bag\n    default 0", "a list takes no 'default'"),
        ('test "t"\n    given person.age = 3', "with a path such as people[1].age"),
        ('test "t"\n    given people[0].age = 3', "number 1"),
        ('test "t"\n    expect person.age = 3', "not about one person"),
        ("table t collect\n    | -> pet.x |\n    | 1 |", "nothing gives pet.age a value"),
    ],
)
def test_what_is_read_in_the_wrong_place_is_refused_with_its_line(statement, words):
    said = mistake(HOME + statement)
    assert words in said
    assert said.startswith("<text>:")


def test_lists_nest_only_so_deep():
    text = "list l0 of i0\n" + "".join(f"list i{at}.l of i{at + 1}\n" for at in range(8))
    assert "more than 8 lists" in mistake(text)


def test_a_test_that_fails_says_what_it_found():
    kb = kbshell.parse(
        f'{HOME}test "t"\n    given people[1].age = 3\n    expect sum(person.age) = 4 or people[2].age = 1'
    )
    (outcome,) = run_tests(kb)
    assert outcome.failures[0].message.endswith("but sum(person.age) = 3, people[2].age is unknown")


def test_a_case_is_the_same_nested_by_path_or_loosely_spelt():
    line = {"sku": "A", "quantity": 2, "price": 1.1, "extras": []}
    cases = [
        {"customer": {"tier": "gold"}, "lines": [line]},
        {"customer.tier": "gold", **{f"lines[1].{name}": value for name, value in line.items()}},
        {"Customer": {"Tier": "GOLD"}, "Lines[1]": {"line.sku": "A", "Quantity": "2", "price": "1,10", "extras": 0}},
        {"customer.tier": "gold", "lines": pd.DataFrame([line])},
    ]
    assert [ORDER.run(case)["lines[1].amount"] for case in cases] == [2.2] * 4
    assert ORDER.run(cases[0])["customer"] == {"tier": "gold"}


def test_a_flat_base_takes_nested_names_too():
    kb = kbshell.parse("attribute a.b.c: integer\nattribute d: integer\nrule r\n    then d = a.b.c")
    assert [kb.run({"a": {"b": {"c": n}}})["d"] for n in range(40)] == list(range(40))
    assert kb.run({"a": {"b.c": 1}, "e": 2}, ignore_extra=True)["a"] == {"b": {"c": 1}}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            {"lines": [{"price": 1}, {"price": "x"}, {"quantity": 0}]},
            "lines[2].price: 'x' is not a number\nlines[3].qu",
        ),
        ({"lines": [{"prise": 1}]}, "no input called 'lines[1].prise'; did you mean 'price'?"),
        ({"lines": [{"amount": 1}]}, "lines[1].amount cannot be given"),
        ({"lines": [5]}, "lines[1] needs values by name: sku, quantity"),
        ({"lines": {"sku": "A"}}, "lines"),
        ({"lines": 1, "lines[2].price": 1}, "there is no lines[2]: the list has 1"),
        ({"lines": [{"price": 1}], "lines[1].price": 2}, "lines[1].price is given twice"),
        ({"lines[0].price": 1}, "number 1"),
        ({"line.price": 1}, "such as lines[1].price"),
        ({"notices": []}, "notices cannot be given"),
        ({"lines": Answer(2, 0.5)}, "takes no certainty"),
        ({"lines": 10**12}, "outside 0..1000000"),
        ({"lines[999999999].price": 1}, "at most 1,000,000 things"),
        ({"lines": [{"extras": 600_000}] * 2}, "at most 1,000,000 things"),
    ],
)
def test_a_wrong_case_is_refused_by_its_path(case, words):
    with pytest.raises(KBError) as caught:
        ORDER.run(case)
    assert words in str(caught.value)


def test_a_large_case_names_what_is_missing_but_is_not_explained():
    lines = [{"sku": f"s{at % 7}", "quantity": 1, "price": 0.1, "extras": []} for at in range(3000)]
    assert ORDER.run({"lines": lines})["total"] == 300
    result = ORDER.run({"customer.tier": "gold", "lines": [*lines, {"sku": "s", "quantity": 1, "extras": []}]})
    assert result.to_json()["missing"] == ["lines[3001].price"]
    with pytest.raises(KBError, match="at most 2,000 things"):
        result.how()


def test_a_consultation_asks_about_one_thing_after_another_and_only_what_matters():
    answers = {"month": date(2025, 1, 1), "people": 2, "person.born": "1980-01-01", "person.salary": 900}
    asked = []

    def ask(question):
        asked.append(question.attribute)
        return answers[question.name]

    result = kbshell.load("household").run({"tenure": "free_lodger"}, ask=ask)
    assert result["disposable"] == 2694
    assert [name for name in asked if name != "month"] == [
        "people", "people[1].salary", "people[1].born", "people[2].salary", "people[2].born",
    ]  # fmt: skip


def test_a_list_that_is_made_shorter_loses_its_last_things_until_that_is_undone():
    consultation = ORDER.consult({"lines": [{"sku": "A"}, {"sku": "B"}]})
    consultation.answer("lines", 1)
    assert consultation.answers == {"lines": 1, "lines[1].sku": "A"}
    consultation.undo()
    assert consultation.result["line.sku"] == ["A", "B"]


def test_an_explanation_goes_from_an_aggregate_to_the_cells_that_decide_it():
    result = ORDER.run({"lines": [{"sku": "A"}, {"sku": "BAT"}]})
    assert str(result.how("notices[1].code")).splitlines()[2:] == [
        '  └ any(starts_with(line.sku, "BAT")) = yes',
        "    └ lines[2].sku = BAT, answered",
    ]


def test_a_base_with_lists_is_pickled():
    ORDER.run({"lines": []})
    assert pickle.loads(pickle.dumps(ORDER)).run({"lines": []})["total"] == 0


def test_a_compiled_choice_does_without_the_branch_that_is_not_taken():
    text = "attribute c: boolean\nattribute x: number\nattribute y: boolean\n"
    kb = kbshell.parse(f"{text}rule a\n    if not c\n    then x = 1\nrule b\n    if if(c, 1, x) > 0\n    then y")
    assert all(kb.run({"c": True})["y"] for _ in range(40))


def test_spare_keys_are_passed_over_only_on_request_and_hide_no_double():
    kb, line = kbshell.load("order"), {"SKU": "A", "quantity": 2, "price": 5, "extras": [], "note": "gift"}
    assert kb.run({"lines": [line], "id": 7}, ignore_extra=True)["total"] == 10
    with pytest.raises(KBError, match=r"no input called 'lines\[1\].note'"):
        kb.run({"lines": [line]})
    with pytest.raises(KBError, match=r"lines\[1\].sku is given twice"):
        kb.run({"lines": [line | {"sku": "B"}]}, ignore_extra=True)
