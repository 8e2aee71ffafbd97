"""The one layout of .kb text, shared by the writer and the formatter: indents, line breaks and empty lines."""

from kbshell.language.tokens import TOKEN

WIDTH = 100
INDENT = "    "
_DEEPEST_INDENT = 10
# A line breaks before these, and after a comma or a triple. The lowest number is tried first.
_BREAK_BEFORE = {"if": 0, "else": 0, "where": 1, "for": 1, "or": 3, "and": 4, "|": 5, "+": 6, "-": 6, "*": 7, "/": 7}
_AFTER_ITEM = 2
_BLOCKS = ("title", "rule", "table", "hypothesis", "test")

# Where a line may break: the depth of brackets, the precedence, and the offset of the space.
_Break = tuple[int, int, int]


def lay_out(head: str, clauses: list[str]) -> str:
    """A statement from its first line and its clauses, each given on one line."""
    return "\n".join((wrap(head, 0), *(wrap(clause, 1) for clause in clauses)))


def stands_apart(keyword_above: str, keyword: str) -> bool:
    """Whether an empty line must part two statements. Declarations may stand together."""
    return keyword_above in _BLOCKS or keyword in _BLOCKS


def wrap(text: str, level: int) -> str:
    """One clause, indented and broken at its loosest joints to fit the width."""
    if len(INDENT) * level + len(text) <= WIDTH:
        return INDENT * level + text
    lines = [INDENT * level]
    _fill(text, 0, len(text), _breaks(text), hanging_level(text, level), lines)
    return "\n".join(lines)


def hanging_level(text: str, level: int) -> int:
    """The indent of a clause's further lines. Rows of triples stand one under another."""
    return level if text[0] == "(" else level + 1


def _fill(text: str, start: int, end: int, breaks: list[_Break], level: int, lines: list[str]) -> None:
    """Adds a stretch of the text to the last line, and to further lines at the given level."""
    if not breaks or len(lines[-1]) + end - start <= WIDTH:
        lines[-1] += text[start:end]
        return
    loosest = min(breaks)[:2]
    indent = INDENT * min(level, _DEEPEST_INDENT)
    inner: list[_Break] = []
    first, was_broken = True, False
    for joint in (*breaks, (*loosest, end)):
        if joint[:2] != loosest:
            inner.append(joint)
            continue
        if not first:
            if was_broken or len(lines[-1]) + 1 + joint[2] - start > WIDTH:
                lines.append(indent)
            else:
                lines[-1] += " "
        count = len(lines)
        _fill(text, start, joint[2], inner, level + 1, lines)
        start, inner, first, was_broken = joint[2] + 1, [], False, len(lines) > count


def _breaks(text: str) -> list[_Break]:
    breaks = []
    depth, previous = 0, ""
    for match in TOKEN.finditer(text):
        token, space = match[0], match.start() - 1
        if space > 0 and text[space] == " ":
            if previous == "," or (previous, token) == (")", "("):
                breaks.append((depth, _AFTER_ITEM, space))
            elif token in _BREAK_BEFORE and text[match.end() : match.end() + 1] == " ":
                breaks.append((depth, _BREAK_BEFORE[token], space))
        depth += (token == "(") - (token == ")")
        previous = token
    return breaks
