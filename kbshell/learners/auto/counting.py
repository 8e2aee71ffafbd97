"""How many of some rows pass each test: the step on which the search spends most of its time."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kbshell.learners.dataset import Floats, Indices

Words = NDArray[np.uint64]

# A block of so many words stays in the processor's cache between the passes over it.
_BLOCK_WORDS = 1 << 15
# The bits of so many words still fit a 16-bit sum.
_MOST_SUMMED = 1023
# Where the wanted rows lie thinner than so many to a word, it is quicker to fetch each than to mask whole words.
_THIN = 6
_MOST_IN_BYTE = 255


class Tally:
    """`passes` holds each test's rows, and `known` the rows where its column has a value, as bitsets.

    Most tests have an opposite, as `x <= 3` has `x > 3`. Only one of the two is counted, and the other has the rest of
    the known rows.
    """

    def __init__(self, passes: list[int], known: list[int], length: int) -> None:
        place_of = {0: 0}
        terms = []
        for rows, whole in zip(passes, known, strict=True):
            is_rest = not rows & ~whole and whole ^ rows in place_of
            pair = (whole, whole ^ rows) if is_rest else (rows, 0)
            terms.append([place_of.setdefault(term, len(place_of)) for term in pair])
        self._added, self._taken = np.array(terms).T.copy()
        self._words = np.stack([_words(rows, (length + 63) // 64) for rows in place_of], axis=1)
        self._step = min(max(_BLOCK_WORDS // len(place_of), 1), _MOST_SUMMED)

    def count(self, rows: int) -> Floats:
        wanted = _words(rows, len(self._words))
        used = wanted.nonzero()[0]
        thin = len(used) * 2 > self._step and rows.bit_count() < _THIN * len(used)
        counts = self._row_by_row(wanted) if thin else self._word_by_word(wanted, used)
        return counts[self._added] - counts[self._taken]

    def sums(self, figures: Floats) -> Floats:
        """For each test, the sum of each column of figures over the rows that pass it."""
        sums = np.zeros((figures.shape[1], 8 * self._by_row.shape[1]))
        step = max(_BLOCK_WORDS // self._by_row.shape[1], 1)
        for start in range(0, len(figures), step):
            block = figures[start : start + step]
            sums += block.T @ np.unpackbits(self._by_row[start : start + len(block)], axis=1).astype(np.float64)
        return (sums[:, self._added] - sums[:, self._taken]).T

    def _word_by_word(self, wanted: Words, used: Indices) -> Floats:
        counts = np.zeros(self._words.shape[1])
        for start in range(0, len(used), self._step):
            block = used[start : start + self._step]
            both = self._words.take(block, axis=0)
            both &= wanted[block, None]
            counts += np.add.reduce(np.bitwise_count(both), axis=0, dtype=np.uint16)
        return counts

    def _row_by_row(self, wanted: Words) -> Floats:
        rows = np.unpackbits(wanted.view(np.uint8), bitorder="little").view(np.bool_).nonzero()[0]
        counts = np.zeros(8 * self._by_row.shape[1])
        for start in range(0, len(rows), _MOST_IN_BYTE):
            passed = np.unpackbits(self._by_row.take(rows[start : start + _MOST_IN_BYTE], axis=0))
            counts += np.add.reduce(passed.reshape(-1, len(counts)), axis=0, dtype=np.uint8)
        return counts

    @cached_property
    def _by_row(self) -> NDArray[np.uint8]:
        """For each row, a bit for each counted test."""
        packed = np.zeros(((self._words.shape[1] + 7) // 8, 64 * len(self._words)), np.uint8)
        for place, words in enumerate(self._words.T):
            packed[place // 8] |= np.unpackbits(words.copy().view(np.uint8), bitorder="little") * (128 >> place % 8)
        return packed.T.copy()


def _words(rows: int, length: int) -> Words:
    return np.frombuffer(rows.to_bytes(8 * length, "little"), np.uint64)
