"""A table's cells as an expert types them, put into the language by their column's type, and the other way about."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from kbshell import model as m
from kbshell.language import tokens as t
from kbshell.language.analysis import analyse
from kbshell.language.conditions import ConditionReader
from kbshell.language.source import Splitter, Statement
from kbshell.language.symbols import Domain, Symbols
from kbshell.language.syntax import Node
from kbshell.language.writer import write_model, write_name, write_value
from kbshell.sheets.decision.entries import ANY, OTHERWISE
from kbshell.sheets.exported.format import survives
from kbshell.values import BadValue, Spelling, cell_text, match_name, read_value, read_values
from kbshell.values.cells import quoted

VERBATIM = "kb: "
"""Starts the rare cell that is in the language and would be read otherwise, as `a, b` is where that is one value."""

_QUOTED = r'"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`'
_SIGNS = {"≥": ">=", "=>": ">=", "≤": "<=", "=<": "<=", "≠": "!=", "<>": "!=", "==": "=", "×": "*", "−": "-", "…": ".."}
_SIGN = re.compile(rf"{_QUOTED}|{'|'.join(_SIGNS)}")
_CURLY = re.compile(rf"{_QUOTED}|(?<![^ (,=])[“„«]([^”“»]*)[”“»](?![^ ),])")
_SEPARATOR = re.compile(rf"{_QUOTED}|[(\[]|[)\]]|(;|(?<!\d),|,(?!\d))")
_BOUND = re.compile(r"([<>!]?=|[<>]) ?(.+)")
_RANGE = re.compile(r"([][(])(.+?) ?(?:\.\.\.?|;) ?(.+)([][)])|()(.+?) ?\.\.\.? ?(.+)()")
_DASHED = re.compile(r"(\[?)(\d[^-–—]*?) ?[-–—] ?(\d[^-–—]*?)(\]?)")
_FIGURE = re.compile(r"\d+(?:[.,/-]\d+)+")
_CALL = re.compile(r"[\w.]+\(.*\)")
_FORMULA = re.compile(r'^"|`|(?<![\w)])\?|\w\((?!s\))')
_WORDED_TEST = re.compile(
    r"(?:not|except|(?:starts?|begins?|ends?) with|contains|не|кроме|không|trừ) .+|null|all", re.I
)


class Headings:
    """What the columns of a base's tables may stand for."""

    def __init__(self, model: m.Model) -> None:
        self.model = model
        self.names = {*model.attribute, *(group.name for group in model.groups)}

    def attribute(self, heading: str) -> m.Attribute | None:
        name = match_name(t.text_of(heading) if t.sort_of(heading) == t.BACKTICKED else heading, self.model.attribute)
        return None if name is None else self.model.attribute[name]

    def of_expression(self, text: str) -> m.Attribute:
        """A stand-in with the type of the heading. If that has a mistake, the table's own reading reports it."""
        found: list[Domain | None] = []

        def read(reader: ConditionReader, node: Node) -> None:
            found.append(reader.value_or_truth(node.children[-1])[1])

        if (parsed := Splitter().parse(f"function f(x: text) = {text}")) and parsed.tree:
            ConditionReader(self._symbols).read(Statement("", 1, parsed), read)
        domain = next(iter(found), None) or Domain(m.Kind.TEXT)
        return m.Attribute(text, domain.kind, tuple(domain.values))

    @cached_property
    def _symbols(self) -> Symbols:
        base = self.model
        declared = m.Model(None, base.attributes, base.groups, base.relations, functions=base.functions)
        return analyse(write_model(declared)).symbols


class Cells:
    """Of one column. `texts` are all of them, which settle how it writes numbers and dates."""

    def __init__(self, attribute: m.Attribute, is_output: bool, base: Headings, texts: Iterable[object]) -> None:
        self._base, self._is_output = base, is_output
        self._is_whole = attribute.kind is m.Kind.INTEGER
        self._is_ordered = attribute.kind.ordered
        self._groups = {group.name for group in base.model.groups if group.attribute == attribute.name}
        kind = m.Kind.CHOICE if attribute.values else m.Kind.NUMBER if self._is_whole else attribute.kind
        # A test may name a figure that the attribute cannot take, and the language checks conclusions.
        self._declared = attribute
        self._attribute = replace(attribute, kind=kind, low=None, high=None, places=None)
        column = "\n".join(dict.fromkeys(text for text in texts if isinstance(text, str)))
        self._spelling = Spelling(attribute.kind, _FIGURE.findall(column))
        self._has_decimal_commas = re.search(r"(?:[<>=≤≥] ?|\.\.)\d+,\d\d?\b", column) is not None

    def read(self, raw: object) -> str:
        """The cell in the language. Raises `BadValue`."""
        if not isinstance(raw, str):
            return self._constant(raw)
        text = " ".join(raw.strip().splitlines()) if self._attribute.kind is not m.Kind.TEXT else raw.strip()
        if text.startswith(VERBATIM):
            return in_one_cell(text.removeprefix(VERBATIM))
        if text in ("", "-"):
            return "-"
        if known := self._known(text):
            return known
        if ANY.fullmatch(text) and not (self._is_output and text[0].isalpha()):
            return "-"
        if '"' not in text:  # Text pasted from a page would never match what people type.
            text = text.replace("\N{NO-BREAK SPACE}", " ")
        text = _CURLY.sub(lambda found: found[0] if found[1] is None else t.quote(found[1]), text)
        return in_one_cell(self._conclusion(text) if self._is_output else self._test(plain_signs(text)))

    def written(self, text: str, value: m.Scalar | None = None) -> object:
        """The plainest cell that reads as this text of the language. `value` is what it spells, if only that."""
        bare = re.sub(_QUOTED, lambda found: t.text_of(found[0]) if found[0][0] == '"' else found[0], text)
        native = [value] if value is not None and survives(value) else []
        for cell in (*native, *[bare] * (bare.isprintable() and bare == bare.strip()), text):
            with suppress(BadValue):
                if cell != "" and ((read := self.read(cell)) == text or t.words_of(read) == self._quoted(text)):
                    return cell
        return VERBATIM + text

    def _quoted(self, text: str) -> tuple[str, ...]:
        """The tokens, with quotes around each value that needs none."""
        is_text = _family(self._attribute) is m.Kind.TEXT
        values = {word for word in t.words_of(text) if is_text and t.is_word(word) and word != "not"} - self._base.names
        return tuple(t.quote(word) if word in values else word for word in t.words_of(text))

    def _known(self, text: str) -> str | None:
        """A listed value, a group, or an attribute that could stand here."""
        if text[0] in '"`':
            return None
        if text in self._attribute.values:
            return t.quote(text)
        if text in self._groups and not self._is_output:
            return write_name(text)
        other = self._base.model.attribute.get(text)
        if other and text[0].isalpha() and text not in t.BOOLEANS and _family(other) is _family(self._attribute):
            return write_name(text)
        if self._attribute.values:
            with suppress(BadValue):
                return self._constant(text)
        return None

    def _conclusion(self, text: str) -> str:
        if self._attribute.kind is m.Kind.TEXT:
            if text.startswith("= "):
                return text[2:]
            return text if _CALL.fullmatch(text) or t.sort_of(text) in (t.STRING, t.BACKTICKED) else t.quote(text)
        if self._is_ordered and re.fullmatch(r"[\d.,]+[-–][\d.,]+", text):
            raise BadValue(f"{quoted(text)} is a range, but a conclusion is one value")
        return self._term(plain_signs(text).removeprefix("=").strip())

    def _test(self, text: str) -> str:
        if OTHERWISE.fullmatch(text):
            raise BadValue(f"in place of {quoted(text)}, write - in the last row of a 'first' table, or not(a, b)")
        words = t.words_of(text)
        is_condition = any(one in self._base.names and two in ("is", "in", "has") for one, two in pairwise(words))
        if is_condition or ("?" in words and not re.fullmatch(r"[^?(]*\w\?", text)):
            return self._formula(text)
        if found := re.fullmatch(r"(?i:not) ?\((.+)\)", text):
            if re.match(r"(?i:not) ?\(", found[1].strip()):
                raise BadValue(f"{quoted(text)} denies a denial: leave both out")
            return f"not({self._test(found[1].strip())})"
        items = [item for item in _items(text) if item]
        if len(items) > 1 and items[0].startswith("!=") and not items[1].startswith(("!=", "<", ">", "=")):
            raise BadValue(f"{quoted(text)} could deny its first value or all of them: write not(a, b)")
        return ", ".join(map(self._entry, items)) or self._formula(text)

    def _entry(self, text: str) -> str:
        if known := self._known(text):
            return known
        if found := _BOUND.fullmatch(text):
            return f"{found[1]} {self._term(found[2].strip())}"
        if not self._is_ordered and re.fullmatch(r"\d+(?:,\d+)+", text):
            return self._test(text.replace(",", ", "))
        if not self._is_ordered:
            if _WORDED_TEST.fullmatch(text) or text.endswith("*"):
                ways = 'not(a, b), starts_with(?, "a") or ? is unknown'
                raise BadValue(f"{quoted(text)} could be a value or a test: put it in quotes, or write {ways}")
            return self._term(text)
        if found := _RANGE.fullmatch(text) or _DASHED.fullmatch(text):
            opening, low, high, closing = (part for part in found.groups() if part is not None)
            ends = f"{self._term(low.strip())}..{self._term(high.strip())}"
            return f"{'(' if opening in ('(', ']') else '['}{ends}{')' if closing in (')', '[') else ']'}"
        if text.endswith("+"):
            return f">= {self._term(text[:-1].strip() or text)}"
        if self._attribute.kind.numeric and re.fullmatch(r"\d+(?:,[1-9]\d*)+", text):
            several = text.replace(",", ", ")
            if self._is_whole and not re.fullmatch(r"\d\d?\d?(?:,\d{3})+", text):
                return several
            if not re.fullmatch(r"\d+,\d\d?", text) or not (text.startswith("0,") or self._has_decimal_commas):
                one = text.replace(",", "" if re.search(r",\d{3}", text) else ".")
                raise BadValue(f"{quoted(text)} could be one number or several: write {one}, or {several}")
        return self._term(text)

    def _term(self, text: str) -> str:
        """One value, or else a formula."""
        if not text or _FORMULA.search(text):
            return self._formula(text)
        if known := self._known(text):
            return known
        try:
            return self._constant(text)
        except BadValue:
            is_sum = re.search(r"[*^+]| [-/] ", text) and "%" not in text
            names = not self._base.names.isdisjoint(t.words_of(text))
            if self._attribute.values or not (is_sum or names):
                raise
        return self._formula(text)

    def _formula(self, text: str) -> str:
        if found := re.search(r"(?<![\w.])\d+,\d+", re.sub(_QUOTED, '""', text)):
            ways = f"{found[0].replace(',', '.')}, or {found[0].replace(',', ', ')}"
            raise BadValue(f"in a formula, '{found[0]}' could be one number or two: write {ways}")
        return text

    def _constant(self, raw: object) -> str:
        if isinstance(raw, str) and "%" in raw and self._attribute.kind.numeric:
            value = read_value(self._declared, raw)  # Its range tells whether 85% is 85.
        else:
            (found,) = read_values(self._attribute, [raw], self._spelling)
            if isinstance(found, BadValue):
                raise found
            value = found
        if value is None:
            raise BadValue(f"{quoted(cell_text(raw))} is no value; for anything or nothing, write -")
        return t.quote(value) if isinstance(value, str) else write_value(value)


def plain_signs(text: str) -> str:
    return _SIGN.sub(lambda found: _SIGNS.get(found[0], found[0]), text)


def in_one_cell(text: str) -> str:
    """Refuses what would end a cell of the language early, or swallow the next."""
    text = " ".join(text.splitlines())
    for token in t.TOKEN.findall(text):
        if token[0] in "#|" or (token[0] in '"`' and not t.is_closed(token)):
            raise BadValue(f"{quoted(text)} has a stray {token[0]}; if it is text, put it all in double quotes")
    return text


def _family(attribute: m.Attribute) -> m.Kind:
    return Domain(attribute.kind).family


def _items(text: str) -> Iterator[str]:
    """What stands between the commas that are outside brackets, quotes and figures."""
    start = depth = 0
    for found in _SEPARATOR.finditer(text):
        depth += (found[0] in ("(", "[")) - (found[0] in (")", "]"))
        if found[1] and not depth:
            yield text[start : found.start()].strip()
            start = found.end()
    yield text[start:].strip()
