"""The smallest pieces of text: how they are cut, what sort each is, and how names and values are quoted."""

import re
import sys
from unicodedata import normalize

WORD = "WORD"
BACKTICKED = "BACKTICKED"
STRING = "STRING"
NUMBER = "NUMBER"
DATE = "DATE"
VARIABLE = "VARIABLE"
ENTRY = "ENTRY"
INVALID = "INVALID"
NAMES = (WORD, BACKTICKED)

BOOLEANS = {"yes": True, "no": False, "true": True, "false": False}
STATEMENT_KEYWORDS = (
    "title", "language", "include", "attribute", "list", "group", "relation", "function", "goal", "fact", "rule",
    "table", "hypothesis", "test",
)  # fmt: skip
CLAUSE_KEYWORDS = (
    "ask", "called", "help", "cost", "label", "default", "places", "unit", "if", "then", "priority", "because",
    "learned", "prior", "given", "after", "expect",
)  # fmt: skip

# Anything but white space and ASCII punctuation, since \w misses the combining marks of Hindi and Thai.
# `sort_of` then judges each distinct word once.
_LETTER = r"[^\s!-/:-@\[-^`{-~]"
_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TIME = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?"
_DATE = rf"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(?:T{_TIME})?|{_TIME}"
_WORD = rf"(?![0-9]){_LETTER}+"
_JOINT = re.compile(r"(?:\[[0-9]+\])?\.")
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_BACKTICKED = r"`(?:[^`\\\n]++|\\.)*+`"
_SIGNS = r"[!<>=+]=|<>|=>|->|&&|\|\||\*\*|\.\."
TOKEN = re.compile(
    rf"{_WORD}(?:{_JOINT.pattern}{_WORD})*|(?:{_DATE}|{_NUMBER}|\?){_LETTER}*|{_STRING}|{_BACKTICKED}|#.*|[\"`].*"
    rf"|{_SIGNS}|\S"
)
_LITERAL = re.compile(
    f"(?P<{DATE}>{_DATE})|(?P<{NUMBER}>{_NUMBER})|(?P<{STRING}>{_STRING})|(?P<{BACKTICKED}>{_BACKTICKED})"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"', "`": "`", "'": "'"}
_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r"}
# Persian and Sinhala spell ordinary words with these.
_JOINERS = dict.fromkeys((0x200C, 0x200D))


def words_of(text: str) -> tuple[str, ...]:
    """The tokens of a text, less its comments."""
    found = TOKEN.findall(text)
    return tuple([word for word in found if word[0] != "#"] if "#" in text else found)


def spans_of(text: str) -> list[tuple[int, int]]:
    """Where each of `words_of(text)` starts and ends."""
    return [match.span() for match in TOKEN.finditer(text) if text[match.start()] != "#"]


def is_word(text: str) -> bool:
    """Words joined by dots are one, and so is a path."""
    if text.isidentifier():
        return True
    return all(part[:1].isidentifier() and part.translate(_JOINERS).isidentifier() for part in _JOINT.split(text))


def sort_of(token: str) -> str:
    """The grammar's name for a token that is no keyword or sign."""
    if is_word(token):
        return WORD
    if token[0] == "?":
        return VARIABLE if len(token) > 1 and is_word(f"_{token[1:]}") and "." not in token else INVALID
    literal = _LITERAL.fullmatch(token)
    if literal is None or bad_escape(token):
        return INVALID
    return literal.lastgroup or INVALID


def is_closed(token: str) -> bool:
    """Whether a token that opens a quotation also ends it."""
    return _LITERAL.fullmatch(token) is not None


def bad_escape(token: str) -> str | None:
    for match in _ESCAPE.finditer(token):
        if int(match[2], 16) > sys.maxunicode if match[2] else match[3] and match[3] not in _ESCAPED:
            return match[0]
    return None


def text_of(token: str) -> str:
    """What a valid token spells: without its quotes and escapes, in NFC."""
    if token[0] in '"`':
        token = token[1:-1]
        if "\\" in token:
            token = _ESCAPE.sub(lambda m: _ESCAPED[m[3]] if m[3] else chr(int(m[1] or m[2], 16)), token)
    return normalize("NFC", token)


def quote(text: str, mark: str = '"') -> str:
    """The text between double quotes or backticks, on one line and with nothing invisible in it."""
    text = text.replace("\\", "\\\\").replace(mark, "\\" + mark)
    if not text.isprintable():
        text = "".join(map(_visible, text))
    return mark + text + mark


def _visible(letter: str) -> str:
    code = ord(letter)
    if letter.isprintable() or code in _JOINERS:
        return letter
    return _ESCAPES.get(letter) or (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
