"""Which of a slot's clauses can still make a difference to it. This mirrors how `deciding` ranks them."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from kbshell.core.ir import Rank
from kbshell.core.types import Type

# Among the values that a slot may come to have, None stands for any computed one.
Values = frozenset[Any]
# What matters here of a clause: its rank, its constant, and whether it states full certainty.
Claim = tuple[Rank, Any, bool]

_NONE: Values = frozenset()
_MOST_CLAUSES_REMEMBERED = 16


class Fate(IntEnum):
    """What the answers still to come can make of a clause."""

    DEAD = 0
    STUCK = 1  # Open for good.
    MAY_BE_RULED_OUT = 2  # It cannot fire.
    MAY_FIRE = 3
    MUST_FIRE = 4
    MUST_FIRE_FULLY = 5  # With a condition that is certainly true.


class Contest(NamedTuple):
    """`clauses` has, for each that matters, its position and whether ruling it out would matter too.

    `values` are those that the slot may come to have, and `falls_through` says that one may come from below the rules.
    """

    clauses: list[tuple[int, bool]]
    values: Values
    falls_through: bool


class _Entry(NamedTuple):
    position: int
    fate: Fate
    rank: Rank
    constant: Any
    is_certain: bool


def contest(
    claims: tuple[Claim, ...],
    fates: tuple[Fate, ...],
    fallback: Values,
    is_sure: bool,
    cyclic: bool,
    held_as: Type,
) -> Contest:
    """`fallback` holds what the slot may be when no rule speaks, and `is_sure` says that it would then be so.

    The slots of a large base are much alike, so outcomes are remembered; `held_as` keeps yes apart from 1 there.
    """
    weigh = _contest if len(claims) <= _MOST_CLAUSES_REMEMBERED else _contest.__wrapped__
    return weigh(claims, fates, fallback, is_sure, cyclic, held_as)


@lru_cache(maxsize=8192)
def _contest(
    claims: tuple[Claim, ...], fates: tuple[Fate, ...], fallback: Values, is_sure: bool, cyclic: bool, _: Type
) -> Contest:
    may_fire, must_fire, fully, is_stuck = Fate.MAY_FIRE, Fate.MUST_FIRE, Fate.MUST_FIRE_FULLY, Fate.STUCK
    entries = [_Entry(position, fate, *claims[position]) for position, fate in enumerate(fates) if fate]
    ranks: list[tuple[list[_Entry], Values, Values]] = []
    spared: Values | None = None
    for _rank, members in groupby(entries, key=itemgetter(2)):
        rank = list(members)
        stuck = [entry for entry in rank if entry.fate is is_stuck]
        if stuck and not cyclic:
            spared = _narrowed(spared, (entry.constant for entry in stuck if entry.is_certain))
        sure = [entry for entry in rank if entry.fate >= must_fire]
        certain = frozenset(e.constant for e in sure if e.fate is fully and e.is_certain) - {None} if sure else _NONE
        if certain and not cyclic:
            offered = certain if len(certain) == 1 else _NONE
        else:
            offered = frozenset([entry.constant for entry in rank if entry.fate >= may_fire])
        ranks.append((rank, _within(offered, spared), certain))
        if sure:
            fallback, assured = _NONE, _within(certain, spared) if len(certain) == 1 else _NONE
            break
        if stuck:
            spared = _narrowed(spared, (entry.constant for entry in stuck))
    else:
        fallback = _within(fallback, spared)
        assured = fallback if is_sure else _NONE
    found: list[tuple[int, bool]] = []
    values = set(fallback)
    for rank, offered, certain in reversed(ranks):
        if offered or values:
            found += _mattering(reversed(rank), offered, certain, values, cyclic)
        values |= offered
    found.reverse()
    if assured and assured == values and all(claims[at][1:] == (*assured, True) for at, _ in found):
        found = []
    return Contest(found, frozenset(values), bool(fallback))


def _mattering(
    rank: Iterable[_Entry], offered: Values, certain: Values, below: set[Any], cyclic: bool
) -> Iterator[tuple[int, bool]]:
    """`certain` are the values that the rank gives for sure and in full, and `below` those that lower ranks offer."""
    # Two values are enough to tell whether there is one other than a clause's own.
    lower = set(islice(below, 2))
    from_here = lower if cyclic else lower.union(islice(offered, 2))
    may_fire, may_be_ruled_out = Fate.MAY_FIRE, Fate.MAY_BE_RULED_OUT
    for position, fate, _, constant, is_certain in rank:
        if certain and (constant in certain or not (is_certain or cyclic)):
            continue
        held_back = from_here if is_certain else lower
        silences = len(held_back) > (constant is not None and constant in held_back)
        if fate >= may_fire or (silences and fate is may_be_ruled_out):
            yield position, silences


def _narrowed(spared: Values | None, constants: Iterable[Any]) -> Values | None:
    """A rule that stays open for good spares only its own constant. None is no limit."""
    for constant in constants:
        spared = (frozenset([constant]) if spared is None else spared & {constant}) - {None}
    return spared


def _within(values: Values, spared: Values | None) -> Values:
    return values if spared is None else spared if None in values else values & spared
