"""Reads a base's own functions. A body is read as if the parameters were the only attributes."""

from collections.abc import Iterator
from dataclasses import replace

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.conditions import ConditionReader
from kbshell.language.notes import Mistake, cite
from kbshell.language.reader import Mention, Reader
from kbshell.language.symbols import Domain, Symbol, Symbols
from kbshell.language.syntax import Node

_OF_THE_CASE = ("certainty", "probability")


def read_function(reader: Reader, node: Node) -> None:
    """Its head must have been read. The domains of its meaning are those of the parameters, and then of the result."""
    head, symbols, body = reader.statement.parsed.head, reader.symbols, node.children[-1]
    assert head is not None
    name, parameters = head.names[0], {domain.name: domain for domain in head.domains}
    _check_closed(reader, name, body, parameters)
    mentions: list[Mention] | None = None if reader.mentions is None else []
    inner = ConditionReader(Symbols(parameters, functions=symbols.functions, broken=symbols.broken), mentions)

    def read_body(inner: ConditionReader, _: Node) -> None:
        expression, result = inner.value_or_truth(body)
        columns = tuple(m.Column(domain.name, domain.kind) for domain in head.domains)
        reader.meaning.item = m.Function(name, columns, expression, reader.statement.name_place())
        reader.meaning.domains = (*head.domains, replace(result or head.domains[0], subject=f"{cite(name)}", name=""))

    outcome = inner.read(reader.statement, read_body)
    if reader.mentions is not None:
        reader.mentions += (mention for mention in mentions or () if mention.symbol.sort == "function")
    for note in outcome.notes:
        reader.report(Mistake(note))
    if outcome.failed:
        raise Mistake


def names_called(words: tuple[str, ...], tree: Node) -> Iterator[str]:
    return (t.text_of(words[node.start]) for node in tree.walk() if node.type == "call")


def _check_closed(reader: Reader, name: str, body: Node, parameters: dict[str, Domain]) -> None:
    symbols, callees = reader.symbols, {node.start for node in body.walk() if node.type == "call"}
    for node in body.walk():
        word = reader.text(node) if node.type in t.NAMES else ""
        if node.start in callees and word in symbols.recursive and name in symbols.recursive:
            reader.mention(Symbol("function", word), node)
            raise reader.mistake(f"{cite(name)} calls itself, directly or through other functions", node)
        if node.start in callees:
            is_foreign = word not in symbols.functions and (word in symbols.relations or word in _OF_THE_CASE)
        else:
            is_foreign = node.type in (t.VARIABLE, "is") or (word in symbols.attributes and word not in parameters)
        if is_foreign:
            raise reader.mistake("a function reads only the values of its parameters; pass this in as one", node)
