import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from kbshell import RuleClassifier, RuleRegressor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [RuleClassifier("id3", prune=True), RuleRegressor()])
def test_it_passes_scikit_learns_checks(estimator):
    outcomes = check_estimator(estimator, on_fail=None)
    assert [outcome["check_name"] for outcome in outcomes if outcome["status"] == "failed"] == []
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_text_and_gaps_need_no_encoding_and_classes_keep_their_type():
    cases = pd.DataFrame({"class": ["red", "blue", None] * 4, "size": [1.5, np.nan, 2, 7] * 3})
    grades = np.array([10, 2, 7] * 4)
    search = GridSearchCV(RuleClassifier(), {"method": ["id3", "bayes"]}, cv=2).fit(cases, grades)
    assert search.predict(cases).tolist() == grades.tolist()
    assert "if class = red" in search.best_estimator_.kb_.text


def test_a_list_keeps_its_numbers_beside_words():
    classifier = RuleClassifier("id3").fit([["a", 1.0], ["a", 9.0], ["b", np.nan]], [True, False, True])
    assert classifier.predict([["a", 8.0]]).tolist() == [False]


def test_an_undecided_row_gets_the_commonest_class():
    cases = pd.DataFrame({"size": ["big", "big", "small"], "colour": ["red", "blue", "red"]})
    classifier = RuleClassifier("candidate-elimination").fit(cases, ["no", "no", "yes"])
    unsure = pd.DataFrame({"size": ["small"], "colour": ["blue"]})
    assert classifier.kb_.run_table(unsure)["class"].isna().all()
    assert classifier.predict(unsure).tolist() == ["no"]


@pytest.mark.parametrize("labels", [("?", "b"), ("", "b"), ("Cat", "cat"), ("A", "a"), ("a", "a ")])
def test_every_label_is_a_class_however_it_is_spelt(labels):
    cases = pd.DataFrame({"colour": ["red", "blue"] * 2})
    assert RuleClassifier("id3").fit(cases, labels * 2).predict(cases).tolist() == [*labels * 2]


@pytest.mark.parametrize("state", [None, np.int64(2**31), np.random.RandomState(0)])
def test_it_takes_any_random_state_that_scikit_learn_does(state):
    classifier = RuleClassifier("classifier-system", random_state=state).fit([["a"], ["b"]] * 9, [0, 1] * 9)
    assert classifier.predict([["b"], ["a"]]).tolist() == [1, 0]


@pytest.mark.parametrize("method", ["auto", "scorecard", "bayes", "id3"])
def test_probabilities_follow_the_classes_and_the_weights(method):
    cases, labels = pd.DataFrame({"colour": ["red", "blue"] * 500}), np.array([7, 2] * 300 + [2, 2] * 180 + [7, 7] * 20)
    plain = RuleClassifier(method).fit(cases, labels)
    assert plain.predict_proba(cases[:2]) == pytest.approx(np.array([[0.36, 0.64], [0.96, 0.04]]), abs=0.02)
    weighted = RuleClassifier(method).fit(cases, labels, sample_weight=np.where(labels == 7, 3, 1))
    assert weighted.predict_proba(cases[:1])[0, 1] == pytest.approx(0.84, abs=0.02)
    assert RuleClassifier(method, costs={2: 3}).fit(cases, labels).predict(cases[:1]).tolist() == [2]
