"""Relations beside CLIPS and clingo: `python -m benchmarks.relations`.

Each engine has its rules loaded beforehand. The time runs from facts in the engine's most convenient form to all
facts derived; reading them back for the check is not timed, except that kbshell's time includes its set of tuples.
"""

import argparse
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files

import clingo

import kbshell
from benchmarks.measure import extra_megabytes, in_new_process, print_table, timed
from benchmarks.peers import clips_environment

Facts = dict[str, list[tuple[int, ...]]]
# The seconds taken, and the facts found.
Run = tuple[float, Iterable[tuple[int, ...]]]


@dataclass
class Workload:
    name: str
    kb: str
    asp: str
    facts: Facts
    goal: str
    clips: str = ""
    steps: int = 0


def declared(**widths: int) -> str:
    return "".join(
        f"relation {name}({', '.join(f'c{i}: integer' for i in range(width))})\n" for name, width in widths.items()
    )


def pairs(count: int, left: int, right: int, seed: int) -> list[tuple[int, ...]]:
    rng, found = random.Random(seed), {}
    while len(found) < count:
        found[rng.randrange(left), rng.randrange(right)] = None
    return list(found)


def closure(name: str, edges: list[tuple[int, ...]]) -> Workload:
    return Workload(
        name,
        declared(edge=2, path=2) + "rule base if edge(?a, ?b) then path(?a, ?b)\n"
        "rule step if path(?a, ?b) and edge(?b, ?c) then path(?a, ?c)",
        "path(A,B) :- edge(A,B). path(A,C) :- path(A,B), edge(B,C).",
        {"edge": edges},
        "path",
        "(defrule base (edge ?a ?b) => (assert (path ?a ?b)))"
        "(defrule step (path ?a ?b) (edge ?b ?c) => (assert (path ?a ?c)))",
    )


def chain(nodes: int) -> Workload:
    return closure(f"Closure, chain of {nodes:,}", [(i, i + 1) for i in range(nodes - 1)])


def join(rows: int) -> Workload:
    """Orders, their customers and their products, less the pairs of region and category that are barred."""
    rng, customers, products = random.Random(1), rows // 10, rows // 50
    facts: Facts = {
        "bought": [(i, rng.randrange(customers), rng.randrange(products)) for i in range(rows)],
        "customer": [(i, rng.randrange(20)) for i in range(customers)],
        "product": [(i, rng.randrange(30)) for i in range(products)],
        "barred": pairs(150, 20, 30, 2),
    }
    return Workload(
        f"Three-way join with negation, {rows:,} rows",
        declared(bought=3, customer=2, product=2, barred=2, shipped=3)
        + "rule ship if bought(?o, ?c, ?p) and customer(?c, ?r) and product(?p, ?k) and not barred(?r, ?k)"
        " then shipped(?o, ?r, ?k)",
        "shipped(O,R,K) :- bought(O,C,P), customer(C,R), product(P,K), not barred(R,K).",
        facts,
        "shipped",
        "(defrule ship (bought ?o ?c ?p) (customer ?c ?r) (product ?p ?k) (not (barred ?r ?k))"
        " => (assert (shipped ?o ?r ?k)))",
    )


def same_generation(people: int) -> Workload:
    """Families of 121 people: five generations with three children each."""
    links = [(i - i % 121 + (i % 121 - 1) // 3, i) for i in range(people) if i % 121]
    return Workload(
        f"Same generation, {people:,} people",
        declared(parent=2, peer=2) + "rule siblings if parent(?p, ?a) and parent(?p, ?b) and ?a != ?b"
        " then peer(?a, ?b)\nrule cousins if parent(?p, ?a) and parent(?q, ?b) and peer(?p, ?q) then peer(?a, ?b)",
        "peer(A,B) :- parent(P,A), parent(P,B), A != B. peer(A,B) :- parent(P,A), peer(P,Q), parent(Q,B).",
        {"parent": links},
        "peer",
    )


def triangles(edges: int) -> Workload:
    return Workload(
        f"Triangles, {edges:,} edges",
        declared(edge=2, triangle=3)
        + "rule closed if edge(?a, ?b) and edge(?b, ?c) and edge(?c, ?a) then triangle(?a, ?b, ?c)",
        "triangle(A,B,C) :- edge(A,B), edge(B,C), edge(C,A).",
        {"edge": pairs(edges, edges // 10, edges // 10, 3)},
        "triangle",
    )


def grouped_sum(rows: int) -> Workload:
    rng = random.Random(4)
    return Workload(
        f"Grouped sum, {rows:,} rows",
        declared(sale=3, takings=2)
        + "rule total if sale(_, ?shop, _) then takings(?shop, sum(?amount where sale(_, ?shop, ?amount)))",
        "shop(S) :- sale(_,S,_). takings(S,T) :- shop(S), T = #sum { A,I : sale(I,S,A) }.",
        {"sale": [(i, rng.randrange(rows // 50), rng.randrange(1, 100)) for i in range(rows)]},
        "takings",
    )


def life(side: int, steps: int = 2) -> Workload:
    asp = "d(-1..1). alive0(X,Y) :- alive(X,Y)." + "".join(
        f"t{n}(X+A,Y+B,A,B) :- alive{n}(X,Y), d(A), d(B), (A,B) != (0,0). c{n}(X,Y) :- t{n}(X,Y,_,_)."
        f"alive{n + 1}(X,Y) :- c{n}(X,Y), #count {{ A,B : t{n}(X,Y,A,B) }} = 3."
        f"alive{n + 1}(X,Y) :- alive{n}(X,Y), #count {{ A,B : t{n}(X,Y,A,B) }} = 2."
        for n in range(steps)
    )
    text = files("kbshell.knowledge").joinpath("life.kb").read_text()
    facts: Facts = {"alive": pairs(side * side // 3, side, side, 5)}
    return Workload(f"Life, {side} by {side}, {steps} steps", text, asp, facts, "alive", steps=steps)


def by_kbshell(work: Workload) -> Run:
    kb = kbshell.parse(work.kb)
    kb.run(steps=work.steps)  # The plan is made on first use.
    return timed(lambda: kb.run(work.facts, steps=work.steps)[work.goal])


def by_clips(work: Workload) -> Run:
    """The facts are compiled into `deffacts` beforehand, so that no call from Python is charged to CLIPS."""
    facts = [f"({name} {' '.join(map(str, row))})" for name, rows in work.facts.items() for row in rows]
    blocks = (f"(deffacts given{i} {' '.join(facts[i : i + 1000])})" for i in range(0, len(facts), 1000))
    environment = clips_environment("\n".join([work.clips, *blocks]))
    seconds, _ = timed(lambda: (environment.reset(), environment.run()))

    def found() -> Iterator[tuple[int, ...]]:
        yield from map(tuple, environment.find_template(work.goal).facts())

    return seconds, found()


def by_clingo(work: Workload) -> Run:
    """Grounding alone settles a stratified program. The facts go in as text."""
    text = "".join(f"{name}({','.join(map(str, row))})." for name, rows in work.facts.items() for row in rows)
    control = clingo.Control(["--warn=none"])
    control.add(work.asp)
    seconds, _ = timed(lambda: (control.add(text), control.ground()))

    def found() -> Iterator[tuple[int, ...]]:
        name = f"{work.goal}{work.steps or ''}"
        width = next(width for known, width, _ in control.symbolic_atoms.signatures if known == name)
        for atom in control.symbolic_atoms.by_signature(name, width):
            yield tuple(map(int, str(atom.symbol)[len(name) + 1 : -1].split(",")))

    return seconds, found()


def milliseconds(work: Workload, engines: list[Callable[[Workload], Run]], repeats: int) -> list:
    """The number of facts found, then each engine's best time. Each runs in a process of its own."""
    times, digests = zip(*(in_new_process(_best, engine, work, repeats) for engine in engines), strict=True)
    assert len(set(digests)) == 1, f"the engines disagree on {work.name}"
    return [digests[0][0], *(1000 * seconds for seconds in times)]


def _best(engine: Callable[[Workload], Run], work: Workload, repeats: int) -> tuple[float, tuple[int, int]]:
    times = [engine(work)[0] for _ in range(repeats - 1)]
    seconds, found = engine(work)
    facts = frozenset(found)
    return min([seconds, *times]), (len(facts), hash(facts))


def million_facts() -> tuple[int, float]:
    work = chain(1416)
    kb = kbshell.parse(work.kb)
    megabytes, found = extra_megabytes(lambda: kb.run(work.facts)["path"])
    return len(found), megabytes


def seconds_to_refusal(kind: str) -> float:
    kb = kbshell.parse(f"relation n(x: {kind})\nfact n(0)\nrule up if n(?x) then n(?x + 1)")

    def refused() -> bool:
        try:
            kb.run()
        except kbshell.KBError as error:
            return "rule up" in str(error)
        return False

    seconds, named = timed(refused)
    assert named
    return seconds


def against_both(repeats: int) -> Iterator[list]:
    for work in (
        chain(1000),
        closure("Closure, 1,000 nodes, 2,000 random edges", pairs(2000, 1000, 1000, 0)),
        join(50_000),
    ):
        count, ours, clips, asp = milliseconds(work, [by_kbshell, by_clips, by_clingo], repeats)
        yield [work.name, count, ours, clips, asp, clips / ours, asp / ours]


def at_two_sizes() -> Iterator[list]:
    for make, sizes in (
        (same_generation, (1210, 12_100)),
        (triangles, (10_000, 100_000)),
        (grouped_sum, (50_000, 500_000)),
        (life, (100, 316)),
    ):
        for work in map(make, sizes):
            count, ours, asp = milliseconds(work, [by_kbshell, by_clingo], 1)
            yield [work.name, count, ours, asp, asp / ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each workload beside CLIPS; the best counts")
    repeats = parser.parse_args().repeats
    headings = ["Workload", "Facts found", "kbshell", "CLIPS", "clingo", "CLIPS / kbshell", "clingo / kbshell"]
    print_table("Relations, milliseconds", headings, against_both(repeats))
    headings = [heading for heading in headings if "CLIPS" not in heading]
    print_table("Other workloads at two sizes, milliseconds", headings, at_two_sizes())
    print_table("Memory", ["Derived facts", "Extra megabytes"], [in_new_process(million_facts)])
    refusals = ([kind, in_new_process(seconds_to_refusal, kind)] for kind in ("integer", "number"))
    print_table("A counter without end, stopped at 5 million facts", ["Column", "Seconds"], refusals)


if __name__ == "__main__":
    main()
