"""`--document`, as `run` and `consult` take it."""

from pathlib import Path

import click

from kbshell.api.documents import Document
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.engine.result import Result
from kbshell.files import replacing
from kbshell.ui.output import note
from kbshell.ui.output_file import check_output, remember_output
from kbshell.words import Message, say


class Order:
    """A document to write once there is a result. All that can be checked is checked at once."""

    def __init__(self, template: Path, output: Path | None, force: bool, kb: KnowledgeBase) -> None:
        self._document = Document(template, kb)
        if output is None or output.suffix.lower() != self._document.suffix:
            raise click.UsageError(f"Name the file to write, as in -o filled{self._document.suffix}.")
        check_output(output, [template, kb.path], force)
        self._output = output

    def write(self, result: Result, who: str = "", language: str | None = None) -> None:
        filled = self._document.fill(result, who, language)
        with replacing(self._output) as draft:
            draft.write_bytes(filled)
        remember_output(self._output)
        note(say(Message("Wrote {file}.", file=str(self._output)), language or result.engine.language))
