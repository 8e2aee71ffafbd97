"""What one cell says, as a tree, by the grammar `cell.lark`. Whether a base can hold it is for `meaning` to say."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, time, timedelta
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue
from kbshell.values.cells import plain, quoted
from kbshell.values.names import fold_name
from kbshell.values.numbers import readings

COMPARATORS = ("=", "!=", "<", "<=", ">", ">=", "to")
"""`to` is the upper end of a band, which it gives up if the next band starts there."""

_LONGEST, _DEEPEST = 32_767, 30
_MOST_REMEMBERED = 50_000
_SPELT = {"=<": "<=", "≤": "<=", "=>": ">=", "≥": ">=", "<>": "!=", "≠": "!=", "==": "=", "×": "*"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_ANY = re.compile(
    r"--?|[–—−*]|any(?:thing| value)?|do(?:es)?(?:n['’]?t| not) (?:care|matter)|не ?важно|не имеет значения"
    r"|люб(?:ой|ая|ые|ое(?: значение)?)|bất k[ỳì]|không quan trọng",
    re.I,
)
_OTHERWISE = re.compile(r"(?:otherwise|else|иначе|в (?:остальных|других|прочих) случаях|còn lại|ngược lại)[.:]?", re.I)
_STRING = r'"(?:[^"\\]|\\.)*"|“[^”]*”|«[^»]*»'
_SEPARATES_BY_COMMAS = re.compile(r"(?<!not)(?<=\w)\(|^[][(]\d+,\d+[][)]$|\bin ?[(\[]|\[[^.]*\]", re.I)
_EXPRESSION = re.compile(
    r"""[<>=≤≥≠*×^\[\]|]|&&|\w\((?!s\))|\.\.+\ ?\w|\ \+\ |\w\+\w|\d\ /\ |\ /\ \d|(?<![\w)])\?|[$#]\{|\{.*:|[^\W\d]%$
    |^(?:["“«!@]|\$[^\W\d]|if\ .*\ then\ |(?:some|every|for)\ \S+\ in\ |(?:not|in|not\ in)\ ?[("]|'.*'$|\(`.*`\)$)
    |^[a-z_]\w+(?:\.[a-z_]\w+)+$|`\ ?[-+/]\ ?[\d(`]|[\d)]\ ?[-+/]\ ?`|`\ [-+/]\ |\ [-+/]\ `|^-`|`\.\w|\w\.`|\\$""",
    re.I | re.X,
)


class Term(NamedTuple):
    """A value as written. `raw` is the cell's own value, when the term is a whole cell that is not text."""

    text: str
    quoted: bool = False
    raw: object = None

    @property
    def value(self) -> object:
        return self.text if self.raw is None else self.raw


class Name(NamedTuple):
    column: str


class Operation(NamedTuple):
    """An operator, a function as `name()`, or some other construct under the words that describe it."""

    name: str
    operands: tuple[Node, ...] = ()


Node = Term | Name | Operation
SUBJECT = Name("?")
NULL = Operation("null")
_TIME = Operation("a time of day or a duration")


class Names:
    """The columns that a cell may name, each by any of its spellings."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._columns = {fold_name(spelling): column for spelling, column in spellings.items()}
        self._spellings = set(spellings)
        longest_first = sorted((each for each in spellings if any(map(str.isalpha, each))), key=len, reverse=True)
        choices = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pattern = re.compile(rf"{_STRING}|(?<!\w)({choices})(?![\w(])", re.I)

    def marked(self, text: str, own: str) -> str:
        """The text with each name in backticks. A cell that repeats its own heading is a word."""
        if (column := self._columns.get(fold_name(text))) == own:
            return text
        if column and text not in self._spellings:
            raise BadValue(f"{quoted(text)} could be a word or the column '{column}': quote it, or spell it so")

        def mark(found: re.Match[str]) -> str:
            name = self._columns.get(fold_name(found[1] or ""))
            return f"`{name}`" if name else found[0]

        return self._pattern.sub(mark, text)


_NO_NAMES = Names({})


def is_any(cell: Cell | None) -> bool:
    """Whether the cell has no test of its own."""
    return cell is None or _ANY.fullmatch(cell.text) is not None or is_otherwise(cell)


def is_otherwise(cell: Cell | None) -> bool:
    return cell is not None and _OTHERWISE.fullmatch(cell.text) is not None


def is_test(cell: Cell) -> bool:
    """Whether the cell is more than a value or a list of values: a comparison, a range or a negation."""
    return isinstance(cell.raw, str) and cell.number is None and _is_test(cell.text)


@lru_cache(maxsize=_MOST_REMEMBERED)
def _is_test(text: str) -> bool:
    node = _parsed(text, "tests") if re.search(r"[\d(<>≠=]|^not .", text) else None
    try:
        test = node and _as_test(node, SUBJECT)
    except BadValue:
        return False
    if test is None or (text[0] not in '<>≤≥!≠?"' and _is_wordy(test) and not re.match(r"(?i)\w+ ?\(", text)):
        return False
    return bool(operations(test, "not", *COMPARATORS[1:]))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands if isinstance(node, Operation) else ():
        yield from walk(operand)


def operations(node: Node | None, *names: str) -> list[Operation]:
    return [each for each in walk(node) if isinstance(each, Operation) and each.name in names] if node else []


def columns_in(node: Node) -> list[str]:
    return [each.column for each in walk(node) if isinstance(each, Name)]


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Operation):
        node = Operation(node.name, tuple(rewritten(each, change) for each in node.operands))
    return change(node)


def value_in(cell: Cell, names: Names = _NO_NAMES, own: str = "") -> Node:
    """The whole cell as one value or formula, as a conclusion is. Raises `BadValue`."""
    if cell.fault:
        raise BadValue(cell.fault)
    if not isinstance(cell.raw, str):
        raw = plain(cell.raw)
        return _TIME if isinstance(raw, datetime) else Term(cell.text, raw=raw)
    node = _word(cell.text, names, own)
    if node is None:
        node = _parsed(names.marked(cell.text, own), "value")
        if node is None or (isinstance(node, Term) and _is_wordy(node)):
            return _refuse(cell.text)
    return node


def condition_in(cell: Cell, names: Names = _NO_NAMES, own: str = "") -> Node:
    """The cell as a condition on `SUBJECT`. Raises `BadValue`."""
    if not isinstance(cell.raw, str) or cell.fault:
        return _TIME if isinstance(cell.raw, time | timedelta) else _as_test(value_in(cell), SUBJECT)
    node = _parsed(names.marked(cell.text, own), "tests")
    if node is None or _is_wordy(node):
        node = _plain(cell.text, names, own) or node or _refuse(cell.text)
    if (
        isinstance(node, Operation)
        and len(node.operands) > 1
        and node.name == "or"
        and re.match(r"not [^(]*,|(?:!=|<>|≠).*,", cell.text, re.I)
    ):
        raise BadValue(f"{quoted(cell.text)} could negate its first value or all: write not(a, b), or quote each")
    return _as_test(node, SUBJECT)


def compared(comparator: str, left: Node, right: Node) -> Node:
    """A comparison with any name on its left. Nothing lies beyond infinity, so a test against that is `and` of none."""
    if isinstance(left, Term) and not isinstance(right, Term):
        return compared(_MIRRORED.get(comparator, comparator), right, left)
    if right == NULL and comparator in ("=", "!="):
        known = Operation("known", (left,))
        return Operation("not", (known,)) if comparator == "=" else known
    if isinstance(right, Term) and comparator not in ("=", "!=") and right.text.lstrip("+-").lower() in ("∞", "inf"):
        return Operation("and")
    return Operation(comparator, (left, right))


def _refuse(text: str) -> Node:
    raise BadValue(f"{quoted(text)} looks like an expression, but is none that can be read; quote it if it is text")


def _word(text: str, names: Names, own: str) -> Node | None:
    """The text as one name or one value, unless it looks like an expression."""
    marked = names.marked(text, own)
    if re.fullmatch(r"`[^`]*`", marked):
        return Name(marked[1:-1])
    return None if _EXPRESSION.search(marked) else NULL if text.lower() == "null" else Term(text)


def _plain(text: str, names: Names, own: str) -> Node | None:
    listed = _parsed(text, "plain")
    if not isinstance(listed, Operation):
        return None
    items = []
    for piece in (each.text for each in listed.operands if isinstance(each, Term)):
        item = _parsed(names.marked(piece, own), "tests")
        if item is None or _is_wordy(item):
            item = None if re.search(r"\d:\d\d", piece) else _word(piece, names, own)
        if item is None:
            return None
        items.append(item)
    choices = Operation("or", tuple(items))
    return Operation("not", (choices,)) if listed.name == "not" else choices


def _is_wordy(node: Node) -> bool:
    """Whether it has words that are neither quoted nor names, so that it may be no expression at all."""
    return any(word != "x" for word in bare_words(node))


def bare_words(node: Node) -> list[str]:
    texts = (each.text for each in walk(node) if isinstance(each, Term) and not each.quoted and each.raw is None)
    return [text for text in texts if text[0].isalpha() and text not in ("true", "false")]


def _as_test(node: Node, subject: Node) -> Node:
    """The node where a condition is wanted: a value is one that the subject must have, and a list gives a choice."""
    match node:
        case Operation("[]", (Term(low, False), Term(high, False))) if readings(low) and readings(high):
            raise BadValue(f"this could be a range or a list: write [{low}..{high}], or {low}, {high}")
        case Name("?"):
            raise BadValue("a lone ? could mean anything or unknown: write -, or null")
        case Operation("..", (left, right)):
            return _as_test(_range(">=", left, "<=", right), subject)
        case Operation("-", (Term(low, False), Term(high, False)) as ends) if not any(map(is_padded, (low, high))):
            return _as_test(Operation("..", ends), subject)
        case Term(text, False, None) if items := _tight_list(text):
            return _as_test(Operation("or", tuple(map(Term, items))), subject)
        case Operation("[]" | "or", (only,)):
            return _as_test(only, subject)
        case Operation("[]" | "or" | "and" | "not" | "phrase" as name, operands) if operands:
            return Operation(name.replace("[]", "or"), tuple(_as_test(each, subject) for each in operands))
        case Operation("list contains()", (Operation("[]", items), left)):
            return _as_test(Operation("in", (left, Operation("or", items))), subject)
        case Operation("in", (left, choices)):
            return _as_test(choices, subject if left == SUBJECT else left)
        case Operation(name, (left, right)) if name in COMPARATORS:
            return compared(name, *(subject if each in (SUBJECT, Term("x")) else each for each in (left, right)))
        case Operation("+" | "-" | "/" | "*") if all(map(_is_figure, walk(node))):
            raise BadValue("this could be arithmetic or a code: write its result, or quote it")
    return compared("=", subject, node)


def _is_figure(node: Node) -> bool:
    return bool(readings(node.text)) if isinstance(node, Term) else isinstance(node, Operation) and bool(node.operands)


def is_padded(text: str) -> bool:
    """Whether it is a code such as 007, though it reads as a number."""
    return re.match(r"0\d", text) is not None


def _tight_list(text: str) -> list[str]:
    """The numbers in `101,102,103`. One number has at most one comma, unless it shows that it counts thousands."""
    items = text.split(",")
    if len(items) > 1 and readings(text):
        if len(items) == 2 or re.search(r",0|[^\d,]", text):
            return []
        if len(items[0]) < 3:
            raise BadValue(f"'{text}' could be one number or several: write {''.join(items)}, or {', '.join(items)}")
    return items if len(items) > 1 and all(map(readings, items)) else []


def _range(above: str, low: Node, below: str, high: Node) -> Operation:
    return Operation("and", (Operation(above, (SUBJECT, low)), Operation(below, (SUBJECT, high))))


def _unbracketed(node: Node) -> Node:
    return node._replace(name="or") if isinstance(node, Operation) and node.name == "[]" else node


@lru_cache(maxsize=_MOST_REMEMBERED)
def _parsed(text: str, start: str) -> Node | None:
    if start != "plain" and ";" not in text and _SEPARATES_BY_COMMAS.search(text):
        text = re.sub(rf"({_STRING})|(?<=\d),(?=\d)", lambda found: found[1] or ", ", text)
    try:
        node: Any = _lark().parse(text, start) if len(text) <= _LONGEST else None
    except (UnexpectedInput, BadValue):
        return None
    level = [node]
    for _ in range(_DEEPEST):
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
        return Operation("and", (first, Operation(_SPELT.get(second, str(second)), (right if left else SUBJECT, last))))

    def within(self, left: Node | None, choices: Node) -> Node:
        if isinstance(choices, Name):
            return Operation(_OPERATIONS["member"])
        return Operation("in", (left or SUBJECT, _unbracketed(choices)))

    def negated(self, node: Node) -> Node:
        return Operation("not", (_unbracketed(node),))

    def without(self, left: Node | None, choices: Node) -> Node:
        return Operation("not", (self.within(left, choices),))

    def between(self, left: Node | None, low: Node, high: Node) -> Node:
        if left is None:
            return Operation("phrase", (_range(">=", low, "to", high),))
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
        return Term(f"-{node.text}") if isinstance(node, Term) and not node.quoted else Operation("negative", (node,))

    def words(self, *words: Token) -> Node:
        tight = (word.start_pos == before.end_pos for before, word in pairwise(words))
        text = words[0] + "".join(word if joins else f" {word}" for joins, word in zip(tight, words[1:], strict=True))
        return NULL if text.lower() == "null" else Term(text)

    amount = words

    def name(self, token: Token) -> Node:
        return Name(token[1:-1])

    def subject(self) -> Node:
        return SUBJECT

    def path(self, token: Token) -> Node:
        return Operation(f"a path such as {token}")

    def string(self, token: Token) -> Node:
        return Term(re.sub(r'\\(["\\])', r"\1", token[1:-1]), quoted=True)

    def call(self, opening: Token, *items: Any) -> Node:
        match opening.lower(), items:
            case "date(", (Term(text, True),):
                return Term(text)
            case "time(" | "date and time(" | "duration(", _:
                return _TIME
        return Operation(f"{opening})", tuple(filter(None, items[::2])))

    def brackets(self, opening: Token, *rest: Any) -> Node:
        items, separators, closing = rest[:-1:2], rest[1:-1:2], rest[-1]
        above, below = ">=" if opening == "[" else ">", "<=" if closing == "]" else "<"
        paired = opening + closing in ("()", "[]")
        match items:
            case (Operation("..", (low, high)),):
                return _range(above, low, below, high)
            case (low, high) if separators == (";",) or not paired:
                return _range(above, low, below, high)
            case (item,) if opening + closing == "()":
                return item  # type: ignore[no-any-return]
        if not paired:
            raise BadValue("unpaired brackets")
        return Operation("[]", items)


_BOUNDS = {"at_least": ">=", "and_up": ">=", "over": ">", "at_most": "<=", "under": "<", "up_to": "to"}
_OPERATIONS = {
    "tests": "or", "empty_list": "[]", "span": "..", "disjunction": "or", "conjunction": "and", "power": "^",
    "conditional": "if ... then ... else", "loop": "a loop over a list", "member": "an input that is a list",
    "instance": "instance of", "time": _TIME.name, "temporal": _TIME.name, "context": "a context in braces",
}  # fmt: skip
