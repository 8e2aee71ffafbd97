"""The record of one case: every value, and how each came about."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from kbshell.core.ir import Clause, Lacking
from kbshell.diagnostics import abridged

# Certainties this close are equal.
HAIR = 1e-9
FIRING_THRESHOLD = 0.2 - HAIR
# Held in the place of a certainty by a slot that has no value. Of several operands, the least speaks for all.
UNCONCLUDED, INAPPLICABLE = -1.0, -2.0

_MOST_LISTED = 12

Answers = dict[int, tuple[Any, float]]


class Source(Enum):
    """What gave a slot its value, or why it has none."""

    FACT = auto()
    ANSWER = auto()
    RULES = auto()
    HYPOTHESES = auto()
    DEFAULT = auto()
    NOT_APPLICABLE = auto()
    NO_VALUE = auto()
    CONFLICT = auto()
    FAULT = auto()
    SILENCED = auto()
    NOTHING = auto()


class Firing(NamedTuple):
    """A clause that is not ruled out. While it is open, its certainty is 0 and its value None."""

    clause: Clause
    value: Any
    certainty: float


class Verdict(NamedTuple):
    """`firings` gave the value, or tied. `waiting` are the open clauses that keep the slot unknown.

    `fault` says why a total has no value.
    """

    value: Any
    certainty: float
    source: Source
    firings: tuple[Firing, ...] = ()
    waiting: tuple[Clause, ...] = ()
    fault: str | None = None


class Belief(NamedTuple):
    """The log-odds of an attribute's hypotheses by value, and whether any evidence is known."""

    log_odds: dict[Any, float]
    informed: bool


class Bounds(NamedTuple):
    """The least and the most that a total can come to, and the least certainty that its parts state."""

    low: Any
    high: Any
    certainty: float = 1.0


@dataclass(frozen=True, slots=True)
class Conflict:
    """Rules, or else hypotheses, of equal standing that give an attribute different values."""

    attribute: str
    rules: tuple[str, ...]
    values: tuple[str, ...]

    def __str__(self) -> str:
        rules = abridged(self.rules, _MOST_LISTED)
        named = f"rule {rules} gives" if len(self.rules) == 1 else f"rules {rules} give"
        cause = named if self.rules else "the most probable are"
        return f"conflict on {self.attribute}: {cause} {abridged(self.values, _MOST_LISTED, ' and ')}"


@dataclass(frozen=True, slots=True)
class Problem:
    """An arithmetic fault. For one in a question's `if` or in evidence, `rule` is the attribute's name."""

    rule: str
    message: str

    def __str__(self) -> str:
        return f"problem in {self.rule}: {self.message}"


class State:
    """Lists are indexed by slot. An unknown value is None, with certainty 0.

    `firings` holds each slot's clauses that are not ruled out, and `rounds` the round in which a cycle settled a slot.
    `faults` collects the faults of the expression under evaluation until they are laid at a rule's door, and
    `chosen` the values of its choices.

    A relation's value is its `Facts`, with certainty 0 while it is incomplete. `bindings` are the variables of the
    match under evaluation, `derived` counts facts against the limit, and `aggregates` keeps those worked out.
    """

    __slots__ = (
        "aggregates", "answers", "beliefs", "bindings", "bounds", "certainties", "chosen", "conflicts", "derived",
        "faults", "firings", "problems", "rounds", "values", "verdicts",
    )  # fmt: skip

    def __init__(self, size: int, answers: Answers) -> None:
        self.answers = answers
        self.values: list[Any] = [None] * size
        self.certainties = [0.0] * size
        self.verdicts: dict[int, Verdict] = {}
        self.firings: dict[int, list[Firing]] = {}
        self.beliefs: dict[int, Belief] = {}
        self.bounds: dict[int, Bounds] = {}
        self.rounds: dict[int, int] = {}
        self.conflicts: list[Conflict] = []
        self.problems: list[Problem] = []
        self.faults: list[str] = []
        self.chosen: dict[object, Any] = {}
        self.bindings: dict[str, Any] = {}
        self.derived: dict[int, int] = {}
        self.aggregates: dict[object, Any] = {}

    def twin(self) -> "State":
        """A state that shares this one's values, and has its own scratch space."""
        twin = State(0, self.answers)
        twin.values, twin.certainties, twin.beliefs = self.values, self.certainties, self.beliefs
        twin.bounds = self.bounds
        return twin


def truth_if_absent(lacking: Lacking, certainty: float) -> float:
    """What a test comes to when the least certainty among its operands is this, and not above 0."""
    return 0.0 if not certainty else lacking.inapplicable if certainty == INAPPLICABLE else lacking.unconcluded
