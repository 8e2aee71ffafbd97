"""The measures, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import kbshell


def rows(classes, count=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((count, 3))).add_prefix("x").assign(w=random.random(count))
    blurred = frame["x0"] * frame["x1"] + random.normal(0, 0.15, count)
    return frame.assign(y=np.array(list("abc"))[(blurred * classes).astype(int).clip(0, classes - 1)])


@pytest.mark.parametrize(("method", "classes"), [("scorecard", 2), ("bayes", 2), ("bayes", 3), ("id3", 3)])
def test_the_measures_of_classes(method, classes):
    training, test = rows(classes), rows(classes, seed=1)
    classifier = kbshell.RuleClassifier(method).fit(training.filter(like="x"), training["y"])
    truth, verdicts, chances = (
        test["y"],
        classifier.predict(test.filter(like="x")),
        classifier.predict_proba(test.filter(like="x")),
    )
    score = kbshell.score(classifier.kb_, test, costs={"b": 4}, weight="w")["y"]
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, verdicts, zero_division=0)
    assert {value: share or 0 for value, share in score.precision.items()} == pytest.approx(
        dict(zip("abc", precision, strict=False))
    )
    assert score.recall == pytest.approx(dict(zip("abc", recall, strict=False)))
    assert score.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, verdicts))
    assert score.log_loss == pytest.approx(metrics.log_loss(truth, chances))
    area = metrics.roc_auc_score(truth, chances[:, 1] if classes == 2 else chances, multi_class="ovr")
    assert score.auc == pytest.approx(area)
    stakes = test["w"] * np.where(truth == "b", 4, 1)
    assert score.cost == pytest.approx(metrics.zero_one_loss(truth, verdicts, normalize=False, sample_weight=stakes))
    observed, predicted = calibration_curve(truth == "b", chances[:, 1], n_bins=10, strategy="quantile")
    bins = [(it.predicted, it.observed) for it in score.calibration if it.value == "b"]
    assert np.array(bins) == pytest.approx(np.column_stack((predicted, observed)))


def test_the_size_of_numeric_errors():
    frame = rows(2).assign(y=lambda it: 2 * it["x0"] + 0.02 * it["x1"])
    base = kbshell.parse("attribute x0: number\nattribute y: number\nrule twice\n    then y = 2 * x0")
    score, given = kbshell.score(base, frame, weight="w")["y"], 2 * frame["x0"]
    weighted = (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
    size, square, r2 = (measure(frame["y"], given, sample_weight=frame["w"]) for measure in weighted)
    assert score.errors == pytest.approx((size, square, metrics.max_error(frame["y"], given), r2))
    assert score.rules[0].error == pytest.approx(metrics.mean_absolute_error(frame["y"], given))


def test_a_rules_record_is_its_learned_line_on_the_training_rows():
    frame = rows(3).drop(columns="w")
    frame.loc[::7, "x0"] = np.nan
    kb = kbshell.learn(frame, "y", "ila")
    records = {it.rule: (it.right, it.rows) for it in kbshell.score(kb, frame)["y"].rules}
    assert records == {rule.name: (rule.learned.right, rule.learned.decided) for rule in kb.learned}
