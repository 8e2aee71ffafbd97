"""A condition with variables, and the values that its matches give."""

from collections.abc import Iterator, Sized
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from kbshell.core import ir
from kbshell.core.numbers import Fault
from kbshell.core.types import ANY
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.engine.reference.conditions import NO_FACTS
from kbshell.engine.reference.state import HAIR, State
from kbshell.engine.relations.bound import Bindings, BoundCompiler, under
from kbshell.engine.relations.facts import Columns
from kbshell.engine.relations.joins import Join, RepeatedKey, Rows, Shape, Sink, join_of
from kbshell.engine.relations.matching import Match, Matcher
from kbshell.engine.relations.ordering import join_order
from kbshell.engine.relations.parts import Conjunction, Scan

# Values that are None where they are unknown.
Outcome = tuple[Any, ...]

RAISING_THE_LIMIT = "raise the limit with --max-facts (max_facts= in Python)"
_MOST_FAULTS = 10
_MOST_JOINS_KEPT = 256
_ALL_BUT_FALSE = HAIR - 1


class Query:
    """`growing` are the relations that may gain facts while it runs. `origin` is its condition as written."""

    def __init__(
        self,
        compiler: BoundCompiler,
        alternatives: list[Conjunction],
        outputs: tuple[ir.Expression, ...],
        growing: frozenset[int] = frozenset(),
        origin: ir.Condition | None = None,
    ) -> None:
        self._origin = origin
        self._growing = growing
        self._repeated: set[tuple[int, Columns]] = set()
        self.compiler = compiler
        self.alternatives = alternatives
        self.outputs = outputs
        nodes = [part.node for parts in alternatives for part in parts]
        everything = [*nodes, *outputs]
        self.reads = sorted({slot for node in everything for slot in node.reads})
        self.can_fault = any(node.can_fault for node in everything)
        self._relations = [slot for slot in self.reads if compiler.plan.decisions[slot].attribute is None]
        self._valuations = list(map(compiler.valuation, outputs))
        self._joins: dict[object, Join | None] = {}

    def is_crisp(self, state: State) -> bool:
        """Whether every match is plainly true or false, faults aside."""
        return all(state.certainties[slot] == 1 for slot in self.reads)

    def join(self, parts: Conjunction, shape: Shape, state: State, sink: Sink | None = None) -> Rows | None:
        """Loops that give the outputs of the matches that fire, if loops can. They may yet raise a fault."""
        # The order is chosen afresh when a relation has grown or shrunk about fourfold.
        sizes = [len(state.values[part.slot].listed).bit_length() // 2 for part in parts if isinstance(part, Scan)]
        key = (parts, shape.given, shape.trigger, shape.width, len(shape.outputs), *sizes)
        try:
            join = self._joins[key]
        except KeyError:
            order = join_order(parts, shape.trigger.variables if shape.trigger else frozenset(shape.given), state)
            if len(self._joins) > _MOST_JOINS_KEPT:
                self._joins = {}
            join = self._joins[key] = (
                None if order is None else join_of(order, shape, self.compiler, partial(self._is_key, state))
            )
        try:
            return join.prepared(state, sink) if join else None
        except Fault:
            return None
        except RepeatedKey as repeated:
            self._repeated.add(repeated.args)
            self._joins = {}
            return self.join(parts, shape, state, sink)

    def outcomes(self, state: State, bindings: Bindings) -> dict[Outcome, float]:
        """The greatest truth of each outcome that is not plainly false. Faults are added to the state's.

        Of the outcomes that an incomplete relation may yet bring, it gives one.
        """
        if not bindings and self.is_crisp(state):
            with suppress(Fault):
                return self._joined(state)
        found: dict[Outcome, float] = {}
        faults: set[str] = set()
        room = self.room(state)
        for outcome, match in self.matched(state, bindings, _ALL_BUT_FALSE):
            found[outcome] = max(match.truth, found.get(outcome, -1.0))
            self.check_room(found, room)
            if match.truth >= 0:
                faults.update(match.faults)
            if match.truth == 1 and not (self.outputs or self.can_fault):
                return found
        state.faults += some_of(faults)
        if not all(state.certainties[slot] for slot in self._relations):
            guesses = (outcome for outcome, _ in self.matched(state, bindings, 0.0, guessing=True))
            if (self.outputs or found.get((), -1.0) < 0) and (
                guess := next((outcome for outcome in guesses if found.get(outcome, -1.0) < 0), None)
            ) is not None:
                found[guess] = 0.0
        return found

    def room(self, state: State) -> int:
        """The most outcomes that may be held. One for each fact that is read comes free."""
        return self.compiler.plan.max_facts + sum(len(state.values[slot].listed) for slot in self._relations)

    def check_room(self, outcomes: Sized, room: int) -> None:
        """The matches of an aggregate or of an attribute's rule take up memory as facts would."""
        if len(outcomes) > room:
            plan = self.compiler.plan
            clauses = (clause for decision in plan.decisions for clause in decision.clauses)
            rule = next((clause.rule for clause in clauses if self._origin in set(ir.walk(*clause.nodes))), None)
            cause = f"{f'rule {rule.name}' if rule else 'an aggregate'} has more matches than the limit"
            advice = f"see that its patterns share a variable, or {RAISING_THE_LIMIT}"
            raise KBError(Diagnostic(f"{cause} of {plan.max_facts:,}; {advice}", rule.place if rule else None))

    def matched(
        self, state: State, bindings: Bindings, floor: float, guessing: bool = False
    ) -> Iterator[tuple[Outcome, Match]]:
        matcher = Matcher(self.compiler, state, floor, guessing)
        for parts in self.alternatives:
            yield from self.concluded(matcher.matches(parts, [Match(bindings)]), state)

    def concluded(self, matches: Iterator[Match], state: State) -> Iterator[tuple[Outcome, Match]]:
        """Each match with its outcome, and with the faults met in working that out."""
        for match in matches:
            outcome, faults = under(match.bindings, self._outcome, state)
            if outcome is not None:
                yield outcome, match._replace(faults=match.faults + faults) if faults else match

    def _is_key(self, state: State, slot: int, columns: Columns) -> bool:
        is_candidate = slot not in self._growing and (slot, columns) not in self._repeated
        return is_candidate and state.values[slot].spread(columns) <= 1

    def _outcome(self, state: State) -> Outcome | None:
        """None when a value is the least or the like of no facts."""
        cells = [valuation(state) for valuation in self._valuations]
        return None if any(certainty == NO_FACTS for _, certainty in cells) else tuple(value for value, _ in cells)

    def _joined(self, state: State) -> dict[Outcome, float]:
        found: dict[Outcome, float] = {}
        for parts in self.alternatives:
            join = self.join(parts, Shape(self.outputs), state)
            if join is None:
                raise Fault
            if self.outputs or self.can_fault:
                outcomes, room = join(()), self.room(state)
                while batch := dict.fromkeys(islice(outcomes, room + 1), 1.0):
                    found |= batch
                    self.check_room(found, room)
            elif next(join(()), None) is not None:
                return {(): 1.0}
        return found


def some_of(faults: set[str]) -> list[str]:
    """A million matches may each have a fault of their own."""
    return sorted(faults)[:_MOST_FAULTS]


def outputs_of(names: list[str]) -> tuple[ir.Expression, ...]:
    return tuple(ir.Variable(name, ANY) for name in names)
