"""Asking the solver for a case, and the engine whether it is one."""

from collections.abc import Callable
from typing import NamedTuple

import z3

from kbshell.authoring.proving.logic import Term, any_of, equal, negated, solver_term
from kbshell.authoring.proving.space import Case, Space

_TRIES = 6
_POLISH_SECONDS = 1.0


class Undecided(Exception):
    """Neither a case nor a proof that there is none. The argument says why, for the author."""


class Search(NamedTuple):
    space: Space
    seconds: float

    def case(self, formula: Term, confirms: Callable[[Case], bool], readable: bool = False) -> Case | None:
        """A case that the engine confirms, or None if the formula cannot hold. A `readable` one has round numbers."""
        if formula is False:
            return None
        demands = [*self.space.laws, formula]
        for attempt in range(_TRIES):
            verdict, solution = _solve(demands, self.seconds)
            if verdict == z3.unsat and not attempt:
                return None
            if verdict == z3.unknown:
                raise Undecided(f"the solver found no answer in {self.seconds:g} seconds")
            if verdict == z3.unsat:
                break
            plain = self.space.case_in(solution)
            if not readable and confirms(plain):
                return plain
            for niceties in filter(None, self.space.niceties):
                verdict, nicer = _solve(demands + niceties, min(self.seconds, _POLISH_SECONDS))
                if verdict == z3.sat and confirms(case := self.space.case_in(nicer)):
                    return case
            if readable and confirms(plain):
                return plain
            variables = [*self.space.values.values(), *map(solver_term, self.space.answered.values())]
            demands.append(any_of(negated(equal(v, solution.eval(v, model_completion=True))) for v in variables))
        raise Undecided("part of it has no exact encoding, and the engine refuted the cases that the solver offered")


def _solve(demands: list[Term], seconds: float) -> tuple[Term, Term]:
    solver = z3.SimpleSolver()
    solver.set(timeout=max(1, round(seconds * 1000)))
    for demand in demands:
        z3.Z3_solver_assert(solver.ctx.ref(), solver.solver, solver_term(demand).as_ast())
    verdict = solver.check()
    if verdict == z3.unknown and "keyboard" in solver.reason_unknown():
        raise KeyboardInterrupt
    return verdict, solver.model() if verdict == z3.sat else None
