"""The CSV files beside a log, where every row is kept until the log is known to hold it."""

import glob
import hashlib
import os
import time
from pathlib import Path

from kbshell.files import remove_drafts, rename, replacing


class Pending:
    """Rows go into one file while that can be added to, and then into a further one.

    Anyone may start a further file. Only the holder of the log's lock may change anything else through this.
    """

    def __init__(self, log: str | Path) -> None:
        self.log = Path(os.path.realpath(log))
        self.first = self.log.with_name(f"{self.log.name}.pending.csv")
        self.lock = self.log.with_name(f".{self.log.name}.lock")
        self._receipt = self.log.with_name(f".{self.log.name}.merged")

    def files(self) -> list[Path]:
        """Those whose rows wait, the oldest first."""
        merged = self._merged()
        return [file for file in self._all() if file not in merged]

    def further(self) -> Path:
        return self.first.with_suffix(f".{time.time_ns():016x}{os.urandom(2).hex()}.csv")

    def is_removable(self, file: Path) -> bool:
        """A file that stayed behind could be edited and merged again. What can be renamed can be removed."""
        try:
            rename(file, aside := self.further())
        except OSError:
            return False
        rename(aside, file)
        return True

    def write_receipt(self, draft: Path, files: list[Path]) -> None:
        """To be called just before the draft, which holds the rows of these files, takes the log's place."""
        with replacing(self._receipt, like=self.log) as receipt:
            receipt.write_text(" ".join(["kbshell 1", _digest(draft), *map(self._seal, files)]))

    def tidy(self) -> None:
        """Until this has succeeded the log must not change, or the receipt would no longer show what it holds."""
        for file in self._merged():
            file.unlink()
        self._receipt.unlink(missing_ok=True)
        for file in (self.log, self.first, self._receipt):
            remove_drafts(file)

    def _all(self) -> list[Path]:
        further = sorted(self.log.parent.glob(f"{glob.escape(self.first.stem)}.{'[0-9a-f]' * 20}.csv"))
        return [self.first] * self.first.exists() + further

    def _merged(self) -> list[Path]:
        """A crash may leave files behind just after their rows went into the log. The receipt names them."""
        words = self._receipt.read_text().split() if self._receipt.exists() else []
        if not words or not self.log.exists() or _digest(self.log) not in words:
            return []
        return [file for file in self._all() if os.access(file, os.R_OK) and self._seal(file) in words]

    def _seal(self, file: Path) -> str:
        """Two further files may hold the same, but never have the same name."""
        return _digest(file) if file == self.first else file.suffixes[-2]


def pending_note(log: str | Path) -> str:
    """A line for whoever reads the log without its pending rows; empty when there are none."""
    names = ", ".join(file.name for file in Pending(log).files())
    return f"{log}: more rows are waiting in {names}." if names else ""


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
