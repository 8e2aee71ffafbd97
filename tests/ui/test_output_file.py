"""What every command that writes a file does about an old one, about Windows, and about a closed pipe."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sheets.workbooks import make_workbook
from tests.windows import open_in_excel

BASE = """\
attribute size: number
attribute big: boolean
relation pair(a: integer, b: integer)
fact pair(1, 2)
goal big
rule r
  if size > 5
  then big
test "wrong"
    given size = 1
    expect big
"""
LEARN = ("learn", "weather", "--target", "play", "--method", "id3", "--folds", "0")
WRITERS = [
    ("run", "base.kb", "cases.csv", "-o", "out.csv"),
    ("run", "base.kb", "cases.csv", "-o", "out.xlsx"),
    ("run", "base.kb", "cases.csv", "-o", "out.parquet"),
    ("run", "base.kb", "--show", "pair", "-o", "out.csv"),
    ("graph", "base.kb", "-o", "out.md"),
    ("test", "base.kb", "--junit", "out.xml"),
    ("export", "music", "-o", "out.xlsx"),
    ("export", "music", "-o", "out.mkb"),
    ("import", "houseplants", "-o", "out.kb"),
    (*LEARN, "-o", "out.kb"),
]
every_writer = pytest.mark.parametrize("command", WRITERS, ids=" ".join)


@pytest.fixture(autouse=True)
def inputs(kbshell_cli):
    Path("base.kb").write_text(BASE)
    Path("cases.csv").write_text("size\n3\n9\n")


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@every_writer
def test_only_its_own_unchanged_output_is_replaced_without_force(kbshell_cli, command):
    output = Path(command[-1])
    status = kbshell_cli(*command).exit_code
    assert status < 2
    assert [kbshell_cli(*command).exit_code for _ in range(2)] == [status] * 2
    for content in (output.read_bytes() + b"\n# my notes\n", b"who,size\nA,3\n"):
        output.write_bytes(content)
        before = folder()
        outcome = kbshell_cli(*command)
        assert (outcome.exit_code, folder()) == (2, before)
        assert "add --force" in outcome.stderr
    assert kbshell_cli(*command, "--force").exit_code == status
    assert output.read_bytes() != content
    assert kbshell_cli(*command).exit_code == status


def test_a_log_or_the_output_of_another_command_is_not_replaced(kbshell_cli):
    kbshell_cli("consult", "base.kb", "--log", "out.csv", stdin="7\n")
    kbshell_cli("export", "music", "-o", "out.xlsx")
    kbshell_cli("import", "houseplants", "-o", "out.kb")
    before = folder()
    assert [kbshell_cli(*WRITERS[at]).exit_code for at in (0, 1, -1)] == [2, 2, 2]
    assert "not a saved consultation" in kbshell_cli("consult", "base.kb", stdin=":save out.csv\n").stderr
    assert folder() == before


def test_an_empty_file_or_a_device_needs_no_force(kbshell_cli):
    Path("out.csv").touch()
    assert kbshell_cli(*WRITERS[0]).exit_code == kbshell_cli(*WRITERS[0][:-1], os.devnull).exit_code == 0


def test_a_file_keeps_one_fingerprint_and_a_command_can_do_without(kbshell_cli, monkeypatch, tmp_path):
    monkeypatch.setattr("click.get_app_dir", lambda *_, **__: tmp_path / "settings")
    for size in "123":
        Path("cases.csv").write_text(f"size\n{size}\n")
        assert kbshell_cli(*WRITERS[0]).exit_code == 0
    assert len(os.listdir("settings/outputs")) == 1
    monkeypatch.setattr("click.get_app_dir", lambda *_, **__: tmp_path / "base.kb" / "no folder")
    assert [kbshell_cli(*WRITERS[0], *more).exit_code for more in ((), ["--force"])] == [2, 0]


@pytest.mark.parametrize(
    ("name", "reason"), [("./cases.csv", "is an input"), (".", "is a folder"), ("no/out.csv", "no folder")]
)
def test_what_force_does_not_allow(kbshell_cli, name, reason):
    assert reason in kbshell_cli("run", "base.kb", "cases.csv", "-o", name, "--force").stderr


@pytest.mark.parametrize(
    ("command", "typed", "name"),
    [
        *(((*command, "--force"), None, command[-1]) for command in WRITERS),
        (("fmt", "base.kb"), None, "base.kb"),
        ((*LEARN, "--into", "play.kb"), None, "play.kb"),
        (("consult", "base.kb"), "7\n:keep\n", "base.kb"),
        (("consult", "base.kb"), "7\n:save saved.json\n", "saved.json"),
    ],
)
def test_a_file_that_is_open_on_windows_is_named_and_left_whole(kbshell_cli, command, typed, name):
    kbshell_cli("consult", "base.kb", stdin=":save saved.json\n")
    Path("play.kb").write_text("attribute play: yes | no\n")
    if not Path(name).exists():
        Path(name).write_text("old")
    before = folder()
    with open_in_excel(name):
        outcome = kbshell_cli(*command, stdin=typed)
    assert outcome.exit_code == 2
    assert f"{name}: it is read-only, or open in another program" in outcome.stderr
    assert {name: content for name, content in folder().items() if name != "play.kb.bak"} == before
    with open_in_excel(name, times=2):  # As by a virus scanner.
        assert kbshell_cli(*command, stdin=typed).exit_code < 2
    assert Path(name).read_bytes() != before[name]


CLOSED_PIPES = """
import errno, io, os, sys
from kbshell.ui.cli import main

class Pipe(io.FileIO):
    def write(self, data):
        try:
            return super().write(data)
        except BrokenPipeError:
            raise OSError(errno.{}, "closed") from None

reading, writing = os.pipe()
os.close(reading)
for number, name in enumerate(("stdout", "stderr"), 1):
    os.dup2(writing, number)
    setattr(sys, name, io.TextIOWrapper(io.BufferedWriter(Pipe(number, "w"))))
main()
"""


@pytest.mark.parametrize(
    ("code", "command", "status"),
    [
        *(("EINVAL", command, int(command[0] == "test")) for command in WRITERS[3:]),
        ("EINVAL", ("consult", "base.kb", "--log", "out.csv"), 0),
        ("EINVAL", ("run", "base.kb", "cases.csv"), 0),
        ("EINVAL", ("run", "base.kb", "--json"), 0),
        ("EINVAL", ("run", "--help"), 0),
        ("EINVAL", ("--help",), 0),
        ("EINVAL", ("check", "absent.kb"), 2),
        ("EPIPE", WRITERS[5], 1),
        ("EPIPE", ("run", "base.kb", "cases.csv"), 0),
    ],
)
def test_a_closed_pipe_costs_neither_the_file_nor_the_status(code, command, status):
    assert (
        subprocess.run([sys.executable, "-c", CLOSED_PIPES.format(code), *command], input=b"7\n").returncode == status
    )
    assert all(os.path.getsize(word) for word in command if word.startswith("out."))


@pytest.mark.parametrize("command", [("run", "cases.csv", "-o"), ("export", "-o"), ("test", "--junit")], ids=" ".join)
def test_the_file_that_holds_a_table_is_never_replaced(kbshell_cli, command):
    make_workbook("rows.xlsx", Rows=[["size", "big"], ["> 5", "yes"]])
    Path("rows.kb").write_text('attribute size: number\nattribute big: boolean\ntable big from "rows.xlsx"\n')
    outcome = kbshell_cli(command[0], "rows.kb", *command[1:], "rows.xlsx", "--force")
    assert outcome.exit_code == 2 and "is an input" in outcome.stderr
