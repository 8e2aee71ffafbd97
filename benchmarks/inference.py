"""Loading and running layered rules beside CLIPS and ZEN, and bases of other styles alone."""

from dataclasses import dataclass
from functools import partial

import click
import numpy as np
import pandas as pd

import kbshell
from benchmarks import peers, workloads
from benchmarks.measure import extra_megabytes, in_new_process, print_table, timed

ROWS = 100_000
PEER_CASES = 300
TIMED_CASES = 2000


@dataclass
class Times:
    """Microseconds a case."""

    cold: float
    warm: float
    with_goals: float
    table: float


def microseconds_each(function, cases, repeats=1):
    def job():
        for case in cases:
            function(case)

    return timed(job, repeats)[0] / len(cases) * 1e6


def kbshell_times(kb, frame, count=TIMED_CASES) -> Times:
    """No case is run twice, so nothing is gained by remembering one."""
    batches = [frame[start : start + count].to_dict("records") for start in range(0, 7 * count, count)]
    kb.run({})
    return Times(
        microseconds_each(kb.run, batches[0]),
        min(microseconds_each(kb.run, batch) for batch in batches[1:4]),
        min(microseconds_each(lambda case: kb.run(case).goals, batch) for batch in batches[4:]),
        timed(lambda: kb.run_table(frame), 3)[0] / len(frame) * 1e6,
    )


def beside_peers(size, density):
    base, frame = workloads.layered(size, workloads.DENSITIES[density]), workloads.cases(ROWS)
    kb, clips, zen = kbshell.parse(base.text()), peers.Clips(peers.clips_source(base)), peers.zen_decision(base)
    ours = kbshell_times(kb, frame)
    cases = frame[:PEER_CASES].to_dict("records")
    prepared, loop = list(map(clips.prepared, cases)), clips.loop_over(cases)
    for case, fact, row in zip(cases, prepared, kb.run_table(frame)[:PEER_CASES].to_dict("records"), strict=True):
        answers = (kb.run(case).goals, row, zen.evaluate(case)["result"])
        true = set(clips.run(fact))
        assert all({goal for goal in base.goals if answer[goal] is True} == true for answer in answers)
    assert loop() == sum(len(clips.run(fact)) for fact in prepared)
    by_clips, by_zen = microseconds_each(clips.run, prepared, 3), microseconds_each(zen.evaluate, cases, 3)
    inside = timed(loop, 3)[0] / PEER_CASES * 1e6
    return (
        (size, density, by_clips, by_zen, ours.warm, by_clips / ours.warm, ours.with_goals, ours.cold),
        (size, density, inside, by_zen, ours.table, inside / ours.table),
    )


def loading(size):
    base = workloads.layered(size, workloads.DENSITIES["sparse"])
    text, source, case = base.text(), peers.clips_source(base), workloads.cases(1).to_dict("records")[0]
    kbshell.parse("attribute a: boolean").run({})
    ours = timed(lambda: kbshell.parse(text).run(case).goals)[0]
    theirs = timed(lambda: peers.clips_environment(source))[0]
    return size, theirs * 1e3, ours * 1e3, ours / theirs


def styled(size, style):
    kb = kbshell.parse(workloads.layered(size, workloads.DENSITIES["dense"]).text(style))
    times = kbshell_times(kb, workloads.cases(ROWS), TIMED_CASES if style in ("defaults", "priorities") else 30)
    return f"{size:,} rules, {style}", times.warm, times.table


def bayesian(outcomes, questions):
    kb = kbshell.parse(workloads.hypotheses_text(outcomes, questions))
    frame = pd.DataFrame(np.random.default_rng(0).random((ROWS, questions)) < 0.5, columns=kb.inputs)
    times = kbshell_times(kb, frame, 200)
    return f"{outcomes} hypotheses by {questions} questions", times.warm, times.table


def million_rows(size):
    kb = kbshell.parse(workloads.layered(size, workloads.DENSITIES["dense"]).text("defaults"))
    frame = workloads.cases(1_000_000)
    megabytes, (seconds, table) = extra_megabytes(partial(timed, partial(kb.run_table, frame)))
    return size, seconds, max(0.0, megabytes - table.memory_usage().sum() / 2**20)


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 1000, 10_000), help="Rules in the base.")
@click.option("--only", type=click.Choice(["peers", "load", "styles", "memory"]), multiple=True)
def main(sizes, only):
    if not only or "peers" in only:
        pairs = [in_new_process(beside_peers, size, density) for size in sizes for density in workloads.DENSITIES]
        headings = ["Rules", "Base", "CLIPS", "ZEN", "`kb.run`", "CLIPS / `kb.run`", "With `.goals`", "First 2,000"]
        print_table("One case, in microseconds", headings, [single for single, _ in pairs])
        headings = ["Rules", "Base", "CLIPS, looping inside", "ZEN", "`kb.run_table`", "CLIPS / `kb.run_table`"]
        print_table("100,000 rows, in microseconds a row", headings, [table for _, table in pairs])
    if not only or "load" in only:
        rows = [in_new_process(loading, size) for size in sizes]
        print_table("Load and first run, in milliseconds", ["Rules", "CLIPS", "kbshell", "kbshell / CLIPS"], rows)
    if not only or "styles" in only:
        rows = [in_new_process(styled, size, style) for size in sizes[1:] for style in workloads.STYLES[1:]]
        rows.append(in_new_process(bayesian, 100, 100))
        print_table("Other styles, in microseconds a case", ["Base", "`kb.run`", "`kb.run_table`"], rows)
    if not only or "memory" in only:
        rows = [in_new_process(million_rows, size) for size in sizes]
        print_table("A million rows", ["Rules", "Seconds", "MB beyond the input and output"], rows)


if __name__ == "__main__":
    main()
