"""The tables of other rule tools, each read or refused by name."""

import pytest
from openpyxl.styles import Border, Side

from kbshell import import_sheet
from kbshell.authoring.testing import run_test
from tests.sheets.importing.sketches import errors, said, sketch
from tests.sheets.workbooks import make_workbook


def failures(kb):
    return [list(run_test(kb, test).failures) for test in kb.model.tests]


def drools(kinds="CONDITION|ACTION", patterns="o: Order", code="zone|o.setFee($param)", rules="home|5\nfar|9"):
    labels = "|".join(["Zone", "Fee", "More"][: kinds.count("|") + 1])
    return f"RuleSet|shop\n\nRuleTable Postage\n{kinds}\n{patterns}\n{code}\n{labels}\n{rules}"


@pytest.mark.parametrize(
    ("parts", "case", "fee"),
    [
        ({}, {"Zone": "home"}, 5),
        ({"patterns": "", "code": 'o: Order(zone == "$param")|modify(o) { setFee($param) };'}, {"Zone": "far"}, 9),
        ({"code": "getZone() == Zone.$param|o.setFee($param); update(o);"}, {"Zone": "far"}, 9),
        ({"code": "zone in ($param)|o.setFee($param)", "rules": '"a", "b"|5'}, {"Zone": "b"}, 5),
        ({"code": "zone|o.setFee($param)", "rules": "a, b|5\na|9"}, {"Zone": "a"}, 9),
        ({"code": "kg >= $1, kg < $2|o.setFee($param)", "rules": "0,2|5\n2, 9.5|9"}, {"Zone": 2}, 9),
        ({"code": "zone|o.setFee(7)", "rules": "far|X"}, {"Zone": "far"}, 7),
        ({"code": "kg >|o.setFee($param)", "rules": "2|5"}, {"Zone": 3}, 5),
        ({"code": "express == true|o.setFee($param)", "rules": "X|5"}, {"Zone": True}, 5),
    ],
)
def test_drools(tmp_path, parts, case, fee):
    kb = import_sheet(sketch(tmp_path, drools(**parts)))
    assert (kb.inputs, kb.run(case)["Fee"]) == (tuple(case), fee)
    assert said(kb, "A Drools table")


def test_one_field_name_in_two_drools_classes_is_two_inputs(tmp_path):
    text = drools("CONDITION|CONDITION|ACTION", "o: Order|Buyer", "kind|kind|o.setFee($param)", "a|b|5")
    assert import_sheet(sketch(tmp_path, text)).inputs == ("Zone", "Fee")
    text = text.replace("Zone|Fee|More", "Kind|Kind|Fee")
    assert import_sheet(sketch(tmp_path, text)).inputs == ("Order.kind", "Buyer.kind")


def test_two_labels_of_one_drools_field_are_one_input(tmp_path):
    text = drools("CONDITION|CONDITION|ACTION", "o: Order", "age >=|age <|o.setFee($param)", "6|18|5")
    kb = import_sheet(sketch(tmp_path, text.replace("Zone|Fee|More", "Min age|Max age|Price")))
    assert [kb.run({"age": age})["Price"] for age in (6, 18)] == [5, None]


def test_the_code_rows_of_drools_may_be_hidden(tmp_path):
    def hide(sheet):
        sheet.row_dimensions.group(4, 6, hidden=True)

    assert import_sheet(sketch(tmp_path, drools(), hide)).run({"Zone": "far"})["Fee"] == 9


def test_openl_takes_the_first_match_and_keeps_its_tests(tmp_path):
    text = """
        SimpleRules Double fee(Integer age, String zone)||||Datatype Zone <String>
        Buyer's age|Zone|RETURN||home
        < 6||0||far
        6 - 17|home|age * 2
        ||9

        Test fee feeTest
        age|zone|_res_
        Age|Zone|Fee
        3|home|0"""
    kb = import_sheet(sketch(tmp_path, text))
    assert [kb.run({"Buyer's age": age, "Zone": "home"})["fee"] for age in (5, 10, 18)] == [0, 20, 9]
    assert said(kb, "Skipped", "kind Datatype")
    assert failures(kb) == [[]]


@pytest.mark.parametrize(("kind", "fee"), [("DecisionTable", 0), ("DecisionTableMultiHit", 5)])
@pytest.mark.parametrize("is_turned", [False, True])
def test_openrules_with_operators_beside_their_values(tmp_path, kind, fee, is_turned):
    rows = ["Condition||Condition||Conclusion|", "Age||Zone||Fee|", "<|6|||Is|0", "Within|[0..18)|Is One Of|a, b|Is|5"]
    if is_turned:
        rows = ["|".join(cells) for cells in zip(*(row.split("|") for row in rows), strict=True)]
    kb = import_sheet(sketch(tmp_path, "\n".join([f"{kind} Fees", *rows])))
    assert (len(kb.model.tables[0].rows), kb.run({"Age": 3, "Zone": "b"})["Fee"]) == (2, fee)


def test_the_captions_of_openrules_are_never_headings(tmp_path):
    kb = import_sheet(sketch(tmp_path, "DecisionTable Titles\nCondition|Conclusion\nSex|Title\nmale|Mr\nfemale|Ms"))
    assert (len(kb.model.tables[0].rows), kb.run({"Sex": "male"})["Title"]) == (2, "Mr")


@pytest.mark.parametrize("title", ["Decision Table", "Rules for fees (2024)", "Test Results", "Properties"])
def test_an_ordinary_title_marks_no_dialect(tmp_path, title):
    kb = import_sheet(sketch(tmp_path, f"{title}\nCondition|Action\nAge|Fee\n< 5|1\n>= 5|2"))
    assert kb.notes[0].startswith("A decision table in A3:B5 of sheet 'S1': 2 rules")


def test_js_feel_with_its_rules_in_columns(tmp_path):
    kb = import_sheet(sketch(tmp_path, 'RuleTable|U|1|2\nCondition|Age|<25|>=25\nAction|Risk|"high"|"low"'))
    assert kb.run({"Age": 30})["Risk"] == "low"


def test_a_glossary_gives_cells_their_variables(tmp_path):
    text = """
        Glossary
        Variable|Business Concept|Attribute
        Kilos|Parcel|weight
        Base fee|Tariff|base
        ====
        U|Kilos|Fee
        1|<= 2|Base fee
        2|> 2|Tariff.base + Parcel.weight"""
    kb = import_sheet(sketch(tmp_path, text))
    assert [kb.run({"Kilos": kilos, "Base fee": 4})["Fee"] for kilos in (1, 3)] == [4, 7]


def test_pydmnrules_chooses_tables_searches_lists_and_has_tests(tmp_path):
    text = """
        DMNrulesTests||||Guest
        Guest|Dish|Test ID||Meal|Allergies
        1|rice|nutty||lunch|[Nuts, Fish]
        2|satay|||lunch
        3|null|||tea
        ====
        Decision
        Meal|Decisions|Execute Decision Tables
        "lunch"|Choose|Dishes
        ====
        Dishes
        U|Allergies|Dish
        1|Nuts in|rice
        2|-|satay"""

    def rule_off(sheet):
        sheet["A2"].border = sheet["B2"].border = Border(right=Side("double"))

    kb = import_sheet(sketch(tmp_path, text, rule_off))
    assert (failures(kb), kb.model.tests[0].name) == ([[], [], []], "nutty")
    assert said(kb, "overlap", "the first match wins")


def test_the_tests_of_openrules(tmp_path):
    text = """
        DecisionTable Fees
        Condition|Conclusion
        Age|Fee
        < 6|0

        DecisionTest testCases
        #|ActionDefine|ActionExpect
        Test ID|Age|Fee
        right|3|0
        wrong|3|1"""
    assert list(map(len, failures(import_sheet(sketch(tmp_path, text))))) == [0, 1]


def test_a_sheet_of_tests(tmp_path):
    cases = [["Name", "Age", "Expected fee"], ["child", 3, 0], ["adult", 30, 9], ["odd", "old", 9]]
    rules = [["F", "Age", "Fee"], [1, "< 6", 0], [2, "-", 9]]
    kb = import_sheet(make_workbook(tmp_path / "t.xlsx", Fees=rules, Tests=cases))
    assert ([test.name for test in kb.model.tests], failures(kb)) == (["child", "adult"], [[], []])
    assert said(kb, "A4", "left out", "'old' is not a number")


def test_a_dmn_crosstab(tmp_path):
    def merge(sheet):
        for span in ("A1:B3", "C1:E1", "D2:E2", "A4:A5"):
            sheet.merge_cells(span)

    text = "Fee||Zone, Speed\n||home|far\n||-|slow|fast\nKg|< 2|1|2|3\n|>= 2|4|5|6"
    assert import_sheet(sketch(tmp_path, text, merge)).run({"Kg": 2, "Zone": "far", "Speed": "slow"})["Fee"] == 5


def test_the_definitions_of_js_feel_are_named(tmp_path):
    kb = import_sheet(
        sketch(tmp_path, 'Risk\nScore|Report.Score\n\nRuleTable|Condition|Action\nU|Score|Risk\n1|<5|"high"')
    )
    assert kb.run({"Score": 1})["Risk"] == "high"
    assert said(kb, "Skipped", "A2:B2", "js-feel definitions")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (drools(code="zone|mail.send($param);"), "is Java code"),
        (drools(code='zone matches "$param"|o.setFee($param)'), "more than a test of one field"),
        (drools(rules="a|5\n\nb|6"), "cuts this rule off"),
        (drools("CONDITION|CONDITION|ACTION", "a: Order|b: Order", "kg|kg|a.setFee($1)", "1|1|5"), "two facts"),
        (drools("CONDITION|ACTION|PRIORITY", rules="a|5|1\nb|6|2"), "kind PRIORITY"),
        ("Rules String greet(int hour)\nC1|RET1\nhour < top|text\nint top|String text\nHour|Text\n12|Hi", "OpenL"),
        ("Spreadsheet SpreadsheetResult total(Order order)\nStep|Value\nNet|= price * 2", "is a program"),
        ("DecisionTable Fees\nConditionAny|Conclusion\nAge|Fee\ntrue|5", "kind ConditionAny"),
        ("DecisionTable Fees\nCondition||Conclusion\nAge||Fee\n<|6|0\nLike|1*|5", "operator 'Like'"),
        (
            "Decision\nAge|Decisions|Execute Decision Tables\n< 6|Child|Fees\n====\nU|Kg|Fee\n1|< 2|5",
            "must name this one's title",
        ),
        ("|Input|Output\n|Age|Fee\n|javascript|Expression\n|a % 2|fee\nFIRST|integer|integer\n1|1|5", "javascript"),
        ("RuleTable|Condition|Action\nU|Age|Fee\n1|< 6|base", "quotes its text"),
    ],
)
def test_refused_by_name(tmp_path, text, cause):
    assert [message for message in errors(sketch(tmp_path, text)).values() if cause in message]
