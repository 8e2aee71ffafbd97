"""The files open in an editor, and the analyses of the bases that they belong to. Files go by their real paths."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kbshell.dependencies import closure
from kbshell.diagnostics import KBError
from kbshell.language.analysis import Analyser, Analysis
from kbshell.language.includes import read_source
from kbshell.language.tokens import STRING, TOKEN, sort_of, text_of

_INCLUDE = re.compile(r"[\r\n]include\s+")
# An editor may be opened on a whole home folder.
_FOLDERS_SEARCHED = 2000


class Project:
    """An included file seldom makes sense alone, so it is analysed within each base that includes it."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self.open_texts: dict[str, str] = {}
        self._includes: dict[str, set[str]] = {}
        self._scanned: dict[str, int] = {}
        self._analysers: dict[str, Analyser] = {}
        self._analyses: dict[str, Analysis] = {}

    def edit(self, path: str, text: str) -> None:
        self.open_texts[path] = text
        self._note_includes(path, text)
        self._analyses = {root: found for root, found in self._analyses.items() if path not in self.reach(root)}

    def close(self, path: str) -> None:
        self.open_texts.pop(path, None)
        self._scanned.pop(path, None)
        self.look_at_disk()

    def look_at_disk(self) -> None:
        """Finds out which of the files that are not open include which, and forgets what was read from them."""
        self._analyses = {}
        for path in [path for path in self._includes if path not in self.open_texts and not os.path.exists(path)]:
            del self._includes[path]
        for path in self._files_on_disk():
            with suppress(OSError, KBError):
                if path not in self.open_texts and (changed := os.stat(path).st_mtime_ns) != self._scanned.get(path):
                    self._scanned[path] = changed
                    self._note_includes(path, read_source(path))

    def analyses(self) -> list[Analysis]:
        """Of every base with an open file."""
        roots = sorted({root for path in self.open_texts for root in self._roots(path)})
        self._analysers = {root: self._analysers[root] for root in roots if root in self._analysers}
        return [analysis for root in roots if (analysis := self._analysis(root))]

    def analyses_of(self, path: str) -> list[Analysis]:
        """Of the bases that hold a file."""
        return [analysis for root in self._roots(path) if (analysis := self._analysis(root))]

    def reach(self, root: str) -> set[str]:
        """The file and all that it includes."""
        return closure([root], lambda file: self._includes.get(file, ()))

    def _analysis(self, root: str) -> Analysis | None:
        if root not in self._analyses:
            try:
                text = self.open_texts[root] if root in self.open_texts else read_source(root)
            except KBError:
                return None
            analysis = self._analysers.setdefault(root, Analyser()).analyse(text, root, self.open_texts)
            for file, included in analysis.texts.items():
                if (path := os.path.realpath(file)) not in self.open_texts:
                    self._note_includes(path, included)
            self._analyses[root] = analysis
        return self._analyses[root]

    def _roots(self, path: str) -> list[str]:
        includers: dict[str, set[str]] = {}
        for file, included in self._includes.items():
            for other in included:
                includers.setdefault(other, set()).add(file)
        above = closure([path], lambda file: includers.get(file, ()))
        return sorted(file for file in above if file not in includers) or [path]

    def _note_includes(self, path: str, text: str) -> None:
        text = "\n" + text.removeprefix("\ufeff")
        tokens = (TOKEN.match(text, match.end()) for match in _INCLUDE.finditer(text))
        names = (text_of(token[0]) for token in tokens if token and sort_of(token[0]) == STRING)
        self._includes[path] = {os.path.realpath(Path(path).parent / name) for name in names if name.isprintable()}

    def _files_on_disk(self) -> Iterator[str]:
        beside = [next(os.walk(os.path.dirname(path)), None) for path in self.open_texts]
        below = [found for folder in self.folders for found in islice(_visible(folder), _FOLDERS_SEARCHED)]
        for folder, _, names in filter(None, (*beside, *below)):
            paths = (os.path.realpath(os.path.join(folder, name)) for name in names if name.endswith(".kb"))
            yield from filter(os.path.isfile, paths)


def _visible(top: str) -> Iterator[tuple[str, list[str], list[str]]]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield folder, folders, names
