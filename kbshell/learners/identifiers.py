"""Tells the columns that only name or count the rows. Rules about them would fit the table and nothing else."""

import re

import numpy as np

from kbshell.learners.dataset import Feature, Floats, Indices
from kbshell.model import Kind
from kbshell.values.names import fold_name

_HEADING = re.compile(
    r"(?:.* )?(?:id|uuid|no\.|№|#)|(?:№|#|id |номер |mã ).*|no|nr\.?|row|index|unnamed: 0|serial|stt|п/п|номер|ид"
    r"|name|имя|фио|фамилия|название|tên|họ tên|họ và tên"
)
# What is measured may well run 1, 2, 3 down a table.
_QUANTITY = re.compile(
    r"(?:.*\W)?(?:x\d*|age|years?|months?|hours?|minutes?|time|temp|temperature|size|length|height|weight|distance"
    r"|speed|price|cost|amount|income|salary|score|level|dose|quantity|value"
    r"|возраст|год|стаж|часы|время|температура|размер|рост|вес|цена|сумма|доход|балл|уровень|количество"
    r"|tuổi|năm|giờ|nhiệt độ|kích thước|chiều cao|cân nặng|giá|thu nhập|điểm|số lượng)(?:\W.*)?"
)
_CAMEL_ID = re.compile(r"[a-z](?:Id|ID)$")
# In fewer rows than these, a real attribute too may well have a different value in each.
_FEWEST_ROWS = 6
_FEWEST_WITH_HEADING = 3
_FEWEST_WITH_NAMESAKES = 20
_REPEATS_EXPECTED = 12


def only_identifies(feature: Feature, places: Indices) -> bool:
    """`places` are those of its rows in the table, from which some may have been left out."""
    if feature.kind is Kind.BOOLEAN or feature.kind.temporal:
        return False
    telling = bool(_HEADING.fullmatch(fold_name(feature.name)) or _CAMEL_ID.search(feature.name))
    rows = int(np.count_nonzero(feature.known))
    if rows < (_FEWEST_WITH_HEADING if telling else _FEWEST_ROWS):
        return False
    if feature.numeric:
        return (telling or not _QUANTITY.fullmatch(fold_name(feature.name))) and _counts(feature, telling, places)
    distinct = len(feature.values)
    # The share of the values that stand only once is the chance that a new case brings a new one.
    lone = np.count_nonzero(np.bincount(feature.data[feature.known]) == 1)
    if distinct == rows or (lone >= _FEWEST_WITH_NAMESAKES and 2 * lone >= rows):
        return True
    return rows >= _FEWEST_WITH_NAMESAKES and distinct >= rows * (0.5 if telling else 0.9)


def _is_serial_with_gaps(numbers: Floats) -> bool:
    """Whether they all differ, though so many measurements in so narrow a range could hardly fail to repeat."""
    steps = np.diff(np.sort(numbers))
    if len(numbers) < _FEWEST_WITH_NAMESAKES or steps.min() != 1:
        return False
    in_order = (np.diff(numbers) > 0).all()
    return bool(len(numbers) / 2 / np.median(steps) > _REPEATS_EXPECTED or (in_order and np.median(steps) <= 3))


def _counts(feature: Feature, telling: bool, places: Indices) -> bool:
    numbers = feature.data[feature.known]
    if (numbers != np.floor(numbers)).any():
        return False
    if telling:
        return len(np.unique(numbers)) >= 0.9 * len(numbers)
    first, offsets = numbers.min(), numbers - places[feature.known]
    if (offsets == offsets[0]).all() and (offsets[0] in (0, 1) or first >= 100):
        return True
    if numbers.max() - first != len(numbers) - 1:
        return _is_serial_with_gaps(numbers)
    # Ages from 18 to 60 are a quantity; tickets from 1001 on are not.
    return (
        len(np.unique(numbers)) == len(numbers) if first in (0, 1) else first >= 100 and (np.diff(numbers) == 1).all()
    )
