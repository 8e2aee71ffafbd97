"""Cases in a file of JSON: one object, an array of them, or one on each line. Only a batch is held at a time."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TextIO

from kbshell.diagnostics import KBError
from kbshell.files import file_encoding
from kbshell.sheets.cells import refusal
from kbshell.sheets.formats import Format, Source

Shape = Literal["object", "array", "lines"]
SUFFIXES = (".json", ".jsonl", ".ndjson")

_LONGEST_CASE = 128_000_000
_TOO_LONG = f"a case in JSON may take at most {_LONGEST_CASE // 1000**2} MB"
_MOST_KEYS = 5_000
_TEXT_A_BATCH, _CELLS_A_BATCH = 4_000_000, 400_000
_START = re.compile(rb'\s*(?:(?:\[\s*)?\{\s*["}]|\[\s*\]\s*$)')
_SPACE = re.compile(r"[ \t\n\r]*")


class Batch(NamedTuple):
    """`records` go by the number of their line, or else of their case. One that is `broken` is empty."""

    records: dict[int, dict[str, Any]]
    broken: dict[int, list[str]]
    keys: dict[str, Any]
    share_read: float


def shape_of(source: Source) -> Shape | None:
    """None for a file that is not JSON."""
    with source.path.open("rb") as file:
        # Without its byte order mark and its zeros, the punctuation of any encoding is ASCII.
        start = file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    name = source.name.lower()
    if source.format is not Format.TEXT or not start or not (name.endswith(SUFFIXES) or _START.match(start)):
        return None
    if start.startswith(b"["):
        return "array"
    if name.endswith(SUFFIXES[1:]):
        return "lines"
    first, newline, rest = start.partition(b"\n")
    is_whole_line = first.rstrip().endswith(b"}") or not newline
    return "lines" if is_whole_line and (rest.strip() or not name.endswith(".json")) else "object"


def only_case(source: Source) -> dict[str, Any] | None:
    """None if there are several, or none."""
    batches = read_batches(source)
    batch = next(batches)
    for number, (reason,) in batch.broken.items():
        raise refusal(source.name, reason, None, f"{unit_of(shape_of(source))} {number}")
    return next(iter(batch.records.values())) if len(batch.records) == 1 and not next(batches, None) else None


def unit_of(shape: Shape | None) -> str:
    return "row" if shape is None else "line" if shape == "lines" else "case"


def read_batches(source: Source, *, whole: bool = False) -> Iterator[Batch]:
    """At least one."""
    shape, size, batch, held, done = shape_of(source), source.path.stat().st_size, Batch({}, {}, {}, 1), 0, 0
    with source.path.open(encoding=file_encoding(source.path), errors="replace") as file:
        values = _lines(source, file) if shape == "lines" else _Stream(source, file).values(shape == "array")
        for number, value, length in values:
            if not whole and (held > _TEXT_A_BATCH or len(batch.records) * len(batch.keys) > _CELLS_A_BATCH):
                yield batch._replace(share_read=(done := done + held) / size)
                batch, held = Batch({}, {}, {}, 1), 0
            if not isinstance(value, dict):
                batch.broken[number] = [_reason(value) if isinstance(value, ValueError) else "a case must be an object"]
                value = {}
            batch.records[number] = value
            batch.keys.update(value)
            check_keys(source, len(batch.keys))
            held += length
    yield batch


def check_keys(source: Source, count: int) -> None:
    if count > _MOST_KEYS:
        raise refusal(source.name, f"the cases may have at most {_MOST_KEYS:,} different keys; give lists as arrays")


def _lines(source: Source, file: TextIO) -> Iterator[tuple[int, object, int]]:
    from kbshell.values.json_text import decode

    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_CASE), ""), 1):
        if len(line) == _LONGEST_CASE:
            raise refusal(source.name, _TOO_LONG, None, f"line {number}")
        if line.isspace():
            continue
        try:
            value, end = decode(line)
            value = ValueError("there is more after the case") if line[end:].strip() else value
        except ValueError as error:
            value = error
        yield number, value, len(line)


def _reason(error: ValueError) -> str:
    if message := getattr(error, "msg", None):
        return f"this is not JSON: {re.sub(r'( starting)? at$| %r', '', message[0].lower() + message[1:])}"
    return str(error).partition("; use sys.")[0]


class _Stream:
    """Values one after another, from as little of the text as will do."""

    def __init__(self, source: Source, file: TextIO) -> None:
        self._source, self._file = source, file
        self._text, self._at, self._lines_before = "", 0, 0

    def values(self, in_array: bool) -> Iterator[tuple[int, object, int]]:
        number = 0
        if in_array:
            self._pass("[")
        while self._next() != "]" * in_array:
            if in_array and number:
                self._pass(",")
            yield (number := number + 1), *self._value()
        if in_array:
            self._pass("]")
        if self._next():
            raise self._refusal("there is more after the array", self._at)

    def _value(self) -> tuple[object, int]:
        from kbshell.values.json_text import decode

        while True:
            try:
                value, end = decode(self._text, self._at)
            except ValueError as error:
                at = getattr(error, "pos", self._at)
                is_cut = at + 100 > len(self._text) or str(error).startswith("Unterminated")
                if not (is_cut and self._read_on()):
                    raise self._refusal(_reason(error), at) from None
            else:
                length, self._at = end - self._at, end
                return value, length

    def _next(self) -> str:
        """The next mark, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _pass(self, mark: str) -> None:
        if self._next() != mark:
            raise self._refusal("this is not JSON: expecting ',' or ']'", self._at)
        self._at += 1

    def _read_on(self) -> bool:
        if (rest := len(self._text) - self._at) >= _LONGEST_CASE:
            raise self._refusal(_TOO_LONG, self._at)
        if more := self._file.read(min(max(_TEXT_A_BATCH, 7 * rest), _LONGEST_CASE - rest)):
            self._lines_before += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _refusal(self, reason: str, at: int) -> KBError:
        line = self._lines_before + self._text.count("\n", 0, at) + 1
        return refusal(self._source.name, reason, None, f"line {line}")
