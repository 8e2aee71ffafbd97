"""The file in which a consultation's answers wait to be resumed."""

import json
from collections.abc import Mapping
from pathlib import Path

from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.engine.json_form import json_value
from kbshell.files import check_target, decode, write_text
from kbshell.sheets.cells import refusal
from kbshell.words import Message

_FORMAT = "kbshell consultation"
_VERSION = 1
_LARGEST = 64 << 20


def save(path: Path, answers: Mapping[str, object]) -> None:
    check_target(path)
    if path.exists():
        try:
            restore(path)
        except KBError:
            raise refusal(
                path, Message("this file exists and is not a saved consultation; choose another name")
            ) from None
    entries = [
        {"attribute": name, **(json_value(given) if isinstance(given, Answer) else {"value": json_value(given)})}
        for name, given in answers.items()
    ]
    saved = {"format": _FORMAT, "version": _VERSION, "answers": entries}
    write_text(path, json.dumps(saved, ensure_ascii=False, indent=2) + "\n")


def restore(path: Path) -> list[tuple[str, object]]:
    """The saved answers in their order, not yet checked against any base."""
    if not path.is_file():
        raise refusal(path, Message("there is no such file"))
    try:
        with path.open("rb") as file:
            saved = json.loads(decode(file.read(_LARGEST)))
        if saved["format"] != _FORMAT:
            raise ValueError
        if saved["version"] <= _VERSION:
            return [
                (str(e["attribute"]), Answer(e["value"], e["certainty"]) if "certainty" in e else e["value"])
                for e in saved["answers"]
            ]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise refusal(path, Message("this is not a saved consultation")) from None
    raise refusal(path, Message("this was saved by a later version of kbshell"))
