"""Whether each rule ever fires, ever decides, and would be missed."""

import operator
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kbshell import model as m
from kbshell.authoring.proving.cells import Cell
from kbshell.authoring.proving.encoding import Encoding, differ
from kbshell.authoring.proving.findings import Finding, FindingKind
from kbshell.authoring.proving.grids import Region, shared, winners_read_by
from kbshell.authoring.proving.logic import Term, any_of, both, either, equal, negated
from kbshell.authoring.proving.lookups import Lookup
from kbshell.authoring.proving.search import Search
from kbshell.authoring.proving.space import Case
from kbshell.authoring.rows import serves_a_list, spoken_of, written_names, written_rules
from kbshell.core import ir
from kbshell.core.ir import Clause, Decision, Step
from kbshell.core.numbers import near
from kbshell.core.plan import Plan
from kbshell.engine.answers import read_case
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Firing, Source, State


class Redundancy:
    """`rules` are those that the encoding covers, one for each row. Every case that is run counts for all of them.

    A rule is judged in *chains*: a step, after those that settle the winning rows of its tables. Only what the last
    step gives to the author's own attributes counts.
    """

    def __init__(self, encoding: Encoding, evaluator: Evaluator, search: Search, lookups: dict[int, Lookup]) -> None:
        self._encoding = encoding
        self._evaluator = evaluator
        self._search = search
        self._lookups = {slot: lookup for slot, lookup in lookups.items() if lookup.grid.is_long}
        self._plan = plan = encoding.plan
        step_of = {decision.index: step for step in plan.steps for decision in step.decisions}
        self._chains: dict[str, list[list[Step]]] = defaultdict(list)
        self._contenders: dict[str, list[tuple[Decision, Clause]]] = {}
        for step in plan.steps:
            own = _written(step)
            winners = [winner for decision in own for winner in winners_read_by(plan, decision)]
            before = {id(each): each for winner in winners if (each := step_of[winner.index]) is not step}
            for name in {clause.rule.name for decision in (*winners, *own) for clause in decision.clauses}:
                self._chains[name].append([*before.values(), step])
            for name, pair in (each for decision in own for each in _contenders(plan, decision)):
                self._contenders.setdefault(name, []).append(pair)
        self._hidden = {d.index for d in plan.decisions if serves_a_list(plan.model, d.slot.name)}
        left_out = {clause.rule.name for slot in encoding.inexact for clause in plan.decisions[slot].clauses}
        self.rules = [
            rule
            for rule in written_rules(plan.model)
            if rule.name not in left_out and not any(isinstance(each, m.Derive) for each in rule.conclusions)
            if rule.name in self._contenders or self._chains[rule.name]
            if not any(chain[-1].decisions[0].index in encoding.inexact for chain in self._chains[rule.name])
        ]
        self._fired: set[str] = set()
        self._decided: set[str] = set()
        # A rule that the encoding leaves out is not judged, so no time is spent on trying to do without it.
        self._missed = plan.model.rule.keys() - {rule.name for rule in self.rules}

    def findings(self, rule: m.Rule) -> Iterator[Finding]:
        name = rule.name
        ever = self._contends if name in self._contenders else self._ever
        # The question that is cheapest, and whose case most often answers the others, comes first.
        if any(map(self._lookup_of, self._chains[name])):
            is_missed, fires = ever(name, self._missed), ever(name, self._fired)
        else:
            is_missed = (fires := ever(name, self._fired)) and ever(name, self._missed)
        if not fires:
            yield self._finding("dead", rule, "never fires")
        elif is_missed:
            return
        elif name in self._contenders or ever(name, self._decided):
            yield self._finding("redundant", rule, "changes nothing: without it, the same would be concluded")
        else:
            yield self._finding("dead", rule, "never decides: whenever it fires, something else prevails")

    def observe(self, state: State, suspect: str | None = None) -> None:
        spoken = self._note(state)
        # A rule that shares its verdict with others is seldom missed, and trying each of them every time would be slow.
        suspects = {firings[0].clause.rule.name for firings in spoken if len(firings) == 1} | {suspect}
        for name in suspects - self._missed:
            chains = (chain for chain in self._chains.get(name or "", ()) if not self._lookup_of(chain))
            if name is not None and any(self._differs_without(chain, name, state) for chain in chains):
                self._missed.add(name)

    def _note(self, state: State) -> list[tuple[Firing, ...]]:
        """Gives the firings that decided each slot."""
        tried = (firings for slot, firings in state.firings.items() if slot not in self._hidden)
        self._fired.update(f.clause.rule.name for firings in tried for f in firings if f.certainty)
        verdicts = (verdict for slot, verdict in state.verdicts.items() if slot not in self._hidden)
        spoken = [v.firings for v in verdicts if v.source is not Source.SILENCED]
        self._decided.update(f.clause.rule.name for firings in spoken for f in firings if self._has_say(f.clause))
        return spoken

    def _lookup_of(self, chain: list[Step]) -> Lookup | None:
        return self._lookups.get(chain[-1].decisions[0].index)

    def _has_say(self, clause: Clause) -> bool:
        """To win within its table decides nothing yet, unless the row has no second rule for its conclusions."""
        last = self._plan.slots[m.target(self._plan.model.rule[clause.rule.name].conclusions[0])][0]
        return self._plan.decisions[clause.slot].step_of == self._plan.decisions[last].step_of

    def _ever(self, name: str, seen: set[str]) -> bool:
        """Whether the rule can come to be among those `seen`."""

        def confirms(case: Case) -> bool:
            self.observe(self._evaluator.evaluate(read_case(self._evaluator, case)), name)
            return name in seen

        short = []
        for chain in self._chains[name]:
            lookup = self._lookup_of(chain)
            if name in seen or (lookup and self._ever_in(lookup, name, seen)):
                return True
            short += [] if lookup else [chain]
        return self._search.case(any_of(self._formula(name, seen, chain) for chain in short), confirms) is not None

    def _ever_in(self, lookup: Lookup, name: str, seen: set[str]) -> bool:
        grid, number = lookup.grid, lookup.grid.named[name]
        row, own = grid.rows[number], 1 << number

        def shows(rows: int, case: Case) -> bool:
            state, chain = lookup.state_before(case), grid.steps(rows)
            self._settle(chain, state)
            if seen is self._fired:
                # The row is tried alone, which says nothing of its standing among the others.
                return any(firing.certainty for firing in state.firings[row.entry.slot])
            self._note(state)
            if self._differs_without(chain, name, state):
                self._missed.add(name)
            return name in seen

        held, standing = shared(row.holds, lookup.whole), shared(row.stands, lookup.whole)
        if seen is self._fired:
            regions = iter([Region(held, own)] * all(held))
        elif seen is self._decided:
            regions = grid.regions(held, own)
        else:
            idle = 0 if grid.decision.is_total else grid.echoes(number)
            regions = (region for box in dict.fromkeys((held, standing)) for region in grid.regions(box, own, idle))
        return next(lookup.cases(regions, partial(self._formula, name, seen), shows), None) is not None

    def _formula(self, name: str, seen: set[str], chain: list[Step]) -> Term:
        encoding = self._encoding

        def cells_after(steps: list[Step]) -> dict[int, Cell]:
            decisions = [decision for step in steps for decision in step.decisions]
            is_at_hand = all(d is self._plan.decisions[d.index] and d.index not in self._lookups for d in decisions)
            return encoding.cells if is_at_hand else encoding.after(steps)

        if seen is self._missed:
            cells, without = cells_after(chain), encoding.after([_without(step, name) for step in chain])
            return any_of(
                either(
                    differ(cells[d.index], without[d.index]),
                    negated(equal(cells[d.index].conflict, without[d.index].conflict)),
                    d.lack_is_tested and negated(equal(cells[d.index].unconcluded, without[d.index].unconcluded)),
                    self._may_move_bounds(name, d, cells[d.index], without[d.index]),
                )
                for d in _written(chain[-1])
            )
        terms = []
        for length, step in enumerate(chain, 1):
            cells = cells_after(chain[:length])
            for clause in (c for decision in step.decisions for c in decision.clauses if c.rule.name == name):
                decides = self._has_say(clause) and cells[clause.slot].decides[clause]
                terms.append(cells[clause.slot].fired[clause] if seen is self._fired else decides)
        return any_of(terms)

    def _may_move_bounds(self, name: str, decision: Decision, *cells: Cell) -> Term:
        """Where a total is open, a test of it may still be settled by what the rule could add."""
        is_bounded = any_of(cell.bounds.has for cell in cells if cell.bounds)
        own = (clause.condition for clause in decision.clauses if clause.rule.name == name)
        stands = (negated(self._encoding.reader.truth(condition).no) for condition in own)
        return is_bounded is not False and both(is_bounded, any_of(stands))

    def _contends(self, name: str, seen: set[str]) -> bool:
        """For a row of a `min` or `max` table with formulas. It is idle where another fires with as good a value."""
        return any(name in seen or self._contends_in(name, seen, *pair) for pair in self._contenders[name])

    def _contends_in(self, name: str, seen: set[str], decision: Decision, extreme: Clause) -> bool:
        (call,), (own,) = m.computed(extreme.conclusion), (c for c in decision.clauses if c.rule.name == name)
        beats = operator.le if isinstance(call, m.Call) and call.function.startswith("min") else operator.ge

        def confirms(case: Case) -> bool:
            self._note(state := self._evaluator.evaluate(read_case(self._evaluator, case)))
            values = {firing.clause: firing.value for firing in state.firings[decision.index]}
            rivals = [value for clause, value in values.items() if clause is not own and value is not None]
            if own in values and (values[own] is None or not any(beats(value, values[own]) for value in rivals)):
                self._missed.add(name)
            return name in seen

        cell = self._encoding.settled(Step((decision,), False))[decision.index]
        rivals = (both(fires, beats(cell.given[c], cell.given[own])) for c, fires in cell.fired.items() if c is not own)
        is_idle = either(self._encoding.reader.truth(own.condition).no, both(cell.fired[own], any_of(rivals)))
        return self._search.case(cell.fired[own] if seen is self._fired else negated(is_idle), confirms) is not None

    def _settle(self, chain: list[Step], state: State) -> None:
        evaluator = Evaluator(self._plan, self._evaluator.compiler)
        for step in chain:
            for decision in step.decisions:
                state.values[decision.index], state.certainties[decision.index] = None, 0.0
                state.bounds.pop(decision.index, None)
            evaluator.settle(step, state)

    def _differs_without(self, chain: list[Step], name: str, state: State) -> bool:
        other, step = State(0, state.answers), chain[-1]
        other.values, other.certainties, other.beliefs = state.values[:], state.certainties[:], dict(state.beliefs)
        other.bounds = dict(state.bounds)
        self._settle([_without(each, name) for each in _standing(chain, state)], other)
        own = {decision.slot.name for decision in step.decisions}
        rules = {clause.rule.name for decision in step.decisions for clause in decision.clauses}
        contested = {c.attribute for c in state.conflicts if c.attribute in own and rules.issuperset(c.rules)}
        return contested != {conflict.attribute for conflict in other.conflicts} & own or not all(
            same_outcome(state, other, d.index, d.index)
            and (not d.lack_is_tested or (state.certainties[d.index] < 0) == (other.certainties[d.index] < 0))
            and (not d.bounds_are_tested or state.bounds.get(d.index) == other.bounds.get(d.index))
            for d in _written(step)
        )

    def _finding(self, kind: FindingKind, rule: m.Rule, complaint: str) -> Finding:
        name = written_names(self._plan, m.target(rule.conclusions[0]))[0]
        return Finding(kind, name, f"{spoken_of(rule)} {complaint}", (rule.name,), place=rule.place)


def same_outcome(a: State, b: State, slot_in_a: int, slot_in_b: int) -> bool:
    first, second = a.values[slot_in_a], b.values[slot_in_b]
    if first is None or second is None:
        return first is second
    is_same = near(float(first), float(second)) if float in (type(first), type(second)) else first == second
    return bool(is_same and near(a.certainties[slot_in_a], b.certainties[slot_in_b]))


def _written(step: Step) -> list[Decision]:
    return [decision for decision in step.decisions if not decision.step_of]


def _contenders(plan: Plan, decision: Decision) -> Iterator[tuple[str, tuple[Decision, Clause]]]:
    """Each row of a `min` or `max` table with formulas, with the slot that it concludes and the table's own clause."""
    for read in map(plan.decisions.__getitem__, decision.reads):
        if table := read.step_of:
            for extreme in (clause for clause in decision.clauses if clause.rule.name == table and not clause.rule.row):
                yield from ((clause.rule.name, (read, extreme)) for clause in read.clauses)


def _standing(chain: list[Step], state: State) -> list[Step]:
    """The steps less the rules that this case rules out, which in a long table are nearly all."""
    if any(step.cyclic or step.decisions[0].is_total for step in chain):
        return chain
    decisions = [step.decisions[0] for step in chain]
    names = {firing.clause.rule.name for decision in decisions for firing in state.firings[decision.index]}
    return [Step((replace(d, clauses=[c for c in d.clauses if c.rule.name in names]),), False) for d in decisions]


def _without(step: Step, name: str) -> Step:
    """The step with one rule ruled out. Taking it away could turn a total into something else."""
    decisions = (
        replace(
            decision,
            clauses=[
                replace(clause, condition=ir.NEVER) if clause.rule.name == name else clause
                for clause in decision.clauses
            ],
        )
        for decision in step.decisions
    )
    return Step(tuple(decisions), step.cyclic)
