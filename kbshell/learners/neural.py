"""Trains a small network, then learns rules that imitate it on the rows and on made-up cases near them."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from kbshell.learners.dataset import Dataset, Feature, Floats, Indices
from kbshell.learners.methods import Options, Reporter, method_named
from kbshell.learners.nearby import with_nearby_cases
from kbshell.learners.rules import RuleList, predict, without_idle_rules

_HIDDEN_UNITS = 32
_MOST_ROWS = 20_000
_MOST_MADE_UP = 4000
_MADE_UP_FOR_A_ROW = 4
_MOST_VALUES = 100


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    random = np.random.default_rng(options.seed)
    notes = []
    if len(data) > _MOST_ROWS:
        notes.append(f"The network was trained on a sample of {_MOST_ROWS:,} rows.")
        data = data.subset(np.sort(random.choice(len(data), _MOST_ROWS, replace=False)))
    if np.count_nonzero(data.class_counts()) < 2:
        return RuleList((), data.majority())
    reporter.progress(0, None)
    network = _train(data, options.seed, reporter)

    made_up = min(_MADE_UP_FOR_A_ROW * len(data), _MOST_MADE_UP)
    lessons = with_nearby_cases(data, made_up, random)
    lessons = replace(lessons, target=replace(lessons.target, data=network(lessons).astype(data.labels.dtype)))
    reporter.step(f"The network classifies the {len(data):,} rows and {made_up:,} made-up cases. Rules imitate it.")
    imitation = without_idle_rules(method_named("auto").load()(lessons, options, reporter), data)

    fresh = with_nearby_cases(data, _MOST_MADE_UP, random)
    answers = network(fresh)
    agree = predict(imitation, fresh) == answers
    notes.append(
        f"The network is right on {np.mean(answers[: len(data)] == data.labels):.1%} of its rows. The rules agree with "
        f"it on {agree[: len(data)].mean():.1%} of them, and on {agree[len(data) :].mean():.1%} of new made-up cases."
    )
    return replace(imitation, notes=tuple(notes))


def _train(data: Dataset, seed: int, reporter: Reporter) -> Callable[[Dataset], Indices]:
    encoders = [_encoder(feature) for feature in data.features]

    def inputs(cases: Dataset) -> Floats:
        return np.column_stack([encode(feature) for encode, feature in zip(encoders, cases.features, strict=True)])

    network = MLPClassifier((_HIDDEN_UNITS,), solver="lbfgs", alpha=_decay(data), max_iter=200, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(inputs(data), data.labels)
    reporter.step(
        f"A network of {network.n_features_in_} inputs, {_HIDDEN_UNITS} hidden units and {network.n_outputs_} outputs "
        f"reached a loss of {network.loss_:.4f} in {network.n_iter_} rounds."
    )
    return lambda cases: np.asarray(network.predict(inputs(cases)), np.intp)


def _decay(data: Dataset) -> float:
    """The price on large weights, which must not drown out the evidence of a handful of rows."""
    return min(3.0, len(data) / 100)


def _encoder(feature: Feature) -> Callable[[Feature], Floats]:
    """A number becomes its standard score and a mark of being known; a symbol, one input for each common value."""
    known = feature.data[feature.known]
    if not feature.numeric:
        common = np.argsort(-np.bincount(known, minlength=1), kind="stable")[:_MOST_VALUES]
        return lambda cases: (cases.data[:, None] == common).astype(np.float64)
    mean, deviation = (known.mean(), known.std() or 1.0) if len(known) else (0.0, 1.0)
    return lambda cases: np.column_stack((np.nan_to_num((cases.data - mean) / deviation), cases.known))
