"""Everything that `kbshell check` has to say about one file."""

from dataclasses import replace
from pathlib import Path

from kbshell.api.facts import with_loaded_facts
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.authoring.lint import lint
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.files import LINE_END
from kbshell.language.analysis import analyse_file


def check(path: Path) -> list[Diagnostic]:
    """Errors and warnings in the order of the text. A file with errors gets no lint."""
    try:
        analysis = analyse_file(path)
        if analysis.model is None:
            return analysis.diagnostics
        warnings = lint(KnowledgeBase(with_loaded_facts(analysis.model), path=path).engine.plan)
    except KBError as error:
        return list(error.diagnostics)
    lines = {file: LINE_END.split(text) for file, text in analysis.texts.items()}
    placed = [(found.place, found) for found in (*analysis.diagnostics, *warnings) if isinstance(found.place, Place)]
    placed.sort(key=lambda pair: (pair[0].file, pair[0].line, pair[0].column))
    return [replace(found, source_line=lines[place.file][place.line - 1]) for place, found in placed]
