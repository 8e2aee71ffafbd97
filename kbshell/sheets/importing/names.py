"""Names taken from people's text."""

from collections.abc import Container
from itertools import count


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else the name with the first free number after it."""
    if name not in taken:
        return name
    return next(numbered for number in count(2) if (numbered := f"{name}_{number}") not in taken)
