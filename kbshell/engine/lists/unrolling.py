"""A base with lists, for one shape of case, as a flat base whose attributes are named by their paths.

This is what explanations, questions, tests and proofs read, and so it is the definition of what a list means.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from functools import partial
from typing import NamedTuple

from kbshell import model as m
from kbshell.core.lists.aggregates import Fold, names_in
from kbshell.core.lists.layout import Layout
from kbshell.core.numbers import LARGEST
from kbshell.core.plan import Plan
from kbshell.core.types import APPROXIMATE
from kbshell.engine.lists.folding import reach_of_term
from kbshell.paths import CASE

_NEVER = m.Compare(m.Constant(0), ">", m.Constant(0))
_ENDS: dict[m.Kind, tuple[m.Scalar, m.Scalar]] = {
    m.Kind.NUMBER: (-LARGEST, LARGEST),
    m.Kind.DATE: (date.min, date.max),
    m.Kind.TIME: (time.min, time.max),
    m.Kind.DATETIME: (datetime.min, datetime.max),
}


class Member(NamedTuple):
    """`label` stands in the brackets of its path. `number` is its position, or that of the row that makes it."""

    label: str
    number: int
    shape: "Shape"


# For each list of one thing, in written order, its name and its members.
Shape = tuple[tuple[str, tuple[Member, ...]], ...]


@dataclass(eq=False)
class Instance:
    """One thing of an unrolled base. `around` holds it and all that contain it, by their owners."""

    owner: str
    path: str
    number: int = 0
    around: dict[str, "Instance"] = field(default_factory=dict)
    things: dict[str, list["Instance"]] = field(default_factory=dict)
    second: "Instance | None" = None

    def below(self, lists: tuple[str, ...]) -> list["Instance"]:
        """The things at the end of a chain of lists."""
        found = [self]
        for listed in lists:
            found = [thing for each in found for thing in each.things[listed]]
        return found


def shape_up_to(layout: Layout, length: int, owner: str = CASE) -> Shape:
    """With so many things in every list that a case gives, and one for each row of a table."""
    shape = []
    for listed in (name for name in layout.written.lists if layout.lists.owner(name) == owner):
        labels = {row: f"row {row}" for row in layout.rows.get(listed, ())} or {n: str(n) for n in range(1, length + 1)}
        shape.append(
            (listed, tuple(Member(label, n, shape_up_to(layout, length, listed)) for n, label in labels.items()))
        )
    return tuple(shape)


class Unrolling:
    """`plan` is that of the layout's own model. `holders` give the thing that each attribute belongs to.

    In a bounded layout no list may be longer than its shape, and a rule keeps its one name in every thing.
    """

    def __init__(self, layout: Layout, plan: Plan, shape: Shape) -> None:
        self._layout, self._lists, self._plan = layout, layout.lists, plan
        self._attributes: list[m.Attribute] = []
        self._groups: list[m.Group] = []
        self._facts: list[m.Fact] = []
        self._rules: list[m.Rule] = []
        self._hypotheses: list[m.Hypothesis] = []
        self._pairs: set[str] = set()
        self.holders: dict[str, Instance] = {}
        source = layout.model

        self._fold_rules = {m.target(rule.conclusions[0]): rule for rule in source.rules}
        # A thing's own facts go straight into the relation for which they are gathered.
        self._gathered = {
            fold.term: self._target_of(name) for name, fold in layout.folds.items() if fold.function == "union"
        }
        self.root = self._instance(CASE, "", 0, {}, shape)
        self._spell_out(self.root)
        self._declare_absent_cells()
        self.model = replace(
            source,
            attributes=tuple(self._attributes),
            groups=tuple(self._groups),
            relations=layout.written.relations,
            goals=tuple(dict.fromkeys(path for goal in source.goals for path in self.paths_of(goal))),
            facts=tuple(self._facts),
            rules=tuple(self._rules),
            hypotheses=tuple(self._hypotheses),
        )

    def paths_of(self, name: str) -> list[str]:
        """Those of an attribute in every thing."""
        return [self.path(name, thing) for thing in self.root.below(self._lists.chain(self._lists.owner(name)))]

    def path(self, name: str, thing: Instance) -> str:
        """Of the attribute as this thing reads it."""
        if name in self._gathered:
            return self._gathered[name]
        if not (owner := self._lists.owner(name)):
            return name
        holder = thing.around[owner]
        if holder.second and (source := self._layout.model.attribute[name].copy_of):
            return self.path(source, holder.second)
        return holder.path + name[len(self._lists[owner]) :]

    def _instance(self, owner: str, path: str, number: int, around: dict[str, Instance], shape: Shape) -> Instance:
        thing = Instance(owner, path, number)
        thing.around = around | {owner: thing}
        for listed, members in shape:
            stem = self.path(listed, thing)
            thing.things[listed] = [
                self._instance(listed, f"{stem}[{label}]", at, thing.around, inner) for label, at, inner in members
            ]
        return thing

    def _spell_out(self, thing: Instance) -> None:
        layout, owner = self._layout, thing.owner
        path = partial(self.path, thing=thing)
        for attribute in layout.attributes[owner]:
            if not attribute.copy_of:
                self._declare(attribute, thing)
        for rule in (*layout.rules[owner], *layout.rows.get(owner, {}).get(thing.number, ())):
            if not (isinstance(rule.condition, m.Pattern) and rule.condition.relation in layout.folds):
                self._rules.append(self._rule(rule, thing))
        for name, fold in layout.folds.items():
            if self._lists.owner(name) == owner:
                folded = list(self._folded(name, fold, thing))
                self._rules += folded
        for each in layout.model.hypotheses:
            if self._lists.owner(each.attribute) == owner:
                triples = tuple(replace(triple, evidence=m.renamed(triple.evidence, path)) for triple in each.triples)
                self._hypotheses.append(replace(each, attribute=path(each.attribute), triples=triples))

    def _declare(self, attribute: m.Attribute, thing: Instance) -> None:
        layout, name, path = self._layout, attribute.name, partial(self.path, thing=thing)
        ask, ask_if = (node and m.renamed(node, path) for node in (attribute.ask, attribute.ask_if))
        cell = replace(m.at_path(attribute, path(name)), ask=ask, ask_if=ask_if)  # type: ignore[arg-type]
        if (fold := layout.folds_by_term.get(name)) and fold.function in ("min", "max"):
            cell = replace(cell, default=_ENDS[cell.kind][fold.function == "min"])
        if attribute.item and layout.is_bounded:
            cell = replace(cell, high=len(thing.things[name]))
        self._attributes.append(cell)
        self.holders[cell.name] = thing
        self._groups += (replace(each, attribute=cell.name) for each in layout.model.groups if each.attribute == name)
        fixed = thing.number if name == layout.positions.get(thing.owner) else layout.model.fact.get(name)
        self._facts += [] if fixed is None else [m.Fact(cell.name, fixed)]
        for member in thing.things.get(name, ()):
            self._spell_out(member)

    def _rule(self, rule: m.Rule, thing: Instance) -> m.Rule:
        path = partial(self.path, thing=thing)
        because = rule.because and m.reworded(rule.because, self._readable(thing), path)
        learned = rule.learned and replace(rule.learned, skips=tuple(map(path, rule.learned.skips)))
        first = thing.around[self._lists.owner(thing.owner)] if thing.second else thing
        return replace(
            rule,
            name=self._named(rule, first),
            condition=rule.condition and m.renamed(rule.condition, path),
            conclusions=tuple(m.renamed(conclusion, path) for conclusion in rule.conclusions),
            because=because,
            learned=learned,
        )

    def _named(self, rule: m.Rule, thing: Instance) -> str:
        return rule.name if self._layout.is_bounded else named_for(rule.name, thing.path)

    def _readable(self, thing: Instance) -> set[str]:
        return {attribute.name for owner in thing.around for attribute in self._layout.attributes[owner]}

    def _folded(self, name: str, fold: Fold, thing: Instance) -> Iterator[m.Rule]:
        """While a list's length is unknown, a rule that can never fire stands for the things that it may hold."""
        rule = self._fold_rules[name]
        rule, target = m.Rule(self._named(rule, thing), None, (), place=rule.place), self.path(name, thing)
        container = thing.around[self._lists.owner(fold.lists[0])]
        members = container.below(fold.lists)
        if (owner := self._lists.owner(fold.term)) != fold.lists[-1]:
            members = [self._pair(owner, thing, second) for second in members]
        terms = [self.path(fold.term, member) for member in members]
        has_more: list[m.Condition] = [
            m.Compare(m.Ref(self.path(listed, each)), ">", m.Constant(len(each.things[listed])))
            for depth, listed in enumerate(fold.lists)
            for each in container.below(fold.lists[:depth])
            if listed not in self._layout.rows
        ]
        if fold.function in ("any", "all"):
            flags = [m.Flag(term) if fold.function == "any" else m.Not(m.Flag(term)) for term in terms]
            outcomes = m.Constant(fold.function == "any"), m.Constant(fold.function == "all")
            yield replace(rule, conclusions=(m.Assign(target, m.If(_either([*flags, *has_more]), *outcomes)),))
        elif fold.function == "union":
            relation = self._layout.written.relation[self._gathered[fold.term]]
            cells = tuple(m.Constant(_any_value(column.kind)) for column in relation.columns)
            yield replace(rule, condition=_either(has_more), conclusions=(m.Derive(relation.name, cells),))
        elif fold.function == "sum":
            yield from (replace(rule, conclusions=(m.Add(target, m.Ref(term)),)) for term in terms)
            for end in (*map(m.Constant, filter(None, reach_of_term(self._plan, fold))), self._blank(name)):
                yield replace(rule, condition=_either(has_more), conclusions=(m.Add(target, end),))
        else:
            # No function of the base can hide the built-in one under this name.
            extreme = m.Call(f"{fold.function} ", tuple(map(m.Ref, terms))) if terms else self._blank(name)
            yield replace(rule, condition=m.Not(_either(has_more)), conclusions=(m.Assign(target, extreme),))

    def _blank(self, name: str) -> m.Expression:
        """A value that gives a fold of no things the type that it would have with some."""
        if self._plan.decisions[self._plan.slot(name)].type is APPROXIMATE:
            return m.Call("sqrt ", (m.Constant(0),))
        return m.Constant(_any_value(self._layout.model.attribute[name].kind))

    def _pair(self, pairs: str, thing: Instance, second: Instance) -> Instance:
        pair = Instance(pairs, f"{self.path(pairs, thing)} with {second.path}", second=second)
        pair.around = thing.around | {pairs: pair}
        if pair.path not in self._pairs:
            self._pairs.add(pair.path)
            self._spell_out(pair)
        return pair

    def _target_of(self, union: str) -> str:
        copying = (
            r for r in self._layout.rules[CASE] if isinstance(r.condition, m.Pattern) and r.condition.relation == union
        )
        return m.target(next(copying).conclusions[0])

    def _declare_absent_cells(self) -> None:
        """A test may speak of a thing that is not there, whose cells are unknown."""
        source, declared = self._layout.model, {attribute.name for attribute in self._attributes}
        conditions = [check.condition for test in source.tests for check in test.expectations]
        conditions += (
            [rule.condition for rule in self._rules if rule.passes_over and rule.condition] if source.tests else []
        )
        for path in dict.fromkeys(name for condition in conditions for name in names_in(condition)):
            if path not in declared:
                attribute = source.attribute[path]
                self._attributes.append(m.Attribute(path, attribute.kind, attribute.values))
                self._groups += (replace(g, attribute=path) for g in source.groups if g.attribute == attribute.name)


def named_for(rule: str, path: str) -> str:
    return f"{rule} for {path}" if path else rule


def _either(conditions: list[m.Condition]) -> m.Condition:
    return m.Or(tuple(conditions)) if conditions[1:] else conditions[0] if conditions else _NEVER


def _any_value(kind: m.Kind) -> m.Scalar:
    return _ENDS[kind][0] if kind.temporal else 0 if kind.numeric else "" if kind is m.Kind.TEXT else False
