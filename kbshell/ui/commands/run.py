from pathlib import Path

import click

from kbshell.ui.output import FINDINGS, say, say_json


@click.command("run", short_help="Run one case, or every row of a table.")
@click.argument("source", metavar="KB")
@click.argument("rest", metavar="[TABLE]", nargs=-1)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE...",
    help="Answers. For one in doubt: 'a=yes certainty 0.8'.",
)
@click.option("--explain", is_flag=True, help="Show how each goal was reached.")
@click.option("--why-not", "wishes", multiple=True, metavar="NAME=VALUE", help="Show what kept out this value.")
@click.option("--json", "as_json", is_flag=True, help="Print one case's result as JSON.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Write a table's results here, not to standard output."
)
@click.option("--sheet", help="The sheet of TABLE to read.")
@click.option(
    "--details", is_flag=True, help="Add certainties, probabilities and missing answers to a table's results."
)
@click.option("--force", is_flag=True, help="Replace an existing workbook.")
def command(
    source: str,
    rest: tuple[str, ...],
    settings: tuple[str, ...],
    explain: bool,
    wishes: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    sheet: str | None,
    details: bool,
    force: bool,
) -> None:
    """Run one case given with --set, or every row of TABLE. With both, --set holds for every row."""
    from kbshell.api.knowledge_base import load
    from kbshell.ui.settings import read_settings, read_wish

    # One --set may be followed by several pairs, which click hands over as arguments.
    pairs = [word for word in rest if settings and "=" in word and not Path(word).exists()]
    tables = [word for word in rest if word not in pairs]
    if len(tables) > 1:
        raise click.UsageError(f"Give one table, not {len(tables)}. Answers are written --set NAME=VALUE.")
    if (as_json or explain or wishes) and tables:
        raise click.UsageError("--json, --explain and --why-not are for one case. A table's results are a table.")
    if not tables and (output or sheet or details):
        raise click.UsageError("--output, --sheet and --details need a TABLE.")
    kb = load(source)
    case = read_settings(kb.model, [*settings, *pairs])
    if tables:
        from kbshell.api.bundled import locate
        from kbshell.ui.table_run import run_table_file

        table = locate(tables[0], (".csv", ".xlsx"))
        status = run_table_file(
            kb, table, output=output, sheet=sheet, details=details, force=force, given=case, steps=0
        )
        raise SystemExit(status)
    from kbshell.ui.results import result_lines

    result = kb.run(case)
    how = [result.how()] if explain else []
    why_not = {wish: result.why_not(*read_wish(kb, wish)) for wish in wishes}
    if as_json:
        data = result.to_json() | {"how": each.to_json() for each in how}
        say_json(data | {"why_not": {wish: why_not[wish].to_json() for wish in wishes}} if wishes else data)
    else:
        say("\n\n".join(["\n".join(result_lines(result)), *map(str, how), *map(str, why_not.values())]))
    if result.conflicts or result.problems:
        raise SystemExit(FINDINGS)
