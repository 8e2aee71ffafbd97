"""Conditions and expressions compiled to functions of a case's state."""

from collections.abc import Callable, Iterator
from typing import Any

from kbshell import model as m
from kbshell.engine import arithmetic, bayes
from kbshell.engine.plan import Plan
from kbshell.engine.state import State
from kbshell.values import show_value

Truth = Callable[[State], float]
Calculation = Callable[[State], Any]
Predicate = Callable[..., Any]


class Compiler:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._truths: dict[int, tuple[m.Condition, Truth]] = {}

    def condition(self, node: m.Condition) -> Truth:
        """A function that gives the condition's certainty, from -1 to 1, and adds any faults to the state's.

        It is kept for as long as the compiler lives, so pass nodes of the model rather than fresh ones.
        """
        known = self._truths.get(id(node))
        if known is None:
            known = self._truths[id(node)] = node, self._relational(node) or self._compile(node)
        return known[1]

    def _relational(self, node: m.Condition) -> Truth | None:
        """A pattern, or a condition with variables, is as true as its best match."""
        return self.plan.relations.truth(node) if isinstance(node, m.Pattern) or has_variables(node) else None

    def _compile(self, node: m.Condition) -> Truth:
        match node:
            case m.Flag():
                return _flag(self.plan.slot(node.attribute))
            case m.Has():
                return _flag(self.plan.slot(node.attribute, node.value))
            case m.Not():
                operand = self.condition(node.operand)
                return lambda state: -operand(state)
            case m.And() | m.Or():
                operands = [self.condition(operand) for operand in node.operands]
                return _junction(operands, 1.0 if isinstance(node, m.And) else -1.0, lazy=not can_fault(node))
            case m.AtLeast():
                return _at_least(node.count, [self.condition(operand) for operand in node.operands])
            case m.IsEmpty():
                some = _junction([_flag(slot) for slot in self.plan.slots[node.attribute]], -1.0, lazy=True)
                return lambda state: -some(state)
            case m.IsKnown():
                slots, sign = self.plan.slots[node.attribute], 1.0 if node.known else -1.0
                return lambda state: sign if all(state.certainties[slot] > 0 for slot in slots) else -sign
        assert not isinstance(node, m.Pattern)
        return self._comparison(*comparison_of(node, self.plan.model))

    def expression(self, node: m.Expression) -> Calculation:
        """A function that gives the value or raises a fault. Call it only when all its `operands` are known."""
        match node:
            case m.Constant(value):
                return lambda state: value
            case m.Ref():
                slot = self.plan.slot(node.attribute)
                return lambda state: state.values[slot]
            case m.Negative():
                operand = self.expression(node.operand)
                return lambda state: -operand(state)
            case m.Arithmetic():
                first, *rest = map(self.expression, node.operands)
                return _chain(
                    first, list(zip(map(arithmetic.OPERATIONS.__getitem__, node.operators), rest, strict=True))
                )
            case m.Call():
                function, arguments = arithmetic.FUNCTIONS[node.function], list(map(self.expression, node.arguments))
                return lambda state: function(*[argument(state) for argument in arguments])
            case m.Probability(attribute, value):
                slot = self.plan.slot(attribute)
                return lambda state: bayes.probability(state.beliefs[slot].log_odds[value])
            case m.Certainty():
                return self.condition(node.condition)
            case m.Template():
                return lambda state: fill(node, self.plan, state)
        return self.plan.relations.compiler.expression(node)

    def _comparison(self, holds: Predicate, expressions: tuple[m.Expression, ...]) -> Truth:
        subject, *others = expressions
        if isinstance(subject, m.Ref) and all(isinstance(other, m.Constant) for other in others):
            constants = [other.value for other in others if isinstance(other, m.Constant)]
            return _test(self.plan.slot(subject.attribute), holds, constants)
        slots = [slot for expression in expressions for slot in operands(expression, self.plan)]
        calculations = list(map(self.expression, expressions))

        def truth(state: State) -> float:
            certainty = min([state.certainties[slot] for slot in slots], default=1.0)
            if certainty <= 0:
                return certainty
            try:
                return certainty if holds(*[calculate(state) for calculate in calculations]) else -certainty
            except arithmetic.Fault as fault:
                state.faults += fault.args
                return fault.truth

        return truth


def comparison_of(
    node: m.Compare | m.InValues | m.InRange | m.InGroup, model: m.Model
) -> tuple[Predicate, tuple[m.Expression, ...]]:
    """A comparison as a predicate, and the expressions whose values it takes."""
    match node:
        case m.Compare():
            exact = isinstance(node.right, m.Constant) and isinstance(node.right.value, str | bool)
            comparisons = arithmetic.EXACT_COMPARISONS if exact else arithmetic.COMPARISONS
            return comparisons[node.comparator], (node.left, node.right)
        case m.InRange():
            at_most = arithmetic.COMPARISONS["<="]
            return lambda x, low, high: at_most(low, x) and at_most(x, high), (node.subject, node.low, node.high)
        case m.InGroup():
            return frozenset(model.group[node.attribute, node.group].values).__contains__, (m.Ref(node.attribute),)
    members = frozenset(node.values)
    if not any(isinstance(member, int | float) for member in members):
        return members.__contains__, (node.subject,)
    return lambda x: x in members or any(arithmetic.same_value(x, member) for member in members), (node.subject,)


def spelt_out(
    node: m.Compare | m.InValues | m.InRange | m.InGroup, model: m.Model
) -> tuple[m.Expression, list[tuple[str, m.Expression]], bool]:
    """A comparison as its subject, the plain comparisons that it stands for, and whether any one of them will do."""
    match node:
        case m.Compare():
            return node.left, [(node.comparator, node.right)], False
        case m.InRange():
            return node.subject, [(">=", node.low), ("<=", node.high)], False
        case m.InGroup():
            return spelt_out(m.InValues(m.Ref(node.attribute), model.group[node.attribute, node.group].values), model)
    return node.subject, [("=", m.Constant(value)) for value in node.values], True


def operands(node: m.Node, plan: Plan) -> Iterator[int]:
    """The slots whose values an expression is computed from; it is as certain as the least certain of them."""
    if isinstance(node, m.Ref):
        yield from plan.slots[node.attribute]
    elif not isinstance(node, m.Certainty | m.Aggregate):
        for child in m.children(node):
            yield from operands(child, plan)


def is_test(node: m.Condition) -> bool:
    """Whether the condition only holds one slot against constants."""
    if type(node) is m.Compare:
        return type(node.left) is m.Ref and type(node.right) is m.Constant
    if type(node) is m.Not:
        return is_test(node.operand)
    if type(node) is m.InRange:
        return type(node.subject) is m.Ref and type(node.low) is type(node.high) is m.Constant
    if type(node) is m.InValues:
        return type(node.subject) is m.Ref
    return type(node) in (m.Flag, m.Has, m.InGroup)


def can_fault(node: m.Node) -> bool:
    return isinstance(node, m.Arithmetic | m.Call | m.Aggregate) or any(map(can_fault, m.children(node)))


def has_variables(node: m.Node) -> bool:
    """Those within an aggregate are its own affair."""
    if type(node) is m.Compare and type(node.left) is m.Ref and type(node.right) is m.Constant:
        return False
    return type(node) is m.Variable or (type(node) is not m.Aggregate and any(map(has_variables, m.children(node))))


def value_of(name: str, plan: Plan, state: State) -> Any:
    """The value. For a `many of` or a relation it is what is known to be there, unless that could pass for none."""
    attribute = plan.model.attribute.get(name)
    values = [state.values[slot] for slot in plan.slots[name]]
    if attribute is None:
        return values[0].frozen if values[0].rows or state.certainties[plan.slot(name)] else None
    return members_present(attribute, values) if attribute.kind is m.Kind.MANY else values[0]


def members_present(attribute: m.Attribute, presence: list[bool | None]) -> frozenset[str] | None:
    present = frozenset(value for value, there in zip(attribute.values, presence, strict=True) if there)
    return present if present or None not in presence else None


def fill(template: m.Template, plan: Plan, state: State) -> str:
    """The text with values in its places, and a question mark for one that is unknown."""

    def shown(name: str) -> str:
        value = value_of(name, plan, state)
        return "?" if value is None else show_value(value, plan.model.attribute[name])

    return "".join(part if isinstance(part, str) else shown(part.attribute) for part in template.parts)


def _flag(slot: int) -> Truth:
    def truth(state: State) -> float:
        return -state.certainties[slot] if state.values[slot] is False else state.certainties[slot]

    return truth


def _test(slot: int, holds: Predicate, constants: list[m.Scalar]) -> Truth:
    def truth(state: State) -> float:
        certainty = state.certainties[slot]
        return certainty if certainty <= 0 or holds(state.values[slot], *constants) else -certainty

    return truth


def _junction(parts: list[Truth], sign: float, lazy: bool) -> Truth:
    """The least of the parts, or with sign -1 the greatest. Parts that can fault must all be tried, in any order."""

    def truth(state: State) -> float:
        least = 1.0
        for part in parts:
            certainty = sign * part(state)
            if certainty < least:
                least = certainty
                if lazy and least == -1:
                    break
        return sign * least

    return truth


def _at_least(count: int, parts: list[Truth]) -> Truth:
    def truth(state: State) -> float:
        ranked = sorted([part(state) for part in parts], reverse=True)
        return 1.0 if count < 1 else ranked[count - 1] if count <= len(ranked) else -1.0

    return truth


def _chain(first: Calculation, rest: list[tuple[Callable[[Any, Any], float], Calculation]]) -> Calculation:
    def calculate(state: State) -> Any:
        value = first(state)
        for operate, operand in rest:
            value = operate(value, operand(state))
        return value

    return calculate
