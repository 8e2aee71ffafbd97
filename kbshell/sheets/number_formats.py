"""A spreadsheet's number formats: the one that suits an attribute, and what a given one shows."""

import re
from collections.abc import Mapping
from functools import lru_cache
from xml.etree.ElementTree import Element

from kbshell.model import Attribute, Kind
from kbshell.values.numbers import UNIT
from kbshell.values.units import with_unit

_LITERAL = re.compile(r'"[^"]*"|\[(?!h+])[^]]*]|[\\_*].')
# Only whether a built-in format shows per cent, a day or an hour matters here.
_BUILT_IN = {
    0: "",
    **dict.fromkeys((9, 10), "%"),
    **dict.fromkeys((*range(14, 18), *range(27, 37), *range(50, 59), *range(71, 82)), "d"),
    **dict.fromkeys((*range(18, 22), 45, 46, 47), "h"),
    22: "dh",
}
_OF_KIND = {Kind.TIME: "hh:mm:ss", Kind.DATETIME: "yyyy-mm-dd hh:mm:ss"}


def number_format(attribute: Attribute | None) -> str | None:
    """None where the value's own will do. The unit is literal text, so 85 stays 85 under `%`."""
    if attribute is None or (attribute.places is None and attribute.unit is None):
        return _OF_KIND.get(attribute.kind) if attribute else None
    digits = "General" if attribute.places is None else f"{0:.{attribute.places}f}"
    unit = with_unit("", attribute.unit or "")
    return f'{digits}"{unit}"' if attribute.unit and unit.isprintable() and not set(unit) & set('"\\') else digits


def number_formats(attributes: Mapping[int, Attribute]) -> dict[int, str]:
    return {column: code for column, attribute in attributes.items() if (code := number_format(attribute))}


@lru_cache(256)
def symbols_of(code: str) -> str:
    """A format without its literal text: `0"%"` shows 85 as 85%, and `0%` shows 0.85 so."""
    return _LITERAL.sub("", code).lower().replace("general", "")


@lru_cache(256)
def unit_of(code: str) -> str:
    """The unit or currency that a format writes beside a number, if any."""
    if "%" in symbols_of(code):
        return "%"
    literals = re.findall(r'"([^"]*)"|\[\$([^]-]*)|\\(.)|\[[^]]*]|[_*].|([$€£¥₽₫])', code.partition(";")[0])
    text = "".join(map("".join, literals)).strip()
    return text if UNIT.fullmatch(text) else ""


def codes_by_style(styles: Element) -> list[str]:
    """The format of each cell style in the styles of an .xlsx file."""
    own = {int(it.get("numFmtId", 0)): it.get("formatCode", "") for it in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN | own
    return [codes.get(int(style.get("numFmtId", 0)), "0") for style in styles.iterfind("{*}cellXfs/{*}xf")]
