import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parent.parent


def test_every_package_is_shipped():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(file.parent.relative_to(ROOT).parts) for file in (ROOT / "kbshell").rglob("*.py")}
    assert set(listed) == found | {"kbshell.docs", "kbshell.grammars", "kbshell.knowledge"}


def newest_python():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for minor in range(sys.version_info.minor + 5, sys.version_info.minor, -1):
        for python in filter(None, [*pyenv.glob(f"versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]):
            if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0:
                return python
    return sys.executable


downloads = pytest.mark.skipif(not os.environ.get("CI"), reason="downloads packages; set CI=true to run it")


def copy_project(source):
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "site", "*.egg-info", "__pycache__"))


@downloads
def test_a_plain_install_on_the_newest_python_runs_from_another_folder(tmp_path):
    source, tools = tmp_path / "source", tmp_path / "environment" / "bin"
    copy_project(source)
    subprocess.run([newest_python(), "-m", "venv", tools.parent], check=True)
    subprocess.run([tools / "pip", "install", "-q", source], check=True)
    shutil.rmtree(source)

    def kbshell(*arguments, stdin=""):
        return subprocess.run(
            [tools / "kbshell", *arguments], input=stdin, cwd=tmp_path, capture_output=True, text=True
        )

    assert "Genre: rap" in kbshell("consult", "music", stdin="yes\n" * 10).stdout
    assert kbshell("learn", "weather", "--target", "play", "-o", "weather.kb").returncode == 0
    assert kbshell("run", "weather.kb", "weather", "-o", "results.xlsx").returncode == 0
    assert kbshell("--help").returncode == 0
    without_extra = kbshell("verify", "car")
    assert without_extra.returncode == 2 and ".[verify]" in without_extra.stderr
    assert ".[course]" in kbshell("course").stderr


@downloads
def test_the_home_page_installs_a_course_that_needs_no_checkout(tmp_path):
    source = tmp_path / "source"
    copy_project(source)
    *installing, starting = re.search("```sh\n(.*?)```", (ROOT / "docs/index.md").read_text("utf-8"), re.S)[
        1
    ].splitlines()
    subprocess.run(["sh", "-ec", "\n".join(installing)], cwd=source, check=True)
    for folder in ("docs", "kbshell", "knowledge", "grammars", "build"):
        shutil.rmtree(source / folder)
    command = ["sh", "-ec", f"{installing[1]}\nexec {starting} --port 0"]
    with subprocess.Popen(command, cwd=source, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = httpx.Client(base_url=server.stdout.readline().strip(), trust_env=False, timeout=60)
            assert "Chapter 4. Trees" in client.get("trees/").text
            for file in ("play.svg", "../images/car.svg", "../course/main.js", "../course/shared/speech.js"):
                assert client.get(client.base_url.join(file)).status_code == 200
            script = "kbshell diff car car\nkbshell lab network weather -t play -o network.svg"
            outcome = client.post(client.base_url.join("../course/run"), json={"script": script}).json()
            assert (outcome["status"], list(outcome["written"])) == (0, ["network.svg"])
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()
