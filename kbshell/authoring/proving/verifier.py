"""Conflicts, gaps and faults, and rules that do nothing, over every case."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from kbshell import model as m
from kbshell.authoring.proving.calendars import calendar_for
from kbshell.authoring.proving.encoding import Encoding
from kbshell.authoring.proving.findings import Finding, FindingKind
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, either, negated
from kbshell.authoring.proving.redundancy import Redundancy
from kbshell.authoring.proving.sampling import samples_of
from kbshell.authoring.proving.search import Search, Undecided
from kbshell.authoring.proving.space import Case, Space
from kbshell.core.ir import Decision
from kbshell.core.plan import Plan
from kbshell.engine.answers import evaluator_for, read_case
from kbshell.engine.missing import impasses
from kbshell.engine.reference.state import UNCONCLUDED, Conflict, Source, State

_MOST_CONFLICTS_A_SLOT = 10
_MOST_NAMED = 5

Progress = Callable[[float, float | None], None]


def verify(plan: Plan, unknowns: bool = False, seconds: float = 10, progress: Progress | None = None) -> list[Finding]:
    """No finding means that there is proof of none. `seconds` is the solver's time for each single question."""
    return _Verifier(plan, unknowns, seconds).findings(progress)


def inputs_behind(plan: Plan, name: str) -> tuple[str, ...]:
    behind = {plan.decisions[slot].slot.name for slot in plan.ancestry(plan.slots[name])}
    return tuple(name for name in plan.model.inputs if name in behind)


def _is_one_sided(decision: Decision) -> bool:
    """Whether all its rules give one value, so that having none is how it says no."""
    return len(values := {clause.constant for clause in decision.clauses}) == 1 and None not in values


class _Verifier:
    def __init__(self, plan: Plan, unknowns: bool, seconds: float) -> None:
        self._plan = plan
        self._evaluator = evaluator_for(plan)
        space = Space(
            plan.model.inputs, plan.model.inputs.keys() & plan.model.concluded, unknowns, calendar_for([plan])
        )
        self._encoding = Encoding(plan, space)
        self._search = Search(space, seconds, samples_of(space, [plan]))
        # What a sample meets with is a finding even if the encoding lacks it, as it does overflow.
        self._contested: dict[str, Case] = {}
        self._faulty: dict[str, Case] = {}
        self._blamed: set[str] = set()

    def findings(self, progress: Progress | None) -> list[Finding]:
        plan, cells = self._plan, self._encoding.cells
        free = self._encoding.inexact
        faults: dict[str, tuple[Decision, Term]] = {}
        for decision in plan.decisions:
            unencoded = dict.fromkeys((clause.rule.name for clause in decision.clauses), False)
            for name, fault in (unencoded | cells[decision.index].faults).items():
                faults[name] = decision, either(faults.get(name, (decision, False))[1], fault)
        redundancy = Redundancy(self._encoding, self._evaluator, self._search)
        for case in self._search.samples.cases:
            state = self._run(case)
            redundancy.observe(state)
            self._faulty |= {problem.rule: case for problem in state.problems}
            self._contested |= {conflict.attribute: case for conflict in state.conflicts}
        checks: list[tuple[str, str, Callable[[], Iterator[Finding]]]] = [
            *((d.slot.name, f"{d.slot} can have a conflict", partial(self._conflicts, d)) for d in plan.decisions),
            *((goal, f"{goal} always has a value", partial(self._gap, goal)) for goal in plan.goals),
            *(
                (d.slot.name, f"{d.slot} can lack a value unnoticed", partial(self._hidden_gap, d))
                for d in plan.decisions
                if d.lack_is_tested and d.index not in plan.goal_slots and not _is_one_sided(d)
            ),
            *(
                (d.slot.name, f"{name} can have a fault", partial(self._fault, name, d, f))
                for name, (d, f) in faults.items()
            ),
            *(
                (m.target(r.conclusions[0]), f"rule {r.name} is needed", partial(redundancy.findings, r))
                for r in redundancy.rules
            ),
        ]
        found = list(dict.fromkeys(self._left_free()))
        for done, (name, doubt, check) in enumerate(checks):
            try:
                found += check()
            except Undecided as undecided:
                if free.keys().isdisjoint(plan.slots[name]):
                    found.append(self._finding("undecided", name, f"whether {doubt}: {undecided}"))
            if progress:
                progress(done + 1, len(checks))
        # The solver finds an attribute's conflicts in an order of its own.
        return sorted(found, key=lambda f: (0, f.attribute, f.rules) if f.kind == "conflict" else (1,))

    def _left_free(self) -> Iterator[Finding]:
        model = self._plan.model
        for step in self._plan.steps:
            reason = self._encoding.inexact.get(step.decisions[0].index)
            name, *others = dict.fromkeys(decision.slot.name for decision in step.decisions)
            if reason and (name in model.concluded or name in model.attribute):
                listed = ", ".join((name, *others[:_MOST_NAMED])) + (", ..." if others[_MOST_NAMED:] else "")
                message = f"{listed} rest{'' if others else 's'} on {reason}, which the solver cannot follow"
                yield self._finding("undecided", name, message)

    def _run(self, case: Case) -> State:
        return self._evaluator.evaluate(read_case(self._evaluator, case))

    def _conflicts(self, decision: Decision) -> Iterator[Finding]:
        """One for each set of rules that can tie."""
        cell, name = self._encoding.cells[decision.index], decision.slot.name
        own, seen = {clause.rule.name for clause in decision.clauses}, set[tuple[str, ...]]()

        def conflict_in(case: Case) -> Conflict | None:
            return next((c for c in self._run(case).conflicts if c.attribute == name and own >= set(c.rules)), None)

        formula = cell.conflict
        for _ in range(_MOST_CONFLICTS_A_SLOT):
            case = self._search.case(formula, lambda case: conflict_in(case) is not None, readable=True)
            case = self._contested.get(name) if case is None and formula is False else case
            conflict = None if case is None else conflict_in(case)
            if conflict is None or conflict.rules in seen:
                return
            seen.add(conflict.rules)
            yield self._finding("conflict", name, str(conflict).removeprefix("conflict on "), conflict.rules, case)
            again = all_of(fires for clause, fires in cell.fired.items() if clause.rule.name in conflict.rules)
            formula = both(formula, negated(again))

    def _gap(self, goal: str) -> Iterator[Finding]:
        """A case that a conflict or a fault explains is left to that finding."""
        plan, cells = self._plan, self._encoding.cells
        if goal not in plan.model.attribute:
            return
        behind = [plan.decisions[slot] for slot in sorted(plan.ancestry(plan.slots[goal]))]
        names = {d.slot.name for d in behind} | {clause.rule.name for d in behind for clause in d.clauses}
        troubles = (term for d in behind for term in (cells[d.index].conflict, *cells[d.index].faults.values()))
        unknown = any_of(negated(either(cells[slot].known, cells[slot].barred)) for slot in plan.slots[goal])

        def confirms(case: Case) -> bool:
            state = self._run(case)
            troubled = {conflict.attribute for conflict in state.conflicts} | {
                problem.rule for problem in state.problems
            }
            return any(
                state.certainties[slot] in (0, UNCONCLUDED) for slot in plan.slots[goal]
            ) and troubled.isdisjoint(names)

        case = self._search.case(both(unknown, negated(any_of(troubles))), confirms, readable=True)
        if case is not None:
            state = self._run(case)
            verdicts = state.verdicts
            waiting = tuple(dict.fromkeys(c.rule.name for slot in plan.slots[goal] for c in verdicts[slot].waiting))
            why = f", as {', '.join(waiting)} can be neither fired nor ruled out" if waiting else ""
            why = next((f": {impasse}" for impasse in impasses(self._evaluator, state, plan.slots[goal])), why)
            yield self._finding("gap", goal, f"{goal} gets no value{why}", waiting, case)

    def _hidden_gap(self, decision: Decision) -> Iterator[Finding]:
        """A case for which no rule gives the attribute a value, so that a goal takes its default unnoticed."""
        plan, cells, slot = self._plan, self._encoding.cells, decision.index
        goals = [
            goal for goal in plan.descendants([slot]) & set(plan.goal_slots) if plan.decisions[goal].default is not None
        ]

        def misled(case: Case) -> list[int]:
            state = self._run(case)
            if state.certainties[slot] != UNCONCLUDED:
                return []
            other = State(len(plan.decisions), state.answers)
            for step in plan.steps:
                self._evaluator.settle(step, other)
                other.certainties[slot] = 0.0
            return [g for g in sorted(goals) if state.verdicts[g].source is Source.DEFAULT and other.values[g] is None]

        if not goals or self._search.case(cells[slot].unconcluded, lambda case: True) is None:
            return
        others = self._encoding.if_unknown(slot)
        formula = any_of(
            both(cells[g].known, negated(any_of([others[g].known, *cells[g].fired.values()]))) for g in goals
        )
        if (case := self._search.case(formula, lambda case: bool(misled(case)), readable=True)) is not None:
            goal = plan.decisions[misled(case)[0]].slot
            message = f"{decision.slot} gets no value, and so {goal} falls to its default"
            finding = self._finding("gap", decision.slot.name, message, case=case)
            yield replace(finding, telling=inputs_behind(plan, goal.name))

    def _fault(self, name: str, decision: Decision, formula: Term) -> Iterator[Finding]:
        def messages(case: Case) -> list[str]:
            return [problem.message for problem in self._run(case).problems if problem.rule == name]

        if name in self._blamed:
            return
        case = self._search.case(formula, lambda case: bool(messages(case)), readable=True)
        case = self._faulty.get(name) if case is None else case
        if case is None:
            return
        message, names = messages(case)[0], [name]
        if decision.is_total:
            # A total that leaves its range is one fault, though every rule that adds to it is named.
            adders = {clause.rule.name for clause in decision.clauses}
            names = [p.rule for p in self._run(case).problems if p.message == message and p.rule in adders] or names
            self._blamed.update(names)
        rules = tuple(name for name in names if name in self._plan.model.rule)
        yield self._finding("fault", decision.slot.name, f"{', '.join(names)}: {message}", rules, case)

    def _finding(
        self, kind: FindingKind, name: str, message: str, rules: tuple[str, ...] = (), case: Case | None = None
    ) -> Finding:
        model = self._plan.model
        source = model.rule[rules[0]] if rules else model.attribute.get(name) or model.relation[name]
        finding = Finding(kind, name, message, rules, case, place=source.place)
        return finding if case is None else replace(finding, telling=inputs_behind(self._plan, name))
