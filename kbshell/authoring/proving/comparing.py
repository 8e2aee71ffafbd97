"""Whether two bases give the same goals in every case."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import z3

from kbshell import model as m
from kbshell.authoring.proving.bounded import Bounded, length_for
from kbshell.authoring.proving.calendars import calendar_for
from kbshell.authoring.proving.cells import Cell, sure
from kbshell.authoring.proving.encoding import Encoding, differ
from kbshell.authoring.proving.findings import Finding
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, choose, either, equal, negated
from kbshell.authoring.proving.lookups import lookups_of
from kbshell.authoring.proving.redundancy import same_outcome
from kbshell.authoring.proving.sampling import samples_of
from kbshell.authoring.proving.search import Search, Undecided
from kbshell.authoring.proving.space import Case, Space
from kbshell.authoring.proving.verifier import Progress, inputs_behind
from kbshell.core.plan import Plan
from kbshell.dependencies import slots_of
from kbshell.diagnostics import KBError
from kbshell.engine.conclusions import value_of
from kbshell.engine.reference.state import State
from kbshell.values import show_value

_MOST_CASES_A_GOAL = 5
_MOST_ROWS_TRIED = 20


def compare(
    old: Plan,
    new: Plan,
    unknowns: bool = False,
    seconds: float = 10,
    progress: Progress | None = None,
    length: int | None = None,
) -> list[Finding]:
    """No finding means proof that every goal has the same value and certainty in every case.

    Lists are as long as `length_for` says, and their things are compared by position.
    """
    length = length_for([old, new], length)
    before, after = Bounded(old, length), Bounded(new, length)
    comparison = _Comparison(before, after, unknowns, seconds)
    found, goals = list(dict.fromkeys(comparison.limits)), dict.fromkeys((*after.goals, *before.goals))
    for done, goal in enumerate(goals):
        try:
            found += comparison.differences(goal)
        except Undecided as undecided:
            found.append(Finding("undecided", goal, f"whether {goal} can change: {undecided}"))
        if progress:
            progress(done + 1, len(goals))
    return found


class _Comparison:
    """`limits` name what the comparison leaves out. Cases of edited rows are the first suspects."""

    def __init__(self, earlier: Bounded, later: Bounded, unknowns: bool, seconds: float) -> None:
        self._bases = earlier, later
        self._plans = old, new = earlier.plan, later.plan
        # The first thing of a list stands for the others only if it does so in both bases.
        self._is_ordered = earlier.reads_positions or later.reads_positions or earlier.lengths != later.lengths
        inputs = old.model.inputs | new.model.inputs
        self.limits = list(_stepping_changes(old.model, new.model))
        for name in (name for name in new.model.inputs if name in old.model.inputs):
            inputs[name] = _shared(old.model.inputs[name], new.model.inputs[name])
            if _domain(old.model.inputs[name]) != _domain(new.model.inputs[name]):
                name = later.declared(name)
                message = f"{name} allows other answers than it did; only those that both allow are compared"
                self.limits.append(Finding("undecided", name, message))
        optional = {name for name in inputs if all(name in plan.model.concluded for plan in self._plans)}
        self._space = Space(inputs, optional, unknowns, calendar_for(self._plans))
        self._encodings = [before := Encoding(old, self._space), Encoding(new, self._space, before)]
        for base, encoding in zip(self._bases, self._encodings, strict=True):
            base.keep_from_largest(self._space, encoding.cells)
        self._search = Search(self._space, seconds, samples_of(self._space, self._plans), [])
        self._suspects: list[Case] = []
        for side, (encoding, base) in enumerate(zip(self._encodings, self._bases, strict=True)):
            lookups = lookups_of(encoding, base.evaluator, self._search)
            rows = [row for edit in self._encodings[1].edits for row in edit[side]][:_MOST_ROWS_TRIED]
            cases = (case for row in rows if row.clause for case in lookups[row.clause.slot].cases_of(row))
            self._suspects += filter(self._suits_both, cases)

    def differences(self, goal: str) -> Iterator[Finding]:
        """Cases with different pairs of an old and a new value."""
        before, after = (_shape(base.written, goal) for base in self._bases)
        if before != after:
            change = "is new" if before is None else "is gone" if after is None else "has another type"
            yield Finding("difference", goal, f"{goal} {change}")
            return
        olds, news = (_members(base.written, goal) for base in self._bases)
        if set(olds) != set(news):
            yield Finding("difference", goal, f"{goal} has other values to choose from")
        members = [member for member in olds if member in news]
        if not members:
            return
        paths = [base.paths_of(goal, every=self._is_ordered) for base in self._bases]
        address: dict[int, Term] = defaultdict(z3.FreshInt)
        (old_is_there, old_cells), (new_is_there, new_cells) = (
            _cells_at(address, base, paths[side], members, self._encodings[side].cells)
            for side, base in enumerate(self._bases)
        )
        shown: list[list[m.Scalar | None]] = []

        def changes(case: Case) -> Iterator[tuple[tuple[str, str], list[m.Scalar | None]]]:
            """The paths that a changed cell has in both bases, and its first member's values."""
            states = self._run(case)
            old, new = (base.by_position(paths[side], states[side]) for side, base in enumerate(self._bases))
            for pair in ((old[position], new[position]) for position in old if position in new):
                slots = [
                    [plan.slot(path, each) for plan, path in zip(self._plans, pair, strict=True)] for each in members
                ]
                values = [state.values[slot] for state, slot in zip(states, slots[0], strict=True)]
                if values not in shown and not all(same_outcome(states[0], states[1], *each) for each in slots):
                    yield pair, values

        def confirms(case: Case) -> bool:
            return any(changes(case))

        formula = both(old_is_there, new_is_there, any_of(map(differ, old_cells, new_cells)))
        for _ in range(_MOST_CASES_A_GOAL):
            try:
                case = next(filter(confirms, self._suspects), None)
                case = self._search.case(formula, confirms, readable=True) if case is None else case
            except Undecided:
                if shown:
                    return
                raise
            if case is None:
                return
            pair, values = next(changes(case))
            shown.append(values)
            yield self._difference(goal, pair, case)
            if getattr(self._bases[1].written.attribute.get(goal), "kind", None) not in (m.Kind.CHOICE, m.Kind.BOOLEAN):
                return
            formula = both(formula, negated(all_of(map(self._holds, (old_cells[0], new_cells[0]), values))))

    def _holds(self, cell: Cell, value: m.Scalar | None) -> Term:
        return (
            negated(cell.known) if value is None else both(cell.known, equal(cell.value, self._space.constant(value)))
        )

    def _suits_both(self, case: Case) -> bool:
        try:
            self._run(case)
        except KBError:
            return False
        return True

    def _run(self, case: Case) -> list[State]:
        return [base.run(case) for base in self._bases]

    def _difference(self, goal: str, paths: tuple[str, str], case: Case) -> Finding:
        states, new = self._run(case), self._plans[1].model
        sides = list(zip(paths, self._plans, states, strict=True))
        was, now = (show_value(value_of(*side)) for side in sides)
        if was == now:
            was, now = (
                f"{was} (certainty {min(state.certainties[slot] for slot in plan.slots[path]):.6g})"
                for path, plan, state in sides
            )
        rules, path = self._responsible(paths, states), self._bases[1].renumbered(paths[1], states[1])
        subject = f"the number of {path}" if self._bases[1].is_list(paths[1]) else path
        message = f"{subject} was {was} and is now {now}" + (f", through {', '.join(rules)}" if rules else "")
        old_case, new_case = (base.given(case) for base in self._bases)
        telling = tuple(dict.fromkeys(name for path, plan, _ in sides for name in inputs_behind(plan, path)))
        place = next((new.rule[name].place for name in rules if name in new.rule), None)
        old_part, cell = None if old_case == new_case else old_case, None if path == goal else path
        return Finding("difference", goal, message, rules, new_case, telling, place, old_case=old_part, path=cell)

    @cached_property
    def _sayings(self) -> list[set[object]]:
        return [set(map(_said, plan.model.rules)) for plan in self._plans]

    def _responsible(self, paths: tuple[str, str], states: list[State]) -> tuple[str, ...]:
        """The changed rules at work in the slots that differ; failing those, the rules that decided such slots."""
        changed: list[str] = []
        deciding: list[str] = []
        for side in (1, 0):
            plan, state, other = self._plans[side], states[side], self._plans[1 - side]
            for slot in sorted(plan.ancestry(plan.slots[paths[side]])):
                twin = other.index.get(plan.decisions[slot].slot)
                if plan.decisions[slot].step_of:
                    continue
                if twin is None or not same_outcome(state, states[1 - side], slot, twin):
                    rules = [firing.clause.rule for firing in state.firings.get(slot, ())]
                    changed += [rule.name for rule in rules if _said(rule) not in self._sayings[1 - side]]
                    deciding += [firing.clause.rule.name for firing in state.verdicts[slot].firings]
        return tuple(dict.fromkeys(changed or deciding))


def _said(rule: m.Rule) -> object:
    """A row is not changed by getting another number."""
    return (rule.row.table, rule.condition, rule.conclusions, rule.priority) if rule.row else rule


def _cells_at(
    address: dict[int, Term], base: Bounded, paths: list[str], members: list[str | None], cells: dict[int, Cell]
) -> tuple[Term, list[Cell]]:
    """Where one of these paths leads to the thing with this position in each list, and then each member's cell."""
    is_there: Term = False
    chosen: list[Cell] = []
    for path in paths:
        positions = (cells[slot].value == address[depth] for depth, slot in enumerate(base.position_slots(path)))
        here = both(base.presence(path, cells), *positions, *(cells[slot].known for slot in base.length_slots(path)))
        own = [cells[base.plan.slot(path, member)] for member in members]
        chosen = [_either_cell(here, *pair) for pair in zip(own, chosen, strict=True)] if chosen else own
        is_there = either(is_there, here)
    return is_there, chosen


def _either_cell(condition: Term, a: Cell, b: Cell) -> Cell:
    parts = (a.known, b.known), (a.value, b.value), (sure(a.certainty), sure(b.certainty))
    return Cell(*(choose(condition, *pair) for pair in parts))


def _members(model: m.Model, name: str) -> list[str | None]:
    return [slot.member for slot in slots_of(model.attribute[name])] if name in model.attribute else [None]


def _shape(model: m.Model, name: str) -> object:
    """What the name holds, as far as two bases must agree on that to be compared."""
    if attribute := model.attribute.get(name):
        kind = m.Kind.NUMBER if attribute.kind.numeric else attribute.kind
        return (kind, model.lists.chain(name if attribute.item else model.lists.owner(name)))
    return model.relation[name].columns if name in model.relation else None


def _domain(attribute: m.Attribute) -> object:
    return attribute.kind, set(attribute.values), attribute.low, attribute.high


def _shared(old: m.Attribute, new: m.Attribute) -> m.Attribute:
    """An attribute that allows just the answers that both do."""
    lows, highs = ([end for end in ends if end is not None] for ends in ((old.low, new.low), (old.high, new.high)))
    values = tuple(value for value in new.values if value in old.values)
    is_apart = (lows and highs and max(lows) > min(highs)) or (new.values and not values)
    if is_apart or not (old.kind is new.kind or (old.kind.numeric and new.kind.numeric)):
        raise KBError(f"no answer to {new.name} suits both bases, so they cannot be compared")
    kind = old.kind if old.kind is new.kind else m.Kind.INTEGER
    return replace(new, kind=kind, values=values, low=max(lows, default=None), high=min(highs, default=None))


def _stepping_changes(old: m.Model, new: m.Model) -> Iterator[Finding]:
    def stepping(model: m.Model) -> list[m.Rule]:
        return [r for r in model.rules if any(m.is_for_next_step(c) for c in r.conclusions)]

    if (rules := stepping(old) + stepping(new)) and replace(old, tests=()) != replace(new, tests=()):
        relation = m.target(rules[0].conclusions[0])
        yield Finding("undecided", relation, f"what becomes of {relation} in later steps is not compared")
