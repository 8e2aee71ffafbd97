"""One large case by columns: from its tree of things, and back into it."""

import numpy as np

from kbshell.core.lists.plan import ListPlan
from kbshell.core.types import ANY
from kbshell.engine.columnar.columns import Codec
from kbshell.engine.columnar.inputs import Given
from kbshell.engine.lists.columnar.blocks import ListRun, Sheet
from kbshell.engine.lists.reading import Case
from kbshell.engine.lists.things import DOUBTS, GIVEN, Thing, certainty_key, given_key, record_key
from kbshell.engine.reference.evaluator import Evaluator
from kbshell.engine.reference.state import Belief, Bounds
from kbshell.paths import CASE


def run_case(plan: ListPlan, evaluator: Evaluator, case: Case, keeps_record: bool) -> ListRun:
    """Fills in every thing."""
    codec, given, sheets = Codec(), dict[str, list[Thing]](), dict[str, Sheet]()
    for owner in (each for each in plan.outside_in if not plan.is_filled(each)):
        lists = (
            [thing[given_key(plan.slot(owner))] for thing in given[plan.lists.owner(owner)]] if owner else [[case.root]]
        )
        things = given[owner] = [thing for each in lists for thing in each]
        answers = {}
        for at, slot in enumerate(plan.given_slots[owner]):
            certainties = np.array([thing[DOUBTS].get(slot, 1.0) for thing in things])
            values = codec.encode_all([thing[GIVEN][at] for thing in things], plan.decisions[slot].type)
            answers[slot] = Given(values, certainties if case.doubts else certainties > 0)
        sheets[owner] = Sheet(answers, np.repeat(np.arange(len(lists)), np.array(list(map(len, lists)), int)))
    for slot, (facts, _) in case.facts.items():
        sheets[CASE].answers[slot] = Given(codec.encode_all([facts], ANY), np.ones(1, bool))
    run = ListRun(plan, evaluator, codec, sheets, keeps_record)
    kept: dict[str, list[Thing]] = {}
    for owner in plan.outside_in:
        rows = np.arange(len(given[owner]))[run.origins[owner]].tolist() if owner in given else None
        things = kept[owner] = (
            [{} for _ in np.asarray(run.origins[owner])] if rows is None else [given[owner][row] for row in rows]
        )
        _fill(things, owner, run)
        if owner:
            groups = run.groups(owner, above := plan.lists.owner(owner))
            for thing, start, size in zip(kept[above], groups.starts.tolist(), groups.sizes.tolist(), strict=True):
                thing[~plan.slot(owner)] = things[start : start + size]
    return run


def _fill(things: list[Thing], owner: str, run: ListRun) -> None:
    plan, block = run.plan, run.runs[owner].block
    rows, decode = block.rows, block.codec.decode_all
    for slot in plan.shown_slots[owner]:
        column, decision, key = block.columns[slot], plan.decisions[slot], certainty_key(slot)
        values, certainties = decode(column.encoded(rows), decision.type), column.certainties(rows).tolist()
        for thing, value, certainty in zip(things, values, certainties, strict=True):
            thing[slot], thing[key] = value if certainty > 0 or not decision.attribute else None, certainty
        odds = {value: each.tolist() for value, each in block.log_odds.get(slot, {}).items()}
        ends = (
            [rows.unpack(column.bounded.cases), *(part.tolist() for part in column.bounded[1:])]
            if column.bounded
            else []
        )
        for row, thing in enumerate(things) if odds or ends else ():
            belief = Belief({value: each[row] for value, each in odds.items()}, True) if odds else None
            thing[record_key(slot)] = belief, Bounds(*(end[row] for end in ends[1:])) if ends and ends[0][row] else None
