"""Runs an example in a new scratch folder, so that nothing is left over from a run before an edit."""

import base64
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from kbshell.diagnostics import KBError
from kbshell.ui.course import confined
from kbshell.ui.course.scripts import Command, read_script
from kbshell.ui.output import COULD_NOT_RUN

SECONDS = 30
_MOST_BYTES = 500_000
_FILE_NAME = re.compile(r"\w[\w.-]{0,59}")
_OUTPUT = ("-o", "--output")
_OWN_FOLDERS = ("XDG_CONFIG_HOME", "LOCALAPPDATA", "TMPDIR")
# Graphviz's copy of Fontconfig grumbles at the settings of a newer one.
_NOISE = re.compile(r"^Fontconfig warning.*\n", re.MULTILINE)


@dataclass
class Example:
    """`files` and `earlier` are the files and the scripts that stand above this script in its chapter."""

    script: str
    files: dict[str, str] = field(default_factory=dict)
    earlier: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    """The worst status, and the files that the script wrote, in Base64."""

    output: str
    status: int
    written: dict[str, str] = field(default_factory=dict)


def run_example(example: Example) -> Outcome:
    commands, deadline = read_script(example.script), time.monotonic() + SECONDS
    if not commands:
        raise KBError("There is no command to run.")
    with TemporaryDirectory(prefix="kbshell-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for file, text in example.files.items():
            if not _FILE_NAME.fullmatch(file):
                raise KBError(f"'{file}' is not the plain name of a file")
            (folder / file).write_bytes(text.encode("utf-8", "replace"))
        for command in _prerequisites(example, commands):
            if (made := _run(command, folder, deadline)).status >= COULD_NOT_RUN:
                return Outcome(f"This needs an earlier command, which failed.\n$ {command.line}\n{made.output}", 2)
        before, outcome = _contents(folder), Outcome("", 0)
        for command in commands:
            step = _run(command, folder, deadline)
            outcome.output += (f"$ {command.line}\n" if len(commands) > 1 else "") + step.output
            outcome.status = max(outcome.status, step.status)
            if step.status >= COULD_NOT_RUN:
                break
        outcome.written = {file: data for file, data in _contents(folder).items() if data != before.get(file)}
        return outcome


def _prerequisites(example: Example, commands: list[Command]) -> list[Command]:
    """The earlier commands that write a file which these name, and those that they need in turn."""
    earlier: list[Command] = []
    for script in example.earlier:
        with suppress(KBError):  # A slip in another box is reported when that box is run.
            earlier += read_script(script)
    needed: list[Command] = []
    naming = "\n".join([example.script, *example.files.values()])
    made = {file for command in commands for file in command.files_after(*_OUTPUT)}
    for command in reversed(earlier):
        if any(file in naming for file in command.files_after(*_OUTPUT, "--into") - made):
            needed.insert(0, command)
            naming += f"\n{command.line}"
            made |= command.files_after(*_OUTPUT)
    return needed


def _run(command: Command, folder: Path, deadline: float) -> Outcome:
    settings = {"COLUMNS": "100", **dict.fromkeys(_OWN_FOLDERS, str(folder))}
    with TemporaryFile() as output:
        try:
            status = subprocess.run(
                [sys.executable, "-P", "-u", "-m", confined.__name__, *command.arguments],
                input="".join(f"{line}\n" for line in command.typed).encode("utf-8", "replace"),
                stdout=output,
                stderr=output,
                cwd=folder,
                env=os.environ | settings,
                timeout=deadline - time.monotonic(),
            ).returncode
            ending = ""
        except subprocess.TimeoutExpired:
            status, ending = COULD_NOT_RUN, f"Stopped after {SECONDS} seconds. A terminal sets no limit.\n"
        output.seek(0)
        printed = output.read(_MOST_BYTES)
        if output.read(1):
            printed, ending = printed[: printed.rfind(b"\n") + 1], f"The rest of the output is left out.\n{ending}"
    text = _NOISE.sub("", printed.decode("utf-8", "replace").replace("\r\n", "\n"))
    return Outcome(text + ending, status if status >= 0 else COULD_NOT_RUN)


def _contents(folder: Path) -> dict[str, str]:
    small = (file for file in sorted(folder.iterdir()) if file.is_file() and file.stat().st_size <= _MOST_BYTES)
    return {file.name: base64.b64encode(file.read_bytes()).decode() for file in small}
