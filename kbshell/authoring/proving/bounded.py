"""A base as the flat plan that a proof reads, in which no list is longer than a stated length."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from kbshell import model as m
from kbshell.authoring.proving.cells import Cell
from kbshell.authoring.proving.logic import Term, all_of, both, either, negated
from kbshell.authoring.proving.space import Case, Space
from kbshell.core.lists.layout import Layout
from kbshell.core.lists.plan import ListPlan
from kbshell.core.numbers import LARGEST
from kbshell.core.plan import Plan
from kbshell.dependencies import Slot, readings
from kbshell.diagnostics import KBError
from kbshell.engine.answers import evaluator_for, read_case
from kbshell.engine.lists.unrolling import Instance, Unrolling, shape_up_to
from kbshell.engine.reference.state import Problem, State

USUAL_LENGTH = 3
_USUAL_THINGS, _MOST_THINGS = 60, 1000


def length_for(plans: Sequence[Plan], length: int | None = None) -> int | None:
    """The one that is asked for, or the usual one, which nesting shortens. None if no case has a list to give."""
    layouts = [plan.layout for plan in plans if isinstance(plan, ListPlan)]
    if not any(layout.written.lists.keys() - layout.rows.keys() for layout in layouts):
        return None

    def size(length: int) -> int:
        return max(_size(layout, length) for layout in layouts)

    if length is None:
        return next((each for each in range(USUAL_LENGTH, 1, -1) if size(each) <= size(1) + _USUAL_THINGS), 1)
    if size(length) > size(1) + _MOST_THINGS:
        most = next(each for each in range(1, length) if size(each + 1) > size(1) + _MOST_THINGS)
        raise KBError(f"lists of {length:,} make too many things and pairs to prove; the most for this base is {most}")
    return length


def _size(layout: Layout, length: int) -> int:
    """How many things and pairs there can be."""
    lists = layout.lists
    chains = {listed: lists.chain(listed) for listed in layout.written.lists}
    for fold in layout.folds.values():
        chains.setdefault(pairs := lists.owner(fold.term), (*lists.chain(lists.owner(pairs)), *fold.lists))
    return sum(prod(len(layout.rows.get(listed, ())) or length for listed in chain) for chain in chains.values())


class Bounded:
    """Each list's length is an input of the `plan`, and the things past it are *absent*. A flat plan stays as it is.

    Attributes are named by their paths. A rule has its written name in every thing, and so do the hidden rules that
    work out its aggregates. `goals` are as written, with the lengths that they rest on.
    """

    def __init__(self, plan: Plan, length: int | None) -> None:
        self.plan, self.written, self.length, self.goals = plan, plan.model, length, plan.goals
        self._things: dict[str, Instance] = {}
        if isinstance(plan, ListPlan):
            self._layout = layout = Layout(replace(plan.written, tests=()), plan.phrase, is_bounded=True)
            self._unrolling = Unrolling(layout, Plan(layout.model), shape_up_to(layout, length or 0))
            self._things, self.written, self.goals = self._unrolling.holders, plan.written, layout.model.goals
            self.plan = Plan(self._model(), plan.max_facts)
        self.has_lists = self.plan is not plan
        self.evaluator = evaluator_for(self.plan)
        self.lengths = list(filter(self.is_list, self.plan.model.inputs))

    def declared(self, name: str) -> str:
        attribute = self.plan.model.attribute.get(name)
        return attribute.declared.name if attribute else name

    def is_list(self, name: str) -> bool:
        return self.declared(name) in self.written.lists

    def paths_of(self, name: str, every: bool) -> list[str]:
        """Of a written attribute: all of them, or the typical ones."""
        return [p for p in self._unrolling.paths_of(name) if every or self.is_typical(p)] if self.has_lists else [name]

    def by_position(self, paths: list[str], state: State) -> dict[tuple[int, ...], str]:
        """Those whose things are there, in lists of known length."""
        paths = [path for path in paths if all(state.values[slot] for slot in self.length_slots(path))]
        present = (path for path in paths if self.is_present(path, state))
        return {tuple(state.values[slot] for slot in self.position_slots(path)): path for path in present}

    def is_typical(self, name: str) -> bool:
        """The order of a list changes only that of its results, so what holds of its first thing holds of each."""
        return self.reads_positions or all(t.number == 1 or t.owner in self._layout.rows for t in self._around(name))

    def rests_on_lengths(self, rule: str) -> bool:
        """Whether longer lists could give what the rule concludes a value that shorter ones cannot."""
        decisions = self.plan.decisions if self.lengths else ()
        slots = [decision.index for decision in decisions if any(c.rule.name == rule for c in decision.clauses)]
        behind = {self.plan.decisions[slot].slot.name for slot in self.plan.ancestry(slots)}
        return not (behind.isdisjoint(self.lengths) or behind.isdisjoint(self._tallies))

    def position_slots(self, name: str) -> list[int]:
        """Those that say where the attribute's thing stands in each list above it."""
        return [self._slot(self._layout.positions[thing.owner], thing) for thing in self._around(name)]

    def length_slots(self, name: str) -> list[int]:
        return [self._slot(thing.owner, thing) for thing in self._around(name)]

    def presence(self, name: str, cells: dict[int, Cell]) -> Term:
        """Where the attribute's thing is there."""
        needs = ((cells[slot], least) for slot, least in self._needs(name))
        return all_of(both(cell.known, cell.value if least is True else cell.value >= least) for cell, least in needs)

    def is_present(self, name: str, state: State) -> bool:
        return all((state.values[slot] or 0) >= least for slot, least in self._needs(name))

    def run(self, case: Case) -> State:
        """The troubles of absent things are none."""
        return self._run({name: value for name, value in case.items() if name in self.plan.model.inputs})[0]

    def faulty_cell(self, rule: str, case: Case) -> str | None:
        """The first attribute of a thing for which the rule has a fault."""
        return next((name for problem, name in self._run(case)[1] if problem.rule == rule and self._around(name)), None)

    def given(self, case: Case) -> Case:
        """As the written base takes it: without absent things, or the length of a list that is not asked for."""
        state = self.run(case)
        unasked = {name for name in self.lengths if state.values[self.plan.slot(name)] != case.get(name)}
        names = self.plan.model.inputs.keys() - unasked
        return {name: value for name, value in case.items() if name in names and self.is_present(name, state)}

    def renumbered(self, text: str, state: State) -> str:
        """With the position that each row's thing has in this case, if it has one."""
        for thing in reversed(list(self._rows() if "[row " in text else ())):
            position = state.values[self._slot(self._layout.positions[thing.owner], thing)]
            if position and state.values[self._slot(self._layout.flags[thing.owner], thing)]:
                text = text.replace(thing.path, f"{thing.path.rpartition('[')[0]}[{position}]")
        return text

    def keep_from_largest(self, space: Space, cells: dict[int, Cell]) -> None:
        """A `min` or `max` takes the largest number for a thing that it passes over, and the solver is drawn to it."""
        if terms := [d.index for d in self.plan.decisions if d.step_of and d.default in (LARGEST, -LARGEST)]:
            space.laws += (either(negated(cells[t].known), _within(cells[t].value, space, LARGEST)) for t in terms)
            numbers = [space.values[Slot(name)] for name, each in space.inputs.items() if each.kind.numeric]
            space.laws += (_within(number, space, LARGEST // 2) for number in numbers)
            for niceties in space.niceties:
                most = 10**12 if niceties is space.niceties[-1] else 10**6
                niceties += (_within(number, space, most) for number in numbers)

    def _run(self, case: Case) -> tuple[State, list[tuple[Problem, str]]]:
        state, problems = State(len(self.plan.decisions), read_case(self.evaluator, case)), list[tuple[Problem, str]]()
        for step in self.plan.steps:
            self.evaluator.settle(step, state)
            problems += ((problem, step.decisions[0].slot.name) for problem in state.problems[len(problems) :])
        problems = [(problem, name) for problem, name in problems if self.is_present(name, state)]
        state.problems = [problem for problem, _ in problems]
        state.conflicts = [conflict for conflict in state.conflicts if self.is_present(conflict.attribute, state)]
        return state, problems

    def _around(self, name: str) -> list[Instance]:
        """The attribute's thing and those that contain it, outermost first."""
        thing = self._things.get(name)
        return [each for each in thing.around.values() if each.number] if thing else []

    def _slot(self, name: str, thing: Instance) -> int:
        return self.plan.slot(self._unrolling.path(name, thing))

    def _needs(self, name: str) -> Iterator[tuple[int, int]]:
        """Slots, each with the least that it must hold: a list's length, or the flag of a row."""
        second = name in self._things and self._things[name].second
        for thing in (*self._around(name), *(second.around.values() if second else ())):
            if flag := self._layout.flags.get(thing.owner):
                yield self._slot(flag, thing), True
            elif thing.number:
                yield self._slot(thing.owner, thing), thing.number

    def _rows(self) -> Iterator[Instance]:
        return (thing for thing in dict.fromkeys(self._things.values()) if thing.owner in self._layout.rows)

    @cached_property
    def _tallies(self) -> set[str]:
        """The attributes that go over a list, or that read a thing's position."""
        model = self.plan.model
        counting = {name for name, node in readings(model) if m.contains(node, m.Tally)}
        flags = set(self._layout.flags.values())
        hidden = {each.name for each in model.attributes if each.stands_for and each.name not in model.fact}
        return counting | {name for name in hidden if self.declared(name) not in flags} | model.relation.keys()

    @cached_property
    def reads_positions(self) -> bool:
        """`{person}` may read as "person 2"."""
        items = self.written.lists.of_item
        return any(self.plan.readers[self.plan.slot(name)] for name in self._things if self.declared(name) in items)

    def _model(self) -> m.Model:
        """What lists have added is marked alike, and is no step of a table. A row's thing learns its position."""
        layout, path, model = self._layout, self._unrolling.path, self._unrolling.model
        marks = {*layout.flags.values(), *layout.positions.values()}
        attributes = {each.name: each for each in model.attributes}
        for name, each in attributes.items():
            if each.stands_for or (each.cell_of and each.cell_of.name in marks):
                attributes[name] = replace(each, step_of=name, stands_for=each.stands_for or m.PART)
        counting: dict[str, m.Expression] = {}
        latest: dict[str, m.Expression] = {}
        for thing in self._rows():
            position, listed = path(layout.positions[thing.owner], thing), path(thing.owner, thing)
            own = m.If(m.Flag(path(layout.flags[thing.owner], thing)), m.Constant(1), m.Constant(0))
            counting[position] = m.Arithmetic((latest.get(listed, m.Constant(0)), own), ("+",))
            latest[listed] = m.Ref(position)
            # Neither can leave its type, and so the solver need not be asked that for each row.
            for name in (position, listed):
                attributes[name] = replace(attributes[name], kind=m.Kind.NUMBER, low=None, high=None)
        rules = [*(m.Rule(name, None, (m.Assign(name, value),)) for name, value in counting.items()), *model.rules]
        # Of the rules with one name, `Model.rule` gives the last.
        rules.sort(key=lambda rule: not getattr(attributes.get(m.target(rule.conclusions[0])), "stands_for", None))
        facts = tuple(fact for fact in model.facts if fact.attribute not in counting)
        return replace(model, attributes=tuple(attributes.values()), rules=tuple(rules), facts=facts)


def _within(number: Term, space: Space, most: int) -> Term:
    return both(number >= space.constant(-most), number <= space.constant(most))
