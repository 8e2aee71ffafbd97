"""The next question: working back from a goal, the one that settles most for its cost."""

from collections.abc import Collection, Iterable
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from kbshell import model as m
from kbshell.core import ir
from kbshell.core.ir import Clause
from kbshell.engine.questions.outline import LEAST_COST, Key, Outline, slot_of
from kbshell.engine.questions.relevance import Relevance
from kbshell.engine.reference.state import Answers, State


class Link(NamedTuple):
    """That `served` waits for `needed`, on account of a clause, a condition or the wording of its question."""

    needed: Key
    served: Key
    reason: Clause | ir.Condition | m.Template


class Choice(NamedTuple):
    """An input to ask, and the links that lead from it to a goal."""

    slot: int
    links: tuple[Link, ...] = ()


def choose(outline: Outline, answers: Answers, asked: Collection[str]) -> Choice | None:
    """Goals are pursued in written order. None means that no answer to an unasked question could change one."""
    plan = outline.plan
    relevance = Relevance(outline, answers, asked)
    choice = next(filter(None, (_pursue(relevance, plan.slots[goal]) for goal in plan.goals)), None)
    # A question that quotes an attribute reads better once that is known.
    worded: set[int] = set()
    while choice and choice.slot not in worded:
        worded.add(choice.slot)
        attribute = plan.decisions[choice.slot].attribute
        if attribute and attribute.ask and (earlier := _pursue(relevance, plan.quoted_by(attribute.ask))):
            quoted = earlier.links[-1].served if earlier.links else earlier.slot
            if earlier.slot not in worded:
                choice = Choice(earlier.slot, (*earlier.links, Link(quoted, choice.slot, attribute.ask), *choice.links))
    return choice


def choose_in_order(outline: Outline, record: State, asked: Collection[str]) -> Choice | None:
    """The first input in written order that is unasked and may apply."""
    plan = outline.plan
    for slot in (plan.slots[name][0] for name in plan.model.inputs if name not in asked):
        if outline.evaluator.compiler.truth(plan.decisions[slot].ask_if, record) >= 0:
            return Choice(slot)
    return None


def _pursue(relevance: Relevance, slots: Iterable[int]) -> Choice | None:
    choice, passed = _worthiest(relevance, slots), set[Key | None]([None])
    while choice and choice.links and (step := _step_before(relevance, choice.slot)) not in passed:
        passed.add(step)
        assert isinstance(step, int)
        if earlier := _worthiest(relevance, [step]):
            choice = Choice(earlier.slot, (*earlier.links, choice.links[0]._replace(needed=step), *choice.links[1:]))
    return choice


def _step_before(relevance: Relevance, slot: int) -> Key | None:
    """The conclusion that a question waits for, if it only chooses among rules that all need that conclusion."""
    live = relevance.live
    readers = (live[reader] for reader in relevance.outline.plan.readers[slot] if reader in live)
    wants = [want for reader in readers for want in reader.wants if slot in want.needs]
    if not wants or not all(isinstance(want.reason, Clause) for want in wants):
        return None
    first, *others = (ir.conjuncts(want.reason.condition) for want in wants if isinstance(want.reason, Clause))
    shared = [part for part in first if all(part in other for other in others)]
    if any(slot in part.reads for part in shared):
        return None
    steps = (read for part in shared for read in part.reads if all(read in want.needs for want in wants))
    return next((step for step in steps if relevance.outline.plan.decisions[step].lack_is_tested), None)


def _worthiest(relevance: Relevance, slots: Iterable[int]) -> Choice | None:
    slots = tuple(slots)
    relevance.cover(slots)
    goals: list[Key] = [slot for slot in slots if slot in relevance.live]
    live, outline = relevance.live, relevance.outline
    worth = _worth(relevance, goals)
    askable = [key for key in worth if isinstance(key, int) and live[key].askable]
    if not askable:
        return None
    links = _routes(relevance, goals, in_turn=True)
    candidates = [slot for slot in askable if slot in links and not live[slot].wants]
    if not candidates:
        # In a cycle every slot may be waiting for another, so one of the first cycle's is asked out of turn.
        links = _routes(relevance, goals, in_turn=False)
        first = min(outline.step_of[slot] for slot in askable)
        candidates = [slot for slot in askable if not live[slot].wants or outline.step_of[slot] == first]
        candidates = [slot for slot in candidates if slot not in goals] or candidates
    candidates = _of_first_thing(candidates, outline)
    order = {key: position for position, key in enumerate(links)}

    def merit(slot: int) -> tuple[bool, float, int]:
        attribute = outline.plan.decisions[slot].attribute
        assert attribute
        settled = sum(worth.get(member, 0.0) for member in outline.plan.slots[attribute.name])
        return not live[slot].wants, float(f"{settled / max(attribute.cost, LEAST_COST):.9g}"), -order[slot]

    best = max(candidates, key=merit)
    chain, link = [], links[best]
    while link:
        chain.append(link)
        link = links[link.served]
    return Choice(best, tuple(chain))


def _of_first_thing(slots: list[int], outline: Outline) -> list[int]:
    """The things of a list are asked about one after another."""
    cells = [slot for slot in slots if (attribute := outline.plan.decisions[slot].attribute) and attribute.cell_of]
    things = {slot: outline.plan.decisions[slot].slot.name.rpartition("].")[0] for slot in sorted(cells)}
    first = next(filter(None, things.values()), "")
    return [slot for slot in slots if things.get(slot, "") in ("", first)]


def _worth(relevance: Relevance, goals: list[Key]) -> dict[Key, float]:
    """How much of the goals hangs on each live key, when each shares its own part out among what it waits for."""
    worth = dict.fromkeys(goals, 1.0)
    step_of = relevance.outline.step_of
    queue: list[tuple[int, int, Key]] = []
    arrivals = count()

    def enqueue(key: Key) -> None:
        heappush(queue, (-step_of[slot_of(key)], next(arrivals), key))

    for goal in goals:
        enqueue(goal)
    while queue:
        key = heappop(queue)[2]
        wants = relevance.live[key].wants
        each = worth[key] / (len(wants) or 1)
        for _, needs, _ in wants:
            share = each / len(needs)
            for need in needs:
                if need in worth:
                    worth[need] += share
                else:
                    worth[need] = share
                    enqueue(need)
    return worth


def _routes(relevance: Relevance, goals: list[Key], in_turn: bool) -> dict[Key, Link | None]:
    """The shortest way to each key from a goal. In turn, only the first need of each leading want is followed."""
    links: dict[Key, Link | None] = dict.fromkeys(goals)
    reached = list(goals)
    for key in reached:
        for reason, needs, leads in relevance.live[key].wants:
            for need in needs[:leads] if in_turn else needs:
                if need not in links:
                    links[need] = Link(need, key, reason)
                    reached.append(need)
    return links
