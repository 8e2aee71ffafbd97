"""Sheets as students make them: captions in any language, priors anywhere, and working left in."""

import pytest

from kbshell import import_sheet
from tests.sheets.importing.sketches import errors, knowledge, said, sketch

PRIORS = {"Grip": 0.2, "Nezle": 0.5, "Alerji": 0.1}
TRIPLES = "|Grip|Nezle|Alerji\n1. soru|(1,.9,.1)|(1,.3,.2)|(1,.1,.3)\n2. soru|(2,.4,.2)|(2,.8,.1)|(2,.7,.2)"
ROWS = "{}|.9|.3|.1\n{}|.4|.8|.7\n{}|.7|.2|.6"
PY = f"|Grip|Nezle|Alerji\n{ROWS.format('Ateş', 'Akıntı', 'Ağrı')}"
ASKED = f"|Grip|Nezle|Alerji\n{ROWS.format('Ateş?', 'Akıntı?', 'Ağrı?')}"
WITH_PRIORS = {
    "above": f"Tablo 1\n|.2|.5|.1\n\nTablo 2\n{TRIPLES}",
    "below, further left": f"{TRIPLES}\n\nTablo 2\n.2|.5|.1",
    "below, further right": f"{TRIPLES}\n\nTablo 2\n|||||.2|.5|.1",
    "in a column": f"{TRIPLES}\n\nTablo 2\n.2\n.5\n.1",
    "on another sheet": f"{TRIPLES}\n====\n.2|.5|.1",
    "called a probability": f"{ASKED}\nProbability|.2|.5|.1",
    "without a label": f"{ASKED}\n|.2|.5|.1",
}
DOUBTFUL_PRIORS = {
    "under an unknown caption": (f"{TRIPLES}\n====\nÖnsel\n.2|.5|.1", "S2!A2:C2"),
    "after an empty row": (f"{PY}\n\nÖnsel|.2|.5|.1", "B6:D6"),
    "a probability of something": (f"{PY}\nProbability of the illness|.2|.5|.1", "B5:D5"),
    "among numbered questions": (f"|Grip|Nezle|Alerji\nİlk değer|.2|.5|.1\n{ROWS.format('S1', 'S2', 'S3')}", "B2:D2"),
    "among triples": (TRIPLES.replace("\n2. soru", "\nÖnsel|.2|.5|.1\n2. soru"), "B3:D3"),
    "beside a list": (
        """
        Hastalık|Soru|Py|Pn||Hastalık|Önsel
        Grip|Ateş?|.9|.1||Grip|.2
        Grip|Ağrı?|.4|.2||Nezle|.5
        Nezle|Ateş?|.3|.2||Alerji|.1
        Nezle|Ağrı?|.8|.1
        Alerji|Ateş?|.1|.3
        Alerji|Ağrı?|.7|.2""",
        "G2:G4",
    ),
}
PAIRS = {"Flu": (0.2, [(0.9, 0.1), (0.6, 0.3)]), "Cold": (0.3, [(0.4, 0.2), (0.7, 0.5)])}
SAME_PAIRS = {
    "Pn first": "|Flu||Cold\n|Pn|Py|Pn|Py\nPrior|.2||.3\nFever|.1|.9|.2|.4\nCough|.3|.6|.5|.7",
    "two bands": "||Py|Py|Pn|Pn\n|Prior|Fever|Cough|Fever|Cough\nFlu|.2|.9|.6|.1|.3\nCold|.3|.4|.7|.2|.5",
    "packed in a row": "Outcome|Prior|Triples\nFlu|.2|(1,.9,.1) (2,.6,.3)\nCold|.3|(1,.4,.2); (2,.7,.5)",
    "packed in a column": "Flu|Cold\n.2|.3\n(1,.9,.1) (2,.6,.3)|(1,.4,.2) (2,.7,.5)",
    "three columns each": "|Flu|||Cold\nPrior|.2|||.3\nFever|1|.9|.1|1|.4|.2\nCough|2|.6|.3|2|.7|.5",
}


@pytest.mark.parametrize("where", WITH_PRIORS)
def test_priors_need_no_known_caption(tmp_path, where):
    kb = import_sheet(sketch(tmp_path, WITH_PRIORS[where]))
    assert {name: prior for name, (prior, _) in knowledge(kb).items()} == PRIORS
    assert not said(kb, "warning")


@pytest.mark.parametrize("where", DOUBTFUL_PRIORS)
def test_figures_that_may_be_the_priors_are_asked_about(tmp_path, where):
    text, cells = DOUBTFUL_PRIORS[where]
    path = sketch(tmp_path, text)
    assert f"--priors {cells} if so, or --priors none" in errors(path, outcome="Grip")[None]
    assert {name: prior for name, (prior, _) in knowledge(import_sheet(path, priors=cells)).items()} == PRIORS
    assert knowledge(import_sheet(path, outcome="Grip", priors="none"))["Grip"][0] == 0.333333333333


@pytest.mark.parametrize("layout", SAME_PAIRS)
def test_pairs_and_triples_in_other_arrangements(tmp_path, layout):
    found = knowledge(import_sheet(sketch(tmp_path, SAME_PAIRS[layout])))
    assert {name: (prior, list(triples.values())) for name, (prior, triples) in found.items()} == PAIRS


def test_a_question_after_an_unused_one_is_not_the_priors(tmp_path):
    kb = import_sheet(sketch(tmp_path, f"{PY}\nKaşıntı\nÖksürük|.2|.5|.1"), outcome="Grip", priors="none")
    assert "Öksürük" in kb.inputs


def test_a_consultation_worked_out_on_the_sheet_is_left_out(tmp_path):
    text = "Symptom|Flu|Cold|Answer\nFever?|.9|.2|1\nCough?|.6|.7|0\nPosterior|.8|.1"
    kb = import_sheet(sketch(tmp_path, text))
    assert (list(knowledge(kb)), kb.inputs) == (["Flu", "Cold"], ("Fever?", "Cough?"))
    assert said(kb, "Skipped", "D1:D3", "consultation") and said(kb, "Skipped", "A4:C4", "consultation")


@pytest.mark.parametrize("name", ["Average", "Trung bình", "Posterior"])
def test_an_outcome_may_be_named_like_a_margin(tmp_path, name):
    assert name in knowledge(import_sheet(sketch(tmp_path, ASKED.replace("Alerji", name)), layout="matrix"))


def test_the_goal_is_not_named_after_the_questions(tmp_path):
    assert import_sheet(sketch(tmp_path, "Symptom|Fever?|Cough?\nFlu|.9|.6\nCold|.2|.7")).goals == ("outcome",)


def test_serial_numbers_do_not_show_which_side_holds_the_outcomes(tmp_path):
    path = sketch(tmp_path, "Sıra|Ad|Ateş|Akıntı\n1|Grip|.9|.3\n2|Nezle|.4|.8\n3|Alerji|.2|.6")
    assert "does not show which are the outcomes" in str(errors(path, layout="matrix"))
    assert list(knowledge(import_sheet(path, outcome="Grip"))) == list(PRIORS)


@pytest.mark.parametrize(
    "text",
    [
        "Evidence|None|Partial|Total\nDark?|.1|.5|.9\nCold?|.2|.4|.7",
        "Eclipse|Question|Py\nNone|Dark?|.1\nNone|Cold?|.2\nPartial|Dark?|.5\nTotal|Dark?|.9\nTotal|Cold?|.7",
    ],
)
def test_an_outcome_may_be_named_total(tmp_path, text):
    assert knowledge(import_sheet(sketch(tmp_path, text)))["Total"][1] == {"Dark?": (0.9, 0.1), "Cold?": (0.7, 0.3)}


@pytest.mark.parametrize("text", ["|A|B|Total\nX?|.1|.5|.6\nY?|.2|.1|.3", "|A|B\nX?|.1|.5\nY?|.2|.1\nTotal|.4|.6"])
def test_small_or_stale_totals_are_still_left_out(tmp_path, text):
    kb = import_sheet(sketch(tmp_path, text), layout="matrix")
    assert (kb.inputs, [prior for prior, _ in knowledge(kb).values()]) == (("X?", "Y?"), [0.5, 0.5])


@pytest.mark.parametrize(
    "text",
    [
        "|A|B|Итого\nPrior|.4|.6|1\nX?|.1|.5\nY?|.2|.1",
        "|Prior|Q1|Q2\nA|.4|(1,.9,.1)|(2,.3,.6)\nB|.6|(1,.2,.5)|(2,.7,.1)\nTotal|1",
    ],
)
def test_the_sum_of_the_priors_is_no_outcome(tmp_path, text):
    assert {name: prior for name, (prior, _) in knowledge(import_sheet(sketch(tmp_path, text))).items()} == {
        "A": 0.4,
        "B": 0.6,
    }


@pytest.mark.parametrize("rest", ["Nezle|Akıntı|.7|.3", "Nezle|Ateş|.7|.3\nNezle|Ağrı|.4|.6"])
def test_a_short_list_with_unknown_captions_is_not_taken_for_a_matrix(tmp_path, rest):
    path = sketch(tmp_path, f"Hastalık|Belirti|Var|Yok\nGrip|Ateş|.9|.1\nGrip|Ağrı|.8|.2\n{rest}")
    assert "pass --layout list" in str(errors(path))
    assert knowledge(import_sheet(path, layout="list", outcome="Grip"))["Grip"][1]["Ağrı"] == (0.8, 0.2)


@pytest.mark.parametrize(
    "text",
    [
        "#||Flu|Cold\n|Prior|10|30\n1|Fever?|90|91\n2|Cough?|1|40",
        "Outcome|Prior|Question|Py\nFlu|10|Fever?|90\nFlu|10|Cough?|1\nCold|30|Fever?|91\nCold|30|Cough?|40",
    ],
)
def test_percentages_without_their_sign(tmp_path, text):
    kb = import_sheet(sketch(tmp_path, text))
    assert knowledge(kb)["Flu"] == (0.1, {"Fever?": (0.9, 0.1), "Cough?": (0.01, 0.99)})
    assert said(kb, "Assumed", "percentages")


@pytest.mark.parametrize("questions", [("Question|", "Cough?|", "Fever?|"), ("", "", "")])
def test_a_list_with_a_triple_in_each_row(tmp_path, questions):
    text = "Outcome|Prior|{0}Triple\nFlu|.1|{1}(2,.8,.3)\nFlu|.1|{2}(1,.9,.1)\nCold|.3|{2}(1,.2,.4)".format(*questions)
    kb = import_sheet(sketch(tmp_path, text))
    assert kb.inputs == (("Fever?", "Cough?") if questions[0] else ("q1", "q2"))
    found = {name: (prior, sorted(triples.values())) for name, (prior, triples) in knowledge(kb).items()}
    assert found == {"Flu": (0.1, [(0.8, 0.3), (0.9, 0.1)]), "Cold": (0.3, [(0.2, 0.4)])}
