"""Random programs against clingo, an engine that shares no code with this one."""

import random
from itertools import product
from unittest.mock import patch

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import kbshell
from kbshell.engine.relations import parts, query
from tests.engine.relations.programs import FLAGS, Program

seeds = st.integers(0, 2**32)


@settings(max_examples=150)
@given(seeds, st.sampled_from(["integer", "number"]))
def test_any_order_of_rules_and_conditions_gives_clingos_model(seed, kind):
    program = Program(seed)
    result = kbshell.parse(program.text(random.Random(seed), kind)).run(program.facts)
    assert result.goals == program.solved()
    assert not result.problems


@settings(max_examples=80)
@given(seeds, st.sampled_from([1, 32]))
def test_the_matcher_alone_gives_clingos_model(seed, most_alternatives):
    program = Program(seed)
    with (
        patch.object(query, "join_of", return_value=None),
        patch.object(parts, "_MOST_ALTERNATIVES", most_alternatives),
    ):
        assert kbshell.parse(program.text()).run(program.facts).goals == program.solved()


@settings(max_examples=80)
@given(seeds)
def test_what_is_said_with_answers_missing_holds_for_any_answers(seed):
    program = Program(seed, flags=True)
    kb = kbshell.parse(program.text())
    worlds = {
        answers: program.solved([flag for flag, answer in zip(FLAGS, answers, strict=True) if answer])
        for answers in product([False, True], repeat=len(FLAGS))
    }
    for answers in product([None, False, True], repeat=len(FLAGS)):
        result = kb.run(program.facts | dict(zip(FLAGS, answers, strict=True)))
        fitting = [worlds[full] for full in worlds if all(a in (None, b) for a, b in zip(answers, full, strict=True))]
        for name, world in product(program.widths, fitting):
            assert result[name] == world[name] if result.certainty(name) else (result[name] or set()) <= world[name]
        assert all(map(result.certainty, program.widths)) == (not result.missing)


@settings(max_examples=20)
@given(seeds)
def test_a_table_gives_what_its_rows_give_alone(seed):
    program = Program(seed, flags=True)
    kb = kbshell.parse(program.text())
    cases = [dict(zip(FLAGS, answers, strict=True)) for answers in product([None, False, True], repeat=len(FLAGS))]
    table = kb.run_table(pd.DataFrame(cases), given=program.facts).drop(columns="problems")
    assert table.to_dict("records") == [kb.run(program.facts | case).goals for case in cases]
