"""The columns of an answer log, or of a table of results, that describe the record and not the case."""

import re
from collections.abc import Hashable, Mapping
from datetime import date

import pandas as pd

from kbshell.model import Attribute, Kind, Model
from kbshell.sheets.answer_log.fields import Field, Role, fields_of, heading_for
from kbshell.values import read_values
from kbshell.values.names import with_english_tags
from kbshell.words import languages

_ABOUT_A_COLUMN = re.compile(r"(.*?)(?: \((?:concluded|certainty|probability)\))+|probability\((.*) = .*\)")
_OF_THE_RECORD = (Role.WHO, Role.SURNAME, Role.DATE, Role.REPLACES, Role.PROBABILITY)


def bookkeeping_columns(frame: pd.DataFrame, headings: Mapping[str, Hashable], target: str, base: Model) -> list[str]:
    names = list(headings)
    found = {
        name
        for name in names
        if (about := _ABOUT_A_COLUMN.fullmatch(with_english_tags(name))) and (about[1] or about[2]) in headings
    }
    places = fields_of(Model(), [target], names)
    who, when = places.get(Field(Role.WHO)), places.get(Field(Role.DATE))
    if who is not None and when is not None and _never_go_back(frame[headings[names[when]]].tolist()):
        found |= {names[place] for field, place in places.items() if field.role in _OF_THE_RECORD}
        ours = any(
            [names[who], names[when]] == [heading_for(Field(role), Model(), language) for role in (Role.WHO, Role.DATE)]
            for language in languages()
        )
        if ours and who + 1 < when < names.index(target):
            found.update(names[when:])  # The other goals, which the same answers decided.
    return [name for name in names if name in found and name != target and name not in base.inputs]


def _never_go_back(cells: list[object]) -> bool:
    days = [day for day in read_values(Attribute("date", Kind.DATE), cells) if isinstance(day, date)]
    return bool(days) and days == sorted(days)
