"""What no statement can check alone: second definitions, and what one statement demands of the others."""

from collections.abc import Hashable, Iterator
from functools import cached_property

from kbshell import model as m
from kbshell.core.tables import rules_in
from kbshell.diagnostics import Diagnostic
from kbshell.language.meaning import Demand
from kbshell.language.notes import Note, Speller, cite
from kbshell.language.source import Statement
from kbshell.language.symbols import Symbols
from kbshell.language.writer import write_name, write_value


class Consistency:
    def __init__(self, statements: list[Statement], symbols: Symbols) -> None:
        self._statements = statements
        self._symbols = symbols
        self._defined: dict[tuple[str, Hashable], Statement] = {}
        self._speller = Speller()

    def check(self) -> Iterator[Diagnostic]:
        demanding = []
        for statement in self._statements:
            meaning = statement.parsed.meaning
            if meaning is None:
                continue
            if meaning.defines and (first := self._defined.setdefault(meaning.defines, statement)) is not statement:
                message = f"{_repeated(*meaning.defines, first)} {_where(first, statement)}"
                yield statement.diagnostic(Note(message, 1, 2))
            if meaning.demands:
                demanding.append((statement, meaning.demands))
        for statement, demands in demanding:
            for demand in demands:
                if unmet := self._unmet(demand, statement):
                    yield statement.diagnostic(Note(unmet, demand.start, demand.end))

    def _unmet(self, demand: Demand, statement: Statement) -> str | None:
        key = demand.key
        if demand.sort == "no fact":
            if (fact := self._defined.get(("fact", self._symbols.lists.declared(str(key))))) is None:
                return None
            return f"{cite(key)} is fixed by the fact {_where(fact, statement)}, so no test can give it"
        if demand.sort == "no assignment":
            if (rule := self._conclusions.get((m.Assign, key))) is None:
                return None
            return f"{cite(key)} is set with '=' {_where(rule, statement)}; it can take '=' or '+=', not both"
        if demand.sort == "no total":
            if (rule := self._conclusions.get((m.Add, key))) is None:
                return None
            return (
                f"{cite(key)} is added to {_where(rule, statement)}; a total starts from its default, and has no 'else'"
            )
        name = str(key[0] if isinstance(key, tuple) else key)
        if (demand.sort, key) in self._defined or name in self._symbols.broken or not self._symbols.complete:
            return None
        if demand.sort == "rule" and ("rule", name.rpartition(" row ")[0]) in self._defined:
            return None
        if demand.sort == "rule" and name in self._symbols.attributes:
            return None  # A fault in a question's `if` or in evidence goes by the attribute's name.
        if isinstance(key, tuple):
            return f"there is no hypothesis {_hypothesis(key)}, so it has no probability"
        return f"there is no rule {cite(name)}{self._speller.suggest(name, 'rule', self._rule_names)}"

    @cached_property
    def _conclusions(self) -> dict[Hashable, Statement]:
        return {
            (type(conclusion), m.target(conclusion)): statement
            for statement in reversed(self._statements)
            for rule in rules_in(statement.item)
            for conclusion in rule.conclusions
        }

    @cached_property
    def _rule_names(self) -> list[str]:
        return [str(key) for sort, key in self._defined if sort == "rule"]


def _repeated(sort: str, key: Hashable, first: Statement) -> str:
    if sort in ("title", "language"):
        return f"this file already has a {sort},"
    if sort == "fact":
        return f"{cite(key)} already has a fact,"
    if isinstance(key, tuple):
        return f"the {sort} {cite(key[1]) if sort == 'group' else _hypothesis(key)} is already declared"
    return f"the {first.keyword} {cite(key)} is already declared"


def _hypothesis(key: tuple[str, m.Scalar]) -> str:
    return cite(f"{write_name(key[0])} = {write_value(key[1])}")


def _where(other: Statement, here: Statement) -> str:
    return f"on line {other.first_line}" + (f" of {other.file}" if other.file != here.file else "")
