"""Why a question is asked: the chain from it to a goal."""

from collections.abc import Iterator
from dataclasses import replace

from kbshell import model as m
from kbshell.core.ir import Clause
from kbshell.core.plan import Plan
from kbshell.engine.explain.explainer import Explainer
from kbshell.engine.explain.steps import Explanation, Step
from kbshell.engine.explain.wording import claim, rule_step
from kbshell.engine.questions.choice import Choice, Link
from kbshell.engine.questions.outline import Key, Odds, slot_of


def purpose(choice: Choice, explainer: Explainer) -> Explanation:
    plan = explainer.plan
    name = plan.decisions[choice.slot].slot.name
    end = plan.decisions[slot_of(choice.links[-1].served if choice.links else choice.slot)].slot.name
    steps = [_step(link, explainer) for link in _past_workings(choice.links, plan)]
    steps.append(Step("note", f"{end} is a goal" if end in plan.goals else "every input is asked", attribute=end))
    root = Step("why", f"Why ask for {name}", attribute=name, supports=tuple(range(1, len(steps) + 1)))
    return Explanation((root, *steps))


def _past_workings(links: tuple[Link, ...], plan: Plan) -> Iterator[Link]:
    needed = None
    for link in links:
        needed = link.needed if needed is None else needed
        if plan.decisions[slot_of(link.served)].stands_for is not m.PART:
            yield link._replace(needed=needed)
            needed = None


def _step(link: Link, explainer: Explainer) -> Step:
    plan = explainer.plan
    needed, served, reason = _subject(link.needed, plan), _subject(link.served, plan), link.reason
    decision = plan.decisions[slot_of(link.served)]
    if decision.stands_for:
        return Step("note", f"{needed} is needed by {served}", attribute=decision.slot.name)
    if isinstance(reason, Clause):
        step = rule_step(reason, "open", "", explainer)
        return replace(step, text=f"{needed} is needed by {step.text}")
    if isinstance(reason, m.Template):
        return Step("note", f"{needed} is quoted by the question for {served}", attribute=decision.slot.name)
    condition = explainer.words(reason)
    if reason is decision.ask_if:
        return Step("condition", f"{served} is asked only if {condition}", attribute=decision.slot.name)
    text = f"{condition} is evidence on {served}"
    ratios = explainer.hypotheses.ratios(decision, reason)
    if ratios and isinstance(link.served, int):
        most, least = max(ratios, key=ratios.__getitem__), min(ratios, key=ratios.__getitem__)
        sides = [f"for {claim(decision, most)}"] * (ratios[most] > 1)
        sides += [f"against {claim(decision, least)}"] * (ratios[least] < 1)
        text += f": it speaks most {', and most '.join(sides)}" if sides else ""
    return Step("evidence", text, attribute=decision.slot.name)


def _subject(key: Key, plan: Plan) -> str:
    decision = plan.decisions[slot_of(key)]
    return f"the probability of {claim(decision, key.value)}" if isinstance(key, Odds) else str(decision.slot)
