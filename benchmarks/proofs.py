"""`verify` and `diff` on layered rules, on a decision table of as many rules, and on long tables."""

import itertools
import random
import re
from collections import Counter
from functools import partial

import click

import kbshell
from benchmarks import workloads
from benchmarks.measure import print_table, timed
from kbshell.authoring.proving.comparing import compare
from kbshell.authoring.proving.verifier import verify


def decision_table(rows: int) -> str:
    """Rows that tile two numbers and a colour without overlap, as far as they reach."""
    rng, side = random.Random(0), round((rows / 4) ** 0.5)
    lines = [f"attribute {name}: number 0..{side}" for name in "xy"]
    lines += [f"attribute colour: {' | '.join(workloads.SYMBOLS)}", "attribute price: integer"]
    for number, (x, y, colour) in enumerate(itertools.product(range(side), range(side), workloads.SYMBOLS)):
        condition = f"x >= {x} and x < {x + 1} and y >= {y} and y < {y + 1} and colour = {colour}"
        lines.append(f"rule row{number}\n    if {condition}\n    then price = {rng.randrange(20)}")
    return "\n".join(lines)


def tariff(rows: int, policy: str, slip: float = 0, weight: str = "weight") -> str:
    """A zone of 50 rows, a route and a weight band. A `first` table ends with a row for all else.

    That share of the bands `slip` at their upper end, by turns into the next band and short of it.
    """
    rng, zones = random.Random(0), [f"z{number}" for number in range(rows // 50)]
    lines = [f"attribute zone: {' | '.join(zones)}", "attribute route: road | air", "attribute weight: number 0..250"]
    lines += ["attribute price: number", f"table tariff {policy}", f"    | zone | route | {weight} | -> price |"]
    for zone, route, band in itertools.product(zones, ("road", "air"), range(25)):
        end = 10 * band + 10 + (rng.choice((-1, 1)) if rng.random() < slip else 0)
        cell = f"[{10 * band}..{end})" if band < 24 else ">= 240"
        lines.append(f"    | {zone} | {route} | {cell} | {rng.randrange(100, 10000) / 100} |")
    return "\n".join([*lines, *["    | - | - | - | 100 |"] * (policy == "first")])


def ranges(rows: int, policy: str) -> str:
    """One column, in which every row has ends of its own."""
    lines = [f"attribute x: integer 0..{10 * rows - 1}", "attribute price: integer", f"table bands {policy}"]
    return "\n".join([*lines, "    | x | -> price |", *(f"    | {10 * n}..{10 * n + 9} | {n} |" for n in range(rows))])


def scattered(rows: int, policy: str) -> str:
    """Boxes at random in three columns, which overlap and leave gaps all over."""
    rng, side = random.Random(0), round(10 * rows ** (1 / 3))
    lines = [f"attribute {name}: integer 0..{side}" for name in "xyz"]
    lines += ["attribute price: integer", f"table boxes {policy}", "    | x | y | z | -> price |"]
    for _ in range(rows):
        cells = (f"{(low := rng.randrange(side))}..{low + rng.randrange(25)}" for _ in "xyz")
        lines.append(f"    | {' | '.join(cells)} | {rng.randrange(1000)} |")
    return "\n".join(lines)


def pairs(rules: int) -> str:
    """Plain rules, each of which gives one listed value for another."""
    lines = [f"attribute {name}: {' | '.join(f'{name}{n}' for n in range(rules))}" for name in "ab"]
    return "\n".join([*lines, *(f"rule r{n}\n    if a = a{n}\n    then b = b{n}" for n in range(rules))])


LONG = {
    "tariff, `first`": partial(tariff, policy="first"),
    "tariff, `unique`": partial(tariff, policy="unique"),
    "tariff, `unique`, 2% slips": partial(tariff, policy="unique", slip=0.02),
    "tariff on `ceil(weight)`": partial(tariff, policy="unique", weight="ceil(weight)"),
    "one column of ranges": partial(ranges, policy="unique"),
    "scattered boxes, `unique`": partial(scattered, policy="unique"),
    "scattered boxes, `first`": partial(scattered, policy="first"),
    "rules that map values": pairs,
}


def edit_of(kb: kbshell.KnowledgeBase, text: str) -> str:
    """Another value in the first row of a table, or else one more condition on the first rule."""
    if kb.model.tables:
        return re.sub(r"(-> price \|\n.*\| )[\d.]+ \|", r"\g<1>12345 |", text)
    first_input = next(iter(kb.model.inputs.values()))
    return text.replace("\n    if ", f"\n    if {first_input.name} != {(first_input.values or (0.5,))[0]} and ", 1)


def measured(label: str, text: str) -> tuple[object, ...]:
    kb = kbshell.parse(text)
    edited = kbshell.parse(edit_of(kb, text))
    verifying, findings = timed(lambda: verify(kb.engine.plan))
    comparing, differences = timed(lambda: compare(kb.engine.plan, edited.engine.plan))
    for finding in (finding for finding in findings if finding.kind == "gap"):
        assert kb.run(finding.case)[finding.attribute] is None
    for finding in (finding for finding in differences if finding.kind == "difference"):
        assert kb.run(finding.case)[finding.attribute] != edited.run(finding.case)[finding.attribute]
    return label, len(kb.engine.plan.model.rule), verifying, counted(findings), comparing, counted(differences)


def counted(findings) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(f.kind for f in findings).items()) or "none"


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 1000), help="Rules in the base.")
@click.option("--rows", "lengths", type=int, multiple=True, default=(500, 5000), help="Rows in a long table.")
def main(sizes, lengths):
    def rows():
        for size in sizes:
            for name, density in workloads.DENSITIES.items():
                yield measured(f"layered, {name}", workloads.layered(size, density).text("defaults"))
            yield measured("layered, no defaults", workloads.layered(size, 0.1).text())
            yield measured("decision table", decision_table(size))
        for (label, table), length in itertools.product(LONG.items(), lengths):
            yield measured(label, table(length))

    print_table("Proofs, in seconds", ["Base", "Rules", "`verify`", "Findings", "`diff`", "Findings"], rows())


if __name__ == "__main__":
    main()
