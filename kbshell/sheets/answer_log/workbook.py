"""What the sheets of a workbook share: their list, their texts and styles, and so the meaning of a cell's XML."""

import re
from contextlib import suppress
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from kbshell.model import Attribute, Kind
from kbshell.sheets.answer_log.package import Package, Xml
from kbshell.sheets.cells import Cell
from kbshell.sheets.number_formats import codes_by_style, number_format, symbols_of
from kbshell.sheets.storable import FORMULA_STARTS, storable

_SHARED_STRING = re.compile(rb"<((?:\w+:)?si)\s*(?:/>|>.*?</\1>)", re.DOTALL)
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_GENERAL, _DATE, _DATE_AND_TIME = "0", "14", "22"
_FIRST_OWN_FORMAT = 164
_FROZEN_HEADINGS = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
)
_FEWEST_STYLES = (
    '<fonts><font/></fonts><fills><fill><patternFill patternType="none"/></fill><fill>'
    '<patternFill patternType="gray125"/></fill></fills><borders><border/></borders><cellXfs><xf/></cellXfs>'
)


class Workbook:
    def __init__(self, path: Path) -> None:
        self.package = Package(path)
        (self.part,) = self.package.linked("", "officeDocument").values()
        self._root = self.package.xml(self.part)
        from_1904 = any(it.get("date1904") in ("1", "true") for it in self._root.iterfind("workbookPr"))
        self._epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
        self._varied: dict[tuple[int, str | None, bool, bool], int] = {}

    def sheets(self) -> dict[str, str]:
        """The part of each worksheet, by its name."""
        parts = self.package.linked(self.part, "worksheet")
        links = {sheet.attrib["name"]: sheet.attrib[_link_key(sheet)] for sheet in self._root.iterfind("sheets/sheet")}
        return {name: parts[link] for name, link in links.items() if link in parts}

    def add_sheet(self, stem: str) -> str:
        """Adds an empty sheet after the others, and gives its name."""
        (sheets,) = self._root.iterfind("sheets")
        taken = {sheet.attrib["name"].casefold() for sheet in sheets}
        name = next(free for number in count() if (free := f"{stem}{number or ''}").casefold() not in taken)
        view = _FROZEN_HEADINGS if self._root.find("bookViews/workbookView") is not None else ""
        link, _ = self._add_part("worksheet", "worksheet", f"{view}<sheetData/>")
        number = 1 + max(int(sheet.attrib["sheetId"]) for sheet in sheets)
        own = {"name": name, "sheetId": str(number), "state": "visible", _link_key(sheets[0]): link}
        SubElement(sheets, "sheet", sheets[0].attrib | own)
        return name

    def recalculate_on_opening(self) -> None:
        """Or a spreadsheet would show the stored results of formulas, which know nothing of the new rows."""
        if (settings := self._root.find("calcPr")) is None:
            earlier = ("sheets", "functionGroups", "externalReferences", "definedNames")
            place = max(at for at, child in enumerate(self._root, 1) if child.tag in earlier)
            self._root.insert(place, settings := Element("calcPr"))
        settings.set("fullCalcOnLoad", "1")

    def value(self, cell: Element) -> Cell:
        kind, stored = cell.get("t", "n"), cell.findtext("v", "")
        if kind == "inlineStr":
            return "".join(map(_text, cell.iterfind("is")))
        if not stored or kind not in ("s", "b", "n"):
            return stored
        if kind == "s":
            return _text(Xml.parse(self._strings[int(stored)]).root)
        if kind == "b":
            return stored in ("1", "true")
        number = float(stored)
        if self._shows_date(style_of(cell)):
            with suppress(OverflowError):
                return self._epoch + timedelta(number)
        return int(number) if number.is_integer() else number

    def cell(self, value: object, style: int, attribute: Attribute | None = None, *, bold: bool = False) -> Element:
        """A new cell, in the nearest style to the given one that shows the value for what it is."""
        stored, cell, shown_as = storable(value), Element("c"), None
        symbols = self._symbols.get(style, "")
        if isinstance(stored, time):
            SubElement(cell, "v").text = repr((datetime.combine(self._epoch, stored) - self._epoch) / timedelta(1))
            if "h" not in symbols or "d" in symbols:
                shown_as = self._format_number(attribute)
        elif isinstance(stored, date) and (moment := _as_moment(stored)) >= self._epoch:
            SubElement(cell, "v").text = repr((moment - self._epoch) / timedelta(1))
            if attribute and attribute.kind is Kind.DATETIME and not {"d", "h"} <= set(symbols):
                shown_as = self._format_number(attribute)
            elif not self._shows_date(style):
                shown_as = _DATE_AND_TIME if isinstance(value, datetime) else _DATE
        elif isinstance(stored, int | float):
            cell.set("t", "b" if isinstance(stored, bool) else "n")
            SubElement(cell, "v").text = repr(stored + 0)
            # Under a per-cent format, 85 would be 8500%.
            if not symbols or self._shows_date(style) or (attribute and attribute.unit and "%" in symbols):
                shown_as = self._format_number(attribute) or (_GENERAL if symbols else None)
        elif stored is not None:
            cell.set("t", "inlineStr")
            SubElement(SubElement(cell, "is"), "t", {"xml:space": "preserve"}).text = str(stored)
        variation = style, shown_as, isinstance(stored, str) and stored.startswith(FORMULA_STARTS), bold
        if variation not in self._varied:
            self._varied[variation] = self._vary(*variation)
        cell.set("s", str(self._varied[variation]))
        return cell

    def _vary(self, style: int, number_format: str | None, is_quoted: bool, bold: bool) -> int:
        (formats,), (fonts,) = self._styles.iterfind("cellXfs"), self._styles.iterfind("fonts")
        varied = deepcopy(formats[style])
        if number_format:
            varied.attrib.update(numFmtId=number_format, applyNumberFormat="1")
        if is_quoted:
            varied.set("quotePrefix", "1")
        font = deepcopy(fonts[int(varied.get("fontId", 0))])
        # A row that follows a cancelled one is not cancelled.
        struck = [line for line in font.iterfind("strike") if line.get("val") not in ("0", "false")]
        if struck or bold:
            font[:] = [Element("b")] * bold + [it for it in font if it not in struck and not (bold and it.tag == "b")]
            varied.attrib.update(fontId=str(_place_among(fonts, font)), applyFont="1")
        return style if varied.attrib == formats[style].attrib else _place_among(formats, varied)

    def _shows_date(self, style: int) -> bool:
        return not set("dmyhs").isdisjoint(self._symbols.get(style, ""))

    def _format_number(self, attribute: Attribute | None) -> str | None:
        """That of the attribute's number format, which is added to the workbook's if need be."""
        if (code := number_format(attribute)) is None:
            return None
        if (formats := self._styles.find("numFmts")) is None:
            self._styles.insert(0, formats := Element("numFmts"))
        if own := [it.attrib["numFmtId"] for it in formats if it.get("formatCode") == code]:
            return own[0]
        taken = (int(it.get("numFmtId", 0)) for it in self._styles.iter("numFmt"))
        number = str(max([_FIRST_OWN_FORMAT - 1, *taken]) + 1)
        _place_among(formats, Element("numFmt", numFmtId=number, formatCode=code))
        return number

    @cached_property
    def _symbols(self) -> dict[int, str]:
        return dict(enumerate(map(symbols_of, codes_by_style(self._styles))))

    @cached_property
    def _styles(self) -> Element:
        part = next(iter(self.package.linked(self.part, "styles").values()), None)
        return self.package.xml(part or self._add_part("styles", "styleSheet", _FEWEST_STYLES)[1])

    @cached_property
    def _strings(self) -> list[bytes]:
        (part,) = self.package.linked(self.part, "sharedStrings").values()
        return [found[0] for found in _SHARED_STRING.finditer(b"".join(self.package.pieces(part)))]

    def _add_part(self, kind: str, tag: str, content: str) -> tuple[str, str]:
        namespace = next(uri for uri in self._root.attrib.values() if re.search("spreadsheetml(/2006)?/main$", uri))
        return self.package.add(self.part, kind, f'<{tag} xmlns="{namespace}">{content}</{tag}>')


def style_of(cell: Element | None) -> int:
    return 0 if cell is None else int(cell.get("s", 0))


def _as_moment(day: date) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, time.min)


def _link_key(sheet: Element) -> str:
    return next(key for key in sheet.attrib if key.endswith(":id"))


def _text(string: Element) -> str:
    text = "".join(piece.text or "" for piece in (*string.iterfind("t"), *string.iterfind("r/t")))
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def _place_among(siblings: Element, wanted: Element) -> int:
    """Adds the element unless there is one like it."""
    for place, sibling in enumerate(siblings):
        if sibling.attrib == wanted.attrib and list(map(tostring, sibling)) == list(map(tostring, wanted)):
            return place
    siblings.append(wanted)
    siblings.set("count", str(len(siblings)))
    return len(siblings) - 1
