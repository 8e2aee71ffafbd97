"""Holland's classifier system taught from the rows of a table."""

from random import Random

import numpy as np

from kbshell.learners.bitsets import mask_of
from kbshell.learners.classifier_system.holland import ANY, UNKNOWN, ClassifierSystem
from kbshell.learners.methods import SILENT, Reporter
from kbshell.learners.rules import OneOf
from kbshell.learners.vocabulary import Vocabulary

MESSAGES = 30_000
_MESSAGES_SHOWN = 12
_MESSAGES_PER_REPORT = 3_000
_CUTS_PER_COLUMN = 4


def evolve(vocabulary: Vocabulary, seed: int, reporter: Reporter) -> list[tuple[tuple[int, ...], int]]:
    """The tests and class of each classifier that is left, highest bid first."""
    data, random = vocabulary.data, Random(f"rows {seed}")
    alphabets = [_alphabet(vocabulary, column) for column in range(len(data.features))]
    columns = [_symbols(vocabulary, alphabet) for alphabet in alphabets]
    labels = data.labels.tolist()
    system = ClassifierSystem(data.classes, seed=seed, reporter=reporter)
    right = 0
    for count in range(1, MESSAGES + 1):
        row = random.randrange(len(data))
        right += system.teach([column[row] for column in columns], data.classes[labels[row]])
        if count == _MESSAGES_SHOWN:
            system.reporter = SILENT
        if count % _MESSAGES_PER_REPORT == 0:
            reporter.step(
                f"After {count:,} messages: {right:,} of the last {_MESSAGES_PER_REPORT:,} answers were right"
            )
            reporter.progress(count, MESSAGES)
            right = 0
    return [
        (
            tuple(t for place, symbol in sorted(c.demands) for t in alphabets[place][symbol]),
            data.classes.index(c.action),
        )
        for c in sorted(system.classifiers, key=lambda classifier: -classifier.bid)
    ]


def _alphabet(vocabulary: Vocabulary, column: int) -> dict[str, tuple[int, ...]]:
    """A column's symbols and the tests that each stands for: its values, or a few numbered bands."""
    numbers = [number for number, test in enumerate(vocabulary.tests) if test.column == column]
    if not vocabulary.data.features[column].numeric:
        values, tests = vocabulary.data.features[column].values, vocabulary.tests
        spellings = (values[test.codes[0]] for number in numbers if isinstance(test := tests[number], OneOf))
        return {f'"{s}"' if s in (ANY, UNKNOWN) else s: (n,) for s, n in zip(spellings, numbers, strict=True)}
    cuts = len(numbers) // 2
    kept = sorted({cuts * (2 * share + 1) // (2 * _CUTS_PER_COLUMN) for share in range(_CUTS_PER_COLUMN)} - {cuts})
    lower, upper = [(), *((numbers[cuts + cut],) for cut in kept)], [*((numbers[cut],) for cut in kept), ()]
    return {str(band): low + high for band, (low, high) in enumerate(zip(lower, upper, strict=True), 1)}


def _symbols(vocabulary: Vocabulary, alphabet: dict[str, tuple[int, ...]]) -> list[str]:
    symbols = np.full(len(vocabulary.data), UNKNOWN, object)
    for symbol, tests in alphabet.items():
        symbols[mask_of(vocabulary.covered(tests), len(symbols))] = symbol
    return list(symbols)
