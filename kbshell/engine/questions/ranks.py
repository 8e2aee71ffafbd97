"""Which of a slot's clauses can still make a difference to it. This mirrors how `deciding` ranks them."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from kbshell.engine.questions.outline import Sketch

# Among the values that a slot may come to have, None stands for any computed one.
Values = set[Any]


class Standing(NamedTuple):
    """A clause that is not ruled out for good. `low` is the least truth that its condition can come to have."""

    sketch: Sketch
    low: float
    can_fire: bool
    must_fire: bool
    is_settled: bool


class Contest(NamedTuple):
    """`clauses` pairs each that matters with whether ruling it out would matter too.

    `values` are those that the slot may come to have, and `falls_through` says that one may come from below the rules.
    """

    clauses: list[tuple[Standing, bool]]
    values: Values
    falls_through: bool


def contest(standings: list[Standing], fallback: Values, fallback_is_sure: bool, cyclic: bool) -> Contest:
    """`fallback` holds what the slot may be when no rule speaks."""
    ranks: list[tuple[list[Standing], Values, Values]] = []
    spared: Values | None = None
    for _, members in groupby(standings, key=lambda standing: standing.sketch.clause.rank):
        rank = list(members)
        stuck = [s.sketch.clause for s in rank if s.low >= 0 and not s.can_fire and s.sketch.clause.written]
        spared = _narrowed(spared, (clause.constant for clause in stuck if clause.certainty == 1 and not cyclic))
        sure = [s for s in rank if s.must_fire]
        certain = {s.sketch.clause.constant for s in sure if s.low == s.sketch.clause.certainty == 1} - {None}
        offered = {s.sketch.clause.constant for s in rank if s.can_fire}
        if certain and not cyclic:
            offered = certain if len(certain) == 1 else set()
        ranks.append((rank, _within(offered, spared), certain))
        spared = _narrowed(spared, (clause.constant for clause in stuck))
        if sure:
            fallback, assured = set(), certain
            break
    else:
        fallback = _within(fallback, spared)
        assured = fallback if fallback_is_sure else set()
    found: list[tuple[Standing, bool]] = []
    below = set(fallback)
    for rank, offered, certain in reversed(ranks):
        if offered or below:
            found += reversed(list(_mattering(rank, offered, certain, below, cyclic)))
        below |= offered
    found.reverse()
    if assured and assured == below and all(_gives_surely(standing, assured) for standing, _ in found):
        found = []
    return Contest(found, below, bool(fallback))


def _mattering(
    rank: list[Standing], offered: Values, certain: Values, below: Values, cyclic: bool
) -> Iterable[tuple[Standing, bool]]:
    from_here = below if cyclic else below | offered
    for standing in rank:
        clause = standing.sketch.clause
        if standing.is_settled or (certain and (clause.constant in certain or (clause.certainty < 1 and not cyclic))):
            continue
        held_back = from_here if clause.certainty == 1 else below
        own = clause.constant is not None and clause.constant in held_back
        silences = clause.written and len(held_back) > own
        if standing.can_fire or silences:
            yield standing, silences


def _gives_surely(standing: Standing, values: Values) -> bool:
    clause = standing.sketch.clause
    return clause.certainty == 1 and {clause.constant} == values


def _narrowed(spared: Values | None, constants: Iterable[Any]) -> Values | None:
    """A written rule that stays open for good spares only its own constant. None is no limit."""
    for constant in constants:
        spared = ({constant} if spared is None else spared & {constant}) - {None}
    return spared


def _within(values: Values, spared: Values | None) -> Values:
    return values if spared is None else set(spared) if None in values else values & spared
