"""How Windows treats a file that is open in Excel, acted out on any system."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def open_in_excel(*paths, times=None):
    """The files can be read, but not written, renamed, replaced or removed; with `times`, only so often."""
    held, denials = {os.path.abspath(path) for path in paths}, []

    def guarded(call, names):
        def guard(*arguments, **options):
            files = [os.path.abspath(name) for name in names(*arguments, **options) if not isinstance(name, int)]
            if held.intersection(files) and len(denials) != times:
                denials.append(call)
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(arguments[0]))
            return call(*arguments, **options)

        return guard

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "remove"):
            patch.setattr(os, name, guarded(getattr(os, name), lambda *files, **_: files))
        writes = os.O_WRONLY | os.O_RDWR
        patch.setattr(os, "open", guarded(os.open, lambda file, flags, *_, **__: [file] * bool(flags & writes)))
        patch.setattr(Path, "open", guarded(Path.open, lambda file, mode="r", *_, **__: [file] * (mode not in "rb")))
        yield
