"""From a DataFrame of cases to a DataFrame of conclusions, a block of rows at a time."""

from typing import Any

import pandas as pd

from kbshell.core.plan import Plan
from kbshell.core.types import ANY, BOOLEAN
from kbshell.engine.answers import after_steps, relational
from kbshell.engine.columnar.blocks import BlockRun
from kbshell.engine.columnar.columns import Codec, Rows, SlotColumn
from kbshell.engine.columnar.inputs import Inputs, columns_of, no_input_among_columns
from kbshell.engine.columnar.outputs import detail_columns, goal_column, heading_of, joined, missing_column, remarks
from kbshell.engine.columnar.records import with_groups_spread
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Answers

_BYTES_A_BLOCK = 256 << 20
_FEWEST_ROWS_A_BLOCK, _MOST_ROWS_A_BLOCK = 1 << 10, 1 << 17


def run_table(
    evaluator: Evaluator, frame: pd.DataFrame, details: bool = False, common: Answers | None = None, steps: int = 0
) -> pd.DataFrame:
    """A column for each goal, then `problems`. `common` answers hold for every row, whatever its cells say."""
    plan, codec = evaluator.plan, Codec()
    inputs = Inputs(evaluator, with_groups_spread(frame, plan.model), common or {}, codec, plan.model)
    if plan.model.inputs and not inputs.given:
        raise no_input_among_columns(plan.model)
    size = _rows_a_block(plan, inputs, details)
    parts: dict[str, list[Any]] = {}
    for start in range(0, len(frame) or 1, size):
        span = range(len(frame))[start : start + size]
        for name, column in _run_block(evaluator, codec, inputs, span, details, steps):
            parts.setdefault(name, []).append(column)
    # Joining column by column lets go of each one's parts, so the output is never held twice.
    columns = {name: joined(parts.pop(name)) for name in list(parts)}
    return pd.DataFrame(columns, index=frame.index, copy=False)


def _run_block(
    evaluator: Evaluator, codec: Codec, inputs: Inputs, span: range, details: bool, steps: int
) -> list[tuple[str, Any]]:
    plan, rows, part = evaluator.plan, Rows(len(span)), slice(span.start, span.stop)
    answers = columns_of(inputs.given, part, plan, rows)
    run = BlockRun(evaluator, codec, rows, answers, keeps_record=details).finished()
    if steps:
        run = BlockRun(evaluator, codec, rows, answers | _after(steps, run, evaluator), details).finished()
    columns = [(heading_of(goal, details), goal_column(run.block, goal)) for goal in plan.goals]
    if details:
        columns += [column for goal in plan.goals for column in detail_columns(run.block, goal, goal)]
        columns.append(("missing", missing_column(run)))
    troubles = {row: sorted(set(map(str, found))) for row, found in run.troubles.items()}
    for row in filter(span.__contains__, inputs.mistakes):
        troubles[row - span.start] = inputs.mistakes[row] + troubles.get(row - span.start, [])
    return [*columns, ("problems", remarks(troubles, rows.count, "; "))]


def _after(steps: int, run: BlockRun, evaluator: Evaluator) -> dict[int, SlotColumn]:
    """Where each case's changing relations start after the steps. Cases that these cannot tell apart go together."""
    if not evaluator.plan.next_clauses:
        after_steps(evaluator, {}, steps)
        return {}
    stepper, rows, codec = relational(evaluator).stepper, run.block.rows, run.block.codec
    distinct, kinds = run.distinct_answers(stepper.reads.union(stepper.slots))
    later = [after_steps(evaluator, answers, steps) for answers in distinct]
    return {
        slot: SlotColumn(codec.encode_all([answers[slot][0] for answers in later], ANY)[kinds], rows.all)
        for slot in stepper.slots
    }


def _rows_a_block(plan: Plan, inputs: Inputs, details: bool) -> int:
    in_doubt = any(given.certainties.dtype.kind == "f" for given in inputs.given.values()) or any(
        clause.certainty < 1 for decision in plan.decisions for clause in decision.clauses
    )
    bits = 2 * max((len(decision.clauses) for decision in plan.decisions), default=0)
    for decision in plan.decisions:
        floats = (decision.type is not BOOLEAN) + in_doubt + 3 * len(decision.hypotheses)
        bits += 4 + 64 * floats + details * 8 * len(decision.clauses)
    return min(max(8 * _BYTES_A_BLOCK // (bits + 1), _FEWEST_ROWS_A_BLOCK), _MOST_ROWS_A_BLOCK)
