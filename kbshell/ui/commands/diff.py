from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.ui.case_options import list_options
from kbshell.ui.output import FINDINGS, note, say, say_json
from kbshell.ui.proofs import findings_as_json, proof_options, proved, say_findings, scope

if TYPE_CHECKING:
    from kbshell.api.knowledge_base import KnowledgeBase
    from kbshell.ui.changes import Review


@click.command("diff", short_help="Prove two bases alike, or show where they differ.")
@click.argument("old_source", metavar="OLD")
@click.argument("new_source", metavar="NEW")
@proof_options
@click.option("--cases", "table", metavar="TABLE", help="Also list the rows of this table whose goals change.")
@click.option("--sheet", help="The sheet of TABLE to read.")
@list_options
@click.option(
    "--facts", multiple=True, metavar="RELATION=TABLE", help="Add a table's rows to a relation, for every case."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write every change of a row to this table.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
def command(
    old_source: str,
    new_source: str,
    as_json: bool,
    unknowns: bool,
    length: int | None,
    seconds: float,
    table: str | None,
    **cases: Any,
) -> None:
    """Prove that OLD and NEW give the same goals in every case, or show cases in which they do not."""
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.proving.bounded import length_for
    from kbshell.authoring.proving.comparing import compare

    old, new = load(old_source), load(new_source)
    if not table and any(cases.values()):
        raise click.UsageError("--sheet, --list, --key, --facts and -o need --cases.")
    length = length_for([old.engine.plan, new.engine.plan], length)
    review = _review(old, new, table, **cases) if table else None
    findings = proved(
        "Comparing", lambda advance: compare(old.engine.plan, new.engine.plan, unknowns, seconds, advance, length)
    )
    if as_json:
        rows = review.to_json() if review else {}
        say_json(findings_as_json(findings, length) | rows)
    else:
        say_findings(findings, length)
        if not findings:
            say(f"Proved: every goal has the same value and certainty {scope(unknowns, length)}.")
        if review:
            say("\n".join(review.lines()))
    if findings or (review and review.has_findings):
        raise SystemExit(FINDINGS)


def _review(
    old: "KnowledgeBase",
    new: "KnowledgeBase",
    table: str,
    sheet: str | None,
    lists: dict[str, Path],
    key: tuple[str, ...],
    facts: tuple[str, ...],
    output: Path | None,
    force: bool,
) -> "Review":
    from kbshell.api.bundled import locate
    from kbshell.api.case_file import CaseFile
    from kbshell.sheets.writer import check_table_name
    from kbshell.ui import relations
    from kbshell.ui.changes import Review
    from kbshell.ui.output_file import check_output, remember_output

    path = locate(table, (".csv", ".xlsx"))
    both = replace(new.model, relations=(*old.model.relations, *new.model.relations))
    names = [relation.name for relation, _ in relations.fact_tables(both, facts)]
    tables = [
        relations.fact_tables(
            kb.model, (it for it, name in zip(facts, names, strict=True) if name in kb.model.relation)
        )
        for kb in (old, new)
    ]
    if output:
        check_table_name(output)
        read = (*relations.files_read(old, tables[0]), *relations.files_read(new, tables[1]))
        check_output(output, [path, *lists.values(), *read], force)
    given = relations.read_fact_tables(old.model, tables[0]), relations.read_fact_tables(new.model, tables[1])
    review = Review(old, new, CaseFile(new.model, path, sheet, lists, key), given)
    for text in review.notes:
        note(text)
    if output:
        review.write(output)
        remember_output(output)
    return review
