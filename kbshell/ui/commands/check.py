from dataclasses import asdict

import click

from kbshell.diagnostics import Diagnostic, KBError
from kbshell.ui.output import COULD_NOT_RUN, FINDINGS, note, say, say_json


@click.command("check", short_help="Report errors and likely mistakes.")
@click.argument("sources", metavar="KB...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--ignore", "ignored", multiple=True, metavar="CODE", help="Leave out the warnings with this code.")
def command(sources: tuple[str, ...], as_json: bool, ignored: tuple[str, ...]) -> None:
    """Report every error in each KB and, if it has none, likely mistakes. A clean base prints nothing."""
    from kbshell.api.bundled import locate
    from kbshell.authoring.checking import check

    findings: list[Diagnostic] = []
    for source in sources:
        try:
            findings += check(locate(source))
        except KBError as error:
            findings += error.diagnostics
    findings = [found for found in dict.fromkeys(findings) if found.severity == "error" or found.code not in ignored]
    if as_json:
        say_json({"findings": list(map(_as_json, findings))})
    else:
        for found in findings:
            (note if found.severity == "error" else say)(str(found))
    if findings:
        raise SystemExit(COULD_NOT_RUN if any(found.severity == "error" for found in findings) else FINDINGS)


def _as_json(found: Diagnostic) -> dict[str, object]:
    place = asdict(found.place) if found.place else {}
    return {"code": found.code or found.severity, "severity": found.severity, "message": found.message, **place}
