import click

from kbshell.ui.output import FINDINGS, say


@click.command("test", short_help="Run a base's test blocks.")
@click.argument("sources", metavar="KB...", nargs=-1, required=True)
def command(sources: tuple[str, ...]) -> None:
    """Run the test blocks of each KB."""
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.testing import run_tests

    failed_in_all = 0
    for source in sources:
        outcomes = run_tests(load(source))
        failed = [outcome for outcome in outcomes if outcome.failures]
        for outcome in failed:
            say("\n".join([f'FAILED "{outcome.test.name}"', *map(str, outcome.failures)]))
        say(f"{source}: {len(outcomes) - len(failed)} passed, {len(failed)} failed")
        failed_in_all += len(failed)
    if failed_in_all:
        raise SystemExit(FINDINGS)
