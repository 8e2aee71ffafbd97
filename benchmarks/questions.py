"""Questions asked, beside Naylor's method, and the time to the next question: `python -m benchmarks.questions`."""

import argparse
import random
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

import kbshell
from benchmarks import workloads
from benchmarks.measure import print_table, timed
from kbshell.ui.collector import spare_from_collector

Case = dict[str, object]


class Naylor:
    """Asks the question with the greatest rule value, and stops when one hypothesis's least beats all others' most."""

    def __init__(self, kb: kbshell.KnowledgeBase) -> None:
        hypotheses = kb.model.hypotheses
        self.names = list(kb.inputs)
        self.values = [hypothesis.value for hypothesis in hypotheses]
        self.priors = np.array([hypothesis.prior for hypothesis in hypotheses])
        self.py, self.pn = np.full((2, len(self.names), len(hypotheses)), np.nan)
        for column, hypothesis in enumerate(hypotheses):
            for triple in hypothesis.triples:
                cell = self.names.index(triple.evidence.attribute), column
                self.py[cell], self.pn[cell] = triple.py, triple.pn
        self.yes = np.nan_to_num(np.log(self.py / self.pn))
        self.no = np.nan_to_num(np.log((1 - self.py) / (1 - self.pn)))

    def consult(self, case: Case) -> tuple[int, object]:
        odds, left = np.log(self.priors / (1 - self.priors)), list(range(len(self.names)))
        while left:
            yes, no = self.yes[left], self.no[left]
            least, most = odds + np.minimum(yes, no).sum(axis=0), odds + np.maximum(yes, no).sum(axis=0)
            if least.max() > np.delete(most, least.argmax()).max():
                return len(self.names) - len(left), self.values[least.argmax()]
            swings = abs(1 / (1 + np.exp(-odds - yes)) - 1 / (1 + np.exp(-odds - no))).sum(axis=1)
            question = left.pop(int(swings.argmax()))
            odds = odds + (self.yes if case[self.names[question]] else self.no)[question]
        return len(self.names), self.values[odds.argmax()]

    def weight(self, case: Case) -> float:
        """How likely a set of answers is, where every hypothesis has a triple for every question."""
        said = np.array([[case[name]] for name in self.names])
        return float(self.priors @ np.where(said, self.py, 1 - self.py).prod(axis=0))

    def sample(self, rng: random.Random) -> Case:
        """The answers of someone to whom one hypothesis applies. Where it has no triple, the mean Pn stands in."""
        [column] = rng.choices(range(len(self.values)), self.priors)
        usual = np.nansum(self.pn, axis=1) / np.maximum((~np.isnan(self.pn)).sum(axis=1), 1)
        chances = np.where(np.isnan(self.py[:, column]), usual, self.py[:, column])
        return {name: bool(rng.random() < chance) for name, chance in zip(self.names, chances, strict=True)}


def consulter(kb: kbshell.KnowledgeBase) -> Callable[[Case], int]:
    """A function that counts a consultation's questions and checks its goals. Shared beginnings are asked once."""
    asked_after: dict[tuple[tuple[str, object], ...], str | None] = {}

    def consult(case: Case) -> int:
        answers: Case = {}
        while True:
            if (key := tuple(answers.items())) not in asked_after:
                question = kb.consult(answers).next_question()
                asked_after[key] = question and question.attribute
            if (name := asked_after[key]) is None:
                assert kb.run(answers).goals == kb.run(case).goals
                return len(answers)
            answers[name] = case[name]

    return consult


def compare(kb: kbshell.KnowledgeBase, cases: list[Case], weights: list[float] | None = None) -> list[object]:
    naylor, (goal,) = Naylor(kb), kb.goals
    theirs = [naylor.consult(case) for case in cases]
    assert all(kb.run(case)[goal] in (winner, None) for case, (_, winner) in zip(cases, theirs, strict=True))
    counts = [count for count, _ in theirs], list(map(consulter(kb), cases))
    return [len(cases), len(kb.inputs), *(float(np.average(each, weights=weights)) for each in counts)]


def question_counts(samples: int) -> Iterator[list[object]]:
    music = kbshell.load("music")
    cases = [dict(zip(music.inputs, said, strict=True)) for said in product((True, False), repeat=len(music.inputs))]
    yield ["music, every set of answers", *compare(music, cases, list(map(Naylor(music).weight, cases)))]
    for (outcomes, questions), (name, density) in product(
        ((10, 20), (30, 50), (100, 100)), (("sparse", 0.2), ("dense", 1.0))
    ):
        kb = kbshell.parse(workloads.hypotheses_text(outcomes, questions, density))
        naylor, rng = Naylor(kb), random.Random(0)
        yield [f"{outcomes} hypotheses, {name}", *compare(kb, [naylor.sample(rng) for _ in range(samples)])]


def waits(text: str, cases: list[Case]) -> list[object]:
    """Milliseconds from an answer to the next question. The base is prepared as `consult` prepares it."""
    kb = kbshell.parse(text)
    first, _ = timed(lambda: kb.consult().next_question())
    spare_from_collector()
    times = []
    for case in cases:
        consultation = kb.consult()
        while True:
            seconds, question = timed(consultation.next_question)
            times.append(seconds * 1000)
            if question is None:
                break
            consultation.answer(question.attribute, case[question.attribute])
        assert consultation.result.goals == kb.run(case).goals
    return [first * 1000, *map(float, np.percentile(times, [50, 95, 100]))]


def one_goal(base: workloads.Layered) -> str:
    """The base with one more layer, a single goal that reads all of the old ones."""
    goal = {"verdict": [[workloads.Test(name)] for name in base.goals]}
    return workloads.Layered([*base.layers, goal]).text("defaults")


def latencies(sizes: list[int]) -> Iterator[list[object]]:
    cases = workloads.cases(2).to_dict("records")
    for rules in sizes:
        base = workloads.layered(rules, workloads.DENSITIES["sparse"])
        for style in workloads.STYLES:
            yield [f"{rules:,} rules, {style}", *waits(base.text(style), cases)]
        yield [f"{rules:,} rules, all under one goal", *waits(one_goal(base), cases)]
    for name, density in (("sparse", 0.2), ("dense", 1.0)):
        text = workloads.hypotheses_text(100, 100, density)
        naylor = Naylor(kbshell.parse(text))
        yield [f"100 hypotheses by 100 questions, {name}", *waits(text, [naylor.sample(random.Random(0))])]
    music = kbshell.load("music")
    yield ["music", *waits(music.text, [dict.fromkeys(music.inputs, True)])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=30, help="consultations for each generated base")
    parser.add_argument("--rules", type=int, nargs="*", default=[1_000, 10_000])
    options = parser.parse_args()
    print_table(
        "Mean questions until the winner is sure",
        ["Base", "Cases", "All questions", "Naylor", "kbshell"],
        question_counts(options.samples),
    )
    print_table(
        "Milliseconds to the next question",
        ["Base", "First, with compiling", "Median", "95th percentile", "Slowest"],
        latencies(options.rules),
    )


if __name__ == "__main__":
    main()
