import pickle
import subprocess
import sys
from string import Formatter

import pytest

from kbshell.words import Joined, Listing, Message, Plural, catalogue, languages, say
from kbshell.words.__main__ import marked, refreshed, written
from kbshell.words.catalogues import FOLDER


@pytest.fixture(scope="module")
def patterns():
    return set(marked())


def places(pattern):
    return {name for _, name, _, _ in Formatter().parse(pattern) if name is not None}


@pytest.mark.parametrize("language", languages()[1:])
def test_every_message_has_a_translation_with_its_places(patterns, language):
    translations = catalogue(language)
    for pattern in patterns:
        if isinstance(pattern, str):
            assert places(translations[pattern]) == places(pattern), pattern
        else:
            assert all(places(form) == places(pattern[1]) for form in translations[pattern[0]].values()), pattern


@pytest.mark.parametrize("language", languages()[1:])
def test_a_catalogue_is_as_refreshing_leaves_it(patterns, language):
    text = (FOLDER / f"{language}.po").read_text("utf-8")
    assert text == written(refreshed(language, patterns)), "run `python -m kbshell.words`"


@pytest.mark.parametrize(
    ("language", "count", "said"),
    [
        ("en", 1, "1 decimal place"),
        ("en", 1200, "1,200 decimal places"),
        ("ru", 21, "21 знак после запятой"),
        ("ru-BY", 3, "3 знака после запятой"),
        ("ru", 1200, "1\xa0200 знаков после запятой"),
        ("vi", 1200, "1.200 chữ số thập phân"),
        ("de", 1200, "1.200 decimal places"),
    ],
)
def test_a_plural_takes_the_form_of_its_count(language, count, said):
    assert say(Plural("{count} decimal place", "{count} decimal places", count), language) == said


def test_messages_nest_and_the_text_of_a_user_stays_as_it_is():
    words = Joined(": ", ["{yes}", Listing([Message("yes"), "yes", Message("no")], "or")])
    assert words == "{yes}: yes, yes or no"
    assert say(pickle.loads(pickle.dumps(words)), "ru") == "{yes}: да, yes или нет"


def test_english_does_without_babel():
    program = (
        "import sys; from kbshell.words import *;"
        "say(Listing([Plural('{count} a', '{count} b', 2), Message('c')]), 'en'); print('babel' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
