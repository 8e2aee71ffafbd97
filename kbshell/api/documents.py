"""The user's own Word, Markdown or HTML template, filled with one result. It runs in Jinja2's sandbox."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from kbshell.api.consultation import Base
from kbshell.api.document_values import Absent, answers_of, names_in, values_of, written
from kbshell.diagnostics import Diagnostic, KBError, Place, SheetPlace, suggestion, xml_printable
from kbshell.engine.result import Result
from kbshell.files import decode
from kbshell.values.languages import checked_language

MEDIA_TYPES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".html": "text/html; charset=utf-8",
    ".md": "text/markdown; charset=utf-8",
}
_MOST_BYTES = 100 << 20
_EXTRAS = ("title", "today", "who", "results", "reasons", "answers")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>#|~&]|^[-+=](?![\d.,])|(?<=\d)[.)](?= |$)")


class Document:
    """Reads a template and checks it against a base, so that a mistake is found before anyone is asked anything."""

    def __init__(self, path: str | Path, kb: Base) -> None:
        self.path, self.suffix = Path(path), Path(path).suffix.lower()
        if self.suffix not in MEDIA_TYPES:
            raise self._refusal("a template is a .docx, .md or .html file")
        self.media_type = MEDIA_TYPES[self.suffix]
        with self.path.open("rb") as file:
            self._source = file.read(_MOST_BYTES + 1)
        if not self._source.strip():
            raise self._refusal("this template is empty")
        with self._blamed():
            parts = ZipFile(BytesIO(self._source)).infolist() if self.suffix == ".docx" else []
            if max(len(self._source), sum(part.file_size for part in parts)) > _MOST_BYTES:
                raise self._refusal(f"a template may hold {_MOST_BYTES >> 20} MB at most")
            environment = self._environment("en")
            if self.suffix == ".docx":
                used = self._word_template().get_undeclared_template_variables(environment)
            else:
                used = meta.find_undeclared_variables(environment.parse(decode(self._source)))
        self.needs_name = "who" in used - names_in(kb.model)
        known = {*names_in(kb.model), *_EXTRAS, "kbshell"}
        if wrong := sorted(used - known):
            hints = (f"the base has nothing called '{name}'{suggestion(name, known)}" for name in wrong)
            raise KBError(Diagnostic(hint, SheetPlace(str(self.path))) for hint in hints)

    def fill(self, result: Result, who: str = "", language: str | None = None) -> bytes:
        """The finished file. Answers stay text, whatever they hold."""
        language = checked_language(language) if language else result.engine.language
        reasons = result.reasons(language=language)
        title, answers = result.engine.plan.model.title or "", answers_of(result, language)
        extras = dict(
            zip(_EXTRAS, (title, date.today(), who, reasons.results, reasons.sentences, answers), strict=True)
        )
        context = extras | {"kbshell": SimpleNamespace(**extras)} | values_of(result, language)
        environment = self._environment(language)
        with self._blamed():
            if self.suffix != ".docx":
                return environment.from_string(decode(self._source)).render(context).encode(errors="replace")
            template, filled = self._word_template(), BytesIO()
            template.render(context, environment, autoescape=True)
            template.save(filled)
            return filled.getvalue()

    def _word_template(self) -> Any:
        from docxtpl import DocxTemplate

        return DocxTemplate(BytesIO(self._source))

    def _environment(self, language: str) -> ImmutableSandboxedEnvironment:
        def finished(value: object) -> str:
            if isinstance(value, Markup):
                return value
            text = xml_printable(written(value, language))
            return (
                _MARKDOWN.sub(r"\\\g<0>", re.sub(r"\s*\n\s*", " ", text).strip(" \t")) if self.suffix == ".md" else text
            )

        environment = ImmutableSandboxedEnvironment(
            autoescape=self.suffix != ".md",
            finalize=finished,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.tests["known"] = lambda value: not isinstance(value, Absent)
        return environment

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        """A template is a program, and a Word file an archive, so either may fail in any way."""
        try:
            yield
        except KBError:
            raise
        except TemplateSyntaxError as error:
            if self.suffix == ".docx":
                raise self._refusal(f"a tag is not understood: {error.message}") from None
            raise KBError(Diagnostic(str(error.message), Place(str(self.path), error.lineno))) from None
        except Exception as error:
            raise self._refusal(f"this template cannot be filled: {error}") from None

    def _refusal(self, reason: str) -> KBError:
        return KBError(Diagnostic(reason, SheetPlace(str(self.path))))
