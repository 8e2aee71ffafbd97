"""Why a fact holds, and how near one came to holding, found afterwards by matching rules backwards."""

from collections import defaultdict, deque
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count, islice
from typing import NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Clause
from kbshell.engine.reference.state import FIRING_THRESHOLD, State
from kbshell.engine.relations.bound import Bindings
from kbshell.engine.relations.matching import Match, Matcher, cell_of
from kbshell.engine.relations.ordering import next_source
from kbshell.engine.relations.parts import Part, Scan, Splitter, replaced
from kbshell.engine.relations.query import Outcome, Query
from kbshell.engine.relations.rules import Derivation
from kbshell.engine.relations.runtime import MatchCompiler, RelationalEvaluator

Fact = tuple[int, m.Row]

_MOST_MISSES_TRIED = 20_000


class Inference(NamedTuple):
    clause: Clause
    match: Match
    premises: tuple[Fact, ...]


class Miss(NamedTuple):
    """The part that stopped the match which got furthest."""

    part: Part
    match: Match


class Prover:
    def __init__(self, evaluator: RelationalEvaluator, state: State) -> None:
        self._plan = evaluator.plan
        self._given = evaluator.given
        self._state = state
        # The conditions made here would pile up in the plan's own compiler.
        self.compiler = MatchCompiler(evaluator.plan)
        self._queries: dict[Clause, Query] = {}
        self._matches: dict[tuple[Clause, tuple[object, ...]], dict[Outcome, list[Match]]] = {}
        self._inferences: dict[Fact, list[Inference]] = {}
        self._chosen: dict[Fact, Inference] = {}

    def is_given(self, fact: Fact) -> bool:
        return fact[1] in self._given.start(fact[0], self._state.answers).facts.members

    def shortest(self, fact: Fact) -> Inference:
        """The last inference in a proof of fewest steps. The search widens until no unexplored fact could matter."""
        queue, seen = deque([fact]), {fact}
        explored: dict[Fact, list[Inference]] = {}
        while fact not in self._chosen:
            for _ in range(len(explored) + 1):
                if queue:
                    nearest = queue.popleft()
                    explored[nearest] = inferences = self._inferences_of(nearest)
                    fresh = dict.fromkeys(p for each in inferences for p in each.premises if p not in seen)
                    seen.update(fresh)
                    queue += (premise for premise in fresh if not self.is_given(premise))
            cheapest = _cheapest(explored, seen.difference(explored))
            proof = _reached(fact, cheapest)
            if all(step in cheapest or self.is_given(step) for step in proof):
                self._chosen |= {step: cheapest[step] for step in proof if step in cheapest}
            assert queue or fact in self._chosen
        return self._chosen[fact]

    def matches(
        self, condition: ir.Condition, outputs: tuple[ir.Expression, ...], bindings: Bindings
    ) -> Iterator[tuple[Outcome, Match]]:
        """The matches that hold, with the facts they rest on spelt out."""
        splitter = Splitter(ir.scope_of([condition, *outputs]).union(bindings), itemised=True)
        query = Query(self.compiler, splitter.alternatives(condition), outputs)
        return query.matched(self._state, bindings, FIRING_THRESHOLD)

    def misses(self, condition: ir.Condition, bindings: Bindings) -> list[Miss]:
        """For each alternative of the condition that does not always hold, its nearest miss."""
        splitter = Splitter(ir.scope_of([condition]).union(bindings), itemised=True)
        found = (self._nearest_miss(parts, Match(bindings)) for parts in splitter.alternatives(condition))
        return [miss for miss in found if miss]

    def premise(self, scan: Scan, match: Match) -> Fact:
        return scan.slot, tuple(cell_of(term, match.bindings) for term in scan.node.terms)

    def filled_in(self, slot: int, row: m.Row) -> m.Row:
        """The row or, if it has blanks, the least fact that fits it."""
        facts = self._state.values[slot].rows if None in row else ()
        return min((fact for fact in facts if _fits(row, fact)), default=row)

    def _inferences_of(self, fact: Fact) -> list[Inference]:
        if fact not in self._inferences:
            slot, row = fact
            self._inferences[fact] = [
                Inference(clause, match, tuple(self.premise(p, match) for p in match.met if isinstance(p, Scan)))
                for clause in self._plan.decisions[slot].clauses
                for match in self.matches_giving(clause, row)
            ]
        return self._inferences[fact]

    def matches_giving(self, clause: Clause, row: m.Row) -> list[Match]:
        """Computed columns cannot be solved for, so the matches that agree in the others are sorted out once."""
        bindings = head_bindings(clause, row)
        if bindings is None:
            return []
        key = clause, tuple(bindings.values())
        if key not in self._matches:
            if clause not in self._queries:
                self._queries[clause] = Derivation(clause, self.compiler, frozenset(), itemised=True).query
            found = self._matches[key] = defaultdict(list)
            for outcome, match in self._queries[clause].matched(self._state, bindings, FIRING_THRESHOLD):
                if None not in outcome:
                    found[outcome[: len(row)]].append(match)
        return self._matches[key].get(row, [])

    def _nearest_miss(self, parts: tuple[Part, ...], start: Match) -> Miss | None:
        matcher = Matcher(self.compiler, self._state, FIRING_THRESHOLD)
        nearest, stack = None, [(parts, start)]
        for _ in range(_MOST_MISSES_TRIED):
            if not stack:
                break
            pending, match = stack.pop()
            if not pending:
                continue
            bound = match.bindings.keys()
            if part := next((part for part in pending if part.variables <= bound), None):
                onward = [(replaced(pending, part), matcher.tested((part,), match))]
            elif part := next_source(pending, bound, self._state):
                onward = list(islice(matcher.extended(part, pending, match), _MOST_MISSES_TRIED))
            else:
                part, onward = pending[0], []
            onward = [progress for progress in onward if progress[1].truth >= FIRING_THRESHOLD]
            if not onward and (nearest is None or len(match.met) > len(nearest.match.met)):
                nearest = Miss(part, match)
            stack += reversed(onward)
        return nearest


def head_bindings(clause: Clause, row: m.Row) -> Bindings | None:
    """The values that a fact gives the variables which stand alone in a conclusion; None if it cannot fit."""
    bindings: Bindings = {}
    for term, cell in zip(clause.values, row, strict=True):
        if cell is None:
            continue
        if isinstance(term, ir.Variable):
            bindings.setdefault(term.name, cell)
        if isinstance(term, ir.Variable | ir.Constant) and cell_of(term, bindings) != cell:
            return None
    return bindings


def _fits(pattern: m.Row, fact: m.Row) -> bool:
    return all(wanted is None or wanted == cell for wanted, cell in zip(pattern, fact, strict=True))


def _cheapest(explored: dict[Fact, list[Inference]], leaves: set[Fact]) -> dict[Fact, Inference]:
    """Each explored fact's inference of fewest steps, where a leaf is one step: Knuth's form of Dijkstra's method."""
    order = count()
    waiting: dict[Fact, list[tuple[Fact, Inference, set[Fact]]]] = defaultdict(list)
    sizes = dict.fromkeys(leaves, 1)
    heap: list[tuple[int, int, Fact, Inference]] = []

    def offer(fact: Fact, inference: Inference) -> None:
        heappush(heap, (1 + sum(map(sizes.__getitem__, inference.premises)), next(order), fact, inference))

    for fact, inferences in explored.items():
        for inference in inferences:
            unproved = set(inference.premises) - leaves
            for premise in unproved:
                waiting[premise].append((fact, inference, unproved))
            if not unproved:
                offer(fact, inference)
    cheapest: dict[Fact, Inference] = {}
    while heap:
        size, _, fact, inference = heappop(heap)
        if fact not in cheapest:
            cheapest[fact], sizes[fact] = inference, size
            for other, inference, unproved in waiting[fact]:
                unproved.remove(fact)
                if not unproved:
                    offer(other, inference)
    return cheapest


def _reached(root: Fact, inferences: dict[Fact, Inference]) -> set[Fact]:
    found, pending = {root}, [root]
    while pending:
        if inference := inferences.get(pending.pop()):
            pending += set(inference.premises) - found
            found.update(inference.premises)
    return found
