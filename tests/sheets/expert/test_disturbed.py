"""A good sheet that someone has disturbed gives the same probabilities, or is refused."""

import random

import pytest

import kbshell
from tests.sheets.expert.layouts import LAYOUTS, random_sample, transposed
from tests.sheets.importing.sketches import knowledge
from tests.sheets.workbooks import make_workbook

SEEDS = 20


def caption_row(rng, rows, layout):
    at = rng.randint(0, len(rows))
    return [
        *rows[:at],
        [*[None] * rng.randint(0, 4), rng.choice(["Common signs", "Раздел Б", "to be checked"])],
        *rows[at:],
    ]


def foreign_cell(rng, rows, layout):
    """No figure is put inside the table, and no word under a list's outcome: those would be the expert's own."""
    rows = transposed(transposed(rows))
    row, column = rng.randint(0, len(rows) + 2), rng.randint(0, len(rows[0]) + 2)
    inside = row < len(rows) and column < len(rows[0])
    foreign = rng.choice(["see Ann", "n.b.", 2024, *([] if inside else [0.5, 1, "(1, 0.5, 0.5)"])])
    rows = [[*cells, None, None, None] for cells in (*rows, *[[None] * len(rows[0])] * 3)]
    if is_figure(rows[row][column]) or (rows[row][column] is None and not (inside and layout == "list")):
        rows[row][column] = foreign
    return rows


def is_figure(cell):
    return isinstance(cell, float) or str(cell).startswith(("(", "[", "0,"))


def second_table(rng, rows, layout):
    other = rng.choice(
        [
            [["Name", "Desk", "Phone"], ["Ann", 12, 5501], ["Bob", 14, 5502]],
            [["Region", "Spring", "Autumn", "Winter"], ["North", 0.2, 0.3, 0.5], ["South", 0.1, 0.6, 0.4]],
            [["Cut-off", 0.7], ["Weight", 0.4], ["Slack", 0.1]],
            [[round(1 - cell, 2) if isinstance(cell, float) else cell for cell in cells] for cells in rows],
        ]
    )
    turn = rng.choice([transposed, list])
    first, second = rng.sample([turn(rows), turn(other)], 2)
    return turn([*first, *[[]] * rng.randint(1, 2), *second])


def transposition(rng, rows, layout):
    return transposed(rows)


@pytest.mark.parametrize("disturb", [caption_row, foreign_cell, second_table, transposition])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_probabilities_or_a_refusal(tmp_path, layout, disturb):
    read = 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        sample = random_sample(rng, layout)
        sheets = sample.sheets | {"Data": disturb(rng, sample.sheets["Data"], layout)}
        try:
            kb = kbshell.import_sheet(make_workbook(tmp_path / "book.xlsx", **sheets), **sample.options)
        except kbshell.KBError:
            continue
        assert knowledge(kb) == sample.expected, (seed, sample.choices)
        read += 1
    assert read
