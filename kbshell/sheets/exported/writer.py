"""A model as the sheets of a workbook."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kbshell import model as m
from kbshell.language.phrases import write_template
from kbshell.language.tokens import quote, text_of
from kbshell.language.writer import (
    write_asking,
    write_body,
    write_conclusion,
    write_condition,
    write_evidence,
    write_learned,
    write_statement,
    write_typed,
    write_value,
)
from kbshell.sheets.cells import Span
from kbshell.sheets.exported import format as form
from kbshell.sheets.exported.format import Form, exact, fitted, listed
from kbshell.sheets.exported.table_writer import table_sheets
from kbshell.sheets.importing.names import unused
from kbshell.sheets.storable import MOST_COLUMNS
from kbshell.sheets.workbook_writer import Sheet, Validation, write_workbook

Rows = Iterable[Sequence[object]]

_SPARE_LINES = 100
_OF_NUMBERS = ("Lowest", "Highest", "Default", "Cost", "Places", "Priority", "After steps")
_HOW_TO_RETURN = "Edit any sheet and save. Then 'kbshell import' on this file gives the base with your changes."


def write_exported(model: m.Model, path: Path, log: Rows | None = None) -> list[str]:
    """Writes the workbook, and returns the names of its sheets."""
    sheets = [(sheet, form.EXPERT.purpose) for sheet in _expert_sheets(model)]
    titles = _titles(f"{form.TABLE} {table.name}" for table in model.tables)
    grids, long_lists = table_sheets(model, titles)
    sheets += [(sheet, form.TABLE_PURPOSE) for sheet in grids]
    tables = _relation_sheets(model)
    types = Validation(
        Span(1, 2, len(model.attributes) + _SPARE_LINES, 2), choices=[*form.TYPE_NAMES.values(), form.LIST]
    )
    sheets.append((_sheet(form.QUESTIONS, _attributes(model), [types]), form.QUESTIONS.purpose))
    contents: list[tuple[Form, Sequence[Sequence[object]]]] = [
        (form.RULES, [_rule(rule, model) for rule in model.rules]),
        (form.FUNCTIONS, list(map(_function, model.functions))),
        (form.FACTS, [(exact(f.attribute), _value(f.value, model.attribute[f.attribute])) for f in model.facts]),
        (form.GROUPS, [(exact(each.name), exact(each.attribute), listed(each.values)) for each in model.groups]),
        (form.LABELS, [(exact(a.name), *map(exact, label)) for a in model.attributes for label in a.labels]),
        (form.RELATIONS, [_relation(relation, tables.get(relation.name)) for relation in model.relations]),
        (form.TESTS, [_test(test, model) for test in model.tests]),
    ]
    sheets += [(_sheet(each, rows), each.purpose) for each, rows in contents if rows or each is form.RULES]
    sheets += [(sheet, "The rows of a relation.") for sheet in tables.values()]
    about: list[Sequence[object]] = [
        (form.MARK, str(form.VERSION), _HOW_TO_RETURN),
        (form.TITLE, _optional(model.title), None),
        *([(form.LANGUAGE, model.language, None)] if model.language else []),
        (form.GOALS, listed(model.goals), "What a consultation finds out, with | between names."),
        *((form.SHEET, sheet.name, purpose) for sheet, purpose in sheets),
    ]
    book = [sheet for sheet, _ in sheets] + ([] if log is None else [Sheet(form.LOG, log)])
    book.append(_sheet(form.ABOUT, about))
    write_workbook(path, [*book, *long_lists])
    return [sheet.name for sheet in book]


def _sheet(kind: Form, rows: Rows, validations: Sequence[Validation] = ()) -> Sheet:
    centred = [at for at, heading in enumerate(kind.headings) if heading in _OF_NUMBERS]
    cells = fitted([kind.headings, *rows])
    return Sheet(kind.name, cells, frozen_columns=1, validations=validations, centred=centred, ruled=True)


def _optional(text: str | None) -> str | None:
    return None if text is None else exact(text)


def _value(value: m.Value | None, attribute: m.Attribute | None = None) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, frozenset):
        return write_value(value, attribute=attribute)
    if isinstance(value, str):
        return exact(value)
    return value if value is None or form.survives(value) else write_value(value)


def _question(attribute: m.Attribute) -> str | None:
    return None if attribute.ask is None else exact(text_of(write_template(attribute.ask)))


def _attributes(model: m.Model) -> Iterator[Sequence[object]]:
    for each in model.attributes:
        yield (
            exact(each.name),
            _question(each),
            *(
                (form.LIST, exact(each.item), None, None)
                if each.item
                else (form.TYPE_NAMES[each.kind], listed(each.values), _value(each.low), _value(each.high))
            ),
            _value(each.default, each),
            write_asking(each, model),
            _optional(each.help),
            None if each.cost == 1 else _value(each.cost),
            each.places,
            _optional(each.unit),
            _optional(each.called),
        )


def _rule(rule: m.Rule, model: m.Model) -> Sequence[object]:
    return (
        exact(rule.name),
        rule.condition and write_condition(rule.condition, model),
        ", ".join(write_conclusion(conclusion, model) for conclusion in rule.conclusions),
        rule.priority or None,
        _optional(rule.because),
        write_learned(rule.learned),
    )


def _function(function: m.Function) -> Sequence[object]:
    return exact(function.name), write_typed(function.parameters), write_body(function)


def _titles(wanted: Iterable[str]) -> Iterator[str]:
    """Names that a spreadsheet accepts, and that differ in more than case."""
    taken: set[str] = set()
    for text in wanted:
        stem = re.sub(r"[\W_]+", " ", text)[:24].strip()
        stem += " 1" * (stem == form.TABLE)
        name = stem + unused(stem.casefold(), taken)[len(stem.casefold()) :]
        taken.add(name.casefold())
        yield name


def _test(test: m.TestBlock, model: m.Model) -> Sequence[object]:
    def clause(part: m.TestBlock) -> str:
        """What follows the keyword in the only clause of a test."""
        lines = write_statement(part, model).split("\n")[1:]
        return " ".join(line.lstrip(" ") for line in lines).partition(" ")[2]

    given = [m.TestBlock("", given=test.given), m.TestBlock("", rows=test.rows)]
    expected = [
        *(m.TestBlock("", expectations=(each,)) for each in test.expectations),
        *(m.TestBlock("", conflicts=(each,)) for each in test.conflicts),
        *(m.TestBlock("", problems=(each,)) for each in test.problems),
    ]
    lines = ["\n".join(filter(None, map(clause, parts))) for parts in (given, expected)]
    return exact(test.name), lines[0], test.steps or None, lines[1]


def _relation(relation: m.Relation, rows: Sheet | None) -> Sequence[object]:
    return exact(relation.name), write_typed(relation.columns), rows and rows.name


def _relation_sheets(model: m.Model) -> dict[str, Sheet]:
    """Rows that were loaded from a table go in too, so that the workbook stands alone."""
    rows = {relation.name: dict.fromkeys(relation.loaded) for relation in model.relations}
    for fact in model.rows:
        rows[fact.relation][fact.row] = None
    sheets = {}
    for relation, name in zip(
        model.relations, _titles(f"Rows of {each.name}" for each in model.relations), strict=True
    ):
        if rows[relation.name] or relation.name not in model.concluded:
            cells: list[Sequence[object]] = [[exact(column.name) for column in relation.columns]]
            cells += (tuple(map(_value, row)) for row in rows[relation.name])
            sheets[relation.name] = Sheet(name, fitted(cells))
    return sheets


def _expert_sheets(model: m.Model) -> Iterator[Sheet]:
    by_attribute: dict[str, list[m.Hypothesis]] = {}
    for hypothesis in model.hypotheses:
        by_attribute.setdefault(hypothesis.attribute, []).append(hypothesis)
    most = (MOST_COLUMNS - len(form.EXPERT.headings)) // 2 - _SPARE_LINES
    parts = [each[start : start + most] for each in by_attribute.values() for start in range(0, len(each), most)]
    for number, hypotheses in enumerate(parts, 1):
        yield _expert_sheet(form.EXPERT.name + f" {number}" * (number > 1), hypotheses, model)


def _expert_sheet(name: str, hypotheses: list[m.Hypothesis], model: m.Model) -> Sheet:
    left = len(form.EXPERT.headings)
    names = [_value(hypothesis.value) for hypothesis in hypotheses]

    def line(label: str, beside: str | None, cells: Iterable[object]) -> list[object]:
        return [label, beside, None, *(half for cell in cells for half in (cell, None))]

    rows: list[Sequence[object]] = [
        line(form.OUTCOMES_OF, exact(hypotheses[0].attribute), names),
        [*form.EXPERT.headings, *("Py", "Pn") * len(hypotheses)],
        line(form.PRIOR, None, (hypothesis.prior for hypothesis in hypotheses)),
        *_evidence_rows(hypotheses, model),
    ]
    right = left + 2 * len(hypotheses) + _SPARE_LINES
    spans = [Span(2, left, len(rows) + _SPARE_LINES, right)]
    if any(hypothesis.learned for hypothesis in hypotheses):
        rows.insert(3, line(form.LEARNED, None, (write_learned(hypothesis.learned) for hypothesis in hypotheses)))
        spans = [Span(2, left, 2, right), spans[0]._replace(top=4)]
    columns = range(left, left + 2 * len(hypotheses))
    return Sheet(
        name,
        fitted(rows),
        heading_rows=2,
        frozen_columns=2,
        widths={column: min(20, max(7, len(str(names[(column - left) // 2])) * 0.6 + 1)) for column in columns},
        validations=[Validation(span) for span in spans],
        merged=[Span(0, column, 0, column + 1) for column in columns[::2]],
        hidden_columns=[left - 1],
        centred=columns,
        ruled=True,
    )


def _evidence_rows(hypotheses: list[m.Hypothesis], model: m.Model) -> Iterator[list[object]]:
    """Questions come in their declared order. Evidence that a hypothesis names twice gets two rows."""
    figures: dict[tuple[m.Condition, bool, int], dict[int, m.Triple]] = {}
    for position, hypothesis in enumerate(hypotheses):
        times: Counter[m.Condition] = Counter()
        for triple in hypothesis.triples:
            times[triple.evidence] += 1
            figures.setdefault((triple.evidence, triple.when_true, times[triple.evidence]), {})[position] = triple
    order: dict[m.Condition, int] = {m.Flag(name): position for position, name in enumerate(model.attribute)}
    for (evidence, when_true, _), triples in sorted(
        figures.items(), key=lambda item: order.get(item[0][0], len(order))
    ):
        question = None
        if isinstance(evidence, m.Flag) and not when_true:
            question = _question(model.attribute[evidence.attribute])
        text = write_evidence(triples[min(triples)], model) if when_true else _evidence(evidence, model)
        row: list[object] = [text, question, question, *[None] * (2 * len(hypotheses))]
        for position, triple in triples.items():
            row[3 + 2 * position : 5 + 2 * position] = triple.py, triple.pn
        yield row


def _evidence(evidence: m.Condition, model: m.Model) -> str:
    """A plain question goes by its bare name; anything else is a condition, which must not spell a name."""
    text = write_condition(evidence, model)
    if isinstance(evidence, m.Flag):
        name = evidence.attribute
        if exact(name) == name and name.casefold() not in (form.PRIOR.casefold(), form.LEARNED.casefold()):
            return name
        text = quote(name, "`")
    while text in model.attribute:
        text = f"({text})"
    return text
