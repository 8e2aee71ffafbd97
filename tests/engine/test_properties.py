"""Random bases: every way of running them agrees, and the language's two promises hold."""

from dataclasses import replace
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kbshell import Answer, KnowledgeBase
from kbshell import model as m
from kbshell.core.types import APPROXIMATE
from kbshell.engine import result as routes
from kbshell.engine.reference import shortlist
from tests.engine.naive import Naive, TooHard, public
from tests.random_bases import MONOTONE_FEATURES, random_case, random_model, values_of

randoms = st.randoms(use_true_random=True)


def run(kb, case):
    return kb.run(
        {name: value if certainty == 1 else Answer(value, certainty) for name, (value, certainty) in case.items()}
    )


def close(value):
    """An approximation may be off in its last digits, and an exact number may not."""
    return pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else public(value)


def some_cases(model, rng, count):
    doubted = rng.choice((0, 0.4))
    return [random_case(model, rng, rng.choice((0.4, 0.8, 1)), doubted) for _ in range(count)]


def check_against_naive(rng):
    model = random_model(rng)
    kb = KnowledgeBase(model)
    for case in some_cases(model, rng, 8):
        try:
            result, naive = run(kb, case), Naive(model, case)
        except TooHard:
            continue
        for name, attribute in model.attribute.items():
            assert result[name] == close(naive.value(name)), name
            if attribute.kind is not m.Kind.MANY and result[name] is not None:
                assert result.certainty(name) == close(float(naive.known[name, None][1])), name
            assert result.probabilities(name) == {
                v: close(naive.probability(name, v)) for v in naive.odds.get(name, ())
            }
        assert {conflict.attribute for conflict in result.conflicts} == naive.conflicts
        assert {problem.rule for problem in result.problems} == naive.problems


def check_compiled_against_reference(rng):
    model = random_model(rng)
    kb, cases = KnowledgeBase(model), some_cases(model, rng, 12) + some_cases(model, rng, 12)
    with patch.object(routes, "_CASES_BEFORE_COMPILING", 0):
        for result in [run(kb, case) for case in cases]:
            in_full = kb.engine.run_in_full(result.answers)
            assert result.to_json() == in_full.to_json(), kb.text
            for name in model.attribute:
                assert repr(result[name]) == repr(in_full[name]), kb.text
                assert result.certainty(name) == close(in_full.certainty(name)), kb.text


def check_table_against_run(rng):
    model = random_model(rng)
    if not model.inputs:
        return
    kb = KnowledgeBase(replace(model, goals=tuple(model.attribute)))
    cases = some_cases(model, rng, 30)
    columns = {name: [case.get(name, (None,))[0] for case in cases] for name in model.inputs}
    columns |= {f"{name} (certainty)": [case.get(name, (0, None))[1] for case in cases] for name in model.inputs}
    table = kb.run_table(pd.DataFrame(columns, dtype=object), details=True).astype(object)
    rough = {decision.slot.name for decision in kb.engine.plan.decisions if decision.type is APPROXIMATE}
    for case, row in zip(cases, table.where(table.notna(), None).to_dict("records"), strict=True):
        result = run(kb, case)
        for name in model.attribute:
            assert row[name] == (close(result[name]) if name in rough else result[name]), name
            assert row[f"{name} (certainty)"] == close(result.certainty(name)), name
        assert row["problems"] == "; ".join(map(str, (*result.conflicts, *result.problems)))
        assert row["missing"] == ", ".join(result.missing)


@settings(max_examples=250)
@given(randoms)
def test_run_agrees_with_the_naive_evaluator(rng):
    check_against_naive(rng)


@given(randoms)
def test_shortlisting_rules_changes_nothing(rng):
    with patch.object(shortlist, "_FEW", 0):
        check_against_naive(rng)


@settings(max_examples=300)
@given(randoms)
def test_the_compiled_route_agrees_with_the_reference(rng):
    check_compiled_against_reference(rng)


@settings(max_examples=150)
@given(randoms)
def test_run_table_agrees_with_run(rng):
    check_table_against_run(rng)


@given(randoms)
def test_the_order_of_statements_and_answers_changes_nothing(rng):
    def shuffled(items):
        return tuple(rng.sample(list(items), len(items)))

    def outcome(result):
        values = {name: (result[name], result.certainty(name), result.probabilities(name)) for name in model.attribute}
        return values, result.conflicts, result.problems, set(result.missing)

    model = random_model(rng)
    kinds = ("attributes", "groups", "facts", "rules", "hypotheses")
    kb, other = KnowledgeBase(model), KnowledgeBase(replace(model, **{k: shuffled(getattr(model, k)) for k in kinds}))
    for case in some_cases(model, rng, 5):
        assert outcome(run(other, dict(shuffled(case.items())))) == outcome(run(kb, case))


@given(randoms)
def test_one_more_answer_never_changes_a_conclusion(rng):
    model = random_model(rng, MONOTONE_FEATURES)
    kb, case, drawn = KnowledgeBase(model), {}, {}
    for name in rng.sample(list(model.inputs), len(model.inputs)):
        case[name] = rng.choice(values_of(model.attribute[name]))
        values = kb.run(case).record.values
        assert all(values[slot] == close(value) for slot, value in drawn.items())
        drawn = {slot: value for slot, value in enumerate(values) if value is not None}


@given(randoms)
def test_only_missing_inputs_can_decide_a_goal(rng):
    model = random_model(rng, MONOTONE_FEATURES)
    kb, case = KnowledgeBase(model), random_case(model, rng, 0.4)
    before = run(kb, case)
    others = {name: answer for name, answer in random_case(model, rng, 1).items() if name not in before.missing}
    assert run(kb, others | case).goals == before.goals
