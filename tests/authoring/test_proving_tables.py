"""Proofs about tables: the geometry that long ones get, held to trying every input, and what the reports say."""

import json
import random
from pathlib import Path
from unittest.mock import patch

import pytest

import kbshell
from kbshell.authoring.proving import grids, sampling
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify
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
    is_decided = proving.differences_agree(model, proving.with_a_row_edited(model, rng), rng.random() < 0.25)
    # The bounds of a total are left free while a formula is among its open rows.
    assert is_decided or model.tables[-1].policy == "sum"


@pytest.mark.parametrize("check", [check_table, check_edited_table, proving.check_verify, proving.check_compare])
def test_the_geometry_agrees_with_trying_every_input(check):
    for seed in range(12):
        as_if_long(check, random.Random(seed))


@pytest.mark.parametrize("check", [check_table, check_edited_table])
def test_short_tables_agree_with_trying_every_input(check):
    for seed in range(12, 20):
        check(random.Random(seed))


def table(policy, heading, rows, name="t"):
    return f"\ntable {name} {policy}\n" + "".join(f"    | {row} |\n" for row in (heading, *rows))


def tariff(policy, **cells):
    """Row 10 * zone + band + 1 is on that line plus 5. `r7="x"` gives row 7 the cells x after its zone."""
    rows = [(zone, f"[{10 * band}..{10 * band + 10}) | {zone * 10 + band}") for zone in range(20) for band in range(10)]
    rows = [f"z{zone} | {cells.get(f'r{number}', rest)}" for number, (zone, rest) in enumerate(rows, 1)]
    head = f"attribute zone: {' | '.join(f'z{zone}' for zone in range(20))}\nattribute weight: number 0..99\n"
    return head + "attribute price: number" + table(policy, "zone | weight | -> price", rows)


def plan(text):
    return kbshell.parse(text).engine.plan


def said(text):
    return [(finding.kind, finding.message) for finding in verify(plan(text))]


def test_a_long_table_without_a_slip_is_proved():
    assert said(tariff("unique")) == said(tariff("first")) == []


def test_slips_are_named_at_their_rows(kbshell_cli):
    Path("t.kb").write_text(tariff("unique", r95="[40..50] | 7", r152="[10..19.5) | 7"))
    conflict, gap = json.loads(kbshell_cli("verify", "t.kb", "--json").stdout)["findings"]
    assert (conflict["rules"], conflict["case"]) == (["t row 95", "t row 96"], {"zone": "z9", "weight": 50})
    assert (gap["rules"], gap["case"]) == (["t row 152", "t row 153"], {"zone": "z15", "weight": 19.5})
    assert kbshell_cli("verify", "t.kb").stdout.splitlines()[::2] == [
        "t.kb:100:5: conflict: price: t rows 95, 96 give 7 and 95",
        "t.kb:157:5: gap: price gets no value from table t, next to rows 152, 153",
    ]


def test_a_row_that_several_earlier_ones_cover_is_dead():
    text = tariff("first") + "    | z3, z4 | [5..25] | 1 |\n"
    assert said(text) == [("dead", "t row 201 never decides: whenever it fires, something else prevails")]


def test_many_slips_make_a_short_report():
    findings = verify(plan(tariff("unique").replace("0) |", "1) |")))
    assert [finding.kind for finding in findings] == ["conflict"] * 11
    assert findings[-1].message.startswith("at least 90 more for price, in t rows 12-")


def test_the_gaps_of_a_table_are_listed_for_only_one_of_its_conclusions():
    head = "attribute n: integer 0..9\nattribute a: integer\nattribute b: integer"
    findings = verify(plan(head + table("unique", "n | -> a | -> b", ["1..3 | 1 | 1", "5..8 | 2 | 2"])))
    assert [(finding.attribute, finding.case["n"]) for finding in findings] == [("a", 0), ("a", 4), ("a", 9), ("b", 0)]


def test_what_reads_a_long_table_is_proved_from_its_rows():
    text = tariff("unique") + "attribute odd: boolean\n    default no\nrule r if {} then odd"
    assert said(text.format("price = 137 and weight > 79")) == []
    assert said(text.format("price = 137 and weight > 80")) == [("dead", "rule r never fires")]


def test_a_gap_that_no_case_can_reach_is_none():
    rows = [f"{hour} | {band} | {hour}" for hour in range(24) for band in ("< 30", "30..59")]
    text = "attribute at: datetime\nattribute fee: number" + table("unique", "hour(at) | minute(at) | -> fee", rows)
    assert said(text) == []
    (gap,) = verify(plan(text.replace("| 17 | 30..59", "| 17 | 30..58")))
    assert (gap.case["at"].hour, gap.case["at"].minute) == (17, 59)


def test_a_fault_in_one_of_many_formulas_is_found():
    (fault,) = verify(plan(tariff("first", r31="[0..10) | 1 / weight", r42="[0..20) | 1 / weight")))
    assert (fault.kind, fault.rules, fault.case) == ("fault", ("t row 31",), {"zone": "z3", "weight": 0})


def test_diff_of_long_tables():
    old = plan(tariff("first"))
    (change,) = compare(old, plan(tariff("first", r95="[40..50] | 94")))
    assert (change.case, change.rules) == ({"zone": "z9", "weight": 50}, ("t row 95",))
    assert compare(old, plan(tariff("first", r95="[30..50) | 94"))) == []
    assert compare(old, plan(tariff("unique"))) == []


FEES = "attribute age: integer 0..99\nattribute fee: number\n    default 9\n"


def test_a_row_is_judged_by_what_the_table_concludes():
    rows = ["< 6 | -", "< 18 | 5", "< 10 | 4", "< 30 | 7", "< 40 | 7", "< 50 | -"]
    findings = verify(plan(FEES + table("first", "age | -> fee", rows)))
    assert [(f.kind, f.attribute, *f.rules) for f in findings] == [
        ("dead", "fee", "t row 3"),
        ("redundant", "fee", "t row 4"),
        ("redundant", "fee", "t row 6"),
    ]


def test_a_row_of_a_computed_extreme_is_needed_only_if_it_can_be_the_best():
    rows = ["- | age", "> 50 | 100 - age", "> 60 | age + 1", "> 100 | 0"]
    findings = verify(plan(FEES + table("min", "age | -> fee", rows)))
    assert [(f.kind, f.attribute, *f.rules) for f in findings] == [
        ("redundant", "fee", "t row 3"),
        ("dead", "fee", "t row 4"),
    ]


def test_coverage_and_graphs_speak_of_the_table_alone(kbshell_cli):
    rows = ["< 6 | -", "< 18 | 5", "< 30 | 6", "< 40 | 7", "- | 8"]
    Path("t.kb").write_text(FEES + table("first", "age | -> fee", rows) + 'test "a"\n given age = 9\n expect fee = 5')
    assert kbshell_cli("test", "t.kb").stdout.splitlines() == [
        "t.kb: 1 passed, 0 failed; 1 of 5 rows reached",
        "    not reached: t rows 1, 3-5",
    ]
    picture = kbshell_cli("graph", "t.kb", "--rules").stdout
    assert "row of" not in picture and picture.count("-->") == 2
