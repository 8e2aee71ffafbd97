"""A base as one page for an expert to read and sign off: questions, rules, tables, evidence and worked examples."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from kbshell import model as m
from kbshell.api.knowledge_base import KnowledgeBase
from kbshell.authoring.testing import run_tests
from kbshell.diagnostics import xml_printable
from kbshell.engine.explain.phrasing import Phrasing, doubted, in_quotes
from kbshell.engine.explain.reasons import ended
from kbshell.language.writer import write_model
from kbshell.values.spoken import Shown, called, capitalised, spaced
from kbshell.words import Joined, Listing, Message, Plural, say

_ANY = "–"
_KINDS = {
    m.Kind.BOOLEAN: Message("yes or no"), m.Kind.NUMBER: Message("a number"), m.Kind.INTEGER: Message("a whole number"),
    m.Kind.TEXT: Message("any text"), m.Kind.DATE: Message("a date"), m.Kind.TIME: Message("a time of day"),
    m.Kind.DATETIME: Message("a date and a time"),
}  # fmt: skip
_POLICIES = {
    "unique": Message("Any row that fits applies. Rows that fit and disagree give no result."),
    "first": Message("The first row that fits applies."),
    "sum": Message("The rows that fit are added up."),
    "count": Message("The rows that fit are counted."),
    "min": Message("Of the rows that fit, the least result applies."),
    "max": Message("Of the rows that fit, the greatest result applies."),
    "collect": Message("Each row that fits adds its result."),
}


@dataclass(frozen=True)
class Passage:
    """A sentence, with `points` if it leads into a list, and then its `ending`."""

    text: str
    label: str = ""
    points: Sequence[str] = ()
    ending: str = ""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Grid:
    """The columns from `first_result` on are conclusions."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    first_result: int | None = None


@dataclass(frozen=True)
class Section:
    heading: str
    parts: Sequence["Section | Passage | Grid"]


def rulebook(kb: KnowledgeBase) -> str:
    language = kb.engine.language
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda text: xml_printable(say(text, language)) if not hasattr(text, "__html__") else text,
    )
    environment.filters["heading"] = lambda text: capitalised(say(text, language))
    environment.filters["sentence"] = lambda text: ended(capitalised(say(text, language)))
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    rows_from_files = kb.model.tables, [relation.loaded for relation in kb.model.relations]
    digest = hashlib.sha256(ascii((write_model(kb.model), rows_from_files)).encode())
    return template.render(
        language=language,
        title=kb.model.title or (spaced(kb.path.stem) if kb.path else Message("Rulebook")),
        version=Message("Rulebook, version {code}", code=digest.hexdigest()[:8]),
        sections=[section for section in _Book(kb).sections() if section.parts],
        approval=Message("I have read these rules, and they say what I mean."),
        signatures=(Message("Name"), Message("Date"), Message("Signature")),
    )


class _Book(Phrasing):
    def __init__(self, kb: KnowledgeBase) -> None:
        super().__init__(kb.model)
        self._kb = kb

    def sections(self) -> Iterator[Section]:
        model = self.model
        goals = Listing(in_quotes(self._title(goal)) for goal in self._kb.goals)
        guide = Message(
            "A rule with a higher priority decides first. Rules of equal priority that disagree give no result. "
            "Nothing is decided while an answer that could change it is missing."
        )
        yield Section(Message("What is decided"), [Passage(goals), Passage(guide)])
        headings = Message("Question"), Message("Answers"), Message("Notes")
        questions = [self._question(attribute) for attribute in model.inputs.values()]
        yield Section(Message("Questions"), [Grid(headings, questions)] * bool(questions))
        facts = [Passage(self.claim(fact.attribute, fact.value)) for fact in model.facts]
        yield Section(Message("Fixed values"), [*facts, *self._relations()])
        yield Section(Message("Formulas"), list(map(self._function, model.functions)))
        yield Section(Message("Rules"), list(self._decisions()))
        yield Section(Message("Worked examples"), list(self._examples()))

    def _title(self, name: str) -> str:
        if name not in self.model.attribute:
            return spaced(name)
        owner = self.model.lists.owner(name)
        each = Message("each {item}", item=spaced(self.model.lists[owner])) if owner else None
        return called(self.model.attribute[name], each)

    def _question(self, attribute: m.Attribute) -> list[str]:
        name, notes = attribute.name, [attribute.help] if attribute.help else []
        if attribute.ask and (
            attribute.kind.ordered or attribute.kind is m.Kind.TEXT or not self.goes_by_question(name)
        ):
            notes.append(Message("Called {name} below.", name=in_quotes(self._title(name))))
        if owner := self.model.lists.owner(name):
            notes.append(Message("Asked of each {item}.", item=spaced(self.model.lists[owner])))
        if attribute.ask_if:
            notes.append(Message("Asked only if {test}.", test=self.condition(attribute.ask_if)))
        if attribute.otherwise is not None:
            notes.append(Message("Where it is not asked: {value}.", value=self.value(attribute.otherwise, name)))
        if attribute.default is not None:
            notes.append(Message("Without an answer: {value}.", value=self.value(attribute.default, name)))
        text = self.filled(attribute.ask) if attribute.ask else self._title(name)
        return [text, self._allowed(attribute), Joined(" ", notes)]

    def _allowed(self, attribute: m.Attribute) -> str:
        if attribute.values:
            values = Listing((self.value(value, attribute.name) for value in attribute.values), "or")
            return Message("any of {values}", values=values) if attribute.kind is m.Kind.MANY else values
        if attribute.item:
            return _KINDS[attribute.kind]
        low, high = (None if end is None else Shown(end, attribute) for end in (attribute.low, attribute.high))
        limits = [Message("at least {value}", value=low)] if low else []
        limits += [Message("at most {value}", value=high)] if high else []
        return Joined(", ", (_KINDS[attribute.kind], *(limits or filter(None, [attribute.unit]))))

    def _relations(self) -> Iterator[Grid]:
        rows = defaultdict(list)
        for fact in self.model.rows:
            rows[fact.relation].append(fact.row)
        for relation in self.model.relations:
            if cells := [list(map(Shown, row)) for row in (*relation.loaded, *rows[relation.name])]:
                yield Grid([spaced(column.name) for column in relation.columns], cells, self.relation(relation.name))

    def _function(self, function: m.Function) -> Passage:
        parameters = tuple(m.Attribute(parameter.name, parameter.kind) for parameter in function.parameters)
        inside = Phrasing(m.Model(attributes=parameters, functions=self.model.functions))
        call = inside.expression(m.Call(function.name, tuple(m.Ref(it.name) for it in parameters)))
        return Passage(Message("{call} means {formula}", call=call, formula=inside.expression(function.body)))

    def _decisions(self) -> Iterator[Section]:
        """A section for each thing that is concluded, the goals first, and in it what decides first comes first."""
        model = self.model
        found: dict[str, list[tuple[tuple[bool, int], Passage | Grid]]] = {goal: [] for goal in self._kb.goals}
        for rule in model.rules:
            for name in dict.fromkeys(map(m.target, rule.conclusions)):
                found.setdefault(name, []).append((rule.rank[:2], self._rule(rule, name)))
        for table in model.tables:
            first, *others = table.outputs
            found.setdefault(first, []).append(((True, table.priority), self._table(table)))
            pointer = Passage(Message("See the table under {name}", name=in_quotes(self._title(first))))
            for name in others:
                found.setdefault(name, []).append(((True, table.priority), pointer))
        rivals = defaultdict(list)
        for hypothesis in model.hypotheses:
            rivals[hypothesis.attribute].append(hypothesis)
        for name in {**found, **rivals}:
            parts = [part for _, part in sorted(found.get(name, ()), key=lambda pair: pair[0], reverse=True)]
            parts += self._hypotheses(rivals[name]) if name in rivals else ()
            if parts:
                yield Section(self._title(name), [*parts, *self._closing(name)])

    def _rule(self, rule: m.Rule, name: str) -> Passage:
        then = Listing(self.conclusion(each) for each in rule.conclusions if m.target(each) == name)
        notes = [self.because(rule.because)] if rule.because else []
        notes += [Message("Priority {rank}.", rank=rule.priority)] * bool(rule.priority)
        if learned := rule.learned:
            words = Message(
                "Learned from examples, and right on {right} of {all}. Any written rule comes before it.",
                right=learned.right,
                all=learned.decided,
            )
            notes.append(words)
        label, test = spaced(rule.name), rule.condition
        if isinstance(test, m.And | m.Or):
            lead = Message("If all of these hold:") if isinstance(test, m.And) else Message("If any of these holds:")
            points = list(map(self.condition, test.operands))
            return Passage(lead, label, points, Message("then {conclusion}.", conclusion=then), notes)
        text = Message("If {test}, then {conclusion}", test=self.condition(test), conclusion=then) if test else then
        return Passage(text, label, notes=notes)

    def _closing(self, name: str) -> Iterator[Passage]:
        if (attribute := self.model.attribute.get(name)) is None:
            return
        if attribute.default is not None:
            if self._kb.engine.plan.decisions[self._kb.engine.plan.slots[name][0]].is_total:
                yield Passage(Message("The total starts from {value}", value=self.value(attribute.default, name)))
            else:
                yield Passage(Message("Otherwise {claim}", claim=self.claim(name, attribute.default)))
        if attribute.places is not None:
            yield Passage(
                Plural(
                    "It is rounded to {count} decimal place",
                    "It is rounded to {count} decimal places",
                    attribute.places,
                )
            )

    def _table(self, table: m.Table) -> Grid:
        has_reasons = any(row.because for row in table.rows)
        headings = [self._heading(each) for each in (*table.inputs, *map(m.Ref, table.outputs))]
        rows = [
            [
                str(number),
                *(self._cell(*pair) for pair in zip(row.tests, table.inputs, strict=True)),
                *(self._result(*pair) for pair in zip(row.values, table.outputs, strict=True)),
                *[self.because(row.because or "")] * has_reasons,
            ]
            for number, row in enumerate(table.rows, 1)
        ]
        notes = [_POLICIES[table.policy], *[Message("Priority {rank}.", rank=table.priority)] * bool(table.priority)]
        notes += [Message("A dash fits anything.")] * any(None in row.tests for row in table.rows)
        return Grid(["", *headings, *[Message("Why")] * has_reasons], rows, Joined(" ", notes), 1 + len(table.inputs))

    def _heading(self, node: m.Expression) -> str:
        if not isinstance(node, m.Ref):
            return self.expression(node)
        attribute = self.model.attribute[node.attribute]
        return (
            self.filled(attribute.ask)
            if attribute.ask and self.goes_by_question(node.attribute)
            else self.called(node.attribute)
        )

    def _cell(self, test: m.Condition | None, heading: m.Expression, negated: bool = False) -> str:
        """What a test says of its column, without naming the column again."""
        if test is None:
            return _ANY
        if test == m.as_condition(heading):
            return Shown(not negated)
        if isinstance(test, m.Not):
            return self._cell(test.operand, heading, not negated)
        if isinstance(test, m.And | m.Or) and not any(isinstance(part, m.And | m.Or) for part in test.operands):
            parts = [self._cell(part, heading, negated) for part in test.operands]
            return Listing(parts, "standard" if isinstance(test, m.And) != negated else "or")
        if isinstance(test, m.Compare | m.InRange | m.InValues | m.InGroup):
            subject, complement = self.comparison(test, negated)
            if subject == heading:
                return complement
        return self.condition(test, negated)

    def _result(self, value: m.Expression | None, name: str) -> str:
        return "" if value is None else self.beside(value, m.Ref(name))

    def _hypotheses(self, rivals: list[m.Hypothesis]) -> list[Passage | Grid]:
        guide = Message(
            "The likeliest is chosen. Each has a chance to start with, which the signs then raise or lower. "
            "A sign's two figures say how often it is seen when the heading is right, and when it is wrong."
        )
        parts: list[Passage | Grid] = [Passage(guide)]
        headings = Message("Sign"), Message("When right"), Message("When wrong")
        for rival in rivals:
            claim, start = self.claim(rival.attribute, rival.value), _share(rival.prior)
            rows = [[self._sign(it), _share(it.py), _share(it.pn)] for it in rival.triples]
            parts.append(Grid(headings, rows, Message("{claim}: {share} to start with", claim=claim, share=start), 1))
        return parts

    def _sign(self, triple: m.Triple) -> str:
        words = self.condition(triple.evidence)
        return Message("{sign} (it counts only when seen)", sign=words) if triple.when_true else words

    def _examples(self) -> Iterator[Section]:
        for outcome in run_tests(self._kb):
            test = outcome.test
            given = [self._given(it) for it in test.given]
            given += [self.fact(it.relation, map(m.Constant, it.row)) for it in test.rows]
            given += [Message("steps taken: {steps}", steps=test.steps)] * bool(test.steps)
            expected = [part for it in test.expectations for part in m.conjuncts(it.condition)]
            points = list(map(self.condition, expected))
            points += [Message("the rules disagree on {name}", name=self.name(name)) for name in test.conflicts]
            points += [Message("a calculation fails")] * bool(test.problems)
            verdict = (
                Message("✗ The rules do not give this.") if outcome.failures else Message("✓ The rules give this.")
            )
            start = Passage(Message("Given:"), points=given) if given else Passage(Message("No answers are given"))
            yield Section(test.name, [start, Passage(Message("Expected:"), points=points, ending=verdict)])

    def _given(self, given: m.Given) -> str:
        if given.attribute in self.model.relation:
            return Message("{name} is empty", name=self.relation(given.attribute))
        return doubted(self.claim(given.attribute, given.value), given.certainty)


def _share(probability: float) -> str:
    """With every digit that the author gave."""
    return Joined("", (Shown(float(f"{probability * 100:.12g}")), "%"))
