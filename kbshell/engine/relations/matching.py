"""The matches of a conjunction, one by one, in three-valued logic."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.engine.reference.state import State
from kbshell.engine.relations.bound import Bindings, BoundCompiler, key_of, truth_without_value, under
from kbshell.engine.relations.ordering import next_source, solution_of
from kbshell.engine.relations.parts import Choice, Conjunction, Equation, Part, Scan, replaced


class Match(NamedTuple):
    """A variable whose value is unknown has no binding, and the truth is then 0 at most. `met` are the parts tried."""

    bindings: Bindings
    truth: float = 1.0
    faults: tuple[str, ...] = ()
    met: Conjunction = ()


_Progress = tuple[Conjunction, Match]


class Matcher:
    """Finds the matches whose truth is at least `floor`.

    When `guessing`, a pattern over an incomplete relation also matches the facts that it may yet gain, with truth 0.
    """

    def __init__(self, compiler: BoundCompiler, state: State, floor: float, guessing: bool = False) -> None:
        self._compiler = compiler
        self._state = state
        self._floor = floor
        self._guessing = guessing

    def matches(self, parts: Conjunction, starts: Iterable[Match]) -> Iterator[Match]:
        stack: list[Iterator[_Progress]] = [((parts, start) for start in starts)]
        while stack:
            for pending, match in stack[-1]:
                if match.truth < self._floor:
                    continue
                if pending:
                    stack.append(self._advance(pending, match))
                    break
                yield match
            else:
                stack.pop()

    def fitted(self, scan: Scan, columns: Iterable[int], rows: Iterable[m.Row], match: Match) -> Iterator[Match]:
        """The match extended by each row that fits the pattern. The rows hold just these columns."""
        listed = enumerate(map(scan.node.terms.__getitem__, columns))
        terms = [(position, term) for position, term in listed if term is not None]
        met = (*match.met, scan)
        for row in rows:
            bindings = dict(match.bindings)
            for position, term in terms:
                if isinstance(term, ir.Variable):
                    bindings.setdefault(term.name, row[position])
                if cell_of(term, bindings) != row[position]:
                    break
            else:
                yield Match(bindings, match.truth, match.faults, met)

    def extended(self, part: Part, pending: Conjunction, match: Match) -> Iterator[_Progress]:
        """What is left to try, and the match so far, for each way in which the part gives variables their values."""
        if isinstance(part, Choice):
            yield from ((replaced(pending, part, branch), match) for branch in part.branches)
            return
        rest = replaced(pending, part)
        if isinstance(part, Equation):
            solved = self._solved(part, match)
            if len(solved.bindings) > len(match.bindings) or solved.truth < max(self._floor, 0):
                yield rest, solved
            # Without its key a pattern would match every fact. One that fits is enough to leave the rule open.
            elif any(Matcher(self._compiler, self._state, 0.0, self._guessing).matches(rest, [solved])):
                yield (), solved
        elif isinstance(part, Scan):
            if self._guessing and not self._state.certainties[part.slot]:
                yield rest, match._replace(truth=min(match.truth, 0.0))
            yield from ((rest, longer) for longer in self._scanned(part, match))

    def tested(self, tests: Conjunction, match: Match) -> Match:
        least, faults = match.truth, match.faults
        for test in tests:
            truth, found = under(match.bindings, self._compiler.condition(test.node), self._state)
            least, faults = min(least, truth), faults + found
            if least < self._floor:
                break
        return Match(match.bindings, least, faults, match.met + tests)

    def _advance(self, pending: Conjunction, match: Match) -> Iterator[_Progress]:
        bound = match.bindings.keys()
        if tests := tuple(part for part in pending if part.variables <= bound):
            yield tuple(part for part in pending if not part.variables <= bound), self.tested(tests, match)
        elif source := next_source(pending, bound, self._state):
            yield from self.extended(source, pending, match)
        else:
            yield (), match._replace(truth=min(match.truth, 0.0))

    def _solved(self, equation: Equation, match: Match) -> Match:
        solution = solution_of(equation, match.bindings.keys())
        assert solution
        (value, truth), faults = under(match.bindings, self._compiler.valuation(solution.expression), self._state)
        truth = truth if truth > 0 else truth_without_value(equation.node, truth)
        bindings = match.bindings if value is None else {**match.bindings, solution.variable: value}
        return Match(bindings, min(match.truth, truth), match.faults + faults, (*match.met, equation))

    def _scanned(self, scan: Scan, match: Match) -> Iterator[Match]:
        bindings = match.bindings
        facts, columns = self._state.values[scan.slot], scan.known_columns(bindings)
        values = [cell_of(scan.node.terms[column], bindings) for column in columns]
        wanted = tuple(column for column, _ in scan.free_columns(bindings))
        found = facts.groups(columns, wanted).get(key_of(values), ())
        return self.fitted(scan, wanted, zip(found) if len(wanted) == 1 else found, match)


def cell_of(term: ir.Expression | None, bindings: Bindings) -> Any:
    """The value of a scan's term."""
    assert isinstance(term, ir.Variable | ir.Constant)
    return bindings[term.name] if isinstance(term, ir.Variable) else term.value
