"""The model as .kb text that reads back as the same model.

Given the model, each function also quotes a value that is the name of an attribute, and the other way about.
"""

from collections.abc import Iterable

from kbshell import model as m
from kbshell.language.grid import aligned
from kbshell.language.layout import lay_out, stands_apart
from kbshell.language.phrases import (
    declaration_of,
    write_alone,
    write_conclusion,
    write_condition,
    write_expression,
    write_name,
    write_template,
    write_value,
)
from kbshell.language.table_writer import write_cells
from kbshell.language.tokens import quote

__all__ = [
    "write_conclusion", "write_condition", "write_expression", "write_model", "write_name", "write_statement",
    "write_value",
]  # fmt: skip


def write_model(model: m.Model) -> str:
    def written(*statements: m.Statement) -> list[str]:
        return [write_statement(statement, model) for statement in statements]

    sections = [
        [] if model.title is None else [f"title {quote(model.title)}"],
        [] if model.language is None else [f"language {quote(model.language)}"],
        written(*model.attributes, *model.groups, *model.relations, *model.functions),
        [lay_out(f"goal {', '.join(map(write_name, model.goals))}", [])] if model.goals else [],
        written(*model.facts, *model.rows),
        written(*model.rules, *model.tables, *model.hypotheses, *model.tests),
    ]
    return "\n".join(_section(section) for section in sections if section)


def write_statement(statement: m.Statement, model: m.Model | None = None) -> str:
    """One statement, without a final line end."""
    match statement:
        case m.Rule():
            return lay_out(f"rule {write_name(statement.name)}", _rule_clauses(statement, model))
        case m.Attribute():
            head = f"attribute {write_name(statement.name)}: {_type(statement)}"
            if statement.item:
                head = f"list {write_name(statement.name)} of {write_name(statement.item)}"
            return lay_out(head, _attribute_clauses(statement, model))
        case m.Group():
            head = f"group {write_name(statement.name)} of {write_name(statement.attribute)}"
            return lay_out(f"{head}: {' | '.join(map(write_value, statement.values))}", [])
        case m.Relation():
            source = "" if statement.source is None else f" from {quote(statement.source)}"
            columns = ", ".join(map(_column, statement.columns))
            return lay_out(f"relation {write_name(statement.name)}({columns}){source}", [])
        case m.Function():
            head = f"function {write_name(statement.name)}({write_typed(statement.parameters)})"
            return lay_out(f"{head} = {write_body(statement)}", [])
        case m.Table():
            head = f"table {write_name(statement.name)}{f' {statement.policy}' * (statement.policy != 'unique')}"
            head = lay_out(
                head if statement.source is None else f"{head} from {quote(statement.source)}",
                [f"priority {statement.priority}"] if statement.priority else [],
            )
            return "\n".join([head, *(aligned(write_cells(statement, model)) if statement.source is None else ())])
        case m.Fact():
            return lay_out(f"fact {_setting(statement.attribute, statement.value, model)}", [])
        case m.RelationFact():
            return lay_out(f"fact {_row(statement)}", [])
        case m.Hypothesis():
            head = f"hypothesis {_setting(statement.attribute, statement.value, model)}"
            return lay_out(head, _hypothesis_clauses(statement, model))
        case m.TestBlock():
            return lay_out(f"test {quote(statement.name)}", _test_clauses(statement, model))


def _section(statements: list[str]) -> str:
    parts = []
    above = None
    for statement in statements:
        keyword = statement[: statement.index(" ")]
        parts.append(f"\n{statement}\n" if above and stands_apart(above, keyword) else f"{statement}\n")
        above = keyword
    return "".join(parts)


def _type(attribute: m.Attribute) -> str:
    values = " | ".join(map(write_value, attribute.values))
    if attribute.kind is m.Kind.MANY:
        return f"many of {values}"
    if attribute.kind is m.Kind.CHOICE:
        # A lone bare word could be taken for a type.
        return quote(attribute.values[0]) if len(attribute.values) == 1 else values
    if attribute.low is None and attribute.high is None:
        return f"{attribute.kind.value}"
    low, high = ("" if end is None else write_value(end) for end in (attribute.low, attribute.high))
    return f"{attribute.kind.value} {low}..{high}"


def write_typed(columns: Iterable[m.Column]) -> str:
    return ", ".join(f"{write_name(column.name)}: {column.kind.value}" for column in columns)


def write_body(function: m.Function) -> str:
    own = m.Model(attributes=tuple(m.Attribute(each.name, each.kind) for each in function.parameters))
    return write_alone(function.body, own)


def write_asking(attribute: m.Attribute, model: m.Model | None) -> str | None:
    """What follows the `if` of a question."""
    otherwise = "" if attribute.otherwise is None else f" else {write_value(attribute.otherwise, attribute=attribute)}"
    return None if attribute.ask_if is None else write_condition(attribute.ask_if, model) + otherwise


def _attribute_clauses(attribute: m.Attribute, model: m.Model | None) -> list[str]:
    clauses = []
    if attribute.ask is not None:
        condition = "" if attribute.ask_if is None else f" if {write_asking(attribute, model)}"
        clauses.append(f"ask {write_template(attribute.ask)}{condition}")
    if attribute.called is not None:
        clauses.append(f"called {quote(attribute.called)}")
    if attribute.places is not None:
        clauses.append(f"places {attribute.places}")
    if attribute.unit is not None:
        clauses.append(f"unit {quote(attribute.unit)}")
    if attribute.help is not None:
        clauses.append(f"help {quote(attribute.help)}")
    if attribute.cost != 1:
        clauses.append(f"cost {write_value(attribute.cost)}")
    clauses += (f"label {write_value(value)} {quote(label)}" for value, label in attribute.labels)
    if attribute.default is not None:
        clauses.append(f"default {write_value(attribute.default, attribute=attribute)}")
    return clauses


def _column(column: m.Column) -> str:
    return write_name(column.name) + ("" if column.kind is m.Kind.TEXT else f": {column.kind.value}")


def _setting(name: str, value: m.Value, model: m.Model | None) -> str:
    return f"{write_name(name)} = {write_value(value, model, declaration_of(name, model))}"


def _row(fact: m.RelationFact) -> str:
    return f"{write_name(fact.relation)}({', '.join(map(write_value, fact.row))})"


def _rule_clauses(rule: m.Rule, model: m.Model | None) -> list[str]:
    clauses = [] if rule.condition is None else [f"if {write_condition(rule.condition, model)}"]
    clauses.append(f"then {', '.join(write_conclusion(conclusion, model) for conclusion in rule.conclusions)}")
    if rule.priority:
        clauses.append(f"priority {rule.priority}")
    if rule.because is not None:
        clauses.append(f"because {quote(rule.because)}")
    return clauses + _learned(rule.learned)


def write_learned(learned: m.Learned | None) -> str | None:
    """What follows the word `learned`."""
    if learned is None:
        return None
    skips = f" skips {', '.join(map(write_name, learned.skips))}" if learned.skips else ""
    return f"{write_name(learned.method)} covers {learned.right} of {learned.decided}{skips}"


def _learned(learned: m.Learned | None) -> list[str]:
    return [f"learned {write_learned(learned)}"] if learned else []


def write_evidence(triple: m.Triple, model: m.Model | None = None) -> str:
    return write_condition(triple.evidence, model) + " when true" * triple.when_true


def _hypothesis_clauses(hypothesis: m.Hypothesis, model: m.Model | None) -> list[str]:
    triples = " ".join(
        f"({write_evidence(triple, model)}, {write_value(triple.py)}, {write_value(triple.pn)})"
        for triple in hypothesis.triples
    )
    return [f"prior {write_value(hypothesis.prior)}", *filter(None, [triples]), *_learned(hypothesis.learned)]


def _test_clauses(test: m.TestBlock, model: m.Model | None) -> list[str]:
    given = [
        _setting(item.attribute, item.value, model)
        + ("" if item.certainty == 1 else f" certainty {write_value(item.certainty)}")
        for item in test.given
    ]
    clauses = [f"given {', '.join(items)}" for items in (given, list(map(_row, test.rows))) if items]
    if test.steps:
        clauses.append(f"after {test.steps} step{'s' * (test.steps != 1)}")
    clauses += (f"expect conflict on {write_name(name)}" for name in test.conflicts)
    for rule in test.problems:
        is_also_group = model is not None and ("problem", rule) in model.group
        clauses.append(f"expect problem in {quote(rule) if is_also_group else write_name(rule)}")
    return clauses + [f"expect {write_condition(expected.condition, model)}" for expected in test.expectations]
