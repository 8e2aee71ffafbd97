from pathlib import Path

import click

from kbshell.diagnostics import KBError
from kbshell.ui.output import COULD_NOT_RUN, FINDINGS, note, say


@click.command("test", short_help="Run a base's test blocks.")
@click.argument("sources", metavar="KB...", nargs=-1, required=True)
@click.option("--junit", "junit_path", type=click.Path(path_type=Path), help="Also write the outcome as JUnit XML.")
@click.option("--force", is_flag=True, help="Replace an existing file.")
def command(sources: tuple[str, ...], junit_path: Path | None, force: bool) -> None:
    """Run the test blocks of each KB, explain any failure, and name the rules that fire in no test."""
    from kbshell.authoring.outcomes import junit
    from kbshell.files import write_text
    from kbshell.ui.output_file import check_output, remember_output

    if junit_path:
        check_output(junit_path, [*sources, *(path for source in sources for path in _beside(source))], force)
    suites, status = [], 0
    for source in sources:
        try:
            tests = _run(source)
        except KBError as error:
            note(str(error))
            tests, status = [("loads and runs", str(error))], COULD_NOT_RUN
        suites.append((source, tests))
    if junit_path:
        write_text(junit_path, junit(suites))
        remember_output(junit_path)
    if any(failure for _, tests in suites for _, failure in tests):
        raise SystemExit(status or FINDINGS)


def _beside(source: str) -> list[Path]:
    """The files of rows that a base names. One that does not load is reported when it is run."""
    from kbshell.api.bundled import locate
    from kbshell.api.facts import sources_of
    from kbshell.language.loader import load_model

    try:
        return sources_of(load_model(locate(source)))
    except KBError:
        return []


def _run(source: str) -> list[tuple[str, str]]:
    """Reports on one base, and gives each test's name with the text of its failure, if any."""
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.outcomes import coverage, failure_text, rules_reached
    from kbshell.authoring.testing import run_test

    kb = load(source)
    tests, reached = [], set[str]()
    for test in kb.model.tests:
        outcome = run_test(kb, test)
        reached |= rules_reached(kb.engine.plan.model, outcome)
        tests.append((test.name, failure_text(outcome) if outcome.failures else ""))
        if outcome.failures:
            say(f'FAILED "{test.name}"\n{tests[-1][1]}\n')
    failed = sum(bool(failure) for _, failure in tests)
    count, unreached = coverage(kb.engine.plan.model, reached)
    summary = f"{len(tests) - failed} passed, {failed} failed{count and '; '}{count}" if tests else "no tests"
    say(f"{source}: {summary}")
    if tests and unreached:
        say(f"    not reached: {unreached}")
    return tests
