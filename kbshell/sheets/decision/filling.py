"""The tables whose matching rows make a list of things, where a set would lose their order or their pairing."""

from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace

from kbshell import model as m
from kbshell.sheets.decision.layout import Layout
from kbshell.sheets.importing.names import list_named, unused


def fillers_among(layouts: list[Layout], mentioned: Container[str]) -> Iterator[Layout]:
    """Another table can test a set, or add to it, so columns that are used elsewhere stay sets."""
    uses = Counter(column.name for layout in layouts for column in layout.columns)
    for layout in layouts:
        columns = layout.conclusions
        is_ordered = layout.policy == "R" or (layout.policy == "O" and any(each.allowed for each in columns))
        is_own = all(uses[each.name] == 1 and each.name not in mentioned and not each.ticked for each in columns)
        if is_own and (is_ordered or (layout.policy in ("C", "O") and columns[1:])):
            yield layout


def with_list(model: m.Model, table: m.Table, title: str | None) -> tuple[m.Model, dict[str, str]]:
    """The model in which the table fills a list, and the new name of each of its conclusions."""
    is_lone = not table.outputs[1:]
    listed = list_named(table.outputs[0] if is_lone else unused(title or "results", model.attribute), model.attribute)
    names = {name: f"{listed.item}.{'value' if is_lone else name}" for name in table.outputs}
    cells = (replace(model.attribute[old], name=new) for old, new in names.items())
    filling = replace(table, outputs=tuple(names.values()), fills=listed.name)
    return replace(
        model,
        attributes=(*(each for each in model.attributes if each.name not in names), listed, *cells),
        goals=tuple(dict.fromkeys(listed.name if goal in names else goal for goal in model.goals)),
        tables=tuple(filling if each is table else each for each in model.tables),
    ), names
