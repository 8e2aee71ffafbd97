"""The course in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
VOICES = """
window.spoken = [];
window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
window.voices = [{ lang: "en-US", name: "far" }, { lang: "en-GB", name: "near", localService: true }];
Object.assign(speechSynthesis, { getVoices: () => voices, speak: (it) => spoken.push(it), cancel: () => spoken = [] });
"""
PATIENCE = {"timeout": 60_000}


@pytest.fixture
def visit(browser, course):
    """A script error, a breach of the content policy or a request to another host fails the test."""
    pages, faults = [], []

    def open_page(path, **screen):
        pages.append(page := browser.new_page(permissions=["clipboard-read", "clipboard-write"], **screen))
        page.add_init_script(VOICES)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(course) or faults.append(request.url))
        page.goto(course + path)
        expect(page.locator(".reader")).to_have_css("position", "fixed")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def box(page, text):
    """The first example whose file has this name, or whose commands hold this text."""
    editors = page.locator(".example textarea").evaluate_all("all => all.map(it => [it.ariaLabel, it.value])")
    place = next(n for n, (name, value) in enumerate(editors) if name == text or (name == "Commands" and text in value))
    return page.locator(".example").nth(place)


def edit(example, old, new):
    editor = example.locator("textarea")
    assert old in editor.input_value()
    editor.fill(editor.input_value().replace(old, new))


def run(example, name="Run"):
    example.get_by_role("button", name=name, exact=True).click()
    expect(example).to_have_attribute("aria-busy", "false", **PATIENCE)
    return example.locator(".output > pre")


def test_an_edited_file_is_run_beside_its_editor_and_kept_until_reset(visit):
    page = visit("tutorial/first-base/")
    bike = box(page, "bike.kb")
    edit(bike, "days < 7", "days < 1")
    output = run(bike)
    expect(output).to_contain_text("job = pump")
    editor = bike.locator("textarea").bounding_box()
    assert output.bounding_box()["x"] > editor["x"] + editor["width"]
    bike.locator("textarea").press_sequentially("\n<b>np/s")
    expect(bike.locator(".caption")).to_have_text("Before your last edit")
    page.reload()
    expect(run(bike)).to_contain_text("<b>np/s")
    bike.get_by_role("button", name="Reset").click()
    expect(run(box(page, "kbshell consult"))).to_contain_text("days is needed by rule quick_leak")


def test_on_a_phone_an_exercise_is_repeated_after_an_edit(visit):
    page = visit("tutorial/excel/", **PHONE)
    commands, verdict = box(page, "verify fines.kb"), page.locator(".check .verdict")
    expect(page.get_by_text("Rows 2 and 3 both claim")).to_be_hidden()
    expect(run(commands)).to_contain_text("conflict: Fine")
    edit(box(page, "fines.csv"), "3,>= 7,no,5\n4,(7..30]", "3,> 8,no,5\n4,> 7")
    page.get_by_role("button", name="Check my work").click()
    expect(verdict).to_contain_text("Not yet.", **PATIENCE)
    edit(box(page, "fines.csv"), "> 8", "> 7")
    output = run(commands)
    expect(output).to_contain_text("Proved")
    expect(output).to_be_in_viewport()
    page.get_by_role("button", name="Check my work").click()
    expect(verdict).to_have_text("Right.", **PATIENCE)
    page.get_by_text("Solution", exact=True).click()
    expect(page.get_by_text("Rows 2 and 3 both claim")).to_be_visible()


def test_on_a_phone_a_wide_table_scrolls_alone_and_the_chapter_leads_on(visit):
    page = visit("tutorial/excel/", **PHONE)
    table = page.locator(".md-typeset__scrollwrap").first
    assert table.evaluate("it => it.scrollWidth > it.clientWidth")
    expect(table).to_have_css("background-image", re.compile("gradient"))
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.get_by_role("link", name="Next: Chapter 4").click()
    expect(page.locator("h1")).to_contain_text("Trees")


def test_an_answer_is_checked_however_its_number_is_written(visit):
    question = visit("tutorial/uncertainty/").locator("form.question").nth(1)
    for given, said in [("0.0526", "Right"), ("0,053", "Right"), ("1 / 19", "Right"), ("5.3%", "Right"),
                        ("1/18", "Not yet. Which odds"), ("", "Give a number"), ("few", "Give a number")]:  # fmt: skip
        question.locator("input").fill(given)
        question.locator("input").press("Enter")
        expect(question.locator(".verdict")).to_contain_text(said)


def test_examples_are_entered_one_at_a_time(visit):
    example = box(visit("tutorial/version-spaces/", **PHONE), "lab version-space")
    field = example.get_by_label("One more line")
    field.fill("large red bal +")
    expect(run(example, "Enter")).to_contain_text("'bal' is not one of")
    expect(field).to_have_value("large red bal +")
    field.fill("large red ball +")
    expect(run(example, "Enter")).to_contain_text("Open: 2 hypotheses fit.")
    expect(example.locator("textarea")).to_have_value(re.compile(r"cube\n> large red ball \+$"))
    assert example.get_by_alt_text("lattice.svg").evaluate("it => it.naturalWidth") > 0


def test_drawn_cells_follow_the_rules_as_they_were_edited(visit):
    page = visit("tutorial/relations/", **PHONE)
    board = page.locator("[data-life]")
    board.get_by_role("button", name="Clear").click()
    for cell in ("4 5", "5 5", "6 5"):
        board.get_by_label(cell, exact=True).tap()
    board.get_by_role("button", name="Step").click()
    expect(board).to_contain_text("Step 1: 3 alive", **PATIENCE)
    assert board.locator("[aria-pressed=true]").evaluate_all("all => all.map(it => it.ariaLabel)") == [
        "5 4",
        "5 5",
        "5 6",
    ]
    edit(box(page, "cells.kb"), "= 2", "= 7")
    board.get_by_role("button", name="Play").click()
    expect(board).to_contain_text("Step 3: 0 alive", **PATIENCE)


def test_a_chapter_is_read_aloud_without_its_code_or_its_solution(visit):
    page = visit("tutorial/first-base/")
    page.get_by_role("button", name="Read aloud").click()
    spoken = page.evaluate("spoken.map(it => it.text)")
    assert spoken[:4] == ["Chapter 1.", "A first base", "The idea", "Watch a mechanic with a bicycle."]
    assert spoken[-1] == "You will need many of." and not any("attribute soft" in text for text in spoken)
    assert page.evaluate("spoken[3].onstart(), spoken[3].voice.name") == "near"
    expect(page.locator(".spoken")).to_contain_text("Watch a mechanic")
    page.get_by_role("button", name="Stop reading").click()
    assert page.evaluate("voices = [{ lang: 'ru-RU' }], spoken") == []
    page.get_by_role("button", name="Read aloud").click()
    expect(page.locator(".reader")).to_contain_text("no English voice")


@pytest.mark.parametrize(("words", "screen"), [("--force", {}), ("Риск", PHONE)])
def test_search_finds_options_and_other_alphabets_and_enter_goes_there(visit, words, screen):
    page = visit("tutorial/ila/", **screen)
    page.keyboard.press("Control+p")
    page.locator("header").get_by_role("button", name="Search").click()
    page.locator("input:focus").fill(words)
    expect(page.locator("mark").first).to_be_visible()
    assert page.url.endswith("/ila/")
    page.keyboard.press("Enter")
    expect(page.locator("article")).to_contain_text(re.compile(words, re.IGNORECASE))


def test_copy_buttons_take_the_commands_alone(visit):
    page = visit("tutorial/first-base/")
    box(page, "kbshell test").get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == "kbshell test bike.kb\nkbshell verify bike.kb"
    page = visit("classifier-system/")
    page.locator(".language-console").last.get_by_title("Copy to clipboard").click()
    assert page.evaluate("navigator.clipboard.readText()") == "kbshell learn --bucket-brigade"


def test_a_bar_in_a_table_is_shown_without_its_escape(visit):
    expect(visit("language/").locator("td code", has_text="small | medium | large").first).to_be_visible()
