"""The Inductive Learning Algorithm of Tolun and Abu-Soud, and with a penalty, ILA-2.

For each class in turn: among the combinations of one test, take the one that covers the most unmarked rows of the class
and no row of another, and mark its rows. When no combination is left, widen by one test.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np

from kbshell.bits import members
from kbshell.diagnostics import counted
from kbshell.learners.bitsets import bits_of, mask_of
from kbshell.learners.dataset import Dataset, Mask
from kbshell.learners.ila.search import OutOfWork, Search
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.notes import listed
from kbshell.learners.rules import Rule, RuleList, deciders
from kbshell.learners.vocabulary import Vocabulary
from kbshell.learners.wording import show_rule

_ROWS_SHOWN = 12


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    induction = _Induction(Vocabulary(data), options.penalty, reporter)
    for label in dict.fromkeys(data.labels.tolist()):
        induction.cover_class(label)
    rules = tuple(induction.rules)
    return RuleList(rules, data.majority(deciders(rules, data) == len(rules)), induction.notes())


class _Induction:
    """Sets of rows are bitsets. `unmarked` and `others` belong to the class at hand."""

    def __init__(self, vocabulary: Vocabulary, penalty: float | None, reporter: Reporter) -> None:
        self.vocabulary, self.data, self.reporter = vocabulary, vocabulary.data, reporter
        table = vocabulary.table()
        self.exact = penalty is None
        # No number of right rows makes up for a wrong one at this price.
        self.penalty = float(min(penalty or len(table), len(table)))
        self.search = Search(table, self.penalty)
        self.heeded = bits_of(_not_outvoted(vocabulary)) if self.exact else vocabulary.all_rows
        self.rules: list[Rule] = []
        self.label = self.unmarked = self.others = self.hopeless = 0
        self.rows_marked = self.rows_left = self.greedy_rules = 0

    def cover_class(self, label: int) -> None:
        own = self.vocabulary.class_rows[label]
        self.label, self.unmarked, self.others = label, own & self.heeded, self.heeded & ~own
        self.reporter.step(f"Class {self.data.target.name} = {self.data.classes[label]}: {self._show(self.unmarked)}")
        try:
            for size in count(1):
                self._pass(size)
                if self._hopeful_row() is None:
                    break
        except OutOfWork:
            self.reporter.step("  The search has reached its bound: the remaining rules are grown greedily.")
            while (row := self._hopeful_row()) is not None:
                self._make_rule(self._grown(row))
                self.greedy_rules += 1
        if self.unmarked:
            self.reporter.step(f"  No combination sets apart {self._show(self.unmarked)}.")
            self.rows_left += self.unmarked.bit_count()

    def _pass(self, size: int) -> None:
        """Makes rules of `size` tests while any scores above zero.

        Scores only fall as rows are marked, so one search serves for every rule that scores above its floor.
        """
        if not self.unmarked:
            return
        self.reporter.step(f"  Pass {size}: combinations of {counted(size, 'attribute')}")
        rules_before, floor = len(self.rules), self.unmarked.bit_count()
        while floor and self.unmarked:
            floor = min(floor, self.unmarked.bit_count()) // 2
            for tests in self._best_first(size, floor):
                self._make_rule(tests)
            self.reporter.progress(self.rows_marked, len(self.data))
        if self.unmarked:
            other = "other " * (len(self.rules) > rules_before)
            merit = "covers an unmarked example and none of another class" if self.exact else "scores above 0"
            self.reporter.step(f"    No {other}combination {merit}. Unmarked: {self._show(self.unmarked)}")

    def _best_first(self, size: int, floor: int) -> Iterator[list[int]]:
        """The best combination, again after each is marked. Ties go to the earlier columns, then the earlier row."""
        length = len(self.data)
        batches = list(
            self.search.combinations(size, mask_of(self.unmarked, length), mask_of(self.others, length), floor)
        )
        if not batches:
            return
        combinations = np.sort(np.concatenate([found for found, _ in batches]), axis=1)
        fines = self.penalty * np.concatenate([wrong for _, wrong in batches])
        columns = np.array([test.column for test in self.vocabulary.tests])
        order = np.lexsort(np.hstack([columns[combinations], combinations]).T[::-1])
        combinations, fines = combinations[order], fines[order]
        packed = np.ascontiguousarray(np.packbits(self.search.table[mask_of(self.unmarked, length)], axis=0).T)
        covers = packed[combinations[:, 0]]
        for tests in combinations.T[1:]:
            covers &= packed[tests]
        while True:
            scores = np.bitwise_count(covers).sum(1) - fines
            alive = scores > floor
            if not alive.any():
                return
            combinations, fines, covers, scores = combinations[alive], fines[alive], covers[alive], scores[alive]
            (tied,) = np.nonzero(scores == scores.max())
            tied = tied[(columns[combinations[tied]] == columns[combinations[tied[0]]]).all(1)]
            best = tied[np.unpackbits(covers[tied], axis=1).argmax(1).argmin()]
            yield combinations[best].tolist()
            covers &= ~covers[best]

    def _score(self, rows: int) -> float:
        return (rows & self.unmarked).bit_count() - self.penalty * (rows & self.others).bit_count()

    def _hopeful_row(self) -> int | None:
        """An unmarked row whose full description scores above zero, so that widening will come to cover it."""
        for row in members(self.unmarked & ~self.hopeless):
            tests = self._description(row)
            alike = self.vocabulary.covered(tests)
            if tests and self._score(alike) > 0:
                return row
            self.hopeless |= 1 << row
        return None

    def _description(self, row: int) -> list[int]:
        return np.flatnonzero(self.search.table[row]).tolist()

    def _grown(self, row: int) -> list[int]:
        """A combination for the row, built from whichever test next leaves the best share of right rows."""
        chosen: list[int] = []
        rows_of, offered = self.vocabulary.rows, self._description(row)
        own, other = self.unmarked, self.others
        while not chosen or self._score(own | other) <= 0:
            best = max(offered, key=lambda t: (own & rows_of[t]).bit_count() / ((other & rows_of[t]).bit_count() + 1))
            chosen.append(best)
            own, other = own & rows_of[best], other & rows_of[best]
            offered = [test for test in offered if other & rows_of[test] != other]
            if not offered:
                break
        for test in tuple(chosen):
            fewer = [kept for kept in chosen if kept != test]
            if fewer and self._score(self.vocabulary.covered(fewer)) >= self._score(self.vocabulary.covered(chosen)):
                chosen = fewer
        return chosen

    def _make_rule(self, tests: list[int]) -> None:
        rule, rows = self.vocabulary.rule(tests, self.label), self.vocabulary.covered(tests)
        self.rules.append(rule)
        marked = rows & self.unmarked
        if self.reporter.tracing:
            wrong = (rows & self.others).bit_count()
            score = f"; score {marked.bit_count()} - {self.penalty:g} × {wrong} = {self._score(rows):g}"
            self.reporter.step(
                f"    Rule {len(self.rules)}: {show_rule(rule, self.data)}",
                f"      marks {self._show(marked)}{'' if self.exact else score}",
            )
        self.unmarked ^= marked
        self.rows_marked += marked.bit_count()
        self.reporter.progress(self.rows_marked, len(self.data))

    def _show(self, rows: int) -> str:
        numbers = self.data.rows[mask_of(rows, len(self.data))]
        return f"example{'s' * (len(numbers) > 1)} {listed(numbers[:_ROWS_SHOWN], len(numbers), _ROWS_SHOWN)}"

    def notes(self) -> tuple[str, ...]:
        notes = list(self.vocabulary.notes)
        if outvoted := len(self.data) - self.heeded.bit_count():
            notes.append(f"ILA set aside {counted(outvoted, 'row')}, outvoted by like rows of another class.")
        if self.rows_left:
            notes.append(f"ILA found no rule for {counted(self.rows_left, 'row')} that no known value sets apart.")
        if self.greedy_rules:
            notes.append(
                f"ILA's search reached its bound, so the last {self.greedy_rules:,} of its rules were grown greedily"
                " and may be longer than the exact method's."
            )
        return tuple(notes)


def _not_outvoted(vocabulary: Vocabulary) -> Mask:
    """The rows whose class is the commonest among those that pass the very same tests."""
    data = vocabulary.data
    kinds: dict[bytes, int] = {}
    kind = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in vocabulary.packed])
    votes = np.zeros((len(kinds), len(data.classes)), np.int32)
    np.add.at(votes, (kind, data.labels), 1)
    return np.asarray(votes.argmax(1)[kind] == data.labels)
