"""Where each name stands in a base. Worked out on request, for the few statements that can hold the name."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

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
from kbshell.paths import Lists


class Within(NamedTuple):
    """The longer name that another is a part of, and what stands around that part."""

    place: Place
    before: str
    after: str


@dataclass(frozen=True)
class Occurrence:
    """`spelling` is the text at `place`. It is `in_text` when it stands between the braces of a quoted text."""

    symbol: Symbol
    statement: Statement
    place: Place
    spelling: str
    declares: bool = False
    in_text: bool = False
    within: Within | None = None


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
    sort, name, lists = of.symbol.sort, of.symbol.name, analysis.symbols.lists
    name = of.symbol.owner if sort == "value" else lists.of_item.get(name, "") if sort == "item" else name
    keywords = ("attribute", "list") if sort in ("attribute", "value", "item") else (sort,)
    for statement in analysis.statements:
        if statement.keyword in keywords and statement.parsed.tree and t.text_of(statement.parsed.words[1]) == name:
            for found in _in_statement(analysis, statement):
                if found.declares and found.symbol == of.symbol:
                    return found
    return None


def statements_with(analysis: Analysis, name: str) -> Iterator[Statement]:
    local = analysis.symbols.lists.local(name)
    return (statement for statement in analysis.statements if statement.parsed.may_spell((local,)))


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
    lists = analysis.symbols.lists
    for mention in sorted(set(mentions), key=lambda mention: mention.token):
        symbol, token = mention.symbol, mention.token
        place, word = statement.place(token, token + 1), parsed.words[token]
        if symbol.sort in ("attribute", "item") and parsed.shape[token] == t.STRING:
            for match in TEMPLATE_PART.finditer(word):
                if match[1] and _spells(name := template_name(t.text_of(f'"{match[1]}"')), symbol, lists):
                    inner = Place(place.file, place.line, place.column + match.start(1), len(match[1]))
                    yield from _parts(Occurrence(symbol, statement, inner, match[1], in_text=True), name, lists)
        elif word != "-":
            yield from _parts(Occurrence(symbol, statement, place, word, mention in declaring), t.text_of(word), lists)


def _spells(name: str, symbol: Symbol, lists: Lists) -> bool:
    """As it is declared, by a path, or after the name of a second thing."""
    is_of_second = (
        lists.owner(symbol.name) and not lists.owner(name) and name.partition(".")[2] == lists.local(symbol.name)
    )
    return bool(lists.declared(name) == symbol.name or is_of_second)


def _parts(whole: Occurrence, name: str, lists: Lists) -> Iterator[Occurrence]:
    """A thing's attribute is named after its item, or after each list on the path to it."""
    owner, local = whole.symbol.sort == "attribute" and lists.owner(whole.symbol.name), lists.local(whole.symbol.name)
    if not (owner and name.endswith(f".{local}")):
        yield whole
        return
    parts, start = [(whole.symbol, len(name) - len(local), local)], 0
    if name == whole.symbol.name:
        parts.append((Symbol("item", lists[owner]), 0, lists[owner]))
    for listed, index in lists.steps(name)[0]:
        parts.append((Symbol("attribute", listed), start, lists.local(listed)))
        start += len(f"{lists.local(listed)}[{index}].")
    for symbol, start, text in parts:
        place = replace(
            whole.place, column=whole.place.column + max(whole.spelling.find(name), 0) + start, length=len(text)
        )
        within = Within(whole.place, name[:start], name[start + len(text) :])
        yield replace(
            whole, symbol=symbol, place=place, declares=whole.declares and symbol == whole.symbol, within=within
        )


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
