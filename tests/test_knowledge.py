"""Every bundled base passes its tests, and has just the findings on record. Some have them on purpose."""

import json
from pathlib import Path

import pytest

from kbshell.api.bundled import bundled_files

RECORDED = json.loads(Path(__file__).with_name("knowledge_findings.json").read_text("utf-8"))


@pytest.mark.parametrize("name", [file.stem for file in bundled_files([".kb"])])
def test_a_bundled_base(kbshell_cli, name):
    outcome = kbshell_cli("test", name)
    assert outcome.exit_code == 0 and " passed" in outcome.stdout, outcome.output
    checked, verified = (
        json.loads(kbshell_cli(*words, name, "--json").stdout)["findings"]
        for words in (["check"], ["verify", "--timeout", "120"])
    )
    found = [finding["code"] for finding in checked] + [
        f"{finding['kind']} {finding['attribute']}" for finding in verified
    ]
    assert sorted(found) == RECORDED[name]
