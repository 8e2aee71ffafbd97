import json
from importlib.resources import files

import pytest
import regex

from kbshell.language.calls import USAGE
from kbshell.language.symbols import TYPE_NAMES
from kbshell.language.tokens import CLAUSE_KEYWORDS, STATEMENT_KEYWORDS

RULES = json.loads(files("kbshell.grammars").joinpath("kb.tmLanguage.json").read_text("utf-8"))["patterns"]


def scopes(line):
    """TextMate's method: the earliest match wins, and of those the first rule."""
    found, position = {}, 0
    while matches := [
        (match, rule) for rule in RULES if (match := regex.search(rule.get("match", '"[^"]*"'), line, pos=position))
    ]:
        match, rule = min(matches, key=lambda pair: pair[0].start())
        for group, capture in rule.get("captures", {0: rule}).items():
            found[match[int(group)]] = capture["name"]
        position = match.end()
    return found


@pytest.mark.parametrize(
    ("words", "line", "scope"),
    [
        (STATEMENT_KEYWORDS, "{} x", "storage.type"),
        (CLAUSE_KEYWORDS, "    {} x", "keyword.control"),
        (USAGE, "    if {}(x) > 1", "support.function"),
        (("lines", "line.extras"), "list {} of x", "entity.name.function"),
        (TYPE_NAMES, "attribute x: {}", "support.type"),
        (("android", "floor", "ничего", "priority", "line.no", "lines[1].in"), "    if x = {}", "meta.word"),
    ],
)
def test_the_editors_grammar_knows_the_languages_words(words, line, scope):
    for word in words:
        assert scopes(line.format(word))[word] == f"{scope}.kb"
