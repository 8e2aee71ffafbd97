"""Answers as they are typed on a command line."""

import re
from collections.abc import Iterable

from kbshell.diagnostics import KBError
from kbshell.engine.answers import Answer
from kbshell.model import Model
from kbshell.values import CERTAINTY, match_name, read_value

_WITH_CERTAINTY = re.compile(r"(.*\S)\s+certainty\s+([-+.,\d]+%?)\s*", re.DOTALL)


def read_settings(model: Model, settings: Iterable[str]) -> dict[str, object]:
    """A case from `NAME=VALUE` pairs."""
    case: dict[str, object] = {}
    for setting in settings:
        signs = [position for position, letter in enumerate(setting) if letter == "="]
        if not signs:
            raise KBError(f"'{setting}' is not an answer; write NAME=VALUE")
        # A name may hold an equals sign too.
        cut = next((sign for sign in signs[1:] if match_name(setting[:sign], model.inputs)), signs[0])
        name = setting[:cut].strip()
        if name in case:
            raise KBError(f"{name} is given twice")
        case[name] = with_certainty(setting[cut + 1 :])
    return case


def with_certainty(text: str) -> str | Answer:
    """The text, or an answer in doubt if it ends as in `yes certainty 0.8`."""
    found = _WITH_CERTAINTY.fullmatch(text)
    certainty = found and read_value(CERTAINTY, found[2])
    return Answer(found[1], certainty) if found and isinstance(certainty, float) else text
