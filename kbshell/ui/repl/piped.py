"""Answers from a pipe or a file, one to a line."""

from collections.abc import Iterable

from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.ui.output import note
from kbshell.ui.repl.commands import is_command, parse_command
from kbshell.values.cells import quoted
from kbshell.words import Message


class Piped:
    """Each question is echoed with its answer. Any bad line is the end, since later ones would meet other questions."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._number = 0
        self._has_skipped = False

    def name(self, language: str) -> str:
        return ""

    def reply(self, question: Question, consultation: Consultation) -> str:
        line = self._next()
        # An empty line might be a stray one or "don't know", so it is refused, unless only empty ones follow.
        if not line and not any(later.strip() for later in self._lines):
            raise EOFError
        note(line if is_command(line) else f"{question} {line}")
        return line

    def afterword(self, consultation: Consultation) -> str:
        """Answers left over are passed by, and after them so is any command that would reopen the questions.

        Where every question is asked, one left over shows that the answers met the wrong questions.
        """
        for _ in range(len(consultation.model.inputs) + 1):
            line = self._next()
            if is_command(line):
                if self._has_skipped and not _only_looks(line):
                    break
                note(line)
                return line
            if line and consultation.ask_all:
                words = Message(
                    "{text} is left over after the last question, so check the answers above", text=quoted(line)
                )
                self.reject(KBError(words).said(consultation.language))
            self._has_skipped |= bool(line)
        raise EOFError

    def reject(self, error: KBError | OSError) -> None:
        if isinstance(error, OSError) or error.diagnostics[0].place:
            raise error
        raise KBError(Diagnostic(str(error), Place("<input>", self._number)))

    def _next(self) -> str:
        line = next(self._lines, None)
        if line is None:
            raise EOFError
        self._number += 1
        return line.removeprefix("\ufeff").strip()


def _only_looks(line: str) -> bool:
    try:
        return parse_command(line)[0].only_looks
    except KBError:
        return False
