"""One conclusion of a rule that derives facts."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Clause
from kbshell.core.numbers import Fault
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.engine.reference.state import FIRING_THRESHOLD, Firing, Problem, State
from kbshell.engine.relations.bound import BoundCompiler
from kbshell.engine.relations.facts import Facts
from kbshell.engine.relations.joins import Shape, Sink
from kbshell.engine.relations.matching import Match, Matcher
from kbshell.engine.relations.parts import Conjunction, Scan, Splitter, replaced, scan_of
from kbshell.engine.relations.query import RAISING_THE_LIMIT, Query, some_of


class Route(NamedTuple):
    """One way for a rule to give facts: once, or else for each new fact that matches the `trigger`."""

    parts: Conjunction
    trigger: Scan | None = None


class Derivation:
    """`cycle` holds the relations that grow together with the one concluded."""

    def __init__(self, clause: Clause, compiler: BoundCompiler, cycle: frozenset[int], itemised: bool = False) -> None:
        self.clause = clause
        self.slot = clause.slot
        self.width = len(clause.values)
        alternatives = Splitter(ir.scope_of(clause.nodes), itemised).alternatives(clause.condition)
        self.query = Query(compiler, alternatives, clause.computed, cycle)
        self.routes = [route for parts in alternatives for route in self._routes(parts, cycle)]

    def carried_columns(self) -> set[int]:
        """The columns in which a new fact always agrees with the one fact of its own relation that it follows from."""
        carried = set(range(self.width))
        for parts, trigger in self.routes:
            if any(self.slot in part.node.reads for part in parts):
                return set()
            if trigger:
                pairs = enumerate(zip(trigger.node.terms, self.clause.values, strict=True))
                carried &= {column for column, (read, concluded) in pairs if read is concluded}
        return carried

    def _routes(self, parts: Conjunction, cycle: frozenset[int]) -> Iterator[Route]:
        triggers = [part for part in parts if isinstance(part, Scan) and part.slot in cycle]
        if not triggers:
            yield Route(parts)
        yield from (Route(replaced(parts, trigger), trigger) for trigger in triggers)
        for node in ir.walk(*(part.node for part in parts if not isinstance(part, Scan)), into_aggregates=False):
            if isinstance(node, ir.Pattern) and node.slot in cycle:
                yield Route(parts, scan_of(node))


class Attempt(Sink):
    """A derivation at work in one case. `is_plain` says that nothing but loops has served it."""

    def __init__(self, derivation: Derivation, facts: Facts, state: State) -> None:
        super().__init__(facts)
        self.derivation = derivation
        self.state = state
        self.is_plain = True
        self.is_open = False

    def review(self) -> bool:
        """Whether the rule may yet give a new fact, when all that are sure have been found."""
        query, state, width = self.derivation.query, self.state, self.derivation.width
        if not (self.is_open or (self.is_plain and query.is_crisp(state))):
            possible = query.matched(state, {}, 0.0, guessing=True)
            self.is_open = any(outcome[:width] not in self.facts.members for outcome, _ in possible)
        return self.is_open

    def problems(self) -> list[Problem]:
        query = self.derivation.query
        if self.is_plain or not query.can_fault:
            return []
        faults = {fault for _, match in query.matched(self.state, {}, 0.0) for fault in match.faults}
        return [Problem(self.derivation.clause.rule.name, fault) for fault in some_of(faults)]

    def firings(self) -> list[Firing]:
        clause = self.derivation.clause
        return [Firing(clause, True, 1.0)] * self.fired + [Firing(clause, None, 0.0)] * self.is_open


class Worker:
    """Follows one route of an attempt, and remembers how far it has read its trigger's facts."""

    def __init__(self, attempt: Attempt, route: Route) -> None:
        derivation, state = attempt.derivation, attempt.state
        self.attempt = attempt
        self._route = route
        self.follow(state.values[route.trigger.slot].rows if route.trigger else [])
        shape = Shape(derivation.query.outputs, trigger=route.trigger, width=derivation.width)
        self._join = derivation.query.join(route.parts, shape, state, attempt)

    def follow(self, news: list[m.Row]) -> None:
        self._news = news
        self._read = 0

    def work(self, room: int) -> int:
        """Adds the facts that follow, and counts them. A rule that feeds itself reads its own news as they come."""
        rows = self.attempt.facts.rows
        before = len(rows)
        news = iter(self._news)
        news.__setstate__(self._read)  # type: ignore[attr-defined]
        try:
            rows += islice((self._join or self._matched)(news), room + 1)
        except Fault:
            self._join = None
            rows += islice(self._matched(islice(self._news, self._read, None)), room + 1 - len(rows) + before)
        self._read = len(self._news)
        if len(rows) - before > room:
            clause, plan = self.attempt.derivation.clause, self.attempt.derivation.query.compiler.plan
            cause = f"rule {clause.rule.name} was still adding to {plan.decisions[clause.slot].slot}"
            limit = f"at the limit of {plan.max_facts:,} derived facts"
            raise KBError(Diagnostic(f"{cause} {limit}; if it does end, {RAISING_THE_LIMIT}", clause.rule.place))
        return len(rows) - before

    def _matched(self, news: Iterable[m.Row]) -> Iterator[m.Row]:
        attempt, (parts, trigger) = self.attempt, self._route
        attempt.is_plain = False
        query, members = attempt.derivation.query, attempt.facts.members
        assert isinstance(members, set)
        matcher = Matcher(query.compiler, attempt.state, FIRING_THRESHOLD)
        starts = matcher.fitted(trigger, range(len(trigger.node.terms)), news, Match({})) if trigger else [Match({})]
        for outcome, _ in query.concluded(matcher.matches(parts, starts), attempt.state):
            if None not in outcome:
                attempt.fired = True
                if (row := outcome[: attempt.derivation.width]) not in members:
                    members.add(row)
                    yield row
