"""Logging a consultation. Its row is first made safe beside the log, and then moved into it if that does no harm."""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import Future
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from kbshell.diagnostics import KBError
from kbshell.engine.result import Result
from kbshell.files import check_target, replacing
from kbshell.model import Model
from kbshell.sheets.answer_log.fields import Record, record_of
from kbshell.sheets.answer_log.page import Page, find_page
from kbshell.sheets.answer_log.pending import Pending
from kbshell.sheets.answer_log.text_file import extended_text
from kbshell.sheets.cells import refusal

_TEXT_SUFFIXES = (".csv", ".tsv")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_queue_lock = threading.Lock()
_queues: dict[tuple[Path, int], list[tuple[Record, Future[list[str]]]]] = defaultdict(list)


def check_log(path: str | Path, model: Model) -> None:
    """Raises `KBError` for a log that could take no row, so that this is known before the first question."""
    path = Path(path)
    check_target(path)
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT_SUFFIXES, *_WORKBOOK_SUFFIXES) or (suffix == ".xlsm" and not path.exists()):
        raise refusal(path, "a log is a .xlsx, .csv or .tsv file")
    if not os.access(Pending(path).log.parent, os.W_OK):
        raise refusal(path, "the log's folder cannot be written to")
    try:
        find_page(path, model)
    except PermissionError:
        return  # On Windows it is open in Excel, and rows will wait beside it.


def append_to_log(
    path: str | Path, result: Result, answers: Mapping[str, object], who: str = "", when: datetime | None = None
) -> list[str]:
    """Adds a row, and gives notes for the user. Any number of threads and processes may call it at once.

    `answers` is a case as `run` takes it, with None for "don't know". OSError means that the row could not be kept.
    """
    model = result.engine.plan.model
    pending = Pending(path)
    outcome: Future[list[str]] = Future()
    record = record_of(result, answers, who, when or datetime.now())
    key = pending.log, id(model)
    with _queue_lock:
        _queues[key].append((record, outcome))
    batch = []
    try:
        with FileLock(pending.lock):
            # Saving a workbook is slow, so whichever thread has the lock writes the rows of all that are waiting.
            batch = [] if outcome.done() else _take(key)
            notes = _write(pending, model, [record for record, _ in batch], Path(path).name) if batch else []
            for _, waiting in batch:
                waiting.set_result(notes)
    except BaseException as error:
        for _, waiting in batch or _take(key):
            if not waiting.done():
                waiting.set_exception(error)
        raise
    return outcome.result()


def _take(key: tuple[Path, int]) -> list[tuple[Record, Future[list[str]]]]:
    with _queue_lock:
        return _queues.pop(key, [])


def _write(pending: Pending, model: Model, records: list[Record], name: str) -> list[str]:
    pending.tidy()
    page: Page | None = None
    try:
        page = find_page(pending.log, model)
    except (KBError, OSError) as error:
        obstacle = _reason(error)
    waiting = _keep(pending, page or Page(model), records)
    if page is not None:
        try:
            _merge(pending, page, waiting)
        except Exception as error:  # The rows are safe, and on an odd file openpyxl raises whatever it ran into.
            obstacle = _reason(error)
        else:
            earlier = len(waiting) - len(records)
            return [f"{name} also took the {_rows(earlier)} that waited in {pending.path.name}."] if earlier else []
        finally:
            pending.tidy()
    return [
        f"{name} was left as it is: {obstacle}. {pending.path.name} keeps {_rows(len(waiting))} for it, "
        "to be merged by the first consultation that can write there."
    ]


def _keep(pending: Pending, log: Page, records: list[Record]) -> list[Record]:
    """Adds the records to the pending file, which starts with the log's own headings, and gives all that it holds."""
    page = find_page(pending.path, log.model, is_log=True) if pending.path.exists() else log
    earlier = page.records() if pending.path.exists() else []
    with replacing(pending.path) as draft:
        draft.write_bytes(extended_text(pending.path, page, page.fit(records)))
        if pending.log.exists() and not pending.path.exists():
            draft.chmod(pending.log.stat().st_mode & 0o666 | 0o600)  # The rows are as private as the log.
    return earlier + records


def _merge(pending: Pending, page: Page, records: list[Record]) -> None:
    log = pending.log
    for name in (f"~${log.name}", f"~${log.name[2:]}", f".~lock.{log.name}#"):
        if log.with_name(name).exists():
            raise KBError(f"it is open in a spreadsheet, as the file {name} shows")
    addition = page.fit(records)
    is_text = page.sheet is None and log.suffix.lower() not in _WORKBOOK_SUFFIXES
    with replacing(log) as draft:
        if is_text:
            draft.write_bytes(extended_text(log, page, addition))
        else:
            from kbshell.sheets.answer_log.workbook_file import extend_workbook

            extend_workbook(log, draft, page, addition)
        pending.write_receipt(draft)


def _reason(error: Exception) -> str:
    if isinstance(error, KBError):
        return error.diagnostics[0].message
    if isinstance(error, PermissionError):
        return "it is read-only or open elsewhere"
    return (error.strerror or "").lower() if isinstance(error, OSError) else f"it could not be saved ({error})"


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
