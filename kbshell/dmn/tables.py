"""A DMN decision table as a `table`, with whatever else its hit policy and its defaults need."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar
from xml.etree.ElementTree import Element

from kbshell import model as m
from kbshell.dmn.document import Refused, text_of
from kbshell.dmn.draft import NEEDS_LISTS
from kbshell.dmn.items import ANY, Item
from kbshell.dmn.overlap import overlaps
from kbshell.dmn.scope import Bound, Listed, Scope
from kbshell.feel.conditions import any_of
from kbshell.feel.trees import NULL, SUBJECT, Name, Node, Operation, Term, mentions_subject, rewritten, tested, walk
from kbshell.feel.values import NUMBER, Value
from kbshell.model import Kind
from kbshell.values import BadValue
from kbshell.values.names import tidy

_T = TypeVar("_T")

_POLICIES: dict[tuple[str, str], m.Policy] = {
    ("UNIQUE", ""): "unique", ("ANY", ""): "unique", ("FIRST", ""): "first", ("PRIORITY", ""): "first",
    ("COLLECT", ""): "collect", ("COLLECT", "SUM"): "sum", ("COLLECT", "COUNT"): "count", ("COLLECT", "MIN"): "min",
    ("COLLECT", "MAX"): "max", ("RULE ORDER", ""): "collect", ("OUTPUT ORDER", ""): "collect",
}  # fmt: skip
_ENTRY = Name("`")
_ONE = m.Constant(1)
_PLAIN_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|null|-|')


def read_table(element: Element, name: str, item: Item, scope: Scope) -> Bound:
    """The attribute that it decides, or one for each of its outputs, or the list that it fills."""
    return _Table(element, name, scope).read(item)


class _Table:
    def __init__(self, element: Element, name: str, scope: Scope) -> None:
        self._element, self._name, self._scope = element, name, scope
        self._draft, self._document, self._where = scope.draft, scope.draft.document, scope.where
        self._rules, self._outputs = element.findall("rule"), element.findall("output")
        self._hit_policy = element.get("hitPolicy", "UNIQUE")
        entries = (*element.iterfind("rule/outputEntry"), *element.iterfind("output/defaultOutputEntry"))
        is_set = len(self._outputs) == 1 and all(_PLAIN_TEXT.fullmatch(text_of(each)) for each in entries)
        is_collect = self._hit_policy == "COLLECT" and not element.get("aggregation")
        self._fills = self._hit_policy in ("RULE ORDER", "OUTPUT ORDER") or (is_collect and not is_set)
        self._is_ranked = self._hit_policy in ("PRIORITY", "OUTPUT ORDER")
        self._is_sound = True
        self._guards: list[tuple[m.Expression, m.Condition]] = []

    def read(self, item: Item) -> Bound:
        policy, inputs = self._policy(), self._element.findall("input")
        tests, values = ([rule.findall(tag) for rule in self._rules] for tag in ("inputEntry", "outputEntry"))
        for number, entries in enumerate(zip(tests, values, strict=True), 1):
            if tuple(map(len, entries)) != (len(inputs), len(self._outputs)):
                raise BadValue(f"rule {number} does not have one entry for each input and output")
        columns = [self._tried("", self._input, each, at, [row[at] for row in tests]) for at, each in enumerate(inputs)]
        names = [tidy(each.get("name") or each.get("label") or "") for each in self._outputs]
        if len(names) > 1:
            if "" in names or len(set(names)) < len(names):
                raise BadValue("each of a table's several outputs needs a name of its own")
            is_other = (item.is_list and not self._fills) or (item.kind and not self._document.is_camunda)
            if is_other or item.parts.keys() - set(names):
                raise BadValue("this table's outputs are not the components of its type")
        elif item.parts.keys() == set(names):
            raise BadValue("its type has components, but a table with one output gives a plain value")
        stem = self._draft.listing(self._name, self._where) if self._fills else self._name
        targets = [f"{stem}.{each or 'value'}" for each in names] if len(names) > 1 or self._fills else [stem]
        items = [item.parts.get(each, ANY) for each in names] if len(names) > 1 else [item]
        outputs = [
            self._tried("", self._output, policy, *each, [row[at] for row in values])
            for at, each in enumerate(zip(self._outputs, targets, items, strict=True))
        ]
        if not self._is_sound:
            raise Refused
        read = [each for each in columns if each and (any(each[1]) or isinstance(each[0], m.Ref))]
        read += [(it, [test] * len(tests)) for it, test in self._guards]
        cells, ranks, defaults = zip(*filter(None, outputs), strict=True)
        rows = [
            m.TableRow(tuple(column[at] for _, column in read), tuple(each[at] for each in cells), _because(rule))
            for at, rule in enumerate(self._rules)
        ]
        if self._is_ranked:
            rows = self._by_priority(rows, ranks)
        table = m.Table(self._name, policy, tuple(heading for heading, _ in read), tuple(targets), tuple(rows))
        if self._fills:
            return self._fill(replace(table, fills=self._name), defaults)
        self._conclude(table, defaults)
        found = {name: Value.of(self._draft.attributes[each]) for name, each in zip(names, targets, strict=True)}
        return found if len(names) > 1 else found[names[0]]

    def _policy(self) -> m.Policy:
        aggregation = self._element.get("aggregation", "") if self._hit_policy == "COLLECT" else ""
        if (policy := _POLICIES.get((self._hit_policy, aggregation))) is None:
            raise BadValue(f"'{self._hit_policy} {aggregation}".rstrip() + "' is no hit policy")
        if not self._outputs:
            raise BadValue("this table has no output")
        if aggregation and self._outputs[1:]:
            raise BadValue(f"the hit policy COLLECT {aggregation} takes one output")
        return policy

    def _tried(self, where: str, read: Callable[..., _T], *arguments: object) -> _T | None:
        """Carries on after a mistake, so that all of a table's are reported together."""
        with suppress(Refused), self._document.at(f"{self._where}, {where}" if where else self._where):
            return read(*arguments)
        self._is_sound = False
        return None

    def _cells(self, entries: Sequence[Element], column: str, read: Callable[[Element], _T]) -> list[_T | None]:
        known: dict[tuple[str, str | None], _T | None] = {}
        keys = [(text_of(entry), entry.get("expressionLanguage")) for entry in entries]
        for number, (key, entry) in enumerate(zip(keys, entries, strict=True), 1):
            if key not in known:
                known[key] = self._tried(f"rule {number}, {column}", read, entry)
        return [known[key] for key in keys]

    def _input(
        self, element: Element, position: int, entries: Sequence[Element]
    ) -> tuple[m.Expression, list[m.Condition | None]]:
        expression, alias = element.find("inputExpression"), element.get("inputVariable")
        label = tidy(element.get("label", ""))
        column = f"input '{label or tidy(text_of(expression))[:40] or position + 1}'"
        aliases = {Name(alias or "cellInput")} if self._document.is_camunda else set()

        def parse(entry: Element) -> Node | None:
            tree = self._document.tree(entry, "tests")
            return tree and rewritten(tree, lambda node: SUBJECT if node in aliases else node)

        trees = self._cells(entries, column, parse)
        with self._document.at(f"{self._where}, {column}"):
            tree = None if expression is None else self._document.tree(expression)
            tree = tree or (self._unnamed(alias, label) if any(trees) else Term("true"))
            item = self._item_of(expression, trees)
            allowed = self._draft.items.constrained(item, element.find("inputValues"))
            subject = self._subject(
                tree, allowed, label, self._document.agrees_on_values(text_of(expression)), any(trees)
            )
            scope = self._scope.within({_ENTRY.column: subject})
            if not self._document.is_camunda and element.find("inputValues") is not None:
                self._guard(subject, allowed, element.find("inputValues"), scope)
        return subject.expression, self._cells(entries, column, lambda it: self._test(parse(it), subject, scope))

    def _unnamed(self, alias: str | None, label: str) -> Node:
        """What a column with no expression tests. Modellers leave it empty, and show only the label."""
        is_own = [each.get("inputVariable") for each in self._element.findall("input")].count(alias) == 1
        if alias and is_own and alias != "input":
            return Name(alias)
        if not label:
            raise BadValue("this column has neither an expression nor a label")
        self._document.report.assumed(f"the column '{label}' has no expression, so it tests what its label names.")
        return Name(label)

    def _item_of(self, expression: Element | None, trees: Sequence[Node | None]) -> Item:
        """The declared type. Camunda's `date` also serves for a date with a time."""
        item = self._draft.items.named(None if expression is None else expression.get("typeRef"))
        ends = (it for tree in trees if tree for node in walk(tree) for it in _compared_with_entry(node))
        shown = next((self._scope.literal(term, None) for term in ends), None)
        is_doubted = not self._document.heeds_types or (self._document.is_camunda and item.kind is Kind.DATE)
        if shown and not item.parts and (not item.like or (is_doubted and item.like.type != shown.type)):
            return Item.of(shown)
        return item

    def _subject(self, tree: Node, allowed: Item, label: str, is_agreed: bool, is_tested: bool) -> Value:
        draft, scope = self._draft, self._scope
        if (name := scope.undeclared(tree)) and allowed.kind:
            if allowed.is_list and not allowed.listed:
                raise BadValue(f"its type {NEEDS_LISTS}")
            scope.declare(name, Item(allowed.kind, allowed.unit) if not allowed.is_list else allowed, label)
        subject = scope.value(tree, allowed.like)
        match subject.expression:
            case m.Ref(name) if is_agreed and name in draft.inputs:
                draft.narrow(name, allowed)
            case m.Constant() as constant if is_tested:
                name = draft.fresh(f"{label or 'input'} of {self._name}")
                subject = draft.concluded(name, ANY, [subject], self._where)
                draft.assign(name, constant, None, self._where)
        return subject

    def _guard(self, subject: Value, allowed: Item, values: Element | None, scope: Scope) -> None:
        """For a value that its column does not allow, a table gives null."""
        held = subject.expression
        if isinstance(held, m.Ref) and allowed.admits(self._draft.attributes[held.attribute]):
            return
        if values is not None and (test := self._test(self._document.tree(values, "tests"), subject, scope)):
            self._guards.append((held, test))

    def _test(self, tree: Node | None, subject: Value, scope: Scope) -> m.Condition | None:
        if not isinstance(tree, Operation):
            return None
        denied = _denied(tree)

        def condition(test: Node) -> m.Condition:
            is_formula = isinstance(test, Operation) and test.name != "[]" and not mentions_subject(test)
            # Camunda also takes a whole condition for a test.
            may_be_whole = is_formula and test != NULL and self._document.is_camunda
            if may_be_whole and subject.kind is not Kind.BOOLEAN and scope.value(test, subject).kind is Kind.BOOLEAN:
                return scope.condition(test)
            found = scope.condition(tested(test, _ENTRY))
            is_yes = subject.kind is Kind.BOOLEAN and found == m.Compare(subject.expression, "=", m.Constant(True))
            return m.as_condition(subject.expression) if is_yes else found

        either = any_of([condition(each) for each in denied or tree.operands])
        return m.Not(either) if denied else either

    def _output(
        self, policy: m.Policy, element: Element, name: str, item: Item, entries: Sequence[Element]
    ) -> tuple[list[m.Expression | None], tuple[m.Scalar, ...], m.Expression | None]:
        """Its cells, the order of its values, and its default."""
        draft, column = self._draft, f"output '{tidy(element.get('name') or element.get('label') or self._name)}'"
        with self._document.at(f"{self._where}, {column}"):
            own = draft.items.named(element.get("typeRef"))
            if policy == "count":
                item, own = replace(item, listed=()), ANY
            elif item.is_list and (policy != "collect" or self._outputs[1:]):
                raise BadValue(f"its type {NEEDS_LISTS}")
            item = own if not item.kind or (own.is_constrained and not item.is_constrained) else item
            item = replace(item, is_list=False)
            if policy != "count":
                ranked = draft.items.constrained(item, element.find("outputValues"))
                is_loose = policy == "sum" or (self._document.is_camunda and not self._is_ranked)
                item = item if is_loose else ranked
            if self._document.is_camunda and item.kind is Kind.DATE:
                item = ANY

        def value(entry: Element) -> Value | None:
            tree = self._document.tree(entry)
            if tree == NULL and self._hit_policy == "COLLECT" and not (self._document.is_camunda or self._fills):
                raise BadValue("a base cannot collect null")
            return None if tree is None or tree == NULL else self._scope.value(tree, item.like)

        values = self._cells(entries, column, value)
        fallback = element.find("defaultOutputEntry")
        default = None if fallback is None else self._tried(f"default of {column}", value, fallback)
        given = [each for each in (*values, default) if each]
        with self._document.at(f"{self._where}, {column}"):
            if policy == "collect" and not self._fills:
                item = _collected(item, given)
            draft.concluded(name, item, [NUMBER] if policy == "count" else given, self._where)
            if policy == "sum" and given and given[0].type != "number":
                raise BadValue(f"a base cannot add up a {given[0].type}")
        cells = [each.expression if each else None for each in values]
        if policy not in ("sum", "count"):
            cell_of = dict(zip(entries, cells, strict=True))
            self._cells(entries, column, lambda entry: draft.check_allowed(name, cell_of[entry]))
        return cells, item.listed, default.expression if default else None

    def _by_priority(self, rows: list[m.TableRow], ranks: Sequence[Sequence[m.Scalar]]) -> list[m.TableRow]:
        if not any(ranks):
            raise BadValue(f"the hit policy {self._hit_policy} needs an output that lists its values, highest first")

        def rank(cell: m.Expression | None, order: Sequence[m.Scalar]) -> int:
            if isinstance(cell, m.Constant) and cell.value in order:
                return order.index(cell.value)
            raise BadValue(
                f"under the hit policy {self._hit_policy}, a base can rank only outputs that are listed values"
            )

        outcome = "" if self._fills else ", and the first match wins"
        self._document.report.found(f"The rows of '{self._name}' are sorted by priority{outcome}.")
        return sorted(rows, key=lambda row: [rank(*each) for each in zip(row.values, ranks, strict=True) if each[1]])

    def _fill(self, table: m.Table, defaults: Sequence[m.Expression | None]) -> Listed:
        """The defaults make a thing where no rule does. Where DMN gives null, an open row keeps the list unknown."""
        draft, where, name = self._draft, self._where, self._name
        if not table.rows or not all(any(row.values) for row in table.rows):
            raise BadValue("a base cannot collect null" if table.rows else "this table has no rules")
        allowed = m.all_of([test for _, test in self._guards])
        if any(defaults):
            matches = draft.concluded(count := draft.fresh(f"matches of {name}"), ANY, [NUMBER], where).expression
            rows = tuple(m.TableRow(row.tests, (_ONE,)) for row in table.rows)
            draft.add(m.Table(count, "count", table.inputs, (count,), rows), where)
            table = _with_row(table, m.Compare(matches, "=", m.Constant(0)), tuple(defaults))
        if allowed:
            flag = draft.concluded(check := draft.fresh(f"{name} applies"), Item(Kind.BOOLEAN), [], where).expression
            draft.assign(check, m.Constant(True), allowed, where)
            table = _with_row(table, m.Compare(flag, "!=", m.Constant(True)), table.rows[0].values)
        draft.add(table, where)
        return Listed(f"this use of '{name}' {NEEDS_LISTS}", (name,))

    def _conclude(self, table: m.Table, defaults: Sequence[m.Expression | None]) -> None:
        draft, where = self._draft, self._where
        has_catch_all = any(not any(row.tests) and None not in row.values for row in table.rows)
        if not table.rows:
            table = replace(table, rows=(m.TableRow((None,) * len(table.inputs), (None,) * len(table.outputs)),))
            for name, default in zip(table.outputs, defaults, strict=True):
                if default and not self._guards:
                    draft.assign(name, default, None, where)
            return draft.add(table, where)
        draft.gapped.update(table.outputs)
        if table.policy in ("sum", "count"):
            return self._add_up(table, defaults[0], has_catch_all)
        if table.policy == "collect":
            self._document.report.remarks.append(
                f"Differs: '{self._name}' is a set of values, so it keeps neither their order nor their repeats."
            )
        for each in self._without_false_agreement(table):
            draft.add(each, where)
        for at, (name, default) in enumerate(zip(table.outputs, defaults, strict=True)):
            silent = [row for row in table.rows if row.values[at] is None or table.policy == "collect"]
            if default is None or not all(any(row.tests) for row in silent):
                continue
            when = m.all_of([*(test for _, test in self._guards), *(m.Not(_matches(row)) for row in silent)])
            if table.policy == "collect":
                draft.add(m.Rule(name, when, (m.Member(name, str(default.value)),)), where)  # type: ignore[union-attr]
            elif when or not isinstance(default, m.Constant):
                draft.assign(name, default, when, where, priority=-1)
            else:
                draft.check_allowed(name, default)
                draft.attributes[name] = replace(draft.attributes[name], default=default.value)
                draft.gapped.discard(name)
        return None

    def _add_up(self, table: m.Table, default: m.Expression | None, has_catch_all: bool) -> None:
        """A total starts at 0, where DMN's sum of no rows is null or the default."""
        draft, where, (name,) = self._draft, self._where, table.outputs
        if table.policy == "count":
            table, default = self._counted(table), default or m.Constant(0)
        if has_catch_all or (default == m.Constant(0) and not self._guards):
            return draft.add(table, where)
        total, count = (draft.fresh(f"{word} of {name}") for word in (table.policy, "matches"))
        for each in (total, count):
            draft.concluded(each, ANY, [NUMBER], where)
        rows = tuple(replace(row, values=(*row.values, row.values[0] and _ONE)) for row in table.rows)
        draft.add(replace(table, name=total, outputs=(total, count), rows=rows), where)
        draft.assign(name, m.Ref(total), m.Compare(m.Ref(count), ">", m.Constant(0)), where)
        if default:
            draft.assign(name, default, m.all_of([test for _, test in self._guards]), where, priority=-1)
        return None

    def _counted(self, table: m.Table) -> m.Table:
        """Camunda counts the matches, and others their distinct outputs."""
        values = [row.values[0] for row in table.rows if row.values[0]]
        if not self._document.is_camunda:
            if values[1:] and not all(isinstance(each, m.Constant) for each in values):
                raise BadValue("a base cannot count the distinct values among outputs that are computed")
            if len(set(values)) < len(values):
                self._document.report.assumed(f"'{self._name}' counts the distinct outputs of the rules that match.")
                found = self._draft.fresh(f"outputs of {self._name}")
                texts = {each: str(each.value) for each in values if isinstance(each, m.Constant)}
                self._draft.concluded(found, Item(Kind.TEXT, listed=(*texts.values(),), is_list=True), [], self._where)
                rows = [replace(row, values=(it and m.Constant(texts[it]),)) for row in table.rows for it in row.values]  # type: ignore[index]
                self._draft.add(m.Table(found, "collect", table.inputs, (found,), tuple(rows)), self._where)
                rows = [m.TableRow((m.Has(found, text),), (_ONE,)) for text in texts.values()]
                return replace(table, inputs=(m.Ref(found),), rows=tuple(rows))
        return replace(table, rows=tuple(replace(row, values=(row.values[0] and _ONE,)) for row in table.rows))

    def _without_false_agreement(self, table: m.Table) -> list[m.Table]:
        """Rows that break UNIQUE or ANY give null, but in a base they conflict only where they disagree.

        If that could differ, one table finds the row, and another gives its outputs.
        """
        if table.policy != "unique" or not (pair := self._breach(table)):
            return [table]
        draft, name = self._draft, self._draft.fresh(f"rule of {self._name}")
        self._document.report.warning(
            f"rules {pair[0] + 1} and {pair[1] + 1} can match together, which {self._hit_policy} forbids. "
            f"DMN then gives null, and here '{name}' has a conflict",
            self._document.place(self._where),
        )
        draft.concluded(name, Item(Kind.INTEGER), [], self._where)
        numbers: dict[object, m.Constant] = {}
        finding, giving = [], {}
        for at, row in enumerate(table.rows, 1):
            number = numbers.setdefault(row.values if self._hit_policy == "ANY" else at, m.Constant(at))
            finding.append(replace(row, values=(number,)))
            giving[number] = m.TableRow((m.Compare(m.Ref(name), "=", number),), row.values)
        return [
            replace(table, name=name, outputs=(name,), rows=tuple(finding)),
            replace(table, inputs=(m.Ref(name),), rows=tuple(giving.values())),
        ]

    def _breach(self, table: m.Table) -> tuple[int, int] | None:
        """Two rows that surely overlap, where no conflict on every output would show it."""
        for one, other, is_sure in overlaps(table):
            mine, theirs = table.rows[one].values, table.rows[other].values
            is_hidden = is_sure and any(a == b or None in (a, b) for a, b in zip(mine, theirs, strict=True))
            if is_hidden and (self._hit_policy == "UNIQUE" or mine != theirs):
                return one, other
        return None


def _with_row(table: m.Table, test: m.Compare, values: tuple[m.Expression | None, ...]) -> m.Table:
    """A last one, whose only test is in a column of its own."""
    rows = [replace(row, tests=(*row.tests, None)) for row in table.rows]
    last = m.TableRow((*[None] * len(table.inputs), test), values)
    return replace(table, inputs=(*table.inputs, test.left), rows=(*rows, last))


def _matches(row: m.TableRow) -> m.Condition:
    condition = m.all_of([test for test in row.tests if test])
    assert condition
    return condition


def _denied(tests: Node | None) -> tuple[Node, ...]:
    """What stands in a cell of the form `not(...)`."""
    match tests:
        case Operation("or", (Operation("not()", denied),)):
            return denied
    return ()


def _compared_with_entry(node: Node) -> list[Term]:
    match node:
        case Operation("or" | "not()", operands) | Operation("=" | "<" | "<=" | ">" | ">=", (Name("?"), *operands)):
            return [each for each in operands if isinstance(each, Term)]
    return []


def _collected(item: Item, values: Sequence[Value]) -> Item:
    texts = [each.expression.value for each in values if isinstance(each.expression, m.Constant)]
    if not (texts or item.listed) or len(texts) < len(values) or not all(isinstance(each, str) for each in texts):
        raise BadValue("this table has no texts to collect")
    return Item(Kind.TEXT, listed=item.listed or tuple(dict.fromkeys(texts)), is_list=True)


def _because(rule: Element) -> str | None:
    notes = (rule.findtext("description") or "", *map(text_of, rule.findall("annotationEntry")))
    return tidy(" ".join(dict.fromkeys(note for note in notes if note.strip() != "-"))) or None
