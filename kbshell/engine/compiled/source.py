"""Expressions as Python source. No text of the user's goes into it: names are numbered, and values are passed in."""

from abc import ABC, abstractmethod
from typing import Any

from kbshell.core import ir

# Keeps the source within the nesting that Python's parser allows.
DEEPEST = 40


class Source(ABC):
    @abstractmethod
    def passed_in(self, value: Any) -> str:
        """A name that stands for the value when the source runs."""

    @abstractmethod
    def leaf(self, node: ir.Expression) -> str | None:
        """The source of whatever is not to be written out as a call."""

    def constant(self, value: Any) -> str:
        return repr(value) if value is None or type(value) in (bool, int, float) else self.passed_in(value)

    def expression(self, node: ir.Expression) -> str:
        if isinstance(node, ir.Constant):
            return self.constant(node.value)
        if leaf := self.leaf(node):
            return leaf
        assert isinstance(node, ir.Call)
        arguments, inline = list(map(self.expression, node.arguments)), node.form.inline
        if inline is None:
            return f"{self.passed_in(node.form.scalar)}({', '.join(arguments)})"
        return inline.format(*arguments, f="{f}" in inline and self.passed_in(node.form.scalar))


def tuple_of(texts: list[str]) -> str:
    return f"({''.join(f'{text}, ' for text in texts)})"
