"""The names that attributes and functions take in an exported model."""

import re
import unicodedata
from collections.abc import Iterable

from kbshell.feel.standard import KEYWORDS
from kbshell.sheets.importing.names import unused

_RESERVED = KEYWORDS | {"not", "item", "external"}


class Names:
    """A name stays as it is, if FEEL allows it and no function that the model calls has it."""

    def __init__(self, wanted: Iterable[str], functions: Iterable[str]) -> None:
        self._taken = set(functions)
        self._lawful = {name for name in wanted if lawful(name) == name} - self._taken

    def take(self, name: str) -> str:
        found = lawful(name)
        while found in self._taken or (found != name and found in self._lawful):
            found = unused(f"{found}_", self._taken)
        self._taken.add(found)
        return found


def lawful(name: str) -> str:
    kept = "".join(it if unicodedata.category(it)[0] in "LM" or it in "0123456789_-/'" else " " for it in name)
    kept = re.sub(r"(?<!\w)[-/']+|[-/']+(?!\w)", " ", kept)
    words = re.split(r"[-/' ]+", kept.strip())
    if _RESERVED.intersection(words):
        kept = "_".join(words) + "_" * (len(words) == 1)
    kept = " ".join(kept.split())
    return kept if kept[:1].isalpha() or kept[:1] == "_" else f"_{kept}"


def structures(names: Iterable[str], others: Iterable[str]) -> set[str]:
    """The first parts of those dotted names that can be components, since nothing else has a name like theirs."""
    names = set(names)
    barred = {name.partition(".")[0] for name in others}
    for name in names:
        parts = name.split(".")
        prefixes = (".".join(parts[:count]) for count in range(1, len(parts)))
        if not parts[1:] or names.intersection(prefixes) or any(lawful(part) != part for part in parts):
            barred.add(parts[0])
    return {name.partition(".")[0] for name in names} - barred
