"""From a DataFrame of cases to a DataFrame of conclusions, a block of rows at a time."""

from typing import Any

import numpy as np
import pandas as pd

from kbshell import model as m
from kbshell.engine.evaluator import Evaluator
from kbshell.engine.missing import missing_inputs
from kbshell.engine.plan import Plan
from kbshell.engine.relations.stepping import Stepper
from kbshell.engine.state import Answers
from kbshell.engine.table.blocks import BlockRun
from kbshell.engine.table.columns import Codec, Column, Rows, column_of
from kbshell.engine.table.inputs import Inputs
from kbshell.engine.table.outputs import detail_columns, goal_column, texts

_BYTES_A_BLOCK = 256 << 20
_FEWEST_ROWS_A_BLOCK, _MOST_ROWS_A_BLOCK = 1 << 10, 1 << 17


def run_table(
    plan: Plan, frame: pd.DataFrame, details: bool = False, common: Answers | None = None, steps: int = 0
) -> pd.DataFrame:
    """A column for each goal, then `problems`. `common` answers hold for every row, whatever its cells say."""
    codec, evaluator = Codec(), Evaluator(plan)
    inputs = Inputs(plan, frame, common or {}, codec)
    size = _rows_a_block(plan, inputs)
    parts: dict[str, list[Any]] = {}
    for start in range(0, len(frame) or 1, size):
        span = range(len(frame))[start : start + size]
        for name, column in _run_block(evaluator, codec, inputs, span, details, steps):
            parts.setdefault(name, []).append(column)
    # Joining column by column lets go of each one's parts, so the output is never held twice.
    columns = {name: _joined(parts.pop(name)) for name in list(parts)}
    return pd.DataFrame(columns, index=frame.index, copy=False)


def _run_block(
    evaluator: Evaluator, codec: Codec, inputs: Inputs, span: range, details: bool, steps: int
) -> list[tuple[str, Any]]:
    plan, rows, part = evaluator.plan, Rows(len(span)), slice(span.start, span.stop)
    answers = {
        slot: column_of(plan.decisions[slot].kind, given.values[part], given.certainties[part], rows)
        for slot, given in inputs.given.items()
    }
    run = BlockRun(evaluator, codec, rows, answers)
    if steps:
        run = BlockRun(evaluator, codec, rows, answers | _after(steps, run, evaluator))
    own_headings = ("problems", "missing") if details else ("problems",)
    columns = [
        (f"{goal} (concluded)" if goal in own_headings else goal, goal_column(run.block, goal)) for goal in plan.goals
    ]
    if details:
        columns += [column for goal in plan.goals for column in detail_columns(run.block, goal)]
        columns.append(("missing", _missing(run, evaluator)))
    troubles = {row: sorted(set(found)) for row, found in run.troubles.items()}
    for row in filter(span.__contains__, inputs.mistakes):
        troubles[row - span.start] = inputs.mistakes[row] + troubles.get(row - span.start, [])
    codes = np.zeros(rows.count, np.intp)
    codes[list(troubles)] = np.arange(1, len(troubles) + 1)
    return [*columns, ("problems", texts(["", *map("; ".join, troubles.values())], codes))]


def _after(steps: int, run: BlockRun, evaluator: Evaluator) -> dict[int, Column]:
    """Where each case's changing relations start after the steps. Cases that these cannot tell apart go together."""
    stepper, rows, codec = Stepper(evaluator), run.block.rows, run.block.codec
    distinct, kinds = run.distinct_answers(np.arange(rows.count), stepper.reads.union(stepper.slots))
    later = [stepper.after(answers, steps) for answers in distinct]
    return {
        slot: Column(codec.encode_all(None, [answers[slot][0] for answers in later])[kinds], rows.all, rows.none)
        for slot in stepper.slots
    }


def _missing(run: BlockRun, evaluator: Evaluator) -> Any:
    """Only a case with a gap in its answers, and a goal that is unknown or estimated, can miss anything."""
    plan, block, rows = evaluator.plan, run.block, run.block.rows
    inputs = [slot for name in plan.model.inputs for slot in plan.slots[name]]
    doubtful = rows.all if plan.has_learned_rules else rows.none
    for slot in (slot for goal in plan.goals for slot in plan.slots[goal]):
        doubtful = rows.either(doubtful, rows.without(rows.all, block.columns[slot].known))
    complete = rows.all
    for slot in inputs:
        complete = rows.both(complete, rows.either(block.columns[slot].known, block.columns[slot].inapplicable))
    cases = np.flatnonzero(rows.unpack(rows.without(doubtful, complete)))
    distinct, kinds = run.distinct_answers(cases)
    codes = np.zeros(rows.count, np.intp)
    codes[cases] = kinds + 1
    return texts(["", *(", ".join(missing_inputs(evaluator, evaluator.evaluate(one))) for one in distinct)], codes)


def _rows_a_block(plan: Plan, inputs: Inputs) -> int:
    in_doubt = any(given.certainties.dtype.kind == "f" for given in inputs.given.values()) or any(
        clause.certainty < 1 for decision in plan.decisions for clause in decision.clauses
    )
    bits = 2 * max((len(decision.clauses) for decision in plan.decisions), default=0)
    for decision in plan.decisions:
        floats = (decision.kind is not m.Kind.BOOLEAN) + in_doubt + 3 * len(decision.hypotheses)
        bits += 4 + 64 * floats + (in_doubt and 2 * len(decision.clauses))
    return min(max(8 * _BYTES_A_BLOCK // (bits + 1), _FEWEST_ROWS_A_BLOCK), _MOST_ROWS_A_BLOCK)


def _joined(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return pd.concat([pd.Series(part, copy=False) for part in parts], ignore_index=True).array
