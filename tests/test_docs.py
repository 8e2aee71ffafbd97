"""Runs the examples of each page, top to bottom, in an empty folder."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
TYPED = re.compile(r"^> (.*\n)", re.MULTILINE)
NOISE = re.compile(r"^Fontconfig warning.*\n", re.MULTILINE)


def tidy(text):
    return "\n".join(line.rstrip() for line in text.strip("\n").splitlines()) + "\n"


def check_console(body):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "100",
        "PYTHONUNBUFFERED": "1",
    }
    for example in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        printed = subprocess.run(
            ["bash", "-c", command],
            input="".join(TYPED.findall(expected)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=environment,
        ).stdout
        expected, shown = (tidy(NOISE.sub("", TYPED.sub("", text))) for text in (expected, printed))
        matches = doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS)
        assert matches, f"$ {command}\nprinted:\n{printed}"


def check_python(body, names):
    example = doctest.DocTestParser().get_doctest(body, names, "example", None, 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(
        example, out=report.append, clear_globs=False
    )
    assert not outcome.failed, "".join(report)
    names.update(example.globs)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^```(kb|console|pycon)", page.read_text("utf-8"), re.MULTILINE)],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_do_what_the_page_says(page, kbshell_cli):
    names = {}
    for language, title, body in FENCE.findall(page.read_text("utf-8")):
        file = Path(title or "example.kb")
        if title or language == "kb":
            file.write_text(body, "utf-8")
        if language == "kb":
            outcome = kbshell_cli("test", file)
            assert outcome.exit_code == 0, outcome.output
        elif language == "console":
            check_console(body)
        elif language == "pycon":
            check_python(body, names)
