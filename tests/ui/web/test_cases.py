import json

import pytest

import kbshell
from tests.ui.web.bases import EVERY_TYPE

LINE = {"sku": "BAT", "quantity": 1, "price": 600, "extras": [{"price": 0.5}]}
ORDER = {"customer": {"tier": "basic"}, "lines": [LINE, LINE]}
FACTS = (
    "relation owes(name, sum: number)\nattribute debt: number\ngoal debt\nrule r then debt = sum(?s where owes(_, ?s))"
)


def test_a_nested_case_gives_what_the_library_gives(serve):
    client = serve("order")
    outcome = client.post("/api/run", json=ORDER).json()
    assert outcome == kbshell.load("order").run(ORDER).to_json() and outcome["goals"]["total"] == 1201
    assert (
        "A basic customer may order for up to 1,000." in client.post("/api/run?reasons=1", json=ORDER).json()["reasons"]
    )
    assert "lines" in client.post("/api/run", json={}).json()["missing"]
    doubted = ORDER | {"customer": {"tier": {"value": "basic", "certainty": 0.5}}}
    assert client.post("/api/run", json=doubted).json()["certainties"]["decision"] == 0.5


def test_a_relation_takes_rows_and_is_missing_without_them(serve):
    client = serve(FACTS)
    rows = {"owes": [{"name": "ann", "sum": 2}, ["bob", 3]]}
    assert client.post("/api/run", json=rows).json()["goals"] == {"debt": 5}
    assert client.post("/api/next", json={"answers": rows}).json()["result"]["goals"] == {"debt": 5}
    assert client.post("/api/next", json={}).json()["result"]["missing"] == ["owes"]


def test_each_wrong_cell_is_named_by_its_path(serve):
    lines = [LINE | {"quantity": 0}, LINE | {"extras": [{"price": "x"}], "skew": 1}]
    reply = serve("order").post("/api/run", json={"lines": lines})
    named = [error["attribute"] for error in reply.json()["errors"]]
    assert (reply.status_code, named) == (422, ["lines[1].quantity", "lines[2].extras[1].price", "lines[2].skew"])


def test_a_key_that_is_repeated_is_refused(serve):
    body = '{"lines": [{"price": 1, "price": 2}]}'
    reply = serve("order").post("/api/run", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 422 and "price is given twice" in reply.text


@pytest.mark.parametrize(
    "case", [{"lines": 10_001}, {"lines[999999].sku": "A"}, {"lines": [{"extras": "9000"}, {"extras": 9000}]}]
)
def test_too_many_things_are_refused(serve, case):
    client = serve("order")
    assert "at most 10,000 things" in client.post("/api/run", json=case).text
    assert "at most 100 things" in client.post("/api/next", json={"answers": case}).text


def test_no_body_breaks_the_server(serve):
    client = serve("order")
    odd = [None, 1, "\ud800", [], [[]], [None], [1], {}, {"\ud800": 1}, {"value": [], "certainty": "x"}, float("nan")]
    cases = [
        *odd,
        *({name: it} for it in odd for name in ("lines", "customer", "lines[1]", "lines[1].extras", "total")),
    ]
    for body in [*map(json.dumps, cases), '{"lines":' + "[" * 900 + "]" * 900 + "}"]:
        for route, sent in (("run", body), ("next", f'{{"answers": {body}}}')):
            reply = client.post(f"/api/{route}", content=sent, headers={"Content-Type": "application/json"})
            assert reply.status_code in (200, 400, 422), (route, body)


def test_the_schema_is_the_bases_own_and_follows_an_edit(serve, base_file):
    client = serve(base_file(kbshell.load("order").text))
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    case, goals = schemas["Case"]["properties"], schemas["Outcome"]["properties"]["goals"]["properties"]
    assert list(case) == ["customer", "lines"] and case["customer"]["properties"]["tier"]["enum"] == [
        "basic",
        "gold",
        None,
    ]
    line = case["lines"]["items"]["properties"]
    assert list(line) == list(LINE) and line["extras"]["items"]["properties"]["price"]["minimum"] == 0
    assert (goals["total"]["type"], goals["notice.code"]["items"]["type"]) == (["number", "null"], ["string", "null"])
    for text, name in ((EVERY_TYPE, "born"), (FACTS, "owes")):
        base_file(text)
        assert name in client.get("/openapi.json").json()["components"]["schemas"]["Case"]["properties"]
