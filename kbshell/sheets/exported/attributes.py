"""The attributes of an exported workbook, which the expert sheet may add to before they are written."""

from dataclasses import dataclass, field

from kbshell import model as m
from kbshell.language.tokens import quote
from kbshell.language.writer import write_name
from kbshell.sheets.exported.draft import Draft
from kbshell.sheets.exported.format import LIST, TYPE_NAMES, texts_in
from kbshell.sheets.exported.records import Field, Line
from kbshell.sheets.importing.report import quoted

_KINDS = (
    {name: kind for kind, name in TYPE_NAMES.items()} | {kind.value: kind for kind in m.Kind} | {LIST: m.Kind.INTEGER}
)


@dataclass
class Declaration:
    """`record` is its row of the Questions sheet, which a question that was added on the expert sheet lacks."""

    name: Field
    kind: m.Kind
    question: Field
    record: Line | None = None
    values: dict[str, None] = field(default_factory=dict)
    labels: list[Line] = field(default_factory=list)


def declarations(rows: list[Line], labels: list[Line], draft: Draft) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for record in rows:
        name, question, type_, values = record[:4]
        kind = _KINDS.get(type_.source.casefold())
        if kind is None:
            kind = m.Kind.CHOICE if values.source else m.Kind.BOOLEAN
            if type_.source:
                message = f"'{type_.source}' is not a type; the types are {', '.join((*TYPE_NAMES.values(), LIST))}"
                draft.report.error(message, type_.place)
            else:
                draft.report.assumed(f"{quoted([name.text])}, which has no type, is '{TYPE_NAMES[kind]}'.")
        if name.text in found:
            draft.report.error(f"'{name.text}' is also at {found[name.text].name.place.cell}", name.place)
        elif draft.name(name) and name.source:
            listed = texts_in(values.source)
            if listed == [values.source] and "," in values.source:
                draft.report.warning("this is read as one value; put | between values", values.place)
            found[name.text] = Declaration(name, kind, question, record, dict.fromkeys(listed))
    for record in labels:
        if record[0].text in found:
            found[record[0].text].labels.append(record)
        else:
            draft.report.error(f"'{record[0].text}' is not on the Questions sheet", record[0].place)
    return found


def declare(each: Declaration, draft: Draft) -> None:
    name = each.name.text
    if each.record is None:
        draft.start(f"attribute {write_name(name)}: {m.Kind.BOOLEAN.value}", each.name)
        draft.words("ask", each.question)
        return
    _, _, type_, values, low, high, default, ask_if, help_, cost, *later = each.record
    if is_list := type_.source.casefold() == LIST:
        draft.start(f"list {write_name(name)} of", each.name)
        draft.add(draft.name(values), values)
    else:
        draft.start(f"attribute {write_name(name)}:", each.name)
        draft.add(each.kind.value, type_)
        _add_values(each, values, draft)
    if bound := next((end for end in (low, high) if end.source), None):
        if each.kind.numeric and not is_list:
            draft.value("", low, m.Kind.NUMBER, "Lowest")
            draft.add("..", bound)
            draft.value("", high, m.Kind.NUMBER, "Highest")
        else:
            draft.report.error("only a number or an integer has a lowest or a highest value", bound.place)
    draft.words("ask", each.question)
    if each.question.source:
        draft.code("if", ask_if)
    elif ask_if.source:
        draft.report.error("this condition needs a question in its row", ask_if.place)
    if later:
        draft.value("places", later[0], m.Kind.INTEGER, "Places")
        draft.words("unit", later[1])
    if later[2:]:
        draft.words("called", later[2])
    draft.words("help", help_)
    draft.value("cost", cost, m.Kind.NUMBER, "Cost")
    draft.value("default", default, each.kind, name)
    for _, value, label in each.labels:
        draft.add(f"label {quote(value.text)} {quote(label.text)}", value)


def _add_values(each: Declaration, cell: Field, draft: Draft) -> None:
    has_values = each.kind in (m.Kind.CHOICE, m.Kind.MANY)
    if has_values != bool(each.values):
        needs = "needs its values here" if has_values else "has no list of values"
        draft.report.error(f"'{each.name.text}' is '{TYPE_NAMES[each.kind]}', which {needs}", cell.place)
    if has_values:
        draft.add(" | ".join(map(quote, each.values or [""])), cell)
