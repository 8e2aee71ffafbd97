"""Knowledge bases from workbooks, DMN models and Mini Expert System files, and back."""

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


def export(kb: KnowledgeBase, path: str | Path, *, log: str | Path | None = None) -> tuple[str, ...]:
    """Writes a base as `.xlsx`, `.dmn` or `.mkb`, replacing any file there, and returns notes on what was written.

    A workbook can take a copy of an answer `log`. Raises `KBError` for a base that the format cannot hold.
    """
    path = Path(path)
    if log is not None and path.suffix.lower() in (".mkb", ".dmn"):
        raise refusal(path, f"a {path.suffix.lower()} file cannot hold an answer log; export to .xlsx instead")
    if path.suffix.lower() == ".dmn":
        from kbshell.dmn.writer import write_dmn

        return write_dmn(kb.model, path)
    if path.suffix.lower() == ".mkb":
        from kbshell.sheets.expert.mkb import write_mkb

        return tuple(write_mkb(kb.model, path))
    if path.suffix.lower() != ".xlsx":
        raise refusal(path, "a base is exported as .xlsx, .dmn or .mkb; end the name with one of those")

    from kbshell.sheets.exported.writer import write_exported

    rows, notes = None, []
    if log is not None:
        from kbshell.sheets.answer_log import read_log

        table = read_log(log, expected=kb.model)
        rows, notes = [list(table.frame.columns), *table.frame.itertuples(index=False, name=None)], list(table.notes)
    return (*notes, f"Sheets: {', '.join(write_exported(kb.model, path, rows))}.")
