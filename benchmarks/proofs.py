"""`verify` and `diff` on layered rules, and on a decision table of as many rows."""

import itertools
import random
from collections import Counter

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


def measured(label: str, text: str) -> tuple[object, ...]:
    """The edit for `diff` puts one more condition on the first rule."""
    kb = kbshell.parse(text)
    first_input = next(iter(kb.model.inputs.values()))
    edit = f"{first_input.name} != {(first_input.values or (0.5,))[0]}"
    edited = kbshell.parse(text.replace("\n    if ", f"\n    if {edit} and ", 1))
    verifying, findings = timed(lambda: verify(kb.engine.plan))
    comparing, differences = timed(lambda: compare(kb.engine.plan, edited.engine.plan))
    for finding in (finding for finding in findings if finding.kind == "gap"):
        assert kb.run(finding.case)[finding.attribute] is None
    for finding in (finding for finding in differences if finding.kind == "difference"):
        assert kb.run(finding.case)[finding.attribute] != edited.run(finding.case)[finding.attribute]
    return label, len(kb.model.rules), verifying, counted(findings), comparing, counted(differences)


def counted(findings) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(f.kind for f in findings).items()) or "none"


@click.command()
@click.option("--size", "sizes", type=int, multiple=True, default=(100, 1000), help="Rules in the base.")
def main(sizes):
    def rows():
        for size in sizes:
            for name, density in workloads.DENSITIES.items():
                yield measured(f"layered, {name}", workloads.layered(size, density).text("defaults"))
            yield measured("layered, no defaults", workloads.layered(size, 0.1).text())
            yield measured("decision table", decision_table(size))

    print_table("Proofs, in seconds", ["Base", "Rules", "`verify`", "Findings", "`diff`", "Findings"], rows())


if __name__ == "__main__":
    main()
