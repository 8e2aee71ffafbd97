"""Proofs about tables: the geometry that long ones get, held to trying every input, and what the reports say."""

import random
from unittest.mock import patch

import pytest

import kbshell
from kbshell.authoring.proving import grids, sampling
from tests.authoring import test_proving as proving

HEAD = """
attribute n: integer -2..5
attribute colour: red | green | blue
attribute flag: boolean
{asked}
attribute size: integer
attribute fee: integer {limits}
{default}
attribute extra: integer
attribute dear: boolean
    default no
goal fee, dear
table sizes first
    | n    | -> size |
    | < 1  | 1       |
    | {upto} | 2       |
rule costly if fee > 1 then dear
"""
NUMBERS = ["-", "-", "< 1", ">= 1", "[0..2]", "(1..4)", "2", "0, 3", "not(1, 2)", "> 7"]
CELLS = {
    "n": NUMBERS,
    "size": ["-", "1", "2", "!= 1", "? is unknown"],
    "n * 2": NUMBERS,
    "4 / n": NUMBERS,
    "colour": ["-", "red", "green, blue", "not(green)", "blue"],
    "upper(colour)": ["-", '"RED"', '"red"', 'starts_with(?, "GR")', 'not("BLUE")', 'contains(?, "E")'],
    "flag": ["-", "yes", "no"],
    "n > size": ["-", "yes", "no"],
}


def random_table(rng):
    policy = rng.choice(["unique", "first", "first", "first", "max", "sum"])
    headings = rng.sample(sorted(CELLS), rng.randint(1, 3))
    outputs = ["fee", "extra"][: 1 + (policy in ("unique", "first") and rng.random() < 0.3)]
    values = ["1", "2", "3", *["-"] * (rng.random() < 0.3), *["n", "6 / n"] * (policy != "max" and rng.random() < 0.3)]
    rows = [
        [*(rng.choice(CELLS[heading]) for heading in headings), *(rng.choice(values) for _ in outputs)]
        for _ in range(rng.randint(1, 6))
    ]
    rows[0][len(headings) :] = ["2"] * len(outputs)
    text = HEAD.format(
        asked=rng.choice(["", "", '    ask "Is it?" if n > 0']),
        limits=rng.choice(["", "0..5"]),
        default=rng.choice(["", "    default 1"]),
        upto=rng.choice(["-", "< 4"]),
    )
    text += f"table t {policy}\n"
    text += "".join(f"    | {' | '.join(row)} |\n" for row in [[*headings, *(f"-> {name}" for name in outputs)], *rows])
    if policy != "sum" and rng.random() < 0.4:
        text += f"rule rival if colour = red and n > 2 then fee = 2\n    priority {rng.choice([0, 0, 1])}\n"
    return kbshell.parse(text).model


def as_if_long(check, rng):
    """With one sample, so that the samples settle next to nothing."""
    with patch.object(grids, "FEWEST_LONG", 1), patch.object(sampling, "_SAMPLES", 1):
        return check(rng)


def check_table(rng):
    assert proving.agrees_with_every_input(random_table(rng), rng.random() < 0.25)


def check_edited_table(rng):
    model = random_table(rng)
    assert proving.differences_agree(model, proving.with_a_row_edited(model, rng), rng.random() < 0.25)


@pytest.mark.parametrize("check", [check_table, check_edited_table, proving.check_verify, proving.check_compare])
def test_the_geometry_agrees_with_trying_every_input(check):
    for seed in range(12):
        as_if_long(check, random.Random(seed))


@pytest.mark.parametrize("check", [check_table, check_edited_table])
def test_short_tables_agree_with_trying_every_input(check):
    for seed in range(12, 20):
        check(random.Random(seed))
