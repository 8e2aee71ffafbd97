from pathlib import Path

import click

from kbshell.ui.output import say


@click.command("graph", short_help="Draw a base, a learned tree or a proof.")
@click.argument("source", metavar="KB")
@click.argument("pairs", metavar="", nargs=-1)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A .svg, .dot, .mmd or .md file.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
@click.option("--of", "subject", metavar="NAME", help="Draw only what bears on this attribute.")
@click.option("--rules", "with_rules", is_flag=True, help="Show each rule in the dependency graph.")
@click.option("--tree", is_flag=True, help="Draw the learned rules as a tree.")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE...", help="Draw the proof of this case.")
def command(
    source: str,
    pairs: tuple[str, ...],
    output: Path | None,
    force: bool,
    subject: str | None,
    with_rules: bool,
    tree: bool,
    settings: tuple[str, ...],
) -> None:
    """Draw what depends on what in KB. Without -o, print it as Mermaid."""
    from kbshell.api.facts import sources_of
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.graphs import formats, views
    from kbshell.files import write_text
    from kbshell.ui.output_file import check_output, remember_output
    from kbshell.ui.settings import read_name, read_settings

    if pairs and not settings:
        raise click.UsageError(f"Got an extra argument, {pairs[0]}.")
    if with_rules + tree + bool(settings) > 1:
        raise click.UsageError("Choose one of --rules, --tree and --set.")
    render = formats.BY_SUFFIX.get(output.suffix.lower()) if output else formats.mermaid
    if render is None:
        raise click.UsageError(f"The output's name must end in one of {', '.join(formats.BY_SUFFIX)}.")
    kb = load(source)
    if output:
        check_output(output, [kb.path, *sources_of(kb.model)], force)
    plan = kb.engine.plan
    name = None if subject is None else read_name(kb.model, subject)
    if settings:
        graph = views.proof_graph(kb.run(read_settings(kb.model, [*settings, *pairs])).how(name))
    else:
        name = name and kb.model.lists.declared(name)
        graph = views.learned_tree(plan, name) if tree else views.dependency_graph(plan, name, with_rules)
    if output is None:
        say(render(graph).rstrip("\n"))
    else:
        write_text(output, render(graph))
        remember_output(output)
