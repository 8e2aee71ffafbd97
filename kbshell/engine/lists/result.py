"""What a case with lists concludes. Values come from its tree of things, and the record from its unrolled plan."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from kbshell import model as m
from kbshell.core.lists.plan import ListPlan
from kbshell.diagnostics import suggestion
from kbshell.engine.conclusions import nested
from kbshell.engine.lists.reading import Case, CaseReader
from kbshell.engine.lists.things import Thing, certainty_of, restore
from kbshell.engine.lists.unrolling import Unrolling
from kbshell.engine.missing import Impasse
from kbshell.engine.reference.state import Answers, Conflict, Problem, State
from kbshell.engine.result import Engine, Result

if TYPE_CHECKING:
    from kbshell.engine.lists.columnar.blocks import ListRun


class Routes(Protocol):
    """What a result needs of the engine that made it."""

    plan: ListPlan
    reader: CaseReader

    @property
    def plain_goals(self) -> dict[str, tuple[int, Any]]: ...
    def is_small(self, case: Case) -> bool: ...
    def by_columns(self, case: Case) -> "ListRun": ...
    def in_full(self, case: Case) -> tuple[Unrolling, Result]: ...


class ListResult(Result):
    """A path names one cell. An attribute of a list's things gives all of them, or None while a length is unknown."""

    _outcome = None

    def __init__(self, routes: Routes, case: Case, is_troubled: bool) -> None:
        self._routes, self._given, self._may_be_troubled = routes, case, is_troubled

    def __getitem__(self, name: str) -> Any:
        if plain := self._routes.plain_goals.get(name):
            return None if (value := self._given.root[plain[0]]) is None else plain[1](value)
        plan = self._routes.plan
        if name not in plan.slots and not self._routes.reader.located(name):
            stem, _, last = name.rpartition("].")
            owner = plan.lists.owner(plan.lists.declared(name))
            names = [each for each in self._routes.reader.locals[owner] if each.startswith(f"{last}.")]
            if names and (stem or not owner):
                return nested({each[len(last) + 1 :]: self[name + each[len(last) :]] for each in names})
        return self._each(name, self._value)

    @property
    def model(self) -> m.Model:
        return self._routes.plan.written

    @property
    def goals(self) -> dict[str, Any]:
        return {goal: self[goal] for goal in self._routes.plan.layout.goals}

    def certainty(self, name: str, member: str | None = None) -> Any:
        return self._each(name, lambda thing, name: self._view(thing, name).certainty(name, member), 0.0)

    def members(self, name: str) -> Any:
        return self._of_kind(name, lambda attribute: attribute.kind is m.Kind.MANY, Result.members)

    def certainties(self, name: str) -> Any:
        return self._of_kind(name, lambda attribute: attribute.kind is m.Kind.MANY, Result.certainties)

    def probabilities(self, name: str) -> Any:
        believed = {hypothesis.attribute for hypothesis in self._routes.plan.model.hypotheses}
        return self._of_kind(name, lambda attribute: attribute.name in believed, Result.probabilities)

    def bounds(self, name: str) -> Any:
        if self._routes.is_small(self._given):
            self.flat  # noqa: B018
        return self._each(name, lambda thing, name: self._view(thing, name).bounds(name), (None, None))

    @property
    def conflicts(self) -> tuple[Conflict, ...]:
        return tuple(each for each in self._troubles if isinstance(each, Conflict))

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(each for each in self._troubles if isinstance(each, Problem))

    @cached_property
    def missing(self) -> tuple[str, ...]:
        if not ((self._given.gaps or self._routes.plan.written.relations) and self._is_undecided):
            return ()
        if self._is_unrolled:
            return self.flat[1].missing
        from kbshell.engine.lists.columnar.missing import missing_paths

        return tuple(missing_paths(self.by_columns).get(0, ()))

    @cached_property
    def impasses(self) -> tuple[Impasse, ...]:
        return self.flat[1].impasses if self._is_unrolled and self._is_undecided else ()

    def explained(self, name: str | None = None) -> Sequence[str]:
        """An attribute of a list's things stands for each thing's cell, and for the length of a list that has none."""
        layout, (unrolling, flat), paths = self._routes.plan.layout, self.flat, []
        if name is not None and not self._declared_attribute(name):
            return super().explained(name)
        for each in layout.goals if name is None else [str(self._declared_attribute(name))]:
            parts = layout.parts_of(each)
            above, below = (
                [p for part in side for p in unrolling.paths_of(part)]
                for side in (parts[: parts.index(each)], parts[parts.index(each) :])
            )
            paths += [*(length for length in above if not flat[length]), *below]
        return [path for path in dict.fromkeys(paths) if "[row " not in path]

    @cached_property
    def flat(self) -> tuple[Unrolling, Result]:
        """The case on its unrolled plan. Raises `KBError` if it is too large for that."""
        return self._routes.in_full(self._given)

    @cached_property
    def by_columns(self) -> "ListRun":
        return self._routes.by_columns(self._given)

    @property
    def by_path(self) -> Result:
        return self.flat[1]

    @property
    def engine(self) -> Engine:  # type: ignore[override]
        return self.flat[1].engine

    @cached_property
    def answers(self) -> Answers:
        return self.flat[1].answers

    @cached_property
    def record(self) -> State:
        return self.flat[1].record

    @cached_property
    def state(self) -> State:
        return self.record

    @property
    def _is_unrolled(self) -> bool:
        return "flat" in vars(self) or self._routes.is_small(self._given)

    @property
    def _is_undecided(self) -> bool:
        plan = self._routes.plan
        things = ((thing, slot) for slot in plan.goal_slots for thing in self._things_of(plan.owners[slot])[0])
        return any(certainty_of(thing, slot) == 0 for thing, slot in things)

    @cached_property
    def _troubles(self) -> list[Conflict | Problem]:
        if not self._may_be_troubled:
            return []
        if not self._is_unrolled:
            return sorted({trouble for _, _, trouble in self.by_columns.troubles()}, key=str)
        unrolling, result = self.flat
        # A row of a table that does not match has a thing in the unrolled plan, and its hypotheses may tie.
        flags = (path for flag in self._routes.plan.layout.flags.values() for path in unrolling.paths_of(flag))
        absent = tuple(f"{path.rpartition('.')[0]}." for path in flags if result[path] is False)
        troubles: list[Conflict | Problem] = [
            each for each in result.conflicts if not each.attribute.startswith(absent)
        ]
        return troubles + [each for each in result.problems if not each.rule.startswith(absent)]

    def _declared_attribute(self, name: str) -> str | None:
        lists = self._routes.plan.lists
        return self._routes.reader.named(lists.owner(name), name)

    def _each(self, name: str, read: Callable[[Thing, str], Any], if_absent: Any = None) -> Any:
        plan, thing = self._routes.plan, self._given.root
        if name in plan.written.relation:
            return read(thing, name)
        if found := self._routes.reader.located(name):
            for listed, position in found[0]:
                things = thing[~plan.slot(listed)]
                if not (
                    0 < position <= len(things) and all(self._is_listed(each, listed) for each in things[:position])
                ):
                    return if_absent
                thing = things[position - 1]
            return read(thing, found[1])
        if not (declared := self._declared_attribute(name)):
            raise KeyError(f"there is no attribute called '{name}'{suggestion(name, plan.written.attribute)}")
        things, is_whole = self._things_of(plan.lists.owner(declared))
        return [read(thing, declared) for thing in things] if is_whole else if_absent

    def _is_listed(self, thing: Thing, listed: str) -> bool:
        flag = self._routes.plan.layout.flags.get(listed)
        return flag is None or bool(thing[self._routes.plan.slot(flag)])

    def _things_of(self, owner: str) -> tuple[list[Thing], bool]:
        """And whether they are known to be all."""
        things, is_whole = [self._given.root], True
        for slot in map(self._routes.plan.slot, self._routes.plan.lists.chain(owner)):
            is_whole = is_whole and all(thing[slot] is not None for thing in things)
            things = [member for thing in things for member in thing[~slot]]
        return things, is_whole

    def _of_kind(self, name: str, is_of_kind: Callable[[m.Attribute], bool], read: Callable[[Result, str], Any]) -> Any:
        found, attributes = self._routes.reader.located(name), self._routes.plan.written.attribute
        attribute = attributes.get(found[1] if found else self._declared_attribute(name) or name)
        if name in self._routes.plan.written.relation or (attribute and not is_of_kind(attribute)):
            return {}
        return self._each(name, lambda thing, name: read(self._view(thing, name), name), {})

    def _value(self, thing: Thing, name: str) -> Any:
        plan = self._routes.plan
        if owner := plan.lists.of_item.get(name):
            return nested(
                {local: self._value(thing, each) for local, each in self._routes.reader.locals[owner].items()}
            )
        decision = plan.decisions[plan.slots[name][0]]
        if decision.attribute is None or decision.slot.member is not None:
            return self._view(thing, name)[name]
        if (value := thing[decision.index]) is None:
            return None
        item = decision.attribute.item
        return [self._value(each, item) for each in thing[~decision.index]] if item else decision.type.public(value)

    def _view(self, thing: Thing, name: str) -> Result:
        """One attribute of one thing, as a flat result."""
        view, state = Result(self._routes, (), {}, {}), State(0, {})  # type: ignore[arg-type]
        state.values, state.certainties = {}, {}  # type: ignore[assignment]
        for slot in self._routes.plan.slots[name]:
            restore(state, slot, thing, slot)
        view.state = view.record = state
        return view
