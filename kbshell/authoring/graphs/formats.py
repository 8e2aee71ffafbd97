"""A picture as Mermaid, DOT or SVG. A label is always plain text, whatever it holds."""

import re
import textwrap
from collections.abc import Callable

from kbshell.authoring.graphs.graph import Graph, Role
from kbshell.diagnostics import KBError, xml_printable

_LINE_WIDTH, _MOST_LINES = 36, 12
# Graphviz's layout time grows much faster than the graph.
_MOST_EDGES_LAID_OUT = 1500
# Mermaid's own limits, which a diagram cannot raise.
_MOST_MERMAID_EDGES, _LONGEST_MERMAID = 500, 50_000
_MEANINGFUL_TO_MERMAID = re.compile(
    r"""[^\w .,=!?()+/-]
    | (?<![^\W_])_ | _(?![^\W_]) | ^[-+= ] | (?<=\d)[.)](?![^ ]) | (?<=www)\.  # Markdown's emphasis, lists and links.
    | (?<=directio)n(?![^ ])  # `direction TB` is a statement, even within quotes.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FILLS: dict[Role, str] = {
    "input": "#e3f0fb", "derived": "#f2f2f2", "goal": "#d9f2dc", "rule": "#fff6d6", "test": "#e3f0fb",
    "unknown": "#fde3e0",
}  # fmt: skip
_SQUARE: tuple[Role, ...] = ("rule", "test")


def mermaid(graph: Graph) -> str:
    def quoted(label: str) -> str:
        escaped = (_MEANINGFUL_TO_MERMAID.sub(lambda found: f"#{ord(found[0])};", line) for line in _lines(label))
        # With a <br> in the label, Mermaid would undo the escapes before it reads the Markdown.
        return '"' + "\n".join(escaped) + '"'

    _check_size(len(graph.edges), "arrows", _MOST_MERMAID_EDGES, "Mermaid", "SVG or DOT")
    lines = [f"flowchart {graph.direction}"]
    for place, (label, role) in enumerate(graph.nodes):
        opening, closing = "[]" if role in _SQUARE else "()"
        lines.append(f"    n{place}{opening}{quoted(label)}{closing}:::{role}")
    lines += [f"    n{start} -->{f'|{quoted(label)}|' if label else ''} n{end}" for start, end, label in graph.edges]
    roles = dict.fromkeys(node.role for node in graph.nodes)
    lines += [f"    classDef {role} fill:{_FILLS[role]},stroke:#666,color:#000" for role in roles]
    text = "\n".join(lines) + "\n"
    _check_size(len(text.encode("utf-16-le")) // 2, "characters", _LONGEST_MERMAID, "Mermaid", "SVG or DOT")
    return text


def dot(graph: Graph) -> str:
    def quoted(label: str) -> str:
        escaped = (re.sub(r'["\\]', r"\\\g<0>", line).replace("&", "&amp;") for line in _lines(label))
        return '"' + "\\n".join(escaped) + '"'

    lines = [
        f"digraph kbshell {{\n    rankdir={graph.direction}",
        '    node [shape=box, fontname="sans-serif", fontsize=11, color="#666666", margin="0.15,0.06"]',
        '    edge [fontname="sans-serif", fontsize=10, color="#666666"]',
    ]
    for place, (label, role) in enumerate(graph.nodes):
        style = "filled" if role in _SQUARE else "filled,rounded"
        lines.append(f'    n{place} [label={quoted(label)}, style="{style}", fillcolor="{_FILLS[role]}"]')
    lines += [
        f"    n{start} -> n{end}{f' [label={quoted(label)}]' if label else ''}" for start, end, label in graph.edges
    ]
    return "\n".join(lines) + "\n}\n"


def svg(graph: Graph) -> str:
    _check_size(len(graph.edges), "arrows", _MOST_EDGES_LAID_OUT, "SVG", "DOT")
    from pygraphviz import AGraph

    drawn: bytes = AGraph(string=dot(graph)).draw(format="svg", prog="dot")
    return drawn.decode("utf-8")


def markdown(graph: Graph) -> str:
    return f"```mermaid\n{mermaid(graph)}```\n"


BY_SUFFIX: dict[str, Callable[[Graph], str]] = {
    ".mmd": mermaid, ".mermaid": mermaid, ".md": markdown, ".dot": dot, ".gv": dot, ".svg": svg,
}  # fmt: skip


def _check_size(size: int, unit: str, limit: int, form: str, others: str) -> None:
    if size > limit:
        raise KBError(
            f"the picture has {size:,} {unit}, and the limit for {form} is {limit:,}; "
            f"narrow it with --of, or write {others} with -o"
        )


def _lines(label: str) -> list[str]:
    return [
        wrapped
        for line in xml_printable(label).split("\n")
        for wrapped in textwrap.wrap(line, _LINE_WIDTH, max_lines=_MOST_LINES, break_on_hyphens=False) or [" "]
    ]
