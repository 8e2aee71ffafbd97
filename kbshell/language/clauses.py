"""What the clauses of several kinds of statement have in common."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.conditions import ConditionReader
from kbshell.language.notes import Mistake
from kbshell.language.syntax import Node
from kbshell.language.variables import unbound

_REPEATABLE = frozenset(("label", "then", "triple", "given", "expect", "expect_conflict"))


def checked_clauses(reader: ConditionReader, clauses: Sequence[Node]) -> Sequence[Node]:
    seen = set()
    for clause in clauses:
        if clause.type in seen and clause.type not in _REPEATABLE:
            hint = "; join the conditions with 'and'" if clause.type == "if" else ""
            reader.report(reader.mistake(f"'{clause.type}' can stand only once here{hint}", clause.children[0]))
        seen.add(clause.type)
    return clauses


@contextmanager
def carrying_on(reader: ConditionReader) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        reader.report(mistake)


def whole_condition(reader: ConditionReader, node: Node) -> m.Condition:
    """A condition outside a rule: its variables are its own."""
    if t.VARIABLE not in reader.statement.parsed.shape[node.start : node.end]:
        return reader.condition(node)
    with reader.scope(node):
        condition = reader.condition(node)
    check_variables(reader, node, condition, ())
    return condition


def check_variables(
    reader: ConditionReader, node: Node, condition: m.Condition | None, computed: tuple[m.Expression, ...]
) -> None:
    uses = [(reader.variable_name(leaf), leaf) for leaf in node.walk() if leaf.type == t.VARIABLE]
    counts, last_use = Counter(name for name, _ in uses), dict(uses)
    missing = unbound(condition, computed)
    for name in missing:
        how = "it must stand in a pattern that is not negated, or be set with '=', on every side of an 'or'"
        hint = reader.speller.suggest(f"?{name}", str(list(counts)), [f"?{other}" for other in counts if other != name])
        near = hint if counts[name] == 1 and len(name) > 2 else ""
        reader.report(reader.mistake(f"nothing gives ?{name} a value{near or f'; {how}'}", last_use[name]))
    for name, count in () if missing else counts.items():
        if count == 1 and not name.startswith("_"):
            message = f"?{name} is used only once; if any value will do, write '_'"
            reader.warn(message, last_use[name].start, "single-use-variable")
