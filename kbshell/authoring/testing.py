"""Running a base's test blocks."""

from collections.abc import Iterator
from dataclasses import dataclass

from kbshell import model as m
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.diagnostics import Diagnostic
from kbshell.engine.answers import answers_to
from kbshell.engine.arithmetic import Fault
from kbshell.engine.conditions import has_variables
from kbshell.engine.explain.wording import truth_word
from kbshell.engine.missing import truth_of
from kbshell.engine.result import Result
from kbshell.engine.state import Answers
from kbshell.language.writer import write_condition, write_expression, write_name
from kbshell.values import show_value


@dataclass(frozen=True)
class Outcome:
    test: m.TestBlock
    result: Result
    failures: tuple[Diagnostic, ...]


def run_tests(kb: KnowledgeBase) -> list[Outcome]:
    return [run_test(kb, test) for test in kb.model.tests]


def run_test(kb: KnowledgeBase, test: m.TestBlock) -> Outcome:
    engine = kb.engine
    answers: Answers = {}
    for given in test.given:
        answers |= answers_to(engine.plan, given.attribute, given.value, given.certainty)
    for name in dict.fromkeys(fact.relation for fact in test.rows):
        answers |= engine.plan.relations.answer(name, [fact.row for fact in test.rows if fact.relation == name])
    if test.steps:
        answers = engine.stepper.after(answers, test.steps)
    result = engine.result_of(engine.evaluator.evaluate(answers))
    failures = [
        Diagnostic(f"expected {write_condition(check.condition)}, but {_found(check.condition, result)}", check.place)
        for check in test.expectations
        if truth_of(check.condition, engine.evaluator, result.record) <= 0
    ]
    failures += [Diagnostic(message, test.place) for message in _surprises(test, result)]
    return Outcome(test, result, tuple(failures))


def _found(condition: m.Condition, result: Result) -> str:
    """The values that a failed expectation read."""
    found = []
    for node in m.walk(condition):
        if isinstance(node, m.Probability | m.Certainty | m.Aggregate):
            try:
                value = result.engine.evaluator.compiler.expression(node)(result.record)
            except Fault:
                value = None
            found.append((write_expression(node), value))
        elif isinstance(node, m.Ref | m.Flag | m.Has | m.InGroup | m.IsEmpty | m.IsKnown):
            found.append((write_name(node.attribute), result[node.attribute]))
    said = [f"{name} is unknown" if value is None else f"{name} = {show_value(value)}" for name, value in found]
    said += [
        f"{write_condition(node)} is {truth_word(truth_of(node, result.engine.evaluator, result.record))}"
        for node in m.outside_aggregates(condition)
        if isinstance(node, m.Pattern) and not has_variables(node)
    ]
    return ", ".join(dict.fromkeys(said)) or "it is not so"


def _surprises(test: m.TestBlock, result: Result) -> Iterator[str]:
    yield from (f"unexpected {c}" for c in result.conflicts if c.attribute not in test.conflicts)
    yield from (f"unexpected {p}" for p in result.problems if p.rule not in test.problems)
    contested, faulty = {c.attribute for c in result.conflicts}, {p.rule for p in result.problems}
    yield from (f"expected a conflict on {name}, but there is none" for name in test.conflicts if name not in contested)
    yield from (f"expected a problem in {name}, but there is none" for name in test.problems if name not in faulty)
