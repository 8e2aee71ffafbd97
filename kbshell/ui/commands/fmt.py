"""`kbshell fmt`: gives .kb files the standard layout."""

import codecs
from pathlib import Path

import click

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.ui.output import COULD_NOT_RUN, FINDINGS, note, say


@click.command("fmt")
@click.argument("bases", metavar="KB...", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing. Name the files that would change, with status 1.")
@click.pass_context
def command(context: click.Context, bases: tuple[str, ...], check: bool) -> None:
    """Give .kb files the standard layout.

    Only white space changes: comments, spelling and the order of statements stay. A file with a syntax error is
    left as it is.
    """
    from kbshell.api.bundled import locate
    from kbshell.language.formatter import format_text
    from kbshell.language.includes import read_source

    status = 0
    for base in bases:
        try:
            path = locate(base)
            text = read_source(path)
            formatted = format_text(text, str(path))
            if formatted == text:
                continue
            if check:
                say(f"{path} would be reformatted")
                status = max(status, FINDINGS)
            else:
                _rewrite(path, formatted)
                note(f"Reformatted {path}")
        except KBError as error:
            note(str(error))
            status = COULD_NOT_RUN
    context.exit(status)


def _rewrite(path: Path, text: str) -> None:
    """Keeps the file's encoding, so that even a wrong guess at it changes no letter."""
    from kbshell.files import file_encoding, replacing

    encoding, original = file_encoding(path), path.read_bytes()
    if encoding == "utf-8-sig" and not original.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    try:
        original.decode(encoding)
    except UnicodeDecodeError:
        message = "some of this file's bytes are not valid text; save it as UTF-8 first"
        raise KBError(Diagnostic(message, SheetPlace(str(path)))) from None
    with replacing(path) as draft:
        draft.write_bytes(text.encode(encoding))
