"""The base that is being served, read again whenever one of its files has changed."""

import secrets
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kbshell.api.facts import sources_of, with_loaded_facts
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import KBError
from kbshell.language.analysis import analyse_file
from kbshell.language.includes import included_path
from kbshell.ui.output import describe, note

_Stamps = dict[Path, tuple[int, ...] | None]


@dataclass(frozen=True, eq=False)
class Edition:
    kb: KnowledgeBase
    name: str = field(default_factory=lambda: secrets.token_hex(8))


class Editions:
    """The files are looked at on each request, so none is answered from an edition that is out of date."""

    def __init__(self, source: KnowledgeBase | Path) -> None:
        self._lock = threading.Lock()
        self._stamps: _Stamps = {}
        self._edition = Edition(self._read(source) if isinstance(source, Path) else source)

    def latest(self) -> Edition:
        """While the files have mistakes, this is the last edition that had none."""
        with self._lock:
            if (path := self._edition.kb.path) and _stamped(self._stamps) != self._stamps:
                try:
                    kb = self._read(path)
                    if not kb.goals:  # An editor may empty a file before it writes it.
                        raise KBError(f"{path}: the base has no goal")
                except (KBError, OSError) as error:
                    note(f"{describe(error)}\nStill serving {path} as it was before this edit.")
                else:
                    self._edition = Edition(kb)
                    note(f"Read {path} again.")
            return self._edition

    def _read(self, path: Path) -> KnowledgeBase:
        """Each file is stamped before it is read, where that can be, and whether or not it is there."""
        before = self._stamps = _stamped([path, *self._stamps])
        analysis = analyse_file(path)
        includes = (each for each in analysis.statements if each.keyword == "include" and each.parsed.tree is not None)
        files = [
            path,
            *map(Path, map(included_path, includes)),
            *(sources_of(analysis.model) if analysis.model else ()),
        ]
        self._stamps = {file: before.get(file, stamp) for file, stamp in _stamped(files).items()}
        return KnowledgeBase(with_loaded_facts(analysis.checked_model()), path=path)


def _stamped(files: Iterable[Path]) -> _Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> tuple[int, ...] | None:
    try:
        status = file.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
