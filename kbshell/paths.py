"""Lists of things by name: what contains what, and the paths that lead to one cell."""

import re
from collections.abc import Mapping

CASE = ""
MOST_THINGS = 1_000_000
DEEPEST_LIST = 8

_INDEX = re.compile(r"\[([^\[\]]+)\]\.")
# The second thing of a pair has its name in the place of a number: `other.age` is held as `people[?other].age`.
_SECOND = re.compile(r"(.*)\[\?([^\[\]]+)\]\.")


class Lists(dict[str, str]):
    """The name of each list's item, by the name of the list. An *owner* is a list, or else the `CASE`."""

    def __init__(self, items: Mapping[str, str]) -> None:
        super().__init__(items)
        self.of_item = {item: name for name, item in reversed(self.items())}

    def add(self, name: str, item: str) -> None:
        self[name], self.of_item[item] = item, name

    def owner(self, name: str) -> str:
        """Of an attribute or a list."""
        return self.of_item.get(name.partition(".")[0], CASE)

    def chain(self, owner: str) -> tuple[str, ...]:
        """The lists that lead from the case to this one, and itself. It is cut short just past the limit."""
        found: list[str] = []
        while owner and len(found) <= DEEPEST_LIST:
            found.append(owner)
            owner = self.owner(owner)
        return tuple(reversed(found))

    def local(self, name: str) -> str:
        """The name within its own thing."""
        return name.partition(".")[2] if self.owner(name) else name

    def prefix(self, owner: str) -> str:
        """What the names of an owner's attributes begin with."""
        return f"{self[owner]}." if owner else ""

    def steps(self, path: str) -> tuple[list[tuple[str, str]], str]:
        """Each list on a path with what stands in its brackets, and the declared name of the cell at its end.

        Anything that is no path has no steps, and is its own name.
        """
        *parts, last = _INDEX.split(path)
        steps, prefix = [], ""
        for local, index in zip(parts[::2], parts[1::2], strict=True):
            if (name := prefix + local) not in self:
                return [], path
            steps.append((name, index))
            prefix = self.prefix(name)
        return steps, prefix + last

    def declared(self, path: str) -> str:
        return self.steps(path)[1]

    def example(self, name: str) -> str:
        """The path to the first thing's cell."""
        return "[1].".join(map(self.local, (*self.chain(self.owner(name)), name)))


def of_second(listed: str, second: str, local: str) -> str:
    return f"{listed}[?{second}].{local}"


def second_in(name: str) -> tuple[str, str] | None:
    """The name that `for` gave to a thing, and that of its attribute, if this is one."""
    return (found[2], name[found.end() :]) if "[?" in name and (found := _SECOND.match(name)) else None
