"""Adding each finished consultation to the answer log once, however often it is sent."""

import hashlib
import json
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

from kbshell.api.consultation import Consultation
from kbshell.engine.json_form import json_value
from kbshell.model import Model
from kbshell.sheets.answer_log import append_to_log, check_log
from kbshell.ui.output import note

_REMEMBERED = 100_000


@dataclass(slots=True)
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    is_written: bool = False


class Logbook:
    def __init__(self, path: Path, model: Model) -> None:
        check_log(path, model)
        self.path = path
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, consultation: Consultation, identifier: str, who: str) -> bool:
        """Whether a row was added. A repeat waits for the first try, and takes its place if that fails."""
        answers = consultation.answers
        entry = self._entry(json.dumps([identifier, who, json_value(answers)], sort_keys=True))
        with entry.lock:
            if entry.is_written:
                return False
            notes = append_to_log(self.path, consultation.result, answers, who)
            entry.is_written = True
        for text in notes:
            note(text)
        return True

    def _entry(self, content: str) -> _Entry:
        with self._lock:
            entry = self._entries.setdefault(hashlib.sha256(content.encode()).digest(), _Entry())
            if len(self._entries) > _REMEMBERED:
                self._entries.popitem(last=False)
        return entry
