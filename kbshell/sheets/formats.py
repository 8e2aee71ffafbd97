"""Telling a table's format from its content, since files are often misnamed, and refusing what cannot be read."""

import mmap
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from kbshell.sheets.cells import refusal

LARGEST_WORKBOOK = 2 * 1000**3
MOST_CELLS = 100_000_000
TOO_WIDE = f"a sheet spans more than the limit of {MOST_CELLS:,} cells; delete stray cells far from the table"
DAMAGED = "this workbook is damaged or incomplete; get a fresh copy of it"
ENCRYPTED = "this workbook is encrypted; save a copy without the password"

_ZIPPED_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")


class Format(Enum):
    TEXT = "text"
    PARQUET = "Parquet"
    XLSX = "xlsx"
    XLSB = "xlsb"
    XLS = "xls"
    ODS = "ods"


@dataclass(frozen=True)
class Source:
    """`name` is the file as the user gave it; `path` can be read any number of times."""

    name: str
    path: Path
    format: Format


@contextmanager
def open_source(path: str | Path | Source) -> Iterator[Source]:
    """The name `-` is standard input."""
    if isinstance(path, Source):
        yield path
        return
    name, path = str(path), Path(path)
    if name == "-" or path.is_fifo():
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "piped")
            with nullcontext(sys.stdin.buffer) if name == "-" else path.open("rb") as pipe, copy.open("wb") as file:
                shutil.copyfileobj(pipe, file)
            yield Source(name, copy, _format_of(copy, name))
    else:
        yield Source(name, path, _format_of(path, name))


def _format_of(path: Path, name: str) -> Format:
    with path.open("rb") as file:
        start = file.read(512)
    if not start:
        raise refusal(name, "this file is empty")
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        return _zipped_format(path, name)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find("EncryptedPackage".encode("utf-16-le")) >= 0:
                raise refusal(name, ENCRYPTED)
        return Format.XLS
    if start.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return Format.PARQUET
    if start.lstrip(b"\xef\xbb\xbf \r\n").lower().startswith((b"<?xml", b"<html", b"<!doctype", b"<table")):
        raise refusal(name, "this is a web page or XML, not a table; open it in a spreadsheet and save it as .xlsx")
    if path.suffix.lower() in _ZIPPED_SUFFIXES:
        raise refusal(name, "this is not a workbook; if it is text, give it a name that ends in .csv")
    return Format.TEXT


def _zipped_format(path: Path, name: str) -> Format:
    try:
        with zipfile.ZipFile(path) as archive:
            parts = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise refusal(name, DAMAGED) from None
    if (size := sum(part.file_size for part in parts)) > LARGEST_WORKBOOK:
        raise refusal(name, f"this workbook unzips to {size / 1000**3:.1f} GB and the limit is 2 GB; save it as CSV")
    names = {part.filename.lower() for part in parts}
    if "encrypted-package" in names or any(part.flag_bits & 1 for part in parts):
        raise refusal(name, ENCRYPTED)
    for part, found in (
        ("xl/workbook.xml", Format.XLSX),
        ("xl/workbook.bin", Format.XLSB),
        ("content.xml", Format.ODS),
    ):
        if part in names:
            return found
    raise refusal(name, "this is a zip archive, not a workbook")
