"""The learners as scikit-learn's estimators."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from kbshell.api.learning import Names, learn
from kbshell.learners.cases import conclusions
from kbshell.learners.chances import chances
from kbshell.learners.columns import Case
from kbshell.values import cell_text, is_blank, read_value
from kbshell.values.names import fold

Seed = int | np.random.RandomState | None

# scikit-learn expects small whole weights to act just as so many repeats of the row.
_MOST_REPEATS = 10


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _examples(self, X: Any, y: Any) -> tuple[pd.DataFrame, str, NDArray[Any]]:
        """The table, a name for the target that no column has, and its values."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        frame = self._frame(X, reset=True)
        usual = "class" if isinstance(self, ClassifierMixin) else "amount"
        target = name if isinstance(name := getattr(y, "name", None), str) and name.strip() else usual
        check_consistent_length(frame, y := column_or_1d(y, warn=True))
        return frame, _free(target, usual, frame), y

    def _learn(self, frame: pd.DataFrame, target: str, sample_weight: Any, **options: Any) -> None:
        options = self.get_params() | options
        seed = options.pop("random_state", 0) or 0
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        if sample_weight is not None:
            if options["weight"] is not None:
                raise ValueError("give weight or sample_weight, not both")
            check_consistent_length(frame, weights := column_or_1d(sample_weight, dtype=np.float64))
            if np.isin(weights, range(_MOST_REPEATS)).all() and weights.any():
                frame = frame.iloc[np.repeat(np.arange(len(frame)), weights.astype(np.intp))]
            else:
                options["weight"] = _free("sample_weight", "weight", frame)
                frame[options["weight"]] = weights
        self.kb_ = learn(frame, target, seed=seed, **options)

    def _verdicts(self, X: Any) -> "pd.Series[Any]":
        check_is_fitted(self)
        return conclusions(self.kb_.model, self._frame(X, reset=False), [self.kb_.target])[self.kb_.target]

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A DataFrame keeps the types of its columns, which a conversion to one array would lose."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            # Left to itself, numpy would turn a list's numbers and missing values into text beside any word.
            dtype = object if isinstance(X, list) else None
            X = pd.DataFrame(validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False))
        names = getattr(self, "feature_names_in_", [f"x{place}" for place in range(self.n_features_in_)])
        frame: pd.DataFrame = X.set_axis(list(names), axis=1)
        return frame


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """Learns readable rules, and predicts by running them. The parameters are those of `kbshell.learn`.

    Text, categories and missing values need no encoding. After `fit`, `kb_` is the knowledge base. An array's columns
    are called x0, x1 and so on. A row that the rules leave undecided gets the commonest class.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        prune: bool = False,
        positive: object = None,
        penalty: float | None = None,
        fitness: str | None = None,
        balance: bool = False,
        costs: Mapping[Any, float] | None = None,
        weight: str | None = None,
        max_conditions: int | None = None,
        keep: Names = (),
        symbols: Names = (),
        case: Case | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.method = method
        self.prune = prune
        self.positive = positive
        self.penalty = penalty
        self.fitness = fitness
        self.balance = balance
        self.costs = costs
        self.weight = weight
        self.max_conditions = max_conditions
        self.keep = keep
        self.symbols = symbols
        self.case = case
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.method != "scorecard"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target, y = self._examples(X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if self.method == "scorecard" and len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported. A scorecard tells two classes apart.")
        spellings = _spellings(self.classes_)
        spelling_of = dict(zip(self.classes_.tolist(), spellings, strict=True))
        frame[target] = pd.Categorical.from_codes(labels, pd.Index(spellings))
        costs = {spelling_of.get(label, label): cost for label, cost in (self.costs or {}).items()}
        self._learn(frame, target, sample_weight, costs=costs)
        sizes = np.bincount(labels, None if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64))
        self._shares = sizes / sizes.sum()
        attribute = self.kb_.model.attribute[self.kb_.target]
        self._values = [read_value(replace(attribute, values=tuple(spellings)), spelling) for spelling in spellings]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        labels = self._labels(X)
        return np.asarray(self.classes_[np.where(labels < 0, self._shares.argmax(), labels)])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """From a scorecard's table, the hypotheses, or the deciding rule's certainty. Costs do not bend a rule's."""
        check_is_fitted(self)
        found = chances(self.kb_.model, self._frame(X, reset=False), self.kb_.target, self._values, self._shares)
        return np.vstack((np.eye(len(self.classes_)), self._shares))[self._labels(X)] if found is None else found

    def _labels(self, X: Any) -> NDArray[np.intp]:
        places, distinct = pd.factorize(self._verdicts(X))
        return np.array([*map(self._values.index, distinct), -1])[places]


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """Learns an amount as a short sum. A row that the rules leave undecided gets the mean."""

    def __init__(
        self,
        method: str = "auto",
        *,
        weight: str | None = None,
        max_conditions: int | None = None,
        keep: Names = (),
        symbols: Names = (),
        case: Case | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.method = method
        self.weight = weight
        self.max_conditions = max_conditions
        self.keep = keep
        self.symbols = symbols
        self.case = case
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        frame, target, y = self._examples(X, y)
        frame[target] = y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        self._learn(frame, target, sample_weight, numbers=target)
        self._mean = np.average(y, weights=None if sample_weight is None else column_or_1d(sample_weight))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._verdicts(X).to_numpy(np.float64, na_value=self._mean)


def _free(name: str, suffix: str, frame: pd.DataFrame) -> str:
    while name.casefold() in map(str.casefold, frame.columns):
        name += f"_{suffix}"
    return name


def _spellings(classes: NDArray[Any]) -> list[str]:
    """Every label is a class of its own. One that a table would take for a gap, or for another, gets its number too."""
    texts = list(map(cell_text, classes))
    uses = Counter(map(fold, texts))
    return [
        f"{text} (class {label})".strip() if is_blank(text) or uses[fold(text)] > 1 else text
        for label, text in enumerate(texts)
    ]
