"""A model with lists as a flat one that speaks of one thing of each list, and what it takes to repeat that."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from kbshell import model as m
from kbshell.core.lists.aggregates import (
    Fold,
    Hoisting,
    Misplaced,
    Phrase,
    Site,
    names_in,
    variables_outside_aggregates,
)
from kbshell.core.tables import rules_in, without_tables
from kbshell.dependencies import components, goals_of, readings, slots_read
from kbshell.diagnostics import Diagnostic, KBError
from kbshell.paths import CASE, DEEPEST_LIST, Lists, second_in


class Layout:
    """Raises `KBError` with whatever is read or concluded in the wrong place.

    `model` is the flat one, and `lists` include those of pairs. `attributes` and `rules` are by owner, without the
    rules of the `folds`. For a list that a table fills, `rows` holds the further rules of the thing that each row
    makes. Its `positions` attribute is then that row's number, and that in `flags` says whether the row matches.

    If `is_bounded`, any thing past its list's length counts for nothing, so one unrolling serves every shorter list.
    """

    def __init__(self, written: m.Model, phrase: Phrase, is_bounded: bool = False) -> None:
        self.written, self.is_bounded = written, is_bounded
        self.goals = goals_of(written)
        self.lists = lists = Lists(written.lists)
        self.positions: dict[str, str] = {}
        self.flags: dict[str, str] = {}
        self.rows: dict[str, dict[int, list[m.Rule]]] = {}
        self._mistakes: dict[Diagnostic, None] = {}
        self._check_declarations()
        self._stop_if_wrong()
        model = without_tables(replace(written, tables=tuple(t for t in written.tables if t.outputs and not t.fills)))
        self._hoisting = hoisting = Hoisting(written, phrase, lists, dict(model.attribute), list(model.groups))
        self.folds = hoisting.folds
        self._relations = list(model.relations)
        for name in written.lists:
            self._declare_things(written.attribute[name], is_bounded)
        for attribute in written.attributes:
            self._hoist_question(attribute)
        rules = [rule for table in written.tables if table.fills for rule in self._filling(table)]
        rules += (hoisted for rule in model.rules for hoisted in self._hoisted_rule(rule))
        hypotheses = tuple(map(self._hoisted_hypothesis, model.hypotheses))
        tests = tuple(map(self._hoisted_test, model.tests))
        self._stop_if_wrong()
        self.attributes: dict[str, list[m.Attribute]] = defaultdict(list)
        for attribute in hoisting.attributes.values():
            self.attributes[lists.owner(attribute.name)].append(attribute)
        self.rules: dict[str, list[m.Rule]] = defaultdict(list)
        for rule in (*hoisting.rules, *rules):
            if (name := m.target(rule.conclusions[0])) not in self.folds:
                self.rules[lists.owner(name)].append(rule)
        self.model = replace(
            model,
            attributes=tuple(hoisting.attributes.values()),
            groups=tuple(hoisting.groups),
            relations=tuple(self._relations),
            goals=tuple(dict.fromkeys(name for goal in self.goals for name in self.parts_of(goal))),
            facts=(*model.facts, *self._fixed_cells()),
            rules=(*hoisting.rules, *rules, *self._rules_by_row()),
            hypotheses=hypotheses,
            tests=tests,
        )
        self.folds_by_term = {fold.term: fold for fold in self.folds.values()}
        self._check_cycles()
        self._stop_if_wrong()

    def parts_of(self, name: str) -> list[str]:
        """What a goal rests on: the lengths of the lists above it, itself, and for a list all that its things have."""
        lists, attributes = self.written.lists, self.written.attribute
        below = [each for each in attributes if name in lists.chain(lists.owner(each))] if name in lists else []
        return [*lists.chain(lists.owner(name)), name, *below]

    @contextmanager
    def _at(self, site: Site) -> Iterator[None]:
        try:
            yield
        except Misplaced as mistake:
            self._mistakes[Diagnostic(str(mistake), site.place)] = None

    def _stop_if_wrong(self) -> None:
        if self._mistakes:
            raise KBError(self._mistakes)

    def _site(self, name: str, statement: m.Statement, owner: str) -> Site:
        return Site(name, statement.place, frozenset(self.lists.chain(owner)))

    def _check_declarations(self) -> None:
        model, lists = self.written, self.lists
        fillers = {table.fills: table for table in reversed(model.tables)}
        for attribute in model.attributes:
            name, owner = attribute.name, lists.owner(attribute.name)
            with self._at(self._site(name, attribute, CASE)):
                if name in lists.of_item or (attribute.item and lists.of_item[attribute.item] != name):
                    item = attribute.item or name
                    raise Misplaced(f"'{item}' already stands for one of {lists.of_item[item]}")
                if len(lists.chain(name if attribute.item else owner)) > DEEPEST_LIST:
                    raise Misplaced(f"{name} lies within itself, or within more than {DEEPEST_LIST} lists")
                if attribute.ask and (filled := name if name in fillers else owner) in fillers.keys() - {None}:
                    raise Misplaced(f"the table {fillers[filled].name} fills {filled}, so nothing of it can be asked")
                is_decided = name in model.concluded or name in model.fact or attribute.default is not None
                if owner in fillers and not is_decided and not any(table.source for table in model.tables):
                    raise Misplaced(f"the table {fillers[owner].name} fills {owner}, but nothing gives {name} a value")
        statements: list[m.Statement] = [*model.rules, *model.tables, *model.facts, *model.hypotheses, *model.relations]
        for statement in statements:
            with self._at(self._site("", statement, CASE)):
                self._check_statement(statement, fillers)

    def _check_statement(self, statement: m.Statement, fillers: dict[str | None, m.Table]) -> None:
        lists, names = self.lists, list[str]()
        if isinstance(statement, m.Rule):
            names = [each.attribute for each in statement.conclusions if not isinstance(each, m.Derive)]
            if any(map(m.is_for_next_step, statement.conclusions)):
                raise Misplaced("a base with lists cannot have 'next' rules")
        elif isinstance(statement, m.Table):
            names = list(statement.outputs)
            if statement.fills and (first := fillers[statement.fills]) is not statement:
                raise Misplaced(f"the table {first.name} already fills {statement.fills}")
        elif isinstance(statement, m.Fact | m.Hypothesis):
            names = [statement.attribute]
        elif isinstance(statement, m.Relation) and (owner := lists.owner(statement.name)):
            raise Misplaced(f"a relation belongs to the case, so its name cannot begin with '{lists.prefix(owner)}'")
        for name in names:
            self._refuse_path(name)
            if name in lists:
                raise Misplaced(f"{name} is a list; a case gives its things, or a 'collect' table makes them")
            if lists.owner(name) != lists.owner(names[0]):
                raise Misplaced(f"{names[0]} and {name} belong to different things; conclude them separately")

    def _refuse_path(self, name: str) -> None:
        if name not in self.written.attribute and not second_in(name) and self.lists.steps(name)[0]:
            raise Misplaced(f"a path such as {name} can stand only in a test; write {self.lists.declared(name)}")

    def _declare_things(self, listed: m.Attribute, is_bounded: bool) -> None:
        """The attribute that has the item's own name is what `{person}` reads as."""
        hoisting, name, item = self._hoisting, listed.name, str(listed.item)
        site, noun = self._site(name, listed, name), item.replace("_", " ")
        position = self.positions[name] = hoisting.declare(name, "position", m.Kind.INTEGER, site)
        wording: m.Expression = m.Template((f"{noun} ", m.Ref(position)))
        if name in self.written.concluded:
            self.flags[name] = hoisting.declare(
                name, "is listed", m.Kind.BOOLEAN, site, default=False, stands_for=m.PART
            )
            hoisting.presence[name] = m.Flag(self.flags[name])
            wording = m.Constant(noun)
        elif is_bounded:
            hoisting.presence[name] = m.And((m.IsKnown(name), m.Compare(m.Ref(name), ">=", m.Ref(position))))
        if (own := f"{item}.name") in self.written.attribute:
            # The question for the name must read the same once it is answered.
            if (ask := hoisting.attributes[own].ask) and isinstance(wording, m.Template):
                parts = (each for part in ask.parts for each in (wording.parts if part == m.Ref(item) else [part]))
                hoisting.attributes[own] = replace(hoisting.attributes[own], ask=m.Template(tuple(parts)))
            wording = m.If(m.IsKnown(own), m.Template((m.Ref(own),)), wording)
        hoisting.attributes[item] = m.Attribute(item, m.Kind.TEXT, place=listed.place, step_of=name, stands_for=m.PART)
        hoisting.rules.append(m.Rule(f"list {name}", None, (m.Assign(item, wording),), place=listed.place))

    def _hoisted(self, node: m.N, site: Site, in_test: bool = False) -> m.N:
        with self._at(site):
            for name in () if in_test else names_in(node):
                self._refuse_path(name)
            variables = site.variables | variables_outside_aggregates(node)
            node = self._hoisting.hoisted(node, site._replace(variables=variables))
            self._hoisting.check_reads(node, site)
        return node

    def _hoist_question(self, attribute: m.Attribute) -> None:
        site = self._site(f"the question for {attribute.name}", attribute, self.lists.owner(attribute.name))
        if attribute.ask:
            self._hoisted(attribute.ask, site)
        ask_if = attribute.ask_if and self._hoisted(attribute.ask_if, site)
        if self.is_bounded and attribute.item and attribute.name in self.written.inputs:
            ask_if = self._hoisting.guarded(self.lists.owner(attribute.name), ask_if)
        if ask_if:
            otherwise = 0 if attribute.item else attribute.otherwise
            asking = replace(self._hoisting.attributes[attribute.name], ask_if=ask_if, otherwise=otherwise)
            self._hoisting.attributes[attribute.name] = asking

    def _hoisted_hypothesis(self, hypothesis: m.Hypothesis) -> m.Hypothesis:
        site = self._site(f"the evidence on {hypothesis.attribute}", hypothesis, self.lists.owner(hypothesis.attribute))
        triples = (replace(triple, evidence=self._hoisted(triple.evidence, site)) for triple in hypothesis.triples)
        return replace(hypothesis, triples=tuple(triples))

    def _hoisted_test(self, test: m.TestBlock) -> m.TestBlock:
        site = self._site("the test", test, CASE)
        with self._at(site):
            for given in test.given:
                steps, name = self.lists.steps(given.attribute)
                if any(not index.isdigit() or index[0] == "0" for _, index in steps):
                    raise Misplaced(f"the first thing of a list is number 1, so there is no {given.attribute}")
                if self.lists.owner(given.attribute) or (steps and self.lists.owner(steps[0][0])):
                    raise Misplaced(f"say whose {name} this is, with a path such as {self.lists.example(name)}")
                if filled := self.rows.keys() & {name, *(listed for listed, _ in steps)}:
                    raise Misplaced(f"a table fills {min(filled)}, so no test can give {given.attribute}")
        checks = (
            replace(check, condition=self._hoisted(check.condition, site._replace(place=check.place), in_test=True))
            for check in test.expectations
        )
        return replace(test, expectations=tuple(checks))

    def _hoisted_rule(self, rule: m.Rule, owner: str | None = None) -> list[m.Rule]:
        nodes = [node for each in rule.conclusions for node in m.computed(each)] + [rule.condition or m.EVERY]
        owner = self._owner_of(rule, nodes) if owner is None else owner
        site = self._site(rule.name, rule, owner)._replace(variables=variables_outside_aggregates(*nodes))
        conclusions, copying = [], []
        for each in rule.conclusions:
            if isinstance(each, m.Derive):
                each = replace(each, terms=tuple(self._hoisted(term, site) for term in each.terms))
                if owner:
                    each, copy = self._gathered(each, owner, site)
                    copying.append(copy)
            elif not isinstance(each, m.Member):
                each = replace(each, expression=self._hoisted(each.expression, site))
            conclusions.append(each)
        condition = self._hoisting.guarded(owner, rule.condition and self._hoisted(rule.condition, site))
        return [replace(rule, condition=condition, conclusions=tuple(conclusions)), *copying]

    def _owner_of(self, rule: m.Rule, nodes: list[m.Node]) -> str:
        """A rule that only derives facts is about the deepest things that it reads."""
        names = [each.attribute for each in rule.conclusions if not isinstance(each, m.Derive)]
        parts = (part for node in nodes for part in m.outside_aggregates(node))
        owners = map(self.lists.owner, names or (part.attribute for part in parts if hasattr(part, "attribute")))
        return max(owners, key=lambda owner: len(self.lists.chain(owner)), default=CASE)

    def _gathered(self, derive: m.Derive, owner: str, site: Site) -> tuple[m.Derive, m.Rule]:
        """Each thing derives facts of its own, whose union the rule that comes back copies into the relation."""
        hoisting, relation = self._hoisting, self.written.relation[derive.relation]
        union = hoisting.unused(f"{relation.name} by {site.name}")
        own = self.lists.prefix(owner) + union
        self._relations += (m.Relation(name, relation.columns, place=relation.place) for name in (own, union))
        cells = tuple(m.Variable(f"c{at}") for at in range(len(relation.columns)))
        hoisting.fold(
            union, Fold("union", own, self.lists.chain(owner)), m.Derive(union, cells), site, m.Pattern(own, cells)
        )
        copy = m.Rule(site.name, m.Pattern(union, cells), (m.Derive(relation.name, cells),), place=site.place)
        return replace(derive, relation=own), copy

    def _filling(self, table: m.Table) -> Iterator[m.Rule]:
        """The rules for the list's length. Those for its things go into `rows`."""
        assert table.fills
        rows = self.rows.setdefault(table.fills, {})
        for row in rules_in(table):
            assert row.row
            condition = row.condition
            if condition and any(isinstance(part, m.Pattern) for part in m.outside_aggregates(condition)):
                # A row makes one thing, where `+=` would add once for each fact that matches.
                condition = m.Compare(m.Aggregate("count", None, condition), ">", m.Constant(0))
            counting = replace(row, condition=condition, conclusions=(m.Add(table.fills, m.Constant(1)),))
            (counting,) = self._hoisted_rule(counting)
            yield counting
            site = self._site(row.name, row, table.fills)
            cells = (m.Assign(m.target(each), self._hoisted(m.computed(each)[0], site)) for each in row.conclusions)
            conclusions = (m.Assign(self.flags[table.fills], m.Constant(True)), *cells)
            rows[row.row.number] = [replace(counting, conclusions=(each,)) for each in conclusions]

    def _rules_by_row(self) -> Iterator[m.Rule]:
        for listed, rows in self.rows.items():
            for number, rules in rows.items():
                is_its_row = m.Compare(m.Ref(self.positions[listed]), "=", m.Constant(number))
                yield from (
                    replace(r, condition=m.And((is_its_row, r.condition)) if r.condition else is_its_row) for r in rules
                )

    def _fixed_cells(self) -> Iterator[m.Fact]:
        """With nothing but a default, an attribute of a table's things would pass for an input."""
        model = self.written
        for each in model.attributes:
            is_left = each.name not in model.concluded and each.name not in model.fact
            if is_left and self.lists.owner(each.name) in self.rows and each.default is not None:
                yield m.Fact(each.name, each.default)

    def _check_cycles(self) -> None:
        model, lists = self.model, self.lists
        reads = {
            name: set(lists.chain(lists.owner(name))) & model.lists.keys()
            for name in (*model.attribute, *model.relation)
        }
        for name, node in readings(model):
            reads[name].update(slot.name for slot in slots_read(node, model))
        for each in model.attributes:
            reads[each.name].update(filter(None, [each.copy_of]))
        for cycle in components(reads):
            culprits = [name for name in cycle if name in self.folds or name in lists]
            if culprits and (len(cycle) > 1 or cycle[0] in reads[cycle[0]]):
                names = ", ".join(n for n in cycle if n in self.written.attribute or n in self.written.relation)
                message = f"a list must be settled before anything goes over it, but these are in a cycle: {names}"
                culprit = model.attribute.get(culprits[0]) or model.relation[culprits[0]]
                self._mistakes[Diagnostic(message, culprit.place)] = None
