"""Says in plain words why a statement does not parse."""

import unicodedata
from collections.abc import Sequence

from kbshell.diagnostics import suggestion
from kbshell.language import tokens as t
from kbshell.language.notes import Note, choices, cite, listing
from kbshell.language.syntax import END, NESTING_LIMIT, Refusal, Shape

_CURLY_QUOTES = frozenset("“”„‟«»‘’‚")
_INSTEAD = {
    "==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "&&": "and", "&": "and", "||": "or", "!": "not",
    "=>": "then", "->": "then", "**": "^", "×": "*", "÷": "/", "−": "-", "–": "-", "—": "-", "…": "..",
    "[": "(", "]": ")",
}  # fmt: skip
_SORTS = {
    t.WORD: "a name", t.STRING: "text in double quotes", t.NUMBER: "a number", END: "the end of the statement",
}  # fmt: skip
# After any operand a dozen of these would fit, and naming them would bury what is really missing.
_OPERATORS = frozenset(("+", "-", "*", "/", "^", "=", "!=", "<", "<=", ">", ">=", "+=", "(", "in", "has", "is"))
_JOINING_WORDS = frozenset((*t.CLAUSE_KEYWORDS, "and", "or"))
_EXAMPLES = {
    "title": 'title "Will the car start?"',
    "language": 'language "ru"',
    "include": 'include "other.kb"',
    "attribute": "attribute volts: number 0..16",
    "list": "list people of person",
    "group": "group electrical of fault: battery | starter",
    "relation": "relation part(id, weight: number)",
    "function": "function less(amount: number, share: number) = amount * (1 - share)",
    "table": "table fee first",
    "test": 'test "what it shows"',
}


def explain(refusal: Refusal, words: Sequence[str], shape: Shape, text: str) -> Note:
    index = refusal.index
    if refusal.too_deep:
        return Note(f"this is nested too deeply: the limit is {NESTING_LIMIT} levels", index, index + 1)
    if index < len(words) and shape[index] == t.INVALID:
        return Note(_invalid(words[index]), index, index + 1)
    if index == 0:
        hint = suggestion(words[0], t.STATEMENT_KEYWORDS) or f"; one starts with {choices(t.STATEMENT_KEYWORDS)}"
        return Note(f"{cite(words[0])} does not start a statement{hint}", 0, 1)
    return _habit(refusal, words, shape, text) or _unexpected(refusal, words, shape, text)


def _invalid(token: str) -> str:
    if token[0] in '"`':
        if t.is_closed(token):
            return f"{cite(t.bad_escape(token))} is not an escape; for a backslash, write two"
        if not _CURLY_QUOTES.isdisjoint(token):
            return 'this text ends with a curly quote, as word processors make; use the straight one (")'
        return f"the closing {'quote' if token[0] != '`' else 'backtick'} is missing; it must be on the same line"
    if not _CURLY_QUOTES.isdisjoint(token):
        return 'this is a curly quote, as word processors make; use straight double quotes (")'
    if token == "'":
        return 'text goes between double quotes ("), and so does a value with an apostrophe in it'
    if token == "?":
        return "a variable needs a name, as in ?x"
    if token == "%":
        return "'%' has no meaning here; write 60% as 0.6, and a remainder as mod(x, 2)"
    if token[0].isdigit() and t.is_word(f"_{token}"):
        return f"{cite(token)} starts with a digit; put a value in double quotes, or a name in backticks"
    odd = token if token in _INSTEAD else next((c for c in token if not t.is_word(f"_{c}")), token[0])
    if odd in _INSTEAD:
        return f"write '{_INSTEAD[odd]}' instead of '{odd}'"
    if not odd.isprintable():
        return f"there is an invisible character here: U+{ord(odd):04X} {unicodedata.name(odd, '')}".rstrip()
    return f"'{odd}' cannot stand here; a value that holds it goes in double quotes, and a name in backticks"


def _habit(refusal: Refusal, words: Sequence[str], shape: Shape, text: str) -> Note | None:
    """The mistakes that people bring from other languages, or make by leaving something out."""
    index, expected = refusal.index, refusal.expected
    found, before = words[index] if index < len(words) else "", words[index - 1]
    here = index, index + 1
    if found in t.STATEMENT_KEYWORDS and _starts_line(index, text):
        return Note(f"a statement starts in the first column; remove the indent before '{found}'", *here)
    if before == "if" and index > 1 and words[index - 2] in ("=", "+=", "+", "-", "*", "/", "(", ",", "|"):
        return Note("a choice between two values is written if(CONDITION, A, B)", index - 1, index)
    # A missing operand makes the parser take the keyword after it for a name.
    taken_for_name = before in _JOINING_WORDS and index > 2 and found and not expected & {t.WORD, t.STRING, t.NUMBER}
    if taken_for_name and (before in ("and", "or", "then") or _starts_line(index - 1, text)):
        return Note(f"something is missing between {cite(words[index - 2])} and '{before}'", index - 1, index)
    if index == 2 and words[0] == "rule" and before in ("if", "then"):
        return Note("a rule needs a name, as in: rule flat_battery", 0, 1)
    if index == 1 and shape[1:2] == (t.STRING,) and t.WORD in expected:
        return Note("a name goes between backticks, not double quotes", *here)
    if index == 2 and words[0] == "attribute" and found and ":" not in words:
        return Note(f"a colon goes after the name, as in: {_EXAMPLES['attribute']}", *here)
    if found == "and" and "certainty" in expected:
        return Note("separate these with a comma, not 'and'", *here)
    if found == "," and "and" in expected:
        decimal = shape[index - 1 : index + 2] == (t.NUMBER, ",", t.NUMBER)
        return Note("write a decimal with a point" if decimal else "join conditions with 'and' or 'or'", *here)
    if found == "," and "|" in expected:
        return Note("separate the values with '|', not a comma", *here)
    for sign in (index, index - 1):
        if words[0] in ("attribute", "group") and _joins_words(sign, words, text):
            return Note(f"a value with '{words[sign]}' in it goes in double quotes", sign - 1, sign + 2)
    if words[0] == "hypothesis" and found == ")" and "," in expected:
        return Note("a triple has three parts: (evidence, P(evidence | H), P(evidence | not H))", *here)
    if (found == "not" and "in" in expected) or words[index - 2 : index] == ("is", "not"):
        return Note("'not' goes before the whole condition, as in: not x in (a, b)", *here)
    if found in ("<", "<=", ">", ">=") and "and" in expected:
        return Note("comparisons cannot be chained; join two with 'and', or write: x in 10..20", *here)
    if found == "else":
        return Note("there is no 'else'; write a second rule, a default, or if(CONDITION, A, B)", *here)
    if found == "certainty" and "and" in expected:
        return Note("'certainty' goes after a conclusion; to test one, write: certainty(CONDITION) > 0.5", *here)
    return None


def _unexpected(refusal: Refusal, words: Sequence[str], shape: Shape, text: str) -> Note:
    index, expected = refusal.index, refusal.expected
    at_end = index == len(words)
    if ")" in expected and (at_end or words[index] in t.CLAUSE_KEYWORDS):
        opening = _open_bracket(shape[:index])
        return Note("this bracket is never closed", opening, opening + 1)
    wanted = _wanted(expected)
    example = f", as in: {_EXAMPLES[words[0]]}" if words[0] in _EXAMPLES and index <= 2 and END not in expected else ""
    if at_end:
        return Note(f"expected {wanted} after {cite(words[-1])}{example}", index - 1, index)
    found = words[index]
    if found == ")" and shape[:index].count("(") == shape[:index].count(")"):
        return Note("this bracket closes nothing", index, index + 1)
    if t.is_word(found):
        is_name = shape[index - 1] == t.WORD and found.istitle()
        if not is_name and (hint := suggestion(found, sorted(word for word in expected if word.islower()))):
            return Note(f"{cite(found)} cannot stand here{hint}", index, index + 1)
        if shape[index - 1] == t.WORD and not _starts_line(index, text):
            advice = "a value of several words goes in double quotes, and a name in backticks"
            return Note(f"{cite(found)} cannot follow {cite(words[index - 1])}; {advice}", index, index + 1)
    return Note(f"expected {wanted}, but found {cite(found)}{example}", index, index + 1)


def _wanted(expected: frozenset[str]) -> str:
    if t.VARIABLE in expected:
        return "a condition" if "not" in expected and t.NUMBER in expected else "a value"
    if {t.WORD, t.STRING} <= expected:
        return "a type or a value"
    if "*" in expected:
        expected -= _OPERATORS
    if t.NUMBER in expected:
        expected -= {"-"}
    spelt = sorted(f"'{word}'" for word in expected if not word.isupper())
    return (
        listing([*(phrase for sort, phrase in _SORTS.items() if sort in expected and sort != END), *spelt])
        or (_SORTS[END])
    )


def _open_bracket(shape: Shape) -> int:
    opened = []
    for index, part in enumerate(shape):
        if part == "(":
            opened.append(index)
        elif part == ")":
            opened.pop()
    return opened[-1]


def _joins_words(index: int, words: Sequence[str], text: str) -> bool:
    """Whether the token is a sign within a word, as in Pinot-Noir."""
    return index + 1 < len(words) and words[index] in ("-", "/", "+") and "".join(words[index - 1 : index + 2]) in text


def _starts_line(index: int, text: str) -> bool:
    spans = t.spans_of(text)
    return "\n" in text[spans[index - 1][1] : spans[index][0]]
