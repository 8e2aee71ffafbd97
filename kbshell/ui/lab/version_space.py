"""Candidate elimination on examples that are typed one at a time."""

from collections.abc import Callable
from shutil import get_terminal_size

import numpy as np

from kbshell import model as m
from kbshell.authoring.graphs.graph import Graph, Role
from kbshell.diagnostics import KBError, abridged
from kbshell.learners.dataset import Dataset, Feature
from kbshell.learners.version_space import HYPOTHESES_SHOWN
from kbshell.learners.version_space.boundaries import General, Hypothesis, Space, Specific
from kbshell.learners.version_space.lattice import Lattice, between
from kbshell.ui.lab.hasse import diagram
from kbshell.ui.output import say
from kbshell.values import read_boolean, read_value

TOYS = """
attribute size: small | large
attribute colour: red | blue | green
attribute shape: ball | brick | cube
"""
_MOST_DRAWN = 64
_SIGNS = {"+": True, "-": False}

Example = tuple[tuple[int, ...], bool]


class Elimination:
    """The places of a hypothesis are the inputs of a base. `show` is given the picture after each change."""

    def __init__(self, model: m.Model, show: Callable[[Graph], None]) -> None:
        self.model, self.show = model, show
        self.attributes = [model.attribute[name] for name in model.inputs if name in model.attribute]
        others = [it.name for it in self.attributes if it.kind not in (m.Kind.CHOICE, m.Kind.BOOLEAN)]
        if others or not self.attributes:
            found = f"{others[0]} is neither" if others else "the base has none"
            raise KBError(f"the places of a hypothesis are inputs with listed values, or booleans, and {found}")
        self.examples: list[Example] = []
        self.specific: list[Hypothesis] = []
        self.general: list[Hypothesis] = [(None,) * len(self.attributes)]

    @property
    def guide(self) -> str:
        sample = " ".join(_values(attribute)[0] for attribute in self.attributes)
        return "\n".join(
            [
                *(f"{attribute.name}: {', '.join(_values(attribute))}" for attribute in self.attributes),
                f"Type an example and then + or -, as in: {sample} +",
                "Without a sign, it is judged. Put commas between values that hold spaces. Also: undo, help, quit.",
            ]
        )

    def obey(self, line: str) -> None:
        words = line.split(",") if "," in line else line.split()
        if line[-1] in _SIGNS and len(words) == len(self.attributes) and words[-1][:-1].endswith(" "):
            words[-1:] = words[-1][:-1], line[-1]
        if line == "undo":
            self._learn(self.examples[:-1])
        elif len(words) == len(self.attributes) and words[-1] not in _SIGNS:
            say(self._verdict(self._codes(words)))
        elif len(words) != len(self.attributes) + 1:
            raise KBError(f"give the {', '.join(attribute.name for attribute in self.attributes)}, and then + or -")
        elif (sign := _SIGNS.get(words[-1].strip(), read_boolean(words[-1].strip()))) is None:
            raise KBError(f"end an example with + or -, not with '{words[-1].strip()}'")
        else:
            self._learn([*self.examples, (self._codes(words[:-1]), sign)])

    def _codes(self, words: list[str]) -> tuple[int, ...]:
        codes = []
        for attribute, word in zip(self.attributes, words, strict=True):
            if (value := read_value(attribute, word.strip())) is None:
                raise KBError(f"{attribute.name} needs a value: {', '.join(_values(attribute))}")
            codes.append(int(not value) if isinstance(value, bool) else attribute.values.index(str(value)))
        return tuple(codes)

    def _verdict(self, codes: tuple[int, ...]) -> str:
        def covers(hypothesis: Hypothesis) -> bool:
            return all(allowed is None or code in allowed for allowed, code in zip(hypothesis, codes, strict=True))

        if not self.general:
            return "No hypothesis is left to judge it."
        if self.specific and all(map(covers, self.specific)):
            return "Yes: S covers it, and so does every hypothesis that is left."
        if not any(map(covers, self.general)):
            return "No: nothing in G covers it."
        return "Undecided: the hypotheses disagree, so its sign would teach something."

    def _learn(self, examples: list[Example]) -> None:
        space = Space(self._dataset(examples), 0)
        specific, general = Specific(space), General(space)
        for row in range(len(examples)):
            specific.see(row)
            general.see(row)
        self.examples, self.specific, self.general = examples, specific.hypotheses, general.hypotheses
        lattice = between(space, self.specific, _MOST_DRAWN)
        self.show(self._graph(space, lattice))
        if not self.general:
            say("Collapsed: no hypothesis fits all the examples. Type undo to take back the last.")
            return
        for name, boundary in (("G", self.general), ("S", self.specific)):
            say(f"{name}: {abridged([*map(space.show, boundary)], HYPOTHESES_SHOWN) or 'no positive example yet'}")
        if lattice is None:
            say(f"Open: more than {_MOST_DRAWN} hypotheses fit, which is too many to draw.")
        elif len(lattice) == 1:
            say("Converged.")
        elif lattice:
            say("\n  ".join([f"Open: {len(lattice)} hypotheses fit.", *_drawing(space, lattice)]))

    def _dataset(self, examples: list[Example]) -> Dataset:
        features = []
        for place, attribute in enumerate(self.attributes):
            values, codes = _values(attribute), np.array([codes[place] for codes, _ in examples], np.intp)
            groups = (group for group in self.model.groups if group.attribute == attribute.name)
            named = tuple((group.name, frozenset(map(values.index, group.values))) for group in groups)
            features.append(Feature(attribute.name, attribute.kind, codes, values, named))
        signs = Feature("sign", m.Kind.CHOICE, np.array([not sign for _, sign in examples], np.intp), tuple(_SIGNS))
        return Dataset(tuple(features), signs, np.arange(len(examples)) + 1)

    def _graph(self, space: Space, lattice: Lattice | None) -> Graph:
        graph = Graph("TB")

        def node(hypothesis: Hypothesis) -> int:
            names = [name for name, edge in (("S", self.specific), ("G", self.general)) if hypothesis in edge]
            role: Role = "goal" if "S" in names else "input" if names else "derived"
            return graph.node(hypothesis, f"{' = '.join(names)}\n{space.show(hypothesis)}".strip(), role)

        if lattice:
            for hypothesis, wider in lattice.items():
                lower = node(hypothesis)
                for upper in wider:
                    graph.link(node(upper), lower)
        else:
            rest = graph.node("rest", *(("…", "derived") if self.general else ("Collapsed", "unknown")))
            for hypothesis in self.general[:HYPOTHESES_SHOWN]:
                graph.link(node(hypothesis), rest)
            for hypothesis in self.specific[:HYPOTHESES_SHOWN]:
                graph.link(rest, node(hypothesis))
        return graph


def _drawing(space: Space, lattice: Lattice) -> list[str]:
    """Where room is short, a hypothesis is written as Mitchell does, with `?` for any."""
    width = get_terminal_size().columns - 3

    def tight(hypothesis: Hypothesis) -> str:
        pairs = zip(space.columns, hypothesis, strict=True)
        return f"({','.join('?' if allowed is None else column.show(allowed) for column, allowed in pairs)})"

    drawings = (diagram(lattice, {each: label(each) for each in lattice}, width) for label in (space.show, tight))
    return next(filter(None, drawings), ["This lattice does not fit in text; -o lattice.svg draws it."])


def _values(attribute: m.Attribute) -> tuple[str, ...]:
    return ("yes", "no") if attribute.kind is m.Kind.BOOLEAN else attribute.values
