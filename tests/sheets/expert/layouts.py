"""Random expert knowledge, laid out on sheets in the many ways that people do it."""

from dataclasses import dataclass

OUTCOMES = {
    "en": ["Flu", "Cold", "Hay fever", "Measles", "Angina", "Asthma", "Otitis"],
    "ru": ["Грипп", "Простуда", "Аллергия", "Корь", "Ангина", "Астма", "Отит"],
    "vi": ["Cúm", "Cảm lạnh", "Dị ứng", "Sởi", "Viêm họng", "Hen suyễn", "Viêm tai"],
    "fi": ["Influenssa", "Nuha", "Allergia", "Tuhkarokko", "Angiina", "Astma", "Otiitti"],
}
SIGNS = {
    "en": ["fever", "cough", "rash", "chills", "headache", "nausea", "thirst", "cramp"],
    "ru": ["жар", "кашель", "сыпь", "озноб", "мигрень", "тошнота", "жажда", "судорога"],
    "vi": ["sốt", "ho", "phát ban", "ớn lạnh", "đau đầu", "buồn nôn", "khát", "chuột rút"],
    "fi": ["kuume", "yskä", "ihottuma", "vilu", "päänsärky", "kuvotus", "jano", "kramppi"],
}
# Finnish stands for the languages of which the importer knows no word.
WORDS = {
    "en": ("Outcome", "Question", "Prior", "Total", "Py", "Pn", "Any {}?", "Q{}"),
    "ru": ("Исход", "Вопрос", "Априорная вероятность", "Итого", "Ру", "Рн", "Есть ли {}?", "{} вопрос"),
    "vi": ("Kết quả", "Câu hỏi", "Xác suất tiên nghiệm", "Tổng", "Có", "Không", "Có {} không?", "Câu {}"),
    "fi": ("Tauti", "Kysymys", "Ennakko", "Yhteensä", "Kyllä", "Ei", "Onko {}?", "Kysymys {}"),
}
LAYOUTS = ("triples", "py only", "pairs", "list")


@dataclass
class Sample:
    """`expected` has, for each outcome, its prior and its (question, Py, Pn) in order. `options` settle any doubt."""

    sheets: dict
    questions: list
    expected: dict
    choices: dict
    options: dict


def random_sample(rng, layout):
    language = rng.choice(list(WORDS))
    outcome_word, question_word, prior_word, total_word, py_word, pn_word, asking, numbering = WORDS[language]
    outcomes = OUTCOMES[language][: rng.randint(3, 7)]
    texts = [asking.format(sign) for sign in SIGNS[language][: rng.randint(3, 8)]]
    choices = {
        "language": language,
        "labels": rng.choice(["texts", "numbers", "elsewhere", "numbered texts"]),
        "priors": rng.choice(["first", "last", "apart", "named", "other sheet", "none"]),
        "text cells": rng.random() < 0.3,
        "totals": layout == "py only" and rng.random() < 0.4,
        "numbering": rng.random() < 0.3,
        "outcomes paired": rng.random() < 0.5,
        "sparse": rng.random() < 0.4,
        "transposed": rng.random() < 0.5,
        "title": rng.random() < 0.5,
        "note": rng.random() < 0.5,
        "spaced": rng.random() < 0.1,
    }
    labels = {
        "texts": texts,
        "numbered texts": [f"{n}. {text}" for n, text in enumerate(texts, 1)],
    }.get(choices["labels"], [numbering.format(n) for n in range(1, len(texts) + 1)])
    cuts = sorted(rng.sample(range(1, 100), len(outcomes) - 1))
    priors = [(high - low) / 100 for low, high in zip([0, *cuts], [*cuts, 100], strict=True)]
    figures = {}
    for o in range(len(outcomes)):
        for q in range(len(texts)):
            if not choices["sparse"] or o == q % len(outcomes) or q == o % len(texts) or rng.random() < 0.7:
                py = rng.randint(0, 20) / 20
                figures[o, q] = py, round(1 - py, 2) if layout == "py only" else rng.randint(1, 19) / 20

    def number(value):
        return str(value).replace(".", ",") if choices["text cells"] and value is not None else value

    shown = [number(prior) for prior in priors]
    inline = choices["priors"] in ("first", "last") or (layout == "list" and choices["priors"] == "apart")
    if layout == "list":
        rows = [[outcome_word, *[prior_word] * inline, question_word, py_word, pn_word]]
        repeats = rng.random() < 0.5
        for o, outcome in enumerate(outcomes):
            lead = [outcome, *[shown[o]] * inline]
            for q in (q for q in range(len(texts)) if (o, q) in figures):
                rows.append([*lead, labels[q], *map(number, figures[o, q])])
                lead = lead if repeats else [None] * len(lead)
    else:
        rows = _matrix(rng, layout, choices, outcomes, labels, figures, number, WORDS[language])
        step = 2 if layout == "pairs" and choices["outcomes paired"] else 1
        left = len(rows[0]) - step * len(outcomes)
        line = [prior_word, *[None] * (left - 1), *(x for prior in shown for x in (prior, None)[:step])]
        if choices["totals"]:
            sums = [round(sum(py for (o, _), (py, _) in figures.items() if o == at), 4) for at in range(len(outcomes))]
            rows.append([total_word, *sums])
        if inline:
            rows.insert(step if choices["priors"] == "first" else len(rows) - choices["totals"], line)
        elif choices["priors"] == "apart":
            rows += [[], [prior_word], [None, *line[1:]]]
    if choices["numbering"] and (layout == "list" or (layout != "pairs" and choices["priors"] != "first")):
        count = len(rows) - 1 if layout == "list" else len(texts)
        rows = [["№" if not n else n if n <= count else None, *row] for n, row in enumerate(rows)]
    sheets = {}
    block = [[outcome_word, prior_word], *map(list, zip(outcomes, shown, strict=True))]
    block = transposed(block) if rng.random() < 0.5 else block
    if choices["priors"] == "named":
        rows += [[], *block]
    elif choices["priors"] == "other sheet":
        sheets["P"] = block
    if choices["labels"] == "elsewhere":
        keys = rng.choice([labels, range(1, len(texts) + 1)])
        sheets["Q"] = [["№", question_word], *map(list, zip(keys, texts, strict=True))]
    if choices["transposed"]:
        rows = transposed(rows)
    if choices["spaced"]:
        rows = [line for row in rows for line in (row, [])]
    rows = [["Clinic 2024"], []] * choices["title"] + rows + [[], ["Checked in May."]] * choices["note"]
    shift = rng.randint(0, 3)
    sheets["Data"] = [[]] * rng.randint(0, 3) + [[None] * shift + row for row in rows]
    questions = labels if choices["labels"] == "numbers" else texts
    expected = {
        outcome: (
            round(1 / len(outcomes), 12) if choices["priors"] == "none" else priors[o],
            {questions[q]: figures[o, q] for q in range(len(texts)) if (o, q) in figures},
        )
        for o, outcome in enumerate(outcomes)
    }
    options = {}
    if layout != "triples" and (language == "fi" or choices["priors"] == "none"):
        options = {"layout": "list" if layout == "list" else "matrix", "outcome": outcomes[0]}
    return Sample(sheets, questions, expected, choices, options)


def _matrix(rng, layout, choices, outcomes, labels, figures, number, words):
    """Questions down, outcomes across."""
    corner = rng.choice([None, words[1]])
    cells = [[figures.get((o, q), (None, None)) for o in range(len(outcomes))] for q in range(len(labels))]
    if layout == "py only":
        body = [[label, *(number(py) for py, _ in row)] for label, row in zip(labels, cells, strict=True)]
    elif layout == "triples":
        form = rng.choice(["({},{},{})", "({}; {}; {})", "{}, {}, {}", "[{} {} {}]"])
        spelt = number if ";" in form else str
        body = [
            [label, *(None if py is None else form.format(q, spelt(py), spelt(pn)) for py, pn in row)]
            for q, (label, row) in enumerate(zip(labels, cells, strict=True), 1)
        ]
    elif choices["outcomes paired"]:
        body = [[label, *(number(x) for pair in row for x in pair)] for label, row in zip(labels, cells, strict=True)]
        return [[corner, *(x for name in outcomes for x in (name, None))], [None, *words[4:6] * len(outcomes)], *body]
    else:
        body = [
            [None if half else label, words[4 + half], *(number(pair[half]) for pair in row)]
            for label, row in zip(labels, cells, strict=True)
            for half in (0, 1)
        ]
        return [[corner, None, *outcomes], *body]
    return [[corner, *outcomes], *body]


def transposed(rows):
    width = max(map(len, rows))
    return [list(column) for column in zip(*(row + [None] * (width - len(row)) for row in rows), strict=True)]
