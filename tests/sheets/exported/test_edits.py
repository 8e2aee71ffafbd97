import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

import kbshell
from kbshell.authoring.exporting import export
from tests.sheets.importing.sketches import errors, knowledge, said


@pytest.fixture
def edited(tmp_path):
    """Exports a base, and sets cells given as `{"Sheet!A1": value}` or lets a function change the workbook."""

    def edit(base, change):
        export(kbshell.load(base), tmp_path / "base.xlsx")
        book = openpyxl.load_workbook(tmp_path / "base.xlsx")
        if callable(change):
            change(book)
        else:
            for where, value in change.items():
                sheet, cell = where.split("!")
                book[sheet][cell] = value
        book.save(tmp_path / "base.xlsx")
        return tmp_path / "base.xlsx"

    return edit


def test_the_expert_sheet_is_fit_to_edit(edited):
    sheet = openpyxl.load_workbook(edited("music", {})).active
    assert (sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToWidth) == (True, 1)
    assert [cell.value for cell in sheet[4]][:5] == ["dances", *["Do you like to dance at parties?"] * 2, 0.6, 0.4]
    assert sheet.freeze_panes == "C3"
    assert sheet.column_dimensions["B"].width > 40
    (rule,) = sheet.data_validations.dataValidation
    assert (rule.formula1, rule.formula2) == ("0", "1")
    assert "D3" in rule.sqref and "S13" in rule.sqref


def test_figures_are_changed_and_cleared(edited):
    changes = {"D3": "25%", "D4": "0,65", "D5": None, "E5": None}
    kb = kbshell.import_sheet(edited("music", {f"Expert sheet!{cell}": value for cell, value in changes.items()}))
    prior, triples = knowledge(kb)["folk"]
    assert (prior, triples["Do you like to dance at parties?"], len(triples)) == (0.25, (0.65, 0.4), 9)


def test_a_question_and_an_outcome_are_added(edited):
    changes = {"B14": "Do you sing?", "D14": 0.9, "E14": 0.2, "T1": "Hip hop", "T3": 0.05, "T14": 0.7, "U14": 0.1}
    kb = kbshell.import_sheet(edited("music", {f"Expert sheet!{cell}": value for cell, value in changes.items()}))
    assert knowledge(kb)["Hip hop"] == (0.05, {"Do you sing?": (0.7, 0.1)})
    assert knowledge(kb)["folk"][1]["Do you sing?"] == (0.9, 0.2)
    assert said(kb, "new outcome", "T1") and said(kb, "new yes or no question", "B14")


@pytest.mark.parametrize("cells", [["Expert sheet!B4"], ["Questions!B2"], ["Expert sheet!B4", "Questions!B2"]])
def test_a_question_is_reworded_on_either_sheet(edited, cells):
    kb = kbshell.import_sheet(edited("music", dict.fromkeys(cells, "Do you dance?")))
    assert kb.model.attribute["dances"].ask.parts == ("Do you dance?",)


def test_two_rewordings_must_agree(edited):
    assert (
        "B2 of sheet 'Questions'" in errors(edited("music", {"Expert sheet!B4": "One?", "Questions!B2": "Two?"}))["B4"]
    )


def test_rules_and_values_are_added_around_notes(edited):
    def change(book):
        book["Rules"].append([None, "engine = cranks and\nfuel_litres > 1", "fault = “wet plugs”", 2, "It is damp."])
        book["Rules"].insert_rows(1, 2)
        book["Rules"]["A1"] = "Checked in May"
        book["Rules"].insert_cols(2)
        book["Rules"]["B3"] = "Owner"
        book["Questions"]["D8"] = book["Questions"]["D8"].value + " | wet plugs"
        book.create_sheet("Scratch")["A1"] = 1

    kb = kbshell.import_sheet(edited("car", change))
    assert kb.run({"engine": "cranks", "fuel_litres": 5, "signs": ()})["fault"] == "wet plugs"
    assert said(kb, "Skipped", "A1, B3 of sheet 'Rules'") and said(kb, "Skipped", "'Scratch'")


def test_notes_around_the_headings_of_the_expert_sheet(edited):
    def change(book):
        sheet = book["Expert sheet"]
        sheet.insert_rows(2)
        sheet["A2"] = "Checked in May"
        sheet["A20"] = "Ask about the lyrics last."

    kb = kbshell.import_sheet(edited("music", change))
    assert kb.model == kbshell.load("music").model
    assert said(kb, "Skipped: A2, A20 of sheet 'Expert sheet'")


@pytest.mark.parametrize("base", ["music", "car", "hybrid"])
def test_nothing_of_an_untouched_workbook_is_skipped(edited, base):
    assert not said(kbshell.import_sheet(edited(base, {})), "Skipped")


def strike(sheet, *ranges):
    def change(book):
        for cell in (cell for cells in ranges for row in book[sheet][cells] for cell in row):
            cell.font = Font(strike=True)

    return change


def test_a_struck_out_rule_is_gone(edited):
    kb = kbshell.import_sheet(edited("car", strike("Rules", "A3:F3")))
    first, _, *rest = kbshell.load("car").model.rules
    assert kb.model.rules == (first, *rest)
    assert said(kb, "Skipped", "A3, B3, C3", "struck out")


@pytest.mark.parametrize(("sheet", "cell"), [("Rules", "A2"), ("Rules", "B2"), ("Expert sheet", "A4")])
def test_a_struck_out_cell_in_a_live_row_is_refused(edited, sheet, cell):
    base = "car" if sheet == "Rules" else "music"
    assert "struck out but its row is not" in errors(edited(base, strike(sheet, f"{cell}:{cell}")))[cell]


def test_struck_out_figures_and_words_are_gone(edited):
    def change(book):
        strike("Expert sheet", "D5:E5")(book)
        book.active["D4"] = CellRichText(TextBlock(InlineFont(strike=True), "0.6"), " 0.7")

    triples = knowledge(kbshell.import_sheet(edited("music", change)))["folk"][1]
    assert (triples["Do you like to dance at parties?"], len(triples)) == ((0.7, 0.4), 9)


@pytest.mark.parametrize(
    ("hide", "what"),
    [
        (lambda book: setattr(book["Rules"].row_dimensions[2], "hidden", True), "row 2"),
        (lambda book: setattr(book["Expert sheet"].column_dimensions["D"], "hidden", True), "column D"),
        (lambda book: setattr(book["Rules"], "sheet_state", "hidden"), "this sheet"),
    ],
)
def test_what_is_hidden_is_neither_read_nor_dropped(edited, hide, what):
    assert any(f"{what} is hidden" in message for message in errors(edited("hybrid", hide)).values())


@pytest.mark.parametrize(
    ("sheet", "row", "cell"),
    [("Rules", ["late", "hot", "risky"], "A1"), ("Expert sheet", ["late", None, None, 0.5], "D1")],
)
def test_a_row_that_was_sorted_above_the_headings_is_not_a_note(edited, sheet, row, cell):
    def change(book):
        book[sheet].merged_cells.ranges.clear()
        book[sheet].insert_rows(1)
        for column, value in enumerate(row, 1):
            book[sheet].cell(1, column, value)

    assert cell in errors(edited("hybrid", change))


def test_every_mistake_is_blamed_on_its_cell(edited):
    changes = {
        "Expert sheet!D3": 1.5,
        "Expert sheet!E4": None,
        "Expert sheet!K5": 0.5,
        "Rules!B2": "celcius > 80",
        "Rules!C3": "hot and",
        "Rules!D4": "high",
        "Questions!G7": "=B9",
    }
    found = errors(edited("hybrid", changes))
    assert set(found) == {"D3", "D4", "K5", "B2", "C3", "G7"}
    assert "celsius" in found["B2"]


def test_a_cell_cannot_start_a_statement(edited, tmp_path):
    (tmp_path / "other.kb").write_text("attribute extra: boolean\n")
    assert list(errors(edited("car", {"Rules!C2": f'weak_supply\ninclude "{tmp_path}/other.kb"'}))) == ["C2"]


@pytest.mark.parametrize("sheet", ["Rules", "About"])
def test_a_lost_sheet_is_not_taken_for_an_empty_one(edited, sheet):
    (message,) = errors(edited("hybrid", lambda book: book.remove(book[sheet]))).values()
    assert f"'{sheet}' is missing" in message


def test_a_lost_column_is_not_taken_for_an_empty_one(edited):
    assert "'Priority' is missing" in errors(edited("car", lambda book: book["Rules"].delete_cols(4)))[None]


def test_a_later_format_is_refused(edited):
    assert "format 99" in errors(edited("car", {"About!B2": 99}))["B2"]


def test_a_row_copied_for_a_new_question_needs_its_own_name(edited):
    def copy_row(book):
        book.active.append([cell.value for cell in book.active[4]])
        book.active["B14"] = "Do you sing?"

    assert "row 4" in errors(edited("music", copy_row))["A14"]


def test_a_new_rule_may_repeat_if_and_then(edited):
    path = edited("car", lambda book: book["Rules"].append(["high", "if volts > 15", "then fault = battery"]))
    assert "rule high\n    if volts > 15\n    then fault = battery" in kbshell.import_sheet(path).text


def test_a_repeated_name_points_to_a_cell(edited):
    assert errors(edited("car", {"Rules!A3": "weak"}))["A3"].endswith("Rules, A2")


def test_values_parted_by_commas_get_a_warning(edited):
    path = edited("car", lambda book: book["Questions"].append(["colour", "Colour?", "one of", "red, blue"]))
    assert said(kbshell.import_sheet(path), "warning", "put | between values")
