"""Rules and rows as the author wrote them, without what lowering a table adds, and how reports name them."""

from collections.abc import Iterable
from itertools import groupby

from kbshell import model as m
from kbshell.core.plan import Plan
from kbshell.diagnostics import abridged


def written_rules(model: m.Model) -> list[m.Rule]:
    """One for each rule and row. Of a row's two rules it is the later, which has the author's conclusions."""
    tables = {attribute.step_of for attribute in model.attributes}
    return [rule for rule in model.rule.values() if rule.row or rule.name not in tables]


def written_names(plan: Plan, name: str) -> list[str]:
    """The name itself, or for a table's own attribute those that the table concludes."""
    attribute = plan.model.attribute.get(name)
    readers = plan.readers[plan.slot(name)] if attribute and attribute.step_of else ()
    return list(dict.fromkeys(plan.decisions[slot].slot.name for slot in readers)) or [name]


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
