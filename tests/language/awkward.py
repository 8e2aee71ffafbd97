"""Strategies for text that is hard to write down, and a base that uses all of the language."""

import dataclasses
from unicodedata import normalize

from hypothesis import strategies as st

from kbshell.language.tokens import CLAUSE_KEYWORDS, STATEMENT_KEYWORDS

WORDS = (
    *STATEMENT_KEYWORDS, *CLAUSE_KEYWORDS, "and", "or", "not", "in", "is", "has", "of", "at", "least", "many", "one",
    "next", "conflict", "on", "problem", "certainty", "covers", "steps", "where", "from", "known", "unknown", "empty",
    "yes", "no", "true", "false", "number", "text", "date", "count", "min", "_", "", " ", "2", "-1", "1e5", "5more",
    "2020-01-01", "O'Neil", 'a "b"', "`", "\\", "a\nb", "{x}", "}}", "#", "?x", "बुखार", "Kích thước", "\u2028", "WORD",
)  # fmt: skip
texts = st.one_of(st.sampled_from(WORDS), st.text(max_size=6)).map(lambda text: normalize("NFC", text))

EVERYTHING = """\
title "All"

attribute colour: red | green | blue
    ask "Which {size}, {{really}}?" if size > 1
    help "Look"
    cost 2.5
    label red "Scarlet"
    default green
attribute shade: red | green
attribute size: number -1.5..1e+20
attribute least: integer 0..
attribute most: integer ..9
attribute signs: many of smoke | leak
    default (smoke, leak)
attribute born: date
attribute name: text
    default "nobody"
attribute note: text
attribute sole: "only"
attribute flag: boolean
attribute other: boolean
attribute score: integer
attribute guess: up | down
group warm of colour: red | green
relation edge(source, end, weight: number) from "edges"
relation seen(node, day: date, sure: boolean)
relation cell(place: integer)

goal score, cell

fact least = 3
fact seen(ann, 2020-02-29, yes)

rule first
    if (colour in warm or colour = shade) and not signs is empty and size in -1..(least + 1)
    then flag certainty 0.5, not other, score += 2, note = "Dear {name} }}"
    priority -3
    because "Why"
    learned id3 covers 1 of 2

rule second
    if at least 2 of (signs has smoke, born < 2008-03-01, name is known, colour in (red, blue))
    then most = round(-(size - 1) ^ 2 / (-2) ^ -least, 1) - (1 - years(born, born)), shade = colour

rule third
    if edge(?a, `name`, ?w) and not seen(?a, _, no) and ?n = count(edge(?a, ann, _)) + ?w
    then cell(?n), next cell(?n + 1)

rule fourth
    if sum(?w * 2 where edge(_, _, ?w)) > certainty(flag or other) * probability(guess = up)
    then note = "plain {{"

hypothesis guess = up
    prior 1e-06
    (flag = yes, 0.25, 1) (name != "someone", 0, 0.5)
    learned bayes covers 0 of 0

test "case"
    given size = 2 certainty 0.5, signs = (), flag = no
    given cell(-1)
    after 1 step
    expect conflict on flag
    expect problem in second
    expect cell(0) and name is unknown
"""


def strings_in(thing):
    """Every name and text of a model, but no operator or function."""
    found = {}
    respell(thing, lambda text: found.setdefault(text, text))
    return list(found)


def respell(thing, spell):
    if isinstance(thing, str):
        return spell(thing)
    if isinstance(thing, tuple | frozenset):
        return type(thing)(respell(part, spell) for part in thing)
    if not dataclasses.is_dataclass(thing) or type(thing).__name__ == "Variable":
        return thing
    fixed = ("comparator", "operators", "function", "policy", "place")
    fixed += ("name",) * (type(thing).__name__ == "Function")
    names = [field.name for field in dataclasses.fields(thing) if field.name not in fixed]
    return dataclasses.replace(thing, **{name: respell(getattr(thing, name), spell) for name in names})


@st.composite
def mangled(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        words = text.split(" ")
        index = draw(st.integers(0, len(words) - 1))
        junk = st.sampled_from((*words, *WORDS, *'()|,:=<+-^\n\t\r"', "..", "1e999", "9" * 5000, "?y"))
        words[index : index + draw(st.integers(0, 2))] = draw(st.lists(junk | st.text(max_size=2), max_size=2))
        text = " ".join(words)
    return text
