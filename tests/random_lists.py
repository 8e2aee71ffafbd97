"""Random bases with lists of things, and cases for them."""

from dataclasses import replace

from kbshell import Answer
from kbshell import model as m
from kbshell.paths import MOST_THINGS, Lists, of_second
from tests.random_bases import ALL_FEATURES, CERTAINTIES, COLOURS, _Builder, values_of

LIST_FEATURES = ALL_FEATURES - {"cycles", "learned"} | {"filled", "pairs"}
_LISTS = {"people": "p", "p.jobs": "j", "pets": "q"}


def random_model_with_lists(rng, features=LIST_FEATURES):
    return _ListBuilder(rng, {feature for feature in sorted(features) if rng.random() < 0.5}).model()


def random_nested_case(model, rng, answered=0.75, doubted=0.0, longest=3, owner=""):
    """As `kb.run` takes it."""
    case = {}
    for name, attribute in model.inputs.items():
        if model.lists.owner(name) != owner or rng.random() >= answered + 0.1 * bool(attribute.item):
            continue
        if attribute.item:
            count = rng.randint(0, longest)
            value = [random_nested_case(model, rng, answered, doubted, longest, name) for _ in range(count)]
        else:
            value = rng.choice(values_of(attribute))
            value = Answer(value, rng.choice(CERTAINTIES)) if rng.random() < doubted else value
        case[model.lists.local(name)] = value
    return case


class _ListBuilder(_Builder):
    def model(self):
        rng = self.rng
        self.is_exact, self.is_cyclic = self.has("long_numbers", 0.6), False
        self.rules, self.hypotheses, self.facts, self.tables, self.totals = [], [], [], [], set()
        self.lists = Lists({name: item for name, item in _LISTS.items() if name == "people" or rng.random() < 0.45})
        self.attributes, self.plain_inputs, self.seen, self.nesting = [], [], set(), 2
        for owner in ("", *self.lists):
            if owner:
                self.turn_to(self.lists.owner(owner))
                listed = m.Attribute(owner, m.Kind.INTEGER, low=0, high=MOST_THINGS, item=self.lists[owner])
                self.attributes.append(replace(self.asked(listed), otherwise=None))
            for _ in range(rng.randint(1, 2 + (owner == "people"))):
                self.attributes.append(self.as_input(self.next_attribute(owner)))
        self.nesting, first = 0, len(self.attributes)
        for _ in range(rng.randint(2, 6)):
            if "notes" not in self.lists and self.has("filled", 0.4):
                self.fill_notes()
            attribute = self.next_attribute(rng.choice(("", "", *self.lists)))
            self.totals |= {attribute.name} if attribute.kind.numeric and self.has("totals", 0.3) else set()
            self.conclude(attribute, [])
            default = rng.choice(values_of(attribute)) if rng.random() < 0.4 else None
            self.attributes.append(replace(attribute, default=default))
        concluded = [a.name for a in self.attributes[first:] if not a.item]
        return self.with_goals([name for name in concluded[:-1] if rng.random() < 0.5] + concluded[-1:])

    def turn_to(self, owner):
        self.seen = {"", *self.lists.chain(owner)}
        self.earlier = self.readable = self.of(self.seen)

    def of(self, owners):
        return [a for a in self.attributes if not a.item and self.lists.owner(a.name) in owners]

    def next_attribute(self, owner):
        self.turn_to(owner)
        return self.attribute(f"{self.lists.prefix(owner)}a{len(self.attributes)}")

    def fill_notes(self):
        owner = self.rng.choice(("", "people"))
        self.turn_to(owner)
        name = self.lists.prefix(owner) + "notes"
        if "n" in self.lists.of_item:
            return
        cell = self.attribute(f"n.a{len(self.attributes)}")
        cell = replace(cell, kind=m.Kind.CHOICE) if cell.kind is m.Kind.MANY else cell
        tests = [self.condition(0) for _ in range(self.rng.randint(1, 3))]
        rows = [
            m.TableRow(tuple(test if test is own else None for test in tests), (self.conclusion(cell).expression,))
            for own in tests
        ]
        self.tables.append(
            m.Table("due", "collect", tuple(map(m.as_value, tests)), (cell.name,), tuple(rows), fills=name)
        )
        self.attributes += [m.Attribute(name, m.Kind.INTEGER, low=0, high=MOST_THINGS, item="n"), cell]
        self.lists.add(name, "n")

    def condition(self, depth):
        rng = self.rng
        if depth or self.nesting > 1 or rng.random() < 0.55:
            return super().condition(depth)
        tally = self.aggregate(rng.choice(("any", "all", "count", "sum", "min", "max", "mean")))
        if tally.kind is m.Kind.BOOLEAN:
            test = m.Predicate(tally)
        else:
            bound = m.Constant(
                rng.choice(values_of(m.Attribute("", tally.kind if tally.kind.temporal else m.Kind.INTEGER)))
            )
            test = m.Compare(tally, rng.choice(("=", "<", ">", ">=")), bound)
        return m.Not(test) if rng.random() < 0.2 else test

    def number(self, readable, depth, held_by=None):
        if self.nesting < 2 and self.rng.random() < 0.3:
            tally = self.aggregate(self.rng.choice(("count", "sum", "sum", "min", "max", "mean")))
            if tally.kind is m.Kind.NUMBER:
                return tally
        return super().number(readable, depth, held_by)

    def aggregate(self, function):
        rng, lists, outer = self.rng, self.lists, (self.seen, self.readable, self.earlier, self.nesting)
        over = rng.choice(list(lists))
        if function == "count" and lists.owner(over) in self.seen and rng.random() < 0.2:
            return m.Aggregate("count", m.Ref(over), m.EVERY)
        subject, second = rng.choice(self.of({over})), None
        if over in self.seen and not self.nesting and self.has("pairs", 0.7):
            second, self.nesting = ("other", over), 2
            other = replace(subject, name=of_second(over, "other", lists.local(subject.name)))
            test = self.test(other)
            test = m.InValues(m.Ref(other.name), COLOURS[1:]) if isinstance(test, m.InGroup) else test
            if subject.kind is not m.Kind.MANY and rng.random() < 0.7:
                test = m.Compare(
                    m.Ref(other.name), rng.choice("=<" if subject.kind.ordered else "="), m.Ref(subject.name)
                )
            subject = other
        else:
            self.seen, self.nesting = {"", *lists.chain(over)}, self.nesting + 1
            self.readable = self.earlier = self.of(self.seen)
            test = self.test(subject)
        condition = rng.choice((m.And, m.Or))((test, self.condition(0))) if rng.random() < 0.35 else test
        operand, kind = None, m.Kind.BOOLEAN if function in ("any", "all") else m.Kind.NUMBER
        if function not in ("any", "all", "count"):
            is_extreme = function in ("min", "max") and subject.kind.temporal
            if is_extreme or (subject.kind.numeric and rng.random() < 0.7):
                operand, kind = m.Ref(subject.name), subject.kind if is_extreme else kind
                condition = m.EVERY if rng.random() < 0.6 else condition
            else:
                operand = self.number(self.readable, 1)
        self.seen, self.readable, self.earlier, self.nesting = outer
        return m.Aggregate(function, operand, condition, second, kind)
