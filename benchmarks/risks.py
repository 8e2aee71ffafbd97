"""Scorecards, balanced rules and amounts, beside FasterRisk, STreeD, boosting and FIGS.

python -m benchmarks.risks FOLDER [--sets NAME ...] [--only kbshell|peers]

FOLDER holds NAME-train.csv.gz and NAME-test.csv.gz for each set, with the target last. A target of two values is a
risk, and any other an amount. No learner is tuned, and none sees a column headed id or ...ID.

FasterRisk pins old libraries, so install it with `pip install --no-deps fasterrisk`.
"""

import argparse
import inspect
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import kbshell
from benchmarks.accuracy import conditions
from benchmarks.measure import print_table, timed
from kbshell import model as m

QUANTILES = np.linspace(0, 1, 21)[1:-1]
HEADINGS = ("AUC", "Log loss", "Balanced accuracy", "R²", "Conditions", "CPU seconds")


def ours(training, y, test, **options):
    estimator = (kbshell.RuleClassifier if y.dtype == bool else kbshell.RuleRegressor)(**options)
    seconds, _ = timed(partial(estimator.fit, training, y))
    model = estimator.kb_.model
    # A sum's size is that of its items, and an amount for each unit of a column counts as a condition too.
    if items := tuple(rule for rule in model.rules if isinstance(rule.conclusions[0], m.Add)):
        size = conditions(m.Model(rules=items))
        size += sum(not isinstance(rule.conclusions[0].expression, m.Constant) for rule in items)
    else:
        size = conditions(model)
    chances = estimator.predict_proba(test)[:, 1] if y.dtype == bool else None
    return estimator.predict(test), chances, size, seconds


def binary(training, test):
    """A column for each value, for each of 19 quantiles of a number, and for its gaps."""
    both, columns = pd.concat((training, test)), []
    for name, cells in training.items():
        if cells.dtype.kind in "iuf":
            columns += [both[name] <= cut for cut in np.unique(cells.quantile(QUANTILES, interpolation="lower"))]
            columns.append(both[name].isna())
        else:
            columns += [both[name] == value for value in cells.dropna().unique()]
    table = np.column_stack(columns).astype(int)
    table = table[:, table[: len(training)].std(axis=0) > 0]
    return table[: len(training)], table[len(training) :]


def one_hot(training, test):
    both = pd.get_dummies(pd.concat((training, test)), dtype=float)
    return both.iloc[: len(training)].to_numpy(float), both.iloc[len(training) :].to_numpy(float)


def faster_risk(training, y, test):
    from fasterrisk import fasterrisk, rounding, sparseBeamSearch

    # It calls a method that numpy has since renamed.
    for module in (rounding, sparseBeamSearch, fasterrisk):
        exec(inspect.getsource(module).replace(".tostring()", ".tobytes()"), vars(module))
    rows, unseen = (table.astype(float) for table in binary(training, test))
    optimizer = fasterrisk.RiskScoreOptimizer(rows, np.where(y, 1.0, -1.0), k=10)
    seconds, _ = timed(optimizer.optimize)
    multiplier, intercept, points = optimizer.get_models(0)
    chances = 1 / (1 + np.exp(-(intercept + unseen @ points) / multiplier))
    return chances > 0.5, chances, np.count_nonzero(points), seconds


def streed(training, y, test):
    from pystreed import STreeDClassifier

    rows, unseen = binary(training, test)
    tree = STreeDClassifier("balanced-accuracy", max_depth=3, max_num_nodes=7)
    seconds, _ = timed(partial(tree.fit, rows, y.to_numpy(int)))
    return tree.predict(unseen) == 1, None, tree.get_n_leaves() - 1, seconds


def boosting(training, y, test):
    rows, unseen = one_hot(training, test)
    booster = HistGradientBoostingClassifier if y.dtype == bool else HistGradientBoostingRegressor
    model = booster(early_stopping=True, random_state=0)
    seconds, _ = timed(partial(model.fit, rows, y))
    return model.predict(unseen), model.predict_proba(unseen)[:, 1] if y.dtype == bool else None, np.nan, seconds


def figs(training, y, test):
    from imodels import FIGSRegressor

    rows, unseen = map(np.nan_to_num, one_hot(training, test))
    model = FIGSRegressor(max_rules=10)
    seconds, _ = timed(partial(model.fit, rows, y.to_numpy()))
    return model.predict(unseen), None, model.complexity_, seconds


FOR_RISKS = {
    "scorecard, 10": partial(ours, method="scorecard"),
    "scorecard, 25": partial(ours, method="scorecard", max_conditions=25),
    "auto": ours,
    "auto, balanced": partial(ours, balance=True),
    "auto, balanced, 7": partial(ours, balance=True, max_conditions=7),
    "bayes": partial(ours, method="bayes"),
    "FasterRisk, 10": faster_risk,
    "STreeD, balanced, 7": streed,
    "boosting": boosting,
}
FOR_AMOUNTS = {"auto": ours, "FIGS, 10": figs, "boosting": boosting}


def measures(truth, verdicts, chances, size, seconds):
    if truth.dtype != bool:
        return np.nan, np.nan, np.nan, metrics.r2_score(truth, verdicts), size, seconds
    by_chance = (metrics.roc_auc_score, metrics.log_loss)
    figures = [np.nan if chances is None else measure(truth, chances) for measure in by_chance]
    return *figures, metrics.balanced_accuracy_score(truth, verdicts), np.nan, size, seconds


def results(folder, name, only):
    training, test = (pd.read_csv(folder / f"{name}-{part}.csv.gz") for part in ("train", "test"))
    training, test = (table.drop(columns=table.filter(regex="^id$|ID$").columns) for table in (training, test))
    y, truth = (table.pop(table.columns[-1]) for table in (training, test))
    if y.nunique() == 2:
        y, truth = (column == y.value_counts().idxmin() for column in (y, truth))
    for title, learner in (FOR_RISKS if y.dtype == bool else FOR_AMOUNTS).items():
        if only in (None, "kbshell" if getattr(learner, "func", learner) is ours else "peers"):
            yield title, *measures(truth, *learner(training, y, test))


def shown(row):
    title, *figures, size, seconds = row
    texts = (*(f"{figure:.4f}" for figure in figures), f"{size:.3g}", f"{seconds:.3g}")
    return title, *(text.replace("nan", "") for text in texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="only these sets")
    parser.add_argument("--only", choices=("kbshell", "peers"))
    arguments = parser.parse_args()
    found = sorted(path.name.removesuffix("-train.csv.gz") for path in arguments.folder.glob("*-train.csv.gz"))
    rows = []
    for name in arguments.sets or found:
        own = list(results(arguments.folder, name, arguments.only))
        print_table(name, ("Learner", *HEADINGS), map(shown, own))
        rows += own
    table = pd.DataFrame(rows, columns=("Learner", *HEADINGS))
    means = table[table["R²"].isna()].groupby("Learner", sort=False).mean()
    print_table("Means over the risks", ("Learner", *HEADINGS), map(shown, means.itertuples()))


if __name__ == "__main__":
    main()
