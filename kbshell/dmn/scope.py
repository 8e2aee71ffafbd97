"""The names that an expression can see, and its translation among them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from kbshell import model as m
from kbshell.dmn import nulls
from kbshell.dmn.document import Refused
from kbshell.dmn.draft import Draft
from kbshell.dmn.items import Item
from kbshell.feel.conditions import negation
from kbshell.feel.translation import Translation
from kbshell.feel.trees import Name, Node, Operation, Term
from kbshell.feel.values import DATE, TEXT, Value
from kbshell.model import Kind
from kbshell.values import BadValue


class Knowledge(ABC):
    """A function of the model's own."""

    @abstractmethod
    def call(self, arguments: Sequence[Node], caller: Scope) -> Bound: ...


@dataclass(frozen=True)
class Unusable:
    """Any use is refused for this reason, or without one if the report already has it."""

    reason: str = ""


@dataclass(frozen=True)
class Listed(Unusable):
    """A list. A decision's has `goals`. An input's can be gone over: `thing` declares it, and gives its item."""

    goals: tuple[str, ...] = ()
    thing: Callable[[], tuple[str, Bound]] | None = None


@dataclass(frozen=True)
class Undeclared:
    """An input that only its use can give a type or components."""

    name: str


Bound = Value | Mapping[str, "Bound"] | Knowledge | Unusable | Undeclared
Lookup = Callable[[str], Bound | None]

_CLOCKS = {"today()": Kind.DATE, "now()": Kind.DATETIME}


class Scope(Translation):
    """`owner` is the decision that is being read, and `where` the place in it. A function's body has no owner."""

    def __init__(self, draft: Draft, lookup: Lookup, owner: str | None, where: str) -> None:
        self.draft, self.lookup, self.owner, self.where = draft, lookup, owner, where

    def within(self, names: Mapping[str, Bound], where: str = "") -> Scope:
        def lookup(name: str) -> Bound | None:
            return names[name] if name in names else self.lookup(name)

        return Scope(self.draft, lookup, self.owner, f"{self.where}, {where}" if where else self.where)

    def bound(self, node: Node, like: Value | None = None) -> Bound:
        """As `value`, but it may be a structure or a function."""
        found = self._path(node)
        if isinstance(found, Unusable):
            raise BadValue(found.reason) if found.reason else Refused
        if isinstance(found, Undeclared):
            return self._input(found.name, like)
        if found is not None:
            return found
        match node:
            case Name(name) if name != "?":
                raise BadValue(f"'{name}' is nothing that can be seen from here")
            case Operation(name, arguments) if name.endswith("()"):
                if isinstance(function := self.lookup(name[:-2]), Knowledge):
                    return function.call(arguments, self)
                if function == Unusable():
                    raise Refused
                # A sheet may use these spellings, but to DMN they are unknown functions.
                if name == "round()" or not name.islower():
                    raise BadValue(f"this calls {name}, which is neither FEEL's nor this model's")
                if name in _CLOCKS and not arguments and self.owner:
                    return self._clock(name)
            case Operation(".", (Operation(name) as whole, Term(part))) if name.endswith("()") or name == ".":
                return self.within({"": self.bound(whole, DATE)}).bound(Operation(".", (Name(""), Term(part, True))))
        value = super().value(node, like)
        return replace(value, expression=nulls.kept_open(value.expression, self.draft)) if self.owner else value

    def _path(self, node: Node) -> Bound | None:
        match node:
            case Name(name) if name != "?":
                found = self.lookup(name)
                whole, dot, part = name.rpartition(".")
                # A parameter somewhere may be called `Person.Age`, which hides the dot from the parser.
                if dot and (found is None or isinstance(found, Undeclared)) and self.lookup(name.partition(".")[0]):
                    return self._path(Operation(".", (Name(whole), Term(part))))
                return found
            case Operation(".", (outer, Term(part))):
                if isinstance(found := self._path(outer), Mapping):
                    return found.get(part, Unusable(f"there is no component '{part}'"))
                if isinstance(found, Undeclared) and found.name not in self.draft.inputs:
                    return Undeclared(f"{found.name}.{part}")
                return found if isinstance(found, Unusable) else None
        return None

    def _input(self, name: str, like: Value | None) -> Value:
        if name not in self.draft.inputs:
            if like and like.kind is Kind.MANY:
                raise BadValue(f"'{name}' would be a list, which a base cannot hold")
            value = self.declare(name, Item.of(like or TEXT))
            self.draft.document.report.assumed(f"'{name}' is an input with no type, and is used as a {value.type}.")
        return self.draft.inputs[name]

    def declare(self, name: str, item: Item, label: str | None = None) -> Value:
        """An input that is met for the first time."""
        draft = self.draft
        if name in draft.structures:
            raise BadValue(f"'{name}' is used both as a whole and by its components")
        draft.structures.update(name[: dot.start()] for dot in re.finditer(r"\.", name))
        draft.inputs[name] = draft.ask(draft.fresh(name), item, self.where, label)
        return draft.inputs[name]

    def undeclared(self, node: Node) -> str | None:
        found = self._path(node)
        return found.name if isinstance(found, Undeclared) and found.name not in self.draft.inputs else None

    def _clock(self, call: str) -> Value:
        if call not in self.draft.inputs:
            name = self.draft.fresh(call[:-2])
            self.draft.inputs[call] = self.draft.ask(name, Item(_CLOCKS[call]), self.where)
            self.draft.document.report.assumed(f"a base has no clock, so {call} is the input '{name}'.")
        return self.draft.inputs[call]

    def value(self, node: Node, like: Value | None = None) -> Value:
        if not isinstance(found := self.bound(node, like), Value):
            whole = "function" if isinstance(found, Knowledge) else "whole structure"
            raise BadValue(f"a base cannot hold a {whole} as a value")
        return found

    def named(self, name: str, like: Value | None) -> Value:
        return self.value(Name(name), like)

    def is_untyped(self, node: Node) -> bool:
        return self.undeclared(node) is not None

    def choice(self, node: Node) -> m.Condition:
        condition = self.condition(node)
        return nulls.is_true(condition, self.draft) if self.owner else condition

    def known(self, node: Node) -> m.Condition:
        if not self.owner:
            raise BadValue("a function cannot compare its parameter with null")
        known = super().known(node)
        assert isinstance(known, m.IsKnown)
        return negation(nulls.is_null(known.attribute, self.draft))
