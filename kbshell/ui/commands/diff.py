from typing import TYPE_CHECKING

import click

from kbshell.model import Model
from kbshell.ui.output import FINDINGS, note, say, say_json
from kbshell.ui.proofs import proof_options, proved, say_findings, scope
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.authoring.changed_rows import Change

_MOST_CHANGES_SHOWN = 50


@click.command("diff", short_help="Prove two bases alike, or show where they differ.")
@click.argument("old_source", metavar="OLD")
@click.argument("new_source", metavar="NEW")
@proof_options
@click.option("--cases", "table", metavar="TABLE", help="Also list the rows of this table whose goals change.")
def command(old_source: str, new_source: str, as_json: bool, unknowns: bool, seconds: float, table: str | None) -> None:
    """Prove that OLD and NEW give the same goals in every case, or show cases in which they do not."""
    from kbshell.api.bundled import locate
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.proving.comparing import compare
    from kbshell.engine.json_form import json_value

    old, new = load(old_source), load(new_source)
    changes: list[Change] = []
    if table:
        from kbshell.authoring.changed_rows import changed_rows

        changes, row_count, notes = changed_rows(old, new, locate(table, (".csv", ".xlsx")))
        for text in notes:
            note(f"{table}: {text}")
    findings = proved(
        "Comparing", lambda advance: compare(old.engine.plan, new.engine.plan, unknowns, seconds, advance)
    )
    if as_json:
        rows = {"rows": [json_value(change._asdict()) for change in changes]} if table else {}
        say_json({"findings": [finding.to_json() for finding in findings]} | rows)
    else:
        say_findings(findings)
        if not findings:
            say(f"Proved: every goal has the same value and certainty {scope(unknowns)}.")
        if table:
            _say_changes(changes, row_count, table, old.model, new.model)
    if findings or changes:
        raise SystemExit(FINDINGS)


def _say_changes(changes: list["Change"], row_count: int, table: str, old: Model, new: Model) -> None:
    say(f"{table}: {len({change.row for change in changes}):,} of {row_count:,} rows change")
    for change in changes[:_MOST_CHANGES_SHOWN]:
        was = show_value(change.old, old.attribute.get(change.goal))
        now = show_value(change.new, new.attribute.get(change.goal))
        say(f"    row {change.row}: {change.goal} was {was} and is now {now}")
    if len(changes) > _MOST_CHANGES_SHOWN:
        say(f"    and {len(changes) - _MOST_CHANGES_SHOWN:,} more, which --json lists")
