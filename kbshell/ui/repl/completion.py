"""What Tab offers: values for an answer, and commands with their names, values and files."""

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from kbshell.api.consultation import Consultation, Question
from kbshell.diagnostics import printable
from kbshell.model import Attribute, Kind
from kbshell.ui.repl.answers import spellings
from kbshell.ui.repl.commands import COMMANDS, MARK, is_command, offered
from kbshell.values import match_name
from kbshell.values.names import fold
from kbshell.words import say


class ReplyCompleter(Completer):
    def __init__(self, consultation: Consultation, question: Question | None) -> None:
        self._consultation = consultation
        self._language = consultation.language
        self._question = question

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        text = document.text_before_cursor.lstrip()
        if self._question and not is_command(text):
            yield from self._values(self._question.definition, text)
            return
        word, gap, argument = text.partition(" ")
        command = COMMANDS.get(word.removeprefix(MARK))
        if not gap:
            for each in offered(self._consultation):
                if each.name.startswith(word.removeprefix(MARK)):
                    yield Completion(MARK + each.name, -len(word), display_meta=say(each.summary, self._language))
        elif command and command.completes == "files":
            files = PathCompleter(expanduser=True).get_completions(Document(argument), complete_event)
            yield from (file for file in files if printable(file.display_text) == file.display_text)
        elif command and command.completes:
            model = self._consultation.model
            lists = [name for name, it in model.inputs.items() if it.declared.item]
            if command.completes == "lists":
                yield from _starting(argument, lists)
            elif command.completes == "things":
                yield from _starting(argument, (it.path for name in lists for it in self._consultation.things(name)))
            else:
                written = {name: it for name, it in model.attribute.items() if not it.step_of and "[row " not in name}
                yield from self._settings(argument, model.inputs if command.completes == "inputs" else written)

    def _settings(self, text: str, attributes: dict[str, Attribute]) -> Iterator[Completion]:
        before, sign, typed = text.rpartition("=")
        if sign and (name := match_name(_last(before), attributes)):
            yield from self._values(attributes[name], typed.lstrip())
        if not sign or "," in typed:
            yield from _starting(_last(typed), attributes)

    def _values(self, attribute: Attribute, typed: str) -> Iterator[Completion]:
        yield from _starting(
            _last(typed) if attribute.kind is Kind.MANY else typed, spellings(attribute, self._language)
        )


def _last(text: str) -> str:
    return re.split(r'[,;"]', text)[-1].lstrip()


def _starting(typed: str, words: Iterable[str]) -> Iterator[Completion]:
    start = fold(typed)
    yield from (Completion(w, -len(typed)) for w in words if fold(w).startswith(start) and printable(w) == w)
