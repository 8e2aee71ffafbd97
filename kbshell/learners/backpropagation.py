"""A network small enough to read, trained by plain gradient descent so that its weights can be watched."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from kbshell.diagnostics import KBError
from kbshell.learners.dataset import Dataset, Feature, Floats

_MOST_ROWS = 1000
_MOST_UNITS = 24
_FASTEST_RATE = 10


@dataclass(frozen=True)
class Layer:
    """`weights` has a row for each source and then one for the bias, and a column for each unit."""

    sources: list[str]
    units: list[str]
    weights: Floats


@dataclass(frozen=True)
class Snapshot:
    rounds: int
    loss: float
    right: int
    layers: list[Layer]


def train(data: Dataset, hidden: int, rate: float, rounds: int, seed: int) -> Iterator[Snapshot]:
    """The network after 1, 10, 100 rounds and so on, and after the last. A round is one step, on all the rows."""
    if not 0 < rate <= _FASTEST_RATE:
        raise KBError(f"the rate is a number above 0 and up to {_FASTEST_RATE}")
    named = [each for feature in data.features for each in _inputs(feature)]
    classes = [f"{data.target.name} = {data.classes[label]}" for label in np.unique(data.labels)]
    if len(classes) < 2 or not named:
        raise KBError("a network needs two classes or more, and a column that differs from row to row")
    if len(data) > _MOST_ROWS or max(len(named), len(classes)) > _MOST_UNITS:
        raise KBError(
            f"a network to watch has at most {_MOST_ROWS:,} rows, {_MOST_UNITS} inputs and {_MOST_UNITS} classes, "
            f"not {len(data):,}, {len(named):,} and {len(classes):,}; 'kbshell learn --method neural' takes more"
        )
    inputs = np.column_stack([values for _, values in named])
    names = [[name for name, _ in named], [f"h{n + 1}" for n in range(hidden)], classes[len(classes) == 2 :]]
    tiers = [tier for tier in names if tier]
    network = MLPClassifier(
        (hidden,) if hidden else (), "tanh", solver="sgd", alpha=0, batch_size=len(data), learning_rate_init=rate,
        momentum=0, shuffle=False, warm_start=True, n_iter_no_change=rounds, random_state=seed,
    )  # fmt: skip
    done = 0
    while done < rounds:
        network.max_iter = min(rounds, max(1, 10 * done)) - done
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.fit(inputs, data.labels)
        done += network.max_iter
        weights = map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))
        right = int(np.sum(network.predict(inputs) == data.labels))
        yield Snapshot(done, network.loss_, right, list(map(Layer, tiers, tiers[1:], weights)))


def _inputs(feature: Feature) -> list[tuple[str, Floats]]:
    """Each runs from -1 to 1, and is 0 where the value is unknown. Of two values, only the second needs an input."""
    seen = np.unique(feature.data[feature.known])
    if len(seen) < 2:
        return []
    if feature.numeric:
        return [(feature.title, np.nan_to_num(2 * (feature.data - seen[0]) / (seen[-1] - seen[0]) - 1))]
    return [
        (f"{feature.title} = {feature.values[code]}", np.where(feature.data == code, 1.0, -1.0) * feature.known)
        for code in seen[int(len(seen) == 2) :]
    ]
