"""An .xlsx file as a zip of linked parts (ECMA-376, part 2). Saving copies each part that was not changed as it is."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers.expat import ParserCreate
from zipfile import ZIP_DEFLATED, ZipFile

DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
ROW_TAG = re.compile(rb"<(?:\w+:)?row(?=[\s/>])[^>]*>")

_TYPES = "[Content_Types].xml"
_PIECE = 1 << 16


@dataclass
class Xml:
    """Names stay as they are written, less the root's own prefix.

    A parser that resolves namespaces would rename or drop their declarations, which `mc:Ignorable` lists by prefix.
    """

    root: Element
    prefix: str

    @classmethod
    def parse(cls, data: bytes) -> "Xml":
        builder, parser = TreeBuilder(), ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        parser.CharacterDataHandler = builder.data
        parser.StartDoctypeDeclHandler = _refuse_doctype
        parser.Parse(data, True)
        root = builder.close()
        document = cls(root, root.tag[: root.tag.find(":") + 1])
        document._swap_prefix()
        return document

    def __bytes__(self) -> bytes:
        self._swap_prefix()
        text = tostring(self.root, "unicode")
        self._swap_prefix()
        return text.replace("\r", "&#13;").encode()

    def _swap_prefix(self) -> None:
        """Names that have the prefix lose it, and names that have none gain it."""
        for element in self.root.iter() if self.prefix else ():
            element.tag = element.tag.removeprefix(self.prefix) if ":" in element.tag else self.prefix + element.tag


class Package:
    """Parts are named by their paths in the zip. The package itself, where links begin, is the empty name."""

    def __init__(self, path: Path) -> None:
        self._archive = ZipFile(BytesIO(path.read_bytes()))
        self._names = {name.lower(): name for name in self._archive.namelist() if not name.endswith("/")}
        self._parsed: dict[str, tuple[Xml, bytes]] = {}
        self._replaced: dict[str, Iterable[bytes]] = {}

    @property
    def parts(self) -> list[str]:
        return list(self._names.values())

    def xml(self, part: str) -> Element:
        """Changes to the tree are saved."""
        if part not in self._parsed:
            document = Xml.parse(b"".join(self.pieces(part)))
            self._parsed[part] = document, bytes(document)
        return self._parsed[part][0].root

    def pieces(self, part: str) -> Iterable[bytes]:
        """The part as it now stands. A long sheet comes in pieces, each after the first starting with a row."""
        if part in self._parsed and (now := bytes(self._parsed[part][0])) != self._parsed[part][1]:
            return [DECLARATION + now]
        return self._replaced[part] if part in self._replaced else self._stored(part)

    def replace(self, part: str, pieces: Iterable[bytes]) -> None:
        self._parsed.pop(part, None)
        self._replaced[part] = pieces

    def linked(self, source: str, kind: str) -> dict[str, str]:
        """The parts of a kind, such as "worksheet", that the source links to, by the ids of the links."""
        folder = posixpath.dirname(f"/{source}")
        targets = {
            link.attrib["Id"]: posixpath.join(folder, link.attrib["Target"]) for link in self._links(source, kind)
        }
        names = {key: posixpath.normpath(target).lstrip("/").lower() for key, target in targets.items()}
        return {
            key: part for key, name in names.items() if (part := self._names.get(name, self._names.get(unquote(name))))
        }

    def add(self, source: str, kind: str, content: str) -> tuple[str, str]:
        """Links a new SpreadsheetML part to the source. Gives the id of the link, and the name of the part."""
        links = self.xml(self._names[_links_part(source)])
        taken = {link.get("Id") for link in links}
        key = next(free for n in count(1) if (free := f"rId{n}") not in taken)
        stem = "worksheets/sheet" if kind == "worksheet" else kind
        folder = posixpath.dirname(source)
        target = next(name for n in count(1) if posixpath.join(folder, name := f"{stem}{n}.xml") not in self._names)
        part = posixpath.join(folder, target)
        # Strict and transitional workbooks start the types of their links differently.
        family = posixpath.dirname(self._links("", "officeDocument")[0].attrib["Type"])
        SubElement(links, "Relationship", Id=key, Type=f"{family}/{kind}", Target=target)
        media_type = f"application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"
        SubElement(self.xml(_TYPES), "Override", PartName=f"/{part}", ContentType=media_type)
        self._names[part.lower()] = part
        self.replace(part, [DECLARATION + content.encode()])
        return key, part

    def remove(self, source: str, kind: str) -> None:
        for key, part in self.linked(source, kind).items():
            links, types = self.xml(self._names[_links_part(source)]), self.xml(_TYPES)
            links[:] = [link for link in links if link.get("Id") != key]
            types[:] = [entry for entry in types if entry.get("PartName", "").lower() != f"/{part.lower()}"]
            del self._names[part.lower()]

    def save(self, path: Path) -> None:
        # The usual level of compression takes three times as long, and somebody is waiting.
        with path.open("wb") as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for part in self.parts:
                with archive.open(part, "w") as entry:
                    entry.writelines(self.pieces(part))

    def _links(self, source: str, kind: str) -> list[Element]:
        part = self._names.get(_links_part(source))
        return [link for link in self.xml(part) if link.get("Type", "").endswith(f"/{kind}")] if part else []

    def _stored(self, part: str) -> Iterator[bytes]:
        held: list[bytes] = []
        with self._archive.open(part) as file:
            while data := file.read(_PIECE):
                if held and (row := ROW_TAG.search(data)):
                    yield b"".join([*held, data[: row.start()]])
                    held, data = [], data[row.start() :]
                held.append(data)
        yield b"".join(held)


def _links_part(source: str) -> str:
    folder, name = posixpath.split(source.lower())
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _refuse_doctype(*_: object) -> None:
    raise ValueError("a part of a workbook may not declare a document type")
