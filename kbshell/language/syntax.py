"""Tokens to a tree, by the grammar.

A tree holds the positions of tokens and never their spelling. Statements that differ only in their names and
numbers have the same *shape* and share one tree, so that lark parses each shape once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import cast

from lark import Lark, Token, UnexpectedToken
from lark.lexer import Lexer
from lark.parsers.lalr_interactive_parser import InteractiveParser

from kbshell.language.tokens import NAMES, WORD, sort_of

NESTING_LIMIT = 100
END = "$END"

_NESTING = frozenset(("or", "and", "not", "at_least", "sum", "product", "power", "negative", "call"))
# These are keywords only before their second half.
_PHRASES = {"at": "least", "many": "of", "one": "of", "conflict": "on"}

Shape = tuple[str, ...]
# lark finds what fits by trying every token on a copy of the parser, which is slow for thousands of mistakes.
_accepted_by_states: dict[tuple[object, ...], frozenset[str]] = {}


class Node:
    """A rule of the grammar or one token, covering the tokens from `start` up to `end`. Punctuation is kept."""

    __slots__ = ("children", "depth", "end", "start", "type")

    def __init__(self, type: str, children: Sequence[Node], start: int, end: int, depth: int = 0) -> None:
        self.type = type
        self.children = children
        self.start = start
        self.end = end
        self.depth = depth

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def bare(self) -> Node:
        """The node without the brackets around it."""
        node = self
        while node.type == "brackets" and len(node.children) == 3:
            node = node.children[1]
        return node

    def items(self) -> Sequence[Node]:
        """What stands between the commas of brackets or of a call."""
        return self.children[1 if self.type == "brackets" else 2 : -1 : 2]


@dataclass(frozen=True, slots=True)
class Refusal:
    """The token at which a shape stops making sense, and the keywords, signs and sorts of token that would fit."""

    index: int
    expected: frozenset[str] = frozenset()
    too_deep: bool = False


class _TooDeep(Exception):
    def __init__(self, index: int) -> None:
        self.index = index


class Shapes(dict[str, str]):
    """What each token adds to a shape: a keyword or a sign itself, and anything else its sort."""

    def __init__(self) -> None:
        super().__init__((text, text) for text in _terminals())
        # The grammar treats these alike, and fewer shapes mean less parsing.
        self.update(dict.fromkeys(("!=", "<=", ">", ">="), "<"))

    def __missing__(self, token: str) -> str:
        sort = self[token] = sort_of(token)
        return sort

    def of(self, words: Sequence[str]) -> Shape:
        return tuple(map(self.__getitem__, words))


def parse(shape: Shape) -> Node | Refusal:
    parser = _lark().parse_interactive()
    index = 0
    try:
        for leaf in _leaves(shape, parser):
            parser.feed_token(cast(Token, leaf))
            index = leaf.end
        return cast(Node, parser.feed_token(Token(END, "")))
    except UnexpectedToken:
        return Refusal(index, expected_at(shape, index))
    except _TooDeep as error:
        return Refusal(error.index, too_deep=True)


def expected_at(shape: Shape, index: int) -> frozenset[str]:
    """The keywords, signs and sorts of token that may follow the first `index` tokens; none if those are wrong."""
    parser = _lark().parse_interactive()
    try:
        for leaf in islice(_leaves(shape, parser), index):
            parser.feed_token(cast(Token, leaf))
    except (UnexpectedToken, _TooDeep):
        return frozenset()
    states = tuple(parser.parser_state.state_stack)
    if states not in _accepted_by_states:
        spelling = {name: text for text, name in _terminals().items()}
        accepted = parser.accepts()  # type: ignore[no-untyped-call]
        _accepted_by_states[states] = frozenset(spelling.get(name, name) for name in accepted)
    return _accepted_by_states[states]


def _leaves(shape: Shape, parser: InteractiveParser) -> Iterator[Node]:
    """The tokens for the parser, each keyword turned into a plain word where it cannot be a keyword."""
    terminals = _terminals()
    brackets = 0
    for index, part in enumerate(shape):
        terminal = terminals.get(part, part)
        if part == "(":
            brackets += 1
            if brackets > NESTING_LIMIT:
                raise _TooDeep(index)
        elif part == ")":
            brackets -= 1
        elif part.islower():
            fits = terminal in parser.choices()  # type: ignore[no-untyped-call]
            terminal = terminal if fits and _completes_phrase(shape, index) else WORD
        yield Node(terminal, (), index, index + 1)


def _completes_phrase(shape: Shape, index: int) -> bool:
    keyword, following = shape[index], shape[index + 1 : index + 3]
    if keyword == "next":
        return following[1:] == ("(",) and (following[0] in NAMES or following[0].islower())
    return keyword not in _PHRASES or following[:1] == (_PHRASES[keyword],)


def _branch(rule: str, children: list[Node]) -> Node:
    if rule[0] == "_":
        # lark splices such a node into its parent.
        return Node(rule, children, 0, 0)
    depth = max([child.depth for child in children]) + (rule in _NESTING)
    if depth > NESTING_LIMIT:
        raise _TooDeep(children[0].start)
    return Node(str(rule), children, children[0].start, children[-1].end, depth)


class _FedByHand(Lexer):
    """Spares lark from building a lexer that would never be used."""

    def __init__(self, configuration: object) -> None:
        pass

    def lex(self, lexer_state: object, parser_state: object = None) -> Iterator[Token]:
        return iter(())


@cache
def _lark() -> Lark:
    grammar = files("kbshell.grammars").joinpath("kb.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer=_FedByHand, keep_all_tokens=True, tree_class=_branch)


@cache
def _terminals() -> dict[str, str]:
    """lark's name for each keyword and sign."""
    return {terminal.pattern.value: terminal.name for terminal in _lark().terminals}
