"""Comparisons of probabilities, restated in log-odds, which are linear in the evidence."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import z3

from kbshell.authoring.proving.cells import ONE, ZERO
from kbshell.authoring.proving.logic import (
    Term,
    any_of,
    as_real,
    either,
    greatest,
    least,
    negated,
    real,
    solver_term,
    unknown_function,
)
from kbshell.core.numbers import TOLERANCE
from kbshell.engine.reference import bayes

# Allows for the rounding of weights, both in the engine's sums and here.
_LOG_ODDS_SLACK = 1e-11


def probability(log_odds: Term) -> Term:
    """Some number from 0 to 1, of which the solver knows no more."""
    return greatest(ZERO, least(ONE, unknown_function("probability", z3.RealSort(), log_odds)))


def _comparison(compare: Callable[[Any, Any], Term]) -> Callable[["InLogOdds", Term], Term]:
    def restated(self: "InLogOdds", other: Term) -> Term:
        if (sides := _beside_zero(self.term - other, self.log_odds)) is None:
            return compare(self.term, other)
        cases = zip((-1, 1, 0), (*sides, negated(either(*sides))), strict=True)
        return solver_term(any_of(where for sign, where in cases if compare(sign, 0)))

    return restated


@dataclass(eq=False)
class InLogOdds:
    """One side of a comparison that reads the probability of these log-odds."""

    term: Term
    log_odds: Term

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)


def _beside_zero(difference: Term, log_odds: Term) -> tuple[Term, Term] | None:
    """Where the difference is below 0 and where above, if it is a line in the probability of these log-odds."""
    unknown = z3.FreshReal()
    line = z3.substitute(as_real(difference), (probability(log_odds), unknown))
    at_0, at_1 = (z3.simplify(z3.substitute(line, (unknown, end))) for end in (ZERO, ONE))
    if not (z3.is_rational_value(at_0) and z3.is_rational_value(at_1)) or at_0.eq(at_1):
        return None
    if not z3.simplify(line - at_0 - (at_1 - at_0) * unknown, som=True).eq(ZERO):
        return None
    start, slope = at_0.as_fraction(), at_1.as_fraction() - at_0.as_fraction()
    below, above = _beside(log_odds, float(-start / slope))
    return (below, above) if slope > 0 else (above, below)


def _beside(log_odds: Term, limit: float) -> tuple[Term, Term]:
    """Where a probability is below the limit and where it is above."""
    low, high = limit * (1 - TOLERANCE), limit * (1 + TOLERANCE)
    below = low >= 1 or (low > 0 and log_odds < real(math.log(low / (1 - low)) - _LOG_ODDS_SLACK))
    if limit == 0:
        return False, log_odds > real(-bayes.INFINITE)
    return below, high < 0 or (high < 1 and log_odds > real(math.log(high / (1 - high)) + _LOG_ODDS_SLACK))
