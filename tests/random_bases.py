"""Random knowledge bases and cases for property tests, small enough to be dense with interplay."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time

from hypothesis import strategies as st

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS
from kbshell.core.types import APPROXIMATE, INTEGER, SMALL, TYPE_OF

COLOURS = ("red", "green", "blue")
DATES = (date(2000, 2, 29), date(2018, 2, 28), date(2018, 3, 1))
TIMES = (time(0, 0), time(7, 30), time(23, 59, 30))
MOMENTS = (datetime(1969, 12, 31, 23, 0), datetime(2018, 1, 31, 7, 30), datetime(2018, 2, 28))
NUMBERS = (0.0, 0.1, 0.3, 1.0, 2.5, -2.0)
INTEGERS = (0, 1, 2, 3)
# An attribute whose cost is 2 draws on these, which floats get wrong.
DECIMALS = (2054.41, 2054.4, 0.01, 1.1, 3.3, 3.0, 123456789.012345)
LONG_INTEGERS = (2**53, 2**53 + 1, 10**19 + 1, 1, 3)
CERTAINTIES = (1.0, 1.0, 0.9, 0.5, 0.5, 0.125)
CHANCES = (0.0, 0.1, 0.3, 0.5, 0.8, 1.0)
KINDS = (
    *[m.Kind.BOOLEAN] * 3,
    *[m.Kind.CHOICE] * 2,
    m.Kind.NUMBER,
    m.Kind.INTEGER,
    m.Kind.MANY,
    m.Kind.TEXT,
    m.Kind.DATE,
)
CLOCK_KINDS = (m.Kind.TIME, m.Kind.DATETIME, m.Kind.DATETIME)

SHARE = m.Function(
    "share",
    (m.Column("part", m.Kind.NUMBER), m.Column("whole", m.Kind.NUMBER)),
    m.If(
        m.Compare(m.Ref("whole"), "!=", m.Constant(0)),
        m.Arithmetic((m.Ref("part"), m.Ref("whole")), ("/",)),
        m.Ref("part"),
    ),
)

ALL_FEATURES = frozenset(
    (
        "arithmetic", "ask_if", "asked_conclusions", "certainty", "choices", "clocks", "cycles", "functions",
        "hypotheses", "input_defaults", "is_known", "learned", "long_numbers", "places", "tables", "totals",
    )
)  # fmt: skip
# With only these, one more answer never changes a conclusion already drawn.
MONOTONE_FEATURES = frozenset(("arithmetic", "choices", "clocks", "functions", "long_numbers", "tables", "totals"))


def values_of(attribute):
    """The few values that cases and rules use for an attribute."""
    return {
        m.Kind.BOOLEAN: (True, False),
        m.Kind.CHOICE: COLOURS,
        m.Kind.TEXT: ("red", "some text", "Red"),
        m.Kind.NUMBER: DECIMALS if attribute.cost == 2 else NUMBERS,
        m.Kind.INTEGER: LONG_INTEGERS if attribute.cost == 2 else INTEGERS,
        m.Kind.DATE: DATES,
        m.Kind.TIME: TIMES,
        m.Kind.DATETIME: MOMENTS,
        m.Kind.MANY: (frozenset(), frozenset(COLOURS[:1]), frozenset(COLOURS[1:]), frozenset(COLOURS)),
    }[attribute.kind]


def random_case(model, rng, answered=0.75, doubted=0.0):
    """`{input: (value, certainty)}`."""
    return {
        name: (rng.choice(values_of(attribute)), rng.choice(CERTAINTIES) if rng.random() < doubted else 1.0)
        for name, attribute in model.inputs.items()
        if rng.random() < answered
    }


def random_model(rng, features=ALL_FEATURES):
    """A valid model that uses a random part of the features."""
    return _Builder(rng, {feature for feature in sorted(features) if rng.random() < 0.55}).model()


def models(features=ALL_FEATURES):
    return st.randoms(use_true_random=True).map(lambda rng: random_model(rng, features))


@dataclass
class _Builder:
    rng: object
    features: set

    def has(self, feature, chance=1.0):
        return feature in self.features and self.rng.random() < chance

    def model(self):
        rng = self.rng
        # Long numbers keep apart from approximations, whose tolerance would hide their last digits.
        self.is_exact = self.has("long_numbers", 0.6)
        input_count = rng.randint(2, 5)
        self.attributes = [self.attribute(f"a{i}") for i in range(input_count + rng.randint(1, 5))]
        self.rules, self.hypotheses, self.facts, self.tables = [], [], [], []
        self.totals = {a.name for a in self.attributes[input_count:] if a.kind.numeric and self.has("totals", 0.5)}
        # Only these may be read out of order, and tests of absence keep to the inputs, so no cycle is an error.
        self.is_cyclic = self.has("cycles")
        self.plain_inputs = self.attributes[:input_count]
        for position, attribute in enumerate(self.attributes):
            self.earlier = self.attributes[:position]
            self.readable = self.earlier
            if position < input_count:
                self.attributes[position] = self.as_input(attribute)
                continue
            self.readable = self.attributes if self.is_cyclic else self.earlier
            self.conclude(attribute, self.attributes[position + 1 :])
            if rng.random() < 0.4:
                attribute = replace(attribute, default=rng.choice(values_of(attribute)))
            self.attributes[position] = self.asked(attribute) if self.has("asked_conclusions", 0.3) else attribute
        goals = [a.name for a in self.attributes[input_count:] if rng.random() < 0.6] or [self.attributes[-1].name]
        return self.with_goals(goals)

    def with_goals(self, goals):
        return m.Model(
            attributes=tuple(self.attributes),
            groups=tuple(
                m.Group(f"{a.name}_cool", a.name, COLOURS[1:]) for a in self.attributes if a.kind is m.Kind.CHOICE
            ),
            goals=tuple(goals),
            facts=tuple(self.facts),
            rules=tuple(self.rules),
            hypotheses=tuple(self.hypotheses),
            functions=(SHARE,) if self.has("functions") else (),
            tables=tuple(self.tables),
        )

    def attribute(self, name):
        kind = self.rng.choice(CLOCK_KINDS if self.has("clocks", 0.2) else KINDS)
        attribute = m.Attribute(name, kind, COLOURS if kind in (m.Kind.CHOICE, m.Kind.MANY) else ())
        if kind.numeric and self.is_exact and self.rng.random() < 0.6:
            return replace(attribute, cost=2)
        if kind is m.Kind.NUMBER and self.has("places", 0.4):
            attribute = replace(attribute, places=1)
        return replace(attribute, low=-2, high=5) if kind.numeric and self.rng.random() < 0.5 else attribute

    def as_input(self, attribute):
        if self.rng.random() < 0.08:
            self.facts.append(m.Fact(attribute.name, self.rng.choice(values_of(attribute))))
            return attribute
        if self.has("input_defaults", 0.3):
            attribute = replace(attribute, default=self.rng.choice(values_of(attribute)))
        return self.asked(attribute) if self.rng.random() < 0.7 else attribute

    def asked(self, attribute):
        ask_if = self.condition(1) if self.earlier and self.has("ask_if", 0.4) else None
        has_else = ask_if and attribute.name not in self.totals and self.rng.random() < 0.3
        otherwise = self.rng.choice(values_of(attribute)) if has_else else None
        return replace(attribute, ask=m.Template((f"What is {attribute.name}?",)), ask_if=ask_if, otherwise=otherwise)

    def conclude(self, attribute, later):
        rng = self.rng
        if attribute.kind in (m.Kind.CHOICE, m.Kind.BOOLEAN) and self.has("hypotheses", 0.6):
            evidence = [self.condition(rng.choice((0, 0, 1))) for _ in range(3)]
            for value in values_of(attribute)[: rng.choice((1, 3, 3))]:
                triples = [
                    m.Triple(e, rng.choice(CHANCES), rng.choice(CHANCES), when_true=luck < 0.2)
                    for e in evidence
                    if (luck := rng.random()) < 0.8
                ]
                self.hypotheses.append(m.Hypothesis(attribute.name, value, rng.choice((0.1, 0.3, 0.5)), tuple(triples)))
            if rng.random() < 0.6:
                return
        if self.has("tables", 0.4):
            self.tables.append(self.table(attribute))
            if rng.random() < 0.7:
                return
        for _ in range(rng.randint(1, 4)):
            conclusions = [self.conclusion(attribute)]
            if later and rng.random() < 0.15:
                conclusions.append(self.conclusion(rng.choice(later)))
            skips = tuple(
                a.name for a in self.plain_inputs if a in self.earlier and not a.ask_if and rng.random() < 0.3
            )
            self.rules.append(
                m.Rule(
                    f"r{len(self.rules)}",
                    self.condition(rng.choice((0, 1, 1, 2))) if rng.random() < 0.92 else None,
                    tuple(conclusions),
                    priority=rng.choice((0, 0, 0, 1, 2)),
                    learned=m.Learned("id3", 1, 2, skips) if self.has("learned", 0.4) else None,
                )
            )

    def table(self, attribute):
        """With a priority that no rule has."""
        rng = self.rng
        headings = rng.sample(self.readable, min(len(self.readable), rng.randint(1, 3)))
        conclusions = [self.conclusion(attribute) for _ in range(rng.randint(1, 4))]
        values = [m.Constant(each.value) if isinstance(each, m.Member) else each.expression for each in conclusions]
        rows = [
            m.TableRow(tuple(self.test(a) if rng.random() < 0.7 else None for a in headings), (value,))
            for value in values
        ]
        policies = {m.Add: ["sum"], m.Member: ["collect"]}.get(type(conclusions[0]), ["unique", "first", "first"])
        inputs = tuple(m.Ref(heading.name) for heading in headings)
        name, policy = f"t{len(self.tables)}", rng.choice(policies)
        return m.Table(name, policy, inputs, (attribute.name,), tuple(rows), rng.choice((-1, 3)))

    def conclusion(self, attribute):
        rng = self.rng
        certainty = rng.choice(CERTAINTIES) if self.has("certainty") else 1.0
        if attribute.kind is m.Kind.MANY:
            return m.Member(attribute.name, rng.choice(COLOURS), rng.random() < 0.75, certainty)
        expression = m.Constant(rng.choice(values_of(attribute)))
        others = [a for a in self.readable if a.name != attribute.name]
        if self.has("arithmetic", 0.5):
            alike = [a for a in others if a.kind is attribute.kind]
            if attribute.kind.numeric:
                expression = self.number(others, 2, attribute)
            elif attribute.kind is m.Kind.TEXT and others:
                template = m.Template(("It is ", m.Ref(rng.choice(others).name)))
                expression = (rng.random() < 0.4 and self.call(others, 1, m.Kind.TEXT)) or template
            elif call := rng.random() < 0.6 and self.call(others, 1, attribute.kind):
                expression = call
            elif alike:
                expression = m.Ref(rng.choice(alike).name)
        if others and self.has("choices", 0.25):
            test, constant = self.condition_on(others), m.Constant(rng.choice(values_of(attribute)))
            is_truth = attribute.kind is m.Kind.BOOLEAN and rng.random() < 0.6
            expression = m.as_value(test) if is_truth else m.If(test, *rng.sample([expression, constant], 2))
        return (m.Add if attribute.name in self.totals else m.Assign)(attribute.name, expression, certainty)

    def number(self, readable, depth, held_by=None):
        rng = self.rng
        numeric = [a for a in readable if a.kind.numeric]
        roll = rng.random()
        if depth == 0 or roll < 0.25:
            if numeric and rng.random() < 0.75:
                return m.Ref(rng.choice(numeric).name)
            return m.Constant(rng.choice(values_of(held_by) if held_by else NUMBERS))
        if roll < 0.45 and (call := self.call(readable, depth, m.Kind.NUMBER)):
            return call
        if readable and self.has("choices", 0.15):
            return m.If(self.condition_on(readable), *(self.number(readable, depth - 1, held_by) for _ in "ab"))
        if numeric and self.has("functions", 0.15):
            return m.Call("share", (self.number(readable, depth - 1), m.Ref(rng.choice(numeric).name)))
        believed = [h for h in self.hypotheses if h.attribute in {a.name for a in self.earlier}]
        if roll < 0.55 and believed and not (self.is_cyclic or self.is_exact):
            hypothesis = rng.choice(believed)
            return m.Probability(hypothesis.attribute, hypothesis.value)
        if roll < 0.6 and self.has("certainty") and not (self.is_cyclic or self.is_exact):
            return m.Certainty(self.condition(0))
        operands = (self.number(readable, depth - 1), self.number(readable, depth - 1))
        if not any(isinstance(part, m.Ref | m.Probability | m.Certainty) for each in operands for part in m.walk(each)):
            return operands[0] if held_by is None else m.Constant(rng.choice(values_of(held_by)))
        return m.Arithmetic(operands, (rng.choice("++--**//" if self.is_exact else "++--**/^"),))

    def call(self, readable, depth, gives):
        """Of any form in the table of functions for which the attributes can supply the first argument."""
        rng = self.rng

        def kind_of(held_as):
            kinds = (kind for kind, each in TYPE_OF.items() if each is held_as and not kind.numeric)
            return next((m.Kind.TEXT if kind is m.Kind.CHOICE else kind for kind in kinds), m.Kind.NUMBER)

        def holders(held_as):
            return [a for a in readable if a.kind is not m.Kind.MANY and kind_of(TYPE_OF[a.kind]) is kind_of(held_as)]

        forms = [
            (name, form)
            for name, function in FUNCTIONS.items()
            for form in (*function.forms, *function.forms_taking(5))
            if kind_of(form.gives) is gives and holders(form.takes[0])
            if not (self.is_exact and (APPROXIMATE in form.takes or (form.can_fault and gives.temporal)))
        ]
        if not forms:
            return None
        name, form = rng.choice(forms)
        arguments = [m.Ref(rng.choice(holders(form.takes[0])).name)]
        for taken in form.takes[1:]:
            if taken is not SMALL and holders(taken) and rng.random() < 0.4:
                arguments.append(m.Ref(rng.choice(holders(taken)).name))
            elif taken.is_numeric and not taken.serves_as(INTEGER):
                arguments.append(self.number(readable, depth - 1))
            else:
                kind = m.Kind.INTEGER if taken.is_numeric else kind_of(taken)
                arguments.append(m.Constant(rng.choice(values_of(m.Attribute("", kind)))))
        return m.Call(name, tuple(arguments))

    def condition_on(self, attributes):
        """A small one, to stand within a value."""
        outer, self.readable, features = self.readable, attributes, self.features
        self.features = (
            features - {"choices", "is_known", "certainty"}
            if self.rng.random() < 0.8
            else features - {"is_known", "certainty"}
        )
        condition = self.condition(self.rng.choice((0, 0, 1)))
        self.readable, self.features = outer, features
        return condition

    def condition(self, depth):
        rng = self.rng
        if depth == 0:
            if self.has("is_known", 0.15):
                testable = [a for a in self.plain_inputs if a in self.earlier] if self.is_cyclic else self.earlier
                if testable:
                    return m.IsKnown(rng.choice(testable).name, rng.random() < 0.5)
            test = self.test(rng.choice(self.readable))
            return m.Not(test) if rng.random() < 0.2 else test
        operands = tuple(self.condition(rng.randrange(depth)) for _ in range(rng.randint(2, 3)))
        return rng.choice(
            (m.And(operands), m.And(operands), m.Or(operands), m.AtLeast(2, operands), m.Not(m.Or(operands)))
        )

    def test(self, attribute):
        rng, name, kind = self.rng, attribute.name, attribute.kind
        constant = m.Constant(rng.choice(values_of(attribute)))
        alike = [a for a in self.readable if a.kind is kind and a.name != name]
        if kind is m.Kind.MANY:
            return m.IsEmpty(name) if rng.random() < 0.25 else m.Has(name, rng.choice(COLOURS))
        if kind is m.Kind.BOOLEAN:
            return m.Flag(name)
        if self.has("arithmetic", 0.15) and (call := self.call([attribute], 1, m.Kind.BOOLEAN)):
            return m.Predicate(call)
        roll = rng.random()
        if roll < 0.15:
            return m.InValues(m.Ref(name), tuple(rng.sample(values_of(attribute), 2)))
        if roll < 0.3 and kind is m.Kind.CHOICE:
            return m.InGroup(name, f"{name}_cool")
        ordered = kind not in (m.Kind.CHOICE, m.Kind.TEXT)
        if roll < 0.3 and ordered:
            return m.InRange(m.Ref(name), *map(m.Constant, sorted(rng.sample(values_of(attribute), 2))))
        comparator = rng.choice(("=", "!=", "<", "<=", ">", ">=") if ordered else ("=", "=", "!="))
        if self.has("arithmetic", 0.5) and (kind.numeric or alike):
            other = self.number(self.readable, 2) if kind.numeric else m.Ref(rng.choice(alike).name)
            return m.Compare(m.Ref(name), comparator, other)
        return m.Compare(m.Ref(name), comparator, constant)
