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
    source, inputs = CaseSource(plan), plan.model.inputs
    lines = [
        "def read(case):",
        "get = case.get; doubts = {}",
        *(line for attribute in inputs.values() for line in _reading(attribute, source)),
        f"if (doubts or len(case) != {len(inputs)}) and not case.keys() <= {source.passed_in(set(inputs))}:",
        " raise KeyError",
        f"return {tuple_of([f'v{slot}' for slot in sorted(plan.input_slots)])}, doubts",
    ]
    exec("\n ".join(lines), source.namespace)
    reader: Reader = source.namespace["read"]
    return reader


def _reading(attribute: m.Attribute, source: CaseSource) -> Iterator[str]:
    slots = source.plan.slots[attribute.name]
    v, held_as = f"v{slots[0]}", source.plan.decisions[slots[0]].type
    slowly = f"{tuple_of([f'v{slot}' for slot in slots])} = {source.passed_in(_in_full(attribute, source.plan))}"
    yield f"{v} = r = get({source.passed_in(attribute.name)})"
    if attribute.kind is m.Kind.MANY:
        yield f"{slowly}(r, doubts)"
        return
    yield f"if r is None: doubts[{slots[0]}] = 0.0"
    if attribute.kind is m.Kind.CHOICE:
        spellings = dict(zip(attribute.values, read_values(attribute, attribute.values), strict=True))
        exact = {spelling: spelling for spelling, value in spellings.items() if value == spelling}
        yield f"elif ({v} := {source.passed_in(exact)}.get(r)) is None: {slowly}(r, doubts)"
    elif held_as is TEXT:
        yield f"else: {slowly}(r, doubts)"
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
