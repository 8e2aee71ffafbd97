"""A base as a workbook, a DMN model, a Mini Expert System file or a rulebook."""

from pathlib import Path

from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.files import replacing
from kbshell.sheets.cells import refusal


def export(kb: KnowledgeBase, path: str | Path, *, log: str | Path | None = None) -> tuple[str, ...]:
    """Writes a base as `.xlsx`, `.dmn`, `.mkb` or `.html`, replacing any file there, and returns notes on it.

    A workbook can take a copy of an answer `log`. Raises `KBError` for a base that the format cannot hold.
    """
    path = Path(path)
    if log is not None and path.suffix.lower() in (".mkb", ".dmn", ".html"):
        raise refusal(path, f"a {path.suffix.lower()} file cannot hold an answer log; export to .xlsx instead")
    if path.suffix.lower() == ".html":
        from kbshell.authoring.rulebook import rulebook

        page = rulebook(kb)
        with replacing(path) as draft:
            draft.write_text(page, "utf-8")
        return ()
    if path.suffix.lower() == ".dmn":
        from kbshell.dmn.writer import write_dmn

        return write_dmn(kb.model, path)
    if path.suffix.lower() == ".mkb":
        from kbshell.sheets.expert.mkb import write_mkb

        return tuple(write_mkb(kb.model, path))
    if path.suffix.lower() != ".xlsx":
        raise refusal(path, "a base is exported as .xlsx, .dmn, .mkb or .html; end the name with one of those")

    from kbshell.sheets.exported.writer import write_exported

    rows, notes = None, []
    if log is not None:
        from kbshell.sheets.answer_log import read_log

        table = read_log(log, expected=kb.model)
        rows, notes = [list(table.frame.columns), *table.frame.itertuples(index=False, name=None)], list(table.notes)
    return (*notes, f"Sheets: {', '.join(write_exported(kb.model, path, rows))}.")
