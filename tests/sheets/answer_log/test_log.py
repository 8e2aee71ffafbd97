import csv
import io
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

import kbshell
from kbshell import Answer
from kbshell.sheets.answer_log import append_to_log, check_log, read_log
from kbshell.sheets.table import read_table
from tests.sheets.workbooks import SHEET_PART, make_workbook, rewrite_part

TEXT = """
attribute q1: boolean
attribute q2: boolean
attribute genre: rap | folk
hypothesis genre = rap
    prior 0.4
    (q1, 0.9, 0.2) (q2, 0.3, 0.6)
hypothesis genre = folk
    prior 0.5
    (q1, 0.4, 0.5)
"""
KB = kbshell.parse(TEXT)
WHEN = datetime(2024, 5, 6, 7, 8, 9)
OLD_LOG = [
    ["Имя", "Фамилия", "1 вопрос", "2 вопрос", "Дата", "Результат"],
    ["Имя1", "Фамилия1", "Да", "Нет", datetime(2014, 5, 1), "rap"],
]
either_format = pytest.mark.parametrize("name", ["log.xlsx", "log.csv"])
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def log(path, who="", answers=None, kb=KB):
    answers = answers or {"q1": True}
    return append_to_log(path, kb.run(answers), answers, who, WHEN)


def names_in(path):
    return read_log(path).frame["who"].tolist()


def values_in(path, sheet=0):
    return [list(row) for row in openpyxl.load_workbook(path).worksheets[sheet].values]


def test_a_new_log():
    assert log("log.xlsx", "=1+1", {"q1": True, "q2": None}) == []
    assert values_in("log.xlsx") == [
        ["who", "q1", "q2", "date", "genre", "genre (probability)"],
        ["=1+1", "yes", "?", WHEN, "rap", pytest.approx(0.75)],
    ]
    assert openpyxl.load_workbook("log.xlsx").active["A2"].data_type == "s"
    assert [name for name in os.listdir() if not name.endswith(".lock")] == ["log.xlsx"]


@either_format
def test_graded_answers_replay_to_the_same_result(kbshell_cli, name):
    Path("base.kb").write_text(TEXT)
    for certainty in (1, 0.1, 0.8):
        log(name, "@me", {"q1": Answer(True, certainty), "q2": Answer(False, 0.2)})
    outcome = kbshell_cli("run", "base.kb", name, "--details")
    rows = list(csv.DictReader(io.StringIO(outcome.stdout)))
    assert outcome.exit_code == 0
    assert [row["genre"] for row in rows] == [row["genre (concluded)"] for row in rows] == ["rap", "folk", "rap"]
    assert len({row["genre (probability)"] for row in rows}) == 3
    for row in rows:
        assert float(row["genre (probability)"]) == pytest.approx(float(row[f"probability(genre = {row['genre']})"]))
    assert names_in(name) == ["@me"] * 3


@either_format
@pytest.mark.parametrize("waits", [False, True])
def test_every_kind_of_answer_replays(kbshell_cli, name, waits):
    text = (
        "attribute date: date\nattribute who: text\nattribute x: number\nattribute signs: many of a | b\n"
        'attribute big: boolean\n    ask "Big?"\ngoal big\n'
        'rule r\n    if x < 2 and date = 2020-03-04 and who = "007" and signs is empty\n    then big certainty 0.5\n'
    )
    Path("base.kb").write_text(text)
    answers = {"date": date(2020, 3, 4), "who": "007", "x": 1.234, "signs": []}
    if waits:
        Path(f"~${name}").touch()
        log(name, "A", answers, kbshell.parse(text))
        Path(f"~${name}").unlink()
    for _ in range(2 - waits):
        log(name, "A", answers, kbshell.parse(text))
    assert list(read_table(name).frame.columns) == [
        *("who (logged)", "date", "who", "x", "signs", "big"),
        *("date (logged)", "big (concluded)", "big (concluded) (certainty)"),
    ]
    rows = csv.DictReader(io.StringIO(kbshell_cli("run", "base.kb", name).stdout))
    assert [row["big (concluded 2)"] for row in rows] == ["true", "true"]


def test_an_existing_log_keeps_its_headings_words_and_sheets():
    def adjust(sheet):
        sheet["A3"].font = Font(italic=True)
        sheet["E3"].number_format = "dd.mm.yyyy"
        sheet["A40"].font = Font(bold=True)
        sheet.add_table(Table(displayName="Answers", ref="A2:F3"))

    expert = [["genre", "q1", "q2"], ["rap", 0.9, 0.3], ["folk", 0.4, "=1-B3"]]
    make_workbook("log.xlsx", Ответы=[["Журнал"], *OLD_LOG], Expert=expert, adjust=adjust)
    assert log("log.xlsx", "Имя2 Фамилия2", {"q1": False, "q2": True}) == []
    assert values_in("log.xlsx")[1:4] == [*OLD_LOG, ["Имя2", "Фамилия2", "Нет", "Да", WHEN, "folk"]]
    assert values_in("log.xlsx", 1) == expert
    sheet = openpyxl.load_workbook("log.xlsx").active
    assert (sheet["A4"].font.i, sheet["E4"].number_format, sheet.tables["Answers"].ref) == (True, "dd.mm.yyyy", "A2:F4")


def test_an_expert_sheet_is_not_taken_for_the_log():
    expert = [["genre", "q1", "q2"], ["rap", 0.9, 0.3]]
    make_workbook("book.xlsx", Expert=expert)
    log("book.xlsx", "A")
    log("book.xlsx", "B")
    assert values_in("book.xlsx") == expert
    assert [row[0] for row in values_in("book.xlsx", 1)] == ["who", "A", "B"]


@either_format
def test_a_new_question_gets_a_column(name):
    log(name, "A")
    log(name, "B", {"q1": True, "q3": 2.5}, kbshell.parse(TEXT + "attribute q3: number\n"))
    frame = read_table(name).frame
    assert frame.columns[-1] == "q3"
    assert list(map(str, frame["q3"])) == ["", "2.5"]


def test_a_text_log_keeps_its_separator_encoding_and_old_rows():
    old = 'Журнал ответов\r\nИмя;1 вопрос;Дата;Результат\r\n"Иван Петров";да;01.05.2014;=A1'
    Path("log.csv").write_bytes(old.encode("cp1251"))
    log("log.csv", "Мария", {"q1": False})
    assert Path("log.csv").read_bytes().decode("cp1251") == (
        'Журнал ответов\r\nИмя;1 вопрос;Дата;Результат;q2\r\n"Иван Петров";да;01.05.2014;=A1;\r\n'
        "Мария;нет;2024-05-06 07:08:09;folk;\r\n"
    )
    log("log.csv", "Nguyễn")
    assert read_table("log.csv").frame["Имя"].tolist() == ["Иван Петров", "Мария", "Nguyễn"]


def sign(path):
    kind = b"http://schemas.openxmlformats.org/package/2006/relationships/digital-signature/origin"
    link = b'<Relationship Id="s" Type="%s" Target="_xmlsignatures/origin.sigs"/></Relationships>' % kind
    rewrite_part(path, "_rels/.rels", lambda xml: xml.replace(b"</Relationships>", link))
    rewrite_part(path, "_xmlsignatures/origin.sigs", lambda _: b"")


@pytest.mark.parametrize(
    ("obstruct", "reason"),
    [
        (lambda path: Path("~$log.xlsx").touch(), "open in a spreadsheet"),
        (lambda path: Path(".~lock.log.xlsx#").touch(), "open in a spreadsheet"),
        (sign, "signed"),
        (lambda path: rewrite_part(path, SHEET_PART, lambda xml: xml[:-40]), "damaged"),
        (lambda path: rewrite_part(path, SHEET_PART, lambda xml: xml.replace(b'row r="2"', b'row r="1"')), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "damaged"),
    ],
)
def test_rows_wait_beside_a_workbook_that_must_not_be_touched(obstruct, reason):
    path = make_workbook(Path("log.xlsx"), Log=OLD_LOG)
    obstruct(path)
    before = path.read_bytes()
    log(path, "=A")
    (note,) = log(path, "B C", {"q1": Answer(False, 0.6)})
    assert reason in note
    assert "log.xlsx.pending.csv keeps 2 rows" in note
    assert path.read_bytes() == before
    for lock in ("~$log.xlsx", ".~lock.log.xlsx#"):
        Path(lock).unlink(missing_ok=True)
    make_workbook(path, Log=OLD_LOG)
    assert log(path, "D") == ["log.xlsx also took the 2 rows that waited in log.xlsx.pending.csv."]
    assert values_in(path)[2:] == [
        ["=A", None, "Да", None, WHEN, "rap", None],
        ["B", "C", "Нет", None, WHEN, "folk", 0.6],
        ["D", None, "Да", None, WHEN, "rap", None],
    ]
    assert not Path("log.xlsx.pending.csv").exists()


def test_reading_takes_in_the_rows_that_wait():
    make_workbook("log.xlsx", Log=OLD_LOG)
    Path("~$log.xlsx").touch()
    log("log.xlsx", "A", {"q1": Answer(True, 0.6)})
    frame = read_log("log.xlsx", expected=KB.model).frame
    assert frame.iloc[1].tolist() == ["A", "", "Да", "", WHEN, "rap", 0.6]
    assert frame.iloc[0, -1] == ""


def test_unusable_logs_are_known_early():
    Path("other.csv").write_text("price,weight\n1,2\n")
    Path("broken.xlsx").write_bytes(b"PK\3\4")
    check_log("new.xlsx", KB.model)
    for name, reason in [
        ("other.csv", "not a log"),
        ("broken.xlsx", "damaged"),
        ("no/log.csv", "no folder"),
        ("log.ods", r"\.xlsx, \.csv or \.tsv"),
    ]:
        with pytest.raises(kbshell.KBError, match=reason):
            check_log(name, KB.model)
    assert sorted(os.listdir()) == ["broken.xlsx", "other.csv"]


def in_processes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


@needs_fork
@either_format
def test_twelve_processes_at_once(name):
    names = [f"user {number:02}" for number in range(12)]
    assert in_processes(*(lambda who=who: log(name, who) for who in names)) == [0] * 12
    assert sorted(read_table(name).frame["who"]) == names


def test_fifty_threads_at_once():
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(lambda _: log("log.xlsx"), range(100))) == [[]] * 100
    assert len(read_table("log.xlsx").frame) == 100


@needs_fork
@either_format
@pytest.mark.parametrize("syncs", range(1, 7))
def test_a_kill_at_any_step_neither_loses_nor_repeats_a_row(name, syncs):
    def die_at_a_sync():
        left = iter(range(syncs - 1))
        os.fsync = lambda _: next(left, None) is None and os._exit(9)
        log(name, "killed")

    log(name, "first")
    assert in_processes(die_at_a_sync) == [9]
    kept = ["first", "killed"] if syncs > 1 else ["first"]
    assert names_in(name) == kept
    log(name, "last")
    assert read_table(name).frame["who"].tolist() == [*kept, "last"]
    assert [file for file in os.listdir() if not file.endswith(".lock")] == [name]
