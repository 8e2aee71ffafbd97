"""The plan of a base with lists: whose each slot is, and stages that each go once through the things of one list."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Decision, Step
from kbshell.core.lists.aggregates import Fold, Phrase
from kbshell.core.lists.layout import Layout
from kbshell.core.plan import MAX_FACTS, Plan
from kbshell.core.types import APPROXIMATE
from kbshell.dependencies import components
from kbshell.paths import CASE


class ListPlan(Plan):
    """`within` gives the lists that an owner's things contain, and `inputs` what they are given, by local name."""

    def __init__(self, written: m.Model, phrase: Phrase, max_facts: int = MAX_FACTS) -> None:
        self.written, self.phrase = written, phrase
        self.layout = layout = Layout(replace(written, tests=()), phrase)
        super().__init__(layout.model, max_facts)
        self.lists = lists = layout.lists
        self.owners = [lists.owner(decision.slot.name) for decision in self.decisions]
        self.folds: dict[int, Fold] = {self.slot(name): fold for name, fold in layout.folds.items()}
        self.within: dict[str, list[str]] = {owner: [] for owner in (CASE, *written.lists)}
        self.inputs: dict[str, dict[str, m.Attribute]] = {owner: {} for owner in self.within}
        for name in written.lists:
            self.within[lists.owner(name)].append(name)
        for name, attribute in written.inputs.items():
            self.inputs[lists.owner(name)][lists.local(name)] = attribute
        self.given_slots = {
            owner: sorted(slot for attribute in inputs.values() for slot in self.slots[attribute.name])
            for owner, inputs in self.inputs.items()
        }

    def __reduce__(self) -> Any:
        return ListPlan, (self.written, self.phrase, self.max_facts)

    def is_filled(self, listed: str) -> bool:
        return listed in self.layout.rows

    def pair_steps(self, fold: Fold) -> tuple[list[Decision], Step | None]:
        """For a fold of pairs, the copies that its term reads and the step of that term."""
        term = self.decisions[self.slot(fold.term)]
        if self.owners[term.index] in self.within:
            return [], None
        return [self.decisions[read] for read in term.reads if self.owners[read] not in self.within], Step(
            (term,), False
        )

    def equated(self, term: Decision) -> tuple[int, int] | None:
        """A slot of a pair's first thing and a copy of the second's, if only pairs where they are equal count."""
        (clause,) = term.clauses
        is_any = self.layout.folds_by_term[term.slot.name].function in ("any", "all")
        condition = cast(ir.Choice, clause.values[0]).condition if is_any else clause.condition
        for test in (
            ()
            if condition.can_fault
            else ir.conjuncts(condition.operand if isinstance(condition, ir.Match) else condition)
        ):
            call = test.predicate if isinstance(test, ir.Test) and not test.negated else None
            if isinstance(call, ir.Call) and call.form.name == "=" and APPROXIMATE not in call.form.takes:
                slots = {
                    self.owners[it.slot] in self.within: it.slot for it in call.arguments if isinstance(it, ir.Read)
                }
                if len(slots) == 2:
                    return slots[True], slots[False]
        return None

    def outer_reads(self, decision: Decision) -> list[int]:
        """What it reads of its own thing and of those around that. A fold of pairs reads so for its term."""
        term = self.slot(fold.term) if (fold := self.folds.get(decision.index)) else decision.index
        around = (CASE, *self.lists.chain(self.owners[decision.index]))
        is_own = term == decision.index or self.owners[term] not in self.within
        return [read for read in self.decisions[term].reads if self.owners[read] in around] if is_own else []

    @cached_property
    def used(self) -> set[int]:
        """All slots but the hidden ones that only a question reads."""
        return self.ancestry(slot for slots in self.shown_slots.values() for slot in slots)

    @cached_property
    def presences(self) -> set[int]:
        return set(map(self.slot, self.layout.flags.values()))

    @cached_property
    def shown_slots(self) -> dict[str, list[int]]:
        """By owner, what a result needs of each thing."""
        written = [slot for name in (*self.written.attribute, *self.written.relation) for slot in self.slots[name]]
        return {o: [slot for slot in (*written, *self.presences) if self.owners[slot] == o] for o in self.within}

    @cached_property
    def outside_in(self) -> list[str]:
        """The case and the written lists, each after what contains it."""
        return sorted(self.within, key=lambda owner: len(self.lists.chain(owner)))

    @cached_property
    def schedule(self) -> list[tuple[str, Step]]:
        return [(owner, step) for owner, levels in self.stages for steps in levels for step in steps]

    @cached_property
    def stages(self) -> list[tuple[str, list[list[Step]]]]:
        """Each has its owner, and steps in groups that read only earlier groups.

        A thing has its position from the start, and a pair is worked out by its fold, so neither is among them.
        """
        owners = self.outside_in
        positions = set(map(self.slot, self.layout.positions.values()))
        numbers: dict[int, int] = {}
        depths: dict[int, int] = {}
        stages: dict[int, dict[int, list[Step]]] = defaultdict(lambda: defaultdict(list))
        for step in self._after_their_lists():
            first = step.decisions[0].index
            owner = self.owners[first]
            reads = [read for d in step.decisions for read in d.reads if read in numbers]
            reads += [self.slot(owner)] if owner in self.written.lists else []
            least = max((numbers[read] + (self.owners[read] != owner) for read in reads), default=0)
            if owner not in self.within:
                number = max((numbers[read] for read in reads), default=0)
            else:
                number = least + (owners.index(owner) - least) % len(owners)
            depth = 1 + max((depths[read] for read in reads), default=0)
            for decision in step.decisions:
                numbers[decision.index], depths[decision.index] = number, depth
            if owner in self.within and first not in positions and first in self.used:
                stages[number][depth].append(step)
        return [
            (owners[number % len(owners)], [levels[depth] for depth in sorted(levels)])
            for number, levels in sorted(stages.items())
        ]

    def _after_their_lists(self) -> list[Step]:
        step_of = {decision.index: at for at, step in enumerate(self.steps) for decision in step.decisions}
        reads = {
            at: {step_of[read] for d in step.decisions for read in d.reads}
            | {
                step_of[self.slot(owner)]
                for d in step.decisions
                if (owner := self.owners[d.index]) in self.written.lists
            }
            for at, step in enumerate(self.steps)
        }
        return [self.steps[at] for (at,) in components(reads)]
