"""Whether rules can match together, as far as their tests against constants show."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, reduce
from operator import and_, or_
from typing import Any

from kbshell import model as m

_ALL = -1


class Regions:
    """The constants of an attribute cut its values into stretches. A set of them is a number, with a bit for each."""

    def __init__(self, conditions: Iterable[m.Condition]) -> None:
        constants: defaultdict[str, set[Any]] = defaultdict(set)
        self._subject = cache(_subject)
        for condition in {part for each in set(conditions) for part in m.conjuncts(each)}:
            if name := self._subject(condition):
                for node in m.walk(condition):
                    if isinstance(node, m.InValues | m.Constant):
                        constants[name].update(node.values if isinstance(node, m.InValues) else [node.value])
        self._places = {
            (name, each): 2 * at + 1 for name, values in constants.items() for at, each in enumerate(sorted(values))
        }
        # Texts have no order, so the stretch after one in small letters can stand for its unnamed spellings.
        self._spellings: defaultdict[tuple[str, str], int] = defaultdict(int)
        for (name, each), at in self._places.items():
            if isinstance(each, str):
                self._spellings[name, each.lower()] |= (3 if each == each.lower() else 1) << at

    def of(self, tests: Iterable[m.Condition]) -> tuple[dict[str, int], bool]:
        """Where each attribute must lie, and whether that is all that the conditions ask."""
        region: dict[str, int] = {}
        conditions = [part for test in tests for part in m.conjuncts(test)]
        names = list(map(self._subject, conditions))
        for name, condition in zip(names, conditions, strict=True):
            if name:
                region[name] = region.get(name, _ALL) & self._bits(name, condition)
        return region, all(names)

    def is_empty(self, test: m.Condition) -> bool:
        return not all(self.of([test])[0].values())

    def _bits(self, name: str, condition: m.Condition) -> int:
        match condition:
            case m.Not(operand):
                return ~self._bits(name, operand)
            case m.And(operands) | m.Or(operands):
                return reduce(
                    and_ if isinstance(condition, m.And) else or_, (self._bits(name, each) for each in operands)
                )
            case m.InValues(m.Call(), values):
                return sum(self._spellings[name, str(each)] for each in set(values))
            case m.Compare(m.Call(), "=" | "!=" as comparator, m.Constant(value)):
                bits = self._spellings[name, str(value)]
                return bits if comparator == "=" else ~bits
            case m.InValues(_, values):
                return sum(1 << self._places[name, each] for each in set(values))
            case m.InRange(subject, low, high):
                return self._bits(name, m.And((m.Compare(subject, ">=", low), m.Compare(subject, "<=", high))))
            case m.Compare(_, comparator, m.Constant(value)):
                at = 1 << self._places[name, value]
                return {"=": at, "!=": ~at, "<": at - 1, "<=": 2 * at - 1, ">": -2 * at, ">=": -at}[comparator]
        return 1  # A flag.


def are_apart(one: dict[str, int], other: dict[str, int]) -> bool:
    return any(not bits & other.get(name, _ALL) for name, bits in one.items())


def _subject(condition: m.Condition) -> str | None:
    """The attribute, if the condition only compares one, or its small letters, with constants."""
    nodes = list(m.walk(condition))
    names = {node.attribute for node in nodes if isinstance(node, m.Ref | m.Flag)}
    simple = m.Not | m.And | m.Or | m.InValues | m.InRange | m.Compare | m.Constant | m.Ref | m.Flag
    is_simple = all(
        isinstance(node, simple) or (isinstance(node, m.Call) and node.function == "lower") for node in nodes
    )
    sides = (side for node in nodes if isinstance(node, m.Compare | m.InRange) for side in m.children(node)[1:])
    return names.pop() if len(names) == 1 and is_simple and all(isinstance(it, m.Constant) for it in sides) else None
