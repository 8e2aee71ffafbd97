"""A tree's working, node by node, as it is shown in class."""

from collections.abc import Iterator

import numpy as np

from kbshell.diagnostics import counted
from kbshell.learners.dataset import MISSING, Dataset, Indices, threshold_between
from kbshell.learners.methods import Reporter
from kbshell.learners.rules import Test
from kbshell.learners.trees.growth import LEAF, Criterion, Level, Scores, branch_codes, score
from kbshell.learners.trees.paths import branch_test, children_of, codes_of, extended
from kbshell.learners.trees.pruning import expected_errors
from kbshell.learners.trees.splits import Frontier, Splitter
from kbshell.learners.wording import show_tests
from kbshell.values import show_value


def trace_growth(levels: list[Level], data: Dataset, criterion: Criterion, reporter: Reporter) -> None:
    for depth, node, tests, rows in _nodes(levels, data):
        level = levels[depth]
        heading = f"{_where(tests, data)}: {_classes(data.class_counts(rows), data)}"
        if level.columns[node] == LEAF:
            reporter.step(heading, f"  Conclude {data.target.name} = {data.classes[level.labels[node]]}.")
        else:
            chosen = data.features[level.columns[node]].title
            reporter.step(heading, *_comparison(data.subset(rows), criterion), f"  Split on {chosen}.")


def trace_pruning(grown: list[Level], pruned: list[Level], data: Dataset, reporter: Reporter) -> None:
    expected = [expected_errors(level) for level in grown]
    for depth, node, tests, _ in _nodes(pruned, data):
        if pruned[depth].columns[node] != grown[depth].columns[node]:
            reporter.step(
                f"Prune. {_where(tests, data)}: a leaf can be expected to make {expected[depth][node]:.2f} errors, "
                f"and the split on {data.features[grown[depth].columns[node]].title} to do no better."
            )


def _where(tests: tuple[Test, ...], data: Dataset) -> str:
    return f"Rows where {show_tests(tests, data)}" if tests else "All rows"


def _nodes(levels: list[Level], data: Dataset) -> Iterator[tuple[int, int, tuple[Test, ...], Indices]]:
    """Depth first: each node's depth, place, path and rows."""
    pending: list[tuple[int, int, tuple[Test, ...], Indices]] = [(0, 0, (), np.arange(len(data)))]
    while pending:
        depth, node, tests, rows = pending.pop()
        yield depth, node, tests, rows
        level = levels[depth]
        if level.columns[node] != LEAF:
            codes = branch_codes(data, level.columns[node], rows, level.below[node])
            for code, child in reversed(children_of(levels, depth, node)):
                path = extended(tests, branch_test(level, node, code, data), data) or ()
                pending.append((depth + 1, child, path, rows[np.isin(codes, codes_of(level, node, code))]))


def _comparison(data: Dataset, criterion: Criterion) -> Iterator[str]:
    rows = np.arange(len(data))
    scores = score(Splitter(data), Frontier(rows, 0 * rows, data.labels, np.array([len(data)])), data, criterion)
    entropy = scores.entropy[0]
    yield f"  Shares of ({', '.join(data.classes)})" if criterion.unit_vectors else f"  Entropy {entropy:.3f} bits"
    for column in np.flatnonzero(scores.allowed[:, 0]).tolist():
        feature, gain = data.features[column], max(scores.gain[column, 0], 0.0)
        title = f"{feature.title} at {_cut(data, column, scores)}" if feature.numeric else feature.title
        if criterion.cautious:
            charged = " after the price of trying cuts" if feature.numeric else ""
            figures = f"gain {gain:.3f}{charged}, gain ratio {max(scores.ratio[column, 0], 0.0):.3f}"
        else:
            figures = f"entropy left {max(entropy - gain, 0.0):.3f}, gain {gain:.3f}"
        if criterion.unit_vectors:
            units, held = int(scores.units[column, 0]), int(scores.unit_rows[column, 0])
            found = f"{counted(units, 'unit vector')} holding {counted(held, 'row')}" if units else "no unit vector"
            figures = f"{found}; {figures}"
        yield f"  {title}: {figures}"
        codes = branch_codes(data, column, rows, scores.below[column, 0])
        for code in np.unique(codes).tolist():
            name = "unknown" if code == MISSING else (("up to", "above") if feature.numeric else feature.values)[code]
            counts = data.class_counts(codes == code)
            yield f"    {name}{f' {_vector(counts)}' if criterion.unit_vectors else f': {_term(counts, data)}'}"


def _vector(counts: Indices) -> str:
    size = counts.sum()
    return f"({', '.join('0' if not n else '1' if n == size else f'{n}/{size}' for n in counts)})"


def _term(counts: Indices, data: Dataset) -> str:
    """What one branch adds to the entropy left."""
    size, total = counts.sum(), data.class_counts().sum()
    shares = counts[counts > 0] / size
    entropy = float(shares @ np.log2(1 / shares))
    return f"{_classes(counts, data)}; {size}/{total} × {entropy:.3f} = {size / total * entropy:.3f}"


def _classes(counts: Indices, data: Dataset) -> str:
    return ", ".join(f"{count} {name}" for name, count in zip(data.classes, counts, strict=True) if count)


def _cut(data: Dataset, column: int, scores: Scores) -> str:
    below, above = scores.below[column, 0], scores.above[column, 0]
    if np.isinf(below):
        return "any known value"
    return show_value(data.features[column].scalar(threshold_between(below, above)))
