"""The prompt's commands. One table runs them, completes them and makes their help."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Literal, Protocol

from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.answers import input_named
from kbshell.ui.output import note, say
from kbshell.ui.repl.answers import answer_text, read_answer
from kbshell.ui.results import explanation_text, show_result
from kbshell.ui.settings import names_fact, read_name, read_wish, split_setting
from kbshell.values import match_name

MARK = ":"
_LINE = re.compile(r":\s*(why[ -]?not\b|what[ -]?if\b|\S*)\s*(.*)", re.IGNORECASE | re.DOTALL)
_GAP = re.compile(r"[,;\s]+")
_ANSWERING = """\
Answers
  yes, no, y, n              for a yes or no question; -5 (surely not) to +5 (surely) grades it
  2, or a value              from a menu; where several may be chosen, 1,3 or none
  ?                          don't know
  ANSWER certainty 0.8       any answer that you are not sure of
Tab completes, Ctrl-C clears the line, and Ctrl-D finishes with what is known."""


class Session(Protocol):
    """What a command may do to the loop that runs it."""

    consultation: Consultation
    out_of_turn: Question | None

    def prepare(self) -> None: ...

    def begin(self) -> None: ...

    def take_up(self, consultation: Consultation) -> None: ...


Action = Callable[[Session, str], None]


@dataclass(frozen=True)
class Command:
    """`completes` says what its argument is made of. One that `only_looks` leaves the answers as they are."""

    name: str
    usage: str
    summary: str
    action: Action
    completes: Literal["inputs", "attributes", "files"] | None
    only_looks: bool


COMMANDS: dict[str, Command] = {}


def is_command(line: str) -> bool:
    """An answer that starts with the mark is typed with two."""
    return line.lstrip().startswith(MARK) and not line.lstrip().startswith(MARK * 2)


def parse_command(line: str) -> tuple[Command, str]:
    found = _LINE.fullmatch(line.strip())
    assert found
    name, argument = re.sub("[ -]", "", found[1]).lower(), found[2]
    command = COMMANDS.get(name)
    if command is None:
        raise KBError(f"there is no command {MARK}{name}{suggestion(name, COMMANDS) or f'; {MARK}help lists them'}")
    if bool(argument) != bool(command.usage) and not command.usage.startswith("["):
        raise KBError(f"write {MARK}{name} {command.usage or 'on its own'}")
    return command, argument


def _command(
    usage: str = "", completes: Literal["inputs", "attributes", "files"] | None = None, only_looks: bool = False
) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        name = action.__name__.replace("_", "")
        COMMANDS[name] = Command(name, usage, action.__doc__ or "", action, completes, only_looks)
        return action

    return register


@_command(only_looks=True)
def _why(session: Session, _: str) -> None:
    """why this question is asked"""
    say(explanation_text(session.consultation.why()))


@_command("[NAME]", "attributes", only_looks=True)
def _how(session: Session, name: str) -> None:
    """how a value was reached; without a name, every goal"""
    kb, result = session.consultation.kb, session.consultation.result
    subject = read_name(kb.model, name) if name and not names_fact(kb, name) else name or None
    say(explanation_text(result.how(subject)))


@_command("NAME=VALUE", "attributes", only_looks=True)
def _why_not(session: Session, wish: str) -> None:
    """the rules that came nearest to that value, and what blocked each"""
    consultation = session.consultation
    say(explanation_text(consultation.result.why_not(*read_wish(consultation.kb, wish))))


@_command(only_looks=True)
def _facts(session: Session, _: str) -> None:
    """all that is known so far"""
    say("\n".join(step.text for step in session.consultation.facts()) or "Nothing is known yet.")


@_command("NAME=ANSWER, ...", "inputs", only_looks=True)
def _what_if(session: Session, text: str) -> None:
    """the result with other answers, leaving yours as they are"""
    model = session.consultation.kb.model
    changes = {name: read_answer(input_named(model, name), typed) for name, typed in _pairs(session, text).items()}
    show_result(session.consultation.what_if(changes))


@_command()
def _undo(session: Session, _: str) -> None:
    """take back the last answer or change"""
    undone = session.consultation.undo()
    note("There is nothing to take back." if undone is None else f"Took back the answer to {undone}.")


@_command("NAME[=ANSWER]", "inputs")
def _change(session: Session, text: str) -> None:
    """answer a question again, or ahead of its turn"""
    consultation = session.consultation
    name, typed = split_setting(text, consultation.kb.inputs)
    question = consultation.question(name)
    if typed is None:
        session.out_of_turn = question
    else:
        answer = read_answer(question.definition, typed)
        consultation.answer(question.attribute, answer)
        note(f"The answer to {question.attribute} is now {answer_text(question.definition, answer)}.")


@_command()
def _done(session: Session, _: str) -> None:
    """stop asking, and conclude from what is known"""
    session.consultation.finish()


@_command()
def _restart(session: Session, _: str) -> None:
    """start a new consultation"""
    session.consultation.restart()
    session.begin()


@_command("FILE", "files", only_looks=True)
def _save(session: Session, file: str) -> None:
    """save the answers"""
    session.consultation.save(_path(file))
    note(f"Saved. {MARK}resume {file} takes it up again.")


@_command("FILE", "files")
def _resume(session: Session, file: str) -> None:
    """go on from saved answers"""
    resumed = Consultation(session.consultation.kb, ask_all=session.consultation.ask_all)
    notes = resumed.resume(_path(file))
    session.take_up(resumed)
    note("\n".join([*notes, f"Resumed with {_counted(session)}."]))


@_command()
def _reload(session: Session, _: str) -> None:
    """read the base's file again, keeping the answers"""
    notes = session.consultation.reload()
    session.prepare()
    note("\n".join([*notes, f"Reloaded, keeping {_counted(session)}."]))


@_command('["TITLE"] [GOAL=VALUE, ...]', "attributes", only_looks=True)
def _keep(session: Session, text: str) -> None:
    """add this case to the base as a test, with the right values if the base is wrong"""
    titled = re.fullmatch(r'"([^"]*)"[,\s]*(.*)', text)
    title, rest = titled.groups() if titled else (None, text)
    consultation = session.consultation
    say(consultation.keep(title, _pairs(session, rest) if rest else None))
    note(f"Added to {consultation.kb.path}.")


@_command(only_looks=True)
def _help(session: Session, _: str) -> None:
    """this list"""
    usages = {f"{MARK}{each.name} {each.usage}": each.summary for each in COMMANDS.values()}
    lines = [
        f"  {usage:26} {text}" if len(usage) < 26 else f"  {usage}\n{'':29}{text}" for usage, text in usages.items()
    ]
    say("\n".join(["Commands", *lines, _ANSWERING]))


@_command(only_looks=True)
def _quit(session: Session, _: str) -> None:
    """conclude from what is known, and leave"""
    raise EOFError


def _pairs(session: Session, text: str) -> dict[str, str]:
    """`a=1, b=x, y`: a pair ends only where an attribute's name and an equals sign follow."""
    names = session.consultation.kb.model.attribute
    pieces, start = [], 0
    for gap in _GAP.finditer(text):
        following, sign, _ = text[gap.end() :].partition("=")
        if sign and "=" in text[start : gap.start()] and match_name(following, names):
            pieces.append(text[start : gap.start()])
            start = gap.end()
    pairs = {}
    for piece in (*pieces, text[start:]):
        name, typed = split_setting(piece, names)
        if typed is None:
            raise KBError(f"write NAME=VALUE, not '{piece}'")
        pairs[name] = typed
    return pairs


def _path(typed: str) -> Path:
    if "\0" in typed:
        raise KBError("that is not a file's name")
    return Path(expanduser(typed.strip("\"'")))


def _counted(session: Session) -> str:
    count = len(session.consultation.answers)
    return f"{count} answer{'s' * (count != 1)}"
