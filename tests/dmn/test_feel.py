"""Each expression has the value that the DMN specification gives it, or is refused by name."""

from datetime import date, datetime, time

import pytest

from tests.dmn.models import asked, decision, imported, inputs, refusal

INPUTS = inputs(n="number", s="string", b="boolean", d="date", t="time", at="date and time") + "".join(
    asked(name, "number") for name in ("Years in post", "Pre-tax pay", "Доход", "from")
)
CASE = {
    "n": 7, "s": "foobar", "b": True, "d": date(2020, 1, 31), "t": time(23, 30), "at": datetime(2020, 1, 31, 22),
    "Years in post": 3, "Pre-tax pay": 100, "Доход": 5, "from": 2,
}  # fmt: skip

VALUES = {
    "-3 ** 2": 9,
    "2 ** 3 ** 2": 64,
    "10--5": 15,
    "2020-01-01": 2018,
    "1.2e3 + .5": 1200.5,
    "n - (2 - 1) - 1": 5,
    "n / (7 / 2) * 2": 4,
    "Years  in\npost * Pre-tax pay - Доход + from": 297,
    "`Years in post` + 1 // one more\n + /* and */ 2": 6,
    'if n > 9 then "a" else if b then "b" else "c"': "b",
    "n between 1 and 7 and not(n in (1, 2))": True,
    "n in [1..7)": False,
    "n in ]7..9]": False,
    "n in [1..8[": True,
    "n in (< 3, > 6)": True,
    "n in [1,7]": True,
    "n in (1,9)": False,
    "not(b) = false": True,
    "b in (false or b)": True,
    "s != null": True,
    "max(1,200)": 200,
    "min([n, 3]) + sum(1, 2) + mean([2, 4]) + product(2, 3)": 15,
    "all([b, n > 1]) and any([n < 1, b])": True,
    'list contains(["foobar"], s)': True,
    "decimal(2.5, 0) + decimal(n: 1 / 3, scale: 2)": 2.33,
    "round up(-5.51, 1) + round down(1.129, 2) + round half up(0.5, 0)": -3.48,
    "modulo(-12, 5) + floor(-1.5) + ceiling(1.5) + abs(-1)": 4,
    "odd(n) and not(even(n)) and odd(-1)": True,
    's + "\\"\\u00e9\\n{n}\\\\" + "\\uD83D\\uDCA9"': 'foobar"é\n{n}\\💩',
    '"http://a/*b*/"': "http://a/*b*/",
    "substring(start position: -2, string: s) + upper case(substring(s, 1, 1))": "arF",
    'substring before(s, "bar") + substring after(s, "ob") + string(n) + string(b)': "fooar7true",
    "string(n * 1000000) + string(d)": "70000002020-01-31",
    'starts with(s, "foo") and string length(s) = 6': True,
    'd + duration("P1M")': date(2020, 2, 29),
    'd - @"P1DT1H"': date(2020, 1, 29),
    'duration("P2D") * n + d': date(2020, 2, 14),
    't + duration("PT45M")': time(0, 15),
    'at + duration("PT3H")': datetime(2020, 2, 1, 1),
    '(d - date("2020-01-01")).days': 30,
    '(at - date and time("2020-01-30T20:30:00")).hours': 1,
    'duration("-P1Y2M").months + duration("P14M").years': -1,
    'years and months duration(date("2000-02-01"), d).years': 19,
    'duration("P1D") / duration("PT6H")': 4,
    'duration("P1D") = duration("PT24H")': True,
    "d.year + d.month + d.weekday + t.hour + date(at).day": 2080,
    'day of week(d) + " " + month of year(d)': "Friday January",
    "day of year(date(2020, 12, 31))": 366,
    'date and time(d, t) > at and t > @"07:00:00"': True,
    '"a" = "a"': True,
    " + ".join(["n"] * 89): 623,
    " else ".join(f"if n = {each} then {each}" for each in range(80, 0, -1)) + " else 0": 7,
    "true and b and not(false)": True,
    "floor(-1.56, 1) + ceiling(n / 3, 2)": 0.74,
    "string(0.000001)": "0.000001",
    "n + null": None,
    "n / 0": None,
    "if n > 9 then 1 else null": None,
    "if n > 5 then null else 1": None,
    "if n > 9 then null else if b then 2 else null": 2,
    "if n > 5 then 1 else if b then 2 else null": 1,
}


@pytest.mark.parametrize(("expression", "value"), VALUES.items(), ids=[each[:40] for each in VALUES])
def test_value(tmp_path, expression, value):
    assert imported(tmp_path, INPUTS, decision("R", expression)).run(CASE)["R"] == value


REFUSED = {
    "for a in [1], c in [2] return a": "a loop",
    "some x in [1] satisfies x > n": "a loop",
    "[1, 2][item > 1]": "a filter",
    "[1, 2]": "a list",
    "[1..2]": "a range",
    "1 in [[1, 2], 3]": "a list",
    "{a: 1}.a": "a context",
    "function(a: number) a + 1": "a function",
    "n instance of number": "instance of",
    'matches(s, "a+")': "matches()",
    'time("10:00:00Z")': "time zone",
    'date("2020-02-30")': "2020-02-30",
    "n + s": "a number + a string",
    "d + 1": "a date + a number",
    "n = s": "one type",
    's < "z"': "compare a string",
    "d = at": "one type",
    'duration("P1M") > duration("P1D")': "one type",
    "if n then 1 else 2": "true or false",
    "b and null": "null",
    "n + 1 = null": "only a name",
    "abs(number: 1)": "number",
    "ABS(1)": "ABS()",
    "round(1.5)": "round()",
    "string(1 / 3)": "string()",
    "string(decimal(n, 2))": "string()",
    "b = false = false": "not FEEL",
    "n == 7": "not FEEL",
    "50%": "not FEEL",
    "${n}": "JUEL",
    "nn + 1": "'nn'",
    "TRUE": "small letters",
    "1e999": "beyond",
    "-(" * 99 + "n" + ")" * 99: "levels deep",
}


@pytest.mark.parametrize(("expression", "cause"), REFUSED.items())
def test_refused_by_name_and_place(tmp_path, expression, cause):
    message = refusal(tmp_path, INPUTS, decision("R", expression))
    assert cause in message
    assert "decision 'R'" in message


@pytest.mark.parametrize(
    ("condition", "value"),
    [("b", 2), ("not(b)", 2), ("n > 1 or not(n > 1)", 2), ('s = "a"', 2), ("n = null", 1), ('s != "a"', None)],
)
def test_null_takes_the_else_or_leaves_it_unknown(tmp_path, condition, value):
    assert imported(tmp_path, INPUTS, decision("R", f"if {condition} then 1 else 2")).run({})["R"] == value
