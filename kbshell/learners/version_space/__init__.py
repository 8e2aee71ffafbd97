"""The three searches of a version space, and the rules that its boundaries give.

The searches differ in which boundary they follow through the rows. The rules say yes where all of S covers, no where
nothing in G covers, and nothing in between, so each search works out its other boundary at the end.
"""

from dataclasses import dataclass

from kbshell.learners.dataset import Dataset
from kbshell.learners.methods import Options, Reporter
from kbshell.learners.rules import AtLeast, Not, Rule, RuleList
from kbshell.learners.showing import show_row, show_tuple
from kbshell.learners.version_space.boundaries import BoundaryTooLarge, General, Hypothesis, Space, Specific
from kbshell.values import read_boolean

HYPOTHESES_SHOWN = 12
_SIGNS_OF_YES = ("+", "pos", "positive")


@dataclass(frozen=True)
class _Outcome:
    ending: str
    yes: tuple[Rule, ...] = ()
    no: tuple[Rule, ...] = ()


def specific_to_general(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    return _learn(data, options, reporter, followed="S")


def general_to_specific(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    return _learn(data, options, reporter, followed="G")


def candidate_elimination(data: Dataset, options: Options, reporter: Reporter) -> RuleList:
    return _learn(data, options, reporter, followed="SG")


def _learn(data: Dataset, options: Options, reporter: Reporter, followed: str) -> RuleList:
    notes = []
    labels = [label for label, name in enumerate(data.classes) if _is_positive(name, options.positive)][:1]
    if not labels:
        labels = list(dict.fromkeys(data.labels.tolist()))
        notes.append("No class reads as yes, so each was taken as the positive one in turn; --positive picks one.")
    elif len(data.classes) > 2:
        notes.append("There are several other classes, so the rules conclude only the positive one.")
    outcomes = [_search(Space(data, label), followed, reporter) for label in labels]
    rules = (*(rule for o in outcomes for rule in o.yes), *(rule for o in outcomes for rule in o.no))
    return RuleList(rules, None, (*notes, *(outcome.ending for outcome in outcomes)), disjoint=len(labels) == 1)


def _is_positive(name: str, chosen: str | None) -> bool:
    if chosen is not None:
        return name == chosen
    return name.casefold() in _SIGNS_OF_YES or read_boolean(name) is True


def _search(space: Space, followed: str, reporter: Reporter) -> _Outcome:
    data = space.data
    subject = f"The version space of {data.target.name} = {data.classes[space.label]}"
    if not space.positives:
        return _Outcome(f"{subject} is open: no row is positive.")
    specific = Specific(space)
    traced = General(space) if reporter.tracing and "G" in followed else None
    reporter.step(f"{subject}, over {show_tuple(feature.title for feature in data.features)}")
    for row in range(len(data)):
        specific.see(row)
        if traced:
            traced.see(row)
        if reporter.tracing:
            lines = [f"Example {data.rows[row]}, {_sign(space, row)}: {show_row(data, row)}"]
            if "S" in followed:
                begun = specific.hypotheses or specific.collapsed
                lines.append(f"  S: {_show(space, specific.hypotheses) if begun else 'no positive example yet'}")
            reporter.step(*lines, *([f"  G: {_show(space, traced.hypotheses)}"] if traced else []))
        if specific.collapsed:
            return _Outcome(
                f"{subject} collapsed at example {data.rows[row]} (row {data.row_name(row)} of the table),"
                f" the {_sign(space, row)} {show_row(data, row)}: no conjunction fits it and the examples before it."
                " The method ila learns concepts that need an 'or'."
            )

    most_specific = specific.hypotheses
    yes = Rule(tuple(dict.fromkeys(test for member in most_specific for test in space.tests(member))), space.label)
    try:
        most_general = (traced or _general(space.near_misses_first(most_specific[0]), reporter)).hypotheses
    except BoundaryTooLarge:
        if "G" in followed:
            raise
        ending = f"{subject} is open: S is {_show(space, most_specific)}. G is too large to list, so no rule says no."
        return _Outcome(ending, (yes,))
    if len(most_specific) == 1 and most_specific == most_general:
        ending = f"{subject} converged on {space.show(most_specific[0])}."
    else:
        ending = f"{subject} is open: S is {_show(space, most_specific)}; G is {_show(space, most_general)}."
    return _Outcome(ending, (yes,), _outside(space, most_general))


def _general(space: Space, reporter: Reporter) -> General:
    general = General(space)
    while (row := min(general.due)) < len(space.data):
        general.see(row)
        reporter.progress(row, len(space.data))
    return general


def _outside(space: Space, general: list[Hypothesis]) -> tuple[Rule, ...]:
    """The rule for what nothing in G covers, if there is such a case and just one other class to give it."""
    conjunctions = [space.tests(hypothesis) for hypothesis in general]
    if len(space.data.classes) != 2 or not all(conjunctions):
        return ()
    covers = AtLeast(1, tuple(AtLeast(len(tests), tests) for tests in conjunctions))
    return (Rule((Not(covers),), 1 - space.label),)


def _sign(space: Space, row: int) -> str:
    return "positive" if space.data.labels[row] == space.label else "negative"


def _show(space: Space, boundary: list[Hypothesis]) -> str:
    hidden = len(boundary) - HYPOTHESES_SHOWN
    shown = ", ".join(map(space.show, boundary[:HYPOTHESES_SHOWN])) or "empty"
    return f"{shown} and {hidden:,} more" if hidden > 0 else shown
