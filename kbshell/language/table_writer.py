"""A table's headings and cells as text."""

from functools import cache, partial

from kbshell import model as m
from kbshell.language.phrases import (
    write_alone,
    write_concluded,
    write_condition,
    write_end,
    write_expression,
    write_given_to,
    write_name,
    write_value,
)
from kbshell.language.tokens import quote


def write_cells(table: m.Table, model: m.Model | None = None) -> list[list[str]]:
    """The headings, and then each row."""
    has_reasons = any(row.because is not None for row in table.rows)
    test = cache(lambda column, cell: write_test(cell, table.inputs[column], model))

    def cells(row: m.TableRow) -> list[str]:
        pairs = zip(table.outputs, row.values, strict=True)
        values = ("-" if value is None else write_concluded(name, value, model) for name, value in pairs)
        reason = ["" if row.because is None else quote(row.because)] * has_reasons
        return [*(test(*each) for each in enumerate(row.tests)), *values, *reason]

    headings = [write_heading(each, model) for each in table.inputs] + [
        f"-> {write_name(name)}" for name in table.outputs
    ]
    return [headings + ["because"] * has_reasons, *map(cells, table.rows)]


def write_heading(expression: m.Expression, model: m.Model | None = None) -> str:
    """Of a column of tests."""
    return "`because`" if expression == m.Ref("because") else write_alone(expression, model)


def write_test(test: m.Condition | None, heading: m.Expression, model: m.Model | None = None) -> str:
    """A cell of a table, under its heading."""
    if test is None:
        return "-"
    if isinstance(test, m.Not) and test.operand == m.as_condition(heading) and not isinstance(heading, m.Ref):
        return write_value(False, model)
    if isinstance(test, m.Not):
        return f"not({write_test(test.operand, heading, model)})"
    entries = [_entry(each, heading, model) for each in (test.operands if isinstance(test, m.Or) else (test,))]
    are_values = isinstance(test, m.Or) and all(
        isinstance(each, m.InValues) or (isinstance(each, m.Compare) and each.comparator == "=")
        for each in test.operands
    )
    if None not in entries and not are_values:
        return ", ".join(map(str, entries))
    text = write_condition(m.rewritten(test, lambda node: m.Variable("") if node == heading else None), model)
    return f"{text} = {write_value(True, model)}" if isinstance(test, m.Flag) else text


def _entry(test: m.Condition, heading: m.Expression, model: m.Model | None) -> str | None:
    """The short form of a test, if it has one."""
    name = heading.attribute if isinstance(heading, m.Ref) else ""

    end = partial(write_end, model=model)
    match test:
        case _ if test == m.as_condition(heading):
            return write_value(True, model)
        case m.Compare(subject, sign, value) if subject == heading:
            text = write_given_to(name, value, model) if name else write_expression(value, model)
            is_plain = (
                sign == "=" and isinstance(value, m.Constant | m.Ref) and not (model and (name, text) in model.group)
            )
            return text if is_plain and getattr(value, "value", None) is not True else f"{sign} {text}"
        case m.InValues(subject, values) if subject == heading and values[1:]:
            return ", ".join(write_given_to(name, m.Constant(value), model) for value in values)
        case m.InRange(subject, low, high) if subject == heading:
            return f"[{end(low)}..{end(high)}]"
        case m.And((m.Compare(one, ">" | ">=" as above, low), m.Compare(same, "<" | "<=" as below, high))):
            if one == same == heading and (above, below) != (">=", "<="):
                return f"{'[' if above == '>=' else '('}{end(low)}..{end(high)}{']' if below == '<=' else ')'}"
        case m.Has(attribute, member) if attribute == name:
            return write_value(member, model)
    return None
