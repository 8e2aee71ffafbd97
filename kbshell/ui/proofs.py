"""What `verify` and `diff` share: their options, and how findings are printed."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kbshell.ui.output import note, progress, say
from kbshell.values import show_value

if TYPE_CHECKING:
    from kbshell.authoring.proving.findings import Finding

T = TypeVar("T")


def proof_options(command: Callable[..., None]) -> Callable[..., Any]:
    options = (
        click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON."),
        click.option("--unknowns", is_flag=True, help="Also cover the cases in which some answers are not known."),
        click.option(
            "--length",
            type=click.IntRange(1),
            help="Cover lists of up to so many things.  [default: 3, or less if nested]",
        ),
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


def proved(description: str, prove: Callable[[Callable[[float, float | None], None]], T]) -> T:
    """Runs a proof beside a progress bar. It gets a thread of its own, since the solver's calls swallow Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        try:
            with progress(description) as advance:
                proof = pool.submit(prove, advance)
                # On Windows, only a wait with a limit can be interrupted.
                while not wait([proof], timeout=0.1).done:
                    pass
        except KeyboardInterrupt:
            note("\nAborted!")
            os._exit(1)
    return proof.result()


def scope(unknowns: bool, length: int | None) -> str:
    lists = f" whose lists have at most {length} thing{'s' * (length > 1)}" if length else ""
    return (
        f"in every case{lists}, with or without unknown answers" if unknowns else f"in every fully answered case{lists}"
    )


def findings_as_json(findings: Sequence["Finding"], length: int | None) -> dict[str, Any]:
    return {"findings": [finding.to_json() for finding in findings]} | ({"length": length} if length else {})


def say_findings(findings: Sequence["Finding"], length: int | None) -> None:
    for finding in findings:
        say(f"{f'{finding.place}: ' if finding.place else ''}{finding.kind}: {finding.message}")
        if finding.case is not None and finding.telling:
            case = (finding.old_case or {}) | finding.case
            given = [f"{name} = {show_value(case[name])}" for name in finding.telling if name in case]
            say(f"    when {'; '.join(given) or 'nothing is answered'}")
    if findings and length:
        say(f"Lists were covered up to a length of {length}; --length sets another.")
