"""Times of day, alone or beside a date: `7:30`, `7:30 pm`, `19h30`, `7 giờ 30`, `7 вечера`."""

import re
from datetime import date, datetime, time, timedelta

from kbshell.values.cells import BadValue, TwoReadings, quoted
from kbshell.words import Message

ONE_DAY = timedelta(1)

_NIGHT = (*range(20, 24), *range(6))
_HOURS_OF_PART = {
    "am": range(12), "pm": range(12, 24), "sa": range(12), "ch": range(12, 24),
    "утра": range(1, 12), "дня": range(11, 19), "вечера": range(16, 24), "ночи": _NIGHT,
    "sáng": range(12), "trưa": range(10, 15), "chiều": range(12, 20), "tối": range(17, 24), "đêm": _NIGHT,
}  # fmt: skip
_PART = "|".join((r"[ap]\.? ?m\.?", *_HOURS_OF_PART))
_HOUR_WORD = r"(?:h|hrs|g|giờ|ч\.?|час|часа|часов|o['’]clock)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:"
    rf"(?P<mark>[:.])(?P<minute>\d\d)(?:(?P=mark)(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?{_HOUR_WORD})?"
    rf"| ?{_HOUR_WORD}(?: ?(?P<past>\d\d?)(?: ?(?:min|m|phút|ph|p|минут[аы]?|мин\.?|м))?|(?P<half> rưỡi))?"
    rf"|(?= ?(?:{_PART})))(?: ?(?P<part>{_PART}))?"
    r"(?P<zone> ?(?:z|(?:utc|gmt)? ?[-+−]\d\d?(?::?\d\d)?)| ?(?:utc|gmt|msk|мск|[a-z]{1,3}[sdec]t))?"
    r"(?P<region>\[[\w/+-]+\]|[@ ][a-z]+/[\w/+-]+)?"
)
_AT = "(?:at |в |lúc |vào lúc )?"
_ALONE = re.compile(_AT + _CLOCK)
_BESIDE_A_DAY = (
    re.compile(rf"(?P<day>.+?)(?:(?<=\d)t|,? (?:- )?{_AT}){_CLOCK}"),
    re.compile(rf"{_AT}{_CLOCK},? (?:on |- )?(?P<day>.*\d{{4}}.*)"),
)
_WORDS = {
    **dict.fromkeys(("noon", "midday", "полдень", "giữa trưa"), "12:00"),
    **dict.fromkeys(("midnight", "полночь", "nửa đêm"), "00:00"),
}
_FOUR_DIGITS = re.compile(r"^(\d\d)(\d\d)$")
_SHARE_OF_A_DAY = re.compile(r"0[.,]\d+")
# The days that spreadsheets and `strptime` give to a time that has none.
_NO_DAYS = (date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1))
_LONGEST = 80


def read_time(raw: object) -> time:
    since = since_midnight(raw)
    if since == ONE_DAY:
        raise BadValue(
            Message("{text} is past the day's last time; write 23:59:59, or 00:00 for its start", text=quoted(raw))
        )
    if since is None or not timedelta() <= since < ONE_DAY:
        if isinstance(raw, datetime) or (isinstance(raw, str) and day_and_clock(raw)[1]):
            raise BadValue(
                Message("{text} has a date, which would be lost; give only the time of day", text=quoted(raw))
            )
        raise BadValue(Message("{text} is not a time of day; write it as 07:30 or 19:30", text=quoted(raw)))
    return (datetime.min + since).time()


def since_midnight(raw: object) -> timedelta | None:
    if isinstance(raw, datetime | time):
        check_no_zone(raw)
        if isinstance(raw, datetime) and raw.date() not in _NO_DAYS:
            return None
        return timedelta(hours=raw.hour, minutes=raw.minute, seconds=raw.second, microseconds=raw.microsecond)
    if isinstance(raw, str):
        return _written(raw) if len(raw) <= _LONGEST else None
    if isinstance(raw, int | float) and not isinstance(raw, bool) and 0 <= raw < 1:
        return timedelta(seconds=round(raw * ONE_DAY.total_seconds()))  # A spreadsheet's time without its format.
    return raw if isinstance(raw, timedelta) else None


def day_and_clock(text: str) -> tuple[str, re.Match[str] | None]:
    """The text in lower case without the time of day that stands before or after it, and that time's parts."""
    text = " ".join(text.lower().split())
    for pattern in _BESIDE_A_DAY if len(text) <= _LONGEST else ():
        if clock := pattern.fullmatch(text):
            return clock["day"], clock
    return text, None


def clock_reading(clock: re.Match[str], raw: object) -> timedelta | None:
    """The time since midnight, up to 24:00. None if no clock shows it."""
    if clock["zone"] or clock["region"]:
        raise _zoned(raw)
    hour, second = int(clock["hour"]), int(clock["second"] or 0)
    minute = 30 if clock["half"] else int(clock["minute"] or clock["past"] or 0)
    if clock["part"]:
        hours = _HOURS_OF_PART[re.sub("[. ]", "", clock["part"])]
        hour = next((it for it in ((hour % 12, hour % 12 + 12) if 0 < hour <= 12 else (hour,)) if it in hours), 99)
    microsecond = int(f"{clock['fraction'] or '':0<6.6}")
    since = timedelta(hours=hour, minutes=minute, seconds=second, microseconds=microsecond)
    return since if minute < 60 and second < 60 and since <= ONE_DAY else None


def check_no_zone(moment: datetime | time) -> None:
    if moment.tzinfo is not None:
        raise _zoned(moment)


def _zoned(raw: object) -> BadValue:
    return BadValue(
        Message("{text} has a time zone, and times here have none; give the local time without it", text=quoted(raw))
    )


def _written(raw: str) -> timedelta | None:
    text = " ".join(raw.lower().split())
    clock = _ALONE.fullmatch(_WORDS.get(text) or _FOUR_DIGITS.sub(r"\1:\2", text))
    since = clock_reading(clock, raw) if clock else None
    if not _SHARE_OF_A_DAY.fullmatch(text):
        return since
    share = since_midnight(float(text.replace(",", ".")))
    if since and share:
        raise TwoReadings(
            Message(
                "{text} could be {clock} or, as a share of a day, {share}; write it with a colon",
                text=quoted(raw),
                clock=str(since),
                share=str(share),
            )
        )
    return share
