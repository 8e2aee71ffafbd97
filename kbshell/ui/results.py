"""A result in words, as `run` and `consult` print it."""

import os
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import click

from kbshell import model as m
from kbshell.diagnostics import printable
from kbshell.engine.explain.steps import Explanation
from kbshell.engine.explain.wording import bounds_text, doubt
from kbshell.engine.result import Result
from kbshell.ui.relations import relation_lines
from kbshell.values import show_value
from kbshell.values.spoken import Shown
from kbshell.words import Message, say

if TYPE_CHECKING:
    from kbshell.engine.explain.reasons import Reasons

_BAR, _BAR_WIDTH = "█", 20
_MOST_HYPOTHESES = 10
_NARROWEST_TEXT = 30
_PROBABILITY = m.Attribute("probability", m.Kind.NUMBER, places=6)


def show_reasons(result: Result, reasons: "Reasons", language: str) -> None:
    """The result in plain words. On a terminal the goals and the bars are brought out."""
    for goal, headline in zip(result.explained(), reasons.results, strict=True):
        rows = result[goal] if goal in result.model.relation else None
        below = [*relation_lines(result, goal)][1:] if rows and headline.endswith("…") else []
        for line in map(printable, (headline, *below, *_probability_lines(result, goal, language))):
            if not os.environ.get("NO_COLOR"):
                text = line.rstrip(_BAR)
                line = click.style(text, bold=not line.startswith(" ")) + click.style(line[len(text) :], fg="cyan")
            click.echo(line)
    if reasons.sentences:
        click.echo("\n" + explanation_text(replace(reasons, results=())))


def explanation_text(explanation: "Explanation | Reasons") -> str:
    """The tree. On a terminal, long lines are folded within their branches."""
    text = str(explanation)
    if not sys.stdout.isatty():
        return text
    width, folded = shutil.get_terminal_size().columns, []
    for line in text.split("\n"):
        words = line.lstrip("│├└ ")
        branch = line[: len(line) - len(words)]
        margin = branch.replace("├", "│").replace("└", " ") + "    "
        room = max(width, len(margin) + _NARROWEST_TEXT)
        folded.append(textwrap.fill(words, room, initial_indent=branch, subsequent_indent=margin))
    return "\n".join(folded)


def result_lines(result: Result, shown_elsewhere: Collection[str] = (), names: Collection[str] = ()) -> Iterator[str]:
    """The goals, or else these names or paths."""
    goals = {path: value for name in names or result.goals for path, value in _cells(result, name)}
    if all(value is None for value in goals.values()):
        yield "No conclusion."
    for goal, value in goals.items():
        if goal in result.model.relation and value is not None:
            yield from () if goal in shown_elsewhere else relation_lines(result, goal)
            continue
        yield _goal_line(result, goal, value)
        yield from _probability_lines(result, goal)
    for trouble in (*result.conflicts, *result.problems, *result.impasses):
        text = str(trouble)
        yield text[0].upper() + text[1:]
    if result.missing:
        yield f"Missing: {', '.join(result.missing)}"


def _cells(result: Result, name: str, path: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """What a name stands for, by path. A list that is empty or unknown stands in for its things."""
    model, lists = result.model, result.model.lists
    above = lists.chain(lists.owner(name))[depth:]
    cell = path + lists.local(above[0] if above else name)
    value, declared = result[cell], lists.declared(cell)
    if declared not in lists or not value:
        yield cell, value
        return
    parts = [name] if above else [each.name for each in model.attributes if lists.owner(each.name) == declared]
    for position, part in product(range(1, len(value) + 1), parts):
        yield from _cells(result, part, f"{cell}[{position}].", len(lists.chain(declared)))


def _goal_line(result: Result, goal: str, value: object) -> str:
    if value is None:
        declared = result.model.attribute.get(result.model.lists.declared(goal))
        bounds = "" if declared and declared.item else bounds_text(*result.bounds(goal), declared)
        return f"{goal} is unknown" + (f", but is {bounds}" if bounds else "")
    attribute = result.model.attribute[goal]
    if attribute.item:
        return f"{goal}: none"
    if attribute.kind is not m.Kind.MANY:
        return f"{goal} = {show_value(value, attribute)}{doubt(result.certainty(goal))}"
    members = result.members(goal)
    present = [
        show_value(member, attribute) + doubt(result.certainty(goal, member)) for member in members if members[member]
    ]
    undecided = [member for member in members if members[member] is None]
    line = f"{goal} = {', '.join(present) or show_value(value, attribute)}"
    return f"{line} (undecided: {', '.join(undecided)})" if undecided else line


def _probability_lines(result: Result, goal: str, language: str | None = None) -> Iterator[str]:
    ranked = list(result.probabilities(goal).items())
    attribute = result.model.attribute.get(result.model.lists.declared(goal))
    spoken = partial(say, language=language) if language else str
    shown = [(spoken(Shown(value, attribute)), probability) for value, probability in ranked[:_MOST_HYPOTHESES]]
    width = max((len(name) for name, _ in shown), default=0)
    for name, probability in shown:
        figure = spoken(Shown(round(probability, 6), _PROBABILITY))
        yield f"  {name:{width}}  {figure}  {_BAR * round(probability * _BAR_WIDTH)}".rstrip()
    if len(ranked) > len(shown):
        yield "  " + spoken(Message("and {count} less probable", count=len(ranked) - len(shown)))
