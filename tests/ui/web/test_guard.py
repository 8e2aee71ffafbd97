from kbshell.ui.web.guard import LARGEST_BODY

ENTRY = {"id": "1", "finish": True}


def test_only_its_own_names_are_answered(serve):
    client = serve("music", names=["Clinic.example", "клиника.example"])
    own = ["localhost:1", "127.0.0.1", "[::1]:80", "clinic.example:8000", "клиника.example".encode("idna")]
    others = ["other.example", "localhost.other.example", "127.0.0.1.other.example", "", "[", "a..b"]
    assert {client.get("/", headers={"Host": host}).status_code for host in own} == {200}
    assert {client.get("/api/base", headers={"Host": host}).status_code for host in others} == {400}


def test_other_origins_cannot_write(serve, tmp_path):
    log = tmp_path / "log.csv"
    client = serve("music", log=log)
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert client.post("/api/log", json=ENTRY, headers=headers).status_code == 403
        assert "access-control-allow-origin" not in client.options("/api/log", headers=headers).headers
    for headers in ({}, {"Content-Type": "text/plain"}, {"Content-Type": "application/x-www-form-urlencoded"}):
        assert client.post("/api/log", content='{"id": "1", "finish": true}', headers=headers).status_code == 415
    assert not log.exists()
    assert client.post("/api/log", json=ENTRY, headers={"Origin": str(client.base_url)}).json() == {"added": True}


def test_a_large_request_is_refused_whether_or_not_it_states_its_size(serve):
    client, headers = serve("music"), {"Content-Type": "application/json"}
    largest = b"{}".ljust(LARGEST_BODY)
    assert client.post("/api/next", content=largest, headers=headers).status_code == 200
    for content in (largest + b" ", iter([largest, b" "])):
        reply = client.post("/api/next", content=content, headers=headers)
        assert reply.status_code == 413 and "1 MB" in reply.json()["errors"][0]["message"]


def test_no_file_is_served_but_the_page(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = serve("music", log=tmp_path / "log.csv")
    client.post("/api/log", json=ENTRY).raise_for_status()
    for path in ("/log.csv", "/music.kb", "/__init__.py", "/%2e%2e/app.py", "/docs", "/redoc"):
        assert client.get(path).status_code == 404


def test_every_reply_forbids_outside_content(serve):
    client = serve("music")
    for reply in (client.get("/"), client.get("/nothing"), client.post("/api/next")):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
