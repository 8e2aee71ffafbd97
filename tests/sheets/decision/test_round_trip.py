"""Random tables behave alike as text, as an expert's own workbook, as an exported one, and as the file of a `from`."""

import random
from itertools import product

import pytest

import kbshell
from kbshell.authoring.exporting import export
from tests.sheets.workbooks import make_workbook

DECLARED = """
attribute Kg: number
attribute Zone: home | near | "far away"
attribute Urgent: boolean
attribute At: time
"""
CELLS = {
    "Kg": ["< 5", "[5..12)", "(1..12]", ">= 12", "1, 5", "not(5)", "< 2, > 11"],
    "Zone": ["home", 'near, "far away"', "not(home)"],
    "Urgent": ["yes", "no"],
    "At": ["< 07:30", "[07:30..22:00)", ">= 22:00"],
}
POLICIES = {"U": "unique", "F": "first", "C+": "sum", "C#": "count", "C<": "min", "C>": "max", "C": "collect"}
CASES = list(product((1, 5, 12, None), ("home", "far away", None), (True, False), ("07:29", "07:30", "22:00")))


def behaviour(kb):
    return [kb.run(dict(zip(CELLS, case, strict=True)))["Fee"] for case in CASES]


@pytest.mark.parametrize(("letter", "seed"), list(product(POLICIES, range(4))))
def test_one_behaviour_on_every_route(tmp_path, letter, seed):
    rng = random.Random(f"{letter} {seed}")
    fees = ["a", "b", "c"] if letter == "C" else ["1", "2.5", "7", *["Kg * 2"] * (seed % 2)]
    rows = [[rng.choice([*cells, *"-" * len(cells)]) for cells in CELLS.values()] for _ in range(rng.randint(1, 6))]
    rows = [[*row, rng.choice(fees)] for row in rows]
    head = (
        f"{DECLARED}attribute Fee: {'many of a | b | c' if letter == 'C' else 'number'}\ntable Fee {POLICIES[letter]}"
    )
    kb = kbshell.parse(head + "".join(f"\n | {' | '.join(row)} |" for row in [[*CELLS, "-> Fee"], *rows]))

    sheet = [
        [letter, *CELLS, "Fee"],
        [None, "number", "string", "boolean", "time", "string" if letter == "C" else "number"],
        [None, None, "home, near, far away", None, None, "a, b, c" if letter == "C" else ">= 0"],
        *([number, *row] for number, row in enumerate(rows, 1)),
    ]
    imported = kbshell.import_sheet(make_workbook(tmp_path / "own.xlsx", Fees=sheet))
    export(imported, tmp_path / "out.xlsx")
    (tmp_path / "linked.kb").write_text(f'{head} from "out.xlsx"')
    for other in (imported, kbshell.import_sheet(tmp_path / "out.xlsx"), kbshell.load(tmp_path / "linked.kb")):
        assert behaviour(other) == behaviour(kb), kb.text
