"""Lays out existing text. Only white space changes, so the meaning and every comment stay as they are."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from kbshell.diagnostics import KBError
from kbshell.language.grid import BAR, aligned, cells_of, head_of, lines_of
from kbshell.language.layout import INDENT, hanging_level, stands_apart, wrap
from kbshell.language.source import Parsed, Splitter, pieces
from kbshell.language.syntax import Node
from kbshell.language.tokens import CLAUSE_KEYWORDS, TOKEN, spans_of

_CLAUSES = frozenset((*CLAUSE_KEYWORDS, "expect_conflict", "triple"))
_NO_SPACE_BEFORE = frozenset((",", ")", ":", ".."))
_NO_SPACE_AFTER = frozenset(("(", ".."))


@dataclass
class _Comments:
    """The comments of one statement by token: on lines of their own before it, and at the end of its line."""

    above: dict[int, list[str]] = field(default_factory=dict)
    beside: dict[int, str] = field(default_factory=dict)
    line_starts: set[int] = field(default_factory=set)
    rest: str = ""


def format_text(text: str, file: str = "<text>") -> str:
    """Raises KBError if a statement does not parse. Names need not resolve, so an included part can be formatted."""
    statements = Splitter().split(text, file)
    if errors := [statement.diagnostic(note) for statement in statements for note in statement.parsed.notes]:
        raise KBError(errors)
    opening = "" if statements and statements[0].line == 1 else pieces(text)[0]
    lines = _gap(opening.split("\n"))
    for statement, following in pairwise([*statements, None]):
        assert statement is not None
        comments = _comments(statement.parsed)
        lines += _statement(statement.parsed, comments)
        rest = comments.rest.split("\n")[1:]
        own = next((number for number, line in enumerate(rest) if not (line[:1].isspace() and line.strip())), len(rest))
        lines += (INDENT + line.strip() for line in rest[:own])
        apart = following is not None and stands_apart(statement.keyword, following.keyword)
        lines += _gap([""] * apart + rest[own:])
    laid_out = "\n".join(lines).strip("\n")
    line_end = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    return f"{laid_out}\n".replace("\n", line_end) if laid_out else ""


def _gap(lines: list[str]) -> list[str]:
    """The comments between two statements, with at most one empty line in a row."""
    stripped = [line.strip() for line in lines]
    return [line for above, line in pairwise(["#", *stripped]) if line or above]


def _comments(parsed: Parsed) -> _Comments:
    comments = _Comments()
    index = end = 0
    for match in TOKEN.finditer(parsed.text):
        starts_line = "\n" in parsed.text[end : match.start()]
        if starts_line and index == len(parsed.words):
            break
        if match[0][0] != "#":
            if starts_line:
                comments.line_starts.add(index)
            index += 1
        elif starts_line:
            comments.above.setdefault(index, []).append(match[0].rstrip())
        else:
            comments.beside[index - 1] = match[0].rstrip()
        end = match.end()
    comments.rest = parsed.text[end:]
    return comments


def _statement(parsed: Parsed, comments: _Comments) -> Iterator[str]:
    assert parsed.tree is not None
    words = head_of(parsed.words)
    spaced = _spaced(words, parsed.tree)
    for start, end in pairwise([0, *_clause_starts(parsed.tree), len(words)]):
        level = min(start, 1)
        inner = range(start + 1, end)
        if any(index in comments.above or index - 1 in comments.beside for index in inner):
            # Comments speak of the lines that they stand by, so this clause keeps its line breaks.
            starts = [index for index in inner if index in comments.line_starts]
        else:
            starts = []
        for first, stop in pairwise([start, *starts, end]):
            indent = INDENT * (level if first == start else hanging_level(parsed.words[start], level))
            yield from (indent + comment for comment in comments.above.get(first, ()))
            text = "".join(spaced[first:stop]).lstrip(" ")
            text = indent + text if starts else wrap(text, level)
            yield f"{text}  {comments.beside[stop - 1]}" if stop - 1 in comments.beside else text
    if len(words) < len(parsed.words):
        yield from _rows(parsed, comments)


def _rows(parsed: Parsed, comments: _Comments) -> Iterator[str]:
    """Cells stay as they are spelt, and so does a line that is no proper row."""
    words, spans, lines = parsed.words, spans_of(parsed.text), list(lines_of(parsed.text, parsed.words))

    def spelling(start: int, end: int) -> str:
        return parsed.text[spans[start][0] : spans[end - 1][1]] if start < end else ""

    rows = [[spelling(*cell) for cell in cells_of(line, words)] for line in lines]
    for (_, start, end), text in zip(lines, aligned(rows), strict=True):
        yield from (INDENT + comment for comment in comments.above.get(start, ()))
        text = text if words[start] == words[end - 1] == BAR else INDENT + spelling(start, end)
        yield f"{text}  {comments.beside[end - 1]}" if end - 1 in comments.beside else text


def _clause_starts(tree: Node) -> list[int]:
    """A run of triples is one clause."""
    return [
        node.start
        for above, node in pairwise(tree.children)
        if node.children and node.type in _CLAUSES and not node.type == above.type == "triple"
    ]


def _spaced(words: tuple[str, ...], tree: Node) -> list[str]:
    """Each token, after a space if one belongs before it."""
    tight = {
        index
        for index, (before, word) in enumerate(pairwise(words), 1)
        if word in _NO_SPACE_BEFORE or before in _NO_SPACE_AFTER
    }
    for node in tree.walk():
        if node.children and node.type in ("negative", "call", "relation", "function"):
            tight.add(node.start + (1 if node.type in ("negative", "call") else 2))
        elif node.type == "bounded":
            tight.discard(node.start + 1)
    return [word if index in tight else f" {word}" for index, word in enumerate(words)]
