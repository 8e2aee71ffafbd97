"""A base as a DMN 1.3 file, the version that modellers and engines all read."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kbshell import model as m
from kbshell.diagnostics import KBError, counted, xml_printable
from kbshell.dmn.decisions import Decision, Decisions, refusal
from kbshell.dmn.diagram import diagram
from kbshell.dmn.names import Names, lawful, structures
from kbshell.feel import builtins
from kbshell.feel.values import Value
from kbshell.feel.writing import Writer, literal
from kbshell.files import write_text
from kbshell.model import Kind
from kbshell.sheets.importing.report import quoted, some
from kbshell.values import BadValue

_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
}
_BUILT_IN = builtins.NAMES | {"duration", "list contains"}
_NULL = "DMN takes a missing answer for null and goes on, so it may decide a case that the base leaves unknown."


def write_dmn(model: m.Model, path: Path) -> tuple[str, ...]:
    """Returns notes on what differs. Raises `KBError` for a base that DMN cannot hold."""
    decisions, title = Decisions(model), model.title or path.stem
    if not decisions.all:
        raise KBError("this base concludes nothing, and a DMN model needs a decision")
    file = _File(model, decisions, title, set())
    # In FEEL, an input called `date` would hide the function.
    if hidden := {name for name in _BUILT_IN & file.names_taken if file.calls(name)}:
        file = _File(model, decisions, title, hidden)
    indent(file.root)
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{xml_printable(tostring(file.root, "unicode"))}\n')
    notes = [f"It has {counted(len(file.root.findall('decision')), 'decision')}.", _NULL, *decisions.notes]
    if renamed := [f"'{name}' as '{new}'" for name, new in file.renamed.items() if name in model.attribute]:
        notes.append(f"FEEL cannot take some names, so it has {some(renamed)}.")
    if file.calls("round half up"):
        notes.append("It calls round half up(), which engines have since DMN 1.4.")
    kept_back = {
        "tests": model.tests,
        "units": any(each.unit for each in model.attributes),
        "labels": any(each.labels for each in model.attributes),
        "the demand for whole numbers": any(each.kind is Kind.INTEGER for each in model.inputs.values()),
    }
    if lost := [name for name, found in kept_back.items() if found]:
        notes.append(f"Left out: {', '.join(lost)}.")
    return tuple(notes)


class _File:
    """An attribute has a `path` in FEEL, and an `owner`: the element that an expression must require to read it.

    A name with a backtick before it is the answer itself, where a decision stands in for that elsewhere.
    """

    def __init__(self, model: m.Model, decisions: Decisions, title: str, hidden: set[str]) -> None:
        self._model, self._decisions, self._attributes = model, decisions, decisions.attributes
        self._names = Names((*self._attributes, *model.function), hidden)
        self._paths: dict[str, str] = {}
        self._owners: dict[str, Element] = {}
        self._functions: dict[str, Element] = {}
        self._requires: defaultdict[Element, dict[Element, None]] = defaultdict(dict)
        self._counts = Counter[str]()
        self._types: list[Element] = []
        self._elements: list[Element] = []
        self._add_inputs()
        named = [(self._declare(each), each) for each in decisions.all]
        self._functions = {each.name: self._node("businessKnowledgeModel", each.name) for each in model.functions}
        for function in model.functions:
            self._fill_function(function)
        for (element, columns), decision in named:
            self._fill(element, decision, columns)
        namespace = f"urn:kbshell:{quote(title, safe='')}"
        self.root = Element("definitions", _NAMESPACES, id="definitions", name=title, namespace=namespace)
        self.root.extend((*self._types, *self._elements, self._diagram()))
        self.names_taken = {each.get("name", "") for each in self._elements}
        self.renamed = {name: path for name, path in self._paths.items() if name != path and name not in self._parts}

    def calls(self, function: str) -> bool:
        return any(re.search(rf"\b{function}\(", each.text or "") for each in self.root.iter("text"))

    def _child(self, parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
        self._counts[tag] += 1
        child = SubElement(parent, tag, {"id": f"{tag}_{self._counts[tag]}", **attributes})
        if text is not None:
            SubElement(child, "text").text = text
        return child

    def _node(self, tag: str, name: str, type_name: str | None = None, like: m.Attribute | None = None) -> Element:
        """An input, a decision or a knowledge model, with its variable."""
        name = self._names.take(name)
        element = self._child(Element(""), tag, name=name)
        if like:
            _word(element, like)
        self._child(element, "variable", name=name, **({"typeRef": type_name} if type_name else {}))
        self._elements.append(element)
        return element

    def _plain_node(self, tag: str, name: str) -> Element:
        element = self._node(tag, name, self._type_name(name, {"": self._attributes[name]}), self._attributes[name])
        self._paths[name], self._owners[name] = element.attrib["name"], element
        return element

    def _type_name(self, name: str, parts: Mapping[str, m.Attribute]) -> str:
        """Of one attribute, given under an empty name, or of several by their paths."""
        definition = Element("itemDefinition", name=re.sub(r"\W", "_", f"t{len(self._types) + 1}_{lawful(name)}"))
        _describe(definition, parts)
        if len(definition) == 1 and "" in parts and "isCollection" not in definition.attrib:
            return definition.findtext("typeRef", "")
        self._types.append(definition)
        return definition.attrib["name"]

    def _add_inputs(self) -> None:
        inputs, wholes = self._decisions.inputs, defaultdict[str, dict[str, m.Attribute]](dict)
        self._parts: set[str] = set()
        others = (
            name for name in self._attributes if name not in inputs and name not in self._decisions.stand_in.values()
        )
        roots = structures(inputs, others)
        for name, attribute in inputs.items():
            root, _, rest = name.partition(".")
            if root in roots:
                wholes[root][rest] = attribute
            else:
                self._plain_node("inputData", name)
        for root, parts in wholes.items():
            self._structure("inputData", root, parts)

    def _structure(self, tag: str, name: str, parts: Mapping[str, m.Attribute]) -> Element:
        element = self._node(tag, name, self._type_name(name, parts))
        for key, attribute in parts.items():
            self._paths[attribute.name], self._owners[attribute.name] = f"{element.get('name')}.{key}", element
            self._parts.add(attribute.name)
        return element

    def _declare(self, decision: Decision) -> tuple[Element, list[str]]:
        """Its element, and the names of its outputs. Each of several also gets a decision, unless it is a component."""
        table = decision.table
        if len(table.outputs) == 1:
            element = self._plain_node("decision", table.outputs[0])
            return element, [element.attrib["name"]]
        roots = structures(table.outputs, self._attributes.keys() - set(table.outputs))
        if len(roots) == 1 and all(it.count(".") == 1 and it.partition(".")[0] in roots for it in table.outputs):
            parts = {name.partition(".")[2]: self._attributes[name] for name in table.outputs}
            return self._structure("decision", roots.pop(), parts), list(parts)
        own = Names(table.outputs, ())
        parts = {own.take(name): self._attributes[name] for name in table.outputs}
        name = f"{table.name} table" if table.name in self._attributes else table.name
        element = self._node("decision", name, self._type_name(name, parts))
        for key, attribute in parts.items():
            part = self._plain_node("decision", attribute.name)
            self._requires[part][element] = None
            self._child(part, "literalExpression", f"{element.get('name')}.{key}")
        return element, list(parts)

    def _writer(self, element: Element, parameters: Mapping[str, str] | None = None) -> Writer:
        def attribute(name: str) -> str:
            if parameters is not None:
                return parameters[name]
            name = name[1:] if name not in self._attributes else self._decisions.stand_in.get(name, name)
            self._requires[element][self._owners[name]] = None
            return self._paths[name]

        def function(name: str) -> str | None:
            if (found := self._functions.get(name)) is None:
                return None
            self._requires[element][found] = None
            return found.get("name")

        return Writer(attribute, function)

    def _fill_function(self, function: m.Function) -> None:
        element, wanted = self._functions[function.name], [each.name for each in function.parameters]
        own = Names(wanted, _BUILT_IN | {each.attrib["name"] for each in self._functions.values()})
        parameters, logic = {name: own.take(name) for name in wanted}, self._child(element, "encapsulatedLogic")
        for each in function.parameters:
            self._child(logic, "formalParameter", name=parameters[each.name], typeRef=_feel_type(each.kind))
        try:
            self._child(logic, "literalExpression", self._writer(element, parameters).text(function.body))
        except BadValue as error:
            raise refusal(str(error), function.place) from None

    def _fill(self, element: Element, decision: Decision, outputs: list[str]) -> None:
        table, writer = decision.table, self._writer(element)
        try:
            if not table.inputs and len(table.rows) == len(outputs) == 1 and decision.hit_policy != "COLLECT":
                (value,) = table.rows[0].values
                self._child(element, "literalExpression", writer.text(value) if value else "null")
            else:
                self._fill_table(self._child(element, "decisionTable"), decision, outputs, writer)
        except BadValue as error:
            raise refusal(str(error), table.place) from None

    def _fill_table(self, grid: Element, decision: Decision, outputs: list[str], writer: Writer) -> None:
        table, policy = decision.table, decision.hit_policy
        is_aggregate = policy in ("SUM", "MIN", "MAX")
        grid.attrib |= {"hitPolicy": "COLLECT", "aggregation": policy} if is_aggregate else {"hitPolicy": policy}
        columns = _columns(table, writer) or [(m.Constant(True), {})]
        for heading, _ in columns:
            column = self._child(grid, "input")
            expression = self._child(column, "inputExpression", writer.text(heading))
            known = self._attributes.get(heading.attribute.removeprefix("`")) if isinstance(heading, m.Ref) else None
            if isinstance(heading, m.Holds) or (known and known.kind is not Kind.MANY):
                expression.set("typeRef", _feel_type(known.kind if known else Kind.BOOLEAN))
        for at, (name, attribute) in enumerate(zip(outputs, table.outputs, strict=True)):
            column = self._child(grid, "output", name=name, typeRef=_feel_type(self._attributes[attribute].kind))
            if any(decision.defaults):
                self._child(column, "defaultOutputEntry", writer.text(it) if (it := decision.defaults[at]) else "null")
        if has_reasons := any(row.because for row in table.rows):
            SubElement(grid, "annotation", name="because")
        for at, row in enumerate(table.rows):
            rule = self._child(grid, "rule")
            for _, cells in columns:
                self._child(rule, "inputEntry", cells.get(at, "-"))
            for value in row.values:
                self._child(rule, "outputEntry", writer.text(value) if value else "null")
            if has_reasons:
                SubElement(SubElement(rule, "annotationEntry"), "text").text = row.because

    def _diagram(self) -> Element:
        """Also puts each element's requirements after its variable or its logic, where the schema wants them."""
        links: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for element in self._elements:
            at = len(element) - (element.tag == "decision")
            for other in sorted(self._requires[element], key=lambda each: each.tag != "businessKnowledgeModel"):
                sort = {"inputData": "Input", "decision": "Decision"}.get(other.tag, "Knowledge")
                link = self._child(Element(""), f"{'knowledge' if sort == 'Knowledge' else 'information'}Requirement")
                SubElement(link, f"required{sort}", href=f"#{other.get('id')}")
                element.insert(at, link)
                links[element.attrib["id"]][link.attrib["id"]] = other.attrib["id"]
        try:
            order = TopologicalSorter({each: self._requires[each] for each in self._elements}).static_order()
            return diagram([each.attrib["id"] for each in order], links)
        except CycleError as error:
            names = quoted(each.get("name") for each in error.args[1][1:])
            raise KBError(f"DMN has no cycles, but these depend on each other: {names}") from None


def _columns(table: m.Table, writer: Writer) -> list[tuple[m.Expression, dict[int, str]]]:
    """Each heading with its cells by row. A test that is not about its heading gets a column of its own."""
    columns = [(heading, dict[int, str]()) for heading in table.inputs]
    others: defaultdict[m.Expression, dict[int, str]] = defaultdict(dict)
    for at, row in enumerate(table.rows):
        for (heading, cells), test in zip(columns, row.tests, strict=True):
            if test and (text := writer.test(test, heading)):
                cells[at] = text
            elif test:
                others[m.Holds(test)][at] = "true"
    return [*(each for each in columns if each[1] or not others), *others.items()]


def _feel_type(kind: Kind) -> str:
    return Value.of(m.Attribute("", Kind.TEXT if kind is Kind.MANY else kind)).type


def _word(element: Element, attribute: m.Attribute) -> None:
    if attribute.help:
        SubElement(element, "description").text = attribute.help
    if attribute.ask:
        element.set("label", "".join(it if isinstance(it, str) else it.attribute for it in attribute.ask.parts))


def _describe(definition: Element, parts: Mapping[str, m.Attribute]) -> None:
    if (attribute := parts.get("")) is None:
        groups: defaultdict[str, dict[str, m.Attribute]] = defaultdict(dict)
        for path, each in parts.items():
            groups[path.partition(".")[0]][path.partition(".")[2]] = each
        for name, group in groups.items():
            component = SubElement(definition, "itemComponent", name=name)
            if "" in group:
                _word(component, group[""])
            _describe(component, group)
        return
    SubElement(definition, "typeRef").text = _feel_type(attribute.kind)
    if attribute.kind is Kind.MANY:
        definition.set("isCollection", "true")
    ends = [(sign, literal(end)) for sign, end in ((">=", attribute.low), ("<=", attribute.high)) if end is not None]
    bounds = f"[{ends[0][1]}..{ends[1][1]}]" if ends[1:] else "".join(map(" ".join, ends))
    if allowed := ", ".join(map(literal, attribute.values)) or bounds:
        SubElement(SubElement(definition, "allowedValues"), "text").text = allowed
