"""Which slots of a cycle are live. All are taken to be, and then those that cannot change are struck out."""

from collections.abc import Callable

from kbshell.engine.plan import Decision, Plan, Step
from kbshell.engine.questions.outline import Key
from kbshell.engine.questions.prospects import Prospect


def survey_cycle(
    step: Step, plan: Plan, live: dict[Key, Prospect], prospect_of: Callable[[Decision], Prospect | None]
) -> None:
    """Adds the cycle's live slots to `live`, by which `prospect_of` judges."""
    members = {decision.index: decision for decision in step.decisions}
    live.update(dict.fromkeys(members, Prospect([])))
    # Where the round in which a rule fires can matter, a slot that is settled late settles nothing for its readers.
    is_race = not all(map(_is_of_one_mind, step.decisions))
    pending = dict.fromkeys(members)
    while pending:
        prospects = {slot: prospect_of(members[slot]) for slot in pending}
        struck = [slot for slot, prospect in prospects.items() if prospect is None]
        live.update({slot: prospect._replace(values=None) for slot, prospect in prospects.items() if prospect})
        for slot in struck:
            del live[slot]
        readers = (reader for slot in struck for reader in plan.readers[slot] if reader in members and reader in live)
        pending = {} if is_race else dict.fromkeys(readers)
    for slot in _waiting_in_vain([slot for slot in members if slot in live], members, live):
        del live[slot]
    for slot in filter(live.__contains__, members):
        wants = (want._replace(needs=[key for key in want.needs if key in live]) for want in live[slot].wants)
        live[slot] = live[slot]._replace(wants=[want for want in wants if want.needs])


def _is_of_one_mind(decision: Decision) -> bool:
    """Whether all that can speak for a slot would say the same, and with full certainty."""
    if decision.attribute is None:
        return True
    sayings = {(clause.constant, clause.certainty, clause.written, clause.siblings) for clause in decision.clauses}
    alike = all(said[0] is not None and said[1:] == (1, True, ()) for said in sayings) and len(sayings) == 1
    return alike and not (decision.hypotheses or decision.ask_if or decision.is_total)


def _waiting_in_vain(slots: list[int], members: dict[int, Decision], live: dict[Key, Prospect]) -> set[int]:
    """Those that wait only for others of the cycle, none of which can be asked or waits for anything outside."""
    waiters: dict[Key, list[int]] = {slot: [] for slot in members}
    hopeful = []
    for slot in slots:
        needs = [key for want in live[slot].wants for key in want.needs]
        if live[slot].askable or any(key not in waiters for key in needs):
            hopeful.append(slot)
        else:
            for key in needs:
                waiters[key].append(slot)
    for slot in hopeful:
        hopeful += waiters.pop(slot, ())
    return set(slots).difference(hopeful)
