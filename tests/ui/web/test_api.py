import json
import random

import pytest

import kbshell
from tests.ui.web.bases import EVERY_TYPE

JSON = {"Content-Type": "application/json"}


def turn(client, answers, **more):
    reply = client.post("/api/next", json={"answers": answers, **more})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.parametrize("name", ["music", "car", "animals", "hybrid", "certainty", "loan", "access"])
def test_it_asks_and_concludes_as_the_library_does(serve, name):
    client, kb, rng = serve(name), kbshell.load(name), random.Random(0)
    for _ in range(3):
        consultation, answers = kb.consult(), {}
        while question := (progress := turn(client, answers))["question"]:
            assert question["text"] == consultation.next_question().text
            assert question["why"] == consultation.why().to_json()
            offered = [choice["value"] for choice in question["choices"]]
            usual = {"boolean": [True, False], "date": ["2001-02-03"], "text": ["ann"]}.get(question["type"])
            value = rng.choice([None, *(offered or usual or [question["low"] or 1]) * 3])
            answers[question["attribute"]] = value
            consultation.answer(question["attribute"], value)
        assert consultation.next_question() is None
        assert consultation.result.to_json().items() <= progress["result"].items()
        assert progress["result"]["how"] == consultation.result.how().to_json()


def test_a_question_says_how_to_answer_it(serve):
    client = serve(EVERY_TYPE)
    question = turn(client, {"colour": "RED"}, ask="volts")["question"]
    assert question["text"] == "How many volts, for Bright red?"
    assert (question["type"], question["low"], question["high"], question["why"]) == ("number", 0, 16, None)
    assert question["help"] == "Measure with the engine off."
    assert turn(client, {})["question"]["choices"][0] == {"value": "red", "label": "Bright red"}


def test_answers_are_read_as_people_type_them(serve):
    given = {"Volts": "0,6", "sure": {"value": "да", "certainty": 0.4}, "signs": [], "born": "?"}
    understood = [(a["attribute"], a["value"], a["certainty"]) for a in turn(serve(EVERY_TYPE), given)["answers"]]
    assert understood == [("volts", 0.6, 1), ("sure", True, 0.4), ("signs", [], 1), ("born", None, 0)]


def test_finishing_early_names_what_is_missing(serve):
    result = turn(serve("car"), {"engine": "silent", "signs": []}, finish=True)["result"]
    assert not result["settled"] and result["missing"] == ["lights_dim", "volts"]
    assert result["missing_questions"][1] == "What does the battery read, in volts?"
    unknown = {"findings": None, "undecided": [], "incomplete": False, "at_least": None, "at_most": None}
    assert result["conclusions"][0].items() >= {"attribute": "fault", **unknown}.items()


def test_members_rows_and_conflicts_are_put_in_words(serve):
    client = serve(
        "attribute a: boolean\nattribute b: boolean\nattribute kit: many of hat | coat\nattribute way: up | down\n"
        "relation pair(name, size: integer)\nfact pair(ann, 2)\ngoal kit, way, pair\n"
        "rule one if a then kit has hat certainty 0.5, way = up\nrule two if a then way = down\n"
        "rule three if b then kit has coat\nrule four if b then pair(bob, 3)\n"
    )
    result = turn(client, {"a": True, "b": None})["result"]
    kit, way, pair = result["conclusions"]
    assert (kit["findings"], kit["undecided"]) == ([{"value": "hat", "text": "hat", "certainty": 0.5}], ["coat"])
    assert way["findings"] is None and result["warnings"][0].startswith("conflict on way")
    assert pair["findings"] == [{"value": ["ann", 2], "text": "ann, 2", "certainty": 1}] and pair["incomplete"]


def test_ask_all_goes_in_written_order(serve):
    assert turn(serve("music", ask_all=True), {"dances": True})["question"]["attribute"] == "new_releases"


def test_every_wrong_answer_is_named(serve):
    reply = serve("car").post("/api/next", json={"answers": {"engine": "hums", "volt": 3, "lights_dim": True}})
    engine, volt = reply.json()["errors"]
    assert reply.status_code == 422
    assert engine["attribute"] == "engine" and "cranks" in engine["message"]
    assert volt["attribute"] == "volt" and "did you mean 'volts'" in volt["message"]


def test_a_malformed_body_gets_its_cause(serve):
    client = serve(EVERY_TYPE)
    for body, cause in [
        ("{answers", "not JSON"),
        ("", "must be a JSON object"),
        ("[]", "must be a JSON object"),
        ('{"sure": true}', "sure: there is no such field"),
        ('{"answers": []}', "answers: "),
        ('{"answers": {"sure": {"value": true, "certainty": 2}}}', "sure: certainty: "),
        ('{"answers": {"sure": {"certainty": 1}}}', "sure: value: "),
        ('{"ask": "verdict"}', "cannot be given"),
        ('{"answers": {"volts": 1e999}}', "volts"),
    ]:
        reply = client.post("/api/next", content=body, headers=JSON)
        assert reply.status_code == 422 and cause in reply.json()["errors"][0]["message"], body


def test_no_value_of_any_type_breaks_the_server(serve, tmp_path):
    client = serve(EVERY_TYPE, log=tmp_path / "log.csv")
    odd = [float("nan"), 10**400, -1e308, "\ud800", "\x00", [[1]], [{}], [None], {"value": {}}, "9" * 5000, True]
    for value in odd:
        for name in [*client.get("/api/base").json()["inputs"], "\ud800"]:
            body = json.dumps({"answers": {name: value}, "finish": True})
            assert client.post("/api/next", content=body, headers=JSON).status_code in (200, 422), body
        body = json.dumps({"answers": {"remark": value}, "finish": True, "id": "1", "who": value})
        assert client.post("/api/log", content=body, headers=JSON).status_code in (200, 422), body
    assert client.post("/api/next", content="[" * 100_000, headers=JSON).status_code == 400


def test_the_description_covers_the_api_and_its_refusals(serve):
    description = serve("music").get("/openapi.json").json()
    assert set(description["paths"]) == {
        "/api/base",
        "/api/next",
        "/api/log",
        "/api/run",
        "/api/why-not",
        "/api/document",
    }
    replies = description["paths"]["/api/next"]["post"]["responses"]
    shapes = {status: reply["content"]["application/json"]["schema"]["$ref"] for status, reply in replies.items()}
    assert shapes == {"200": "#/components/schemas/Progress", "default": "#/components/schemas/Errors"}
