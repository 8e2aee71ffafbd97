"""Knowledge bases from workbooks, DMN models and Mini Expert System files."""

from collections.abc import Sequence
from pathlib import Path

from kbshell.api.bundled import locate
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.sheets.cells import refusal
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.report import Report
from kbshell.sheets.recognition import import_file

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".mkb", ".csv", ".dmn")


def import_sheet(
    path: str | Path,
    *,
    sheet: str | None = None,
    cells: str | None = None,
    layout: str | None = None,
    outcome: str | None = None,
    priors: str | None = None,
    conclusions: str | Sequence[str] = (),
    hit_policy: str | None = None,
    rules_in: str | None = None,
) -> KnowledgeBase:
    """The base in an expert sheet, in decision tables, in a `.dmn` or `.mkb` file, or in an exported workbook.

    Its `notes` say what was understood and assumed. The options settle a file that can be read in two ways, as those
    of `kbshell import` do. Raises `KBError` with the first bad cells of each kind.
    """
    options = Options(
        sheet=sheet,
        cells=cells,
        layout=layout,
        outcome=outcome,
        priors=priors,
        conclusions=(conclusions,) if isinstance(conclusions, str) else tuple(conclusions),
        hit_policy=hit_policy and hit_policy.upper(),
        rules_in=rules_in,
    )
    report = Report()
    path = locate(path, SHEET_SUFFIXES)
    if _is_dmn(path):
        from kbshell.dmn.reader import read_dmn

        if options != Options():
            raise refusal(path, "a DMN model has one reading, so it takes no options")
        model, text = read_dmn(path, report)
    else:
        model, text = import_file(path, options, report)
    return KnowledgeBase(model, text, notes=report.notes)


def _is_dmn(path: Path) -> bool:
    """Camunda also names its files `.dmn11.xml`, and others plain `.xml`."""
    if path.suffix.lower() != ".xml":
        return path.suffix.lower() == ".dmn"
    with path.open("rb") as file:
        return b"/DMN/" in file.read(20_000).replace(b"\0", b"")
