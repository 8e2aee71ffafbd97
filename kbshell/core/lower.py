"""From the model's conditions, expressions and rules to typed nodes. No back end needs to know the surface forms."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from kbshell import model as m
from kbshell.core import ir, storing
from kbshell.core.functions import FUNCTIONS, OPERATORS, TO_APPROXIMATE, TO_EXACT, TO_WHOLE, Form, Function
from kbshell.core.ir import Lacking
from kbshell.core.numbers import Fault, exact
from kbshell.core.types import ANY, APPROXIMATE, BOOLEAN, INTEGER, NUMBER, TEXT, TYPE_OF, Type
from kbshell.dependencies import Slot, slot_concluded, slots_of
from kbshell.diagnostics import Diagnostic, KBError

T = TypeVar("T")

_TURNED = str.maketrans("<>", "><")
_JUNCTIONS = m.And, m.Or, m.AtLeast
_LONGEST_CHAIN = 8
MOST_PARTS_IN_A_CALL, _DEEPEST_CALL = 10_000, 100
_AS_UNKNOWN, _FALSE_IF_INAPPLICABLE = Lacking(), Lacking(-1.0)


class Lowering:
    """Takes nodes of the model itself. Whatever one reads must have been lowered before it, unless it is in the same
    `cycle`, where an attribute without a value is only unknown.
    """

    def __init__(
        self,
        model: m.Model,
        decisions: Sequence[ir.Decision],
        index: Mapping[Slot, int],
        cycle: frozenset[int] = frozenset(),
    ) -> None:
        self._model = model
        self._decisions = decisions
        self._index = index
        self._cycle = cycle
        self._made: dict[object, Any] = {}
        # The parser shares the object of a test or a conclusion that is spelt again, and hashing it would cost more.
        self._tests: dict[int, ir.Condition] = {}
        self._plain_clauses: dict[int, ir.Clause] = {}
        self._offered: dict[int, set[Any]] = {}
        self._variables: dict[str, Type] = {}
        self._skips: frozenset[str] = frozenset()
        self._passes_over = False
        self._rule: m.Rule | None = None
        # Nodes that were made here stay alive, since the caches above go by their ids.
        self._spelt_out: list[m.Node] = []
        self._calls: list[m.Function] = []
        self._parts_in_call = 0

    def whole_condition(self, node: m.Condition | None, as_evidence: bool = False) -> ir.Condition:
        """As evidence, a test of an attribute that has no value has no effect."""
        condition = ir.ALWAYS if node is None else self._condition(node, False, as_evidence)
        if node is not None and condition.variables:
            self._variables = _variable_types([node], self._model)
            condition = self._condition(node, False, as_evidence)
            self._variables = {}
        return ir.Match(condition) if ir.scope_of([condition]) else condition

    def clause(self, rule: m.Rule, conclusion: m.Conclusion, siblings: Sequence[m.Conclusion]) -> ir.Clause:
        self._rule, self._skips = rule, frozenset(rule.learned.skips if rule.learned else ())
        self._passes_over = rule.passes_over
        clause = self._clause(rule, conclusion, siblings)
        if clause.condition.variables:
            written = [node for each in (conclusion, *siblings) for node in m.computed(each)]
            self._variables = _variable_types([rule.condition, *written], self._model)
            clause = self._clause(rule, conclusion, siblings)
        if not clause.condition.is_plain:
            is_counted = isinstance(conclusion, m.Add) and _has_matches(clause.condition)
            clause.by_match = is_counted or bool(ir.scope_of(clause.nodes) & _all_variables(clause.computed))
            if clause.by_match or ir.scope_of([clause.condition]):
                clause.condition = ir.Match(clause.condition)
        self._rule, self._skips, self._variables, self._passes_over = None, frozenset(), {}, False
        return clause

    def expression(self, node: m.Expression) -> ir.Expression:
        if self._calls:
            self._count_part()
        match node:
            case m.Constant(value):
                return self.constant(exact(value) if isinstance(value, float) else value)
            case m.Ref(name):
                return self._read(Slot(name))
            case m.Variable(name):
                return self._once(ir.Variable, name, self._variables.get(name, ANY))
            case m.Negative(operand):
                return self._apply(OPERATORS["negative"], self.expression(operand))
            case m.Arithmetic(operands, operators):
                return self._chain(list(map(self.expression, operands)), operators)
            case m.Call(name, arguments) if name in self._model.function:
                return self._inlined(self._model.function[name], arguments)
            case m.Holds(condition):
                return self.expression(m.If(condition, m.Constant(True), m.Constant(False)))
            case m.If(condition, then, otherwise):
                branches = [self.expression(then), self.expression(otherwise)]
                if any(branch.type is APPROXIMATE for branch in branches):
                    branches = [self.converted(branch, APPROXIMATE) for branch in branches]
                return self._once(ir.Choice, self._condition(condition, False, False), *branches)
            case m.Call(name, arguments):
                function, lowered = FUNCTIONS[name.rstrip()], list(map(self.expression, arguments))
                return self._folded(function, lowered) if function.folds else self._apply(function, *lowered)
            case m.Probability(name, value):
                slot = self._index[Slot(name)]
                return self._once(ir.Probability, node, slot, self._decisions[slot].type.held(value))
            case m.Certainty(condition):
                return self._once(ir.Certainty, node, self._condition(condition, False, False))
            case m.Aggregate(_, operand, condition):
                summand = None if operand is None else self.converted(self.expression(operand), NUMBER)
                return ir.Aggregate(node, summand, self._condition(condition, False, False))
        parts = [part if isinstance(part, str) else self._model.attribute[part.attribute] for part in node.parts]
        reads = [self._read(slot) for part in parts if not isinstance(part, str) for slot in slots_of(part)]
        place = self._rule.place if self._rule else None
        return self._call(
            storing.wording(parts, tuple(read.type for read in reads), place, self._model.language), *reads
        )

    def constant(self, value: Any) -> ir.Expression:
        value = int(value) if getattr(value, "denominator", 0) == 1 and not isinstance(value, int) else value
        made: ir.Expression = self._made.get(key := (type(value), value)) or ir.Constant(value)
        self._made[key] = made
        return made

    def converted(self, node: ir.Expression, wanted: Type) -> ir.Expression:
        if (node.type is APPROXIMATE) == (wanted is APPROXIMATE):
            return node
        return self._call(TO_APPROXIMATE if wanted is APPROXIMATE else TO_EXACT, node)

    def _inlined(self, function: m.Function, arguments: Sequence[m.Expression]) -> ir.Expression:
        """The body, with each argument in the place of its parameter."""
        given = {parameter.name: each for parameter, each in zip(function.parameters, arguments, strict=True)}

        def argument(node: m.Node) -> m.Node | None:
            if isinstance(node, m.Flag):
                return m.as_condition(given[node.attribute])
            return given[node.attribute] if isinstance(node, m.Ref) else None

        self._spelt_out.append(body := m.rewritten(function.body, argument))
        self._parts_in_call *= bool(self._calls)
        self._calls.append(function)
        try:
            lowered = self.expression(body)
        except RecursionError:
            lowered = None
        if lowered is None or lowered.depth > _DEEPEST_CALL:
            raise self._too_large(f"is nested more than {_DEEPEST_CALL} levels deep")
        self._calls.pop()
        return lowered

    def _count_part(self) -> None:
        self._parts_in_call += 1
        if self._parts_in_call > MOST_PARTS_IN_A_CALL:
            raise self._too_large(f"has more than {MOST_PARTS_IN_A_CALL:,} parts")

    def _too_large(self, excess: str) -> KBError:
        function = self._calls[0]
        place = self._rule.place if self._rule else function.place
        return KBError(Diagnostic(f"written out in full, this call of {function.name} {excess}", place))

    def _clause(self, rule: m.Rule, conclusion: m.Conclusion, siblings: Sequence[m.Conclusion]) -> ir.Clause:
        condition = ir.ALWAYS if rule.condition is None else self._condition(rule.condition, False, False)
        rank = rule.rank
        if not siblings and (alike := self._plain_clauses.get(id(conclusion))):
            return ir.Clause(
                rule, conclusion, alike.slot, rank, alike.certainty, condition, alike.values, alike.constant
            )
        values, slot = self._values(conclusion), self._index[slot_concluded(conclusion)]
        others = tuple(value for sibling in siblings for value in self._values(sibling))
        if guards := [guard for value in (*values, *others) for read in value.operands for guard in self._guard(read)]:
            parts = (*ir.conjuncts(condition), *dict.fromkeys(guards))
            condition = ir.Junction(rule.condition or parts[0].origin, len(parts), parts)
        if isinstance(conclusion, m.Derive):
            return ir.Clause(rule, conclusion, slot, rank, 1.0, condition, values, None, others)
        constant = values[0].value if isinstance(values[0], ir.Constant) else None
        clause = ir.Clause(rule, conclusion, slot, rank, conclusion.certainty, condition, values, constant, others)
        if constant is not None:
            self._plain_clauses[id(conclusion)] = clause
        return clause

    def _guard(self, slot: int) -> list[ir.Condition]:
        """What rules out a rule that computes from this slot."""
        decision = self._decisions[slot]
        if decision.slot.name in self._skips:
            return [self._known(decision.slot, True)]
        if decision.may_be_inapplicable and slot not in self._cycle:
            return [self._once(ir.Status, m.IsKnown(decision.slot.name), slot, 1.0, 1.0, Lacking(-1.0, 1.0))]
        return []

    def _values(self, conclusion: m.Conclusion) -> tuple[ir.Expression, ...]:
        if isinstance(conclusion, m.Member):
            return (self.constant(conclusion.present),)
        if isinstance(conclusion, m.Derive):
            name = conclusion.relation
            columns = (m.Attribute(f"{each.name} in {name}", each.kind) for each in self._model.relation[name].columns)
            terms = (self.converted(self.expression(term), NUMBER) for term in conclusion.terms)
            return tuple(map(self._fitted, terms, columns))
        value = self.expression(conclusion.expression)
        if isinstance(conclusion, m.Add) or isinstance(conclusion.expression, m.Constant):
            return (value,)
        return (self._fitted(value, self._model.attribute[conclusion.attribute]),)

    def _fitted(self, value: ir.Expression, attribute: m.Attribute) -> ir.Expression:
        if attribute.kind is m.Kind.CHOICE:
            return self._call(self._once(storing.choice_fit, attribute), value)
        if not attribute.kind.numeric:
            return value
        if attribute.kind is m.Kind.INTEGER or attribute.places is not None:
            value = self.converted(value, NUMBER)
        is_copied = isinstance(value, ir.Read | ir.Variable | ir.Constant) and attribute.low is attribute.high is None
        if is_copied and attribute.places is None and value.type.serves_as(TYPE_OF[attribute.kind]):
            return value
        return self._call(self._once(storing.number_fit, attribute, value.type, not _is_linear(value)), value)

    def _condition(self, node: m.Condition, negated: bool, as_evidence: bool) -> ir.Condition:
        if self._calls:
            self._count_part()
        key = 8 * id(node) + 4 * self._passes_over + 2 * negated + as_evidence
        if (known := self._tests.get(key)) and not (self._variables or self._skips):
            return known
        if isinstance(node, m.HasVariable):
            return self._condition(self._each_member(node), negated, as_evidence)
        if isinstance(node, m.Not):
            return self._condition(node.operand, not negated, as_evidence)
        if not isinstance(node, _JUNCTIONS):
            test = self._simple(node, negated, as_evidence)
            return self._skipping(test) if self._variables or self._skips else self._tests.setdefault(key, test)
        count = node.count if isinstance(node, m.AtLeast) else len(node.operands) if isinstance(node, m.And) else 1
        operands = tuple([self._condition(operand, negated, as_evidence) for operand in node.operands])
        junction = _junction(node, negated, count, operands)
        # Evidence that several hypotheses share is weighed once.
        return self._made.setdefault((junction.count, operands), junction) if as_evidence else junction

    def _each_member(self, node: m.HasVariable) -> m.Condition:
        ways = tuple(
            m.And((m.Has(node.attribute, value), m.Compare(node.variable, "=", m.Constant(value))))
            for value in self._model.attribute[node.attribute].values
        )
        self._spelt_out.append(condition := m.Or(ways) if ways[1:] else ways[0])
        return condition

    def _skipping(self, test: ir.Condition) -> ir.Condition:
        """A learned rule passes over a missing answer in a column that had gaps in training."""
        slots = (self._decisions[slot].slot for slot in test.reads)
        guards = [self._known(slot, True) for slot in slots if slot.name in self._skips]
        if not guards or any(isinstance(part, ir.Status) for part in ir.walk(test)):
            return test
        return _junction(test.origin, False, len(guards) + 1, (*guards, test))

    def _simple(self, node: m.Condition, negated: bool, as_evidence: bool) -> ir.Condition:
        origin = m.Not(node) if negated else node
        is_in_doubt = as_evidence or (negated and not self._passes_over)
        match node:
            case m.IsKnown(name, known):
                parts = tuple(self._known(slot, known != negated) for slot in slots_of(self._model.attribute[name]))
                return parts[0] if len(parts) == 1 else _junction(node, negated, len(parts) if known else 1, parts)
            case m.IsEmpty(name):
                reads = [(slot, self._read(slot)) for slot in slots_of(self._model.attribute[name])]
                tests = tuple(self._membership(slot, read, present=negated) for slot, read in reads)
                return _junction(node, negated, len(tests), tests)
            case m.Pattern(name, terms):
                cells = tuple(term and self.converted(self.expression(term), NUMBER) for term in terms)
                slots = [slot for cell in cells if cell for slot in cell.operands]
                lacking = self._lacking(slots, is_in_doubt)
                return self._once(ir.Pattern, origin, self._index[Slot(name)], cells, negated, lacking)
        predicate = self._predicate(node)
        if made := self._made.get(key := (predicate, negated, is_in_doubt)):
            return made  # type: ignore[no-any-return]
        totals = [self._decisions[slot] for slot in predicate.operands if slot not in self._cycle]
        totals = [decision for decision in totals if decision.is_total]
        for total in totals:
            total.bounds_are_tested = True
        lacking = self._lacking(predicate.operands, is_in_doubt)
        test = self._made[key] = ir.Test(origin, predicate, negated, lacking, bool(totals))
        if not (negated or as_evidence) and self._is_concluded_somewhere(test):
            test.lacking = lacking._replace(unconcluded=-1.0)
            self._decisions[test.reads[0]].lack_is_tested = True
        return test

    def _membership(self, slot: Slot, read: ir.Expression, present: bool) -> ir.Condition:
        """One value's part in `is empty`, which holds of a question that does not apply."""
        has = m.Has(slot.name, str(slot.member))
        lacking = Lacking(-1.0 if present else 1.0) if self._lacking(read.operands, False).inapplicable else _AS_UNKNOWN
        return self._once(ir.Test, has if present else m.Not(has), read, not present, lacking)

    def _known(self, slot: Slot, wanted: bool) -> ir.Condition:
        sign = 1.0 if wanted else -1.0
        origin = m.IsKnown(slot.name, wanted)
        return self._once(ir.Status, origin, self._index[slot], sign, -sign, Lacking(-sign, -sign))

    def _lacking(self, slots: Sequence[int], is_in_doubt: bool) -> Lacking:
        may_lapse = any(self._decisions[slot].may_be_inapplicable and slot not in self._cycle for slot in slots)
        return _FALSE_IF_INAPPLICABLE if may_lapse and not is_in_doubt else _AS_UNKNOWN

    def _is_concluded_somewhere(self, test: ir.Test) -> bool:
        """Whether the test asks for a value that some rule could give. If none could, a default was forgotten."""
        if test.slot is None or test.slot in self._cycle or not self._decisions[test.slot].may_be_unconcluded:
            return False
        if isinstance(test.predicate, ir.Call) and test.predicate.form.name not in ("=", "among"):
            return False
        if test.slot not in self._offered:
            self._offered[test.slot] = {clause.constant for clause in self._decisions[test.slot].clauses}
        offered = self._offered[test.slot]
        return None in offered or test.wanted is None or not test.wanted.isdisjoint(offered)

    def _predicate(self, node: m.Condition) -> ir.Expression:
        match node:
            case m.Flag(name):
                return self._read(Slot(name))
            case m.Predicate(expression):
                return self._apply(OPERATORS["="], self.expression(expression), self.constant(True))
            case m.Has(name, member):
                return self._read(Slot(name, member))
            case m.Compare(m.Constant() as left, sign, right) if not isinstance(right, m.Constant):
                return self._predicate(m.Compare(right, sign.translate(_TURNED), left))  # type: ignore[arg-type]
            case m.Compare(left, sign, right):
                sides = [self.expression(left), self.expression(right)]
                if sign == "=" and any(isinstance(side, ir.Variable) for side in sides):
                    sides = [self.converted(side, NUMBER) for side in sides]
                return self._apply(OPERATORS[sign], *sides)
            case m.InRange(subject, low, high):
                return self._apply(OPERATORS["between"], *map(self.expression, (subject, low, high)))
            case m.InGroup(name, group):
                return self._predicate(m.InValues(m.Ref(name), self._model.group[name, group].values))
        assert isinstance(node, m.InValues)
        sought = self.expression(node.subject)
        held = APPROXIMATE.held if sought.type is APPROXIMATE else NUMBER.held
        return self._apply(OPERATORS["among"], sought, self.constant(frozenset(map(held, node.values))))

    def _read(self, slot: Slot) -> ir.Expression:
        index = self._index[slot]
        return self._once(ir.Read, index, self._decisions[index].type)

    def _chain(self, operands: list[ir.Expression], signs: Sequence[str]) -> ir.Expression:
        """A long sum or product becomes a balanced tree, so that no back end has to recurse along it."""
        if len(operands) <= _LONGEST_CHAIN:
            value = operands[0]
            for sign, operand in zip(signs, operands[1:], strict=True):
                value = self._apply(OPERATORS[sign], value, operand)
            return value
        joining, parting = "+-" if signs[0] in "+-" else "*/"
        signed = list(zip((joining, *signs), operands, strict=True))
        sides = ([operand for sign, operand in signed if sign == wanted] for wanted in (joining, parting))
        return self._folded(OPERATORS[parting], [self._folded(OPERATORS[joining], side) for side in sides if side])

    def _folded(self, function: Function, operands: list[ir.Expression]) -> ir.Expression:
        if len(operands) == 1:
            return operands[0]
        half = len(operands) // 2
        return self._apply(function, self._folded(function, operands[:half]), self._folded(function, operands[half:]))

    def _apply(self, function: Function, *arguments: ir.Expression) -> ir.Expression:
        form = self._once(Function.form_for, function, tuple(argument.type for argument in arguments))
        return self._call(form, *map(self._taken_as, arguments, form.takes))

    def _taken_as(self, node: ir.Expression, wanted: Type) -> ir.Expression:
        node = self.converted(node, wanted)
        return self._call(TO_WHOLE, node) if wanted is INTEGER and not node.type.serves_as(INTEGER) else node

    def _call(self, form: Form, *arguments: ir.Expression) -> ir.Expression:
        values = [argument.value for argument in arguments if isinstance(argument, ir.Constant)]
        if len(values) == len(arguments) and form.gives is not BOOLEAN:
            with suppress(Fault):
                return self.constant(form.scalar(*values))
        return self._once(ir.Call, form, *arguments)

    def _once(self, make: Callable[..., T], *arguments: object) -> T:
        made: T | None = self._made.get(key := (make, *arguments))
        if made is None:
            made = self._made[key] = make(*arguments)
        return made


def _junction(node: m.Condition, negated: bool, count: int, operands: tuple[ir.Condition, ...]) -> ir.Junction:
    """The operands are negated already, if the whole is."""
    if negated:
        return ir.Junction(m.Not(node), len(operands) - count + 1, operands)
    return ir.Junction(node, count, operands)


def _is_linear(node: ir.Node) -> bool:
    if not isinstance(node, ir.Call):
        return isinstance(node, ir.Read | ir.Constant)
    is_scaled = node.form.name in ("*", "/") and isinstance(node.arguments[1], ir.Constant)
    return (is_scaled or node.form.name in ("+", "-", "min", "max")) and all(map(_is_linear, node.arguments))


def _all_variables(nodes: Sequence[ir.Node]) -> frozenset[str]:
    return frozenset[str]().union(*(node.variables for node in nodes))


def _has_matches(condition: ir.Condition) -> bool:
    """Whether it can hold in more than one way: by a variable's values, or by the facts under a wildcard."""
    return any(
        isinstance(part, ir.Variable) or (isinstance(part, ir.Pattern) and None in part.terms and not part.negated)
        for part in ir.walk(condition, into_aggregates=False)
    )


def _variable_types(nodes: Sequence[m.Node | None], model: m.Model) -> dict[str, Type]:
    """A variable has the type of its columns. An equation may give a whole one a fraction."""
    found: dict[str, set[Type]] = {}
    equated: set[str] = set()
    for part in (part for node in nodes if node is not None for part in m.walk(node)):
        if isinstance(part, m.Pattern):
            for term, column in zip(part.terms, model.relation[part.relation].columns, strict=True):
                if isinstance(term, m.Variable):
                    found.setdefault(term.name, set()).add(TYPE_OF[column.kind])
        elif isinstance(part, m.HasVariable):
            found.setdefault(part.variable.name, set()).add(TEXT)
        elif isinstance(part, m.Compare) and part.comparator == "=":
            equated.update(side.name for side in (part.left, part.right) if isinstance(side, m.Variable))
    sole = {name: types.pop() for name, types in found.items() if len(types) == 1}
    return {name: NUMBER if each is INTEGER and name in equated else each for name, each in sole.items()}
