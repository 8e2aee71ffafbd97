"""Checks what only the whole base can tell: that each statement reads and concludes the things that it is about."""

from collections.abc import Mapping
from dataclasses import replace

from kbshell import model as m
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.language.phrases import write_condition


def list_mistakes(model: m.Model, texts: Mapping[str, str]) -> list[Diagnostic]:
    from kbshell.core.lists.layout import Layout

    try:
        Layout(model, write_condition)
    except KBError as error:
        lines = {file: text.split("\n") for file, text in texts.items()}
        return [
            replace(each, source_line=lines[at.file][at.line - 1].rstrip())
            if isinstance(at := each.place, Place)
            else each
            for each in error.diagnostics
        ]
    return []
