"""Reading users' text, and writing files so that a crash or a full disk leaves the old one whole."""

import codecs
import errno
import glob
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kbshell.access import copy_access
from kbshell.diagnostics import Diagnostic, KBError, SheetPlace

_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *(f"cp{page}" for page in range(1250, 1259)),
    "cp866", "koi8-r", "mac-roman", "cp874", "cp932", "cp949", "gb18030", "big5hkscs",
)  # fmt: skip
LINE_END = re.compile(r"\r\n|\r|\n")
DENIED = "it is read-only, or open in another program"
_PAUSES = (0.01, 0.05, 0.2)
_BLOCK = 1 << 17
_HEAD_START = 0.005  # A few accents fit several code pages about equally, and then the commonest should win.


def decode(data: bytes) -> str:
    """The text in any usual encoding, without its byte order mark."""
    return data.decode(encoding_of(data[start : start + _BLOCK] for start in range(0, len(data), _BLOCK)), "replace")


def file_encoding(path: Path) -> str:
    with path.open("rb") as file:
        return encoding_of(iter(lambda: file.read(_BLOCK), b""))


def encoding_of(blocks: Iterable[bytes]) -> str:
    """UTF-8, unless some block is not: a long file may be plain ASCII until its last line."""
    utf8 = codecs.getincrementaldecoder("utf-8")()
    for block in blocks:
        with suppress(UnicodeDecodeError):
            if "\0" not in utf8.decode(block):
                continue
        import chardet

        # Lines of ASCII say nothing of the encoding, and would drown the few that do.
        telling = block if b"\0" in block else b"\n".join(line for line in block.splitlines() if not line.isascii())
        guesses = chardet.detect_all(telling, ignore_threshold=True, prefer_superset=True, include_encodings=_ENCODINGS)
        best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START * (guess["encoding"] == "Windows-1252"))
        return best["encoding"] or "utf-8-sig"
    return "utf-8-sig"


def encoded_like(old: bytes, old_text: str, new_text: str) -> bytes | None:
    """A file's new text in its old encoding, with any byte order mark; None if it would not read back."""
    encoding = encoding_of([old]).lower().removesuffix("-sig")
    with suppress(UnicodeEncodeError):
        body = old_text.encode(encoding)
        new = old.removesuffix(body) + new_text.encode(encoding)
        if old.endswith(body) and decode(new) == new_text:
            return new
    return None


@contextmanager
def replacing(path: str | Path, like: Path | None = None) -> Iterator[Path]:
    """A path beside the target to write to. When the block ends well, it takes the target's place.

    It is open to the same people as the file `like`, or else as the old target.
    """
    if Path(path).is_fifo() or Path(path).is_char_device():
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    like = like or target
    draft = target.with_name(f"{_draft_prefix(target)}{os.urandom(4).hex()}.tmp")
    try:
        if target.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        draft.touch(0o600 if like.exists() else 0o666, exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if like.exists():
            copy_access(like, draft)
        rename(draft, target)
        _sync_folder(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, draft, str(draft)):
            is_denied = isinstance(error, PermissionError) and os.path.exists(target)
            raise OSError(error.errno, DENIED if is_denied else os.strerror(error.errno), str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def rename(source: Path, target: Path) -> None:
    """Windows denies this while either file is open, and a virus scanner opens every new file for a moment."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def remove_drafts(target: Path) -> None:
    """Removes what killed writers left beside the target. The caller must be its only writer."""
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}{'[0-9a-f]' * 8}.tmp"):
        with suppress(OSError):
            draft.unlink()


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode("utf-8"))


def check_target(path: Path) -> None:
    """Refuses a path at which there can be no file."""
    if path.is_dir() or not path.parent.is_dir():
        reason = "this is a folder; name a file" if path.is_dir() else f"there is no folder {path.parent}"
        raise KBError(Diagnostic(reason, SheetPlace(str(path))))


def _draft_prefix(target: Path) -> str:
    return f".{target.name[-55:]}."  # Even at four bytes a letter, the draft's name stays within 255.


def _sync_folder(folder: Path) -> None:
    """Makes a rename survive a power cut, on the systems that let a folder be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
