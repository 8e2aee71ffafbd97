"""What a caption says, in English, Russian or Vietnamese."""

import re
from enum import Enum


class Half(Enum):
    PY = "Py"
    PN = "Pn"


def _pattern(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


_PROBABILITY = r"(?:probabilit(?:y|ies)|prob\.?|вероятност[ьи]|xác suất|p)"
_PRIOR = _pattern(
    r"\bpriors?\b(?![ -](?!prob|p\b|of\b|for\b|table|belief|value|chance)[^\W\d])",
    r"\ba.?priori|апр[иі]ор|tiên nghiệm|^[pр] ?\( ?[hн]\w? ?\)$",
)
_STARTING_FIGURE = _pattern(
    r"base rate|prevalence|^[pр][0₀]$",
    rf"(?:initial|starting|начальн\w+|исходн\w+) {_PROBABILITY}\b|xác suất ban đầu",
)
_BARE_PROBABILITY = _pattern(rf"^(?:{_PROBABILITY}|р|вероятность исхода)\W*$")
_POSTERIOR = _pattern(r"posterior|апостериор|hậu nghiệm|\bresult|результат|kết quả|итогов|p ?\( ?h ?[|/]")
_ONLY_POSTERIOR = _pattern(
    rf"^(?:{_PROBABILITY} )?(?:(?:a )?posteriori?s?|апостериорн\w+|hậu nghiệm)(?: {_PROBABILITY})?\W*$",
    r"^p ?\( ?h ?\| ?e ?\)$",
)
_ANSWERS = _pattern(r"^(?:(?:your |user )?answers?|ответы?(?: пользователя)?|(?:câu )?trả lời)\W*$")
_ANY_PROBABILITY = _pattern(r"probab|вероятност|xác suất")
_EVIDENCE = _pattern(
    r"expert (?:sheet|system|table)|bayes|symptom|evidence|hypothes|diagnos",
    r"экспертн\w+ (?:лист|систем|таблиц)|байес|симптом|свидетельств|гипотез|диагно|\bисход(?:ы|ов|а)?\b",
    r"(?:hệ|bảng) chuyên gia|triệu chứng|giả thuyết|chẩn đoán",
)
_GIVEN = r"[pр] ?\( ?\w+ ?[|/] ?"
_SYMBOLS = {
    Half.PN: _pattern(
        rf"(?<!\w)(?:{_GIVEN}(?:not|не|không|[¬~!-]) ?[hн]\w? ?\)|[pр] ?\((?:n|no|н|нет|không)\)"
        r"|[pр][ _]?(?:n|no|н|нет|không)(?!\w)|[pр] ?[-−–]$)"
    ),
    Half.PY: _pattern(
        rf"(?<!\w)(?:{_GIVEN}[hн]\w? ?\)|[pр] ?\((?:y|yes|у|да|có)\)|[pр][ _]?(?:y|yes|у|да|có)(?!\w)|[pр] ?\+$)"
    ),
}
_WORDS = {
    Half.PN: _pattern(r"^(?:if )?(?:no|нет|không|false|absent)$"),
    Half.PY: _pattern(r"^(?:if )?(?:yes|да|có|true|present)$"),
}
_TOTAL = _pattern(r"^(?:(?:grand |check ?)?(?:totals?|sum)|итого?|всего|сумма|tổng|cộng|[Σ∑])(?: (?:cộng|số))?\W*$")
_AVERAGE = _pattern(r"^(?:average|mean|среднее(?: значение)?|trung bình)\W*$")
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


def is_prior(text: str) -> bool:
    return not asks(text) and _PRIOR.search(text) is not None


def names_priors(text: str) -> bool:
    """As `is_prior`, and also for words such as `Base rate`, which mean the priors only on an expert sheet."""
    return is_prior(text) or (not asks(text) and _STARTING_FIGURE.search(text) is not None)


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


def speaks_of_evidence(text: str) -> bool:
    return _EVIDENCE.search(text) is not None


def half(text: str) -> tuple[Half, str] | None:
    """Whether a caption is of Py or of Pn, and the rest of it: `Fever` in `Fever (Py)`."""
    for each, pattern in (*_SYMBOLS.items(), *_WORDS.items()):
        if match := pattern.search(text):
            rest = (text[: match.start()] + text[match.end() :]).replace("()", "").strip(" _,:;-–/|")
            return each, rest[1:-1] if rest.startswith("(") and rest.endswith(")") else rest
    return None


def symbol(text: str) -> Half | None:
    """As `half`, but not for a bare yes or no, which may as well head the answers to a survey."""
    return next((each for each, pattern in _SYMBOLS.items() if pattern.search(text)), None)


def is_py_or_pn(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _SYMBOLS.values())


def names_total(text: str) -> bool:
    return _TOTAL.search(text) is not None


def names_summary(text: str) -> bool:
    return names_total(text) or _AVERAGE.search(text) is not None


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


def number_in_label(text: str) -> int | None:
    return found[1] if (found := placeholder(text)) else own[0] if (own := numbered(text)) else None


def shape(text: str) -> str | None:
    """What a question's label shares with its like: the stem before its number, or a question mark."""
    return f"#{found[0]}" if (found := placeholder(text)) else "1." if numbered(text) else "?" if asks(text) else None
