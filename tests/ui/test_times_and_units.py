"""Times, places and units on their way through files and commands."""

import csv
import io
from datetime import date, datetime, time
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

import kbshell
from kbshell.sheets.answer_log import append_to_log

BASE = """
attribute start: datetime
    ask "When does the shift start?"
attribute until: time
    ask "Until when?"
attribute bonus: number 0..500
    unit "%"
    ask "What is the bonus?"
attribute pay: number
    places 2
    unit "€"
attribute finish: datetime
attribute clock: time
attribute slip: text
goal pay, finish, clock, slip
rule shift
    then finish = datetime(date(start), until), clock = time(start)
rule pay
    then pay = minutes(start, finish) / 6 * (1 + bonus / 100)
rule slip
    then slip = "{pay} from {clock}"
"""
CASES = "start;until;bonus (%)\n04.01.2027 0:00;7:30;50%\n04.01.2027 9:10;7:10 pm;100\n"
RESULTS = [
    ["112.50", "2027-01-04 07:30:00", "00:00:00", "112.50 € from 00:00", ""],
    ["200.00", "2027-01-04 19:10:00", "09:10:00", "200.00 € from 09:10", ""],
]


@pytest.fixture
def run(kbshell_cli):
    Path("base.kb").write_text(BASE, "utf-8")
    Path("cases.csv").write_text(CASES)
    return lambda *arguments: kbshell_cli("run", "base.kb", *arguments)


def rows_of(outcome):
    return list(csv.reader(io.StringIO(outcome.stdout)))[1:]


def results(outcome):
    return [row[-5:] for row in rows_of(outcome)]


def workbook(rows, formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, code in dict(formats).items():
        book.active[cell].number_format = code
    return book


def test_each_format_holds_the_values_in_its_own_way(run):
    assert results(run("cases.csv")) == RESULTS
    for name in ("out.xlsx", "out.parquet"):
        run("cases.csv", "-o", name)
        assert results(run(name)) == RESULTS
    types = [str(it) for it in pq.read_schema("out.parquet").types[3:6]]
    assert types == ["double", "timestamp[us]", "time64[us]"]
    pay, finish, clock = openpyxl.load_workbook("out.xlsx").active[2][3:6]
    assert (pay.value, pay.number_format) == (112.5, '0.00" €"')
    assert (finish.value, clock.value) == (datetime(2027, 1, 4, 7, 30), time(0))


def test_a_workbook_tells_per_cent_and_midnight_by_its_formats(run):
    rows = [
        ["start", "until", "bonus"],
        [date(2027, 1, 4), time(7, 30), 0.5],
        [datetime(2027, 1, 4, 9, 10), "19:10", 100],
    ]
    workbook(rows, {"C2": "0%", "C3": '0"%"'}).save("cases.xlsx")
    outcome = run("cases.xlsx")
    assert (results(outcome), rows_of(outcome)[0][0]) == (RESULTS, "2027-01-04 00:00:00")
    workbook(rows[:2], {"A2": "dd.mm.yyyy hh:mm", "C2": "0%"}).save("midnight.xlsx")
    assert results(run("midnight.xlsx")) == RESULTS[:1]
    workbook(rows[:2]).save("day.xlsx")
    assert "has no time of day" in run("day.xlsx").stderr


def test_a_format_or_a_row_of_other_units_is_refused(run):
    for code in ('"$"#,##0.00', "#,##0\\ [$€-407]", '0" kg"'):
        workbook([["until", "bonus"], ["7:30", 5]], {"B2": code}).save("cases.xlsx")
        assert "is not a number in %" in run("cases.xlsx").stderr
    Path("units.csv").write_text("start,until,bonus\n,,€\n2027-01-04 09:10,19:10,5\n", "utf-8")
    assert "C2: this column is in €, and bonus must be in %" in run("units.csv").stderr


@pytest.mark.parametrize("log", ["log.csv", "log.xlsx", "styled.xlsx"])
def test_a_log_replays(run, kbshell_cli, log):
    headings = ["who", "start", "until", "bonus", "date"]
    styled = workbook([headings], {"B2": "dd.mm.yyyy", "C2": "0.00", "D2": "0%"})
    styled.save("styled.xlsx")
    for start, until, bonus in (("2027-01-04 00:00", "7:30", 50), ("2027-01-04 09:10", "19:10", 100)):
        answers = {"start": start, "until": until, "bonus": bonus}
        assert append_to_log(log, kbshell.load("base.kb").run(answers), answers) == []
        assert results(run(log))[0] == RESULTS[0]
    assert results(run(log)) == RESULTS
    assert kbshell_cli("score", "base.kb", log).stdout.count("(2 of 2 right") == 4


def test_a_consultation_is_saved_and_kept(run, kbshell_cli):
    kbshell_cli("consult", "base.kb", stdin="4 Jan 2027 0:00\n:save half.json\n")
    outcome = kbshell_cli("consult", "base.kb", stdin=":resume half.json\n7h30\n50 %\n:keep\n")
    assert "Pay: 112.50 €\nFinish: January 4, 2027, 07:30\nClock: 00:00" in outcome.stdout
    assert "1 passed" in kbshell_cli("test", "base.kb").output


def test_diff_shows_places_and_units(run, kbshell_cli):
    Path("new.kb").write_text(BASE.replace("/ 6 ", "/ 5 "), "utf-8")
    assert (
        "pay was 200.00 € and is now 240.00 €"
        in kbshell_cli("diff", "base.kb", "new.kb", "--cases", "cases.csv").stdout
    )


def test_dask_settles_day_and_month_across_partitions():
    dask = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"start": ["04/01/2027 9:10", "13/01/2027 9:10"], "until": "19:10", "bonus": "0%"})
    outcome = kbshell.parse(BASE).run_table(dask.from_pandas(frame, npartitions=2)).compute()
    assert outcome["finish"].tolist() == [datetime(2027, 1, 4, 19, 10), datetime(2027, 1, 13, 19, 10)]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_facts_go_out_and_come_back(kbshell_cli, suffix):
    text = "relation stop(at: datetime, bell: time)\nrelation copy(at: datetime, bell: time)\ngoal copy\n"
    Path("base.kb").write_text(text + "rule copy\n    if stop(?at, ?bell)\n    then copy(?at, ?bell)\n")
    Path("stops.csv").write_text("at,bell\n04.01.2027 0:00,7:30 pm\n")
    kbshell_cli("run", "base.kb", "--facts", "stop=stops.csv", "-o", f"copy.{suffix}")
    assert "2027-01-04 00:00  19:30" in kbshell_cli("run", "base.kb", "--facts", f"stop=copy.{suffix}").output


def test_captions_and_signatures_are_no_cases(run):
    lines = ["No,start,until,bonus", "Night shift,,,", "1,2027-01-04 00:00,7:30,50", "2,,,", "Day shift:,,,"]
    lines += ["3,2027-01-04 09:10,19:10,100", "", "Prepared by,Ann Lee,,", ",Director,________,"]
    Path("cases.csv").write_text("\n".join(lines))
    outcome = run("cases.csv")
    assert [row[0] for row in rows_of(outcome)] == ["1", "2", "3"]
    assert "a signature: rows 2, 5, 8, 9." in outcome.stderr
    book = workbook([["who", "until", "bonus"], ["North"], ["Ann", "7:30", 5], ["Bob"]])
    book.active.merge_cells("A2:C2")
    book.save("cases.xlsx")
    assert [row[0] for row in rows_of(run("cases.xlsx"))] == ["Ann", "Bob"]
