from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kbshell.ui.case_options import list_options
from kbshell.ui.output import FINDINGS, note, say, say_json

if TYPE_CHECKING:
    from kbshell.api.knowledge_base import KnowledgeBase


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
@click.option("--facts", multiple=True, metavar="RELATION=TABLE", help="Add a table's rows to a relation.")
@list_options
@click.option("--steps", type=click.IntRange(0), default=0, metavar="N", help="Follow the 'next' rules for N steps.")
@click.option("--show", "shown", multiple=True, metavar="NAME", help="Give this attribute or relation, not the goals.")
@click.option("--draw", "drawn", metavar="RELATION", help="Draw a relation of two integers as a grid.")
@click.option("--max-facts", type=click.IntRange(1), metavar="N", help="Allow N derived facts, not 5 million.")
@click.option("--reasons", is_flag=True, help="Say why, in plain sentences. For a table they are a column.")
@click.option("--document", type=click.Path(path_type=Path), help="Fill this .docx, .md or .html template, into -o.")
@click.option("--language", metavar="CODE", help="The language of reasons and documents, in place of the base's.")
@click.option("--how", "proofs", multiple=True, metavar="NAME", help="Show how an attribute or a fact was reached.")
@click.option("--explain", is_flag=True, help="Show how each goal was reached.")
@click.option("--why-not", "wishes", multiple=True, metavar="NAME=VALUE", help="Show what kept out this value.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON, or a table's as JSON Lines.")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="Write a table's results, or a relation, to this file."
)
@click.option("--sheet", help="The sheet of TABLE to read.")
@click.option(
    "--details", is_flag=True, help="Add certainties, probabilities and missing answers to a table's results."
)
@click.option("--force", is_flag=True, help="Replace an existing file.")
def command(
    source: str,
    rest: tuple[str, ...],
    settings: tuple[str, ...],
    facts: tuple[str, ...],
    lists: dict[str, Path],
    key: tuple[str, ...],
    steps: int,
    shown: tuple[str, ...],
    drawn: str | None,
    max_facts: int | None,
    reasons: bool,
    document: Path | None,
    language: str | None,
    proofs: tuple[str, ...],
    explain: bool,
    wishes: tuple[str, ...],
    as_json: bool,
    output: Path | None,
    sheet: str | None,
    details: bool,
    force: bool,
) -> None:
    """Run one case given with --set, or every row of TABLE. With both, --set holds for every row.

    TABLE may also be JSON or JSON Lines, and - is standard input.
    """
    from kbshell.api.bundled import locate
    from kbshell.api.knowledge_base import load
    from kbshell.core.plan import MAX_FACTS
    from kbshell.ui import relations
    from kbshell.ui.output_file import check_output, remember_output
    from kbshell.ui.settings import names_fact, read_name, read_settings, read_wish, with_goals
    from kbshell.values.languages import checked_language

    # One --set may be followed by several pairs, which click hands over as arguments.
    pairs = [word for word in rest if settings and "=" in word and not Path(word).exists()]
    tables = [word for word in rest if word not in pairs]
    if len(tables) > 1:
        raise click.UsageError(f"Give one table, not {len(tables)}. Answers are written --set NAME=VALUE.")
    if not tables and (sheet or details or lists or key):
        raise click.UsageError("--sheet, --details, --list and --key need a TABLE.")
    if as_json and drawn:
        raise click.UsageError("Choose between --json and --draw.")
    kb = with_goals(load(source, max_facts=max_facts or MAX_FACTS), shown)
    language = language and checked_language(language)
    if document:
        from kbshell.ui.documents import Order

        order, output = Order(document, output, force, kb), None
    fact_tables = relations.fact_tables(kb.model, facts)
    table = locate(tables[0], (".csv", ".xlsx")) if tables else None
    check = partial(check_output, inputs=[table, *lists.values(), *relations.files_read(kb, fact_tables)], force=force)
    if output:
        check(output)
    case = relations.read_fact_tables(kb.model, fact_tables) | read_settings(kb.model, [*settings, *pairs])
    if table:
        from kbshell.sheets.formats import open_source
        from kbshell.sheets.json_file import only_case, shape_of

        file = click.get_current_context().with_resource(open_source(table))
        shape, needs_one = shape_of(file), bool(explain or proofs or wishes or drawn or document)
        is_alone = (as_json or reasons) if shape == "object" else as_json and shape == "lines" and file.name == "-"
        may_be_one = needs_one or (is_alone and not (output or details))
        if (own := only_case(file) if shape and may_be_one and not lists else None) is not None:
            case = _with_settings(kb, own, case, file.name)
        elif needs_one:
            raise click.UsageError("--explain, --how, --why-not, --draw and --document are for one case, not a table.")
        else:
            from kbshell.api.list_files import ListFiles
            from kbshell.ui.table_run import Job, run_table_file

            reasons_in = (language or kb.engine.language) if reasons else None
            things = ListFiles(kb.model, table, sheet, lists, key)
            raise SystemExit(
                run_table_file(file, Job(kb, things, output, as_json, details, case, steps, reasons_in, check))
            )
    from kbshell.ui.results import explanation_text, result_lines

    written = relations.relations_to_write(kb, output) if output else []
    result = (
        relations.draw(kb, case, drawn, steps, bool(table)) if drawn else kb.run(case, steps, ignore_extra=bool(table))
    )
    if output:
        relations.write_relations(result, written, output)
        remember_output(output)
    if document:
        order.write(result, language=language)
    plain = [result.reasons(language=language)] if reasons else []
    plain += [result.reasons_against(*read_wish(kb, wish), language) for wish in wishes if reasons]
    how = [result.how()] if explain else []
    proved = {text: result.how(text if names_fact(kb, text) else read_name(kb.model, text)) for text in proofs}
    why_not = {wish: result.why_not(*read_wish(kb, wish)) for wish in wishes}
    if as_json:
        data = result.to_json() | ({"how": how[0].to_json()} if how else {})
        data |= {"reasons": list(plain[0].sentences)} if reasons else {}
        for heading, asked in (("proofs", proved), ("why_not", why_not)):
            data |= {heading: {text: each.to_json() for text, each in asked.items()}} if asked else {}
        say_json(data)
    else:
        elsewhere = [
            relation.name for relation in (*written, *([relations.declared(kb.model, drawn)] if drawn else []))
        ]
        names = [read_name(kb.model, text) for text in shown]
        paragraphs = [
            str(plain[0]) if reasons else "\n".join(result_lines(result, elsewhere, names)),
            *("\n".join(against.sentences) for against in plain[1:]),
            *map(explanation_text, (*how, *proved.values(), *(() if reasons else why_not.values()))),
        ]
        if any(paragraphs):
            say("\n\n".join(filter(None, paragraphs)))
    if result.conflicts or result.problems:
        raise SystemExit(FINDINGS)


def _with_settings(
    kb: "KnowledgeBase", own: dict[str, object], settings: dict[str, object], file: str
) -> dict[str, object]:
    """A file's case may have keys that name nothing, as a table has such columns. `--set` may not."""
    from kbshell.engine.answers import NoSuchInput
    from kbshell.ui.settings import with_doubts

    list(kb.engine.cells(settings, False))
    try:
        if kb.engine.nested_size(own) is None:
            list(kb.engine.cells(own, False))
    except NoSuchInput as error:
        note(f"{file}: only inputs are read, and {error}")
    return with_doubts(own) | settings
