from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from kbshell.learners.methods import METHODS
from kbshell.ui.stakes import stakes


def _columns(flag: str, name: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, name, multiple=True, metavar="COLUMN", help=help)


@click.command("learn", short_help="Induce rules from a table of examples.")
@click.argument("table", required=False, metavar="TABLE")
@click.option("-t", "--target", metavar="COLUMN", help="The column whose values the rules conclude. Required.")
@click.option("-m", "--method", default="auto", metavar="METHOD", help=f"{', '.join(METHODS)}. The default is auto.")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write a new base here, not to standard output.")
@click.option(
    "--into",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Put the rules into this base, in place of those learned earlier for the target.",
)
@click.option("--revise", is_flag=True, help="With --into: propose the least change to the written knowledge.")
@click.option("--yes", is_flag=True, help="With --revise: make the changes without asking.")
@click.option("--dry-run", is_flag=True, help="With --into: print the new text and leave the file alone.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
@click.option("--trace", is_flag=True, help="Show the working, on standard error.")
@click.option("--step", is_flag=True, help="Show the working, and wait for Enter after each step.")
@click.option("--folds", type=int, help="Folds of cross-validation; 0 for none. Unless stated, 10, cut short if slow.")
@click.option("--balance", is_flag=True, help="Let each class count the same, however rare.")
@stakes
@click.option("--max-conditions", type=int, metavar="N", help="auto, scorecard: use no more conditions than this.")
@click.option("--prune", is_flag=True, help="id3, quinlan: gain ratio, error-based pruning and merged branches.")
@click.option("--positive", metavar="CLASS", help="scorecard, version spaces: the class to describe.")
@click.option("--penalty", type=float, help="ila: tolerate noise, at this cost for each wrong row.")
@click.option("--fitness", type=click.Choice(["accuracy", "strength"]), help="classifier-system: what breeds.")
@click.option("--bucket-brigade", is_flag=True, help="In place of a TABLE: watch classifiers learn a two-step task.")
@click.option("--seed", type=int, default=0, help="For methods that draw random numbers.")
@click.option("--sheet", help="The sheet of TABLE to read.")
@_columns("--use", "columns", "Learn from these columns only.")
@_columns("--drop", "drop", "Leave a column out.")
@_columns("--keep", "keep", "Keep a column that seems only to name or count the rows.")
@_columns("--symbol", "symbols", "Read a column as symbols, even if they look like numbers.")
@_columns("--number", "numbers", "Read a column as numbers.")
@_columns("--date", "dates", "Read a column as dates.")
@_columns("--boolean", "booleans", "Read a column as yes or no, however they are spelt.")
@click.option("--case", type=click.Choice(["merge", "keep"]), help="Whether Aa and aa are one value or two.")
def command(bucket_brigade: bool, **arguments: Any) -> None:
    """Induce rules that conclude a column of TABLE from its other columns.

    TABLE is a file, or the name of a bundled table such as weather. Repeat an option to name several columns.
    """
    if bucket_brigade:
        if any(arguments[name] for name in ("table", "target", "output", "into")):
            raise click.UsageError("--bucket-brigade has a task of its own, and writes no rules.")
        from kbshell.ui.learning import bucket_brigade_command

        bucket_brigade_command(arguments["seed"], arguments["step"])
        return
    if arguments["table"] is None or arguments["target"] is None:
        raise click.UsageError("Name a TABLE, and with --target the column to conclude.")
    if arguments["output"] and arguments["into"]:
        raise click.UsageError("Give -o for a new base or --into for an existing one, not both.")
    if (arguments["dry_run"] or arguments["revise"]) and not arguments["into"]:
        raise click.UsageError(f"{'--revise' if arguments['revise'] else '--dry-run'} goes with --into.")
    if arguments["yes"] and (arguments["dry_run"] or not arguments["revise"]):
        raise click.UsageError("--yes goes with --revise, and not with --dry-run.")
    from kbshell.ui.learning import learn_command

    raise SystemExit(learn_command(**arguments))
