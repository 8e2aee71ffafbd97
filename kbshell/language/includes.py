"""Gathers the statements of a file and of all that it includes."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, suggestion
from kbshell.files import decode
from kbshell.language.notes import Note, cite
from kbshell.language.source import Splitter, Statement
from kbshell.language.tokens import text_of

SIZE_LIMIT = 64 * 2**20
_TOO_LARGE = f"a knowledge base with its includes may be at most {SIZE_LIMIT // 2**20} MB"
_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass
class Sources:
    """`texts` holds each file that was read, the first file first. `complete` is false if an include failed."""

    texts: dict[str, str]
    statements: list[Statement] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    complete: bool = True


def read_source(path: str | os.PathLike[str], room: int = SIZE_LIMIT) -> str:
    """The text of a .kb file, with its line ends as they are."""
    place = SheetPlace(os.fspath(path))
    try:
        with open(path, "rb") as stream:
            data = b"" if (size := os.fstat(stream.fileno()).st_size) > room else stream.read(room + 1)
    except OSError as error:
        raise KBError(Diagnostic(error.strerror or str(error), place)) from None
    if max(size, len(data)) > room:
        raise KBError(Diagnostic(_TOO_LARGE, place))
    if data.startswith(_ARCHIVES):
        message = "this is a workbook or a document, not .kb text; 'kbshell import' converts a workbook"
        raise KBError(Diagnostic(message, place))
    try:
        text = decode(data)
    except KBError as error:
        raise KBError(Diagnostic(error.diagnostics[0].message, place)) from None
    if "\0" in text:
        raise KBError(Diagnostic("this is not a text file", place))
    return text


def gather(text: str, file: str, splitter: Splitter, unsaved: Mapping[str, str]) -> Sources:
    """Each included file stands where it is first included. `unsaved` maps real paths to texts that an editor holds."""
    sources = Sources({file: text})
    room = SIZE_LIMIT - _size(text)
    if room < 0:
        sources.diagnostics.append(Diagnostic(_TOO_LARGE, SheetPlace(file)))
        return sources
    root = os.path.realpath(file)
    seen = {root}
    reading: dict[str, tuple[str, Iterator[Statement]]] = {root: (file, iter(splitter.split(text, file)))}
    while reading:
        for statement in next(reversed(reading.values()))[1]:
            sources.statements.append(statement)
            if statement.parsed.words[0] != "include":
                continue
            if statement.parsed.tree is None:
                sources.complete = False
                continue
            path = included_path(statement)
            real = os.path.realpath(path) if "\0" not in path and path.isprintable() else path
            if real in reading:
                names = [name for name, _ in reading.values()][list(reading).index(real) :]
                message = f"the includes form a cycle: {' -> '.join((*names, path))}"
                sources.diagnostics.append(statement.diagnostic(Note(message, 1, 2)))
            elif real not in seen:
                try:
                    text = unsaved[real] if real in unsaved else _read_included(path, room)
                except KBError as error:
                    message = f"cannot include {cite(path)}: {error.diagnostics[0].message}"
                    sources.diagnostics.append(statement.diagnostic(Note(message, 1, 2)))
                    sources.complete = False
                    continue
                seen.add(real)
                room -= _size(text)
                sources.texts[path] = text
                reading[real] = path, iter(splitter.split(text, path))
                break
        else:
            reading.popitem()
    return sources


def included_path(statement: Statement) -> str:
    """A path written on Windows holds elsewhere too."""
    return str(Path(statement.file).parent / text_of(statement.parsed.words[1]).replace("\\", "/"))


def _read_included(path: str, room: int) -> str:
    if os.path.isfile(path):
        return read_source(path, room)
    if os.path.exists(path):
        raise KBError("it is not a file")
    folder = Path(path).parent
    neighbours = sorted(other.name for other in folder.glob("*.kb")) if os.path.isdir(folder) else []
    raise KBError(f"there is no such file{suggestion(Path(path).name, neighbours)}")


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "replace"))
