"""Rules bred by a genetic algorithm, with accuracy (UCS) or Holland's strength as their fitness."""

from kbshell.bits import members
from kbshell.diagnostics import KBError
from kbshell.learners.classifier_system import strength
from kbshell.learners.classifier_system.compaction import compact
from kbshell.learners.classifier_system.ucs import Evolution
from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import RuleList
from kbshell.learners.vocabulary import Vocabulary
from kbshell.learners.wording import show_rule


def learn(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    if options.fitness not in (None, "accuracy", "strength"):
        raise KBError(f"the fitness is accuracy or strength, not '{options.fitness}'")
    vocabulary = Vocabulary(data)
    if not vocabulary.tests:
        return RuleList((), data.majority())
    if options.fitness == "strength":
        population = strength.evolve(vocabulary, options.seed, reporter)
    else:
        population = [(tuple(members(c.genes)), c.label) for c in Evolution(vocabulary, options.seed, reporter).run()]
    entries, fallback = compact(vocabulary, population)
    rules = tuple(vocabulary.rule(entry.tests, entry.label) for entry in entries)
    if reporter.tracing:
        reporter.step(
            f"Compacting {len(population):,} classifiers leaves:",
            *(f"  {show_rule(rule, data)}" for rule in rules),
            f"  otherwise {data.target.name} = {data.classes[fallback]}",
        )
    return RuleList(rules, fallback, vocabulary.notes)
