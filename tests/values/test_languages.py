import re
from datetime import date, datetime
from itertools import product

import pytest

from kbshell.model import Attribute, Kind
from kbshell.values import BadValue, read_value
from kbshell.values.languages import language_of
from kbshell.values.spoken import Shown
from kbshell.words import say


@pytest.mark.parametrize(
    ("text", "otherwise", "language"),
    [
        ("Do you like the café?", "ru", "en"),
        ("Вы любите rock или jazz?", "en", "ru"),
        ("Чи є у вас їжа?", "en", "uk"),
        ("Так?", "uk", "uk"),
        ("Bạn có thích nhảy không?", "en", "vi"),
        ("Có ho không?", "en", "vi"),
        ("Ho?", "vi", "vi"),
        ("Ist der Motor kalt?", "en", "de"),
        ("Avez-vous de la fièvre ?", "en", "fr"),
        ("क्या आपको बुखार है?", "en", "hi"),
        ("熱がありますか", "en", "ja"),
        ("你发烧吗", "en", "zh"),
        ("Is the resistance over 5 Ω?", "en", "en"),
        ("1?", "ru", "ru"),
        ("", "en", "en"),
    ],
)
def test_the_language_is_told_from_the_text(text, otherwise, language):
    assert language_of(text, otherwise) == language


@pytest.mark.parametrize(
    ("language", "kind", "typed", "value"),
    [
        ("ru", Kind.NUMBER, "1,125", 1.125),
        ("ru", Kind.NUMBER, "1 500,5", 1500.5),
        ("vi", Kind.NUMBER, "1.125", 1125),
        ("vi", Kind.NUMBER, "1,500", 1.5),
        ("vi", Kind.NUMBER, "1.5", 1.5),
        ("vi", Kind.INTEGER, "30.000", 30000),
        ("en", Kind.NUMBER, "1,500", 1500),
        ("vi", Kind.DATE, "03/04/2020", date(2020, 4, 3)),
        ("en_US", Kind.DATE, "03/04/2020", date(2020, 3, 4)),
        ("en-GB", Kind.DATE, "03/04/2020", date(2020, 4, 3)),
        ("de", Kind.DATE, "3. März 2020", date(2020, 3, 3)),
        ("es", Kind.DATE, "3 de enero de 2020", date(2020, 1, 3)),
        ("ru", Kind.BOOLEAN, "Нет", False),
    ],
)
def test_a_declared_language_settles_what_is_typed(language, kind, typed, value):
    assert read_value(Attribute("x", kind), typed, language) == value


@pytest.mark.parametrize(("language", "kind", "typed"), [("ru", Kind.NUMBER, "1.500"), ("en", Kind.DATE, "03/04/2020")])
def test_a_spelling_that_the_language_does_not_settle_is_still_queried(language, kind, typed):
    with pytest.raises(BadValue, match="could be"):
        read_value(Attribute("x", kind), typed, language)


@pytest.mark.parametrize("language", ["en", "ru", "vi", "de", "fr"])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Kind.NUMBER, 1234567.125),
        (Kind.NUMBER, 1.125),
        (Kind.INTEGER, 12000),
        (Kind.DATE, date(2020, 3, 4)),
        (Kind.DATETIME, datetime(2020, 3, 4, 7, 30)),
    ],
)
def test_what_is_shown_can_be_typed_back(language, kind, value):
    attribute = Attribute("x", kind)
    assert read_value(attribute, say(Shown(value, attribute), language), language) == value


def test_a_foreign_name_does_not_change_the_language_of_a_question():
    assert language_of("Do you live in Hà Nội?") == "en"


def test_no_refusal_of_an_answer_stays_in_english():
    attributes = [Attribute("поле", kind, ("один", "два")) for kind in Kind] + [
        Attribute("поле", Kind.NUMBER, low=low, high=high, places=2, unit=unit)
        for low, high, unit in ((0, None, "€"), (None, 100, None), (0, 9, "дней"))
    ]
    answers = [
        "жук",
        "1,500",
        "1.500",
        "-5",
        "500",
        "0,125",
        "85%",
        "1e999",
        "1,5",
        "03/04/2020",
        "3.4.20",
        "24:00",
        "0.25",
        "43000",
        "5кг",
        "2020-04-30",
    ]
    refused = 0
    for attribute, answer in product(attributes, [*answers, "2020-04-30 07:30", "07:30+03:00", "P1M"]):
        try:
            read_value(attribute, answer)
        except BadValue as error:
            refused += 1
            assert not re.search("[a-z]{2}", say(error.diagnostics[0].message, "ru"))
    assert refused > 100
