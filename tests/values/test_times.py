from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kbshell
from kbshell.model import Attribute, Kind
from kbshell.values import BadValue, cell_text, read_value, read_values, show_value

TIME, DATETIME, DATE = (Attribute("x", kind) for kind in (Kind.TIME, Kind.DATETIME, Kind.DATE))
MORNING = datetime(2027, 1, 4, 9, 10)


@pytest.mark.parametrize(
    ("value", "raws"),
    [
        (time(7, 30), ["7:30", "07:30:00", "7.30", "0730", "7:30 a.m.", "7h30", "7 giờ 30", "7 giờ rưỡi sáng"]),
        (time(7, 30), ["7 ч 30 мин", "в 7:30 утра", "7:30 SA", 0.3125, "0,3125", timedelta(minutes=450)]),
        (time(7, 30), [datetime(1899, 12, 30, 7, 30), pd.Timedelta("7h30m"), np.timedelta64(27_000 * 10**9, "ns")]),
        (time(19, 30), ["7:30 pm", "7:30PM", "7:30\u202fPM", "19h30", "7g30 tối", "7:30 вечера", "19:30 ч"]),
        (time(0), ["12 am", "midnight", "12 ночи", "12 giờ đêm", "0:00", 0]),
        (time(12), ["12 pm", "noon", "12 часов дня", "12h trưa"]),
        (time(1, 2, 3, 400_000), ["1:02:03.4", "01:02:03,400000001"]),
    ],
)
def test_times(value, raws):
    assert [read_value(TIME, raw) for raw in raws] == read_values(TIME, raws) == [value] * len(raws)


@pytest.mark.parametrize(
    "raw",
    [
        *("2027-01-04T09:10", "2027-01-04 09:10:00", "04.01.2027 9:10", "4 Jan 2027, 9:10 am"),
        *("Monday, January 4, 2027 at 9:10 AM", "4 января 2027 г. в 9:10", "9h10 ngày 4 tháng 1 năm 2027"),
        *("09:10 04.01.2027", MORNING, pd.Timestamp(MORNING), np.datetime64(MORNING, "ns")),
    ],
)
def test_datetimes(raw):
    for value in (read_value(DATETIME, raw), *read_values(DATETIME, [raw] * 9)):
        assert (type(value), value) == (datetime, MORNING)
    assert {read_value(DATE, raw), *read_values(DATE, [raw] * 9)} == {MORNING.date()}


def test_midnight_and_parts_of_a_second_are_kept():
    for raw in (datetime(2027, 1, 4), pd.Timestamp("2027-01-04"), "2027-01-04 0:00", "2027-01-03T24:00"):
        assert read_value(DATETIME, raw) == datetime(2027, 1, 4)
    assert read_value(DATETIME, np.datetime64("2027-01-04T09:10:00.25", "ns")).microsecond == 250_000


@pytest.mark.parametrize(
    ("attribute", "cause", "raws"),
    [
        (TIME, "time zone", ["07:30Z", "07:30+03:00", "7:30 pm EST", "7:30 МСК", time(7, tzinfo=UTC)]),
        (TIME, "has a date", [MORNING, "2027-01-04 09:10"]),
        (TIME, "not a time", ["7", 7, 7.3, True, "25:00", "7:60", "13 am", "7:3", timedelta(2), date(2027, 1, 4)]),
        (TIME, "last time", ["24:00"]),
        (TIME, "could be", ["0.25"]),
        (DATETIME, "time zone", ["2027-01-04T09:10Z", "2027-01-04 09:10:00-0500", pd.Timestamp(MORNING, tz="UTC")]),
        (DATETIME, "no time of day", ["2027-01-04", "04.01.2027", date(2027, 1, 4), np.datetime64("2027-01-04")]),
        (DATETIME, "not a date", ["09:10", 46391.4, "2027-01-04 09:10 11:00", "2027-02-30 09:10", "9999-12-31 24:00"]),
        (DATETIME, "could be", ["04/01/2027 9:10", "9:10 04/01/2027"]),
    ],
)
def test_refusals(attribute, cause, raws):
    for raw in raws:
        with pytest.raises(BadValue, match=cause):
            read_value(attribute, raw)
        assert all(cause in str(value) for value in read_values(attribute, [raw] * 9))


def test_the_column_settles_day_and_month():
    assert read_values(DATETIME, ["04/01/2027 9:10", "13/01/2027 7:00 pm"])[0] == MORNING
    assert read_values(DATETIME, ["9h10 01/04/2027", "19h 01/13/2027"])[0] == MORNING


@given(st.datetimes(), st.sampled_from(["%d.%m.%Y %H:%M", "%d %b %Y, %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.%f"]))
def test_what_is_written_reads_back(moment, spelling):
    for attribute, value in ((DATETIME, moment), (TIME, moment.time())):
        assert read_values(attribute, [show_value(value, attribute), cell_text(value, attribute)]) == [value] * 2
    text = moment.replace(year=2028).strftime(spelling)
    assert read_values(DATETIME, [text]) == [read_value(DATETIME, text)] == [datetime.strptime(text, spelling)]


def test_showing():
    shown = list(map(show_value, (time(7, 30), time(7, 30, 5), datetime(2027, 1, 4))))
    assert shown == ["07:30", "07:30:05", "2027-01-04 00:00"]


def test_fast_paths_read_and_refuse_alike():
    kb = kbshell.parse("attribute at: datetime\nattribute on: date\nattribute t: time\ngoal at, on, t")
    for _ in range(50):
        assert kb.run({"at": MORNING, "on": MORNING}).goals == {"at": MORNING, "on": MORNING.date(), "t": None}
    for case in ({"at": MORNING.replace(tzinfo=UTC)}, {"t": time(7, tzinfo=UTC)}, {"at": MORNING.date()}):
        with pytest.raises(kbshell.KBError):
            kb.run(case)
    moments = pd.Series([datetime(1960, 1, 4, 9, 10), None, datetime(2027, 1, 4)], dtype="datetime64[ns]")
    for column in (moments, moments.astype("timestamp[ms][pyarrow]"), moments.astype(object)):
        results = kb.run_table(pd.DataFrame({"at": column, "on": column}))
        assert results["at"].tolist() == moments.tolist()
        assert results["on"].tolist() == [date(1960, 1, 4), None, date(2027, 1, 4)]
    for column in (moments.dt.tz_localize("UTC"), moments.dt.date.astype("date32[pyarrow]")):
        assert kb.run_table(pd.DataFrame({"at": column}))["at"].isna().all()
