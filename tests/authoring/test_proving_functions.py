"""Proofs about texts and the calendar, which the solver learns as it goes."""

import itertools
import random

import pytest

import kbshell
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify

BASE = """
attribute code: text
attribute city: text
attribute colour: red | green | Blue
attribute a: date
attribute b: date
attribute at: datetime
attribute hit: boolean
    default no
rule r if {} then hit
"""


def kinds(condition):
    return [finding.kind for finding in verify(kbshell.parse(BASE.format(condition)).engine.plan)]


@pytest.mark.parametrize(
    "condition",
    [
        'lower(city) = "york" and city != "york"',
        'starts_with(code, "EU") and ends_with(code, "7") and contains(code, "-") and length(code) = 9',
        'lower(code) = "eu1" and starts_with(code, "Eu")',
        'substring(code, 3, 2) = "77" and starts_with(code, "EU")',
        'before(code, "@") = "me" and after(code, "@") = "x.org"',
        "lower(city) = lower(code) and city != code",
        "length(colour) = 4",
        "month(at) = 2 and day(at) = 29 and hour(at) = 23",
        "year(add_days(a, 1)) > year(a) and year(a) = 1600",
    ],
)
def test_a_case_is_found(condition):
    assert kinds(condition) == []


@pytest.mark.parametrize(
    "condition",
    [
        'lower(city) = "New York"',
        'starts_with(code, "EU") and starts_with(code, "US")',
        'starts_with(code, "EU") and not starts_with(lower(code), "e")',
        'starts_with(code, "EU") and length(code) < 2',
        'substring(code, 1, 2) = "EU" and not starts_with(code, "EU")',
        'concat(colour, "!") = "blue!"',
        "month(at) > 12",
        "days(a, add_months(a, 1)) > 31",
        "year(add_days(a, 30)) < year(a)",
        "year(at) < 2020 and date(at) >= 2020-01-01",
    ],
)
def test_that_there_is_no_case_is_proved(condition):
    assert kinds(condition) == ["dead"]


def test_diff_shows_a_text_whose_case_now_counts():
    old, new = (kbshell.parse(BASE.format(f'{city} = "york"')) for city in ("lower(city)", "city"))
    (change,) = compare(old.engine.plan, new.engine.plan)
    assert old.run(change.case)["hit"] and not new.run(change.case)["hit"]


TEXTS = ["".join(letters) for length in range(1, 5) for letters in itertools.product("aAbß", repeat=length)]


def random_test(rng):
    subject = rng.choice(["code", "code", "lower(code)", "upper(code)"])
    part = rng.choice(["a", "A", "b", "ab", "Ab", "ba", "AB", "ß", "SS", "aba", ""])
    test = rng.choice(
        [
            *(f'{search}({subject}, "{part}")' for search in ("starts_with", "ends_with", "contains")),
            f'{subject} = "{part or "b"}"',
            f"length({subject}) {rng.choice('<=>')} {rng.randrange(4)}",
            f'substring({subject}, {rng.choice(["1, 1", "1, 2", "2, 1", "-1", "-2", "2", "-2, 1"])}) = "{part}"',
            f'{rng.choice(["before", "after"])}({subject}, "{rng.choice(["a", "B", ""])}") = "{part}"',
        ]
    )
    return f"not {test}" if rng.random() < 0.3 else test


def check_texts(rng):
    condition = " and ".join(random_test(rng) for _ in range(rng.randint(2, 3)))
    kb, found = kbshell.parse(BASE.format(condition)), kinds(condition)
    if any(kb.run({"code": text})["hit"] for text in TEXTS):
        assert "dead" not in found, condition
    return "undecided" not in found


def test_no_law_of_texts_rules_out_a_real_one():
    assert sum(check_texts(random.Random(seed)) for seed in range(40)) >= 30
