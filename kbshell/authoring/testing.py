"""Running a base's test blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kbshell import model as m
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.types import plain
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.engine.answers import relational
from kbshell.engine.explain.wording import truth_word
from kbshell.engine.reference.state import Answers
from kbshell.engine.result import Result
from kbshell.language.writer import write_condition, write_expression, write_name
from kbshell.values import show_value


@dataclass(frozen=True)
class Outcome:
    """The expectations of its `test` are those of the plan that the result was run on."""

    test: m.TestBlock
    result: Result
    failures: tuple[Diagnostic, ...]


def run_tests(kb: KnowledgeBase) -> list[Outcome]:
    return [run_test(kb, test) for test in kb.model.tests]


def run_test(kb: KnowledgeBase, test: m.TestBlock) -> Outcome:
    engine = kb.engine
    answers: Answers = {}
    emptied = [given.attribute for given in test.given if given.attribute in kb.model.relation]
    for name in dict.fromkeys((*emptied, *(fact.relation for fact in test.rows))):
        rows = [fact.row for fact in test.rows if fact.relation == name]
        answers |= relational(engine.evaluator).given.answer(kb.model.relation[name], rows)
    try:
        result, expectations = engine.run_test(test, answers)
    except KBError as error:
        raise KBError(replace(each, place=each.place or test.place) for each in error.diagnostics) from None
    failures = [
        Diagnostic(f"expected {write_condition(check.condition)}, but {_found(node, result)}", check.place)
        for check in expectations
        if result.explainer.truth(node := result.engine.plan.expectation(check)) <= 0
    ]
    failures += [Diagnostic(message, test.place) for message in _surprises(test, result)]
    return Outcome(replace(test, expectations=expectations), result, tuple(failures))


def _found(condition: ir.Condition, result: Result) -> str:
    """The values that a failed expectation read."""
    compiler, decisions, found = result.engine.evaluator.compiler, result.engine.plan.decisions, []
    for node in ir.walk(condition):
        if isinstance(node, ir.Read | ir.Status):
            name = decisions[node.slot].slot.name
            found.append((name if decisions[node.slot].step_of else write_name(name), result[name]))
        elif isinstance(node, ir.Probability | ir.Certainty | ir.Aggregate):
            try:
                value = plain(compiler.expression(node)(result.record))
            except Fault:
                value = None
            found.append((write_expression(node.origin), value))
    said = [f"{name} is unknown" if value is None else f"{name} = {show_value(value)}" for name, value in found]
    said += [
        f"{write_condition(node.written)} is {truth_word(result.explainer.truth(node) * (-1 if node.negated else 1))}"
        for node in ir.walk(condition, into_aggregates=False)
        if isinstance(node, ir.Pattern) and not node.variables
    ]
    return ", ".join(dict.fromkeys(said)) or "it is not so"


def _surprises(test: m.TestBlock, result: Result) -> Iterator[str]:
    yield from (f"unexpected {c}" for c in result.conflicts if c.attribute not in test.conflicts)
    # A rule about things is named with the thing, as in `amounts for lines[2]`.
    names = {p: {p.rule, p.rule.rpartition(" for ")[0]} for p in result.problems}
    yield from (f"unexpected {p}" for p in result.problems if names[p].isdisjoint(test.problems))
    contested, faulty = {c.attribute for c in result.conflicts}, set[str]().union(*names.values())
    yield from (f"expected a conflict on {name}, but there is none" for name in test.conflicts if name not in contested)
    yield from (f"expected a problem in {name}, but there is none" for name in test.problems if name not in faulty)
