import pytest

from kbshell import import_sheet
from tests.sheets.importing.sketches import errors, knowledge, said, sketch

FLU_AND_COLD = {
    "Flu": (0.2, {"Fever?": (0.9, 0.1), "Cough?": (0.6, 0.3)}),
    "Cold": (0.3, {"Fever?": (0.4, 0.2)}),
}
SAME_KNOWLEDGE = {
    "pairs in text cells": """
        |Flu|Cold
        P(H)|.2|.3
        Fever?|0,9; 0,1|0.4/0.2
        Cough?|(0.6, 0.3)|-""",
    "commas for everything": """
        |Flu|Cold
        Fever?|(1,0,9,0,1)|( 1 , 0. 4 , 0.2 )
        Cough?|(2; 60%; 30%)
        |0,2|30%""",
    "one heading for each half": """
        Disease|p|Fever? Pn|Fever? Py|Cough? Pn|Cough? Py
        Flu|.2|.1|.9|.3|.6
        Cold|.3|.2|.4""",
    "a table for Py and one for Pn": """
        |Flu|Cold
        Prior|.2|.3
        Fever?|.9|.4
        Cough?|.6

        Pn
        |Flu|Cold
        Fever?|.1|.2
        Cough?|.3""",
    "triples packed in any order, questions elsewhere": """
        Flu|.2|(2,.6,.3)|(1,.9,.1)
        Cold|.3|(1,.4,.2)
        ====
        Fever?
        Cough?""",
    "numbers over the pairs": """
        ||2||1
        Disease|Prior|Py|Pn|Py|Pn
        Flu|.2|.6|.3|.9|.1
        Cold|.3|||.4|.2
        ====
        1. Fever?
        2. Cough?""",
    "priors in the names": """
        |Flu (0,2)|Cold (0,3)
        Fever?|(1,.9,.1)|(1,.4,.2)
        Cough?|(2,.6,.3)""",
    "priors above the names": """
        Prior|.2|.3
        |Flu|Cold
        Fever?|(1,.9,.1)|(1,.4,.2)
        Cough?|(2,.6,.3)""",
    "priors listed under the table in another order": """
        |Flu|Cold
        Fever?|(1,.9,.1)|(1,.4,.2)
        Cough?|(2,.6,.3)

        Cold|.3
        Flu|.2""",
    "a list with a row for the outcome": """
        Outcome|Prior|Question|Py|Pn
        Flu|.2
        ||Fever?|.9|.1
        ||Cough?|.6|.3
        Cold|.3
        ||Fever?|.4|.2""",
    "a list with its priors below it, the last outcome last": """
        Tauti|Kysymys|Py|Pn
        Flu|Fever?|.9|.1
        Flu|Cough?|.6|.3
        Cold|Fever?|.4|.2

        Flu|.2
        Cold|.3""",
    "a list by question, in another order of columns": """
        Pn|Py|Question|Outcome|Prior
        .1|.9|Fever?|Flu|.2
        .2|.4||Cold|.3
        .3|.6|Cough?|Flu|.2""",
}


@pytest.mark.parametrize("name", SAME_KNOWLEDGE)
def test_one_base_in_many_layouts(tmp_path, name):
    kb = import_sheet(sketch(tmp_path, SAME_KNOWLEDGE[name]))
    assert knowledge(kb) == FLU_AND_COLD
    assert [each.ask.parts[0] for each in kb.model.inputs.values()] == ["Fever?", "Cough?"]


def test_a_triple_goes_by_its_own_number(tmp_path):
    kb = import_sheet(sketch(tmp_path, "|Flu|Cold\nQ2|(1,.9,.1)|(2,.5,.5)\nQ1|(2,.6,.3)|(1,.4,.2)"))
    assert kb.inputs == ("Q1", "Q2")
    assert knowledge(kb)["Flu"] == (0.5, {"Q1": (0.9, 0.1), "Q2": (0.6, 0.3)})
    assert said(kb, "own number", "B2, B3")
    assert said(kb, "no priors", "1/2")


def test_triples_over_three_cells(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Flu|.2|1|.9|.1|2|.6|.3\nCold|.3|3|.4|.2|1|.5|.6"))
    assert knowledge(kb)["Cold"] == (0.3, {"Question 1": (0.5, 0.6), "Question 3": (0.4, 0.2)})


def test_totals_notes_and_results_are_named_and_left_out(tmp_path):
    text = """
        Threshold|.8

        Symptom|Flu|Cold|Pox|Zusammen||Notes
        Fever?|.9|.2|.7|1.8||ask first
        Cough?|.6|.8|.1|1.5
        Rash?|.1|.1|.9|1.1
        Itch?
        Average|.53|.37|.57
        ====
        Outcome|Posterior
        Flu|.2
        Cold|.1
        Pox|.9"""
    kb = import_sheet(sketch(tmp_path, text))
    assert kb.inputs == ("Fever?", "Cough?", "Rash?", "Itch?")
    assert knowledge(kb)["Pox"] == (0.333333333333, {"Fever?": (0.7, 0.3), "Cough?": (0.1, 0.9), "Rash?": (0.9, 0.1)})
    for part in ("E3:E6", "A8:D8", "'S2'", "No outcome uses 'Itch?'"):
        assert said(kb, part), part


def test_a_numbered_row_with_a_lone_certainty_is_a_question(tmp_path):
    kb = import_sheet(sketch(tmp_path, "№|Symptom|Flu|Cold\n1|Fever?|.9|.2\n2|Cough?|1\n3|Rash?|.1|.2"))
    assert knowledge(kb)["Flu"][1]["Cough?"] == (1, 0)


@pytest.mark.parametrize("names", [("Airbus", "747", "Tupolev"), ("320", "747", "154")])
def test_numbers_among_the_labels(tmp_path, names):
    kb = import_sheet(sketch(tmp_path, f"Evidence|{'|'.join(names)}\nHump?|0|.9|0\nRear engines?|.1|.1|.9\n\n2024"))
    assert tuple(knowledge(kb)) == names
    assert kb.inputs == ("Hump?", "Rear engines?")


def test_a_list_of_questions_may_hold_unused_ones(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Flu|(3,.9,.1)|(1,.5,.4)\nCold|(3,.2,.3)\n====\nSigns\nFever?\nItch?\nCough?"))
    assert knowledge(kb)["Flu"][1] == {"Fever?": (0.5, 0.4), "Cough?": (0.9, 0.1)}


def test_an_expert_sheet_without_names_is_not_a_decision_table(tmp_path):
    assert "needs the names" in errors(sketch(tmp_path, "Outcome|Prior|Py|Pn\nFlu|.1|.9|.2\n||.5|.4\n||.3|.1"))["C1"]


def test_a_question_may_start_with_the_word_prior(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Symptom|Flu|Cold\nPrior surgery|.9|.2\ncough|.6|.8"), outcome="Flu")
    assert kb.inputs == ("Prior surgery", "cough")


def test_every_bad_cell_is_reported_at_once(tmp_path):
    text = """
        |Flu|Cold|Pox
        Prior|.2|abc|1.5
        Fever?|(1,.9,.1)|(1,1.2,0.1)|(1,0.5)
        Cough?|(2,0,6,0,4)|oops|(7,0.1,0.2)
        Rash?|0.4|(3,0,1,0)|(3,.1,.2)"""
    found = errors(sketch(tmp_path, text))
    assert list(found) == ["C2", "D2", "C3", "D3", "C4", "D4", "B5", "C5"]
    assert "question 7" in found["D4"]
    assert "(3, 0.1, 0)" in found["C5"]


def test_a_formula_that_was_never_calculated_is_not_zero(tmp_path):
    found = errors(sketch(tmp_path, "|Fever?||Cough?\n|Py|Pn|Py|Pn\nFlu|.9|=1-B3|.2|.3\nCold|.8|.3|.2"))
    assert list(found) == ["C3", "D4"]
    assert "=1-B3" in found["C3"]


def test_bad_rows_of_a_list(tmp_path):
    text = """
        Outcome|Prior|Question|Py|Pn
        Flu|.1|fever|.9|.1
        ||cough|.8|x
        Cold|.2|fever|.2|.1
        ||fever|.3|.1
        ||cough|.4
        ||rash|.4|.1
        |||.4|.1"""
    assert list(errors(sketch(tmp_path, text))) == ["E3", "D5", "D6", "D8"]


def test_an_outcome_without_a_prior_or_named_twice(tmp_path):
    text = "|Flu|Cold|Pox|Flu\nPrior|.1||.2|.3\nFever?|.9|.8|.7|.6\nCough?|.1|.2|.3|.4"
    assert list(errors(sketch(tmp_path, text))) == ["C1", "E1"]


def test_py_and_pn_are_never_outcomes(tmp_path):
    assert list(errors(sketch(tmp_path, "Question|Py|Pn\nFever?|.9|.1\nCough?|.8|.3"), layout="matrix")) == ["B1", "C1"]


def test_two_orientations_are_both_named(tmp_path):
    path = sketch(tmp_path, "|Flu|Cold|Pox\nfever|.9|.2|.7\ncough|.6|.8|.1\nrash|.1|.3|.9")
    (message,) = errors(path, layout="matrix").values()
    assert "--outcome A3" in message and "--outcome C1" in message
    assert import_sheet(path, outcome="C1").inputs == ("fever", "cough", "rash")
    assert import_sheet(path, outcome="Cough").inputs == ("Flu", "Cold", "Pox")
    assert "heads no row" in errors(path, outcome="Gout")[None]


def test_a_row_that_sums_to_one_may_be_the_priors(tmp_path):
    path = sketch(tmp_path, "|Flunssa|Nuha|Korva\nennakko|.2|.3|.5\nkuume|.9|.2|.7\nyskä|.6|.9|.1")
    assert "B2:D2 could be the priors" in errors(path, outcome="Nuha")[None]
    assert import_sheet(path, priors="B2:D2").inputs == ("kuume", "yskä")
    assert import_sheet(path, priors="none", outcome="Nuha").inputs == ("ennakko", "kuume", "yskä")
    assert knowledge(import_sheet(path, priors="B3:D3"))["Nuha"] == (0.2, {"ennakko": (0.3, 0.7), "yskä": (0.9, 0.1)})


def test_two_sets_of_priors_are_both_named(tmp_path):
    path = sketch(tmp_path, "Symptom|Flu|Cold\nFever?|.9|.2\nCough?|.6|.7\n====\n|Winter|Summer\nFlu|.4|.1\nCold|.5|.2")
    (message,) = errors(path, sheet="S1").values()
    assert "--priors S2!B2:B3" in message and "--priors S2!C2:C3" in message
    assert knowledge(import_sheet(path, sheet="S1", priors="S2!C2:C3"))["Cold"][0] == 0.2


def test_priors_that_do_not_fit_are_not_made_equal(tmp_path):
    path = sketch(tmp_path, "Symptom|Flu|Cold|Pox\nFever?|.9|.2|.1\nCough?|.6|.7|.2\n====\nPriors\nGrippe|.2\nRhume|.3")
    assert "--priors" in errors(path)["A1"]


def test_two_tables_are_both_named(tmp_path):
    first, second = "Symptom|Flu|Cold\nFever?|.9|.2\nCough?|.6|.7", "Symptom|Flu|Cold\nFever?|.1|.3\nCough?|.2|.4"
    path = sketch(tmp_path, f"{first}\n\n{second}")
    assert "--cells A1:C3, or --cells A5:C7" in errors(path)[None]
    assert knowledge(import_sheet(path, cells="A5:C7"))["Flu"][1]["Fever?"] == (0.1, 0.9)
    path = sketch(tmp_path, f"{first}\n====\n{second}")
    assert "--sheet 'S1', or --sheet 'S2'" in errors(path)[None]
    assert knowledge(import_sheet(path, sheet="s1"))["Flu"][1]["Fever?"] == (0.9, 0.1)


def test_percentages_without_their_sign_are_not_a_decision_table(tmp_path):
    assert "--layout matrix" in errors(sketch(tmp_path, "Name|Flu|Cold|Pox\nFever|90|20|70\nCough|60|80|10"))[None]
