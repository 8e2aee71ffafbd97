"""The server's state: the project, the editor's names for its files, and the diagnostics last sent."""

import asyncio
import os
from importlib.metadata import version

from lsprotocol import types
from pygls import uris
from pygls.lsp.server import LanguageServer

from kbshell.api.facts import source_of, with_table_rows
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.authoring.lint import lint
from kbshell.diagnostics import Diagnostic, KBError, Place
from kbshell.language.analysis import Analysis
from kbshell.model import Model
from kbshell.ui.lsp.positions import Lines
from kbshell.ui.lsp.project import Project

# Long enough for keystrokes that piled up during one analysis to be read before the next.
_PAUSE_SECONDS = 0.01
# In a base with more statements than this, or with rows in files, lint waits for a rest in the typing.
_LINTED_AT_ONCE = 3000
_REST_SECONDS = 0.7
_MOST_DIAGNOSTICS = 1000
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def _findings(model: Model) -> list[Diagnostic]:
    """Lint, with the rows that tables keep in files. A mistake in such a file is shown at its table."""
    try:
        return lint(KnowledgeBase(with_table_rows(model)).engine.plan)
    except KBError as error:
        tables = {str(source_of(table)): table.place for table in model.tables}
        return [
            found
            if isinstance(found.place, Place)
            else Diagnostic(str(found), found.place and tables.get(found.place.file))
            for found in error.diagnostics
        ]


class Session(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial edits by str.splitlines, which also breaks at form feeds and the like. Editors do not.
        super().__init__("kbshell", version("kbshell"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.project = Project()
        self._uris: dict[str, str] = {}
        self._sent: dict[str, list[Diagnostic]] = {}
        self._edited: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    def path(self, uri: str) -> str:
        """A text that was never saved has no path, so its address stands in for one."""
        return os.path.realpath(uris.to_fs_path(uri) or uri)

    def uri(self, file: str) -> str:
        path = os.path.realpath(file)
        return self._uris.get(path) or uris.from_fs_path(path) or path

    def lines(self, text: str) -> Lines:
        return Lines(text, self.workspace.position_codec)

    def ranges(self, analyses: list[Analysis], places: list[Place]) -> list[types.Location]:
        texts = {os.path.realpath(file): text for analysis in analyses for file, text in analysis.texts.items()}
        files = {place.file for place in places}
        by_file = {file: (self.uri(file), self.lines(texts[os.path.realpath(file)])) for file in files}
        return [types.Location(by_file[place.file][0], by_file[place.file][1].range(place)) for place in places]

    def take_text(self, uri: str) -> None:
        path = self.path(uri)
        self._uris[path] = uri
        self._edited.add(path)
        self.project.edit(path, self.workspace.get_text_document(uri).source)

    def publish_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish)

    def _publish(self, rested: bool = False) -> None:
        """Sends the diagnostics of each edited file, and of any other whose diagnostics have changed."""
        texts: dict[str, str] = {}
        found: dict[str, dict[Diagnostic, None]] = {path: {} for path in (*self._sent, *self._edited)}
        analyses = self.project.analyses()
        models = (analysis.model for analysis in analyses if analysis.model)
        is_small = sum(len(analysis.statements) for analysis in analyses) <= _LINTED_AT_ONCE
        linting = rested or (is_small and not any(table.source for model in models for table in model.tables))
        if not linting:
            self._timer = asyncio.get_running_loop().call_later(_REST_SECONDS, self._publish, True)
        for analysis in analyses:
            paths = {file: os.path.realpath(file) for file in analysis.texts}
            texts.update((paths[file], text) for file, text in analysis.texts.items())
            warnings = _findings(analysis.model) if linting and analysis.model else []
            for diagnostic in (*analysis.diagnostics, *warnings):
                if diagnostic.place:
                    found.setdefault(paths[diagnostic.place.file], {})[diagnostic] = None
        for path, unique in found.items():
            diagnostics = list(unique)[:_MOST_DIAGNOSTICS]
            if path in self._edited or diagnostics != self._sent.get(path):
                self._send(path, diagnostics, texts.get(path, ""))
            self._sent[path] = diagnostics
        self._edited.clear()

    def _send(self, path: str, diagnostics: list[Diagnostic], text: str) -> None:
        lines = self.lines(text if diagnostics else "")
        items = [
            types.Diagnostic(
                range=lines.range(found.place if isinstance(found.place, Place) else Place(path, 1)),
                message=found.message,
                severity=_SEVERITIES[found.severity],
                code=found.code,
                source="kbshell",
            )
            for found in diagnostics
        ]
        uri = self.uri(path)
        edition = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, items, edition))
