"""A result in words, as `run` and `consult` print it."""

import os
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterator

import click

from kbshell import model as m
from kbshell.diagnostics import printable
from kbshell.engine.explain.steps import Explanation
from kbshell.engine.explain.wording import bounds_text, doubt
from kbshell.engine.result import Result
from kbshell.ui.relations import relation_lines
from kbshell.values import show_value

_BAR, _BAR_WIDTH = "█", 20
_MOST_HYPOTHESES = 10
_NARROWEST_TEXT = 30


def show_result(result: Result) -> None:
    """Prints the lines, and on a terminal brings out the goals and the bars."""
    for line in map(printable, result_lines(result)):
        if not os.environ.get("NO_COLOR"):
            text = line.rstrip(_BAR)
            line = click.style(text, bold=not line.startswith(" ")) + click.style(line[len(text) :], fg="cyan")
        click.echo(line)


def explanation_text(explanation: Explanation) -> str:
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


def result_lines(result: Result, shown_elsewhere: Collection[str] = ()) -> Iterator[str]:
    goals = result.goals
    if all(value is None for value in goals.values()):
        yield "No conclusion."
    for goal, value in goals.items():
        if goal in result.engine.plan.model.relation and value is not None:
            yield from () if goal in shown_elsewhere else relation_lines(result, goal)
            continue
        yield _goal_line(result, goal, value)
        yield from _probability_lines(result, goal)
    for trouble in (*result.conflicts, *result.problems, *result.impasses):
        text = str(trouble)
        yield text[0].upper() + text[1:]
    if result.missing:
        yield f"Missing: {', '.join(result.missing)}"


def _goal_line(result: Result, goal: str, value: object) -> str:
    if value is None:
        bounds = bounds_text(*result.bounds(goal), result.engine.plan.model.attribute.get(goal))
        return f"{goal} is unknown" + (f", but is {bounds}" if bounds else "")
    attribute = result.engine.plan.model.attribute[goal]
    if attribute.kind is not m.Kind.MANY:
        return f"{goal} = {show_value(value, attribute)}{doubt(result.certainty(goal))}"
    members = result.members(goal)
    present = [
        show_value(member, attribute) + doubt(result.certainty(goal, member)) for member in members if members[member]
    ]
    undecided = [member for member in members if members[member] is None]
    line = f"{goal} = {', '.join(present) or show_value(value, attribute)}"
    return f"{line} (undecided: {', '.join(undecided)})" if undecided else line


def _probability_lines(result: Result, goal: str) -> Iterator[str]:
    ranked = list(result.probabilities(goal).items())
    attribute = result.engine.plan.model.attribute.get(goal)
    shown = [(show_value(value, attribute), probability) for value, probability in ranked[:_MOST_HYPOTHESES]]
    width = max((len(name) for name, _ in shown), default=0)
    for name, probability in shown:
        yield f"  {name:{width}}  {probability:.6f}  {_BAR * round(probability * _BAR_WIDTH)}".rstrip()
    if len(ranked) > len(shown):
        yield f"  and {len(ranked) - len(shown)} less probable"
