import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kbshell.ui.output import FINDINGS, note

if TYPE_CHECKING:
    from kbshell.ui.repl.session import Lines


@click.command("consult", short_help="Answer questions until the base reaches a conclusion.")
@click.argument("source", metavar="KB")
@click.option("--log", type=click.Path(path_type=Path), help="Add the consultation as a row to this .xlsx or .csv.")
@click.option("--name", "who", metavar="WHO", help="Who is consulting, for the log. A terminal asks if it is left out.")
@click.option("--ask-all", is_flag=True, help="Ask every input in written order, needed or not.")
@click.option("--language", metavar="CODE", help="The language of kbshell's own words, if not the base's.")
@click.option("--document", type=click.Path(path_type=Path), help="Fill this .docx, .md or .html template, into -o.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Where to write the document.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
def command(
    source: str,
    log: Path | None,
    who: str | None,
    ask_all: bool,
    language: str | None,
    document: Path | None,
    output: Path | None,
    force: bool,
) -> None:
    """Consult a base. Type :help at the prompt for its commands. Piped input is one answer or command a line."""
    from kbshell.api.consultation import Consultation
    from kbshell.api.knowledge_base import load
    from kbshell.ui.repl.session import Session

    if output and not document:
        raise click.UsageError("-o needs a template to fill: add --document FILE.")
    kb = load(source)
    if document:
        from kbshell.ui.documents import Order

        order = Order(document, output, force, kb)
    if log:
        from kbshell.sheets.answer_log import check_log

        check_log(log, kb.model)
    if kb.model.title:
        note(kb.model.title)
    session = Session(Consultation(kb, ask_all=ask_all, language=language), _lines(), log, who)
    session.run()
    result = session.consultation.result
    if document:
        order.write(result, session.who, language)
    if result.conflicts or result.problems:
        raise SystemExit(FINDINGS)


def _lines() -> "Lines":
    from kbshell.files import decode
    from kbshell.ui.repl.piped import Piped

    if sys.stdin is None:
        return Piped(())
    if sys.stdin.isatty():
        from kbshell.ui.repl.terminal import Terminal

        return Terminal()
    # A file may be in any encoding. A pipe may never end, so it is read a line at a time, as UTF-8.
    return Piped(io.StringIO(decode(sys.stdin.buffer.read()), newline=None) if sys.stdin.seekable() else sys.stdin)
