"""A first-match tariff of zone, route and weight band, beside ZEN's decision table."""

import json

import click
import numpy as np
import pandas as pd
import zen

import kbshell
from benchmarks.inference import microseconds_each
from benchmarks.measure import in_new_process, print_table, timed

ROUTES = ("air", "sea", "road", "rail", "river")
BANDS = 10
CASES = 200_000


def tariff(rows):
    """Each zone has 50 rows, and weight bands of its own. The last row takes any case."""
    rng, found = np.random.default_rng(rows), []
    for zone in range(rows // (len(ROUTES) * BANDS)):
        for route in ROUTES:
            ends = [0, *np.cumsum(rng.integers(1, 20, BANDS)).tolist()]
            found += [
                (f'"z{zone}"', f'"{route}"', f"[{ends[band]}..{ends[band + 1]})", str(rng.integers(100, 9999) / 100))
                for band in range(BANDS)
            ]
    return [*found, ("", "", "", "999")]


def as_base(rows):
    declared = f"attribute zone: text\nattribute route: {' | '.join(ROUTES)}\nattribute weight: number 0..\n"
    lines = "".join(f"    | {' | '.join(row)} |\n" for row in [("zone", "route", "weight", "-> fee"), *rows])
    return f"{declared}attribute fee: number\n\ntable fee first\n{lines}"


def as_zen(rows):
    names = ("zone", "route", "weight", "fee")
    *inputs, output = ({"id": name, "name": name, "field": name} for name in names)
    rules = [dict(zip(names, row, strict=True), _id=str(number)) for number, row in enumerate(rows)]
    content = {"hitPolicy": "first", "inputs": inputs, "outputs": [output], "rules": rules}
    kinds = {"in": "inputNode", "table": "decisionTableNode", "out": "outputNode"}
    nodes = [{"id": name, "name": name, "type": kind, "position": {"x": 0, "y": 0}} for name, kind in kinds.items()]
    nodes[1]["content"] = content
    edges = [{"id": a, "type": "edge", "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    return zen.ZenEngine().create_decision(zen.ZenDecisionContent(json.dumps({"nodes": nodes, "edges": edges})))


def beside_zen(size):
    rows, rng = tariff(size), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "zone": [f"z{zone}" for zone in rng.integers(0, size // 50, CASES)],
            "route": rng.choice(ROUTES, CASES),
            "weight": rng.integers(0, 1100, CASES) / 10,
        }
    )
    cases, text, theirs = frame[:8000].to_dict("records"), as_base(rows), as_zen(rows)
    kbshell.parse("attribute a: boolean").run({})
    loading, kb = timed(lambda: (kb := kbshell.parse(text)).run(cases[0]) and kb)
    first, table = timed(lambda: kb.run_table(frame))
    for case, fee in zip(cases[:500], table["fee"], strict=False):
        assert kb.run(case)["fee"] == fee == theirs.evaluate(case)["result"]["fee"]
    by_zen = microseconds_each(theirs.evaluate, cases[:500], 3)
    ours = min(microseconds_each(lambda case: kb.run(case).goals, cases[start::3]) for start in range(3))
    again = timed(lambda: kb.run_table(frame), 5)[0]
    return size, by_zen, ours, by_zen / ours, again / CASES * 1e6, first / CASES * 1e6, loading * 1e3


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 1000, 10_000), help="Rows in the table.")
def main(sizes):
    headings = ["Rows", "ZEN", "`kb.run`", "ZEN / `kb.run`", "`kb.run_table`", "Its first call", "Loading, ms"]
    print_table("Microseconds a case", headings, (in_new_process(beside_zen, size) for size in sizes))


if __name__ == "__main__":
    main()
