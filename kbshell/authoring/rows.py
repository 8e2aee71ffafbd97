"""Rules and rows as the author wrote them, without what lowering a table adds, and how reports name them."""

from collections.abc import Iterable
from itertools import groupby

from kbshell import model as m
from kbshell.core.lists.plan import ListPlan
from kbshell.core.plan import Plan
from kbshell.dependencies import closure
from kbshell.diagnostics import abridged


def written_rules(model: m.Model) -> list[m.Rule]:
    """One for each rule and row. Of the rules that bear its name it is the last, which has the author's conclusions."""
    tables = {rule.row.table for rule in model.rules if rule.row}
    rules = {rule.name: rule for rule in model.rules if not serves_a_list(model, m.target(rule.conclusions[0]))}
    return [rule for rule in rules.values() if rule.row or rule.name not in tables]


def written_model(plan: Plan) -> m.Model:
    """Without what is added for lists."""
    return plan.written if isinstance(plan, ListPlan) else plan.model


def serves_a_list(model: m.Model, name: str) -> bool:
    """Whether this is a hidden attribute, for an aggregate or for the name of a thing."""
    return name in model.attribute and model.attribute[name].stands_for is not None


def written_names(plan: Plan, name: str) -> list[str]:
    """The name itself, or for a hidden attribute those that it helps to conclude."""
    slots = closure(plan.slots[name], lambda slot: plan.readers[slot] if plan.decisions[slot].step_of else ())
    written = (plan.decisions[slot] for slot in sorted(slots))
    return list(dict.fromkeys(decision.slot.name for decision in written if not decision.step_of)) or [name]


def spoken_of(rule: m.Rule) -> str:
    return rule.name if rule.row else f"rule {rule.name}"


def listed(rules: Iterable[m.Rule], most: int) -> str:
    """As in `adult, fee rows 2, 5-9`. The rows of a table must stand together."""
    words: list[str] = []
    for table, group in groupby(rules, lambda rule: rule.row and rule.row.table):
        if table is None:
            words += [rule.name for rule in group]
            continue
        numbers = sorted(rule.row.number for rule in group if rule.row)
        runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
        first, *rest = (word for run in runs for word in ([f"{run[0]}-{run[-1]}"] if run[2:] else map(str, run)))
        words += [f"{table} row{'s' * (len(numbers) > 1)} {first}", *rest]
    return abridged(words, most)
