"""The methods by name, their options, and how they tell of their work.

A method is a function `(data: Dataset, options: Options, reporter: Reporter) -> RuleList`. It gives the same rules on
every run, and raises KBError for data that it cannot take. This module loads no heavy library.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from kbshell.diagnostics import KBError, suggestion

if TYPE_CHECKING:
    from kbshell.learners.dataset import Dataset
    from kbshell.learners.rules import RuleList


@dataclass(frozen=True, slots=True)
class Options:
    """`positive` and `costs` spell classes as `Dataset.classes` does. `keep` names columns that must stay in."""

    prune: bool = False
    positive: str | None = None
    penalty: float | None = None
    seed: int = 0
    fitness: str | None = None
    balance: bool = False
    costs: tuple[tuple[str, float], ...] = ()
    weight: str | None = None
    max_conditions: int | None = None
    keep: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Reporter:
    on_step: Callable[[str], None] | None = None
    on_progress: Callable[[float, float | None], None] | None = None

    @property
    def tracing(self) -> bool:
        """Whether anyone reads the steps, so that their text is worth making."""
        return self.on_step is not None

    def step(self, *lines: str) -> None:
        """One step of the working. The user may pause after it."""
        if self.on_step:
            self.on_step("\n".join(lines))

    def progress(self, done: float, total: float | None) -> None:
        if self.on_progress:
            self.on_progress(done, total)


SILENT = Reporter()


@dataclass(frozen=True, slots=True)
class Method:
    """Where a method's function is, and the options other than `seed` and `keep` that it takes.

    One that `only_counts` rows is given copies of them, in place of weights and costs.
    """

    module: str
    function: str = "learn"
    options: tuple[str, ...] = ()
    only_counts: bool = False
    learns_amounts: bool = False

    def load(self) -> "Callable[[Dataset, Options, Reporter], RuleList]":
        module = import_module(f"kbshell.learners.{self.module}")
        function: Callable[[Dataset, Options, Reporter], RuleList] = getattr(module, self.function)
        return function


_STAKES = ("balance", "costs", "weight")
METHODS = {
    "auto": Method("auto", options=("max_conditions", *_STAKES), learns_amounts=True),
    "scorecard": Method("scorecard", options=("max_conditions", "positive", *_STAKES), learns_amounts=True),
    "id3": Method("trees", "id3", ("prune", *_STAKES), only_counts=True),
    "quinlan": Method("trees", "quinlan", ("prune", *_STAKES), only_counts=True),
    "ila": Method("ila", options=("penalty", *_STAKES), only_counts=True),
    "specific-to-general": Method("version_space", "specific_to_general", ("positive",)),
    "general-to-specific": Method("version_space", "general_to_specific", ("positive",)),
    "candidate-elimination": Method("version_space", "candidate_elimination", ("positive",)),
    "classifier-system": Method("classifier_system", options=("fitness", *_STAKES), only_counts=True),
    "bayes": Method("bayes", options=_STAKES),
    "neural": Method("neural", options=_STAKES, only_counts=True),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise KBError(f"there is no method '{name}'{suggestion(name, METHODS) or '; use one of ' + ', '.join(METHODS)}")
    return METHODS[name]
