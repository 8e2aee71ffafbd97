"""Making workbooks for tests, and altering them below the level of any library."""

import os
import shutil
import subprocess
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest

SHEET_PART = "xl/worksheets/sheet1.xml"


def make_workbook(path, *, adjust=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if adjust:
        adjust(book.worksheets[0])
    book.save(path)
    return path


def rewrite_part(path, name, change):
    with ZipFile(path) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()}
    parts[name] = change(parts.get(name, b""))
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for part, content in parts.items():
            archive.writestr(part, content)


def resave(path, suffix):
    """The workbook as LibreOffice saves it."""
    return resave_all([path], suffix)[0]


def resave_all(paths, suffix):
    """Several files of one folder in one call, since LibreOffice is slow to start."""
    if not shutil.which("soffice") and not os.environ.get("CI"):
        pytest.skip("LibreOffice is not installed")
    folder = paths[0].parent / "resaved"
    profile = f"-env:UserInstallation={(folder.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--convert-to", suffix, "--outdir", folder, *paths]
    subprocess.run(command, check=True, capture_output=True)
    return [folder / f"{path.stem}.{suffix}" for path in paths]
