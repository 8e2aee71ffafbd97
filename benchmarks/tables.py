"""Reading and writing tables, against pandas: `python -m benchmarks.tables [ROWS]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import children_seconds, print_table, timed
from kbshell.sheets.table import read_table
from kbshell.sheets.writer import write_table

BASE = """
attribute region: north | south | east | west
attribute member: boolean
attribute age: integer 18..99
attribute income: number
attribute opened: date
attribute offer: gold | silver | none
    default none
goal offer

rule gold
    if member and income > 60000 and opened < 2015-01-01
    then offer = gold
    priority 1
rule silver
    if region in (north, east) and age >= 40
    then offer = silver
"""
# Each command prints its own peak memory as it leaves: a child's ru_maxrss starts from its parent's.
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]))"
KBSHELL = "from kbshell.ui.cli import main; main()"
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"


def customers(rows: int) -> pd.DataFrame:
    """Mixed types, with an id and an amount that hardly ever repeat."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "member": random.choice(["yes", "no"], rows),
            "age": random.integers(18, 100, rows),
            "income": random.uniform(0, 100_000, rows).round(2),
            "opened": (np.datetime64("2000-01-01") + random.integers(0, 9000, rows)).astype(str),
        }
    )


def survey(rows: int) -> pd.DataFrame:
    """Short words and small numbers, which pandas reads and writes at its fastest."""
    random = np.random.default_rng(0)
    words = {f"w{number}": random.choice(list("abcd"), rows) for number in range(20)}
    return pd.DataFrame(words | {f"n{number}": random.integers(0, 100, rows) for number in range(10)})


def survey_base() -> str:
    words = "".join(f"attribute w{number}: a | b | c | d\n" for number in range(20))
    numbers = "".join(f"attribute n{number}: integer\n" for number in range(10))
    rules = "".join(
        f"rule r{n}\n    if w{n} = a and w{n + 10} = b and n{n} > 50\n    then offer = gold\n" for n in range(10)
    )
    return f"{words}{numbers}attribute offer: gold | none\n    default none\n{rules}"


def customers_offers(cases: pd.DataFrame) -> np.ndarray:
    gold = (cases.member == "yes") & (cases.income > 60000) & (cases.opened < "2015-01-01")
    return np.select([gold, cases.region.isin(["north", "east"]) & (cases.age >= 40)], ["gold", "silver"], "none")


def survey_offers(cases: pd.DataFrame) -> np.ndarray:
    fired = [(cases[f"w{n}"] == "a") & (cases[f"w{n + 10}"] == "b") & (cases[f"n{n}"] > 50) for n in range(10)]
    return np.where(np.any(fired, axis=0), "gold", "none")


def run_python(code: str, *arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a fresh process."""
    command = [sys.executable, "-c", f"{PEAK}\n{code}", *map(str, arguments)]
    seconds, printed = timed(lambda: subprocess.check_output(command), clock=children_seconds)
    return seconds, int(printed) / 1024


def compare_csv(folder: Path, rows: int) -> list[list[object]]:
    source, base, results = folder / "cases.csv", folder / "base.kb", folder / "results.csv"
    figures = []
    for make, text, offers in ((customers, BASE, customers_offers), (survey, survey_base(), survey_offers)):
        for size in (rows // 10, rows):
            cases = make(size)
            cases.to_csv(source, index=False)
            base.write_text(text)
            ours, our_memory = run_python(KBSHELL, "run", base, source, "-o", results, "--force")
            written = pd.read_csv(results)
            assert (written.offer == offers(cases)).all() and (written[cases.columns] == cases).all(axis=None)
            theirs, their_memory = run_python(PANDAS, source, results)
            figures.append([make.__name__, size, cases.shape[1], ours, theirs, ours / theirs, our_memory, their_memory])
    return figures


def compare_workbook(folder: Path, rows: int) -> list[list[object]]:
    path, cases = folder / "cases.xlsx", customers(rows)
    writing, _ = timed(lambda: write_table(path, list(cases.columns), [cases]))
    their_writing, _ = timed(lambda: cases.to_excel(path, index=False, engine="openpyxl"))
    reading, table = timed(lambda: read_table(path))
    their_reading, frame = timed(lambda: pd.read_excel(path, engine="openpyxl"))
    assert table.frame.to_numpy().tolist() == frame.to_numpy().tolist()
    return [
        ["read", rows, reading, their_reading, their_reading / reading],
        ["write", rows, writing, their_writing, their_writing / writing],
    ]


def main(rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "`kbshell run` on a CSV file, against pandas merely reading and writing it",
            ["Table", "Rows", "Columns", "kbshell, s", "pandas, s", "Times as long", "kbshell, MB", "pandas, MB"],
            compare_csv(Path(folder), rows),
        )
        print_table(
            "A workbook, against pandas with openpyxl",
            ["Job", "Rows", "kbshell, s", "pandas, s", "Times as fast"],
            compare_workbook(Path(folder), rows // 10),
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
