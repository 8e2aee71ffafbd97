"""What may be typed at the cursor: the grammar says which sorts of thing, and the declarations say which."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from kbshell.language import tokens as t
from kbshell.language.analysis import Analysis
from kbshell.language.calls import USAGE
from kbshell.language.conditions import STATES
from kbshell.language.grid import BAR, cells_of, lines_of
from kbshell.language.source import pieces
from kbshell.language.symbols import TYPE_NAMES, Domain, Symbols
from kbshell.language.syntax import Shapes, expected_at
from kbshell.language.tables import POLICIES
from kbshell.language.writer import write_name, write_value
from kbshell.model import Kind

_PHRASES = {"at": "at least", "many": "many of", "one": "one of", "conflict": "conflict on"}
_JOINED = re.compile(r"((?:[^\W\d]\w*(?:\[[0-9]+\])?\.)+)\w*$")


class Offer(NamedTuple):
    text: str
    sort: Literal["keyword", "attribute", "relation", "value", "group", "rule", "variable", "function"]
    detail: str = ""


def complete(analysis: Analysis, before_cursor: str) -> tuple[str, list[Offer]]:
    """The part of a word that is already typed, and what could replace it."""
    text = pieces(before_cursor)[-1]
    line = text.rpartition("\n")[2]
    last = next((match[0] for match in t.TOKEN.finditer(line) if match.end() == len(line)), "")
    if last.startswith("#"):
        return "", []
    typed = last if last and (last[0] in '"`?' or t.is_word(last)) else ""
    joined = None if re.match(r"(attribute|list) \S*$", line) else _JOINED.search(line[-200:])
    is_name = joined and (typed[:1] != '"' or line[: joined.start() - joined.end()].endswith("{"))
    if joined and is_name and (offers := list(_after(joined[1], analysis.symbols))):
        return joined[0], offers
    if typed == line:
        return typed, list(_keywords(t.STATEMENT_KEYWORDS))
    if typed.startswith('"') and typed.rfind("{") > typed.rfind("}"):
        return typed.rpartition("{")[2], [*_attributes(analysis.symbols), *_items(analysis.symbols)]
    words = t.words_of(text[: len(text) - len(typed)])
    if words[:1] == ("table",) and BAR in line:
        offers = list(_in_cell(analysis, text[: len(text) - len(typed)], words))
    else:
        offers = list(_offers(analysis, words)) if words else []
    return typed, [offer for offer in offers if offer.sort == "value" or not typed.startswith('"')]


def _after(stem: str, symbols: Symbols) -> Iterator[Offer]:
    """The attributes that may follow `person.`, `people[2].`, `other.` or `customer.`."""
    prefixes = [symbols.lists.declared(stem)]
    if stem.count(".") == 1 and not any(name.startswith(prefixes[0]) for name in symbols.attributes):
        # The `for` that names a second thing is typed after its uses, so this may be one of any list.
        prefixes = list(map(symbols.lists.prefix, symbols.lists))
    for name, domain in symbols.attributes.items():
        for start in filter(name.startswith, prefixes):
            yield Offer(write_name(stem + name.removeprefix(start)), "attribute", _noun(domain))


def _in_cell(analysis: Analysis, text: str, words: tuple[str, ...]) -> Iterator[Offer]:
    """Under the name of an attribute with listed values, those. Otherwise whatever may start an expression."""
    symbols, lines = analysis.symbols, list(lines_of(text, words))
    headings = cells_of(lines[0], words) if lines[1:] else []
    column = len(cells_of(lines[-1], words)) if lines else 0
    owner = symbols.attributes.get(_spelt(words[headings[column][1] - 1])) if column < len(headings) else None
    if owner and (owner.values or owner.kind is Kind.BOOLEAN):
        yield from _values(owner, symbols)
    else:
        yield from chain(_attributes(symbols), _functions(symbols))


def _functions(symbols: Symbols) -> Iterator[Offer]:
    own = {name: f"{name}({', '.join(each.name for each in found[:-1])})" for name, found in symbols.functions.items()}
    return (
        Offer(name if name in USAGE else write_name(name), "function", usage) for name, usage in (USAGE | own).items()
    )


def _offers(analysis: Analysis, words: tuple[str, ...]) -> Iterator[Offer]:
    symbols = analysis.symbols
    expected = expected_at(Shapes().of(words), len(words))
    takes_word = t.WORD in expected
    owner = _owner_of_value(words, symbols) if takes_word else None
    if owner and (owner.values or owner.kind is Kind.BOOLEAN):
        yield from _values(owner, symbols)
    elif words[0] == "table" and len(words) == 2:
        yield from _keywords((*POLICIES, "priority", "from"))
    elif takes_word and words[-1] == "is":
        yield from _keywords(STATES)
    elif words[-1] == "in" and words[-3:-2] == ("for",):
        yield from (offer for offer in _attributes(symbols) if _spelt(offer.text) in symbols.lists)
    elif takes_word and words[-1] == "in":
        yield from (Offer(write_name(name), "group") for name in symbols.groups.get(_owner(words[-2], symbols), ()))
        if words[-3:] == ("expect", "problem", "in"):
            rules = (s.parsed for s in analysis.statements if s.keyword == "rule" and s.parsed.tree)
            yield from (Offer(rule.words[1], "rule") for rule in rules)
    elif words[-1] == ":" and words[0] in ("attribute", "relation", "function"):
        yield from _keywords((*TYPE_NAMES, *expected & {"many"}))
    else:
        if takes_word and _may_use_name(words, expected):
            yield from _attributes(symbols, by_path=words[0] == "test" and words.count("(") == words.count(")"))
            for name, columns in symbols.relations.items():
                yield Offer(write_name(name), "relation", f"({', '.join(column.name for column in columns)})")
        if t.VARIABLE in expected:
            yield from (Offer(word, "variable") for word in dict.fromkeys(words) if t.sort_of(word) == t.VARIABLE)
            yield from _functions(symbols)
        yield from _keywords(sorted(word for word in expected if word.islower()))


def _may_use_name(words: tuple[str, ...], expected: frozenset[str]) -> bool:
    """False where a name is being made up."""
    follows_link = words[-1] in ("of", "on", "next") and words[0] != "list"
    return t.VARIABLE in expected or words[0] in ("goal", "hypothesis") or follows_link


def _owner_of_value(words: tuple[str, ...], symbols: Symbols) -> Domain | None:
    """The attribute whose value comes next, if one does."""
    name = None
    if words[0] == "group" and words[-1] in (":", "|"):
        name = words[3]
    elif words[-1] in ("=", "!=", "has"):
        name = words[-2]
    elif words[0] == "attribute" and words[-1] in ("default", "label"):
        name = words[1]
    elif words[-1] in ("(", ",") and "(" in words:
        opening = len(words) - 1 - words[::-1].index("(")
        if ")" not in words[opening:] and words[opening - 1] in ("in", "=", "default"):
            name = words[1] if words[opening - 1] == "default" else words[opening - 2]
    return symbols.attributes.get(_owner(name, symbols)) if name else None


def _owner(word: str, symbols: Symbols) -> str:
    """The attribute that a word names, perhaps by a path. Any other head may be the name of a second thing."""
    name = symbols.lists.declared(_spelt(word))
    others = (symbols.lists.prefix(listed) + name.partition(".")[2] for listed in symbols.lists)
    return next((each for each in (name, *others) if each in symbols.attributes), name)


def _spelt(word: str) -> str:
    return t.text_of(word) if t.sort_of(word) in t.NAMES else word


def _values(domain: Domain, symbols: Symbols) -> Iterator[Offer]:
    for value in domain.values or ("yes", "no"):
        text = t.quote(value) if value in symbols.attributes else write_value(value)
        yield Offer(text, "value", f"a value of {domain.name}")


def _attributes(symbols: Symbols, by_path: bool = False) -> Iterator[Offer]:
    for name, domain in symbols.attributes.items():
        yield Offer(write_name(symbols.lists.example(name) if by_path else name), "attribute", _noun(domain))


def _items(symbols: Symbols) -> Iterator[Offer]:
    return (Offer(write_name(item), "attribute", f"one of {listed}") for listed, item in symbols.lists.items())


def _noun(domain: Domain) -> str:
    return f"a list of {domain.item}" if domain.item else domain.noun


def _keywords(words: Iterable[str]) -> Iterator[Offer]:
    return (Offer(_PHRASES.get(word, word), "keyword") for word in words)
