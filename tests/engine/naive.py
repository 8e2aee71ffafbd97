"""The language manual, followed as literally and as slowly as possible. It works on the model, not the plan."""

import math
import operator
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction

from kbshell import model as m
from kbshell.core.functions import FUNCTIONS as TABLE
from kbshell.core.numbers import Fault, divide
from kbshell.core.types import APPROXIMATE, INTEGER, type_of_value
from kbshell.values import show_value

UNKNOWN, BARRED, CONFLICT = (None, 0), (None, "does not apply"), (None, "conflict")
NO_VALUE = None, "no rule applies"
ENDLESS = 10**308


class Absent(Exception):
    """The argument lists what the operands hold in the place of a value."""


class Undecided(Exception):
    """An `if` has no value."""


class TooHard(Exception):
    """Whether a total is decided early would take reasoning about its formulas."""


def on_paper(value):
    """Exact numbers are fractions, and a float is an approximation."""
    return Fraction(f"{value:.15g}") if type(value) is float else Fraction(value) if type(value) is int else value


def settled(number):
    return Fraction(f"{number:.14g}") if type(number) is float else number


def equal(a, b, tolerance=1e-12):
    return math.isclose(a, b, rel_tol=tolerance) if float in (type(a), type(b)) else a == b


def parts(node):
    if isinstance(node, tuple):
        for item in node:
            yield from parts(item)
    elif is_dataclass(node):
        yield node
        yield from parts(tuple(getattr(node, field.name) for field in fields(node)))


def written_out(model):
    """With a rule for each row of a table, and the body of a function in the place of each call."""

    def inlined(node, given=None):
        if isinstance(node, tuple):
            return tuple(inlined(item, given) for item in node)
        if isinstance(node, m.Ref) and given:
            return given[node.attribute]
        if isinstance(node, m.Call) and (function := model.function.get(node.function)):
            names = [parameter.name for parameter in function.parameters]
            return inlined(function.body, dict(zip(names, inlined(node.arguments, given), strict=True)))
        if isinstance(node, m.Holds):
            return m.If(inlined(node.condition, given), m.Constant(True), m.Constant(False))
        if not is_dataclass(node):
            return node
        return replace(node, **{field.name: inlined(getattr(node, field.name), given) for field in fields(node)})

    rules = list(model.rules)
    for table in model.tables:
        for number, row in enumerate(table.rows, 1):
            (name,), (value,) = table.outputs, row.values
            conclusion = {"sum": m.Add, "collect": lambda a, v: m.Member(a, v.value)}.get(table.policy, m.Assign)
            priority = table.priority - Fraction(number, 1000) * (table.policy == "first")
            condition = m.all_of([test for test in row.tests if test])
            rules.append(m.Rule(f"{table.name} row {number}", condition, (conclusion(name, value),), priority))
    return replace(inlined(replace(model, rules=tuple(rules), tables=())), functions=())


def outside(node, kinds):
    """Its parts, but not those within a part of these kinds."""
    if isinstance(node, tuple):
        for item in node:
            yield from outside(item, kinds)
    elif is_dataclass(node):
        yield node
        if not isinstance(node, kinds):
            yield from outside(tuple(getattr(node, field.name) for field in fields(node)), kinds)


class Naive:
    """`known` maps each (attribute, member) to its value and certainty."""

    passes_over = False

    def __init__(self, model, case):
        self.model, self.case = written_out(model), case
        self.known, self.odds, self.conflicts, self.problems, self.faults = {}, {}, set(), set(), []
        self.bounds, self.cycle = {}, set()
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
        self.cycle = slots if cyclic else set()
        earlier_problems, settled = set(self.problems), {}
        while fresh := {
            slot: outcome
            for slot in slots - settled.keys()
            if (outcome := self.decide(slot, cyclic))[0] not in (UNKNOWN, BARRED, NO_VALUE) or outcome[1] == "fault"
        }:
            settled |= fresh
            self.known |= {slot: outcome[0] for slot, outcome in fresh.items()}
        self.problems = earlier_problems
        last = {slot: self.decide(slot, cyclic) for slot in slots}
        self.known |= {slot: last[slot][0] for slot in slots - settled.keys()}
        for slot in slots:
            fired_now = last[slot][2]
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
            return on_paper(value) if member is None or value is None else member in value

        fired, opened, faulty = self.try_rules(slot)
        self.faults, self.skips = [], ()
        asking = 1 if attribute.ask_if is None else self.truth(attribute.ask_if)
        informed = self.update(name)
        self.problems |= {name} if self.faults else set()
        for rule, rank in faulty:
            is_outranked = (name in self.case and asking >= 0) or any(f[1] > rank for f in fired)
            self.problems |= set() if " row " in rule and is_outranked else {rule}
        for fact in self.model.facts:
            if fact.attribute == name:
                return (share(fact.value), 1), "fact", fired
        if name in self.case and asking >= 0:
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
        else:
            outcome, strength = self.most_probable(name) or self.fallback(attribute, share, default, asking), 0
        for open_rank, constant, certainty, _ in opened:
            own_rank = open_rank == rank and certainty == 1 and not cyclic and (outcome, strength) != (CONFLICT, 1)
            spared = constant is not None and outcome[0] is not None and equal(constant, outcome[0])
            if (open_rank > rank or own_rank) and not spared:
                return UNKNOWN, None, fired
        return outcome, rank, fired

    def most_probable(self, name):
        odds = dict(self.odds.get(name, {}))
        if len(odds) == 1:
            (value,) = odds
            odds[not value if isinstance(value, bool) else None] = 1
        best = max(odds.values(), default=0)
        leaders = [value for value in odds if best and equal(float(odds[value]), float(best), 1e-9)]
        return CONFLICT if len(leaders) > 1 else None if leaders in ([], [None]) else (on_paper(leaders[0]), 1)

    def fallback(self, attribute, share, default, asking):
        otherwise = share(attribute.otherwise)
        if otherwise is not None and asking <= 0:
            return (otherwise, 1) if asking < 0 or otherwise == default else UNKNOWN
        if default is not None:
            return default, 1
        if attribute.name in self.odds:
            return UNKNOWN
        return NO_VALUE if attribute.name not in self.model.inputs else BARRED if asking < 0 else UNKNOWN

    def try_rules(self, slot):
        fired, opened, faulty = [], [], []
        for rule, conclusion, siblings in self.clauses(slot):
            self.faults = []
            skips = self.skips = rule.learned.skips if rule.learned else ()
            truth = 1 if rule.condition is None else self.truth(rule.condition, skips=skips)
            read = [s for c in (conclusion, *siblings) for s in self.operands(getattr(c, "expression", None))]
            if truth < 0 or any(self.known[s] == BARRED or (s[0] in skips and self.known[s][0] is None) for s in read):
                continue
            (value, certainty), *others = [self.concluded(c) for c in (conclusion, *siblings)]
            rank = (int(rule.learned is None), rule.priority)
            faulty += [(rule.name, rank)] if self.faults else []
            if truth >= 0.2 - 1e-9 and value is not None and all(other is not None for other, _ in others):
                fired.append((id(conclusion), rank, value, conclusion.certainty * min(truth, certainty), rule.name))
            else:
                constant = None if self.read_by(getattr(conclusion, "expression", None)) else value
                opened.append((rank, constant, conclusion.certainty, (rule, conclusion, truth)))
        return fired, opened, faulty

    def total(self, slot, default, fired, opened):
        numbers, certainty = [default or 0, *(f[2] for f in fired)], min([f[3] for f in fired], default=1)
        if opened:
            if not self.cycle:
                self.bounds[slot] = self.ends(slot[0], sum(numbers), certainty, [each[3] for each in opened])
            return UNKNOWN, None, fired
        gains, losses = sum(n for n in numbers if n > 0), -sum(n for n in numbers if n < 0)
        try:
            value = self.held(slot[0], 0 if equal(gains, losses) else gains - losses)
        except ArithmeticError:
            self.problems |= {f[4] for f in fired} or {rule.name for rule, _, _ in self.clauses(slot)}
            return UNKNOWN, "fault", fired
        return (value, certainty), "total", fired

    def ends(self, name, so_far, certainty, opened):
        """The least and the most that the total can be, and its certainty; None if it could fault."""
        low = high = so_far
        for rule, conclusion, truth in opened:
            amount = conclusion.expression
            if len(rule.conclusions) > 1 or any(isinstance(p, FORMULAS) for p in parts((rule.condition, amount))):
                return TooHard
            least = most = on_paper(getattr(amount, "value", None))
            must_add = False
            if isinstance(amount, m.Ref):
                source, (least, _) = self.model.attribute[amount.attribute], self.known[amount.attribute, None]
                if least is None and ((source.name, None) in self.bounds or source.kind is not m.Kind.INTEGER):
                    return TooHard
                may_lapse = (
                    source.ask_if and source.default is source.otherwise is None and source.name not in self.odds
                )
                must_add = least is None and truth >= 0.2 - 1e-9 and not may_lapse
                declared = (-ENDLESS, ENDLESS) if source.low is None else (source.low, source.high)
                least, most = declared if least is None else (least, least)
            if least % 1 and self.model.attribute[name].kind is m.Kind.INTEGER:
                return None
            low, high = low + (least if must_add else min(least, 0)), high + (most if must_add else max(most, 0))
            certainty = min(certainty, conclusion.certainty)
        try:
            return self.held(name, max(low, -ENDLESS)), self.held(name, min(high, ENDLESS)), certainty
        except ArithmeticError:
            return None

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
                truth = self.truth(triple.evidence, as_evidence=True)
                informed |= truth != 0
                py, pn = (Fraction(p) if truth > 0 else 1 - Fraction(p) for p in (triple.py, triple.pn))
                if truth and (py or pn) and not (truth < 0 and triple.when_true):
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
        except (Absent, Undecided):
            return UNKNOWN
        except (ArithmeticError, ValueError):
            self.faults.append(conclusion)
            return UNKNOWN

    def held(self, name, value):
        attribute = self.model.attribute[name]
        if attribute.kind is m.Kind.CHOICE and value not in attribute.values:
            raise ArithmeticError
        if attribute.places is not None:
            value = rounded(value, attribute.places)
        if attribute.kind is m.Kind.INTEGER and (value := settled(value)) % 1:
            raise ArithmeticError
        if attribute.low is not None and not equal(value, min(max(value, attribute.low), attribute.high)):
            raise ArithmeticError
        if attribute.kind.numeric and abs(value) > ENDLESS:
            raise ArithmeticError
        return value

    def operands(self, node):
        read = [p for p in outside(node, m.Certainty | m.If) if isinstance(p, m.Ref | m.Flag | m.InGroup | m.Has)]
        return self.read_by(tuple(read))

    def sureness(self, node):
        outcomes = [self.known[slot] for slot in self.operands(node)]
        if any(value is None for value, _ in outcomes):
            raise Absent(outcomes)
        chosen = [self.choose(part) for part in outside(node, m.Certainty | m.If) if isinstance(part, m.If)]
        if UNKNOWN in chosen:
            raise Undecided
        return min([certainty for _, certainty in outcomes + chosen], default=1)

    def choose(self, node):
        def outcome(branch):
            try:
                certainty = self.sureness(branch)
                return self.calculate(branch), certainty
            except (Absent, Undecided):
                return UNKNOWN
            except (ArithmeticError, ValueError):
                self.faults.append(branch)
                return UNKNOWN

        truth = self.truth(node.condition, skips=self.skips)
        if truth >= 0.2 - 1e-9 or truth < 0:
            value, certainty = outcome(node.then if truth > 0 else node.otherwise)
            return value, min(certainty, abs(truth))
        faults = self.faults[:]
        (one, sure), (other, as_sure) = outcome(node.then), outcome(node.otherwise)
        self.faults = faults
        return (one, min(sure, as_sure)) if None not in (one, other) and equal(one, other) else UNKNOWN

    def truth(self, node, sign=1, as_evidence=False, skips=()):
        """With sign -1, that of the node under a `not`."""
        match node:
            case m.Not():
                return self.truth(node.operand, -sign, as_evidence, skips)
            case m.And() | m.Or() | m.AtLeast():
                ranked = sorted((self.truth(part, sign, as_evidence, skips) for part in node.operands), reverse=True)
                needed = len(ranked) if isinstance(node, m.And) else 1 if isinstance(node, m.Or) else node.count
                return ranked[needed - 1 if sign > 0 else len(ranked) - needed]
            case m.IsKnown():
                known = all(self.known[slot][0] is not None for slot in self.slots_of(node.attribute))
                return sign if known == node.known else -sign
        if any(name in skips and self.known[name, member][0] is None for name, member in self.read_by(node)):
            return -1
        if isinstance(node, m.IsEmpty):
            return -sign * max(self.truth(m.Has(*slot)) for slot in self.slots_of(node.attribute))
        try:
            certainty = self.sureness(node)
            return sign * certainty if self.holds(node) else -sign * certainty
        except Undecided:
            return 0
        except Absent as absent:
            (outcomes,) = absent.args
            if BARRED not in outcomes and NO_VALUE not in outcomes:
                return sign * self.early(node)
            is_false = BARRED in outcomes or self.could_be_concluded(node)
            return -1 if is_false and (sign > 0 or (self.passes_over and BARRED in outcomes)) and not as_evidence else 0
        except (ArithmeticError, ValueError):
            self.faults.append(node)
            return 0

    def could_be_concluded(self, node):
        match node:
            case m.Flag(name):
                wanted = [True]
            case m.Compare(m.Ref(name), "=", m.Constant(value)):
                wanted = [value]
            case m.InValues(m.Ref(name), values):
                wanted = values
            case m.InGroup(name, group):
                wanted = self.model.group[name, group].values
            case _:
                return False
        offers = [conclusion.expression for _, conclusion, _ in self.clauses((name, None))]
        return any(not isinstance(offer, m.Constant) or offer.value in wanted for offer in offers)

    def early(self, node):
        unknown = [slot for slot in self.operands(node) if self.known[slot][0] is None]
        if not all(self.bounds.get(slot) for slot in unknown):
            return 0
        if self.bounds[unknown[0]] is TooHard or any(isinstance(part, FORMULAS) for part in parts(node)):
            raise TooHard
        if len(self.operands(node)) > 1:
            raise TooHard
        (slot,), (low, high, certainty) = unknown, self.bounds[unknown[0]]
        inside = [low + (high - low) * Fraction(k, 7) for k in range(8)] + [Fraction(k, 10) for k in range(-30, 60)]
        inside += [on_paper(value) for part in parts(node) for value in getattr(part, "values", ())]
        inside += [on_paper(part.value) for part in parts(node) if isinstance(part, m.Constant)]
        outcomes = set()
        for value in (value for value in inside if low <= value <= high):
            self.known[slot] = value, 1
            outcomes.add(self.holds(node))
        self.known[slot] = UNKNOWN
        return 0 if len(outcomes) > 1 else certainty if True in outcomes else -certainty

    def holds(self, node):
        match node:
            case m.Flag() | m.Has():
                return self.known[node.attribute, getattr(node, "value", None)][0]
            case m.Predicate():
                return self.calculate(node.expression)
            case m.InGroup():
                return self.value(node.attribute) in self.model.group[node.attribute, node.group].values
            case m.InValues():
                return any(equal(self.calculate(node.subject), on_paper(value)) for value in node.values)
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
                return on_paper(node.value)
            case m.Ref():
                return self.value(node.attribute)
            case m.If():
                return self.choose(node)[0]
            case m.Negative():
                return -self.calculate(node.operand)
            case m.Probability():
                return self.probability(node.attribute, node.value)
            case m.Certainty():
                return float(self.truth(node.condition))
            case m.Template():
                return "".join(
                    p
                    if isinstance(p, str)
                    else show_value(public(self.value(p.attribute)), self.model.attribute[p.attribute])
                    for p in node.parts
                )
            case m.Call():
                return by_the_manual(node.function)(*map(self.calculate, node.arguments))
        value, *rest = map(self.calculate, node.operands)
        for sign, operand in zip(node.operators, rest, strict=True):
            cancels = sign in "+-" and equal(value, operand if sign == "-" else -operand)
            value = value * 0 if cancels else OPERATORS[sign](value, operand)
            if type(value) is float and math.isinf(value):
                raise ArithmeticError
        return value


def years(start, end):
    if end < start:
        return -years(end, start)
    return max(
        n
        for n in range(max(end.year - start.year - 1, 0), end.year - start.year + 1)
        if (start.year + n, start.month, start.day) <= (end.year, end.month, end.day)
    )


def public(value):
    if not isinstance(value, Fraction):
        return value
    return int(value) if value.denominator == 1 else float(value)


def power(base, exponent):
    is_exact = type(exponent) is not float and exponent % 1 == 0 and abs(exponent) < 100
    return base ** int(exponent) if is_exact else math.pow(base, exponent)


def rounded(number, places=0):
    if settled(places) % 1:
        raise ArithmeticError
    unit = Fraction(10) ** -round(max(-600, min(places, 600)))
    return math.floor(abs(settled(number)) / unit + Fraction(1, 2)) * unit * (1 if number >= 0 else -1)


FORMULAS = m.Arithmetic | m.Call | m.Negative | m.Probability | m.Certainty | m.If
EXACT = int, Fraction, type(divide(1, 2))
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": power}
FUNCTIONS = {
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": math.sqrt,
    "round": rounded,
    "years": lambda start, end: Fraction(years(start, end)),
    "days": lambda start, end: Fraction((end - start).days),
    "lower": str.lower,
    "concat": lambda *texts: "".join(texts),
}


def by_the_manual(name):
    """A function that is not spelt out above is held to its own scalar form, which tries its other forms."""

    def call(*arguments):
        form = TABLE[name].form_for([type_of_value(argument) for argument in arguments])
        arguments = [a if taken is APPROXIMATE else settled(a) for a, taken in zip(arguments, form.takes, strict=True)]
        pairs = list(zip(arguments, form.takes, strict=True))
        if any(taken is INTEGER and argument % 1 for argument, taken in pairs):
            raise ArithmeticError
        try:
            value = form.scalar(*({APPROXIMATE: float, INTEGER: int}.get(t, lambda a: a)(a) for a, t in pairs))
        except Fault:
            raise ArithmeticError from None
        return Fraction(int(value.numerator), int(value.denominator)) if type(value) in EXACT else value

    return FUNCTIONS.get(name, call)
