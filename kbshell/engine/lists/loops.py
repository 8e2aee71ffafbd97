"""A plan with lists as one Python function, in which each stage is a loop over the things of one list."""

from collections.abc import Callable, Iterator
from typing import Any

from kbshell.core import ir
from kbshell.core.ir import Decision, Step
from kbshell.core.lists.aggregates import Fold
from kbshell.core.lists.plan import ListPlan
from kbshell.core.numbers import Fault
from kbshell.core.types import APPROXIMATE
from kbshell.engine.compiled.conditions import Local
from kbshell.engine.compiled.routine import Routine
from kbshell.engine.compiled.source import tuple_of
from kbshell.engine.lists.folding import Folding
from kbshell.engine.lists.things import DOUBTS, GIVEN, Thing, certainty_key, given_key, record_in, record_key, restore
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers, State
from kbshell.paths import CASE


class TooManyPairs(Exception):
    """Columns will be quicker."""


class Loops(Routine):
    """`run` takes the case, its facts and how many pairs it may try, and fills in every thing. It says whether there
    may be a conflict or a problem.

    A hopeful one is quicker, but raises a fault when a list's length, a term or a choice is unknown. One for cases
    without gaps does so when a question that applies has no answer.
    """

    run: Callable[[Thing, Answers, int], bool]  # type: ignore[assignment]
    _plan: ListPlan

    def __init__(self, plan: ListPlan, evaluator: Evaluator, gaps: bool, doubts: bool, is_hopeful: bool) -> None:
        self._is_hopeful = is_hopeful
        self._terms = {plan.slot(fold.term) for fold in plan.folds.values()}
        self._positions = {plan.slot(name): listed for listed, name in plan.layout.positions.items()}
        super().__init__(evaluator, gaps, doubts)

    def _foresee(self, step: Step) -> None:
        decision, plan, locals_ = step.decisions[0], self._plan, self._source.locals
        slot = decision.index
        if slot in self._positions or slot not in plan.used:
            locals_[slot] = Local()
        elif decision.attribute and decision.attribute.copy_of:
            locals_[slot] = locals_[decision.reads[0]]
            self._left |= {slot} if decision.reads[0] in self._left else set()
        elif fold := plan.folds.get(slot):
            doubted = locals_[plan.slot(fold.term)].doubted
            is_plain = self._is_hopeful and not doubted and decision.attribute and decision.type is not APPROXIMATE
            locals_[slot] = Local(frozenset() if is_plain else frozenset([0.0]), doubted)
            self._left |= set() if is_plain else {slot}
        else:
            super()._foresee(step)
            if self._is_plain_term(decision):
                locals_[slot] = Local()

    def _is_plain_term(self, decision: Decision) -> bool:
        """Whether it is a term of a sum that is never open, since a hopeful run gives up on one that is."""
        is_plain = decision.index in self._terms and decision.is_total and decision.index not in self._left
        return self._is_hopeful and is_plain and not self._source.locals[decision.index].doubted

    def _addition(self, decision: Decision, amount: str, certainty: str) -> tuple[list[str], list[str]]:
        if self._is_plain_term(decision):
            return [f"v{decision.index} = {amount}"], ["raise Fault"]
        return super()._addition(decision, amount, certainty)

    def _sum(self, decision: Decision) -> list[str]:
        return [] if self._is_plain_term(decision) else super()._sum(decision)

    def _answered(self, decision: Decision) -> Iterator[str]:
        if not self._gaps:
            applies = "True" if decision.ask_if is ir.ALWAYS else self._source.stands(decision.ask_if)
            yield f"if v{decision.index} is None and {applies}: raise Fault"
        yield from super()._answered(decision)

    def _needs_bounds(self, decision: Decision) -> bool:
        return decision.bounds_are_tested and not (self._is_hopeful and decision.index in self._terms)

    def _heed(self, decision: Decision) -> None:
        self._heeding.add(decision.index)
        local = self._source.locals[decision.index]
        self._source.locals[decision.index] = local._replace(has_certainty=local.doubted or any(local.absences))

    def _set(self, decision: Decision, value: str, is_known: bool = False) -> str:
        return f"v{decision.index} = {value}"

    def _lines(self) -> Iterator[str]:
        plan, source = self._plan, self._source
        for slot in self._left:
            source.locals[slot] = source.locals[slot]._replace(has_certainty=True)
        yield "def run(T0, given, spare):"
        yield f"C = {{}}; troubled = False; Fault = {source.passed_in(Fault)}"
        if self._left:
            yield f"S = {source.passed_in(State)}({len(plan.decisions)}, dict(given)); V = S.values; W = S.certainties"
        yield f"{tuple_of([f'v{slot}' for slot in plan.given_slots[CASE]])} = T0[{GIVEN!r}]"
        for owner, levels in plan.stages:
            yield from self._stage(owner, levels)
        yield f"return troubled{' or bool(S.conflicts or S.problems)' * bool(self._left)}"

    def _stage(self, owner: str, levels: list[list[Step]]) -> Iterator[str]:
        plan, chain = self._plan, self._plan.lists.chain(owner)
        decisions = [decision for steps in levels for step in steps for decision in step.decisions]
        reads = {read for d in decisions for read in plan.outer_reads(d)} - {d.index for d in decisions}
        margin, thing = "", f"T{len(chain)}"
        has_inputs = any(decision.is_input for decision in decisions)
        for depth, listed in enumerate(chain, 1):
            yield f"{margin}for T{depth} in T{depth - 1}[{~plan.slot(listed)}]:"
            margin += " "
            if listed == owner and has_inputs:
                yield f"{margin}{tuple_of([f'v{slot}' for slot in plan.given_slots[owner]])} = {thing}[{GIVEN!r}]"
            yield from (
                margin + self._load(read, f"T{depth}", read) for read in sorted(reads) if plan.owners[read] == listed
            )
        lines = [f"doubts = {thing}[{DOUBTS!r}]"] * has_inputs
        for steps in levels:
            lines += self._level([step for step in steps if step.decisions[0].index not in plan.folds])
            for decision in (decision for step in steps for decision in step.decisions):
                lines += self._fold(decision, fold, thing) if (fold := plan.folds.get(decision.index)) else ()
                lines += self._opening(decision, thing) if decision.slot.name in plan.written.lists else ()
        yield from (margin + line for line in (*lines, *(self._store(d.index, thing) for d in decisions)))

    def _load(self, slot: int, thing: str, source: int) -> str:
        line = f"v{slot} = {thing}[{source}]"
        line += f"; c{slot} = {thing}[{certainty_key(source)!r}]" * self._source.locals[slot].has_certainty
        return line + f"; {self._source.passed_in(restore)}(S, {slot}, {thing}, {source})" * (slot in self._left)

    def _store(self, slot: int, thing: str) -> str:
        decision = self._plan.decisions[slot]
        line = f"{thing}[{slot}] = v{slot}"
        line += f"; {thing}[{certainty_key(slot)!r}] = c{slot}" * self._source.locals[slot].has_certainty
        has_record = slot in self._left and (decision.is_total or bool(decision.hypotheses))
        return line + f"; {thing}[{record_key(slot)!r}] = {self._source.passed_in(record_in)}(S, {slot})" * has_record

    def _by_reference(self, step: Step) -> Iterator[str]:
        """The state still holds what the last thing came to."""
        for decision in step.decisions if self._plan.owners[step.decisions[0].index] else ():
            slot = decision.index
            yield f"V[{slot}] = None; W[{slot}] = 0.0; S.answers.pop({slot}, None); S.bounds.pop({slot}, None)"
        yield from super()._by_reference(step)

    def _opening(self, length: Decision, thing: str) -> Iterator[str]:
        """Gives a list its things, once its length is decided."""
        plan, slot, listed = self._plan, length.index, length.slot.name
        position = plan.slot(plan.layout.positions[listed])
        if not plan.is_filled(listed):
            yield from [f"if v{slot} is None: raise Fault"] * (self._is_hopeful and bool(self._source.known((slot,))))
            yield f"{thing}[{~slot}] = F = {thing}[{given_key(slot)!r}] if v{slot} else ()"
            yield from [f"for n, U in enumerate(F, 1): U[{position}] = n"] * (position in plan.used)
        elif slot in self._left:
            yield f"{thing}[{~slot}] = [{{{position}: f.clause.rule.row.number}} for f in S.firings[{slot}]]"
        else:
            yield f"{thing}[{~slot}] = F = []"
            for clause in length.clauses:
                assert clause.rule.row
                stands = "True" if clause.condition is ir.ALWAYS else self._source.stands(clause.condition)
                yield f"if {stands}: F.append({{{position}: {clause.rule.row.number}}})"

    def _fold(self, decision: Decision, fold: Fold, thing: str) -> Iterator[str]:
        plan, slot, term = self._plan, decision.index, self._plan.slot(fold.term)
        container = f"T{len(plan.lists.chain(plan.lists.owner(fold.lists[0])))}"
        holders = [container, *(f"U{depth}" for depth in range(len(fold.lists)))]
        loops = " ".join(f"for U{at} in {holders[at]}[{~plan.slot(listed)}]" for at, listed in enumerate(fold.lists))
        copies, step = plan.pair_steps(fold)
        if step:
            yield from self._seconds(step.decisions[0], fold, container, loops)
            yield "P = []"
            yield f"for {tuple_of(holders[1:])} in F:"
            yield from (f" {self._load(copy.index, self._holder(copy, fold), copy.reads[0])}" for copy in copies)
            yield from (f" {line}" for line in self._level([step]))
            yield f" Q = {{}}; {self._store(term, 'Q')}; P.append(Q)"
        terms = f"[Q[{term}] for Q in P]" if step else f"[{holders[-1]}[{term}] {loops}]"
        is_extreme = fold.function in ("min", "max")
        if self._is_hopeful and decision.attribute:
            yield f"F = {terms}"
            yield from ["if None in F: raise Fault"] * (bool(self._source.locals[term].absences) and not is_extreme)
        if slot in self._left:
            folding = self._source.passed_in(Folding(plan, slot, fold, set(plan.layout.rows)))
            yield f"{folding}.settle(S, {container}{', P' * bool(step)}); v{slot} = V[{slot}]; c{slot} = W[{slot}]"
        elif is_extreme:
            yield f"v{slot} = {fold.function}([n for n in F if n is not None], default=None)"
        else:
            yield f"v{slot} = {fold.function}(F)"

    def _seconds(self, term: Decision, fold: Fold, container: str, loops: str) -> Iterator[str]:
        """Leaves the second things that are worth trying, each with those that contain it. An equation has an index."""
        members, key = tuple_of([f"U{depth}" for depth in range(len(fold.lists))]), f"k{term.index}"
        equated, source = self._plan.equated(term), self._source
        if equated and not any(source.locals[slot].doubted for slot in equated):
            copy = self._plan.decisions[equated[1]]
            yield f"if (F := {container}.get({key!r})) is None or F[0] is not C:"
            pairs = f"[({self._holder(copy, fold)}[{copy.reads[0]}], {members}) {loops}]"
            yield f" F = {container}[{key!r}] = C, {source.passed_in(_Index)}({pairs})"
            yield f"F = F[1][v{equated[0]}]"
        else:
            yield f"F = [{members} {loops}]"
        yield f"if (spare := spare - len(F)) < 0: raise {source.passed_in(TooManyPairs)}"

    def _holder(self, copy: Decision, fold: Fold) -> str:
        return f"U{fold.lists.index(self._plan.owners[copy.reads[0]])}"


class _Index(dict[Any, list[Any]]):
    """The things that may have each key. One whose key is unknown may have any."""

    def __init__(self, keyed: list[tuple[Any, Any]]) -> None:
        self._unknown = [thing for key, thing in keyed if key is None]
        self._known: dict[Any, list[Any]] = {}
        for key, thing in keyed:
            self._known.setdefault(key, []).append(thing)
        self[None] = [thing for _, thing in keyed]

    def __missing__(self, key: Any) -> list[Any]:
        return self._known.get(key, []) + self._unknown
