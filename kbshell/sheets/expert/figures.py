"""The figures in one cell: a probability, a pair `0.6; 0.4`, or triples such as `(5, 0.6, 0.4)`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from kbshell.sheets.importing.view import Cell, number_in

_MISSING = frozenset({"-", "--", "–", "—", "?", "n/a", "na", "()"})
_OF_FIGURES = re.compile(r"([(\[{<]?)([\d\s.,;|/%]*\d[\d\s.,;|/%]*)[)\]}>]?[,;.]?")
_BRACKETED = re.compile(r"\([^()]*\)")
_PACKED = re.compile(r"(?:\( ?\d+[,; ][^()]*\)[,;. ]*){2,}")
_LONGEST = 100
_SEPARATORS = (re.compile(r"[;|/]"), re.compile(r", "), re.compile(r" "))
_DOTTED = re.compile(r"\d+,[01]?\.\d+,[01]?\.\d+")


class Figures(NamedTuple):
    """`question` is a triple's own number. A cell that cannot be read has a `fault` and no values."""

    values: tuple[float, ...] = ()
    question: int | None = None
    fault: str | None = None


def is_missing(cell: Cell) -> bool:
    return cell.text.casefold() in _MISSING


def counts_from_one(numbers: set[float | None]) -> bool:
    return len(numbers) > 1 and numbers == set(range(1, len(numbers) + 1))


def figures_in(cell: Cell) -> tuple[Figures, ...]:
    """Nothing for a cell of words. Only triples come several to a cell."""
    if cell.number is not None:
        return (Figures((cell.number,)),)
    return (Figures(fault=cell.fault),) if cell.fault else _figures_in_text(cell.text)


@lru_cache(maxsize=4096)
def _figures_in_text(text: str) -> tuple[Figures, ...]:
    if not _PACKED.fullmatch(text):
        return (found,) if (found := _written(text)) else ()
    triples = tuple(_written(part) or Figures(fault=f"'{part}' is not a triple") for part in _BRACKETED.findall(text))
    return tuple(each for each in triples if each.fault)[:1] or triples


def _written(text: str) -> Figures | None:
    match = _OF_FIGURES.fullmatch(text) if len(text) <= _LONGEST else None
    if match is None or ".." in text:
        return None
    readings = _readings(match[2].strip(" ,;"))
    if len(readings) == 1:
        return readings[0]
    if readings:
        choices = " or ".join(str((each.question, *each.values)[each.question is None :]) for each in readings)
        return Figures(fault=f"'{text}' could be {choices}; put semicolons between its numbers")
    if match[1] and not match[2].strip().isdigit():
        return Figures(fault=f"'{text}' is not a triple (question number, Py, Pn) with Py and Pn from 0 to 1")
    return None


def _readings(text: str) -> list[Figures]:
    if _DOTTED.fullmatch(text) and (usual := _reading(text.split(","))):
        return [usual]
    text = text.replace(". ", ".").replace(" .", ".").replace(" %", "%")
    for separator in _SEPARATORS:
        if reading := _reading(separator.split(text)):
            return [reading]
    pieces = text.replace(" ", "").split(",")
    for parts in (3, 2):
        if readings := {reading for grouping in _groupings(pieces, parts) if (reading := _reading(grouping))}:
            return sorted(readings, key=lambda reading: reading.values)
    return []


def _groupings(pieces: list[str], parts: int) -> Iterator[tuple[str, ...]]:
    """Every way to take the commas between the pieces as separators or as decimal marks."""
    if not pieces and not parts:
        yield ()
    elif parts <= len(pieces) <= 2 * parts:
        for size in (1, 2):
            if size == 1 or (len(pieces) > 1 and "." not in pieces[0] + pieces[1]):
                for rest in _groupings(pieces[size:], parts - 1):
                    yield (".".join(pieces[:size]), *rest)


def _reading(parts: Sequence[str]) -> Figures | None:
    if len(parts) not in (2, 3):
        return None
    *question, py_text, pn_text = (part.replace(" ", "") for part in parts)
    py, pn = number_in(py_text), number_in(pn_text)
    if py is None or pn is None or not (0 <= py <= 1 and 0 <= pn <= 1):
        return None
    if not question:
        return Figures((py, pn))
    number = question[0]
    return Figures((py, pn), int(number)) if number.isdecimal() and len(number) < 7 and int(number) > 0 else None
