"""A file as a list of statements, each parsed on its own so that one mistake spoils nothing else."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple
from unicodedata import normalize

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, Place
from kbshell.language.grid import head_of
from kbshell.language.meaning import Meaning
from kbshell.language.notes import Note, cite
from kbshell.language.syntax import Node, Refusal, Shape, Shapes, parse
from kbshell.language.syntax_errors import explain
from kbshell.language.tokens import CLAUSE_KEYWORDS, spans_of, words_of

# What cannot start a statement continues one, even unindented: then the indent is the only mistake reported.
_CONTINUATION = rf"(?:{'|'.join(CLAUSE_KEYWORDS)}|and|or)\b|[()|,]"
_BOUNDARY = re.compile(rf"\n(?=[^\s#])(?!{_CONTINUATION})")
_UNINDENTED = re.compile(r"\n[^\s#]")


class _Layout(NamedTuple):
    spans: list[tuple[int, int]]
    line_starts: list[int]
    lines: list[str]


class Parsed:
    """The text of one statement with the comments and empty lines after it, wherever it may stand."""

    __slots__ = ("_layout", "head", "meaning", "notes", "shape", "text", "tree", "words")

    def __init__(self, text: str, words: tuple[str, ...], shape: Shape, outcome: Node | Refusal) -> None:
        self.text = text
        self.words = words
        self.shape = shape
        self.tree = outcome if isinstance(outcome, Node) else None
        self.head: Meaning | None = None
        self.meaning: Meaning | None = None
        self._layout: _Layout | None = None
        self.notes: tuple[Note, ...] = (
            () if isinstance(outcome, Node) else (explain(outcome, head_of(words), shape, text),)
        )
        if text[0].isspace() or text[0] == "#" or _UNINDENTED.search(text):
            self.notes += self._indent_notes()

    def position(self, index: int) -> tuple[int, int]:
        """The line, counted from the first of the text, and the column of a token. Both start at 0."""
        spans, line_starts, _ = self._measure()
        line = bisect_right(line_starts, spans[index][0]) - 1
        return line, spans[index][0] - line_starts[line]

    def line(self, number: int) -> str:
        return self._measure().lines[number]

    def may_spell(self, names: Iterable[str]) -> bool:
        """False only if none of the names is in the text, plainly or with escapes."""
        return "\\" in self.text or any(map(normalize("NFC", self.text).__contains__, names))

    def _measure(self) -> _Layout:
        if self._layout is None:
            lines = self.text.split("\n")
            self._layout = _Layout(spans_of(self.text), [0, *accumulate(len(line) + 1 for line in lines)], lines)
        return self._layout

    def _indent_notes(self) -> tuple[Note, ...]:
        flush = [index for index in range(1, len(self.words)) if self.position(index)[1] == 0]
        lines = f"this line and {len(flush) - 1:,} more" if flush[1:] else "this line"
        notes = [
            Note(f"indent {lines}: {cite(self.words[at])} continues the statement above", at, at + 1)
            for at in flush[:1]
        ]
        if self.position(0)[1] and self.tree:
            notes.insert(0, Note("a statement starts in the first column; remove the indent", 0, 1))
        return tuple(notes)


@dataclass(slots=True)
class Statement:
    """A statement where it stands. Lines count from 1; `line` is where `parsed.text` starts."""

    file: str
    line: int
    parsed: Parsed

    @property
    def keyword(self) -> str:
        return self.parsed.words[0]

    @property
    def first_line(self) -> int:
        return self.line + self.parsed.position(0)[0]

    @property
    def last_line(self) -> int:
        """The line of the last token: the comments and empty lines below are no part of the statement."""
        return self.line + self.parsed.position(len(self.parsed.words) - 1)[0]

    @property
    def item(self) -> m.Statement | None:
        """The model's object for this statement, once analysed. Titles, includes, goals and mistakes have none."""
        return self.parsed.meaning.item if self.parsed.meaning else None

    def place(self, start: int, end: int) -> Place:
        """The tokens from `start` up to `end`, or as many of them as stand on the first one's line."""
        line, column = self.parsed.position(start)
        last_line, last_column = self.parsed.position(end - 1)
        stop = last_column + len(self.parsed.words[end - 1]) if last_line == line else len(self.parsed.line(line))
        return Place(self.file, self.line + line, column + 1, stop - column)

    def name_place(self) -> Place:
        """The token after the keyword. Every statement needs this, so the usual layout is not measured."""
        keyword, name = self.parsed.words[:2]
        if self.parsed.text.startswith(f"{keyword} {name}"):
            return Place(self.file, self.line, len(keyword) + 2, len(name))
        return self.place(1, 2)

    def diagnostic(self, note: Note) -> Diagnostic:
        place = self.place(note.start, note.end)
        return Diagnostic(note.message, place, self.parsed.line(place.line - self.line), note.severity, note.code)


class Splitter:
    """Cuts files into statements. It keeps what it has parsed, so that after an edit only the change is parsed."""

    def __init__(self) -> None:
        self._shapes = Shapes()
        self._trees: dict[Shape, tuple[Shape, Node | Refusal]] = {}
        self._by_file: dict[str, dict[str, Parsed]] = {}

    def split(self, text: str, file: str) -> list[Statement]:
        earlier = self._by_file.get(file, {})
        kept = self._by_file[file] = {}
        statements = []
        line = 1
        for piece in pieces(text):
            parsed = earlier.pop(piece, None) or self.parse(piece)
            if parsed is not None:
                kept[piece] = parsed
                statements.append(Statement(file, line, parsed))
            line += piece.count("\n") + 1
        return statements

    def parse(self, text: str) -> Parsed | None:
        """None if the text is only comments and white space."""
        words = words_of(text)
        if not words:
            return None
        shape = self._shapes.of(words)
        head = shape[: len(head_of(words))]
        known = self._trees.get(head)
        if known is None:
            known = self._trees[head] = head, parse(head)
        return Parsed(text, words, known[0] if len(head) == len(shape) else shape, known[1])


def plain_text(text: str) -> str:
    """The text without a byte order mark, and with one kind of line end."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def pieces(text: str) -> list[str]:
    """The text cut before each statement."""
    return _BOUNDARY.split(plain_text(text))
