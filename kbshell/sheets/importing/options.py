"""The user's choices, for files that can be read in more than one way."""

from dataclasses import dataclass

from kbshell.diagnostics import KBError

LAYOUTS = ("matrix", "list", "decision")
HIT_POLICIES = ("U", "A", "F", "P", "C", "C+", "C#", "C<", "C>")
RULES_IN = ("rows", "columns")
NO_PRIORS = "none"


@dataclass(frozen=True, kw_only=True)
class Options:
    sheet: str | None = None
    cells: str | None = None
    layout: str | None = None
    outcome: str | None = None
    priors: str | None = None
    conclusions: tuple[str, ...] = ()
    hit_policy: str | None = None
    rules_in: str | None = None

    def __post_init__(self) -> None:
        for name, choice, allowed in (
            ("layout", self.layout, LAYOUTS),
            ("hit policy", self.hit_policy, HIT_POLICIES),
            ("place for rules", self.rules_in, RULES_IN),
        ):
            if choice is not None and choice not in allowed:
                raise KBError(f"'{choice}' is not a {name}; the choices are {', '.join(allowed)}")
        if self.wants_expert_sheet and self.wants_decision_table:
            raise KBError("some of these options are for an expert sheet and some for a decision table")

    @property
    def wants_expert_sheet(self) -> bool:
        return self.layout in ("matrix", "list") or bool(self.outcome or self.priors)

    @property
    def wants_decision_table(self) -> bool:
        return self.layout == "decision" or bool(self.conclusions or self.hit_policy or self.rules_in)
