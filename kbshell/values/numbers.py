"""Numbers with either decimal mark, thousands separators, percent and currency signs."""

import math
import re
from collections.abc import Collection
from typing import Any

from kbshell.values.cells import LONGEST_EXACT, BadValue, Fault, plain, quoted, two_readings
from kbshell.words import Listing, Message

# One mark before exactly three digits: a fraction to some, thousands to others.
TWO_WAYS = r"[1-9]\d{0,2}[.,]\d{3}"

CURRENCY = r"(?:[$¢£¥₠-⃀]|руб\.?|р\.|đ)"
UNIT = re.compile(
    r"\(.{1,12}\)|\[[^.]{1,12}\]|[%$¢£¥₠-⃀]|°[cfс]|usd|eur|gbp|rub|vn[dđ]|руб\.?|đ|đồng|pcs|шт\.?|mmhg|bpm|mph|[km]?(?:wh?|v|pa)"
    r"|(?:[kcm]?[gm][23²³]?|mmol|t|m?l|lbs?|h|min|sec|(?:year|month|week|day|hour)s?)(?:/\w{1,3})?"
    r"|(?:[ксм]?[гм][23²³]?|т|л|лет|дней|ч|мин|сек)(?:/\w{1,3})?|tuổi|năm|tháng|ngày|giờ|phút",
    re.IGNORECASE,
)

_DRESSED = re.compile(
    rf"(?P<sign>[-+]?)(?:{CURRENCY}\s?(?P<late_sign>-?))?(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)"
    rf"(?:[eE](?P<exponent>[-+]?\d{{1,4}}))?\s?(?:(?P<percent>%)|{CURRENCY})?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?P<gap>[{other}'’\s])(?:\d{{3}}(?P=gap))*\d{{3}}|{lakhs})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other, lakhs in ((".", ",", r"[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
}
_NOT_DIGIT = re.compile(r"\D")
_LONGEST = 400


def read_number(raw: object, marks: Collection[str] = ()) -> float:
    """The number in a cell. `marks` are the decimal marks that its column is known to use."""
    return float(exact_number(raw, marks))


def exact_number(raw: object, marks: Collection[str] = ()) -> int | float:
    """As `read_number`, but long whole numbers keep every digit."""
    raw = plain(raw)
    if isinstance(raw, Fault):
        raise BadValue(raw.reason)
    number = _settle(raw, marks) if isinstance(raw, str) else raw
    if isinstance(number, bool) or not isinstance(number, int | float):
        raise BadValue(Message("{text} is not a number", text=quoted("" if raw is None else raw)))
    if not -1e308 < number < 1e308:
        raise BadValue(
            Message(
                "{text} is not a finite number", text=quoted(raw) if isinstance(raw, str | float) else Message("this")
            )
        )
    return number


def readings(text: str) -> dict[str, int | float]:
    """What the text means under each decimal mark that can make sense of it."""
    text = text.strip().replace("−", "-").replace("–", "-")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    dressed = _DRESSED.fullmatch(text) if len(text) <= _LONGEST else None
    if dressed is None or (dressed["sign"] and dressed["late_sign"]):
        return {}
    sign = dressed["sign"] or dressed["late_sign"] or ""
    exponent = int(dressed["exponent"] or 0) - (2 if dressed["percent"] else 0)
    found: dict[str, int | float] = {}
    for mark, pattern in _DIGITS.items():
        parts = pattern.fullmatch(dressed["digits"])
        if parts and (parts["whole"] or parts["fraction"]) and not (parts["gap"] and dressed["exponent"]):
            whole = sign + _NOT_DIGIT.sub("", parts["whole"])
            fraction = parts["fraction"] or ""
            number = float(f"{whole}.{fraction or 0}e{exponent}")
            is_whole = not exponent and (not fraction or (abs(number) >= LONGEST_EXACT and not int(fraction)))
            found[mark] = int(whole) if is_whole else number
    return found


def _settle(text: str, marks: Collection[str]) -> int | float | None:
    found = readings(text)
    if len(set(found.values())) < 2:
        return next(iter(found.values()), None)
    if len(marks) == 1:
        return found[next(iter(marks))]
    if not marks and "." in text and not re.search(CURRENCY, text):
        return found["."]
    fraction, thousands = (f"{number:.15g}" for number in sorted(found.values(), key=abs))
    is_still_two_ways = re.fullmatch(f"-?{TWO_WAYS}", fraction)
    raise two_readings(
        text, fraction, thousands, Listing((f"{fraction}0", thousands), "or") if is_still_two_ways else None
    )


def without_noise(number: float, places: int) -> float | None:
    """The number with so many places that this one is but for a float's noise. None if it has more."""
    scaled = number * 10**places
    if isinstance(number, int) or not abs(scaled) < LONGEST_EXACT:
        return number
    nearest: float = round(scaled) / 10**places
    return nearest if abs(scaled - round(scaled)) <= noise_in(scaled) else None


def noise_in(scaled: Any) -> Any:
    """How far from a whole number of its last place a sum of such figures may end. It also takes an array."""
    return 1e-6 + abs(scaled) * 4e-16


def within(number: float, low: float, high: float) -> bool:
    """A float may miss an end by rounding noise."""
    if low <= number <= high:
        return True
    return isinstance(number, float) and any(math.isclose(number, end, rel_tol=1e-12) for end in (low, high))
