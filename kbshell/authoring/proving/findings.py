"""What a proof can turn up."""

from dataclasses import dataclass, field
from typing import Any, Literal

from kbshell import model as m
from kbshell.diagnostics import Place
from kbshell.engine.json_form import json_value

FindingKind = Literal["conflict", "gap", "fault", "dead", "redundant", "difference", "undecided"]


@dataclass(frozen=True)
class Finding:
    """`case` shows the finding when it is run; `telling` names those of its answers that bear on the attribute.

    For an attribute of a list's things, `path` leads to the cell in which the case shows it.
    """

    kind: FindingKind
    attribute: str
    message: str
    rules: tuple[str, ...] = ()
    case: dict[str, m.Value] | None = None
    telling: tuple[str, ...] = ()
    place: Place | None = None
    old_case: dict[str, m.Value] | None = field(default=None, kw_only=True)
    path: str | None = field(default=None, kw_only=True)

    def to_json(self) -> dict[str, Any]:
        data = {"kind": self.kind, "attribute": self.attribute, "rules": self.rules, "case": self.case or {}}
        more = {"message": self.message, "place": self.place, "old_case": self.old_case, "path": self.path}
        return {name: json_value(value) for name, value in (data | more).items() if value is not None}

    def as_test(self) -> m.TestBlock:
        """A test that fails until the fault is mended."""
        given = tuple(m.Given(attribute, value) for attribute, value in (self.case or {}).items())
        is_known = m.Expectation(m.IsKnown(self.path or self.attribute))
        return m.TestBlock(f"no {self.kind}: {self.message}", given, expectations=(is_known,))
