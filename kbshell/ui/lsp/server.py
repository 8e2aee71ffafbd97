"""The protocol's requests and notifications, each handed to the module that answers it."""

import os
from typing import NamedTuple

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from kbshell.diagnostics import KBError
from kbshell.language.analysis import Analysis
from kbshell.language.formatter import format_text
from kbshell.language.includes import included_path
from kbshell.language.tokens import text_of
from kbshell.ui.lsp import completion, renaming
from kbshell.ui.lsp.hover import describe
from kbshell.ui.lsp.occurrences import Occurrence, declaration, occurrence_at, occurrences, statement_at
from kbshell.ui.lsp.session import Session

_OFFER_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "attribute": types.CompletionItemKind.Field,
    "relation": types.CompletionItemKind.Struct,
    "value": types.CompletionItemKind.EnumMember,
    "group": types.CompletionItemKind.Enum,
    "rule": types.CompletionItemKind.Method,
    "variable": types.CompletionItemKind.Variable,
    "function": types.CompletionItemKind.Function,
}
_OUTLINE_KINDS = {
    "attribute": types.SymbolKind.Field,
    "list": types.SymbolKind.Class,
    "relation": types.SymbolKind.Struct,
    "group": types.SymbolKind.Enum,
    "rule": types.SymbolKind.Method,
    "table": types.SymbolKind.Array,
    "function": types.SymbolKind.Function,
    "hypothesis": types.SymbolKind.Property,
    "test": types.SymbolKind.Event,
}

server = Session()


class _Cursor(NamedTuple):
    """The bases that hold a file, and the name at a position in it."""

    analyses: list[Analysis]
    found: Occurrence | None


@server.feature(types.INITIALIZED)
def initialized(_: types.InitializedParams) -> None:
    workspace = server.workspace
    folders = [server.path(uri) for uri in workspace.folders]
    server.project.folders = folders or ([workspace.root_path] if workspace.root_path else [])


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def did_open(params: types.DidOpenTextDocumentParams) -> None:
    server.take_text(params.text_document.uri)
    look_at_disk(params)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def did_change(params: types.DidChangeTextDocumentParams) -> None:
    server.take_text(params.text_document.uri)
    server.publish_soon()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    server.project.close(server.path(params.text_document.uri))
    server.publish_soon()


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def look_at_disk(_: object) -> None:
    server.project.look_at_disk()
    server.publish_soon()


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=["=", "(", "{", "`", "?"]))
def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    path = server.path(params.text_document.uri)
    analyses = server.project.analyses_of(path)
    if not analyses:
        return []
    lines = server.lines(server.workspace.get_text_document(params.text_document.uri).source)
    line, letters = lines.locate(params.position)
    typed, offers = completion.complete(analyses[0], lines.text_before(line, letters))
    replaced = types.Range(lines.position(line, letters - len(typed)), lines.position(line, letters))
    opening = typed[:1] if typed[:1] in '"`' else ""
    return [
        types.CompletionItem(
            label=offer.text,
            kind=_OFFER_KINDS[offer.sort],
            detail=offer.detail or None,
            filter_text=opening + offer.text.strip('"`'),
            text_edit=types.TextEdit(replaced, offer.text),
        )
        for offer in offers
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    analyses, found = _cursor(params.text_document.uri, params.position)
    if found is None or (text := describe(analyses[0], found)) is None:
        return None
    [location] = server.ranges(analyses, [found.place])
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), location.range)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    analyses, found = _cursor(params.text_document.uri, params.position)
    if found:
        declared = declaration(analyses[0], found)
        return server.ranges(analyses, [declared.place])[0] if declared else None
    path, line = server.path(params.text_document.uri), params.position.line + 1
    statement = statement_at(analyses[0], path, line) if analyses else None
    if statement and statement.keyword == "include" and statement.parsed.tree and line <= statement.last_line:
        start, included = types.Position(0, 0), included_path(statement)
        return types.Location(server.uri(included), types.Range(start, start)) if os.path.isfile(included) else None
    return None


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(params: types.ReferenceParams) -> list[types.Location]:
    analyses, found = _cursor(params.text_document.uri, params.position)
    if found is None:
        return []
    analyses = _sharing(analyses, found)
    uses = [use for analysis in analyses for use in occurrences(analysis, found)]
    places = [use.place for use in uses if params.context.include_declaration or not use.declares]
    return list({repr(location): location for location in server.ranges(analyses, places)}.values())


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    analyses, found = _cursor(params.text_document.uri, params.position)
    return server.ranges(analyses, [found.place])[0].range if found else None


@server.feature(types.TEXT_DOCUMENT_RENAME)
def rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    analyses, found = _cursor(params.text_document.uri, params.position)
    if found is None:
        return None
    analyses = _sharing(analyses, found)
    try:
        edits = renaming.rename(analyses, found, params.new_name)
    except KBError as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None
    changes: dict[str, list[types.TextEdit]] = {}
    for location, spelling in zip(server.ranges(analyses, list(edits)), edits.values(), strict=True):
        changes.setdefault(location.uri, []).append(types.TextEdit(location.range, spelling))
    return types.WorkspaceEdit(changes=dict(changes))


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    text = server.workspace.get_text_document(params.text_document.uri).source
    try:
        formatted = format_text(text)
    except KBError:
        return []
    return [] if formatted == text else [types.TextEdit(server.lines(text).whole(), formatted)]


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def outline(params: types.DocumentSymbolParams) -> list[types.SymbolInformation]:
    path = server.path(params.text_document.uri)
    analyses = server.project.analyses_of(path)[:1]
    files = {file for analysis in analyses for file in analysis.texts if os.path.realpath(file) == path}
    statements = [
        statement
        for analysis in analyses
        for statement in analysis.statements
        if statement.file in files and statement.parsed.tree and statement.keyword in _OUTLINE_KINDS
    ]
    locations = server.ranges(analyses, [statement.name_place() for statement in statements])
    return [
        types.SymbolInformation(
            name=_heading(statement.parsed.words), kind=_OUTLINE_KINDS[statement.keyword], location=location
        )
        for statement, location in zip(statements, locations, strict=True)
    ]


def _heading(words: tuple[str, ...]) -> str:
    return " ".join(words[1:4]) if words[2:3] == ("=",) else text_of(words[1]).strip() or words[1]


def _cursor(uri: str, position: types.Position) -> _Cursor:
    path = server.path(uri)
    analyses = server.project.analyses_of(path)
    if not analyses:
        return _Cursor([], None)
    line, letters = server.lines(server.workspace.get_text_document(uri).source).locate(position)
    return _Cursor(analyses, occurrence_at(analyses[0], path, line + 1, letters + 1))


def _sharing(analyses: list[Analysis], found: Occurrence) -> list[Analysis]:
    """Every base that uses the same declaration, including those that do not hold the file at hand."""
    declared = declaration(analyses[0], found)
    others = server.project.analyses_of(os.path.realpath(declared.place.file)) if declared else []
    return list({id(analysis): analysis for analysis in (*analyses, *others)}.values())
