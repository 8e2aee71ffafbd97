from pathlib import Path

import click

from kbshell.ui.output import note


@click.command("export", short_help="Write a base as a workbook, a rulebook, DMN or a .mkb file.")
@click.argument("source", metavar="KB")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), required=True, help="A .xlsx, .html, .dmn or .mkb file."
)
@click.option("--log", type=click.Path(path_type=Path), help="An answer log to copy into the workbook.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
def command(source: str, output: Path, log: Path | None, force: bool) -> None:
    """Write KB as a workbook for an expert to edit, a rulebook to sign off, a DMN model, or for Mini Expert System."""
    from kbshell.api.facts import sources_of
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.exporting import export
    from kbshell.ui.output_file import check_output, remember_output

    kb = load(source)
    check_output(output, [kb.path, log, *sources_of(kb.model)], force)
    notes = export(kb, output, log=log)
    remember_output(output)
    note(" ".join((f"Wrote {output}.", *notes)))
