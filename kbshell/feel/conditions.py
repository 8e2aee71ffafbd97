"""Conditions put together in their shortest form."""

from kbshell import model as m


def negation(condition: m.Condition) -> m.Condition:
    match condition:
        case m.Compare(left, "=", right):
            return m.Compare(left, "!=", right)
        case m.IsKnown(name, known):
            return m.IsKnown(name, not known)
    return condition.operand if isinstance(condition, m.Not) else m.Not(condition)


def any_of(conditions: list[m.Condition]) -> m.Condition:
    first, *others = conditions = list(dict.fromkeys(conditions))
    subjects, values = set(), list[m.Scalar]()
    for each in conditions:
        match each:
            case m.Compare(subject, "=", m.Constant(value)) if not isinstance(value, bool):
                values.append(value)
            case m.InValues(subject, listed):
                values += listed
            case _:
                return m.Or(tuple(conditions)) if others else first
        subjects.add(subject)
    if not others:
        return first
    return m.InValues(subject, tuple(dict.fromkeys(values))) if len(subjects) == 1 else m.Or(tuple(conditions))


def with_ranges(conditions: list[m.Condition]) -> list[m.Condition]:
    """With each `x >= a` and the `x <= b` after it written as one range."""
    joined: list[m.Condition] = []
    for condition in conditions:
        match joined[-1:], condition:
            case [m.Compare(subject, ">=", low)], m.Compare(same, "<=", high) if subject == same:
                joined[-1] = m.InRange(subject, low, high)
            case _:
                joined.append(condition)
    return joined
