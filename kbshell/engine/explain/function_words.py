"""Each built-in function in plain words, given the words for its arguments. One that is not here goes by its name."""

from collections.abc import Callable

from kbshell.words import Joined, Listing, Message


def _rounded(a: str, places: str | None = None) -> str:
    return Message("{a} rounded to {b} decimal places", a=a, b=places) if places else Message("{a} rounded", a=a)


def _scale(a: str, *steps: str) -> str:
    pairs = zip(steps[::2], steps[1::2], strict=True)
    rates = Joined("; ", (Message("{rate} from {start}", start=start, rate=rate) for start, rate in pairs))
    return Message("the charge on {a} by brackets ({rates})", a=a, rates=rates)


def _date(a: str, b: str | None = None, c: str = "") -> str:
    return Message("day {c} of month {b} in the year {a}", a=a, b=b, c=c) if b else Message("the day of {a}", a=a)


def _part(a: str, b: str, c: str | None = None) -> str:
    rest = Message("{a} from character {b}", a=a, b=b)
    return Message("{c} characters of {a}", a=rest, c=c) if c else rest


FUNCTION_WORDS: dict[str, Callable[..., str]] = {
    "abs": lambda a: Message("{a} without its sign", a=a),
    "min": lambda *a: Message("the least of {a}", a=Listing(a)),
    "max": lambda *a: Message("the greatest of {a}", a=Listing(a)),
    "round": _rounded,
    "round_even": lambda *a: Message("{a}, with halves to the even side", a=_rounded(*a)),
    "floor": lambda a: Message("{a} rounded down", a=a),
    "ceil": lambda a: Message("{a} rounded up", a=a),
    "mod": lambda a, b: Message("the remainder of {a} divided by {b}", a=a, b=b),
    "sqrt": lambda a: Message("the square root of {a}", a=a),
    "ln": lambda a: Message("the natural logarithm of {a}", a=a),
    "log10": lambda a: Message("the common logarithm of {a}", a=a),
    "exp": lambda a: Message("the exponential of {a}", a=a),
    "marginal": _scale,
    "date": _date,
    "time": lambda a: Message("the time of day of {a}", a=a),
    "datetime": lambda a, b: Message("{b} on {a}", a=a, b=b),
    "year": lambda a: Message("the year of {a}", a=a),
    "month": lambda a: Message("the month of {a}", a=a),
    "day": lambda a: Message("the day of the month of {a}", a=a),
    "weekday": lambda a: Message("the day of the week of {a}, with Monday as 1", a=a),
    "hour": lambda a: Message("the hour of {a}", a=a),
    "minute": lambda a: Message("the minute of {a}", a=a),
    "years": lambda a, b: Message("the number of whole years from {a} to {b}", a=a, b=b),
    "months": lambda a, b: Message("the number of whole months from {a} to {b}", a=a, b=b),
    "days": lambda a, b: Message("the number of days from {a} to {b}", a=a, b=b),
    "minutes": lambda a, b: Message("the number of minutes from {a} to {b}", a=a, b=b),
    "add_days": lambda a, b: Message("{b} days after {a}", a=a, b=b),
    "add_months": lambda a, b: Message("{b} months after {a}", a=a, b=b),
    "add_years": lambda a, b: Message("{b} years after {a}", a=a, b=b),
    "add_minutes": lambda a, b: Message("{b} minutes after {a}", a=a, b=b),
    "starts_with": lambda a, b: Message("{a} starts with {b}", a=a, b=b),
    "ends_with": lambda a, b: Message("{a} ends with {b}", a=a, b=b),
    "contains": lambda a, b: Message("{a} contains {b}", a=a, b=b),
    "lower": lambda a: Message("{a} in small letters", a=a),
    "upper": lambda a: Message("{a} in capitals", a=a),
    "length": lambda a: Message("the number of characters in {a}", a=a),
    "substring": _part,
    "before": lambda a, b: Message("the part of {a} before {b}", a=a, b=b),
    "after": lambda a, b: Message("the part of {a} after {b}", a=a, b=b),
    "concat": lambda *a: Message("{a} joined together", a=Listing(a)),
    "text": lambda a: a,
}
