"""Takes a case through the stages."""

from collections import deque
from collections.abc import Mapping
from functools import partial, reduce
from itertools import chain
from operator import getitem, iadd
from typing import Any

from kbshell import model as m
from kbshell.collector import collector_paused
from kbshell.engine.answers import answers_to
from kbshell.engine.deciding import decide
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.plan import Decision, Step, share_of
from kbshell.engine.sieve.inputs import input_memo
from kbshell.engine.sieve.layout import lay_out
from kbshell.engine.sieve.masks import SlotMasks, masks_by_slot
from kbshell.engine.sieve.stage import Stage
from kbshell.engine.state import Answers, State

_MASK_BYTES_IN_ALL = 128 << 20
_FEWEST_MASKS_A_MEMO, _MOST_MASKS_A_MEMO = 8, 4096


class Sieve:
    """`is_whole` says that the sieve leaves nothing to the evaluator, so that `goal_values` may be used.

    The methods that take a case raise KeyError, TypeError or KBError unless it has exact names and values that are
    allowed, certain and hashable.
    """

    @collector_paused()
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        plan, compiler = evaluator.plan, evaluator.compiler
        levels = lay_out(plan)
        self._plane = plane = sum(level.width for level in levels)
        memos = len(plan.model.inputs) + sum(len(chunk) > 1 for level in levels for chunk in level.chunks)
        capacity = min(max(_MASK_BYTES_IN_ALL // (1 + memos * plane // 8), _FEWEST_MASKS_A_MEMO), _MOST_MASKS_A_MEMO)
        self._masks = masks = masks_by_slot(levels, compiler, capacity)
        self._levels = [
            (
                [step for step in level.steps if not _is_plain(step)],
                Stage(level, masks, compiler, plane, capacity) if level.chunks else None,
            )
            for level in levels
        ]
        # Plain slots are settled before the first level, which holds the rules that have no condition.
        self._first_width = levels[0].width if levels else 0
        plain = [step.decisions[0] for step in plan.steps if _is_plain(step)]
        self._plain = [(d.index, masks.get(d.index), d.is_input, decide(d, ())[:2]) for d in plain]
        self._answers = {
            name: input_memo(attribute, partial(answers_to, plan, name), _MOST_MASKS_A_MEMO)
            for name, attribute in plan.model.inputs.items()
        }
        self.is_whole = not any(steps or (stage and stage.probes) for steps, stage in self._levels)
        self.goal_positions: dict[str, int] = {}
        if self.is_whole:
            self._prepare_whole(plain, capacity)

    def goal_values(self, case: Mapping[str, object]) -> tuple[list[Any], bool]:
        """The values at `goal_positions`, and whether there is a conflict."""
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
                spoilt |= stage.merged(map(getitem, stage.masks, keys))
            if holds_goals:
                reduce(iadd, map(getitem, stage.values, keys), values)
        return values, spoilt.bit_length() > self._plane

    def answers(self, case: Mapping[str, object]) -> Answers:
        answers: Answers = {}
        for name, raw in case.items():
            answers.update(self._answers[name][raw])
        return answers

    def evaluate(self, answers: Answers) -> tuple[State, bool]:
        """Every value for certain answers, and whether the sifted slots may have a conflict or a problem.

        Of the record, the state holds only the part that concerns the slots left to the evaluator.
        """
        state = State(len(self._evaluator.plan.decisions), answers)
        values, certainties, masks, spoilt, faulted = state.values, state.certainties, self._masks, 0, False
        for slot, tested, is_input, unanswered in self._plain:
            known = values[slot], certainties[slot] = answers.get(slot, unanswered) if is_input else unanswered
            if tested:
                spoilt |= tested.of(*known)
        spoilt <<= self._first_width
        for steps, stage in self._levels:
            if stage:
                keys = stage.keys(stage.probe(spoilt, state) if stage.probes else spoilt)
                if state.faults:
                    faulted, state.faults = True, []
                spoilt >>= stage.width
                if stage.masks:
                    spoilt |= stage.merged(map(getitem, stage.masks, keys))
                for column, memos in ((values, stage.values), (certainties, stage.certainties)):
                    deque(map(column.__setitem__, stage.slots, chain.from_iterable(map(getitem, memos, keys))), 0)
            for step in steps:
                self._evaluator.settle(step, state)
                for decision in step.decisions:
                    if tested := masks.get(decision.index):
                        spoilt |= tested.of(values[decision.index], certainties[decision.index])
        return state, faulted or spoilt.bit_length() > self._plane

    def _prepare_whole(self, plain: list[Decision], capacity: int) -> None:
        plan = self._evaluator.plan

        def mask_of_value(decisions: list[Decision]) -> partial[int]:
            tested = [(d, self._masks[d.index]) for d in decisions if d.index in self._masks]
            return partial(_joint_mask, tested, self._first_width)

        self._fixed = mask_of_value([decision for decision in plain if not decision.is_input])(None)
        self._inputs = {
            name: input_memo(attribute, mask_of_value([plan.decisions[slot] for slot in plan.slots[name]]), capacity)
            for name, attribute in plan.model.inputs.items()
        }
        goals = {slot for goal in plan.goals for slot in plan.slots[goal]}
        self._stages = [(stage, not goals.isdisjoint(stage.slots)) for _, stage in self._levels if stage]
        listed = [plan.decisions[slot].slot for stage, holds in self._stages if holds for slot in stage.slots]
        self.goal_positions = {slot.name: position for position, slot in enumerate(listed) if slot.member is None}


def _is_plain(step: Step) -> bool:
    """Whether nothing but an answer, a fact or a default can decide the step's slot."""
    decision = step.decisions[0]
    return not (decision.clauses or decision.hypotheses or decision.ask_if or decision.attribute is None)


def _joint_mask(tested: list[tuple[Decision, SlotMasks]], shift: int, value: m.Value | None) -> int:
    joint = 0
    for decision, masks in tested:
        joint |= masks.of(*decide(decision, ())[:2]) if value is None else masks.of(share_of(decision.slot, value), 1.0)
    return joint << shift
