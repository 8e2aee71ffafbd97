"""What every Bayesian layout comes down to, and its model."""

from dataclasses import dataclass, field

from kbshell import model as m
from kbshell.diagnostics import counted
from kbshell.sheets.importing.names import unused
from kbshell.sheets.importing.report import Report, quoted


@dataclass(eq=False)
class Question:
    name: str
    text: str


@dataclass
class Outcome:
    name: str
    prior: float
    triples: list[tuple[Question, float, float]] = field(default_factory=list)


@dataclass
class Expertise:
    questions: list[Question]
    outcomes: list[Outcome]
    goal: str = "outcome"
    title: str | None = None

    @property
    def counts(self) -> str:
        triples = sum(len(outcome.triples) for outcome in self.outcomes)
        sizes = ((len(self.outcomes), "outcome"), (len(self.questions), "question"), (triples, "triple"))
        return ", ".join(counted(*size) for size in sizes)

    def model(self, report: Report) -> m.Model:
        self._remark(report)
        attributes: dict[str, m.Attribute] = {}
        evidence: dict[Question, m.Flag] = {}
        for question in self.questions:
            name = unused(question.name, attributes)
            attributes[name] = m.Attribute(name, m.Kind.BOOLEAN, ask=m.Template((question.text,)))
            evidence[question] = m.Flag(name)
        goal = m.Attribute(unused(self.goal, attributes), m.Kind.CHOICE, tuple(each.name for each in self.outcomes))
        order = {question: position for position, question in enumerate(self.questions)}
        hypotheses = []
        for outcome in self.outcomes:
            ordered = sorted(outcome.triples, key=lambda triple: order[triple[0]])
            triples = tuple(m.Triple(evidence[question], py, pn) for question, py, pn in ordered)
            hypotheses.append(m.Hypothesis(goal.name, outcome.name, outcome.prior, triples))
        return m.Model(self.title, (*attributes.values(), goal), goals=(goal.name,), hypotheses=tuple(hypotheses))

    def _remark(self, report: Report) -> None:
        used = {question for outcome in self.outcomes for question, _, _ in outcome.triples}
        if idle := [question.name for question in self.questions if question not in used]:
            report.found(f"No outcome uses {quoted(idle)}.")
        alike: dict[object, list[str]] = {}
        for outcome in self.outcomes:
            alike.setdefault((outcome.prior, frozenset(outcome.triples)), []).append(outcome.name)
        for names in alike.values():
            if len(names) > 1:
                report.found(f"No answers can tell {quoted(names)} apart: where they lead, they tie.")
