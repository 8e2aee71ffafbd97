"""The CSV file beside a log, where every row is kept until the log is known to hold it."""

import hashlib
import os
from pathlib import Path

from kbshell.files import remove_drafts, write_text


class Pending:
    """Only the holder of the log's lock may change anything through this."""

    def __init__(self, log: str | Path) -> None:
        self.log = Path(os.path.realpath(log))
        self.path = self.log.with_name(f"{self.log.name}.pending.csv")
        self.lock = self.log.with_name(f".{self.log.name}.lock")
        self._receipt = self.log.with_name(f".{self.log.name}.merged")

    def has_rows(self) -> bool:
        """A crash may leave the file behind just after its rows went into the log; the receipt then shows that."""
        if not self.path.exists():
            return False
        return not (self._receipt.exists() and self.log.exists() and self._receipt.read_text() == self._seal(self.log))

    def tidy(self) -> None:
        if not self.has_rows():
            self.path.unlink(missing_ok=True)
        self._receipt.unlink(missing_ok=True)
        for file in (self.log, self.path, self._receipt):
            remove_drafts(file)

    def write_receipt(self, draft: Path) -> None:
        """To be called just before the draft, which holds the pending rows, takes the log's place."""
        write_text(self._receipt, self._seal(draft))

    def _seal(self, log: Path) -> str:
        return "kbshell 1 " + " ".join(hashlib.sha256(file.read_bytes()).hexdigest() for file in (log, self.path))


def pending_note(log: str | Path) -> str:
    """A line for whoever reads the log without its pending rows; empty when there are none."""
    pending = Pending(log)
    return f"{log}: more rows are waiting in {pending.path.name}." if pending.has_rows() else ""
