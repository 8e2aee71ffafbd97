"""Finds the list that each aggregate goes over, and takes the aggregate out of the rule in which it stands.

It becomes a *term*, which ordinary rules work out for each thing, and a *fold* of the terms, which belongs to what
contains those things. Pairs make a list of their own, whose things hold copies of what they read of the second thing.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from kbshell import model as m
from kbshell.diagnostics import Place
from kbshell.paths import CASE, Lists, second_in

Phrase = Callable[[m.Condition, m.Model], str]

_ONE, _YES, _NO = m.Constant(1), m.Constant(True), m.Constant(False)


class Fold(NamedTuple):
    """`lists` lead from what contains the things down to them. The term belongs to the last, or to a list of pairs."""

    function: Literal["sum", "any", "all", "min", "max", "union"]
    term: str
    lists: tuple[str, ...]


class Misplaced(Exception):
    """Something is read where it cannot be. The argument says so, in words for the author."""


class Site(NamedTuple):
    """Where a node stands: the statement, the lists whose things it is about, and the variables outside it."""

    name: str
    place: Place | None
    seen: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()


@dataclass
class Hoisting:
    """Gathers the attributes and rules that the aggregates need. `presence` tests that a list's thing is there."""

    model: m.Model
    phrase: Phrase
    lists: Lists
    attributes: dict[str, m.Attribute]
    groups: list[m.Group]
    presence: dict[str, m.Condition] = field(default_factory=dict)
    rules: list[m.Rule] = field(default_factory=list)
    folds: dict[str, Fold] = field(default_factory=dict)
    _made: dict[object, str] = field(default_factory=dict)

    def declare(self, owner: str, name: str, kind: m.Kind, site: Site, **clauses: Any) -> str:
        name = self.unused(self.lists.prefix(owner) + name)
        self.attributes[name] = m.Attribute(name, kind, place=site.place, step_of=site.name, **clauses)
        return name

    def unused(self, name: str) -> str:
        while name in self.attributes or name in self.model.relation or name in self.lists or name in self.folds:
            name += "'"
        return name

    def guarded(self, owner: str, condition: m.Condition | None) -> m.Condition | None:
        return _joined(*map(self.presence.get, self.lists.chain(owner)), condition)

    def fold(self, name: str, fold: Fold, conclusion: m.Conclusion, site: Site, *more: m.Condition) -> None:
        """The rule is never tried. It gives the fold its type, and its place after the term and the lengths."""
        self.folds[name] = fold
        lengths = (m.Compare(m.Ref(listed), ">", m.Constant(0)) for listed in fold.lists)
        self.rules.append(m.Rule(site.name, _joined(*lengths, *more), (conclusion,), place=site.place))

    def hoisted(self, node: m.N, site: Site) -> m.N:
        """With a `Tally` for each aggregate over a list."""

        def tally(part: m.Node) -> m.Node | None:
            if isinstance(part, m.Tally):
                return part
            return self._tally(part, site) if isinstance(part, m.Aggregate) else None

        return m.rewritten(node, tally)

    def check_reads(self, node: m.Node, site: Site) -> None:
        for name in names_in(node):
            if (owner := self.lists.owner(name)) and owner not in site.seen:
                item = self.lists[owner]
                raise Misplaced(
                    f"{site.name} is not about one {item}, so it cannot read {name}; go over all of them with "
                    "count(...), any(...), all(...), sum(...), min(...), max(...) or mean(...)"
                )

    def _tally(self, node: m.Aggregate, site: Site) -> m.Tally | None:
        lists, written = self.lists, node
        if node.function == "count" and isinstance(node.operand, m.Ref):
            if lists.owner(node.operand.attribute) in (CASE, *site.seen):
                return m.Tally(node.operand.attribute, written)
            node = replace(node, function="sum")
        if (over := node.second[1] if node.second else self._range_of(node, site)) == CASE:
            return None
        if node.second and not self._mentions_first(node, over, site):
            node = _without_second(node, lists)
        if over not in lists:
            raise Misplaced(
                "an aggregate within a pair cannot read the second thing; give that thing an attribute for it"
            )
        if shared := site.variables & _variables(m.walk(node)):
            raise Misplaced(f"?{min(shared)} is also used outside this aggregate over {over}; move its pattern inside")
        chain, written = lists.chain(over), replace(written, over=over)
        kept = {listed for listed in site.seen if over not in lists.chain(listed)}
        parts = [part for child in m.children(node) for part in m.outside_aggregates(child)]
        inner = site._replace(
            seen=site.seen if node.second else frozenset((*kept, *chain)), variables=_variables(parts)
        )
        node = replace(node, operand=node.operand and self.hoisted(node.operand, inner))
        node = replace(node, condition=self.hoisted(node.condition, inner))
        self.check_reads(node, inner)
        within = tuple(listed for listed in chain[:-1] if listed not in site.seen) + chain[-1:]
        if (key := (node, within)) not in self._made:
            self._made[key] = self._define(node, written, within, site)
        return m.Tally(self._made[key], written)

    def _mentions_first(self, node: m.Aggregate, listed: str, site: Site) -> bool:
        """Whether the list's own item is in use too, or is the site's thing and has its own lists read."""
        owners = {self.lists.owner(name) for name in names_in(node) if not second_in(name)}
        return listed in owners or (listed in site.seen and any(listed in self.lists.chain(each) for each in owners))

    def _range_of(self, node: m.Aggregate, site: Site) -> str:
        """The deepest list that it mentions, among those that the site is not about if any. `CASE` for a relation."""
        lists = self.lists
        parts = [part for child in m.children(node) for part in m.outside_aggregates(child)]
        inner = [part for part in parts if isinstance(part, m.Aggregate)]
        mentioned = {lists.owner(part.attribute) for part in parts if hasattr(part, "attribute")} - {CASE}
        has_pattern = any(isinstance(part, m.Pattern) for part in parts)
        if has_pattern and mentioned <= site.seen and node.function not in ("any", "all"):
            return CASE
        for part in () if mentioned else inner:
            is_listed = part.function != "count" or part.operand is None
            is_listed = is_listed and not m.contains(part, m.Pattern)
            owners = map(lists.owner, names_in(part))
            mentioned |= set(map(lists.owner, owners) if is_listed else owners) - {CASE}
        if not mentioned:
            if m.contains(node, m.Pattern) and node.function not in ("any", "all"):
                return CASE
            raise Misplaced(f"'{node.function}' must mention an attribute of a list's things, or have a pattern")
        candidates = sorted(mentioned - site.seen or mentioned)
        deepest = max(candidates, key=lambda listed: len(lists.chain(listed)))
        if others := [listed for listed in candidates if listed not in lists.chain(deepest)]:
            raise Misplaced(
                f"'{node.function}' mentions both {deepest} and {others[0]}; for pairs, put one aggregate within "
                f"another, as in any(any(... for other in {others[0]}))"
            )
        return deepest

    def _define(self, node: m.Aggregate, written: m.Aggregate, within: tuple[str, ...], site: Site) -> str:
        lists, text = self.lists, self.phrase(m.Predicate(written), self.model)
        container, second = lists.owner(within[0]), node.second and node.second[0]

        def is_of_member(name: str) -> bool:
            return (second_in(name) or (None,))[0] == second if second else lists.owner(name) in within

        others = [name for name in names_in(node) if not is_of_member(name)]
        owners = {container, *map(lists.owner, others)}
        owner = max(sorted(owners), key=lambda listed: len(lists.chain(listed)))
        if any(map(second_in, others)) or not owners <= {CASE, *lists.chain(owner)}:
            raise Misplaced(f"{text} reads more than a pair of things; give one of them an attribute for a part of it")
        members, copies = within[-1], dict[str, str]()
        if owner != container:
            members = self.unused(f"{lists.prefix(owner)}pairs for {text}")
            lists.add(members, f"pair {len(lists)}")

        def of_member(name: str) -> str:
            if (name := lists.declared(name)) not in copies:
                copies[name] = (
                    name if owner == container or lists.owner(name) not in within else self._copy(name, members, site)
                )
            return copies[name]

        node = m.renamed(replace(node, second=None), lambda name: of_member(name) if is_of_member(name) else name)
        guards = [m.renamed(self.presence[listed], of_member) for listed in within if listed in self.presence]
        guard = self.guarded(owner, _joined(*guards))
        return _Folding(self, site, text, owner, members, within, guard).attribute_for(node, written)

    def _copy(self, name: str, pairs: str, site: Site) -> str:
        source = self.attributes.get(name) or self.model.attribute[name]
        shown = {"labels": source.labels, "places": source.places, "unit": source.unit}
        ranged = {"values": source.values, "low": source.low, "high": source.high}
        copy = self.declare(pairs, name, source.kind, site, copy_of=name, **shown, **ranged)
        self.groups += [replace(group, attribute=copy) for group in self.groups if group.attribute == name]
        return copy


@dataclass
class _Folding:
    """The attributes and rules for one aggregate."""

    hoisting: Hoisting
    site: Site
    text: str
    owner: str
    members: str
    within: tuple[str, ...]
    guard: m.Condition | None

    def attribute_for(self, node: m.Aggregate, written: m.Aggregate) -> str:
        function, operand, condition = node.function, node.operand or _ONE, node.condition
        is_matched = any(isinstance(part, m.Variable) for part in m.outside_aggregates(condition))
        matches = m.Compare(m.Aggregate("count", None, condition), ">", m.Constant(0)) if is_matched else condition
        if function in ("any", "all"):
            test = _joined(self.guard, matches if function == "any" else m.Not(matches)) or m.EVERY
            term = self._term(m.Kind.BOOLEAN)
            self._rule(None, m.Assign(term, m.If(test, *((_YES, _NO) if function == "any" else (_NO, _YES)))))
            return self._fold(function, term, written)
        if function in ("count", "sum"):
            term = self._term(m.Kind.INTEGER if function == "count" else m.Kind.NUMBER)
            self._rule(_joined(self.guard, condition), m.Add(term, operand))
            return self._fold("sum", term, written)
        term, counter = self._term(node.kind), self._term(m.Kind.INTEGER)
        if function == "mean":
            self._rule(_joined(self.guard, condition), m.Add(term, operand), m.Add(counter, _ONE))
        else:
            extreme = node if is_matched else operand
            self._rule(_joined(self.guard, matches), m.Assign(term, extreme), m.Add(counter, _ONE))
        folded, count = (
            m.Ref(self._fold("sum" if function == "mean" else function, term)),
            m.Ref(self._fold("sum", counter)),
        )
        # Of no things it is like the answer to a question that does not apply.
        has_things = m.Compare(count, ">", m.Constant(0))
        name = self.hoisting.declare(self.owner, self.text, node.kind, self.site, stands_for=written, ask_if=has_things)
        self._rule(has_things, m.Assign(name, m.Arithmetic((folded, count), ("/",)) if function == "mean" else folded))
        return name

    def _term(self, kind: m.Kind) -> str:
        return self.hoisting.declare(self.members, f"term of {self.text}", kind, self.site, stands_for=m.PART)

    def _fold(self, function: Any, term: str, written: m.Aggregate = m.PART) -> str:
        name = f"fold of {self.text}" if written is m.PART else self.text
        name = self.hoisting.declare(
            self.owner, name, self.hoisting.attributes[term].kind, self.site, stands_for=written
        )
        conclusion = (m.Add if function == "sum" else m.Assign)(name, m.Ref(term))
        self.hoisting.fold(name, Fold(function, term, self.within), conclusion, self.site)
        return name

    def _rule(self, condition: m.Condition | None, *conclusions: m.Conclusion) -> None:
        self.hoisting.rules.append(
            m.Rule(self.site.name, condition, conclusions, place=self.site.place, passes_over=True)
        )


def names_in(node: m.Node) -> Iterator[str]:
    """Of the attributes that it reads."""
    return (part.attribute for part in m.walk(node) if hasattr(part, "attribute"))


def variables_outside_aggregates(*nodes: m.Node) -> frozenset[str]:
    return _variables(part for node in nodes for part in m.outside_aggregates(node))


def _variables(parts: Any) -> frozenset[str]:
    return frozenset(part.name for part in parts if isinstance(part, m.Variable))


def _joined(*conditions: m.Condition | None) -> m.Condition | None:
    return m.all_of([condition for condition in conditions if condition is not None and condition != m.EVERY])


def _without_second(node: m.Aggregate, lists: Lists) -> m.Aggregate:
    """Where the item's own name is not in use, the name after `for` is only another word for it."""
    assert node.second
    second = node.second[0]
    plain = m.renamed(node, lambda name: lists.declared(name) if (second_in(name) or (None,))[0] == second else name)
    return replace(plain, second=None)
