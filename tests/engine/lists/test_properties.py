"""Random bases with lists: every route agrees with the naive evaluator, and the order of things does not matter."""

from dataclasses import replace
from unittest.mock import patch

import pandas as pd
from hypothesis import given, settings

import kbshell
from kbshell import Answer, KnowledgeBase
from kbshell import model as m
from kbshell.engine.lists import engine as routes
from kbshell.engine.lists.columnar import frames, pairs
from tests.engine.naive import TooHard
from tests.engine.naive_lists import naive_with_lists
from tests.engine.test_properties import close, randoms
from tests.random_bases import MONOTONE_FEATURES
from tests.random_lists import random_model_with_lists, random_nested_case


def some_cases(model, rng, count):
    doubted = rng.choice((0, 0, 0.4))
    return [random_nested_case(model, rng, rng.choice((0.5, 0.85, 1, 1)), doubted) for _ in range(count)]


def by_columns(kb, case):
    with patch.object(routes, "_ATTEMPTS", ()), patch.object(routes, "_MOST_THINGS_UNROLLED", -1):
        result = kb.run(case)
        return result, result.conflicts, result.problems, result.missing


def roughly(value):
    if isinstance(value, dict):
        return {key: roughly(each) for key, each in value.items()}
    return list(map(roughly, value)) if isinstance(value, list) else close(value)


def check_against_naive(rng):
    model = random_model_with_lists(rng)
    kb = KnowledgeBase(model)
    for case in some_cases(model, rng, 6):
        try:
            naive = naive_with_lists(model, case)
        except TooHard:
            continue
        for result in (kb.run(case), kb.engine.run_for_record(case), by_columns(kb, case)[0]):
            for name, attribute in model.attribute.items():
                for path, known_as in naive.cells(name):
                    value = result[path]
                    value = len(value) if attribute.item and value is not None else value
                    assert value == close(naive.value(known_as)), (path, case, kb.text)
                    if attribute.kind is not m.Kind.MANY and value is not None:
                        assert result.certainty(path) == close(float(naive.known[known_as, None][1])), (
                            path,
                            case,
                            kb.text,
                        )


def check_routes_against_unrolling(rng):
    model = random_model_with_lists(rng)
    kb = KnowledgeBase(model)
    for case in some_cases(model, rng, 8):
        in_full, looped = kb.engine.run_for_record(case), kb.run(case)
        columns, conflicts, problems, missing = by_columns(kb, case)
        for result in (looped, columns):
            for name in model.attribute:
                assert result[name] == roughly(in_full[name]), (name, case, kb.text)
                assert result.certainty(name) == roughly(in_full.certainty(name)), (name, case, kb.text)
                assert result.probabilities(name) == roughly(in_full.probabilities(name)), (name, case, kb.text)
        for found in ((looped.conflicts, looped.problems), (conflicts, problems)):
            assert found == (in_full.conflicts, in_full.problems), (case, kb.text)
        assert bool(missing) >= bool(in_full.missing), (case, kb.text)


def as_cells(case):
    cells = {}
    for name, value in case.items():
        if isinstance(value, Answer):
            value, cells[f"{name} (certainty)"] = value.value, value.certainty
        cells[name] = list(map(as_cells, value)) if isinstance(value, list) else value
    return cells


def check_table_against_run(rng):
    model = random_model_with_lists(rng)
    kb = KnowledgeBase(replace(model, goals=tuple(model.attribute)))
    cases = some_cases(model, rng, 12)
    frame = (
        pd.DataFrame(map(as_cells, cases), dtype=object)
        .reindex(columns=["people"])
        .combine_first(pd.DataFrame(map(as_cells, cases), dtype=object))
    )
    with patch.object(frames, "_THINGS_A_BLOCK", 30), patch.object(pairs, "_PAIRS_AT_ONCE", 7):
        table = kb.run_table(frame, details=True).astype(object)
    for case, row in zip(cases, table.where(table.notna(), None).to_dict("records"), strict=True):
        result, conflicts, problems, missing = by_columns(kb, case)
        assert {name: row[name] for name in model.attribute} == roughly(result.goals), (case, kb.text)
        assert row["problems"] == "; ".join(map(str, (*conflicts, *problems))), (case, kb.text)
        assert row["missing"] == ", ".join(missing), (case, kb.text)


def shuffled(case, rng):
    return {
        name: [shuffled(thing, rng) for thing in rng.sample(value, len(value))] if isinstance(value, list) else value
        for name, value in case.items()
    }


def unordered(value):
    if isinstance(value, dict):
        return sorted((name, unordered(each)) for name, each in value.items())
    if isinstance(value, list | frozenset):
        return sorted(map(repr, map(unordered, value)))
    return f"{value + 0.0:.9g}" if isinstance(value, float) else repr(value)


def check_shuffling(rng):
    model = random_model_with_lists(rng)
    kb = KnowledgeBase(model)
    for case in some_cases(model, rng, 5):
        one, other = kb.run(case), kb.run(shuffled(case, rng))
        for name in model.attribute:
            assert unordered(one[name]) == unordered(other[name]), (name, case, kb.text)


def thinned(case, rng, kept=()):
    """With some answers left out, but no path among the `kept`."""
    return {
        name: [thinned(thing, rng) for thing in value] if isinstance(value, list) else value
        for name, value in case.items()
        if rng.random() < 0.8
    }


def agrees(early, late):
    if isinstance(early, dict):
        return all(agrees(early[name], late[name]) for name in early)
    if isinstance(early, list):
        return len(early) == len(late) and all(map(agrees, early, late))
    return early is None or (early <= late if isinstance(early, frozenset) else early == close(late))


def check_early_decisions(rng):
    model = random_model_with_lists(rng, MONOTONE_FEATURES | {"filled", "pairs"})
    kb, case = KnowledgeBase(model), random_nested_case(model, rng, 1)
    late = kb.run(case)
    for early in (kb.run(thinned(case, rng)) for _ in range(6)):
        assert all(agrees(early[name], late[name]) for name in model.attribute), (case, kb.text)


def cell_at(case, path):
    for step in path.replace("]", "").replace("[", ".").split("."):
        case = case[int(step) - 1] if step.isdigit() else case[step]
    return len(case) if isinstance(case, list) else case


def check_asking(rng):
    model = random_model_with_lists(rng)
    kb, case = KnowledgeBase(model), random_nested_case(model, rng, 1, longest=2)
    asked = kb.run(ask=lambda question: cell_at(case, question.attribute))
    assert asked.goals == roughly(kb.run(case).goals), (case, kb.text)
    assert "term of" not in f"{asked.how()} {asked.reasons()} {kb.run(thinned(case, rng)).reasons()}"


def check_missing(rng):
    model = random_model_with_lists(rng, MONOTONE_FEATURES | {"filled", "pairs"})
    kb, case = KnowledgeBase(model), random_nested_case(model, rng, 1, longest=2)
    whole, part = kb.consult(case).answers, kb.consult(thinned(case, rng)).answers
    for before, missing in ((kb.run(part), kb.run(part).missing), by_columns(kb, part)[::3]):
        others = {path: value for path, value in whole.items() if not path.startswith(missing)}
        assert kb.run(others | part).goals == roughly(before.goals), (part, kb.text)


def check_writing(rng):
    kb = KnowledgeBase(model := random_model_with_lists(rng))
    read = kbshell.parse(kb.text)
    assert read.text == kb.text
    for case in some_cases(model, rng, 2):
        assert read.run(case).goals == roughly(kb.run(case).goals)


@settings(max_examples=40)
@given(randoms)
def test_every_route_agrees_with_the_naive_evaluator(rng):
    check_against_naive(rng)


@settings(max_examples=25)
@given(randoms)
def test_loops_and_columns_agree_with_the_unrolled_plan(rng):
    check_routes_against_unrolling(rng)


@settings(max_examples=25)
@given(randoms)
def test_run_table_agrees_with_run(rng):
    check_table_against_run(rng)


@settings(max_examples=40)
@given(randoms)
def test_shuffling_a_list_changes_only_the_order_of_its_results(rng):
    check_shuffling(rng)


@settings(max_examples=40)
@given(randoms)
def test_what_is_decided_early_stays_so(rng):
    check_early_decisions(rng)


@settings(max_examples=30)
@given(randoms)
def test_asking_comes_to_what_all_the_answers_give(rng):
    check_asking(rng)


@settings(max_examples=30)
@given(randoms)
def test_only_missing_cells_can_decide_a_goal(rng):
    check_missing(rng)


@settings(max_examples=20)
@given(randoms)
def test_a_base_reads_back_from_its_text(rng):
    check_writing(rng)
