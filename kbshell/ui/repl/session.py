"""The loop: show a question or the result, read a line, and hand it to the consultation."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from kbshell import words
from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import KBError
from kbshell.engine.explain.steps import Explanation
from kbshell.engine.result import Result
from kbshell.ui.collector import spare_from_collector
from kbshell.ui.guidance import remarks_on
from kbshell.ui.logbook import Trail
from kbshell.ui.output import note, say
from kbshell.ui.repl.commands import MARK, is_command, parse_command, read_reply
from kbshell.ui.results import show_reasons
from kbshell.words import Message

_MOST_GAPS = 10


class Lines(Protocol):
    """Where answers come from. Reading raises EOFError when there are no more."""

    def name(self, language: str) -> str:
        """Who is consulting."""

    def reply(self, question: Question, consultation: Consultation) -> str:
        """An answer or a command."""

    def afterword(self, consultation: Consultation) -> str:
        """A command, once the result is shown."""

    def reject(self, error: KBError | OSError) -> None:
        """Reports a bad line, or raises if the lines after it cannot be trusted."""


class Session:
    def __init__(
        self, consultation: Consultation, lines: Lines, log: Path | None = None, who: str | None = None
    ) -> None:
        self.consultation = consultation
        self.out_of_turn: Question | None = None
        self.proof: Callable[[], Explanation] | None = None
        self._lines = lines
        self._log = log
        self._named = who
        self.who = ""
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
        self.forget_result()
        self.who = (
            self._lines.name(self.consultation.language) if self._log and self._named is None else self._named or ""
        )

    def tell(self, *lines: str) -> None:
        note("\n".join(words.say(line, self.consultation.language) for line in lines))

    def forget_result(self) -> None:
        """The next result will replace no row of the log."""
        self._shown = None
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
                if not command.only_looks:
                    self.out_of_turn = self.proof = None
                command.action(self, argument)
            else:
                consultation.answer(question.attribute, read_reply(consultation, question, line))
                self.out_of_turn = self.proof = None
        except KBError as error:
            self._lines.reject(error.said(consultation.language))
        except OSError as error:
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
        result, language = consultation.result, consultation.language
        show_reasons(result, consultation.reasons(), language)
        if advice := list(_advice(consultation)):
            say("".join(f"\n{words.say(line, language)}" for line in advice))
        if result.conflicts or result.problems:
            self.tell(Message("The rules conflict or fail in this case; :how shows where."))

    def _record(self) -> None:
        """Logs a result at once, since the prompt may then stand open for hours and be ended without warning."""
        consultation = self.consultation
        if self._trail and (consultation.answers or consultation.is_settled):
            _, notes = self._trail.add(consultation, self.who)
            if notes is not None:
                self.tell(*notes or [Message("Logged in {file}.", file=str(self._log))])


def _advice(consultation: Consultation) -> Iterator[str]:
    gaps = consultation.gaps()
    if not consultation.is_settled:
        yield Message("You finished early. More answers might change this result.")
    elif consultation.unasked and not gaps:
        yield Message("The questions left could not change the conclusion, so they were not asked.")
    if gaps:
        yield Message("These answers would help to decide:")
    for position, gap in enumerate(gaps[:_MOST_GAPS]):
        yield f"  {gap.question}  {MARK}change {gap.question.attribute}"
        yield from (f"    {remark}" for remark in remarks_on(consultation, gap, not position))
    if len(gaps) > _MOST_GAPS:
        yield words.Joined("", ("  ", Message("and {count} more", count=len(gaps) - _MOST_GAPS)))
