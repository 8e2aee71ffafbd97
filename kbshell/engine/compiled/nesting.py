"""Rules nested under the tests that they share, so that one failed test passes over many of them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from kbshell.core import ir
from kbshell.engine.compiled.conditions import CaseSource

_DEEPEST = 60
_MOST_IN_A_ROW = 12


class Guard(NamedTuple):
    text: str
    node: ir.Condition


class Guarded(NamedTuple):
    """Lines to run when all the guards pass. The order in which several are run makes no difference."""

    guards: list[Guard]
    lines: list[str]


_Branch = tuple[Guard, list[Guarded]]


def nested(entries: list[Guarded], source: CaseSource, depth: int = 0) -> Iterator[str]:
    branches: dict[str, _Branch] = {}
    for guards, lines in entries:
        if not guards:
            yield from lines
        elif len(entries) == 1 or depth > _DEEPEST:
            yield from under(" and ".join(guard.text for guard in guards), lines)
        else:
            branches.setdefault(guards[0].text, (guards[0], []))[1].append(Guarded(guards[1:], lines))
    by_slot: dict[tuple[int | None, bool, bool], list[_Branch]] = defaultdict(list)
    for branch in branches.values():
        test = branch[0].node
        low, high = test.limits if isinstance(test, ir.Test) and not test.lacking.inapplicable > 0 else (None, None)
        by_slot[None if low is high is None else test.reads[0], low is None, high is None].append(branch)
    for (slot, no_low, _), alike in by_slot.items():
        if slot is not None:
            alike.sort(key=lambda branch: _limit(branch, no_low))
        yield from _bisected(alike, slot, source, depth)


def under(condition: str, lines: list[str]) -> list[str]:
    return [f"if {condition}:", *(f" {line}" for line in lines)] if lines else []


def _bisected(branches: list[_Branch], slot: int | None, source: CaseSource, depth: int) -> Iterator[str]:
    """Many tests of one slot against constants, which are in order, are halved until few are left."""
    if slot is None or len(branches) <= _MOST_IN_A_ROW:
        for guard, entries in branches:
            if len(entries) == 1:
                yield from nested([Guarded([guard, *entries[0].guards], entries[0].lines)], source)
            else:
                yield from under(guard.text, list(nested(entries, source, depth + 1)))
        return
    for half in (branches[: len(branches) // 2], branches[len(branches) // 2 :]):
        ends = [
            f"v{slot} {sign} {source.constant(extreme(_limit(branch, end) for branch in half))}"
            for end, sign, extreme in ((0, ">=", min), (1, "<=", max))
            if _limit(half[0], end) is not None
        ]
        unknown = f"v{slot} is None or " if source.locals[slot].absences else ""
        yield from under(unknown + " and ".join(ends), list(_bisected(half, slot, source, depth + 1)))


def _limit(branch: _Branch, end: int) -> "int | str":
    test = branch[0].node
    assert isinstance(test, ir.Test)
    limit: int | str = test.limits[end]
    return limit
