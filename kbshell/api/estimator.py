"""The learners as a scikit-learn classifier."""

from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from kbshell.api.learning import Names, learn
from kbshell.learners.cases import conclusions
from kbshell.learners.columns import Case
from kbshell.values import cell_text, is_blank, read_value
from kbshell.values.names import fold


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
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
        keep: Names = (),
        symbols: Names = (),
        case: Case | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.prune = prune
        self.positive = positive
        self.penalty = penalty
        self.fitness = fitness
        self.keep = keep
        self.symbols = symbols
        self.case = case
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        frame = self._frame(X, reset=True)
        target = name if isinstance(name := getattr(y, "name", None), str) and name.strip() else "class"
        while target.casefold() in map(str.casefold, frame.columns):
            target += "_class"
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        self._commonest = counts.argmax()
        options = self.get_params()
        seed = options.pop("random_state") or 0
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        spellings = pd.Index(_spellings(self.classes_))
        frame[target] = pd.Categorical.from_codes(labels, spellings)
        self.kb_ = learn(frame, target, seed=seed, **options)
        attribute = self.kb_.model.attribute[self.kb_.target]
        self._label_of = {read_value(attribute, spelling): label for label, spelling in enumerate(spellings)}
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        verdicts = conclusions(self.kb_.model, self._frame(X, reset=False), [self.kb_.target])[self.kb_.target]
        places, distinct = pd.factorize(verdicts)
        labels = np.array([*map(self._label_of.__getitem__, distinct), self._commonest])
        return np.asarray(self.classes_[labels[places]])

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


def _spellings(classes: NDArray[Any]) -> list[str]:
    """Every label is a class of its own. One that a table would take for a gap, or for another, gets its number too."""
    texts = list(map(cell_text, classes))
    uses = Counter(map(fold, texts))
    return [
        f"{text} (class {label})".strip() if is_blank(text) or uses[fold(text)] > 1 else text
        for label, text in enumerate(texts)
    ]
