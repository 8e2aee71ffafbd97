from itertools import product

import pytest

from kbshell.learners.classifier_system.holland import Classifier, ClassifierSystem, cross, spell
from kbshell.learners.classifier_system.tasks import taught_class, taught_task, two_step_task
from kbshell.learners.methods import Reporter


@pytest.fixture
def rivals():
    return Classifier("###21#", "A1", 0.6), Classifier("##3##5", "A2", 0.5)


def test_a_bid_is_strength_times_exactness(rivals):
    assert all(rival.matches("143215") for rival in rivals)
    assert [round(rival.bid, 2) for rival in rivals] == [0.40, 0.33]


@pytest.mark.parametrize(("right_class", "strength"), [("A1", 0.64), ("A2", 0.56)])
def test_only_the_highest_bidder_acts_and_is_judged(rivals, right_class, strength):
    system = ClassifierSystem(("A1", "A2"), reversed(rivals))
    assert system.reinforce("143215", right_class) == (right_class == "A1")
    assert [rival.strength for rival in rivals] == pytest.approx([strength, 0.5])


def test_children_take_after_the_parent_with_the_larger_share(rivals):
    assert list(map(str, cross(*rivals, 4))) == ["###2#5 -> A1 at 0.57", "##3#1# -> A2 at 0.53"]
    assert [child.action for child in cross(*rivals, 2)] == ["A2", "A1"]


def test_each_link_pays_its_bid_to_the_one_before():
    first, second = Classifier("0#", "11", 0.4), Classifier("1#", "done", 0.8)
    ClassifierSystem(["done"], [first, second]).reinforce("00", "done")
    assert first.strength == pytest.approx(0.4 - 0.3 + 0.6)
    assert second.strength == pytest.approx(0.2 + 0.1 * 0.8)


def test_a_chain_that_goes_round_gives_no_answer():
    system = ClassifierSystem(["done"], [Classifier("0", "1"), Classifier("1", "0")])
    assert system.answer("0") is None
    assert not system.reinforce("0", "done")


@pytest.mark.parametrize("seed", range(10))
def test_the_brigade_teaches_a_first_step_that_is_never_judged(seed):
    assert two_step_task(trials=0, seed=seed).answer("H0") != "gold"
    system = two_step_task(trials=200, seed=seed)
    left, right = system.classifiers[:2]
    assert system.answer("H0") == "gold"
    assert right.strength > left.strength


def test_the_trace_shows_the_payments():
    steps = []
    two_step_task(trials=1, reporter=Reporter(steps.append))
    assert "L# pays 0.38 to H#" in steps[-1]


def test_the_taught_patterns_are_learned_from_random_messages():
    system = taught_task()
    assert {"1###1#", "2##3##"} <= {spell(c.pattern) for c in system.classifiers if c.action == "A1"}
    assert all(system.answer(message) == taught_class(message) for message in product("12345", repeat=6))


def test_the_trace_tells_where_the_first_classifier_comes_from():
    steps = []
    ClassifierSystem(("A1", "A2"), reporter=Reporter(steps.append)).teach("143215", "A1")
    trace = "\n".join(steps)
    assert trace.startswith("Message 143215\n  No classifier matches. It is A1.")
    assert "Covering makes" in trace
    assert "and itself" in trace
