"""Asking the solver for a case, and the engine whether it is one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, any_of, equal, negated, solver_term
from kbshell.authoring.proving.sampling import Samples
from kbshell.authoring.proving.space import Case, Space

_TRIES = 6
_MOST_TURNS = 60
_RESTARTS = 4
_SHORT_SECONDS = 1.0


class Undecided(Exception):
    """Neither a case nor a proof that there is none. The argument says why, for the author."""


class _OutOfTime(Undecided):
    pass


class Search(NamedTuple):
    """`samples` are what to fall back on where the solver alone gets nowhere.

    Each of `teachers` takes a false solution, its case and the turn, and gives laws that it breaks.
    """

    space: Space
    seconds: float
    samples: Samples
    teachers: list[Callable[[Term, Case, int], list[Term]]]

    def case(self, formula: Term, confirms: Callable[[Case], bool], readable: bool = False) -> Case | None:
        """A case that the engine confirms, or None if the formula cannot hold. A `readable` one has round numbers."""
        if formula is False:
            return None
        if self.teachers and self.space.partial:
            # Where an answer is missing, a lesson has to take in all the rows that this leaves open.
            with suppress(Undecided):
                answered = [formula, *self.space.answered.values()]
                if (case := self._solved(answered, confirms, readable, min(self.seconds, _SHORT_SECONDS))) is not None:
                    return case
        try:
            return self._solved([formula], confirms, readable, min(self.seconds, _SHORT_SECONDS))
        except Undecided as undecided:
            doubt = undecided
        case = next(filter(confirms, self.samples.cases), None)
        if case is not None or self.samples.are_all:
            return case
        for narrowing in self.space.narrowings():
            with suppress(Undecided):
                case = self._solved([formula, *narrowing], confirms, readable, min(self.seconds, _SHORT_SECONDS))
                if case is not None:
                    return case
        case = next(filter(confirms, self._near_samples(formula)), None)
        if case is None and not isinstance(doubt, _OutOfTime):
            raise doubt
        return self._solved([formula], confirms, readable, self.seconds) if case is None else case

    def _solved(
        self, demands: list[Term], confirms: Callable[[Case], bool], readable: bool, seconds: float
    ) -> Case | None:
        attempt, turn, deadline = 0, 0, monotonic() + self.seconds
        while attempt < _TRIES:
            verdict, solution = _solve(self.space.laws + demands, seconds)
            if verdict == z3.unsat and not attempt:
                return None
            if verdict == z3.unknown:
                raise _OutOfTime(f"the solver found no answer in {self.seconds:g} seconds")
            if verdict == z3.unsat:
                break
            is_real = confirms(plain := self.space.case_in(solution))
            if is_real and not readable:
                return plain
            if not is_real and turn < _MOST_TURNS and monotonic() < deadline:
                turn += 1
                lessons = [law for teach in self.teachers for law in teach(solution, plain, turn)]
                demands += lessons
                if self.space.corrected(solution) or lessons:
                    continue
            for niceties in filter(None, self.space.niceties):
                verdict, nicer = _solve(self.space.laws + demands + niceties, min(self.seconds, _SHORT_SECONDS))
                if verdict == z3.sat and confirms(case := self.space.case_in(nicer)):
                    return case
            if is_real:
                return plain
            variables = [*self.space.values.values(), *map(solver_term, self.space.answered.values())]
            demands.append(any_of(negated(equal(v, solution.eval(v, model_completion=True))) for v in variables))
            attempt += 1
        raise Undecided("part of it has no exact encoding, and no case that was tried shows it")

    def _near_samples(self, formula: Term) -> Iterator[Case]:
        """Solutions that keep all of a sample's numbers and dates but one, which leaves the solver far less to do."""
        for turn, sample in enumerate(self.samples.cases[:_TRIES]):
            kept = self.space.quantities_as_in(sample)
            if len(kept) > 1:
                del kept[turn % len(kept)]
                verdict, solution = _solve([*self.space.laws, formula, *kept], min(self.seconds, _SHORT_SECONDS))
                if verdict == z3.sat:
                    yield self.space.case_in(solution)


def possible_values(term: Term, laws: list[Term], most: int) -> list[Term] | None:
    """Every value that a rational term can take, unless there are too many or the solver cannot tell."""
    values: list[Term] = []
    while len(values) <= most:
        verdict, solution = _solve([*laws, *(term != value for value in values)], _SHORT_SECONDS * _TRIES)
        if verdict != z3.sat:
            return values if verdict == z3.unsat else None
        values.append(solution.eval(term, model_completion=True))
        if not z3.is_rational_value(values[-1]):
            break
    return None


def _solve(demands: list[Term], seconds: float) -> tuple[Term, Term]:
    """On whole numbers the solver is often quick or else lost, so a long wait begins with a few fresh starts."""
    for seed in range(1, _RESTARTS + 1) if seconds > _SHORT_SECONDS else ():
        if (outcome := _solve_from(seed, demands, seconds / _RESTARTS / 3))[0] != z3.unknown:
            return outcome
    return _solve_from(0, demands, seconds if seconds <= _SHORT_SECONDS else seconds * 2 / 3)


def _solve_from(seed: int, demands: list[Term], seconds: float) -> tuple[Term, Term]:
    solver = z3.SimpleSolver()
    if seed:
        solver.set("random_seed", seed, "arith.solver", (6, 2)[seed % 2])
    # Left to catch Ctrl-C itself, the solver would report it as running out of time.
    solver.set(timeout=max(1, round(seconds * 1000)), ctrl_c=False)
    for demand in demands:
        z3.Z3_solver_assert(solver.ctx.ref(), solver.solver, solver_term(demand).as_ast())
    verdict = solver.check()
    return verdict, solver.model() if verdict == z3.sat else None
