import csv
import json
import random
import re
from dataclasses import replace

import pytest

import kbshell
from kbshell import Answer
from kbshell.api.bundled import locate
from kbshell.authoring.testing import run_tests
from kbshell.core.functions import FUNCTIONS
from kbshell.engine.explain.function_words import FUNCTION_WORDS
from kbshell.language.writer import write_model
from tests.random_bases import random_case, random_model, values_of
from tests.random_lists import random_model_with_lists, random_nested_case
from tests.wording import PROGRAMMERS_MARKS, unmarked_english

BUNDLED = sorted(path.stem for path in locate("car", (".kb",)).parent.glob("*.kb"))

SHOP = """
attribute age: integer 0..120
    ask "How old are you?"
attribute member: boolean
    ask "Are you a member?"
attribute bags: integer 0..
    called "number of bags"
    default 0
attribute entry_fee: number
    places 2
    unit "€"
attribute points: integer
    default 1
attribute seat: front_row | at_the_back
goal entry_fee
table fee first
    | age  | member | -> entry_fee | because                  |
    | < 6  | -      | 0            | "At {age} you come free" |
    | -    | yes    | 8 + bags     |                          |
    | -    | -      | 1200 / bags  |                          |
rule loyal
    if member
    then points += 2
rule laden
    if bags > 1
    then points += bags
rule young
    if age < 18
    then seat = front_row
rule old_hand
    if member
    then seat = at_the_back
"""


def told(case, name=None, language=None):
    return kbshell.parse(SHOP).run(case).reasons(name, language)


@pytest.mark.parametrize(
    ("case", "name", "text"),
    [
        (
            {"age": 3},
            None,
            "Entry fee: 0.00 €\n\n"
            "The entry fee is 0.00 €, because the answer to “How old are you?” (3) is less than 6.\n"
            "At 3 you come free.",
        ),
        (
            {"age": 30, "member": True},
            None,
            "Entry fee: 8.00 €\n\n"
            "The entry fee is 8.00 €, which is 8 plus the number of bags (0), "
            "because you answered “yes” to “Are you a member?”\n"
            "It is assumed that the number of bags is 0, because no answer was given.",
        ),
        (
            {"member": True},
            None,
            "Entry fee: unknown\n\nThe entry fee is not known, because there is no answer to “How old are you?”",
        ),
        (
            {"member": True, "bags": 3},
            "points",
            "Points: 6\n\nThe points are 6, made up of: 1 to start with; 3, which is the number of bags (3) "
            "because the number of bags (3) is more than 1; 2 because you answered “yes” to “Are you a member?”",
        ),
    ],
)
def test_the_result_comes_first_and_then_the_answers_that_led_to_it(case, name, text):
    assert str(told(case, name)) == text


@pytest.mark.parametrize(
    ("case", "name", "words"),
    [
        ({"age": 30, "member": False, "bags": 1}, None, "(30) is at least 6 and you answered “no” to “Are you a"),
        ({"age": 30, "member": False}, None, "The entry fee cannot be worked out: division by zero."),
        ({"age": 10, "member": True}, "seat", "the rules disagree: “at the back” because you answered “yes”"),
        ({"age": 30, "member": False}, "seat", "No rule gives the seat in this case"),
        ({"age": 30, "member": Answer(True, 0.1)}, "seat", "(10% sure) to “Are you a member?”, which is too unsure"),
    ],
)
def test_what_is_not_plain_sailing_is_put_in_words_too(case, name, words):
    assert words in " ".join(told(case, name).sentences)


def test_why_not_says_what_it_would_take_and_what_stands_in_the_way():
    result = kbshell.parse(SHOP).run({"age": 30, "member": True})
    assert result.reasons_against("seat", "front_row").sentences == (
        "The seat is “front row” when the answer to “How old are you?” is less than 18.",
        "But the answer to “How old are you?” (30) is at least 18.",
    )


def test_why_not_a_fact_names_the_link_that_is_missing():
    result = kbshell.load("access").run({})
    (sentence,) = result.reasons_against("acts_as", ("dee", "finance")).sentences
    assert sentence.startswith("“Acts as” does not link “dee” to “finance”, because “member” does not link “dee”")


def test_a_question_says_what_it_helps_to_decide():
    assert str(kbshell.parse(SHOP).consult().reasons_for_asking()).startswith(
        "The answer helps to decide whether the entry fee"
    )


def test_numbers_are_written_as_the_language_writes_them():
    case = {"age": 30, "member": False, "bags": 1}
    assert told(case, language="ru").results == ("Entry fee: 1\xa0200,00 €",)
    assert told(case, language="vi").results == ("Entry fee: 1.200,00 €",)
    with pytest.raises(kbshell.KBError, match="no language has the code 'zz'"):
        told(case, language="zz")


def test_a_reason_has_its_places_filled_in_the_proof_too():
    assert "because: At 3 you come free" in str(kbshell.parse(SHOP).run({"age": 3}).how())


def test_a_long_chain_gives_a_short_account():
    steps = "".join(f"attribute a{i}: number\nrule r{i}\n    then a{i} = a{i - 1} + 1\n" for i in range(1, 1500))
    kb = kbshell.parse(f"attribute a0: number\n{steps}goal a1499\n")
    assert len(kb.run({"a0": 0}).reasons().sentences) == 7
    assert kb.run({}).reasons().sentences == ("The a1499 is not known, because the a0 is not known.",)


def test_every_function_has_words():
    assert FUNCTION_WORDS.keys() == FUNCTIONS.keys()


@pytest.mark.parametrize("name", BUNDLED)
def test_the_bundled_bases_give_reasons_with_nothing_of_the_program_in_them(name):
    kb = kbshell.load(name)
    for outcome in run_tests(kb):
        assert not PROGRAMMERS_MARKS.search(str(outcome.result.reasons())), outcome.test.name


def test_any_case_of_any_base_has_reasons_and_none_of_them_stays_in_english():
    for seed in range(150):
        rng = random.Random(seed)
        kb = kbshell.parse(write_model(model := replace(random_model(rng), language="ru")))
        own = " ".join([*model.attribute, "red green blue some text share what is it"])
        for _ in range(3):
            case = {name: Answer(*pair) for name, pair in random_case(model, rng, doubted=0.2).items()}
            result, consultation = kb.run(case), kb.consult(case)
            attribute = rng.choice(model.attributes)
            accounts = [result.reasons(name) for name in model.attribute]
            accounts.append(result.reasons_against(attribute.name, rng.choice(values_of(attribute))))
            accounts += [consultation.reasons_for_asking()] if consultation.next_question() else []
            text = "\n".join(map(str, accounts))
            assert not PROGRAMMERS_MARKS.search(text), (seed, text)
            assert not unmarked_english(text, own), (seed, text)


def test_a_table_gets_a_column_of_reasons(kbshell_cli, tmp_path):
    (tmp_path / "shop.kb").write_text(SHOP, "utf-8")
    (tmp_path / "cases.csv").write_text("age,member,member (certainty)\n3,no,\n30,yes,0.5\nold,yes,\n")
    rows = list(csv.DictReader(kbshell_cli("run", "shop.kb", "cases.csv", "--reasons").stdout.splitlines()))
    assert rows[0]["reasons"] == " ".join(told({"age": 3}).sentences)
    assert "(50% sure)" in rows[1]["reasons"]
    assert "there is no answer to “How old are you?”" in rows[2]["reasons"]


def test_the_command_gives_reasons_in_the_language_asked_for(kbshell_cli):
    case = ["run", "car", "--set", "engine=starts", "signs=none", "--reasons", "--language", "vi"]
    assert "vì bạn đã trả lời “starts”" in kbshell_cli(*case, "--why-not", "fuel").stdout
    assert "vì bạn đã trả lời “starts”" in json.loads(kbshell_cli(*case, "--json").stdout)["reasons"][0]


def test_a_declared_language_reads_what_is_typed_and_writes_what_is_concluded(kbshell_cli, tmp_path):
    text = 'language "vi"\nattribute x: number\nattribute t: text\nrule r\n    then t = "{x}"\n'
    (tmp_path / "x.kb").write_text(text)
    assert kbshell_cli("run", "x.kb", "--set", "x=12.125").stdout == "t = 12.125\n"
    assert kbshell.parse(text).consult({"x": "12.125"}).answers == {"x": 12125}
    assert kbshell.parse(text).run({"x": 12.125})["t"] == "12,125"


ORDER = {
    "customer.tier": "basic",
    "lines": [
        {"sku": "A", "quantity": 2, "price": 600, "extras": []},
        {"sku": "BAT", "quantity": 1, "price": 3, "extras": [{"price": 1}]},
    ],
}


def test_an_aggregate_is_traced_to_its_things():
    reasons = kbshell.load("order").run(ORDER).reasons()
    assert reasons.results[:3] == ("Decision: refuse", "Total: 1,204.00", "Code of notice 1: batteries")
    assert {
        "The sum of the amount of each line is 1,204.00, because the amount of line 1 is 1,200.00 and the amount of "
        "line 2 is 4.00.",
        "The code of notice 1 is “batteries”, because the article of line 2 (“BAT”) starts with “BAT”.",
    } <= set(reasons.sentences)


def test_a_thing_goes_by_its_name_if_it_has_one():
    text = "list pets of pet\nattribute pet.name: text\nattribute pet.age: integer\nattribute young: boolean\n"
    kb = kbshell.parse(f"{text}rule r\n    then young = all(pet.age < 3)\n")
    assert kb.run({"pets": [{"age": 1}, {"name": "Rex", "age": 9}]}).reasons().sentences == (
        "“Young” is false, because the age of Rex (9) is at least 3.",
    )


@pytest.mark.parametrize("name", ["household", "order"])
def test_no_reason_about_lists_stays_in_english(name):
    kb = kbshell.load(name)
    for test in kb.model.tests:
        text = str(kb.run({given.attribute: given.value for given in test.given}).reasons(language="ru"))
        assert not PROGRAMMERS_MARKS.search(text)
        assert not unmarked_english(text, kb.text.lower())


def test_any_case_with_lists_has_reasons_that_show_none_of_the_workings():
    for seed in range(40):
        rng = random.Random(seed)
        kb = kbshell.parse(write_model(random_model_with_lists(rng)))
        consultation = kb.consult(random_nested_case(kb.model, rng, doubted=0.1))
        accounts = [consultation.result.reasons(name) for name in kb.model.attribute]
        accounts += [consultation.reasons_for_asking()] if consultation.next_question() else []
        text = "\n".join(map(str, accounts))
        assert not PROGRAMMERS_MARKS.search(text) and not re.search(r"\[\d|term|fold|position", text), seed


def test_nothing_is_claimed_of_the_least_of_no_facts_or_of_an_incomplete_relation():
    text = "relation bid(price: number)\nattribute cheap: boolean\nrule r\n    then cheap = min(?p where bid(?p)) < 5\n"
    assert "because it is not so that the least of" in str(kbshell.parse(text).run({"bid": []}).reasons())
    assert str(kbshell.parse(text).run({}).reasons_against("bid", (3,))) == "“Bid” is not complete."


def test_a_total_that_is_decided_early_tells_what_it_has_so_far():
    kb = kbshell.parse("""
attribute shaking: number
attribute old: boolean
attribute points: integer
attribute stop: boolean
goal stop
rule shakes if shaking is known and shaking > 5 then points += 4
rule aged if old then points += 1
rule enough if points >= 3 then stop
""")
    assert kb.run({"shaking": 9}).reasons().sentences[-1] == "So far it has: 4 because the shaking (9) is more than 5."
