"""The second pass: each statement to its object in the model."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.cases import read_fact, read_test
from kbshell.language.clauses import carrying_on, check_variables, checked_clauses, whole_condition
from kbshell.language.conditions import ConditionReader
from kbshell.language.declarations import names_group
from kbshell.language.functions import read_function
from kbshell.language.meaning import Meaning
from kbshell.language.notes import Mistake, Note, cite
from kbshell.language.source import Statement
from kbshell.language.symbols import Symbol
from kbshell.language.syntax import Node
from kbshell.language.tables import read_table

_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*")


def read_statement(reader: ConditionReader, statement: Statement) -> Meaning:
    """The statement must have parsed."""
    return reader.read(statement, _BUILDERS[statement.parsed.words[0]])


def _title(reader: ConditionReader, node: Node) -> None:
    reader.meaning.names = (reader.text(node.children[1]),)
    reader.meaning.defines = "title", reader.statement.file


def _language(reader: ConditionReader, node: Node) -> None:
    reader.meaning.defines = "language", reader.statement.file
    if not _LANGUAGE_CODE.fullmatch(code := reader.text(node.children[1])):
        raise reader.mistake('a language goes by its code, such as "en", "ru", "vi" or "pt-BR"', node.children[1])
    reader.meaning.names = (code,)


def _goal(reader: ConditionReader, node: Node) -> None:
    def read(goal: Node) -> str:
        name, symbols = reader.text(goal), reader.symbols
        if name not in symbols.attributes and name not in symbols.relations:
            raise reader.unknown("attribute or relation", name, goal, [*symbols.attributes, *symbols.relations])
        reader.mention(Symbol("attribute" if name in symbols.attributes else "relation", name), goal)
        return name

    reader.meaning.names = reader.each(read, node.children[1::2])


def _attribute(reader: ConditionReader, node: Node) -> None:
    head = _head(reader)
    domain = head.domains[0]
    fields: dict[str, Any] = {}
    labels: dict[str, str] = {}

    def read(clause: Node) -> None:
        argument = clause.children[1]
        if domain.item and (clause.type in ("unit", "places", "default") or len(clause.children) > 4):
            instead = "a list that is left out is unknown, and one whose question does not apply is empty"
            raise reader.mistake(
                f"a list takes no '{'else' if clause.type == 'ask' else clause.type}': {instead}", clause
            )
        if clause.type == "ask":
            if len(clause.children) > 2:
                fields["ask_if"] = whole_condition(reader, clause.children[3])
            if len(clause.children) > 4:
                fields["otherwise"] = reader.value(clause.children[5], domain)
                reader.demand("no total", domain.name, clause.children[4])
            fields["ask"] = reader.template(argument)
        elif clause.type in ("help", "called"):
            fields[clause.type] = reader.text(argument)
        elif clause.type == "unit":
            if not domain.kind.numeric or not (unit := reader.text(argument).strip()):
                raise reader.mistake("a unit is some text, for a number or an integer", clause)
            fields["unit"] = unit
        elif clause.type == "places":
            fields["places"] = domain.places
        elif clause.type == "cost":
            fields["cost"] = reader.number(argument)
            if fields["cost"] < 0:
                raise reader.mistake("a cost cannot be negative", argument)
        elif clause.type == "default":
            fields["default"] = reader.value(argument, domain)
        elif not domain.values:
            raise reader.mistake(f"{domain}, but labels are for listed values", clause)
        elif (value := reader.member(argument, domain)) in labels:
            raise reader.mistake(f"{cite(value)} already has a label", argument)
        else:
            labels[value] = reader.text(clause.children[2])

    reader.each(read, checked_clauses(reader, node.children[4:]))
    reader.meaning.item = m.Attribute(
        domain.name,
        domain.kind,
        tuple(domain.values),
        domain.low,
        domain.high,
        labels=tuple(labels.items()),
        item=domain.item,
        place=reader.statement.name_place(),
        **fields,
    )


def _relation(reader: ConditionReader, node: Node) -> None:
    head = _head(reader)
    columns = tuple(m.Column(domain.name, domain.kind) for domain in head.domains)
    source = reader.text(node.children[-1]) if node.children[-1].type == t.STRING else None
    reader.meaning.item = m.Relation(head.names[0], columns, source, place=reader.statement.name_place())


def _function(reader: ConditionReader, node: Node) -> None:
    _head(reader, "function")
    if (name := reader.text(node.children[1])) in reader.symbols.relations:
        raise reader.mistake(f"{cite(name)} is already the name of a relation", node.children[1])
    read_function(reader, node)


def _head(reader: ConditionReader, sort: str = "name") -> Meaning:
    head = reader.statement.parsed.head
    assert head is not None
    reader.meaning.defines = sort, head.names[0]
    for note in head.notes:
        reader.report(Mistake(note))
    if head.failed:
        raise Mistake
    return head


def _group(reader: ConditionReader, node: Node) -> None:
    name = reader.text(node.children[1])
    domain = reader.attribute(node.children[3], m.Kind.CHOICE, purpose="but a group needs one with listed values")
    groups = reader.symbols.groups[domain.name]
    reader.mention(Symbol("group", name, domain.name), node.children[1])
    reader.meaning.defines = "group", (domain.name, name)

    def check(member: Node) -> None:
        spelling = reader.spelling(member)
        if spelling in groups and names_group(spelling, member.type == t.BACKTICKED, domain):
            reader.mention(Symbol("group", spelling, domain.name), member)
        elif spelling not in reader.symbols.broken:
            reader.member(member, domain)

    reader.each(check, node.children[5].children[::2])
    if not groups[name]:
        raise reader.mistake(f"the group {cite(name)} contains itself, directly or through others", node.children[1])
    reader.meaning.item = m.Group(name, domain.name, groups[name], reader.statement.name_place())


def _rule(reader: ConditionReader, node: Node) -> None:
    name = reader.text(node.children[1])
    reader.meaning.defines = "rule", name
    if reader.mentions is not None:
        reader.mention(Symbol("rule", name), node.children[1])
    clauses = checked_clauses(reader, node.children[2:])
    if t.VARIABLE not in reader.statement.parsed.shape:
        reader.meaning.item = _plain_rule(reader, name, clauses)
        return
    with reader.scope(next((clause.children[1] for clause in clauses if clause.type == "if"), None)):
        rule = reader.meaning.item = _plain_rule(reader, name, clauses)
    computed = tuple(expression for conclusion in rule.conclusions for expression in m.computed(conclusion))
    check_variables(reader, node, rule.condition, computed)


def _plain_rule(reader: ConditionReader, name: str, clauses: Sequence[Node]) -> m.Rule:
    condition = because = learned = None
    conclusions: tuple[m.Conclusion, ...] = ()
    priority, concludes = 0, False
    for clause in clauses:
        try:
            if clause.type == "if":
                condition = reader.condition(clause.children[1])
            elif clause.type == "then":
                concludes = True
                conclusions += reader.each(reader.conclusion, clause.children[1::2])
            elif clause.type == "priority":
                priority = reader.whole_number(clause.children[1], "a priority")
            elif clause.type == "because":
                because = reader.reason(clause.children[1])
            else:
                learned = _learned(reader, clause)
        except Mistake as mistake:
            reader.report(mistake)
    if not concludes:
        raise Mistake(Note(f"the rule {cite(name)} concludes nothing; it needs a 'then' line", 1, 2))
    if reader.meaning.failed:
        raise Mistake
    return m.Rule(name, condition, conclusions, priority, because, learned, reader.statement.name_place())


def _learned(reader: ConditionReader, clause: Node) -> m.Learned:
    right, decided = (reader.whole_number(node, "a count of rows") for node in clause.children[3:6:2])
    if right > decided:
        raise reader.mistake(f"a rule cannot be right on {right} of only {decided} rows", clause.children[3])
    skips = reader.each(lambda node: reader.attribute(node).name, clause.children[7::2])
    return m.Learned(reader.text(clause.children[1]), right, decided, skips)


def _hypothesis(reader: ConditionReader, node: Node) -> None:
    has_value = reader.words[2:3] == ("=",)
    clauses = checked_clauses(reader, node.children[4 if has_value else 2 :])
    fields: dict[str, Any] = {}
    triples = []
    with carrying_on(reader):
        key = reader.hypothesis(node.children[1], node.children[3] if has_value else None)
        reader.meaning.defines = "hypothesis", key
        fields["attribute"], fields["value"] = key
    for clause in clauses:
        parts = clause.children
        try:
            if clause.type == "triple":
                evidence = whole_condition(reader, parts[1])
                py, pn = reader.each(reader.probability, parts[-4::2])
                triples.append(m.Triple(evidence, py, pn, when_true=len(parts) > 7))
            else:
                fields[clause.type] = (
                    reader.probability(parts[1]) if clause.type == "prior" else _learned(reader, clause)
                )
        except Mistake as mistake:
            reader.report(mistake)
    if not any(clause.type == "prior" for clause in clauses):
        raise reader.mistake(
            "a hypothesis needs its probability before any evidence, as in: prior 0.1", node.children[1]
        )
    if not reader.meaning.failed:
        reader.meaning.item = m.Hypothesis(triples=tuple(triples), place=reader.statement.name_place(), **fields)


_BUILDERS: dict[str, Callable[[ConditionReader, Node], None]] = {
    "title": _title,
    "language": _language,
    "include": lambda reader, node: None,
    "goal": _goal,
    "attribute": _attribute,
    "list": _attribute,
    "relation": _relation,
    "function": _function,
    "group": _group,
    "fact": read_fact,
    "rule": _rule,
    "table": read_table,
    "hypothesis": _hypothesis,
    "test": read_test,
}
