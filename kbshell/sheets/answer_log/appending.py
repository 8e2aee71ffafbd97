"""Logging a consultation. Its row is first made safe beside the log, and then moved into it if that does no harm."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from kbshell.access import share_with_folder
from kbshell.diagnostics import KBError, counted
from kbshell.engine.result import Result
from kbshell.files import DENIED, check_target, replacing
from kbshell.model import Model
from kbshell.sheets.answer_log.fields import Record, record_of
from kbshell.sheets.answer_log.page import Addition, Page
from kbshell.sheets.answer_log.pending import Pending
from kbshell.sheets.answer_log.text_file import extended_text, text_page
from kbshell.sheets.answer_log.workbook_file import create_workbook, open_workbook
from kbshell.sheets.cells import refusal
from kbshell.sheets.formats import Format, open_source

Save = Callable[[Path, Addition], object]
"""Writes the log, with an addition, to another path."""

_TEXT_SUFFIXES = (".csv", ".tsv")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_KINDS_OF_LOG = "a log is a .xlsx, .csv or .tsv file"
_SECONDS_FOR_LOCK = 20

_queue_lock = threading.Lock()
_queues: dict[tuple[Path, int], list[tuple[Record, Future[list[str]]]]] = defaultdict(list)


def check_log(path: str | Path, model: Model) -> None:
    """Raises `KBError` for a log that could take no row, so that this is known before the first question."""
    path = Path(path)
    check_target(path)
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT_SUFFIXES, *_WORKBOOK_SUFFIXES) or (suffix == ".xlsm" and not path.exists()):
        raise refusal(path, _KINDS_OF_LOG)
    if not os.access(Pending(path).log.parent, os.W_OK):
        raise refusal(path, "the log's folder cannot be written to")
    with suppress(PermissionError), _opened(path, model):  # If it is open in Excel, rows will wait beside it.
        pass


def append_to_log(
    path: str | Path,
    result: Result,
    answers: Mapping[str, object],
    who: str = "",
    when: datetime | None = None,
    replaces: datetime | None = None,
) -> list[str]:
    """Adds a row, and gives notes for the user. Any number of threads and processes may call it at once.

    `answers` is a case as `run` takes it, with None for "don't know". `replaces` is the `when` of a row that this one
    corrects. OSError means that the row could not be kept.
    """
    model = result.engine.plan.model
    pending = Pending(path)
    outcome: Future[list[str]] = Future()
    record = record_of(result, answers, who, when or datetime.now(), replaces)
    key = pending.log, id(model)
    with _queue_lock:
        _queues[key].append((record, outcome))
    batch = []
    try:
        with _locked(pending) as obstacle:
            # Whichever thread has the lock writes the rows of all that are waiting, in one saving of the log.
            batch = [] if outcome.done() else _take(key)
            notes = _write(pending, model, [record for record, _ in batch], Path(path).name, obstacle) if batch else []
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


@contextmanager
def _locked(pending: Pending) -> Iterator[str]:
    """Gives the reason if the lock cannot be had, or an earlier merge cannot be finished."""
    with ExitStack() as stack:
        try:
            _lock(pending.lock, stack)
            pending.tidy()
        except Timeout:
            obstacle = f"another program holds its lock, {pending.lock.name}"
        except OSError as error:
            obstacle = f"{Path(error.filename or pending.lock).name} cannot be used ({_reason(error)})"
        else:
            obstacle = ""
        yield obstacle


def _lock(path: Path, stack: ExitStack) -> None:
    try:
        stack.enter_context(FileLock(path, _SECONDS_FOR_LOCK, mode=0o666))
    except PermissionError:
        if sys.platform == "win32":
            raise
        import fcntl

        # The lock file stays, and may be another user's. To lock it, it is enough that it can be read.
        fcntl.flock(stack.enter_context(path.open("rb")), fcntl.LOCK_EX)


@contextmanager
def _opened(path: Path, model: Model) -> Iterator[tuple[Page, Save]]:
    kind = Format.XLSX if path.suffix.lower() in _WORKBOOK_SUFFIXES else Format.TEXT
    if is_written := path.exists() and path.stat().st_size:
        with open_source(path) as source:
            kind = source.format
    if kind is Format.TEXT:
        page = text_page(path, model)
        if page.headings and not page.is_log():
            raise refusal(path, "this table is not a log of this base's answers; choose another file")
        yield page, lambda draft, addition: draft.write_bytes(extended_text(path, page, addition))
    elif kind is not Format.XLSX:
        raise refusal(path, f"{_KINDS_OF_LOG}, and this one is {kind.value} inside; save it again as .xlsx")
    elif is_written:
        with open_workbook(path, model) as opened:
            yield opened
    else:
        yield Page(model), create_workbook


def _write(pending: Pending, model: Model, records: list[Record], name: str, obstacle: str) -> list[str]:
    may_change_files = not obstacle
    with ExitStack() as stack:
        page, save = Page(model), None
        try:
            page, save = stack.enter_context(_opened(pending.log, model))
        except Exception as error:  # Whatever is wrong with the log, the rows must be kept.
            obstacle = obstacle or _reason(error)
        file, held = _keep(pending, page, records, may_change_files)
        if save and not obstacle:
            try:
                merged = _merge(pending, page, save, file, held)
            except Exception as error:
                obstacle = _reason(error)
            with suppress(OSError):
                pending.tidy()
            if not obstacle:
                return list(_merge_notes(pending, name, merged | {file: len(held) - len(records)}))
    return [
        f"{name} was left as it is: {obstacle}. {file.name} keeps {counted(len(held), 'row')} for it, "
        "to be merged by the first consultation that can write there."
    ]


def _keep(pending: Pending, log: Page, records: list[Record], may_change_files: bool) -> tuple[Path, list[Record]]:
    """Adds the records to a pending file, which starts with the log's own headings. Gives it, and all that it holds."""

    def add_to(file: Path) -> tuple[Path, list[Record]]:
        _check_closed(file)
        own = text_page(file, log.model)
        page, held = own if own.headings else log, own.records() + records
        # The rows are as private as the log, but the log may be read-only.
        with replacing(file, like=file if file.exists() else pending.log) as draft:
            draft.write_bytes(extended_text(file, page, page.fit(records)))
        with suppress(OSError):
            file.chmod(file.stat().st_mode | 0o600)
        return file, held

    if may_change_files:
        with suppress(KBError, OSError):
            return add_to([pending.first, *pending.files()][-1])
    return add_to(pending.further())


def _merge(pending: Pending, page: Page, save: Save, own: Path, held: list[Record]) -> dict[Path, int]:
    """Moves into the log the rows of each pending file that is free, and gives their numbers."""
    _check_closed(pending.log)
    waiting = {}
    for file in pending.files():
        with suppress(KBError, OSError):
            _check_closed(file)
            if file != own and pending.is_removable(file):
                waiting[file] = text_page(file, page.model).records()
    waiting[own] = held
    with replacing(pending.log) as draft:
        save(draft, page.fit([record for records in waiting.values() for record in records]))
        if not pending.log.exists():
            share_with_folder(draft)
        pending.write_receipt(draft, list(waiting))
    return {file: len(records) for file, records in waiting.items()}


def _merge_notes(pending: Pending, name: str, waited: dict[Path, int]) -> Iterator[str]:
    for file, rows in waited.items():
        if rows:
            yield f"{name} also took the {counted(rows, 'row')} that waited in {file.name}."
    for file in pending.files():
        yield f"{file.name} still keeps rows for {name}: it is open elsewhere, or cannot be read or removed."


def _check_closed(file: Path) -> None:
    """Excel and LibreOffice each mark a file that they have open. Saving it there would undo what was added since."""
    for name in (f"~${file.name}", f".~lock.{file.name}#"):
        if file.with_name(name).exists():
            raise KBError(f"it is open in a spreadsheet, as the file {name} shows")


def _reason(error: Exception) -> str:
    if isinstance(error, KBError):
        return error.diagnostics[0].message
    if isinstance(error, PermissionError):
        return DENIED
    return (error.strerror or "").lower() if isinstance(error, OSError) else f"it could not be saved ({error})"
