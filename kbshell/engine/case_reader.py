"""A function that reads the answers of a case, and checks on the spot those that are spelt as the engine holds them."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.core.types import TEXT
from kbshell.engine.answers import Answer
from kbshell.engine.compiled.conditions import CaseSource
from kbshell.engine.compiled.source import tuple_of
from kbshell.values import read_value, read_values

# Gives the values in the order of their slots, and the certainty of each slot that is in doubt or unanswered.
Reader = Callable[[Mapping[str, object]], tuple[tuple[Any, ...], dict[int, float]]]

_MOST_SPELLINGS_KEPT = 1024
_SURELY_ALLOWED = 10**14


def reader_of(plan: Plan) -> Reader:
    """It raises KeyError, TypeError or KBError unless every name is exactly an input's, and every value allowed."""
    source = CaseSource(plan)
    values = tuple_of([f"v{slot}" for slot in sorted(plan.input_slots)])
    lines = ["def read(case):", *reading_lines(plan.model.inputs, source), f"return {values}, doubts"]
    exec("\n ".join(lines), source.namespace)
    reader: Reader = source.namespace["read"]
    return reader


def reading_lines(inputs: Mapping[str, m.Attribute], source: CaseSource) -> Iterator[str]:
    """They take `case`, and leave a variable for each slot and the `doubts`. A list's things are left as they came."""
    if groups := {key.partition(".")[0] for key in inputs if "." in key} - inputs.keys():
        is_nested = f"not {source.passed_in(groups)}.isdisjoint(case)"
        yield f"if {is_nested}: case = {source.passed_in(_flattened)}(case, {source.passed_in(groups)})"
    yield "get = case.get; doubts = {}"
    for key, attribute in inputs.items():
        yield from _reading(key, attribute, source)
    yield f"if (doubts or len(case) != {len(inputs)}) and not case.keys() <= {source.passed_in(set(inputs))}:"
    yield " raise KeyError"


def _flattened(case: Mapping[str, Any], groups: set[str]) -> dict[str, object]:
    flat = dict(case)
    for group in groups.intersection(case):
        for key, value in flat.pop(group).items():
            if flat.setdefault(f"{group}.{key}", value) is not value:
                raise KeyError
    return flat


def _reading(key: str, attribute: m.Attribute, source: CaseSource) -> Iterator[str]:
    slots = source.plan.slots[attribute.name]
    v, held_as = f"v{slots[0]}", source.plan.decisions[slots[0]].type
    slowly = f"{tuple_of([f'v{slot}' for slot in slots])} = {source.passed_in(_in_full(attribute, source.plan))}"
    yield f"{v} = r = get({source.passed_in(key)})"
    if attribute.kind is m.Kind.MANY:
        yield f"{slowly}(r, doubts)"
        return
    yield f"if r is None: doubts[{slots[0]}] = 0.0"
    if attribute.item:
        yield f"elif type(r) is list: {v} = len(r)"
        yield "else: raise TypeError"
        yield f"g{slots[0]} = r or ()"
    elif attribute.kind is m.Kind.CHOICE:
        spellings = dict(zip(attribute.values, read_values(attribute, attribute.values), strict=True))
        exact = {spelling: spelling for spelling, value in spellings.items() if value == spelling}
        yield f"elif ({v} := {source.passed_in(exact)}.get(r)) is None: {slowly}(r, doubts)"
    elif held_as is TEXT:
        is_clean = "type(r) is str and r.isascii() and r[:1].isalnum() and r[-1].isalnum()"
        yield f"elif not ({is_clean}): {slowly}(r, doubts)"
    elif held_as.is_numeric:
        low = -_SURELY_ALLOWED if attribute.low is None else max(attribute.low, -_SURELY_ALLOWED)
        high = _SURELY_ALLOWED if attribute.high is None else min(attribute.high, _SURELY_ALLOWED)
        held = f"{v} = {source.passed_in(held_as.held)}(r)"
        yield f"elif type(r) is int and {low!r} <= r <= {high!r}: {held if held_as.held is float else 'pass'}"
        if held_as.python is float:
            scale = None if attribute.places is None else 10**attribute.places
            in_places = f" and {source.passed_in(round)}(r * {scale}) / {scale} == r" if scale else ""
            yield f"elif type(r) is float and {low!r} <= r <= {high!r}{in_places}: {held}"
        yield f"else: {slowly}(r, doubts)"
    else:
        zoned = " or r.tzinfo is not None" if attribute.kind in (m.Kind.TIME, m.Kind.DATETIME) else ""
        yield f"elif type(r) is not {source.passed_in(held_as.python)}{zoned}: {slowly}(r, doubts)"


def _in_full(attribute: m.Attribute, plan: Plan) -> Callable[[object, dict[int, float]], tuple[Any, ...]]:
    slots = plan.slots[attribute.name]
    nothing, unanswered = (None,) * len(slots), dict.fromkeys(slots, 0.0)

    def held(raw: object) -> tuple[Any, ...]:
        value = read_value(attribute, raw)
        return nothing if value is None else tuple(map(partial(plan.held, value=value), slots))

    remembered = lru_cache(_MOST_SPELLINGS_KEPT, typed=True)(held)

    def read(raw: object, doubts: dict[int, float]) -> tuple[Any, ...]:
        certainty = 1.0
        if isinstance(raw, Answer):
            certainty, raw = float(raw.certainty), raw.value
        values = nothing if raw is None else remembered(raw) if isinstance(raw, str | int | frozenset) else held(raw)
        if values is nothing or not certainty:
            doubts.update(unanswered)
            return nothing
        if certainty < 1:
            doubts.update(dict.fromkeys(slots, certainty))
        return values

    return read
