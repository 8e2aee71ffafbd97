import csv
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest

from kbshell.api.bundled import locate
from kbshell.ui.repl.commands import COMMANDS
from tests.ui.web.bases import PRESCRIPTION

FLAT = "2\nsilent\n9\n"


def test_ten_yeses_name_rap(kbshell_cli):
    outcome = kbshell_cli("consult", "music", stdin="yes\n" * 10)
    assert (outcome.exit_code, outcome.stdout.splitlines()[0]) == (0, "Genre: rap")
    assert "could not change the conclusion" in outcome.stdout
    assert "0.998203" in kbshell_cli("consult", "music", "--ask-all", stdin="yes\n" * 10).stdout


@pytest.mark.parametrize("bad", ["maybe", "", ":wyh", ":change nothing=1"])
def test_a_bad_line_stops_everything(kbshell_cli, bad):
    outcome = kbshell_cli("consult", "music", "--log", "log.csv", stdin=f"yes\n{bad}\n" + "yes\n" * 9)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "<input>:2:" in outcome.stderr
    assert not Path("log.csv").exists()


def test_the_end_of_input_finishes_with_what_is_known(kbshell_cli):
    outcome = kbshell_cli("consult", "car", stdin="\ufeffnone\r\nsilent\r\n\r\n\r\n")
    assert outcome.exit_code == 0
    assert re.findall(r":change (\w+)", outcome.stdout) == ["lights_dim", "volts"]
    assert "might change" in outcome.stdout


def test_lines_left_over_change_nothing(kbshell_cli):
    outcome = kbshell_cli("consult", "car", stdin=FLAT + "junk\n:how fault\n:undo\n12\n")
    assert (outcome.exit_code, outcome.stdout.count("The questions left")) == (0, 1)
    assert "rule flat_battery" in outcome.stdout


def test_an_answer_left_over_is_an_error_when_every_question_is_asked(kbshell_cli):
    outcome = kbshell_cli("consult", "music", "--ask-all", stdin="yes\n" * 10 + "\nno\n")
    assert outcome.exit_code == 2
    assert "<input>:12:1: 'no' is left over" in outcome.stderr
    assert kbshell_cli("consult", "music", "--ask-all", stdin="yes\n" * 10 + "\n:how\n\n").exit_code == 0


def test_every_command_works_and_is_in_the_help(kbshell_cli):
    Path("car.kb").write_bytes(locate("car").read_bytes())
    script = {
        ":help": ":whatif",
        "2": "",
        "silent": "",
        ":why": "The answer helps to decide",
        ":proof": "volts is needed by rule weak",
        ":save my case.json": "",
        "9": "Fault: ",
        ":facts": "volts = 9, answered",
        ":why not starter": "But ",
        ": proof": "not weak_supply is false",
        ":whatif volts=12,6 lights_dim=-5, signs=smoke, leak": "the fire service",
        ":change engine": "",
        "starts": "nobody",
        ":undo": "",
        ':keep "flat" call=nobody': 'test "flat"',
        ":reload": "",
        ":restart": "",
        ":resume my case.json": "",
        ":change lights_dim=+3": "(60% sure)",
        ":how": "lights_dim = yes (certainty 0.6), answered",
        ":done": "",
        ":quit": "",
    }
    outcome = kbshell_cli("consult", "car.kb", stdin="\n".join(script))
    assert outcome.exit_code == 0, outcome.stderr
    assert [expected for expected in script.values() if expected not in outcome.stdout] == []
    assert [name for name in COMMANDS if f"  :{name}" not in outcome.stdout] == ["add", "remove"]
    assert 'expect call = "nobody"' in Path("car.kb").read_text()


def test_every_command_speaks_in_paths(kbshell_cli):
    Path("b.kb").write_text(PRESCRIPTION)
    script = [
        *(":help", "2", "warfarin", "aspirin", ":whatif drugs[1].name=aspirin", ":whynot drugs[2].verdict=review"),
        *(":how drugs[2].worst", ":add drugs", "4", "?", ":change drugs[3].dose=500", ":remove drugs[1]", ":save s"),
        *(":restart", ":resume s", ":answers", ":keep drugs[1].verdict=review"),
    ]
    outcome = kbshell_cli("consult", "b.kb", stdin="\n".join(script))
    assert outcome.exit_code == 0, outcome.stderr
    for expected in (
        "  :remove LIST[NUMBER]",
        "drugs[2].worst = 3",
        ":change drugs[3].dose\n",
        "drugs[2].dose: What is the daily dose of paracetamol? 500 mg",
        "drugs[2].dose = 500\n    expect drugs[1].verdict = review",
    ):
        assert expected in outcome.stdout


def test_a_command_is_never_taken_for_text_nor_text_for_a_command(kbshell_cli):
    Path("echo.kb").write_text("attribute said: text\ngoal said\n")
    for typed, said in (("why", "why"), ("::why", ":why")):
        assert kbshell_cli("consult", "echo.kb", stdin=typed).stdout.startswith(f"Said: {said}\n")
    assert "type :why" in kbshell_cli("consult", "music", stdin="why\n").stderr


def test_a_conflict_makes_the_status_one(kbshell_cli):
    Path("both.kb").write_text("attribute x: boolean\nrule a\n then x\nrule b\n then not x\n")
    assert kbshell_cli("consult", "both.kb", stdin="").exit_code == 1


def test_each_result_is_logged_once(kbshell_cli):
    kbshell_cli("consult", "car", stdin=FLAT)
    assert list(Path().iterdir()) == []
    script = FLAT + ":how\n:change engine=starts\n:restart\n" + FLAT + ":restart\n"
    assert kbshell_cli("consult", "car", "--log", "log.csv", "--name", "Ann", stdin=script).exit_code == 0
    rows = list(csv.DictReader(Path("log.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["who"], row["fault"]) for row in rows] == [("Ann", "battery"), ("Ann", "none"), ("Ann", "battery")]
    assert [row["replaces"] for row in rows] == ["", rows[0]["date"], ""]


def test_a_workbook_log_replays_to_its_own_results(kbshell_cli):
    for answers in ("yes\n" * 10, "no\n?\n-3\n" * 4):
        kbshell_cli("consult", "music", "--log", "log.xlsx", "--name", "=1+1", stdin=answers)
    headings, *rows = openpyxl.load_workbook("log.xlsx").active.iter_rows()
    first = {heading.value: cell for heading, cell in zip(headings, rows[0], strict=True)}
    assert (first["who"].value, first["who"].data_type) == ("=1+1", "s")
    assert isinstance(first["date"].value, datetime)
    replayed = list(csv.DictReader(kbshell_cli("run", "music", "log.xlsx").stdout.splitlines()))
    assert len(replayed) == 2
    assert all(row["genre"] == row["genre (concluded)"] != "" for row in replayed)


def test_an_unusable_log_is_refused_before_the_first_question(kbshell_cli):
    outcome = kbshell_cli("consult", "music", "--log", "nowhere/log.csv", stdin="yes\n")
    assert (outcome.exit_code, "?" in outcome.stderr) == (2, False)


def test_a_base_of_rules_is_consulted_without_the_heavy_libraries():
    code = (
        "import sys; from kbshell.ui.cli import cli; cli(['consult', 'car'], standalone_mode=False); "
        "print({'numpy', 'pandas', 'openpyxl', 'prompt_toolkit'} & set(sys.modules))"
    )
    finished = subprocess.run([sys.executable, "-c", code], input=FLAT, capture_output=True, text=True, check=True)
    assert finished.stdout.endswith("set()\n")


def test_an_undecided_goal_points_to_the_answer_that_was_not_known(kbshell_cli):
    for typed, name, remark in (("?", "signs", "did not know"), ("none\n1 certainty 0.1", "engine", "were 10% sure")):
        said = kbshell_cli("consult", "car", stdin=typed).stdout
        assert re.findall(r":change (\w+)", said) == [name] and remark in said
    assert ":change" not in kbshell_cli("consult", "car", stdin=FLAT).stdout


@pytest.mark.parametrize(("language", "none"), [("ru", "нет"), ("vi", "không có")])
def test_nothing_that_the_prompt_says_is_english_in_another_language(kbshell_cli, language, none):
    Path("b.kb").write_text(
        'attribute x: many of p | q\n ask "X?"\nattribute y: number 0..9\n ask "Y?"\nattribute z: p | q\n'
        "rule r if x is empty and y > 1 then z = p"
    )
    lines = [":why", none, ":undo", none, ":save s", "?", ":resume s", ":reload", ":change y=2", ":whynot z=q", ":help"]
    outcome = kbshell_cli("consult", "b.kb", "--language", language, "--log", "l.csv", stdin="\n".join(lines))
    assert outcome.exit_code == 0, outcome.stderr
    said = outcome.output
    for bad in (":nope", ":undo x", "7", f"{none}\n10", ":resume none", ":whynot z", ":whatif x", ":keep w=1"):
        said += kbshell_cli("consult", "b.kb", "--language", language, stdin=bad).stderr
    assert not re.findall(r"(?<!:)\b(?:the|is|not|no|to|of|or|and|answers?|with)\b", said, re.IGNORECASE)
