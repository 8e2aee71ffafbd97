"""A base goes out as DMN and comes back with the same behaviour, or is refused with the reason."""

import random

import pytest
from defusedxml import ElementTree

import kbshell
from kbshell import model as m
from kbshell.language.writer import write_model
from tests.random_bases import ALL_FEATURES, random_case, random_model

FEATURES = ALL_FEATURES - {"certainty", "cycles", "hypotheses"}
CELLS = {
    "n": ("-", "-", "< 2", ">= 2", "1, 3", "[1..3)", "(0..2]", "not(2)", "< 1, > 2", "? * 2 > 3", "> k"),
    "colour": ("-", "red", "red, green", "not(blue)"),
    "wet": ("-", "yes", "no"),
    "day": ("-", "< 2020-02-01", "[2020-01-01..2020-01-31]"),
    "n + k": ("-", "> 3", "2"),
}


def there_and_back(kb, folder):
    kbshell.export(kb, folder / "base.dmn")
    return kbshell.import_sheet(folder / "base.dmn")


def random_table(rng):
    policy = rng.choice(("unique", "first", "sum", "count", "min", "max", "collect"))
    outputs = ["a", "b"][: 1 if policy in ("min", "max") else rng.randint(1, 2)]
    kind, values = ("many of p | q", "pq-") if policy == "collect" else ("number", ("1", "2", "0.5", "n * k", "-"))
    columns = rng.sample(sorted(CELLS), rng.randint(1, 3))
    lines = [[*columns, *(f"-> {name}" for name in outputs)]]
    for _ in range(rng.randint(1, 5)):
        lines.append([*(rng.choice(CELLS[name]) for name in columns), *(rng.choice(values) for _ in outputs)])
    declared = "attribute n: number\nattribute k: number\nattribute colour: red | green | blue\n"
    declared += "attribute wet: boolean\nattribute day: date\n"
    for name in outputs:
        declared += f"attribute {name}: {kind}\n" + " default 7\n" * (kind == "number" and rng.random() < 0.4)
    return outputs, f"{declared}table t {policy}\n" + "".join(f" | {' | '.join(line)} |\n" for line in lines)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_behaves_as_before(tmp_path, seed):
    rng = random.Random(seed)
    outputs, text = random_table(rng)
    kb = kbshell.parse(text)
    back = there_and_back(kb, tmp_path)
    for _ in range(25):
        case = {"n": rng.randint(0, 3), "k": rng.randint(0, 3), "colour": rng.choice(("red", "green", "blue"))}
        case |= {"wet": rng.random() < 0.5, "day": rng.choice(("2019-12-31", "2020-01-31", "2020-02-01"))}
        before, after = kb.run(case), back.run(case)
        assert [after[name] for name in outputs] == [before[name] for name in outputs], (text, case)


@pytest.mark.parametrize("seed", range(60))
def test_a_random_base_never_comes_back_with_another_value(tmp_path, seed):
    rng = random.Random(seed)
    kb = kbshell.parse(write_model(random_model(rng, FEATURES - {"is_known", "ask_if", "asked_conclusions"})))
    try:
        back = there_and_back(kb, tmp_path)
    except kbshell.KBError as error:
        assert "DMN cannot" in str(error) or "a base cannot" in str(error)
        return
    for _ in range(8):
        case = {name: value for name, (value, _) in random_case(kb.model, rng, answered=1).items()}
        before, after = kb.run(case), back.run(case)
        for name in kb.model.concluded & back.model.concluded:
            # A set that is partly unknown shows the values that are decided.
            if None not in (before[name], after[name]) and kb.model.attribute[name].kind is not m.Kind.MANY:
                is_number = kb.model.attribute[name].kind.numeric
                assert after[name] == (pytest.approx(before[name]) if is_number else before[name]), (name, case)


SHOP = """
title "Fish & <chips>"
attribute order.kg: number 0..
    ask "How heavy?"
attribute order.far: boolean
    default no
attribute van: boolean
    ask "Is a van free?" if order.far
attribute date: date
attribute `Price, $`: number
    places 2
attribute due: date
attribute note: text
function less(amount: number, share: number) = amount * (1 - share)
rule usual then `Price, $` = marginal(order.kg, 0, 3, 10, 1) / 7, due = add_days(max(date, 2020-01-01), 30)
rule far if van != no then `Price, $` = less(order.kg, 0.1) priority 1 because "By van."
rule told then note = "\\"<b>\\u0001 {due}"
"""


@pytest.mark.parametrize(
    "answers", [{"van": False}, {"order.far": True, "van": True}, {"order.far": False, "van": True}]
)
def test_rules_functions_defaults_and_odd_names(tmp_path, answers):
    kb, case = kbshell.parse(SHOP), {"order.kg": 12} | answers
    notes = kbshell.export(kb, tmp_path / "shop.dmn")
    back = kbshell.import_sheet(tmp_path / "shop.dmn")
    before, after = kb.run(case | {"date": "2021-01-01"}), back.run(case | {"date_": "2021-01-01"})
    assert (after["Price"], after["due"], after["note"]) == (before["Price, $"], before["due"], before["note"])
    assert any("'Price, $' as 'Price'" in note for note in notes)
    assert back.model.title == kb.model.title
    assert back.model.attribute["order.kg"].ask == m.Template(("How heavy?",))
    assert back.model.functions == kb.model.functions


def test_a_value_that_is_kept_out_of_a_set(tmp_path):
    text = "attribute a: boolean\nattribute s: many of p | q | r\n default (r)\nrule all then s has p, s has q\n"
    kb = kbshell.parse(f"{text}rule but if a then not s has p, not s has r priority 1")
    back = there_and_back(kb, tmp_path)
    assert [back.run({"a": a})["s"] for a in (True, False)] == [kb.run({"a": a})["s"] for a in (True, False)]


def test_the_diagram_shows_every_element_and_requirement(tmp_path):
    kbshell.export(kbshell.parse(SHOP), tmp_path / "shop.dmn")
    root = ElementTree.parse(tmp_path / "shop.dmn").getroot()
    tags = ("decision", "inputData", "businessKnowledgeModel", "informationRequirement", "knowledgeRequirement")
    ids = [each.get("id") for tag in tags for each in root.iterfind(f".//{{*}}{tag}")]
    assert sorted(each.get("dmnElementRef") for each in root.find(".//{*}DMNDiagram")) == sorted(ids)
    corners = [(each.get("x"), each.get("y")) for each in root.iterfind(".//{*}Bounds")]
    assert len(set(corners)) == len(corners)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("hypothesis b prior 0.5 (a, 0.9, 0.1)", "no hypotheses"),
        ("rule r if a then b certainty 0.5", "no certainties"),
        ("rule r if certainty(a) > 0.5 then b", "no certainties"),
        ("relation p(x)\nrule r if p(?x) then b", "no relations"),
        ("rule r if a then b\nrule s if b then a", "no cycles"),
        ('attribute s: many of p | q\n ask "?"\nrule r if a then s has p', "cannot ask for the set"),
        ("", "concludes nothing"),
    ],
)
def test_refused_with_the_reason(tmp_path, text, reason):
    kb = kbshell.parse(f"attribute a: boolean\nattribute b: boolean\n{text}")
    with pytest.raises(kbshell.KBError, match=reason):
        kbshell.export(kb, tmp_path / "base.dmn")
    assert not list(tmp_path.iterdir())
