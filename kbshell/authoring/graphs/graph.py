"""A picture as plain data."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Role = Literal["input", "derived", "goal", "rule", "test", "unknown"]


class Node(NamedTuple):
    label: str
    role: Role


class Edge(NamedTuple):
    start: int
    end: int
    label: str = ""


@dataclass
class Graph:
    """Nodes are known by their place in `nodes`, so that no user's text is ever an identifier."""

    direction: Literal["LR", "TB"]
    nodes: list[Node] = field(default_factory=list)
    edges: dict[Edge, None] = field(default_factory=dict)
    _places: dict[Hashable, int] = field(default_factory=dict)

    def node(self, key: Hashable, label: str, role: Role) -> int:
        """The node with this key, which is added if it is new."""
        if key not in self._places:
            self._places[key] = len(self.nodes)
            self.nodes.append(Node(label, role))
        return self._places[key]

    def link(self, start: int, end: int, label: str = "") -> None:
        self.edges[Edge(start, end, label)] = None
