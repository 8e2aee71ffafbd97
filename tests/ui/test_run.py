import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_one_set_takes_several_pairs(kbshell_cli):
    outcome = kbshell_cli("run", "car", "--set", "engine=silent", "volts=10 certainty 0.8", "--set", "signs=()")
    assert outcome.stdout == "fault = battery (certainty 0.8)\ncall = an electrician (certainty 0.8)\n"
    assert outcome.exit_code == 0


def test_a_case_that_no_rule_matches_is_no_error(kbshell_cli):
    outcome = kbshell_cli("run", "car", "--set", "engine=cranks", "fuel_litres=20", "signs=()")
    assert outcome.stdout.startswith("fault is unknown") and outcome.exit_code == 0


def test_json_holds_goals_and_probabilities(kbshell_cli):
    data = json.loads(kbshell_cli("run", "music", "--set", "dances=да", "--json").stdout)
    assert data["goals"] == {"genre": "pop"}
    assert data["probabilities"]["genre"]["pop"] == pytest.approx(0.692308, abs=1e-6)


def test_a_conflict_is_a_finding(kbshell_cli):
    outcome = kbshell_cli("run", "deciding", "--set", "celsius=21")
    assert "Conflict on heating: rules cold, warm give off and on" in outcome.stdout and outcome.exit_code == 1


@pytest.mark.parametrize(
    ("setting", "message"),
    [("engine=fast", "starts"), ("engine", "NAME=VALUE"), ("volts=1 certainty 2", "0..1"), ("volt=1", "'volts'")],
)
def test_a_wrong_answer_cannot_run(kbshell_cli, setting, message):
    outcome = kbshell_cli("run", "car", "--set", setting)
    assert outcome.exit_code == 2 and message in outcome.stderr and not outcome.stdout


def test_control_characters_never_reach_the_terminal(kbshell_cli):
    Path("t.kb").write_text('attribute x: text\nattribute y: text\nrule r\n then y = "{x}"')
    plain, as_json = (kbshell_cli("run", "t", "--set", "x=a\x1b[2J\x9bb", *more).stdout for more in ([], ["--json"]))
    assert not {"\x1b", "\x9b"} & set(plain + as_json)
    assert json.loads(as_json)["goals"]["y"] == "a\x1b[2J\x9bb"


def test_one_case_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "kbshell", "run", "music", "--set", "dances=yes"]
    outcome = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.split("|")[-1].strip() for line in outcome.stderr.splitlines()}
    assert "lark" in imported and not imported & {"pandas", "openpyxl", "numpy", "prompt_toolkit", "rich"}
