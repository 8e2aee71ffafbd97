"""What a caption hints at. Structure decides first; these words only settle what it leaves open."""

import re


def _pattern(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


_PROBABILITY = r"(?:probabilit(?:y|ies)|prob\.?|вероятност[ьи]|xác suất|p)"
_PRIOR = _pattern(
    r"\bpriors?\b(?! (?!prob|p\b|of\b|for\b|table|belief|value|chance)[^\W\d])",
    r"\ba.?priori|апр[иі]ор|tiên nghiệm|base rate|prevalence|先验",
    rf"(?:initial|starting|начальн\w+|исходн\w+) {_PROBABILITY}\b|xác suất ban đầu",
    r"^[pр] ?(?:\( ?[hн]\w? ?\)|[0₀])$",
)
_BARE_PROBABILITY = _pattern(rf"^(?:{_PROBABILITY}|р|вероятность исхода)\W*$")
_POSTERIOR = _pattern(r"posterior|апостериор|hậu nghiệm|\bresult|результат|kết quả|итогов|p ?\( ?h ?[|/]")
_ONLY_POSTERIOR = _pattern(
    rf"^(?:{_PROBABILITY} )?(?:(?:a )?posteriori?s?|апостериорн\w+|hậu nghiệm)(?: {_PROBABILITY})?\W*$",
    r"^p ?\( ?h ?\| ?e ?\)$",
)
_ANSWERS = _pattern(r"^(?:(?:your |user )?answers?|ответы?(?: пользователя)?|(?:câu )?trả lời)\W*$")
_ANY_PROBABILITY = _pattern(r"probab|wahrscheinlichk|prawdopodob|вероятност|мовірн|xác suất|olasılı|概率|確率|확률")
_PN = _pattern(
    r"\b[pр] ?[(_]? ?(?:n|no|н|нет|không)(?![^\W\d])|^[pр] ?[-−–]$",
    r"[|/] ?(?:not|не|không|[¬~!-]) ?[hн]|^(?:if )?(?:no|нет|không|false|absent)$",
)
_PY = _pattern(
    r"\b[pр] ?[(_]? ?(?:y|yes|у|да|có)(?![^\W\d])|^[pр] ?\+$",
    r"[eе] ?[|/] ?[hн]|^(?:if )?(?:yes|да|có|true|present)$",
)
_TOTAL = _pattern(r"^(?:(?:grand |check ?)?(?:totals?|sum)|итого?|всего|сумма|tổng|cộng|[Σ∑])(?: (?:cộng|số))?\W*$")
_AVERAGE = _pattern(r"^(?:average|mean|среднее|trung bình)\b")
_QUESTION = _pattern(
    r"\b(?:questions?|symptoms?|evidences?|signs?|features?|frage|pregunta)(?![^\W\d])|^[qe] ?\d+$",
    r"вопрос|симптом|признак|свидетельств|питання|\bcâu\b|triệu chứng|dấu hiệu|bằng chứng",
)
_OUTCOME = _pattern(
    r"\b(?:outcomes?|hypothes[ie]s|diagnos[ie]s|diseases?|results?|conclusions?)(?![^\W\d])|^h ?\d+$",
    r"\bисход|гипотез|диагноз|болезн|заболеван|результат|giả thuyết|kết quả|kết luận|\bbệnh\b",
)
_PLACEHOLDER = re.compile(r"((?:[^\W\d]+[ .]?){0,2})[№#]? ?(\d{1,6})(?:-\w{1,2})?[.):]?((?: ?[^\W\d]+){0,2})")
_NUMBERED = re.compile(r"(?:[^\W\d]{1,8}(?: hỏi)? ?[№#]?)?(\d{1,6}) ?(?:[.):](?: |(?!\d))|[-–—] )(\S.*)")


def names_priors(text: str) -> bool:
    return not text.endswith("?") and _PRIOR.search(text) is not None


def names_probability(text: str) -> bool:
    return _BARE_PROBABILITY.search(text) is not None


def names_posteriors(text: str) -> bool:
    return _POSTERIOR.search(text) is not None


def is_posterior(text: str) -> bool:
    """As `names_posteriors`, but not for words such as `Test result`, which may well be a question."""
    return _ONLY_POSTERIOR.search(text) is not None


def names_answers(text: str) -> bool:
    return _ANSWERS.search(text) is not None


def mentions_probability(text: str) -> bool:
    return _ANY_PROBABILITY.search(text) is not None


def names_pn(text: str) -> bool:
    return _PN.search(text) is not None


def names_py(text: str) -> bool:
    return _PY.search(text) is not None and not names_pn(text)


def is_py_or_pn(text: str) -> bool:
    """As `names_py` and `names_pn`, but not for a bare yes or no, which may well be an outcome."""
    return text[0] in "PpРр" and (names_py(text) or names_pn(text))


def names_total(text: str) -> bool:
    return _TOTAL.search(text) is not None


def names_average(text: str) -> bool:
    return _AVERAGE.search(text) is not None


def names_questions(text: str) -> bool:
    return _QUESTION.search(text) is not None


def names_outcomes(text: str) -> bool:
    return _OUTCOME.search(text) is not None


def asks(text: str) -> bool:
    return text.endswith(("?", "？", "؟"))


def placeholder(text: str) -> tuple[str, int] | None:
    """The stem and the number of a label such as `Q3`, `3 вопрос` or `3`, which says nothing but its number."""
    match = _PLACEHOLDER.fullmatch(text) if len(text) < 30 else None
    if match is None or (match[1] and match[3]):
        return None
    return (match[1] + match[3]).strip().casefold(), int(match[2])


def numbered(text: str) -> tuple[int, str] | None:
    """The number and the words of a question such as `3. Is it loud?`."""
    match = _NUMBERED.fullmatch(text)
    return (int(match[1]), match[2]) if match else None
