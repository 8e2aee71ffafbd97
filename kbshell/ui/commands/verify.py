import click

from kbshell.diagnostics import KBError
from kbshell.ui.output import FINDINGS, note, say, say_json
from kbshell.ui.proofs import findings_as_json, proof_options, proved, say_findings, scope


@click.command("verify", short_help="Prove a base free of conflicts and gaps, or show one.")
@click.argument("source", metavar="KB")
@proof_options
@click.option("--as-tests", is_flag=True, help="Print each case as a test block that fails until the fault is mended.")
def command(source: str, as_json: bool, unknowns: bool, length: int | None, seconds: float, as_tests: bool) -> None:
    """Look through every possible case for conflicts, gaps, arithmetic faults, and dead or redundant rules."""
    from kbshell.api.knowledge_base import load
    from kbshell.authoring.proving.bounded import length_for
    from kbshell.authoring.proving.verifier import verify
    from kbshell.language.writer import write_statement

    kb = load(source)
    length = length_for([kb.engine.plan], length)
    findings = proved("Verifying", lambda advance: verify(kb.engine.plan, unknowns, seconds, advance, length))
    if not (findings or kb.model.rules or kb.model.tables or kb.model.hypotheses):
        raise KBError(f"{source} has no rules or hypotheses, so there is nothing to prove")
    if as_json:
        say_json(findings_as_json(findings, length))
    elif as_tests:
        for finding in findings:
            if finding.case is None:
                note(f"{finding.kind}: {finding.message}")
            else:
                say("\n" + write_statement(finding.as_test(), model=kb.model).rstrip("\n"))
    elif findings:
        say_findings(findings, length)
    else:
        cases = scope(unknowns, length).replace("every", "any")
        say(f"Proved: no conflict, gap or fault {cases}, and every rule is needed.")
    if findings:
        raise SystemExit(FINDINGS)
