"""A plan with lists as one Python function, in which each stage is a loop over the things of one list."""

from collections.abc import Callable, Iterator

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


class Loops(Routine):
    """`run` takes the case and its facts, fills in every thing, and says whether there may be a conflict or a problem.

    A hopeful one is quicker, but raises a fault when a list's length, a term or a choice is unknown.
    """

    run: Callable[[Thing, Answers], bool]  # type: ignore[assignment]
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

    def _needs_bounds(self, decision: Decision) -> bool:
        return decision.bounds_are_tested and not (self._is_hopeful and decision.index in self._terms)

    def _heed(self, decision: Decision) -> None:
        self._heeding.add(decision.index)
        local = self._source.locals[decision.index]
        self._source.locals[decision.index] = local._replace(has_certainty=local.doubted or len(local.absences) > 1)

    def _set(self, decision: Decision, value: str, is_known: bool = False) -> str:
        return f"v{decision.index} = {value}"

    def _lines(self) -> Iterator[str]:
        plan, source = self._plan, self._source
        for slot in self._left:
            source.locals[slot] = source.locals[slot]._replace(has_certainty=True)
        yield "def run(T0, given):"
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
            yield from [f"if v{slot} is None: raise Fault"] * self._is_hopeful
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
        loops = [f"for U{depth} in {holders[depth]}[{~plan.slot(listed)}]" for depth, listed in enumerate(fold.lists)]
        copies, step = plan.pair_steps(fold)
        if step:
            yield "P = []"
            yield from (f"{' ' * depth}{loop}:" for depth, loop in enumerate(loops))
            lines = [
                self._load(copy.index, f"U{fold.lists.index(plan.owners[copy.reads[0]])}", copy.reads[0])
                for copy in copies
            ]
            lines += [*self._level([step]), f"Q = {{}}; {self._store(term, 'Q')}; P.append(Q)"]
            yield from (" " * len(loops) + line for line in lines)
        terms = f"[Q[{term}] for Q in P]" if step else f"[{holders[-1]}[{term}] {' '.join(loops)}]"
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
