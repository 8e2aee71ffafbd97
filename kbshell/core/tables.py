"""Tables as the rules that they mean. This is the one place that knows the hit policies."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kbshell import model as m
from kbshell.paths import Lists

_ONE = m.Constant(1)


def without_tables(model: m.Model) -> m.Model:
    """Each row is a rule. A table whose order cannot be told by ranks alone also gets an attribute of its own."""
    if not model.tables:
        return model
    voices = Counter({(m.target(c), rule.priority): 1 for rule in model.rules for c in rule.conclusions})
    voices.update((output, table.priority) for table in model.tables for output in table.outputs)
    attributes, rules = dict(model.attribute), list(model.rules)
    for table in model.tables:
        has_gaps = any(None in row.values for row in table.rows)
        is_alone = all(voices[output, table.priority] == 1 for output in table.outputs)
        if table.policy in ("min", "max") and _order(table) is None:
            rules += _computed_extreme(table, attributes, model.lists)
        elif table.policy in ("first", "min", "max") and (not is_alone or (has_gaps and table.policy == "first")):
            rules += _by_winning_row(table, attributes, model.lists)
        else:
            rules += rules_in(table)
    return replace(model, attributes=tuple(attributes.values()), rules=tuple(rules), tables=())


def rules_in(statement: m.Statement | None) -> list[m.Rule]:
    """A rule itself, and of a table one for each row that concludes something."""
    if isinstance(statement, m.Table):
        return [rule for rule in _rows(statement) if rule.conclusions]
    return [statement] if isinstance(statement, m.Rule) else []


def _rows(table: m.Table) -> Iterator[m.Rule]:
    made: dict[tuple[str, int], m.Conclusion] = {}

    def conclusion(output: str, value: m.Expression) -> m.Conclusion:
        # Lowering is quicker for an object that it has met before.
        if (output, id(value)) not in made:
            made[output, id(value)] = _conclusion("unique" if table.fills else table.policy, output, value)
        return made[output, id(value)]

    order = _order(table) or [0] * len(table.rows)
    for number, (row, precedence) in enumerate(zip(table.rows, order, strict=True), 1):
        yield m.Rule(
            f"{table.name} row {number}",
            m.all_of([test for test in row.tests if test is not None]),
            tuple([conclusion(*pair) for pair in zip(table.outputs, row.values, strict=True) if pair[1] is not None]),  # type: ignore[arg-type]
            table.priority,
            row.because,
            place=row.place or table.place,
            row=m.RowOf(table.name, number, precedence),
        )


def _conclusion(policy: m.Policy, output: str, value: m.Expression) -> m.Conclusion:
    if policy == "collect":
        assert isinstance(value, m.Constant)
        return m.Member(output, str(value.value))
    return (
        m.Add(output, _ONE if policy == "count" else value) if policy in ("sum", "count") else m.Assign(output, value)
    )


def _order(table: m.Table) -> list[int] | None:
    """Each row's precedence, if the policy sets one that is the same in every case."""
    if table.policy == "first":
        return [-number for number in range(len(table.rows))]
    cells = [row.values[0] for row in table.rows]
    if table.policy not in ("min", "max") or not all(isinstance(cell, m.Constant | None) for cell in cells):
        return None
    values: list[Any] = [cell.value if isinstance(cell, m.Constant) else None for cell in cells]
    places = {value: at for at, value in enumerate(sorted(set(values) - {None}, reverse=table.policy == "min"))}
    return [places.get(value, 0) for value in values]


def _by_winning_row(table: m.Table, attributes: dict[str, m.Attribute], lists: Lists) -> Iterator[m.Rule]:
    """The rows first settle which of them wins, and only that one meets the other rules."""
    rows = list(_rows(table)) if table.policy == "first" else rules_in(table)
    winner = _declared(f"row of {table.name}", m.Kind.INTEGER, table, attributes, lists)
    for position, rule in enumerate(sorted(rows, key=lambda rule: -rule.precedence)):
        assert rule.row
        number = m.Constant(rule.row.number)
        wins = (m.Assign(winner, number),)
        yield replace(rule, conclusions=wins, because=None, row=rule.row._replace(precedence=-position))
        if rule.conclusions:
            tests = [test for test in (rule.condition, m.Compare(m.Ref(winner), "=", number)) if test]
            yield replace(rule, condition=m.all_of(tests), row=rule.row._replace(precedence=0))


def _computed_extreme(table: m.Table, attributes: dict[str, m.Attribute], lists: Lists) -> Iterator[m.Rule]:
    """A row that does not match stands in with the value of the first that does."""
    (output,) = table.outputs
    kind = m.Kind.NUMBER if attributes[output].kind.numeric else attributes[output].kind
    first = _declared(f"first match of {table.name}", kind, table, attributes, lists)
    rows = rules_in(replace(table, policy="first", outputs=(first,)))
    yield from rows
    pairs = [(rule.condition, m.computed(rule.conclusions[0])[0]) for rule in rows]
    values = [value if test is None else m.If(test, value, m.Ref(first)) for test, value in pairs]
    tests = tuple(test for test, _ in pairs if test is not None)
    matches = None if len(tests) < len(rows) else m.Or(tests) if tests[1:] else tests[0]
    # No function of the base can hide the built-in one under this name.
    extreme = m.Call(f"{table.policy} ", (m.Ref(first), *values))
    yield m.Rule(table.name, matches, (m.Assign(output, extreme),), table.priority, place=table.place)


def _declared(name: str, kind: m.Kind, table: m.Table, attributes: dict[str, m.Attribute], lists: Lists) -> str:
    name = lists.prefix(lists.owner(table.outputs[0])) + name
    while name in attributes:
        name += "'"
    attributes[name] = m.Attribute(name, kind, place=table.place, step_of=table.name)
    return name
