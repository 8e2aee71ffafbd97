"""Semi-naive evaluation: a recursive rule is tried once for each new fact, until there is none."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, islice

from kbshell import model as m
from kbshell.engine.reference.state import State
from kbshell.engine.relations.facts import Facts
from kbshell.engine.relations.rules import Attempt, Derivation, Worker

# About as many facts as the processor's cache holds, with the set that tells whether one is new.
_FACTS_A_BATCH = 2000


def carried_column(derivations: list[Derivation]) -> int | None:
    """For the rules of one relation: a column whose values split the recursion into problems that never meet."""
    if not any(route.trigger for derivation in derivations for route in derivation.routes):
        return None
    return min(set.intersection(*(derivation.carried_columns() for derivation in derivations)), default=None)


def saturate(attempts: list[Attempt], carried: int | None, state: State, room: int) -> int:
    """Adds all the facts that follow, and counts them."""
    left = room
    routes = [(attempt, route) for attempt in attempts for route in attempt.derivation.routes]
    for attempt, route in routes:
        if route.trigger is None:
            left -= Worker(attempt, route).work(left)
            attempt.facts.refresh()
    followers: dict[Facts, list[Worker]] = defaultdict(list)
    for attempt, route in routes:
        if route.trigger:
            followers[state.values[route.trigger.slot]].append(Worker(attempt, route))
    if carried is None:
        return room - _exhaust(followers, left)
    ((seeds, workers),) = followers.items()
    facts = state.values[attempts[0].derivation.slot] = Facts.finished(
        seeds.width, _in_batches(seeds, carried, workers, left)
    )
    for attempt in attempts:
        attempt.facts = facts
    return room - left + len(facts.rows) - len(seeds.rows)


def _exhaust(followers: dict[Facts, list[Worker]], room: int) -> int:
    """Gives the room that is left."""
    grown = deque(followers)
    waiting = set(grown)
    while grown:
        waiting.remove(facts := grown.popleft())
        for worker in followers[facts]:
            if added := worker.work(room):
                room -= added
                target = worker.attempt.facts
                target.refresh()
                if target not in waiting:
                    waiting.add(target)
                    grown.append(target)
    return room


def _in_batches(seeds: Facts, column: int, workers: list[Worker], room: int) -> Iterator[list[m.Row]]:
    """Finishes a few values of the carried column at a time, which spares a look into one huge set for each match."""
    by_value = defaultdict(list)
    for row in seeds.rows:
        by_value[row[column]].append(row)
    groups = iter(by_value.values())
    size = 1
    while (batch := Facts(seeds.width, list(chain.from_iterable(islice(groups, size))))).rows:
        for worker in workers:
            worker.attempt.facts = batch
            worker.follow(batch.rows)
        room = _exhaust({batch: workers}, room)
        yield batch.rows
        size = max(1, min(2 * size, size * _FACTS_A_BATCH // len(batch.rows)))
