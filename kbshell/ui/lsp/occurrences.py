"""Where each name stands in a base. Worked out on request, for the few statements that can hold the name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from kbshell.diagnostics import Place
from kbshell.language import tokens as t
from kbshell.language.analysis import Analysis
from kbshell.language.conditions import ConditionReader
from kbshell.language.declarations import read_head
from kbshell.language.expressions import TEMPLATE_PART, template_name
from kbshell.language.reader import Mention
from kbshell.language.source import Statement
from kbshell.language.statements import read_statement
from kbshell.language.symbols import Symbol


@dataclass(frozen=True)
class Occurrence:
    """`spelling` is the text at `place`. It is `in_text` when it stands between the braces of a quoted text."""

    symbol: Symbol
    statement: Statement
    place: Place
    spelling: str
    declares: bool = False
    in_text: bool = False


def statement_at(analysis: Analysis, path: str, line: int) -> Statement | None:
    files = {file for file in analysis.texts if os.path.realpath(file) == path}
    return next((s for s in reversed(analysis.statements) if s.line <= line and s.file in files), None)


def occurrence_at(analysis: Analysis, path: str, line: int, column: int) -> Occurrence | None:
    """The name under a cursor, or just before it. Lines and columns count from 1."""
    statement = statement_at(analysis, path, line)
    if statement is None:
        return None
    for found in (*_in_statement(analysis, statement), *_guesses(analysis, statement)):
        if found.place.line == line and 0 <= column - found.place.column <= found.place.length:
            return found
    return None


def occurrences(analysis: Analysis, of: Occurrence) -> Iterator[Occurrence]:
    statements = [of.statement] if of.symbol.sort == "variable" else statements_with(analysis, of.symbol.name)
    for statement in statements:
        yield from (found for found in _in_statement(analysis, statement) if found.symbol == of.symbol)


def declaration(analysis: Analysis, of: Occurrence) -> Occurrence | None:
    """A variable counts as declared where it first stands."""
    if of.symbol.sort == "variable":
        return next(occurrences(analysis, of), None)
    keyword = "attribute" if of.symbol.sort == "value" else of.symbol.sort
    name = of.symbol.owner if of.symbol.sort == "value" else of.symbol.name
    for statement in analysis.statements:
        if statement.keyword == keyword and statement.parsed.tree and t.text_of(statement.parsed.words[1]) == name:
            for found in _in_statement(analysis, statement):
                if found.declares and found.symbol == of.symbol:
                    return found
    return None


def statements_with(analysis: Analysis, name: str) -> Iterator[Statement]:
    return (statement for statement in analysis.statements if statement.parsed.may_spell((name,)))


def _in_statement(analysis: Analysis, statement: Statement) -> Iterator[Occurrence]:
    parsed = statement.parsed
    if parsed.tree is None:
        return
    mentions: list[Mention] = []
    reader = ConditionReader(analysis.symbols, mentions)
    if parsed.head:
        reader.read(statement, read_head)
    in_head = len(mentions)
    read_statement(reader, statement)
    declaring = {*mentions[:in_head], *(m for m in mentions if m.token == 1 and m.symbol.sort == statement.keyword)}
    for mention in sorted(set(mentions), key=lambda mention: mention.token):
        symbol, token = mention.symbol, mention.token
        place = statement.place(token, token + 1)
        if symbol.sort == "attribute" and parsed.shape[token] == t.STRING:
            yield from _in_text(symbol, statement, place, parsed.words[token])
        elif parsed.words[token] != "-":
            yield Occurrence(symbol, statement, place, parsed.words[token], mention in declaring)


def _in_text(symbol: Symbol, statement: Statement, place: Place, token: str) -> Iterator[Occurrence]:
    for match in TEMPLATE_PART.finditer(token):
        if match[1] and template_name(t.text_of(f'"{match[1]}"')) == symbol.name:
            inner = Place(place.file, place.line, place.column + match.start(1), len(match[1]))
            yield Occurrence(symbol, statement, inner, match[1], in_text=True)


def _guesses(analysis: Analysis, statement: Statement) -> Iterator[Occurrence]:
    """In a statement with a mistake, any word that is the name of an attribute or a relation."""
    parsed, symbols = statement.parsed, analysis.symbols
    if parsed.meaning and not parsed.meaning.failed:
        return
    for index, word in enumerate(parsed.words):
        name = t.text_of(word) if t.sort_of(word) in t.NAMES else None
        if name is not None and (name in symbols.attributes or name in symbols.relations):
            symbol = Symbol("attribute" if name in symbols.attributes else "relation", name)
            yield Occurrence(symbol, statement, statement.place(index, index + 1), word)
