"""Loading and running layered rules of every style beside CLIPS and ZEN, and the bundled bases alone."""

import random
from functools import partial

import click
import numpy as np
import pandas as pd

import kbshell
from benchmarks import peers, workloads
from benchmarks.measure import extra_megabytes, in_new_process, print_table, timed
from kbshell.api.bundled import bundled_files

ROWS = 100_000
PEER_CASES = 200
TIMED_CASES = 1000
# In these the peers run the plain base, and so conclude something else.
BEYOND_THE_PEERS = ("priorities", "certainties")


def microseconds_each(function, cases, repeats=1):
    def job():
        for case in cases:
            function(case)

    return timed(job, repeats)[0] / len(cases) * 1e6


def kbshell_times(kb, cases, frame):
    """Microseconds a case: at first, once compiled, and in a table. No case is run twice."""
    first, *later = (cases[start::4] for start in range(4))
    cold, *warm = (microseconds_each(lambda case: kb.run(case).goals, batch) for batch in (first, *later))
    return cold, min(warm), timed(lambda: kb.run_table(frame), 2)[0] / len(frame) * 1e6


def beside_peers(size, density, style):
    base, frame = workloads.layered(size, workloads.DENSITIES[density]), workloads.cases(ROWS, style=style)
    kb, zen = kbshell.parse(base.text(style)), peers.zen_decision(base, style)
    clips, cases = peers.Clips(peers.clips_source(base, style)), workloads.listed(frame[: 4 * TIMED_CASES])
    cold, warm, table = kbshell_times(kb, cases, frame)
    theirs = [{name: getattr(answer, "value", answer) for name, answer in case.items()} for case in cases[:PEER_CASES]]
    prepared, loop = list(map(clips.prepared, theirs)), clips.loop_over(theirs)
    rows = kb.run_table(frame[:PEER_CASES])[base.goals].astype(object)
    for case, plain, fact, row in zip(
        cases, theirs, prepared, rows.where(rows.notna(), None).to_dict("records"), strict=False
    ):
        result, true = kb.run(case), set(clips.run(fact))
        assert result.goals == row == kb.engine.run_in_full(result.answers).goals
        assert {goal for goal, value in zen.evaluate(plain)["result"].items() if value} == true
        assert style in BEYOND_THE_PEERS or {goal for goal, value in row.items() if value} == true
    assert loop() == sum(len(clips.run(fact)) for fact in prepared)
    by_clips, by_zen = microseconds_each(clips.run, prepared, 3), microseconds_each(zen.evaluate, theirs, 2)
    inside = timed(loop, 3)[0] / PEER_CASES * 1e6
    return style, density, by_clips, by_zen, warm, by_clips / warm, cold, inside, table, inside / table


def loading(size):
    base = workloads.layered(size, workloads.DENSITIES["sparse"])
    text, source, case = base.text(), peers.clips_source(base), workloads.cases(1).to_dict("records")[0]
    kbshell.parse("attribute a: boolean").run({})
    ours = timed(lambda: kbshell.parse(text).run(case).goals)[0]
    theirs = timed(lambda: peers.clips_environment(source))[0]
    return size, theirs * 1e3, ours * 1e3, ours / theirs


def bayesian(outcomes, questions):
    kb = kbshell.parse(workloads.hypotheses_text(outcomes, questions))
    frame = pd.DataFrame(np.random.default_rng(0).random((ROWS, questions)) < 0.5, columns=kb.inputs)
    return f"{outcomes} hypotheses by {questions} questions", *kbshell_times(kb, frame[:800].to_dict("records"), frame)[
        1:
    ]


def bundled(name):
    """On random complete answers, with numbers to two places, and text from the base's own tests."""
    kb, rng = kbshell.load(name), random.Random(0)
    given = [given for test in kb.model.tests for given in test.given]

    def answer(attribute):
        low = attribute.low or 0
        high = low + 10_000 if attribute.high is None else attribute.high
        return {
            "boolean": lambda: rng.random() < 0.5,
            "one of": lambda: rng.choice(attribute.values),
            "many of": lambda: frozenset(value for value in attribute.values if rng.random() < 0.3),
            "integer": lambda: rng.randint(low, high),
            "number": lambda: round(rng.uniform(low, high), 2),
        }.get(attribute.kind.value, lambda: rng.choice([g.value for g in given if g.attribute == attribute.name]))()

    cases = [{name: answer(attribute) for name, attribute in kb.model.inputs.items()} for _ in range(ROWS // 5)]
    return name, *kbshell_times(kb, cases[: 4 * TIMED_CASES], pd.DataFrame(cases))[1:]


def million_rows(size):
    kb = kbshell.parse(workloads.layered(size, workloads.DENSITIES["dense"]).text("defaults"))
    frame = workloads.cases(1_000_000)
    megabytes, (seconds, table) = extra_megabytes(partial(timed, partial(kb.run_table, frame)))
    return size, seconds, max(0.0, megabytes - table.memory_usage().sum() / 2**20)


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(1000, 10_000), help="Rules in the base.")
@click.option("--style", "styles", type=click.Choice(workloads.STYLES), multiple=True, default=workloads.STYLES)
@click.option("--only", type=click.Choice(["peers", "load", "bundled", "memory"]), multiple=True)
def main(sizes, styles, only):
    for size in sizes if not only or "peers" in only else ():
        rows = (
            in_new_process(beside_peers, size, density, style) for style in styles for density in workloads.DENSITIES
        )
        single = ["CLIPS", "ZEN", "`kb.run`", "CLIPS / `kb.run`", "First 1,000"]
        headings = ["Style", "Base", *single, "CLIPS inside", "`kb.run_table`", "CLIPS / `kb.run_table`"]
        print_table(f"{size:,} rules, in microseconds a case", headings, rows)
    if not only or "load" in only:
        rows = [in_new_process(loading, size) for size in sizes]
        print_table("Load and first run, in milliseconds", ["Rules", "CLIPS", "kbshell", "kbshell / CLIPS"], rows)
    if not only or "bundled" in only:
        models = {file.stem: kbshell.load(file).model for file in bundled_files([".kb"])}
        names = [name for name, model in models.items() if model.inputs and not model.lists]
        rows = [*(in_new_process(bundled, name) for name in names), in_new_process(bayesian, 100, 100)]
        print_table("Other bases, in microseconds a case", ["Base", "`kb.run`", "`kb.run_table`"], rows)
    if not only or "memory" in only:
        rows = [in_new_process(million_rows, size) for size in sizes]
        print_table("A million rows", ["Rules", "Seconds", "MB beyond the input and output"], rows)


if __name__ == "__main__":
    main()
