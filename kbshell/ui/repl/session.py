"""The loop: show a question or the result, read a line, and hand it to the consultation."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.engine.result import Result
from kbshell.ui.collector import spare_from_collector
from kbshell.ui.logbook import Trail
from kbshell.ui.output import note, say
from kbshell.ui.repl.answers import read_answer
from kbshell.ui.repl.commands import COMMANDS, MARK, is_command, parse_command
from kbshell.ui.results import show_result


class Lines(Protocol):
    """Where answers come from. Reading raises EOFError when there are no more."""

    def name(self) -> str:
        """Who is consulting."""

    def reply(self, question: Question, consultation: Consultation) -> str:
        """An answer or a command."""

    def afterword(self, consultation: Consultation) -> str:
        """A command, once the result is shown."""

    def reject(self, error: KBError | OSError) -> None:
        """Reports a bad line, or raises if the lines after it cannot be trusted."""


def read_reply(question: Question, line: str) -> Answer | None:
    text = line.strip()
    try:
        return read_answer(question.definition, text[1:] if text.startswith(MARK * 2) else text)
    except KBError as error:
        word = text.lower().partition(" ")[0]
        raise KBError(f"{error}; for the command, type {MARK}{text}") if word in COMMANDS else error from None


class Session:
    def __init__(
        self, consultation: Consultation, lines: Lines, log: Path | None = None, who: str | None = None
    ) -> None:
        self.consultation = consultation
        self.out_of_turn: Question | None = None
        self._lines = lines
        self._log = log
        self._named = who
        self._who = ""
        self._shown: Result | None = None
        self._trail: Trail | None = None

    def run(self) -> None:
        with suppress(EOFError):
            self.prepare()
            self.begin()
            while True:
                self._turn()
        self.consultation.finish()
        self._conclude()

    def prepare(self) -> None:
        """Compiles the base, and sees that no later question waits for the collector to walk over it."""
        self.consultation.next_question()
        spare_from_collector()

    def begin(self) -> None:
        self.take_up(self.consultation)
        self._who = self._lines.name() if self._log and self._named is None else self._named or ""

    def take_up(self, consultation: Consultation) -> None:
        """Its result will replace no earlier row of the log."""
        self.consultation, self._shown = consultation, None
        self._trail = Trail(self._log) if self._log else None

    def _turn(self) -> None:
        consultation = self.consultation
        question = self.out_of_turn or consultation.next_question()
        if question is None:
            self._conclude()
        line = self._lines.reply(question, consultation) if question else self._lines.afterword(consultation)
        try:
            if question is None or is_command(line):
                command, argument = parse_command(line)
                self.out_of_turn = self.out_of_turn if command.only_looks else None
                command.action(self, argument)
            else:
                consultation.answer(question.attribute, read_reply(question, line))
                self.out_of_turn = None
        except (KBError, OSError) as error:
            self._lines.reject(error)

    def _conclude(self) -> None:
        consultation = self.consultation
        if self._shown is consultation.result:
            return
        self._shown = consultation.result
        note("")
        try:
            self._show()
        finally:
            self._record()

    def _show(self) -> None:
        consultation = self.consultation
        show_result(consultation.result)
        asked, total = len(consultation.answers), len(consultation.kb.inputs)
        if asked < total:
            others = "could not change the conclusion" if consultation.is_settled else "might change the conclusion"
            say(f"Stopped after {asked} of {total} question{'s' * (total > 1)}: the rest {others}.")
        answers = consultation.answers
        if unknown := [name for name in consultation.result.missing if name in answers and answers[name] is None]:
            note(f"If you can find out {' or '.join(unknown)}, go on with {MARK}change {unknown[0]}.")

    def _record(self) -> None:
        """Logs a result at once, since the prompt may then stand open for hours and be ended without warning."""
        consultation = self.consultation
        if self._trail and (consultation.answers or consultation.is_settled):
            _, notes = self._trail.add(consultation, self._who)
            if notes is not None:
                note("\n".join(notes) or f"Logged in {self._log}.")
