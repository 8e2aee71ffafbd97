"""A cell's tests as a condition that reads well."""

from collections.abc import Callable

from kbshell import model as m
from kbshell.sheets.decision.entries import Entry, Term, Test
from kbshell.values import BadValue

Operand = Callable[[Term, bool], m.Expression]


def condition_of(entry: Entry, attribute: m.Attribute, operand: Operand) -> m.Condition:
    """`operand` reads a term, given whether it is a value to match. Raises `BadValue`."""
    subject = m.Ref(attribute.name)
    if attribute.kind is m.Kind.TEXT:
        entry = _in_every_case(entry)
    choices = [_all(subject, attribute.kind, alternative, operand) for alternative in entry.alternatives]
    choices = list(dict.fromkeys(choices))
    listed = [
        each.right.value
        for each in choices
        if isinstance(each, m.Compare) and each.comparator == "=" and isinstance(each.right, m.Constant)
    ]
    condition: m.Condition = choices[0]
    if len(choices) > 1:
        condition = m.InValues(subject, tuple(listed)) if len(listed) == len(choices) else m.Or(tuple(choices))
    return negation(condition) if entry.negated else condition


def _in_every_case(entry: Entry) -> Entry:
    """Free text is compared exactly, and an answer of `Penicillin` must not slip past a rule for `penicillin`."""
    if len(entry.tests) == 1 and entry.tests[0][0] == "!=":
        entry = Entry(((("=", entry.tests[0][1]),),), not entry.negated)
    alternatives: list[tuple[Test, ...]] = []
    for tests in entry.alternatives:
        alternatives.append(tests)
        if len(tests) == 1 and tests[0][0] == "=":
            text = tests[0][1].text
            alternatives += [(("=", Term(each)),) for each in (text.lower(), text.capitalize(), text.upper())]
    return entry._replace(alternatives=tuple(alternatives))


def negation(condition: m.Condition) -> m.Condition:
    if isinstance(condition, m.Compare) and condition.comparator == "=":
        return m.Compare(condition.left, "!=", condition.right)
    return condition.operand if isinstance(condition, m.Not) else m.Not(condition)


def _all(subject: m.Ref, kind: m.Kind, tests: tuple[Test, ...], operand: Operand) -> m.Condition:
    sides = [(comparator, operand(term, comparator == "=")) for comparator, term in tests]
    match sides:
        case []:
            return m.IsKnown(subject.attribute)
        case [(">" | ">=", m.Constant(low)), ("<" | "<=", m.Constant(high))] if low > high:  # type: ignore[operator]
            raise BadValue(
                f"the range from {tests[0][1].text} to {tests[1][1].text} is empty; quote it if it is a name"
            )
        case [(">=", low_end), ("<=", high_end)]:
            return m.InRange(subject, low_end, high_end)
    conditions = [_one(subject, kind, comparator, side) for comparator, side in sides]
    return conditions[0] if len(conditions) == 1 else m.And(tuple(conditions))


def _one(subject: m.Ref, kind: m.Kind, comparator: m.Comparator, side: m.Expression) -> m.Condition:
    if kind in (m.Kind.BOOLEAN, m.Kind.MANY) and isinstance(side, m.Constant):
        if comparator not in ("=", "!="):
            raise BadValue(f"'{subject.attribute}' collects values, so it cannot be compared with {comparator}")
        many = kind is m.Kind.MANY
        holds = m.Has(subject.attribute, str(side.value)) if many else m.Flag(subject.attribute)
        return holds if (comparator == "=") == (many or side.value) else m.Not(holds)
    return m.Compare(subject, comparator, side)
