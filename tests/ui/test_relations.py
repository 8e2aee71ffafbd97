import json
import sys

import pexpect
import pytest

import kbshell
from kbshell.sheets.grid import read_grids

BASE = """
relation part(id, weight: number) from "data/parts.csv"
relation heavy(id, weight: number)
attribute limit: number
rule over if part(?id, ?w) and ?w > limit then heavy(?id, ?w)
"""


@pytest.fixture
def base(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/parts.csv").write_text("Weight;ID;note\n2,5;ось;\n10;007;x\n0,1;=1+1;\n", encoding="utf-8")
    (tmp_path / "base.kb").write_text(BASE)
    return tmp_path / "base.kb"


def test_a_relation_is_loaded_from_beside_its_base_and_printed_as_a_table(kbshell_cli, base):
    lines = kbshell_cli("run", base, "--set", "limit=1").stdout.splitlines()
    assert lines == ["heavy: 2 facts", "  id   weight", "  ───  ──────", "  007      10", "  ось     2.5"]


def test_json_lists_the_rows_and_tells_whether_they_are_all(kbshell_cli, base):
    data = json.loads(kbshell_cli("run", base, "--set", "limit=5", "--json").stdout)
    assert (data["goals"], data["certainties"]) == ({"heavy": [["007", 10]]}, {"heavy": 1})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_written_relation_reads_back_as_facts(kbshell_cli, base, suffix):
    output = base.with_name(f"out{suffix}")
    assert kbshell_cli("run", base, "--set", "limit=0", "-o", output).exit_code == 0
    again = kbshell_cli("run", base, "--set", "limit=99", "--facts", f"heavy={output}", "--json")
    assert json.loads(again.stdout)["goals"]["heavy"] == [["007", 10], ["=1+1", 0.1], ["ось", 2.5]]


def test_several_relations_need_a_workbook(kbshell_cli, base):
    words = ("run", base, "--set", "limit=5", "--show", "part", "--show", "heavy", "-o")
    assert "can hold one relation" in kbshell_cli(*words, base.with_name("out.csv")).stderr
    kbshell_cli(*words, base.with_name("out.xlsx"))
    assert [grid.sheet for grid in read_grids(base.with_name("out.xlsx"))] == ["part", "heavy"]


def test_neither_an_incomplete_relation_nor_a_source_of_facts_is_written(kbshell_cli, base):
    assert "heavy is incomplete" in kbshell_cli("run", base, "-o", base.with_name("out.csv")).stderr
    assert not base.with_name("out.csv").exists()
    assert "is an input" in kbshell_cli("run", base, "--set", "limit=1", "-o", base.parent / "data/parts.csv").stderr


def test_a_bad_cell_and_a_lost_table_are_placed(kbshell_cli, base):
    (base.parent / "data/parts.csv").write_text("id,weight\na,1\nb,much\n")
    assert "parts.csv, B3: weight" in kbshell_cli("run", base).stderr
    (base.parent / "data/parts.csv").unlink()
    assert "base.kb:2:10: there is no file" in kbshell_cli("run", base).stderr


def test_a_workbook_keeps_relations_and_their_loaded_facts(kbshell_cli, base):
    assert kbshell_cli("export", base, "-o", base.with_name("base.xlsx")).exit_code == 0
    (base.parent / "data/parts.csv").unlink()
    again = kbshell.import_sheet(base.with_name("base.xlsx"))
    assert again.run({"limit": 1})["heavy"] == {("007", 10), ("ось", 2.5)}


def test_the_limit_can_be_moved(kbshell_cli):
    refused = kbshell_cli("run", "parts", "--max-facts", "5")
    assert refused.exit_code == 2
    assert "rule indirectly was still adding to within" in refused.stderr


def test_the_gun_fires_a_glider_every_thirty_steps(kbshell_cli):
    outputs = [kbshell_cli("run", "life", "--facts", "alive=gun", "--steps", n, "--json").stdout for n in ("0", "60")]
    before, after = ({tuple(cell) for cell in json.loads(output)["goals"]["alive"]} for output in outputs)
    assert before < after
    assert len(after - before) == 10


def test_a_pipe_gets_the_last_step_drawn(kbshell_cli):
    drawn = kbshell_cli("run", "life", "--facts", "alive=glider", "--steps", "4", "--draw", "alive").stdout
    assert drawn.splitlines() == ["alive, step 4: 5 facts, x 1..3, y 1..3", " ·██ ·", " · ·██", "██████"]


def test_a_terminal_gets_every_step():
    words = ["-m", "kbshell", "run", "life", "--facts", "alive=blinker", "--steps", "2", "--draw", "alive"]
    screen = pexpect.spawn(sys.executable, words, encoding="utf-8", timeout=60).read()
    assert [f"step {n}" in screen for n in range(4)] == [True, True, True, False]
    assert screen.count("\x1b[J") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["life", "--draw", "touched"], "two integers"),
        (["life", "--facts", "aliv=glider"], "did you mean 'alive'"),
        (["life", "--facts", "alive"], "RELATION=TABLE"),
        (["life", "--set", "alive=1"], "takes a list of rows"),
        (["life", "--why-not", "alive"], "name a fact: alive(x, y)"),
    ],
)
def test_misuse_is_explained(kbshell_cli, words, message):
    refused = kbshell_cli("run", *words)
    assert refused.exit_code == 2
    assert message in refused.stderr
