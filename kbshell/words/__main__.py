"""`python -m kbshell.words [NEW_LANGUAGE ...]` brings the catalogues up to date with the source."""

import ast
import sys
from collections.abc import Iterator
from io import BytesIO

from babel.messages import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from kbshell.words.catalogues import FOLDER, languages

_PATTERNS_OF = {"Message": 1, "Plural": 2}


def marked() -> Iterator[str | tuple[str, ...]]:
    """Each pattern in the source, or a plural's pair of them. Babel would pass over a Python one that is no literal."""
    for path in FOLDER.parent.rglob("*.py"):
        source = path.read_text("utf-8")
        for node in ast.walk(ast.parse(source)) if "kbshell.words" in source else ():
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _PATTERNS_OF:
                one, *many = map(ast.literal_eval, node.args[: _PATTERNS_OF[node.func.id]])
                yield (one, *many) if many else one
    options = {"**.js": {"template_string": True, "parse_template_string": True}}
    for found in extract_from_dir(FOLDER.parent, [("**.js", "javascript")], options, {"message": (1,)}):
        yield found[2]


def refreshed(language: str, patterns: set[str | tuple[str, ...]]) -> Catalog:
    path = FOLDER / f"{language}.po"
    old = read_po(BytesIO(path.read_bytes())) if path.exists() else Catalog(header_comment="")
    new = Catalog(language.replace("-", "_"), header_comment=old.header_comment, fuzzy=False)
    for pattern in patterns:
        entry = old.get(pattern)
        same = entry is not None and entry.id == pattern
        new.add(pattern, entry.string if entry and same else None).flags.clear()
    return new


def written(entries: Catalog) -> str:
    """Sorted, and with no dates or line numbers, so that two people's changes merge."""
    body = BytesIO()
    write_po(body, entries, width=0, omit_header=True, sort_output=True)
    headers = [
        f"Language: {entries.locale}",
        "Content-Type: text/plain; charset=utf-8",
        f"Plural-Forms: {entries.plural_forms}",
    ]
    head = "".join(f'"{header}\\n"\n' for header in headers)
    return f'{entries.header_comment}\nmsgid ""\nmsgstr ""\n{head}\n{body.getvalue().decode()}'.strip() + "\n"


if __name__ == "__main__":
    patterns = set(marked())
    for language in (*languages()[1:], *sys.argv[1:]):
        entries = refreshed(language, patterns)
        (FOLDER / f"{language}.po").write_text(written(entries), "utf-8", newline="\n")
        for entry in entries:
            if entry.id and not (entry.string and all(entry.string)):
                print(f"{language}.po: not translated: {entry.id!r}")
