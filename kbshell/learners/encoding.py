"""From a table to encoded examples."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from kbshell.learners.dataset import Dataset, Feature
from kbshell.model import Kind, Model


def encode(frame: pd.DataFrame, target: str, *, base: Model | None = None, symbols: Collection[str] = ()) -> Dataset:
    """Columns of numbers are numeric, unless they are the target or named in `symbols`."""
    features = {}
    for name in frame.columns:
        column = frame[name].mask(frame[name].isin(["", "?"]))
        numbers = pd.to_numeric(column, errors="coerce")
        textual = name == target or name in symbols or column.dtype in ("category", "bool")
        if not textual and numbers.count() == column.count():
            features[name] = Feature(name, Kind.NUMBER, numbers.to_numpy(np.float64, na_value=np.nan))
            continue
        codes, distinct = pd.factorize(column)
        values = tuple(map(str, distinct))
        groups = tuple(
            (group.name, frozenset(code for code, value in enumerate(values) if value in group.values))
            for group in (base.groups if base else ())
            if group.attribute == name
        )
        features[name] = Feature(name, Kind.CHOICE, codes.astype(np.min_scalar_type(-len(values) - 1)), values, groups)
    classes = features.pop(target)
    return Dataset(tuple(features.values()), classes, np.arange(1, len(frame) + 1)).subset(classes.known)
