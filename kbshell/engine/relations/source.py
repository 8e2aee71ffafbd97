"""Expressions and tests as Python source. No text of the user's goes into it: names are numbered, values passed in."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from kbshell import model as m
from kbshell.engine import arithmetic
from kbshell.engine.conditions import comparison_of
from kbshell.engine.relations.bound import BoundCompiler, Unknown, under
from kbshell.engine.relations.facts import Columns
from kbshell.engine.relations.numbers import tidy
from kbshell.engine.relations.parts import variables_in
from kbshell.engine.state import FIRING_THRESHOLD, State

Fetch = Callable[[State], Any]

_SIGNS = {"=": "==", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_WHOLE_SIGNS = {"+": "+", "-": "-", "*": "*"}
_LARGEST_WHOLE = int(arithmetic.EXACT_WHOLES)
# Keeps the source within the nesting that Python's parser allows.
_MOST_NODES = 90


class Unfit(Exception):
    """Something that is left to the matcher."""


class Code(NamedTuple):
    """`exact` says that the value is no float, so that Python's own operators mean what the language's do."""

    text: str
    exact: bool


class Source:
    """`fetches` find, once for each run, what the source calls r0, r1 and so on. One that cannot raises a fault."""

    def __init__(self, compiler: BoundCompiler) -> None:
        self._compiler = compiler
        self._plan = compiler.plan
        self.fetches: list[Fetch] = []
        self.variables: dict[str, Code] = {}

    def bind(self, variable: str, exact: bool) -> str:
        self.variables[variable] = code = Code(f"v{len(self.variables)}", exact)
        return code.text

    def fetched(self, fetch: Fetch) -> str:
        self.fetches.append(fetch)
        return f"r{len(self.fetches) - 1}"

    def constant(self, value: object) -> str:
        return self.fetched(lambda state: value)

    def require(self, node: m.Condition) -> None:
        """Gives up before the first loop unless a condition on attributes alone holds."""
        self.fetched(partial(self._decided, node, 1))

    def is_closed(self, node: m.Node) -> bool:
        """Whether the node has one value throughout a run."""
        is_pattern = (isinstance(part, m.Pattern) for part in m.outside_aggregates(node))
        return variables_in(node).isdisjoint(self.variables) and not any(is_pattern)

    def value(self, node: m.Expression) -> Code:
        """A value to bind, store or look up."""
        _check_size(node)
        code = self._expression(node)
        is_ready = code.exact or code.text.isalnum()
        return code if is_ready else Code(f"{self.constant(tidy)}({code.text})", False)

    def test(self, node: m.Condition) -> str:
        _check_size(node)
        return self._test(node)

    def key(self, pattern: m.Pattern, columns: Columns) -> str:
        slot, declared = self._plan.slot(pattern.relation), self._plan.model.relation[pattern.relation].columns
        cells = []
        for column in columns:
            term = pattern.terms[column]
            assert term is not None
            cell = self.value(term).text
            if declared[column].kind is m.Kind.NUMBER:
                cell = f"{self.fetched(partial(_number_finder, slot, column))}({cell})"
            cells.append(cell)
        return cells[0] if len(cells) == 1 else tuple_of(cells)

    def presence(self, pattern: m.Pattern, must_be_complete: bool) -> str:
        slot = self._plan.slot(pattern.relation)
        columns = tuple(column for column, term in enumerate(pattern.terms) if term is not None)

        def keys(state: State) -> Any:
            if must_be_complete and not state.certainties[slot]:
                raise Unknown
            return state.values[slot].keys(columns)

        return f"{self.key(pattern, columns)} in {self.fetched(keys)}"

    def comparison(self, left: Code, comparator: str, right: Code) -> str:
        if left.exact and right.exact:
            return f"{left.text} {_SIGNS[comparator]} {right.text}"
        return self._call(arithmetic.COMPARISONS[comparator], [left, right])

    def _test(self, node: m.Condition) -> str:
        if self.is_closed(node):
            return self.fetched(partial(self._decided, node, 0))
        match node:
            case m.Pattern():
                return self.presence(node, must_be_complete=True)
            case m.Not():
                return f"not {self._test(node.operand)}"
            case m.And() | m.Or():
                joint = " and " if isinstance(node, m.And) else " or "
                if any(isinstance(part, m.Arithmetic | m.Call | m.Aggregate) for part in m.walk(node)):
                    # Every operand is tried, so that a fault is met whichever comes first.
                    return f"{'all' if isinstance(node, m.And) else 'any'}({tuple_of(self._tests(node))})"
                return f"({joint.join(self._tests(node))})"
            case m.AtLeast():
                return f"sum({tuple_of(self._tests(node))}) >= {self.constant(node.count)}"
            case m.Compare():
                return self.comparison(self._expression(node.left), node.comparator, self._expression(node.right))
            case m.InValues() | m.InRange():
                holds, expressions = comparison_of(node, self._plan.model)
                return self._call(holds, list(map(self._expression, expressions)))
        raise Unfit

    def _tests(self, node: m.And | m.Or | m.AtLeast) -> list[str]:
        return list(map(self._test, node.operands))

    def _expression(self, node: m.Expression) -> Code:
        if isinstance(node, m.Variable):
            if node.name not in self.variables:
                raise Unfit
            return self.variables[node.name]
        if isinstance(node, m.Constant):
            return Code(self.constant(node.value), type(node.value) is not float)
        if self.is_closed(node):
            return Code(self.fetched(partial(self._known, node)), self._is_exact(node))
        match node:
            case m.Negative():
                operand = self._expression(node.operand)
                return Code(f"(-{operand.text})", operand.exact)
            case m.Arithmetic():
                return self._arithmetic(node)
            case m.Call():
                arguments = list(map(self._expression, node.arguments))
                exact = node.function in ("abs", "min", "max") and all(argument.exact for argument in arguments)
                return Code(self._call(arithmetic.FUNCTIONS[node.function], arguments), exact)
            case m.Aggregate():
                group = tuple(sorted(variables_in(node).intersection(self.variables)))
                values = self.fetched(partial(self._plan.relations.aggregation(node).by_group, group))
                return Code(f"{values}[{tuple_of([self.variables[v].text for v in group])}]", self._is_exact(node))
        raise Unfit

    def _arithmetic(self, node: m.Arithmetic) -> Code:
        value, *rest = codes = list(map(self._expression, node.operands))
        steps = list(zip(node.operators, rest, strict=True))
        if all(code.exact for code in codes) and all(sign in _WHOLE_SIGNS for sign in node.operators):
            text = value.text + "".join(f" {_WHOLE_SIGNS[sign]} {code.text}" for sign, code in steps)
            rounded = self.constant(_rounded)
            return Code(f"(n if {-_LARGEST_WHOLE} < (n := {text}) < {_LARGEST_WHOLE} else {rounded}(n))", True)
        for sign, code in steps:
            value = Code(self._call(arithmetic.OPERATIONS[sign], [value, code]), False)
        return value

    def _call(self, function: Callable[..., Any], arguments: list[Code]) -> str:
        return f"{self.constant(function)}({', '.join(argument.text for argument in arguments)})"

    def _is_exact(self, node: m.Expression) -> bool:
        if isinstance(node, m.Ref):
            return self._plan.model.attribute[node.attribute].kind is not m.Kind.NUMBER
        return isinstance(node, m.Aggregate) and node.function == "count"

    def _known(self, node: m.Expression, state: State) -> Any:
        (value, certainty), _ = under({}, self._compiler.valuation(node), state)
        if certainty < FIRING_THRESHOLD:
            raise Unknown
        return value

    def _decided(self, node: m.Condition, wanted_sign: int, state: State) -> bool:
        truth, faults = under({}, self._compiler.condition(node), state)
        if faults or (truth if wanted_sign else abs(truth)) < FIRING_THRESHOLD:
            raise Unknown
        return truth > 0


def tuple_of(texts: list[str]) -> str:
    return f"({''.join(f'{text}, ' for text in texts)})"


def _check_size(node: m.Node) -> None:
    if sum(1 for _ in m.outside_aggregates(node)) > _MOST_NODES:
        raise Unfit


def _number_finder(slot: int, column: int, state: State) -> Any:
    return state.values[slot].numbers(column).find


def _rounded(whole: int) -> int:
    """A whole number that has outgrown a float's digits, as the language's arithmetic would have it."""
    try:
        return int(float(whole))
    except OverflowError:
        raise arithmetic.Fault("the result is too large") from None
