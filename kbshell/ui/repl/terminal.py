"""Answers from someone at a terminal."""

from collections.abc import Callable
from contextlib import suppress

from prompt_toolkit import PromptSession, print_formatted_text
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.input import Input
from prompt_toolkit.output import Output, create_output
from prompt_toolkit.styles import Style
from prompt_toolkit.validation import ValidationError, Validator

from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import KBError, printable
from kbshell.ui.guidance import mistake_in
from kbshell.ui.output import describe, note
from kbshell.ui.repl.answers import answer_text, hint, question_lines, spellings
from kbshell.ui.repl.commands import MARK, is_command, parse_command, read_reply
from kbshell.ui.repl.completion import ReplyCompleter
from kbshell.values.names import fold
from kbshell.values.spoken import Percent, Shown
from kbshell.words import Message, say

_STYLE = Style.from_dict({"question": "bold", "hint": "ansibrightblack", "mistake": "ansired"})
_LEADERS_SHOWN = 4
_AFTERWORD = Message(":proof shows the rules, :help lists the commands, Enter leaves")


class Terminal:
    """If standard output is redirected, the prompt is drawn on standard error and only results go to the file."""

    def __init__(self, keys: Input | None = None, screen: Output | None = None) -> None:
        self._screen = screen or create_output(always_prefer_tty=True)
        self._prompt: PromptSession[str] = PromptSession(
            input=keys,
            output=self._screen,
            style=_STYLE,
            complete_while_typing=False,
            validate_while_typing=False,
            reserve_space_for_menu=4,
        )

    def name(self, language: str) -> str:
        asking: PromptSession[str] = PromptSession(input=self._prompt.input, output=self._screen)
        return _until_entered(lambda: asking.prompt(say(Message("Your name, for the log:"), language) + " "))

    def reply(self, question: Question, consultation: Consultation) -> str:
        below = "".join(f"\n{line}" for line in question_lines(question))
        text = [("class:question", f"\n{printable(str(question))}"), ("", printable(below))]
        print_formatted_text(FormattedText(text), style=_STYLE, output=self._screen)
        return self._read(question, consultation, hint(question.definition, question.language))

    def afterword(self, consultation: Consultation) -> str:
        note("")
        line = self._read(None, consultation, say(_AFTERWORD, consultation.language)).strip()
        if not line:
            raise EOFError
        return _as_command(line)

    def reject(self, error: KBError | OSError) -> None:
        note(describe(error))

    def _read(self, question: Question | None, consultation: Consultation, placeholder: str) -> str:
        standing = printable(_standing(consultation, question))
        return _until_entered(
            lambda: self._prompt.prompt(
                "> ",
                placeholder=lambda: "" if self._prompt.app.is_done else [("class:hint", printable(placeholder))],
                completer=ReplyCompleter(consultation, question),
                validator=_Checker(consultation, question),
                rprompt=lambda: self._reading(consultation, question),
                bottom_toolbar=standing,
            )
        )

    def _reading(self, consultation: Consultation, question: Question | None) -> FormattedText:
        """How the line so far would be read, or what is wrong with it if more letters will not mend that."""
        line = self._prompt.default_buffer.text.strip()
        if question is None or not line or is_command(line):
            return FormattedText([])
        try:
            reading = say(answer_text(question.definition, read_reply(consultation, question, line)), question.language)
            return FormattedText([("class:hint", printable(reading))] if fold(reading) != fold(line) else [])
        except KBError as error:
            last = fold(line.rpartition(",")[2])
            words = spellings(question.definition, question.language)
            unfinished = last in "+-" or any(fold(word).startswith(last) for word in words)
            return FormattedText([] if unfinished else [("class:mistake", _problem(error, question, consultation))])


class _Checker(Validator):
    """Keeps a bad line on the prompt to be mended."""

    def __init__(self, consultation: Consultation, question: Question | None) -> None:
        self._consultation = consultation
        self._question = question

    def validate(self, document: Document) -> None:
        line = document.text
        try:
            if self._question and not is_command(line):
                read_reply(self._consultation, self._question, line)
            elif line.strip():
                parse_command(_as_command(line))
        except KBError as error:
            raise ValidationError(len(line), _problem(error, self._question, self._consultation)) from None


def _as_command(line: str) -> str:
    """With no question open, nothing can be taken for an answer, so the mark may be left out."""
    return line if is_command(line) else MARK + line


def _problem(error: KBError, question: Question | None, consultation: Consultation) -> str:
    return printable(mistake_in(question.attribute if question else None, error, consultation.language))


def _until_entered(prompt: Callable[[], str]) -> str:
    while True:
        with suppress(KeyboardInterrupt):
            return prompt()


def _standing(consultation: Consultation, question: Question | None) -> str:
    """The toolbar: the leading hypotheses, of a goal if one has any."""
    language = consultation.language
    parts = [say(Message("{count} answered", count=len(consultation.answers)), language), f"{MARK}help"]
    parts += [question.attribute] if question and question.about else []
    for name in consultation.beliefs(question.about if question else ())[:1]:
        attribute = consultation.model.attribute[name]
        leaders = list(consultation.result.probabilities(name).items())[:_LEADERS_SHOWN]
        shown = (f"{say(Shown(value, attribute), language)} {say(Percent(p), language)}" for value, p in leaders)
        parts.insert(0, "  ".join(shown))
    return " " + "  |  ".join(parts).replace("\n", " ")
