"""What a piece of FEEL says, before anything is known of its names and types."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

COMPARATORS = ("=", "!=", "<", "<=", ">", ">=", "to")
"""`to` is the upper end of a band, which it gives up if the next band starts there."""


class Term(NamedTuple):
    """A value as written. `raw` is what it stands for, where that is beyond doubt and is not text."""

    text: str
    quoted: bool = False
    raw: object = None

    @property
    def value(self) -> object:
        return self.text if self.raw is None else self.raw


class Name(NamedTuple):
    column: str


class Operation(NamedTuple):
    """An operator, a function as `name()`, or some other construct under the words that describe it.

    `[]` is a list. `.` has a value and a `Term` that names its part; `:` has a parameter's `Term` and its argument.
    """

    name: str
    operands: tuple[Node, ...] = ()


Node = Term | Name | Operation
SUBJECT = Name("?")
NULL = Operation("null")


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in node.operands if isinstance(node, Operation) else ():
        yield from walk(operand)


def rewritten(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Operation):
        node = Operation(node.name, tuple(rewritten(each, change) for each in node.operands))
    return change(node)


def between(above: str, low: Node, below: str, high: Node) -> Operation:
    return Operation("and", (Operation(above, (SUBJECT, low)), Operation(below, (SUBJECT, high))))


def mentions_subject(node: Node) -> bool:
    return _about(node, NULL) != node


def tested(test: Node, subject: Node) -> Node:
    """The condition that the subject passes a unary test, or one of a list of them."""
    match test:
        case Operation("[]", items) if not any(isinstance(it, Operation) and it.name == "[]" for it in items):
            return Operation("or", tuple(tested(each, subject) for each in items))
        case Operation("..", (low, high)):
            test = between(">=", low, "<=", high)
    return _about(test, subject) if mentions_subject(test) else Operation("=", (subject, test))


def _about(node: Node, subject: Node) -> Node:
    """With the subject in place of `?`, but for the tests after an `in`, which have a subject of their own."""
    match node:
        case Operation("in", (left, tests)):
            return Operation("in", (_about(left, subject), tests))
        case Operation(name, operands):
            return Operation(name, tuple(_about(each, subject) for each in operands))
    return subject if node == SUBJECT else node
