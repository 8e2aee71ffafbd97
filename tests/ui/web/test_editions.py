import pytest

BASE = """include "more.kb"
attribute town: text
attribute fee: number
relation fees(town, fee: number) from "fees.csv"
goal fee
rule look_up if fees(`town`, ?fee) then fee = ?fee * rate
"""
RATE = "attribute rate: number\nfact rate = {}\n"


@pytest.fixture
def client(serve, base_file):
    base_file(RATE.format(1), "more.kb")
    base_file("town,fee\nYork,5\n", "fees.csv")
    return serve(base_file(BASE))


def fee(client):
    return client.post("/api/next", json={"answers": {"town": "York"}}).json()["result"]["goals"]["fee"]


def test_an_edit_to_any_of_its_files_is_picked_up(client, base_file):
    fees = [fee(client)]
    for text, name in [
        (RATE.format(20), "more.kb"),
        ("town,fee\nYork,10\n", "fees.csv"),
        (BASE.replace("* rate", "* rate + 1"), "base.kb"),
    ]:
        base_file(text, name)
        fees.append(fee(client))
    assert fees == [5, 100, 200, 201]


@pytest.mark.parametrize("broken", ["", "rule ???", BASE.replace("fees.csv", "none.csv"), None])
def test_the_last_good_edition_is_served_while_the_file_is_broken(client, base_file, capsys, broken):
    edition = client.get("/api/base").json()["edition"]
    path = base_file(broken or "")
    if broken is None:
        path.unlink()
    assert (fee(client), client.get("/api/base").json()["edition"]) == (5, edition)
    assert capsys.readouterr().err.count("Still serving") == 1
    base_file(BASE.replace("* rate", "* 3"))
    assert fee(client) == 15
    assert client.post("/api/next", json={"edition": edition}).status_code == 409


def test_a_file_that_was_named_before_it_was_written_is_waited_for(client, base_file):
    base_file(BASE.replace("more.kb", "later.kb"))
    assert fee(client) == 5
    base_file(RATE.format(2), "later.kb")
    assert fee(client) == 10
