import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbshell.diagnostics import KBError
from kbshell.language.analysis import Analyser, analyse
from kbshell.language.loader import parse_model
from kbshell.language.writer import write_model
from tests.language.awkward import EVERYTHING, mangled

DECLARATIONS = """\
attribute age: integer 0..120
attribute colour: red | green | flag
attribute signs: many of smoke | leak
attribute flag: boolean
attribute out: boolean
attribute name: text
attribute born: date
relation parent(elder, child)
relation weighs(piece, kilos: number)
relation lone(who)
"""

# The text, what the carets stand under, and part of the message.
CONDITIONS = [
    ("agee > 180", "agee", "did you mean 'age'"),
    ("colour = gren", "gren", "did you mean 'green'"),
    ("colour = purple", "purple", "it can be 'red', 'green' or 'flag'"),
    ("colour = flag", "flag", "both a value of 'colour' and an attribute"),
    ("colour = unknown", "unknown", "write 'is unknown'"),
    ("colour < red", "colour", "only numbers, dates and times have an order"),
    ("colour in warm", "warm", "no group 'warm' of 'colour'"),
    ("colour", "colour", "cannot stand alone"),
    ('age = "3"', '"3"', "leave out the quotes"),
    ("age = name", "name", "'name' is text, but 'age' is a whole number"),
    ("age in 5..1", "age in 5..1", "lower end first"),
    ("age + 1", "age + 1", "a condition is needed"),
    ("age > 1e999", "1e999", "too large"),
    ("name = 3", "3", "double quotes"),
    ("born > 2021-02-29", "2021-02-29", "no such date"),
    ("signs = smoke", "signs", "'has VALUE'"),
    ("colour has red", "colour", "'has' is for a 'many of'"),
    ("age is nown", "nown", "did you mean 'known'"),
    ("at least 3 of (flag, flag)", "3", "from 1 to"),
    ("sqr(age) > 1", "sqr", "did you mean 'sqrt'"),
    ("round(1, 2, 3) > 1", "round(1, 2, 3)", "round(x, places)"),
    ("probability(colour = red) > 0", "colour = red", "no hypothesis"),
    ("name = “Ann”", "“Ann”", "curly quote"),
    ('name = "Ann', '"Ann', "closing quote"),
    (r'name = "C:\data"', r'"C:\data"', "for a backslash"),
    ("age == 3", "==", "write '=' instead"),
    ("age ≥ 3", "≥", "write '>=' instead"),
    ("age > 0,5", ",", "with a point"),
    ("1 < age < 3", "<", "cannot be chained"),
    ("(flag or flag", "(", "never closed"),
    ("flag)", ")", "closes nothing"),
    ("flag and", "then", "missing between 'and' and 'then'"),
    ("fl\u200bag", "fl\u200bag", "U+200B"),
    ("parent(ann)", "parent(ann)", "has 2 columns (elder, child), not 1"),
    ("parnt(ann, bob)", "parnt", "did you mean 'parent'"),
    ("weighs(rim, heavy)", "heavy", "column 'kilos' of 'weighs' is a number"),
    ("weighs(?x, ?x)", "?x", "?x is text, but column 'kilos'"),
    ("not lone(?x)", "?x", "nothing gives ?x a value"),
    ("(weighs(_, ?k) or flag) and ?k > 1", "?k", "nothing gives ?k a value"),
    ("?n = count(weighs(_, ?n))", "?n", "nothing gives ?n a value"),
    ("sum(?k where lone(_)) > 1", "?k", "nothing gives ?k a value"),
    ("count(flag) > 1", "flag", "needs a pattern"),
]
STATEMENTS = [
    *((f"rule r\n    if {text}\n    then out", under, words) for text, under, words in CONDITIONS),
    ("atribute size: number\ngoal size", "atribute", "did you mean 'attribute'"),
    ("attribute size: numbr\nfact size = 1", "numbr", "did you mean 'number'"),
    ("attribute size: int", "int", "did you mean 'integer'"),
    ("attribute wine: Pinot-Noir | Merlot\nfact wine = Merlot", "Pinot-Noir", "double quotes"),
    ("attribute size: a | b | a", "a", "listed twice"),
    ("attribute age: text", "age", "already declared on line 1"),
    ("relation age(x)", "age", "already declared on line 1"),
    ("attribute n: number 0..5\n    default 6", "6", "at most 5"),
    ('attribute n: text\n    ask "Hello {nam}?"', '"Hello {nam}?"', "did you mean 'name'"),
    ("group g of colour: red | blue", "blue", "not a value of 'colour'"),
    ("group g of colour: red | g", "g", "contains itself"),
    ("goal colur", "colur", "did you mean 'colour'"),
    ("fact age = 1.5", "1.5", "whole number"),
    ("fact age = 1\nfact age = 2", "age", "already has a fact"),
    ("fact lone(?x)", "?x", "plain value"),
    ("rule r\n    then age = 121", "121", "at most 120"),
    ("rule r\n    then age = age + 1", "age + 1", "age += "),
    ("rule r\n    then age = 1\nrule s\n    then age += 1", "age += 1", "not both"),
    ("rule r\n    then out certainty 0", "0", "above 0"),
    ("rule r\n    then out and flag", "and", "with a comma"),
    ("rule r\n    then lone(_)", "_", "every column"),
    ("rule r\n    if parent(?item, _)\n    then lone(?itme)", "?itme", "did you mean '?item'"),
    ("rule r\n    if flag", "r", "needs a 'then'"),
    ("rule r\n    if flag\n    than out", "than", "did you mean 'then'"),
    ("rule r\nthen out", "then", "indent this line"),
    ("rule r\n    then out\n  attribute n: text\ngoal n", "attribute", "first column"),
    ("rule r then out\nrule r then out", "r", "already declared on line 11"),
    ("hypothesis out\n    prior 1.2", "1.2", "from 0 to 1"),
    ("hypothesis out\n    (flag, 0.5, 0.1)", "out", "prior 0.1"),
    ("hypothesis out\n    prior 0.1 (flag, 0.5)", ")", "three parts"),
    ('fact age = 1\ntest "t"\n    given age = 2', "age = 2", "fixed by the fact on line 11"),
    ('test "t"\n    given age = 200', "200", "at most 120"),
    ('rule share then out\ntest "t"\n    expect problem in shre', "shre", "did you mean 'share'"),
    ("rule r if out is unknown then flag\nrule s if flag then out", "out", "flag -> out -> flag"),
    ("rule r if not out is known then out", "out", "out -> out"),
    ("rule r if certainty(out) > 0 then out", "out", "'certainty'"),
    ("hypothesis out prior 0.5 (probability(out) > 0.1, 1, 0)", "out", "'probability'"),
    ('attribute q: boolean ask "?" if out is unknown\nrule r if q then out', "out", "q -> out -> q"),
    ("rule r if parent(?x, _) and not lone(?x) then lone(?x)", "lone", "lone -> lone"),
    ("rule r if count(lone(_)) > 1 then out\nrule s if out then lone(a)", "lone", "out -> lone -> out"),
]


@pytest.mark.parametrize(("text", "under", "words"), STATEMENTS)
def test_one_mistake_gives_one_error_at_its_place(text, under, words):
    [error] = analyse(DECLARATIONS + text).diagnostics
    assert words in error.message
    assert error.source_line[error.place.column - 1 :][: error.place.length] == under
    assert error.source_line == (DECLARATIONS + text).split("\n")[error.place.line - 1]


@pytest.mark.parametrize(
    "text",
    [
        "rule r if out is known then flag\nrule s if not flag then out",
        "rule r if not signs has smoke and certainty(signs has smoke) < 1 then signs has leak",
        "rule r if parent(?x, _) and not lone(?x) then next lone(?x)",
        "rule r if ?b > 1 and ?b = ?a + 1 and weighs(_, ?a) then out",
        "rule r if lone(?x) or parent(?x, _) then parent(?x, ann)",
        "rule r if lone(?x) and ?x = colour then out",
        "rule r if max(?v where weighs(_, ?v)) > count(parent(?v, ?v)) then out",
        "rule r if parent(?_any, bob) then out",
        'rule r then age = 1\ntest "t" given age = 2',
    ],
)
def test_what_looks_wrong_and_is_not(text):
    assert analyse(DECLARATIONS + text).diagnostics == []


def test_a_variable_used_once_is_a_warning():
    analysis = analyse(f"{DECLARATIONS}rule r if parent(?a, ?b) then lone(?a)")
    [warning] = analysis.diagnostics
    assert (warning.severity, warning.code) == ("warning", "single-use-variable")
    assert "?b" in warning.message
    assert analysis.model.rules


def test_a_word_in_a_pattern_that_names_an_attribute_is_a_warning():
    start = "attribute drug: text\nrelation banned(name: text)\nattribute stop: boolean\n"
    [warning] = analyse(f"{start}rule r if banned(drug) then stop").diagnostics
    assert (warning.severity, warning.code) == ("warning", "bare-attribute")
    for meant in ("`drug`", '"drug"'):
        assert analyse(f"{start}rule r if banned({meant}) then stop").diagnostics == []


def test_all_mistakes_come_at_once_in_order():
    text = "attribute age: number\nrule r\n    if agee > 1 or age = x\n    then y certainty 1\nrule (\ngoal z\n"
    with pytest.raises(KBError) as raised:
        parse_model(text, "k.kb")
    assert [(d.place.line, d.place.column) for d in raised.value.diagnostics] == [
        (3, 8),
        (3, 26),
        (4, 10),
        (5, 6),
        (6, 6),
    ]
    assert str(raised.value).startswith(
        "k.kb:3:8: there is no attribute 'agee'; did you mean 'age'?\n        if agee > 1 or age = x\n           ^^^^\n"
    )


def test_thousands_of_mistakes_are_all_reported():
    text = "".join(f"attribute a{n}: boolean\nrule r{n} if wrong{n} then a{n}\n" for n in range(3000))
    assert len(analyse(text).errors) == 3000


@settings(max_examples=300)
@given(mangled(EVERYTHING) | st.text())
def test_mangled_text_gives_diagnostics_or_a_sound_model(text):
    analysis = analyse(text)
    for diagnostic in analysis.diagnostics:
        assert 1 <= diagnostic.place.column <= len(diagnostic.source_line)
        assert "\n" not in diagnostic.message
    if analysis.model is not None:
        assert parse_model(write_model(analysis.model)) == analysis.model


@given(st.lists(mangled(EVERYTHING) | st.just(EVERYTHING) | st.just(f"\n{EVERYTHING}"), min_size=2, max_size=4))
def test_analysing_after_an_edit_is_the_same_as_afresh(editions):
    analyser = Analyser()
    for text in editions:
        again, afresh = analyser.analyse(text, "k.kb"), analyse(text, "k.kb")
        assert again.diagnostics == afresh.diagnostics
        assert again.model == afresh.model
        assert not again.model or [r.place for r in again.model.rules] == [r.place for r in afresh.model.rules]


@pytest.mark.parametrize("text", ["attribute age integer", "attribute colour = red | green"])
def test_a_missing_colon_is_named(text):
    with pytest.raises(KBError, match="a colon goes after the name"):
        parse_model(text)
