"""What a run of tests shows beyond passing and failing: why, which rules it reached, and its JUnit form."""

from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from kbshell import model as m
from kbshell.authoring.rows import listed, serves_a_list, written_rules
from kbshell.authoring.testing import Outcome
from kbshell.core import ir
from kbshell.core.types import plain
from kbshell.diagnostics import xml_printable
from kbshell.engine.explain.steps import Explanation
from kbshell.engine.result import Result
from kbshell.values import BadValue, read_values

_MOST_LINES = 40
_MOST_RULES_NAMED = 50


def failure_text(outcome: Outcome) -> str:
    """What was expected and found, then why."""
    checks = map(outcome.result.engine.plan.expectation, outcome.test.expectations)
    reasons = dict.fromkeys(str(reason) for check in checks for reason in _reasons(check, outcome.result))
    lines = [f"    {line}" for reason in reasons for line in reason.splitlines()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"    ... and {len(lines) - _MOST_LINES:,} more lines"]
    return "\n".join([*map(str, outcome.failures), *lines])


def rules_reached(model: m.Model, outcome: Outcome) -> set[str]:
    """Those that fire. A row must also not be outranked within its table, or the last would always be reached."""
    plan, reached = outcome.result.engine.plan, set()
    for slot, firings in outcome.result.record.firings.items():
        best: dict[str, int] = {}
        firings = [] if serves_a_list(plan.model, plan.decisions[slot].slot.name) else firings
        for rule in (firing.clause.rule for firing in firings if firing.certainty):
            row = rule.row
            # Only a `min` or `max` table with formulas has a rule of its own name.
            if not row or row.table in model.rule or best.setdefault(row.table, row.precedence) == row.precedence:
                reached.add(rule.name if rule.name in model.rule else rule.name.rpartition(" for ")[0])
    return reached


def coverage(model: m.Model, reached: set[str]) -> tuple[str, str]:
    """How many rules and rows were reached, and which were not. Either is empty if there are none."""
    rules = written_rules(model)
    unreached = [rule for rule in rules if rule.name not in reached]
    kinds = " and ".join(sorted({"rows" if rule.row else "rules" for rule in rules}, reverse=True))
    count = f"{len(rules) - len(unreached):,} of {len(rules):,} {kinds} reached" if rules else ""
    return count, listed(unreached, _MOST_RULES_NAMED)


def junit(suites: Iterable[tuple[str, list[tuple[str, str]]]]) -> str:
    """For each base, its tests' names and failure texts, which are empty for a pass."""
    root = ElementTree.Element("testsuites")
    for base, tests in suites:
        counts = {"tests": str(len(tests)), "failures": str(sum(bool(failure) for _, failure in tests)), "errors": "0"}
        suite = ElementTree.SubElement(root, "testsuite", counts, name=base)
        for name, failure in tests:
            case = ElementTree.SubElement(suite, "testcase", classname=base, name=name)
            if failure:
                ElementTree.SubElement(case, "failure", message=failure.partition("\n")[0]).text = failure
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + xml_printable(text) + "\n"


def _reasons(check: ir.Condition, result: Result) -> Iterator[Explanation]:
    """A why-not for each wanted value that is lacking; for any other part that failed, how its attributes came out."""
    decisions = result.engine.plan.decisions
    for part in (part for part in ir.conjuncts(check) if result.explainer.truth(part) <= 0):
        if isinstance(part, ir.Test) and part.wanted is not None and len(part.wanted) == 1:
            (name, member), value = decisions[part.reads[0]].slot, plain(min(part.wanted))
            if value is True if member else _is_allowed(result, name, value):
                yield result.why_not(name, [member] if member else value)
                continue
        yield from map(result.how, dict.fromkeys(decisions[slot].slot.name for slot in part.reads))


def _is_allowed(result: Result, name: str, value: m.Scalar) -> bool:
    (read,) = read_values(result.engine.plan.model.attribute[name], [value])
    return read is not None and not isinstance(read, BadValue)
