"""Text to a checked model, or a KBError that holds every error."""

import os

from kbshell.language.analysis import analyse, analyse_file
from kbshell.model import Model


def parse_model(text: str, file: str = "<text>") -> Model:
    """`file` names the text in messages, and includes are found relative to it."""
    return analyse(text, file).checked_model()


def load_model(path: str | os.PathLike[str]) -> Model:
    return analyse_file(path).checked_model()
