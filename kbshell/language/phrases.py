"""Names, values, expressions, conditions and conclusions as text, each on one line."""

import math
from datetime import date, datetime, time
from numbers import Integral

from kbshell import model as m
from kbshell.diagnostics import KBError
from kbshell.language.tokens import BOOLEANS, is_word, quote
from kbshell.paths import second_in

# The parser reserves only `not` and `_`. The others are quoted for the reader's sake.
_QUOTED_WORDS = frozenset(("not", "_", "and", "or", "if", "then", "in", "is", "has", "where"))
_LARGEST_PLAIN_FLOAT = 1e15
_OR, _AND, _NOT, _SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(8)
_PRECEDENCE = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


def write_name(name: str, model: m.Model | None = None) -> str:
    """A name is written the same in every model."""
    name = ".".join(second_in(name) or (name,))
    return name if is_word(name) and name not in _QUOTED_WORDS else quote(name, "`")


def write_value(value: m.Value, model: m.Model | None = None, attribute: m.Attribute | None = None) -> str:
    """Given its attribute, free text is always quoted and a set keeps the declared order."""
    if isinstance(value, str):
        plain = is_word(value) and value not in _QUOTED_WORDS and value != "unknown"
        is_text = attribute is not None and attribute.kind is m.Kind.TEXT
        return value if plain and not is_text and not (model and value in model.attribute) else quote(value)
    if isinstance(value, bool):
        word = "yes" if value else "no"
        return quote(word) if model and word in model.attribute else word
    if isinstance(value, frozenset):
        members = [member for member in attribute.values if member in value] if attribute else sorted(value)
        return f"({', '.join(map(write_value, members))})"
    if isinstance(value, time | datetime):
        return value.isoformat(timespec="auto" if value.second or value.microsecond else "minutes")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Integral):
        return str(value)
    if not math.isfinite(value):
        raise KBError(f"a knowledge base cannot hold the number {value}")
    return str(int(value)) if value == int(value) and abs(value) < _LARGEST_PLAIN_FLOAT else repr(float(value))


def write_template(template: m.Template) -> str:
    return quote(
        "".join(
            part.replace("{", "{{").replace("}", "}}") if isinstance(part, str) else f"{{{write_name(part.attribute)}}}"
            for part in template.parts
        )
    )


def write_expression(expression: m.Expression, model: m.Model | None = None) -> str:
    match expression:
        case m.Constant(value):
            return quote(value) if isinstance(value, str) else write_value(value, model)
        case m.Tally(_, written):
            return write_expression(written, model)
        case m.Ref(name):
            return quote(name, "`") if name in BOOLEANS else write_name(name)
        case m.If(condition, then, otherwise):
            return _if(condition, write_alone(then, model), write_alone(otherwise, model), model)
        case m.Holds(condition):
            return f"({write_condition(condition, model)})"
        case m.Variable(name):
            return f"?{name}"
        case m.Arithmetic(operands, operators):
            level = _PRECEDENCE[operators[0]]
            parts = [_operand(operands[0], level + 1, model)]
            for operator, operand in zip(operators, operands[1:], strict=True):
                parts += operator, _operand(operand, _SIGNED if level == _POWER else level + 1, model)
            return " ".join(parts)
        case m.Negative(operand):
            return f"-{_operand(operand, _POWER, model)}"
        case m.Call(function, arguments):
            return f"{write_name(function.rstrip())}({', '.join([write_alone(each, model) for each in arguments])})"
        case m.Probability(name, value):
            return f"probability({write_name(name)} = {write_value(value, model)})"
        case m.Certainty(condition):
            return f"certainty({write_condition(condition, model)})"
        case m.Aggregate(function, operand, condition, second):
            parts = [] if operand is None else [write_expression(operand, model)]
            parts += [] if condition == m.EVERY else [write_condition(condition, model)]
            pairing = " for {} in {}".format(*map(write_name, second)) if second else ""
            return f"{function}({' where '.join(parts)}{pairing})"
        case m.Template():
            return write_template(expression)


def write_condition(condition: m.Condition, model: m.Model | None = None) -> str:
    match condition:
        case m.Compare(left, comparator, right):
            if isinstance(left, m.Ref):
                return f"{write_expression(left, model)} {comparator} {write_given_to(left.attribute, right, model)}"
            return f"{write_expression(left, model)} {comparator} {write_expression(right, model)}"
        case m.Flag(name):
            return write_name(name)
        case m.Predicate(expression):
            return write_expression(expression, model)
        case m.And(operands):
            return " and ".join([_part(operand, _NOT, model) for operand in operands])
        case m.Or(operands):
            return " or ".join([_part(operand, _AND, model) for operand in operands])
        case m.Not(operand):
            return f"not {_part(operand, _NOT, model)}"
        case m.InValues(subject, values):
            return f"{write_expression(subject, model)} in ({', '.join([write_value(v, model) for v in values])})"
        case m.InRange(subject, low, high):
            ends = "..".join([write_end(end, model) for end in (low, high)])
            return f"{write_expression(subject, model)} in {ends}"
        case m.InGroup(name, group):
            return f"{write_name(name)} in {write_name(group)}"
        case m.Has(name, value):
            return f"{write_name(name)} has {write_value(value, model)}"
        case m.HasVariable(name, variable):
            return f"{write_name(name)} has {write_expression(variable)}"
        case m.IsEmpty(name):
            return f"{write_name(name)} is empty"
        case m.IsKnown(name, known):
            return f"{write_name(name)} is {'known' if known else 'unknown'}"
        case m.Pattern(relation, terms):
            return _pattern(relation, terms, model)
        case m.AtLeast(count, operands):
            return f"at least {count} of ({', '.join([write_condition(operand, model) for operand in operands])})"


def write_conclusion(conclusion: m.Conclusion, model: m.Model | None = None) -> str:
    if isinstance(conclusion, m.Derive):
        return "next " * conclusion.next_step + _pattern(conclusion.relation, conclusion.terms, model)
    name = write_name(conclusion.attribute)
    match conclusion:
        case m.Member(_, value, present):
            text = f"{'not ' * (not present)}{name} has {write_value(value, model)}"
        case m.Add(_, expression):
            text = f"{name} += {write_expression(expression, model)}"
        case m.Assign(_, m.Constant(bool(holds))):
            text = name if holds else f"not {name}"
        case m.Assign(target, expression):
            text = f"{name} = {write_concluded(target, expression, model)}"
    return text if conclusion.certainty == 1 else f"{text} certainty {write_value(conclusion.certainty)}"


def write_concluded(name: str, expression: m.Expression, model: m.Model | None) -> str:
    """What an attribute is set to."""
    match expression:
        case m.Constant(str(words)) if model and _kind(name, model) is m.Kind.TEXT:
            return write_template(m.Template((words,)))
        case m.If(condition, then, otherwise):
            return _if(condition, write_concluded(name, then, model), write_concluded(name, otherwise, model), model)
    return (
        write_alone(expression, model) if isinstance(expression, m.Holds) else write_given_to(name, expression, model)
    )


def write_end(end: m.Expression, model: m.Model | None) -> str:
    """Of a range."""
    return _operand(end, _SIGNED, model)


def _if(condition: m.Condition, then: str, otherwise: str, model: m.Model | None) -> str:
    return f"if({write_condition(condition, model)}, {then}, {otherwise})"


def write_alone(expression: m.Expression, model: m.Model | None) -> str:
    """Where a condition needs no brackets to stand for yes or no."""
    is_truth = isinstance(expression, m.Holds)
    return write_condition(m.as_condition(expression), model) if is_truth else write_expression(expression, model)


def _kind(name: str, model: m.Model) -> m.Kind | None:
    return attribute.kind if (attribute := declaration_of(name, model)) else None


def declaration_of(name: str, model: m.Model | None) -> m.Attribute | None:
    return (model.attribute.get(name) or model.attribute.get(model.lists.declared(name))) if model else None


def write_given_to(name: str, expression: m.Expression, model: m.Model | None) -> str:
    """What an attribute is compared with or set to, where a bare word may be one of its values."""
    attribute = declaration_of(name, model)
    if isinstance(expression, m.Constant):
        return write_value(expression.value, model, attribute)
    if type(expression) is m.Ref and attribute and expression.attribute in attribute.values:
        return quote(expression.attribute, "`")
    return write_expression(expression, model)


def _pattern(relation: str, terms: tuple[m.Expression | None, ...], model: m.Model | None) -> str:
    def write(term: m.Expression | None) -> str:
        if isinstance(term, m.Constant):
            return write_value(term.value, model if isinstance(term.value, str) else None)
        if type(term) is m.Ref and not (second_in(term.attribute) or (model and model.lists.owner(term.attribute))):
            return quote(term.attribute, "`")
        return "_" if term is None else write_expression(term, model)

    return f"{write_name(relation)}({', '.join([write(term) for term in terms])})"


def _operand(expression: m.Expression, least: int, model: m.Model | None) -> str:
    text = write_expression(expression, model)
    if isinstance(expression, m.Arithmetic):
        level = _PRECEDENCE[expression.operators[0]]
    else:
        level = _SIGNED if text[0] == "-" else _ATOM
    return text if level >= least else f"({text})"


def _part(condition: m.Condition, least: int, model: m.Model | None) -> str:
    text = write_condition(condition, model)
    level = _OR if isinstance(condition, m.Or) else _AND if isinstance(condition, m.And) else _ATOM
    return text if level >= least else f"({text})"
