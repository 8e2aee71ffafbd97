"""The tables of OpenL Tablets, OpenRules, js-feel and pyDMNrules, each known by the cell at its top left."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kbshell.sheets.decision import cases
from kbshell.sheets.decision.captions import role_of
from kbshell.sheets.decision.layout import LAST, Aside, Column, Layout, refused
from kbshell.sheets.decision.parts import layout_of
from kbshell.sheets.importing.options import Options
from kbshell.sheets.importing.view import Cell, View

_METHOD = re.compile(
    r"(Rules|DT|(?:Simple|Smart)(?:Rules|Lookup)|Spreadsheet|Calc|Method|TBasic|Algorithm|ColumnMatch)"
    r" ((?:Collect )?\S+) \w+ ?\(( ?(?:[\w.<>\[\]]+ \w+ ?(?:, ?|(?=\))))*)\)"
)
_PRIMITIVE = re.compile(r"(?:string|(?:big)?(?:int(?:eger)?|decimal)|long|double|float|boolean|date)(?:value)?", re.I)
_OPENRULES = re.compile(r"(DecisionTable\w*|Decision(?! (?i:tables?|matrix|rules?|logic|tree)\b)) \w.*")
_OPENRULES_POLICIES = {
    "DecisionTable": "F", "DecisionTableSingleHit": "F", "Decision": LAST, "DecisionTable1": LAST,
    "DecisionTable2": LAST, "DecisionTableMultiHit": LAST, "DecisionTableSequence": LAST,
}  # fmt: skip
_NO_RULES = re.compile(
    r"(Datatype) \w+(?: extends \w+| ?<\w+>)?|(Data|Test|Run|Variable) [\w.]*[a-z][A-Z\w.]* [a-z]\w*"
    r"|(Test|Run) \w+[a-z][A-Z]\w*(?: \w+)?|(Decision(?:Data|Test|TableTest|Object))(?: \w+){1,2}"
    r"|(Environment)|(Glossary)(?: \w+)?"
)
_HIDES_RULES = re.compile(
    r"(Constants|Conditions|Actions|Returns|TablePart|Code) [a-zA-Z]\w*[a-z][A-Z]\w*.*|(Constants)"
)
_PRINTS = ("ActionPrint", "Message")


def tables_in(view: View, options: Options) -> Iterator[tuple[View, Layout | Aside]]:
    texts = {cell.text for cell in view.cells.values() if cell.text[0] in "ABCDEFGMPRSTV"}
    if "DMNrulesTests" in texts:
        yield view, cases.of_pydmnrules(view)
    elif "RuleTable" in texts:
        yield from _js_feel(view, options)
    elif (
        any(pattern.fullmatch(text) for text in texts for pattern in (_METHOD, _OPENRULES, _NO_RULES, _HIDES_RULES))
        or "Decisions" in texts
    ):
        for island in view.islands():
            if len(island.rows) > 1 and (table := _table(island, options)):
                yield island, table


def _table(view: View, options: Options) -> Layout | Aside | None:
    cells = view.filled
    top, second, *_ = view.rows
    mark, texts = cells[0], [cell.text for cell in view.line(second)]
    if len(view.line(top)) > 1:
        return None
    if "Decisions" in texts and any(text.startswith("Execute Decision Table") for text in texts):
        return _runs(view)
    if "Decisions" in texts or "ActionExecute" in texts:
        if len(texts) > 1 and (texts[0] in ("Decisions", "ActionExecute", *_PRINTS)):
            return Aside(tuple(cells), "the order in which to run the tables, which follows from their headings")
        return refused(cells, "this table chooses which other tables to run, which a base cannot do")
    if found := _METHOD.fullmatch(mark.text):
        return _openl(view, found, options)
    if found := _NO_RULES.fullmatch(mark.text):
        kind = found[found.lastindex or 0]
        aside = Aside(tuple(cells), f"a table of the kind {kind}, which holds no rules")
        if kind == "Test":
            return replace(aside, cases=cases.listed_in(view, 1, 3, mark.text.split()[1]))
        if "ActionExpect" in texts:
            return replace(aside, cases=cases.listed_in(view, 2, 3))
        return replace(aside, names=_variables(view)) if kind == "Glossary" else aside
    if found := _HIDES_RULES.fullmatch(mark.text):
        return refused(cells, f"a {found[found.lastindex or 0]} table of OpenL Tablets or OpenRules cannot be read")
    found = _OPENRULES.fullmatch(mark.text)
    return (
        _openrules(view, found[1], options)
        if found and (found[1] != "Decision" or all(map(role_of, view.line(second)[:2])))
        else None
    )


def _runs(view: View) -> Aside:
    """Left of `Decisions` stand the conditions on which pyDMNrules runs each table."""
    _, top, *rows = view.rows
    columns = {cell.text.removesuffix("s"): at for at, cell in view.rows[top].items()}
    tested = [(at, cell) for at, cell in view.rows[top].items() if at < columns["Decision"]]
    runs = (
        (table, tuple((heading, view.rows[row][at]) for at, heading in tested if at in view.rows[row]))
        for row in rows
        if (table := view.rows[row].get(columns.get("Execute Decision Table", -1)))
    )
    return Aside(
        tuple(view.filled), "the order in which to run the tables, which follows from their headings", runs=tuple(runs)
    )


def as_pydmnrules(layouts: list[Layout], asides: list[Aside]) -> Iterator[Layout]:
    """Each table with the conditions on which it is run as columns of its own, and `Dust in` as a search of a list."""
    runs = [run for aside in asides for run in aside.runs]
    is_chosen = any(tests for _, tests in runs)
    for layout in layouts:
        own = [tests for table, tests in runs if table.text == layout.title]
        if is_chosen and len(own) != 1 and layout.conclusions:
            reason = "the Decision table chooses which tables to run, and must name this one's title exactly once"
            layout = replace(layout, faults=(*layout.faults, (layout.frame[0], reason)))
        guards = [Column(it.text, it, (cell,) * len(layout.starts)) for tests in own[:1] for it, cell in tests]
        inputs = (replace(it, cells=tuple(map(_searching, it.cells))) for it in (*guards, *layout.inputs))
        yield replace(layout, inputs=tuple(inputs), stops_at_first=True) if runs else layout


def _searching(cell: Cell | None) -> Cell | None:
    found = cell and re.fullmatch(r"(\w+) in", cell.text)
    return replace(cell, raw=f'"{found[1]}" in', text=f'"{found[1]}" in') if cell and found else cell


def _variables(view: View) -> tuple[tuple[str, str], ...]:
    """A glossary has a line for each variable: its name, a concept, and the attribute of that concept."""
    names, concept = [], ""
    for line in map(view.line, list(view.rows)[2:]):
        concept = line[1].text if len(line) > 2 else concept
        attribute = line[min(2, len(line) - 1)].text
        names += [(line[0].text, line[0].text), (f"{concept}.{attribute}", line[0].text)]
    return tuple(names)


def _known(view: View, dialect: str, policy: str, title: str) -> tuple[View, Layout]:
    """The table under its mark, and what the mark says."""
    mark = view.filled[0]
    return view.only(lambda row, _: row > mark.row), Layout(
        dialect=dialect, policy=policy, title=title, preamble=(mark,)
    )


def _openl(view: View, signature: re.Match[str], options: Options) -> Layout:
    kind, returned, parameters = signature.groups()
    cells = view.filled
    if kind not in ("SimpleRules", "SmartRules"):
        whose = (
            "is a crosstab"
            if "Lookup" in kind
            else "has its conditions and results in code"
            if kind in ("Rules", "DT")
            else "is a program"
        )
        return refused(cells, f"an OpenL Tablets {kind} table {whose}; only SimpleRules and SmartRules can be read")
    if any(cell.text == "properties" for cell in cells[:2]):
        return refused(cells, "this OpenL Tablets table has properties, which choose between its versions")
    if re.search(r"\[|^Collect |^void$", returned) or (kind == "SmartRules" and not _PRIMITIVE.fullmatch(returned)):
        return refused(cells, f"this OpenL Tablets table returns {returned}, and not one value")
    names = [each.split()[-1] for each in parameters.split(",") if each.strip()]
    body, known = _known(view, "An OpenL Tablets", "F", signature[0].partition("(")[0].split()[-1])
    heading = body.line(min(body.rows))[-1]
    layout = layout_of(body, replace(options, conclusions=(heading.text,), rules_in="rows"), known)
    if layout is None or len({column.name for column in layout.inputs}) != len(names):
        return refused(
            cells, "the columns of this OpenL Tablets table are not one for each parameter and one for the result"
        )
    if kind == "SimpleRules" and len(layout.inputs) == len(names):
        layout = replace(
            layout, inputs=tuple(replace(each, alias=name) for each, name in zip(layout.inputs, names, strict=True))
        )
    (result,) = layout.conclusions
    is_unnamed = result.name.lower() in ("return", "result", "ret1")
    return replace(layout, conclusions=(replace(result, name=known.title or ""),)) if is_unnamed else layout


def _openrules(view: View, kind: str, options: Options) -> Layout:
    cells = view.filled
    if kind not in _OPENRULES_POLICIES:
        return refused(cells, f"an OpenRules {kind} table cannot be read")
    body, known = _known(view, "An OpenRules", _OPENRULES_POLICIES[kind], cells[0].text.split(maxsplit=1)[1])
    across, down = body.line(min(body.rows)), body.transposed.line(min(body.transposed.rows))
    is_turned = sum(role_of(cell) is not None for cell in down) > sum(role_of(cell) is not None for cell in across)
    kinds: dict[Cell, Cell] = {}
    for cell in down if is_turned else across:
        if cell.text == "Message":
            kinds[cell] = replace(cell, raw="Conclusion", text="Conclusion")
        elif not role_of(cell) and cell.text != "#":
            return refused([cell, *cells], f"an OpenRules column of the kind {cell.text} cannot be read")
    body = View(body.grid, {at: kinds.get(cell, cell) for at, cell in body.cells.items()})
    layout = layout_of(
        body, replace(options, rules_in="columns" if is_turned else "rows"), replace(known, has_captions=True)
    )
    return layout or refused(cells, "an OpenRules table needs captions, headings and rules, in two columns or more")


def _js_feel(view: View, options: Options) -> Iterator[tuple[View, Layout | Aside]]:
    """A sheet is one decision: its name, definitions of its own, then a table."""
    mark = next(cell for cell in view.filled if cell.text == "RuleTable")
    above, title = [cell for cell in view.filled if cell.row < mark.row], view.title_above(mark.row)
    if definitions := [cell for cell in above if cell is not title]:
        reason = "js-feel definitions, which are not read: a heading that they define is an input instead"
        yield view, Aside(tuple(definitions), reason)
    known = Layout(
        dialect="A js-feel",
        title=title.text if title else None,
        preamble=tuple(above),
        has_captions=True,
        quotes_all_text=view.grid.sheet is not None,
    )
    rules_in = "columns" if role_of(view.cells.get((mark.row + 1, mark.column))) else "rows"
    layout = layout_of(view.only(lambda row, _: row >= mark.row), replace(options, rules_in=rules_in), known)
    yield view, layout or refused([mark], "this RuleTable lacks its captions, headings or rules")
