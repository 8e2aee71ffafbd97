"""Conflicts, gaps and faults, and rules that do nothing, over every case."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from kbshell import model as m
from kbshell.authoring.proving.bounded import Bounded, length_for
from kbshell.authoring.proving.calendars import calendar_for
from kbshell.authoring.proving.encoding import Encoding
from kbshell.authoring.proving.findings import Finding, FindingKind
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, either, negated
from kbshell.authoring.proving.lookups import MOST_GAPS, Lookup, lookups_of
from kbshell.authoring.proving.redundancy import Redundancy
from kbshell.authoring.proving.sampling import samples_of
from kbshell.authoring.proving.search import Search, Undecided
from kbshell.authoring.proving.space import Case, Space
from kbshell.authoring.rows import listed, spoken_of, written_names
from kbshell.core.ir import Decision
from kbshell.core.plan import Plan
from kbshell.diagnostics import abridged
from kbshell.engine.missing import impasses
from kbshell.engine.reference.state import UNCONCLUDED, Conflict, Source, State

_MOST_SHOWN, _MOST_PAIRS = 10, 100
_MOST_LISTED = 12
_MOST_NAMED = 5

Progress = Callable[[float, float | None], None]


def verify(
    plan: Plan, unknowns: bool = False, seconds: float = 10, progress: Progress | None = None, length: int | None = None
) -> list[Finding]:
    """No finding means that there is proof of none, in lists as long as `length_for` says.

    `seconds` is the solver's time for each single question.
    """
    return _Verifier(Bounded(plan, length_for([plan], length)), unknowns, seconds).findings(progress)


def inputs_behind(plan: Plan, name: str) -> tuple[str, ...]:
    behind = {plan.decisions[slot].slot.name for slot in plan.ancestry(plan.slots[name])}
    return tuple(name for name in plan.model.inputs if name in behind)


def _is_one_sided(decision: Decision) -> bool:
    """Whether all its rules give one value, so that having none is how it says no."""
    return len(values := {clause.constant for clause in decision.clauses}) == 1 and None not in values


class _Verifier:
    def __init__(self, bounded: Bounded, unknowns: bool, seconds: float) -> None:
        self._plan = plan = bounded.plan
        self._bounded, self._evaluator, self._run = bounded, bounded.evaluator, bounded.run
        space = Space(
            plan.model.inputs, plan.model.inputs.keys() & plan.model.concluded, unknowns, calendar_for([plan])
        )
        self._encoding = Encoding(plan, space)
        bounded.keep_from_largest(space, self._encoding.cells)
        self._search = Search(space, seconds, samples_of(space, [plan]), [])
        self._lookups = lookups_of(self._encoding, self._evaluator, self._search)
        for slot, lookup in self._lookups.items():
            if lookup.grid.is_outlined:
                self._encoding.cells[slot].faults = lookup.faults
        # The attributes that have more findings of a kind than were looked for.
        self._countless: dict[str, set[str]] = defaultdict(set)
        # What a sample meets with is a finding even if the encoding lacks it, as it does overflow.
        self._contested: dict[str, Case] = {}
        self._faulty: dict[str, Case] = {}
        self._blamed: set[str] = set()
        self._bordering: set[tuple[str, ...]] = set()

    def findings(self, progress: Progress | None) -> list[Finding]:
        plan, cells = self._plan, self._encoding.cells
        free = {name for slot in self._encoding.inexact for name in written_names(plan, plan.decisions[slot].slot.name)}
        faults: dict[str, tuple[Decision, Term]] = {}
        typical = [decision for decision in plan.decisions if self._bounded.is_typical(decision.slot.name)]
        for decision in typical:
            is_there = self._presence(decision.slot.name)
            unencoded = dict.fromkeys((clause.rule.name for clause in decision.clauses), False)
            for name, fault in (unencoded | cells[decision.index].faults).items():
                faults[name] = decision, either(faults.get(name, (decision, False))[1], both(is_there, fault))
        redundancy = Redundancy(self._encoding, self._evaluator, self._search, self._lookups)
        for case in self._search.samples.cases:
            state = self._run(case)
            redundancy.observe(state)
            self._faulty |= {problem.rule: case for problem in state.problems}
            self._contested |= {conflict.attribute: case for conflict in state.conflicts}
        checks: list[tuple[str, str, Callable[[], Iterator[Finding]]]] = [
            *((d.slot.name, f"{d.slot} can have a conflict", partial(self._conflicts, d)) for d in typical),
            *(
                (goal, f"{goal} always has a value", partial(self._gap, goal))
                for goal in filter(self._bounded.is_typical, plan.goals)
            ),
            *(
                (d.slot.name, f"{d.slot} can lack a value unnoticed", partial(self._hidden_gap, d))
                for d in typical
                if d.lack_is_tested and d.index not in plan.goal_slots and not _is_one_sided(d)
                if not d.step_of
            ),
            *(
                (d.slot.name, f"{name} can have a fault", partial(self._fault, name, d, f))
                for name, (d, f) in faults.items()
            ),
            *(
                (m.target(r.conclusions[0]), f"{spoken_of(r)} is needed", partial(self._idleness, redundancy, r))
                for r in redundancy.rules
            ),
        ]
        found = list(dict.fromkeys(self._left_free()))
        for done, (name, doubt, check) in enumerate(checks):
            try:
                found += check()
            except Undecided as undecided:
                if free.isdisjoint(written_names(plan, name)):
                    found.append(self._finding("undecided", name, f"whether {doubt}: {undecided}"))
            if progress:
                progress(done + 1, len(checks))
        found = list(self._as_written(found))
        # The solver finds an attribute's conflicts in an order of its own.
        found.sort(key=lambda f: (0, f.attribute, [*map(self._order, f.rules)]) if f.kind == "conflict" else (1,))
        return list(self._shortened(found))

    def _presence(self, name: str) -> Term:
        return self._bounded.presence(name, self._encoding.cells)

    def _as_written(self, found: list[Finding]) -> Iterator[Finding]:
        """What is found in several things of a list is said of the first."""
        bounded, firsts = self._bounded, dict[object, str]()
        for finding in found:
            path, name = finding.attribute, bounded.declared(finding.attribute)
            if firsts.setdefault((finding.kind, name, finding.rules), path) != path:
                continue
            if finding.case is None or not bounded.has_lists:
                yield replace(finding, attribute=name, message=finding.message.replace(path, name))
                continue
            state, case = self._run(finding.case), bounded.given(finding.case)
            message, path = (bounded.renumbered(text, state) for text in (finding.message, path))
            # The thing of a row that is open has no position, so its list stands for it.
            cell = None if path == name else path.partition("[row ")[0]
            yield replace(finding, attribute=name, message=message, case=case, path=cell)

    def _order(self, name: str) -> tuple[str, int]:
        row = self._plan.model.rule[name].row
        return (row.table, row.number) if row else (name, 0)

    def _listed(self, names: Iterable[str]) -> str:
        return listed((self._plan.model.rule[name] for name in sorted(names, key=self._order)), _MOST_LISTED)

    def _shortened(self, found: list[Finding]) -> Iterator[Finding]:
        """Past the first few findings of a kind for an attribute, one stands for all the rest."""
        kin: dict[object, list[Finding]] = defaultdict(list)
        for finding in found:
            kin[finding.kind, finding.attribute].append(finding)
        for finding in found:
            kind, name = finding.kind, finding.attribute
            shown, rest = kin[kind, name][:_MOST_SHOWN], len(kin[kind, name]) - _MOST_SHOWN
            if rest < 2 or any(finding is each for each in shown):
                yield finding
            elif finding is kin[kind, name][_MOST_SHOWN]:
                rules = tuple(dict.fromkeys(rule for each in kin[kind, name][-rest:] for rule in each.rules))
                count = f"{'at least ' * (name in self._countless[kind])}{rest:,} more for {name}"
                where = f", {'next to' if kind == 'gap' else 'in'} {self._listed(rules)}" if rules else ""
                yield replace(finding, message=count + where, rules=rules)

    def _idleness(self, redundancy: Redundancy, rule: m.Rule) -> Iterator[Finding]:
        """Among very many conflicts, it says nothing that a rule is idle."""
        if written_names(self._plan, m.target(rule.conclusions[0]))[0] in self._countless["conflict"]:
            return
        for finding in redundancy.findings(rule):
            if self._bounded.rests_on_lengths(rule.name):
                message = f"{finding.message}, with lists of up to {self._bounded.length}; longer ones may need it"
                finding = replace(finding, kind="undecided", message=message)
            yield finding

    def _left_free(self) -> Iterator[Finding]:
        model = self._plan.model
        for step in self._plan.steps:
            reason = self._encoding.inexact.get(step.decisions[0].index)
            written = (name for d in step.decisions if reason for name in written_names(self._plan, d.slot.name))
            name, *others = dict.fromkeys(written) or [""]
            if name in model.concluded or name in model.attribute:
                named = map(self._bounded.declared, (name, *others[:_MOST_NAMED]))
                listed = ", ".join(named) + (", ..." if others[_MOST_NAMED:] else "")
                message = f"{listed} rest{'' if others else 's'} on {reason}, which the solver cannot follow"
                yield self._finding("undecided", name, message)

    def _conflicts(self, decision: Decision) -> Iterator[Finding]:
        """One for each set of rules that can tie."""
        cell, name = self._encoding.cells[decision.index], decision.slot.name
        own, seen = {clause.rule.name for clause in decision.clauses}, set[tuple[str, ...]]()

        def conflict_in(case: Case) -> Conflict | None:
            return next((c for c in self._run(case).conflicts if c.attribute == name and own >= set(c.rules)), None)

        lookup = self._lookups.get(decision.index)
        if lookup and lookup.grid.is_outlined:
            # Rows that all overlap are many pairs, and one conflict.
            for each in islice(pairs := lookup.conflicts(lambda case: conflict_in(case) is not None), _MOST_PAIRS):
                if (conflict := conflict_in(each)) and conflict.rules not in seen:
                    seen.add(conflict.rules)
                    yield self._conflict(conflict, each)
            self._countless["conflict"].update(name for _ in islice(pairs, 1))
            return
        formula = both(self._presence(name), cell.conflict)
        for _ in range(_MOST_SHOWN):
            case = self._search.case(formula, lambda case: conflict_in(case) is not None, readable=True)
            case = self._contested.get(name) if case is None and formula is False else case
            conflict = None if case is None else conflict_in(case)
            if case is None or conflict is None or conflict.rules in seen:
                return
            seen.add(conflict.rules)
            yield self._conflict(conflict, case)
            again = all_of(fires for clause, fires in cell.fired.items() if clause.rule.name in conflict.rules)
            formula = both(formula, negated(again))

    def _conflict(self, conflict: Conflict, case: Case) -> Finding:
        rules, message = tuple(sorted(conflict.rules, key=self._order)), str(conflict).removeprefix("conflict on ")
        if any(self._plan.model.rule[name].row for name in rules):
            values = abridged(conflict.values, _MOST_NAMED, ", " if conflict.values[2:] else " and ")
            message = f"{conflict.attribute}: {self._listed(rules)} give {values}"
        return self._finding("conflict", conflict.attribute, message, rules, case)

    def _gap(self, goal: str) -> Iterator[Finding]:
        """A case that a conflict or a fault explains is left to that finding."""
        plan, cells = self._plan, self._encoding.cells
        if goal not in plan.model.attribute:
            return
        behind = [plan.decisions[slot] for slot in sorted(plan.ancestry(plan.slots[goal]))]
        names = {d.slot.name for d in behind} | {clause.rule.name for d in behind for clause in d.clauses}
        troubles = (
            both(self._presence(d.slot.name), either(cells[d.index].conflict, *cells[d.index].faults.values()))
            for d in behind
        )
        unknown = any_of(negated(either(cells[slot].known, cells[slot].barred)) for slot in plan.slots[goal])
        unknown = both(self._presence(goal), unknown)

        def confirms(case: Case) -> bool:
            state = self._run(case)
            troubled = {conflict.attribute for conflict in state.conflicts} | {
                problem.rule for problem in state.problems
            }
            lacks = any(state.certainties[slot] in (0, UNCONCLUDED) for slot in plan.slots[goal])
            return lacks and troubled.isdisjoint(names) and self._bounded.is_present(goal, state)

        typical = (d.index for d in behind if self._bounded.is_typical(d.slot.name))
        lookups = [self._lookups[slot] for slot in typical if slot in self._lookups]
        # The solver is not told of very many gaps, so it could be slow to find one.
        in_tables = self._gaps_in(goal, [lookup for lookup in lookups if lookup.grid.is_long], confirms)
        case = self._search.case(both(not in_tables, unknown, negated(any_of(troubles))), confirms, readable=True)
        if in_tables or (case is not None and (in_tables := self._gaps_in(goal, lookups, confirms))):
            yield from in_tables
        elif case is not None:
            state = self._run(case)
            verdicts = state.verdicts
            waiting = tuple(dict.fromkeys(c.rule.name for slot in plan.slots[goal] for c in verdicts[slot].waiting))
            why = f", as {self._listed(waiting)} can be neither fired nor ruled out" if waiting else ""
            why = next((f": {impasse}" for impasse in impasses(self._evaluator, state, plan.slots[goal])), why)
            yield self._finding("gap", goal, f"{goal} gets no value{why}", waiting, case)

    def _gaps_in(self, goal: str, lookups: list[Lookup], confirms: Callable[[Case], bool]) -> list[Finding]:
        """Those that come of no row's matching, each with the rows that border on it."""
        found: dict[str, Finding] = {}
        for lookup in lookups:
            grid, decision = lookup.grid, lookup.grid.decision
            if not decision.may_be_unconcluded or decision.step_of:
                continue
            tables = dict.fromkeys(row.entry.rule.row.table for row in grid.rows if row.entry.rule.row)
            source = f"table {' or '.join(tables)}" if tables else "its rules"
            lack = f"{goal} gets no value{'' if goal == decision.slot.name else f', as {decision.slot} gets none'}"
            for box in lookup.gaps:
                with suppress(Undecided):
                    case = lookup.case_in(box, readable=True)
                    if case is None or not confirms(case) or not self._is_unconcluded(decision, self._run(case)):
                        continue
                    beside = tuple(row.entry.rule.name for row in grid.neighbours(box, lookup.whole)[:_MOST_NAMED])
                    rows = self._listed(beside).removeprefix(f"{' or '.join(tables)} ")
                    message = f"{lack} from {source}" + (f", next to {rows}" if beside else "")
                    found.setdefault(message, self._finding("gap", goal, message, beside, case))
            if len(lookup.gaps) == MOST_GAPS:
                self._countless["gap"].add(goal)
        gaps = sorted(found.values(), key=lambda finding: [*map(self._order, finding.rules)])
        # A table with several conclusions has the same gaps for each, and one is enough to say so.
        gaps[1:] = [gap for gap in gaps[1:] if not gap.rules or gap.rules not in self._bordering]
        self._bordering.update(gap.rules for gap in gaps)
        return gaps

    def _is_unconcluded(self, decision: Decision, state: State) -> bool:
        return state.certainties[decision.index] == UNCONCLUDED and self._bounded.is_present(decision.slot.name, state)

    def _hidden_gap(self, decision: Decision) -> Iterator[Finding]:
        """A case for which no rule gives the attribute a value, so that a goal takes its default unnoticed."""
        plan, cells, slot = self._plan, self._encoding.cells, decision.index
        goals = [
            goal for goal in plan.descendants([slot]) & set(plan.goal_slots) if plan.decisions[goal].default is not None
        ]

        def misled(case: Case) -> list[int]:
            state = self._run(case)
            if not self._is_unconcluded(decision, state):
                return []
            other = State(len(plan.decisions), state.answers)
            for step in plan.steps:
                self._evaluator.settle(step, other)
                other.certainties[slot] = 0.0
            return [g for g in sorted(goals) if state.verdicts[g].source is Source.DEFAULT and other.values[g] is None]

        lacks = both(self._presence(decision.slot.name), cells[slot].unconcluded)
        if not goals or self._search.case(lacks, lambda case: True) is None:
            return
        others = self._encoding.if_unknown(slot)
        # The cell of a long grid does not say which of its rows fire.
        long = (lookup.grid for g in goals if (lookup := self._lookups.get(g)) and lookup.grid.is_outlined)
        cells = cells | {grid.decision.index: self._encoding.exactly(grid, grid.every_row) for grid in long}
        formula = any_of(
            both(cells[g].known, negated(any_of([others[g].known, *cells[g].fired.values()]))) for g in goals
        )
        case = self._search.case(both(lacks, formula), lambda case: bool(misled(case)), readable=True)
        if case is not None:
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
            self._blamed.update(names := list(dict.fromkeys(names)))
        rules = tuple(name for name in names if name in self._plan.model.rule)
        where = self._bounded.faulty_cell(name, case) or decision.slot.name
        yield self._finding("fault", where, f"{', '.join(names)}: {message}", rules, case)

    def _finding(
        self, kind: FindingKind, name: str, message: str, rules: tuple[str, ...] = (), case: Case | None = None
    ) -> Finding:
        model, name = self._plan.model, written_names(self._plan, name)[0]
        source = model.rule[rules[0]] if rules else model.attribute.get(name) or model.relation[name]
        finding = Finding(kind, name, message, rules, case, place=source.place)
        return finding if case is None else replace(finding, telling=inputs_behind(self._plan, name))
