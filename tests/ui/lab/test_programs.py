import json
import re
import sys
from itertools import product
from pathlib import Path

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell.ui.lab.hasse import diagram
from kbshell.ui.lab.version_space import Elimination

GROUPED = """
attribute colour: red | "sky blue" | green
attribute round: boolean
attribute size: small | large
group primary of colour: red | "sky blue"
"""
VALUES = (("red", "sky blue", "green"), ("yes", "no"), ("small", "large"))


@pytest.fixture
def lab(kbshell_cli):
    return lambda command, *lines: kbshell_cli("lab", *command.split(), stdin="\r\n".join(lines))


def test_the_balls_converge_and_a_collapse_can_be_undone(lab):
    outcome = lab(
        "version-space -o lattice.dot", "small red ball +", "small blue ball -", "Large, red, ball +",
        "large red cube no", "small red ball -", "undo", "large red ball", "large green ball",
    )  # fmt: skip
    assert re.findall("^S: (.*)", outcome.stdout, re.M) == [*["(small, red, ball)"] * 2, *["(any, red, ball)"] * 3]
    endings = re.findall(r"^(Open: \d|Conv|Coll|Yes|No)", outcome.stdout, re.M)
    assert endings == ["Open: 8", "Open: 4", "Open: 2", "Conv", "Coll", "Conv", "Yes", "No"]
    assert outcome.exit_code == 0 and r"S = G\n(any, red, ball)" in Path("lattice.dot").read_text("utf-8")
    assert lab("version-space -o lattice.dot", "small red ball -").exit_code == 0


@given(st.lists(st.tuples(st.sampled_from(list(product(*VALUES))), st.booleans()), min_size=1, max_size=4))
def test_the_lattice_holds_every_hypothesis_that_fits(examples):
    def covers(hypothesis, toy):
        return all(
            h in ("any", value) or (h == "primary" and value != "green")
            for h, value in zip(hypothesis, toy, strict=True)
        )

    pictures, examples = [], [*examples, (("red", "yes", "small"), True)]
    elimination = Elimination(kbshell.parse(GROUPED).model, pictures.append)
    for toy, sign in examples:
        elimination.obey(f"{', '.join(toy)} {'-+'[sign]}")
    hypotheses = product((*VALUES[0], "primary", "any"), (*VALUES[1], "any"), (*VALUES[2], "any"))
    fitting = {f"({', '.join(h)})" for h in hypotheses if all(covers(h, toy) == sign for toy, sign in examples)}
    assert {node.label.splitlines()[-1] for node in pictures[-1].nodes} == (fitting or {"Collapsed"})


def test_a_wide_lattice_is_written_tightly_or_said_not_to_fit(lab, monkeypatch):
    monkeypatch.setenv("COLUMNS", "34")
    printed = lab("version-space", "small red ball +", "small blue ball -").stdout
    assert printed.count("does not fit") == 1 and "(small,red,?)  (?,red,ball)" in printed


def test_a_diagram_that_would_mislead_is_not_drawn():
    labels = {node: f"({node * 3})" for node in "abc"}
    assert diagram({"a": ["b"], "b": []}, labels, 80) == ["(bbb)", "  │", "(aaa)"]
    assert diagram({"a": ["b", "c"], "b": ["c"], "c": []}, labels, 80) == []
    assert diagram({"a": ["b", "c"], "b": [], "c": []}, labels, 10) == []


def test_a_teacher_of_several_classes_is_learned(lab):
    teacher = ("teacher 1#0 -> A", "teacher #11 B", "teacher 11# C")
    outcome = lab("classifiers --symbols 01", *teacher, "train 3000", "send 111", "send 000", "show")
    assert "600 of the last 600 right" in outcome.stdout
    assert re.findall(r"acts: (.*)\n  Right", outcome.stdout) == ["B+C", "none"]


@pytest.mark.parametrize(
    ("program", "lines", "reason"),
    [
        ("version-space", ["small red +"], "give the size, colour, shape"),
        ("version-space", ["small ? ball +"], "colour needs a value"),
        ("version-space", ["small red ball maybe"], "not with 'maybe'"),
        ("classifiers", ["teacher 1#0 A"], "'0' in 1#0 is not one of the symbols 12345"),
        ("classifiers", ["teacher 1#1 A", "send 11"], "has 2 places, and the others have 3"),
        ("classifiers", ["send 1#"], "a message has no #"),
        ("classifiers", ["train 10"], "no teacher yet"),
        ("classifiers", ["teacher 1 A", "train 1e9"], "from 1 to 200,000"),
        ("classifiers", ["classifier 1# A nan"], "a strength is a number"),
        ("classifiers", ["classifier 1# A", "cross 1# 2# 1"], "no classifier has the pattern 2#"),
        ("life", ["#x#"], "none of these"),
        ("life", ["step -1"], "from 1 to"),
    ],
)
def test_a_bad_line_is_named_and_the_program_goes_on(lab, program, lines, reason):
    outcome = lab(program, *lines, "help")
    assert outcome.exit_code == 1 and reason in outcome.stderr and "quit" in outcome.stdout


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("version-space car", "is neither"),
        ("life car", "no relation"),
        ("network weather -t play --rate nan", "the rate is"),
    ],
)
def test_an_unfit_base_or_option_is_refused(lab, command, reason):
    outcome = lab(command)
    assert outcome.exit_code == 2 and reason in outcome.stderr


def test_drawn_cells_live_by_the_rules(lab):
    frames = lab("life --json", "...", "# o", "flip 2 1", "step 2", "clear", "show").stdout.splitlines()
    assert list(map(json.loads, frames)) == [[[1, 0], [1, 1], [1, 2]], [[0, 1], [1, 1], [2, 1]], []]


def test_a_terminal_is_told_what_to_type():
    terminal = pexpect.spawn(sys.executable, ["-m", "kbshell", "lab", "life"], encoding="utf-8", timeout=60)
    terminal.expect("flip 3 4.*>")
    terminal.sendline("###\rstep\rquit")
    terminal.expect("step 1: 3 facts")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 0


def test_the_changes_of_a_weight_add_up_to_it(lab):
    Path("stairs.csv").write_text("top,bottom,lamp\n0,0,off\n0,1,on\n1,0,on\n1,1,off\n")
    printed = lab("network stairs.csv -t lamp --rounds 250").stdout
    assert re.findall(r"After (\d+)", printed) == ["1", "10", "100", "250"] and "right on 4 of 4" in printed
    first, *later = (
        row.replace("(", "").replace(")", "").split() for row in re.findall(r"^  top +(.*)", printed, re.M)
    )
    assert float(first[0]) + sum(float(row[1]) for row in later) == pytest.approx(float(later[-1][0]), abs=0.025)
