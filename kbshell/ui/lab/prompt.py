"""The loop of a program that takes one line at a time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from kbshell.diagnostics import KBError
from kbshell.ui.output import FINDINGS, note, say


def converse(guide: str, obey: Callable[[str], None]) -> None:
    """A refused line changes nothing, and the loop goes on. From a pipe, it also sets the status."""
    at_terminal, refused = sys.stdin.isatty(), False
    if at_terminal:
        note(guide)
    for line in _typed() if at_terminal else _piped():
        try:
            if line == "quit":
                break
            if line == "help":
                say(guide)
            elif line:
                obey(line)
        except KBError as error:
            note(str(error))
            refused = True
    if refused and not at_terminal:
        raise SystemExit(FINDINGS)


def whole_number(text: str, least: int, most: int) -> int:
    with suppress(ValueError):
        if least <= int(text) <= most:
            return int(text)
    raise KBError(f"'{text}' is not a whole number from {least:,} to {most:,}")


def _typed() -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession("> ", output=create_output(always_prefer_tty=True))
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield from map(str.strip, session.prompt().splitlines())


def _piped() -> Iterator[str]:
    """Each line is echoed, so that the output reads as it would at a terminal."""
    for line in sys.stdin:
        if line := line.removeprefix("\ufeff").strip():
            note(f"> {line}")
            yield line
