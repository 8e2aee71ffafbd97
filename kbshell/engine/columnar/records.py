"""Cases and things that come as mappings, each with keys of its own, as a column for each input."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.values import BadValue, match_certainties
from kbshell.values.json_text import unpacked
from kbshell.values.names import heading_matcher, name_matcher, slips

PATH = re.compile(r"(.+?)\s*\[\s*(\d{1,18})\s*\]\.(.+)", re.DOTALL)


def groups_of(model: m.Model) -> set[str]:
    """The starts of dotted names."""
    stems = {name[:at] for name in model.inputs if "." in name for at, mark in enumerate(name) if mark == "."}
    return stems - model.attribute.keys()


def nested_headings(model: m.Model, headings: Iterable[Any]) -> dict[Any, list[str]]:
    """Those that are a list, a path into one, a relation or a group, each with the names that it may answer."""
    match, group, relation = heading_matcher(model), name_matcher(groups_of(model)), name_matcher(model.relation)
    found = {}
    for heading in headings:
        text = str(heading)
        if (name := match(path[1] if (path := PATH.fullmatch(text)) else text)) and model.inputs[name].item:
            found[heading] = [name]
        elif not name and text not in model.attribute and (stem := group(text) or relation(text)):
            found[heading] = [stem, *(each for each in model.inputs if each.startswith(f"{stem}."))]
    return found


def frame_of(records: Sequence[Mapping[Any, Any]], model: m.Model, prefix: str = "") -> pd.DataFrame:
    """A key may be spelt otherwise in each record, and may begin with the `prefix`. Others are left out.

    A key that nearly names an input which its record lacks makes that a wrong cell. A cell may be a mapping of
    `value` and `certainty`.
    """
    keys = {key: str(key).removeprefix(prefix) for key in dict.fromkeys(chain.from_iterable(records))}
    match, nested = heading_matcher(model), nested_headings(model, keys.values())
    is_group = name_matcher(groups_of(model))
    if groups := {key: stem for key, text in keys.items() if text in nested and (stem := is_group(text))}:
        return frame_of([_flattened(record, groups) for record in records], model, prefix)
    doubts = {text: f"{name} (certainty)" for text, name in match_certainties(model, keys.values()).items()}
    spellings = defaultdict(list)
    for key, text in keys.items():
        if name := match(text) or doubts.get(text) or (text in nested and text):
            spellings[name].append(key)
    columns = {name: _column(records, name, spelt) for name, spelt in spellings.items()}
    for name in (each for each in spellings if each in model.inputs and not model.inputs[each].item):
        for row in range(len(records)) if dict in set(map(type, cells := columns[name])) else ():
            if type(cell := cells[row]) is dict and cell.keys() == {"value", "certainty"}:
                if (heading := f"{name} (certainty)") not in columns:
                    columns[heading] = np.full(len(records), None)
                cells[row], columns[heading][row] = cell["value"], cell["certainty"]
    spare = {text: key for key, text in keys.items() if text not in nested}
    for text, name, _ in slips(model, [text for text in spare if not match(text)]):
        cells = columns.setdefault(name, np.full(len(records), None))
        slip = BadValue(f"{name}: there is no such key, but there is '{text}'; rename it, or give {name} as null")
        for row, record in enumerate(records):
            if spare[text] in record and not any(key in record for key in spellings[name]):
                cells[row] = slip
    # Records without any answer are cases all the same.
    columns = columns or {name: np.full(len(records), None) for name in list(model.inputs)[:1]}
    return pd.DataFrame(columns, index=range(len(records)), dtype=object, copy=False)


def _flattened(record: Mapping[Any, Any], groups: Mapping[Any, str]) -> dict[Any, Any]:
    flat = {key: value for key, value in record.items() if key not in groups}
    for key, stem in groups.items():
        for part, value in group.items() if isinstance(group := unpacked(record.get(key)), Mapping) else ():
            name = f"{stem}.{part}"
            flat[name] = value if flat.get(name) is None else BadValue(f"{name} is given twice")
    return flat


def _column(records: Sequence[Mapping[Any, Any]], name: str, keys: list[Hashable]) -> Any:
    first, *others = keys
    cells = np.fromiter([record.get(first) for record in records], object, len(records))
    for key in others:
        for row, cell in ((row, it) for row, record in enumerate(records) if (it := record.get(key)) is not None):
            cells[row] = cell if cells[row] is None else BadValue(f"{name} is given twice")
    if PATH.fullmatch(name):  # A path says that its thing exists, even without a value.
        cells[[first in record and record[first] is None for record in records]] = "?"
    return cells


def with_groups_spread(frame: pd.DataFrame, model: m.Model) -> pd.DataFrame:
    """A column of mappings that is named for the start of some dotted names becomes a column for each of those."""
    is_group = name_matcher(groups_of(model))
    for heading in [heading for heading in frame.columns if is_group(str(heading))]:
        cells = list(map(unpacked, frame[heading].tolist()))
        if any(isinstance(cell, Mapping) for cell in cells):
            parts = frame_of([{heading: cell} for cell in cells], model).dropna(axis=1, how="all")
            frame = pd.concat([frame.drop(columns=heading), parts.set_axis(frame.index)], axis=1)
    return frame


def local_model(model: m.Model, owner: str) -> m.Model:
    """What the headings of an owner's table can mean."""
    lists = model.lists
    attributes = (
        replace(each, name=lists.local(each.name), step_of=None if each.name in model.inputs else each.name)
        for each in model.attributes
        if lists.owner(each.name) == owner
    )
    return m.Model(attributes=tuple(attributes), relations=() if owner else model.relations) if lists else model


def unanswered(
    model: m.Model, headings: Iterable[Any], given: Collection[str], among: Iterable[str] | None = None
) -> list[str]:
    """The inputs, or those `among` some names, that neither the headings nor the `given` names answer."""
    headings, match = list(headings), heading_matcher(model)
    present = {*given, *(match(str(each)) for each in headings), *chain(*nested_headings(model, headings).values())}
    return [name for name in (model.inputs if among is None else among) if name not in present]
