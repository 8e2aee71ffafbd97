"""How soon the language server answers in a large file, as an editor sees it: wall time over a real pipe."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import print_table, timed
from benchmarks.workloads import DENSITIES, layered
from tests.ui.lsp.editor import Editor

SIZES = (1_000, 10_000)
REPEATS = 7


def milliseconds(job: Callable[[int], bool], repeats: int = REPEATS) -> float:
    """The median over the repeats. The job is given the repeat's number, and says whether its answer was right."""
    times = []
    for number in range(repeats):
        seconds, right = timed(lambda number=number: job(number), clock=time.perf_counter)
        assert right
        times.append(seconds * 1000)
    return statistics.median(times)


def measure(rules: int, folder: Path) -> dict[str, float]:
    text = layered(rules, DENSITIES["sparse"]).text("plain")
    path = folder / "layered.kb"
    middle = text.index("    if ", len(text) // 2) + len("    if ")
    editor = Editor(folder)

    def errors(changed: str) -> int:
        return sum(found.severity == 1 for found in editor.change(path, changed))

    def inserting(words: str) -> str:
        return text[:middle] + words + text[middle:]

    figures = {
        "Open the file": milliseconds(lambda _: all(found.severity != 1 for found in editor.open(path, text)), 1),
        "Edit a rule": milliseconds(lambda n: errors(inserting(f"n0 > {n} and ")) == 0),
        "Edit a rule, leaving a syntax error": milliseconds(lambda n: errors(inserting(f"(n0 > {n} and ")) == 1),
        "Edit a rule, misspelling a name": milliseconds(lambda n: errors(inserting(f"d1_{n}x and ")) == 1),
        "Add a line at the top": milliseconds(lambda n: errors("\n" * (n + 1) + text) == 0),
        "Edit a declaration": milliseconds(lambda n: errors(f"attribute new{n}: text\n{text}") == 0),
    }
    errors(inserting("s0 = red and "))
    cursor = text[middle - 200 : middle] + "s0"
    figures["Complete a value"] = milliseconds(lambda _: len(editor.completions(path, f"{cursor} = ")) == 4)
    figures["Go to a definition"] = milliseconds(lambda _: editor.definition(path, cursor) is not None)
    figures["Find references"] = milliseconds(lambda _: len(editor.references(path, cursor)) > 2)
    editor.quit()
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(rules, Path(folder)) for rules in SIZES]
    print_table(
        "Milliseconds until the editor has its answer",
        ["Action", *(f"{rules:,} rules" for rules in SIZES)],
        ([action, *(column[action] for column in columns)] for action in columns[0]),
    )


if __name__ == "__main__":
    main()
