"""Where null and unknown part ways. A base may be unknown where DMN has a value, but never has another value.

So an input that is unknown is null, but a decision that is unknown need not be.
"""

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS
from kbshell.dmn.draft import Draft, parts_of
from kbshell.values import BadValue

_ORDERINGS = ("<", "<=", ">", ">=")


def is_true(condition: m.Condition, draft: Draft, is_denied: bool = False) -> m.Condition:
    """False where an input's null makes the condition null, since FEEL's `if` then takes its `else`."""
    match condition:
        case m.And(operands) | m.Or(operands):
            parts = [is_true(each, draft, is_denied) for each in operands]
            if isinstance(condition, m.And) == is_denied:
                return m.Or(tuple(parts))
            flat = (each for part in parts for each in m.conjuncts(part))
            return m.all_of(list(dict.fromkeys(flat))) or condition
        case m.Not(operand):
            return is_true(operand, draft, not is_denied)
    plain = m.Not(condition) if is_denied else condition
    match condition:
        case m.Flag() | m.Predicate() | m.InRange():
            is_strict = True
        case m.Compare(_, comparator, right):
            is_strict = comparator in _ORDERINGS or (
                comparator == "=" and isinstance(right, m.Constant) and not is_denied
            )
        case _:
            is_strict = isinstance(condition, m.InValues) and not is_denied
    parts = list(m.walk(condition))  # type: ignore[arg-type]
    if not is_strict or any(isinstance(part, m.If | m.Holds) or _is_own_call(part) for part in parts):
        return plain
    return m.all_of([*(m.IsKnown(name) for name in _names(parts) if name in draft.inputs), plain]) or plain  # type: ignore[arg-type]


def is_null(name: str, draft: Draft) -> m.Condition:
    """A decision is null if it is unknown though all that it reads is known. Until then `x = x` keeps this open."""
    parts = list(parts_of(draft.sources.get(name, ())))
    tests = (part for part in parts if isinstance(part, m.Condition))
    reads = _names(parts)
    if any(map(_can_fault, parts_of(tests))) or any(draft.attributes[it].kind is m.Kind.MANY for it in (name, *reads)):
        raise BadValue(f"a base cannot tell whether '{name}' is null or only unknown")
    unknown = m.IsKnown(name, False)
    return m.all_of([unknown, *(m.Compare(m.Ref(each), "=", m.Ref(each)) for each in reads)]) or unknown


def kept_open(expression: m.Expression, draft: Draft) -> m.Expression:
    """A flag with no value is false in a condition. Where FEEL's result is then null, `!= no` stands for the flag."""

    def opened(node: m.Node) -> m.Node | None:
        is_gapped = isinstance(node, m.Flag) and node.attribute in draft.gapped
        return m.Compare(m.Ref(node.attribute), "!=", m.Constant(False)) if is_gapped else None  # type: ignore[union-attr]

    return m.rewritten(expression, opened) if isinstance(expression, m.Holds) else expression


def _names(parts: list[m.Node]) -> list[str]:
    reading = m.Ref | m.Flag | m.Has
    return list(dict.fromkeys(part.attribute for part in parts if isinstance(part, reading)))


def _is_own_call(node: m.Node) -> bool:
    return isinstance(node, m.Call) and node.function not in FUNCTIONS


def _can_fault(node: m.Node) -> bool:
    if isinstance(node, m.Call):
        return _is_own_call(node) or any(form.can_fault for form in FUNCTIONS[node.function].forms)
    return isinstance(node, m.Arithmetic) and any(
        sign in "/^" and not (isinstance(operand, m.Constant) and operand.value)
        for sign, operand in zip(node.operators, node.operands[1:], strict=True)
    )
