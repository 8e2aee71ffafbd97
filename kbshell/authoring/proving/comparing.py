"""Whether two bases give the same goals in every case."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from kbshell import model as m
from kbshell.authoring.proving.calendars import calendar_for
from kbshell.authoring.proving.encoding import Encoding, differ
from kbshell.authoring.proving.findings import Finding
from kbshell.authoring.proving.logic import Term, all_of, any_of, both, equal, negated
from kbshell.authoring.proving.lookups import lookups_of
from kbshell.authoring.proving.redundancy import same_outcome
from kbshell.authoring.proving.sampling import samples_of
from kbshell.authoring.proving.search import Search, Undecided
from kbshell.authoring.proving.space import Case, Space
from kbshell.authoring.proving.verifier import Progress, inputs_behind
from kbshell.core.plan import Plan
from kbshell.diagnostics import KBError
from kbshell.engine.answers import evaluator_for, read_case
from kbshell.engine.conclusions import value_of
from kbshell.engine.reference.state import State
from kbshell.values import show_value

_MOST_CASES_A_GOAL = 5
_MOST_ROWS_TRIED = 20


def compare(
    old: Plan, new: Plan, unknowns: bool = False, seconds: float = 10, progress: Progress | None = None
) -> list[Finding]:
    """No finding means proof that every goal has the same value and certainty in every case."""
    comparison = _Comparison(old, new, unknowns, seconds)
    found, goals = list(comparison.limits), dict.fromkeys((*new.goals, *old.goals))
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

    def __init__(self, old: Plan, new: Plan, unknowns: bool, seconds: float) -> None:
        self._plans = old, new
        self._new = new
        self._evaluators = [evaluator_for(plan) for plan in self._plans]
        inputs = old.model.inputs | new.model.inputs
        self.limits = list(_stepping_changes(old.model, new.model))
        for name in (name for name in new.model.inputs if name in old.model.inputs):
            inputs[name] = _shared(old.model.inputs[name], new.model.inputs[name])
            if _domain(old.model.inputs[name]) != _domain(new.model.inputs[name]):
                message = f"{name} allows other answers than it did; only those that both allow are compared"
                self.limits.append(Finding("undecided", name, message))
        optional = {name for name in inputs if all(name in plan.model.concluded for plan in self._plans)}
        self._space = Space(inputs, optional, unknowns, calendar_for(self._plans))
        self._encodings = [before := Encoding(old, self._space), Encoding(new, self._space, before)]
        self._search = Search(self._space, seconds, samples_of(self._space, self._plans), [])
        self._suspects: list[Case] = []
        for side, (encoding, evaluator) in enumerate(zip(self._encodings, self._evaluators, strict=True)):
            lookups = lookups_of(encoding, evaluator, self._search)
            rows = [row for edit in self._encodings[1].edits for row in edit[side]][:_MOST_ROWS_TRIED]
            cases = (case for row in rows if row.clause for case in lookups[row.clause.slot].cases_of(row))
            self._suspects += filter(self._suits_both, cases)

    def differences(self, goal: str) -> Iterator[Finding]:
        """Cases with different pairs of an old and a new value."""
        old, new = self._plans
        before, after = (_shape(plan.model, goal) for plan in self._plans)
        if before != after:
            change = "is new" if before is None else "is gone" if after is None else "has another type"
            yield Finding("difference", goal, f"{goal} {change}")
            return
        pairs = [(slot, new.index.get(old.decisions[slot].slot)) for slot in old.slots[goal]]
        if len(old.slots[goal]) != len(new.slots[goal]) or any(twin is None for _, twin in pairs):
            yield Finding("difference", goal, f"{goal} has other values to choose from")
        slots = [(slot, twin) for slot, twin in pairs if twin is not None]
        cells = [(self._encodings[0].cells[slot], self._encodings[1].cells[twin]) for slot, twin in slots]

        shown: list[list[m.Scalar | None]] = []

        def values(states: list[State]) -> list[m.Scalar | None]:
            return [state.values[slot] for state, slot in zip(states, slots[0], strict=True)]

        def confirms(case: Case) -> bool:
            first, second = states = self._run(case)
            return not all(same_outcome(first, second, *pair) for pair in slots) and values(states) not in shown

        formula = any_of(differ(*pair) for pair in cells)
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
            states = self._run(case)
            shown.append(values(states))
            yield self._difference(goal, case, states)
            if before not in (m.Kind.CHOICE, m.Kind.BOOLEAN):
                return
            again = all_of(self._holds(side, slot, shown[-1][side]) for side, slot in enumerate(slots[0]))
            formula = both(formula, negated(again))

    def _holds(self, side: int, slot: int, value: m.Scalar | None) -> Term:
        cell = self._encodings[side].cells[slot]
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
        return [e.evaluate(read_case(e, _for_base(e.plan, case))) for e in self._evaluators]

    def _difference(self, goal: str, case: Case, states: list[State]) -> Finding:
        was, now = (show_value(value_of(goal, plan, state)) for plan, state in zip(self._plans, states, strict=True))
        if was == now:
            was, now = (
                f"{was} (certainty {min(state.certainties[slot] for slot in plan.slots[goal]):.6g})"
                for plan, state in zip(self._plans, states, strict=True)
            )
        rules = self._responsible(goal, states)
        message = f"{goal} was {was} and is now {now}" + (f", through {', '.join(rules)}" if rules else "")
        old_case, new_case = (_for_base(plan, case) for plan in self._plans)
        telling = tuple(dict.fromkeys(name for plan in self._plans for name in inputs_behind(plan, goal)))
        place = next((self._new.model.rule[name].place for name in rules if name in self._new.model.rule), None)
        old_part = None if old_case == new_case else old_case
        return Finding("difference", goal, message, rules, new_case, telling, place, old_case=old_part)

    @cached_property
    def _sayings(self) -> list[set[object]]:
        return [set(map(_said, plan.model.rules)) for plan in self._plans]

    def _responsible(self, goal: str, states: list[State]) -> tuple[str, ...]:
        """The changed rules at work in the slots that differ; failing those, the rules that decided such slots."""
        changed: list[str] = []
        deciding: list[str] = []
        for side in (1, 0):
            plan, state, other = self._plans[side], states[side], self._plans[1 - side]
            for slot in sorted(plan.ancestry(plan.slots[goal])):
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


def _for_base(plan: Plan, case: Case) -> Case:
    return {name: value for name, value in case.items() if name in plan.model.inputs}


def _shape(model: m.Model, name: str) -> object:
    """What the name holds, as far as two bases must agree on that to be compared."""
    if attribute := model.attribute.get(name):
        return m.Kind.NUMBER if attribute.kind.numeric else attribute.kind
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
