"""How the time of an import grows with the cells of the sheet, beside the time that openpyxl takes only to load it."""

import gc
import random
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import openpyxl

import kbshell
from benchmarks.measure import print_table, timed
from kbshell.authoring.exporting import export
from kbshell.sheets.workbook_writer import Sheet, write_workbook

SIDES = (63, 200, 400)
RULES = (1_000, 10_000)

Figures = list[list[tuple[float, float]]]
Rows = list[Sequence[object]]


def outcomes(side: int) -> list[str]:
    return [f"Outcome {number}" for number in range(side)]


def question(number: int) -> str:
    return f"Is there sign {number}?"


def triples(figures: Figures) -> Rows:
    body = ([question(q), *(f"({q},{py},{pn})" for py, pn in row)] for q, row in enumerate(figures, 1))
    return [[None, *outcomes(len(figures))], *body, [], ["Priors"], [None, *[0.01] * len(figures)]]


def py_only(figures: Figures) -> Rows:
    body = ([question(q), *(py for py, _ in row)] for q, row in enumerate(figures, 1))
    return [[None, *outcomes(len(figures))], ["Prior", *[0.01] * len(figures)], *body]


def pairs(figures: Figures) -> Rows:
    side = len(figures)
    headings = ["Outcome", "Prior", *(cell for q in range(1, side + 1) for cell in (question(q), None))]
    body = ([name, 0.01, *(p for row in figures for p in row[o])] for o, name in enumerate(outcomes(side)))
    return [headings, [None, None, *("Py", "Pn") * side], *body]


def listed(figures: Figures) -> Rows:
    names = outcomes(len(figures))
    body = ([name, 0.01, question(q), *row[o]] for o, name in enumerate(names) for q, row in enumerate(figures, 1))
    return [["Outcome", "Prior", "Question", "Py", "Pn"], *body]


def measured(name: str, size: str, path: Path, check: Callable[[kbshell.KnowledgeBase], bool]) -> list[object]:
    loading, book = timed(partial(openpyxl.load_workbook, path))
    cells = sum(value is not None for sheet in book for row in sheet.values for value in row)
    del book
    gc.collect()
    seconds, kb = timed(partial(kbshell.import_sheet, path))
    if not check(kb):
        raise SystemExit(f"{name}, {size}: the import differs from the sheet")
    return [name, size, cells, seconds, 1e6 * seconds / cells, loading]


def holds(figures: Figures, kb: kbshell.KnowledgeBase) -> bool:
    found = [[(triple.py, triple.pn) for triple in hypothesis.triples] for hypothesis in kb.model.hypotheses]
    return found == [list(column) for column in zip(*figures, strict=True)]


def expert_rows(path: Path) -> list[list[object]]:
    rows = []
    layouts = {"triples": triples, "Py only": py_only, "pairs": pairs, "list": listed, "exported": triples}
    for name, layout in layouts.items():
        for side in SIDES[: 2 if name in ("list", "exported") else None]:
            rng = random.Random(side)
            figures = [[(n / 100, (100 - n) / 100) for n in rng.choices(range(1, 100), k=side)] for _ in range(side)]
            write_workbook(path, [Sheet("Expert", layout(figures))])
            if name == "exported":
                export(kbshell.import_sheet(path), path)
            rows.append(measured(name, f"{side} by {side}", path, partial(holds, figures)))
    return rows


def decision_row(path: Path, rules: int) -> list[object]:
    body = ([n + 1, f"zone {n % 10}", f"[{n // 10}..{n // 10 + 1})", "-", n] for n in range(rules))
    write_workbook(path, [Sheet("Rates", [["U", "Zone", "Weight", "Express", "Price"], *body])])
    case = {"Zone": "zone 7", "Weight": 50.5}
    return measured("decision table", f"{rules:,} rules", path, lambda kb: kb.run(case)["Price"] == 507)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sheet.xlsx"
        write_workbook(path, [Sheet("Warm-up", triples([[(0.5, 0.4)] * 2] * 2))])
        kbshell.import_sheet(path)
        rows = expert_rows(path) + [decision_row(path, rules) for rules in RULES]
    headings = ["Layout", "Size", "Cells", "Import, s", "µs a cell", "openpyxl load alone, s"]
    print_table("From a workbook to checked .kb text (CPU time)", headings, rows)


if __name__ == "__main__":
    main()
