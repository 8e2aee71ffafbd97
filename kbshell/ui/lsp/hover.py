"""What the editor shows about the name under the pointer."""

import re

from kbshell import model as m
from kbshell.language.analysis import Analysis
from kbshell.language.notes import listing
from kbshell.language.writer import write_name
from kbshell.ui.lsp.occurrences import Occurrence, declaration

_LINES_SHOWN = 20


def describe(analysis: Analysis, found: Occurrence) -> str | None:
    """The declaration as written and the rules that conclude the name, as one block of code in Markdown."""
    declared = declaration(analysis, found)
    if declared is None or found.symbol.sort == "variable":
        return None
    statement = declared.statement
    numbers = range(statement.first_line - statement.line, statement.last_line - statement.line + 1)
    lines = [statement.parsed.line(number) for number in numbers[:_LINES_SHOWN]]
    if len(numbers) > _LINES_SHOWN:
        lines.append("    ...")
    if found.symbol.sort in ("attribute", "relation") and (rules := _concluding(analysis, found.symbol.name)):
        lines.append(f"# concluded by {listing(rules)}")
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}kb\n{text}\n{fence}"


def _concluding(analysis: Analysis, name: str) -> list[str]:
    rules = (statement.item for statement in analysis.statements)
    return [
        write_name(rule.name)
        for rule in rules
        if isinstance(rule, m.Rule | m.Table)
        and name in ((*rule.outputs, rule.fills) if isinstance(rule, m.Table) else map(m.target, rule.conclusions))
    ]
