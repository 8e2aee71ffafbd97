"""The options that say what an error costs, which `learn` and `score` share."""

from collections.abc import Callable

import click


def _costs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, float]:
    costs = {}
    for text in texts:
        value, _, cost = text.rpartition("=")
        if not value:
            raise click.BadParameter("write CLASS=COST, as in fraud=10")
        costs[value] = click.FLOAT(cost, option, context)
    return costs


def stakes(command: Callable[..., None]) -> Callable[..., None]:
    costs = click.option(
        "--costs", multiple=True, metavar="CLASS=COST", callback=_costs, help="The cost of missing a row of this class."
    )
    return costs(
        click.option("--weight", metavar="COLUMN", help="The column that says how much each row counts.")(command)
    )
