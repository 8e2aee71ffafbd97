"""FEEL's functions and properties in terms of the language's."""

from collections.abc import Sequence
from functools import reduce

from kbshell import model as m
from kbshell.core import functions, types
from kbshell.feel.values import DATE, DAY, NUMBER, TEXT, Value, arithmetic, call, divided, joined, truncated
from kbshell.model import Kind
from kbshell.values import BadValue

FUNCTIONS = {each.feel: each for each in functions.FUNCTIONS.values() if each.feel}
"""The language's function for each of FEEL's that has one."""
FUNCTIONS["round"] = functions.FUNCTIONS["round"]

OF_LISTS = ("min", "max", "sum", "mean", "product")
"""These take a list that is written out, or its items."""

_OF_NUMBERS = ("sum", "mean", "product", "odd", "even", "round up", "round down")
_OF_DATES = ("day of week", "month of year", "day of year", "years and months duration")
NAMES = frozenset((*FUNCTIONS, *_OF_NUMBERS, *_OF_DATES))

PARAMETERS = {
    name: parameters.split(",")
    for names, parameters in {
        "abs,floor,ceiling,decimal,round half up,round up,round down": "n,scale",
        "sqrt,log,exp,odd,even": "number",
        "modulo": "dividend,divisor",
        "substring": "string,start position,length",
        "string length,upper case,lower case": "string",
        "contains,starts with,ends with,substring before,substring after": "string,match",
        "string": "from",
        "date": "year,month,day",
        "date and time": "date,time",
        "years and months duration": "from,to",
        "day of week,month of year,day of year": "date",
        "min,max,sum,mean,product": "list",
    }.items()
    for name in names.split(",")
}

_WORDS = {
    "day of week": ("weekday", "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"),
    "month of year": ("month", "January February March April May June July August September October November December"),
}
_KINDS = {types.TYPE_OF[kind]: kind for kind in (Kind.BOOLEAN, Kind.TEXT, Kind.DATE, Kind.TIME, Kind.DATETIME)}
_PARTS_OF_DURATIONS = {
    "months": {"years": (12, 0), "months": (1, 12)},
    "seconds": {"days": (DAY, 0), "hours": (3600, 24), "minutes": (60, 60)},
}


def wanted(name: str, count: int, place: int) -> Value | None:
    """A value of the type that this argument most often has."""
    if name not in FUNCTIONS:
        return DATE if name in _OF_DATES else NUMBER
    if name == "string":
        return TEXT
    forms = FUNCTIONS[name].forms_taking(count)
    return Value(NUMBER.expression, _KINDS.get(forms[0].takes[place], Kind.NUMBER)) if forms else None


def called(name: str, arguments: Sequence[Value]) -> Value:
    value = _composed(name, arguments) if arguments else None
    if value := value or (_direct(FUNCTIONS[name], arguments) if name in FUNCTIONS else None):
        return value
    raise BadValue(f"a base cannot hold {name}() of {', '.join(f'a {each.type}' for each in arguments) or 'nothing'}")


def _direct(function: functions.Function, arguments: Sequence[Value]) -> Value | None:
    units = {each.duration for each in arguments}
    if any(units) and (len(units) > 1 or function.name not in ("abs", "min", "max")):
        return None
    for form in function.forms_taking(len(arguments)):
        if [_KINDS.get(each, Kind.NUMBER) for each in form.takes] == [each.kind for each in arguments]:
            kind = _KINDS.get(form.gives, Kind.NUMBER) if form.gives else arguments[0].kind
            return Value(call(function.name, *(each.expression for each in arguments)), kind, units.pop())
    return None


def _composed(name: str, arguments: Sequence[Value]) -> Value | None:
    first, x, last = arguments[0], arguments[0].expression, arguments[-1].expression
    match name, *(each.type for each in arguments):
        case ("min" | "max", _) if first.kind is not Kind.MANY:
            return first
        case ("date", "date") | ("string", "string"):
            return first
        case "string", "boolean":
            return Value(m.If(m.as_condition(x), m.Constant("true"), m.Constant("false")), Kind.TEXT)
        case "string", "time" | "date and time":
            raise BadValue("a base cannot write a time as string() does")
        case "string", "number" if _has_unsure_digits(x):
            raise BadValue("engines differ in the digits that string() gives a fraction that is computed")
        case ("sum" | "mean" | "product", *kinds) if set(kinds) == {"number"}:
            total = reduce(lambda a, b: arithmetic(a, "*" if name == "product" else "+", b), arguments)
            return arithmetic(total, "/", Value.constant(len(arguments))) if name == "mean" else total
        case "odd" | "even", "number":
            return Value(
                m.Holds(m.Compare(call("mod", x, m.Constant(2)), "=", m.Constant(int(name == "odd")))), Kind.BOOLEAN
            )
        case "round up" | "round down" | "floor" | "ceiling", "number", "number":
            size = m.Constant(10**last.value) if isinstance(last, m.Constant) and last.value in range(16) else None  # type: ignore[operator]
            if size:
                scaled = joined(x, "*", size)
                if name in FUNCTIONS:
                    return Value(joined(call(FUNCTIONS[name].name, scaled), "/", size), Kind.NUMBER)
                below, above = (call(each, scaled) for each in ("floor", "ceil")[:: 1 if name == "round up" else -1])
                return Value(joined(m.If(m.Compare(x, "<", m.Constant(0)), below, above), "/", size), Kind.NUMBER)
        case "day of week" | "month of year", "date" | "date and time":
            function, words = _WORDS[name]
            *others, word = map(m.Constant, words.split())
            text: m.Expression = word
            for number, word in reversed(list(enumerate(others, 1))):
                text = m.If(m.Compare(call(function, x), "=", m.Constant(number)), word, text)
            return Value(text, Kind.TEXT)
        case "day of year", "date":
            new_year = call("date", call("year", x), m.Constant(1), m.Constant(1))
            return Value(joined(call("days", new_year, x), "+", 1), Kind.NUMBER)
        case "years and months duration", "date", "date":
            return Value(call("months", x, last), Kind.NUMBER, "months")
    return None


def _has_unsure_digits(number: m.Expression) -> bool:
    """FEEL keeps 34 digits, and the zeros that rounding or multiplying leaves at the end."""
    match number:
        case m.Call("round" | "round_even", (_, places)):
            return places != m.Constant(0)
        case m.Call("sqrt" | "ln" | "exp"):
            return True
        case m.Arithmetic(operands, signs):
            is_fraction = any(isinstance(each, m.Constant) and isinstance(each.value, float) for each in operands)
            return is_fraction or "/" in signs or "^" in signs or any(map(_has_unsure_digits, operands))
    return False


def property_of(whole: Value, name: str) -> Value:
    x = whole.expression
    if (name in ("year", "month", "day", "weekday") and whole.kind in (Kind.DATE, Kind.DATETIME)) or (
        name in ("hour", "minute") and whole.kind in (Kind.TIME, Kind.DATETIME)
    ):
        return Value(call(name, x), Kind.NUMBER)
    if name not in _PARTS_OF_DURATIONS.get(whole.duration, ()):
        raise BadValue(f"a base cannot take the part '{name}' of a {whole.type}")
    if name == "years" and isinstance(x, m.Call) and x.function == "months":
        return Value(m.Call("years", x.arguments), Kind.NUMBER)
    size, cycle = _PARTS_OF_DURATIONS[whole.duration][name]

    def count(size: int) -> m.Expression:
        share = x if size == 1 else divided(x, size)
        return share if size == 1 or (isinstance(share, m.Call) and share.function == "days") else truncated(share)

    return Value(
        joined(count(size), "-", joined(count(size * cycle), "*", cycle)) if cycle else count(size), Kind.NUMBER
    )
