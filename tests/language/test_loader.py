from datetime import date
from unicodedata import normalize

import pytest

from kbshell import model as m
from kbshell.diagnostics import KBError, Place
from kbshell.language import includes
from kbshell.language.analysis import analyse
from kbshell.language.formatter import format_text
from kbshell.language.loader import load_model, parse_model
from kbshell.language.writer import write_model
from tests.language.awkward import EVERYTHING

DECLARATIONS = """\
attribute a: boolean
attribute b: boolean
attribute out: boolean
attribute x: number
attribute colour: red | green | "2" | yes
attribute name: text
attribute born: date
"""
A, B, X = m.Flag("a"), m.Flag("b"), m.Ref("x")


def condition(text):
    return parse_model(f"{DECLARATIONS}rule r\n    if {text}\n    then out").rules[0].condition


def equals(name, value):
    return m.Compare(m.Ref(name), "=", m.Constant(value))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("not a and b or a", m.Or((m.And((m.Not(A), B)), A))),
        ("not (a or b)", m.Not(m.Or((A, B)))),
        ("not x = 1", m.Not(equals("x", 1))),
        ("x = -2", equals("x", -2)),
        ("x=1e-06", equals("x", 0.000001)),
        ("x = .5", equals("x", 0.5)),
        ("a = true", equals("a", True)),
        ("colour = yes", equals("colour", "yes")),
        ('colour = "red"', equals("colour", "red")),
        ("colour = 2", equals("colour", "2")),
        ("red = colour", m.Compare(m.Constant("red"), "=", m.Ref("colour"))),
        ("name = android", equals("name", "android")),
        ("name = colour", m.Compare(m.Ref("name"), "=", m.Ref("colour"))),
        (r'name = "a\"\\\n\u00e9 # {x}"', equals("name", 'a"\\\né # {x}')),
        ("born = 2008-03-01", equals("born", date(2008, 3, 1))),
        ("x in 1..2.5", m.InRange(X, m.Constant(1), m.Constant(2.5))),
        ("x in (1)", m.InValues(X, (1,))),
    ],
)
def test_conditions(text, meaning):
    assert condition(text) == meaning


def test_a_power_binds_tighter_than_a_sign_and_leans_right():
    power = m.Arithmetic((m.Constant(2), m.Arithmetic((X, m.Constant(3)), ("^",))), ("^",))
    product = m.Arithmetic((m.Negative(power), X), ("*",))
    assert condition("-2 ^ x ^ 3 * x - 1 > 0").left == m.Arithmetic((product, m.Constant(1)), ("-",))


def test_keywords_serve_as_names():
    model = parse_model(
        "attribute priority: low | default\nattribute next: boolean\nattribute problem: a | b\nattribute at: date\n"
        "attribute conflict: boolean\ngroup bad of problem: a\n"
        "rule rule if at is known then priority = default, next priority 2\n"
        'test "t" expect problem in bad expect problem in rule expect conflict expect conflict on next'
    )
    assert model.rules[0].priority == 2
    [test] = model.tests
    assert [found.condition for found in test.expectations] == [m.InGroup("problem", "bad"), m.Flag("conflict")]
    assert (test.problems, test.conflicts) == (("rule",), ("next",))


def test_names_in_any_script_are_compared_in_nfc():
    model = parse_model(f"attribute बुखार: boolean\nattribute Màu: Đỏ | Xanh\n{normalize('NFD', 'fact Màu = Đỏ')}")
    assert list(model.attribute) == ["बुखार", "Màu"]
    assert model.facts == (m.Fact("Màu", "Đỏ"),)


def test_groups_hold_groups_declared_in_any_order():
    model = parse_model(
        "group all of c: warm | blue | red\ngroup warm of c: red | pink\nattribute c: red | pink | blue"
    )
    assert model.groups[0].values == ("red", "pink", "blue")


def test_a_hypothesis_on_a_flag_needs_no_value():
    bare, spelt = (parse_model(f"{DECLARATIONS}hypothesis {head} prior 0.5") for head in ("a", "a = yes"))
    assert bare == spelt


def test_statements_know_their_places_and_lines():
    analysis = analyse(
        "# top\nattribute a: boolean\n\nrule  r\n    # why\n    then a  # so\n# after\n\ngoal a\n", "k.kb"
    )
    assert [(s.keyword, s.first_line, s.last_line) for s in analysis.statements] == [
        ("attribute", 2, 2), ("rule", 4, 6), ("goal", 9, 9),
    ]  # fmt: skip
    assert analysis.statements[1].item is analysis.model.rules[0]
    assert analysis.model.rules[0].place == Place("k.kb", 4, 7, 1)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_file_as_other_editors_save_it(tmp_path, encoding, line_end):
    (tmp_path / "k.kb").write_bytes(EVERYTHING.replace("    ", "\t").replace("\n", line_end).encode(encoding))
    assert load_model(tmp_path / "k.kb") == parse_model(EVERYTHING)


@pytest.mark.parametrize("text", ["", "\n \n", "# nothing"])
def test_an_empty_base(text):
    assert parse_model(text) == m.Model()


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_files(**texts):
        for name, text in texts.items():
            path = tmp_path / f"{name.replace('_', '/')}.kb"
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)

    return write_files


def test_includes_are_relative_and_count_once(write):
    write(
        main='title "Main"\ninclude "sub/one.kb"\ninclude "words.kb"\ngoal a',
        sub_one='title "One"\ninclude "../words.kb"\nrule r then a',
        words="attribute a: boolean",
    )
    model = load_model("main.kb")
    assert (model.title, len(model.attributes), model.rules[0].place.file) == ("Main", 1, "sub/one.kb")


def test_an_include_cycle_is_shown(write):
    write(a='include "b.kb"', b='\ninclude "a.kb"')
    with pytest.raises(KBError, match=r"b\.kb:2:9: .*cycle: a\.kb -> b\.kb -> a\.kb"):
        load_model("a.kb")


def test_a_missing_include_is_the_only_error(write):
    write(main='include "wrds.kb"\ngoal a', words="attribute a: boolean")
    with pytest.raises(KBError, match=r"did you mean 'words\.kb'") as raised:
        load_model("main.kb")
    assert len(raised.value.diagnostics) == 1


def test_the_size_limit_counts_the_includes(write, tmp_path):
    write(main='include "big.kb"', big="")
    with (tmp_path / "big.kb").open("r+b") as file:
        file.truncate(includes.SIZE_LIMIT - 1)
    with pytest.raises(KBError, match="at most 64 MB"):
        load_model("main.kb")


@pytest.mark.parametrize(
    ("data", "reason"), [(b"PK\x03\x04", "workbook"), (b"\x7fELF\x02\0\0\0\x01\xff", "not a text")]
)
def test_other_kinds_of_file(tmp_path, data, reason):
    (tmp_path / "k.kb").write_bytes(data)
    with pytest.raises(KBError, match=reason):
        load_model(tmp_path / "k.kb")


NESTINGS = {
    "brackets": lambda n: "(" * n + "a" + ")" * n,
    "not": lambda n: "not " * n + "a",
    "and": lambda n: "a and (" * n + "b" + ")" * n,
    "at least": lambda n: "at least 1 of (" * n + "b" + ")" * n,
    "calls": lambda n: "abs(" * n + "x" + ")" * n + " > 0",
    "certainty": lambda n: "certainty(" * n + "a" + ") > 0" * n,
    "powers": lambda n: "x ^ " * n + "2 > 0",
    "signs": lambda n: "- " * n + "x > 0",
}


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_the_nesting_limit(nest):
    text = write_model(parse_model(f"{DECLARATIONS}rule r if {nest(100)} then out"))
    assert write_model(parse_model(text)) == format_text(text) == text
    for levels in (101, 5000):
        with pytest.raises(KBError, match="limit is 100 levels"):
            condition(nest(levels))


def test_long_flat_conditions_and_chains_are_ordinary():
    assert len(condition(" or ".join(["a"] * 10_000)).operands) == 10_000
    assert len(condition(" + ".join(["x"] * 10_000) + " > 0").left.operands) == 10_000
    chain = "".join(f"attribute a{n}: boolean\nrule r{n} if a{n + 1} is unknown then a{n}\n" for n in range(10_000))
    assert len(parse_model(f"{chain}attribute a10000: boolean").rules) == 10_000


def test_an_include_written_on_windows(write):
    write(parts_shared="attribute x: boolean", main=r'include "parts\\shared.kb"')
    assert list(load_model("main.kb").attribute) == ["x"]
