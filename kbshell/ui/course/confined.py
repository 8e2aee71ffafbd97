"""Runs a command that may use only the files of its working folder, and read those of Python's packages.

A path can come from an argument, an `include`, a `from` or a line at the prompt. An audit hook sees them all.
"""

import os
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from kbshell.ui.cli import main
from kbshell.ui.output import COULD_NOT_RUN, note

_OUTSIDE = "an example may use only the files of its own folder"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_LISTINGS = ("os.listdir", "os.scandir")
_PATHS_OF_EVENT = {
    **dict.fromkeys(("open", *_LISTINGS, "os.mkdir", "os.rmdir", "os.remove", "os.chmod", "os.truncate"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}


def _watch(folder: Path, event: str, arguments: tuple[Any, ...]) -> None:
    for name in arguments[: _PATHS_OF_EVENT.get(event, 0)]:
        if isinstance(name, int) or _within(path := os.fsdecode(name or "."), folder):
            continue
        reads = event in _LISTINGS or (event == "open" and not arguments[2] & _WRITING)
        if not (_importing() or (reads and any(_within(path, package) for package in _packages()))):
            # With a number, the error would be reworded as the system's. A file is first written under a draft's name.
            raise PermissionError(None, _OUTSIDE, path if reads else os.path.dirname(path))


def _within(path: str, folder: str | Path) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))


def _importing() -> bool:
    """Libraries read the system's settings as they load."""
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in traceback.walk_stack(None))


def _packages() -> Iterator[str]:
    yield from sys.path
    for name, module in list(sys.modules.items()):
        yield from getattr(module, "__path__", ()) if name.startswith("kbshell") else ()


if __name__ == "__main__":
    for part in (part for argument in sys.argv[1:] for part in argument.split("=")):
        if ("/" in part or os.sep in part or part == os.pardir) and not _within(part, Path.cwd()):
            note(f"{part}: {_OUTSIDE}")
            sys.exit(COULD_NOT_RUN)
    sys.argv[0], sys.modules[__name__].__package__ = "kbshell", None  # So that click's usage lines say kbshell.
    sys.addaudithook(partial(_watch, Path.cwd()))
    main()
