from pathlib import Path

import pytest
from openpyxl import Workbook

import kbshell

WEATHER = ("learn", "weather", "--target", "play", "--method", "id3")


def test_standard_output_is_the_base_and_the_rest_goes_to_standard_error(kbshell_cli):
    outcome = kbshell_cli("learn", "fruit", "--target", "độc", "--method", "quinlan", "--trace")
    assert (outcome.exit_code, outcome.stdout) == (0, kbshell.learn("fruit", "Độc", "quinlan").text)
    for told in ("Split on Màu", "Left out Tên", "'xanh' as 'Xanh'", "6 rules and a fallback", "baseline: 62.5%"):
        assert told in outcome.stderr


def test_an_existing_base_is_replaced_only_by_force(kbshell_cli):
    Path("play.kb").write_text("# mine")
    assert kbshell_cli(*WEATHER, "-o", "play.kb").exit_code == 2
    assert Path("play.kb").read_text() == "# mine"
    assert kbshell_cli(*WEATHER, "-o", "play.kb", "--force").exit_code == 0
    assert kbshell.load("play.kb").run({"outlook": "overcast"})["play"] == "yes"


@pytest.mark.parametrize(("typed", "pauses"), [("\n\nc\n", 3), ("", 1), ("\n" * 20, 8)])
def test_step_pauses_until_told_to_continue_or_the_input_ends(kbshell_cli, typed, pauses):
    outcome = kbshell_cli(*WEATHER, "--step", stdin=typed)
    assert outcome.stderr.count("Enter for the next step") == pauses
    assert outcome.stdout == kbshell_cli(*WEATHER).stdout


def test_folds_can_be_chosen_or_turned_off(kbshell_cli):
    assert "; 2 folds" in kbshell_cli(*WEATHER, "--folds", 2).stderr
    assert "Cross-validated" not in kbshell_cli(*WEATHER, "--folds", 0).stderr


def test_a_bad_cell_is_named_by_its_address_and_is_a_finding(kbshell_cli):
    workbook = Workbook()
    for row in (["Trials"], [], ["dose", "y"], [1, "A"], ["=1+1", "A"], [9, "B"]):
        workbook.active.append(row)
    workbook.save("trials.xlsx")
    outcome = kbshell_cli("learn", "trials.xlsx", "--target", "y", "--method", "id3")
    assert outcome.exit_code == 1
    assert "trials.xlsx, Sheet, A5: dose: the formula =1+1 has no stored value" in outcome.stderr
    assert "if dose <= 5" in outcome.stdout


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--target", "ply"), "did you mean 'play'"),
        (("-o", "rules.csv"), "name a .kb file"),
        (("--dry-run",), "goes with --into"),
        (("--into", "absent.kb"), "does not exist"),
    ],
)
def test_a_wrong_call_is_refused(kbshell_cli, extra, message):
    outcome = kbshell_cli(*WEATHER, *extra)
    assert (outcome.exit_code, outcome.stdout, message in outcome.stderr) == (2, "", True)


def test_a_trace_counts_examples_and_a_row_has_the_number_in_the_sheet(kbshell_cli):
    Path("t.csv").write_text("Trial\n\na,y\np,yes\n\nq,\np,no\n")
    told = kbshell_cli("learn", "t.csv", "-t", "y", "-m", "candidate-elimination", "--trace").stderr
    assert "Example 3, negative" in told
    assert "Rows 4 and 7 clash" in told
    assert "collapsed at example 3 (row 7 of the table)" in told


def test_the_bucket_brigade_is_shown_without_a_table(kbshell_cli):
    outcome = kbshell_cli("learn", "--bucket-brigade")
    assert outcome.exit_code == 0
    for told in ("L# pays 0.38 to H#", "Trial 1 missed the gold", "Trial 12 found the gold"):
        assert told in outcome.stderr


@pytest.mark.parametrize("arguments", [(), ("weather",), ("-t", "play"), ("weather", "--bucket-brigade")])
def test_learning_takes_a_table_and_a_target_or_else_the_bucket_brigade(kbshell_cli, arguments):
    outcome = kbshell_cli("learn", *arguments)
    assert (outcome.exit_code, "Usage:" in outcome.stderr) == (2, True)
