import html
import random
import re
from dataclasses import replace

import pytest

import kbshell
from kbshell.api.bundled import locate
from kbshell.authoring.rulebook import rulebook
from kbshell.language.writer import write_model
from tests.random_bases import random_model
from tests.wording import PROGRAMMERS_MARKS, unmarked_english

BASE = """
title "Fees <script>"
attribute age: integer 0..120
    ask "How old is <b>it</b>?"
attribute member: boolean
attribute fee: number
    default 12
table fees first
    | age     | member | -> fee      | because  |
    | < 6     | -      | 0           | "Small." |
    | [6..18) | no     | age * 2 + 1 |          |
rule old_hand
    if member and not (age < 70 or age in (80, 90))
    then fee = 1
    priority 2
test "a wrong hope"
    given age = 3, member = no
    expect fee = 5
"""


def lines_of(page):
    cells = re.sub(r"</t[dh]>", " | ", page.partition("<body>")[2])
    return [
        html.unescape(line).strip() for line in re.sub("<[^>]*>", "", re.sub("<li>|<p", "\n\\g<0>", cells)).splitlines()
    ]


def test_it_has_the_questions_the_rules_in_order_the_grids_and_the_examples(kbshell_cli, tmp_path):
    (tmp_path / "fees.kb").write_text(BASE)
    assert kbshell_cli("export", "fees.kb", "-o", "rules.html").exit_code == 0
    page = (tmp_path / "rules.html").read_text("utf-8")
    assert "<script>" not in page and "<b>" not in page
    lines, answer = lines_of(page), "the answer to “How old is <b>it</b>?”"
    wanted = [
        "How old is <b>it</b>? | a whole number, at least 0, at most 120 | Called “age” below. |",
        f"{answer} is at least 70 and {answer} is not one of 80 or 90",
        "Priority 2.",
        "1 | less than 6 | – | 0 | Small. |",
        "2 | at least 6 and less than 18 | no | (the age times 2) plus 1 |  |",
        "Otherwise the fee is 12.",
        "the fee is 5",
        "✗ The rules do not give this.",
    ]
    assert [line for line in lines if line in wanted] == wanted


def test_its_version_follows_the_rules_and_not_the_comments():
    def version(text):
        return re.search(r"version (\w+)", rulebook(kbshell.parse(text)))[1]

    assert version(BASE) == version(f"# A note.\n{BASE}") != version(BASE.replace("< 6", "< 5"))


@pytest.mark.parametrize("path", sorted(locate("car", (".kb",)).parent.glob("*.kb")), ids=lambda path: path.stem)
def test_a_bundled_base_reads_with_nothing_of_the_program_in_it(path):
    text = "\n".join(lines_of(rulebook(kbshell.load(path))))
    assert not PROGRAMMERS_MARKS.search(text) and "✗" not in text


def test_any_base_has_a_rulebook_and_none_of_it_stays_in_english():
    for seed in range(100):
        kb = kbshell.parse(write_model(replace(random_model(random.Random(seed)), language="ru")))
        text = re.sub("версия .*", "", "\n".join(lines_of(rulebook(kb))))
        assert not PROGRAMMERS_MARKS.search(text), seed
        assert not unmarked_english(text, "red green blue some text share part whole what is it rule"), seed
