"""One table as different tools and people lay it out."""

import pytest
from openpyxl.styles import Border, Side

from kbshell import import_sheet
from tests.sheets.importing.sketches import errors, said, sketch

RULES = ["firm|<10|5", "firm|>=10|10", "person|-|0"]
PLAIN = "\n".join(RULES)


def numbered(prefix="", ending=""):
    return "\n".join(f"{prefix}{number}|{rule}{ending}" for number, rule in enumerate(RULES, 1))


STYLES = {
    "Camunda": "Discounts|Hit Policy: Unique\n|When|And|Then|Annotations\n|Buyer|Size|Discount\n"
    f"|string|integer|double\n{numbered()}",
    "OpenRules": f"DecisionTable Discounts\nCondition|Condition|Conclusion\nBuyer|Size|Discount\n{PLAIN}",
    "Trisotech": f"|inputs||outputs|annotations\nU|Buyer|Size|Discount|Description\n{numbered(ending='|why')}",
    "rules in columns": "Buyer|firm|firm|person\nSize|<10|>=10|-\nDiscount|5|10|0\nU|1|2|3",
    "facts above": f"Table|Discounts\nHit policy|UNIQUE\nBuyer|Size|Discount\n{PLAIN}",
    "numbered in Turkish": f"Kural|Buyer|Size|Discount\n{numbered('R')}",
    "numbered in Polish": f"Lp.|Buyer|Size|Discount\n{numbered()}",
    "a legend below": f"Buyer|Size|Discount\n{PLAIN}\n\nSizes are in boxes.\n-|any value",
}


def check_discounts(kb):
    assert (kb.inputs, kb.goals) == (("Buyer", "Size"), ("Discount",))
    cases = [("firm", 9), ("firm", 10), ("person", 1)]
    assert [kb.run({"Buyer": buyer, "Size": size})["Discount"] for buyer, size in cases] == [5, 10, 0]


@pytest.mark.parametrize("style", STYLES)
def test_one_table_in_many_styles(tmp_path, style):
    check_discounts(import_sheet(sketch(tmp_path, STYLES[style])))


def test_a_lone_conclusion_may_go_by_the_name_of_its_table(tmp_path):
    def adjust(sheet):
        for row in range(2, 6):
            sheet.cell(row, 3).border = Border(right=Side("double"))

    check_discounts(import_sheet(sketch(tmp_path, f"Discount\nU|Buyer|Size\n{numbered()}", adjust)))


def test_operators_in_cells_of_their_own(tmp_path):
    def adjust(sheet):
        for span in ("A1:F1", "A2:B2", "C2:D2", "E2:F2", "A3:B3", "C3:D3", "E3:F3"):
            sheet.merge_cells(span)

    text = """
        DecisionTable Discounts
        Condition||Condition||Conclusion
        Buyer||Size||Discount
        Is|firm|<|10|Is|5
        Is One Of|firm, school|>=|10|Is|10
        Is Not One Of|firm, school|||Is|0"""
    check_discounts(import_sheet(sketch(tmp_path, text, adjust)))


def test_if_and_then_may_be_the_headings_themselves(tmp_path):
    assert import_sheet(sketch(tmp_path, "If|And|Then\nrain|cold|coat\nsun|hot|hat"), conclusions="Then").inputs == (
        "If",
        "And",
    )


def test_an_input_may_count_from_one(tmp_path):
    kb = import_sheet(sketch(tmp_path, "Level|Member|Rate\n1|yes|10\n2|no|25\n3|-|50"), layout="decision")
    assert kb.inputs == ("Level", "Member")
    assert (
        import_sheet(sketch(tmp_path, f"#|Level|Buyer|Size|Discount\n{numbered('|')}"), conclusions="Discount").inputs[
            0
        ]
        == "Level"
    )


@pytest.mark.parametrize("word", ["Average", "Trung bình"])
def test_a_last_rule_may_be_for_average(tmp_path, word):
    assert (
        import_sheet(sketch(tmp_path, f"Grade|Bonus\nGood|10\n{word}|5"), layout="decision").run({"Grade": word})[
            "Bonus"
        ]
        == 5
    )


@pytest.mark.parametrize(
    ("rules", "fee"),
    [
        ("< 2.000.000|12.500 đ", 12_500),
        ("< 500.000|30.000 đ", 30_000),
        ("< 10,000|$1,000", 1000),
        ("< 900.5|$1.000", 1),
    ],
)
def test_thousands_are_told_from_fractions_and_the_report_says_how(tmp_path, rules, fee):
    kb = import_sheet(sketch(tmp_path, f"Price|Fee\n{rules}"))
    assert kb.run({"Price": 600})["Fee"] == fee
    assert said(kb, "Assumed", f"under 'Fee' is {fee}.")


def test_a_comma_that_nothing_settles_is_an_error(tmp_path):
    assert "1.25 or 1250" in errors(sketch(tmp_path, "Price|Fee\n< 1,250|4"))["A2"]
