from io import BytesIO
from pathlib import Path

import docx
import pytest

import kbshell
from kbshell import Document, KBError

BASE = """
title "Parking & fines"
relation earlier(place, fine: number)
fact earlier(dock, 12.5)
attribute driver.name: text
    ask "What is your name?"
attribute `hours parked`: number 0..
    ask "How long did {driver.name} park?"
attribute permit: boolean
    ask "Have you a permit?"
attribute permit_from: date
    ask "Since when?" if permit
attribute faults: many of no_ticket | too_long
    label too_long "stayed too long"
attribute verdict: pay_now | let_off
    default let_off
attribute fine: number
    places 2
    unit "€"
goal verdict, fine
rule late
    if `hours parked` > 2
    then faults has too_long, verdict = pay_now
rule amount
    then fine = `hours parked` * 600
"""
CASE = {"driver.name": "Ann", "hours parked": 2.5, "permit": False}
HOSTILE = '<b>&amp; {{ 7*7 }} *x* [a](b)\x07 </w:t>"'


@pytest.fixture
def filled(tmp_path):
    def fill(text, case=CASE, suffix=".html", language=None):
        kb, path = kbshell.parse(BASE), tmp_path / f"letter{suffix}"
        path.write_text(text, "utf-8")
        return Document(path, kb).fill(kb.run(case), "Bo", language).decode()

    return fill


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ driver.name }}, {{ verdict }}: {{ fine }}", "Ann, pay now: 1,500.00 €"),
        ("{{ title }} for {{ who }}", "Parking &amp; fines for Bo"),
        ("{{ hours_parked * 0.1 + 0.05 }} {{ permit }} {{ verdict | upper }}", "0.3 no PAY NOW"),
        ("{% if verdict == 'pay_now' and fine > 1000 and 'too_long' in faults %}so{% endif %}", "so"),
        ("{% if verdict != 'pay_now' or permit_from %}so{% endif %}{{ permit_from }}", "—"),
        ("{{ faults }}; {% for it in earlier %}{{ it.place }} {{ it.fine }}{% endfor %}", "stayed too long; dock 12.5"),
        (
            "{% for it in answers[1:] %}{{ it.question }} {{ it.answer }}. {% endfor %}",
            "How long did Ann park? 2.5. Have you a permit? no. ",
        ),
        ("{{ reasons | length }} {{ kbshell.results[0] }}", "2 Verdict: pay now"),
    ],
)
def test_values_print_for_people_and_compare_as_they_are(filled, template, text):
    assert filled(template) == text


def test_a_document_speaks_the_language_asked_for(filled):
    case = CASE | {"permit": True, "permit_from": "2020-03-04"}
    assert filled("{{ fine }} {{ permit }} {{ permit_from }}", case, language="vi") == "1.500,00 € có 4 tháng 3, 2020"


@pytest.mark.parametrize(
    "test", ["permit", "not permit", "permit == true", "permit != true", "fine > 0", "'a' in faults"]
)
def test_an_unknown_value_never_chooses_the_wording(filled, test):
    with pytest.raises(KBError, match=r"letter\.html.*which is not known"):
        filled(f"{{% if {test} %}}one{{% else %}}other{{% endif %}}", {})
    assert filled(f"{{{{ fine }}}}{{% if fine is known and {test} %}}!{{% endif %}}", {}) == "unknown"


def test_answers_stay_text_in_html_and_markdown(filled):
    case = CASE | {"driver.name": HOSTILE}
    assert filled("{{ driver.name }}", case).startswith("&lt;b&gt;&amp;amp; {{ 7*7 }}")
    assert filled("{{ driver.name }}", case, ".md").startswith(r"\<b\>\&amp; {{ 7\*7 }} \*x\* \[a\](b)")
    assert filled("{{ driver.name }}", CASE | {"driver.name": "- a\n\n# b"}, ".md") == r"\- a \# b"


def test_a_word_template_keeps_its_formats_and_its_answers_stay_text(tmp_path):
    template = docx.Document()
    template.sections[0].header.paragraphs[0].text = "{{ title }}"
    greeting = template.add_paragraph("Dear {{ driver.")
    greeting.add_run("name }}")
    greeting.add_run(", {{ fine }}").bold = True
    for text in ("{%p for reason in reasons %}", "{{ reason }}", "{%p endfor %}"):
        template.add_paragraph(text)
    template.save(tmp_path / "letter.docx")
    kb = kbshell.parse(BASE)
    result = kb.run(CASE | {"driver.name": HOSTILE})
    letter = docx.Document(BytesIO(Document(tmp_path / "letter.docx", kb).fill(result)))
    assert letter.sections[0].header.paragraphs[0].text == "Parking & fines"
    assert letter.paragraphs[0].text == f"Dear {HOSTILE}, 1,500.00 €".replace("\x07", "\ufffd")
    assert letter.paragraphs[0].runs[-1].bold
    assert len(letter.paragraphs) == 1 + len(result.reasons().sentences)


@pytest.mark.parametrize(
    ("template", "suffix", "refusal"),
    [
        ("{{ verdikt }}", ".md", "nothing called 'verdikt'; did you mean 'verdict'"),
        ("\n{% if %}", ".md", r"letter\.md:2"),
        ("{{ driver.nmae }}", ".md", "nmae"),
        ("{{ fine.__class__.__mro__ }}", ".md", "unsafe"),
        ("{% include 'other.md' %}", ".md", "cannot be filled"),
        ("no archive", ".docx", "cannot be filled"),
        ("", ".md", "empty"),
        ("", ".pdf", "a template is a"),
    ],
)
def test_a_faulty_template_is_refused(filled, template, suffix, refusal):
    with pytest.raises(KBError, match=refusal):
        filled(template, suffix=suffix)


def test_run_writes_the_document_but_never_over_its_template(kbshell_cli):
    Path("base.kb").write_text(BASE, "utf-8")
    Path("letter.md").write_text("{{ verdict }}\n")
    command = ["run", "base.kb", "--set", "hours parked=1", "--document", "letter.md"]
    assert kbshell_cli(*command, "-o", "out.md").exit_code == 0
    assert Path("out.md").read_text() == "let off\n"
    assert [
        kbshell_cli(*command, *more).exit_code for more in ([], ["-o", "o.docx"], ["-o", "letter.md", "--force"])
    ] == [2] * 3


def test_consult_checks_the_template_first_and_fills_it_last(kbshell_cli):
    Path("base.kb").write_text(BASE, "utf-8")
    command = ["consult", "base.kb", "--name", "Bo", "--document", "letter.md", "-o", "out.md"]
    Path("letter.md").write_text("{{ nobody }}")
    assert "park" not in kbshell_cli(*command, stdin="Ann\n3\n").output
    Path("letter.md").write_text("{{ who }}: {{ fine }}")
    assert kbshell_cli(*command, stdin="Ann\n3\n").exit_code == 0
    assert Path("out.md").read_text("utf-8") == "Bo: 1,800.00 €"


def test_lists_are_loops(tmp_path):
    (tmp_path / "note.md").write_text(
        "{% for line in lines %}{{ line.sku }} {{ line.amount }} ({{ line.extras | map(attribute='price') | list }}); "
        "{% endfor %}{{ lines | sum(attribute='quantity') }} {{ notices[0].code }} {{ customer.tier }}"
    )
    kb = kbshell.load("order")
    lines = [
        {"sku": "A", "quantity": 2, "price": 5, "extras": [{"price": 1}, {"price": 2}]},
        {"sku": "BAT", "quantity": 1, "price": 3, "extras": []},
    ]
    document = Document(tmp_path / "note.md", kb)
    assert (
        document.fill(kb.run({"customer": {"tier": "gold"}, "lines": lines}))
        == b"A 13.00 (1.00 and 2.00); BAT 3.00 (none); 3 batteries gold"
    )
    with pytest.raises(KBError, match="lines, which is not known"):
        document.fill(kb.run({}))
