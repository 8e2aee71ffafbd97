"""What keeps the goals undecided: the inputs that could still help, and the tests that nothing can settle.

A set of cases is the bits of an integer, so the same code serves one case and a block of a table.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from kbshell import model as m
from kbshell.bits import at_least, union
from kbshell.core import ir
from kbshell.core.plan import Plan
from kbshell.engine.reference.deciding import Silence
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import FIRING_THRESHOLD, INAPPLICABLE, Source, State


class Cases(Protocol):
    """Finished cases. Each method gives sets of them."""

    def known(self, slot: int) -> int: ...

    def undecided(self, slot: int) -> int:
        """Where it is unknown for no worse reason than an open rule, or a lack of answers or evidence."""

    def uninformed(self, slot: int) -> int:
        """Where none of the evidence for its hypotheses is known."""

    def bands(self, node: ir.Condition) -> tuple[int, int]:
        """Where the condition holds firmly enough for a rule, and where it is false."""

    def fates(self, decision: ir.Decision) -> list[tuple[ir.Clause, int, int]]:
        """In falling rank, where each clause fires and where it is open. Those that do neither may be left out."""


class _Hope(NamedTuple):
    """Where a condition, or a clause, is not settled and further answers could make it hold, or make it fail."""

    holds: int
    fails: int


class Missing:
    """The estimate is generous: an input that it leaves out cannot help. `inputs` says where each could, by slot."""

    def __init__(self, plan: Plan, cases: Cases) -> None:
        self._plan = plan
        self._cases = cases
        # Where each slot may yet take each constant, or with the key None any value; or be found to have none.
        self.offers: dict[int, dict[Any, int]] = defaultdict(dict)
        self.gains: dict[int, int] = defaultdict(int)
        self.lapses: dict[int, int] = defaultdict(int)
        self._hopes: dict[ir.Condition, _Hope] = {}
        self._open: dict[int, list[tuple[ir.Clause, _Hope]]] = {}
        self.wanted: dict[int, int] = defaultdict(int)
        self.wanted_to_lapse: dict[int, int] = defaultdict(int)
        self.inputs: dict[int, int] = {}

    def found(self) -> dict[int, int]:
        plan = self._plan
        steps = [step for step in plan.steps if step.decisions[0].index in plan.needed]
        if plan.next_clauses:
            # Through time, a relation may depend on anything.
            steps = [ir.Step(tuple(decision for step in plan.steps for decision in step.decisions), cyclic=True)]
        for step in steps:
            self.look_ahead(step)
        self.wanted.update((slot, self.gains[slot]) for slot in plan.goal_slots)
        for step in reversed(steps):
            self.look_back(step)
        return self.inputs

    def look_ahead(self, step: ir.Step) -> None:
        """Finds what its slots may yet come to."""
        while sum(map(self._look_ahead, step.decisions)) and step.cyclic:
            self._hopes.clear()

    def look_back(self, step: ir.Step) -> None:
        """Finds what is wanted of all that it reads."""
        before = None
        while before != (before := [self.wanted[d.index] | self.wanted_to_lapse[d.index] for d in step.decisions]):
            for decision in step.decisions:
                self._look_back(decision)
            if not step.cyclic:
                break

    def _look_ahead(self, decision: ir.Decision) -> bool:
        """Says whether it found more than was known."""
        slot, cases = decision.index, self._cases
        undecided = cases.undecided(slot)
        if not undecided:
            return False
        offers: dict[Any, int] = defaultdict(int)
        holds_back = decision.attribute is not None and not decision.is_total
        reached, silence, stuck, may_stand = undecided, Silence(), 0, 0
        self._open[slot] = []
        for _, rank in groupby(cases.fates(decision), key=lambda fate: fate[0].rank):
            spoken, held = 0, []
            for clause, fired, opened in rank:
                hope = self._of_clause(clause, opened & reached)
                self._open[slot].append((clause, hope))
                offers[clause.constant] |= (fired & reached | hope.holds) & ~silence.of(clause.constant, surely=True)
                held.append((clause.constant, opened & reached & ~(hope.holds | hope.fails)))
                spoken, may_stand = spoken | fired, may_stand | opened & ~hope.fails
            for constant, cases_stuck in held:
                stuck |= cases_stuck
                silence.add(constant, cases_stuck if holds_back else 0)
            reached &= ~spoken if holds_back else reached
        if not holds_back:
            settling = union(hope.holds | hope.fails for _, hope in self._open[slot])
            is_useful = decision.bounds_are_tested or decision.attribute is None
            offers = defaultdict(int, {None: settling if is_useful else settling & ~stuck})
        elif decision.default is not None:
            offers[decision.default] |= reached & ~silence.of(decision.default, surely=True)
        if decision.hypotheses:
            evidence = union(self._movable(node) for node in _evidence(decision))
            offers[None] |= reached & (~cases.uninformed(slot) | evidence)
        asking = self._hope(decision.ask_if)
        offers[None] |= self._askable(decision)
        self.offers[slot] = offers
        before = self.gains[slot], self.lapses[slot]
        self.gains[slot] = union(offers.values())
        if decision.may_be_unconcluded or decision.may_be_inapplicable:
            barred = -1 if decision.may_be_unconcluded else asking.fails | cases.bands(decision.ask_if)[1]
            self.lapses[slot] = reached & ~may_stand & barred
        return before != (self.gains[slot], self.lapses[slot])

    def _look_back(self, decision: ir.Decision) -> None:
        slot = decision.index
        wanted = self.wanted[slot] & self.gains[slot]
        to_lapse = self.wanted_to_lapse[slot] & self.lapses[slot]
        if not wanted | to_lapse:
            return
        if askable := (wanted | to_lapse) & self._askable(decision):
            self.inputs[slot] = askable
            self._want(decision.ask_if, askable, askable)
        # An open rule that cannot fire is worth ruling out only if it holds back something else.
        rivals = Silence()
        for constant, cases in self.offers[slot].items():
            rivals.add(constant, cases)
        for clause, hope in self._open[slot]:
            to_fire, to_fail = wanted & hope.holds, (wanted & rivals.of(clause.constant) | to_lapse) & hope.fails
            self._want(clause.condition, to_fire, to_fail)
            nodes = clause.nodes if m.is_for_next_step(clause.conclusion) else clause.computed
            for node in nodes if to_fire else ():
                for read, needed in reads_needed(node, self._cases):
                    self.wanted[read] |= to_fire & needed
                    self.wanted_to_lapse[read] |= to_fire & needed if node.has_choice else 0
        for node in _evidence(decision):
            cases = wanted & self._cases.uninformed(slot)
            self._want(node, cases, cases)

    def _want(self, node: ir.Condition, to_hold: int, to_fail: int) -> None:
        if not to_hold | to_fail:
            return
        hope = self._hope(node)
        to_hold, to_fail = to_hold & hope.holds, to_fail & hope.fails
        if isinstance(node, ir.Junction):
            for operand in node.operands:
                self._want(operand, to_hold, to_fail)
        elif to_hold | to_fail:
            to_lapse = to_hold | to_fail if node.has_choice else to_fail if _sees_lack(node) else 0
            for read, needed in reads_needed(node, self._cases):
                self.wanted[read] |= (to_hold | to_fail) & needed
                self.wanted_to_lapse[read] |= to_lapse & needed

    def _askable(self, decision: ir.Decision) -> int:
        if not (decision.is_input or decision.needs_rows):
            return 0
        return self._cases.undecided(decision.index) & ~self._cases.bands(decision.ask_if)[1]

    def _of_clause(self, clause: ir.Clause, opened: int) -> _Hope:
        if not opened:
            return _Hope(0, 0)
        if m.is_for_next_step(clause.conclusion):
            opened &= union(self.gains[read] for node in clause.nodes for read in node.reads)
            return _Hope(opened, opened)
        hope = self._hope(clause.condition)
        fires, moves = hope.holds | self._cases.bands(clause.condition)[0], hope.holds
        for value in clause.computed:
            fires &= self._attainable(value.operands)
            moves |= self._moves(value)
        return _Hope(opened & fires & moves, opened & hope.fails)

    def _hope(self, node: ir.Condition) -> _Hope:
        if node not in self._hopes:
            holds, fails = self._cases.bands(node)
            # One match that holds says nothing of the others.
            unsettled = ~(fails if isinstance(node, ir.Match) else holds | fails)
            hope = self._of_junction(node) if isinstance(node, ir.Junction) else self._of_test(node)
            self._hopes[node] = _Hope(hope.holds & unsettled, hope.fails & unsettled)
        return self._hopes[node]

    def _of_junction(self, node: ir.Junction) -> _Hope:
        parts = [(self._cases.bands(operand), self._hope(operand)) for operand in node.operands]
        return _Hope(
            at_least(node.count, [holds | hope.holds for (holds, _), hope in parts]),
            at_least(len(parts) - node.count + 1, [fails | hope.fails for (_, fails), hope in parts]),
        )

    def _of_test(self, node: ir.Condition) -> _Hope:
        holds = fails = self._moves(node)
        if isinstance(node, ir.Test):
            holds = fails = holds if node.reads_total else holds & self._attainable(node.predicate.operands)
            if node.slot is not None and node.wanted is not None and holds:
                offers = self.offers[node.slot]
                holds = union(offers.get(value, 0) for value in (None, *node.wanted))
        return _Hope(holds, fails | (union(self.lapses[read] for read in node.reads) if _sees_lack(node) else 0))

    def _moves(self, node: ir.Node) -> int:
        """Where something that it needs may yet get a value, or settle a choice by having none."""
        if not node.has_choice:
            return union(self.gains[read] for read in node.reads)
        return union((self.gains[read] | self.lapses[read]) & where for read, where in reads_needed(node, self._cases))

    def _movable(self, node: ir.Condition) -> int:
        hope = self._hope(node)
        return hope.holds | hope.fails

    def _attainable(self, slots: tuple[int, ...]) -> int:
        cases = -1
        for slot in slots:
            cases &= self._cases.known(slot) | self.gains[slot]
        return cases


def reads_needed(node: ir.Node, cases: Cases, where: int = -1) -> Iterator[tuple[int, int]]:
    """What the node reads, each with the cases in which it is not in a part that a choice has passed over."""
    if not node.has_choice or node.variables:
        yield from ((read, where) for read in node.reads)
        return
    wheres = [where] * len(node.children)
    if isinstance(node, ir.Choice):
        holds, fails = cases.bands(node.condition)
        wheres = [where & ~(holds | fails), where & ~fails, where & ~holds]
    elif isinstance(node, ir.Pattern):
        yield node.slot, where
    for child, needed in zip(node.children, wheres, strict=True):
        yield from reads_needed(child, cases, needed) if needed else ()


def _sees_lack(node: ir.Condition) -> bool:
    return not isinstance(node, ir.Test) or min(node.lacking) < 0 or max(node.lacking) > 0


def _evidence(decision: ir.Decision) -> dict[ir.Condition, None]:
    return {node: None for hypothesis in decision.hypotheses for node, _ in hypothesis.triples}


class OneCase:
    """A record as a set of one case."""

    def __init__(self, evaluator: Evaluator, record: State) -> None:
        self._compiler = evaluator.compiler
        self._record = record
        self._bands: dict[ir.Condition, tuple[int, int]] = {}

    def known(self, slot: int) -> int:
        return int(self._record.certainties[slot] > 0)

    def undecided(self, slot: int) -> int:
        return int(self._record.verdicts[slot].source in (Source.NOTHING, Source.SILENCED))

    def uninformed(self, slot: int) -> int:
        return int(not self._record.beliefs[slot].informed)

    def bands(self, node: ir.Condition) -> tuple[int, int]:
        if node not in self._bands:
            truth = self._compiler.truth(node, self._record)
            self._bands[node] = int(truth >= FIRING_THRESHOLD), int(truth < 0)
        return self._bands[node]

    def fates(self, decision: ir.Decision) -> list[tuple[ir.Clause, int, int]]:
        return [(f.clause, int(f.certainty > 0), int(not f.certainty)) for f in self._record.firings[decision.index]]


def missing_inputs(evaluator: Evaluator, record: State) -> tuple[str, ...]:
    """In written order."""
    slots = Missing(evaluator.plan, OneCase(evaluator, record)).found()
    return tuple(dict.fromkeys(evaluator.plan.decisions[slot].slot.name for slot in sorted(slots)))


@dataclass(frozen=True, slots=True)
class Impasse:
    """A rule that stays open whatever is answered, because an attribute that it reads has no value.

    `cause` is "not applicable" for a question that was not to be asked, and "no value" where no rule applied.
    """

    rule: str
    attribute: str
    cause: str
    mend: str

    def __str__(self) -> str:
        lack = "its question does not apply" if self.cause == "not applicable" else "no rule gives it one"
        return f"rule {self.rule} stays open because {self.attribute} has no value: {lack}; {self.mend}"


def impasses(evaluator: Evaluator, record: State, slots: tuple[int, ...]) -> Iterator[Impasse]:
    """Those that keep these slots unknown."""
    decisions, pending, seen = evaluator.plan.decisions, list(slots), set(slots)
    case = OneCase(evaluator, record)

    def unsettled(node: ir.Node) -> Iterator[ir.Node]:
        if isinstance(node, ir.Condition) and evaluator.compiler.truth(node, record):
            return
        yield from (p for part in node.operands for p in unsettled(part)) if isinstance(node, ir.Junction) else (node,)

    for slot in pending:
        for clause in record.verdicts[slot].waiting:
            parts = (part for whole in clause.nodes for part in unsettled(whole))
            for node, read in ((part, read) for part in parts for read, _ in reads_needed(part, case)):
                if (certainty := record.certainties[read]) < 0 and slot not in decisions[read].reads:
                    cause = "not applicable" if certainty == INAPPLICABLE else "no value"
                    yield Impasse(clause.rule.name, decisions[read].slot.name, cause, mend_for(decisions[read], node))
                elif certainty == 0 and read not in seen:
                    seen.add(read)
                    pending.append(read)


def mend_for(decision: ir.Decision, reader: ir.Node) -> str:
    """How the author can say what the attribute's lack of a value should mean."""
    is_flag = decision.attribute is not None and decision.attribute.kind is m.Kind.BOOLEAN
    if decision.stands_for:
        return "test first that there are things to go over"
    default = "give it 'default no'" if is_flag else "give it a default"
    if not decision.may_be_inapplicable:
        return default
    is_denied = is_flag and isinstance(reader, ir.Test) and isinstance(reader.predicate, ir.Read)
    outright = f"write '{decision.slot.name} = no' if it must have been asked, " if is_denied else ""
    return f"{outright}end its question with 'else {'no' if is_flag else 'VALUE'}', or {default}"
