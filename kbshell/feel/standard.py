"""FEEL as DMN spells it. Its names are put in backticks, so that no spelling meant for a sheet can apply."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kbshell.feel import builtins
from kbshell.feel.parsing import DEEPEST, LONGEST, Start, parsed
from kbshell.feel.trees import Node
from kbshell.values import BadValue
from kbshell.values.cells import quoted
from kbshell.values.names import tidy

KEYWORDS = frozenset((
    "and", "or", "in", "between", "if", "then", "else", "for", "some", "every", "return", "satisfies", "instance",
    "function", "true", "false", "null",
))  # fmt: skip

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|(?P<string>"(?:[^"\\]|\\.)*"|'[^'"\\]*')|(?P<name>`[^`]+`)
    |(?P<sign>\.\.|\*\*|[<>!]=|[-+*/<>()\[\]{},:@?]|=(?!=))|(?P<number>(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<dot>\.)|(?P<word>(?:[^\W\d]|[^\x00-\xbf\s“”])(?:[\w'’?]|[^\x00-\xbf\s“”])*)|(?P<other>\S)""",
    re.S | re.X,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|U(0[0-9a-fA-F]{5}|10[0-9a-fA-F]{4})|(.))", re.S)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
_FUNCTIONS = sorted((name.split() for name in builtins.NAMES if " and " in name), key=len, reverse=True)

_Token = re.Match[str]


class Vocabulary:
    """The names of a model. Only they can show that `Pre-bureau risk` is one name, and no subtraction."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(map(tidy, names)) - KEYWORDS - {""}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        self._trees: dict[tuple[str, Start], Node] = {}
        for name in self._names:
            first, *others = _TOKEN.finditer(name)
            if others and any(map(str.isalpha, name)):
                self._lengths[first[0]].add(1 + len(others))

    def tree(self, text: str, start: Start = "value") -> Node:
        """Raises `BadValue`."""
        if (text, start) not in self._trees:
            if len(text) > LONGEST:
                raise BadValue(f"this expression is longer than the limit of {LONGEST:,} characters")
            if re.match(r"\s*[$#]\{", text):
                raise BadValue(f"{quoted(text)} is JUEL, and only FEEL can be read")
            tokens = [
                each for each in _TOKEN.finditer(unicodedata.normalize("NFC", text)) if each.lastgroup != "comment"
            ]
            if (tree := parsed("".join(self._marked(tokens)).strip(), start)) is None:
                raise BadValue(f"{quoted(tidy(text))} is not FEEL that can be read, or is over {DEEPEST} levels deep")
            self._trees[text, start] = tree
        return self._trees[text, start]

    def _marked(self, tokens: list[_Token]) -> Iterator[str]:
        at = 0
        while at < len(tokens):
            token, count = tokens[at], self._name_length(tokens, at)
            if count:
                name = tidy(token.string[token.start() : tokens[at + count - 1].end()]).strip("`")
                if name.lower() in ("true", "false", "null") and name not in self._names:
                    raise BadValue(f"FEEL writes {name} in small letters")
                is_call = _texts(tokens, at + count, 1) == ["("]
                count += is_call
                yield f"`{name}`{'(' * is_call} "
            elif _texts(tokens, at, 2) == ["instance", "of"]:
                count = 2
                yield "instance of "
            elif token.lastgroup == "other":
                raise BadValue(f"{quoted(tidy(token.string))} is not FEEL, which has no {token[0]} here")
            elif token.lastgroup == "string":
                yield _string(token[0])
            else:
                yield token[0] + " " * (token.lastgroup != "dot")
            at += count or 1

    def _name_length(self, tokens: list[_Token], at: int) -> int:
        """In tokens: of the longest name that starts here, known or not."""
        first, run = tokens[at], 0
        if first.lastgroup == "name":
            return 1
        for words in _FUNCTIONS:
            if _texts(tokens, at, len(words) + 1) == [*words, "("]:
                return len(words)
        for token in map(tokens.__getitem__, range(at, len(tokens))):
            if token[0] in KEYWORDS or token.lastgroup not in (("word", "number") if run else ("word",)):
                break
            run += 1
        lengths = (count for count in self._lengths.get(first[0], ()) if run < count <= len(tokens) - at)
        spans = ((count, first.string[first.start() : tokens[at + count - 1].end()]) for count in lengths)
        return max((count for count, text in spans if tidy(text) in self._names), default=run)


def _texts(tokens: list[_Token], at: int, count: int) -> list[str]:
    return [token[0] for token in tokens[at : at + count]]


def _string(written: str) -> str:
    """With only the escapes that the grammar knows."""

    def unescaped(found: re.Match[str]) -> str:
        return _ESCAPED.get(found[3], found[0]) if found[3] else chr(int(found[1] or found[2], 16))

    try:
        text = _ESCAPE.sub(unescaped, written[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise BadValue(f"{quoted(written)} holds half of a character") from None
    return '"' + re.sub(r'["\\]', r"\\\g<0>", unicodedata.normalize("NFC", text)) + '" '
