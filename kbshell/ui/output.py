"""How commands speak: results on standard output, all else on standard error, and users' text kept harmless."""

import errno
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import click

from kbshell.diagnostics import UNPRINTABLE, printable

if TYPE_CHECKING:
    from rich.console import Console

FINDINGS = 1
COULD_NOT_RUN = 2


class Pipe:
    """A standard stream that outlives its reader, since the command may have a file to write and a status to give."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_broken = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows's word for the first.
                raise
            self.is_broken = True


def nobody_reads() -> bool:
    return isinstance(sys.stdout, Pipe) and sys.stdout.is_broken


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def describe(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)


def say_json(data: object) -> None:
    """What could steer a terminal is escaped rather than replaced, so that the data reads back whole."""
    text = json.dumps(data, ensure_ascii=False, indent=2)
    click.echo(UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def console(*, stderr: bool = False) -> "Console":
    """A rich console that finds no markup in what it prints. Pass users' text through `printable` first."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float | None], None]]:
    """A function to call with the work done and the total. It draws a bar when standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(description)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
