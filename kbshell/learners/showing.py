"""Rows and the ends of ranges, as they stand in the tuples of a trace."""

from collections.abc import Iterable
from math import isnan

from kbshell.learners.dataset import MISSING, Dataset, Feature
from kbshell.learners.rules import Threshold
from kbshell.values import show_value


def show_tuple(places: Iterable[str]) -> str:
    return f"({', '.join(places)})"


def show_row(data: Dataset, row: int) -> str:
    return show_tuple(_show_cell(feature, feature.data.item(row)) for feature in data.features)


def show_bound(test: Threshold, feature: Feature) -> str:
    return f"{'>' if test.above else '<='} {show_value(feature.scalar(test.value))}"


def _show_cell(feature: Feature, encoded: float) -> str:
    unknown = isnan(encoded) if feature.numeric else encoded == MISSING
    return "?" if unknown else show_value(feature.scalar(encoded))
