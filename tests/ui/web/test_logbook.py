import random
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import kbshell
from kbshell.sheets.answer_log import read_log

ENTRY = {"id": "a", "who": "=1+1", "answers": {"engine": "starts", "signs": []}}


def test_a_repeat_adds_no_row_but_another_consultation_does(serve, tmp_path):
    log = tmp_path / "log.csv"
    client = serve("car", log=log)
    respelt = ENTRY | {"answers": {"signs": "()", "Engine": "STARTS"}}
    changed = ENTRY | {"answers": {"engine": "starts", "signs": ["leak"]}}
    entries = [ENTRY, ENTRY, respelt, ENTRY | {"id": "b"}, changed]
    added = [client.post("/api/log", json=entry).json()["added"] for entry in entries]
    assert added == [True, False, False, True, True]
    assert list(read_log(log).frame["who"]) == ["=1+1"] * 3


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx"])
def test_a_correction_names_the_row_that_it_replaces_even_after_a_restart(serve, tmp_path, name):
    log, last = tmp_path / name, None
    for signs in ([], ["leak"], ["leak"], []):
        entry = ENTRY | {"answers": {"engine": "starts", "signs": signs}, "last": last}
        last = serve("car", log=log).post("/api/log", json=entry).json()["row"]
    rows = read_log(log).frame
    assert list(rows["replaces"]) == ["", *rows["date"][:2]] and rows["date"].is_unique


def test_a_receipt_holds_only_for_its_own_log(serve, tmp_path):
    entry = ENTRY | {"last": None}
    entry["last"] = serve("car", log=tmp_path / "a.csv").post("/api/log", json=entry).json()["row"]
    (tmp_path / "a.csv").unlink()
    for name in ("a.csv", "b.csv"):
        assert serve("car", log=tmp_path / name).post("/api/log", json=entry).json()["added"]
        assert "replaces" not in read_log(tmp_path / name).frame


def test_only_a_finished_consultation_is_logged_and_only_with_a_log(serve, tmp_path):
    assert serve("car").post("/api/log", json=ENTRY).status_code == 409
    client = serve("car", log=tmp_path / "log.csv")
    assert client.post("/api/log", json={"id": "a"}).status_code == 409
    assert client.post("/api/next", json={"answers": ENTRY["answers"]}).json()["result"]
    assert not (tmp_path / "log.csv").exists()


def test_a_row_that_could_not_be_written_can_be_sent_again(serve, tmp_path, capsys):
    folder = tmp_path / "logs"
    folder.mkdir()
    client = serve("car", log=folder / "log.csv")
    folder.rmdir()
    folder.write_text("no longer a folder")
    reply = client.post("/api/log", json=ENTRY)
    assert reply.status_code == 503 and str(folder) not in reply.text
    assert "could not be added" in capsys.readouterr().err
    folder.unlink()
    folder.mkdir()
    assert client.post("/api/log", json=ENTRY).json() == {"added": True}


def test_fifty_clients_at_once_get_no_error_and_lose_no_row(serve, tmp_path):
    log = tmp_path / "log.xlsx"
    address, kb, together = serve("music", log=log).base_url, kbshell.load("music"), threading.Barrier(50)

    def consult(number):
        rng, answers = random.Random(number), {}
        case = {name: rng.random() < 0.5 for name in kb.inputs}
        with httpx.Client(base_url=address, trust_env=False, verify=False, timeout=60) as client:
            together.wait(60)
            while question := client.post("/api/next", json={"answers": answers}).raise_for_status().json()["question"]:
                answers[question["attribute"]] = case[question["attribute"]]
            entry = {"id": str(number), "who": f"client {number}", "answers": answers}
            together.wait(60)
            added = [client.post("/api/log", json=entry).raise_for_status().json()["added"] for _ in range(2)]
        assert added == [True, False]
        return entry["who"], kb.run(case)["genre"] or ""

    with ThreadPoolExecutor(50) as pool:
        expected = list(pool.map(consult, range(50)))
    rows = read_log(log).frame
    assert sorted(zip(rows["who"], rows["genre"], strict=True)) == sorted(expected)
    assert not (tmp_path / "log.xlsx.pending.csv").exists()


def test_one_entry_sent_many_times_at_once_is_one_row(serve, tmp_path):
    client = serve("car", log=tmp_path / "log.csv")
    with ThreadPoolExecutor(10) as pool:
        added = list(pool.map(lambda _: client.post("/api/log", json=ENTRY).json()["added"], range(10)))
    assert sum(added) == len(read_log(tmp_path / "log.csv").frame) == 1
