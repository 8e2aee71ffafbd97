"""A decision table as it stands on its sheet, and the words that may mark its parts."""

import re
from dataclasses import dataclass, field

from kbshell.sheets.decision.entries import is_any, is_otherwise, is_test
from kbshell.sheets.importing.view import Cell, View, range_of

POLICY_NAMES = {
    "U": "unique", "A": "any", "F": "first", "P": "priority", "C": "collect", "R": "rule order", "O": "output order",
    "C+": "collect sum", "C#": "collect count", "C<": "collect min", "C>": "collect max",
}  # fmt: skip
_POLICY_OF = {name.upper(): letter for letter, name in POLICY_NAMES.items()} | {each: each for each in POLICY_NAMES}
_LATIN = str.maketrans("АСРО", "ACPO")
_WORDS = re.compile(r"[^\W\d]+(?: [^\W\d]+)*")
_STATED_POLICY = re.compile(r"hit.?policy\W*(.*)", re.IGNORECASE)
_RULE_NUMBER = re.compile(r"(?:r|rule|правило|luật|#|№)? ?\d+\.?", re.IGNORECASE)
_NUMBERING = re.compile(
    r"#|№(?: п/п)?|no\.?|nr\.?|id|s?tt|(?:rule|правило|luật|quy tắc|regel)(?: ?(?:#|№|no\.?|id|number))?", re.IGNORECASE
)
_ANNOTATION = re.compile(
    r"(?:annotation|comment|remark)s?|notes|because|примечани[ея]|комментари[йи]|ghi chú|chú thích", re.IGNORECASE
)
_CONDITIONS = re.compile(r"inputs?|if|when|and|conditions?|если|и|услови[ея]|входы?|nếu|và|điều kiện", re.IGNORECASE)
_CONCLUSIONS = re.compile(r"outputs?|then|actions?|conclusions?|то|действи[ея]|выходы?|thì|kết luận", re.IGNORECASE)


@dataclass(eq=False)
class Column:
    """`cells` has a cell, or None, for each rule."""

    heading: Cell
    allowed: Cell | None
    cells: list[Cell | None]


@dataclass(eq=False)
class Table:
    """`numbers` are the rules' own, or else their positions; `firsts` has the first cell of each."""

    view: View
    title: Cell | None
    policy: str | None
    inputs: list[Column] = field(default_factory=list)
    outputs: list[Column] = field(default_factory=list)
    annotations: list[Column] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    firsts: list[Cell] = field(default_factory=list)
    notes: list[Cell] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    faults: list[tuple[Cell, str]] = field(default_factory=list)

    @property
    def is_marked(self) -> bool:
        """Whether it shows that it is a decision table, and not just any table."""
        cells = (cell for column in self.inputs for cell in column.cells if cell)
        return self.policy is not None or any(map(is_test, cells))

    def falls_through(self, column: Column) -> bool:
        """Whether an input provides for values that it does not name, as a dash does where the first match wins."""
        has_catch_all = any(all(is_any(each.cells[at]) for each in self.inputs) for at in range(len(self.firsts)))
        stands_for_others = is_any if self.policy in ("F", "P") or has_catch_all else is_otherwise
        return any(map(stands_for_others, column.cells))

    def are_apart(self, one: int, other: int) -> bool:
        """Whether the rules at these positions plainly never match together: they ask for different words."""
        for column in self.inputs:
            cells = (column.cells[one], column.cells[other])
            words = {
                cell.text.casefold() for cell in cells if cell and not is_any(cell) and _WORDS.fullmatch(cell.text)
            }
            if len(words) > 1:
                return True
        return False

    @property
    def where(self) -> str:
        columns = (*self.inputs, *self.outputs, *self.annotations)
        cells = [*self.firsts, *(column.heading for column in columns)]
        return f"{range_of(cells)} of {self.view.name}"


def policy_in(text: str) -> str | None:
    return _POLICY_OF.get(text.upper().translate(_LATIN).replace("_", " ")) if len(text) < 14 else None


def stated_policy(cells: list[Cell]) -> str | None:
    """The policy in a row such as `Hit policy: F`, in one cell or two, perhaps after the title."""
    match = _STATED_POLICY.search(" ".join(cell.text for cell in cells))
    return policy_in(match[1]) if match else None


def is_rule_number(cell: Cell) -> bool:
    return _RULE_NUMBER.fullmatch(cell.text) is not None


def heads_numbering(cell: Cell) -> bool:
    return _NUMBERING.fullmatch(cell.text) is not None


def heads_annotations(cell: Cell) -> bool:
    return _ANNOTATION.fullmatch(cell.text) is not None


def heads_conditions(cell: Cell) -> bool:
    return _CONDITIONS.fullmatch(cell.text) is not None


def heads_conclusions(cell: Cell) -> bool:
    return _CONCLUSIONS.fullmatch(cell.text) is not None
