"""The cells that could still help to decide a goal. Each list has its own `Missing`, which informs the others."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kbshell.bits import union
from kbshell.core.ir import Decision
from kbshell.engine.lists.columnar.blocks import ListRun
from kbshell.engine.missing import Missing
from kbshell.paths import CASE


def missing_paths(run: ListRun) -> dict[int, list[str]]:
    """For each case that has any, in written order with each thing's cells together."""
    plan, found = run.plan, defaultdict[int, dict[tuple[int, ...], str]](dict)
    for owner, missing in _Search(run).finished().items():
        for slot, cases in missing.inputs.items():
            name, rows = plan.decisions[slot].slot.name, np.flatnonzero(run.runs[owner].block.rows.unpack(cases))
            places = [run.groups(owner, CASE).parents[rows]]
            for listed in plan.lists.chain(owner):
                places += [np.full(len(rows), plan.slot(listed)), run.groups(owner, listed).parents[rows]]
            for row, (case, *order) in zip(rows.tolist(), np.stack(places, axis=1).tolist(), strict=True):
                found[case][(*order, plan.slots[name][0])] = run.cell(name, row)
    return {case: [paths[key] for key in sorted(paths)] for case, paths in found.items()}


class _Search:
    def __init__(self, run: ListRun) -> None:
        self._run, self._plan = run, run.plan
        self._of = {owner: Missing(run.plan, rows) for owner, rows in run.runs.items()}

    def finished(self) -> dict[str, Missing]:
        plan, lists = self._plan, self._plan.lists
        needed = plan.needed | plan.presences
        steps = [(owner, step) for owner, step in plan.schedule if step.decisions[0].index in needed]
        below = {
            owner: [each for each in self._of if owner in (CASE, *lists.chain(each)[:-1]) and each]
            for owner in self._of
        }
        for owner, step in steps:
            own = self._of[owner]
            if (first := step.decisions[0]).index in plan.folds:
                moves = union(
                    self._moved(self._moving(read), plan.owners[read], owner, via) for read, via in self._reads(first)
                )
                own.gains[first.index] = own.offers[first.index][None] = moves & self._run.runs[owner].undecided(
                    first.index
                )
            else:
                own.look_ahead(step)
            for slot, inner in ((d.index, each) for d in step.decisions for each in below[owner]):
                other = self._of[inner]
                other.gains[slot], other.lapses[slot] = (
                    self._moved(each[slot], owner, inner, owner) for each in (own.gains, own.lapses)
                )
                other.offers[slot] = {
                    v: self._moved(cases, owner, inner, owner) for v, cases in own.offers[slot].items()
                }
        for slot in plan.goal_slots:
            self._of[plan.owners[slot]].wanted[slot] = self._of[plan.owners[slot]].gains[slot]
        for owner, step in reversed(steps):
            own = self._of[owner]
            for slot, inner in ((d.index, each) for d in step.decisions for each in below[owner]):
                own.wanted[slot] |= self._moved(self._of[inner].wanted[slot], inner, owner, owner)
                own.wanted_to_lapse[slot] |= self._moved(self._of[inner].wanted_to_lapse[slot], inner, owner, owner)
            if (first := step.decisions[0]).index not in plan.folds:
                own.look_back(step)
                continue
            for read, via in self._reads(first):
                holder = self._of[plan.owners[read]]
                cases = self._moved(own.wanted[first.index] & own.gains[first.index], owner, plan.owners[read], via)
                holder.wanted[read] |= cases
                holder.wanted_to_lapse[read] |= cases
        return self._of

    def _reads(self, decision: Decision) -> Iterator[tuple[int, str]]:
        """What a fold rests on, each with the owner that contains both it and the fold."""
        plan, fold = self._plan, self._plan.folds[decision.index]
        copies, step = plan.pair_steps(fold)
        lengths = [plan.slot(listed) for listed in fold.lists if not plan.is_filled(listed)]
        members = [copy.reads[0] for copy in copies] if step else [plan.slot(fold.term)]
        yield from ((read, plan.lists.owner(fold.lists[0])) for read in (*lengths, *members))
        yield from ((read, plan.owners[read]) for read in plan.outer_reads(decision))

    def _moving(self, slot: int) -> int:
        holder = self._of[self._plan.owners[slot]]
        return holder.gains[slot] | holder.lapses[slot]

    def _moved(self, cases: int, source: str, target: str, via: str) -> int:
        """The target's things that lie in the same thing of `via` as any of these things of the source."""
        run = self._run
        rows = run.runs[source].block.rows
        if not (cases := cases & rows.all):
            return 0
        holders = run.groups(source, via).any(rows.unpack(cases))
        return run.runs[target].block.rows.pack(holders[run.groups(target, via).parents])
