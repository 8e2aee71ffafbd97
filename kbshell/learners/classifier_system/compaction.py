"""From a population of overlapping classifiers to a short ordered list of rules."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from math import lgamma, log
from typing import NamedTuple

from kbshell.learners.classifier_system.ucs import assured_accuracy
from kbshell.learners.vocabulary import Vocabulary

# A clean table is best served by putting accuracy first, and a noisy one by putting breadth first: both are tried.
_CAUTIONS = (0.3, 2.0)
# Conditions can stand in any order and many are near twins, so each costs less than naming one test among all.
_CONDITION_DISCOUNT = 0.5
_FALLBACKS_TRIED = 3
_PLACED_SINGLY = 30


class Entry(NamedTuple):
    tests: tuple[int, ...]
    label: int
    rows: int


def compact(vocabulary: Vocabulary, population: Sequence[tuple[tuple[int, ...], int]]) -> tuple[list[Entry], int]:
    """The list and fallback that describe the table most briefly. `population` is tests and classes, best first."""
    entries = [Entry(tests, label, vocabulary.covered(tests)) for tests, label in population if tests]
    commonest = sorted(range(len(vocabulary.class_rows)), key=lambda label: -vocabulary.class_rows[label].bit_count())
    lists = []
    for caution in _CAUTIONS:
        mixed = list(_ordered(vocabulary, entries, caution))
        for fallback in commonest[:_FALLBACKS_TRIED]:
            exceptions = list(_ordered(vocabulary, [entry for entry in entries if entry.label != fallback], caution))
            lists += [_RuleList(vocabulary, order, fallback) for order in (exceptions, mixed)]
    for rule_list in lists:
        while rule_list.prune():
            pass
    best = min(lists, key=_RuleList.length)
    return best.entries, best.fallback


def _ordered(vocabulary: Vocabulary, entries: list[Entry], caution: float) -> Iterator[Entry]:
    """Again and again, the classifier that does best on the rows that are still undecided.

    Far down a long list several are placed at a time, or the many small rules of a noisy table would take square time.
    """
    undecided, placed = vocabulary.all_rows, 0

    def merit(entry: Entry) -> float:
        rows = entry.rows & undecided
        return assured_accuracy((rows & vocabulary.class_rows[entry.label]).bit_count(), rows.bit_count(), caution)

    while entries := [entry for entry in entries if entry.rows & undecided & vocabulary.class_rows[entry.label]]:
        for best in nlargest(1 + placed // _PLACED_SINGLY, entries, key=merit):
            if best.rows & undecided & vocabulary.class_rows[best.label]:
                undecided &= ~best.rows
                placed += 1
                yield best


class _RuleList:
    def __init__(self, vocabulary: Vocabulary, entries: list[Entry], fallback: int) -> None:
        self.vocabulary, self.entries, self.fallback = vocabulary, entries, fallback
        self.rows = len(vocabulary.data)
        self.condition_length = _CONDITION_DISCOUNT * log(len(vocabulary.tests) + 1)

    def length(self) -> float:
        """The description length: of the conditions, and of which rows they get wrong."""
        right = self.vocabulary.class_rows[self.fallback]
        for entry in reversed(self.entries):
            right = self._right(entry, right)
        return self._length(sum(len(entry.tests) for entry in self.entries), right)

    def prune(self) -> bool:
        """From the last rule up, drops each rule or test that does not pay for itself. Returns whether any went."""
        undecided, right = [self.vocabulary.all_rows], [0]
        for entry in self.entries:
            right.append(right[-1] | undecided[-1] & entry.rows & self.vocabulary.class_rows[entry.label])
            undecided.append(undecided[-1] & ~entry.rows)
        kept: list[Entry] = []
        right_below = self.vocabulary.class_rows[self.fallback]
        for place in reversed(range(len(self.entries))):
            if best := self._pruned(self.entries[place], right[place], undecided[place], right_below):
                kept.append(best)
                right_below = self._right(best, right_below)
        before, self.entries = self.entries, kept[::-1]
        return self.entries != before

    def _pruned(self, entry: Entry, right_above: int, undecided: int, right_below: int) -> Entry | None:
        def length(option: Entry | None) -> float:
            right = self._right(option, right_below) if option else right_below
            return self._length(len(option.tests) if option else 0, right_above | undecided & right)

        while True:
            fewer = [entry.tests[:drop] + entry.tests[drop + 1 :] for drop in range(len(entry.tests))]
            shorter = [Entry(tests, entry.label, self.vocabulary.covered(tests)) for tests in fewer if tests]
            best = min([None, *shorter, entry], key=length)
            if best is None or best is entry:
                return best
            entry = best

    def _right(self, entry: Entry, right_below: int) -> int:
        """The rows that come out right from this rule down."""
        return entry.rows & self.vocabulary.class_rows[entry.label] | right_below & ~entry.rows

    def _length(self, conditions: int, right: int) -> float:
        wrong = self.rows - right.bit_count()
        # Choosing the wrong rows gets cheaper past a half, which must not count as a gain.
        chosen = min(wrong, self.rows / 2)
        which = lgamma(self.rows + 1) - lgamma(chosen + 1) - lgamma(self.rows - chosen + 1)
        return conditions * self.condition_length + which + wrong * log(max(2, len(self.vocabulary.class_rows) - 1))
