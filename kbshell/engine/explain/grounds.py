"""What one case shows of a condition or a formula, as plain statements that are all true of it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import nsmallest
from itertools import chain
from typing import Any, Literal, NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.types import plain
from kbshell.engine.conclusions import bounds_of, value_of
from kbshell.engine.explain.explainer import Explainer
from kbshell.engine.explain.facts import Bound, Part
from kbshell.engine.explain.phrasing import AGGREGATES, MOST_LISTED, Phrasing, Subject, doubted, in_quotes, listed
from kbshell.engine.reference.state import FIRING_THRESHOLD, Source
from kbshell.values.spoken import Shown
from kbshell.words import Joined, Listing, Message

_MOST_NEAR_RULES = 3

# What a further sentence may account for: a slot, or a relation's slot with one of its facts.
Topic = int | tuple[int, m.Row]


class Ground(NamedTuple):
    """Those with one `lead`, which makes a statement of their `words`, are said together."""

    words: str
    topics: tuple[Topic, ...] = ()
    lead: Literal["answer", "no answer"] | Subject | None = None


def together(grounds: Iterable[Ground], most: int = MOST_LISTED) -> str:
    """The answers come last, since each ends in a question."""
    groups: dict[object, dict[str, None]] = {}
    for ground in grounds:
        groups.setdefault(ground.lead or (ground.words,), {})[ground.words] = None
    answers, gaps = list(groups.pop("answer", ())), list(groups.pop("no answer", ()))
    statements = [
        lead.being(Listing(words)) if isinstance(lead, Subject) else next(iter(words)) for lead, words in groups.items()
    ]
    if answers:
        statements.append(Message("you answered {answers}", answers=listed(answers, most)))
    if gaps:
        statements.append(Message("there is no answer to {questions}", questions=listed(gaps, most, "or")))
    return listed(statements, most)


class Grounds(Phrasing):
    """`passed` are the questions at whose "don't know" a consultation stopped. Those after them are not to blame."""

    def __init__(self, explainer: Explainer, written: m.Model, passed: Iterable[str] = ()) -> None:
        super().__init__(explainer.plan.model, written)
        self._passed = list(passed)
        self._waits: dict[int, tuple[list[Ground], list[int]]] = {}
        self.explainer, self.plan, self.record = explainer, explainer.plan, explainer.record

    def known(self, name: str) -> Any:
        return value_of(name, self.plan, self.record)

    def is_answered(self, name: str) -> bool:
        return self.record.verdicts[self.plan.slots[name][0]].source is Source.ANSWER

    def whose(self, name: str) -> str | None:
        """A thing goes by its own name, if it has one."""
        own = f"{name.rpartition('].')[0]}].name"
        is_named = own != name and own in self.plan.slots and self.known(own) is not None
        return self.place(own) if is_named else super().whose(name)

    def ingredient(self, name: str, result: str) -> str:
        """An attribute that went into another."""
        is_own = self.whose(name) is not None and name.rpartition("].")[0] == result.rpartition("].")[0]
        return self.amount(name, self.name(name, is_own=True)) if is_own else self.expression(m.Ref(name))

    def cells_behind(self, slot: int) -> list[Ground]:
        """What an aggregate over a list rests on. A list's length is told only if nothing else is."""
        decision = self.plan.decisions[slot]
        tasks = self.explainer.behind(decision) if decision.stands_for else [(self.explainer.value, slot)]
        reads = [self.plan.decisions[read] for task, read, *_ in tasks if task == self.explainer.value]
        reads = [read for read in reads if not is_working(read)]
        cells = [read for read in reads if not (read.attribute and read.attribute.declared.item)]
        facts = self.explainer.facts.counted(tasks) if self.model.relations else []
        return [self.of_fact(*fact) for fact in facts] or [self.state(read.index) for read in cells or reads]

    def amount(self, name: str, noun: str) -> str:
        value = self.known(name)
        return noun if value is None else Joined("", (noun, " (", self.value(value, name), ")"))

    def expression(self, node: m.Expression) -> str:
        """A date says more than a name such as `born`."""
        attribute = self.model.attribute[node.attribute] if isinstance(node, m.Ref) else None
        if attribute and attribute.kind.temporal and not attribute.called and (day := self.known(attribute.name)):
            return self.value(day)
        return super().expression(node)

    def place(self, name: str) -> str:
        value = self.known(name)
        return super().place(name) if value is None else Shown(value, self.model.attribute[name])

    def alternatives(self, values: list[str]) -> str:
        return listed(values, style="or")

    def aggregate(self, node: m.Aggregate) -> str:
        names = dict.fromkeys(part.relation for part in m.walk(node) if isinstance(part, m.Pattern))
        if not names:
            return super().aggregate(node)
        entries = Message("matching entries in {names}", names=Listing(map(self.relation, names)))
        return AGGREGATES[node.function](entries)

    def said(self, slot: int) -> str:
        return together([self.state(slot)])

    def state(self, slot: int) -> Ground:
        """What is known of a slot."""
        name, member = self.plan.decisions[slot].slot
        verdict = self.record.verdicts[slot]
        if name in self.model.relation:
            return Ground(Message("{name} is not complete", name=self.relation(name)), (slot,))
        question = self.question(name)
        if verdict.source is Source.ANSWER:
            if question and (self.goes_by_question(name) or not self.model.attribute[name].called):
                value = self.known(name)
                answer = (
                    in_quotes(Shown(value))
                    if isinstance(value, bool) or value == frozenset()
                    else self.value(value, name)
                )
                answer = doubted(answer, verdict.certainty)
                return Ground(Message("{answer} to {question}", answer=answer, question=question), lead="answer")
            if member is not None:
                return Ground(doubted(self.claim(name, self.known(name)), verdict.certainty))
        if verdict.value is not None:
            return Ground(doubted(self.claim(name, plain(verdict.value), member), verdict.certainty), (slot,))
        if verdict.source is Source.NOT_APPLICABLE:
            return Ground(Message("{question} does not apply", question=question or self.name(name)))
        if question and verdict.source is not Source.CONFLICT:
            return Ground(question, lead="no answer")
        return Ground(self.ignorance(slot), (slot,))

    def ignorance(self, slot: int) -> str:
        name, member = self.plan.decisions[slot].slot
        if member is not None and name not in self.model.inputs:
            return Message("it is not known whether {claim}", claim=self.claim(name, True, member))
        low, high = bounds_of(slot, self.record)
        ends = [Message("at least {value}", value=self.value(low, name))] if low is not None else []
        ends += [Message("at most {value}", value=self.value(high, name))] if high is not None else []
        return self.stating(name, Listing(ends) or Message("not known"))

    def of(self, condition: ir.Condition, proving: int | None = None) -> list[Ground]:
        """What makes a condition hold, fail or stay open."""
        truth = self.explainer.truth(condition)
        if isinstance(condition, ir.Match):
            return self.of_parts(self.explainer.facts.deciding_parts(condition)) if truth else self._lacking(condition)
        if isinstance(condition, ir.Junction):
            parts = self.explainer.decisive(condition, proving)
            written = _affirmed(condition.origin)
            if isinstance(written, m.IsEmpty) and truth and self.known(written.attribute) == frozenset():
                return [self.whole(written.attribute)]
            # That a value is known goes without saying beside a test of it.
            tested = {slot for part in parts if not isinstance(part.origin, m.IsKnown) for slot in part.reads}
            parts = [p for p in parts if not (isinstance(p.origin, m.IsKnown) and tested.issuperset(p.reads))]
            return [ground for part in parts for ground in self.of(part, proving)]
        if 0 < truth < FIRING_THRESHOLD:
            states = together(map(self.state, condition.reads))
            return [Ground(Message("{grounds}, which is too unsure to go on", grounds=states))]
        return self._of_test(condition, truth > 0) if truth else self._lacking(condition)

    def whole(self, name: str) -> Ground:
        """A `many of` in one statement."""
        slots = self.plan.slots[name]
        if self.is_answered(name):
            return self.state(slots[0])
        return Ground(self.claim(name, self.known(name)), slots[:_MOST_NEAR_RULES])

    def against(self, clauses: Sequence[ir.Clause]) -> list[Ground]:
        """What stopped the rules that came nearest to firing."""
        found = (self.stoppage(clause) for clause in self.nearest(clauses))
        firsts = [grounds[0] for grounds in found if grounds]
        return list({ground.topics or ground.words: ground for ground in reversed(firsts)}.values())[::-1]

    def nearest(self, clauses: Sequence[ir.Clause]) -> list[ir.Clause]:
        """A rule that fails on what nobody was asked is further off than one that fails on an answer."""

        def distance(clause: ir.Clause) -> tuple[bool, int, int]:
            obstacles = self.explainer.obstacles(clause.condition)
            is_unasked = any(self.record.certainties[slot] < 0 for part in obstacles for slot in part.reads)
            false = sum(self.explainer.truth(part) < 0 for part in obstacles)
            return is_unasked, false, len(obstacles) - len(ir.conjuncts(clause.condition))

        ranked = nsmallest(_MOST_NEAR_RULES, ((distance(clause), at) for at, clause in enumerate(clauses)))
        return [clauses[at] for (is_unasked, *_), at in ranked if is_unasked == ranked[0][0][0]]

    def holding_up(self, slot: int) -> list[Ground]:
        """What an unknown value waits for in the end, past the conclusions that only wait in their turn."""
        found, pending, seen = [], [slot], {slot}
        for waiting in pending:
            grounds, onward = self._waits.get(waiting) or self._waits.setdefault(waiting, self._waits_of(waiting))
            found += grounds
            pending += [topic for topic in onward if topic not in seen]
            seen.update(onward)
        passed = self._passed_questions
        blamed = [ground for ground in found if ground.lead != "no answer" or ground.words in passed]
        return blamed if any(ground.words in passed for ground in found) else found

    @cached_property
    def _passed_questions(self) -> set[str | None]:
        return set(map(self.question, self._passed))

    def _waits_of(self, slot: int) -> tuple[list[Ground], list[int]]:
        """What holds a value up itself, and the conclusions for which it waits. Many goals may share them."""
        decision, verdict = self.plan.decisions[slot], self.record.verdicts[slot]
        if decision.attribute is None:
            grounds = [self.state(read) for read in decision.reads if not self.record.certainties[read]]
        else:
            clauses = verdict.waiting if decision.is_total else self.nearest(verdict.waiting)
            grounds = [ground for clause in clauses for ground in self.stoppage(clause)]
        onward = [[it for it in ground.topics if isinstance(it, int) and self.is_waiting(it)] for ground in grounds]
        own = [ground for ground, slots in zip(grounds, onward, strict=True) if not slots]
        return own, [*dict.fromkeys(chain(*onward))]

    def is_waiting(self, slot: int) -> bool:
        return bool(self.record.verdicts[slot].waiting) and not self.record.certainties[slot] and not self.faults(slot)

    def faults(self, slot: int) -> list[str]:
        verdict = self.record.verdicts[slot]
        culprits = {clause.rule.name for clause in verdict.waiting}
        return [verdict.fault] if verdict.fault else [p.message for p in self.record.problems if p.rule in culprits]

    def stoppage(self, clause: ir.Clause) -> list[Ground]:
        is_open = self.explainer.truth(clause.condition) >= 0
        parts = [p for p in self.explainer.obstacles(clause.condition) if is_open or self.explainer.truth(p) < 0]
        asked = [part for part in parts if all(self.record.certainties[slot] >= 0 for slot in part.reads)]
        grounds = [ground for part in asked or parts for ground in self.of(part)]
        return grounds + [ground for node in clause.computed if is_open for ground in self._lacking(node)]

    def reading(self, clause: ir.Clause) -> Iterator[ir.Node]:
        """The values, the sums and the conditions of `if` that a formula went by in this case."""
        pending: list[ir.Node] = [*reversed(clause.values)]
        while pending:
            node = pending.pop()
            if isinstance(node, ir.Choice) and not (node.variables and clause.by_match):
                truth = self.explainer.truth(node.condition)
                yield node.condition
                pending += [node.otherwise] * (truth < FIRING_THRESHOLD) + [node.then] * (truth >= 0)
            elif isinstance(node, ir.Read | ir.Probability | ir.Aggregate):
                yield node
            else:
                pending += reversed(node.children)

    def figure(self, node: ir.Expression) -> Any:
        value, _ = self.explainer.evaluator.compiler.valuation(node)(self.record)
        self.record.faults.clear()
        return plain(value)

    def of_fact(self, slot: int, row: m.Row) -> Ground:
        terms = [None if cell is None else m.Constant(plain(cell)) for cell in row]
        return Ground(self.fact(self.plan.decisions[slot].slot.name, terms), ((slot, row),))

    def of_parts(self, parts: Sequence[Part]) -> list[Ground]:
        """The facts that a match met, and its tests. One that held between two variables goes without saying."""
        grounds = []
        for part in parts:
            if not isinstance(part, Bound):
                grounds.append(self.of_fact(*part))
            elif part.node.reads or isinstance(part.written, m.Not):
                slots = [slot for slot in part.node.reads if self.plan.decisions[slot].attribute]
                test = part.node.origin
                is_told = isinstance(test, m.Compare) and test.comparator in ("=", "!=")
                if slots and len(slots) == len(part.node.reads) and (is_told or not part.node.variables):
                    grounds += map(self.state, slots) if is_told else self.of(part.node)
                else:
                    grounds.append(Ground(self.condition(part.written), tuple(slots)))
        return grounds

    def _of_test(self, test: ir.Condition, holds: bool) -> list[Ground]:
        decisions, origin = self.plan.decisions, test.origin
        if isinstance(test, ir.Test) and test.slot is not None and (witness := self.witness(decisions[test.slot])):
            return witness
        if steps := [slot for slot in test.reads if is_working(decisions[slot])]:
            winners = () if holds else self.record.verdicts[steps[0]].firings
            return [ground for firing in winners for ground in self.of(firing.clause.condition)]
        if isinstance(test, ir.Pattern):
            parts = self.explainer.facts.deciding_parts(test) if holds and not test.negated else []
            return self.of_parts(parts) or [Ground(self.condition(origin, not holds))]
        if isinstance(test, ir.Status) and holds and test.known == test.unknown:
            return []  # It only guards a formula against a question that does not apply.
        if not isinstance(test, ir.Test) or any(self.record.certainties[slot] < 0 for slot in test.reads):
            return list(map(self.state, test.reads))
        if test.slot is not None and (test.wanted or not self.model.attribute[self._name(test.slot)].kind.ordered):
            return [self.state(test.slot)]
        topics = tuple(slot for slot in test.reads if decisions[slot].attribute)
        if isinstance(_affirmed(origin), m.Compare | m.InRange | m.InValues) and isinstance(test.predicate, ir.Call):
            subject, complement = self.comparison(origin, not holds)
            sides = [self.figure(side) for side in test.predicate.arguments]
            if None in sides and not test.reads_total:  # The least of no facts is neither more nor less than anything.
                return [
                    Ground(
                        Message("it is not so that {statement}", statement=self.condition(_affirmed(origin))), topics
                    )
                ]
            if (figure := sides[0]) is not None and not isinstance(subject, m.Ref | m.Constant):
                complement = Message("{value}, which is {so}", value=self.value(figure), so=complement)
            return [Ground(complement, topics, self.compared(subject))]
        return [Ground(self.condition(origin, not holds), topics)]

    def witness(self, decision: ir.Decision) -> list[Ground]:
        """The one thing that makes `any` hold, or `all` fail, says more than that there is one."""
        choice = decision.clauses[0].values[0] if decision.stands_for and decision.clauses else None
        is_witnessed = isinstance(choice, ir.Choice) and self.explainer.truth(choice.condition) > 0
        return self.of(choice.condition) if isinstance(choice, ir.Choice) and is_witnessed else []

    def _name(self, slot: int) -> str:
        return self.plan.decisions[slot].slot.name

    def _lacking(self, node: ir.Node) -> list[Ground]:
        """The unknown things that it reads."""
        return [self.state(slot) for slot in node.reads if self.record.certainties[slot] <= 0]


def is_working(decision: ir.Decision) -> bool:
    """Whether it is a step that a table or a list needs, and that the author never wrote."""
    return bool(decision.step_of) and (decision.stands_for is None or decision.stands_for is m.PART)


def _affirmed(condition: m.Condition) -> m.Condition:
    return condition.operand if isinstance(condition, m.Not) else condition
