"""A DMN model as a base: its inputs, and then each decision after those that it requires."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree.ElementTree import Element

from kbshell import model as m
from kbshell.diagnostics import counted
from kbshell.dmn.document import Document, Refused, logic_in, name_of, type_of, wording_of
from kbshell.dmn.draft import NEEDS_LISTS, Draft
from kbshell.dmn.items import ANY, Item
from kbshell.dmn.logic import Function, decide, goals_in
from kbshell.dmn.scope import Bound, Listed, Scope, Undeclared, Unusable
from kbshell.sheets.cells import refusal
from kbshell.sheets.importing.checking import checked
from kbshell.sheets.importing.report import Report, quoted
from kbshell.values import BadValue
from kbshell.values.names import tidy

_NULL = (
    "Differs: DMN takes a missing input for null, so rules that test it do not match and later rules or a default "
    "decide. Here those rules wait, and the decision is unknown. It is unknown, too, wherever DMN gives null."
)


def read_dmn(path: Path, report: Report) -> tuple[m.Model, str]:
    """The model and its text. Raises `KBError` with each construct that a base cannot hold, and its place."""
    reader = _Reader(Document(path, report))
    try:
        model = reader.model()
    except RecursionError:
        raise refusal(path, "its types, contexts and calls lie too deep within each other") from None
    return checked(model, path, reader.draft.origins)


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document, self._report, self.draft = document, document.report, Draft(document)
        root = document.root
        self._decisions = root.findall("decision")
        self._by_id = {each.get("id"): each for each in root}
        self._shared: dict[str, Bound] = {}
        self._lists: list[str] = []
        self._results: dict[Element, Bound] = {}
        self._known_as: defaultdict[str, list[tuple[Element, str | None]]] = defaultdict(list)
        self._requires = {each: list(self._required(each)) for each in self._decisions}
        self._has_free_names = document.is_camunda or root.find("inputData") is None

    def model(self) -> m.Model:
        document, report, root = self._document, self._report, self._document.root
        for each in root.findall("import"):
            message = "a base is made from one file, so copy into this model what it takes from that one"
            report.error(message, document.place(f"import '{each.get('name') or each.get('namespace')}'"))
        if not self._decisions:
            raise refusal(document.path, "this model has no decisions")
        report.stop_if_errors()
        self.draft.reserved.update(map(name_of, self._decisions))
        for each in root.findall("inputData"):
            self._shared[name_of(each)] = self._guarded(each, "input", self._input)
        models = root.findall("businessKnowledgeModel")
        for each in models:
            self._shared[name_of(each)] = self._guarded(each, "knowledge model", self._function)
        for each in self._in_order():
            self._results[each] = self._guarded(each, "decision", self._decision)
            self._name(each)
        report.stop_if_errors()
        for function in (self._shared[name_of(each)] for each in models):
            if isinstance(function, Function) and not function.is_used and not function.define_unused():
                report.skipped(f"the knowledge model '{function.name}', which nothing calls.")
        for name in (name for name in self._lists if name not in self.draft.inputs):
            report.skipped(f"the input '{name}', which is a list that nothing reads.")
        if services := [name_of(each) for each in root.findall("decisionService")]:
            report.skipped(f"the decision services {quoted(services)}; each decision in them can be asked for.")
        model = self.draft.model(tidy(root.get("name", "")) or None, self._goals())
        counts = (len(self._decisions), "decision"), (len(model.tables), "table"), (len(model.inputs), "input")
        report.understood.insert(0, f"A DMN model: {', '.join(counted(*each) for each in counts)}.")
        report.remarks.append(_NULL)
        return model

    def _goals(self) -> list[str]:
        required = {each for others in self._requires.values() for each in others}
        last = {name_of(each): self._results[each] for each in self._decisions if each not in required}
        return [name for name in dict.fromkeys(goals_in(last)) if name not in self.draft.inputs]

    def _required(self, decision: Element) -> Iterator[Element]:
        for link in decision.iterfind("informationRequirement/requiredDecision"):
            found = self._by_id.get(target := link.get("href", "").rpartition("#")[2])
            if found is None or found.tag != "decision":
                message = f"it requires the decision '{target}', which is not in this file"
                self._report.error(message, self._document.place(f"decision '{name_of(decision)}'"))
            else:
                yield found

    def _in_order(self) -> list[Element]:
        try:
            return list(TopologicalSorter(self._requires).static_order())
        except CycleError as error:
            names = quoted(map(name_of, error.args[1][1:]))
            raise refusal(self._document.path, f"these decisions require each other: {names}") from None

    def _guarded(self, element: Element, sort: str, read: Callable[[Element, str], Bound]) -> Bound:
        where = f"{sort} '{name_of(element)}'"
        try:
            with self._document.at(where):
                if not name_of(element):
                    raise BadValue("this has no name")
                return read(element, where)
        except Refused:
            return Unusable()

    def _input(self, element: Element, where: str) -> Bound:
        def thing(name: str, item: Item) -> tuple[str, Bound]:
            if not (item.kind or item.parts):
                raise BadValue(f"the things of the input '{name}' need a type")
            own = self.draft.listing(name, where, is_input=True)
            return own, asked(own if item.parts else f"{own}.value", replace(item, is_list=False), "", "")

        def asked(name: str, item: Item, label: str, help: str) -> Bound:
            if item.is_list and not (item.listed and item.kind is m.Kind.TEXT):
                self._lists.append(name)
                return Listed(f"this use of the input '{name}' {NEEDS_LISTS}", thing=cache(partial(thing, name, item)))
            if item.parts:
                return {key: asked(f"{name}.{key}", part, *item.wording[key]) for key, part in item.parts.items()}
            return self.draft.ask(name, item, where, label, help) if item.kind else Undeclared(name)

        return asked(name_of(element), self.draft.items.named(type_of(element)), *wording_of(element))

    def _function(self, element: Element, where: str) -> Bound:
        def lookup(name: str) -> Bound | None:
            found = self._shared.get(name)
            return found if isinstance(found, Function) or found == Unusable() else None

        if (definition := element.find("encapsulatedLogic")) is None:
            return Unusable(f"the knowledge model '{name_of(element)}' has no logic")
        return Function(name_of(element), definition, Scope(self.draft, lookup, None, where))

    def _decision(self, element: Element, where: str) -> Bound:
        if (logic := logic_in(element)) is None:
            self._report.assumed(f"the decision '{name_of(element)}' has no logic, so it is asked for.")
            return self._input(element, where)
        name, item = name_of(element), self.draft.items.named(type_of(element))
        scope = Scope(self.draft, partial(self._seen_from, element), name, where)
        return decide(logic, name, ANY if self._document.is_camunda and item.kind is m.Kind.DATE else item, scope)

    def _name(self, decision: Element) -> None:
        """Camunda 8 knows a decision by its id, and Camunda 7 by the names of its outputs."""
        names: dict[str, str | None] = dict.fromkeys((name_of(decision), tidy(decision.get("name", ""))))
        if self._document.is_camunda:
            outputs = [tidy(each.get("name", "")) for each in decision.iterfind("decisionTable/output")]
            names |= {decision.get("id", ""): None} | {each: each if outputs[1:] else None for each in outputs}
        for name, part in names.items():
            self._known_as[name].append((decision, part))

    def _seen_from(self, decision: Element, name: str) -> Bound | None:
        candidates = self._known_as.get(name, [])
        level, seen = self._requires[decision], set()
        while candidates and level:
            if found := [(each, part) for each, part in candidates if each in level]:
                part, result = found[0][1], self._results[found[0][0]]
                if found[1:]:
                    return Unusable(f"'{name}' could be any of {quoted(name_of(each) for each, _ in found)}")
                return result[part] if part and isinstance(result, Mapping) else result
            seen.update(level)
            below = (other for each in level for other in self._requires[each] if other not in seen)
            level = list(dict.fromkeys(below)) if self._document.is_camunda else []
        if name in self._shared:
            return self._shared[name]
        if name in self.draft.reserved and name not in self.draft.inputs and not self._document.is_camunda:
            return Unusable(f"'{name}' is not among what this decision requires")
        return Undeclared(name) if self._has_free_names and name else None
