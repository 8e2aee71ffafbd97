import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.language.formatter import format_text
from kbshell.language.layout import WIDTH
from kbshell.language.loader import parse_model
from kbshell.language.writer import write_model, write_name, write_statement, write_value
from tests.language.awkward import EVERYTHING, WORDS, respell, strings_in, texts
from tests.random_bases import models

MODEL = parse_model(EVERYTHING)
STRINGS = strings_in(MODEL)


def check_round_trip(model):
    text = write_model(model)
    assert parse_model(text) == model
    assert format_text(text) == text


def test_every_construct_is_written_as_it_was_read():
    assert write_model(MODEL) == EVERYTHING


@given(models())
def test_random_models_read_back(model):
    check_round_trip(model)


@settings(max_examples=60)
@given(st.lists(texts.filter(bool), min_size=len(STRINGS), max_size=len(STRINGS), unique=True))
def test_any_text_can_be_a_name_or_a_value(spellings):
    check_round_trip(respell(MODEL, dict(zip(STRINGS, spellings, strict=True)).get))


@pytest.mark.parametrize("word", WORDS)
def test_one_word_can_be_an_attribute_a_value_a_group_and_a_rule(word):
    shared = {"size": word, "red": word, "warm": word, "second": word, "ann": word, "someone": word, "smoke": word}
    check_round_trip(respell(MODEL, lambda text: shared.get(text, f"{text}_")))


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**30), 10**30))
def test_numbers_read_back_exactly(number):
    assert parse_model(f"attribute x: number\nfact x = {write_value(number)}").facts[0].value == number


def test_a_number_that_is_not_finite_is_refused():
    with pytest.raises(KBError, match="inf"):
        write_value(float("inf"))


def test_quotes_appear_only_where_needed():
    assert [write_name(name) for name in ("риск", "a b", "not", "2")] == ["риск", "`a b`", "`not`", "`2`"]
    assert [write_value(value) for value in ("red", "2", 2.0, True, "a\n")] == ["red", '"2"', "2", "yes", r'"a\n"']
    assert (write_value("size"), write_value("size", model=MODEL)) == ("size", '"size"')


def test_long_lines_break_at_the_loosest_joint():
    tests = [m.Compare(m.Ref(f"measurement_{number}"), ">", m.Constant(number)) for number in range(8)]
    rule = m.Rule("r", m.Or((m.And(tuple(tests[:6])), m.And(tuple(tests[6:])))), (m.Assign("x", m.Constant(True)),))
    assert write_statement(rule).split("\n") == [
        "rule r",
        "    if measurement_0 > 0 and measurement_1 > 1 and measurement_2 > 2 and measurement_3 > 3",
        "            and measurement_4 > 4 and measurement_5 > 5",
        "        or measurement_6 > 6 and measurement_7 > 7",
        "    then x",
    ]


def test_value_lists_and_triples_fit_the_width():
    values = tuple(f"value_{number}" for number in range(200))
    triples = tuple(m.Triple(m.InValues(m.Ref("x"), values[:size]), 0.5, 0.25) for size in (1, 2, 3, 40, 1, 1))
    attributes = m.Attribute("x", m.Kind.CHOICE, values), m.Attribute("h", m.Kind.BOOLEAN)
    model = m.Model(attributes=attributes, hypotheses=(m.Hypothesis("h", True, 0.5, triples),))
    assert max(map(len, write_model(model).split("\n"))) <= WIDTH
    check_round_trip(model)
