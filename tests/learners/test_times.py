from datetime import datetime, time

import pandas as pd
import pytest

import kbshell
from kbshell.model import Kind

HOURS = [0, 3, 5, 6, 9, 11, 14, 17, 20, 23] * 3
SHIFTS = ["night" if hour < 8 else "day" for hour in HOURS]
TABLES = """attribute weight: number
    places 1
    unit "kg"
attribute size: small | big
attribute ok: yep | nope

function double(x: number) = 2 * x

table sizes first
    | double(weight) | -> size |
    | < 10           | small   |
    | -              | big     |

table limit
    | weight | -> ok |
    | > 8    | nope  |
"""


@pytest.mark.parametrize("method", ["auto", "id3", "bayes", "ila"])
@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        (Kind.TIME, time),
        (Kind.TIME, "{}:00".format),
        (Kind.DATETIME, lambda hour: datetime(2027, 1, 4, hour)),
        (Kind.DATETIME, "04.01.2027 {}:00".format),
    ],
)
def test_a_time_of_day_is_learned_from(method, kind, cell):
    frame = pd.DataFrame({"at": list(map(cell, HOURS)), "shift": SHIFTS})
    kb = kbshell.parse(kbshell.learn(frame, "shift", method).text)
    assert kb.model.attribute["at"].kind is kind
    assert [kb.run({"at": cell(hour)})["shift"] for hour in (1, 22)] == ["night", "day"]


@pytest.mark.parametrize(
    ("kind", "column"),
    [
        (Kind.DATE, pd.to_datetime(HOURS, unit="D")),
        (Kind.DATE, pd.to_datetime(HOURS, unit="h", utc=True)),
        (Kind.CHOICE, [f"{hour}h" for hour in HOURS]),
    ],
)
def test_what_is_no_local_time(kind, column):
    assert kbshell.learn(pd.DataFrame({"at": column, "shift": SHIFTS}), "shift").model.attribute["at"].kind is kind


def test_rows_without_a_class_do_not_type_a_column():
    frame = pd.DataFrame({"x": ["North", 1, 2, "South", 8, 9, "Signed"], "y": ["", "a", "a", "", "b", "b", ""]})
    assert kbshell.learn(frame, "y", "id3").model.attribute["x"].kind is Kind.NUMBER


def test_a_base_keeps_its_tables_and_they_count_as_written():
    frame = pd.DataFrame({"weight (kg)": [f"{it},5 kg" for it in range(10)], "ok": ["nope"] * 3 + ["yep"] * 7})
    kb = kbshell.learn(frame, "ok", "id3", into=kbshell.parse(TABLES))
    assert kb.text.startswith(TABLES)
    assert [kb.run({"weight": it})["ok"] for it in (1, 5, 9)] == ["nope", "yep", "nope"]
    assert any("limit row 1 disagrees with 2 of the 2 rows" in note for note in kb.notes)


def test_a_table_that_adds_up_the_target_is_refused():
    base = kbshell.parse("attribute x: number\nattribute y: number\ntable t sum\n    | x | -> y |\n    | > 1 | 2 |\n")
    with pytest.raises(kbshell.KBError, match="adds up y"):
        kbshell.learn(pd.DataFrame({"x": [1, 2], "y": [0, 2]}), "y", into=base)
