"""Decision trees, written as one rule for each leaf."""

from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import RuleList
from kbshell.learners.trees.growth import Criterion, grow
from kbshell.learners.trees.paths import rules_of
from kbshell.learners.trees.pruning import prune
from kbshell.learners.trees.trace import trace_growth, trace_pruning


def id3(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    return _learn(data, Criterion(unit_vectors=False, cautious=options.prune), reporter)


def quinlan(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    return _learn(data, Criterion(unit_vectors=True, cautious=options.prune), reporter)


def _learn(data: Dataset, criterion: Criterion, reporter: Reporter) -> RuleList:
    grown = list(grow(data, criterion, reporter))
    levels = prune(grown) if criterion.cautious else grown
    if reporter.tracing:
        trace_growth(grown, data, criterion, reporter)
        if criterion.cautious:
            trace_pruning(grown, levels, data, reporter)
    fallback = data.majority()
    return RuleList(tuple(rules_of(levels, data, fallback, merge=criterion.cautious)), fallback, disjoint=True)
