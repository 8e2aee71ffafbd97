"""The unit beside a number, in any of its usual spellings, and lengths of time as so many of a unit."""

import re
from datetime import time, timedelta
from fractions import Fraction
from functools import lru_cache

from kbshell.values.cells import BadValue, quoted
from kbshell.values.numbers import CURRENCY
from kbshell.values.times import since_midnight
from kbshell.words import Message

# Other names for one unit, never another size of it. The first is the name that this module goes by.
_NAMES = (
    "%|percent|per cent|процент|процента|процентов|phần trăm",
    "€|eur|euro|euros|евро", "$|usd|us$|dollar|dollars", "£|gbp", "₫|vnd|vnđ|đ|đồng",
    "₽|rub|руб|руб.|р|р.|рубль|рубля|рублей", "₹|inr", "₴|uah|грн", "₸|kzt|тенге",
    "kg|kgs|кг|kilogram|kilograms", "g|г|гр|gram|grams", "mg|мг", "lb|lbs", "l|л|litre|litres|liter|liters|lít",
    "ml|мл", "km|км", "m|м|metre|metres|meter|meters|mét", "cm|см", "mm|мм", "m²|m2|м²|м2", "m³|m3|м³|м3",
    "km/h|км/ч", "°c|°с|℃", "°f|℉",
    "seconds|second|s|sec|secs|с|сек|сек.|секунда|секунды|секунд|giây",
    "minutes|minute|min|mins|мин|мин.|минута|минуты|минут|phút",
    "hours|hour|h|hr|hrs|ч|ч.|час|часа|часы|часов|giờ|tiếng",
    "days|day|d|дн|дн.|день|дня|дни|дней|сутки|суток|ngày",
    "weeks|week|wk|нед|нед.|неделя|недели|недель|tuần",
    "months|month|mo|мес|мес.|месяц|месяца|месяцы|месяцев|tháng",
    "years|year|yr|yrs|год|года|годы|лет|năm|tuổi",
)  # fmt: skip
_ALIKE = {name: names.split("|") for names in _NAMES for name in names.split("|")}
_SHARED_SIGN = {**dict.fromkeys(("CAD", "AUD", "NZD", "SGD", "HKD", "MXN"), "$"), "JPY": "¥", "CNY": "¥"}
_PER = re.compile(r"/| (?:per |a |p\.a|в |за |годовых|mỗi )")
_CAPITALS_OF_A_SMALL_UNIT = ("L", "mL", "Л", "Kg", "Km", "°C", "°С", "°F")
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_MONTHS = {"months": 1, "years": 12}

_AROUND_A_FIGURE = re.compile(
    r"(?P<bracket>\()?(?P<sign>[-+−–]?)(?P<before>[^-+−–\d\s.,(][^-+−–\d]*?)??\s*+"
    r"(?P<figure>[-+−–]?[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?[.,]?)\s*+(?P<after>.*)(?(bracket)\))"
)
_LONGEST = 400
_FIGURE = r"\d{1,18}(?:[.,]\d{1,18})?"
_ISO_DURATION = re.compile(
    rf"(?P<sign>[-+]?)P(?=T?\d)(?:(?P<years>{_FIGURE})Y)?(?:(?P<months>{_FIGURE})M)?(?:(?P<weeks>{_FIGURE})W)?"
    rf"(?:(?P<days>{_FIGURE})D)?"
    rf"(?:T(?=\d)(?:(?P<hours>{_FIGURE})H)?(?:(?P<minutes>{_FIGURE})M)?(?:(?P<seconds>{_FIGURE})S)?)?",
    re.IGNORECASE,
)
_STOPWATCH = re.compile(
    r"(?:(?P<days>\d{1,9}) days?,? )?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d{1,9})?))?"
)


def is_unit(text: str, unit: str) -> bool:
    """Whether the text is a spelling of the unit. A sign alone will do for a rate in it: `€` for `€/h`."""
    written, head = _name(text), _name(_PER.split(unit)[0])
    is_its_sign = re.fullmatch(f"%|{CURRENCY}", written) and (written == head or text == _SHARED_SIGN.get(head))
    return written == _name(unit) or bool(is_its_sign)


def with_unit(figure: str, unit: str) -> str:
    if figure == "1" and unit in (*_SECONDS, *_MONTHS):
        unit = unit.removesuffix("s")
    return figure + unit if unit in ("%", "°") else f"{figure} {unit}"


def without_unit(text: str, unit: str) -> str:
    """The figure alone, but money keeps a sign, which bears on how `1.250` is read. Another unit is refused."""
    parts = _AROUND_A_FIGURE.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    written = list(filter(None, parts.group("before", "after"))) if parts else []
    if parts is None or not written:
        return text
    if len(written) > 1 or not is_unit(written[0], unit):
        raise BadValue(
            Message("{text} is not a number in {unit}, and no other unit is converted", text=quoted(text), unit=unit)
        )
    name = _name(written[0])
    figure = parts["sign"] + parts["figure"] + (name if re.fullmatch(CURRENCY, name) else "")
    return f"({figure})" if parts["bracket"] else figure


def duration_in(unit: str, raw: object) -> int | float | None:
    """So many of a unit of time as a timedelta, `PT1H30M` or `1:30:00` comes to. None for any other cell or unit."""
    name = _name(unit)
    scale = _SECONDS if name in _SECONDS else _MONTHS
    if name not in scale or (amounts := _amounts(raw, in_hours=name == "hours")) is None:
        return None
    if any(amount and part not in scale for part, amount in amounts.items()):
        raise BadValue(
            Message("{text} cannot be counted in {unit}, since months differ in length", text=quoted(raw), unit=unit)
        )
    total = sum((amount * scale[part] for part, amount in amounts.items() if amount), Fraction()) / scale[name]
    return int(total) if total.denominator == 1 else float(total)


def _amounts(raw: object, in_hours: bool) -> dict[str, Fraction] | None:
    """`1:30` may mean minutes and seconds, though a spreadsheet makes hours of it, so it serves only for hours."""
    if isinstance(raw, time) and (in_hours or raw.second):
        raw = since_midnight(raw)
    if isinstance(raw, timedelta):
        return {"seconds": Fraction(raw // timedelta(microseconds=1), 10**6)}
    if not isinstance(raw, str):
        return None
    found = _ISO_DURATION.fullmatch(raw.strip()) or _STOPWATCH.fullmatch(raw.strip())
    if found is None or (found.re is _STOPWATCH and not (in_hours or found["seconds"])):
        return None
    figures = found.groupdict()
    sign = -1 if figures.pop("sign", "") == "-" else 1
    return {part: sign * Fraction(figure.replace(",", ".")) for part, figure in figures.items() if figure}


@lru_cache(256)
def _name(unit: str) -> str:
    """Case tells the short units apart, as in `mW` and `MW`, unless all of a known one is in capitals."""
    unit = " ".join(unit.split())
    lower = unit.lower()
    is_caseless = len(unit) > 2 or unit in _CAPITALS_OF_A_SMALL_UNIT or (unit.isupper() and len(unit) == 2)
    if lower in _ALIKE and (is_caseless or unit == lower):
        return _ALIKE[lower][0]
    return lower.removesuffix("s") if len(unit) > 3 and unit.isalpha() and unit[1:] == lower[1:] else unit
