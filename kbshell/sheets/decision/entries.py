"""What one cell says, as a tree. Whether a base can hold it is for `meaning` to say."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache

from kbshell.feel.parsing import Start, parsed
from kbshell.feel.trees import COMPARATORS, NULL, SUBJECT, Name, Node, Operation, Term, between, mentions_subject, walk
from kbshell.sheets.importing.view import Cell
from kbshell.values import BadValue
from kbshell.values.cells import plain, quoted
from kbshell.values.names import fold_name
from kbshell.values.numbers import readings
from kbshell.values.times import ONE_DAY, since_midnight

HAS = "has"
"""The operation that shows its column to be a list."""

_MOST_REMEMBERED = 50_000
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
ANY = re.compile(
    r"--?|[–—−*]|any(?:thing| value)?|do(?:es)?(?:n['’]?t| not) (?:care|matter)|не ?важно|не имеет значения"
    r"|люб(?:ой|ая|ые|ое(?: значение)?)|bất k[ỳì]|không quan trọng",
    re.I,
)
OTHERWISE = re.compile(r"(?:otherwise|else|иначе|в (?:остальных|других|прочих) случаях|còn lại|ngược lại)[.:]?", re.I)
_STRING = r'"(?:[^"\\]|\\.)*"|“[^”]*”|«[^»]*»'
_SEPARATES_BY_COMMAS = re.compile(r"(?<!not)(?<=\w)\(|^[][(]\d+,\d+[][)]$|\bin ?[(\[]|\[[^.]*\]", re.I)
_EXPRESSION = re.compile(
    r"""[<>=≤≥≠*×^\[\]|]|&&|\w\((?!s\))|\.\.+\ ?\w|\ \+\ |\w\+\w|\d\ /\ |\ /\ \d|(?<![\w)])\?|[$#]\{|\{.*:|[^\W\d]%$
    |^(?:["“«!@]|\$[^\W\d]|if\ .*\ then\ |(?:some|every|for)\ \S+\ in\ |(?:not|in|not\ in)\ ?[("]|'.*'$|\(`.*`\)$)
    |^[a-z_]\w+(?:\.[a-z_]\w+)+$|`\ ?[-+/]\ ?[\d(`]|[\d)]\ ?[-+/]\ ?`|`\ [-+/]\ |\ [-+/]\ `|^-`|`\.\w|\w\.`|\\$""",
    re.I | re.X,
)
CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d)?(?: ?[ap]m)?|\d\d? ?[ap]m"
_HOURS = re.compile(rf"(?:(?:from|с|от|từ) )?({CLOCK}) ?(?:[-–—]|\.\.|to|until|до|đến) ?({CLOCK})", re.I)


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
    return cell is None or _says(cell.text) is not None


def is_otherwise(cell: Cell | None) -> bool:
    return cell is not None and _says(cell.text) is OTHERWISE


@lru_cache(maxsize=_MOST_REMEMBERED)
def _says(text: str) -> re.Pattern[str] | None:
    return ANY if ANY.fullmatch(text) else OTHERWISE if OTHERWISE.fullmatch(text) else None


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
    return bool(operations(test, "not", HAS, *COMPARATORS[1:])) or (test[0].endswith("()") and mentions_subject(test))


def operations(node: Node | None, *names: str) -> list[Operation]:
    return [each for each in walk(node) if isinstance(each, Operation) and each.name in names] if node else []


def columns_in(node: Node) -> list[str]:
    return [each.column for each in walk(node) if isinstance(each, Name)]


def value_in(cell: Cell, names: Names = _NO_NAMES, own: str = "") -> Node:
    """The whole cell as one value or formula, as a conclusion is. Raises `BadValue`."""
    if cell.fault:
        raise BadValue(cell.fault)
    if not isinstance(cell.raw, str):
        return Term(cell.text, raw=plain(cell.raw))
    node = _word(cell.text, names, own)
    if node is None:
        node = _parsed(names.marked(cell.text, own), "value")
        if node is None or (isinstance(node, Term) and _is_wordy(node)):
            return _refuse(cell.text)
    return node


def condition_in(cell: Cell, names: Names = _NO_NAMES, own: str = "") -> Node:
    """The cell as a condition on `SUBJECT`. Raises `BadValue`."""
    if not isinstance(cell.raw, str) or cell.fault:
        return _as_test(value_in(cell), SUBJECT)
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
        case Operation("-" | "..", (Term(low, False), Term(high, False))) if _HOURS.fullmatch(f"{low}-{high}"):
            return _as_test(_hours(low, high), subject)
        case Operation("-", (Term(low, False), Term(high, False)) as ends) if ":" in low and ":" in high:
            return _as_test(between(">=", ends[0], "to", ends[1]), subject)
        case Operation("..", (left, right)):
            return _as_test(between(">=", left, "<=", right), subject)
        case Operation("-", (Term(low, False), Term(high, False)) as ends) if not any(map(is_padded, (low, high))):
            return _as_test(Operation("..", ends), subject)
        case Term(text, False, None) if items := _tight_list(text):
            return _as_test(Operation("or", tuple(map(Term, items))), subject)
        case Operation("[]" | "or", (only,)):
            return _as_test(only, subject)
        case Operation("not", (only,)):
            return Operation("not", (_as_test(_unbracketed(only), subject),))
        case Operation("[]" | "or" | "and" | "not" | "phrase" as name, operands) if operands:
            return Operation(name.replace("[]", "or"), tuple(_as_test(each, subject) for each in operands))
        case Operation("list contains()", (Operation("[]", items), left)):
            return _as_test(Operation("in", (left, Operation("or", items))), subject)
        case Operation("list contains()", (Name() as whole, Term() as item)) | Operation(
            "in", (Term() as item, Name() as whole)
        ):
            return Operation(HAS, (whole, item))
        case Operation("an input that is a list", (Term(_, True) as item,)):
            return Operation(HAS, (subject, item))
        case Operation("in", (_, Name())):
            return Operation("a search of a list for a column's value")
        case Operation("in", (left, choices)):
            return _as_test(_unbracketed(choices), subject if left == SUBJECT else left)
        case Operation("if") if mentions_subject(node):
            return Operation("=", (node, Term("true")))
        case Operation(name) if name.endswith("()") and mentions_subject(node):
            return node
        case Operation(name, (left, right)) if name in COMPARATORS:
            return compared(name, *(subject if each in (SUBJECT, Term("x")) else each for each in (left, right)))
        case Operation("+" | "-" | "/" | "*") if all(map(_is_figure, walk(node))):
            raise BadValue("this could be arithmetic or a code: write its result, or quote it")
    return compared("=", subject, node)


def _hours(start: str, end: str) -> Operation:
    """`22:00-06:00` runs past midnight, and a stretch that ends at midnight has no end."""
    since, until = Operation(">=", (SUBJECT, Term(start))), Operation("to", (SUBJECT, Term(end)))
    first, last = since_midnight(start), since_midnight(end)
    if last is not None and not last % ONE_DAY:
        return since
    return Operation("or" if first and last and last < first else "and", (since, until))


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


def _unbracketed(node: Node) -> Node:
    return node._replace(name="or") if isinstance(node, Operation) and node.name == "[]" else node


@lru_cache(maxsize=_MOST_REMEMBERED)
def _parsed(text: str, start: Start) -> Node | None:
    if hours := _HOURS.fullmatch(text):
        text = f"{hours[1]} - {hours[2]}"
    elif bound := re.fullmatch(rf"(before|after|from) ({CLOCK})", text, re.I):
        text = {"before": "< ", "after": "> ", "from": ">= "}[bound[1].lower()] + bound[2]
    if start != "plain" and ";" not in text and _SEPARATES_BY_COMMAS.search(text):
        text = re.sub(rf"({_STRING})|(?<=\d),(?=\d)", lambda found: found[1] or ", ", text)
    return parsed(text, start)
