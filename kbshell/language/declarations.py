"""The first pass: reads the heads of attributes, relations, functions and groups into the table of symbols."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from kbshell import model as m
from kbshell.dependencies import components
from kbshell.diagnostics import nearest
from kbshell.language import tokens as t
from kbshell.language.functions import names_called, read_function
from kbshell.language.notes import choices, cite
from kbshell.language.reader import Reader
from kbshell.language.source import Parsed, Statement
from kbshell.language.symbols import TYPE_NAMES, Domain, Symbol, Symbols
from kbshell.language.syntax import Node
from kbshell.paths import MOST_THINGS

_FOREIGN_TYPES = {
    "bool": "boolean", "int": "integer", "float": "number", "real": "number", "decimal": "number",
    "numeric": "number", "string": "text", "str": "text", "timestamp": "datetime",
}  # fmt: skip
_MOST_PLACES = 15
_DECLARING = ("attribute", "list", "relation", "function", "group")


def declare(statements: list[Statement], complete: bool) -> Symbols:
    """Leaves each declaration's own findings in its `head`. Of two with one name, the first counts."""
    symbols = Symbols(complete=complete)
    reader = Reader(symbols)
    groups: dict[tuple[str, str], list[tuple[str, bool]]] = {}
    functions: dict[str, Statement] = {}
    for statement in statements:
        parsed = statement.parsed
        if parsed.tree is None:
            symbols.broken.update(_names_meant(parsed))
        elif parsed.tree.type == "group":
            name, owner = (t.text_of(word) for word in parsed.words[1:4:2])
            reader.words = parsed.words
            members = parsed.tree.children[5].children[::2]
            groups.setdefault((owner, name), [(reader.spelling(node), node.type == t.BACKTICKED) for node in members])
        elif parsed.tree.type in _DECLARING:
            head = parsed.head = parsed.head or reader.read(statement, read_head)
            name = head.names[0]
            if parsed.tree.type == "function" and not head.failed:
                functions.setdefault(name, statement)
            elif head.failed or name in symbols.attributes or name in symbols.relations:
                symbols.broken.add(name)
            elif parsed.tree.type in ("attribute", "list"):
                symbols.attributes[name] = head.domains[0]
            else:
                symbols.relations[name] = head.domains
    _expand_groups(groups, symbols)
    _type_functions(functions, reader)
    return symbols


def read_head(reader: Reader, node: Node) -> None:
    name = reader.text(node.children[1])
    reader.meaning.names = (name,)
    reader.mention(Symbol(cast(Any, "attribute" if node.type == "list" else node.type), name), node.children[1])
    if node.type == "list":
        item = reader.text(node.children[3])
        if "." in item or item == name:
            raise reader.mistake("one of a list's things needs a name of its own, without a dot", node.children[3])
        reader.mention(Symbol("item", item), node.children[3])
        reader.meaning.domains = (Domain(m.Kind.INTEGER, cite(name), name, low=0, high=MOST_THINGS, item=item),)
        return
    if node.type == "attribute":
        domain = _domain(reader, name, node.children[3])
        places = next((clause for clause in node.children[4:] if clause.type == "places"), None)
        reader.meaning.domains = (replace(domain, places=_places(reader, domain, places)) if places else domain,)
        return
    nodes = [child for child in node.children if child.type == "column"]
    noun = "column" if node.type == "relation" else "parameter"
    _check_distinct(reader, [column.children[0] for column in nodes], noun)
    reader.meaning.domains = reader.each(lambda column: _column(reader, name, noun, column), nodes)


def names_group(member: str, backticked: bool, domain: Domain) -> bool:
    """Whether a member of a group, that is also the name of a group, stands for that group."""
    return backticked or member not in domain.values


def _type_functions(functions: dict[str, Statement], reader: Reader) -> None:
    """Each body is read after those that it calls, for the type of its result. The second pass reports its mistakes."""
    calls = {
        name: set(names_called(statement.parsed.words, cast(Node, statement.parsed.tree))) & functions.keys()
        for name, statement in functions.items()
    }
    for names in components(calls):
        if len(names) > 1 or names[0] in calls[names[0]]:
            reader.symbols.recursive.update(names)
        elif not (meaning := reader.read(functions[names[0]], read_function)).failed:
            reader.symbols.functions[names[0]] = meaning.domains
            continue
        reader.symbols.broken.update(names)


def _places(reader: Reader, domain: Domain, clause: Node) -> int:
    if domain.kind is not m.Kind.NUMBER:
        raise reader.mistake(f"{domain}, but 'places' is for the type 'number'", clause)
    if not 0 <= (places := reader.whole_number(clause.children[1], "the number of places")) <= _MOST_PLACES:
        raise reader.mistake(f"the number of places must be from 0 to {_MOST_PLACES}", clause.children[1])
    return places


def _names_meant(parsed: Parsed) -> Iterator[str]:
    """The names that a statement which does not parse was probably meant to declare."""
    words = parsed.words
    for index, sort in enumerate(parsed.shape[1:], 1):
        misspelt_keyword = index == 1 and words[0] not in t.STATEMENT_KEYWORDS
        if (misspelt_keyword or words[index - 1] in (*_DECLARING, "rule", "table", "hypothesis")) and sort != t.INVALID:
            yield t.text_of(words[index])


def _domain(reader: Reader, name: str, node: Node) -> Domain:
    first = node.children[0]
    if node.type == "bounded":
        kind = _kind(reader, first)
        if not kind.numeric:
            raise reader.mistake("only a number or an integer can have a range", node)
        low, high = (None if reader.words[end.start] == ".." else reader.number(end) for end in _ends(node))
        if low is not None and high is not None and low > high:
            raise reader.mistake("this range is empty; write the lower end first", node)
        return Domain(kind, cite(name), name, low=low, high=high)
    if node.type == "values" and len(node.children) == 1 and first.type == t.WORD and _type_meant(reader.text(first)):
        return Domain(_kind(reader, first), cite(name), name)
    nodes = (node if node.type == "values" else node.children[2]).children[::2]
    _check_distinct(reader, list(nodes), "value")
    for value in nodes:
        reader.mention(Symbol("value", reader.spelling(value), name), value)
    kind = m.Kind.MANY if node.type == "many" else m.Kind.CHOICE
    return Domain(kind, cite(name), name, dict.fromkeys(map(reader.spelling, nodes)))


def _ends(bounded: Node) -> tuple[Node, Node]:
    return bounded.children[1], bounded.children[-1]


def _column(reader: Reader, owner: str, noun: str, node: Node) -> Domain:
    name = reader.text(node.children[0])
    kind = _kind(reader, node.children[2]) if len(node.children) > 1 else m.Kind.TEXT
    return Domain(kind, f"{noun} {cite(name)} of {cite(owner)}", name)


def _type_meant(word: str) -> str | None:
    return word if word in TYPE_NAMES else _FOREIGN_TYPES.get(word.lower()) or nearest(word, TYPE_NAMES)


def _kind(reader: Reader, node: Node) -> m.Kind:
    word = reader.text(node)
    if word not in TYPE_NAMES:
        meant = _type_meant(word)
        hint = f"did you mean '{meant}'?" if meant else f"it can be {choices(TYPE_NAMES)}"
        raise reader.mistake(f"{cite(word)} is not a type; {hint}", node)
    return TYPE_NAMES[word]


def _check_distinct(reader: Reader, nodes: list[Node], sort: str) -> None:
    seen = set()
    for node in nodes:
        spelling = reader.spelling(node)
        if spelling in seen:
            reader.report(reader.mistake(f"the {sort} {cite(spelling)} is listed twice", node))
        seen.add(spelling)


def _expand_groups(members: dict[tuple[str, str], list[tuple[str, bool]]], symbols: Symbols) -> None:
    """A group that holds itself is left without values, which the second pass reports."""
    inner: dict[tuple[str, str], dict[tuple[str, str], None]] = {}
    for (owner, name), listed in members.items():
        domain = symbols.attributes.get(owner, Domain(m.Kind.CHOICE))
        inner[owner, name] = {
            (owner, member): None
            for member, backticked in listed
            if (owner, member) in members and names_group(member, backticked, domain)
        }
    for component in components(inner):
        circular = len(component) > 1 or component[0] in inner[component[0]]
        for owner, name in component:
            groups = symbols.groups.setdefault(owner, {})
            values: list[str] = []
            for member, _ in () if circular else members[owner, name]:
                values += (groups[member] or (member,)) if (owner, member) in inner[owner, name] else (member,)
            groups[name] = tuple(dict.fromkeys(values))
