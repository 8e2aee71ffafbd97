"""Text to trees, by the grammar `cell.lark`."""

import re
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, Literal

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from kbshell.feel.literals import temporal
from kbshell.feel.trees import NULL, SUBJECT, Name, Node, Operation, Term, between
from kbshell.values import BadValue

Start = Literal["tests", "value", "plain"]
LONGEST, DEEPEST = 32_767, 90

_SPELT = {"=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=", "<>": "!=", "≠": "!=", "==": "=", "×": "*"}
_BOUNDS = {"at_least": ">=", "and_up": ">=", "over": ">", "at_most": "<=", "under": "<", "up_to": "to"}
_OPERATIONS = {
    "tests": "or", "empty_list": "[]", "span": "..", "disjunction": "or", "conjunction": "and", "power": "^",
    "negated": "not", "conditional": "if", "loop": "a loop over a list", "member": "an input that is a list",
    "instance": "instance of", "context": "a context in braces", "filter": "a filter of a list",
    "function": "a function as a value",
}  # fmt: skip


def parsed(text: str, start: Start) -> Node | None:
    """None if it cannot be read, or is too long or too deep."""
    try:
        node: Any = _lark().parse(text, start) if len(text) <= LONGEST else None
    except (UnexpectedInput, BadValue):
        return None
    level = [node]
    for _ in range(DEEPEST):
        level = [operand for each in level if isinstance(each, Operation) for operand in each.operands]
    return None if level else node


@cache
def _lark() -> Lark:
    grammar = files("kbshell.grammars").joinpath("cell.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["tests", "value", "plain"], transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Node]):
    def __default__(self, rule: str, children: list[Any], meta: Any) -> Any:
        if rule.startswith("_"):
            return super().__default__(rule, children, meta)  # type: ignore[no-untyped-call]
        operands = tuple(each for each in children if each is not None and not isinstance(each, Token))
        if comparator := _BOUNDS.get(rule):
            return Operation(comparator, (SUBJECT, *operands))
        return operands[0] if rule == "value" else Operation(_OPERATIONS[rule], operands)

    def plain(self, *pieces: Token) -> Node:
        return Operation("or", tuple(Term(piece.strip()) for piece in pieces))

    def plain_negated(self, *pieces: Token) -> Node:
        return Operation("not", tuple(Term(piece.strip()) for piece in pieces))

    def compared(self, left: Node | None, sign: str, right: Node, second: str | None, last: Node | None) -> Node:
        first = Operation(_SPELT.get(sign, str(sign)), (left or SUBJECT, right))
        if second is None or last is None:
            return first
        if left and {sign, second} & {"=", "!="}:
            raise BadValue("a chain of equalities")
        return Operation("and", (first, Operation(_SPELT.get(second, str(second)), (right if left else SUBJECT, last))))

    def within(self, left: Node | None, choices: Node) -> Node:
        return Operation("in", (left or SUBJECT, choices))

    def without(self, left: Node | None, choices: Node) -> Node:
        return Operation("not", (self.within(left, choices),))

    def between(self, left: Node | None, low: Node, high: Node) -> Node:
        if left is None:
            return Operation("phrase", (between(">=", low, "to", high),))
        return self.within(left, Operation("..", (low, high)))

    def phrase(self, low: Node | None, high: Node | None) -> Node:
        low = Operation(">=", (SUBJECT, low)) if isinstance(low, Term) else low
        return Operation("phrase", (Operation("and", tuple(filter(None, (low, high)))),))

    def sum(self, node: Node, *rest: Any) -> Node:
        for sign, operand in zip(rest[::2], rest[1::2], strict=True):
            node = Operation("-" if sign.type == "MINUS" else _SPELT.get(sign, str(sign)), (node, operand))
        return node

    product = sum

    def negative(self, _: Token, node: Node) -> Node:
        is_figure = isinstance(node, Term) and not node.quoted and node.raw is None and node.text[0] != "-"
        return Term(f"-{node[0]}") if is_figure else Operation("negative", (node,))

    def words(self, *words: Token) -> Node:
        tight = (word.start_pos == before.end_pos for before, word in pairwise(words))
        text = words[0] + "".join(word if joins else f" {word}" for joins, word in zip(tight, words[1:], strict=True))
        return NULL if text.lower() == "null" else Term(text)

    amount = time = words

    def name(self, token: Token) -> Node:
        return Name(token[1:-1])

    def subject(self) -> Node:
        return SUBJECT

    def path(self, token: Token) -> Node:
        return Operation(f"a path such as {token}")

    def part(self, whole: Node, token: Token) -> Node:
        return Operation(".", (whole, Term(token[1:].strip("`"), quoted=True)))

    def string(self, token: Token) -> Node:
        return Term(re.sub(r'\\(["\\])', r"\1", token[1:-1]), quoted=True)

    def temporal(self, token: Token) -> Node:
        return temporal(token[1:-1])

    def named(self, token: Token, argument: Node) -> Node:
        return Operation(":", (Term(token[:-1].strip().strip("`"), quoted=True), argument))

    def call(self, opening: Token, *items: Any) -> Node:
        name = opening[:-1].strip("`")
        match name.lower(), items:
            case "date" | "time" | "date and time" | "duration" as kind, (Term(text, True),):
                return temporal(text, kind)
        return Operation(f"{name}()", items[::2])

    def brackets(self, opening: Token, *rest: Any) -> Node:
        items, separators, closing = rest[:-1:2], rest[1:-1:2], rest[-1]
        above, below = ">=" if opening == "[" else ">", "<=" if closing == "]" else "<"
        paired = opening + closing in ("()", "[]")
        match items:
            case (Operation("..", (low, high)),):
                return between(above, low, below, high)
            case (low, high) if separators == (";",) or not paired:
                return between(above, low, below, high)
            case (item,) if opening + closing == "()":
                return item  # type: ignore[no-any-return]
        if not paired:
            raise BadValue("unpaired brackets")
        return Operation("[]", items)
