"""Tests and rules as conditions of the language, and as text for a trace."""

from kbshell import model as m
from kbshell.learners.dataset import Dataset, Feature
from kbshell.learners.rules import AtLeast, InGroup, Not, OneOf, Rule, Test, Threshold, Unknown


def condition_of(test: Test, data: Dataset) -> m.Condition:
    match test:
        case Not():
            return m.Not(condition_of(test.test, data))
        case AtLeast():
            parts = tuple(condition_of(part, data) for part in test.tests)
            if len(parts) == test.count == 1:
                return parts[0]
            if test.count == len(parts):
                return m.And(parts)
            return m.Or(parts) if test.count == 1 else m.AtLeast(test.count, parts)
    feature = data.features[test.column]
    match test:
        case OneOf():
            return _one_of(test, feature)
        case InGroup():
            return m.InGroup(feature.name, test.group)
        case Threshold():
            return m.Compare(m.Ref(feature.name), ">" if test.above else "<=", m.Constant(feature.scalar(test.value)))
        case Unknown():
            return m.IsKnown(feature.name, test.negated)


def _one_of(test: OneOf, feature: Feature) -> m.Condition:
    values = tuple(feature.scalar(code) for code in sorted(test.codes))
    if feature.kind is m.Kind.BOOLEAN:
        flag = m.Flag(feature.name) if feature.member is None else m.Has(feature.name, feature.member)
        sides = tuple(flag if value != test.negated else m.Not(flag) for value in values)
        return sides[0] if len(sides) == 1 else m.And(sides) if test.negated else m.Or(sides)
    if len(values) == 1:
        return m.Compare(m.Ref(feature.name), "!=" if test.negated else "=", m.Constant(values[0]))
    among = m.InValues(m.Ref(feature.name), values)
    return m.Not(among) if test.negated else among


def show_tests(tests: tuple[Test, ...], data: Dataset) -> str:
    from kbshell.language.writer import write_condition

    condition = m.all_of([condition_of(test, data) for test in tests])
    return "anything" if condition is None else write_condition(condition)


def show_rule(rule: Rule, data: Dataset) -> str:
    return f"if {show_tests(rule.tests, data)} then {data.target.name} = {data.classes[rule.label]}"
