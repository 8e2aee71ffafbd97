"""`kbshell lab`: the textbook programs, on your own input."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.ui.lab.prompt import converse
from kbshell.ui.output import FINDINGS, note, say

if TYPE_CHECKING:
    from kbshell.authoring.graphs.graph import Graph

_output = click.option("-o", "--output", type=click.Path(path_type=Path), help="Draw it in a .svg, .dot or .mmd file.")
_force = click.option("--force", is_flag=True, help="Replace an existing file.")
_seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Picks the random run.")


@click.group("lab", short_help="Try the textbook programs on your own input.")
def command() -> None:
    """Try the textbook programs on your own input. To watch a tree grow, use 'kbshell learn -m id3 --step'."""


@command.command("version-space")
@click.argument("source", metavar="[KB]", required=False)
@_output
@_force
def version_space(source: str | None, output: Path | None, force: bool) -> None:
    """Type examples, and watch S and G close in.

    KB declares the attributes, with their values and any groups. Without it they are a toy's size, colour and shape.
    """
    from kbshell.api.knowledge_base import load, parse
    from kbshell.ui.lab.version_space import TOYS, Elimination

    kb = load(source) if source else parse(TOYS)
    elimination = Elimination(kb.model, _painter(output, kb.path, force))
    converse(elimination.guide, elimination.obey)


@command.command("classifiers")
@click.option("--symbols", default="12345", show_default=True, help="What each place of a message may hold.")
@_seed
def classifiers(symbols: str, seed: int) -> None:
    """Teach Holland's classifier system your own rules."""
    from kbshell.ui.lab.classifiers import GUIDE, Classroom

    converse(GUIDE, Classroom(symbols, seed).obey)


@command.command("network")
@click.argument("table")
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Keep a column that seems only to name the rows.")
@click.option("--number", "numbers", multiple=True, metavar="COLUMN", help="Read a column as numbers.")
@click.option("--hidden", type=click.IntRange(0, 8), default=3, show_default=True, help="Hidden units.")
@click.option("--rate", default=0.5, show_default=True, help="The size of each step.")
@click.option("--rounds", type=click.IntRange(1, 10_000), default=1000, show_default=True)
@_seed
@_output
@_force
def network(
    table: str, hidden: int, rate: float, rounds: int, seed: int, output: Path | None, force: bool, **columns: Any
) -> None:
    """Watch a small network's weights change as it learns TABLE."""
    from kbshell.api.examples import locate_table, read_examples
    from kbshell.learners.backpropagation import train
    from kbshell.learners.encoding import encode
    from kbshell.ui.lab.network import network_graph, weight_lines

    paint = _painter(output, locate_table(table), force)
    frame, notes = read_examples(table, None, [columns["target"]])
    data = encode(frame, notes=notes, **columns)
    for line in (*notes.problems, *notes.lines):
        note(line)
    before = None
    for snapshot in train(data, hidden, rate, rounds, seed):
        say("\n".join([*[""] * bool(before), *weight_lines(snapshot, before, len(data))]))
        paint(network_graph(snapshot))
        before = snapshot
    if notes.problems:
        raise SystemExit(FINDINGS)


@command.command("life")
@click.argument("source", metavar="[KB]", default="life")
@click.option("--json", "as_json", is_flag=True, help="Print each step's cells as a line of JSON.")
def life(source: str, as_json: bool) -> None:
    """Draw cells, and play the Game of Life.

    KB holds other rules for the relation alive(x, y).
    """
    from kbshell.api.knowledge_base import load
    from kbshell.ui.lab.life import GUIDE, Board

    converse(GUIDE, Board(load(source), as_json).obey)


def _painter(output: Path | None, source: Path | None, force: bool) -> Callable[["Graph"], None]:
    """A function that writes each new picture over the last."""
    from kbshell.authoring.graphs.formats import BY_SUFFIX
    from kbshell.files import write_text
    from kbshell.ui.output_file import check_output, remember_output

    if output is None:
        return lambda graph: None
    if output.suffix.lower() not in BY_SUFFIX:
        raise click.UsageError(f"The output's name must end in one of {', '.join(BY_SUFFIX)}.")
    check_output(output, [source], force)

    def paint(graph: "Graph") -> None:
        write_text(output, BY_SUFFIX[output.suffix.lower()](graph))
        click.get_current_context().call_on_close(lambda: remember_output(output))

    return paint
