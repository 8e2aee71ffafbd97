"""Takes a case through the stages."""

from collections import deque
from collections.abc import Mapping
from datetime import date
from functools import partial, reduce
from itertools import chain
from operator import getitem, iadd, or_
from typing import Any

from kbshell import model as m
from kbshell.engine.answers import Answer
from kbshell.engine.deciding import decide
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.plan import Decision, share_of
from kbshell.engine.sieve.layout import lay_out
from kbshell.engine.sieve.masks import SlotMasks, masks_by_slot
from kbshell.engine.sieve.memo import Memo
from kbshell.engine.sieve.stage import Stage
from kbshell.engine.state import Answers, State
from kbshell.values import read_value

_MASK_BYTES_IN_ALL = 128 << 20
_FEWEST_MASKS_A_MEMO, _MOST_MASKS_A_MEMO = 8, 4096


class Sieve:
    """`is_whole` says that nothing but plain inputs is left to the evaluator, so that `goal_values` may be used."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        plan = evaluator.plan
        levels = lay_out(plan)
        self._plane = plane = sum(level.width for level in levels)
        memos = len(plan.model.inputs) + sum(len(level.chunks) for level in levels)
        capacity = min(max(_MASK_BYTES_IN_ALL // (1 + memos * plane // 8), _FEWEST_MASKS_A_MEMO), _MOST_MASKS_A_MEMO)
        self._masks = masks_by_slot(levels, evaluator.compiler, capacity) if levels else {}
        self._levels = [
            (level.steps, Stage(level, self._masks, plane, capacity) if level.chunks else None) for level in levels
        ]
        others = [decision for level in levels for step in level.steps for decision in step.decisions]
        self.is_whole = not any(map(_is_reasoned, others))
        self.goal_positions: dict[str, int] = {}
        if self.is_whole:
            self._prepare_whole(others, capacity)

    def goal_values(self, case: Mapping[str, object]) -> tuple[list[Any], bool]:
        """The values at `goal_positions`, and whether there is a conflict.

        Raises KeyError, TypeError or KBError unless the case has exact names and allowed, certain, hashable values.
        """
        spoilt, inputs = self._fixed, self._inputs
        for name, raw in case.items():
            spoilt |= inputs[name][raw]
        if len(case) < len(inputs):
            for name in inputs.keys() - case.keys():
                spoilt |= inputs[name][None]
        values: list[Any] = []
        for stage, holds_goals in self._stages:
            keys = stage.keys(spoilt)
            spoilt >>= stage.width
            if stage.masks:
                spoilt |= reduce(or_, map(getitem, stage.masks, keys))
            if holds_goals:
                reduce(iadd, map(getitem, stage.values, keys), values)
        return values, spoilt.bit_length() > self._plane

    def evaluate(self, answers: Answers) -> tuple[State, bool]:
        """Every value for certain answers, and whether there is a conflict among the sifted slots.

        Of the record, the state holds only the part that concerns the other slots.
        """
        state = State(len(self._evaluator.plan.decisions), answers)
        values, certainties, masks, spoilt = state.values, state.certainties, self._masks, 0
        for steps, stage in self._levels:
            if stage:
                keys = stage.keys(spoilt)
                spoilt >>= stage.width
                if stage.masks:
                    spoilt |= reduce(or_, map(getitem, stage.masks, keys))
                for column, memos in ((values, stage.values), (certainties, stage.certainties)):
                    deque(map(column.__setitem__, stage.slots, chain.from_iterable(map(getitem, memos, keys))), 0)
            for step in steps:
                self._evaluator.settle(step, state)
                for decision in step.decisions:
                    if tested := masks.get(decision.index):
                        spoilt |= tested.of(values[decision.index], certainties[decision.index])
        return state, spoilt.bit_length() > self._plane

    def _prepare_whole(self, others: list[Decision], capacity: int) -> None:
        plan = self._evaluator.plan
        # Masks count from the end of their slot's level, and the first level may hold rules without conditions.
        first_stage = self._levels[0][1] if self._levels else None
        shift = first_stage.width if first_stage else 0

        def tested(decisions: list[Decision]) -> list[tuple[Decision, SlotMasks]]:
            return [(decision, self._masks[decision.index]) for decision in decisions if decision.index in self._masks]

        self._fixed = _joint_mask(tested([decision for decision in others if not decision.is_input]), None) << shift
        self._inputs: dict[str, Memo[object, int]] = {}
        for name, attribute in plan.model.inputs.items():
            decisions = tested([plan.decisions[slot] for slot in plan.slots[name]])
            self._inputs[name] = _input_memo(attribute, decisions, shift, capacity)
        goals = {slot: goal for goal in plan.goals for slot in plan.slots[goal]}
        stages = [stage for _, stage in self._levels if stage]
        self._stages = [(stage, not goals.keys().isdisjoint(stage.slots)) for stage in stages]
        listed = [slot for stage, holds_goals in self._stages if holds_goals for slot in stage.slots]
        self.goal_positions = {
            plan.decisions[slot].slot.name: position
            for position, slot in enumerate(listed)
            if plan.decisions[slot].slot.member is None
        }


def _is_reasoned(decision: Decision) -> bool:
    return bool(decision.clauses or decision.hypotheses or decision.ask_if or decision.attribute is None)


def _input_memo(
    attribute: m.Attribute, decisions: list[tuple[Decision, SlotMasks]], shift: int, capacity: int
) -> Memo[object, int]:
    """Masks by the value as it was given, so that finding one is also the check that the value is allowed."""

    def mask(raw: object) -> int:
        if isinstance(raw, Answer):
            raise TypeError("the sieve takes no certainties")
        return _joint_mask(decisions, read_value(attribute, raw)) << shift

    # True, 1 and 1.0 are one key to a dictionary, but only a boolean reads them all alike.
    by_type: Memo[tuple[type, object], int] = Memo(lambda typed: mask(typed[1]), 8)
    if attribute.kind is m.Kind.BOOLEAN:
        return Memo(mask, capacity)
    return Memo(
        lambda raw: by_type[type(raw), raw] if raw in (0, 1) else mask(raw), capacity, partial(_is_plain, attribute)
    )


def _is_plain(attribute: m.Attribute, raw: object) -> bool:
    if raw is None or isinstance(raw, str | frozenset | date):
        return True
    return attribute.kind.numeric and raw not in (0, 1)


def _joint_mask(decisions: list[tuple[Decision, SlotMasks]], value: m.Value | None) -> int:
    joint = 0
    for decision, masks in decisions:
        share = share_of(decision.slot, value)
        verdict = decide(decision, (), None if share is None else (share, 1.0))
        joint |= masks.of(verdict.value, verdict.certainty)
    return joint
