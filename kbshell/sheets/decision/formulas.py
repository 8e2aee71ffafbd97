"""Cells that name other columns, such as `Limit` or `Weight * 2 + 1`."""

import re
from collections.abc import Mapping

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.language.loader import parse_model
from kbshell.sheets.decision.entries import Term
from kbshell.values.names import fold_name

_ARITHMETIC = re.compile(r"(?:[-+*/^(), .\d]|`\d+`|abs|min|max|sqrt|round)+")


class Formulas:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` has each attribute's name by its folded form."""
        self._names = names
        spellings = sorted(names.values(), key=len, reverse=True)
        self._name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)", re.IGNORECASE)

    def expression(self, term: Term) -> m.Expression | None:
        """None unless the term is made of the headings, numbers and arithmetic alone."""
        if term.quoted or term.raw is not None:
            return None
        used: list[str] = []

        def stand_in(match: re.Match[str]) -> str:
            used.append(self._names.get(fold_name(match[0]), ""))
            return f"`{len(used) - 1}`"

        text = self._name.sub(stand_in, term.text.removeprefix("=").replace("×", "*"))
        if not used or not all(used) or not _ARITHMETIC.fullmatch(text):
            return None
        declared = "".join(f"attribute `{number}`: number\n" for number in range(len(used)))
        try:
            (conclusion,) = parse_model(f"{declared}attribute x: number\nrule r\n then x = {text}").rules[0].conclusions
        except (KBError, ValueError):
            return None
        return _renamed(m.computed(conclusion)[0], used)


def _renamed(expression: m.Expression, names: list[str]) -> m.Expression:
    match expression:
        case m.Ref():
            return m.Ref(names[int(expression.attribute)])
        case m.Arithmetic():
            return m.Arithmetic(tuple(_renamed(each, names) for each in expression.operands), expression.operators)
        case m.Negative():
            return m.Negative(_renamed(expression.operand, names))
        case m.Call():
            return m.Call(expression.function, tuple(_renamed(each, names) for each in expression.arguments))
    return expression
