"""Which files a command's `-o` may replace: without `--force`, only one that it wrote and that nobody has changed.

A CSV file has no room for a mark, and a mark would outlive an edit. So each output leaves a fingerprint, as an empty
file in the user's own folder for kbshell. Where that is lost, the cost is a refusal.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.files import check_target


def check_output(path: Path, inputs: Iterable[str | Path | None], force: bool) -> None:
    """To be called before the work, so that a refusal wastes none."""
    check_target(path)
    if not path.is_file():
        return
    context = click.get_current_context()
    if any(source and os.path.exists(source) and path.samefile(source) for source in inputs):
        reason = "this file is an input, so it cannot be the output too; choose another name"
    elif force or not path.stat().st_size:
        return
    elif os.path.exists(fingerprint := _fingerprint(path)):
        context.meta[f"{__name__} {path}"] = fingerprint
        return
    else:
        reason = f"this file exists, and is not as kbshell {context.command.name} left it; add --force to replace it"
    raise KBError(Diagnostic(reason, SheetPlace(str(path))))


def remember_output(path: Path) -> None:
    """To be called once the file is written."""
    with suppress(OSError):
        if path.is_file():
            fingerprint = _fingerprint(path)
            fingerprint.parent.mkdir(0o700, parents=True, exist_ok=True)
            click.get_current_context().meta.get(f"{__name__} {path}", fingerprint).unlink(missing_ok=True)
            fingerprint.touch()


def _fingerprint(path: Path) -> Path:
    origin = os.fsencode(f"{click.get_current_context().command.name}\0{os.path.realpath(path)}\0")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(origin))
    return Path(click.get_app_dir("kbshell", roaming=False), "outputs", digest.hexdigest())
