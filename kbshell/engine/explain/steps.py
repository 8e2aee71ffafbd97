"""An explanation as data: a flat list of steps that point at their supports, so that a shared step is held once."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from kbshell import model as m
from kbshell.core.types import plain
from kbshell.diagnostics import printable
from kbshell.engine.json_form import json_value

_DEEPEST = 12

# Writes a piece of a model in the language, which the engine does not know.
Phrase = Callable[[m.Condition | m.Conclusion, m.Model], str]
# A function that gives a `Draft`, followed by its arguments. Equal tasks make one step.
Task = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Step:
    """`text` says the whole step in words; the other fields say it for programs.

    `status` is what decided a value ("answer", "rules", "default" and so on), what became of a rule ("fired", "open",
    "ruled out", "overruled"), or whether a condition or a piece of evidence is "true", "false" or "unknown".
    `before` and `probability` are a hypothesis's probability without and with the step.
    """

    kind: Literal["value", "fact", "why not", "why", "rule", "condition", "hypothesis", "evidence", "note"]
    text: str
    status: str | None = None
    attribute: str | None = None
    value: Any = None
    certainty: float | None = None
    rule: str | None = None
    because: str | None = None
    before: float | None = None
    probability: float | None = None
    supports: tuple[int, ...] = ()


Draft = tuple[Step, Sequence[Task]]


@dataclass(frozen=True, repr=False)
class Explanation:
    """`roots` are the things explained. They, and each step's `supports`, are positions in `steps`."""

    steps: tuple[Step, ...]
    roots: tuple[int, ...] = (0,)

    @property
    def rules(self) -> tuple[str, ...]:
        """The names of the rules that it cites, nearest first."""
        return tuple(dict.fromkeys(step.rule for step in self.steps if step.rule is not None))

    def to_json(self) -> dict[str, Any]:
        """Data that `json.dumps` takes. A step's fields are left out where they do not apply."""
        steps = [{field: held for field, held in json_value(step).items() if held is not None} for step in self.steps]
        return {"roots": list(self.roots), "steps": steps}

    def __str__(self) -> str:
        return printable("\n".join(self._lines()))

    __repr__ = __str__

    def _lines(self) -> Iterator[str]:
        """A tree in which each branch is drawn once. One that runs too deep starts again at the margin."""
        uses = Counter(support for step in self.steps for support in step.supports)
        labels: dict[int, str] = {}
        uses.update(self.roots)
        roots, placed = list(self.roots), set(self.roots)
        for root in roots:
            if root:
                yield ""
            pending = [(root, "", "", 0)]
            while pending:
                position, branch, margin, depth = pending.pop()
                step = self.steps[position]
                line = branch + " ".join(step.text.splitlines())
                repeated = bool(depth) and position in placed
                too_deep = depth >= _DEEPEST and step.kind != "rule"
                if step.supports and (too_deep or uses[position] > 1 or position in labels):
                    label = labels.setdefault(position, f"[{len(labels) + 1}]")
                    if repeated or too_deep:
                        yield f"{line}, see {label}"
                        roots += [] if repeated else [position]
                        placed.add(position)
                        continue
                    line += f" {label}"
                placed.add(position)
                yield line
                if step.because:
                    rail = "│ " if step.supports else "  "
                    yield f"{margin}{rail}because: {' '.join(step.because.splitlines())}"
                for from_last, support in enumerate(reversed(step.supports)):
                    fork, rail = ("├ ", "│ ") if from_last else ("└ ", "  ")
                    pending.append((support, margin + fork, margin + rail, depth + 1))


def assemble(*roots: Task) -> Explanation:
    """Carries out the tasks, and all that they lead to, each once and without recursion."""
    positions, tasks, steps = {root: position for position, root in enumerate(roots)}, list(roots), []
    for function, *arguments in tasks:
        step, supports = function(*arguments)
        found = []
        for task in supports:
            found.append(positions.setdefault(task, len(tasks)))
            if found[-1] == len(tasks):
                tasks.append(task)
        steps.append(replace(step, value=plain(step.value), supports=tuple(dict.fromkeys(found))))
    return Explanation(tuple(steps), tuple(range(len(roots))))


def note(text: str) -> Draft:
    return Step("note", text), ()
