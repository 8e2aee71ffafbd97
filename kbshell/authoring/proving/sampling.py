"""Random cases. Most rules show their worth on a few of them, and so does much that the solver cannot follow."""

import math
import random
from collections.abc import Sequence
from datetime import date, datetime, time
from functools import partial
from itertools import product
from typing import NamedTuple

from kbshell import model as m
from kbshell.authoring.proving.calendars import FAMILIAR_DATES
from kbshell.authoring.proving.space import Case, Space
from kbshell.core import ir
from kbshell.core.plan import Plan
from kbshell.core.types import plain
from kbshell.values import BadValue, read_values

_SAMPLES = 200
_SPREAD = 12


class Samples(NamedTuple):
    cases: list[Case]
    are_all: bool


def samples_of(space: Space, plans: Sequence[Plan]) -> Samples:
    """Every case where there are few, and otherwise some at random."""
    choices = [[*_few_values(attribute), *[None] * space.partial] for attribute in space.inputs.values()]
    is_listed = all(choice and choice[0] is not None for choice in choices)
    if not is_listed or math.prod(map(len, choices)) > _SAMPLES:
        return Samples(sorted(_random_cases(space, plans), key=partial(_longest_list, space)), False)
    cases = [
        {name: value for name, value in zip(space.inputs, values, strict=True) if value is not None}
        for values in product(*choices)
    ]
    # A case may also give rows to a relation, or leave an input to its rules.
    is_whole = space.partial or all(answered is True for answered in space.answered.values())
    return Samples(cases, is_whole and not any(plan.model.relations for plan in plans))


def _longest_list(space: Space, case: Case) -> int:
    return max((length for name in space.lengths if isinstance(length := case.get(name), int)), default=0)


def _few_values(attribute: m.Attribute) -> Sequence[m.Value]:
    """All of the attribute's values, or none if they are many."""
    low, high = attribute.low, attribute.high
    if attribute.kind is m.Kind.INTEGER and low is not None and high is not None and high - low < _SAMPLES:
        return range(math.ceil(low), math.floor(high) + 1)
    return {m.Kind.BOOLEAN: (True, False), m.Kind.CHOICE: attribute.values}.get(attribute.kind, ())


def _random_cases(space: Space, plans: Sequence[Plan]) -> list[Case]:
    rng = random.Random(0)
    mentioned: dict[str, set[m.Scalar]] = {name: set() for name in space.inputs}
    for plan in plans:
        for test in set(ir.walk(*(clause.condition for decision in plan.decisions for clause in decision.clauses))):
            if isinstance(test, ir.Test) and test.slot is not None:
                values = [node.value for node in test.predicate.children if isinstance(node, ir.Constant)]
                found = (plain(v) for value in values for v in (value if isinstance(value, frozenset) else [value]))
                mentioned.get(plan.decisions[test.slot].slot.name, set()).update(found)
    pools = {name: _pool(attribute, mentioned[name], rng) for name, attribute in space.inputs.items()}
    return [
        {
            name: frozenset(value for value in attribute.values if rng.random() < 0.5)
            if attribute.kind is m.Kind.MANY
            else rng.choice(pools[name])
            for name, attribute in space.inputs.items()
            if not (space.partial and rng.random() < 0.1)
        }
        for _ in range(_SAMPLES)
    ]


def _pool(attribute: m.Attribute, mentioned: set[m.Scalar], rng: random.Random) -> list[m.Value]:
    """The values that the rules mention and their neighbours, and some from all over the range."""
    named = sorted(mentioned, key=repr)
    raws: list[object] = [*attribute.values] or [*named, "other text", True, False]
    for _ in range(_SPREAD * attribute.kind.temporal):
        day = date.fromordinal(rng.randint(*map(date.toordinal, FAMILIAR_DATES)))
        clock = time() if attribute.kind is m.Kind.DATE else time(rng.randrange(24), rng.randrange(60))
        raws.append({m.Kind.DATE: day, m.Kind.TIME: clock}.get(attribute.kind, datetime.combine(day, clock)))
    if attribute.kind.numeric:
        numbers = [n for n in (*named, attribute.low, attribute.high, 0) if isinstance(n, int | float)]
        raws = [near for number in numbers for near in (number - 1, number, number + 1, int(number) + 1)]
        low = min(numbers) if attribute.low is None else attribute.low
        high = max(numbers) + 100 if attribute.high is None else attribute.high
        spread = [float(f"{rng.uniform(low, high):.2g}") for _ in range(_SPREAD)]
        raws += spread if attribute.kind is m.Kind.NUMBER else [number // 1 for number in spread]
    return [value for value in read_values(attribute, raws) if value is not None and not isinstance(value, BadValue)]
