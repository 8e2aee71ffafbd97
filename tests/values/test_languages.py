import pytest

from kbshell.values.languages import language_of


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
