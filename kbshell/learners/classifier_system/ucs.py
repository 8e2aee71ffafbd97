"""A supervised classifier system (UCS), whose fitness is accuracy rather than strength.

Each step takes a row, gathers the classifiers that match it and give its class, and breeds from them. UCS estimates
accuracy as rows go by; with the whole table at hand as bitsets, a classifier's record is counted once, at its birth.
"""

from collections import Counter
from itertools import groupby
from math import sqrt
from random import Random
from typing import NamedTuple

import numpy as np

from kbshell.bits import lowest, members
from kbshell.learners.bitsets import mask_of
from kbshell.learners.classifier_system.holland import ANY
from kbshell.learners.methods import Reporter
from kbshell.learners.rules import OneOf, Threshold
from kbshell.learners.showing import show_bound, show_row, show_tuple
from kbshell.learners.vocabulary import Vocabulary

STEPS_PER_GENERATION = 200
MOST_GENERATIONS = 300
PATIENCE = 10
CROSSOVER_RATE = 0.8
TOURNAMENT_SHARE = 0.4
NICHE_DEPTH = 3
CAUTION = 1.5
_EVENTS_SHOWN = 4
_BIDS_SHOWN = 4


class Classifier(NamedTuple):
    """`genes` is a bitset of the vocabulary's tests. The order of the fields is that of merit."""

    fitness: float
    brevity: int
    genes: int
    label: int
    right: int
    matched: int


def assured_accuracy(right: int, matched: int, caution: float) -> float:
    """The low end of Wilson's interval, so that among accurate classifiers the more general is the fitter."""
    if not right:
        return 0.0
    spread = caution * sqrt(right * (matched - right) / matched + caution**2 / 4)
    return (right + caution**2 / 2 - spread) / (matched + caution**2)


class Evolution:
    """A pattern has a place for each symbol column, and one for each end of a numeric column's range."""

    def __init__(self, vocabulary: Vocabulary, seed: int, reporter: Reporter) -> None:
        self.vocabulary, self.data = vocabulary, vocabulary.data
        self.random, self.reporter = Random(seed), reporter
        self.places = [
            sum(1 << number for number, _ in tests)
            for _, tests in groupby(enumerate(vocabulary.tests), lambda pair: _place_of(pair[1]))
        ]
        self.by_class: list[dict[int, Classifier]] = [{} for _ in self.data.classes]
        self.events: Counter[str] = Counter()

    def run(self) -> list[Classifier]:
        """Breeds until several generations in a row bring next to no gain. Returns the population, fittest first."""
        rows = len(self.data)
        needy, fewest_wrong, best, last_gain = list(range(rows)), rows, 0.0, 0
        for generation in range(1, MOST_GENERATIONS + 1):
            for step in range(STEPS_PER_GENERATION):
                self._step(self.random.choice(needy) if needy and step % 2 else self.random.randrange(rows))
            population = self._cull()
            wrong, served = self._auction(population)
            needy = np.flatnonzero(mask_of(wrong, rows)).tolist()
            self.reporter.step(
                f"Generation {generation}: {len(population):,} classifiers;"
                f" the highest bid is right on {rows - len(needy):,} of {rows:,} rows"
            )
            self.reporter.progress(generation, None)
            # While rows stay wrong, a gain in fitness alone is only classifiers fitting themselves around the noise.
            if len(needy) < 0.99 * fewest_wrong or (not needy and served > best + 0.001 * (rows - best)):
                fewest_wrong, best, last_gain = len(needy), served, generation
            elif generation - last_gain >= PATIENCE + generation // 4:
                break
        return population

    def _step(self, row: int) -> None:
        label, message = self.data.labels.item(row), self.vocabulary.true_of(row)
        population, unmet = self.by_class[label], ~message
        correct_set = [classifier for genes, classifier in population.items() if not genes & unmet]
        if not correct_set:
            covering = self._cover(message, label)
            population[covering.genes] = covering
            if self._worth_showing("covering"):
                made = f"  No classifier of its class matches. Covering makes {self._show(covering)}"
                self.reporter.step(*self._bids(row, besides=covering), made)
            return

        parents = self._select(correct_set), self._select(correct_set)
        first, second = parents[0].genes, parents[1].genes
        point = self.random.randrange(len(self.places)) if self.random.random() < CROSSOVER_RATE else 0
        head = (1 << lowest(self.places[point])) - 1
        lines = []
        if point and first != second and self._worth_showing("crossover"):
            lines += self._bids(row)
            lines.append(f"  Crossover of {self._spell(first)} and {self._spell(second)} after place {point}")
        for crossed in (first & head | second & ~head, second & head | first & ~head):
            genes = self._mutate(crossed, message)
            child = population.get(genes) or self._born(genes, label)
            subsumed = any(not parent.genes & ~genes and parent.fitness >= child.fitness for parent in parents)
            if not subsumed:
                population[genes] = child
            if lines:
                mutation = "" if genes == crossed else f"{self._spell(crossed)}, mutated to "
                lines.append(f"    gives {mutation}{self._show(child)}{'; a parent subsumes it' * subsumed}")
        if lines:
            self.reporter.step(*lines)

    def _born(self, genes: int, label: int) -> Classifier:
        rows = self.vocabulary.covered(members(genes))
        right, matched = (rows & self.vocabulary.class_rows[label]).bit_count(), rows.bit_count()
        return Classifier(assured_accuracy(right, matched, CAUTION), -genes.bit_count(), genes, label, right, matched)

    def _cover(self, message: int, label: int) -> Classifier:
        """A classifier that takes places from the message at random until it matches no other class."""
        genes, others = 0, self.vocabulary.all_rows & ~self.vocabulary.class_rows[label]
        for place in self.random.sample(self.places, len(self.places)):
            if others and place & message:
                test = self._pick(place & message)
                if others & self.vocabulary.rows[test] != others:
                    genes |= 1 << test
                    others &= self.vocabulary.rows[test]
        return self._born(genes, label)

    def _select(self, correct_set: list[Classifier]) -> Classifier:
        return max(self.random.choices(correct_set, k=1 + int(TOURNAMENT_SHARE * len(correct_set))))

    def _mutate(self, genes: int, message: int) -> int:
        """Drops a test, takes one from the message, or both, so that the child still matches the row."""
        chance = self.random.random()
        if genes and chance < 0.6:
            genes ^= 1 << self._pick(genes)
        if chance > 0.35 and (offered := [place for place in self.places if place & message]):
            place = self.random.choice(offered)
            genes = genes & ~place | 1 << self._pick(place & message)
        return genes

    def _pick(self, tests: int) -> int:
        for _ in range(self.random.randrange(tests.bit_count())):
            tests &= tests - 1
        return lowest(tests)

    def _cull(self) -> list[Classifier]:
        """Keeps those that are among the fittest for some row of their class. Returns them, fittest first."""
        for label, population in enumerate(self.by_class):
            vacancies = [self.vocabulary.class_rows[label]] * NICHE_DEPTH
            survivors = {}
            for classifier in sorted(population.values(), reverse=True):
                rows = self.vocabulary.covered(members(classifier.genes))
                for depth, vacant in enumerate(vacancies):
                    if taken := rows & vacant:
                        vacancies[depth] ^= taken
                        survivors[classifier.genes] = classifier
                        break
            self.by_class[label] = survivors
        return sorted((c for population in self.by_class for c in population.values()), reverse=True)

    def _auction(self, fittest_first: list[Classifier]) -> tuple[int, float]:
        """The rows on which the highest bid is wrong, and the sum of that bid over the others."""
        undecided = wrong = self.vocabulary.all_rows
        served = 0.0
        for classifier in fittest_first:
            won = undecided & self.vocabulary.covered(members(classifier.genes))
            right = won & self.vocabulary.class_rows[classifier.label]
            undecided, wrong = undecided ^ won, wrong ^ right
            served += classifier.fitness * right.bit_count()
        return wrong, served

    def _worth_showing(self, event: str) -> bool:
        """The trace shows the first few events of each kind."""
        self.events[event] += 1
        return self.reporter.tracing and self.events[event] <= _EVENTS_SHOWN

    def _show(self, classifier: Classifier) -> str:
        action = self.data.classes[classifier.label]
        return f"{self._spell(classifier.genes)} -> {action}, right on {classifier.right:,} of {classifier.matched:,}"

    def _bids(self, row: int, besides: Classifier | None = None) -> list[str]:
        unmet = ~self.vocabulary.true_of(row)
        bidders = [c for population in self.by_class for c in population.values() if not c.genes & unmet]
        return [
            f"Example {self.data.rows[row]}: {show_row(self.data, row)} is {self.data.classes[self.data.labels[row]]}",
            *(
                f"  {self._show(bidder)}, bids its fitness {bidder.fitness:.2f}"
                for bidder in sorted(bidders, reverse=True)[:_BIDS_SHOWN]
                if bidder is not besides
            ),
        ]

    def _spell(self, genes: int) -> str:
        return show_tuple(self._symbol(lowest(genes & place)) if genes & place else ANY for place in self.places)

    def _symbol(self, number: int) -> str:
        test = self.vocabulary.tests[number]
        feature = self.data.features[test.column]
        return feature.values[test.codes[0]] if isinstance(test, OneOf) else show_bound(test, feature)


def _place_of(test: OneOf | Threshold) -> tuple[int, bool]:
    return test.column, isinstance(test, Threshold) and test.above
