import csv
import io
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kbshell.sheets import table as table_module
from tests.sheets.workbooks import make_workbook

BASE = """
attribute amount: number
attribute due: date
attribute signs: many of a | b
attribute size: big | small
attribute late: boolean
attribute share: number
goal size, late, share
rule big
    if amount > 100
    then size = big
rule small
    if amount <= 100
    then size = small
rule late
    if due < 2020-04-01
    then late
rule share
    then share = 10 / amount
"""


@pytest.fixture
def run(kbshell_cli):
    Path("base.kb").write_text(BASE)

    def invoke(text, *options, table="cases.csv"):
        if text is not None:
            Path(table).write_text(text, "utf-8")
        outcome = kbshell_cli("run", "base.kb", table, *options)
        outcome.rows = list(csv.DictReader(io.StringIO(outcome.stdout)))
        return outcome

    return invoke


@pytest.fixture
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(table_module, "_CHUNK_CELLS", 0)
    monkeypatch.setattr(table_module, "_FEWEST_CHUNK_ROWS", 5)


def test_own_columns_then_goals(run):
    outcome = run('id; Amount;size\n007;"2,50";big\n=1+1;?;\n')
    assert outcome.stdout == (
        'id, Amount,size,size (concluded),late,share,problems\n007,"2,50",big,small,,4,\n\'=1+1,?,,,,,\n'
    )
    assert outcome.stderr == "cases.csv: no column for due, signs; taken as unknown.\n"
    assert outcome.exit_code == 0


def test_bad_rows_are_named_and_kept(run):
    outcome = run('Title\namount,due,signs\nlots,2020-01-01,"a, b"\n0,,\n5,,\n1,5,2020-01-01,a\n')
    assert outcome.exit_code == 1
    assert [(row["size"], row["late"]) for row in outcome.rows] == [
        ("", "true"),
        ("small", ""),
        ("small", ""),
        ("", ""),
    ]
    assert [bool(row["problems"]) for row in outcome.rows] == [True, True, False, True]
    assert "cases.csv, A3: amount: 'lots' is not a number" in outcome.stderr
    assert "cases.csv, row 4: " in outcome.stderr
    assert "cases.csv, row 6: more cells than headings" in outcome.stderr
    assert outcome.stderr.endswith("3 of 4 rows have problems.\n")


def test_a_table_of_other_things_is_an_error(run):
    outcome = run("size,x\nbig,1\n", "-o", "out.csv")
    assert outcome.exit_code == 2
    assert "Inputs: amount, due, signs. Headings: size, x" in outcome.stderr
    assert not Path("out.csv").exists()


def test_a_table_without_rows(run):
    assert run("amount,due\n").stdout == "amount,due,size,late,share,problems\n"


def test_certainties_and_common_answers(run):
    outcome = run("amount,amount (certainty),due\n5,60%,x\n5,,x\n5,7,x\n", "--details", "--set", "due=2020-01-01")
    assert [(row["size (certainty)"], row["late"]) for row in outcome.rows] == [
        ("0.6", "true"),
        ("1", "true"),
        ("0", "true"),
    ]


def test_the_last_row_settles_the_spelling_of_the_first(run, tiny_chunks):
    outcome = run("amount;due;\n" + "1.200;03/04/2020;\n" * 12 + "1.002,5;04/13/2020;note\n")
    assert {(row["size"], row["late"]) for row in outcome.rows[:12]} == {("big", "true")}
    assert outcome.rows[-1][""] == "note"


@pytest.mark.parametrize(
    "text",
    [
        'amount,note\n1.125,\n1.250,\n2.375,\n"1,5",\n',
        'amount,note\n1.125,\n1.250,\n2.375,"1,5"\n',
        "amount;note\n1.125;\n1.250;\n2.375;\n",
    ],
)
def test_a_sign_of_decimal_commas_puts_dots_in_doubt(run, text):
    outcome = run(text)
    assert [row["size"] for row in outcome.rows[:3]] == [""] * 3
    assert "A2: amount: '1.125' could be 1.125 or 1125" in outcome.stderr


@pytest.mark.parametrize("text", ["amount,note\n1.125,\n1.250,\n2.375,\n", "amount;note\n1.125;0.5\n2.000;0.25\n"])
def test_three_decimals_are_plain_decimals(run, text):
    outcome = run(text)
    assert ({row["size"] for row in outcome.rows}, outcome.exit_code) == ({"small"}, 0)


def test_more_rows_than_a_sheet_holds(run, monkeypatch):
    monkeypatch.setattr("kbshell.sheets.workbook_writer.MOST_ROWS", 2)
    assert "at most 2 rows" in run("amount\n1\n2\n", "-o", "out.xlsx").stderr
    assert not Path("out.xlsx").exists()


def test_workbook_to_workbook(run):
    rows = [["amount", "due", "note"], [200, date(2020, 1, 1), "x"], ["=A2*2", "#N/A", 1], [1, None], [True, None]]
    make_workbook("cases.xlsx", Cover=[["Hello"]], Cases=rows)
    outcome = run(None, "-o", "out.xlsx", table="cases.xlsx")
    assert "cases.xlsx, Cases, A3: amount: the formula =A2*2 has no stored value" in outcome.stderr
    written = list(openpyxl.load_workbook("out.xlsx").active.values)
    assert written[1][2:] == ("x", "big", True, 0.05, None)
    assert "#N/A (B3)" in written[2][-1]
    assert [row[3] for row in written[2:]] == [None, "small", None]
    assert "is an input" in run(None, "-o", "cases.xlsx", "--force", table="cases.xlsx").stderr


def test_numbers_of_a_text_file_are_numbers_in_a_workbook(run):
    run("id,amount\n007,2.5\n8,010\n", "-o", "out.xlsx")
    assert [row[:2] for row in openpyxl.load_workbook("out.xlsx").active.values][1:] == [("007", 2.5), ("8", "010")]


def test_parquet_in_and_out(run, tiny_chunks):
    cases = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1] * 6 + [None], "Int64"),
            "amount": [200.0] * 6 + [None],
            "due": [None] * 6 + [date(2020, 1, 1)],
            "signs": [["a"]] * 6 + [None],
            "kind": pd.Categorical(["x"] * 7),
        }
    )
    cases.to_parquet("cases.parquet")
    assert run(None, "-o", "out.parquet", table="cases.parquet").exit_code == 0
    written = pd.read_parquet("out.parquet", dtype_backend="numpy_nullable")
    assert written["id"][0] == 2**60 + 1
    assert written["size"].fillna("").tolist() == ["big"] * 6 + [""]
    assert written["late"][6]
    assert run(None, table="cases.parquet").rows[0]["signs"] == "a"


@pytest.mark.parametrize(
    ("column", "text", "cell"),
    [
        (pa.array([Decimal(10**37 + 1), None], pa.decimal128(38, 0)), str(10**37 + 1), str(10**37 + 1)),
        (pa.array([Decimal("1234567890123.4567"), None]), "1234567890123.4567", "1234567890123.4567"),
        (pa.array([Decimal("12.50"), None]), "12.50", 12.5),
        (pa.array([UUID(int=5).bytes, None], pa.uuid()), str(UUID(int=5)), str(UUID(int=5))),
        (pa.array(['{"a": 1}', None], pa.json_()), '{"a": 1}', '{"a": 1}'),
        (pa.array([b"\xff\0", None]), "0xff00", "0xff00"),
        (pa.array([2**64 - 1, None], pa.uint64()), str(2**64 - 1), str(2**64 - 1)),
        (pa.array([0.1 + 0.2, None]), "0.30000000000000004", 0.3),
        (pa.array([0.1, None], pa.float32()), "0.1", 0.1),
        (pa.array([0, None], pa.timestamp("ms", "UTC")), "1970-01-01 00:00:00+00:00", "1970-01-01 00:00:00+00:00"),
        (pa.array(["x", ""]).dictionary_encode(), "x", "x"),
    ],
)
def test_a_parquet_column_is_carried_through(run, column, text, cell):
    pq.write_table(pa.table({"key": column, "amount": [1, 2]}), "cases.parquet")
    assert [row["key"] for row in run(None, table="cases.parquet").rows] == [text, ""]
    run(None, "-o", "out.parquet", table="cases.parquet")
    assert pq.read_table("out.parquet")["key"] == pq.read_table("cases.parquet")["key"]
    run(None, "-o", "out.xlsx", table="cases.parquet")
    assert openpyxl.load_workbook("out.xlsx").active["A2"].value == cell


@pytest.mark.parametrize("ids", [range(100, 130, 3), range(9, -1, -1), [5, 3, 8]])
def test_a_named_index_is_a_column(run, tiny_chunks, ids):
    pd.DataFrame({"amount": 1}, pd.Index(ids, name="id")).to_parquet("cases.parquet")
    assert [row["id"] for row in run(None, table="cases.parquet").rows] == list(map(str, ids))


def test_long_integers_are_written_exactly(run):
    run("amount\n4000123412341234567\n4000123412341231\n12\n", "-o", "out.xlsx")
    written = [row[0] for row in openpyxl.load_workbook("out.xlsx").active.values]
    assert written[1:] == ["4000123412341234567", "4000123412341231", 12]


@pytest.mark.parametrize(
    ("kind", "day", "far"),
    [
        (pa.timestamp("us"), 86_400_000_000, 2**63 - 1),
        (pa.timestamp("ms", "UTC"), 86_400_000, -(10**14)),
        (pa.date32(), 1, 2**31 - 1),
    ],
)
def test_a_moment_beyond_the_calendar_is_a_problem_of_its_row(kbshell_cli, kind, day, far):
    Path("base.kb").write_text(BASE)
    pq.write_table(pa.table({"due": pa.array([day, far, None], kind)}), "cases.parquet")
    outcome = kbshell_cli("run", "base.kb", "cases.parquet")
    assert [row["late"] for row in csv.DictReader(io.StringIO(outcome.stdout))] == ["true", "", ""]
    assert (outcome.exit_code, outcome.stderr.count("is not a date")) == (1, 1)
    assert "A3: due" in outcome.stderr


def test_totals_are_left_out_and_named(run, tiny_chunks):
    outcome = run("who,amount\n" + "ann,10\n" * 14 + "Total,140\n\nAverage,10\n")
    assert (len(outcome.rows), outcome.exit_code) == (14, 0)
    assert "Left out the totals under the table, in rows 16, 18." in outcome.stderr


def test_a_misspelt_heading_is_refused(run):
    outcome = run("amuont,due\n5,2020-01-01\n")
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "no column is headed amount, but one is headed 'amuont'" in outcome.stderr
    assert run(None, "--set", "amount=?").exit_code == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_full_disk_gives_one_line_and_loses_nothing(run, name):
    run("amount,due,signs\n" + "".join(f"{number},,\n" for number in range(1, 2000)))
    Path(name).write_text("old")
    code = "import resource as r, kbshell.ui.cli as c; r.setrlimit(r.RLIMIT_FSIZE, (4000, 4000)); c.main()"
    command = [sys.executable, "-B", "-c", code, "run", "base.kb", "cases.csv", "-o", name, "--force"]
    outcome = subprocess.run(command, capture_output=True, text=True)
    assert (outcome.returncode, outcome.stderr) == (2, f"{name}: File too large\n")
    assert Path(name).read_text() == "old"
    assert len(os.listdir()) == 3
