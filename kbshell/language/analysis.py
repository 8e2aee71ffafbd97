"""Text to a model and diagnostics, without raising."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.language.conditions import ConditionReader
from kbshell.language.consistency import Consistency
from kbshell.language.cycles import check_cycles
from kbshell.language.declarations import declare
from kbshell.language.includes import gather, read_source
from kbshell.language.lists import list_mistakes
from kbshell.language.source import Splitter, Statement
from kbshell.language.statements import read_statement
from kbshell.language.symbols import Symbols

_MOST_NAMES_TRACED = 50
_FIELDS = {
    m.Attribute: "attributes", m.Group: "groups", m.Relation: "relations", m.Fact: "facts", m.RelationFact: "rows",
    m.Rule: "rules", m.Hypothesis: "hypotheses", m.TestBlock: "tests", m.Function: "functions", m.Table: "tables",
}  # fmt: skip


@dataclass
class Analysis:
    """`texts` maps each file that was read to its text, the first file first. `statements` are those of all files."""

    texts: dict[str, str]
    statements: list[Statement]
    symbols: Symbols
    diagnostics: list[Diagnostic]

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]

    @cached_property
    def model(self) -> m.Model | None:
        """None if there is an error."""
        if self.errors:
            return None
        items: dict[str, Any] = {field: [] for field in _FIELDS.values()}
        headings: dict[str, Any] = {}
        goals: list[str] = []
        reader = ConditionReader(self.symbols)
        for statement in self.statements:
            meaning = statement.parsed.meaning
            assert meaning is not None
            if meaning.line != statement.line:
                meaning = statement.parsed.meaning = read_statement(reader, statement)
            if meaning.item is not None:
                items[_FIELDS[type(meaning.item)]].append(meaning.item)
            elif statement.keyword == "goal":
                goals += meaning.names
            elif statement.keyword in ("title", "language") and statement.file == next(iter(self.texts)):
                headings[statement.keyword] = meaning.names[0]
        statements: dict[str, Any] = {key: tuple(found) for key, found in items.items()}
        return m.Model(goals=tuple(dict.fromkeys(goals)), **headings, **statements)

    def checked_model(self) -> m.Model:
        """The model, or a KBError with every error."""
        if self.model is None:
            raise KBError(self.errors)
        return self.model


class Analyser:
    """Analyses one base again and again, reading anew only the statements that an edit can have changed."""

    def __init__(self) -> None:
        self._splitter = Splitter()
        self._symbols = Symbols()

    def analyse(self, text: str, file: str, unsaved: Mapping[str, str] | None = None) -> Analysis:
        """`unsaved` maps the real paths of included files to texts that replace those on disk."""
        sources = gather(text, file, self._splitter, unsaved or {})
        statements, diagnostics = sources.statements, sources.diagnostics
        symbols = self._redeclare(statements, sources.complete)
        reader = ConditionReader(symbols)
        for statement in statements:
            parsed = statement.parsed
            notes = parsed.notes
            if parsed.tree is not None:
                if parsed.meaning is None or parsed.meaning.symbols is not symbols:
                    parsed.meaning = read_statement(reader, statement)
                notes += parsed.meaning.notes
            if notes:
                diagnostics += map(statement.diagnostic, notes)
        diagnostics += Consistency(statements, symbols).check()
        diagnostics += check_cycles(statements)
        order = {name: number for number, name in enumerate(sources.texts)}
        diagnostics.sort(key=lambda found: _position(found, order))
        analysis = Analysis(sources.texts, statements, symbols, diagnostics)
        if symbols.lists and analysis.model and (mistakes := list_mistakes(analysis.model, sources.texts)):
            return Analysis(sources.texts, statements, symbols, [*diagnostics, *mistakes])
        return analysis

    def _redeclare(self, statements: list[Statement], complete: bool) -> Symbols:
        """A meaning holds for the symbols that it was read with. Those that a change cannot touch are carried over."""
        earlier, symbols = self._symbols, declare(statements, complete)
        if symbols == earlier:
            return earlier
        self._symbols = symbols
        changed = symbols.differences(earlier)
        # A path, or a second thing's attribute, does not spell the name that it depends on.
        is_traceable = len(changed) <= _MOST_NAMES_TRACED and not (symbols.lists or earlier.lists)
        for statement in statements if is_traceable else ():
            meaning = statement.parsed.meaning
            if meaning and meaning.symbols is earlier and not (meaning.failed or statement.parsed.may_spell(changed)):
                meaning.symbols = symbols
        return symbols


def analyse(text: str, file: str = "<text>") -> Analysis:
    """Includes are found relative to `file`."""
    return Analyser().analyse(text, file)


def analyse_file(path: str | os.PathLike[str]) -> Analysis:
    """Raises KBError only if the file itself cannot be read."""
    return analyse(read_source(path), os.fspath(path))


def _position(diagnostic: Diagnostic, order: dict[str, int]) -> tuple[int, ...]:
    place = diagnostic.place
    return (order[place.file], place.line, place.column) if isinstance(place, Place) else ()
