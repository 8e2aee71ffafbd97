"""The default method: a short, accurate list of rules.

Ways of making a list compete on held-out rows. The best are then revised on more than they have seen: the rest of a
large table, or made-up cases that the contest's lists classify together.
"""

import sys
from dataclasses import replace

import numpy as np

from kbshell.diagnostics import counted
from kbshell.learners.auto.contest import PLENTY, contest, folds_of
from kbshell.learners.auto.finishing import finish
from kbshell.learners.auto.pool import DraftList, Pool, candidate_tests
from kbshell.learners.auto.stages import extend, follow_closely, imitate, with_exact_cuts
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import RuleList, Test
from kbshell.learners.weights import as_evidence, beats_majority, with_costs, without_copies
from kbshell.learners.wording import show_rule

# With fewer rows than this, in all or on average for a class, held-out rows can tell nothing.
_FEWEST_ROWS = 20
_FEWEST_FOR_A_CLASS = 3
_LOPSIDED = 1.5


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    """When no list beats the commonest class by accuracy, a second try balances the classes."""
    data = without_copies(data)
    rule_list, pays = _learn(data, options, reporter)
    sizes = data.class_weights()
    if pays or options.balance or options.costs or sizes.max() < _LOPSIDED * sizes[sizes > 0].min():
        return rule_list
    reporter.step("No list beats the commonest class. Again, with the classes balanced.")
    balanced, _ = _learn(data, replace(options, balance=True), reporter)
    note = (
        f"No rules beat always giving {data.classes[sizes.argmax()]} by accuracy, so these were learned with the "
        "classes balanced: they find more of the rarer cases, and raise false alarms. --costs sets another trade."
    )
    return replace(balanced, notes=(note,)) if balanced.rules else rule_list


def _learn(data: Dataset, options: Options, reporter: Reporter) -> tuple[RuleList, bool]:
    """The list, and whether it errs less than the fallback alone would, as far as can be told."""
    data = as_evidence(with_costs(data, options))
    tests, budget = candidate_tests(data), options.max_conditions or sys.maxsize
    classes = np.count_nonzero(data.class_counts())
    if not tests or classes < 2:
        return RuleList((), int(data.class_weights().argmax())), True
    reporter.progress(0, None)
    reporter.step(f"Rules may use {counted(len(tests), 'test')} on {counted(len(data.features), 'column')}.")
    if len(data) < max(_FEWEST_ROWS, _FEWEST_FOR_A_CLASS * int(classes)):
        draft, pays = follow_closely(Pool(tests, data), budget), True
        notes = ["With too few rows to tell noise from knowledge, the rules follow the table as closely as they can."]
    else:
        tests = with_exact_cuts(tests, data)
        draft, pays = _validated(tests, data, np.random.default_rng(options.seed), reporter, budget)
        notes = [] if draft.rules else ["No rule held up on held-out rows; the method id3 fits every row regardless."]
    rules = finish(tests, draft, data)
    if reporter.tracing:
        lines = (*(show_rule(rule, data) for rule in rules), f"otherwise {data.classes[draft.fallback]}")
        reporter.step("The list, in which the first rule that fires decides:", *(f"  {line}" for line in lines))
    return RuleList(rules, draft.fallback, tuple(notes)), pays and bool(rules)


def _validated(
    tests: list[Test], data: Dataset, random: np.random.Generator, reporter: Reporter, budget: int
) -> tuple[DraftList, bool]:
    folds = folds_of(data, random)
    entrants = contest(tests, data, folds, reporter)
    held_out = data.subset(np.concatenate([rows for _, rows in folds]))
    reporter.step(
        f"Lists tried on {len(held_out):,} held-out rows, the best first. "
        "The higher the price, the more a condition must earn.",
        f"  {'list':<20}  price  conditions    wrong",
        *(f"  {it.style:<20} {it.price:>6} {it.conditions:>11.1f} {it.errors:>8,.0f}" for it in entrants),
    )
    sizes = data.class_weights()
    commonest, best = int(sizes.argmax()), entrants[0]
    if not any(entrant.beats_chance(sizes / sizes.sum()) for entrant in entrants):
        return DraftList((), commonest), False
    others = held_out.row_weights[held_out.labels != commonest].sum()
    pays = beats_majority(others - best.errors, best.given.sum() - best.given[commonest])
    if len(folds) == 1:
        return extend(best.drafts[0], tests, data, folds[0], reporter, budget), pays
    reporter.step(f"Together they classify {PLENTY:,} made-up cases. The best lists are revised on these and the rows.")
    return imitate(entrants, tests, data, random, budget), pays
