"""Every command as a whole process, start-up included: on a small base, on a large one, and on ten times that."""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

import kbshell
from benchmarks import workloads
from benchmarks.measure import children_seconds, print_table, timed

ROWS_A_RULE = 10
ANSWERS = "?\n" * 40


def prepare(folder: Path, rules: int) -> dict[str, list[str]]:
    """Writes a base with one test, and a table of its cases with their answers; gives each command's arguments."""
    base = workloads.layered(rules, workloads.DENSITIES["dense"])
    cases, goal = workloads.cases(rules * ROWS_A_RULE), base.goals[0]
    pairs = [f"{name}={value}" for name, value in cases.iloc[0].items()]
    kb = kbshell.parse(f'{base.text("defaults")}test "one"\n    given {", ".join(pairs)}\n    expect {goal} is known\n')
    (folder / "base.kb").write_text(kbshell.KnowledgeBase(kb.model).text)
    cases.assign(**{goal: kb.run_table(cases)[goal], "label": cases["s0"] == cases["s1"]}).to_csv(
        folder / "cases.csv", index=False
    )
    return {
        "`run --set`": ["run", "base.kb", "--set", *pairs],
        "`run --set --explain`": ["run", "base.kb", "--explain", "--set", *pairs],
        "`consult`, piped": ["consult", "base.kb"],
        "`check`": ["check", "base.kb"],
        "`test`": ["test", "base.kb"],
        "`fmt --check`": ["fmt", "--check", "base.kb"],
        "`graph`": ["graph", "base.kb", "-o", "base.dot"],
        "`export`": ["export", "base.kb", "-o", "base.xlsx", "--force"],
        "`import`": ["import", "base.xlsx"],
        "`score`": ["score", "base.kb", "cases.csv"],
        "`learn`": ["learn", "cases.csv", "--target", "label", "--drop", goal, "--folds", "0"],
    }


def seconds(arguments: list[str], folder: Path, repeats: int) -> float:
    def run():
        command = [sys.executable, "-m", "kbshell", *arguments]
        outcome = subprocess.run(command, cwd=folder, input=ANSWERS, capture_output=True, text=True)
        assert outcome.returncode < 2 and "Traceback" not in outcome.stderr, outcome.stderr

    return timed(run, repeats, children_seconds)[0]


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 1000, 10_000), help="Rules in the base.")
def main(sizes):
    times: dict[str, list[float]] = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            for label, arguments in prepare(Path(name), size).items():
                times.setdefault(label, []).append(seconds(arguments, Path(name), 2 if size < 10_000 else 1))
    headings = ["Command", *(f"{size:,} rules" for size in sizes)]
    print_table(
        f"Whole commands, in seconds; tables have {ROWS_A_RULE} rows a rule",
        headings,
        [(label, *row) for label, row in times.items()],
    )
    print(f"\n`kbshell --help` takes {seconds(['--help'], Path(), 3):.2f} s.")


if __name__ == "__main__":
    main()
