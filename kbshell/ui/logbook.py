"""A consultation's rows in the answer log: one for each result, however often it is shown."""

import hashlib
import json
import threading
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from kbshell.api.consultation import Consultation
from kbshell.engine.json_form import json_value

_MOST_AHEAD = timedelta(minutes=1)


class Row(NamedTuple):
    """`log` and `content` are digests, so that a visitor may hold them."""

    date: datetime
    log: str
    content: str


class Trail:
    """`last` is the consultation's latest row, which the next one replaces."""

    def __init__(self, log: Path, last: Row | None = None) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._last = last

    def add(self, consultation: Consultation, who: str) -> tuple[Row, list[str] | None]:
        """The row that holds this result, and notes for the log's owner, or None if the row was there already."""
        from kbshell.sheets.answer_log import append_to_log
        from kbshell.sheets.answer_log.pending import Pending

        answers, result, pending = consultation.answers, consultation.result, Pending(self._log)
        log, content = digest(str(pending.log)), digest([who, answers, result.to_json()])
        with self._lock:
            is_there = self._last and self._last.log == log and (pending.log.exists() or pending.files())
            last = self._last if is_there else None
            if last and last.content == content:
                return last, None
            date = datetime.now().replace(microsecond=0)
            if last:  # A correction names its row by the date, so the two must differ.
                date = max(date, min(last.date, date + _MOST_AHEAD) + timedelta(seconds=1))
            notes = append_to_log(self._log, result, answers, who, date, last.date if last else None)
            self._last = Row(date, log, content)
            return self._last, notes


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(json_value(data), sort_keys=True).encode()).hexdigest()[:16]
