"""Saves a base's new text in the file's own encoding, and keeps the old file beside it."""

from itertools import count
from pathlib import Path

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace
from kbshell.files import decode, encoded_like, replacing


def rewrite(path: Path, old_text: str, new_text: str) -> Path:
    """Returns the backup, NAME.bak. An older backup makes way for it and is kept as NAME.bak1, NAME.bak2..."""
    old = path.read_bytes()
    if decode(old) != old_text:
        raise KBError(Diagnostic("this file changed during the learning, so it was left alone", SheetPlace(str(path))))
    new = encoded_like(old, old_text, new_text)
    if new is None:
        message = "the learned rules cannot be written in this file's encoding; save it as UTF-8 first"
        raise KBError(Diagnostic(message, SheetPlace(str(path))))
    backup = path.with_name(f"{path.name}.bak")
    with replacing(path) as draft:
        draft.write_bytes(new)
        if backup.exists() and backup.read_bytes() != old:
            older = (path.with_name(f"{backup.name}{number}") for number in count(1))
            backup.rename(next(name for name in older if not name.exists()))
        with replacing(backup, like=path) as copy:
            copy.write_bytes(old)
    return backup
