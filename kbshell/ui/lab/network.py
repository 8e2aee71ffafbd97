"""A small network's weights as it learns, in columns and as a picture."""

from collections.abc import Iterator

from kbshell.authoring.graphs.graph import Graph, Role
from kbshell.diagnostics import counted, display_width
from kbshell.learners.backpropagation import Snapshot

_CELL = len("-10.00 (-10.00)")


def weight_lines(now: Snapshot, before: Snapshot | None, rows: int) -> Iterator[str]:
    """Each weight has beside it its change since the snapshot before."""
    yield f"After {counted(now.rounds, 'round')}: loss {now.loss:.3f}, right on {now.right} of {counted(rows, 'row')}"
    margin = max(display_width(name) for layer in now.layers for name in (*layer.sources, "bias"))

    def line(name: str, cells: list[str], widths: list[int]) -> str:
        padded = (cell + " " * (width - display_width(cell)) for cell, width in zip(cells, widths, strict=True))
        return f"  {name}{' ' * (margin - display_width(name))}  {' '.join(padded)}".rstrip()

    for depth, layer in enumerate(now.layers):
        headings = [f"to {unit}" for unit in layer.units]
        widths = [max(_CELL, display_width(heading)) for heading in headings]
        yield line("", headings, widths)
        for row, source in enumerate((*layer.sources, "bias")):
            cells = [f"{weight:+z.2f}" for weight in layer.weights[row]]
            if before:
                changes = layer.weights[row] - before.layers[depth].weights[row]
                cells = [f"{cell} ({change:+z.2f})" for cell, change in zip(cells, changes, strict=True)]
            yield line(source, cells, widths)


def network_graph(snapshot: Snapshot) -> Graph:
    graph = Graph("LR")
    for depth, layer in enumerate(snapshot.layers):
        role: Role = "goal" if depth == len(snapshot.layers) - 1 else "derived"
        for column, unit in enumerate(layer.units):
            end = graph.node((depth + 1, unit), f"{unit}\nbias {layer.weights[-1, column]:+z.2f}", role)
            for row, source in enumerate(layer.sources):
                graph.link(graph.node((depth, source), source, "input"), end, f"{layer.weights[row, column]:+z.2f}")
    return graph
