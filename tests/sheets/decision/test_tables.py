from datetime import date

import openpyxl
import pytest
from openpyxl.styles import Border, Side

from kbshell import KBError, import_sheet
from kbshell.authoring.testing import run_tests
from tests.sheets.importing.sketches import SAMPLES, errors, said, sketch
from tests.sheets.workbooks import make_workbook, resave


def check_postage(kb):
    cases = [("Home", 2, None, 4), ("Home", 2.5, True, 11), ("Far", 10, None, 19), ("Near", 10.5, None, 40)]
    for zone, weight, express, price in cases:
        assert kb.run({"Zone": zone, "Weight": weight, "Express": express})["Price"] == price


def test_the_postage_sample(tmp_path):
    kb = import_sheet(SAMPLES / "postage.xlsx")
    check_postage(kb)
    assert kb.model.title == "Postage rates"
    assert said(kb, "B3:F8", "hit policy U", "5 rules")


@pytest.mark.parametrize("corner", [0, 1])
def test_the_postage_sample_transposed_with_or_without_its_policy(tmp_path, corner):
    rows = [list(row[1 + corner :]) for row in openpyxl.load_workbook(SAMPLES / "postage.xlsx").active.values][2:]
    rows[2][1 - corner] = rows[3][1 - corner] = "Home"
    rows[3][2 - corner] = "(2..10]"
    check_postage(import_sheet(make_workbook(tmp_path / "t.xlsx", Rates=list(zip(*rows, strict=True)))))


@pytest.mark.parametrize(
    ("cell", "inside", "outside"),
    [
        ("[1..5)", [1, 4.9], [0.9, 5]),
        ("]1..5]", [1.1, 5], [1, 5.1]),
        ("(0,5; 1,5]", [0.6, 1.5], [0.5, 2]),
        ("[1,5)", [1, 4], [5]),
        ("[-5..-1], > 10", [-5, -1, 11], [0, 10]),
        ("1..5", [1, 5], [6]),
        ("18-25", [18, 25], [17, 26]),
        ("1 < x <= 5", [1.1, 5], [1, 5.1]),
        ("? > 5", [6], [5]),
        ("65+", [65], [64]),
        ("≥ 2,5", [2.5], [2.4]),
        (">= 1 and < 5", [1], [5]),
        ("<> 3", [2], [3]),
        ("1, 2", [1, 2], [1.2]),
        ("1,2,3", [1, 2, 3], [4]),
        ("not(1, [5..6])", [2, 7], [1, 5.5]),
        ("< 50%", [0.49], [0.5]),
        ("> 1,000,000", [1000001], [1000]),
        ("[5..∞)", [5, 1e9], [4]),
    ],
)
def test_a_cell_of_numbers(tmp_path, cell, inside, outside):
    kb = import_sheet(sketch(tmp_path, f"F|x|hit\n1|{cell}|yes\n2|-|no"))
    assert [kb.run({"x": x})["hit"] for x in inside + outside] == [True] * len(inside) + [False] * len(outside)


def test_dates(tmp_path):
    kb = import_sheet(sketch(tmp_path, 'Born|Age\n< 2000-01-01|old\n[2000-01-01..date("2010-12-31")]|young'))
    assert [kb.run({"Born": day})["Age"] for day in (date(1999, 12, 31), date(2010, 12, 31))] == ["old", "young"]


def test_names_and_values_keep_their_spelling(tmp_path):
    text = 'Доход, $|Mã|if\nO\'Neil|007|{x}\n"a, b", Gold (VIP)|008|say "hi", twice'
    kb = import_sheet(sketch(tmp_path, text), layout="decision")
    assert [each.values for each in kb.model.attributes] == [
        ("O'Neil", "a, b", "Gold (VIP)"),
        ("007", "008"),
        ("{x}", 'say "hi", twice'),
    ]
    assert kb.run({"Доход, $": "a, b", "Mã": "008"})["if"] == 'say "hi", twice'


def test_overlapping_unique_rows_are_a_conflict_that_names_both(tmp_path):
    result = import_sheet(sketch(tmp_path, "U|Celsius|Heating\n1|> 20|off\n2|< 22|on")).run({"Celsius": 21})
    assert result["Heating"] is None
    assert set(result.conflicts[0].rules) == {"Heating row 1", "Heating row 2"}


def test_a_first_row_must_be_ruled_out(tmp_path):
    kb = import_sheet(sketch(tmp_path, "F|Allergy|Drug\n1|penicillin|erythromycin\n2|-|penicillin"))
    assert kb.run({})["Drug"] is None
    assert list(kb.run({}).missing) == ["Allergy"]
    answers = ("penicillin", "Penicillin", "pollen")
    assert [kb.run({"Allergy": each})["Drug"] for each in answers] == ["erythromycin", "erythromycin", "penicillin"]


def test_the_first_match_may_leave_an_output_empty(tmp_path):
    kb = import_sheet(sketch(tmp_path, "F|x|a|b\n1|> 5|1\n2|-|2|3"), conclusions=["a", "b"])
    assert [(kb.run({"x": x})["a"], kb.run({"x": x})["b"]) for x in (6, 5)] == [(1, None), (2, 3)]


@pytest.mark.parametrize(("policy", "total"), [("C+", 6), ("C#", 2), ("C<", 1), ("C>", 5), ("C", {"1", "5"}), ("F", 5)])
def test_hit_policies(tmp_path, policy, total):
    path = sketch(tmp_path, f"{policy}|Age|Days\n1|> 50|5\n2|> 90|9\n3|-|1")
    assert import_sheet(path).run({"Age": 60})["Days"] == total
    assert import_sheet(path, hit_policy="f").run({"Age": 95})["Days"] == 5


def test_the_priority_policy_follows_the_allowed_values(tmp_path):
    kb = import_sheet(sketch(tmp_path, "P|Age|Risk\n|-|high, medium, low\n1|-|low\n2|>60|high\n3|>40|medium"))
    assert [kb.run({"Age": age})["Risk"] for age in (30, 50, 70)] == ["low", "medium", "high"]


def test_without_a_policy_a_row_of_dashes_is_the_fallback(tmp_path):
    kb = import_sheet(sketch(tmp_path, "№|Возраст|Решение|Примечание\n1|< 18|отказ|молод\n2|-|одобрить"))
    assert [kb.run({"Возраст": age})["Решение"] for age in (17, 18)] == ["отказ", "одобрить"]
    assert kb.model.tables[0].rows[0].because == "молод"
    assert said(kb, "Assumed", "A3", "no other rule")


@pytest.mark.parametrize("numbers", [("U|", "|", "1|", "2|"), ("",) * 4])
def test_allowed_values(tmp_path, numbers):
    rows = ("Age|Risk|Rate", "[0..120]|low, medium, high|A, B", "<18|not(high)|A", ">=18|High|B")
    kb = import_sheet(sketch(tmp_path, "\n".join(map("".join, zip(numbers, rows, strict=True)))))
    assert len(kb.model.tables[0].rows) == 2
    assert kb.run({"Age": 5, "Risk": "medium"})["Rate"] == "A"
    with pytest.raises(KBError, match=r"0\.\.120"):
        kb.run({"Age": 121})


def double_borders(sheet):
    for row in range(1, 4):
        sheet.cell(row, 2).border = Border(right=Side("double"))
        sheet.cell(row, 5).border = Border(left=Side("double"))


@pytest.mark.parametrize("suffix", [None, "ods"])
def test_double_borders_part_inputs_conclusions_and_annotations(tmp_path, suffix):
    path = sketch(tmp_path, "U|Weight|Price|Days|Why\n1|<= 2|4|1|A letter\n2|> 2|7|3", double_borders)
    kb = import_sheet(resave(path, suffix) if suffix else path)
    assert (kb.inputs, kb.goals) == (("Weight",), ("Price", "Days"))
    assert [rule.because for rule in kb.model.tables[0].rows] == ["A letter", None]
    assert not said(kb, "Assumed")


def test_one_label_over_several_conclusions(tmp_path):
    def adjust(sheet):
        sheet.merge_cells("C1:D1")
        double_borders(sheet)

    kb = import_sheet(sketch(tmp_path, "U|Weight|Offer\n||Price|Days\n1|<= 2|4|1\n2|> 2|7|3", adjust))
    assert (kb.inputs, kb.goals, len(kb.model.tables[0].rows)) == (("Weight",), ("Price", "Days"), 2)


@pytest.mark.parametrize("above", ["Hit policy: First", "Hit policy|F", "Fees|F", "F"])
def test_a_policy_above_the_headings(tmp_path, above):
    assert import_sheet(sketch(tmp_path, f"{above}\nAge|Fee\n< 6|0\n< 18|5")).run({"Age": 5})["Fee"] == 0


CHAINS = {
    "on two sheets": "U|Score|Band\n1|<5|low\n2|>=5|high\n====\nA|band|Fee\n1|Low|1\n2|high|2",
    "stacked": "Bands\nU|Score|Band\n1|<5|low\n2|>=5|high\n\nFees\nU|Band|Fee\n1|low|1\n2|high|2\n\nValid until May",
    "stacked without policies": "Score|Band\n<5|low\n>=5|high\n\nBand|Fee\nlow|1\nhigh|2",
    "side by side": "U|Score|Band||U|Band|Fee\n1|<5|low||1|low|1\n2|>=5|high||2|high|2",
}


@pytest.mark.parametrize("name", CHAINS)
def test_tables_chain_by_name(tmp_path, name):
    kb = import_sheet(sketch(tmp_path, CHAINS[name]))
    assert (kb.inputs, kb.goals) == (("Score",), ("Fee",))
    assert [kb.run({"Score": score})["Fee"] for score in (4, 5)] == [1, 2]


def test_other_sheets_are_skipped_and_named(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Read me\n====\nU|Score|Band\n1|<5|low\n====\nWho|Phone\nAnn|x1"))
    assert len(kb.model.tables[0].rows) == 1
    assert said(kb, "Skipped", "'S1'", "no table")
    assert said(kb, "Skipped", "'S3'", "no sign of being rules")


def test_cells_may_name_other_columns(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Weight|Free limit|Price\n<= Free limit|-|5\n> Free limit|-|5 + Weight * 2"))
    assert [kb.run({"Weight": weight, "Free limit": 3})["Price"] for weight in (3, 4)] == [5, 13]


def test_rules_may_have_names_for_numbers(tmp_path):
    kb = import_sheet(sketch(tmp_path, "F|Age|Fee\nchild|< 6|0\nadult|-|5"))
    assert (kb.inputs, kb.run({"Age": 9})["Fee"]) == (("Age",), 5)


def test_a_letter_over_values_is_a_heading(tmp_path):
    assert import_sheet(sketch(tmp_path, "A|B|C\n1|0|x\n0|1|y\n1|1|z"), layout="decision").inputs == ("A", "B")


def test_a_table_of_rates_is_no_expert_sheet(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Zone|Size|Rate\nA|small|.1\nA|big|.2\nB|small|.3\nB|big|.4"), layout="decision")
    assert kb.run({"Zone": "B", "Size": "big"})["Rate"] == 0.4


def test_every_bad_cell_is_reported_at_once(tmp_path):
    text = """
        U|Age|Kind|Fee
        |-|a, b|-
        1|> abc|a|4
        2|[5..1]|c|5
        3|> 4|a
        4|2,5|not(a|=A1
        5|>1,250|-|3"""
    found = errors(sketch(tmp_path, text))
    assert list(found) == ["B3", "B4", "C4", "A5", "B6", "C6", "D6", "B7"]
    assert "write 2.5, or 2, 5" in found["B6"]


def test_a_call_with_the_wrong_arguments_is_blamed_on_its_cell(tmp_path):
    found = errors(sketch(tmp_path, "U|Age|Days\n1|> 5|abs(Age, 2)"))
    assert list(found) == ["C2"]


def ordered(tmp_path, policy, allowed=(), **sheets):
    rows = [[1, "> 1", "b"], [2, "> 2", "a"], [3, "> 3", "b"]]
    return import_sheet(
        make_workbook(tmp_path / "t.xlsx", Rules=[[policy, "Load", "Check"], *allowed, *rows], **sheets)
    )


@pytest.mark.parametrize(
    ("policy", "allowed", "values"), [("R", (), ["b", "a", "b"]), ("O", [[None, None, '"a", "b"']], ["a", "b", "b"])]
)
def test_rule_order_and_output_order_fill_a_list(tmp_path, policy, allowed, values):
    kb = ordered(tmp_path, policy, allowed, Tests=[["Load", "Check"], [4, ", ".join(values)], [0, "-"]])
    assert kb.run({"Load": 4}).goals == {"Check": [{"value": value} for value in values]}
    assert [outcome.failures for outcome in run_tests(kb)] == [(), ()]


def test_a_collected_column_that_another_table_tests_stays_a_set(tmp_path):
    kb = ordered(tmp_path, "R", Next=[["F", "Check", "Fee"], [1, "a", 5], [2, "-", 0]])
    assert kb.run({"Load": 4})["Fee"] == 5 and said(kb, "does not matter")


def test_collect_keeps_several_conclusions_together(tmp_path):
    rows = [["C", "Load", "-> Check", "-> Fee"], [1, "> 1", "b", 5], [2, "> 2", "a", "Load * 2"]]
    kb = import_sheet(make_workbook(tmp_path / "t.xlsx", Rules=rows))
    assert list(kb.run({"Load": 4}).goals.values()) == [[{"Check": "b", "Fee": 5}, {"Check": "a", "Fee": 8}]]
