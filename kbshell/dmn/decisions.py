"""A base as DMN's decisions, each one table or one formula. Where the base has a value, they have the same."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from kbshell import model as m
from kbshell.core.tables import rules_in, without_tables
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.dmn.overlap import MOST_COMPARED, overlaps
from kbshell.feel.conditions import with_ranges
from kbshell.feel.values import call
from kbshell.model import Kind

_HIT_POLICIES = {"first": "FIRST", "min": "MIN", "max": "MAX", "collect": "COLLECT", "sum": "SUM", "count": "SUM"}
_ZERO, _ONE, _YES = m.Constant(0), m.Constant(1), m.Constant(True)
_Atom = m.Compare | m.InValues | m.InRange | m.Predicate


@dataclass(frozen=True)
class Decision:
    """A table with no inputs and one row is a formula. `hit_policy` may be the aggregation of a COLLECT."""

    table: m.Table
    hit_policy: str = "UNIQUE"
    defaults: tuple[m.Expression | None, ...] = ()


def refusal(message: str, place: Place | None) -> KBError:
    return KBError(Diagnostic(message, place))


class Decisions:
    """An input that rules, a default or a condition may stand in for is read through a decision, its `stand_in`."""

    def __init__(self, model: m.Model) -> None:
        _check(model)
        voices = Counter(name for table in model.tables for name in table.outputs)
        voices.update(each.name for each in model.attributes if each.kind is Kind.MANY and each.default)
        voices.update((*model.inputs, *model.fact, *(m.target(it) for rule in model.rules for it in rule.conclusions)))
        self._model = model
        self._optional = {
            name for name, it in model.inputs.items() if it.ask_if and it.otherwise is None and it.default is None
        }
        kept = [table for table in model.tables if all(voices[name] == 1 for name in table.outputs)]
        kept = [table for table in kept if not (self._optional and any(map(self._needed, rules_in(table))))]
        kept_names = {table.name for table in kept}
        flat = without_tables(replace(model, tables=tuple(it for it in model.tables if it.name not in kept_names)))
        self.attributes, self.inputs = dict(flat.attribute), model.inputs
        self.stand_in: dict[str, str] = {}
        self.notes: dict[str, None] = {}
        rules = defaultdict(list)
        for rule in map(self._ruled_out_without_values, flat.rules):
            for conclusion in rule.conclusions:
                rules[m.target(conclusion)].append(replace(rule, conclusions=(conclusion,)))
        for name, attribute in model.inputs.items():
            if attribute.ask_if or attribute.default is not None or name in rules:
                self.stand_in[name] = self._helper(attribute, f"{name} as used")
        self.all = [each for table in kept for each in self._of_table(table)]
        decided = {name for table in kept for name in table.outputs}
        for attribute in flat.attributes:
            if attribute.name not in decided and (attribute.name in self.stand_in or attribute.name not in self.inputs):
                self.all += self._of_rules(attribute, rules[attribute.name])

    def _helper(self, like: m.Attribute, name: str) -> str:
        while name in self.attributes:
            name += "_"
        self.attributes[name] = replace(like, name=name, ask=None, help=None)
        return name

    def _of_table(self, table: m.Table) -> Iterator[Decision]:
        rows = table.rows
        is_apart = table.policy == "unique" and len(rows) <= MOST_COMPARED and not any(overlaps(table))
        if is_apart or table.policy == "first":
            yield from self._finished(table, "UNIQUE" if is_apart else "FIRST")
            return
        for at, name in enumerate(table.outputs):
            cells = ((row, _ONE if table.policy == "count" else row.values[at]) for row in rows if row.values[at])
            own = tuple(replace(row, values=(value,)) for row, value in cells)
            yield from self._finished(replace(table, outputs=(name,), rows=own), _HIT_POLICIES.get(table.policy, "ANY"))

    def _of_rules(self, attribute: m.Attribute, rules: list[m.Rule]) -> Iterator[Decision]:
        name, target = attribute.name, self.stand_in.get(attribute.name, attribute.name)
        conclusions = [rule.conclusions[0] for rule in rules]
        is_total = any(isinstance(each, m.Add) for each in conclusions)
        if name in self._model.fact:
            rules, is_total = [_rule(None, name, self._model.fact[name])], False
        elif attribute.kind is Kind.MANY:
            yield from self._of_set(attribute, rules)
            return
        if is_total and name in self.inputs:
            raise refusal(f"DMN cannot both ask for the total '{name}' and add it up", attribute.place)
        rules = sorted(rules, key=attrgetter("rank"), reverse=True) if not is_total else rules
        ranks = [{m.computed(rule.conclusions[0]) for rule in same} for _, same in groupby(rules, attrgetter("rank"))]
        if name in self.inputs:
            is_answered = m.all_of([*filter(None, [attribute.ask_if]), m.IsKnown(f"`{name}")])
            rules.insert(0, m.Rule("", is_answered, (m.Assign(name, m.Ref(f"`{name}")),), place=attribute.place))
            if attribute.ask_if and attribute.otherwise is not None:
                rules.append(_rule(m.Not(m.Compare(m.Holds(attribute.ask_if), "=", _YES)), name, attribute.otherwise))
        policy = "SUM" if is_total else "FIRST" if ranks[1:] or name in self.inputs else "ANY"
        if policy == "FIRST" and any(len(values) > 1 for values in ranks):
            self.notes[f"Where rules of one priority conflict over '{name}', DMN takes the first."] = None
        yield from self._finished(_tabulated(target, rules, attribute.place), policy)

    def _of_set(self, attribute: m.Attribute, rules: list[m.Rule]) -> Iterator[Decision]:
        """A COLLECT. A value that a rule may keep out, or that is there by default, first gets a decision."""
        name, usual = attribute.name, attribute.default if isinstance(attribute.default, frozenset) else frozenset()
        if name in self.inputs:
            message = f"DMN cannot ask for the set '{name}' and also give it a default, a condition or rules"
            raise refusal(message, attribute.place)
        members = [(rule, each) for rule in rules for each in rule.conclusions if isinstance(each, m.Member)]
        disputed = usual | {each.value for _, each in members if not each.present}
        rows = [replace(rule, conclusions=_gives(name, it.value)) for rule, it in members if it.value not in disputed]
        for value in filter(disputed.__contains__, attribute.values):
            flag = self._helper(m.Attribute("", Kind.BOOLEAN, default=value in usual), f"{name} has {value}")
            own = [replace(rule, conclusions=_gives(flag, it.present)) for rule, it in members if it.value == value]
            yield from self._of_rules(self.attributes[flag], own)
            rows.append(m.Rule("", m.Flag(flag), _gives(name, value)))
        yield from self._finished(_tabulated(name, rows, attribute.place), "COLLECT")

    def _finished(self, table: m.Table, hit_policy: str) -> Iterator[Decision]:
        """With the defaults and the rounding of its attributes."""
        attributes = [self.attributes[name] for name in table.outputs]
        defaults = tuple(
            None if isinstance(it.default, frozenset | None) else m.Constant(it.default) for it in attributes
        )
        always = (None,) * len(table.inputs)
        if not table.rows:
            hit_policy = "UNIQUE" if hit_policy != "COLLECT" else hit_policy
        if hit_policy == "SUM":
            table = replace(table, rows=(*table.rows, m.TableRow(always, (defaults[0] or _ZERO,), "The start")))
            if attributes[0].places is not None:
                exact = self._helper(m.Attribute("", Kind.NUMBER), f"{attributes[0].name} unrounded")
                yield Decision(self._in_feel(replace(table, outputs=(exact,))), hit_policy)
                table, hit_policy = replace(table, inputs=(), rows=(m.TableRow((), (m.Ref(exact),)),)), "UNIQUE"
            defaults = (None,)
        rows = [replace(row, values=tuple(map(_cell, row.values, defaults, attributes))) for row in table.rows]
        has_catch_all = any(not any(row.tests) for row in rows)
        if (hit_policy == "FIRST" and any(defaults) and not has_catch_all) or not (rows or hit_policy == "COLLECT"):
            rows.append(m.TableRow(always, defaults, "The default"))
        is_total = has_catch_all or hit_policy == "FIRST" or not table.rows
        yield Decision(self._in_feel(replace(table, rows=tuple(rows))), hit_policy, () if is_total else defaults)

    def _ruled_out_without_values(self, rule: m.Rule) -> m.Rule:
        needed = [m.IsKnown(name) for name in self._needed(rule)]
        return replace(rule, condition=m.all_of([*filter(None, [rule.condition]), *needed]))

    def _needed(self, rule: m.Rule) -> list[str]:
        return [
            name for it in rule.conclusions for value in m.computed(it) for name in self._optional_in(value, rule.place)
        ]

    def _optional_in(self, node: m.Node, place: Place | None) -> list[str]:
        """The answers that it cannot do without, whose questions may not apply."""
        found: dict[str, None] = {}
        for part in m.walk(node) if self._optional else ():
            is_lazy = isinstance(part, m.If | m.Holds) or (
                isinstance(part, m.Call) and part.function in self._model.function
            )
            for each in m.walk(part) if is_lazy else [part]:
                if isinstance(each, m.Ref | m.Flag) and each.attribute in self._optional:
                    if is_lazy:
                        message = "whose question may not apply; for DMN, give that question an `else` or a default"
                        raise refusal(f"this computes with '{each.attribute}', {message}", place)
                    found[each.attribute] = None
        return list(found)

    def _in_feel(self, table: m.Table) -> m.Table:
        def plain(node: m.N | None) -> m.N | None:
            return node and self.plain(node, table.place)

        rows = [
            replace(it, tests=tuple(map(plain, it.tests)), values=tuple(map(plain, it.values))) for it in table.rows
        ]
        return replace(table, inputs=tuple(self.plain(each, table.place) for each in table.inputs), rows=tuple(rows))

    def plain(self, node: m.N, place: Place | None, is_value: bool = False) -> m.N:
        """Without the forms that FEEL lacks, and false where the base is false for want of a value."""

        def substitute(part: m.Node) -> m.Node | None:
            match part:
                case m.Holds(condition):
                    return m.Holds(self.plain(condition, place, is_value=True))
                case m.InGroup(name, group):
                    return self.plain(m.InValues(m.Ref(name), self._model.group[name, group].values), place, is_value)
                case m.IsEmpty(name):
                    members = tuple(m.Has(name, each) for each in self.attributes[name].values)
                    return m.Not(m.Or(members) if members[1:] else members[0])
                case m.IsKnown(name) if name in self._model.concluded:
                    if self.attributes[name].kind is Kind.MANY:
                        raise refusal(f"DMN cannot tell whether the set '{name}' is known", place)
                    self.notes[f"DMN takes '{name}' for known whenever it is not null."] = None
                case m.Flag(name) if is_value and (name in self._optional or name in self._model.concluded):
                    return m.Compare(m.Ref(name), "=", _YES)
                case m.Template(parts):
                    texts = [m.Constant(it) if isinstance(it, str) else self._as_text(it, place) for it in parts]
                    return call("concat ", *texts) if texts[1:] else texts[0]
                case m.Call("text") if "text" not in self._model.function:
                    self.notes["A DMN engine may write a number or a time as text in another way."] = None
                case m.Compare(m.Ref(), sign, m.Constant()) if sign != "!=" and not is_value:
                    return part
                case m.InValues(m.Ref()) | m.InRange(m.Ref(), m.Constant(), m.Constant()) if not is_value:
                    return part
                case _ if isinstance(part, _Atom) and (names := self._optional_in(part, place)):
                    return m.And((*map(m.IsKnown, names), part))
            return None

        return m.rewritten(node, substitute)

    def _as_text(self, shown: m.Ref, place: Place | None) -> m.Expression:
        attribute = self.attributes[shown.attribute]
        if attribute.kind in (Kind.TEXT, Kind.CHOICE) and not attribute.labels:
            return shown
        if (
            attribute.labels
            or attribute.unit
            or attribute.places
            or not (attribute.kind.numeric or attribute.kind is Kind.DATE)
        ):
            raise refusal(f"DMN cannot show '{shown.attribute}' within a text as a base does", place)
        return self.plain(call("text", shown), place)


def _check(model: m.Model) -> None:
    doubtful = (rule for rule in model.rules if any(getattr(it, "certainty", 1) != 1 for it in rule.conclusions))
    firsts = {
        "hypotheses": next(iter(model.hypotheses), None),
        "relations": next(iter(model.relations), None),
        "certainties": next(doubtful, None),
    }
    advice = "export this base to .xlsx instead"
    for each in (each for each in model.attributes if each.item):
        raise refusal(f"kbshell does not write the list '{each.name}' as DMN; {advice}", each.place)
    if found := [Diagnostic(f"DMN has no {name}; {advice}", it.place) for name, it in firsts.items() if it]:
        raise KBError(found)


def _rule(condition: m.Condition | None, name: str, value: m.Value) -> m.Rule:
    if isinstance(value, frozenset):
        raise refusal(f"DMN cannot hold the fixed set of values that '{name}' has", None)
    return m.Rule("", condition, _gives(name, value))


def _gives(name: str, value: m.Scalar) -> tuple[m.Assign]:
    return (m.Assign(name, m.Constant(value)),)


def _cell(value: m.Expression | None, default: m.Expression | None, attribute: m.Attribute) -> m.Expression | None:
    if (value := value or default) is None or attribute.places is None:
        return value
    is_round = isinstance(value, m.Constant) and round(value.value, attribute.places) == value.value  # type: ignore[arg-type]
    return value if is_round else call("round ", value, m.Constant(attribute.places))


def _tabulated(name: str, rules: Sequence[m.Rule], place: Place | None) -> m.Table:
    """A row for each rule, and a column for each thing that the rules test."""
    rows = []
    for rule in rules:
        tests = defaultdict(list)
        for test in _conjuncts(rule.condition):
            tests[_heading(test)].append(test)
        rows.append(tests)
    headings = tuple(dict.fromkeys(heading for tests in rows for heading in tests))
    cells = ([m.all_of(with_ranges(tests.get(heading, []))) for heading in headings] for tests in rows)
    lines = (
        m.TableRow(tuple(row), m.computed(it.conclusions[0]), it.because) for row, it in zip(cells, rules, strict=True)
    )
    return m.Table(name, inputs=headings, outputs=(name,), rows=tuple(lines), place=rules[0].place if rules else place)


def _conjuncts(condition: m.Condition | None) -> Iterator[m.Condition]:
    if isinstance(condition, m.And):
        for each in condition.operands:
            yield from _conjuncts(each)
    elif condition:
        yield condition


def _heading(test: m.Condition) -> m.Expression:
    match test:
        case m.Not(operand):
            return _heading(operand)
        case m.Compare(subject) | m.InValues(subject) | m.InRange(subject) if not isinstance(subject, m.Constant):
            return subject
        case m.InGroup(name) | m.IsKnown(name):
            return m.Ref(name)
        case m.Or(operands) if len(headings := set(map(_heading, operands))) == 1:
            return headings.pop()
    return m.as_value(test)
