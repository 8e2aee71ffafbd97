import re

import pytest
from pygls.exceptions import JsonRpcException

from kbshell.language.loader import load_model
from tests.ui.lsp.editor import Editor, applied, covered

WORDS = """\
attribute `Kích thước 📦`: Lớn | Nhỏ | "rất nhỏ"
    help "Đo bằng thước."
attribute риск: boolean
attribute совет: text
group bé of `Kích thước 📦`: Nhỏ | "rất nhỏ"
relation chứa(hộp, món)
"""
MAIN = """\
include "parts/words.kb"
goal риск, совет

rule большой
    if `Kích thước 📦` = Lớn and chứa(?hộp, _) and chứa(_, ?hộp)  # риск
    then риск, совет = "📦 {риск} риск"

test "риск"
    given `Kích thước 📦` = Lớn, chứa(a, a)
    expect риск
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Мои базы")
    editor = Editor(folder)
    yield editor, folder
    editor.quit()


@pytest.fixture
def project(running):
    editor, top = running
    folder = top / f"base {len(list(top.iterdir()))}"
    (folder / "parts").mkdir(parents=True)
    main, words = folder / "main.kb", folder / "parts" / "words.kb"
    main.write_bytes(MAIN.encode())
    words.write_bytes(WORDS.encode())
    yield editor, main, words
    for path in list(editor.texts):
        editor.close(path)


def errors(diagnostics):
    return [found for found in diagnostics if found.severity == 1]


def test_diagnostics_follow_each_edit_in_utf16_columns(project):
    editor, main, _ = project
    assert not errors(editor.open(main))
    broken = MAIN.replace("= Lớn and", "= Lơn and").replace("expect риск", "expect (риск")
    wrong_value, open_bracket = editor.change(main, broken)
    assert covered(broken, wrong_value.range) == "Lơn"
    assert "did you mean 'Lớn'" in wrong_value.message
    assert covered(broken, open_bracket.range) == "("
    assert not errors(editor.change(main, MAIN))


def test_lint_findings_are_warnings_with_their_codes(project):
    editor, main, _ = project
    text = MAIN + "attribute лишний: text\n"
    [warning] = editor.open(main, text)
    assert (warning.severity, warning.code, covered(text, warning.range)) == (2, "unused", "лишний")


def test_an_unsaved_include_is_checked_within_its_base(project):
    editor, main, words = project
    assert not errors(editor.open(words, WORDS + "rule r\n    if риск\n    then совет = x\n"))
    editor.change(words, WORDS.replace("риск", "риски"))
    found = []
    while not errors(found):
        found = editor.diagnostics(main)
    assert {covered(MAIN, error.range) for error in errors(found)} == {"риск", '"📦 {риск} риск"'}


def test_an_included_file_sees_the_declarations_of_its_base(project):
    editor, main, words = project
    main.write_bytes((MAIN + "attribute вес: number\n").encode())
    assert not errors(editor.open(words, WORDS + "rule r\n    if вес > 1\n    then риск\n"))


@pytest.mark.parametrize(
    ("typed", "offered", "withheld"),
    [
        ("rule r\n    if ", {"риск", "`Kích thước 📦`", "chứa", "not", "at least", "sqrt"}, {"Lớn", "then"}),
        ("rule r\n    if `Kích thước 📦` = ", {"Lớn", "Nhỏ", '"rất nhỏ"'}, {"риск"}),
        ("rule r\n    if `Kích thước 📦` in (Lớn, N", {"Nhỏ"}, {"риск"}),
        ("rule r\n    if `Kích thước 📦` in ", {"bé"}, {"Lớn"}),
        ("rule r\n    if риск != ", {"yes", "no"}, {"Lớn"}),
        ("rule r\n    if риск is ", {"known", "unknown"}, {"риск"}),
        ("rule r\n    if риск\n    th", {"then", "and"}, {"риск"}),
        ("rule r\n    if chứa(?x, _) and ", {"?x"}, set()),
        ('rule r\n    then совет = "a {', {"риск"}, {"chứa"}),
        ('test "t"\n    expect problem in ', {"большой"}, {"риск"}),
        ("attribute x: ", {"number", "many of"}, {"риск"}),
        ("attribute ", set(), {"риск"}),
        ("hyp", {"hypothesis"}, {"риск"}),
        ("# if ", set(), {"риск", "rule"}),
    ],
)
def test_completion_in_an_unfinished_statement(project, typed, offered, withheld):
    editor, main, _ = project
    editor.open(main, MAIN + typed)
    labels = {item.label for item in editor.completions(main, MAIN + typed)}
    assert offered <= labels
    assert not withheld & labels


def test_completion_replaces_the_start_of_a_quoted_name(project):
    editor, main, _ = project
    text = MAIN + "goal `Kích th"
    editor.open(main, text)
    [item] = [item for item in editor.completions(main, text) if item.filter_text.startswith("`Kích th")]
    assert applied(text, [item.text_edit]) == MAIN + "goal `Kích thước 📦`"


def test_hover_shows_the_declaration_and_the_rules_that_conclude_it(project):
    editor, main, _ = project
    editor.open(main)
    assert "Đo bằng thước." in editor.hover(main, "if `Kí").contents.value
    assert "concluded by большой" in editor.hover(main, "expect ри").contents.value
    assert editor.hover(main, "  # ри") is None


@pytest.mark.parametrize(
    ("cursor", "target"), [("📦` = L", "Lớn"), ("if `K", "`Kích thước 📦`"), ("📦 {ри", "риск"), ("and ch", "chứa")]
)
def test_definition_leads_into_the_include(project, cursor, target):
    editor, main, words = project
    editor.open(main)
    location = editor.definition(main, cursor)
    assert (location.uri, covered(WORDS, location.range)) == (words.as_uri(), target)


def test_definition_works_on_an_include_and_in_a_broken_statement(project):
    editor, main, words = project
    editor.open(main, MAIN + "rule r\n    if (совет =")
    assert editor.definition(main, 'include "pa').uri == words.as_uri()
    assert covered(WORDS, editor.definition(main, "if (со").range) == "совет"


def test_references_pass_over_comments_and_plain_text(project):
    editor, main, words = project
    editor.open(main)
    lines = [(found.uri, found.range.start.line) for found in editor.references(main, "goal ри")]
    assert sorted(lines) == sorted([(words.as_uri(), 2), *((main.as_uri(), line) for line in (1, 5, 5, 9))])
    assert len(editor.references(main, "goal ри", declaration=False)) == 4


def save_renamed(editor, path, cursor, name, files):
    changes = editor.rename(path, cursor, name)
    for file in files:
        file.write_bytes(applied(file.read_bytes().decode(), changes.get(file.as_uri(), [])).encode())


def test_rename_reaches_every_base_that_shares_the_declaration(project):
    editor, main, words = project
    other = main.with_name("other.kb")
    other.write_bytes('\ufeffinclude "parts/words.kb"\r\ngoal риск\r\n'.encode())
    editor.open(main)
    save_renamed(editor, main, "then ри", "уровень риска", (main, words, other))
    assert load_model(other).goals == ("уровень риска",)
    assert 'then `уровень риска`, совет = "📦 {`уровень риска`} риск"' in main.read_text("utf-8")
    assert "# риск" in main.read_text("utf-8")
    assert "уровень риска" in load_model(main).concluded


@pytest.mark.parametrize(
    ("cursor", "name", "line"),
    [
        ("📦` = L", "To lớn", 'if `Kích thước 📦` = "To lớn" and'),
        ("if `K", "cỡ", "if cỡ = Lớn and"),
        ("chứa(?h", "thùng", "chứa(?thùng, _) and chứa(_, ?thùng)"),
        ("rule бо", "крупный", "rule крупный"),
    ],
)
def test_rename_quotes_as_needed(project, cursor, name, line):
    editor, main, words = project
    editor.open(main)
    save_renamed(editor, main, cursor, name, (main, words))
    assert line in main.read_text("utf-8")
    assert load_model(main).rules


@pytest.mark.parametrize(
    ("extra", "name", "reason"),
    [
        ("", "риск", "already declared"),
        ("", "Lớn", "both a value"),
        ("attribute t: text\nrule r\n    then t = привет\n", "привет", "stands for something else"),
        ("rule r\n    if совет =\n", "x", "mend the mistake on line 11"),
    ],
)
def test_rename_refuses_to_change_the_meaning(project, extra, name, reason):
    editor, main, _ = project
    editor.open(main, MAIN + extra)
    with pytest.raises(JsonRpcException, match=reason):
        editor.rename(main, "риск, со", name)


def test_formatting_and_outline(project):
    editor, main, _ = project
    untidy = MAIN.replace("    then риск, ", "\tthen   риск,")
    editor.open(main, untidy)
    assert applied(untidy, editor.formatting(main)) == MAIN
    assert [symbol.name for symbol in editor.outline(main)] == ["большой", "риск"]
    editor.change(main, untidy + "rule (")
    assert not editor.formatting(main)


TABLE = """\
attribute fee: number
function twice(fee: number) = fee * 2
table fees first
    | `Kích thước 📦` | риск | -> fee   |
    | Lớn             | yes  | twice(4) |
    | Lớn, Nhỏ        | -    | twice(2) |
"""


def test_names_are_followed_into_tables_and_functions(project):
    editor, main, words = project
    editor.open(main, MAIN + TABLE)
    assert "concluded by fees" in editor.hover(main, "-> fe").contents.value
    assert "fee * 2" in editor.hover(main, "| twi").contents.value
    assert {item.label for item in editor.completions(main, "    | Lớn, ")} == {"Lớn", "Nhỏ", '"rất nhỏ"'}
    assert {"twice", "fees"} < {symbol.name for symbol in editor.outline(main)}
    for cursor, name in (("| twi", "double"), ("-> fe", "price"), ("    | Lớ", "To")):
        editor.close(main)
        main.write_text(text := main.read_text("utf-8") + TABLE * (name == "double"), "utf-8")
        editor.open(main, text)
        save_renamed(editor, main, cursor, name, (main, words))
    text = main.read_text("utf-8")
    assert "function double(fee: number) = fee * 2" in text and "-> price" in text
    assert text.count("| double(") == text.count("| To") == 2 and load_model(main).tables


def test_rows_in_a_file_are_linted_and_their_mistakes_shown_at_the_table(project):
    editor, main, _ = project
    text = 'attribute age: integer\nattribute fee: number\ngoal fee\ntable fee first from "fees.csv"\n'
    (main.parent / "fees.csv").write_text("age,fee\n< 6,0\n-,5\n")
    assert not editor.open(main, text)
    (main.parent / "fees.csv").write_text("age,fee\n< 6,free\n")
    editor.change(main, text + "\n")
    (found,) = editor.diagnostics(main)
    assert "fees.csv, B2" in found.message and found.range.start.line == 3


LISTS = """\
language "ru"
list people of person
    called "residents"
attribute person.age: integer
    ask "How old is {person}?"
list person.jobs of job
attribute job.kind: day | night
attribute person.rank: integer

rule ranks
    then person.rank = count(other.age > person.age for other in people)
    because "{person} is {person.age}."

test "two"
    given people[1].age = 3, people[2].jobs[1].kind = night
    expect sum(count(person.jobs)) > 0 or people[1].rank = 0
"""


@pytest.mark.parametrize(
    ("cursor", "line"),
    [("other.ag", 3), ("old is {per", 1), ("is {person.a", 3), ("given peo", 1), ("[2].jo", 5), ("jobs[1].ki", 6)],
)
def test_each_part_of_a_name_leads_to_its_declaration(project, cursor, line):
    editor, main, _ = project
    assert not errors(editor.open(main, LISTS))
    assert editor.definition(main, cursor).range.start.line == line
    assert LISTS.split("\n")[line] in editor.hover(main, cursor).contents.value


@pytest.mark.parametrize(
    ("cursor", "old", "typed"),
    [
        ("other.ag", "age", "years"),
        ("attribute person.ag", "age", "person.years"),
        ("old is {per", "person", "member"),
        ("given peo", "people", "members"),
        ("[2].jo", "jobs", "posts"),
        ("kind = nig", "night", "late"),
    ],
)
def test_rename_follows_paths_items_and_second_things(project, cursor, old, typed):
    editor, main, _ = project
    editor.open(main, LISTS)
    edits = editor.rename(main, cursor, typed)[main.as_uri()]
    assert applied(LISTS, edits) == re.sub(rf"\b{old}\b", typed.removeprefix("person."), LISTS)
    assert {covered(LISTS, found.range) for found in editor.references(main, cursor)} == {old}


def test_rename_quotes_a_whole_path_and_keeps_an_attribute_with_its_owner(project):
    editor, main, _ = project
    editor.open(main, LISTS)
    text = applied(LISTS, editor.rename(main, "other.ag", "age now")[main.as_uri()])
    assert "given `people[1].age now` = 3" in text and "count(`other.age now` > `person.age now` for" in text
    with pytest.raises(JsonRpcException, match="an attribute of each job"):
        editor.rename(main, "other.ag", "job.age")


@pytest.mark.parametrize(
    ("typed", "offered", "withheld"),
    [
        ("rule r\n    if person.", {"person.age", "person.jobs"}, {"job.kind"}),
        ("rule r\n    if any(other.a", {"other.age"}, {"person.age"}),
        ("rule r\n    if any(other.age > 1 for other in ", {"people", "person.jobs"}, {"person.age"}),
        ('rule r\n    because "For {', {"person", "person.age"}, set()),
        ('test "t"\n    given ', {"people[1].jobs[1].kind"}, {"job.kind"}),
        ('test "t"\n    given people[2].jobs[1].', {"people[2].jobs[1].kind"}, {"people[2].jobs[1].age"}),
        ('test "t"\n    given people[2].jobs[1].kind = ', {"day", "night"}, {"people"}),
        ("list pets of pet\n    ", {"ask", "called"}, set()),
        ("list pets of ", set(), {"people"}),
        ("lan", {"language"}, set()),
    ],
)
def test_completion_knows_lists(project, typed, offered, withheld):
    editor, main, _ = project
    editor.open(main, LISTS + typed)
    labels = {item.label for item in editor.completions(main, LISTS + typed)}
    assert offered <= labels and not withheld & labels
