"""Names taken from people's text."""

import re
from collections.abc import Container, Iterable
from itertools import count

from kbshell import model as m
from kbshell.paths import MOST_THINGS


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else the name with the first free number after it."""
    if name not in taken:
        return name
    return next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)


def list_named(name: str, taken: Iterable[str]) -> m.Attribute:
    """Its item is named after it, and so that no name that is taken begins like an attribute of its things."""
    item = unused(re.sub(r"\W+", "_", f"{name} item").lstrip("_"), {each.partition(".")[0] for each in taken})
    return m.Attribute(name, m.Kind.INTEGER, low=0, high=MOST_THINGS, item=item)
