"""Runs cases with lists, each by the quickest route that serves it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from kbshell import model as m
from kbshell.core.lists.layout import Layout
from kbshell.core.lists.plan import ListPlan
from kbshell.core.numbers import Fault
from kbshell.core.plan import Plan
from kbshell.diagnostics import KBError
from kbshell.engine.answers import answers_to
from kbshell.engine.explain.steps import Phrase
from kbshell.engine.lists.loops import Loops, TooManyPairs
from kbshell.engine.lists.reading import Case, CaseReader, cells_of
from kbshell.engine.lists.result import ListResult
from kbshell.engine.lists.things import DOUBTS, GIVEN, Thing, certainty_key, given_key, record_in, record_key
from kbshell.engine.lists.unrolling import Instance, Member, Shape, Unrolling
from kbshell.engine.reference.state import Answers
from kbshell.engine.result import Engine, Result
from kbshell.paths import CASE, MOST_THINGS
from kbshell.words import Message

if TYPE_CHECKING:
    from kbshell.engine.lists.columnar.blocks import ListRun

MOST_THINGS_EXPLAINED, MOST_PAIRS_EXPLAINED = 2_000, 40_000
# Whether gaps matter, whether to hope that no term is open, and up to how many things that is quicker than columns.
_ATTEMPTS = (False, True, MOST_THINGS), (True, True, MOST_THINGS), (True, False, 200)
_MOST_THINGS_UNROLLED = 20
_SPARE_PAIRS, _PAIRS_A_THING = 10_000, 10
_MOST_SHAPES_KEPT, _MOST_LARGE_SHAPES_KEPT = 64, 4


class Unrolled(NamedTuple):
    unrolling: Unrolling
    engine: Engine


class ListEngine(Engine):
    """Its `plan` speaks of one thing of each list. A result's own `engine` has that case's things, by their paths."""

    plan: ListPlan

    def __init__(self, plan: ListPlan, phrase: Phrase) -> None:
        super().__init__(plan, phrase)
        self.reader = CaseReader(plan, self.evaluator)
        self._loops: dict[tuple[bool, bool, bool], Loops] = {}
        self._unrolled = lru_cache(_MOST_SHAPES_KEPT)(self._unroll)
        self._unrolled_large = lru_cache(_MOST_LARGE_SHAPES_KEPT)(self._unroll)
        self._pairings = sum(plan.pair_steps(fold)[1] is not None for fold in plan.folds.values())

    def __reduce__(self) -> Any:
        return ListEngine, (self.plan, self.phrase)

    @cached_property
    def plain_goals(self) -> dict[str, tuple[int, Any]]:
        """The slot and the public form of each goal that is one value of the case."""
        plan = self.plan
        decisions = (plan.decisions[plan.slots[goal][0]] for goal in plan.layout.goals if goal not in plan.lists)
        plain = (d for d in decisions if not plan.owners[d.index] and d.attribute and d.slot.member is None)
        return {decision.slot.name: (decision.index, decision.type.public) for decision in plain}

    def run(self, case: Mapping[str, object], ignore_extra: bool = False) -> ListResult:
        read = self.reader.read(case, ignore_extra)
        root, facts, size, gaps, doubts = read
        for gaps_matter, is_hopeful, most in _ATTEMPTS:
            if size <= most and (gaps or not (gaps_matter and is_hopeful)):
                kind = gaps_matter, doubts, is_hopeful
                loops = self._loops.get(kind) or self._loops.setdefault(kind, Loops(self.plan, self.evaluator, *kind))
                try:
                    return ListResult(self, read, loops.run(root, facts, _SPARE_PAIRS + _PAIRS_A_THING * size))
                except Fault:
                    continue
                except TooManyPairs:
                    break
        result = ListResult(self, read, is_troubled=True)
        if self.is_small(read):
            result.flat = self.in_full(read)
        else:
            result.by_columns = self.by_columns(read)
        return result

    def cells(
        self, case: Mapping[str, object], ignore_extra: bool
    ) -> Iterator[tuple[m.Attribute | m.Relation, object]]:
        return cells_of(self.reader, case, ignore_extra)

    def nested_size(self, case: Mapping[str, object]) -> int | None:
        return read.size if (read := self.reader.nested(case, False)) else None

    def run_for_record(self, case: Mapping[str, object]) -> ListResult:
        result = ListResult(self, read := self.reader.read(case), is_troubled=True)
        result.flat = self.in_full(read)
        return result

    def run_test(self, test: m.TestBlock, facts: Answers) -> tuple[Result, tuple[m.Expectation, ...]]:
        lists = self.plan.lists
        cells = [given for given in test.given if given.attribute not in self.plan.written.relation]
        lengths = {each.attribute: each.value for each in cells if lists.declared(each.attribute) in lists}
        case = self.reader.shaped(lengths, [each.attribute for each in cells])._replace(facts=facts)
        layout = Layout(replace(self.plan.written, tests=(test,)), self.phrase)
        plan = Plan(replace(layout.model, tests=()))
        _, result = self._settled(case, lambda shape: self._unroll(shape, layout, plan), cells)
        return result, layout.model.tests[0].expectations

    def is_small(self, case: Case) -> bool:
        return case.size <= _MOST_THINGS_UNROLLED

    def by_columns(self, case: Case) -> "ListRun":
        """Fills in every thing."""
        from kbshell.engine.lists.columnar.trees import run_case

        return run_case(self.plan, self.evaluator, case, keeps_record=True)

    def in_full(self, case: Case) -> tuple[Unrolling, Result]:
        """Fills in every thing, from the record of the unrolled plan."""
        (unrolling, _), result = self._settled(
            case, self._unrolled if self.is_small(case) else self._unrolled_large, []
        )
        self._fill(case.root, unrolling.root, unrolling, result)
        return unrolling, result

    def _settled(self, case: Case, unroll: Any, pinned: list[m.Given]) -> tuple[Unrolled, Result]:
        """Which things a list has, and their positions, may be concluded. So it is unrolled again until those stay."""
        if case.size > MOST_THINGS_EXPLAINED or self._pairings * case.size**2 > MOST_PAIRS_EXPLAINED:
            raise KBError(
                Message(
                    "a case can be explained or consulted with at most {most} things, and {pairs} pairs of them",
                    most=MOST_THINGS_EXPLAINED,
                    pairs=MOST_PAIRS_EXPLAINED,
                )
            )
        shape, tried = self._shape(CASE, case.root, None), None
        while shape != tried:
            unrolling, engine = unrolled = unroll(tried := shape)
            answers = {engine.plan.slot(self.plan.decisions[slot].slot.name): it for slot, it in case.facts.items()}
            answers |= self._answers(case.root, unrolling.root, unrolled)
            for each in (given for given in pinned if given.attribute in engine.plan.slots):
                answers |= answers_to(engine.plan, each.attribute, each.value, each.certainty)
            result = engine.run_in_full(answers)
            shape = self._shape(CASE, case.root, (unrolling, unrolling.root, result))
        return unrolled, result

    def _unroll(self, shape: Shape, layout: Layout | None = None, plan: Plan | None = None) -> Unrolled:
        unrolling = Unrolling(layout or self.plan.layout, plan or self.plan, shape)
        engine = Engine(Plan(unrolling.model, self.plan.max_facts), self.phrase)
        engine.language, engine.written = self.language, self.plan.written
        return Unrolled(unrolling, engine)

    def _shape(self, owner: str, thing: Thing, seen: tuple[Unrolling, Instance, Result] | None) -> Shape:
        """By what was given, and by what the last unrolling came to, if that had this thing."""
        plan, shape = self.plan, []
        for listed in plan.within[owner]:
            earlier = {each.number: (seen[0], each, seen[2]) for each in seen[1].things[listed]} if seen else {}
            members, position = list[Member](), 0
            if flag := plan.layout.flags.get(listed):
                for row in plan.layout.rows[listed]:
                    is_there = _value(flag, *earlier[row]) if earlier else None
                    position = -1 if is_there is None or position < 0 else position + is_there
                    label = str(position) if is_there and position > 0 else f"row {row}"
                    members.append(Member(label, row, self._shape(listed, {}, earlier.get(row))))
            elif not seen or _value(listed, *seen):
                things = enumerate(thing[given_key(plan.slot(listed))], 1)
                members = [Member(str(at), at, self._shape(listed, each, earlier.get(at))) for at, each in things]
            shape.append((listed, tuple(members)))
        return tuple(shape)

    def _answers(self, thing: Thing, instance: Instance, unrolled: Unrolled) -> Answers:
        plan, answers = self.plan, Answers()
        for slot, value in zip(plan.given_slots[instance.owner], thing[GIVEN], strict=True):
            if value is not None:
                name, member = plan.decisions[slot].slot
                cell = unrolled.engine.plan.slot(unrolled.unrolling.path(name, instance), member)
                answers[cell] = value, thing[DOUBTS].get(slot, 1.0)
        for listed, members in instance.things.items():
            for each, inner in zip(thing.get(given_key(plan.slot(listed)), ()), members, strict=False):
                answers |= self._answers(each, inner, unrolled)
        return answers

    def _fill(self, thing: Thing, instance: Instance, unrolling: Unrolling, result: Result) -> None:
        plan, record = self.plan, result.record
        for slot in plan.shown_slots[instance.owner]:
            name, member = plan.decisions[slot].slot
            cell = result.engine.plan.slot(unrolling.path(name, instance), member)
            thing[slot], thing[certainty_key(slot)] = record.values[cell], record.certainties[cell]
            thing[record_key(slot)] = record_in(record, cell)
        for listed, members in instance.things.items():
            slot = plan.slot(listed)
            if flag := plan.layout.flags.get(listed):
                members = [each for each in members if _value(flag, unrolling, each, result) is not False]
            things = thing[~slot] = [{} for _ in members] if flag else thing[given_key(slot)][: len(members)]
            for each, inner in zip(things, members, strict=True):
                self._fill(each, inner, unrolling, result)


def _value(name: str, unrolling: Unrolling, instance: Instance, result: Result) -> Any:
    return result.record.values[result.engine.plan.slot(unrolling.path(name, instance))]
