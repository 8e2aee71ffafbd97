"""Derives the relations of one step of the plan, and finds which of them are incomplete."""

from collections import defaultdict
from typing import NamedTuple

from kbshell.core.ir import Step
from kbshell.engine.reference.state import Firing, Problem, Source, State, Verdict
from kbshell.engine.relations.bound import BoundCompiler, reading
from kbshell.engine.relations.facts import Facts, Start
from kbshell.engine.relations.fixpoint import carried_column, saturate
from kbshell.engine.relations.given import GivenFacts
from kbshell.engine.relations.rules import Attempt, Derivation


class _Derived(NamedTuple):
    """The relations by slot, how many of their facts are new, and their problems."""

    verdicts: dict[int, Verdict]
    firings: dict[int, list[Firing]]
    added: int
    problems: list[Problem]


class Stratum:
    """`is_fixed` says that no input leads to it, so that unless a case gives facts it comes out the same each time."""

    def __init__(self, step: Step, compiler: BoundCompiler, given: GivenFacts, is_fixed: bool) -> None:
        self._plan = compiler.plan
        self._given = given
        self._is_fixed = is_fixed
        decisions = [decision for decision in step.decisions if decision.attribute is None]
        self._slots = [decision.index for decision in decisions]
        cycle = frozenset(self._slots)
        self._reads = sorted({read for decision in decisions for read in decision.reads} - cycle)
        self._derivations = [Derivation(clause, compiler, cycle) for d in decisions for clause in d.clauses]
        self._concluded = {derivation.slot for derivation in self._derivations}
        self._carried = carried_column(self._derivations) if len(decisions) == 1 else None
        self._kept: tuple[object, _Derived] | None = None

    def settle(self, state: State, given: set[int]) -> None:
        """`given` holds the slots that the case's answers may have a bearing on."""
        plan = self._plan
        starts = {slot: self._given.start(slot, state.answers) for slot in self._slots}
        state.derived.pop(self._slots[0], None)
        room = plan.max_facts - sum(state.derived.values())
        if self._is_fixed and self._slots[0] not in given:
            # In a table's run the state does not show the other answers, so the reading is checked all the same.
            read, kept = reading(self._reads, state), self._kept
            if kept is None or kept[0] != read or kept[1].added > room:
                kept = self._kept = read, self._derive(starts, state, room)
            derived = kept[1]
        else:
            derived = self._derive(starts, state, room)
        for slot, verdict in derived.verdicts.items():
            state.values[slot], state.certainties[slot], state.verdicts[slot] = (
                verdict.value,
                verdict.certainty,
                verdict,
            )
            state.problems += starts[slot].problems
            state.conflicts += starts[slot].conflicts
        state.firings |= derived.firings
        state.problems += derived.problems
        if derived.added:
            state.derived[self._slots[0]] = derived.added

    def _derive(self, starts: dict[int, Start], state: State, room: int) -> _Derived:
        for slot, start in starts.items():
            facts = start.facts
            state.values[slot] = Facts(facts.width, list(facts.rows)) if slot in self._concluded else facts
            state.certainties[slot] = 1.0
        attempts = [Attempt(derivation, state.values[derivation.slot], state) for derivation in self._derivations]
        count = saturate(attempts, self._carried, state, room)
        self._mark_incomplete(attempts, starts, state)
        firings = {slot: list(start.firings) for slot, start in starts.items()}
        for attempt in attempts:
            firings[attempt.derivation.slot] += attempt.firings()
        verdicts = {slot: _verdict(state.values[slot], state.certainties[slot], firings[slot]) for slot in starts}
        return _Derived(verdicts, firings, count, [problem for attempt in attempts for problem in attempt.problems()])

    def _mark_incomplete(self, attempts: list[Attempt], starts: dict[int, Start], state: State) -> None:
        readers: dict[int, list[Attempt]] = defaultdict(list)
        for attempt in attempts:
            for slot in attempt.derivation.query.reads:
                readers[slot].append(attempt)
        for slot, start in starts.items():
            state.certainties[slot] = float(start.complete)
        pending = list(attempts)
        while pending:
            attempt = pending.pop()
            slot = attempt.derivation.slot
            if attempt.review() and state.certainties[slot]:
                state.certainties[slot] = 0.0
                pending += readers[slot]


def _verdict(facts: Facts, certainty: float, firings: list[Firing]) -> Verdict:
    fired = tuple(firing for firing in firings if firing.certainty)
    waiting = tuple(firing.clause for firing in firings if not firing.certainty)
    return Verdict(facts, certainty, Source.RULES if certainty else Source.SILENCED, fired, waiting)
