"""Renames something everywhere, or refuses if the base would then mean anything else."""

import os
from dataclasses import replace
from unicodedata import normalize

from kbshell.diagnostics import KBError, Place
from kbshell.language import tokens as t
from kbshell.language.analysis import Analyser, Analysis
from kbshell.language.notes import cite
from kbshell.language.source import plain_text
from kbshell.language.writer import write_name, write_value
from kbshell.paths import CASE
from kbshell.ui.lsp.occurrences import Occurrence, declaration, occurrences, statements_with

Edits = dict[Place, str]


def rename(analyses: list[Analysis], target: Occurrence, typed: str) -> Edits:
    """The new spelling for each place, which names its file by its real path."""
    name, lists = _name(typed, target), analyses[0].symbols.lists
    owner = lists.owner(target.symbol.name) if target.symbol.sort == "attribute" else CASE
    if target.symbol.sort == "attribute" and lists.owner(name) not in (CASE, owner):
        raise KBError(
            f"cannot rename to {cite(name)}: that would make it an attribute of each {lists[lists.owner(name)]}"
        )
    # Of a thing's attribute, only the part after the item's name changes.
    part = name.removeprefix(lists.prefix(owner))
    name = lists.prefix(owner) + part
    found = [(analysis, list(occurrences(analysis, target))) for analysis in analyses]
    renamed = replace(target, symbol=target.symbol._replace(name=name))
    if name != target.symbol.name and any(declaration(analysis, renamed) for analysis in analyses):
        raise KBError(f"the {renamed.symbol} is already declared")
    edits = dict(_edit(part, use) for _, uses in found for use in uses)
    for analysis, uses in found:
        _check_readable(analysis, target)
        _check_outcome(analysis, edits, renamed, len(uses))
    return edits


def _name(typed: str, target: Occurrence) -> str:
    """People may type the new name with its quotes or its question mark, or without."""
    typed = typed.strip()
    if not typed:
        raise KBError("the new name is empty")
    if target.symbol.sort != "variable":
        return t.text_of(typed) if t.sort_of(typed) in (t.BACKTICKED, t.STRING) else normalize("NFC", typed)
    name = normalize("NFC", typed.removeprefix("?"))
    if t.sort_of(f"?{name}") != t.VARIABLE:
        raise KBError("the name of a variable is one word")
    return name


def _edit(name: str, use: Occurrence) -> tuple[Place, str]:
    """A longer name is written afresh, as it may come to need backticks."""
    place, before, after = use.within or (use.place, "", "")
    return replace(place, file=os.path.realpath(place.file)), _spelling(before + name + after, use)


def _spelling(name: str, use: Occurrence) -> str:
    if use.symbol.sort == "variable":
        return f"?{name}"
    if use.in_text:
        return t.quote(write_name(name))[1:-1]
    mark = use.spelling[0]
    if mark in '"`' and t.is_word(use.symbol.name) and not use.within:
        # The old name could stand bare, so its quotes are there to tell a value from an attribute.
        return t.quote(name, mark)
    return write_value(name) if use.symbol.sort == "value" else write_name(name)


def _check_readable(analysis: Analysis, target: Occurrence) -> None:
    """A use inside a mistake cannot be told from other words, and would be left behind."""
    local = target.symbol.sort == "variable"
    for statement in [target.statement] if local else statements_with(analysis, target.symbol.name):
        if statement.parsed.meaning is None or statement.parsed.meaning.failed:
            raise KBError(
                f"first mend the mistake on line {statement.first_line} of {os.path.basename(statement.file)}"
            )


def _check_outcome(analysis: Analysis, edits: Edits, renamed: Occurrence, uses: int) -> None:
    lines = {os.path.realpath(file): plain_text(text).split("\n") for file, text in analysis.texts.items()}
    for place in sorted(edits, key=lambda place: -place.column):
        if place.file in lines:
            line, start = lines[place.file][place.line - 1], place.column - 1
            lines[place.file][place.line - 1] = line[:start] + edits[place] + line[start + place.length :]
    texts = {path: "\n".join(text) for path, text in lines.items()}
    root = next(iter(texts))
    after = Analyser().analyse(texts[root], root, texts)
    refusal = f"cannot rename to {cite(renamed.symbol.name)}"
    if len(after.errors) > len(analysis.errors):
        before = {error.message for error in analysis.errors}
        raise KBError(f"{refusal}: {min(after.errors, key=lambda error: error.message in before).message}")
    if renamed.symbol.sort != "variable" and uses and len(list(occurrences(after, renamed))) != uses:
        raise KBError(f"{refusal}: that word already stands for something else here")
