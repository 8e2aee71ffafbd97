"""The default method: a short, accurate list of rules.

Ways of making a list compete on held-out rows. The best are then revised on more than they have seen: the rest of a
large table, or made-up cases that the contest's lists classify together.
"""

import numpy as np

from kbshell.diagnostics import counted
from kbshell.learners.auto.contest import PLENTY, contest, folds_of
from kbshell.learners.auto.finishing import finish
from kbshell.learners.auto.pool import DraftList, Pool, candidate_tests
from kbshell.learners.auto.stages import extend, follow_closely, imitate, with_exact_cuts
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import RuleList, Test
from kbshell.learners.wording import show_rule

# With fewer rows than this, in all or on average for a class, held-out rows can tell nothing.
_FEWEST_ROWS = 20
_FEWEST_FOR_A_CLASS = 3


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    tests = candidate_tests(data)
    classes = np.count_nonzero(data.class_counts())
    if not tests or classes < 2:
        return RuleList((), data.majority())
    reporter.progress(0, None)
    reporter.step(f"Rules may use {counted(len(tests), 'test')} on {counted(len(data.features), 'column')}.")
    if len(data) < max(_FEWEST_ROWS, _FEWEST_FOR_A_CLASS * int(classes)):
        draft = follow_closely(Pool(tests, data))
        notes = ["With too few rows to tell noise from knowledge, the rules follow the table as closely as they can."]
    else:
        tests = with_exact_cuts(tests, data)
        draft = _validated(tests, data, np.random.default_rng(options.seed), reporter)
        notes = [] if draft.rules else ["No rule held up on held-out rows; the method id3 fits every row regardless."]
    rules = finish(tests, draft, data)
    if reporter.tracing:
        lines = (*(show_rule(rule, data) for rule in rules), f"otherwise {data.classes[draft.fallback]}")
        reporter.step("The list, in which the first rule that fires decides:", *(f"  {line}" for line in lines))
    return RuleList(rules, draft.fallback, tuple(notes))


def _validated(tests: list[Test], data: Dataset, random: np.random.Generator, reporter: Reporter) -> DraftList:
    folds = folds_of(data, random)
    entrants = contest(tests, data, folds, reporter)
    reporter.step(
        f"Lists tried on {sum(len(held_out) for _, held_out in folds):,} held-out rows, the best first. "
        "The higher the price, the more a condition must earn.",
        f"  {'list':<20}  price  conditions    wrong",
        *(f"  {it.style:<20} {it.price:>6} {it.conditions:>11.1f} {it.errors:>8,}" for it in entrants),
    )
    if not any(entrant.beats_chance(data.class_counts() / len(data)) for entrant in entrants):
        return DraftList((), data.majority())
    if len(folds) == 1:
        return extend(entrants[0].drafts[0], tests, data, folds[0], reporter)
    reporter.step(f"Together they classify {PLENTY:,} made-up cases. The best lists are revised on these and the rows.")
    return imitate(entrants, tests, data, random)
