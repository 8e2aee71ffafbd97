"""Boxed expressions as rules, tables and functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

from kbshell import model as m
from kbshell.dmn import nulls
from kbshell.dmn.document import Refused, logic_in, name_of, text_of, type_of
from kbshell.dmn.draft import NEEDS_LISTS, Draft
from kbshell.dmn.items import ANY, Item
from kbshell.dmn.scope import Bound, Knowledge, Listed, Scope, Unusable
from kbshell.dmn.tables import read_table
from kbshell.feel.translation import in_order
from kbshell.feel.trees import NULL, Name, Node, Operation, Term
from kbshell.feel.values import Value
from kbshell.model import Kind
from kbshell.sheets.cells import refusal
from kbshell.values import BadValue
from kbshell.values.names import tidy

_MOST_NESTED_CALLS, _MOST_WRITTEN_OUT = 12, 2000
_FOR = re.compile(r"for\s+(\w+)\s+in\s+(\w[\w .]{0,200}?)\s+return\b(.+)", re.DOTALL)
_NULL_ROW = m.TableRow((), (None,), "In DMN this is null.")


def decide(logic: Element | None, name: str, item: Item, scope: Scope) -> Bound:
    """Concludes the attribute of that name, or one for each component. Raises `Refused`."""
    with scope.draft.document.at(scope.where):
        if logic is None:
            raise BadValue("this has no expression")
        if logic.tag == "functionDefinition":
            return Function(name, logic, scope)
        if item == ANY and logic.tag != "decisionTable":
            item = scope.draft.items.named(logic.get("typeRef"))
        if logic.tag == "decisionTable":
            return read_table(logic, name, item, scope)
        if logic.tag == "context":
            return _context(logic, name, item, scope)
        if logic.tag == "literalExpression" and (loop := _FOR.fullmatch(text_of(logic))):
            return _for_each(logic, loop, name, item, scope)
        boxes: dict[str, Bound] = {}
        tree = _tree(logic, name, scope, boxes)
        return _formula(tree, name, item, scope.within(boxes))


def _for_each(logic: Element, loop: re.Match[str], name: str, item: Item, scope: Scope) -> Bound:
    """`for x in LIST return ...` over an input gives each of its things an attribute."""
    listed = scope.lookup(tidy(loop[2]))
    if not (isinstance(listed, Listed) and listed.thing and scope.owner == name):
        raise BadValue(f"a 'for' that is not a whole decision, or not over an input, {NEEDS_LISTS}")
    if (item.kind or item.parts) and not item.is_list:
        raise BadValue("this gives a list, which is not of its type")
    own, thing = listed.thing()
    body = Element(logic.tag, {key: value for key, value in logic.items() if key != "typeRef"})
    SubElement(body, "text").text = loop[3]
    target = scope.draft.fresh(f"{own}.{name}")
    found = decide(body, target, replace(item, is_list=False), scope.within({loop[1]: thing}))
    scope.draft.document.report.found(f"'{name}' is worked out for each of '{tidy(loop[2])}', as '{target}'.")
    return Listed(f"this use of '{name}' {NEEDS_LISTS}", tuple(goals_in({name: found})))


def _context(logic: Element, name: str, item: Item, scope: Scope) -> Bound:
    entries = logic.findall("contextEntry")
    result = entries.pop() if entries and entries[-1].find("variable") is None else None
    found: dict[str, Bound] = {}
    for entry in entries:
        if (key := name_of(entry)) in found or entry.find("variable") is None:
            raise BadValue("each entry of a context but the last needs a name of its own")
        inner = scope.within(found, f"entry '{key}'")
        try:
            with scope.draft.document.at(inner.where):
                own = scope.draft.items.named(type_of(entry))
            if result is None:
                found[key] = decide(logic_in(entry), f"{name}.{key}", item.parts.get(key, own), inner)
            else:
                found[key] = decide(logic_in(entry), _working_name(key, name, scope.draft), own, inner)
        except Refused:
            found[key] = Unusable()
    if result is not None:
        return decide(logic_in(result), name, item, scope.within(found))
    _check_structure(found, item, scope)
    return found


def _working_name(key: str, owner: str, draft: Draft) -> str:
    """An entry keeps its name where no other call, decision or undeclared input can want it."""
    is_shared = draft.calls or draft.document.is_camunda or key in draft.reserved or key in draft.attributes
    return draft.fresh(f"{key} of {owner}" if is_shared else key)


def _check_structure(found: Mapping[str, Bound], item: Item, scope: Scope) -> None:
    if item.is_list:
        raise BadValue(f"its type {NEEDS_LISTS}")
    if not found or (item.kind and not scope.draft.document.is_camunda) or item.parts.keys() - found.keys():
        raise BadValue("this structure is empty, or is not of its declared type")


def _tree(logic: Element | None, name: str, scope: Scope, boxes: dict[str, Bound]) -> Node:
    """The expression as FEEL. A table or a context within it is decided first, and joins the `boxes`."""
    if logic is None:
        return NULL
    if logic.tag == "literalExpression":
        return scope.draft.document.tree(logic) or NULL
    if logic.tag == "conditional":
        parts = ("if", "then", "else")
        return Operation("if", tuple(_tree(logic_in(logic.find(it)), f"{it} of {name}", scope, boxes) for it in parts))
    if logic.tag == "invocation":
        arguments = []
        for binding in logic.findall("binding"):
            key = "".join(map(name_of, binding.findall("parameter")))
            argument = _tree(logic_in(binding), f"{key} of {name}", scope, boxes)
            arguments.append(Operation(":", (Term(key, quoted=True), argument)))
        return Operation(f"{tidy(text_of(logic_in(logic)))}()", tuple(arguments))
    if logic.tag not in ("decisionTable", "context", "functionDefinition"):
        raise BadValue(f"a boxed '{logic.tag}' {NEEDS_LISTS}")
    if not scope.owner:
        raise BadValue("a function cannot hold a table or a context")
    name = scope.draft.fresh(name)
    boxes[f"`{name}"] = decide(logic, name, ANY, scope)
    return Name(f"`{name}")


def _formula(tree: Node, name: str, item: Item, scope: Scope) -> Bound:
    draft = scope.draft
    if isinstance(tree, Operation) and isinstance(function := scope.lookup(tree.name[:-2]), Function):
        return function.call(tree.operands, scope, name, item)
    if not _may_be_null(tree):
        return _stored(scope.bound(tree, item.like), name, item, scope)
    cases = list(_cases(tree, [], item, scope))
    result = draft.concluded(name, item, [value for _, value in cases], scope.where)
    draft.gapped.add(name)
    for later, (when, value) in zip(reversed(range(len(cases))), cases, strict=True):
        draft.assign(name, value.expression, m.all_of(when), scope.where, priority=later)
    if not cases:
        draft.add(m.Table(name, outputs=(name,), rows=(_NULL_ROW,)), scope.where)
    return result


def _is_null(tree: Node) -> bool:
    is_arithmetic = isinstance(tree, Operation) and tree.name in ("+", "-", "*", "/", "^", "negative")
    return tree == NULL or (is_arithmetic and any(map(_is_null, tree.operands)))  # type: ignore[union-attr]


def _may_be_null(tree: Node) -> bool:
    return _is_null(tree) or (
        isinstance(tree, Operation) and tree.name == "if" and any(map(_may_be_null, tree.operands[1:]))
    )


def _cases(tree: Node, when: list[m.Condition], item: Item, scope: Scope) -> Iterator[tuple[list[m.Condition], Value]]:
    """Each branch of an `if` that is not null, with what leads to it once the earlier ones are ruled out."""
    if not _may_be_null(tree):
        yield when, scope.value(tree, item.like)
    elif isinstance(tree, Operation) and tree.name == "if":
        test, then, otherwise = tree.operands
        condition = scope.choice(test)
        yield from _cases(then, [*when, condition], item, scope)
        yield from _cases(otherwise, [*when, m.Not(condition)] if _may_be_null(then) else when, item, scope)


def _stored(found: Bound, name: str, item: Item, scope: Scope) -> Bound:
    draft = scope.draft
    if isinstance(found, Mapping):
        _check_structure(found, item, scope)
        return {key: _stored(part, f"{name}.{key}", item.parts.get(key, ANY), scope) for key, part in found.items()}
    if isinstance(found, Unusable) and found.reason:
        raise BadValue(found.reason)
    if not isinstance(found, Value):
        return found
    if found.kind is Kind.MANY or item.is_list:
        raise BadValue(f"this {NEEDS_LISTS}")
    result = draft.concluded(name, item, [found], scope.where)
    draft.assign(name, found.expression, None, scope.where)
    return result


class Function(Knowledge):
    """One that is a formula becomes a `function`. Any other is written out again for each call."""

    def __init__(self, name: str, definition: Element, home: Scope) -> None:
        if (kind := definition.get("kind", "FEEL")) not in ("FEEL", "F"):
            raise BadValue(f"this is an external function in {kind}, which a base cannot call")
        self.name, self._body, self._home = name, logic_in(definition), home
        named = home.draft.items.named
        self._parameters = {name_of(each): named(type_of(each)) for each in definition.findall("formalParameter")}
        self._defined: dict[tuple[tuple[str, str], ...], Value | None] = {}
        self.is_used = False

    def call(self, arguments: Sequence[Node], caller: Scope, name: str | None = None, item: Item = ANY) -> Bound:
        """The result is concluded under `name`, if there is one."""
        draft, self.is_used = caller.draft, True
        if len(arguments) != len(self._parameters):
            raise BadValue(f"a base cannot call {self.name}() but with each of: {', '.join(self._parameters)}")
        pairs = zip(self._parameters.items(), in_order(arguments, list(self._parameters), self.name), strict=True)
        given = {key: self._argument(key, caller.bound(node, it.like), it, caller) for (key, it), node in pairs}
        if self in draft.calls or len(draft.calls) == _MOST_NESTED_CALLS:
            raise BadValue(f"{self.name}() calls itself, or lies over {_MOST_NESTED_CALLS} calls deep")
        draft.calls.append(self)
        try:
            if (value := self._as_function(given, caller)) is not None:
                return _stored(value, name, item, caller) if name else value
            if not caller.owner:
                raise BadValue(f"{self.name}() is no formula")
            if next(draft.written_out) == _MOST_WRITTEN_OUT:
                limit = f"the limit of {_MOST_WRITTEN_OUT:,} calls of knowledge models that are tables or contexts"
                raise refusal(draft.document.path, f"this model is past {limit}")
            name = name or draft.fresh(f"{self.name} in {caller.owner}")
            held = {key: self._held(each, f"{key} of {name}", caller) for key, each in given.items()}
            where = f"{self._home.where}, called by '{caller.owner}'"
            return decide(self._body, name, item, Scope(draft, self._home.within(held).lookup, caller.owner, where))
        finally:
            draft.calls.pop()

    def _argument(self, key: str, found: Bound, item: Item, caller: Scope) -> Bound:
        """One that its parameter may not allow is first concluded, so that it then has no value."""
        if isinstance(found, Mapping):
            _check_structure(found, item, caller)
            parts = {part: item.parts.get(part, ANY) for part in item.parts or found}
            return {part: self._argument(f"{key}.{part}", found[part], it, caller) for part, it in parts.items()}
        if not isinstance(found, Value):
            return found
        if item.parts or item.is_list != (found.kind is Kind.MANY):
            if item != ANY:
                raise BadValue(f"'{key}' of {self.name}() is given a {found.type}, which is not of its type")
        elif item.like and not item.is_list and item.like.type != found.type:
            raise BadValue(f"'{key}' of {self.name}() is given a {found.type}, where a {item.like.type} is wanted")
        held, draft = found.expression, caller.draft
        if not item.is_constrained or (
            caller.owner and isinstance(held, m.Ref) and item.admits(draft.attributes[held.attribute])
        ):
            return found
        if not caller.owner:
            raise BadValue("a function cannot check its arguments")
        if item.beyond or item.is_list:
            return _stored(found, draft.fresh(f"{key} of {self.name}"), item, caller)
        name = draft.fresh(f"{key} of {self.name}")
        checked = draft.concluded(name, item, [found], caller.where)
        draft.assign(name, held, item.test(held), caller.where)
        draft.gapped.add(name)
        return checked

    def _held(self, found: Bound, name: str, caller: Scope) -> Bound:
        if isinstance(found, Mapping):
            return {key: self._held(part, f"{name}.{key}", caller) for key, part in found.items()}
        is_computed = isinstance(found, Value) and not isinstance(found.expression, m.Ref)
        return _stored(found, caller.draft.fresh(name), ANY, caller) if is_computed else found

    def define_unused(self) -> bool:
        """Whether it could become a function, from the types of its parameters alone."""
        given = {key: item.like for key, item in self._parameters.items() if item.like and not item.is_list}
        return len(given) == len(self._parameters) and self._as_function(given, self._home) is not None

    def _as_function(self, given: Mapping[str, Bound], caller: Scope) -> Value | None:
        arguments = dict(leaves(given))
        signature = tuple((key, each.type) for key, each in arguments.items())
        if signature not in self._defined:
            self._defined[signature] = None
            with suppress(BadValue):
                self._defined[signature] = self._define(given)
        if (result := self._defined[signature]) is None:
            return None
        assert isinstance(result.expression, m.Call)
        passed = []
        for parameter in caller.draft.functions[result.expression.function].parameters:
            argument = arguments[parameter.name].expression
            if caller.owner and isinstance(argument, m.Ref) and parameter.kind is Kind.BOOLEAN:
                argument = m.as_value(
                    m.as_condition(nulls.kept_open(m.Holds(m.Flag(argument.attribute)), caller.draft))
                )
            passed.append(argument)
        return replace(result, expression=m.Call(result.expression.function, tuple(passed)))

    def _define(self, given: Mapping[str, Bound]) -> Value | None:
        draft = self._home.draft

        def lookup(name: str) -> Bound | None:
            found = _as_parameter(name, given[name]) if name in given else self._home.lookup(name)
            is_fixed = name in given or found is None or (isinstance(found, Knowledge) or found == Unusable())
            return found if is_fixed else Unusable("a function reads only its parameters")

        if self._body is None:
            return None
        scope, item = Scope(draft, lookup, None, self._home.where), draft.items.named(self._body.get("typeRef"))
        body = scope.value(_tree(self._body, self.name, scope, {}), item.like)
        read = {part.attribute for part in m.walk(body.expression) if isinstance(part, m.Ref | m.Flag)}
        parameters = [m.Column(key, each.kind) for key, each in leaves(given) if key in read or key in given]
        is_plain = item == ANY or (not item.is_constrained and item.like and item.like.type == body.type)
        if not parameters or not is_plain or item.is_list or any(each.kind is Kind.MANY for each in parameters):
            return None
        name = draft.define(m.Function(self.name, tuple(parameters), body.expression), self._home.where)
        return replace(body, expression=m.Call(name, ()))


def _as_parameter(name: str, found: Bound) -> Bound:
    if isinstance(found, Mapping):
        return {key: _as_parameter(f"{name}.{key}", part) for key, part in found.items()}
    return replace(found, expression=m.Ref(name)) if isinstance(found, Value) else Unusable("this is no plain value")


def goals_in(structure: Mapping[str, Bound]) -> Iterator[str]:
    """The attributes and lists that hold it."""
    for part in structure.values():
        if isinstance(part, Mapping | Listed):
            yield from part.goals if isinstance(part, Listed) else goals_in(part)
        elif isinstance(part, Value) and isinstance(part.expression, m.Ref):
            yield part.expression.attribute


def leaves(structure: Mapping[str, Bound], prefix: str = "") -> Iterator[tuple[str, Value]]:
    """Each plain value in it, by its dotted name."""
    for key, part in structure.items():
        if isinstance(part, Mapping):
            yield from leaves(part, f"{prefix}{key}.")
        elif isinstance(part, Value):
            yield prefix + key, part
