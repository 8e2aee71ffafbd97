"""An editor for tests and benchmarks: pygls's client, talking to `kbshell lsp` over standard input and output."""

import asyncio
import re
import sys
from collections import defaultdict

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE_SECONDS = 60


def units(text):
    return len(text.encode("utf-16-le")) // 2


def offset(text, position):
    lines = re.split("(?<=\n)", text)
    start = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return len("".join(lines[: position.line])) + len(start)


def covered(text, stretch):
    return text[offset(text, stretch.start) : offset(text, stretch.end)]


def applied(text, edits):
    for edit in sorted(edits, key=lambda edit: offset(text, edit.range.start), reverse=True):
        text = text[: offset(text, edit.range.start)] + edit.new_text + text[offset(text, edit.range.end) :]
    return text


class Editor:
    def __init__(self, folder):
        self.texts = {}
        self._version = 0
        self._loop = asyncio.new_event_loop()
        self._client = LanguageClient("editor", "1")
        self._published = defaultdict(asyncio.Queue)

        @self._client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params):
            self._published[params.uri].put_nowait(params)

        self._wait(self._client.start_io, sys.executable, "-m", "kbshell", "lsp")
        start = types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
        self._wait(self._client.initialize_async, start)
        self._client.initialized(types.InitializedParams())

    def quit(self):
        self._wait(self._client.shutdown_async, None)
        self._client.exit(None)
        self._wait(self._client.stop)
        self._loop.close()

    def open(self, path, text=None):
        """Returns the file's diagnostics, as does `change`."""
        self.texts[path] = path.read_bytes().decode() if text is None else text
        self._version += 1
        item = types.TextDocumentItem(path.as_uri(), "kb", self._version, self.texts[path])
        self._client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return self.diagnostics(path, self._version)

    def change(self, path, text):
        self.texts[path] = text
        self._version += 1
        document = types.VersionedTextDocumentIdentifier(self._version, path.as_uri())
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self._client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))
        return self.diagnostics(path, self._version)

    def close(self, path):
        del self.texts[path]
        self._client.text_document_did_close(types.DidCloseTextDocumentParams(self._document(path)))

    def diagnostics(self, path, version=None):
        """The next that the server sends for the file."""
        while True:
            params = self._wait(self._published[path.as_uri()].get)
            if version in (None, params.version):
                return list(params.diagnostics)

    def completions(self, path, after):
        return self._wait(self._client.text_document_completion_async, types.CompletionParams(**self._at(path, after)))

    def hover(self, path, after):
        return self._wait(self._client.text_document_hover_async, types.HoverParams(**self._at(path, after)))

    def definition(self, path, after):
        return self._wait(self._client.text_document_definition_async, types.DefinitionParams(**self._at(path, after)))

    def references(self, path, after, declaration=True):
        params = types.ReferenceParams(context=types.ReferenceContext(declaration), **self._at(path, after))
        return self._wait(self._client.text_document_references_async, params)

    def rename(self, path, after, name):
        params = types.RenameParams(new_name=name, **self._at(path, after))
        return self._wait(self._client.text_document_rename_async, params).changes

    def formatting(self, path):
        params = types.DocumentFormattingParams(self._document(path), types.FormattingOptions(4, True))
        return self._wait(self._client.text_document_formatting_async, params)

    def outline(self, path):
        params = types.DocumentSymbolParams(self._document(path))
        return self._wait(self._client.text_document_document_symbol_async, params)

    def _document(self, path):
        return types.TextDocumentIdentifier(path.as_uri())

    def _at(self, path, after):
        """The cursor at the end of the first appearance of some text."""
        text = self.texts[path]
        lines = text[: text.index(after) + len(after)].split("\n")
        return {"text_document": self._document(path), "position": types.Position(len(lines) - 1, units(lines[-1]))}

    def _wait(self, function, *arguments):
        async def call():
            return await asyncio.wait_for(function(*arguments), PATIENCE_SECONDS)

        return self._loop.run_until_complete(call())
