from pathlib import Path

import pandas as pd
import pytest

import kbshell
from kbshell import KBError
from kbshell.learners.into.file import rewrite
from tests.learners.tables import table

BASE = """\
# Погода на завтра: правила для игры на улице
title   "Play"

attribute Outlook: sunny | overcast | rainy   # the sky
    ask "How is the sky?"
attribute windy: boolean
attribute play: yes | no

rule never_in_wind
    if windy
    then play = no

test "calm and overcast"
    given Outlook = overcast, windy = no
    expect play is unknown
"""
COMMAND = ("learn", "weather", "--target", "play", "--method", "id3", "--into", "play.kb")


def learn_into(text, frame, method="id3", **options):
    return kbshell.learn(frame, "y", method, into=kbshell.parse(text), **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_old_bytes_stay_and_are_backed_up(kbshell_cli, encoding, line_end):
    old = BASE.replace("\n", line_end).encode(encoding)
    Path("play.kb").write_bytes(old)
    kbshell_cli(*COMMAND)
    new = Path("play.kb").read_bytes()
    assert new.startswith(old)
    assert new.decode(encoding).count("\n") == new.decode(encoding).count(line_end)
    assert Path("play.kb.bak").read_bytes() == old
    assert kbshell.load("play.kb").run({"Outlook": "overcast", "windy": False})["play"] == "yes"


def test_disagreements_and_changed_tests_are_reported(kbshell_cli):
    Path("play.kb").write_text(BASE, encoding="utf-8")
    outcome = kbshell_cli(*COMMAND)
    assert "never_in_wind disagrees with 3 of the 6 rows that it decides: rows 8, 12 and 13." in outcome.stderr
    assert 'The test "calm and overcast" now fails' in outcome.stderr
    assert (outcome.exit_code, outcome.stdout) == (1, "")


def test_learning_again_changes_nothing_and_no_backup_is_lost(kbshell_cli):
    Path("play.kb").write_text(BASE, encoding="utf-8")
    kbshell_cli(*COMMAND)
    first = Path("play.kb").read_bytes()
    assert "already holds these rules" in kbshell_cli(*COMMAND).stderr
    kbshell_cli(*COMMAND, "--method", "bayes")
    assert Path("play.kb.bak").read_bytes() == first
    assert Path("play.kb.bak1").read_text(encoding="utf-8") == BASE
    kbshell_cli(*COMMAND)
    assert Path("play.kb").read_bytes() == first


def test_a_dry_run_and_a_collapse_leave_the_file_alone(kbshell_cli):
    Path("play.kb").write_text(BASE, encoding="utf-8")
    assert kbshell_cli(*COMMAND, "--dry-run").stdout.startswith(BASE)
    assert kbshell_cli(*COMMAND, "--method", "candidate-elimination").exit_code == 1
    assert [path.name for path in Path().iterdir()] == ["play.kb"]


def test_only_what_was_learned_for_the_target_is_replaced():
    kept = "# about z\nrule y_1\n    then z = on\n    learned ila covers 1 of 1\n"
    head = "attribute a: p | q\nattribute y: A | B\nattribute z: on | off\n\n"
    stale = "rule {}\n    if a = p\n    then y = B\n    learned ila covers 1 of 1\n"
    kb = learn_into(f"{head}{stale.format('old')}\n{kept}\n{stale.format('older')}# the end", table("a,y p,A q,B"))
    assert kb.text.startswith(f"{head}rule y_2\n")
    assert kb.text.endswith(f"\n\n{kept}# the end")
    assert [rule.name for rule in kb.model.rules] == ["y_2", "y_3", "y_fallback", "y_1"]


def test_missing_values_attributes_and_the_goal_are_added():
    kb = learn_into("attribute a: p  # first\nattribute g: boolean\ngoal g", table("a,b,y P,1,A q,2,B"))
    assert kb.text.startswith("attribute a: p | q  # first\nattribute g: boolean\ngoal g\n\nattribute b: number\n")
    assert kb.goals == ("g", "y")
    assert "Added 'q' to the values of a." in kb.notes


def test_columns_are_read_as_the_base_declares_them():
    base = "attribute signs: many of smoke | leak\nattribute n: integer 0..9\nattribute y: integer"
    frame = pd.DataFrame({"signs": ["smoke, leak", "leak", "smoke", "()"], "n": [1, 1, 1, 99], "y": [5, 7, 5, 7]})
    kb = learn_into(base, frame, folds=2)
    assert "if signs has smoke\n    then y = 5" in kb.text
    assert kb.problems == ("row 3: n: '99' is outside 0..9; taken as unknown",)
    assert kb.validation.rows == 4


def test_groups_reach_the_learner():
    base = "attribute colour: red | blue | green\ngroup primary of colour: red | blue"
    kb = learn_into(base, table("colour,y red,yes blue,yes green,no"), "candidate-elimination", folds=3)
    assert "if colour in primary" in kb.text


def test_rules_learn_from_what_the_engine_will_see():
    base = """
attribute a: p | q
    default p
attribute heat: number
attribute hot: boolean
    default no
attribute y: A | B | C
attribute alarm: boolean
rule is_hot
    if heat > 80
    then hot
rule sound
    if y = A
    then alarm
"""
    frame = table("a,heat,hot,alarm,y ,90,no,yes,A p,20,yes,no,B q,90,no,no,C q,20,no,no,C")
    kb = learn_into(base, frame, drop="heat")
    assert "Left out alarm, which the base works out from y." in kb.notes
    assert [kb.run({"a": a, "heat": heat})["y"] for a, heat in zip(frame["a"], frame["heat"], strict=True)] == [*"ABCC"]


def test_written_hypotheses_are_kept():
    base = "attribute a: p | q\nattribute y: A | B\nhypothesis y = A\n    prior 0.1\n    (a = p, 0.9, 0.2)\n"
    kb = learn_into(base, table("a,y p,A q,B"), "bayes")
    assert [(it.value, bool(it.learned)) for it in kb.model.hypotheses] == [("A", False), ("B", True)]
    with pytest.raises(KBError, match="written knowledge is never replaced"):
        learn_into(base, table("a,y p,A q,A"), "bayes")


@pytest.mark.parametrize(
    ("base", "message"),
    [
        ("attribute y: A | B\nfact y = A", "fixes y"),
        ("attribute y: many of A | B", "many values at once"),
        ("attribute y: number\nrule r\n    then y += 1", "adds up y"),
        ("relation a(x)", "would not load"),
    ],
)
def test_a_base_that_cannot_take_the_rules_is_refused(base, message):
    with pytest.raises(KBError, match=message):
        learn_into(base, table("a,y p,A q,B"))


def test_an_included_file_is_read_but_never_changed(tmp_path):
    (tmp_path / "words.kb").write_text("attribute a: p | q\n")
    (tmp_path / "main.kb").write_text('include "words.kb"\n')
    assert "attribute a" not in kbshell.learn(table("a,y p,A q,B"), "y", "id3", into=tmp_path / "main.kb").text
    with pytest.raises(KBError, match=r"words\.kb:1.*included file"):
        kbshell.learn(table("a,y p,A r,B"), "y", "id3", into=tmp_path / "main.kb")


def test_a_file_that_changed_meanwhile_is_left_alone(tmp_path):
    (tmp_path / "a.kb").write_text("# edited\n")
    with pytest.raises(KBError, match="changed during the learning"):
        rewrite(tmp_path / "a.kb", "# as it was\n", "# new\n")
    assert (tmp_path / "a.kb").read_text() == "# edited\n"


def test_text_that_the_files_encoding_cannot_hold_is_refused(kbshell_cli):
    Path("play.kb").write_bytes(BASE.encode("cp1251"))
    outcome = kbshell_cli("learn", "fruit", "--target", "Độc", "--method", "id3", "--into", "play.kb")
    assert (outcome.exit_code, "save it as UTF-8" in outcome.stderr) == (2, True)
    assert Path("play.kb").read_bytes() == BASE.encode("cp1251")


@pytest.mark.parametrize(
    ("method", "told"), [("id3", "will never decide. Delete the fallback"), ("specific-to-general", "where none fires")]
)
def test_it_says_what_is_left_for_written_hypotheses(method, told):
    base = kbshell.load("music")
    cases = pd.DataFrame({"loud": [True, False], "genre": ["rock", "folk"]})
    assert told in " ".join(kbshell.learn(cases, "genre", method, into=base).notes)
