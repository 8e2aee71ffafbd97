import base64
import re

import httpx
import pytest

from kbshell.diagnostics import KBError
from kbshell.ui.course import running
from kbshell.ui.course.running import Example, run_example
from kbshell.ui.course.scripts import read_script
from tests.test_docs import FENCE, ROOT

WET = "attribute wet: boolean\nattribute slip: boolean\nrule r if wet then slip\n"
# What bash, PowerShell and the Command Prompt all read alike.
PORTABLE = re.compile(r'kbshell( [\w.=-]+| "[^"$%`!\\]+")*')


def test_every_command_of_the_course_reads_alike_in_every_shell():
    pages = [page.read_text("utf-8") for page in (ROOT / "docs/tutorial").glob("*.md")]
    fences = [fence for page in pages for fence in FENCE.findall(page)]
    commands = [line[2:] for _, _, body in fences for line in body.splitlines() if line.startswith("$ ")]
    assert len(commands) > 40 and not [line for line in commands if not PORTABLE.fullmatch(line)]
    assert {language for language, _, _ in fences} == {"kb", "csv", "console", "text"}


def test_a_script_is_commands_and_the_lines_typed_to_them():
    first, second = read_script('$ kbshell run a --set "b=c > d" e=#1\n\nkbshell consult a\n> yes\n>:why')
    assert (first.arguments, first.typed) == (["run", "a", "--set", "b=c > d", "e=#1"], [])
    assert second.typed == ["yes", ":why"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("python -V", "only kbshell"),
        ("> yes", "only kbshell"),
        ("kbshell run car | more", "no shell"),
        ("kbshell run car;dir", "no shell"),
        ("kbshell run car >out.txt", "no shell"),
        ('kbshell run "car', "not closed"),
        ("kbshell serve car", "at a terminal"),
        ("kbshell -- course", "at a terminal"),
        ("", "no command"),
        pytest.param("kbshell " * 2000, "at most", id="long"),
    ],
)
def test_anything_but_a_plain_command_is_refused(script, reason):
    with pytest.raises(KBError, match=reason):
        run_example(Example(script))


@pytest.mark.parametrize("name", ["../a.kb", "a/b.kb", "a\\b.kb", "c:a.kb", ".kb", ""])
def test_a_file_has_a_plain_name(name):
    with pytest.raises(KBError, match="plain name"):
        run_example(Example("kbshell --version", {name: WET}))


@pytest.mark.parametrize(
    ("script", "base"),
    [
        ("kbshell check {folder}/other.kb", ""),
        ("kbshell graph a.kb --force -o{folder}/other.md", WET),
        ("kbshell check a.kb", 'include "{folder}/other.kb"'),
        ("kbshell check a.kb", 'include "../../../../../../../..{folder}/other.kb"'),
        ("kbshell run a.kb", 'relation r(x) from "{folder}/other.csv"\ngoal r'),
        ("kbshell consult a.kb\n> :save {folder}/saved.json", WET),
    ],
)
def test_no_path_leaves_the_scratch_folder(tmp_path, script, base):
    for name in ("other.kb", "other.md", "other.csv"):
        (tmp_path / name).write_text("x\nprivate\n")
    script, base = (text.format(folder=tmp_path.as_posix()) for text in (script, base))
    outcome = run_example(Example(script, {"a.kb": base}))
    assert outcome.status == 2 and "its own folder" in outcome.output and "private" not in outcome.output
    assert [file.read_text() for file in tmp_path.iterdir()] == ["x\nprivate\n"] * 3


def test_a_file_of_the_example_is_never_imported():
    outcome = run_example(Example("kbshell run --halp", {"click.py": "raise SystemExit(7)"}))
    assert outcome.status == 2 and outcome.output.startswith("Usage: kbshell run")


def test_a_long_run_is_stopped_and_long_output_is_cut(monkeypatch):
    monkeypatch.setattr(running, "_MOST_BYTES", 100)
    assert run_example(Example("kbshell --help")).output.endswith("\nThe rest of the output is left out.\n")
    monkeypatch.setattr(running, "SECONDS", 0.2)
    outcome = run_example(Example("kbshell run life --facts alive=gun --steps 1000000\nkbshell --version"))
    assert outcome.status == 2 and outcome.output.endswith("A terminal sets no limit.\n")


def test_only_the_earlier_commands_that_are_needed_run_again():
    earlier = ["kbshell graph none -o a.md", "kbshell graph a.kb --output=a.md", "slip", "kbshell graph none -o b.md"]
    outcome = run_example(Example("kbshell graph a.kb -o c.dot", {"a.kb": f"# See a.md.\n{WET}"}, earlier))
    assert (outcome.status, list(outcome.written)) == (0, ["c.dot"])
    assert b"digraph" in base64.b64decode(outcome.written["c.dot"])
    failed = run_example(Example("kbshell check b.md", {}, earlier))
    assert failed.status == 2 and failed.output.startswith("This needs an earlier command, which failed.")


def test_the_server_wants_its_token_its_own_name_and_its_own_pages(course):
    job, client = {"script": "kbshell --version"}, httpx.Client(base_url=course, trust_env=False, timeout=60)
    assert client.base_url.host == "127.0.0.1"
    assert "version" in client.post("course/run", json=job).json()["output"]
    for path in ("/", "/tutorial/", f"/{'0' * 32}/"):
        assert client.get(client.base_url.join(path)).status_code == 403
        assert client.post(client.base_url.join(f"{path}course/run"), json=job).status_code == 403
    assert client.get("", headers={"Host": "other.example"}).status_code == 400
    assert client.post("course/run", json=job, headers={"Origin": "http://other.example"}).status_code == 403
    assert client.post("course/run", data=job).status_code == 415
    assert client.post("course/run", json={"script": 1}).status_code == 422
