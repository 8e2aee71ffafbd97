"""Random cases. Most rules show their worth on a few of them, and then the solver need not be asked."""

import random
from collections.abc import Iterator, Sequence

from kbshell import model as m
from kbshell.authoring.proving.space import Case
from kbshell.values import BadValue, read_values


def sample_cases(model: m.Model, count: int, partial: bool) -> Iterator[Case]:
    rng = random.Random(0)
    mentioned: dict[str, set[m.Scalar]] = {name: set() for name in model.attribute}
    for node in (node for rule in model.rules if rule.condition for node in m.walk(rule.condition)):
        if isinstance(node, m.Compare | m.InRange | m.InValues):
            subject, *others = m.children(node)
            if isinstance(subject, m.Ref):
                mentioned[subject.attribute].update(other.value for other in others if isinstance(other, m.Constant))
                mentioned[subject.attribute].update(getattr(node, "values", ()))
    pools = {name: _pool(attribute, mentioned[name]) for name, attribute in model.inputs.items()}
    for _ in range(count):
        yield {
            name: frozenset(value for value in attribute.values if rng.random() < 0.5)
            if attribute.kind is m.Kind.MANY
            else rng.choice(pools[name])
            for name, attribute in model.inputs.items()
            if not (partial and rng.random() < 0.1)
        }


def _pool(attribute: m.Attribute, mentioned: set[m.Scalar]) -> list[m.Value]:
    """The values that the rules mention, and their neighbours."""
    raws: Sequence[object] = [*attribute.values] or [*sorted(mentioned), "2000-01-01", True, False]
    if attribute.kind.numeric:
        numbers = [n for n in (*sorted(mentioned), attribute.low, attribute.high, 0) if isinstance(n, int | float)]
        raws = [number + step for number in numbers for step in (-1, 0, 1)] + [int(number) + 1 for number in numbers]
    return [value for value in read_values(attribute, raws) if value is not None and not isinstance(value, BadValue)]
