"""A base's language, declared or guessed from its letters and commonest words, and how a language writes values."""

import re
import unicodedata
from collections import Counter

from kbshell.diagnostics import KBError
from kbshell.model import Kind, Model
from kbshell.values.cells import quoted
from kbshell.values.dates import DAY_FIRST, MONTH_FIRST, MONTH_NAMES
from kbshell.values.names import fold
from kbshell.values.showing import NO, YES
from kbshell.values.spoken import called
from kbshell.words import languages, say
from kbshell.words.catalogues import locale_of

_SAMPLE = 4000
_BY_SCRIPT = {
    "ARABIC": "ar", "ARMENIAN": "hy", "BENGALI": "bn", "CJK": "zh", "CYRILLIC": "ru", "DEVANAGARI": "hi",
    "GEORGIAN": "ka", "GREEK": "el", "HANGUL": "ko", "HEBREW": "he", "TAMIL": "ta", "THAI": "th",
}  # fmt: skip
# Letters that set a language apart from the others of its script, the most telling first.
_BY_LETTER = {
    "CJK": {"ja": "[ぁ-ヿ]"},
    "ARABIC": {"fa": "[پچژگکی]"},
    "CYRILLIC": {"kk": "[әғқңұ]", "be": "ў", "uk": "[іїєґ]", "sr": "[ђћ]"},
    "LATIN": {"vi": "[ơưĩũạ-ỹ]", "pl": "[łąęśż]", "cs": "[řěů]", "tr": "[ğı]"},
}
_COMMON_WORDS = {
    "en": "the is are does you your what which how it of has have and",
    "vi": "có không là bao nhiêu gì nào và",
    "de": "der das ist sind sie wie welche haben ein eine und nicht",
    "fr": "le les est vous votre quel quelle combien une des et du",
    "es": "el los las es usted qué cuál cuántos tiene y",
    "pt": "você qual quantos tem não uma é os",
    "it": "il è che quale quanti hai di gli della",
}


def base_language(model: Model) -> str:
    """The language that the base declares, or else that of its title and questions."""
    if model.language:
        return checked_language(model.language)
    asked = [part for it in model.inputs.values() if it.ask for part in it.ask.parts if isinstance(part, str)]
    return language_of(" ".join([model.title or "", *(asked or map(called, model.attributes))]))


def checked_language(code: str) -> str:
    """A language's tag in its usual spelling, such as `pt-BR`."""
    if code in languages():
        return code
    try:
        return str(locale_of(code.replace("_", "-"))).replace("_", "-")
    except ValueError:
        raise KBError(f"no language has the code {quoted(code)}; write one such as en, ru, vi or pt-BR") from None


def decimal_mark(mark: str, language: str) -> str | None:
    """The language's decimal mark, if it has a use for this mark. Russian has none for a dot in a number."""
    symbols = locale_of(checked_language(language)).number_symbols["latn"]
    return str(symbols["decimal"]) if mark in (symbols["decimal"], symbols["group"]) else None


def day_order(language: str) -> str | None:
    """English has both orders, so it needs its country, as in `en-GB`."""
    parts = re.sub("[^dMy]", "", locale_of(checked_language(language)).date_formats["short"].pattern)
    return None if language == "en" else {"d": DAY_FIRST, "M": MONTH_FIRST}.get(parts[0])


def in_english(kind: Kind, text: str, language: str) -> str:
    """A yes, a no or a date, with the English for the language's own words."""
    language = checked_language(language)
    if kind is Kind.BOOLEAN:
        return next((str(word) for word in (YES, NO) if fold(text) == fold(say(word, language))), text)
    if not kind.temporal or language.partition("-")[0] in ("en", "ru", "vi"):
        return text
    spellings = (forms[width] for forms in locale_of(language).months.values() for width in ("wide", "abbreviated"))
    months = {fold(name.rstrip(".")): number for names in spellings for number, name in names.items()}
    found = [months[word] for word in map(fold, re.findall(r"[^\W\d]+", text)) if word in months]
    return (
        re.sub(r"(?<=\d)\D*[^\W\d]\D*(?=\d{4})", f" {MONTH_NAMES[found[0] - 1][:3]} ", text)
        if len(found) == 1
        else text
    )


def language_of(text: str, otherwise: str = "en") -> str:
    """A language tag; `otherwise` when nothing in the text tells."""
    text = text[:_SAMPLE].lower()
    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
    scripts["CJK"] += scripts.pop("HIRAGANA", 0) + scripts.pop("KATAKANA", 0)
    # Latin names and terms are common in any language, so a modest share of another script outweighs them.
    scripts["LATIN"] //= 3
    script = max(scripts, key=lambda script: (scripts[script], script == "LATIN"))
    by_letter = _BY_LETTER.get(script, {})
    words = Counter(re.findall(r"\w+", text))
    votes = {language: sum(words[word] for word in common.split()) for language, common in _COMMON_WORDS.items()}
    for language, letters in by_letter.items():
        # A foreign name in an English question does not make the question foreign.
        if len(re.findall(letters, text)) > (votes["en"] if script == "LATIN" else 0):
            return language
    if script in _BY_SCRIPT:
        return otherwise if otherwise in by_letter else _BY_SCRIPT[script]
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > votes.get(otherwise, 0) else otherwise
