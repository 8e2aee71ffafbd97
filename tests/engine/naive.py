"""The language manual, followed as literally and as slowly as possible. It shares no logic with the engine."""

import math
import operator
from dataclasses import fields, is_dataclass
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from kbshell import model as m
from kbshell.values import show_value

UNKNOWN, BARRED, CONFLICT = (None, 0), (None, "does not apply"), (None, "conflict")


class Unknown(Exception):
    pass


def equal(a, b, tolerance=1e-12):
    numbers = all(isinstance(x, int | float) for x in (a, b))
    return math.isclose(a, b, rel_tol=tolerance) if numbers else a == b


def parts(node):
    if isinstance(node, tuple):
        for item in node:
            yield from parts(item)
    elif is_dataclass(node):
        yield node
        yield from parts(tuple(getattr(node, field.name) for field in fields(node)))


class Naive:
    """`known` maps each (attribute, member) to its value and certainty."""

    def __init__(self, model, case):
        self.model, self.case = model, case
        self.known, self.odds, self.conflicts, self.problems, self.faults = {}, {}, set(), set(), []
        self.slots = [slot for name in model.attribute for slot in self.slots_of(name)]
        self.loose_needs = self.closure()  # Every computed sibling counts here; below, only those outside the cycle.
        self.needs = self.closure()
        while waiting := [slot for slot in self.slots if slot not in self.known]:
            for slot in waiting:
                cycle = {other for other in self.needs[slot] if slot in self.needs[other]}
                if slot not in self.known and self.needs[slot] - cycle <= self.known.keys():
                    self.settle(cycle or {slot}, bool(cycle))

    def value(self, name):
        if self.model.attribute[name].kind is not m.Kind.MANY:
            return self.known[name, None][0]
        presence = {member: self.known[name, member][0] for _, member in self.slots_of(name)}
        present = frozenset(member for member, there in presence.items() if there)
        return present if present or None not in presence.values() else None

    def slots_of(self, name):
        attribute = self.model.attribute[name]
        return [(name, member) for member in (attribute.values if attribute.kind is m.Kind.MANY else [None])]

    def read_by(self, node):
        return {
            slot
            for part in parts(node)
            if hasattr(part, "attribute")
            for slot in ([(part.attribute, part.value)] if isinstance(part, m.Has) else self.slots_of(part.attribute))
        }

    def clauses(self, slot):
        for rule in self.model.rules:
            for conclusion in rule.conclusions:
                if (conclusion.attribute, getattr(conclusion, "value", None)) == slot:
                    siblings = [c for c in rule.conclusions if c is not conclusion and hasattr(c, "expression")]
                    if hasattr(self, "loose_needs"):
                        siblings = [c for c in siblings if not self.depends_on(c.expression, slot)]
                    yield rule, conclusion, siblings

    def depends_on(self, expression, slot):
        return any(read == slot or slot in self.loose_needs[read] for read in self.read_by(expression))

    def closure(self):
        needs = {}
        for slot in self.slots:
            nodes = [self.model.attribute[slot[0]].ask_if]
            nodes += [h.triples for h in self.model.hypotheses if h.attribute == slot[0]]
            for rule, conclusion, siblings in self.clauses(slot):
                nodes += [rule.condition, *(getattr(c, "expression", None) for c in (conclusion, *siblings))]
            needs[slot] = self.read_by(tuple(nodes))
        for middle in self.slots:
            for slot in self.slots:
                if middle in needs[slot]:
                    needs[slot] |= needs[middle]
        return needs

    def settle(self, slots, cyclic):
        self.known |= dict.fromkeys(slots, UNKNOWN)
        earlier_problems, settled = set(self.problems), {}
        while fresh := {
            slot: outcome
            for slot in slots - settled.keys()
            if (outcome := self.decide(slot, cyclic))[0] != UNKNOWN or outcome[1] == "fault"
        }:
            settled |= fresh
            self.known |= {slot: outcome[0] for slot, outcome in fresh.items()}
        self.problems = earlier_problems
        for slot in slots:
            fired_now = self.decide(slot, cyclic)[2]
            (value, certainty), rank, fired_then = settled.get(slot, (UNKNOWN, None, []))
            late = [f for f in fired_now if f[0] not in [g[0] for g in fired_then]]
            if certainty == "conflict" or (
                value is not None
                and isinstance(rank, tuple)
                and any(f[1] >= rank and not equal(f[2], value, 1e-9) for f in late)
            ):
                self.conflicts.add(slot[0])

    def decide(self, slot, cyclic):
        """The value and certainty, the rank that decided, and the rules that fired."""
        name, member = slot
        attribute = self.model.attribute[name]

        def share(value):
            return value if member is None or value is None else member in value

        fired, opened = self.try_rules(slot)
        self.faults = []
        applies = attribute.ask_if is None or self.truth(attribute.ask_if) >= 0
        informed = self.update(name)
        self.problems |= {name} if self.faults else set()
        for fact in self.model.facts:
            if fact.attribute == name:
                return (share(fact.value), 1), "fact", fired
        if name in self.case and applies:
            return (share(self.case[name][0]), self.case[name][1]), "answer", fired
        default = share(attribute.default)
        if default is None and member is not None and name not in self.model.inputs:
            default = False
        if any(isinstance(conclusion, m.Add) for _, conclusion, _ in self.clauses(slot)):
            return self.total(slot, default, fired, opened)
        rank = max([f[1] for f in fired], default=(-1, 0))
        if fired:
            outcome, strength = self.strongest([f for f in fired if f[1] == rank])
        elif name in self.odds and not informed:
            outcome, strength = UNKNOWN, 0
        elif name in self.odds and (best := max(self.odds[name].values())) > 0:
            leaders = [value for value, odds in self.odds[name].items() if equal(float(odds), float(best), 1e-9)]
            outcome, strength = (leaders[0], 1) if len(leaders) == 1 else CONFLICT, 0
        else:
            outcome, strength = (default, 1) if default is not None else UNKNOWN if applies else BARRED, 0
        for open_rank, constant, certainty in opened:
            own_rank = open_rank == rank and certainty == 1 and not cyclic and (outcome, strength) != (CONFLICT, 1)
            spared = constant is not None and outcome[0] is not None and equal(constant, outcome[0])
            if (open_rank > rank or own_rank) and not spared:
                return UNKNOWN, None, fired
        return outcome, rank, fired

    def try_rules(self, slot):
        fired, opened = [], []
        for rule, conclusion, siblings in self.clauses(slot):
            self.faults = []
            truth = 1 if rule.condition is None else self.truth(rule.condition)
            if truth < 0:
                continue
            (value, certainty), *others = [self.concluded(c) for c in (conclusion, *siblings)]
            self.problems |= {rule.name} if self.faults else set()
            rank = (int(rule.learned is None), rule.priority)
            if truth >= 0.2 - 1e-9 and value is not None and all(other is not None for other, _ in others):
                fired.append((id(conclusion), rank, value, conclusion.certainty * min(truth, certainty), rule.name))
            elif rule.learned is None:
                is_constant = isinstance(getattr(conclusion, "expression", m.Constant(0)), m.Constant)
                opened.append((rank, value if is_constant else None, conclusion.certainty))
        return fired, opened

    def total(self, slot, default, fired, opened):
        if opened:
            return UNKNOWN, None, fired
        numbers = [default or 0, *(f[2] for f in fired)]
        gains, losses = sum(n for n in numbers if n > 0), -sum(n for n in numbers if n < 0)
        try:
            value = self.held(slot[0], 0 if equal(gains, losses) else gains - losses)
        except ArithmeticError:
            self.problems |= {f[4] for f in fired} or {rule.name for rule, _, _ in self.clauses(slot)}
            return UNKNOWN, "fault", fired
        return (value, min([f[3] for f in fired], default=1)), "total", fired

    def strongest(self, fired):
        strengths = {}
        for _, _, value, certainty, _ in fired:
            value = next((other for other in strengths if equal(other, value)), value)
            strengths[value] = 1 - (1 - strengths.get(value, 0)) * (1 - certainty)
        (value, best), *rest = sorted(strengths.items(), key=lambda pair: -pair[1])
        if rest and best - rest[0][1] <= 1e-9:
            return CONFLICT, best
        if rest and isinstance(value, bool):
            best = (best - rest[0][1]) / (1 - rest[0][1])
        return (value, best), best

    def update(self, name):
        informed = False
        for hypothesis in (h for h in self.model.hypotheses if h.attribute == name):
            prior = Fraction(hypothesis.prior)
            ratios = []
            for triple in hypothesis.triples:
                truth = self.truth(triple.evidence)
                informed |= truth != 0
                py, pn = (Fraction(p) if truth > 0 else 1 - Fraction(p) for p in (triple.py, triple.pn))
                if truth and (py or pn):
                    moved = prior + Fraction(abs(truth)) * (py * prior / (py * prior + pn * (1 - prior)) - prior)
                    ratios.append(math.inf if moved == 1 else moved / (1 - moved) / (prior / (1 - prior)))
            odds = 0 if 0 in ratios else math.prod(ratios, start=prior / (1 - prior))
            self.odds.setdefault(name, {})[hypothesis.value] = odds
        return informed

    def probability(self, name, value):
        odds = self.odds[name][value]
        return 1.0 if odds == math.inf else float(odds / (1 + odds))

    def concluded(self, conclusion):
        if isinstance(conclusion, m.Member):
            return conclusion.present, 1
        try:
            certainty = self.sureness(conclusion.expression)
            value = self.calculate(conclusion.expression)
            return value if isinstance(conclusion, m.Add) else self.held(conclusion.attribute, value), certainty
        except Unknown:
            return UNKNOWN
        except (ArithmeticError, ValueError):
            self.faults.append(conclusion)
            return UNKNOWN

    def held(self, name, value):
        attribute = self.model.attribute[name]
        if attribute.kind is m.Kind.INTEGER and not equal(value, round(value)):
            raise ArithmeticError
        if attribute.low is not None and not equal(value, min(max(value, attribute.low), attribute.high)):
            raise ArithmeticError
        return round(value) if attribute.kind is m.Kind.INTEGER else value

    def sureness(self, node):
        inner = {id(p) for part in parts(node) if isinstance(part, m.Certainty) for p in parts(part)}
        read = [p for p in parts(node) if isinstance(p, m.Ref | m.Flag | m.InGroup | m.Has) and id(p) not in inner]
        outcomes = [self.known[slot] for slot in self.read_by(tuple(read))]
        if any(value is None for value, _ in outcomes):
            raise Unknown(-1 if BARRED in outcomes else 0)
        return min([certainty for _, certainty in outcomes], default=1)

    def truth(self, node):
        match node:
            case m.Not():
                return -self.truth(node.operand)
            case m.And() | m.Or() | m.AtLeast():
                ranked = sorted(map(self.truth, node.operands), reverse=True)
                return ranked[-1 if isinstance(node, m.And) else 0 if isinstance(node, m.Or) else node.count - 1]
            case m.IsKnown():
                known = all(self.known[slot][0] is not None for slot in self.slots_of(node.attribute))
                return 1 if known == node.known else -1
            case m.IsEmpty():
                return -max(self.truth(m.Has(*slot)) for slot in self.slots_of(node.attribute))
        try:
            certainty = self.sureness(node)
            return certainty if self.holds(node) else -certainty
        except Unknown as unknown:
            return unknown.args[0]
        except (ArithmeticError, ValueError):
            self.faults.append(node)
            return 0

    def holds(self, node):
        match node:
            case m.Flag() | m.Has():
                return self.known[node.attribute, getattr(node, "value", None)][0]
            case m.InGroup():
                return self.value(node.attribute) in self.model.group[node.attribute, node.group].values
            case m.InValues():
                return any(equal(self.calculate(node.subject), value) for value in node.values)
            case m.InRange():
                return self.holds(m.Compare(node.subject, ">=", node.low)) & self.holds(
                    m.Compare(node.subject, "<=", node.high)
                )
        a, b = self.calculate(node.left), self.calculate(node.right)
        order = "=" if equal(a, b) else "!" if node.comparator in ("=", "!=") else "<" if a < b else ">"
        return order != "=" if node.comparator == "!=" else order in node.comparator

    def calculate(self, node):
        match node:
            case m.Constant():
                return node.value
            case m.Ref():
                return self.value(node.attribute)
            case m.Negative():
                return -self.calculate(node.operand)
            case m.Probability():
                return self.probability(node.attribute, node.value)
            case m.Certainty():
                return self.truth(node.condition)
            case m.Template():
                return "".join(
                    p if isinstance(p, str) else show_value(self.value(p.attribute), self.model.attribute[p.attribute])
                    for p in node.parts
                )
            case m.Call():
                return FUNCTIONS[node.function](*map(self.calculate, node.arguments))
        value, *rest = map(self.calculate, node.operands)
        for sign, operand in zip(node.operators, rest, strict=True):
            cancels = sign in "+-" and equal(value, operand if sign == "-" else -operand)
            value = 0 if cancels else OPERATORS[sign](value, operand)
            if math.isinf(value):
                raise ArithmeticError
        return value


def years(start, end):
    if end < start:
        return -years(end, start)
    return max(n for n in range(200) if (start.year + n, start.month, start.day) <= (end.year, end.month, end.day))


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": math.pow}
FUNCTIONS = {
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": math.sqrt,
    "round": lambda x: float(Decimal(f"{x:.15g}").to_integral_value(ROUND_HALF_UP)),
    "years": years,
    "days": lambda start, end: (end - start).days,
}
