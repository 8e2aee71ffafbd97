"""What makes a table an expert sheet, and what shows its outcomes. Each case has just the one sign that it names."""

import pytest

from kbshell import KBError, import_sheet
from tests.sheets.importing.sketches import errors, knowledge, said, sketch

NO_RULES = {
    "a survey": "Question|North|South\nDo you own a car?|.61|.72\nDo you smoke?|.18|.25\nDo you vote?|.7|.66",
    "a survey in whole percentages": "Symptom survey\n|Men|Women\nDo you snore?|41|22\nDo you sleep well?|58|65",
    "a survey with yes and no": "|Men||Women\n|Yes|No|Yes|No\nDo you snore?|.4|.5|.2|.7\nDo you ski?|.1|.8|.3|.6",
    "a survey as a list": "Town|Question|Share\nYork|Own a car?|.6\nYork|Smoke?|.2\nBath|Own a car?|.7\nBath|Smoke?|.1",
    "answers as 0 and 1": "Diagnosis study\nPatient|Fever?|Cough?\nAnn|1|0\nBob|0|1\nCy|1|1",
    "correlations": "Symptom|Q1|Q2|Q3\nQ1|1|.4|.2\nQ2|.4|1|.3\nQ3|.2|.3|1",
    "a confusion matrix": "Actual|Cat|Dog|Fox|Prior\nCat|.8|.1|.1|.5\nDog|.2|.7|.1|.3\nFox|.1|.3|.6|.2",
    "transition probabilities": "Probability|sun|rain\nsun|.8|.2\nrain|.4|.6",
    "shares by quarter": "Brand|Q1|Q2|Q3\nAcme|.5|.4|.45\nBolt|.3|.4|.35\nCrux|.2|.2|.2",
    "shares with their weights": "Region|Weight|Tea|Coffee\nNorth|.6|.3|.8\nSouth|.4|.5|.6",
    "interest rates": "Bank|Base rate|Loan|Card\nAlpha|.04|.07|.19\nBeta|.05|.08|.21",
    "this year and the last": "Region|Prior|Current\nNorth|.12|.15\nSouth|.2|.18",
    "the prior year": "Region|Margin PY|Margin CY|Prior year growth\nNorth|.12|.15|.03\nSouth|.2|.18|.02",
    "marks": "Pupil|Prior|Midterm|Final\nAnn|55|70|81\nBob|62|58|77",
    "marks by question": "Pupil|Question 1|Question 2\nAnn|.5|1\nBob|.75|.5",
    "rates of diagnoses": "Diagnosis|Men|Women\nFlu|.12|.15\nAsthma|.07|.09",
    "sizes, means and spreads": "Group|n|Mean|SD|n|Mean|SD\nAlpha|20|.5|.1|22|.6|.1\nBeta|18|.4|.2|25|.3|.1",
    "coded data": "a1|a2|a3|a4|a5|a6\n1|1|1|2|1|1\n2|1|2|1|1|3\n3|2|1|2|1|1",
    "a list of last year's margins": "Region|Product|PY\nNorth|tea|.1\nNorth|jam|.2\nSouth|tea|.3\nSouth|jam|.1",
    "side effects": "Symptom|Drug|Placebo\nnausea|.12|.05\nrash|.03|.02",
    "intervals": "|Men|Women\nDo you snore?|(0.3, 0.5)|(0.1, 0.3)\nDo you ski?|(0.1, 0.2)|(0.2, 0.4)",
    "a colour": "Part|Colour\nroof|(1, 0.5, 0.2)\nwall|white",
}
MARKED = {
    "captioned priors": "|Flu|Cold\nPrior|.2|.3\nfever|.9|.4\ncough|.6|.7",
    "base rates and a word in the corner": "Symptom|Flu|Cold\nBase rate|.2|.3\nfever|.9|.4\ncough|.6|.7",
    "questions and a word in the corner": "Diagnosis|Flu|Cold\nFever?|.9|.4\nCough?|.6|.7",
    "questions and a word in the title": "Expert sheet\n|Flu|Cold\nQ1|.9|.4\nQ2|.6|.7",
    "questions and bare priors": "|Flu|Cold\nFever?|.9|.4\nCough?|.6|.7\n\n|.2|.3",
    "questions and priors that sum to 1": "|Flu|Cold\nFever?|.9|.4\nCough?|.6|.7\nShare|.67|.33",
    "questions and a base rate": "|Flu|Cold\nFever?|.9|.4\nBase rate|.2|.3\nCough?|.6|.7",
    "questions and Py": "|Flu Py|Cold Py\nFever?|.9|.4\nCough?|.6|.7",
    "a list headed with questions and Py": "Kind|Question|Py\nFlu|fever|.9\n|cough|.6\nCold|fever|.4\n|cough|.7",
}
ORIENTED = {
    "question marks": "|Flu|Cold\nFever?|.9|.4\nCough?|.6|.7",
    "labels of questions": "|Flu|Cold\nSign 1|.9|.4\nSign 2|.6|.7",
    "labels of outcomes": "|H1|H2\n|Flu|Cold\nfever|.9|.4\ncough|.6|.7",
    "bare numbers": "|Flu|Cold\n1|.9|.4\n2|.6|.7",
    "triples' numbers": "|Flu|Cold\nfever|(1,.9,.1)|(1,.4,.6)\ncough|(2,.6,.4)|(2,.7,.3)",
    "triples without labels": "Flu|(1,.9,.1)|(2,.6,.4)\nCold|(3,.4,.6)|(4,.7,.3)",
    "priors": "|Flu|Cold\nPrior|.2|.3\nfever|.9|.4\ncough|.6|.7",
    "a list's priors": "Trait|Kind|Prior|Py\nfever|Flu|.2|.9\ncough|Flu|.2|.6\nfever|Cold|.3|.4\ncough|Cold|.3|.7",
    "a list's heading of outcomes": "Trait|Disease|Py\nfever|Flu|.9\ncough|Flu|.6\nfever|Cold|.4\ncough|Cold|.7",
    "a list's heading of questions": "Symptom|Kind|Py\nfever|Flu|.9\ncough|Flu|.6\nfever|Cold|.4\ncough|Cold|.7",
}
PY = {"Flu": [0.9, 0.6], "Cold": [0.4, 0.7]}


def py_of(kb):
    return {name: [py for py, _ in triples.values()] for name, (_, triples) in knowledge(kb).items()}


def turned(text):
    rows = [line.split("|") for line in text.split("\n")]
    width = max(map(len, rows))
    return "\n".join("|".join(row[at] if at < len(row) else "" for row in rows) for at in range(width))


@pytest.mark.parametrize("turn", [str, turned])
@pytest.mark.parametrize("name", NO_RULES)
def test_no_hypotheses_are_made_of_other_tables(tmp_path, name, turn):
    try:
        assert not import_sheet(sketch(tmp_path, turn(NO_RULES[name]))).model.hypotheses
    except KBError as error:
        assert "--outcome" not in str(error) and "--priors" not in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "Item|Price|Stock|Rate\ntea|120|300|.5\njam|250|410|.2",
        "Sex|Town|Age\nf|York|31\nf|York|45\nm|Bath|27\nm|Bath|52\nf|York|38\nm|Bath|60",
        "Name|Desk|Floor\nAnn|12|3\nBob|14|5",
    ],
)
def test_plain_data_is_not_offered_as_an_expert_sheet(tmp_path, text):
    assert "expert" not in errors(sketch(tmp_path, text))[None]


@pytest.mark.parametrize("name", MARKED)
def test_a_sheet_shows_that_it_is_an_expert_sheet(tmp_path, name):
    assert py_of(import_sheet(sketch(tmp_path, MARKED[name]))) == PY


def test_or_its_name_does(tmp_path):
    path = sketch(tmp_path, ORIENTED["question marks"], lambda sheet: setattr(sheet, "title", "Экспертный лист"))
    assert py_of(import_sheet(path)) == PY


def test_or_else_the_user_must_say_so(tmp_path):
    path = sketch(tmp_path, ORIENTED["question marks"])
    assert "--layout matrix" in errors(path)[None]
    assert py_of(import_sheet(path, layout="matrix")) == PY


@pytest.mark.parametrize("turn", [str, turned])
@pytest.mark.parametrize("sign", ORIENTED)
def test_one_sign_shows_the_outcomes(tmp_path, sign, turn):
    path = sketch(tmp_path, turn(ORIENTED[sign]))
    assert py_of(import_sheet(path, layout="list" if "list" in sign else "matrix")) == PY


@pytest.mark.parametrize(
    "text",
    ["Disease|Flu|Cold\nfever|.9|.4\ncough|.6|.7", "|Prior|Flu|Cold\nFever?|.2|.9|.4\nCough?|.3|.6|.7"],
    ids=["a corner", "signs that disagree"],
)
def test_or_else_the_user_must_name_one(tmp_path, text):
    assert "--outcome" in errors(sketch(tmp_path, text), layout="matrix")[None]


@pytest.mark.parametrize(
    "text",
    [
        "|Flu||Cold\n|Men|Women|Men|Women\nPrior|.2||.3\nFever?|.9|.1|.4|.2\nCough?|.6|.3|.7|.5",
        "|Prior|Fever?||Cough?\nFlu|.2|.9|.1|.6|.3\nCold|.3|.4|.2|.7|.5",
    ],
)
def test_pairs_without_their_captions_need_the_layout(tmp_path, text):
    path = sketch(tmp_path, text)
    assert "--layout matrix" in errors(path)[None]
    kb = import_sheet(path, layout="matrix")
    assert py_of(kb) == PY and said(kb, "Assumed", "first of each pair")


@pytest.mark.parametrize(
    ("tail", "smaller", "question"),
    [
        ("\nZusammen|.7|.9", "A1:C4", "Zusammen"),
        ("\nMittel|.23|.3", "A1:C4", "Mittel"),
        ("\n\nCut-off|.5", "A1:C4", "Cut-off"),
    ],
)
def test_a_last_line_that_may_be_no_question(tmp_path, tail, smaller, question):
    path = sketch(tmp_path, f"|Flu|Cold\nfever|.1|.4\ncough|.2|.3\nrash|.4|.2{tail}")
    message = errors(path, outcome="Flu")[None]
    assert f"--cells {smaller} to leave it out" in message
    assert question not in import_sheet(path, outcome="Flu", cells=smaller).inputs
    assert question in import_sheet(path, outcome="Flu", cells="A1:C9").inputs


def test_loose_figures_are_not_passed_over(tmp_path):
    path = sketch(tmp_path, f"{MARKED['captioned priors']}\n\nStep|One|Two|Three\nodds|.25|.5|.4")
    assert "B7, C7, D7 lie outside" in errors(path)[None]
    assert py_of(import_sheet(path, cells="A1:C4")) == PY


def test_a_table_with_the_same_labels_is_not_passed_over(tmp_path):
    path = sketch(
        tmp_path, f"{MARKED['questions and a word in the corner']}\n====\n|Flu|Cold\nFever?|.1|.2\nCough?|.3|.5"
    )
    assert "--sheet 'S1', or --sheet 'S2'" in errors(path)[None]


def test_a_list_that_measures_the_same_pairs_again_and_again_is_data(tmp_path):
    text = "Diagnosis|Symptom|Score" + "\nFlu|Fever?|.9\nFlu|Cough?|.2\nCold|Cough?|.4" * 3
    assert "kbshell learn" in errors(sketch(tmp_path, text))[None]
