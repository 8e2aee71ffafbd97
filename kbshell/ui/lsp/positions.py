"""Places to and from the protocol's positions, which count from 0 and, unless agreed otherwise, in UTF-16 units."""

from lsprotocol import types
from pygls.workspace import PositionCodec

from kbshell.diagnostics import Place
from kbshell.language.source import plain_text


class Lines:
    """The lines of one text."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._lines = plain_text(text).split("\n")
        self._codec = codec
        self._mark = codec.client_num_units("\ufeff") if text.startswith("\ufeff") else 0

    def range(self, place: Place) -> types.Range:
        line, start = place.line - 1, place.column - 1
        return types.Range(self.position(line, start), self.position(line, start + place.length))

    def position(self, line: int, letters: int) -> types.Position:
        units = self._codec.client_num_units(self._lines[line][:letters])
        return types.Position(line, units + (self._mark if line == 0 else 0))

    def whole(self) -> types.Range:
        return types.Range(types.Position(0, 0), self.position(len(self._lines) - 1, len(self._lines[-1])))

    def locate(self, position: types.Position) -> tuple[int, int]:
        """The line of a position, and the number of letters before it in that line."""
        line = min(position.line, len(self._lines) - 1)
        units = position.character - (self._mark if line == 0 else 0)
        for letters, letter in enumerate(self._lines[line]):
            if units <= 0:
                return line, letters
            units -= self._codec.client_num_units(letter)
        return line, len(self._lines[line])

    def text_before(self, line: int, letters: int) -> str:
        return "\n".join([*self._lines[:line], self._lines[line][:letters]])
