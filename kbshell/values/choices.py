"""Reading yes and no, one of an attribute's values, or several of them."""

import re
from functools import cached_property, lru_cache

from kbshell.model import Attribute, Kind
from kbshell.values.cells import BadValue, plain, quoted
from kbshell.values.names import fold, fold_name, unique
from kbshell.values.showing import cell_text
from kbshell.values.spoken import Shown
from kbshell.words import Joined, Message

YES_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("1", "0"), ("да", "нет"), ("có", "không"), ("истина", "ложь"))

_TRUTH = {word: word == pair[0] for pair in (*YES_NO, ("1.0", "0.0")) for word in pair}
_DECIMAL = re.compile(r"-?(?:0|[1-9]\d*)(?:[.,]\d+)?")
_PADDED = re.compile(r"-?\d+(?:[.,]\d+)?")
_MEMBER = re.compile(r'\s*(?:"((?:[^"]|"")*)"\s*(?=[,;|\n]|$)|([^,;|\n]+))')
# A collection as Python or numpy prints it, which is what Dask and `to_csv` make of one in a cell.
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"[^"\\\n]*'[^"\\\n]*+\""""
_PRINTED = re.compile(
    rf"(?:frozen)?set\(\)|(?:frozenset\()?[\[({{](?P<members>(?:(?:np\.str_\()?(?:{_STRING})\)?(?:,?\s+|,|(?=[\])}}])))+)[\])}}]\)?"
)
_MOST_LISTED = 30


def truth_of(raw: object) -> bool | None:
    """The truth that a plain cell spells, if it spells one."""
    if isinstance(raw, str):
        return _TRUTH.get(fold(raw))
    return bool(raw) if isinstance(raw, int | float) and raw in (0, 1) else None


class Choices:
    """The values of one attribute, indexed by all the ways to write them."""

    def __init__(self, values: tuple[str, ...], labels: tuple[tuple[str, str], ...]) -> None:
        self._values = values
        self._labels = labels
        self._is_plain = not any(value.startswith("'") for value in values)
        self._exact = unique((label, value) for value, label in labels) | {value: value for value in values}

    def one(self, raw: object) -> str:
        value = self._find(raw)
        if value is None:
            raise BadValue(Message("{text} is not one of {values}", text=quoted(raw), values=self._listed))
        return value

    def many(self, raw: object) -> frozenset[str]:
        if isinstance(raw, list | tuple | set | frozenset):
            return frozenset(self.one(plain(member)) for member in raw)
        if not isinstance(raw, str) or self._find(raw) is not None:
            return frozenset([self.one(raw)])
        text = raw.strip()
        if fold(text) == "none":
            return frozenset()
        if self._is_plain and (printed := _PRINTED.fullmatch(text)):
            return frozenset(self.one(_unquoted(member)) for member in re.findall(_STRING, printed["members"] or ""))
        if text[:1] + text[-1:] in ("()", "[]", "{}"):
            text = text[1:-1]
        members = (bare.strip() or within.replace('""', '"') for within, bare in _MEMBER.findall(text))
        return frozenset(self.one(member) for member in members if member)

    def _find(self, raw: object) -> str | None:
        text = cell_text(raw)
        for spelling in (text, text.strip()):
            if spelling in self._exact:
                return self._exact[spelling]
        if (value := self._folded.get(fold(text))) is not None:
            return value
        if isinstance(raw, bool):
            return self._by_truth.get(raw) if len(self._by_truth) == 2 else None
        if not _DECIMAL.fullmatch(text.strip()):
            return None
        # A spreadsheet turns the code 007 into the number 7, but the text 7 is another code.
        value = self._by_number.get(_as_number(text))
        return value if value is not None and (not isinstance(raw, str) or _DECIMAL.fullmatch(value)) else None

    @cached_property
    def _listed(self) -> str:
        attribute, more = Attribute("", Kind.CHOICE, labels=self._labels), len(self._values) - _MOST_LISTED
        listed = Joined(", ", (Shown(value, attribute, english=value) for value in self._values[:_MOST_LISTED]))
        return Message("{values} and {count} more", values=listed, count=more) if more > 0 else listed

    @cached_property
    def _folded(self) -> dict[str, str]:
        by_label = unique((fold(label), value) for value, label in self._labels)
        as_shown = unique((fold_name(value), value) for value in self._values)
        return as_shown | by_label | unique((fold(value), value) for value in self._values)

    @cached_property
    def _by_truth(self) -> dict[bool | None, str]:
        return unique((truth_of(value), value) for value in self._values if truth_of(value) is not None)

    @cached_property
    def _by_number(self) -> dict[str, str]:
        return unique((_as_number(value), value) for value in self._values if _PADDED.fullmatch(value))


choices_of = lru_cache(maxsize=1024)(Choices)


def _unquoted(literal: str) -> str:
    return literal[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def _as_number(text: str) -> str:
    whole, _, fraction = text.strip().replace(",", ".").partition(".")
    return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"
