"""The page in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from kbshell.api.bundled import locate
from kbshell.sheets.answer_log import read_log
from tests.ui.test_times_and_units import BASE as SHIFT
from tests.ui.web.bases import EVERY_TYPE, HELD_UP, MARKED_UP, MARKUP, PRESCRIPTION, RUSSIAN, VIETNAMESE

RECORD_SPEECH = "window.spoken = []; speechSynthesis.speak = (said) => spoken.push([said.lang, said.text]);"
MUSIC = locate("music").read_text("utf-8")
ONE_QUESTION = 'attribute wet: boolean\n ask "Is it wet?"\nattribute slip: boolean\nrule r if wet then slip\n'


@pytest.fixture
def visit(browser, serve):
    """Opens a base's page. A script error, a breach of the content policy or a request elsewhere fails the test."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(15_000)
    page.add_init_script(RECORD_SPEECH + "speechSynthesis.getVoices = () => [];")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))

    def open_page(base, **options):
        address = str(serve(base, **options).base_url)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        page.wait_for_selector("#prompt")
        return page

    yield open_page
    page.close()
    assert not faults


def keys(page, *names):
    for name in names:
        page.keyboard.press(name)
        page.wait_for_selector("body[aria-busy=false]")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_selector("body[aria-busy=false]")


def answers(page):
    return page.locator("#answers dd")


def test_every_type_can_be_answered_by_keyboard_alone(visit):
    page = visit(EVERY_TYPE)
    keys(page, "1", "Enter", "2", "Enter")
    expect(page.locator("#stage")).to_contain_text("Measure with the engine off.")
    expect(page.locator("#hint")).to_have_text("A number from 0 up to 16")
    keys(page, *"1,5", "Enter", *"-3", "Enter", *"02022001", "Enter", *"by now", "Enter")
    keys(page, *"f17", "Tab", "ArrowLeft", "Enter", "y")
    given = ["Bright red", "leak", "1.5", "-3", "February 2, 2001", "by now", "f17, 90%", "Yes"]
    expect(answers(page)).to_have_text(given)
    expect(page.locator(".conclusions dd")).to_have_text("by now at 1.5 certainty 90%")
    expect(page.locator("#how")).to_contain_text("Everything fits.")


def test_a_wrong_value_stays_in_its_field_with_the_reason(visit):
    page = visit(EVERY_TYPE)
    keys(page, "1", "Enter", "2", "Enter", *"17", "Enter")
    expect(page.locator("#mistake")).to_contain_text("outside 0..16")
    expect(page.get_by_role("textbox")).to_have_value("17")
    keys(page, "Escape", "b")
    expect(page.get_by_label("leak")).to_be_checked()


def test_a_short_year_is_queried_and_a_long_number_keeps_its_digits(visit):
    page = visit(EVERY_TYPE)
    keys(page, "1", "Enter", "2", "Enter", *"2", "Enter", *"-4000123412341234567", "Enter", *"020290", "Enter")
    expect(page.locator("#mistake")).to_contain_text("in the year 90; write the year in full")
    keys(page, "Escape", "b")
    expect(page.get_by_role("textbox")).to_have_value("-4000123412341234567")


def test_a_grade_moves_the_bars_part_of_the_way(visit):
    page = visit(RUSSIAN)
    expect(page.locator(".figure")).to_have_text(["40 %", "20 %"])
    click(page, "Не знаю")
    expect(page.locator(".figure")).to_have_text(["40 %", "20 %"])
    click(page, "← Назад")
    page.get_by_role("slider").fill("-3")
    click(page, "Ответить")
    expect(answers(page)).to_have_text(["Нет, 60 %"])
    expect(page.locator(".figure")).to_have_text(["46,8 %", "9,5 %"])


def test_reload_keeps_the_answers_and_both_backs_take_one_away(visit):
    page = visit("music")
    keys(page, "y", "n", "?")
    page.reload()
    expect(answers(page)).to_have_text(["Yes", "No", "Don’t know"])
    click(page, "← Back")
    expect(answers(page)).to_have_text(["Yes", "No"])
    page.go_back()
    expect(answers(page)).to_have_text(["Yes"])
    keys(page, "w")
    expect(page.locator(".why")).to_contain_text("genre is a goal")
    page.once("dialog", lambda dialog: dialog.dismiss())
    click(page, "Start again")
    expect(answers(page)).to_have_count(1)
    page.once("dialog", lambda dialog: dialog.accept())
    click(page, "Start again")
    expect(answers(page)).to_have_count(0)


def test_a_double_click_answers_one_question(visit):
    page = visit("music")
    page.get_by_role("button", name="Yes").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_selector("body[aria-busy=false]")
        page.get_by_role("button", name="Yes").first.hover()
    expect(answers(page)).to_have_count(1)


def test_missing_and_earlier_answers_can_be_given_from_the_result(visit):
    page = visit("car")
    click(page, "None of these")
    click(page, "Finish now")
    expect(page.locator("#prompt")).to_have_text("No conclusion")
    click(page, "What does the engine do when you turn the key?")
    keys(page, "1", "Enter")
    expect(page.locator(".conclusions dd")).to_contain_text(["no", "nobody"])
    click(page, "None")
    keys(page, "1", "3", "Enter")
    expect(page.locator(".conclusions dd")).to_contain_text(["fire", "the fire service"])
    page.emulate_media(media="print")
    expect(page.locator("#stage .reasons")).to_be_visible()
    expect(page.locator("footer")).to_be_hidden()


def test_a_result_is_logged_once_through_reloads_and_a_restart(visit, serve, tmp_path):
    log = tmp_path / "log.csv"
    page = visit(ONE_QUESTION, log=log)
    page.get_by_label("What is your name?").fill("Тест")
    keys(page, "Enter", "y")
    for repeat in (page.reload, lambda: keys(page, "b", "y"), lambda: (serve(ONE_QUESTION, log=log), page.reload())):
        expect(page.locator("#receipt")).to_contain_text("Saved in the log")
        repeat()
    expect(page.locator("#receipt")).to_contain_text("Saved in the log")
    assert list(read_log(log).frame["who"]) == ["Тест"]
    click(page, "Start again")
    keys(page, "Enter", "y")
    expect(page.locator("#receipt")).to_contain_text("Saved in the log")
    assert list(read_log(log).frame["who"]) == ["Тест", ""]


def test_a_lost_connection_loses_neither_an_answer_nor_a_row(visit, tmp_path):
    page = visit(ONE_QUESTION, log=tmp_path / "log.csv")
    keys(page, "Enter")
    page.route("**/api/next", lambda route: route.abort(), times=1)
    page.route("**/api/log", lambda route: route.abort(), times=1)
    keys(page, "y")
    for complaint in ("The server did not answer", "not in the log yet"):
        expect(page.locator("#alert")).to_contain_text(complaint)
        click(page, "Try again")
    expect(page.locator("#receipt")).to_contain_text("Saved in the log")
    assert len(read_log(tmp_path / "log.csv").frame) == 1


def test_an_answer_that_an_edit_sets_aside_returns_with_its_question(visit, base_file):
    page = visit(base_file(EVERY_TYPE))
    keys(page, "1", "Enter", "1", "2", "Enter")
    base_file(EVERY_TYPE.replace("smoke", "steam"))
    page.reload()
    expect(page.locator("#alert")).to_contain_text("set aside:\nWhich signs?")
    expect(answers(page)).to_have_text(["Bright red"])
    base_file(EVERY_TYPE)
    page.reload()
    expect(answers(page)).to_have_text(["Bright red", "smoke and leak"])


def test_answers_outlive_a_new_title_and_a_restart_but_stay_with_their_base(visit, serve, base_file):
    page = visit(base_file(MUSIC))
    keys(page, "y", "n", "?")
    serve(base_file(MUSIC.replace("Which music", "What music")))
    page.reload()
    expect(page.locator("h1")).to_contain_text("What music")
    expect(answers(page)).to_have_count(3)
    serve("music")
    keys(page, "y")
    expect(answers(page)).to_have_count(0)


@pytest.mark.parametrize(("old", "new"), [("wet", "damp"), ("it wet", "it dry"), ("wet: boolean", "wet: a | b")])
def test_an_answer_is_not_taken_for_a_question_that_changed_on_screen(visit, base_file, old, new):
    page = visit(base_file(ONE_QUESTION))
    base_file(ONE_QUESTION.replace(old, new).replace("if wet", "if wet is known"))
    keys(page, "y")
    expect(page.locator("#alert")).to_have_text("The questions have changed. Please go on from here.")
    expect(page.locator("#prompt")).to_have_text("Is it wet?".replace(old, new))
    expect(answers(page)).to_have_count(0)


def test_what_the_page_says_of_the_log_stays_true(visit, serve, base_file, tmp_path):
    log, path = tmp_path / "log.csv", base_file(ONE_QUESTION)
    page = visit(path)
    serve(path, log=log)
    keys(page, "y", *"Ann", "Enter")
    expect(page.locator("#receipt")).to_contain_text("Saved in the log")
    base_file(ONE_QUESTION.replace("then slip", "then not slip"))
    page.reload()
    expect(page.locator("#receipt")).to_contain_text("Saved in the log")
    rows = read_log(log).frame
    assert (list(rows["slip"]), list(rows["replaces"])) == (["yes", "no"], ["", rows["date"].iloc[0]])
    serve(path)
    click(page, "Yes")
    keys(page, "y")
    expect(page.locator("#receipt")).to_be_empty()
    expect(page.locator("#alert")).to_be_hidden()


def test_going_back_and_forward_loses_nothing(visit):
    page, given = visit("music"), ["Yes", "No", "Don’t know", "Yes"]
    keys(page, "y", "n", "?", "y", "b", "b", "b")
    for count in (2, 3, 4):
        page.go_forward()
        expect(answers(page)).to_have_text(given[:count])
    page.evaluate("history.go(-3)")
    expect(answers(page)).to_have_text(given[:1])
    page.reload()
    click(page, "Forward →")
    keys(page, "f", "f")
    expect(answers(page)).to_have_text(given)


def test_back_reaches_further_than_the_browsers_history(visit):
    page = visit("".join(f"attribute q{n}: boolean\ngoal q{n}\n" for n in range(54)))
    keys(page, *"y" * 53, *"b" * 53)
    expect(answers(page)).to_have_count(0)


def test_what_was_not_known_is_named_alone_with_why_it_matters(visit):
    page = visit("car")
    keys(page, "?")
    expect(page.locator(".missing button")).to_have_text(["What else do you notice?"])
    expect(page.locator(".missing .hint")).to_contain_text("The answer helps to decide")
    expect(page.locator("#stage")).not_to_contain_text("turn the key")


def test_too_little_certainty_and_a_case_that_no_rule_covers_are_said(visit):
    page = visit("car")
    click(page, "None of these")
    keys(page, "1")
    page.get_by_role("slider").fill("10")
    click(page, "Next")
    expect(page.locator(".missing li").first).to_contain_text("You were 10% sure of this")
    page = visit(ONE_QUESTION)
    keys(page, "n")
    expect(page.locator("#stage")).to_contain_text("No rule gives “slip” in this case")


def test_an_answer_that_stops_applying_leaves_the_answers_and_the_log(visit, tmp_path):
    page = visit(HELD_UP, ask_all=True, log=tmp_path / "log.csv")
    keys(page, "Enter", "y", "y", "n")
    answers(page).first.get_by_role("button").click()
    expect(page.locator("#prompt")).to_have_text("Is it heated?")
    keys(page, "n")
    expect(answers(page)).to_have_text(["No", "No"])
    assert list(read_log(tmp_path / "log.csv").frame["gas"]) == ["yes", ""]


def test_a_server_that_hangs_is_reported_in_view_and_the_buttons_still_work(visit):
    page, held = visit("helpdesk"), []
    page.set_viewport_size({"width": 320, "height": 300})
    page.clock.install()
    page.route("**/api/next", lambda route: held.append(route), times=1)
    page.get_by_role("button", name="Don’t know").click()
    page.clock.fast_forward(5000)
    expect(page.locator("#alert")).to_contain_text("slow to answer")
    expect(page.locator("#alert")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0
    click(page, "None of these")
    expect(answers(page)).to_have_text(["None"])
    expect(page.locator("#alert")).to_be_hidden()


def test_markup_is_shown_as_text(visit, tmp_path):
    page = visit(MARKED_UP, log=tmp_path / "log.csv")
    page.get_by_role("textbox").fill(MARKUP)
    keys(page, "Enter", "w")
    expect(page.locator("h1, .help, .choice:first-of-type, q")).to_have_text([MARKUP] * 4)
    keys(page, "1", "Enter")
    page.get_by_role("textbox").fill(MARKUP)
    keys(page, "Enter")
    expect(page.locator(".conclusions dd, #answers dd")).to_have_text([MARKUP] * 3)
    expect(page.locator("img, b")).to_have_count(0)


def test_a_long_chain_is_explained_whole_without_deep_nesting(visit):
    links = "".join(f"attribute a{n + 1}: boolean\nrule r{n} if a{n} then a{n + 1}\n" for n in range(300))
    page = visit("attribute a0: boolean\n" + links)
    keys(page, "y")
    expect(page.locator("#how [data-kind=rule] > ul")).to_have_count(300)
    expect(page.locator("#how" + " ul" * 9)).to_have_count(0)


@pytest.mark.parametrize(
    ("base", "language", "presses"), [(RUSSIAN, "ru", ["y"]), (VIETNAMESE, "vi", ["3", "Enter"])], ids=["ru", "vi"]
)
def test_a_phone_shows_and_speaks_the_language_of_the_base(visit, base, language, presses):
    page = visit(base)
    page.set_viewport_size({"width": 320, "height": 600})
    expect(page.locator("html")).to_have_attribute("lang", language)
    keys(page, "r", "w")
    assert page.evaluate("spoken[0]") == [language, page.locator("#prompt").inner_text()]
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    keys(page, *presses)
    expect(page.locator("#how")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_phone_shows_plain_reasons_and_the_rules_one_step_away(visit):
    page = visit("helpdesk")
    page.set_viewport_size({"width": 320, "height": 600})
    keys(page, "w")
    expect(page.locator(".why")).to_contain_text("The answer helps to decide")
    click(page, "None of these")
    keys(page, "3", "Enter", "2", "Enter", "n", "1", "Enter")
    page.get_by_text("Did you expect something else?").click()
    page.get_by_role("combobox").select_option(index=3)
    expect(page.locator("#how .reasons")).to_contain_text("The cause is “")
    assert not re.search(r"[_=<>]|rule \w+:", page.locator("body").inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    keys(page, "Escape", "r")
    assert page.evaluate("spoken").pop()[1] == page.locator("#stage .reasons p").last.inner_text()
    page.get_by_text("rule by rule").click()
    expect(page.get_by_text("rule printer_asks")).to_be_visible()


def test_a_chosen_language_words_the_page_its_reasons_and_its_refusals(visit):
    page = visit('attribute x: number 0..16\n ask "X?"\nattribute y: number\nrule r then y = x * 1000.5', language="ru")
    keys(page, *"17", "Enter")
    expect(page.locator("#hint")).to_have_text("Число от 0 до 16")
    assert not re.search("[A-WZa-wz]", page.locator("#mistake").inner_text() or "empty")
    page.get_by_role("textbox").fill("12,5")
    keys(page, "Enter")
    expect(page.locator(".conclusions dd")).to_have_text("12\xa0506,25")
    assert not re.search("[A-WZa-wz]", page.locator("main").inner_text())


@pytest.mark.parametrize(
    ("voices", "chosen"), [([("ru-RU", False), ("ru_RU", True), ("en-GB", True)], 1), ([("en-GB", True)], None)]
)
def test_a_voice_on_the_device_is_preferred_and_the_lack_of_one_is_said(visit, voices, chosen):
    page = visit(RUSSIAN)
    page.evaluate(
        """voices => {
            speechSynthesis.getVoices = () => voices.map(([lang, localService], id) => ({ lang, localService, id }));
            window.SpeechSynthesisUtterance = class {};
            speechSynthesis.speak = (said) => spoken.push(said.voice.id);
        }""",
        voices,
    )
    keys(page, "r")
    assert page.evaluate("spoken[0]") == chosen
    expect(page.locator("#alert")).to_have_text("" if chosen else "В этом браузере нет голоса для этого языка.")


def test_a_filled_document_is_a_download(visit, base_file, capsys):
    template = base_file("Dear {{ who }}: {% if slip %}take care{% endif %}.", "letter.md")
    page = visit(ONE_QUESTION, document=template)
    keys(page, *"Ann", "Enter", "y")
    with page.expect_download() as download:
        click(page, "Download the document")
    assert (download.value.suggested_filename, download.value.path().read_text()) == (
        "letter.md",
        "Dear Ann: take care.",
    )
    keys(page, "b", "?")
    click(page, "Download the document")
    expect(page.locator("#alert span")).to_have_text("The document cannot be made from these answers.")
    assert "slip, which is not known" in capsys.readouterr().err


def test_things_are_added_changed_and_removed_on_a_phone(visit):
    page = visit(PRESCRIPTION)
    page.set_viewport_size({"width": 320, "height": 600})
    titles, decision = page.locator(".things h3"), page.locator(".conclusions dd").first
    keys(page, *"101", "Enter")
    expect(page.locator("#mistake")).to_contain_text("at most 100 things")
    page.get_by_role("textbox").fill("3")
    keys(page, "Enter", "1", "Enter", "4", "Enter", "2", "Enter")
    expect(page.locator("#stage .label")).to_have_text("Question 5 · Drug 2 (paracetamol)")
    keys(page, *"500", "Enter")
    expect(decision).to_have_text("call prescriber")
    click(page, "Remove Drug 1 (warfarin)")
    expect(titles).to_have_text(["Drug 1 (paracetamol)", "Drug 2 (aspirin)"])
    expect(decision).to_have_text("dispense")
    click(page, "500 mg")
    expect(page.get_by_role("textbox")).to_have_value("500")
    keys(page, "End", "0", "Enter")
    expect(decision).to_have_text("call prescriber")
    click(page, "2")
    page.get_by_role("textbox").fill("1")
    keys(page, "Enter")
    click(page, "Add drug")
    expect(page.locator("#prompt")).to_have_text("Which is drug 2?")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.evaluate("history.go(-6)")
    expect(titles).to_have_text(["Drug 1 (warfarin)", "Drug 2 (paracetamol)", "Drug 3 (aspirin)"])


def test_times_and_units_have_their_own_inputs(visit):
    page = visit(SHIFT)
    for selector, typed in (("[type=datetime-local]", "2027-01-04T00:00"), ("[type=time]", "07:30")):
        page.fill(selector, typed)
        click(page, "Next")
    expect(page.locator("#unit")).to_have_text("%")
    page.fill("[type=text]", "50")
    click(page, "Next")
    expect(answers(page)).to_contain_text(["January 4, 2027, 00:00", "07:30", "50%"])
    expect(page.locator(".conclusions dd").first).to_have_text("112.50 €")


def test_an_open_total_and_an_impasse_say_so(visit):
    page = visit(HELD_UP, ask_all=True)
    click(page, "No")
    click(page, "Don’t know")
    expect(page.locator(".conclusions")).to_contain_text("at least 5.00 €, at most 7.50 €")
    expect(page.locator("#stage")).to_contain_text("“With gas?” does not apply")
    expect(page.locator("#how .warning")).to_contain_text("gas has no value: its question does not apply")
