"""Puts learned statements into the text of a base, and changes nothing else in it."""

import re
from collections.abc import Iterator

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.files import LINE_END
from kbshell.language.source import Splitter, Statement
from kbshell.language.writer import write_model, write_name, write_statement, write_value
from kbshell.learners.into.base import learned_for

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def edited_text(text: str, file: str, old: m.Model, merged: m.Model, target: str) -> str:
    """What `merged` has learned for the target goes where the earlier learning stood in `old`, or at the end."""
    lines = lines_of(text)
    statements = {statement.first_line: statement for statement in Splitter().split(text, file)}
    line_end = found[0] if (found := LINE_END.search(text)) else "\n"

    def statement_at(place: Place | None, job: str) -> Statement:
        assert place is not None
        if place.file != file:
            raise KBError(
                Diagnostic(f"{job}, but it stands in an included file, and only {file} may be changed", place)
            )
        return statements[place.line]

    for attribute in old.attributes:
        if values := merged.attribute.get(attribute.name, attribute).values[len(attribute.values) :]:
            added = "".join(f" | {write_value(value)}" for value in values)
            statement = statement_at(attribute.place, f"{attribute.name} must gain the table's values{added[2:]}")
            _add_values(lines, statement, added)

    job = f"this was learned for {target} and must be replaced"
    earlier = sorted((statement_at(it.place, job) for it in learned_for(old, target)), key=lambda it: it.first_line)
    for statement in earlier:
        first = statement.first_line - 1
        while statement is not earlier[0] and lines[first - 1].isspace():
            first -= 1
        lines[first : statement.last_line] = [""] * (statement.last_line - first)

    block = "\n".join(_new_parts(old, merged, target)).replace("\n", line_end)
    if earlier:
        lines[earlier[0].first_line - 1] = block
        return "".join(lines)
    text = "".join(lines)
    if not text.strip():
        return text + block
    closed = text if text.endswith(("\n", "\r")) else text + line_end
    return closed + ("" if lines[-1].isspace() else line_end) + block


def _add_values(lines: list[str], statement: Statement, added: str) -> None:
    assert statement.parsed.tree is not None
    last = statement.parsed.tree.children[3].end - 1
    place = statement.place(last, last + 1)
    line, column = lines[place.line - 1], place.column - 1 + place.length
    lines[place.line - 1] = line[:column] + added + line[column:]


def _new_parts(old: m.Model, merged: m.Model, target: str) -> Iterator[str]:
    learned = learned_for(merged, target)
    new = tuple(it for it in merged.attributes if it.name not in old.attribute or it in learned)
    declarations = write_model(m.Model(attributes=new))
    if declarations:
        yield declarations
    if merged.goals != old.goals:
        yield f"goal {write_name(target)}\n"
    yield from (f"{write_statement(statement, merged)}\n" for statement in learned if statement not in new)
