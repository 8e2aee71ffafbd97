import numpy as np
import pytest

from kbshell.learners.auto.counting import Tally
from kbshell.learners.bitsets import bits_of


@pytest.mark.parametrize(("length", "cuts"), [(1, 3), (130, 3), (70_001, 1), (20_000, 300)])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_counts_are_those_of_the_plain_table(length, cuts, share):
    random = np.random.default_rng(0)
    numbers = np.where(random.random(length) < 0.01, np.nan, random.random(length))
    known, wanted = ~np.isnan(numbers), random.random(length) < share
    edges = np.linspace(0, 1, cuts)
    table = [*(numbers > edge for edge in edges), *(numbers <= edge for edge in edges), ~known, known, known | True]
    tally = Tally(list(map(bits_of, table)), [bits_of(known)] * len(table), length)
    assert tally.count(bits_of(wanted)).tolist() == [np.count_nonzero(passing & wanted) for passing in table]
