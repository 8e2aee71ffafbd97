"""The gettext catalogues, one file for each language. Babel is imported only for a language that needs it."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

FOLDER = Path(__file__).parent.parent / "locale"


@cache
def languages() -> tuple[str, ...]:
    """Those that kbshell has words in."""
    return ("en", *sorted(path.stem for path in FOLDER.glob("*.po")))


def worded(language: str) -> str:
    """The language of the words that a reader of this one gets: `ru` for `ru-BY`, and English if there are none."""
    return next((tag for tag in (language, language.partition("-")[0]) if tag in languages()), "en")


@cache
def locale_of(language: str) -> "Locale":
    """Raises `ValueError` for a language that Babel does not know."""
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(language, sep="-")
    except UnknownLocaleError as error:
        raise ValueError(str(error)) from None


def catalogue(language: str) -> dict[str, str | dict[str, str]]:
    """Translations by their English pattern.

    A plural stands under its singular, with a form for each category that `Intl.PluralRules` gives a whole number.
    """
    return {} if worded(language) == "en" else _read(worded(language))


@cache
def _read(language: str) -> dict[str, str | dict[str, str]]:
    from gettext import c2py

    from babel.messages.pofile import read_po

    with (FOLDER / f"{language}.po").open("rb") as file:
        entries = read_po(file)
    form, category = c2py(entries.plural_expr), locale_of(language).plural_form
    forms = {category(count): form(count) for count in (*range(200), 10**6)}
    found: dict[str, str | dict[str, str]] = {}
    for entry in entries:
        if isinstance(entry.id, str):
            if entry.id and isinstance(entry.string, str) and entry.string:
                found[entry.id] = entry.string
        elif entry.string and all(entry.string):
            found[entry.id[0]] = {name: entry.string[index] for name, index in forms.items()}
    return found
