import errno
import os
import shutil
from pathlib import Path

import openpyxl
import pytest

import kbshell
from kbshell.sheets.answer_log import append_to_log
from tests.sheets.importing.sketches import SAMPLES, sketch


def test_the_base_goes_to_standard_output_and_the_report_to_standard_error(kbshell_cli):
    outcome = kbshell_cli("import", SAMPLES / "postage.xlsx")
    assert outcome.exit_code == 0
    assert outcome.stdout.startswith('title "Postage rates"\n')
    assert outcome.stderr.startswith("A decision table in B3:F8 of sheet 'Postage'")


@pytest.mark.parametrize(
    ("name", "answers", "line"),
    [
        ("houseplants", ["Are the stems long and pale?=yes"], "Too little light"),
        ("delivery", ["Kilos=1", "Fragile=yes", "Zone=Near"], "12"),
    ],
)
def test_a_bundled_sheet_imports_by_name_and_runs(kbshell_cli, name, answers, line):
    assert "Assumed" not in kbshell_cli("import", name, "-o", "new.kb").stderr
    assert line in kbshell_cli("run", "new.kb", "--set", *answers).stdout.splitlines()[0]
    assert kbshell_cli("fmt", "--check", "new.kb").exit_code == 0


def test_bad_cells_write_nothing(kbshell_cli, tmp_path):
    sketch(tmp_path, "|Flu|Cold\nFever?|(1,.9,.1)|(1,9,.1)\nCough?|x|(2,.5,.5)")
    outcome = kbshell_cli("import", "book.xlsx", "-o", "new.kb")
    assert outcome.exit_code == 2
    assert [line.split(":")[0] for line in outcome.stderr.splitlines()] == ["book.xlsx, S1, C2", "book.xlsx, S1, B3"]
    assert os.listdir() == ["book.xlsx"]


@pytest.mark.parametrize(
    "command", [("import", SAMPLES / "music.mkb", "-o", "old.kb"), ("export", "music", "-o", "old.xlsx")]
)
def test_an_old_file_is_replaced_only_by_force_and_never_by_half(kbshell_cli, monkeypatch, command):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = Path(command[-1])
    old.write_text("old")
    assert "--force" in kbshell_cli(*command).stderr
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full_disk)
        outcome = kbshell_cli(*command, "--force")
    assert (outcome.exit_code, outcome.stderr.splitlines()[-1]) == (2, f"{old}: {os.strerror(errno.ENOSPC)}")
    assert (os.listdir(), old.read_text()) == ([old.name], "old")
    assert kbshell_cli(*command, "--force").exit_code == 0
    assert old.read_bytes() != b"old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("import", "cut.xlsx"), "cut.xlsx: "),
        (("import", "empty.csv"), "empty.csv: "),
        (("import", "book.xlsx", "--sheet", "Nope"), "'Ответы', 'Экспертный лист'"),
        (("import", "book.xlsx", "--cells", "here"), "such as B2"),
        (("import", "book.xlsx", "--priors", "A1:A2"), "not one for each outcome"),
        (("import", SAMPLES / "postage.xlsx", "--conclusion", "Cost"), "'Cost'"),
        (("export", "music", "-o", "music.csv"), ".xlsx, .dmn, .mkb or .html"),
        (("export", "music", "-o", "music.mkb", "--log", "book.xlsx"), "answer log"),
        (("export", "music", "-o", "book.xlsx", "--log", "book.xlsx", "--force"), "is an input"),
    ],
)
def test_one_clear_line(kbshell_cli, arguments, cause):
    shutil.copy(SAMPLES / "music_triples.xlsx", "book.xlsx")
    Path("cut.xlsx").write_bytes(Path("book.xlsx").read_bytes()[:3000])
    Path("empty.csv").touch()
    outcome = kbshell_cli(*arguments)
    assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert cause in outcome.stderr


def test_an_exported_log_replays_and_takes_more_answers(kbshell_cli):
    def log(path, answer):
        answers = dict.fromkeys(music.inputs, answer)
        append_to_log(path, music.run(answers), answers, "=Ann")

    music = kbshell.load("music")
    log("log.csv", True)
    assert kbshell_cli("export", "music", "-o", "music.xlsx", "--log", "log.csv").exit_code == 0
    before = kbshell_cli("import", "music.xlsx").stdout
    log("music.xlsx", False)
    assert [row[0] for row in openpyxl.load_workbook("music.xlsx")["Answers"].values][1:] == ["=Ann", "=Ann"]
    assert "classical" in kbshell_cli("run", "music", "music.xlsx").stdout.splitlines()[2]
    assert kbshell_cli("import", "music.xlsx").stdout == before


def test_an_error_cell_that_was_saved_in_a_csv_file_is_refused(kbshell_cli):
    Path("rates.csv").write_text("Zone,Weight,Price\nHome,<= 2,4\nHome,> 2,#DIV/0!\nFar,-,19\n")
    outcome = kbshell_cli("import", "rates.csv")
    assert outcome.exit_code == 2 and "C3: the cell holds the error #DIV/0!" in outcome.stderr
