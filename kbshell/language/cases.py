"""Reads facts and tests: the statements that give values outright."""

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.clauses import carrying_on, checked_clauses, whole_condition
from kbshell.language.conditions import ConditionReader
from kbshell.language.notes import cite
from kbshell.language.symbols import Symbol
from kbshell.language.syntax import Node


def read_fact(reader: ConditionReader, node: Node) -> None:
    claim = node.children[1].bare()
    if claim.type == "call":
        reader.meaning.item = m.RelationFact(*_row(reader, claim), reader.statement.name_place())
        return
    attribute, value = _setting(reader, claim)
    reader.meaning.defines = "fact", attribute
    reader.meaning.item = m.Fact(attribute, value, reader.statement.name_place())


def _row(reader: ConditionReader, call: Node) -> tuple[str, m.Row]:
    name, columns = reader.relation(call)
    column_of = dict(zip(call.items(), columns, strict=True))

    def read(item: Node) -> m.Scalar:
        if reader.words[item.start] == "_":
            raise reader.mistake("a fact needs a value in every column, not '_'", item)
        return reader.scalar(item, column_of[item])

    return name, reader.each(read, call.items())


def _setting(reader: ConditionReader, node: Node) -> tuple[str, m.Value]:
    if reader.is_equation(node):
        domain = reader.attribute(node.children[0])
        return domain.name, reader.value(node.children[2], domain)
    flag = node.children[1] if node.type == "not" else node
    if flag.type not in t.NAMES:
        example = "NAME = (a, b)" if flag.type == "has" else "NAME = VALUE"
        raise reader.mistake(f"an attribute is given its whole value here; write: {example}", node)
    return reader.flag(flag), flag is node


def _emptied_relation(reader: ConditionReader, node: Node) -> str | None:
    """The relation in `NAME = ()`."""
    if not reader.is_equation(node) or node.children[0].type not in t.NAMES:
        return None
    relation, _, rows = node.children
    name = reader.text(relation)
    if name not in reader.symbols.relations:
        return None
    if rows.type != "brackets" or rows.items():
        raise reader.mistake(f"give a relation its facts one by one, as {name}(...), or none with {name} = ()", rows)
    reader.mention(Symbol("relation", name), relation)
    return name


def read_test(reader: ConditionReader, node: Node) -> None:
    name = reader.text(node.children[1])
    given: dict[str, m.Given] = {}
    rows, expectations, conflicts, problems = [], [], [], []
    steps = 0

    def give(item: Node) -> None:
        claim = (item.children[0] if item.type == "uncertain" else item).bare()
        if claim.type == "call":
            if item.type == "uncertain":
                raise reader.mistake("the facts of a relation are certain, so they take no 'certainty'", item)
            rows.append(m.RelationFact(*_row(reader, claim), reader.statement.place(claim.start, claim.end)))
            return
        if relation := _emptied_relation(reader, claim):
            given[relation] = m.Given(relation, frozenset())
            return
        attribute, value = _setting(reader, claim)
        if attribute in given:
            raise reader.mistake(f"{cite(attribute)} is given twice in this test", claim)
        reader.demand("no fact", attribute, claim)
        certainty = reader.certainty(item.children[2]) if item.type == "uncertain" else 1.0
        given[attribute] = m.Given(attribute, value, certainty)

    for clause in checked_clauses(reader, node.children[2:]):
        argument = clause.children[1]
        with carrying_on(reader):
            if clause.type == "given":
                reader.each(give, clause.children[1::2])
            elif clause.type == "after":
                steps = reader.whole_number(argument, "the number of steps")
            elif clause.type == "expect_conflict":
                conflicts.append(reader.attribute(clause.children[3]).name)
            elif (rule := _problem_expected(reader, argument)) is not None:
                problems.append(rule)
            else:
                place = reader.statement.place(argument.start, argument.end)
                expectations.append(m.Expectation(whole_condition(reader, argument), place))
    reader.meaning.item = m.TestBlock(
        name,
        tuple(given.values()),
        tuple(rows),
        steps,
        tuple(expectations),
        tuple(conflicts),
        tuple(problems),
        reader.statement.name_place(),
    )


def _problem_expected(reader: ConditionReader, node: Node) -> str | None:
    """The rule in `problem in RULE`, which reads like a test of an attribute called `problem` against a group."""
    if node.type != "in" or reader.words[node.start : node.start + 2] != ("problem", "in"):
        return None
    rule = node.children[2]
    if rule.type not in (*t.NAMES, t.STRING):
        return None
    name = reader.text(rule)
    if rule.type != t.STRING and name in reader.symbols.groups.get("problem", ()):
        return None
    reader.demand("rule", name, rule)
    reader.mention(Symbol("rule", name), rule)
    return name
