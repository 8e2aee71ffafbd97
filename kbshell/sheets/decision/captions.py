"""The words that mark the parts of a decision table, in English, Russian and Vietnamese."""

import re
from collections.abc import Iterable
from enum import Enum

from kbshell import model as m
from kbshell.sheets.decision.layout import POLICIES
from kbshell.sheets.importing.view import Cell


def _any_of(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


class Role(Enum):
    INPUT = _any_of(r"(?:inputs?|conditions?|услови[ея]|входы?|điều kiện)(?: ?\d+| stub)?|c\d|if|when|если|nếu")
    CONCLUSION = _any_of(
        r"(?:outputs?|actions?|conclusions?|results?|outcomes?|действи[ея]|выходы?|результаты?)(?: ?\d+| stub)?",
        r"a\d|then|то|thì|kết luận|kết quả|hành động",
    )
    ANNOTATION = _any_of(
        r"(?:annotation|comment|remark|note)s?|because|description|explanation|rationale|scenario|rule name",
        r"примечани[ея]|комментари[йи]|описание|пояснение|ghi chú|chú thích|mô tả",
    )
    SAME = _any_of(r"and|и|và")


RULE = r"(?:rules?|правил[оа]|luật|quy tắc|regel)"
RULE_NUMBER = _any_of(rf"(?:r|{RULE}|#|№)?[-_ #]?\d+(?:\.0?)?")
NUMBERING = _any_of(rf"#|№(?: п/п)?|no\.?|nr\.?|id|s?tt|{RULE}(?:[ _]?(?:#|№|no\.?|id|number|name))?")
TICK = _any_of("[xх×✓✔√]")
YES_OR_NO = _any_of("[ynдн]|yes|no|true|false|да|нет|có|không")
LANGUAGE = _any_of("expression|feel|juel|javascript|groovy|python|j?ruby")
LOWER_END = _any_of(
    r"(?<![^\W_])(?:from|min(?:imum)?|lower(?: bound| limit)?|от|мин(?:имум|имальн\w+)?|từ|tối thiểu)(?![^\W_])\.?"
)
UPPER_END = _any_of(
    r"(?<![^\W_])(?:(?:up )?to|max(?:imum)?|upper(?: bound| limit)?|до|макс(?:имум|имальн\w+)?|đến|tối đa)(?![^\W_])\.?"
)

LIMITS = (
    LOWER_END,
    UPPER_END,
    _any_of(r"[<>≤≥]=?$|\b(?:over|under|above|below|than|at least|at most|свыше|более|менее)$"),
)
NO_END = _any_of(r"\+|(?:and|or) (?:above|over|more|up)|no limit|unlimited|и (?:выше|более)|trở lên")

OPERATORS = {
    **{sign: sign for sign in ("=", "!=", "<", "<=", ">", ">=")},
    "is": "=", "==": "=", "is not": "!=", "isnot": "!=", "<>": "!=", "≤": "<=", "≥": ">=",
    "is more": ">", "is more or equal": ">=", "is less": "<", "is less or equal": "<=",
    "is one of": "in", "is not one of": "not in", "within": "within", "inside": "within", "outside": "not within",
}  # fmt: skip
"""As OpenRules spells them in a cell of their own."""

TYPES = {
    **dict.fromkeys(("string", "text"), m.Kind.CHOICE),
    **dict.fromkeys(("number", "integer", "int", "long", "double", "float", "decimal"), m.Kind.NUMBER),
    **dict.fromkeys(("boolean", "bool"), m.Kind.BOOLEAN),
    "date": m.Kind.DATE,
    "time": m.Kind.TIME,
    **dict.fromkeys(("datetime", "date and time"), m.Kind.DATETIME),
    "any": None,
}

_POLICY_OF = {name.upper(): letter for letter, name in POLICIES.items()} | {each: each for each in POLICIES}
_LATIN = str.maketrans("АСРО_", "ACPO ", "()")
_STATED_POLICY = _any_of(r"hit.?policy\W*(.*)")


def role_of(cell: Cell | None) -> Role | None:
    return next((role for role in Role if cell and role.value.fullmatch(cell.text.rstrip(":"))), None)


def policy_in(text: str) -> str | None:
    return _POLICY_OF.get(text.upper().translate(_LATIN)) if len(text) < 16 else None


def stated_policy(cells: Iterable[Cell]) -> str | None:
    """What a row such as `Hit policy: F` says, in one cell or two, perhaps after the title."""
    match = _STATED_POLICY.search(" ".join(cell.text for cell in cells))
    return match[1] if match else None


def type_name(cell: Cell) -> str:
    return cell.text.strip("()").lower()


def all_are(pattern: re.Pattern[str], cells: Iterable[Cell | None]) -> bool:
    """Whether there are filled cells, and the pattern fits each."""
    texts = {cell.text for cell in cells if cell}
    return bool(texts) and all(map(pattern.fullmatch, texts))
