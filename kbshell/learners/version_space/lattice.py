"""Every hypothesis between S and G, ordered from specific to general."""

from kbshell.learners.version_space.boundaries import Hypothesis, Space

Lattice = dict[Hypothesis, list[Hypothesis]]


def between(space: Space, specific: list[Hypothesis], most: int) -> Lattice | None:
    """Each hypothesis that fits the rows, with those that fit and are one step wider; None if there are too many."""
    lattice: Lattice = {}
    pending = list(specific)
    while pending:
        if (hypothesis := pending.pop(0)) in lattice:
            continue
        if len(lattice) == most:
            return None
        wider = (
            (*hypothesis[:place], parent, *hypothesis[place + 1 :])
            for place, constraint in reversed(list(enumerate(hypothesis)))
            if constraint is not None
            for parent in space.columns[place].parents(constraint)
        )
        lattice[hypothesis] = [each for each in wider if space.covered(each) == space.positives]
        pending += lattice[hypothesis]
    return lattice
