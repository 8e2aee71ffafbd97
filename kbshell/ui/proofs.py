"""What `verify` and `diff` share: their options, and how findings are printed."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from kbshell.ui.output import say
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.authoring.proving.findings import Finding


def proof_options(command: Callable[..., None]) -> Callable[..., Any]:
    options = (
        click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON."),
        click.option("--unknowns", is_flag=True, help="Also cover the cases in which some answers are not known."),
        click.option(
            "--timeout",
            "seconds",
            type=click.FloatRange(0, 1e6, min_open=True),
            default=10,
            show_default=True,
            help="Seconds that the solver may spend on any one question.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


def scope(unknowns: bool) -> str:
    return "in every case, with or without unknown answers" if unknowns else "in every fully answered case"


def say_findings(findings: Sequence["Finding"]) -> None:
    for finding in findings:
        say(f"{f'{finding.place}: ' if finding.place else ''}{finding.kind}: {finding.message}")
        if finding.case is not None and finding.telling:
            case = (finding.old_case or {}) | finding.case
            given = [f"{name} = {show_value(case[name])}" for name in finding.telling if name in case]
            say(f"    when {'; '.join(given) or 'nothing is answered'}")
