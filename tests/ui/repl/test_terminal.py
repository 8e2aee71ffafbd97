import io
import os
import re
import signal
import sys

import pexpect
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.data_structures import Size
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output.vt100 import Vt100_Output

import kbshell
from kbshell import Answer
from kbshell.ui.repl.completion import ReplyCompleter
from kbshell.ui.repl.session import Session
from kbshell.ui.repl.terminal import Terminal
from kbshell.ui.results import explanation_text

CTRL_C, CTRL_D, CLEAR = "\x03", "\x04", "\x15"


def typed(kb, keys, **options):
    """The consultation after these keys, and all that was drawn."""
    drawn = io.StringIO()
    with create_pipe_input() as pipe:
        pipe.send_text(keys)
        pipe.close()
        screen = Vt100_Output(drawn, lambda: Size(40, 100), enable_cpr=False)
        session = Session(kb.consult(), Terminal(pipe, screen), **options)
        session.run()
    return session.consultation, drawn.getvalue()


def test_a_wrong_answer_is_asked_again_and_only_the_good_one_is_kept():
    consultation, drawn = typed(
        kbshell.load("car"), f"fog\r{CLEAR}2\rcranks{CTRL_C}3\r99\r{CLEAR}9 certainty 0.5\r{CTRL_D}"
    )
    assert consultation.answers == {"signs": {"clicking"}, "engine": "silent", "volts": Answer(9, 0.5)}
    assert "2. clicking" in drawn and "Measure across the terminals" in drawn


def test_a_failed_command_loses_nothing_and_after_the_result_the_colon_is_optional(capsys):
    consultation, _ = typed(kbshell.load("car"), "2\r:resume nothing\r3\r9\rhow\r\r")
    printed = capsys.readouterr()
    assert consultation.result["fault"] == "battery"
    assert "there is no such file" in printed.err and "rule flat_battery" in printed.out


def test_the_name_is_asked_only_for_a_log(tmp_path):
    typed(kbshell.load("car"), "Ann\rnone\rstarts\r\r", log=tmp_path / "log.csv")
    assert "Ann" in (tmp_path / "log.csv").read_text()


def test_control_characters_in_a_base_never_reach_the_terminal(capsys):
    odd = "\\u001b]0;x\\u0007"
    kb = kbshell.parse(
        f'attribute a: p | q\n ask "A{odd}"\n help "H{odd}"\n label p "L{odd}"\nattribute x: "v{odd}" | w\n'
        f'hypothesis x = "v{odd}"\n prior 0.5\n (a = p, 0.9, 0.1)\n'
    )
    assert "\x07" in kb.model.attribute["a"].help
    _, drawn = typed(kb, ":why\r1\r:how\r:facts\r\r")
    assert not re.search("\x1b]|\x07", drawn + "".join(capsys.readouterr()))


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("smoke, L", ["leak"]),
        (":wh", [":why", ":whynot", ":whatif"]),
        (":change f", ["fuel_litres"]),
        (":whynot fault=f", ["fuel", "fire_risk"]),
        (":whatif volts=9, en", ["engine"]),
    ],
)
def test_completion(text, offered):
    kb = kbshell.load("car")
    completer = ReplyCompleter(kb.consult(), kb.consult().question("signs"))
    assert [each.text for each in completer.get_completions(Document(text), CompleteEvent())] == offered


def test_paths_are_completed():
    completer = ReplyCompleter(kbshell.load("order").consult({"lines": [{"extras": 1}]}), None)
    for text, offered in (
        (":add l", ["lines", "lines[1].extras"]),
        (":remove ", ["lines[1]", "lines[1].extras[1]"]),
        (":how lines[1].s", ["lines[1].sku"]),
    ):
        assert [each.text for each in completer.get_completions(Document(text), CompleteEvent())] == offered


def test_long_lines_are_folded_within_their_branches(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "50")
    lines = explanation_text(kbshell.load("car").run({"engine": "silent"}).how("fault")).splitlines()
    assert max(map(len, lines)) <= 50
    assert all(line[0] in "│├└ " for line in lines[1:])


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_on_a_real_terminal_a_result_is_logged_even_if_the_process_is_killed(tmp_path):
    log = tmp_path / "log.csv"
    arguments = ["-m", "kbshell", "consult", "music", "--log", str(log), "--name", "Ann"]
    child = pexpect.spawn(sys.executable, arguments, env=os.environ | {"TERM": "xterm", "NO_COLOR": "1"}, timeout=60)
    child.logfile_read = seen = io.BytesIO()
    try:
        child.expect_exact("\x1b[6n")
        child.send("\x1b[3;1R")  # The toolbar is drawn once the terminal says where its cursor is.
        child.expect_exact("pop 20%")
        child.send("y\t")
        child.expect_exact("es")
        child.send("\r")
        while child.expect([rb"\w\?(\x1b\[0m)?\r", b"Enter leaves"]) == 0:
            child.expect_exact("+5, or ?")
            child.send("\x1b[A")
            child.expect_exact("yes")
            child.send("\r")
        child.kill(signal.SIGKILL)
        child.expect(pexpect.EOF)
    finally:
        child.close(force=True)
    assert b"Genre: rap" in seen.getvalue()
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]", seen.getvalue())
    assert len(log.read_text().splitlines()) == 2
