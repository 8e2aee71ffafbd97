from datetime import date, datetime

import pytest

from kbshell import KBError, import_sheet
from tests.dmn.models import (
    CAMUNDA,
    asked,
    context,
    decision,
    imported,
    inputs,
    invocation,
    item,
    knowledge,
    refusal,
    saved,
    structure,
    table,
)

X = inputs(x="number")
BANDS = "x => r", "> 1 => 10", "> 2 => 30", "> 3 => 10"


def results(kb, name, *xs):
    return [kb.run({} if x is None else {"x": x})[name] for x in xs]


@pytest.mark.parametrize(
    ("policy", "options", "values"),
    [
        ("UNIQUE", {}, [None, 10, None, None]),
        ("ANY", {"default": "5"}, [5, 10, None, None]),
        ("FIRST", {"default": "x - 1"}, [-1, 10, 10, 10]),
        ("PRIORITY", {"ranked": "30, 10"}, [None, 10, 30, 30]),
        ("COLLECT:SUM", {}, [None, 10, 40, 50]),
        ("COLLECT:SUM", {"default": "0"}, [0, 10, 40, 50]),
        ("COLLECT:SUM", {"default": "5"}, [5, 10, 40, 50]),
        ("COLLECT:COUNT", {}, [0, 1, 2, 2]),
        ("COLLECT:MIN", {}, [None, 10, 10, 10]),
        ("COLLECT:MAX", {"default": "99"}, [99, 10, 30, 30]),
        ("FIRST", {"default": "5", "allowed": "(0..3]"}, [None, 10, 10, None]),
    ],
)
def test_hit_policy(tmp_path, policy, options, values):
    kb = imported(tmp_path, X, decision("R", table(policy, *BANDS, **options)))
    assert results(kb, "R", 0, 2, 3, 4, None) == [*values, None]


ORDERED = "x => r", '> 1 => "b"', '> 2 => "a"', '> 3 => "b"'


@pytest.mark.parametrize(
    ("grid", "lists"),
    [
        (table("RULE ORDER", *ORDERED), [[], ["b"], ["b", "a", "b"]]),
        (table("OUTPUT ORDER", *ORDERED, ranked='"a","b"'), [[], ["b"], ["a", "b", "b"]]),
        (table("RULE ORDER", *ORDERED, default='"c"'), [["c"], ["b"], ["b", "a", "b"]]),
        (table("RULE ORDER", *ORDERED, default='"c"', allowed="< 3"), [["c"], ["b"], None]),
        (table("COLLECT", "x => r", "> 1 => x * 2", "> 2 => 8"), [[], [4], [8, 8]]),
    ],
)
def test_ordered_hit_policies_fill_a_list(tmp_path, grid, lists):
    kb = imported(tmp_path, X, decision("R", grid), decision("Other", "x"))
    assert kb.goals == ("R", "Other")
    assert results(kb, "R_item.r", 0, 2, 4, None) == [*lists, None]


def test_a_collect_of_several_outputs_keeps_them_together(tmp_path):
    kb = imported(tmp_path, X, decision("R", table("COLLECT", "x => a | b", '> 1 => 1 | "p"', "> 2 => 1 | null")))
    assert results(kb, "R", 3) == [[{"a": 1, "b": "p"}, {"a": 1, "b": None}]]


def test_a_for_over_an_input_gives_each_thing_a_value(tmp_path):
    types = structure("tLoan", sum="number") + item("tLoans", "tLoan", more='isCollection="true"')
    fee = knowledge("fee", table("FIRST", "loan.sum => r", "< 5 => 1", "- => 2"), loan="tLoan")
    loops = decision("Twice", "for i in Loans return i.sum * 2"), decision("Fees", "for i in Loans return fee(i)")
    kb = imported(tmp_path, types, inputs(Loans="tLoans"), fee, *loops)
    goals = kb.run({"Loans": [{"sum": 3}, {"sum": 7}]}).goals
    assert goals == {"Loans_item.Twice": [6, 14], "Loans_item.Fees": [1, 2]}
    assert 'ask "What is sum of {Loans_item}?"' in kb.text


def test_a_collect_of_texts_is_a_set(tmp_path):
    grid = table("COLLECT", "x => r", '> 1 => "a"', '> 2 => "b"', default='"c"')
    kb = imported(tmp_path, X, decision("R", grid), decision("Has", 'list contains(R, "b")', "R"))
    assert [set(each) for each in results(kb, "R", 0, 3)] == [{"c"}, {"a", "b"}]
    assert results(kb, "Has", 2, 3) == [False, True]


@pytest.mark.parametrize(("policy", "value"), [("UNIQUE", None), ("ANY", 1)])
def test_rows_that_agree_still_break_unique(tmp_path, policy, value):
    kb = imported(tmp_path, X, decision("R", table(policy, "x => r", "<= 5 => 1", ">= 5 => 1")))
    assert results(kb, "R", 4, 5) == [1, value]


def test_a_breach_in_one_output_voids_them_all(tmp_path):
    kb = imported(tmp_path, X, decision("R", table("ANY", "x => a | b", "<= 5 => 1 | 2", ">= 5 => 1 | 3")))
    assert results(kb, "R.a", 4, 5) == [1, None]
    assert any("rules 1 and 2" in note for note in kb.notes)


@pytest.mark.parametrize("policy", ["UNIQUE", "FIRST"])
def test_a_row_that_gives_null_keeps_the_default_away(tmp_path, policy):
    kb = imported(tmp_path, X, decision("R", table(policy, "x => r", "1 => null", "2 => 7", default="9")))
    assert results(kb, "R", 1, 2, 3) == [None, 7, 9]


@pytest.mark.parametrize(
    ("cell", "passes"),
    [
        ("1,250", [1, 250]),
        ("not(1, > 3)", [2, 3]),
        ("< 2, [3..250)", [1, 3]),
        ("? > 1 and ? < 3", [2]),
        ("? in (1, 2) or odd(?)", [1, 2, 3]),
        ("1 + 1", [2]),
        ("[1, 3]", [1, 3]),
        ("null, 2", [2, None]),
        ("not(null)", [1, 2, 3, 250]),
        ("", [1, 2, 3, 250, None]),
    ],
)
def test_unary_tests(tmp_path, cell, passes):
    kb = imported(tmp_path, X, decision("R", table("FIRST", "x => r", f"{cell} => true")))
    assert [x for x in (1, 2, 3, 250, None) if results(kb, "R", x) == [True]] == passes


def test_a_decision_is_null_only_once_its_inputs_are_known(tmp_path):
    first = decision("A", table("UNIQUE", "x => r", "not(2) => 7"))
    kb = imported(tmp_path, X, first, decision("R", "if A = null then 0 else A", "A"))
    assert results(kb, "R", 1, 2, None) == [7, 0, None]


def test_a_flag_that_no_row_gives_is_not_false(tmp_path):
    first = decision("A", table("UNIQUE", "x => r", "1 => true"))
    both = knowledge("both", "p and q", p="boolean", q="boolean")
    kb = imported(tmp_path, X, first, both, decision("R", "A and x > 0", "A"), decision("S", "both(A, x > 0)", "A"))
    assert results(kb, "R", 1, 2, 0) == results(kb, "S", 1, 2, 0) == [True, None, False]


def test_types_become_questions_with_their_allowed_values(tmp_path):
    types = item("tAge", "feel:number", "[0..120]") + item("tTier", "string", '"gold","tin"')
    types += structure("tPerson", age="tns:tAge", tier="tTier", wait="dayTimeDuration")
    kb = imported(tmp_path, types, inputs(Person="tPerson"), decision("R", 'Person.wait > duration("PT1M")'))
    assert "attribute Person.age: number 0..120" in kb.text
    assert "attribute Person.tier: gold | tin" in kb.text
    assert all(kb.model.attribute[name].ask for name in kb.inputs)
    assert kb.run({"Person.wait": 61})["R"] is True


def test_contexts_nest_and_their_entries_are_components(tmp_path):
    inner = context("twice + x", twice="x * 2", x="1")
    kb = imported(tmp_path, X, decision("A", context(a=inner, b=context(c="a + x"))), decision("R", "A.b", "A"))
    assert kb.goals == ("R.c",)
    assert results(kb, "R.c", 10) == [31]


def test_names_with_dots_and_figures(tmp_path):
    first = decision("step 2.1", context(**{"part 1.5": "x", "a/b": "2"}), id="s")
    kb = imported(tmp_path, X, first, decision("R", "step 2.1.part 1.5 / step 2.1.a/b", "s"))
    assert results(kb, "R", 6) == [3]


def test_a_consultation_asks_before_it_takes_the_else(tmp_path):
    kb = imported(tmp_path, X, decision("R", "if x > 1 then 1 else 2"))
    assert kb.consult().next_question().attribute == "x"


def test_a_formula_becomes_a_function_and_a_table_is_written_out_for_each_call(tmp_path):
    kb = imported(
        tmp_path,
        structure("tLoan", sum="number", rate="number"),
        inputs(Loan="tLoan", x="number"),
        knowledge("interest", "loan.sum * loan.rate + round(1)", loan="tLoan"),
        knowledge("round", "a * 100", a=None),
        knowledge("band", table("UNIQUE", "n => r", "< 5 => 1", ">= 5 => 2"), n="number"),
        decision("A", invocation("interest", loan="Loan")),
        decision("B", "band(x) * 10 + band(n: x + 3)"),
        decision("C", invocation("band", n=context("y", y="x * 2"))),
    )
    result = kb.run({"Loan.sum": 50, "Loan.rate": 0.1, "x": 3})
    assert [result[name] for name in "ABC"] == [105, 12, 2]
    assert "interest" in kb.model.function
    assert len(kb.model.tables) == 3


def test_an_argument_that_its_parameter_forbids_gives_nothing(tmp_path):
    kb = imported(tmp_path, item("t", "number", "[0..5]"), X, knowledge("f", "n + 1", n="t"), decision("R", "f(x)"))
    assert results(kb, "R", 5, 6) == [6, None]
    assert not kb.run({"x": 6}).problems


def test_annotations_are_reasons(tmp_path):
    note = "<annotationEntry><text>Too {young}</text></annotationEntry></rule>"
    kb = imported(tmp_path, X, decision("R", table("UNIQUE", "x => r", "< 5 => 1").replace("</rule>", note)))
    assert kb.model.tables[0].rows[0].because == "Too {young}"


def test_today_is_asked_for(tmp_path):
    kb = imported(tmp_path, decision("R", 'today() + duration("P30D")'))
    assert kb.run({"today": date(2024, 1, 1)})["R"] == date(2024, 1, 31)


@pytest.mark.parametrize("name", ["dish", "main_course", "Main course"])
def test_camunda_knows_a_decision_by_its_output_or_its_id(tmp_path, name):
    first = table("UNIQUE", "season: string | guests: integer => dish", '"Fall" | <= 8 => "Ribs"', '- | > 8 => "Stew"')
    second = table("FIRST", f"{name}: string | party.late: boolean => drink", '"Ribs" | false => "Ale"')
    elements = decision("Drink", second, "main_course", id="d"), decision("Main course", first, id="main_course")
    kb = imported(tmp_path, '<inputData name="Season"/>', *elements, head=CAMUNDA)
    assert kb.inputs == ("season", "guests", "party.late")
    assert kb.run({"season": "Fall", "guests": 3, "party.late": False})["Drink"] == "Ale"


def test_camunda_cells(tmp_path):
    rows = '< date and time("2020-01-01T12:00:00") | code = "a" => 1', '- | starts with(v, "b"), n > 5 => 1'
    grid = table("COLLECT:COUNT", "at: date | code: string => r", *rows)
    grid = grid.replace("<input>", '<input camunda:inputVariable="v" label="The code">')
    kb = imported(tmp_path, decision("R", grid, id="r"), head=CAMUNDA)
    assert kb.run({"at": datetime(2020, 1, 1, 11), "code": "a", "n": 6})["R"] == 2


def test_a_column_with_no_expression_tests_what_its_label_names(tmp_path):
    grid = table("UNIQUE", ": boolean => r", "true => 1", "false => 2")
    kb = imported(tmp_path, decision("R", grid.replace("<input>", '<input label="Paid up">')), head=CAMUNDA)
    assert kb.run({"Paid up": False})["R"] == 2
    assert "neither an expression nor a label" in refusal(tmp_path, decision("R", grid), head=CAMUNDA)


def test_camunda_8_takes_no_notice_of_types(tmp_path):
    head = f'{CAMUNDA} xmlns:m="http://camunda.org/schema/modeler/1.0" m:executionPlatform="Camunda Cloud"'
    kb = imported(tmp_path, decision("R", table("FIRST", "x: string => r", "< 5 => 1"), kind="string"), head=head)
    assert results(kb, "R", 4) == [1]


SCRIPT = table("UNIQUE", "x => r", "1 => 2", "x == 2 => 3").replace(
    "<inputEntry ><text>x", '<inputEntry expressionLanguage="javascript"><text>x'
)


@pytest.mark.parametrize(
    ("elements", "said"),
    [
        (decision("R", SCRIPT), "decision 'R', rule 2, input 'x': this is written in javascript"),
        (decision("R", table("RULE ORDER", *BANDS)) + decision("S", "count(R)", "R"), "decision 'S'"),
        (decision("R", table("RULE ORDER", "x => r", "1 => null")), "cannot collect null"),
        (decision("R", table("OUTPUT ORDER", *BANDS)), "OUTPUT ORDER needs an output that lists its values"),
        (decision("R", table("COLLECT:SUM", "x => a | b", "1 => 2 | 3")), "takes one output"),
        (decision("R", "for i in x return i"), "not over an input"),
        (decision("R", table("PRIORITY", *BANDS)), "lists its values"),
        (decision("R", table("BEST", *BANDS)), "'BEST' is no hit policy"),
        (decision("R", table("FIRST", "x => r", "1 | 2 => 3")), "rule 1 does not have one entry"),
        (decision("R", table("FIRST", "x => r", '1 => "c"', ranked='"a","b"')), "rule 1, output 'r': 'c' is not"),
        (decision("R", "x", kind="string"), "gives a number, where a string"),
        (decision("R", "<relation/>"), "a boxed 'relation'"),
        (decision("R", "S", "S") + decision("S", "R", "R"), "require each other"),
        (decision("R", "S") + decision("S", "1"), "not among what this decision requires"),
        (decision("R", "1", "gone"), "'gone', which is not in this file"),
        (knowledge("f", "f(n)", n="number") + decision("R", "f(x)"), "calls itself"),
        (knowledge("f", "x", n="number") + decision("R", "f(1)"), "knowledge model 'f', called by 'R'"),
        (structure("t", a="t") + asked("y", "t") + decision("R", "y"), "contains itself"),
        (item("t", "number", more='isCollection="true"') + asked("y", "t") + decision("R", "y"), "needs lists"),
        ('<import name="lib"/>' + decision("R", "1"), "import 'lib'"),
        (decision("R", "1") + decision("R", "2"), "two things"),
        ("", "no decisions"),
    ],
)
def test_refused_by_construct_and_place(tmp_path, elements, said):
    assert said in refusal(tmp_path, X, elements)


def test_calls_that_multiply_meet_a_limit(tmp_path):
    calls = (knowledge(f"f{n}", " + ".join([f"f{n + 1}(a)"] * 9), a="number") for n in range(8))
    last = knowledge("f8", table("UNIQUE", "a => r", "1 => 1"), a="number")
    assert "limit" in refusal(tmp_path, X, *calls, last, decision("R", "f0(x)"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('<!DOCTYPE d [<!ENTITY a "b">]><definitions>&a;</definitions>', "entities"),
        ("<definitions>\n<decision></definitions>", "model.dmn:2:"),
        ('<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"/>', "no DMN model"),
        ("", "well-formed"),
    ],
)
def test_a_file_that_is_no_model(tmp_path, content, said):
    (tmp_path / "model.dmn").write_text(content)
    with pytest.raises(KBError, match=said):
        import_sheet(tmp_path / "model.dmn")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_dmn_1_1_under_another_name_and_encoding(tmp_path, encoding):
    path = saved(tmp_path, decision("Größe", "1"), version="http://www.omg.org/spec/DMN/20151101/dmn.xsd")
    other = tmp_path / "model.dmn11.xml"
    other.write_text(f'<?xml version="1.0" encoding="{encoding}"?>' + path.read_text("utf-8"), encoding=encoding)
    assert import_sheet(other).run({})["Größe"] == 1


@pytest.mark.parametrize(("declared", "cause"), [("UTF-8", "encoding specified"), ("nonesuch", "unknown encoding")])
def test_a_wrongly_declared_encoding_is_named(tmp_path, declared, cause):
    path = saved(tmp_path, decision("a", "1"))
    path.write_text(f'<?xml version="1.0" encoding="{declared}"?>' + path.read_text("utf-8"), encoding="utf-16")
    with pytest.raises(KBError, match=cause):
        import_sheet(path)
