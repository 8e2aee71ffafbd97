"""The three pictures."""

from dataclasses import replace
from itertools import groupby

from kbshell import model as m
from kbshell.authoring.graphs.graph import Graph, Role
from kbshell.authoring.rows import written_model, written_names
from kbshell.core.plan import Plan
from kbshell.core.tables import without_tables
from kbshell.dependencies import goals_of, slots_read
from kbshell.diagnostics import KBError
from kbshell.engine.explain.steps import Explanation
from kbshell.language.writer import write_conclusion, write_condition, write_name


def dependency_graph(plan: Plan, subject: str | None, with_rules: bool) -> Graph:
    """An arrow from each attribute or relation to what it helps to decide, through the rules if they are wanted."""
    model, graph = written_model(plan), Graph("LR")
    lists, goals, concluded = model.lists, set(goals_of(model)), model.concluded
    wanted = plan.slots if subject is None else (subject, *lists.chain(lists.owner(subject)))
    slots = sorted(plan.ancestry(slot for name in wanted for slot in plan.slots[name]))
    written = {*(attribute.name for attribute in model.attributes if not attribute.step_of), *model.relation}
    filled = {table.name: table.fills for table in model.tables}

    def node(name: str) -> int:
        return graph.node(name, name, "goal" if name in goals else "derived" if name in concluded else "input")

    def feed(part: m.Node | None, end: int, label: str = "") -> None:
        for slot in slots_read(part, model) if part else ():
            if slot.name in written:
                graph.link(node(slot.name), end, label)

    shown = {name: node(name) for name in (plan.decisions[slot].slot.name for slot in slots) if name in written}
    for attribute in (attribute for attribute in model.attributes if attribute.name in shown):
        feed(attribute.ask_if, shown[attribute.name], "asked if")
        if attribute.name in model.inputs and (owner := lists.owner(attribute.name)):
            graph.link(node(owner), shown[attribute.name], "each")
    for hypothesis in (hypothesis for hypothesis in model.hypotheses if hypothesis.attribute in shown):
        for triple in hypothesis.triples:
            feed(triple.evidence, shown[hypothesis.attribute])
    model = without_tables(model)
    for rule in model.rules:
        name = rule.row.table if rule.row else rule.name
        ends = [(c, target) for c in rule.conclusions for target in written_names(plan, m.target(c))]
        ends += [(m.Add(listed, m.Constant(1)), listed)] if (listed := filled.get(name)) else []
        for conclusion, end in ((conclusion, shown[target]) for conclusion, target in ends if target in shown):
            if with_rules:
                graph.link(box := graph.node(("rule", name), name, "rule"), end)
            for part in (rule.condition, *m.computed(conclusion)):
                feed(part, box if with_rules else end)
    return graph


def learned_tree(plan: Plan, subject: str | None) -> Graph:
    """The learned rules of an attribute. Those of one priority that begin alike share a branch."""
    learned = {d.slot.name: found for d in plan.decisions if (found := [c.rule for c in d.clauses if c.rule.learned])}
    if subject is None and len(learned) > 1:
        raise KBError(f"{', '.join(learned)} all have learned rules; choose one with --of")
    rules = learned.get(next(iter(learned), "") if subject is None else subject)
    if not rules:
        raise KBError(f"there is no learned rule{f' for {subject}' if subject else ''} to draw")
    graph, above = Graph("TB"), None
    for _, same_rank in groupby(rules, key=lambda rule: rule.priority):
        rank = list(same_rank)
        root = _branches(graph, rank, plan.model) if len(rank) > 1 else _single(graph, rank[0], plan.model)
        if above is not None:
            graph.link(above, root, "otherwise")
        above = root
    return graph


def _single(graph: Graph, rule: m.Rule, model: m.Model) -> int:
    if rule.condition is None:
        return _leaf(graph, rule, model)
    test = graph.node(("test", rule.name), write_condition(rule.condition, model=model), "test")
    graph.link(test, _leaf(graph, rule, model), "yes")
    return test


def _branches(graph: Graph, rules: list[m.Rule], model: m.Model) -> int:
    # Each fork, known by the tests that lead to it, has its further tests and the rule or fork that each leads to.
    forks: dict[tuple[m.Condition | None, ...], dict[tuple[m.Condition | None, m.Rule | None], None]] = {}
    for rule in rules:
        tests = rule.condition.operands if isinstance(rule.condition, m.And) else (rule.condition,)
        for depth, test in enumerate(tests):
            forks.setdefault(tests[:depth], {})[test, rule if depth == len(tests) - 1 else None] = None
    subjects = {}
    for path, ways in forks.items():
        names = {slot.name for test, _ in ways if test for slot in slots_read(test, model)}
        subjects[path] = names.pop() if len(names) == 1 else ""
    places = {path: graph.node((rules[0].name, path), subject or "?", "test") for path, subject in subjects.items()}
    for path, ways in forks.items():
        for test, ending in ways:
            label = write_condition(test, model=model) if test else "always"
            label = label.removeprefix(f"{write_name(subjects[path])} ").removeprefix("= ")
            graph.link(places[path], _leaf(graph, ending, model) if ending else places[(*path, test)], label)
    return places[()]


def _leaf(graph: Graph, rule: m.Rule, model: m.Model) -> int:
    assert rule.learned
    said = [
        write_conclusion(replace(c, certainty=1) if isinstance(c, m.Assign) else c, model=model)
        for c in rule.conclusions
    ]
    record = f"\n{rule.learned.right} of {rule.learned.decided} right" if rule.learned.decided else ""
    return graph.node(("leaf", rule.name), ", ".join(said) + record, "goal")


def proof_graph(explanation: Explanation) -> Graph:
    graph = Graph("LR")
    for position, step in enumerate(explanation.steps):
        role: Role = "derived" if step.supports else "input"
        if step.kind in ("rule", "hypothesis"):
            role = "rule"
        elif step.kind == "value" and step.value is None:
            role = "unknown"
        elif position in explanation.roots:
            role = "goal"
        graph.node(position, step.text, role)
        for support in step.supports:
            graph.link(support, position)
    return graph
