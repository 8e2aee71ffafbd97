"""The prompt's commands. One table runs them, completes them and makes their help."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Literal, Protocol

from kbshell import words
from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import KBError, suggestion
from kbshell.engine.answers import Answer
from kbshell.engine.explain.steps import Explanation
from kbshell.ui.output import say
from kbshell.ui.repl.answers import answer_text, read_answer
from kbshell.ui.results import explanation_text, show_reasons
from kbshell.ui.settings import names_fact, read_name, read_wish, split_setting
from kbshell.values import match_name
from kbshell.words import Message, Plural

MARK = ":"
_LINE = re.compile(r":\s*(why[ -]?not\b|what[ -]?if\b|\S*)\s*(.*)", re.IGNORECASE | re.DOTALL)
_GAP = re.compile(r"[,;\s]+")
_ANSWERING = (
    (Message("yes, no, y, n"), Message("for a yes or no question; -5 (surely not) to +5 (surely) grades it")),
    (Message("2, or a value"), Message("from a menu; where several may be chosen, 1,3 or none")),
    ("?", Message("don't know")),
    (Message("ANSWER certainty 0.8"), Message("any answer that you are not sure of")),
)
_USAGE_WIDTH = 26


class Session(Protocol):
    """What a command may do to the loop that runs it."""

    consultation: Consultation
    out_of_turn: Question | None
    proof: Callable[[], Explanation] | None

    def prepare(self) -> None: ...

    def begin(self) -> None: ...

    def forget_result(self) -> None: ...

    def tell(self, *lines: str) -> None: ...


Action = Callable[[Session, str], None]
Completes = Literal["inputs", "attributes", "lists", "things", "files"] | None


@dataclass(frozen=True)
class Command:
    """`completes` says what its argument is made of. One that `only_looks` leaves the answers as they are."""

    name: str
    usage: str
    summary: str
    action: Action
    completes: Completes
    only_looks: bool


COMMANDS: dict[str, Command] = {}


def offered(consultation: Consultation) -> list[Command]:
    return [it for it in COMMANDS.values() if consultation.kb.model.lists or it.completes not in ("lists", "things")]


def is_command(line: str) -> bool:
    """An answer that starts with the mark is typed with two."""
    return line.lstrip().startswith(MARK) and not line.lstrip().startswith(MARK * 2)


def parse_command(line: str) -> tuple[Command, str]:
    found = _LINE.fullmatch(line.strip())
    assert found
    name, argument = re.sub("[ -]", "", found[1]).lower(), found[2]
    command = COMMANDS.get(name)
    if command is None:
        hint = suggestion(name, COMMANDS) or Message("; :help lists them")
        raise KBError(Message("there is no command :{name}{hint}", name=name, hint=hint))
    if bool(argument) != bool(command.usage) and not command.usage.startswith("["):
        raise KBError(Message("write :{name} {usage}", name=name, usage=command.usage or Message("on its own")))
    return command, argument


def read_reply(consultation: Consultation, question: Question, line: str) -> Answer | None:
    text = line.strip()
    typed = text[1:] if text.startswith(MARK * 2) else text
    try:
        return read_answer(question.definition, typed, consultation.language, consultation.kb.model.language)
    except KBError as error:
        if text.lower().partition(" ")[0] not in COMMANDS:
            raise
        reason = error.diagnostics[0].message
        raise KBError(Message("{reason}; for the command, type :{text}", reason=reason, text=text)) from None


def _command(
    summary: str,
    usage: str = "",
    completes: Completes = None,
    only_looks: bool = False,
) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        name = action.__name__.replace("_", "")
        COMMANDS[name] = Command(name, usage, summary, action, completes, only_looks)
        return action

    return register


@_command(Message("why this question is asked"), only_looks=True)
def _why(session: Session, _: str) -> None:
    say(explanation_text(session.consultation.reasons_for_asking()))
    session.proof = None


@_command(Message("the last explanation in full, with its rules"), only_looks=True)
def _proof(session: Session, _: str) -> None:
    consultation = session.consultation
    latest = session.proof or (consultation.why if consultation.next_question() else consultation.result.how)
    say(explanation_text(latest()))


@_command(
    Message("how a value was reached; without a name, every goal"), Message("[NAME]"), "attributes", only_looks=True
)
def _how(session: Session, name: str) -> None:
    kb, result = session.consultation.kb, session.consultation.result
    if name and name not in kb.model.attribute and not names_fact(kb, name):
        name = read_name(session.consultation.model, name)
    say(explanation_text(result.how(name or None)))


@_command(
    Message("what that value would take, and what stands in its way"),
    Message("NAME=VALUE"),
    "attributes",
    only_looks=True,
)
def _why_not(session: Session, wish: str) -> None:
    consultation = session.consultation
    result, (name, value) = consultation.result, read_wish(consultation.result.engine.plan, wish)
    say(explanation_text(result.reasons_against(name, value, consultation.language)))
    session.proof = partial(result.why_not, name, value)


@_command(Message("all that is known so far"), only_looks=True)
def _facts(session: Session, _: str) -> None:
    facts = "\n".join(step.text for step in session.consultation.facts())
    say(facts or words.say(Message("Nothing is known yet."), session.consultation.language))


@_command(
    Message("the result with other answers, leaving yours as they are"),
    Message("NAME=ANSWER, ..."),
    "inputs",
    only_looks=True,
)
def _what_if(session: Session, text: str) -> None:
    consultation = session.consultation
    pairs = _pairs(session, text).items()
    changes = {name: read_reply(consultation, consultation.question(name), typed) for name, typed in pairs}
    result = consultation.what_if(changes)
    show_reasons(result, result.reasons(language=consultation.language), consultation.language)
    session.proof = result.how


@_command(Message("take back the last answer or change"))
def _undo(session: Session, _: str) -> None:
    undone = session.consultation.undo()
    nothing = Message("There is nothing to take back.")
    session.tell(nothing if undone is None else Message("Took back the answer to {name}.", name=undone))


@_command(Message("answer a question again, or ahead of its turn"), Message("NAME[=ANSWER]"), "inputs")
def _change(session: Session, text: str) -> None:
    consultation = session.consultation
    name, typed = split_setting(text, consultation.model.inputs)
    question = consultation.question(name)
    if typed is None:
        session.out_of_turn = question
    else:
        answer = read_reply(consultation, question, typed)
        consultation.answer(question.attribute, answer)
        value = answer_text(question.definition, answer)
        session.tell(Message("The answer to {name} is now {value}.", name=question.attribute, value=value))


@_command(Message("add a thing to a list, and be asked about it"), Message("LIST"), "lists")
def _add(session: Session, name: str) -> None:
    thing = session.consultation.add(name)
    session.tell(Message("Added {thing} as {path}.", thing=thing.title, path=thing.path))


@_command(Message("remove a thing and its answers; those after it move up"), Message("LIST[NUMBER]"), "things")
def _remove(session: Session, path: str) -> None:
    session.tell(Message("Removed {thing}. :undo brings it back.", thing=session.consultation.remove(path).title))


@_command(Message("your answers, each with the name to change it by"), only_looks=True)
def _answers(session: Session, _: str) -> None:
    consultation = session.consultation
    for name, given in consultation.answers.items():
        question = consultation.question(name)
        value = answer_text(question.definition, given if given is None or isinstance(given, Answer) else Answer(given))
        say(f"{name}: {question.text} {words.say(value, consultation.language)}")


@_command(Message("stop asking, and conclude from what is known"))
def _done(session: Session, _: str) -> None:
    session.consultation.finish()


@_command(Message("start a new consultation"))
def _restart(session: Session, _: str) -> None:
    session.consultation.restart()
    session.begin()


@_command(Message("save the answers"), Message("FILE"), "files", only_looks=True)
def _save(session: Session, file: str) -> None:
    session.consultation.save(_path(file))
    session.tell(Message("Saved. :resume {file} takes it up again.", file=file))


@_command(Message("go on from saved answers"), Message("FILE"), "files")
def _resume(session: Session, file: str) -> None:
    notes = session.consultation.resume(_path(file))
    session.forget_result()
    count = len(session.consultation.answers)
    session.tell(*notes, Plural("Resumed with {count} answer.", "Resumed with {count} answers.", count))


@_command(Message("read the base's file again, keeping the answers"))
def _reload(session: Session, _: str) -> None:
    notes = session.consultation.reload()
    session.prepare()
    count = len(session.consultation.answers)
    session.tell(*notes, Plural("Reloaded, keeping {count} answer.", "Reloaded, keeping {count} answers.", count))


@_command(
    Message("add this case to the base as a test, with the right values if the base is wrong"),
    Message('["TITLE"] [GOAL=VALUE, ...]'),
    "attributes",
    only_looks=True,
)
def _keep(session: Session, text: str) -> None:
    titled = re.fullmatch(r'"([^"]*)"[,\s]*(.*)', text)
    title, rest = titled.groups() if titled else (None, text)
    consultation = session.consultation
    say(consultation.keep(title, _pairs(session, rest) if rest else None))
    session.tell(Message("Added to {file}.", file=str(consultation.kb.path)))


@_command(Message("this list"), only_looks=True)
def _help(session: Session, _: str) -> None:
    spoken = partial(words.say, language=session.consultation.language)
    commands = [(f"{MARK}{each.name} {spoken(each.usage)}", each.summary) for each in offered(session.consultation)]
    for heading, rows in ((Message("Commands"), commands), (Message("Answers"), _ANSWERING)):
        say(spoken(heading))
        for usage, summary in (map(spoken, row) for row in rows):
            gap = "" if len(usage) < _USAGE_WIDTH else "\n  " + " " * _USAGE_WIDTH
            say(f"  {usage:{_USAGE_WIDTH}}{gap} {summary}")
    say(spoken(Message("Tab completes, Ctrl-C clears the line, and Ctrl-D finishes with what is known.")))


@_command(Message("conclude from what is known, and leave"), only_looks=True)
def _quit(session: Session, _: str) -> None:
    raise EOFError


def _pairs(session: Session, text: str) -> dict[str, str]:
    """`a=1, b=x, y`: a pair ends only where an attribute's name and an equals sign follow."""
    names = session.consultation.model.attribute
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
            raise KBError(Message("write NAME=VALUE, not '{text}'", text=piece))
        pairs[name] = typed
    return pairs


def _path(typed: str) -> Path:
    if "\0" in typed:
        raise KBError(Message("that is not a file's name"))
    return Path(expanduser(typed.strip("\"'")))
