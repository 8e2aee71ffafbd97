from pathlib import Path
from typing import Any

import click

from kbshell.sheets.importing.options import HIT_POLICIES, LAYOUTS, RULES_IN
from kbshell.ui.output import note, say


@click.command("import", short_help="Turn an expert sheet, a decision table, DMN or a .mkb file into a base.")
@click.argument("source", metavar="FILE")
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write the base here, not to standard output.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
@click.option("--sheet", metavar="NAME", help="The sheet that holds the table.")
@click.option("--cells", metavar="RANGE", help="The part of the sheet to read, headings included, such as B2:K20.")
@click.option(
    "--layout",
    type=click.Choice(LAYOUTS),
    help="Outcomes against questions; a row for each outcome and question; or a decision table.",
)
@click.option("--outcome", metavar="NAME", help="Any one outcome, or its cell, to show which way the outcomes run.")
@click.option("--priors", metavar="RANGE", help="The cells of the priors, or 'none' for equal ones.")
@click.option("--conclusion", "conclusions", metavar="HEADING", multiple=True, help="A decision table's conclusion.")
@click.option(
    "--hit-policy",
    type=click.Choice(HIT_POLICIES, case_sensitive=False),
    metavar=f"[{'|'.join(HIT_POLICIES)}]",
    help="A decision table's DMN hit policy.",
)
@click.option("--rules-in", type=click.Choice(RULES_IN), help="Which way a decision table's rules run.")
def command(source: str, output: Path | None, force: bool, **options: Any) -> None:
    """Turn FILE into a base: an expert sheet, decision tables, a DMN model, a .mkb file, or an exported workbook.

    The layout is recognised. What was understood, and each assumption with the option that changes it, goes to
    standard error.
    """
    from kbshell.api.bundled import locate
    from kbshell.api.importing import SHEET_SUFFIXES, import_sheet
    from kbshell.files import write_text
    from kbshell.ui.output_file import check_output, remember_output

    path = locate(source, SHEET_SUFFIXES)
    if output:
        if output.suffix.lower() in SHEET_SUFFIXES:
            raise click.UsageError("import writes a .kb file. To make a workbook from that, use export.")
        check_output(output, [path], force)
    kb = import_sheet(path, **options)
    for line in kb.notes:
        note(line)
    if output:
        write_text(output, kb.text)
        remember_output(output)
        note(f"Wrote {output}.")
    else:
        say(kb.text.removesuffix("\n"))
