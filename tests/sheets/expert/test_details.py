"""Small ways in which sheets differ. Each case is here because some rule of the importer fails without it."""

import pytest

from kbshell import import_sheet
from tests.sheets.importing.sketches import errors, knowledge, said, sketch

PRIORS = {"Flu": 0.2, "Cold": 0.3}
PY = {"Flu": {"Fever?": (0.9, 0.1), "Cough?": (0.6, 0.4)}, "Cold": {"Fever?": (0.4, 0.6), "Cough?": (0.7, 0.3)}}
BODY = "Fever?|.9|.4\nCough?|.6|.7"
MATRIX = f"Symptom|Flu|Cold\n{BODY}"
FULL = f"Symptom|Flu|Cold\nPrior|.2|.3\n{BODY}"
CODED = "Symptom|Flu|Cold\nPrior|.2|.3\nQ1|.9|.4\nQ2|.6|.7"
ROWS = "Flu|.2|Fever?|.9|.1\n||Cough?|.6|.4\nCold|.3|Fever?|.4|.6\n||Cough?|.7|.3"
PY_ROWS = "Flu|.2|Fever?|.9\n||Cough?|.6\nCold|.3|Fever?|.4\n||Cough?|.7"
LIST = f"Kind|Prior|Sign|Py|Pn\n{ROWS}"
SAME = {
    "rows in groups": "||Flu|Cold\nAll|Prior|.2|.3\n|Fever?|.9|.4\nChest|Cough?|.6|.7",
    "pairs down, headed yes and no": """
        ||Prior|Fever?|Cough?
        Flu|Yes|.2|.9|.6
        |No||.1|.4
        Cold|Yes|.3|.4|.7
        |No||.6|.3""",
    "Pn on a sheet of its own": f"{FULL}\n====\nPn|Flu|Cold\nFever?|.1|.6\nCough?|.4|.3",
    "priors under a column of Py and Pn": """
        ||Flu|Cold
        Fever?|Py|.9|.4
        |Pn|.1|.6
        Cough?|Py|.6|.7
        |Pn|.4|.3

        Outcome|Prior
        Flu|.2
        Cold|.3""",
    "labels that close their rows": "Flu|Cold\n.2|.3|Prior\n.9|.4|Fever?\n.6|.7|Cough?",
    "a list with an empty column": "Kind|Prior||Sign|Py|Pn\n"
    + ROWS.replace("|Fever", "||Fever").replace("|Cough", "||Cough"),
    "headed rows in groups": "Part|Sign|Flu|Cold\nAll|Prior|.2|.3\nAll|Fever?|.9|.4\nChest|Cough?|.6|.7",
    "headed rows in pairs": """
        Sign|Half|Flu|Cold
        Fever?|Py|.9|.4
        Fever?|Pn|.1|.6
        Cough?|Py|.6|.7
        Cough?|Pn|.4|.3
        ====
        Prior
        Flu|.2
        Cold|.3""",
    "a note just over the headings": f"||rare|checked|twice\n{FULL}",
    "codes beside the names": "|H1|H2\n|Flu|Cold\nPrior|.2|.3\nQ1|.9|.4\nQ2|.6|.7\n====\n2. Cough?\n1. Fever?",
    "priors under a heading of results": f"{MATRIX}\n====\nResult|P\nCold|.3\nFlu|.2",
    "triples with a note at the end of each row": """
        Flu|.2|(1,.9,.1)|(2,.6,.4)|common
        Cold|.3|(1,.4,.6)|(2,.7,.3)|mild
        ====
        Fever?
        Cough?""",
    "priors beside doubtful figures": f"{MATRIX}\n====\nPrior|.2|.3\n====\nOdds|.1|.4",
    "percentages under Py, with priors elsewhere": "|Fever? Py|Cough? Py\nFlu|90|60\nCold|40|70\n====\n20|30",
    "a row of units": f"|Flu|Cold\n|share|share\nPrior|.2|.3\n{BODY}",
    "a note over one column": "|Flu|Cold\n||rare\nPrior|.2|.3\nFever?|.9|.4\nCough?|.6|.7",
    "a caption between the rows": "|Flu|Cold\nPrior|.2|.3\nFever?|.9|.4\nChest\nCough?|.6|.7",
    "priors that speak of the questions": f"|Flu|Cold\nPrior for all questions|.2|.3\n{BODY}",
    "priors called P0": "|Flu|Cold\nFever?|.9|.4\nP0|.2|.3\nCough?|.6|.7",
    "priors two columns from their names": f"{MATRIX}\n====\n|Latin|Prior\nCold|coryza|.3\nFlu|influenza|.2",
    "priors under a title": f"{MATRIX}\n====\nPriors\nCold|.3\nFlu|.2",
    "priors beside other figures": f"{MATRIX}\n====\n|Weight|Prior\nCold|.4|.3\nFlu|.6|.2",
    "a bare run of other numbers": f"{MATRIX}\n\n|.2|.3\n\n|1999|2024",
    "priors beside a spaced table": """
        |Fever?|Cough?||Outcome|Flu|Cold

        Flu|.9|.6||Prior|.2|.3

        Cold|.4|.7""",
    "texts beside their codes": f"{CODED}\n====\nQ2|Cough?\nQ1|Fever?",
    "texts after a number and a code": f"{CODED}\n====\n№|Question|Text\n2|Q2|Cough?\n1|Q1|Fever?",
    "texts in order, with a note": f"{CODED}\n====\nAsk in turn\nFever?\nCough?",
    "a list of other texts": f"{FULL}\n====\nQuestion|Next question\nFever?|How high?\nCough?|Since when?",
    "a list under a line of words": f"Made by|Ann|in May\n{LIST}",
    "a list under a table of words": f"Who|Where|When\nAnn|York|May\n\n{LIST}",
    "a list with a total": f"{LIST}\nTotal|||2.6|1.4",
    "a list with posteriors": "Kind|Prior|Sign|Py|Posterior\n" + ROWS.replace("|.4\n", "|.8\n"),
    "a list with a caption": LIST.replace("\nCold", "\nMild ones\nCold"),
    "a list with a dash for no figures": f"{LIST}\n||Cough?|-|-",
    "a list that starts with remarks": """
        Remark|Source|Disease|Prior|Question|Py
        sure|book|Flu|.2|Fever?|.9
        sure|Ann|Flu|.2|Cough?|.6
        sure|Ann|Cold|.3|Fever?|.4
        rough|Ann|Cold|.3|Cough?|.7""",
    "a list with one column of probabilities": f"Kind|Prior|Sign|Chance\n{PY_ROWS}",
    "a list that ends with its priors": """
        Kind|Sign|Py|Pn|Prior
        Flu|Fever?|.9|.1|.2

        |Cough?|.6|.4

        Cold|Fever?|.4|.6|.3

        |Cough?|.7|.3""",
    "a list with its questions by number": """
        Kind|Prior|Sign|Py|Pn
        Flu|.2|1|.9|.1
        ||2|.6|.4
        Cold|.3|1|.4|.6
        ||2|.7|.3
        ====
        1. Fever?
        2. Cough?""",
    "percentages under Py": "|Prior|Fever? Py|Cough? Py\nFlu|20|90|60\nCold|30|40|70",
}
REFUSED = {
    "Py twice": ("|Fever? Py|Fever? Py|Cough? Py\nFlu|.9|.8|.6\nCold|.4|.3|.7", "'Fever?' is also at B1"),
    "a question twice": (f"{FULL}\nFever?|.1|.1", "'Fever?' is also at A3"),
    "a question answered in words": (f"{FULL}\nRash?|high|low", "'high' is not a probability"),
    "a triple under no question": ("|Q1|Q2\nFlu|(1,.9,.1)|(2,.6,.4)|(1,.5,.5)\nCold|(1,.4,.6)", "no question"),
    "a triple among single figures": (FULL.replace(".7", "(2,.7,.3)"), "more figures than the other cells"),
    "a fraction among percentages": ("|Flu|Cold\nFever?|90|40\nCough?|60|70\n====\nPrior\nFlu|.2\nCold|30", "one way"),
    "a table of Pn with another question": (f"{FULL}\n\nPn|Flu|Cold\nFever?|.1|.6\nRash?|.4|.3", "both A1:C4"),
    "a table of Pn with another outcome": (f"{FULL}\n\nPn|Flu|Pox\nFever?|.1|.6\nCough?|.4|.3", "both A1:C4"),
    "two tables of pairs": ("\n====\n".join(["|Fever?|\n|Py|Pn\nFlu|.9|.1\nCold|.4|.6"] * 2), "--sheet 'S2'"),
    "another expert sheet": (f"{FULL}\n====\n|Oak|Elm\nPrior|.5|.5\nTall?|.9|.2\nOld?|.3|.4", "--sheet 'S2'"),
    "nothing but priors": ("|Flu|Cold\nPrior|.2|.3\nPosterior|.1|.5\nTotal|.3|.8", "no questions"),
    "a short table under it": (f"{FULL}\n\nCut-off|.7\nSlack|.1", "A6:B7 of sheet 'S1' stands apart"),
    "a list with Py twice": (f"Kind|Prior|Sign|Py|Py\n{ROWS}", "--layout"),
    "a list that lacks a Py": (LIST.replace("|.6|.4", "||.4"), "lacks its partner"),
    "a list that lacks a question": (LIST.replace("||Cough?|.7", "|||.7"), "no question"),
    "a list with a caption among an outcome's rows": (
        LIST.replace("\n||Cough?|.7", "\nRare\n||Cough?|.7"),
        "no outcome",
    ),
    "a list with two priors for an outcome": (LIST.replace("||Cough?|.7", "|.5|Cough?|.7"), "differs"),
    "a list with figures after Py": (
        f"Kind|Prior|Sign|Py|Other\n{ROWS}",
        "--layout list if Py is in D2:D5 and Pn in E2:E5",
    ),
    "a list with an unknown column before Py": (
        f"Disease|Start|Symptom|Chance\n{PY_ROWS}",
        "--layout list if Py is in D2:D5, or --layout matrix",
    ),
}


def parts(kb):
    found = knowledge(kb)
    return {name: prior for name, (prior, _) in found.items()}, {name: each for name, (_, each) in found.items()}


@pytest.mark.parametrize("name", SAME)
def test_the_same_knowledge(tmp_path, name):
    kb = import_sheet(sketch(tmp_path, SAME[name]))
    assert parts(kb) == (PRIORS, PY)
    assert len(kb.inputs) == 2


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_gives_its_cause(tmp_path, name):
    text, cause = REFUSED[name]
    options = {"outcome": "Flu"} if name == "nothing but priors" else {}
    assert cause in " ".join(errors(sketch(tmp_path, text), **options).values())


@pytest.mark.parametrize(
    ("corner", "goal"),
    [
        ("Illness", "Illness"),
        ("№", "outcome"),
        ("Illness \\ Trait", "outcome"),
        ("Questions", "outcome"),
        ("What ails the patient, as far as we can tell", "outcome"),
    ],
)
def test_the_goal_is_named_after_a_plain_heading(tmp_path, corner, goal):
    assert import_sheet(sketch(tmp_path, f"{corner}|Prior|Fever?|Cough?\nFlu|.2|.9|.6\nCold|.3|.4|.7")).goals == (goal,)


@pytest.mark.parametrize("other", ["Name|Cure\nFlu|rest\nCold|tea", "Name|Stock\nFlu|1\nCold|0", "Flu|yes\nCold|no"])
def test_only_a_log_names_the_goal(tmp_path, other):
    assert import_sheet(sketch(tmp_path, f"{FULL}\n====\n{other}"), sheet="S1").goals == ("outcome",)


def test_texts_without_question_marks_need_a_heading(tmp_path):
    def texts(rest):
        return list(knowledge(import_sheet(sketch(tmp_path, f"{CODED}\n====\n{rest}")))["Flu"][1])

    assert texts("Questions\nfever\ncough") == ["fever", "cough"]
    assert texts("Ann\nBob") == ["Q1", "Q2"]


def test_texts_go_by_their_order_only_to_numbered_questions(tmp_path):
    kb = import_sheet(sketch(tmp_path, "|Flu|Cold\nPrior|.2|.3\nfever|.9|.4\ncough|.6|.7\n====\nWhy?\nWhen?"))
    assert list(knowledge(kb)["Flu"][1]) == ["fever", "cough"]


@pytest.mark.parametrize(
    "rest",
    [
        "fever|.9|.4\ncough|.9|.4",
        "fever|.1|.2\ncough|.3|.4\nrash|.21|.31",
        "fever|.9|.4\nitch|.5|.5\ncough|.6|.7",
        "fever|.9|.4\n\nRash?|.5",
    ],
    ids=["two alike", "nearly an average", "a sum of 1 in the middle", "a lone figure of a question"],
)
def test_questions_that_only_look_like_something_else(tmp_path, rest):
    kb = import_sheet(sketch(tmp_path, f"|Flu|Cold\n{rest}"), outcome="Flu")
    assert len(kb.inputs) == len([line for line in rest.split("\n") if line])


def test_serial_numbers_and_certainties_are_no_triples(tmp_path):
    text = "|1|2|3|4|5|6\nSymptom|Q1|Q2|Q3|Q4|Q5|Q6\nFlu|1|.5|.2|1|.3|.4\nCold|.2|.1|.3|1|.6|.7"
    assert said(import_sheet(sketch(tmp_path, text)), "Py only", "12 triples")


@pytest.mark.parametrize(("name", "rest"), [("Pn", "|Flu|Cold\nFever?|.1|.6\nCough?|.4|.3"), ("Prior", "Cost|.2|.3")])
def test_a_sheet_s_name_is_a_caption(tmp_path, name, rest):
    def rename(sheet):
        sheet.title = name

    kb = import_sheet(sketch(tmp_path, f"{rest}\n====\n{MATRIX}", rename))
    assert parts(kb)[1] == PY and (said(kb, "pairs") if name == "Pn" else parts(kb)[0] == PRIORS)


def test_cells_leave_out_no_more_than_they_are_told_to(tmp_path):
    path = sketch(tmp_path, f"{FULL}\n\n|.5|.1|.4")
    assert "lie outside" in errors(path)[None]
    assert said(import_sheet(path, cells="A1:D6"), "Skipped", "B6:D6")


def test_totals_leave_out_the_priors(tmp_path):
    assert parts(import_sheet(sketch(tmp_path, f"{FULL}\nZusammen|1.5|1.1"))) == (PRIORS, PY)


def test_priors_may_be_rounded(tmp_path):
    text = "|A|B|C\nFever?|.9|.4|.1\nCough?|.6|.7|.2\nShare|.33|.33|{}"
    assert knowledge(import_sheet(sketch(tmp_path, text.format(0.33))))["A"][0] == 0.33
    assert "could be the priors" in errors(sketch(tmp_path, text.format(0.32)), layout="matrix")[None]


def test_cells_pick_a_table_with_its_own_priors(tmp_path):
    path = sketch(tmp_path, f"|Flu|Cold\nPrior|.5|.1\nFever?|.3|.7\n\n{FULL}")
    assert parts(import_sheet(path, cells="A5:C8")) == (PRIORS, PY)


def test_outside_those_cells_only_captioned_priors_count(tmp_path):
    assert parts(import_sheet(sketch(tmp_path, f"{MATRIX}\n\nPriors\n|.2|.3"), cells="A1:C3"))[0] == PRIORS
    assert parts(import_sheet(sketch(tmp_path, f"{MATRIX}\n\n|.2|.8"), cells="A1:C3"))[0] == {"Flu": 0.5, "Cold": 0.5}


def test_priors_that_are_turned_down_are_named_and_are_no_question(tmp_path):
    kb = import_sheet(sketch(tmp_path, FULL), priors="none")
    assert kb.inputs == ("Fever?", "Cough?") and said(kb, "Skipped", "A2:C2")
    assert not said(import_sheet(sketch(tmp_path, FULL)), "Skipped")


def test_priors_by_address(tmp_path):
    path = sketch(tmp_path, f"{MATRIX}\n====\nOdds|.2|.3\nOdds|.5|.1")
    assert parts(import_sheet(path, priors="S2!A1:C1"))[0] == PRIORS
    assert "no sheet 'S3'" in errors(path, priors="S3!A1:C1")[None]
    assert "not one for each" in errors(path, priors="Z1:Z2")[None]


@pytest.mark.parametrize(
    "text",
    [
        "|Fever?|Fever?|Cough?|Cough?\n|a|b|a|b\nFlu|.9|.1|.6|.4\nCold|.4|.6|.7|.3",
        "|Flu|Cold\nFever?|.9;.1|.4;.6\nCough?|.6;.4|.7;.3",
    ],
)
def test_pairs_that_only_the_layout_option_makes_an_expert_sheet(tmp_path, text):
    assert "--layout matrix" in errors(sketch(tmp_path, text))[None]
    assert parts(import_sheet(sketch(tmp_path, text), layout="matrix"))[1] == PY


@pytest.mark.parametrize(("groups", "outcomes"), [("Viral||Other", "ABCD"), ("Viral|||Other", "ABCDEF")])
def test_outcomes_in_groups_are_no_pairs(tmp_path, groups, outcomes):
    figures = "|.9|.2|.7|.1|.3|.8"[: 3 * len(outcomes)]
    path = sketch(tmp_path, f"|{groups}\n|{'|'.join(outcomes)}\nFever?{figures}\nCough?{figures}")
    assert list(knowledge(import_sheet(path, layout="matrix"))) == list(outcomes)
