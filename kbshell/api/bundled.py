"""Finding a file by its path, or by the name of one that ships with kbshell."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from kbshell.diagnostics import Diagnostic, KBError, SheetPlace, suggestion


def locate(name: str | Path, suffixes: Sequence[str] = (".kb",)) -> Path:
    """The user's own file comes first, with or without its suffix. Only a bare name can mean a bundled file."""
    path = Path(name)
    if (path.exists() and not path.is_dir()) or (str(name) == "-" and ".csv" in suffixes):
        return path
    bundled = bundled_files(suffixes) if len(path.parts) == 1 else []
    own = [Path(f"{path}{suffix}") for suffix in suffixes]
    for candidate in (*own, *(file for file in bundled if file.stem == str(name))):
        if candidate.is_file():
            return candidate
    if path.is_dir():
        raise KBError(Diagnostic("this is a folder; name a file", SheetPlace(str(name))))
    beside = [file.name for suffix in suffixes for file in path.parent.glob(f"*{suffix}")]
    stems = [file.stem for file in bundled]
    hint = suggestion(path.name, beside + stems) or (f"; bundled are {', '.join(stems)}" if stems else "")
    raise KBError(Diagnostic(f"there is no such file{hint}", SheetPlace(str(name))))


def bundled_files(suffixes: Sequence[str]) -> list[Path]:
    return sorted(file for file in Path(str(files("kbshell.knowledge"))).iterdir() if file.suffix in suffixes)
