"""A good table, disturbed as people disturb tables, behaves as before or is refused."""

import random
from itertools import product

import pytest

from kbshell import KBError, import_sheet

CASES = list(product((1, 5, 12, 30), ("home", "near", "far"), (True, False)))
TESTS = {
    "Kg": {"< 5": lambda kg: kg < 5, "[5..12]": lambda kg: 5 <= kg <= 12, "over 12": lambda kg: kg > 12},
    "Zone": {"home": "home".__eq__, "near, far": "home".__ne__, "not(far)": "far".__ne__},
    "Urgent": {"yes": bool, "no": False.__eq__},
}


def good_table(rng):
    """Its rows, and for each case what the first matching rule concludes."""
    names = rng.sample(list(TESTS), 3)
    rules = [[rng.choice([*TESTS[name], "-"]) for name in names] for _ in range(rng.randint(2, 6))]
    rules[0][names.index("Kg")] = "< 5"
    rules.append(["-"] * 3)
    words = rng.random() < 0.5
    fees = [f"plan {letter}" if words else at * 10 for at, letter in enumerate("abcdefg"[: len(rules)], 1)]

    def fee(case):
        answers = dict(zip(TESTS, case, strict=True))
        fits = (all(TESTS[n].get(c, lambda _: True)(answers[n]) for n, c in zip(names, r, strict=True)) for r in rules)
        return fees[list(fits).index(True)]

    rows = [[str(at), *rule, str(fees[at - 1])] for at, rule in enumerate(rules, 1)]
    return [["F", *names, "Fee"], *rows], list(map(fee, CASES))


def captions(rng, rows):
    inputs = rng.choice([["Input"] * 3, ["When", "And", "And"], ["Conditions", "", ""]])
    return [["", *inputs, "Output"][-len(rows[0]) :], *rows]


def types(rng, rows):
    kinds = {"Kg": "number", "Zone": "string", "Urgent": "boolean", "Fee": "Any"}
    return [rows[0], [kinds.get(name, "") for name in rows[0]], *rows[1:]]


def transposition(rng, rows):
    return [list(cells) for cells in zip(*rows, strict=True)]


def empty_row(rng, rows):
    at = rng.randrange(1, len(rows))
    return [*rows[:at], [], *rows[at:]]


def note_row(rng, rows):
    at = rng.randrange(len(rows) + 1)
    return [*rows[:at], [""] * rng.randrange(6) + [rng.choice(["Checked in May", "draft", "42"])], *rows[at:]]


def foreign_cell(rng, rows):
    at, width = rng.randrange(len(rows)), max(map(len, rows)) + rng.randrange(3)
    line = [*rows[at], *[""] * (width - len(rows[at])), rng.choice(["see note", "42", "> 7", "TODO"])]
    return [*rows[:at], line, *rows[at + 1 :]]


def second_table(rng, rows):
    other = rng.choice(
        [
            [["Who", "Phone"], ["Ann", "5501"], ["Bob", "5502"]],
            [["U", "Age", "Band"], ["1", "< 18", "young"], ["2", ">= 18", "old"]],
            [["Kg", "Zone", "Urgent", "Fee"], ["3", "home", "yes", "77"], ["9", "far", "no", "88"]],
            [["< 3", "1"], [">= 3", "2"]],
        ]
    )
    if rng.random() < 0.6:
        return rng.choice([[*rows, [], *other], [*other, [], *rows]])
    width = max(map(len, rows)) + 1
    return [[*row, *[""] * (width - len(row)), *(other[at] if at < len(other) else [])] for at, row in enumerate(rows)]


def margins(rng, rows):
    return [["", "Postage"], [], *(["", *row] for row in rows)]


DISTURBANCES = (types, captions, transposition, empty_row, note_row, foreign_cell, second_table, margins)


def behaviour(path, rows):
    """None for a refusal."""
    width = max(map(len, rows))
    path.write_text("\n".join(";".join([*row, *[""] * (width - len(row))]) for row in rows))
    try:
        kb = import_sheet(path)
    except KBError:
        return None
    cases = ({name: answer for name, answer in zip(TESTS, case, strict=True) if name in kb.inputs} for case in CASES)
    return [kb.run(case)["Fee"] for case in cases]


@pytest.mark.parametrize("has_policy", [True, False])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_same_behaviour_or_a_refusal(tmp_path, count, has_policy):
    read = 0
    for seed in range(80):
        rng = random.Random(f"{count} {seed}")
        rows, expected = good_table(rng)
        assert behaviour(tmp_path / "t.csv", rows) == expected
        if not has_policy:
            rows = [row[1:] for row in rows]
            if (expected := behaviour(tmp_path / "t.csv", rows)) is None:
                continue
        for disturb in sorted(rng.sample(DISTURBANCES, count), key=DISTURBANCES.index):
            rows = disturb(rng, rows)
        found = behaviour(tmp_path / "t.csv", rows)
        assert found in (None, expected), rows
        read += found is not None
    assert read > 40
