"""A case as a tree of things, each a plain dictionary so that generated loops can be quick with it.

A thing holds each slot's value under the slot's number, and the things of a list under the complement of the number of
that list's length. Its other keys are named here. What the case gave is kept apart, and no route changes it.
"""

from typing import Any

from kbshell.engine.reference.state import State

Thing = dict[Any, Any]

# The answers in the order of their slots, and the certainty of each that is in doubt or left out.
GIVEN, DOUBTS = "given", "doubts"


def given_key(length: int) -> str:
    """For the things that the case gave to a list."""
    return f"g{length}"


def certainty_key(slot: int) -> str:
    """Where there is none, a value is certain and its lack is unknown."""
    return f"c{slot}"


def record_key(slot: int) -> str:
    """For a slot's belief and bounds."""
    return f"r{slot}"


def certainty_of(thing: Thing, slot: int) -> float:
    certainty: float = thing.get(certainty_key(slot), float(thing[slot] is not None))
    return certainty


def record_in(state: State, slot: int) -> tuple[Any, Any]:
    return state.beliefs.get(slot), state.bounds.get(slot)


def restore(state: State, slot: int, thing: Thing, source: int) -> None:
    """Puts into a state's slot all that a thing holds of the `source`."""
    state.values[slot], state.certainties[slot] = thing[source], certainty_of(thing, source)
    kept: tuple[dict[int, Any], ...] = state.beliefs, state.bounds
    for records, record in zip(kept, thing.get(record_key(source), (None, None)), strict=True):
        if record is None:
            records.pop(slot, None)
        else:
            records[slot] = record
